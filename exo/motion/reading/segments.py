"""Anatomical frames for a rig's segments, taken from its joint centres, so that its rest pose does not matter.

A frame's axes are forward, left and up when standing straight. It is given in the file's world.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from exo.errors import ExoError
from exo.motion.reading.bvh import Bvh
from exo.motion.reading.rig import Leg, Rig, toe_tip
from exo.motion.reading.space import axis_vector, nearest_axis

LEFT = np.array([0.0, 1.0, 0.0])


def pelvis_frame(bvh: Bvh, rig: Rig) -> Rotation:
    right, left = rig.legs["r"], rig.legs["l"]
    turn = bvh.pose(rig.pelvis)[1]
    across = turn.apply(_between(bvh, right.thigh, left.thigh), inverse=True).mean(axis=0)
    standing = bvh.rest[[right.thigh, left.thigh]].sum(axis=0) - bvh.rest[[right.foot, left.foot]].sum(axis=0)
    up = axis_vector(nearest_axis(standing))
    # Some rigs fold up when no joint is turned. Then only the motion shows which way the pelvis is up.
    seen = _between(bvh, right.shank, right.thigh) + _between(bvh, left.shank, left.thigh)
    if rig.chest is not None:
        seen = _between(bvh, rig.pelvis, rig.chest)
    seen = _unit(turn.apply(seen, inverse=True).mean(axis=0))
    return turn * _frame(bvh, across, up if seen @ up > 0.5 else seen)


def trunk_frame(bvh: Bvh, root: int, chest: int, pelvis: Rotation) -> Rotation:
    """The trunk as one bone, from the pelvis to between the shoulders. It equals the pelvis in the rest pose."""
    children = [index for index, joint in enumerate(bvh.joints) if joint.parent == chest]
    top = max(children, key=lambda index: bvh.distance(root, index))
    in_bone = (bvh.pose(root)[1].inv() * pelvis)[0]
    at_rest = in_bone.apply(bvh.rest[top] - bvh.rest[root], inverse=True)
    if _unit(at_rest)[2] < 0.8:
        return pelvis
    across = (bvh.pose(chest)[1] * in_bone).apply(LEFT)
    lean = Rotation.from_rotvec(LEFT * np.arctan2(at_rest[0], at_rest[2]))
    return _frame(bvh, across, _between(bvh, root, top)) * lean.inv()


def knee_axis(bvh: Bvh, leg: Leg, pelvis: Rotation) -> tuple[np.ndarray, bool]:
    """The knee's leftward axis in each frame, and whether the knee bends forwards about it, as no knee can."""
    turn = bvh.pose(leg.thigh)[1]
    bends = np.cross(_unit(_between(bvh, leg.thigh, leg.shank)), _unit(_between(bvh, leg.shank, leg.foot)))
    bends = turn.apply(bends, inverse=True)
    across = turn.apply(pelvis.apply(LEFT), inverse=True).mean(axis=0)
    if np.linalg.norm(bends, axis=1).max() < 0.3:  # too straight to show its axis
        return turn.apply(across), False
    axis = _unit((bends * (bends**2).sum(axis=1, keepdims=True)).sum(axis=0))
    return turn.apply(axis), bool(axis @ across < 0)


def leg_frames(bvh: Bvh, leg: Leg, pelvis: Rotation) -> tuple[Rotation, Rotation, Rotation]:
    """Thigh, shank and foot. The foot points at its toes, so it is pitched down when its sole is flat."""
    axis = knee_axis(bvh, leg, pelvis)[0]
    thigh = _frame(bvh, axis, _between(bvh, leg.shank, leg.thigh))
    shank = _frame(bvh, axis, _between(bvh, leg.foot, leg.shank))
    tip = toe_tip(bvh, leg.foot)
    if tip is None:
        return thigh, shank, shank
    turn = bvh.pose(leg.foot)[1]
    # The foot is one bone: its toes may curl, but the sole follows the ankle.
    toes = shank.apply(turn.apply(turn.apply(_between(bvh, leg.foot, tip), inverse=True).mean(axis=0)), inverse=True)
    return thigh, shank, shank * Rotation.from_rotvec(LEFT * np.arctan2(-toes[:, [2]], toes[:, [0]]))


def _between(bvh: Bvh, start: int, end: int) -> np.ndarray:
    return bvh.pose(end)[0] - bvh.pose(start)[0]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def _frame(bvh: Bvh, left: np.ndarray, up: np.ndarray) -> Rotation:
    """`up` is kept, and `left` is made orthogonal to it."""
    forward = np.cross(_unit(left), _unit(up))
    if (flat := np.flatnonzero(np.linalg.norm(forward, axis=-1) < 1e-6)).size:
        raise ExoError(f"{bvh.place(flat[0])}: the joints do not form a pelvis and legs. Check --motion.joints.")
    forward, up = _unit(forward), _unit(up)
    return Rotation.from_matrix(np.stack([forward, np.cross(up, forward), up], axis=-1))
