"""Stride segmentation. Find the stretch of a motion that can be looped: a stride, or half of one to be mirrored."""

from typing import NamedTuple

import numpy as np

from exo.config.motion import Hints
from exo.errors import ExoError
from exo.motion.motion import Motion

STEP_S = 0.005
SHORTEST_S, LONGEST_S = 0.4, 2.5
SEARCH_S = 40
OVERRUN = 0.12
"""A file may stop short of its stride by this share of its length."""
MIN_SWING_RAD = np.radians(5)
CLOSE, LOOSE = 0.25, 0.7
"""How unlike a stride's ends may be, as a share of how much the legs vary in it."""


class Stride(NamedTuple):
    start: float
    duration: float
    half: bool = False
    mismatch: float = 0.0

    @property
    def ends(self) -> list[float]:
        return [self.start, self.start + self.duration]


def find_stride(motion: Motion, hints: Hints) -> Stride | None:
    """None for a clip, which is played once."""
    start, span = float(motion.time[0]), float(motion.time[-1] - motion.time[0])
    two_legs = all(f"{name}_{side}" in motion.angles for name in ("hip_flexion", "knee_angle") for side in "rl")
    if hints.cycle == "half" and not two_legs:
        raise ExoError("Mirroring half a stride needs the angles of both legs, and this motion has one.")
    if hints.cycle == "none":
        return None
    if hints.cycle in ("whole", "half") or motion.one_cycle:
        return Stride(start, span, half=hints.cycle == "half")
    legs = _LegStates(motion, two_legs)
    best = legs.best(half=False, gait_only=True)
    if best and span > 2 * best.duration:  # the stride that closes best may be an odd one, such as the last
        best = legs.best(half=False, gait_only=True, near=legs.usual_lag(best)) or best
    if two_legs and span < LONGEST_S and (best is None or best.mismatch > LOOSE):
        half = legs.best(half=True, gait_only=True)
        if half and span < 2.1 * half.duration and half.mismatch < LOOSE:
            best = half
    if best and best.duration > 0.9 * span:
        best = legs.whole(span, best.half)
    if hints.cycle == "auto":
        return best if best and best.mismatch < LOOSE and legs.repeat(best) else None
    if best := best or legs.best(half=False, gait_only=False):
        return best
    raise ExoError(
        f"Found no cycle of {SHORTEST_S:g} to {LONGEST_S:g} s in this motion, which lasts {span:.3g} s. Choose one "
        "with --motion.start, --motion.end and --motion.cycle whole, or play it once with --motion.cycle none."
    )


