"""How well each body is doing: the costs that rewards are made of, and whether it has failed."""

from collections.abc import Collection

import numpy as np

from exo.envs.bodies import Bodies
from exo.envs.observations import touching
from exo.motion.reference import Frames
from exo.sim.metabolism import metabolic_power
from exo.sim.physics import GRAVITY
from exo.sim.turns import rotation_between, up_in_body

FALL_DROP_M = 0.23
FALL_TILT_COSINE = 0.75
FASTEST_RAD_S = 200.0
AHEAD_S, TURN_RADIUS_M = 0.2, 0.4
LIMIT_MARGIN_RAD = 0.05
METABOLIC_UNIT_W_KG, TORQUE_UNIT_NM = 10.0, 40.0
TRACKED = ("hip_flexion", "knee_angle", "ankle_angle")


class Judge:
    """`assess` changes nothing. Its rates of change are since `remember`, which follows each step of the walker."""

    def __init__(self, bodies: Bodies, period: float) -> None:
        self._bodies, self._period = bodies, period
        body, device = bodies.task.body, bodies.device
        self._tracked = [index for index, name in enumerate(body.coordinate_names) if name.startswith(TRACKED)]
        self._low, self._high = np.array([(coordinate.low, coordinate.high) for coordinate in body.coordinates]).T
        self._command = device.command if device else np.zeros((bodies.count, 1))
        self._last_action, self._last_command = np.zeros_like(bodies.action), np.zeros_like(self._command)
        self._last_velocity, self._last_support = np.zeros((2, bodies.count))

    def reset(self, ids: np.ndarray) -> None:
        self._last_action[ids] = self._last_command[ids] = self._last_support[ids] = 0
        self._last_velocity[ids] = self._bodies.physics.qvel[ids, 2]

    def assess(self, names: Collection[str]) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
        """The named costs, who has fallen, and each body's mean squared tracking error."""
        bodies, physics, target = self._bodies, self._bodies.physics, self._bodies.target()
        qpos, qvel = physics.qpos, physics.qvel
        error, velocity_error = qpos[:, 7:] - target.angles, qvel[:, :3] - target.velocity
        if (reference := bodies.task.reference).cyclic:
            # Speed that is read from a rigid pelvis's feet swings about twice as far as a person's.
            velocity_error[:, 0] += (target.velocity[:, 0] - reference.speed * bodies.patients.tempo) / 2
        mass = physics.body_mass * bodies.patients.mass
        measures = {
            "pose": lambda: _squares(error),
            "joint_speed": lambda: _squares(qvel[:, 6:] - target.speeds),
            "end_effectors": lambda: _squares((physics.ankles() - qpos[:, None, :3]).reshape(-1, 6) - target.feet),
            "velocity": lambda: velocity_error**2 @ [1, 0.5, 0 if reference.cyclic else 0.5],
            "contacts": lambda: _squares(touching(physics.clearances()) - target.contacts),
            "trajectory": lambda: self._error_ahead(target),
            "trunk": lambda: _squares(rotation_between(target.orientation, qpos[:, 3:7])),
            "pace": lambda: bodies.pace_error**2,
            "effort": physics.muscles.effort,
            "metabolic": lambda: metabolic_power(physics.muscles, mass) / mass / METABOLIC_UNIT_W_KG,
            "action_rate": lambda: ((bodies.action - self._last_action) ** 2).mean(1),
            "impact": lambda: (self._support() - self._last_support) ** 2,
            "joint_limits": lambda: _squares(self._nearness_to_limits(qpos[:, 7:])),
            "device_torque": lambda: ((self._command / TORQUE_UNIT_NM) ** 2).mean(1),
            "device_rate": lambda: (((self._command - self._last_command) / TORQUE_UNIT_NM) ** 2).mean(1),
        }
        costs = {name: np.fmin(measures[name](), 1e6) for name in names}
        # A fall is judged against the reference, which may itself crouch or turn upside down.
        tilt = (up_in_body(qpos[:, 3:7]) * up_in_body(target.orientation)).sum(1)
        standing = (qpos[:, 2] > target.position[:, 2] - FALL_DROP_M) & (tilt > FALL_TILT_COSINE)
        return costs, ~standing, (error[:, self._tracked] ** 2).mean(1)

    def remember(self) -> None:
        self._last_action[:], self._last_command[:] = self._bodies.action, self._command
        self._last_support[:], self._last_velocity[:] = self._support(), self._bodies.physics.qvel[:, 2]

    def diverged(self) -> np.ndarray:
        return ~(np.abs(self._bodies.physics.qvel).max(1) < FASTEST_RAD_S)

    def arrays(self) -> dict[str, np.ndarray]:
        inputs = {"action": self._last_action, "command": self._last_command}
        return inputs | {"velocity": self._last_velocity, "support": self._last_support}

    def _support(self) -> np.ndarray:
        """The pelvis's vertical acceleration, in g."""
        return (self._bodies.physics.qvel[:, 2] - self._last_velocity) / (self._period * GRAVITY)

    def _error_ahead(self, target: Frames) -> np.ndarray:
        """Where the errors in height and turn are heading. A flight is decided by the speeds at take-off."""
        qpos, qvel = self._bodies.physics.qpos, self._bodies.physics.qvel
        height = qpos[:, 2] - target.position[:, 2] + AHEAD_S * (qvel[:, 2] - target.velocity[:, 2])
        turn = rotation_between(target.orientation, qpos[:, 3:7]) + AHEAD_S * (qvel[:, 3:6] - target.spin)
        return height**2 + _squares(TURN_RADIUS_M * turn)

    def _nearness_to_limits(self, angles: np.ndarray) -> np.ndarray:
        return np.maximum(1 - np.minimum(angles - self._low, self._high - angles) / LIMIT_MARGIN_RAD, 0)


def _squares(values: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", values, values)
