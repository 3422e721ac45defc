"""The walker's action is a target pose. PD control turns it into the joint moments that it asks of its muscles."""

from collections.abc import Callable

import numpy as np

from exo.agents import Arrays
from exo.body.body import Body, sideless
from exo.body.patients import Patient
from exo.config import WalkerConfig
from exo.envs.kernels import Servo

ACTION_LIMIT = 3.0
ABSOLUTE_REACH_RAD = 1.0


class PDControl:
    def __init__(self, body: Body, settings: WalkerConfig, tone: np.ndarray, gain: np.ndarray) -> None:
        """`tone` is each joint's share of its stiffness and damping, and `gain` multiplies all. Both are live."""
        self.action, self.earlier_action, self.moments, self._noise = np.zeros((4, *tone.shape))
        gains_by_joint = settings.gains_by_joint
        own = [gains_by_joint[sideless(name)] for name in body.coordinate_names]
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
