"""The walker's action is a target pose. PD control turns it into the joint moments that it asks of its muscles."""

from collections.abc import Callable

import numpy as np

from exo.agents import Arrays
from exo.body.body import Body, sideless
from exo.body.patients import Patient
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
"""Stiffness in Nm/rad, damping in Nm s/rad, and radians of offset for each unit of action. Nerves have their own."""
TRUNK_GAINS = (300, 20, 0.2)
ABSOLUTE_REACH_RAD = 1.0


class PDControl:
    def __init__(self, body: Body, settings: WalkerConfig, tone: np.ndarray, gain: np.ndarray) -> None:
        """`tone` is each joint's share of its stiffness and damping, and `gain` multiplies all. Both are live."""
        self.action, self.earlier_action, self.moments, self._noise = np.zeros((4, *tone.shape))
        known = body.nerves.gains if body.nerves else GAINS
        own = [known.get(sideless(name), TRUNK_GAINS) for name in body.coordinate_names]
        stiffness, damping, reach = np.array(own, float).T
        follows = np.full(len(reach), float(settings.actions == "offset"))
        reach = np.maximum(reach, ABSOLUTE_REACH_RAD * (1 - follows))
        scale = settings.stiffness * body.size.moment
        gains = np.array([stiffness * scale, damping * scale * body.size.time, reach, follows])
        self.packed = Servo(gains, self.action, self._noise, self.moments, tone, np.ones((len(tone), 2)))
        self._motor_noise, self._gain = settings.motor_noise, gain

    def resize(self, patients: Patient) -> None:
        """From a row for every body."""
        self.packed.sizes[:] = np.column_stack([patients.build * patients.stature, np.sqrt(patients.stature)])

    def reset(self, ids: np.ndarray) -> None:
        self.action[ids] = self.earlier_action[ids] = self.moments[ids] = self._noise[ids] = 0

    def act(self, action: np.ndarray, draw: Callable[[], np.ndarray]) -> None:
        """`draw` gives a standard normal number for each moment."""
        self.earlier_action[:] = self.action
        self.action[:] = np.clip(action, -ACTION_LIMIT, ACTION_LIMIT)
        noise, gain = (
            self._motor_noise * draw() if self._motor_noise else 0,
            self._gain[:, None],
        )
        self._noise[:] = gain * noise + (gain - 1)

    def arrays(self) -> Arrays:
        return {"action": self.action, "earlier": self.earlier_action, "noise": self._noise, "wanted": self.moments}
