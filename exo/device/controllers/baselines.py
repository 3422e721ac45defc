"""The two controllers that labs most often tune by hand or with a person in the loop.

Both follow the swing: the right hip's angle less the left's, or a single hip's, less its running mean. Without hip
motors they use the knees, or else the ankles. The spline's phase, from about heel strike, is that of an adaptive
frequency oscillator which locks to the swing: at once from the hips, and in a few strides from the others.
"""

import numpy as np
from numpy.typing import ArrayLike

from exo.agents import Arrays
from exo.device.controllers.controller import Controller, Parameter
from exo.device.controllers.phase import GaitPhase, Swing

KNOTS = 10
STRONGEST_NM = 300.0
LONGEST_DELAY_S = 0.8
SMOOTHING_S = 0.03


class Spline(Controller):
    """Each motor's torque is a closed Catmull-Rom spline over its leg's stride. `MOTOR.30` is the Nm at 30%."""

    def parameters(self) -> dict[str, Parameter]:
        knot = Parameter(0.0, -STRONGEST_NM, STRONGEST_NM, step=3.0)
        return {name: knot for motor in self.motors for name in _knots(motor)}

    def memory(self) -> dict[str, float]:
        return GaitPhase(self.motors, self.period).memory()

    def torques(self, sensors: Arrays, parameters: Arrays, memory: Arrays) -> Arrays:
        phases = GaitPhase(self.motors, self.period).update(sensors, memory)
        knots = {motor: np.array([parameters[name] for name in _knots(motor)]) for motor in phases}
        return {motor: closed_spline(knots[motor], phases[motor]) for motor in phases}


class Feedback(Controller):
    """Delayed output feedback (Lim et al. 2019): `MOTOR.gain` Nm × the sine of its leg's swing `MOTOR.delay` s ago."""

    def parameters(self) -> dict[str, Parameter]:
        gain = Parameter(0.0, -STRONGEST_NM, STRONGEST_NM, step=4.0)
        each = {"gain": gain, "delay": Parameter(0.35, 0, LONGEST_DELAY_S, step=0.06)}
        return {f"{motor}.{name}": each[name] for motor in self.motors for name in each}

    def memory(self) -> dict[str, ArrayLike]:
        return {"past": np.zeros(int(LONGEST_DELAY_S / self.period) + 2), **Swing(self.motors, self.period).memory()}

    def torques(self, sensors: Arrays, parameters: Arrays, memory: Arrays) -> Arrays:
        swing, past = Swing(self.motors, self.period), memory["past"]
        signal = np.sin(np.radians(swing.update(sensors, memory)[0]))
        past[:, 1:] = past[:, :-1]
        past[:, 0] += (signal - past[:, 0]) * -np.expm1(-self.period / SMOOTHING_S)
        torques, bodies = {}, np.arange(len(past))
        for motor in self.motors:
            part, whole = np.modf(parameters[f"{motor}.delay"] / self.period)
            delayed = (1 - part) * past[bodies, whole.astype(int)] + part * past[bodies, whole.astype(int) + 1]
            torques[motor] = parameters[f"{motor}.gain"] * (delayed if swing.leads(motor) else -delayed)
        return torques


def closed_spline(knots: np.ndarray, phase: np.ndarray) -> np.ndarray:
    """`knots` is (knot, body), evenly spaced from phase 0."""
    t, whole = np.modf(phase * len(knots))
    a, b, c, d = knots[(whole.astype(int) + np.arange(-1, 3)[:, None]) % len(knots), np.arange(len(phase))]
    return b + t / 2 * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))


def _knots(motor: str) -> list[str]:
    return [f"{motor}.{100 * knot // KNOTS}" for knot in range(KNOTS)]
