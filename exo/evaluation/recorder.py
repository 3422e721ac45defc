"""Turn a measured environment into the rows of a recording."""

import numpy as np

from exo.agents import Arrays, prefixed, under
from exo.body.body import GROUPS, SIDES
from exo.config.motion import PELVIS_ANGLES
from exo.device import kernels as frames
from exo.envs.env import WalkingEnv
from exo.evaluation.landmarks import Landmarks
from exo.motion.rotation import to_pelvis_angles
from exo.sim.kernels import layout
from exo.sim.metabolism import BASAL_W_KG, MODELS, muscle_powers
from exo.sim.physics import Loads

Columns = list[tuple[str, list[str], np.ndarray]]
"""Each kind's prefix, labels and values."""


class Recorder:
    """A row holds the state at the start of a physics step, and the forces of that step."""

    def __init__(self, env: WalkingEnv, rate: float) -> None:
        self.env, self.ticks = env, env.task.ticks(1 / rate)
        self.alive = np.ones(env.count, bool)
        """Who has not fallen since the first row."""
        self.columns: list[str] = []
        """Known once a row has been taken."""
        names, device = env.task.body.coordinate_names, env.task.device
        fitted = ("hip_flexion", "knee_angle", *(device.coordinates if device else ()))
        self._fitted = [index for index, name in enumerate(names) if name.startswith(fitted)]
        self._landmarks = Landmarks(env.task.body, env.bodies.hardware)
        env.score()

    def rows(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The next rows as (row, body, column), and who had not fallen before each. It ends early once all have.

        A step only copies its arrays. The columns are worked out for all the rows together, which is far quicker.
        """
        steps = [self._step()]
        while len(steps) < count and self.alive.any():
            steps.append(self._step())
        raw = {name: np.concatenate([step[name] for step in steps]) for name in steps[0]}
        parts, shape = self._pose(raw) + self._forces(raw), (len(steps), self.env.count, -1)
        self.columns = [kind + label for kind, labels, _ in parts for label in labels]
        values = np.concatenate([values.reshape(shape) for *_, values in parts], axis=2, dtype=np.float32)
        return values, raw["alive"].reshape(shape[:2])

    def _step(self) -> Arrays:
        """It advances the environment to the next row."""
        env, bodies, physics = self.env, self.env.bodies, self.env.bodies.physics
        raw = _copies({"alive": self.alive, "qpos": physics.qpos, "qvel": physics.qvel})
        raw |= _copies({"clock": env.command.clock, "gait": env.command.gait, "speed": env.command.asked_speed})
        raw |= _copies({"stature": bodies.patients.stature, "kept": physics.muscles.kept})
        env.step()
        raw |= _copies(
            {"muscles": physics.muscles.packed.state, "muscle_torque": physics.muscle_torque}
            | {"command": bodies.device_command, "frames": bodies.mechanism.state}
            | {"request": bodies.mechanism.motors.request}
            | {"push": bodies.push, "mass": bodies.patients.mass, "slope": bodies.patients.slope}
            | {"lowest": physics.feet[..., 3]}
        )
        raw |= prefixed("loads", vars(physics.loads())) | prefixed("reward", env.rewards["walker"])
        left = self.ticks - 1
        while True:
            env.settle()
            self.alive &= ~env.failed
            if not left:
                return raw
            env.step(ticks := min(left, env.ticks_left()))
            left -= ticks

    def _pose(self, raw: Arrays) -> Columns:
        task, qpos = self.env.task, raw["qpos"]
        target = task.reference.at(raw["clock"], gait=raw["gait"])
        turns = np.vstack([np.nan_to_num(qpos[:, 3:7], nan=1.0), target.orientation])
        pelvis, wanted_pelvis = np.split(to_pelvis_angles(turns), 2)
        angles = [*PELVIS_ANGLES, *task.body.coordinate_names]
        return [
            ("", ["phase"], task.reference.phase(raw["clock"])),
            ("pelvis.", list("xyz"), qpos[:, :3]),
            ("angle.", angles, np.degrees(np.hstack([pelvis, qpos[:, 7:]]))),
            ("speed.", task.body.coordinate_names, np.degrees(raw["qvel"][:, 6:])),
            ("task.", ["speed"], raw["speed"]),
            ("reference.", angles, np.degrees(np.hstack([wanted_pelvis, target.angles]))),
            *self._markers(raw, self._landmarks.foot_headings(target.orientation, target.angles)),
        ]

    def _markers(self, raw: Arrays, wanted_headings: np.ndarray) -> Columns:
        found = self._landmarks.measure(raw["qpos"], raw["mass"], np.radians(raw["slope"]), raw["stature"])
        # MyoLeg's soles are not its twin's: the back end says how high each foot is, and the twin how it is pitched.
        higher = raw["lowest"] - np.minimum(found["heel"], found["toe"])
        headings = np.degrees(np.hstack([found["heading"], wanted_headings]))
        return [
            ("toe.", _sided("z"), found["toe"] + higher),
            ("heel.", _sided("z"), found["heel"] + higher),
            ("hip.", _sided("z"), found["hip"]),
            ("com.", list("xyz"), found["com"]),
            ("heading.", [*_sided("foot"), "pelvis", *_sided("reference_foot")], headings),
            ("lean.", ["forward", "right"], np.degrees(found["lean"])),
        ]

    def _forces(self, raw: Arrays) -> Columns:
        bodies, task, body = self.env.bodies, self.env.task, self.env.task.body
        muscles, loads, joints = bodies.physics.muscles, Loads(**under("loads", raw)), body.coordinate_names
        strength = muscles.read(layout.STRENGTH, raw["muscles"])
        activation = muscles.read(layout.ACTIVATION, raw["muscles"]) * (strength > 0)
        terms, chosen, (worn, orthosis) = under("reward", raw), task.walker.energy, self._worn(raw, loads)
        spent = {model: muscle_powers(muscles, (raw["muscles"], raw["kept"]), model) for model in MODELS}
        gross = {model: spent[model].sum(1) + BASAL_W_KG * bodies.physics.body_mass * raw["mass"] for model in MODELS}

        return [
            ("foot.", _sided(*"xyz"), loads.ankles),
            ("cop.", _sided(*"xy"), loads.centre_of_pressure),
            ("muscle_torque.", joints, raw["muscle_torque"]),
            ("passive_torque.", joints, loads.passive_torque + orthosis),
            *worn,
            ("activation.", body.muscle_names, activation),
            ("group.", list(GROUPS), np.minimum(activation @ body.group_shares.T, 1)),
            ("force.", body.muscle_names, muscles.read(layout.FORCE, raw["muscles"]) / raw["stature"][:, None]),
            ("grf.", _sided("forward", "lateral", "vertical"), loads.ground_force),
            ("grf.", _sided("free_moment"), loads.free_moment),
            ("push.", list("xy"), raw["push"][:, :2]),
            ("", ["metabolic_power"], gross[chosen]),
            ("energy.", list(MODELS), np.column_stack([*gross.values()])),
            ("metabolic.", body.muscle_names, spent[chosen]),
            ("reward.", list(terms), np.column_stack([*terms.values()])),
        ]

    def _worn(self, raw: Arrays, loads: Loads) -> tuple[Columns, np.ndarray]:
        """The device's columns; and an orthosis's torque at every coordinate, which counts as passive."""
        bodies, device, state = self.env.bodies, self.env.task.device, raw["frames"]
        names, joints = bodies.mechanism.coordinates, bodies.mechanism.packed.joints
        own, torque = len(device.coordinates) if device else 0, state[..., frames.TORQUE]
        command, delivered, orthosis = np.zeros((3, *loads.passive_torque.shape))
        if bodies.device:
            command[:, bodies.device.joints] = raw["command"]
        delivered[:, joints[:own]], orthosis[:, joints[own:]] = torque[:, :own], torque[:, own:]
        delivered -= bodies.hardware.inertia * loads.acceleration
        fitted = [self.env.task.body.coordinate_names[index] for index in self._fitted]
        columns = [
            ("exo_command.", fitted, command[:, self._fitted]),
            ("exo_torque.", fitted, delivered[:, self._fitted]),
            ("orthosis_torque.", names[own:], torque[:, own:]),
        ]
        if device:
            columns.append(("exo_request.", list(device.motors), raw["request"]))
            for kind, parts, values in (
                ("motor_torque.", device.motor, state[..., frames.MOTOR_TORQUE]),
                ("motor_speed.", device.motor, np.degrees(state[..., frames.SPEED])),
                ("spring_torque.", (*device.spring, *device.damper), state[..., frames.SPRING_TORQUE]),
                ("strap_power.", device.strap, torque * state[..., frames.STRETCH_RATE]),
            ):
                labels = list(dict(device.fitted(parts)))
                columns.append((kind, labels, values[:, [names.index(name) for name in labels]]))
        return [column for column in columns if column[1]], orthosis


def _sided(*names: str) -> list[str]:
    return [f"{name}_{side}" for side in SIDES for name in names]


def _copies(arrays: Arrays) -> Arrays:
    return {name: array.copy() for name, array in arrays.items()}
