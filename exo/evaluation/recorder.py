"""Step an environment, and turn what happens in it into the rows of a recording.

An environment simulates a batch of bodies at once, and each body walks one episode. `Run.recording` describes the
columns. A column is named `kind.label`, such as `angle.knee_angle_l`.
"""

from typing import NamedTuple

import numpy as np

from exo.agents import Arrays, prefixed, under
from exo.body.body import GROUPS, SIDES
from exo.body.lines import LOADED_JOINTS
from exo.config.motion import PELVIS_ANGLES
from exo.device import kernels as device_kernels
from exo.envs.env import WalkingEnv
from exo.evaluation.landmarks import QPOS_JOINTS, QPOS_ORIENTATION, QPOS_POSITION, Landmarks
from exo.motion.rotation import to_pelvis_angles
from exo.sim.kernels import layout
from exo.sim.metabolism import BASAL_W_KG, MODELS, muscle_powers
from exo.sim.physics import Loads

QVEL_JOINTS = slice(6, None)
"""Where MuJoCo's `qvel` holds the joints' speeds, after the pelvis's linear and angular velocity."""
SOLE_HEIGHT = 3
"""Where the last axis of the physics's `feet` holds the height of a foot's lowest point."""
ALWAYS_RECORDED_DEVICE_JOINTS = ("hip_flexion", "knee_angle")
"""The joints that have columns for a device's command and torque even where no device acts on them."""
SUPPORT_LOADS = ["lateral", "vertical", "roll_moment"]
"""The parts of a crutch's or a handrail's load that can differ from 0."""


class Columns(NamedTuple):
    """Columns of a recording that are of one kind."""

    prefix: str
    """What each name starts with, such as `angle.`. It is empty for a column that stands alone."""
    labels: list[str]
    """The rest of each name."""
    values: np.ndarray
    """An array whose first axis is over the samples, and whose other axes, flattened, are over the labels."""


class _History:
    """Copies of some arrays at each of a few rows.

    Attributes:
        rows: How many rows are whole.
    """

    def __init__(self, most_rows: int) -> None:
        self.rows = 0
        self._most_rows = most_rows
        self._copies: Arrays = {}

    def keep(self, arrays: Arrays) -> None:
        """Copy these arrays into the row after the last whole one."""
        for name, array in arrays.items():
            if name not in self._copies:
                self._copies[name] = np.empty((self._most_rows, *array.shape), array.dtype)
            self._copies[name][self.rows] = array

    def samples(self) -> Arrays:
        """Return each array's copies end to end, so that its first axis has a sample for every body in every row."""
        return {
            name: copies[: self.rows].reshape(self.rows * copies.shape[1], *copies.shape[2:])
            for name, copies in self._copies.items()
        }


