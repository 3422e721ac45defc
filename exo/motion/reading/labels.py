"""What a column's label means: `knee_angle_r`, `Right Knee Flexion (deg)`, `Ann:RKneeAngles X` and the like."""

import re
from typing import NamedTuple

from exo.config.motion import LEG_ANGLES, LUMBAR_ANGLES, PELVIS_ANGLES

PLANES = ("sagittal", "frontal", "transverse")
_JOINTS = {"hip": "hip", "knee": "knee", "ankle": "ankle", "pelvis": "pelvis", "pelvic": "pelvis", "pel": "pelvis"}
_JOINTS |= {"ank": "ankle", "lumbar": "lumbar"}
_SIDES = {"r": "r", "rt": "r", "right": "r", "l": "l", "lt": "l", "left": "l"}
_UNITS = dict.fromkeys(("deg", "degs", "degree", "degrees"), "degrees")
_UNITS |= dict.fromkeys(("rad", "rads", "radian", "radians"), "radians") | {"m": "m", "cm": "cm", "mm": "mm"}
_DIRECTIONS = {
    word: (plane, sign)
    for plane, sign, words in (
        ("sagittal", 1, "flexion flex flx fe sagittal dorsiflexion dorsiflex dorsi df posterior"),
        ("sagittal", -1, "extension ext plantarflexion plantarflex plantar pf anterior"),
        ("frontal", 1, "adduction add ad"),
        ("frontal", -1, "abduction abd ab"),
        ("transverse", 1, "internal int"),
        ("transverse", -1, "external"),
    )
    for word in words.split()
}
_PLANES = {"tilt": "sagittal", "rotation": "transverse", "rot": "transverse", "transverse": "transverse"}
_PLANES |= dict.fromkeys(("list", "obliquity", "bending", "frontal", "coronal"), "frontal")
_AXES = ("x", "y", "z", "tx", "ty", "tz")
# Any word outside this vocabulary, such as moment, speed or sd, makes a column no coordinate.
_FILLERS = "angle angles ang joint value position pos mean avg in link model based original processed derived"
_VOCABULARY = [*_JOINTS, *_SIDES, *_UNITS, *_DIRECTIONS, *_PLANES, *_AXES, *_FILLERS.split()]
_WORD = re.compile("|".join(sorted(_VOCABULARY, key=len, reverse=True)))
_COORDINATES = {"hip": LEG_ANGLES[:3], "knee": ["knee_angle"], "ankle": ["ankle_angle"]}
_COORDINATES |= {"pelvis": PELVIS_ANGLES, "lumbar": LUMBAR_ANGLES}
"""Each joint's, in the order of `PLANES`."""


class Meaning(NamedTuple):
    joint: str
    """hip, knee, ankle, pelvis or lumbar; or `position`, of the pelvis."""
    side: str
    """r, l or nothing."""
    component: str
    """An anatomical plane, or an axis where the label names no plane."""
    sign: int = 1
    unit: str = ""
    subject: str = ""
    """Whose it is, and any suffix of the model that made it, as in `Ann:LKneeAngles_CGM`."""
    suffixed: bool = False
    doubtful: bool = False
    """Labs differ on the sign that such a label has."""

    def coordinate(self) -> str | None:
        """Our name for it, if it is one that we use. A leg with no side is the right."""
        if self.joint == "position":
            return f"pelvis_t{self.component[-1]}"
        stem = dict(zip(PLANES, _COORDINATES[self.joint], strict=False)).get(self.component)
        return stem if stem is None or self.joint in ("pelvis", "lumbar") else f"{stem}_{self.side or 'r'}"


def squash(label: str) -> str:
    """A label's letters and digits alone, in lower case."""
    return re.sub(r"[\W_]", "", label.casefold())


def unit_of(label: str) -> str:
    return next((_UNITS[word] for word in reversed(_chunks(label)) if word in _UNITS), "")


def meaning(label: str) -> Meaning | None:
    """None unless every word of the label is understood."""
    if len(label) > 300:
        return None
    if path := re.fullmatch(r"/.*/(\w+)/value(\s.*)?", label, re.IGNORECASE):
        return _of_words(path[1] + (path[2] or ""))
    if found := _of_words(label):
        return found
    subject, _, rest = label.rpartition(":")
    if subject and (found := _of_words(rest)):
        return found._replace(subject=subject.strip())
    if (parts := re.fullmatch(r"(\w+?Angles)_(\S+)(.*)", rest)) and (found := _of_words(parts[1] + parts[3])):
        return found._replace(subject=f"{subject.strip()} {parts[2]}".strip(), suffixed=True)
    return None


def clinical_pelvis(side: str, plane: str) -> int:
    """The sign from a clinic's pelvis (tilted forward, that side up, that side forward) to OpenSim's."""
    return {"sagittal": -1, "frontal": 1 if side == "l" else -1, "transverse": -1 if side == "l" else 1}[plane]


def _chunks(label: str) -> list[str]:
    return re.findall(r"[^\W_]+|%", re.sub("[°º]", " deg ", label).casefold())


def _of_words(label: str) -> Meaning | None:
    chunks = _chunks(re.sub(r"(?i)(plantar|dorsi)\W+(?=flex)", r"\1", label))
    if {"rx", "ry", "rz"} & set(chunks):  # a segment's helical angles, with no "right" in them
        return None
    words = [word for chunk in chunks for word in _WORD.findall(chunk)]
    joints = {_JOINTS[word] for word in words if word in _JOINTS}
    sides = {_SIDES[word] for word in words if word in _SIDES}
    if "".join(words) != "".join(chunks) or len(joints) != 1 or len(sides) > 1:
        return None
    joint, side = joints.pop(), "".join(sides)
    unit = next((_UNITS[word] for word in words if word in _UNITS), "")
    is_length = unit in ("m", "cm", "mm")
    if axis := next((word for word in words if word in _AXES), ""):
        is_angle = (unit and not is_length) or any(word.startswith(("ang", "rot")) for word in words)
        if joint == "pelvis" and not is_angle and not side:
            return Meaning("position", "", axis, unit=unit)
        is_place = is_length or len(axis) > 1 or "pos" in words or "position" in words
        return None if is_place else Meaning(joint, side, axis, unit=unit)
    plane = next((_PLANES[word] for word in words if word in _PLANES), "")
    words = ["external" if word == "ext" and plane == "transverse" else word for word in words]
    directions = [_DIRECTIONS[word] for word in words if word in _DIRECTIONS]
    if is_length or not (plane or directions or joint != "pelvis"):
        return None
    first_plane, sign = directions[0] if directions else ("sagittal", 1)
    plane = plane or first_plane
    if joint == "pelvis" and not directions and (side or "pelvic" in words or "obliquity" in words):
        return Meaning(joint, side, plane, clinical_pelvis(side, plane), unit, doubtful=True)
    # "Flexion/extension" is positive in flexion everywhere, but "ab/adduction" goes either way.
    doubtful = sign < 0 and (plane, 1) in directions
    return Meaning(joint, side, plane, -sign if joint == "lumbar" and directions else sign, unit, doubtful=doubtful)
