"""Estimates where each leg is in its stride, from the device's encoders alone.

`Swing` makes one signal that rises and falls once a stride, and `GaitPhase` locks an oscillator to that signal. Neither
has any state of its own: each declares entries for a controller's memory, and updates them there.
"""

from typing import NamedTuple

import numpy as np

from exo.agents import Arrays
from exo.errors import ExoError


class JointPattern(NamedTuple):
    """How a joint's angle moves in the default walk."""

    mean_deg: float
    """Its mean over a stride, in degrees."""
    peak_phase: float
    """The share of the stride after heel strike at which its first harmonic peaks."""


class OscillatorGains(NamedTuple):
    """How fast an error in phase corrects an oscillator."""

    phase: float
    """The gain on its phase, in 1/s."""
    frequency: float
    """The gain on its frequency, in 1/s²."""


JOINT_PATTERNS = {
    "hip_flexion": JointPattern(mean_deg=7.5, peak_phase=0.98),
    "knee_angle": JointPattern(mean_deg=22.0, peak_phase=0.73),
    "ankle_angle": JointPattern(mean_deg=1.5, peak_phase=0.26),
}
"""The joints whose swing can be followed, with the best first."""
USUAL_STRIDE_S = 1.2
"""The length of stride that the oscillator starts with on the level, in s."""
SHORTEST_STRIDE_S = 0.5
"""The shortest stride that a controller follows, in s."""
LONGEST_STRIDE_S = 3.0
"""The longest stride that a controller follows, in s."""
RUNNING_MEAN_S = 3.0
"""The time constant of the running mean that is taken off the swing, in s."""
HIP_GAINS = OscillatorGains(phase=3.0, frequency=2.0)
"""The gains for the swing of the hips, which is nearly a sine."""
FILTERED_GAINS = OscillatorGains(phase=1.5, frequency=0.7)
"""The gains for the swing of the knees or the ankles, which passes through a band-pass filter first."""
BANDWIDTH_RAD_S = 4.0
"""The bandwidth of that filter, in rad/s."""
FILTER_SETTLES_S = 1.0
"""How long that filter takes to settle, in s. Until then, the oscillator simply takes the filter's phase."""


class Swing:
    """A signal that rises and falls once a stride, from the highest joint that has a motor.

    It is the right leg's angle minus the left's, or a single leg's angle, with its running mean taken off.

    Attributes:
        joint: The coordinate that it follows, without its side, such as `hip_flexion`.
    """

    def __init__(self, motors: tuple[str, ...], period: float) -> None:
        """Choose the joint to follow, for a device that commands these coordinates every `period` s."""
        driven_joints = [joint for joint in JOINT_PATTERNS if any(motor.startswith(joint) for motor in motors)]
        if not driven_joints:
            raise ExoError("It follows the swing of a hip, knee or ankle that has a motor, and this device has none.")
        self.joint = driven_joints[0]
        self._encoders = [motor for motor in motors if motor.startswith(self.joint)]
        self._period = period

    def memory(self) -> dict[str, float]:
        """Return the entries that it needs in a controller's memory, as they are at the start of an episode."""
        if len(self._encoders) == 1:
            return {"swing.mean": JOINT_PATTERNS[self.joint].mean_deg}
        return {"swing.mean": 0.0}  # the two legs' means cancel

    def leads(self, motor: str) -> bool:
        """Return whether the signal is the swing of this motor's leg. The other leg's swing is its negative."""
        return motor[-1] == self._encoders[0][-1]

    def update(self, sensors: Arrays, memory: Arrays) -> tuple[np.ndarray, np.ndarray]:
        """Return the swing in degrees and its speed in degrees a second, each of shape (body,).

        Call it once for each command, as it moves the running mean in `memory` on.
        """
        angle = self._between_legs(sensors, "angle")
        speed = self._between_legs(sensors, "speed")
        memory["swing.mean"] += (angle - memory["swing.mean"]) * -np.expm1(-self._period / RUNNING_MEAN_S)
        return angle - memory["swing.mean"], speed

    def _between_legs(self, sensors: Arrays, kind: str) -> np.ndarray:
        """Return the first leg's reading of this kind, minus the second leg's if there is one."""
        first = sensors[f"{kind}.{self._encoders[0]}"]
        if len(self._encoders) == 1:
            return first
        return first - sensors[f"{kind}.{self._encoders[1]}"]


class GaitPhase:
    """An adaptive frequency oscillator (Righetti et al. 2006) that is locked to the swing's phase portrait.

    The phase portrait is a point (x, y) that circles the origin once a stride, and whose x is the swing.
    """

    def __init__(self, motors: tuple[str, ...], period: float) -> None:
        """Make the oscillator for a device that commands these coordinates every `period` s."""
        self._swing = Swing(motors, period)
        self._motors = motors
        self._period = period

    def memory(self, first_stride_s: float = USUAL_STRIDE_S) -> dict[str, float]:
        """Return the entries that it needs in a controller's memory, as they are at the start of an episode.

        They are the oscillator's angle in rad and frequency in rad/s, the portrait's two parts, and the swing's own.
        """
        oscillator = {"phase.angle": 0.0, "phase.frequency": 2 * np.pi / first_stride_s, "phase.x": 0.0, "phase.y": 0.0}
        return oscillator | self._swing.memory()

    def update(self, sensors: Arrays, memory: Arrays) -> Arrays:
        """Return, by motor, the share of its leg's stride since about heel strike, from 0 to 1, of shape (body,).

        Call it once for each command, as it moves the oscillator in `memory` on.
        """
        swing, speed = self._swing.update(sensors, memory)
        frequency = memory["phase.frequency"]
        period = self._period
        if self._swing.joint == "hip_flexion":
            x, y = swing, -speed / frequency
            gains = HIP_GAINS
            starting = sensors["time"] == 0
        else:  # a knee or an ankle bends twice a stride, so only the band about the stride's frequency is kept
            x, y = _turned(memory["phase.x"], memory["phase.y"], frequency * period)
            x += (swing - x) * -np.expm1(-BANDWIDTH_RAD_S * period)
            gains = FILTERED_GAINS
            starting = sensors["time"] < FILTER_SETTLES_S

        predicted_angle = np.where(starting, np.arctan2(y, x), memory["phase.angle"] + frequency * period)
        along, across = _turned(x, y, -predicted_angle)
        error = np.arctan2(across, along)
        angle = (predicted_angle + error * -np.expm1(-gains.phase * period)) % (2 * np.pi)
        slowest = 2 * np.pi / LONGEST_STRIDE_S
        fastest = 2 * np.pi / SHORTEST_STRIDE_S
        memory["phase.frequency"] = np.clip(frequency + gains.frequency * error * period, slowest, fastest)
        memory["phase.angle"] = angle
        memory["phase.x"] = x
        memory["phase.y"] = y

        leading_phase = angle / (2 * np.pi) + JOINT_PATTERNS[self._swing.joint].peak_phase
        phases = {}
        for motor in self._motors:
            offset = 0.0 if self._swing.leads(motor) else 0.5  # the other leg is half a stride away
            phases[motor] = (leading_phase + offset) % 1
        return phases


def _turned(x: np.ndarray, y: np.ndarray, radians: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a point turned anticlockwise about the origin."""
    cosine, sine = np.cos(radians), np.sin(radians)
    return x * cosine - y * sine, x * sine + y * cosine
