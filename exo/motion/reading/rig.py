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


class Rig(NamedTuple):
    legs: dict[str, Leg]
    pelvis: int
    chest: int | None
    """The joint that carries the arms or the head."""


def find_rig(bvh: Bvh, hints: Hints, notes: list[str]) -> Rig:
    named = {ours: _joint_named(bvh, ours, theirs) for ours, theirs in hints.named_joints().items()}
    candidates = sorted(_limbs(bvh), key=lambda leg: -round(sum(_lengths(bvh, leg)), 6))
    legs = {}
    for side in SIDES:
        given = {bone: named[f"{bone}_{side}"] for bone in Leg._fields if f"{bone}_{side}" in named}
        fitting = [leg for leg in candidates if leg._replace(**given) == leg]
        if len(given) == 3:
            fitting = [Leg(**given)]
        elif not given:
            fitting = [
                leg for leg in fitting if _FOOT.search(name := bvh.joints[leg.foot].name) and _side(name) == side
            ]
        if fitting:
            legs[side] = fitting[0]
        elif given:
            raise _no_legs(bvh)
    by_shape = len(legs) < 2
    if by_shape:
        legs = _longest_limbs(bvh, candidates, legs)
    shared = [index for index in bvh.ancestors(legs["r"].thigh) if index in bvh.ancestors(legs["l"].thigh)]
    width = float(np.linalg.norm(bvh.rest[legs["r"].thigh] - bvh.rest[legs["l"].thigh]))
    if not shared or min(width, *_lengths(bvh, legs["r"]), *_lengths(bvh, legs["l"])) < 1e-6:
        raise _no_legs(bvh)
    found = ", ".join(
        f"{bone}_{side} = {bvh.joints[index].name}" for side in SIDES for bone, index in legs[side]._asdict().items()
    )
    doubt = f"Warning: no joints are named as feet, so the longest limbs are the legs: {found}. Or set --motion.joints."
    notes.append(doubt if by_shape else f"Joints: {found}.")
    return Rig(legs, shared[0], _chest(bvh, legs))


def toe_tip(bvh: Bvh, foot: int) -> int | None:
    """The joint or End Site furthest out along a foot."""
    reach = {
        index: float(np.linalg.norm(bvh.rest[index] - bvh.rest[foot]))
        for index in range(foot + 1, len(bvh.joints))
        if foot in bvh.ancestors(index)
    }
    return max(reach, key=lambda index: reach[index]) if any(length > 1e-6 for length in reach.values()) else None


def _joint_named(bvh: Bvh, ours: str, theirs: str) -> int:
    if ours not in BONES:
        raise ExoError(f"--motion.joints names {ours}, but for a BVH file it takes {', '.join(BONES)}.")
    names = [joint.name.lower() for joint in bvh.joints]
    if theirs.lower() not in names:
        raise unknown(f"joint of {bvh.path}", theirs, [joint.name for joint in bvh.joints if joint.name])
    return names.index(theirs.lower())


def _side(name: str) -> str:
    """From names such as `mixamorig:LeftFoot`, `foot.L`, `Bip01 R Foot` and `lfoot`."""
    words = re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", _FOOT.sub(" ", name.rpartition(":")[2]))
    return next((_SIDE_WORDS[word.lower()] for word in reversed(words) if word.lower() in _SIDE_WORDS), "")


def _lengths(bvh: Bvh, leg: Leg) -> list[float]:
    return np.linalg.norm(np.diff(bvh.rest[list(leg)], axis=0), axis=1).tolist()


def _limbs(bvh: Bvh) -> list[Leg]:
    """Every two bones in a row that are about as long as each other."""

    def above(index: int) -> int | None:
        joints = (joint for joint in bvh.ancestors(index) if not _HELPER.search(bvh.joints[joint].name))
        return next((joint for joint in joints if np.linalg.norm(bvh.rest[joint] - bvh.rest[index]) > 1e-6), None)

    limbs = []
    for foot in (index for index, joint in enumerate(bvh.joints) if joint.name and not _HELPER.search(joint.name)):
        if (shank := above(foot)) is not None and (thigh := above(shank)) is not None:
            upper, lower = _lengths(bvh, leg := Leg(thigh, shank, foot))
            limbs += [leg] * (0.55 < upper / lower < 1.8)
    return limbs


def _longest_limbs(bvh: Bvh, candidates: list[Leg], known: dict[str, Leg]) -> dict[str, Leg]:
    """The sides are a guess here, which the way that the toes point corrects."""
    legs = dict(known)
    for side in (side for side in SIDES if side not in known):
        free = [leg for leg in candidates if not any(set(leg) & set(other) for other in legs.values())]
        if not free:
            raise _no_legs(bvh)
        legs[side] = free[0]
    if not 0.9 < sum(_lengths(bvh, legs["r"])) / max(sum(_lengths(bvh, legs["l"])), 1e-9) < 1.1:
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
