"""Work out what a column's label means: `knee_angle_r`, `Right Knee Flexion (deg)`, `Ann:RKneeAngles X` and the like.

A label is split into the words of a small vocabulary, even where they run together. One word from outside it, such as
moment, speed or sd, shows that the column is neither an angle nor the pelvis's position.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from exo.config.motion import LEG_ANGLES, LUMBAR_ANGLES, PELVIS_ANGLES

PLANES = ("sagittal", "frontal", "transverse")
"""The anatomical planes: those of flexion, of adduction, and of rotation about the limb."""
MAX_LABEL_LENGTH = 300
"""A label with more characters than this is not read."""

_JOINT_WORDS = {
    "hip": "hip",
    "knee": "knee",
    **dict.fromkeys(("ankle", "ank"), "ankle"),
    **dict.fromkeys(("pelvis", "pelvic", "pel"), "pelvis"),
    "lumbar": "lumbar",
}
"""The joint that each word names."""
_SIDE_WORDS = {"r": "r", "rt": "r", "right": "r", "l": "l", "lt": "l", "left": "l"}
"""The side that each word names."""
_LENGTH_UNITS = ("m", "cm", "mm")
_UNIT_WORDS = {
    **dict.fromkeys(("deg", "degs", "degree", "degrees"), "degrees"),
    **dict.fromkeys(("rad", "rads", "radian", "radians"), "radians"),
    **{unit: unit for unit in _LENGTH_UNITS},
}
"""The unit that each word names."""
_DIRECTION_WORDS = {
    **dict.fromkeys(("flexion", "flex", "flx", "fe", "sagittal", "posterior"), ("sagittal", 1)),
    **dict.fromkeys(("dorsiflexion", "dorsiflex", "dorsi", "df"), ("sagittal", 1)),
    **dict.fromkeys(("extension", "ext", "anterior"), ("sagittal", -1)),
    **dict.fromkeys(("plantarflexion", "plantarflex", "plantar", "pf"), ("sagittal", -1)),
    **dict.fromkeys(("adduction", "add", "ad"), ("frontal", 1)),
    **dict.fromkeys(("abduction", "abd", "ab"), ("frontal", -1)),
    **dict.fromkeys(("internal", "int"), ("transverse", 1)),
    "external": ("transverse", -1),
}
"""The plane of the movement that each word names, and its sign in our coordinates."""
_PLANE_WORDS = {
    "tilt": "sagittal",
    **dict.fromkeys(("list", "obliquity", "bending", "frontal", "coronal"), "frontal"),
    **dict.fromkeys(("rotation", "rot", "transverse"), "transverse"),
}
"""The plane that each word names, for those that give no direction in it."""
_AXIS_WORDS = ("x", "y", "z", "tx", "ty", "tz")
"""The axes. With a t, the column is a translation along one."""
_NEUTRAL_WORDS = (
    *("angle", "angles", "ang", "joint", "value", "position", "pos", "mean", "avg", "in"),
    *("link", "model", "based", "original", "processed", "derived"),  # Visual3D's types and folders
)
"""The words that a coordinate's label may have besides."""
_VOCABULARY = [*_JOINT_WORDS, *_SIDE_WORDS, *_UNIT_WORDS, *_DIRECTION_WORDS, *_PLANE_WORDS]
_VOCABULARY += [*_AXIS_WORDS, *_NEUTRAL_WORDS]
_KNOWN_WORD = re.compile("|".join(sorted(_VOCABULARY, key=len, reverse=True)))
"""Matches the longest word of the vocabulary that starts at a place."""
_OTHER_NAMES = {
    **{f"lower_torso_r{axis}": name for axis, name in zip("zxy", PELVIS_ANGLES, strict=True)},
    **{f"lumbar_{turn}": name for turn, name in zip(("pitch", "roll", "yaw"), LUMBAR_ANGLES, strict=True)},
    "lower_torso_t": "pelvis_t",
}
"""How labels begin in SIMM's models, each with OpenSim's name for the same coordinate."""
_COORDINATES: dict[str, Sequence[str]] = {
    "hip": LEG_ANGLES[:3],
    "knee": ["knee_angle"],
    "ankle": ["ankle_angle"],
    "pelvis": PELVIS_ANGLES,
    "lumbar": LUMBAR_ANGLES,
}
"""Our names for each joint's angles, without a side, in the order of `PLANES`."""


class Meaning(NamedTuple):
    """What a column's label says that the column holds."""

    joint: str
    """One of hip, knee, ankle, pelvis and lumbar for an angle, or "position" for the pelvis's position."""
    side: str
    """Either "r" or "l", or empty if the label names no side."""
    component: str
    """One of `PLANES`, or an axis such as "x" where the label names no plane."""
    sign: int = 1
    """-1 if the column must be negated to give our coordinate, and otherwise 1."""
    unit: str = ""
    """The unit that the label states: degrees, radians, m, cm or mm. Empty if it states none."""
    subject: str = ""
    """Whose angle it is, and any suffix of the model that made it: `Ann CGM` for `Ann:LKneeAngles_CGM`."""
    suffixed: bool = False
    """Whether the label has such a suffix."""
    doubtful: bool = False
    """Whether labs differ on the sign that a column with this label has."""

    @property
    def quantity(self) -> tuple[str, str, str]:
        """Return what is measured, whatever its subject, unit and sign: the joint, the side and the component."""
        return self.joint, self.side, self.component

    def coordinate(self) -> str | None:
        """Return our name for it, or None if it is not a coordinate that we use. A leg with no side is the right."""
        if self.joint == "position":
            return f"pelvis_t{self.component[-1]}"
        names_by_plane = dict(zip(PLANES, _COORDINATES[self.joint], strict=False))
        name = names_by_plane.get(self.component)
        if name is None or self.joint in ("pelvis", "lumbar"):
            return name
        return f"{name}_{self.side or 'r'}"


