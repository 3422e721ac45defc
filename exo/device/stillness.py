"""Tells from a device's own sensors when its wearer is still, so that the safety guard can take the torque away.

Each watched reading is smoothed into a *signal*, and each signal has an *anchor*: its value at the last movement. The
wearer has moved when any signal is further from its anchor than sway and noise would take it. All the anchors then jump
to their signals. The wearer is still once a second has passed with no movement.

A motor behind a strap turns its own encoder, though the limb stays where it is. So each signal is kept twice: as it is
read, and minus the stretch that the last command gives the strap. It has strayed only as far as both copies have, in
the same direction. The exports to C and ONNX do the same sums.
"""

import math
from dataclasses import dataclass

import numpy as np

from exo.agents import AgentSpec
from exo.compiled import compiled
from exo.device.controllers.readings import DEGREE, sensors_of
from exo.device.device import Device
from exo.device.sensors import channels

STILL_S = 1.0
"""A wearer is still after this many seconds with no movement."""
ONE_SIGNAL_STILL_S = 2.0
"""The longer wait of a device with only one encoder or one foot switch, which a slow stance can hold for a second."""
SMOOTHING_S = 0.1
"""The time constant with which a signal follows its reading, in s."""
DRIFT_S = 2.0
"""The time constant with which an anchor follows its signal, in s, so that a slow sway or drift is no movement."""
SWAY = {"angle": 3.0, "up": 3.0 * DEGREE, "gyroscope": 10.0, "contact": 0.3}
"""How far each kind of signal may stray in a wearer who is still, in its reading's own unit."""
UNWATCHED = ("speed", "moment", "emg")
"""The channels that give no signal. An encoder's angle tells whether its joint moves, and effort is no motion."""
NOISE = {"angle": 1.0, "up": DEGREE, "gyroscope": 10.0, "contact": 0.0}
"""The standard deviation of each kind of reading, in its own unit, for one degree of `sensors.noise`."""
NOISE_DEVIATIONS = 4.0
"""How many standard deviations of its noise a signal is allowed, beside its sway."""
WAKING_FACTOR = 2.0
"""Once the wearer is still, a movement must be this many times as large to bring the torque back."""
SETTLING_S = 0.8
"""A wearer sags a little on losing the torque. For this many seconds after the fade, the anchors follow closely, so
that only a quick movement, such as a step or a stumble, brings the torque back."""
NEVER = 1e30
"""A count of commands that is never reached."""
LARGEST_READING = 1e6
"""A reading that is larger than this, or is not finite, counts as 0."""


@dataclass(frozen=True)
class Stillness:
    """The detector of stillness for one device. Its caller keeps its state, which is called its memory.

    A memory has the shape (body, memory_size), and is all 0 at the start of an episode. Its columns are the signals,
    then their anchors, then the count of commands since the last movement, and last a flag that is 1 once it is in use.
    """

    weights: np.ndarray
    """The matrix that turns readings into signals, of shape (sensor, signal), so that a signal may stray by 1.

    The first half of the signals are as they are read, and the second half are the same minus the straps' stretch.
    """
    smoothing: float
    """The share of the gap to its reading that a signal closes with each command."""
    drift: float
    """The share of the gap to its signal that an anchor closes with each command."""
    seconds: float
    """How long a wearer must go without moving to be still."""
    still_count: float
    """The same time, as a count of commands."""
    settled_count: float
    """The count at which a wearer who is still has had time to settle. The count goes no higher."""

    @classmethod
    def of(cls, device: Device, spec: AgentSpec) -> "Stillness":
        """Return the detector for a device, and for the agent with this spec that commands it.

        It never finds the wearer still if the device is to help in standing, or has no sensor to tell by.
        """
        smoothing = -math.expm1(-spec.period / SMOOTHING_S)
        drift = -math.expm1(-spec.period / DRIFT_S)
        sensor_names = [sensor.name for sensor in sensors_of(spec)]
        watched = []
        for channel in channels(device):
            if channel.name not in UNWATCHED:
                watched += [(channel.name, label) for label in channel.labels]
        if device.control.help_in_standing or not watched:
            no_weights = np.zeros((len(sensor_names), 2))
            return cls(no_weights, smoothing, drift, STILL_S, still_count=NEVER, settled_count=NEVER)

        seconds = STILL_S if len(watched) > 1 else ONE_SIGNAL_STILL_S
        settled_seconds = seconds + device.control.fade + SETTLING_S
        return cls(
            weights=_signal_weights(device, sensor_names, watched, smoothing),
            smoothing=smoothing,
            drift=drift,
            seconds=seconds,
            still_count=float(round(seconds / spec.period)),
            settled_count=float(round(settled_seconds / spec.period)),
        )

    @property
    def signal_count(self) -> int:
        """Return the number of signals, counting both copies of each."""
        return self.weights.shape[1]

    @property
    def memory_size(self) -> int:
        """Return the number of columns in a memory."""
        return 2 * self.signal_count + 2

    def update(self, readings: np.ndarray, memory: np.ndarray) -> np.ndarray:
        """Take in the readings of one command, and return who is still.

        Args:
            readings: A column for each of `sensors_of`, in that sensor's own unit, of shape (body, sensor).
            memory: The detector's state, which is updated in place.

        Returns:
            True for each wearer who is still, of shape (body, 1).
        """
        unsmoothed = np.where(np.abs(readings) <= LARGEST_READING, readings, 0) @ self.weights
        _update(unsmoothed, memory, self.smoothing, self.drift, self.still_count, self.settled_count)
        return memory[:, -2:-1] >= self.still_count


