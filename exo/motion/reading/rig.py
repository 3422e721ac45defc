"""Find the legs, the pelvis and the chest in a BVH file's skeleton, or rig, whatever its maker called them.

A leg is two bones in a row that are about as long as each other. The legs are those that the user names, or else those
that end in a joint named as a foot, or else the two longest. A joint is given by its index in the file.
"""

import re
from typing import NamedTuple

from exo.config.motion import BONES, SIDES, Hints
from exo.errors import ExoError, unknown
from exo.motion.reading.bvh import Bvh

SAME_PLACE = 1e-6
"""Two joints that are closer than this, in the file's unit, have no bone between them."""
THIGH_PER_SHANK = (0.55, 1.8)
"""The least and the greatest ratio of the two bones' lengths in a limb."""
RIGHT_PER_LEFT = (0.9, 1.1)
"""The least and the greatest ratio of the lengths of two limbs that are a pair."""
MIN_ARM_JOINTS = 4
"""A chain of at least this many joints that leaves the spine is an arm, or a neck and head."""
MAX_NAMES_SHOWN = 30
"""How many of a file's joints an error lists."""

_FOOT = re.compile("foot|ankle|talus", re.IGNORECASE)
"""What the name of an ankle contains."""
_MID_BONE = re.compile("roll|twist|dummy", re.IGNORECASE)
"""What the name of a joint contains, if it lies part of the way along a bone."""
_SPINE = re.compile("spine|chest|thorax|torso|trunk", re.IGNORECASE)
"""What the name of a joint of the spine contains."""
_SIDE_WORDS = {"r": "r", "rt": "r", "right": "r", "l": "l", "lt": "l", "lf": "l", "left": "l"}
"""The side that each word in a joint's name stands for."""


class Leg(NamedTuple):
    """The three joints of a leg. As in BVH, each is named for the bone that starts at it."""

    thigh: int
    """The hip."""
    shank: int
    """The knee."""
    foot: int
    """The ankle."""

    def lengths(self, bvh: Bvh) -> tuple[float, float]:
        """Return the lengths of the thigh and of the shank, in the file's unit."""
        return bvh.distance(self.thigh, self.shank), bvh.distance(self.shank, self.foot)


class Rig(NamedTuple):
    """The joints of a BVH file that a walker's angles are measured from."""

    legs: dict[str, Leg]
    """The two legs, under "r" and "l"."""
    pelvis: int
    """The nearest joint that both legs hang from."""
    chest: int | None
    """The joint that carries the arms or the head, or None if there is no upper body."""


def find_rig(bvh: Bvh, hints: Hints, notes: list[str]) -> Rig:
    """Return the file's legs, pelvis and chest, and append the choice to `notes`. `hints.joints` may name the legs."""
    named_joints = {bone: _joint_named(bvh, bone, name) for bone, name in hints.named_joints().items()}
    limbs = sorted(_find_limbs(bvh), key=lambda limb: -round(sum(limb.lengths(bvh)), 6))  # longest first
    legs = {}
    for side in SIDES:
        leg = _leg_by_name(bvh, side, named_joints, limbs)
        if leg is not None:
            legs[side] = leg
    is_guess = len(legs) < 2
    if is_guess:
        legs = _with_longest_limbs(bvh, legs, limbs)
    right = legs["r"]
    left = legs["l"]
    shared_ancestors = [index for index in bvh.ancestors(right.thigh) if index in bvh.ancestors(left.thigh)]
    shortest_bone = min(bvh.distance(right.thigh, left.thigh), *right.lengths(bvh), *left.lengths(bvh))
    if not shared_ancestors or shortest_bone < SAME_PLACE:
        raise _no_legs_error(bvh)
    choice = ", ".join(f"{bone} = {bvh.joints[index].name}" for bone, index in zip(BONES, (*right, *left), strict=True))
    if is_guess:
        notes.append(
            f"Warning: no joints are named as feet, so the longest limbs are the legs: {choice}. "
            "Or set --motion.joints."
        )
    else:
        notes.append(f"Joints: {choice}.")
    return Rig(legs, shared_ancestors[0], _find_chest(bvh, legs))


def toe_tip(bvh: Bvh, foot: int) -> int | None:
    """Return the joint or End Site that is furthest out along a foot, or None if nothing lies beyond its ankle."""
    descendants = (index for index in range(foot + 1, len(bvh.joints)) if foot in bvh.ancestors(index))
    tip = max(descendants, key=lambda index: bvh.distance(foot, index), default=foot)
    return tip if bvh.distance(foot, tip) > SAME_PLACE else None


def _joint_named(bvh: Bvh, bone: str, name: str) -> int:
    """Return the joint that the user gave as `bone=name`."""
    if bone not in BONES:
        raise ExoError(f"--motion.joints names {bone}, but for a BVH file it takes {', '.join(BONES)}.")
    names = [joint.name.lower() for joint in bvh.joints]
    if name.lower() not in names:
        raise unknown(f"joint of {bvh.path}", name, [joint.name for joint in bvh.joints if joint.name])
    return names.index(name.lower())


