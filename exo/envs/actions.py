"""How the walker's action becomes the joint moments that it asks of its muscles.

An action is a target pose, usually given as an offset to the reference's. A servo at each joint, which is a
proportional-derivative (PD) controller, pulls towards it. This file keeps the servo's arrays, and `kernels.pd_moments`
does its arithmetic at every physics step.
"""

from collections.abc import Callable

import numpy as np

from exo.agents import Arrays
from exo.body.body import Body, sideless
from exo.body.patients import Patient
from exo.config import WalkerConfig
from exo.envs.kernels import MOMENT_SCALE, TIME_SCALE, Servo

ACTION_LIMIT = 3.0
"""Each entry of the walker's action is clipped to plus or minus this."""
ABSOLUTE_REACH_RAD = 1.0
"""The least angle that an action of 1 stands for, where the action is the whole pose and not an offset."""


class PDControl:
    """The servos of a batch of walkers. Arrays are (walker, driven coordinate), unless they say.

    Attributes:
        action: The action that is being carried out.
        earlier_action: The one before it.
        moments: (walker, coordinate): what the servos asked of the muscles in the last physics step, in Nm.
        packed: The same arrays and the gains, for the compiled code.
    """

    def __init__(self, body: Body, settings: WalkerConfig, tone: np.ndarray, gain: np.ndarray) -> None:
        """Make servos at rest. They keep `tone` and `gain`, and follow any change that is made to them in place.

        Args:
            body: The anatomy, for its coordinates and its size.
            settings: The gains, the kind of action and the motor noise.
            tone: What multiplies each joint's stiffness and damping.
            gain: What multiplies all of each walker's moments.
        """
        self.action = np.zeros(tone.shape)
        self.earlier_action = np.zeros(tone.shape)
        self.moments = np.zeros((len(tone), len(body.coordinates)))
        self._noise = np.zeros(tone.shape)
        self._noise_std = settings.motor_noise
        self.packed = Servo(
            joints=body.driven,
            gains=_gains(body, settings),
            gain=gain,
            action=self.action,
            noise=self._noise,
            moments=self.moments,
            tone=tone,
            sizes=np.ones((len(tone), 2)),
        )

    def resize(self, patients: Patient) -> None:
        """Scale each walker's servos to its patient's size. `patients` has a row for every walker."""
        self.packed.sizes[:, MOMENT_SCALE] = patients.force_scale * patients.length_scale
        self.packed.sizes[:, TIME_SCALE] = np.sqrt(patients.length_scale)

    def reset(self, ids: np.ndarray) -> None:
        """Forget these walkers' actions, for a new episode."""
        for array in self.arrays().values():
            array[ids] = 0

    def act(self, action: np.ndarray, draw_noise: Callable[[], np.ndarray]) -> None:
        """Begin to carry out an action. `draw_noise` gives a standard normal number for each moment."""
        self.earlier_action[:] = self.action
        self.action[:] = action.clip(-ACTION_LIMIT, ACTION_LIMIT)
        if self._noise_std:
            self._noise[:] = self._noise_std * draw_noise()

    def arrays(self) -> Arrays:
        """Return the live arrays that a checkpoint stores, under their stored names."""
        return {"action": self.action, "earlier": self.earlier_action, "noise": self._noise, "wanted": self.moments}


def _gains(body: Body, settings: WalkerConfig) -> np.ndarray:
    """Return `Servo.gains` for this body's size."""
    by_joint = settings.gains_by_joint
    stiffness, damping, reach = np.array([by_joint[sideless(name)] for name in body.driven_names], float).T
    if settings.actions == "offset":
        follows_reference = np.ones(len(reach))
    else:
        follows_reference = np.zeros(len(reach))
        reach = np.maximum(reach, ABSOLUTE_REACH_RAD)
    scale = settings.stiffness * body.size.moment
    return np.array([stiffness * scale, damping * scale * body.size.time, reach, follows_reference])
