"""The still postures in which an agent gives the most torque, found by an evolution strategy.

A posture is a row of degrees: the pelvis's forward tilt and its list, and then each coordinate. Its last column is
which feet are on the floor: the left alone below -1, the right alone above 1, and otherwise both.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from exo.body.body import sideless
from exo.envs.env import WalkingEnv
from exo.export.agent import Agent

POSTURES, ROUNDS, KEPT_A_MOTOR = 256, 12, 4
FIRST_SPREAD, LAST_SPREAD = 0.15, 0.01
"""The standard deviation of a change to a posture, as a share of each range."""
PELVIS_RANGES_DEG, FEET_RANGE = [(-30, 45), (-20, 20)], (-2, 2)
HOLD_S = 0.5
"""A posture is judged by the torque after this long in it, which is before the guard takes that away."""


class Postures:
    def __init__(self, agent: Agent) -> None:
        self._agent, self._env = agent, WalkingEnv(agent.env.task, POSTURES, (0,))
        self._env.bodies.set_slope(np.zeros(POSTURES))
        self.coordinates = agent.env.task.body.coordinate_names
        joints = np.degrees([(own.low, own.high) for own in agent.env.task.body.coordinates])
        self._low, self._high = np.vstack([PELVIS_RANGES_DEG, joints, FEET_RANGE]).T

    def upright(self, degrees: dict[str, float]) -> np.ndarray:
        """Return one posture on both feet, from some angles by their names without a side. The others are 0."""
        return np.array([[0, 0, *(degrees.get(sideless(name), 0.0) for name in self.coordinates), 0]])

    def worst(self) -> np.ndarray:
        """Return the postures that were found to give the greatest torques, with the worst of each motor's first."""
        rng, width = np.random.default_rng(0), len(self._low)
        # Most are drawn in towards standing upright, as the guard gives nothing far from what training met.
        postures = rng.uniform(self._low, self._high, (POSTURES, width)) * rng.random((POSTURES, 1))
        for spread in np.geomspace(FIRST_SPREAD, LAST_SPREAD, ROUNDS):
            torques = np.abs(self.held(postures, HOLD_S)[-1])
            best = postures[np.argsort(-torques, axis=0)[:KEPT_A_MOTOR].ravel()]
            changes = rng.normal(0, spread * (self._high - self._low), (POSTURES, width))
            changes *= rng.random(changes.shape) < 0.5  # so that a posture at the edge of trust can move along it
            changes[: len(best)] = 0
            postures = np.clip(np.resize(best, changes.shape) + changes, self._low, self._high)
        return best

    def held(self, postures: np.ndarray, seconds: float) -> np.ndarray:
        """Return the torques, as (command, posture, motor), of an agent that is switched on in each posture."""
        commands, readings = max(1, round(seconds / self._agent.policy.spec.period)), self._readings(postures)
        return self._agent.play(np.broadcast_to(readings, (commands, *readings.shape)))

    def in_words(self, posture: np.ndarray) -> str:
        """Name the angles that the device's encoders read, and the pelvis's lean."""
        device = self._agent.env.task.device
        assert device
        angles = dict(zip(self.coordinates, posture[2:-1], strict=True))
        words = [f"{name} {round(angles[name])}°" for name in device.encoders]
        words.append(f"the pelvis {round(posture[0])}° forward and {round(posture[1])}° to the right")
        if device.foot_switches and abs(posture[-1]) > 1:
            words.append(f"the {'left' if posture[-1] > 0 else 'right'} foot lifted")
        return ", ".join(words)

    def _readings(self, postures: np.ndarray) -> np.ndarray:
        env, physics, every = self._env, self._env.bodies.physics, np.resize(postures, (POSTURES, postures.shape[1]))
        physics.qpos[:, 3:7] = Rotation.from_euler("YX", every[:, :2], degrees=True).as_quat(scalar_first=True)
        physics.qpos[:, 7:], physics.qvel[:] = np.radians(every[:, 2:-1]), 0
        lifted = np.column_stack([every[:, -1] < -1, every[:, -1] > 1])
        physics.feet[..., 3] = np.where(lifted, 0.05, -0.005)
        env.sense_afresh()
        return self._agent.readings(env)[: len(postures)]