def _leg_by_name(bvh: Bvh, side: str, named_joints: dict[str, int], limbs: list[Leg]) -> Leg | None:
    """Return the first limb that has the joints that the user named, or else that ends in this side's foot."""
    required = {bone: named_joints[f"{bone}_{side}"] for bone in Leg._fields if f"{bone}_{side}" in named_joints}
    if not required:
        return next((limb for limb in limbs if _side_of_foot(bvh.joints[limb.foot].name) == side), None)
    if len(required) == len(Leg._fields):
        return Leg(**required)
    for limb in limbs:
        if all(getattr(limb, bone) == joint for bone, joint in required.items()):
            return limb
    raise _no_legs_error(bvh)


def _side_of_foot(name: str) -> str:
    """Return "r" or "l" for a name such as `mixamorig:LeftFoot`, `foot.L`, `Bip01 R Foot` or `lfoot`, or else ""."""
    if not _FOOT.search(name):
        return ""
    without_namespace = name.rpartition(":")[2]
    words = re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", _FOOT.sub(" ", without_namespace))  # also splits camelCase
    sides = [_SIDE_WORDS[word] for word in map(str.lower, words) if word in _SIDE_WORDS]
    return sides[-1] if sides else ""


def _find_limbs(bvh: Bvh) -> list[Leg]:
    """Return every two bones in a row that are about as long as each other."""
    limbs = []
    least_ratio, greatest_ratio = THIGH_PER_SHANK
    for foot, joint in enumerate(bvh.joints):
        if not joint.name or _MID_BONE.search(joint.name):
            continue
        shank = _start_of_bone(bvh, foot)
        thigh = None if shank is None else _start_of_bone(bvh, shank)
        if shank is None or thigh is None:
            continue
        limb = Leg(thigh, shank, foot)
        thigh_length, shank_length = limb.lengths(bvh)
        if least_ratio < thigh_length / shank_length < greatest_ratio:
            limbs.append(limb)
    return limbs


def _start_of_bone(bvh: Bvh, end: int) -> int | None:
    """Return the joint at the top of the bone that ends at the joint `end`, or None if there is no such bone."""
    for index in bvh.ancestors(end):
        if not _MID_BONE.search(bvh.joints[index].name) and bvh.distance(end, index) > SAME_PLACE:
            return index
    return None


def _with_longest_limbs(bvh: Bvh, known_legs: dict[str, Leg], limbs: list[Leg]) -> dict[str, Leg]:
    """Return both legs, taking the first of `limbs` that is free for each that is not known.

    Which is right and which is left is a guess here. The way that the knees bend corrects it later.
    """
    legs = dict(known_legs)
    for side in SIDES:
        if side in legs:
            continue
        used_joints = {joint for leg in legs.values() for joint in leg}
        free_limbs = [limb for limb in limbs if used_joints.isdisjoint(limb)]
        if not free_limbs:
            raise _no_legs_error(bvh)
        legs[side] = free_limbs[0]
    least_ratio, greatest_ratio = RIGHT_PER_LEFT
    if not least_ratio < sum(legs["r"].lengths(bvh)) / max(sum(legs["l"].lengths(bvh)), 1e-9) < greatest_ratio:
        raise _no_legs_error(bvh)
    return legs


def _find_chest(bvh: Bvh, legs: dict[str, Leg]) -> int | None:
    """Return the first joint above the pelvis where two long chains meet, or else the last that is named as spine."""
    hips = {leg.thigh for leg in legs.values()}
    carrying_legs = {index for hip in hips for index in bvh.ancestors(hip)}
    outside_legs = [index for index in range(len(bvh.joints)) if hips.isdisjoint([index, *bvh.ancestors(index)])]
    # For each joint, the number of joints in the longest chain that starts at each of its children.
    chain_lengths: dict[int, list[int]] = {index: [] for index in outside_legs}
    for index in reversed(outside_legs):
        parent = bvh.joints[index].parent
        if parent >= 0:
            chain_lengths[parent].append(1 + max(chain_lengths[index], default=0))
    upper_body = [index for index in outside_legs if index not in carrying_legs and chain_lengths[index]]
    for index in upper_body:
        long_chains = [length for length in chain_lengths[index] if length >= MIN_ARM_JOINTS]
        if len(long_chains) >= 2:
            return index
    return next((index for index in reversed(upper_body) if _SPINE.search(bvh.joints[index].name)), None)


def _no_legs_error(bvh: Bvh) -> ExoError:
    names = [joint.name[:40] for joint in bvh.joints if joint.name]
    shown = ", ".join(names[:MAX_NAMES_SHOWN])
    if len(names) > MAX_NAMES_SHOWN:
        shown += ", …"
    return ExoError(
        f"Found no pair of legs in {bvh.path}, among {shown}. Name them, "
        "as in --motion.joints thigh_r=NAME shank_r=NAME foot_r=NAME, and the same for _l."
    )
