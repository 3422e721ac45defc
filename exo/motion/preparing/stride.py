"""Find the stretch of a motion that can be looped: a whole stride, or half of one that is then mirrored.

A stride is two steps, after which the legs are back where they began. The search compares the legs' state, which is
their angles and angular velocities, at each pair of times. A lag is the number of samples between such a pair.
"""

from typing import NamedTuple

import numpy as np

from exo.config.motion import Hints
from exo.errors import ExoError
from exo.motion.motion import Motion

SAMPLE_S = 0.005
"""The time between the samples that are compared."""
SHORTEST_S = 0.4
"""The shortest stride that is looked for."""
LONGEST_S = 2.5
"""The longest stride that is looked for."""
SEARCH_S = 40
"""Only this much of the middle of a long recording is searched."""
OVERRUN_SHARE = 0.12
"""A file may stop short of its stride by this share of its length. The rest is extrapolated."""
MAX_OVERRUN_S = 0.1
"""No more than this is extrapolated, however long the file."""
OVERRUN_PENALTY_PER_S = 3
"""The radians added to a gap for each second extrapolated, so that a recorded match beats an extrapolated one."""
END_SLOPE_S = 0.02
"""Extrapolation follows the slope over this much of the end of the file."""
VELOCITY_WEIGHT_S = 0.1
"""In a state, 1 rad/s of angular velocity counts as this many radians."""
MIN_SWING_RAD = np.radians(5)
"""In a stride, the standard deviation of at least one hip's angle must reach this."""
GOOD_MISMATCH = 0.25
"""A stride with a larger `mismatch` is looped with a warning."""
MAX_MISMATCH = 0.7
"""A stride with a larger `mismatch` is looped only if the user asks for it."""
WHOLE_FILE_SHARE = 0.9
"""A stride that fills more than this share of the file shows that the file was cut to one stride."""
MAX_HALVES = 2.1
"""Half a stride is mirrored only if the file is shorter than this many of it."""
NEAR_LAG = (0.98, 1.02)
"""The least and greatest multiples of the usual lag that count as a usual stride."""
USUAL_LAG_SEARCH = (0.85, 1.15)
"""The least and greatest multiples of one stride's lag among which the usual lag is looked for."""
MIN_STRIDES_TO_COMPARE = 1.2
"""A file must be this many strides long to show whether it repeats."""
MIN_FUNDAMENTAL_SHARE = 0.75
"""In gait, more than this share of the power of the hips' swing is at one cycle a stride."""
MAX_HIP_CORRELATION = -0.15
"""In gait, the two hips' angles correlate by less than this."""
PAUSE_SHARE = 0.1
"""The legs pause if, for 5% of the stride, their speed is at most this share of its mean."""
MAX_TURN_RAD = np.pi / 3
"""In gait, the pelvis's heading varies by less than this in a stride."""


class Stride(NamedTuple):
    """A stretch of a motion that can be looped."""

    start: float
    """When it starts, in seconds on the motion's clock."""
    duration: float
    """The seconds that the stretch lasts."""
    half: bool = False
    """Whether it is only half a stride, to be followed by its mirror image."""
    mismatch: float = 0.0
    """How unlike the legs are at its two ends, as a share of how much they vary within it."""

    @property
    def ends(self) -> list[float]:
        """Return the times at which it starts and ends, in seconds."""
        return [self.start, self.start + self.duration]