class Recorder:
    """Steps an environment and gives rows of a recording for each of its bodies.

    A row holds the state at the start of a physics step, and the forces of that step.

    Attributes:
        env: The environment.
        ticks: The number of physics steps from one row to the next.
        alive: For each body, whether it has not fallen since the first row.
        columns: The names of the columns. It is empty until `rows` has been called.
    """

    def __init__(self, env: WalkingEnv, rate: float) -> None:
        """Start to record an environment from its present state, at about `rate` rows a second."""
        self.env = env
        self.ticks = env.task.ticks(1 / rate)
        self.alive = np.ones(env.count, bool)
        self.columns: list[str] = []
        device = env.task.device
        device_coordinates = device.coordinates if device else ()
        prefixes = (*ALWAYS_RECORDED_DEVICE_JOINTS, *device_coordinates)
        self._device_column_indices = [
            index for index, name in enumerate(env.task.body.coordinate_names) if name.startswith(prefixes)
        ]
        self._landmarks = Landmarks(env.task.body, env.bodies.hardware)
        env.score()  # so that the first row has rewards

    def rows(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Advance the environment by `count` rows, or fewer if every body falls first, and return them.

        Returns:
            The values, with shape (rows, bodies, columns); and whether each body was still up at the start of each
            row, with shape (rows, bodies).
        """
        # A step only copies its arrays. The columns are worked out for all the rows together, which is far quicker.
        history = _History(count)
        self._step(history)
        while history.rows < count and self.alive.any():
            self._step(history)
        samples = history.samples()

        groups = self._pose_columns(samples) + self._force_columns(samples)
        self.columns = [group.prefix + label for group in groups for label in group.labels]
        shape = (history.rows, self.env.count)
        values = np.concatenate([group.values.reshape(*shape, -1) for group in groups], axis=2, dtype=np.float32)
        return values, samples["alive"].reshape(shape)

    def _step(self, history: _History) -> None:
        """Add the arrays that one row is made from to a history, and advance the environment to the next row."""
        env = self.env
        history.keep(self._state())
        env.step()
        history.keep(self._results_of_step())
        history.keep(prefixed("loads", vars(env.bodies.physics.loads())))
        history.keep(prefixed("reward", env.rewards["walker"]))
        history.rows += 1
        self._note_falls()

        ticks_to_next_row = self.ticks - 1
        while ticks_to_next_row:
            ticks = min(ticks_to_next_row, env.ticks_left())
            env.step(ticks)
            self._note_falls()
            ticks_to_next_row -= ticks

    def _note_falls(self) -> None:
        """Let the environment finish its step, and mark the bodies that fell in it."""
        self.env.settle()
        self.alive &= ~self.env.failed

    def _state(self) -> Arrays:
        """Return the arrays that a row takes from before its physics step."""
        bodies = self.env.bodies
        command = self.env.command
        return {
            "alive": self.alive,
            "qpos": bodies.physics.qpos,
            "qvel": bodies.physics.qvel,
            "clock": command.clock,
            "gait": command.gait,
            "asked_speed": command.asked_speed,
            "stature": bodies.patients.length_scale,
            # The share of healthy bulk that a weak muscle keeps, which costs energy to activate.
            "kept_bulk": bodies.physics.muscles.kept,
        }

    def _results_of_step(self) -> Arrays:
        """Return the arrays that a row takes from after its physics step."""
        bodies = self.env.bodies
        return {
            "muscle_state": bodies.physics.muscles.packed.state,
            "reactions": bodies.physics.reactions(),
            "muscle_torque": bodies.physics.muscle_torque,
            "device_command": bodies.device_command,
            "device_state": bodies.mechanism.state,
            "motor_request": bodies.mechanism.motors.request,
            "push": bodies.push,
            "support": bodies.support,
            "mass_scale": bodies.patients.mass_scale,
            "slope_deg": bodies.patients.slope_deg,
            "sole_height": bodies.physics.feet[..., SOLE_HEIGHT],
        }

    def _pose_columns(self, samples: Arrays) -> list[Columns]:
        """Return the columns that say where the body is, how it moves, and what the reference motion asks of it."""
        task = self.env.task
        qpos = samples["qpos"]
        target = task.reference.at(samples["clock"], gait=samples["gait"], slope_deg=samples["slope_deg"])
        # A body whose simulation has diverged has NaN here, and must still give some rotation.
        orientation = np.nan_to_num(qpos[:, QPOS_ORIENTATION], nan=1.0)
        pelvis, target_pelvis = np.split(to_pelvis_angles(np.vstack([orientation, target.orientation])), 2)
        angle_names = [*PELVIS_ANGLES, *task.body.coordinate_names]
        return [
            Columns("", ["phase"], task.reference.phase(samples["clock"])),
            Columns("pelvis.", ["x", "y", "z"], qpos[:, QPOS_POSITION]),
            Columns("angle.", angle_names, np.degrees(np.hstack([pelvis, qpos[:, QPOS_JOINTS]]))),
            Columns("speed.", task.body.coordinate_names, np.degrees(samples["qvel"][:, QVEL_JOINTS])),
            Columns("task.", ["speed"], samples["asked_speed"]),
            Columns("reference.", angle_names, np.degrees(np.hstack([target_pelvis, target.angles]))),
            *self._landmark_columns(samples, self._landmarks.foot_headings(target.orientation, target.angles)),
        ]

    def _landmark_columns(self, samples: Arrays, target_foot_headings: np.ndarray) -> list[Columns]:
        """Return the columns that a gait laboratory's markers would give."""
        slope = np.radians(samples["slope_deg"])
        landmarks = self._landmarks.measure(samples["qpos"], samples["mass_scale"], slope, samples["stature"])
        # The full MyoLeg's soles differ from the body's own. So the physics says how high each foot is, and the
        # landmarks say only how it is pitched.
        # On stairs, that makes them heights above the nearest step.
        height_offset = samples["sole_height"] - np.minimum(landmarks["heel"], landmarks["toe"])
        headings = np.degrees(np.hstack([landmarks["heading"], target_foot_headings]))
        return [
            Columns("toe.", _both_sides("z"), landmarks["toe"] + height_offset),
            Columns("heel.", _both_sides("z"), landmarks["heel"] + height_offset),
            Columns("hip.", _both_sides("z"), landmarks["hip"]),
            Columns("com.", ["x", "y", "z"], landmarks["com"]),
            Columns("heading.", [*_both_sides("foot"), "pelvis", *_both_sides("reference_foot")], headings),
            Columns("lean.", ["forward", "right"], np.degrees(landmarks["lean"])),
        ]

    def _force_columns(self, samples: Arrays) -> list[Columns]:
        """Return the columns for the feet, torques, muscles, ground forces, energy and rewards."""
        body = self.env.task.body
        muscles = self.env.bodies.physics.muscles
        loads = Loads(**under("loads", samples))
        rewards = under("reward", samples)

        has_strength = muscles.read(layout.STRENGTH, samples["muscle_state"]) > 0
        activation = np.where(has_strength, muscles.read(layout.ACTIVATION, samples["muscle_state"]), 0)
        muscle_force = muscles.read(layout.FORCE, samples["muscle_state"]) / samples["stature"][:, None]
        orthosis_torque = self._orthosis_torque(samples, loads)
        return [
            Columns("foot.", _both_sides("x", "y", "z"), loads.ankles),
            Columns("cop.", _both_sides("x", "y"), loads.centre_of_pressure),
            Columns("muscle_torque.", body.coordinate_names, samples["muscle_torque"]),
            Columns("passive_torque.", body.coordinate_names, loads.passive_torque + orthosis_torque),
            *self._worn_columns(samples, loads),
            Columns("activation.", body.muscle_names, activation),
            Columns("group.", list(GROUPS), np.minimum(activation @ body.group_shares.T, 1)),
            Columns("force.", body.muscle_names, muscle_force),
            Columns("grf.", _both_sides("forward", "lateral", "vertical"), loads.ground_force),
            Columns("grf.", _both_sides("free_moment"), loads.free_moment),
            *self._course_columns(loads),
            *self._joint_load_columns(samples, muscle_force),
            Columns("push.", ["x", "y"], samples["push"][:, :2]),
            *([Columns("support.", SUPPORT_LOADS, samples["support"][:, 1:4])] if self.env.task.support else []),
            *self._energy_columns(samples),
            Columns("reward.", list(rewards), np.column_stack(list(rewards.values()))),
        ]

    def _course_columns(self, loads: Loads) -> list[Columns]:
        """Return the height at which each foot is borne on stairs, or the force of a seat."""
        reference = self.env.task.reference
        if reference.ground.has_seat:
            return [Columns("seat.", ["forward", "lateral", "vertical"], loads.seat_force)]
        return [Columns("cop.", _both_sides("z"), loads.ground_height)] if reference.courses else []

    def _joint_load_columns(self, samples: Arrays, muscle_force: np.ndarray) -> list[Columns]:
        """Return the contact forces at the legs' joints, in N, and the knees' adduction moments, in Nm."""
        model = self.env.bodies.load_model
        if not model.has_lines:
            return []
        loads = model(samples["qpos"][:, QPOS_JOINTS], muscle_force, samples["reactions"], samples["stature"])
        return [
            Columns("contact_force.", _both_sides(*LOADED_JOINTS), loads.resultant),
            Columns("contact_force.", _both_sides("knee_medial"), loads.medial),
            Columns("", _both_sides("knee_adduction_moment"), loads.adduction_moment),
        ]

    def _energy_columns(self, samples: Arrays) -> list[Columns]:
        """Return metabolic power in W: gross by the walker's own energy model, gross by each model, and by muscle."""
        task = self.env.task
        physics = self.env.bodies.physics
        basal_power = BASAL_W_KG * physics.body_mass * samples["mass_scale"]
        by_muscle = {}
        gross = {}
        for model in MODELS:
            by_muscle[model] = muscle_powers(physics.muscles, (samples["muscle_state"], samples["kept_bulk"]), model)
            gross[model] = by_muscle[model].sum(1) + basal_power
        return [
            Columns("", ["metabolic_power"], gross[task.walker.energy]),
            Columns("energy.", list(gross), np.column_stack(list(gross.values()))),
            Columns("metabolic.", task.body.muscle_names, by_muscle[task.walker.energy]),
        ]

    @property
    def _device_joint_count(self) -> int:
        """Return how many joints of the mechanism, which simulates all that is worn, are the device's.

        The device's come first, and the rest are those of an orthosis.
        """
        device = self.env.task.device
        return len(device.coordinates) if device else 0

    def _orthosis_torque(self, samples: Arrays, loads: Loads) -> np.ndarray:
        """Return an orthosis's torque, which counts as passive, in Nm with shape (samples, body's coordinates)."""
        of_orthosis = slice(self._device_joint_count, None)
        joints = self.env.bodies.mechanism.packed.joints[of_orthosis]
        torque = np.zeros(loads.passive_torque.shape)
        torque[:, joints] = samples["device_state"][:, of_orthosis, device_kernels.TORQUE]
        return torque

    def _worn_columns(self, samples: Arrays, loads: Loads) -> list[Columns]:
        """Return the columns for the torques of the device and of any orthosis."""
        bodies = self.env.bodies
        mechanism = bodies.mechanism
        of_device = slice(self._device_joint_count)
        of_orthosis = slice(self._device_joint_count, None)
        mechanism_torque = samples["device_state"][..., device_kernels.TORQUE]

        # These two have a column for each of the body's coordinates.
        command = np.zeros(loads.passive_torque.shape)
        if bodies.device:
            command[:, bodies.device.joints] = samples["device_command"]
        delivered = np.zeros(loads.passive_torque.shape)
        delivered[:, mechanism.packed.joints[of_device]] = mechanism_torque[:, of_device]
        delivered -= bodies.hardware.inertia * loads.acceleration  # what the rotors take to speed up

        indices = self._device_column_indices
        labels = [self.env.task.body.coordinate_names[index] for index in indices]
        groups = [
            Columns("exo_command.", labels, command[:, indices]),
            Columns("exo_torque.", labels, delivered[:, indices]),
            Columns("orthosis_torque.", mechanism.coordinates[of_orthosis], mechanism_torque[:, of_orthosis]),
            *self._device_part_columns(samples),
        ]
        return [group for group in groups if group.labels]

    def _device_part_columns(self, samples: Arrays) -> list[Columns]:
        """Return the columns of a device's motors, springs and straps, at the coordinates that have such a part."""
        device = self.env.task.device
        if not device:
            return []
        state = samples["device_state"]
        straps = self.env.bodies.mechanism.packed.straps[0]
        stretch, stretch_rate = state[..., device_kernels.STRETCH], state[..., device_kernels.STRETCH_RATE]
        # This is not the frame's torque, since a lock's does not pass through the strap.
        strap_torque = straps[:, device_kernels.STRAP_STIFFNESS] * stretch
        strap_torque += straps[:, device_kernels.STRAP_DAMPING] * stretch_rate
        groups = [Columns("exo_request.", list(device.motors), samples["motor_request"])]
        for prefix, parts, values in (
            ("motor_torque.", device.motor, state[..., device_kernels.MOTOR_TORQUE]),
            ("motor_speed.", device.motor, np.degrees(state[..., device_kernels.SPEED])),
            ("spring_torque.", (*device.spring, *device.damper), state[..., device_kernels.SPRING_TORQUE]),
            ("strap_power.", device.strap, strap_torque * stretch_rate),
        ):
            coordinates = list(dict(device.fitted(parts)))
            indices = [self.env.bodies.mechanism.coordinates.index(name) for name in coordinates]
            groups.append(Columns(prefix, coordinates, values[:, indices]))
        return groups


def _both_sides(*names: str) -> list[str]:
    """Return the names with `_r`, and then with `_l`."""
    return [f"{name}_{side}" for side in SIDES for name in names]
