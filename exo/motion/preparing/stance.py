"""Gait events from kinematics alone: when each foot is in stance, from foot strike to toe-off.

A run is known by a stance leg that springs back, at 1.2 m/s or more.
"""

import numpy as np
from scipy.ndimage import median_filter

from exo.motion.preparing.figure import Poses
from exo.motion.preparing.timeline import GRAVITY, Timeline

SLOWEST_RUN_M_S = 1.2
SOFT_CONTACT = 0.03
"""The share of a stride by which a heel's pad and the toes lengthen each end of a running stance."""
PLANTED_HEIGHT_M = 0.04
PLANTED_SPEED_M_S = 0.7
STILL_M_S = 0.4


def running_stance(line: Timeline, poses: Poses) -> np.ndarray | None:
    """None in a walk. A walker vaults over the stance leg; a runner sinks on it, and springs off."""
    count = len(poses.com)
    reaches = poses.com[:, 2:] - poses.heights
    planted = np.zeros((count, 2), bool)
    for side, reach in enumerate(reaches.T):
        ahead = poses.soles[:, side, :, 0].mean(axis=1) - poses.com[:, 0]
        slide, rise = line.rate(ahead), line.rate(line.smooth(reach, 0.01))
        over = int(np.argmin(np.where(slide < 0, np.abs(ahead), np.inf)))
        under = (over + np.arange(-count // 20, count // 8)) % count
        middle = int(under[reach[under].argmin()])
        if -slide[under].mean() < SLOWEST_RUN_M_S:
            return None
        for way in (-1, 1):
            frames = (middle + way * np.arange(count * 3 // 10)) % count
            if way > 0 and reach[frames].max() < reach[over] + 0.01:
                return None
            frames = frames[np.minimum.accumulate(reach[frames] > np.maximum.accumulate(reach[frames]) - 0.01)]
            # The floor can only push: a foot is off it where following the leg would be falling faster than gravity.
            pushed = way * rise[frames] + GRAVITY * line.step * np.arange(len(frames))
            planted[(middle + way * np.arange(pushed.argmax() + round(SOFT_CONTACT * count))) % count, side] = True
        planted[:, side] &= slide < 0.4 * slide[under].mean()  # not while it is still swinging, however low
    return None if planted.any(axis=1).all() else planted


def walking_stance(poses: Poses, direction: int) -> np.ndarray:
    """From just after a foot is furthest ahead of the pelvis until it is furthest behind, after Zeni et al. (2008)."""
    ahead = direction * poses.soles[..., 0].mean(axis=2)
    count, strike = len(ahead), ahead.argmax(axis=0)
    since = (np.arange(count)[:, None] - strike) % count
    planted = (since > 0.02 * count) & (since < (ahead.argmin(axis=0) - strike) % count - 0.02 * count)
    return planted | (_lowest(poses.heights) & ~planted.any(axis=1, keepdims=True))


def still_stance(line: Timeline, poses: Poses, path: np.ndarray) -> np.ndarray | None:
    """The low feet that stand still as the pelvis follows `path`. None if neither does, as on a treadmill."""
    above = poses.heights - poses.heights.min(axis=1, keepdims=True)
    soles = line.smooth(poses.soles + path[:, None, None], 0.02)
    speeds = np.linalg.norm(line.rate(soles)[..., :2], axis=3).min(axis=2)
    speeds += 100 * np.maximum(above - 2 * PLANTED_HEIGHT_M, 0)
    if not path[:, :2].any() or np.median(speeds.min(axis=1)) > STILL_M_S:
        return None
    still = (speeds < STILL_M_S) & (above < PLANTED_HEIGHT_M)
    steady = median_filter(still, (round(0.1 / line.step) | 1, 1), mode="nearest")
    unsupported = ~steady.any(axis=1, keepdims=True)
    calm = line.smooth(speeds + 25 * poses.heights, 0.03)
    return steady | (unsupported & _lowest(calm))


def lower_stance(line: Timeline, poses: Poses) -> np.ndarray:
    """The lower foot, and the other too if it is nearly as low and keeps pace with it."""
    speeds = line.rate(poses.soles[..., :2])
    belt = speeds.mean(axis=2)[_lowest(poses.heights)].mean(axis=0)
    if np.linalg.norm(belt) > STILL_M_S / 2:  # in gait, a foot that moves against the floor is swinging, however low
        against = np.maximum(-speeds.mean(axis=2) @ belt / np.linalg.norm(belt), 0)
        poses = poses._replace(soles=poses.soles + 0.1 * against[..., None, None] * [0, 0, 1])
    parting = np.linalg.norm(speeds[:, 0, :, None] - speeds[:, 1, None], axis=3).min(axis=(1, 2))
    both = (np.ptp(poses.heights, axis=1) < PLANTED_HEIGHT_M) & (parting < PLANTED_SPEED_M_S)
    return _lowest(poses.heights) | median_filter(both, round(0.1 / line.step) | 1)[:, None]


def _lowest(values: np.ndarray) -> np.ndarray:
    return values == values.min(axis=1, keepdims=True)
