"""The walker's action is a target pose. PD control turns it into the joint moments that it asks of its muscles."""

from collections.abc import Sequence

import numpy as np

from exo.agents import Arrays
from exo.body.body import sideless
from exo.config import WalkerConfig
from exo.envs.kernels import Servo

ACTION_LIMIT = 3.0
GAINS = {
    "hip_flexion": (200, 14, 0.3),
    "hip_adduction": (200, 14, 0.3),
    "hip_rotation": (60, 3, 0.3),
    "knee_angle": (120, 5, 0.4),
    "ankle_angle": (80, 0.5, 0.9),  # it must be able to ask for 130 Nm
}
"""Stiffness in Nm/rad, damping in Nm s/rad, and radians of offset for each unit of action."""
TRUNK_GAINS = (300, 20, 0.2)
ABSOLUTE_REACH_RAD = 1.0


class PDControl:
    def __init__(self, coordinates: Sequence[str], count: int, settings: WalkerConfig) -> None:
        self.action, self.moments, self._noise = np.zeros((3, count, len(coordinates)))
        stiffness, damping, reach = np.array([GAINS.get(sideless(name), TRUNK_GAINS) for name in coordinates]).T
        follows = np.full(len(reach), float(settings.actions == "offset"))
        reach = np.maximum(reach, ABSOLUTE_REACH_RAD * (1 - follows))
        gains = np.array([stiffness * settings.stiffness, damping * settings.stiffness, reach, follows])
        self.packed = Servo(gains, self.action, self._noise, self.moments)
        self._motor_noise = settings.motor_noise

    def reset(self, ids: np.ndarray) -> None:
        self.action[ids] = self.moments[ids] = self._noise[ids] = 0

    def act(self, action: np.ndarray, rng: np.random.Generator) -> None:
        self.action[:] = np.clip(action, -ACTION_LIMIT, ACTION_LIMIT)
        if self._motor_noise:
            self._noise[:] = rng.normal(0, self._motor_noise, self._noise.shape)

    def arrays(self) -> Arrays:
        return {"action": self.action, "noise": self._noise, "wanted": self.moments}
