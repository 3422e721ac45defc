"""Find the legs, pelvis and trunk in a BVH rig, whatever its maker called them."""

import re
from typing import NamedTuple

import numpy as np

from exo.config.motion import BONES, SIDES, Hints
from exo.errors import ExoError, unknown
from exo.motion.reading.bvh import Bvh

_FOOT = re.compile("foot|ankle|talus", re.IGNORECASE)
_HELPER = re.compile("roll|twist|dummy", re.IGNORECASE)  # joints part of the way along a bone
_SIDE_WORDS = {"r": "r", "rt": "r", "right": "r", "l": "l", "lt": "l", "lf": "l", "left": "l"}


class Leg(NamedTuple):
    """Joints by index. Each lies at the top of the bone that it is named for."""

    thigh: int
    shank: int
    foot: int

    def lengths(self, bvh: Bvh) -> tuple[float, float]:
        """Of the thigh and the shank."""
        return bvh.distance(self.thigh, self.shank), bvh.distance(self.shank, self.foot)


class Rig(NamedTuple):
    legs: dict[str, Leg]
    pelvis: int
    chest: int | None
    """The joint that carries the arms or the head."""


def find_rig(bvh: Bvh, hints: Hints, notes: list[str]) -> Rig:
    named = {ours: _joint_named(bvh, ours, theirs) for ours, theirs in hints.named_joints().items()}
    candidates = sorted(_limbs(bvh), key=lambda leg: -round(sum(leg.lengths(bvh)), 6))
    legs = {}
    for side in SIDES:
        given = {bone: named[f"{bone}_{side}"] for bone in Leg._fields if f"{bone}_{side}" in named}
        fitting = [leg for leg in candidates if leg._replace(**given) == leg]
        if len(given) == 3:
            fitting = [Leg(**given)]
        elif not given:
            fitting = [leg for leg in fitting if _side_of_foot(bvh.joints[leg.foot].name) == side]
        if fitting:
            legs[side] = fitting[0]
        elif given:
            raise _no_legs(bvh)
    by_shape = len(legs) < 2
    if by_shape:
        legs = _longest_limbs(bvh, candidates, legs)
    right, left = legs["r"], legs["l"]
    shared = [index for index in bvh.ancestors(right.thigh) if index in bvh.ancestors(left.thigh)]
    if not shared or min(bvh.distance(right.thigh, left.thigh), *right.lengths(bvh), *left.lengths(bvh)) < 1e-6:
        raise _no_legs(bvh)
    found = ", ".join(f"{bone} = {bvh.joints[index].name}" for bone, index in zip(BONES, right + left, strict=True))
    doubt = f"Warning: no joints are named as feet, so the longest limbs are the legs: {found}. Or set --motion.joints."
    notes.append(doubt if by_shape else f"Joints: {found}.")
    return Rig(legs, shared[0], _chest(bvh, legs))


def toe_tip(bvh: Bvh, foot: int) -> int | None:
    """The joint or End Site furthest out along a foot."""
    beyond = (index for index in range(foot + 1, len(bvh.joints)) if foot in bvh.ancestors(index))
    tip = max(beyond, key=lambda index: bvh.distance(foot, index), default=foot)
    return tip if bvh.distance(foot, tip) > 1e-6 else None


def _joint_named(bvh: Bvh, ours: str, theirs: str) -> int:
    if ours not in BONES:
        raise ExoError(f"--motion.joints names {ours}, but for a BVH file it takes {', '.join(BONES)}.")
    names = [joint.name.lower() for joint in bvh.joints]
    if theirs.lower() not in names:
        raise unknown(f"joint of {bvh.path}", theirs, [joint.name for joint in bvh.joints if joint.name])
    return names.index(theirs.lower())


def _side_of_foot(name: str) -> str:
    """From names such as `mixamorig:LeftFoot`, `foot.L`, `Bip01 R Foot` and `lfoot`. Empty if it is no foot."""
    words = re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", _FOOT.sub(" ", name.rpartition(":")[2]))
    sides = [_SIDE_WORDS[word] for word in map(str.lower, words) if word in _SIDE_WORDS]
    return sides[-1] if sides and _FOOT.search(name) else ""


def _limbs(bvh: Bvh) -> list[Leg]:
    """Every two bones in a row that are about as long as each other."""

    def above(index: int) -> int | None:
        joints = (joint for joint in bvh.ancestors(index) if not _HELPER.search(bvh.joints[joint].name))
        return next((joint for joint in joints if bvh.distance(index, joint) > 1e-6), None)

    limbs = []
    for foot in (index for index, joint in enumerate(bvh.joints) if joint.name and not _HELPER.search(joint.name)):
        if (shank := above(foot)) is not None and (thigh := above(shank)) is not None:
            limbs.append(Leg(thigh, shank, foot))
    return [limb for limb in limbs if 0.55 < np.divide(*limb.lengths(bvh)) < 1.8]


def _longest_limbs(bvh: Bvh, candidates: list[Leg], known: dict[str, Leg]) -> dict[str, Leg]:
    """The sides are a guess here, which the way that the toes point corrects."""
    legs = dict(known)
    for side in (side for side in SIDES if side not in known):
        free = [leg for leg in candidates if not any(set(leg) & set(other) for other in legs.values())]
        if not free:
            raise _no_legs(bvh)
        legs[side] = free[0]
    if not 0.9 < sum(legs["r"].lengths(bvh)) / max(sum(legs["l"].lengths(bvh)), 1e-9) < 1.1:
        raise _no_legs(bvh)
    return legs


def _chest(bvh: Bvh, legs: dict[str, Leg]) -> int | None:
    """Where the two longest chains outside the legs meet."""
    thighs = {leg.thigh for leg in legs.values()}
    above_legs = {index for thigh in thighs for index in bvh.ancestors(thigh)}
    upper = [index for index in range(len(bvh.joints)) if not thighs & {index, *bvh.ancestors(index)}]
    depths: dict[int, list[int]] = {index: [] for index in upper}
    for index in reversed(upper):
        if (parent := bvh.joints[index].parent) >= 0:
            depths[parent].append(1 + max(depths[index], default=0))
    spine = [index for index in upper if index not in above_legs and depths[index]]
    forks = [index for index in spine if sum(depth >= 4 for depth in depths[index]) >= 2]
    by_name = [index for index in spine if re.search("spine|chest|thorax|torso|trunk", bvh.joints[index].name.lower())]
    return next(iter(forks or by_name[::-1]), None)


def _no_legs(bvh: Bvh) -> ExoError:
    names = [joint.name[:40] for joint in bvh.joints if joint.name]
    return ExoError(
        f"Found no pair of legs in {bvh.path}, among {', '.join(names[:30])}{', …' * (len(names) > 30)}. Name them, "
        "as in --motion.joints thigh_r=NAME shank_r=NAME foot_r=NAME, and the same for _l."
    )
