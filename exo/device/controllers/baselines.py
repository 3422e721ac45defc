"""The `spline` and `feedback` controllers, which are the two that labs most often tune with a person in the loop.

Both follow the *swing*: the right hip's angle minus the left's, or a single hip's, with its running mean taken off.
Without hip motors they use the knees, or else the ankles. The spline's gait phase is that of an oscillator which locks
to the swing: at once from the hips, and within a few strides from the other joints.
"""

import numpy as np
from numpy.typing import ArrayLike

from exo.agents import Arrays
from exo.device.controllers.controller import Controller, Parameter
from exo.device.controllers.phase import USUAL_STRIDE_S, GaitPhase, Swing

KNOTS = 10
"""The number of knots in each motor's spline, evenly spaced over the stride."""
STRONGEST_NM = 300.0
"""The bound on a knot or a gain, in Nm. It is the most that a device's file allows any motor."""
LONGEST_DELAY_S = 0.8
"""The longest delay that the feedback can be given, in s."""
SMOOTHING_S = 0.03
"""The time constant with which the feedback smooths the swing, in s."""


class Spline(Controller):
    """A controller whose torque at each motor is a closed spline over that leg's stride.

    The parameter `MOTOR.30` is the torque in Nm at 30% of the stride, counted from about heel strike.
    """

    first_stride_s = USUAL_STRIDE_S

    def parameters(self) -> dict[str, Parameter]:
        """Return the torque at each knot of each motor, all 0 by default."""
        knot = Parameter(0.0, -STRONGEST_NM, STRONGEST_NM, step=3.0)
        return {name: knot for motor in self.motors for name in _knot_names(motor)}

    def memory(self) -> dict[str, float]:
        """Return the first state of the oscillator that estimates the gait phase."""
        return GaitPhase(self.motors, self.period).memory(self.first_stride_s)

    def torques(self, sensors: Arrays, parameters: Arrays, memory: Arrays) -> Arrays:
        """Return the value of each motor's spline at its leg's present phase, in Nm."""
        phases = GaitPhase(self.motors, self.period).update(sensors, memory)
        torques = {}
        for motor, phase in phases.items():
            knots = np.array([parameters[name] for name in _knot_names(motor)])
            torques[motor] = closed_spline(knots, phase)
        return torques


class Feedback(Controller):
    """Delayed output feedback control (Lim et al. 2019).

    A motor's torque is `MOTOR.gain`, in Nm, times the sine of its leg's swing as it was `MOTOR.delay` seconds ago.
    """

    def parameters(self) -> dict[str, Parameter]:
        """Return the gain and the delay of each motor. The gains are 0 by default."""
        parameters = {}
        for motor in self.motors:
            parameters[f"{motor}.gain"] = Parameter(0.0, -STRONGEST_NM, STRONGEST_NM, step=4.0)
            parameters[f"{motor}.delay"] = Parameter(0.35, 0, LONGEST_DELAY_S, step=0.06)
        return parameters

    def memory(self) -> dict[str, ArrayLike]:
        """Return `past`, the smoothed sine of the swing at each recent command, newest first, and the swing's state."""
        length = int(LONGEST_DELAY_S / self.period) + 2  # with the present value, and one more to interpolate towards
        return {"past": np.zeros(length), **Swing(self.motors, self.period).memory()}

    def torques(self, sensors: Arrays, parameters: Arrays, memory: Arrays) -> Arrays:
        """Add the present swing to the memory, and return each motor's gain times its delayed value, in Nm."""
        swing = Swing(self.motors, self.period)
        swing_degrees, _ = swing.update(sensors, memory)
        past = memory["past"]
        past[:, 1:] = past[:, :-1]
        past[:, 0] += (np.sin(np.radians(swing_degrees)) - past[:, 0]) * -np.expm1(-self.period / SMOOTHING_S)

        bodies = np.arange(len(past))
        torques = {}
        for motor in self.motors:
            fraction, whole_commands = np.modf(parameters[f"{motor}.delay"] / self.period)
            newer = whole_commands.astype(int)
            delayed = (1 - fraction) * past[bodies, newer] + fraction * past[bodies, newer + 1]
            if not swing.leads(motor):
                delayed = -delayed
            torques[motor] = parameters[f"{motor}.gain"] * delayed
        return torques


def closed_spline(knots: np.ndarray, phase: np.ndarray) -> np.ndarray:
    """Return the value of each body's periodic Catmull-Rom spline, of shape (body,).

    Args:
        knots: The values that the splines pass through, evenly spaced from phase 0, of shape (knot, body).
        phase: Where to evaluate each spline, from 0 to 1, of shape (body,).
    """
    count = len(knots)
    away = abs(
        (phase * count - np.arange(count)[:, None] + count / 2) % count - count / 2
    )  # in knots, either way round
    of_nearest_two = (1.5 * away - 2.5) * away * away + 1
    of_next_two = ((2.5 - 0.5 * away) * away - 4) * away + 2
    return (knots * np.where(away < 1, of_nearest_two, np.where(away < 2, of_next_two, 0))).sum(0)


def _knot_names(motor: str) -> list[str]:
    """Return the names of a motor's parameters, each of which ends in its knot's per cent of the stride."""
    return [f"{motor}.{100 * knot // KNOTS}" for knot in range(KNOTS)]
