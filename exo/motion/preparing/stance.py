"""Decide from the poses alone, with no force plate, when each foot is planted.

A foot is planted, or in stance, from when it strikes the floor until toe-off. There is a rule for running, one for
walking, and two for any other motion. Each returns booleans of shape (frame, side), with the right foot first.
"""

import numpy as np
from scipy.ndimage import median_filter

from exo.motion.preparing.figure import Poses
from exo.motion.preparing.timeline import GRAVITY, Timeline

SLOWEST_RUN_M_S = 1.2
"""A gait that is slower than this is never a run."""
REACH_SMOOTHING_S = 0.01
"""The smoothing of a leg's reach, which is the centre of mass's height above its sole, before differentiating it."""
SPRING_M = 0.01
"""A runner's leg lengthens by at least this after mid-stance. One that shortens again by as much has left the floor."""
SOFT_CONTACT_SHARE = 0.03
"""The share of a stride by which a heel's pad and the toes lengthen each end of a running stance."""
STANCE_SPEED_SHARE = 0.4
"""A runner's foot is planted only while it moves back at more than this share of its speed in mid-stance."""
WALKING_MARGIN_SHARE = 0.02
"""The share of a stride that is cut from each end of a walking stance."""
PLANTED_HEIGHT_M = 0.04
"""A foot can be planted only within this height of the lower foot."""
PLANTED_SPEED_M_S = 0.7
"""Two feet can both be planted only if they move apart more slowly than this."""
STILL_M_S = 0.4
"""A foot that moves over the floor more slowly than this is standing still."""
PATH_SMOOTHING_S = 0.02
"""The smoothing of the soles' paths before their speed is measured."""
RAISED_FOOT_PER_S = 100
"""The m/s added to a foot's speed for each metre that it is clearly raised, so that it never seems to stand still."""
HEIGHT_AS_SPEED_PER_S = 25
"""When neither foot is still, the slower and lower is chosen. A metre of height then counts as this many m/s."""
CHOICE_SMOOTHING_S = 0.03
"""The smoothing of that choice."""
SWING_AS_HEIGHT_S = 0.1
"""The metres added to a foot's height for each m/s at which it moves against the floor."""
FLICKER_S = 0.1
"""The width of the median filter that removes brief changes between stance and swing."""


def running_stance(timeline: Timeline, poses: Poses) -> np.ndarray | None:
    """Return when each foot is planted in one cycle of running, or None if the gait is not a run.

    A walker vaults over the stance leg. A runner sinks on it and springs off, and then has no foot on the floor.
    """
    planted = np.zeros((len(poses.com), 2), bool)
    for side in range(2):
        foot_planted = _running_stance_of_foot(timeline, poses, side)
        if foot_planted is None:
            return None
        planted[:, side] = foot_planted
    has_flight = not planted.any(axis=1).all()
    return planted if has_flight else None


