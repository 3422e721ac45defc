"""Turn a cycle of poses into a walk or a run over the floor.

The pelvis's height and speed are worked out from the feet, so a recording on a treadmill is no different from one over
the ground. A walk that already suits the body keeps its angles. A run, or a walk that does not, has its legs adjusted.
"""

import numpy as np

from exo.motion.preparing.figure import Figure, Poses
from exo.motion.preparing.footing import LOAD_FALLOFF_M, deepest_shoe_overlap, plant_feet
from exo.motion.preparing.stance import running_stance, stance_by_height, walking_stance
from exo.motion.preparing.timeline import Timeline, smooth_cycle
from exo.motion.reference import Frames, Reference

PELVIS_HARMONICS = 2
"""How many harmonics of the stride the pelvis's height and speed keep: they rise and fall once a step."""
CONTACT_HEIGHT_M = 0.015
"""A foot is on the floor if it is within this height of the lowest point of either foot."""
MAX_PENETRATION_M = 0.01
"""A walk is adjusted if a foot goes further than this into the floor or into the other foot."""
MAX_FLOATING_M = 0.02
"""A walk is adjusted if a foot that is in contact hovers higher than this."""
MAX_SPEED_RIPPLE = 0.6
"""A walk is adjusted if its speed varies by more than this share of its mean."""
SHORTEST_STEP_M = 0.1
"""With shorter steps than this, the motion is on the spot."""
BACKWARDS_M_S = 0.2
"""If the lower foot moves forward under the pelvis faster than this on average, the walk goes backwards."""


def gait_reference(
    figure: Figure, orientation: np.ndarray, angles: np.ndarray, rocking: np.ndarray, duration: float
) -> Reference:
    """Return a looping reference that walks or runs through the given poses.

    Args:
        figure: The body.
        orientation: The pelvis's quaternions, of shape (frame, 4). The first frame is not repeated at the end.
        angles: The joint angles in radians, of shape (frame, coordinate).
        rocking: What the angles gain if the hips take over the pelvis's rocking to and fro, in the same shape. It is
            added only where the legs are adjusted anyway.
        duration: The seconds that the cycle lasts.
    """
    timeline = Timeline(duration / len(angles), cyclic=True)
    poses = figure.locate(orientation, angles)
    frames = _unadjusted_walk(timeline, poses)
    rocking_poses = figure.locate(orientation, angles + rocking)
    planted = running_stance(timeline, rocking_poses)
    # With `keeps_angles` the pelvis turns, which an unadjusted walk does not allow for.
    if planted is None and (figure.keeps_angles or _needs_adjusting(figure, poses, frames)):
        foot_separation = rocking_poses.ankles[:, 0, 0] - rocking_poses.ankles[:, 1, 0]
        if np.ptp(foot_separation) > 2 * SHORTEST_STEP_M:
            direction = 1 if frames.velocity[:, 0].mean() > 0 else -1
            planted = walking_stance(rocking_poses, direction)
        else:
            planted = stance_by_height(timeline, rocking_poses)
    if planted is not None:
        frames = plant_feet(figure, timeline, rocking_poses, planted)
    stride_m = frames.velocity[:, 0].sum() * timeline.step
    return Reference(frames.looped(stride_m), duration, cyclic=True)


def _needs_adjusting(figure: Figure, poses: Poses, walk: Frames) -> bool:
    """Return whether the walk's feet sink, collide or hover, or its speed lurches."""
    sole_heights = walk.position[:, 2:] + poses.heights
    forward_speed = walk.velocity[:, 0]
    penetration = max(-sole_heights.min(), deepest_shoe_overlap(figure, poses.orientation, poses.angles))
    return (
        penetration > MAX_PENETRATION_M
        or (sole_heights * walk.contacts).max() > MAX_FLOATING_M
        or np.ptp(forward_speed) > MAX_SPEED_RIPPLE * abs(forward_speed.mean())
    )


def _unadjusted_walk(timeline: Timeline, poses: Poses) -> Frames:
    """Return the poses as they are, under a pelvis that moves forward as fast as the loaded spheres move back."""
    frame_count = len(poses.angles)
    spheres = poses.soles.reshape(frame_count, -1, 3)
    sphere_heights = spheres[..., 2]
    height = smooth_cycle(-sphere_heights.min(axis=1), PELVIS_HARMONICS)
    sphere_speeds = timeline.derivative(spheres[..., 0] - poses.rolled.reshape(frame_count, -1))
    lowest_sphere_speed = sphere_speeds[np.arange(frame_count), sphere_heights.argmin(axis=1)]
    direction = -1 if lowest_sphere_speed.mean() > BACKWARDS_M_S else 1
    # A swinging foot may brush the floor unloaded, so each m/s in the direction of travel counts as a metre of height.
    clearance = sphere_heights + np.maximum(direction * sphere_speeds, 0)
    clearance -= clearance.min(axis=1, keepdims=True)
    load = np.exp(-clearance / LOAD_FALLOFF_M)
    forward_speed = smooth_cycle(-(load * sphere_speeds).sum(axis=1) / load.sum(axis=1), PELVIS_HARMONICS)
    forward_position = (np.cumsum(forward_speed) - forward_speed) * timeline.step
    foot_clearance = clearance.reshape(frame_count, 2, -1).min(axis=2)
    return Frames(
        position=np.column_stack([forward_position, np.zeros(frame_count), height]),
        orientation=poses.orientation,
        angles=poses.angles,
        velocity=np.column_stack([forward_speed, np.zeros(frame_count), timeline.derivative(height)]),
        spin=np.zeros((frame_count, 3)),
        speeds=timeline.derivative(poses.angles),
        feet=poses.ankles.reshape(frame_count, 6),
        contacts=(foot_clearance < CONTACT_HEIGHT_M).astype(float),
    )
