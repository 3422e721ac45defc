"""Turn a measured environment into the rows of a recording."""

import numpy as np

from exo.body.body import GROUPS, SIDES
from exo.config.motion import PELVIS_ANGLES
from exo.device.hardware import COORDINATES
from exo.envs.env import WalkingEnv
from exo.motion.rotation import to_pelvis_angles
from exo.sim.kernels import layout
from exo.sim.metabolism import BASAL_W_KG, muscle_powers


class Recorder:
    """A row holds the state at the start of a physics step, and the forces of that step."""

    def __init__(self, env: WalkingEnv, rate: float) -> None:
        self.env, self.ticks = env, env.task.ticks(1 / rate)
        self.alive = np.ones(env.count, bool)
        """Who has not fallen since the first row."""
        self.columns: list[str] = []
        """Known once a row has been taken."""
        names, device = env.task.body.coordinate_names, env.bodies.device
        motors = (COORDINATES["hip"], COORDINATES["knee"], *(device.coordinates if device else ()))
        self._motors = [index for index, name in enumerate(names) if name.startswith(motors)]
        env.score()

    def row(self) -> np.ndarray:
        """(body, column). It advances the environment to the next row."""
        env, parts = self.env, self._pose()
        env.step()
        parts += self._forces()
        self.columns = self.columns or [kind + label for kind, labels, _ in parts for label in labels]
        row = np.concatenate([values.reshape(env.count, -1) for *_, values in parts], axis=1, dtype=np.float32)
        for tick in range(self.ticks):
            if tick:
                env.step()
            env.settle()
            self.alive &= ~env.failed
        return row

    def _pose(self) -> list[tuple[str, list[str], np.ndarray]]:
        command, task = self.env.command, self.env.task
        qpos, target = self.env.bodies.physics.qpos, command.target()
        turns = np.vstack([np.nan_to_num(qpos[:, 3:7], nan=1.0), target.orientation])
        pelvis, wanted_pelvis = np.split(to_pelvis_angles(turns), 2)
        angles = [*PELVIS_ANGLES, *task.body.coordinate_names]
        return [
            ("", ["phase"], task.reference.phase(command.clock)),
            ("pelvis.", list("xyz"), qpos[:, :3].copy()),
            ("angle.", angles, np.degrees(np.hstack([pelvis, qpos[:, 7:]]))),
            ("reference.", angles, np.degrees(np.hstack([wanted_pelvis, target.angles]))),
        ]

    def _forces(self) -> list[tuple[str, list[str], np.ndarray]]:
        env, bodies, body = self.env, self.env.bodies, self.env.task.body
        physics, loads, joints = bodies.physics, bodies.physics.loads(), body.coordinate_names
        strength = physics.muscles.read(layout.STRENGTH)
        activation = physics.muscles.read(layout.ACTIVATION) * (strength > 0)
        command = np.zeros_like(bodies.device_torque)
        if bodies.device:
            command[:, bodies.device.joints] = bodies.device.command
        delivered = bodies.device_torque - bodies.hardware.inertia * loads.acceleration
        motors, spent = [joints[index] for index in self._motors], muscle_powers(physics.muscles)
        gross, terms = spent.sum(1) + BASAL_W_KG * physics.body_mass * bodies.patients.mass, env.rewards["walker"]

        def sided(*names: str) -> list[str]:
            return [f"{name}_{side}" for side in SIDES for name in names]

        return [
            ("foot.", sided(*"xyz"), loads.ankles),
            ("cop.", sided(*"xy"), loads.centre_of_pressure),
            ("muscle_torque.", joints, physics.muscle_torque),
            ("passive_torque.", joints, loads.passive_torque),
            ("exo_command.", motors, command[:, self._motors]),
            ("exo_torque.", motors, delivered[:, self._motors]),
            ("activation.", body.muscle_names, activation),
            ("group.", list(GROUPS), np.minimum(activation @ body.group_shares.T, 1)),
            ("force.", body.muscle_names, physics.muscles.read(layout.FORCE)),
            ("grf.", sided("forward", "lateral", "vertical"), loads.ground_force),
            ("grf.", sided("free_moment"), loads.free_moment),
            ("push.", list("xy"), bodies.push[:, :2]),
            ("", ["metabolic_power"], gross),
            ("metabolic.", body.muscle_names, spent),
            ("reward.", list(terms), np.column_stack([*terms.values()])),
        ]