def _running_stance_of_foot(timeline: Timeline, poses: Poses, side: int) -> np.ndarray | None:
    """Return the frames in which one foot is planted, or None if its leg is too slow or does not spring back."""
    frame_count = len(poses.com)
    reach = poses.com[:, 2] - poses.heights[:, side]
    reach_speed = timeline.derivative(timeline.smooth(reach, REACH_SMOOTHING_S))
    foot_ahead = poses.soles[:, side, :, 0].mean(axis=1) - poses.com[:, 0]
    foot_speed = timeline.derivative(foot_ahead)

    # Mid-stance is where the leg is shortest, from 1/20 of a cycle before the foot passes under the body to 1/8 after.
    passing_frame = int(np.argmin(np.where(foot_speed < 0, np.abs(foot_ahead), np.inf)))
    frames_under_body = (passing_frame + np.arange(-frame_count // 20, frame_count // 8)) % frame_count
    mid_stance = int(frames_under_body[reach[frames_under_body].argmin()])
    stance_speed = foot_speed[frames_under_body].mean()
    if -stance_speed < SLOWEST_RUN_M_S:
        return None

    planted = np.zeros(frame_count, bool)
    longest_half_stance = frame_count * 3 // 10
    for direction in (-1, 1):  # back from mid-stance to foot strike, and then on to toe-off
        frames = (mid_stance + direction * np.arange(longest_half_stance)) % frame_count
        if direction > 0 and reach[frames].max() < reach[passing_frame] + SPRING_M:
            return None
        is_lengthening = reach[frames] > np.maximum.accumulate(reach[frames]) - SPRING_M
        frames = frames[np.logical_and.accumulate(is_lengthening)]
        # The floor can only push: a foot is off it where following the leg would be falling faster than gravity.
        impulse_per_kg = direction * reach_speed[frames] + GRAVITY * timeline.step * np.arange(len(frames))
        half_stance = impulse_per_kg.argmax() + round(SOFT_CONTACT_SHARE * frame_count)
        planted[(mid_stance + direction * np.arange(half_stance)) % frame_count] = True
    return planted & (foot_speed < STANCE_SPEED_SHARE * stance_speed)


def walking_stance(poses: Poses, direction: int) -> np.ndarray:
    """Return when each foot is planted in one cycle of walking, forwards if `direction` is 1 and backwards if -1.

    After Zeni et al. (2008), stance lasts from when a foot is furthest ahead of the pelvis until it is furthest behind.
    Where that leaves no foot planted, the lower one is.
    """
    foot_ahead = direction * poses.soles[..., 0].mean(axis=2)
    frame_count = len(foot_ahead)
    strike = foot_ahead.argmax(axis=0)
    stance_frames = (foot_ahead.argmin(axis=0) - strike) % frame_count
    since_strike = (np.arange(frame_count)[:, None] - strike) % frame_count
    margin = WALKING_MARGIN_SHARE * frame_count
    planted = (since_strike > margin) & (since_strike < stance_frames - margin)
    unsupported = ~planted.any(axis=1, keepdims=True)
    return planted | (unsupported & _is_lesser_side(poses.heights))


def stance_by_stillness(timeline: Timeline, poses: Poses, path: np.ndarray) -> np.ndarray | None:
    """Return when each foot is low and stands still, as the pelvis follows `path`: metres of shape (frame, 3).

    Returns None if the path has no travel, or if most of the time neither foot stands still, as on a treadmill.
    """
    above_lower_foot = poses.heights - poses.heights.min(axis=1, keepdims=True)
    soles = timeline.smooth(poses.soles + path[:, None, None], PATH_SMOOTHING_S)
    foot_speeds = np.linalg.norm(timeline.derivative(soles)[..., :2], axis=3).min(axis=2)  # of the slowest sphere
    foot_speeds += RAISED_FOOT_PER_S * np.maximum(above_lower_foot - 2 * PLANTED_HEIGHT_M, 0)
    if not path[:, :2].any() or np.median(foot_speeds.min(axis=1)) > STILL_M_S:
        return None
    is_still = (foot_speeds < STILL_M_S) & (above_lower_foot < PLANTED_HEIGHT_M)
    planted = median_filter(is_still, (_flicker_frames(timeline), 1), mode="nearest")
    unsupported = ~planted.any(axis=1, keepdims=True)
    restlessness = timeline.smooth(foot_speeds + HEIGHT_AS_SPEED_PER_S * poses.heights, CHOICE_SMOOTHING_S)
    return planted | (unsupported & _is_lesser_side(restlessness))


def stance_by_height(timeline: Timeline, poses: Poses) -> np.ndarray:
    """Return the lower foot as planted, and the other too while it is nearly as low and keeps pace with it."""
    sphere_velocities = timeline.derivative(poses.soles[..., :2])
    foot_velocities = sphere_velocities.mean(axis=2)
    floor_velocity = foot_velocities[_is_lesser_side(poses.heights)].mean(axis=0)  # as seen from the pelvis
    floor_speed = np.linalg.norm(floor_velocity)
    if floor_speed > STILL_M_S / 2:  # in gait, a foot that moves against the floor is swinging, however low
        swing_speed = np.maximum(-foot_velocities @ floor_velocity / floor_speed, 0)
        poses = poses._replace(soles=poses.soles + SWING_AS_HEIGHT_S * swing_speed[..., None, None] * [0, 0, 1])
    right_less_left = sphere_velocities[:, 0, :, None] - sphere_velocities[:, 1, None]  # for each pair of spheres
    parting_speed = np.linalg.norm(right_less_left, axis=3).min(axis=(1, 2))
    both_planted = (np.ptp(poses.heights, axis=1) < PLANTED_HEIGHT_M) & (parting_speed < PLANTED_SPEED_M_S)
    return _is_lesser_side(poses.heights) | median_filter(both_planted, _flicker_frames(timeline))[:, None]


def _flicker_frames(timeline: Timeline) -> int:
    """Return `FLICKER_S` as an odd number of frames, so that a median filter is centred."""
    return round(FLICKER_S / timeline.step) // 2 * 2 + 1


def _is_lesser_side(values: np.ndarray) -> np.ndarray:
    """Return True for the side with the lesser value in each frame, and for both where they are equal."""
    return values == values.min(axis=1, keepdims=True)