@compiled
def _update(
    unsmoothed: np.ndarray, memory: np.ndarray, smoothing: float, drift: float, still_count: float, settled_count: float
) -> None:
    """Take each wearer's unsmoothed signals into its row of `memory`. The other arguments are as in `Stillness`."""
    signals = unsmoothed.shape[1]
    first_anchor, count_column, flag_column = signals, 2 * signals, 2 * signals + 1
    for row in range(len(memory)):
        is_first = memory[row, flag_column] == 0
        for signal in range(signals):
            memory[row, signal] += (unsmoothed[row, signal] - memory[row, signal]) * (1.0 if is_first else smoothing)

        furthest = 0.0
        for signal in range(signals // 2):
            copy = signals // 2 + signal
            as_read = memory[row, signal] - memory[row, first_anchor + signal]
            minus_stretch = memory[row, copy] - memory[row, first_anchor + copy]
            both_above = min(as_read, minus_stretch)
            both_below = -max(as_read, minus_stretch)
            furthest = max(furthest, max(both_above, both_below))

        quiet_count = memory[row, count_column]
        was_still = quiet_count >= still_count
        moved = is_first or furthest > (WAKING_FACTOR if was_still else 1.0)
        if moved:
            anchor_rate = 1.0
        elif was_still and quiet_count < settled_count:
            anchor_rate = smoothing
        else:
            anchor_rate = drift
        for signal in range(signals):
            anchor = first_anchor + signal
            memory[row, anchor] += (memory[row, signal] - memory[row, anchor]) * anchor_rate
        memory[row, count_column] = 0.0 if moved else min(quiet_count + 1, settled_count)
        memory[row, flag_column] = 1


def _signal_weights(
    device: Device, sensor_names: list[str], watched: list[tuple[str, str]], smoothing: float
) -> np.ndarray:
    """Return `Stillness.weights` for the `watched` readings, each of which is a channel's name and a label."""
    # The gap between two smoothed values keeps this share of one reading's noise.
    noise = device.sensors.noise * math.sqrt(2 * smoothing / (2 - smoothing))
    straps = dict(device.fitted(device.strap))
    as_read = np.zeros((len(sensor_names), len(watched)))
    stretch = np.zeros_like(as_read)
    for signal, (channel, label) in enumerate(watched):
        kind = channel.rpartition("_")[2]  # the kind of shank_up is up
        allowed = math.hypot(SWAY[kind], NOISE_DEVIATIONS * NOISE[kind] * noise)
        as_read[sensor_names.index(f"{channel}.{label}"), signal] = 1 / allowed
        if label in straps and label in device.motors:
            stretch[sensor_names.index(f"last_command.{label}"), signal] = 1 / straps[label].stiffness / allowed
    return np.hstack([as_read, as_read - stretch])
