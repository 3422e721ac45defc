"""Where each leg is in its stride, from the device's encoders alone."""

import numpy as np

from exo.agents import Arrays
from exo.errors import ExoError

USUAL_STRIDE_S, STRIDE_RANGE_S = 1.2, (0.5, 3.0)
USUAL = {"hip_flexion": (7.5, 0.98), "knee_angle": (22.0, 0.73), "ankle_angle": (1.5, 0.26)}
"""In the default walk: each joint's mean in degrees, and the share of the stride at which its first harmonic peaks."""
MEAN_S = 3.0
HIP_GAINS, FILTERED_GAINS = (3.0, 2.0), (1.5, 0.7)
"""How fast an error in phase corrects the phase, in 1/s, and the frequency, in 1/s²."""
BANDWIDTH_RAD_S, FILTER_SETTLES_S = 4.0, 1.0


class Swing:
    """A signal that rises and falls once a stride, from the highest joint that has an encoder.

    It is the right leg's angle less the left's, or a single leg's less its running mean.
    """

    def __init__(self, motors: tuple[str, ...], period: float) -> None:
        if not (joints := [joint for joint in USUAL if any(motor.startswith(joint) for motor in motors)]):
            raise ExoError("It follows the swing of a hip, knee or ankle that has a motor, and this device has none.")
        self.joint = joints[0]
        self._encoders, self._period = [motor for motor in motors if motor.startswith(self.joint)], period

    def memory(self) -> dict[str, float]:
        return {"swing.mean": USUAL[self.joint][0] if len(self._encoders) == 1 else 0.0}

    def leads(self, motor: str) -> bool:
        """Whether the signal is this motor's leg's. The other leg's is its opposite."""
        return motor[-1] == self._encoders[0][-1]

    def update(self, sensors: Arrays, memory: Arrays) -> tuple[np.ndarray, np.ndarray]:
        """In degrees, and degrees a second."""
        legs = list(zip((1, -1), self._encoders, strict=False))
        angle, speed = (sum(sign * sensors[f"{kind}.{name}"] for sign, name in legs) for kind in ("angle", "speed"))
        memory["swing.mean"] += (angle - memory["swing.mean"]) * -np.expm1(-self._period / MEAN_S)
        return angle - memory["swing.mean"], np.asarray(speed)


class GaitPhase:
    """An adaptive frequency oscillator (Righetti et al. 2006), locked to the swing's phase portrait."""

    def __init__(self, motors: tuple[str, ...], period: float) -> None:
        self._swing, self._motors, self._period = Swing(motors, period), motors, period

    def memory(self) -> dict[str, float]:
        own = {"phase.angle": 0.0, "phase.frequency": 2 * np.pi / USUAL_STRIDE_S, "phase.x": 0.0, "phase.y": 0.0}
        return own | self._swing.memory()

    def update(self, sensors: Arrays, memory: Arrays) -> Arrays:
        """By motor, the share of its leg's stride since about heel strike. Call it once a command."""
        swing, speed = self._swing.update(sensors, memory)
        frequency, period = memory["phase.frequency"], self._period
        if self._swing.joint == "hip_flexion":
            portrait, (locking, following), starting = swing - 1j * speed / frequency, HIP_GAINS, sensors["time"] == 0
        else:  # a knee or an ankle bends twice a stride, so only the band about the stride's frequency is kept
            portrait = (memory["phase.x"] + 1j * memory["phase.y"]) * np.exp(1j * frequency * period)
            portrait += (swing - portrait.real) * -np.expm1(-BANDWIDTH_RAD_S * period)
            (locking, following), starting = FILTERED_GAINS, sensors["time"] < FILTER_SETTLES_S
        angle = np.where(starting, np.angle(portrait), memory["phase.angle"] + frequency * period)
        error = np.angle(portrait * np.exp(-1j * angle))
        angle = (angle + error * -np.expm1(-locking * period)) % (2 * np.pi)
        slowest, fastest = 2 * np.pi / np.flip(STRIDE_RANGE_S)
        memory["phase.frequency"] = np.clip(frequency + following * error * period, slowest, fastest)
        memory["phase.angle"], memory["phase.x"], memory["phase.y"] = angle, portrait.real, portrait.imag
        share = angle / (2 * np.pi) + USUAL[self._swing.joint][1]
        return {motor: (share + (0 if self._swing.leads(motor) else 0.5)) % 1 for motor in self._motors}