def sample(time: np.ndarray, values: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Interpolate, and carry on in a straight line past the end."""
    before = max(time[0], time[-1] - 0.02)
    slope = (values[-1] - np.interp(before, time, values)) / (time[-1] - before)
    return np.interp(at, time, values) + slope * np.maximum(at - time[-1], 0)


def _swapped(pairs: np.ndarray) -> np.ndarray:
    return pairs[:, np.arange(pairs.shape[1]) ^ 1]


class _LegStates:
    """The legs' angles and angular velocities, resampled evenly."""

    def __init__(self, motion: Motion, two_legs: bool) -> None:
        spare = max(0, motion.time[-1] - motion.time[0] - SEARCH_S) / 2
        first, last = motion.time[0] + spare, motion.time[-1] - spare
        self.times = np.arange(first, last + min(OVERRUN * (last - first), 0.1) + STEP_S, STEP_S)
        self.penalty = 3 * np.maximum(self.times - last, 0)  # so that a recorded match beats an extrapolated one
        stems = ("hip_flexion", "knee_angle", "ankle_angle")
        names = [f"{stem}_{side}" for stem in stems for side in "rl" if f"{stem}_{side}" in motion.angles]
        if two_legs:
            names = [name for name in names if all(name[:-1] + side in names for side in "rl")]
        angles = np.column_stack([sample(motion.time, motion.angles[name], self.times) for name in names])
        self.speeds = np.gradient(angles, STEP_S, axis=0)
        self.states = np.hstack([angles, 0.1 * self.speeds])
        self.hips = angles[:, : 1 + two_legs]
        self.turn = sample(motion.time, np.unwrap(motion.angles.get("pelvis_rotation", 0 * motion.time)), self.times)

    def best(self, half: bool, gait_only: bool, near: int = 0) -> Stride | None:
        """The stretch whose ends are most alike, of those in which the legs move, and about `near` steps long."""
        ends = _swapped(self.states) if half else self.states
        sums, squares = (np.cumsum(self.hips**power, axis=0) for power in (1, 2))
        shortest, longest = (round(seconds / STEP_S / (1 + half)) for seconds in (SHORTEST_S, LONGEST_S))
        if near:
            shortest, longest = round(0.98 * near), round(1.02 * near)
        found = []
        for lag in range(shortest, min(longest, len(self.times) - 1) + 1):
            variance = (squares[lag:] - squares[:-lag]) / lag - ((sums[lag:] - sums[:-lag]) / lag) ** 2
            gaps = np.linalg.norm(ends[lag:] - self.states[:-lag], axis=1) + self.penalty[lag:]
            gaps[variance.max(axis=1) < MIN_SWING_RAD**2] = np.inf
            found.append((float(gaps.min()), int(gaps.argmin()), lag))
        for gap, start, lag in sorted(found):
            window = slice(start, start + lag)
            if np.isfinite(gap) and (not gait_only or self._is_gait(window, half)):
                return Stride(float(self.times[start]), lag * STEP_S, half, gap / self._spread(window))
        return None

    def usual_lag(self, like: Stride) -> int:
        """The steps after which the motion as a whole is most like itself."""
        recorded, lag = self.states[self.penalty == 0], like.duration / STEP_S
        lags = range(round(0.85 * lag), round(1.15 * lag))
        return min(lags, key=lambda lag: np.linalg.norm(recorded[lag:] - recorded[:-lag], axis=1).mean())

    def whole(self, span: float, half: bool) -> Stride:
        """A file cut to about one stride. Speeds at its very ends are unreliable, so the angles alone close it."""
        angles, first = self.states[:, : self.speeds.shape[1]], round(0.9 * span / STEP_S)
        gaps = np.linalg.norm((_swapped(angles) if half else angles)[first:] - angles[0], axis=1) + self.penalty[first:]
        duration = (first + int(gaps.argmin())) * STEP_S
        duration = span if abs(duration - span) < 2 * STEP_S else duration
        return Stride(float(self.times[0]), duration, half, float(gaps.min() / np.sqrt(angles.var(axis=0).sum())))

    def repeat(self, stride: Stride) -> bool:
        """Whether most of the motion is like itself one stride later, as a dance with a step in it is not."""
        lag, start = round(stride.duration / STEP_S), round((stride.start - self.times[0]) / STEP_S)
        recorded = self.states[self.penalty == 0]
        if stride.half or len(recorded) < 1.2 * lag:
            return True
        gaps = np.linalg.norm(recorded[lag:] - recorded[:-lag], axis=1)
        return bool(np.median(gaps) < LOOSE * self._spread(slice(start, start + lag)))

    def _spread(self, window: slice) -> float:
        return float(np.sqrt(self.states[window].var(axis=0).sum()))

    def _is_gait(self, window: slice, half: bool) -> bool:
        """The legs swing once, against each other, without a pause or a turn."""
        hips = np.vstack([self.hips[window], self.hips[window, ::-1]]) if half else self.hips[window]
        power = np.abs(np.fft.rfft(hips @ [1, -1][: hips.shape[1]])[1:]) ** 2
        opposed = hips.shape[1] == 1 or np.cov(hips.T)[0, 1] < -0.15 * hips.std(axis=0).prod()
        pace = np.linalg.norm(self.speeds[window], axis=1)
        unbroken = hips.shape[1] == 1 or np.percentile(pace, 5) > 0.1 * pace.mean()
        return bool(power[0] > 0.75 * power.sum() and opposed and unbroken and np.ptp(self.turn[window]) < np.pi / 3)