def find_stride(motion: Motion, hints: Hints) -> Stride | None:
    """Return the stretch of the motion to loop, as `hints.cycle` asks, or None if it is to be played once."""
    span = float(motion.time[-1] - motion.time[0])
    two_legs = {"hip_flexion_r", "hip_flexion_l", "knee_angle_r", "knee_angle_l"} <= motion.angles.keys()
    if hints.cycle == "half" and not two_legs:
        raise ExoError("Mirroring half a stride needs the angles of both legs, and this motion has one.")
    if hints.cycle == "none":
        return None
    if hints.cycle in ("whole", "half") or motion.one_cycle:
        return Stride(float(motion.time[0]), span, half=hints.cycle == "half")

    search = _StrideSearch(motion, two_legs)
    stride = search.best(half=False, gait_only=True)
    if stride and span > 2 * stride.duration:  # the stride that closes best may be an odd one, such as the last
        stride = search.best(half=False, gait_only=True, near_lag=search.usual_lag(stride)) or stride
    if two_legs and span < LONGEST_S and (stride is None or stride.mismatch > MAX_MISMATCH):
        half_stride = search.best(half=True, gait_only=True)
        if half_stride and span < MAX_HALVES * half_stride.duration and half_stride.mismatch < MAX_MISMATCH:
            stride = half_stride
    if stride and stride.duration > WHOLE_FILE_SHARE * span:
        stride = search.whole_file(span, stride.half)
    if hints.cycle == "auto":
        if stride and stride.mismatch < MAX_MISMATCH and search.repeats(stride):
            return stride
        return None
    if stride is None:
        stride = search.best(half=False, gait_only=False)
    if stride is None:
        raise ExoError(
            f"Found no cycle of {SHORTEST_S:g} to {LONGEST_S:g} s in this motion, which lasts {span:.3g} s. Choose one "
            "with --motion.start, --motion.end and --motion.cycle whole, or play it once with --motion.cycle none."
        )
    return stride


def resample(time: np.ndarray, values: np.ndarray, new_time: np.ndarray) -> np.ndarray:
    """Return `values` interpolated from `time` to `new_time`. Past the end, they carry on in a straight line."""
    slope_start = max(time[0], time[-1] - END_SLOPE_S)
    slope = (values[-1] - np.interp(slope_start, time, values)) / (time[-1] - slope_start)
    return np.interp(new_time, time, values) + slope * np.maximum(new_time - time[-1], 0)


def _swap_sides(columns: np.ndarray) -> np.ndarray:
    """Exchange the columns of each pair, which are the right leg's and the left's."""
    pairs = np.arange(columns.shape[1]).reshape(-1, 2)
    return columns[:, pairs[:, ::-1].ravel()]