def squash(label: str) -> str:
    """Return only a label's letters and digits, in lower case."""
    return re.sub(r"[\W_]", "", label.casefold())


def unit_of(label: str) -> str:
    """Return the last unit that stands as a word of its own in a label, or an empty string if there is none."""
    return _first_meaning(_tokens(label)[::-1], _UNIT_WORDS)


def parse_label(label: str) -> Meaning | None:
    """Return what a label means, or None unless all of it, but for a subject and a model's suffix, is understood."""
    if len(label) > MAX_LABEL_LENGTH:
        return None
    for theirs, ours in _OTHER_NAMES.items():
        label = re.sub(f"(?i)^{theirs}", ours, label)
    opensim_path = re.fullmatch(r"/.*/(?P<name>\w+)/value(?P<rest>\s.*)?", label, re.IGNORECASE)
    if opensim_path:
        return _parse_words(opensim_path["name"] + (opensim_path["rest"] or ""))
    meaning = _parse_words(label)
    if meaning:
        return meaning
    subject, _, without_subject = label.rpartition(":")
    meaning = _parse_words(without_subject) if subject else None
    if meaning:
        return meaning._replace(subject=subject.strip())
    suffixed = re.fullmatch(r"(?P<name>\w+?Angles)_(?P<model>\S+)(?P<rest>.*)", without_subject)
    if suffixed:
        meaning = _parse_words(suffixed["name"] + suffixed["rest"])
        if meaning:
            return meaning._replace(subject=f"{subject.strip()} {suffixed['model']}".strip(), suffixed=True)
    return None


def clinical_pelvis_sign(side: str, plane: str) -> int:
    """Return the factor, 1 or -1, that turns a clinic's pelvic angle into OpenSim's.

    A clinic gives the pelvis as seen from one `side`. Tilting forward, raising that side and bringing that side forward
    are positive.
    """
    if plane == "sagittal":
        return -1
    if plane == "frontal":
        return 1 if side == "l" else -1
    return -1 if side == "l" else 1


def _tokens(label: str) -> list[str]:
    """Return the runs of letters and digits, and any per cent signs, in lower case. A degree sign becomes `deg`."""
    return re.findall(r"[^\W_]+|%", re.sub("[°º]", " deg ", label).casefold())


def _first_meaning(words: list[str], meanings: dict[str, str]) -> str:
    """Return what the first word that is in `meanings` stands for, or an empty string if none is."""
    return next((meanings[word] for word in words if word in meanings), "")


def _parse_words(label: str) -> Meaning | None:
    """Return what a label with no subject and no suffix means. It must name one joint, and at most one side."""
    tokens = _tokens(re.sub(r"(?i)(plantar|dorsi)\W+(?=flex)", r"\1", label))  # "plantar flexion" is one word
    if {"rx", "ry", "rz"} & set(tokens):  # a segment's helical angles, with no "right" in them
        return None
    words = [word for token in tokens for word in _KNOWN_WORD.findall(token)]
    joints = {_JOINT_WORDS[word] for word in words if word in _JOINT_WORDS}
    sides = {_SIDE_WORDS[word] for word in words if word in _SIDE_WORDS}
    is_all_understood = "".join(words) == "".join(tokens)
    if not is_all_understood or len(joints) != 1 or len(sides) > 1:
        return None
    joint = joints.pop()
    side = sides.pop() if sides else ""
    unit = _first_meaning(words, _UNIT_WORDS)
    axes = [word for word in words if word in _AXIS_WORDS]
    if axes:
        return _meaning_by_axis(words, joint, side, unit, axes[0])
    return _meaning_by_plane(words, joint, side, unit)


def _meaning_by_axis(words: list[str], joint: str, side: str, unit: str, axis: str) -> Meaning | None:
    """Return the meaning of a label that names an axis: the pelvis's position along it, or an angle about it."""
    is_angle = unit in ("degrees", "radians") or any(word.startswith(("ang", "rot")) for word in words)
    if joint == "pelvis" and not is_angle and not side:
        return Meaning("position", "", axis, unit=unit)
    is_position = unit in _LENGTH_UNITS or axis.startswith("t") or "pos" in words or "position" in words
    return None if is_position else Meaning(joint, side, axis, unit=unit)


def _meaning_by_plane(words: list[str], joint: str, side: str, unit: str) -> Meaning | None:
    """Return the meaning of a label that names no axis. With no plane and no direction either, it is flexion."""
    plane = _first_meaning(words, _PLANE_WORDS)
    if plane == "transverse":  # beside "rotation", "ext" is not extension
        words = ["external" if word == "ext" else word for word in words]
    directions = [_DIRECTION_WORDS[word] for word in words if word in _DIRECTION_WORDS]
    if unit in _LENGTH_UNITS or (joint == "pelvis" and not plane and not directions):
        return None
    first_plane, sign = directions[0] if directions else ("sagittal", 1)
    plane = plane or first_plane
    is_worded_as_in_clinics = side or "pelvic" in words or "obliquity" in words
    if joint == "pelvis" and not directions and is_worded_as_in_clinics:
        return Meaning(joint, side, plane, clinical_pelvis_sign(side, plane), unit, doubtful=True)
    # "Flexion/extension" is positive in flexion everywhere, but "ab/adduction" goes either way.
    doubtful = sign < 0 and (plane, 1) in directions
    if joint == "lumbar" and directions:  # its coordinate is extension, where a leg's is flexion
        sign = -sign
    return Meaning(joint, side, plane, sign, unit, doubtful=doubtful)
