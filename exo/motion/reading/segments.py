"""Work out the anatomical frame of each segment of a BVH skeleton: the pelvis, the trunk, and the bones of the legs.

An anatomical frame is a set of axes fixed in a segment, which point forward, left and up when the person stands
straight. It comes from where the joints are, so the file's rest pose does not matter. Each is returned as a `Rotation`
from those axes to the file's world, with an entry for every frame of the animation.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from exo.errors import ExoError
from exo.motion.reading.bvh import Bvh
from exo.motion.reading.rig import Leg, Rig, toe_tip
from exo.motion.reading.space import axis_vector, nearest_axis

LEFT = np.array([0.0, 1.0, 0.0])
"""The leftward axis of an anatomical frame."""
MIN_REST_AGREEMENT = 0.5
"""The rest pose shows which way the pelvis is up only if the motion agrees with it, by more than this cosine."""
MIN_TRUNK_UPRIGHTNESS = 0.8
"""The trunk is used only if, in the rest pose, the cosine of its angle from upright is at least this."""
MIN_KNEE_BEND = 0.3
"""A knee shows its axis only if the sine of its flexion reaches this."""


class KneeAxis(NamedTuple):
    """The axis that a knee bends about."""

    direction: np.ndarray
    """The axis in the file's world, of shape (frame, 3). It points left if the knee bends as a knee does."""
    bends_forwards: bool
    """Whether it points to the pelvis's right instead, which suggests that right and left have been confused."""


def pelvis_frame(bvh: Bvh, rig: Rig) -> Rotation:
    """Return the pelvis's anatomical frame. Its left axis runs from hip to hip."""
    right = rig.legs["r"]
    left = rig.legs["l"]
    bone = bvh.pose(rig.pelvis).orientation
    leftward = _mean_in_bone(bone, _joint_to_joint(bvh, right.thigh, left.thigh))
    ankles_to_hips = bvh.rest[[right.thigh, left.thigh]].sum(axis=0) - bvh.rest[[right.foot, left.foot]].sum(axis=0)
    up_at_rest = axis_vector(nearest_axis(ankles_to_hips))
    # Some rigs fold up when no joint is turned. Then only the motion shows which way the pelvis is up.
    if rig.chest is None:
        upward = _joint_to_joint(bvh, right.shank, right.thigh) + _joint_to_joint(bvh, left.shank, left.thigh)
    else:
        upward = _joint_to_joint(bvh, rig.pelvis, rig.chest)
    up_in_motion = _normalised(_mean_in_bone(bone, upward))
    up = up_at_rest if up_in_motion @ up_at_rest > MIN_REST_AGREEMENT else up_in_motion
    return bone * _frame_from_axes(bvh, leftward, up)


def trunk_frame(bvh: Bvh, pelvis_joint: int, chest_joint: int, pelvis: Rotation) -> Rotation:
    """Return the frame of the trunk, as one bone from the pelvis to between the shoulders.

    In the rest pose it equals `pelvis`, which is the pelvis's frame. It always does, if the trunk is not upright there.
    """
    children = [index for index, joint in enumerate(bvh.joints) if joint.parent == chest_joint]
    top = max(children, key=lambda index: bvh.distance(pelvis_joint, index))
    anatomical_to_bone = (bvh.pose(pelvis_joint).orientation.inv() * pelvis)[0]
    trunk_at_rest = anatomical_to_bone.apply(bvh.rest[top] - bvh.rest[pelvis_joint], inverse=True)
    if _normalised(trunk_at_rest)[2] < MIN_TRUNK_UPRIGHTNESS:
        return pelvis
    leftward = (bvh.pose(chest_joint).orientation * anatomical_to_bone).apply(LEFT)
    lean_at_rest = Rotation.from_rotvec(LEFT * np.arctan2(trunk_at_rest[0], trunk_at_rest[2]))
    return _frame_from_axes(bvh, leftward, _joint_to_joint(bvh, pelvis_joint, top)) * lean_at_rest.inv()


def knee_axis(bvh: Bvh, leg: Leg, pelvis: Rotation) -> KneeAxis:
    """Return the axis, fixed in the thigh, that a knee bends about. `pelvis` is the pelvis's frame."""
    thigh_bone = bvh.pose(leg.thigh).orientation
    along_thigh = _normalised(_joint_to_joint(bvh, leg.thigh, leg.shank))
    along_shank = _normalised(_joint_to_joint(bvh, leg.shank, leg.foot))
    bends = thigh_bone.apply(np.cross(along_thigh, along_shank), inverse=True)
    pelvis_left = _mean_in_bone(thigh_bone, pelvis.apply(LEFT))
    if np.linalg.norm(bends, axis=1).max() < MIN_KNEE_BEND:
        return KneeAxis(thigh_bone.apply(pelvis_left), bends_forwards=False)
    weights = (bends**2).sum(axis=1, keepdims=True)  # a frame in which the knee is more bent shows the axis better
    axis = _normalised((bends * weights).sum(axis=0))
    return KneeAxis(thigh_bone.apply(axis), bends_forwards=bool(axis @ pelvis_left < 0))


def leg_frames(bvh: Bvh, leg: Leg, pelvis: Rotation) -> tuple[Rotation, Rotation, Rotation]:
    """Return the frames of the thigh, the shank and the foot. `pelvis` is the pelvis's frame.

    The foot's forward axis points from the ankle to the toes, so it is pitched down when the sole is flat. A foot with
    no toes has the shank's frame.
    """
    leftward = knee_axis(bvh, leg, pelvis).direction
    thigh = _frame_from_axes(bvh, leftward, _joint_to_joint(bvh, leg.shank, leg.thigh))
    shank = _frame_from_axes(bvh, leftward, _joint_to_joint(bvh, leg.foot, leg.shank))
    tip = toe_tip(bvh, leg.foot)
    if tip is None:
        return thigh, shank, shank
    # The foot is one bone: its toes may curl, but the sole follows the ankle.
    foot_bone = bvh.pose(leg.foot).orientation
    toes_in_foot = _mean_in_bone(foot_bone, _joint_to_joint(bvh, leg.foot, tip))
    toes_in_shank = shank.apply(foot_bone.apply(toes_in_foot), inverse=True)
    pitch = np.arctan2(-toes_in_shank[:, [2]], toes_in_shank[:, [0]])
    return thigh, shank, shank * Rotation.from_rotvec(LEFT * pitch)


def _joint_to_joint(bvh: Bvh, start: int, end: int) -> np.ndarray:
    return bvh.pose(end).position - bvh.pose(start).position


def _mean_in_bone(bone: Rotation, vectors: np.ndarray) -> np.ndarray:
    """Return the mean over time of vectors in the file's world, as seen in a bone's own axes."""
    return bone.apply(vectors, inverse=True).mean(axis=0)


def _normalised(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def _frame_from_axes(bvh: Bvh, left: np.ndarray, up: np.ndarray) -> Rotation:
    """Return the frame whose up axis is along `up`, and whose left axis is as near to `left` as it can be."""
    forward = np.cross(_normalised(left), _normalised(up))
    parallel = np.flatnonzero(np.linalg.norm(forward, axis=-1) < 1e-6)
    if parallel.size:
        raise ExoError(f"{bvh.place(parallel[0])}: the joints do not form a pelvis and legs. Check --motion.joints.")
    forward = _normalised(forward)
    up = _normalised(up)
    return Rotation.from_matrix(np.stack([forward, np.cross(up, forward), up], axis=-1))