class _StrideSearch:
    """The legs' states, sampled evenly, and the ways of looking for a stride in them.

    Attributes:
        times: The seconds of each sample. The last few are past the end of the file.
        overrun_penalty: What a stride that ends at each sample adds to its gap. It is 0 within the file.
        speeds: The joints' rad/s, of shape (sample, joint). With two legs, the joints are in pairs of right and left.
        states: The joints' radians, and then their weighted speeds, of shape (sample, 2 × joint).
        hips: The radians of hip flexion, with a column for each leg.
        heading: The radians of the pelvis's rotation about the vertical.
    """

    def __init__(self, motion: Motion, two_legs: bool) -> None:
        skipped = max(0, motion.time[-1] - motion.time[0] - SEARCH_S) / 2
        first = motion.time[0] + skipped
        last = motion.time[-1] - skipped
        overrun = min(OVERRUN_SHARE * (last - first), MAX_OVERRUN_S)
        self.times = np.arange(first, last + overrun + SAMPLE_S, SAMPLE_S)
        self.overrun_penalty = OVERRUN_PENALTY_PER_S * np.maximum(self.times - last, 0)
        names = []
        for joint in ("hip_flexion", "knee_angle", "ankle_angle"):
            present = [name for name in (f"{joint}_r", f"{joint}_l") if name in motion.angles]
            if len(present) == 2 or not two_legs:
                names += present
        angles = np.column_stack([resample(motion.time, motion.angles[name], self.times) for name in names])
        self.speeds = np.gradient(angles, SAMPLE_S, axis=0)
        self.states = np.hstack([angles, VELOCITY_WEIGHT_S * self.speeds])
        self.hips = angles[:, :2] if two_legs else angles[:, :1]
        heading = np.unwrap(motion.angles.get("pelvis_rotation", np.zeros(len(motion.time))))
        self.heading = resample(motion.time, heading, self.times)

    def best(self, half: bool, gait_only: bool, near_lag: int = 0) -> Stride | None:
        """Return the stretch whose two ends are most alike, of those in which the legs move, or None if there is none.

        Args:
            half: Look for half a stride, which ends with each leg where the other began.
            gait_only: Accept only a stretch that looks like walking or running.
            near_lag: Unless it is 0, accept only a stretch of about this many samples.
        """
        end_states = _swap_sides(self.states) if half else self.states
        if near_lag:
            shortest, longest = (round(multiple * near_lag) for multiple in NEAR_LAG)
        else:
            parts = 2 if half else 1
            shortest = round(SHORTEST_S / SAMPLE_S / parts)
            longest = round(LONGEST_S / SAMPLE_S / parts)
        # Running totals give the hips' variance over every window at once.
        sums = np.cumsum(self.hips, axis=0)
        squares = np.cumsum(self.hips**2, axis=0)
        candidates = []
        for lag in range(shortest, min(longest, len(self.times) - 1) + 1):
            variance = (squares[lag:] - squares[:-lag]) / lag - ((sums[lag:] - sums[:-lag]) / lag) ** 2
            gaps = np.linalg.norm(end_states[lag:] - self.states[:-lag], axis=1) + self.overrun_penalty[lag:]
            gaps[variance.max(axis=1) < MIN_SWING_RAD**2] = np.inf
            candidates.append((float(gaps.min()), int(gaps.argmin()), lag))
        for gap, start, lag in sorted(candidates):
            window = slice(start, start + lag)
            if np.isfinite(gap) and (not gait_only or self._is_gait(window, half)):
                return Stride(float(self.times[start]), lag * SAMPLE_S, half, gap / self._spread(window))
        return None

    def usual_lag(self, stride: Stride) -> int:
        """Return the lag, near that of `stride`, after which the motion as a whole is most like itself."""
        stride_lag = stride.duration / SAMPLE_S
        shortest, longest = (round(multiple * stride_lag) for multiple in USUAL_LAG_SEARCH)
        return min(range(shortest, longest), key=lambda lag: self._recorded_gaps(lag).mean())

    def whole_file(self, span: float, half: bool) -> Stride:
        """Return the stride, or half of one, that starts at the first frame of a file cut to about its length.

        The file lasts `span` seconds. Speeds at its very ends are unreliable, so only the angles are compared.
        """
        angles = self.states[:, : self.speeds.shape[1]]
        end_angles = _swap_sides(angles) if half else angles
        shortest = round(WHOLE_FILE_SHARE * span / SAMPLE_S)
        gaps = np.linalg.norm(end_angles[shortest:] - angles[0], axis=1) + self.overrun_penalty[shortest:]
        duration = (shortest + int(gaps.argmin())) * SAMPLE_S
        if abs(duration - span) < 2 * SAMPLE_S:
            duration = span
        mismatch = float(gaps.min() / np.sqrt(angles.var(axis=0).sum()))
        return Stride(float(self.times[0]), duration, half, mismatch)

    def repeats(self, stride: Stride) -> bool:
        """Return whether most of the motion is like itself one stride later, as a dance with a step in it is not."""
        lag = round(stride.duration / SAMPLE_S)
        start = round((stride.start - self.times[0]) / SAMPLE_S)
        recorded_count = np.count_nonzero(self.overrun_penalty == 0)
        if stride.half or recorded_count < MIN_STRIDES_TO_COMPARE * lag:
            return True
        return bool(np.median(self._recorded_gaps(lag)) < MAX_MISMATCH * self._spread(slice(start, start + lag)))

    def _recorded_gaps(self, lag: int) -> np.ndarray:
        """Return the distance from each state to the one `lag` samples later, leaving out those extrapolated."""
        recorded = self.states[self.overrun_penalty == 0]
        return np.linalg.norm(recorded[lag:] - recorded[:-lag], axis=1)

    def _spread(self, window: slice) -> float:
        """Return the RMS distance of the states in a window from their mean."""
        return float(np.sqrt(self.states[window].var(axis=0).sum()))

    def _is_gait(self, window: slice, half: bool) -> bool:
        """Return whether the legs swing once in the window, against each other, without a pause or a turn."""
        hips = self.hips[window]
        if half:
            hips = np.vstack([hips, hips[:, ::-1]])
        if hips.shape[1] == 2:
            are_opposed = np.cov(hips.T)[0, 1] < MAX_HIP_CORRELATION * hips.std(axis=0).prod()
            leg_speed = np.linalg.norm(self.speeds[window], axis=1)
            never_pause = np.percentile(leg_speed, 5) > PAUSE_SHARE * leg_speed.mean()
            if not (are_opposed and never_pause):
                return False
            swing = hips[:, 0] - hips[:, 1]
        else:
            swing = hips[:, 0]
        power = np.abs(np.fft.rfft(swing)[1:]) ** 2
        swings_once = power[0] > MIN_FUNDAMENTAL_SHARE * power.sum()
        return bool(swings_once and np.ptp(self.heading[window]) < MAX_TURN_RAD)
