"""Parse a BVH file, and find where each joint is in each frame by forward kinematics.

pybvh refuses a root with no channels, and joints with six channels beside joints with three. Real rigs have both.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from exo.errors import ExoError
from exo.motion.reading.cells import MAX_CELLS, MAX_ROWS, check_size, number, numbers

MAX_JOINTS = 2000
MAX_DEPTH = 100


@dataclass
class Joint:
    name: str
    """Empty for an End Site."""
    parent: int
    """-1 for a root. Parents come before their children."""
    offset: np.ndarray = field(default_factory=lambda: np.zeros(3))
    channels: dict[str, int] = field(default_factory=dict)
    """Each channel's column, in the file's order, under names such as `xrotation`."""


@dataclass
class Bvh:
    path: Path
    joints: list[Joint]
    frame_time: float
    values: np.ndarray
    lines: list[int]
    """The line of each frame."""
    _poses: dict[int, tuple[np.ndarray, Rotation]] = field(default_factory=dict, init=False)

    def place(self, frame: int) -> str:
        return f"{self.path}, line {self.lines[frame]}"

    def ancestors(self, index: int) -> list[int]:
        """Nearest first."""
        parent = self.joints[index].parent
        return [] if parent < 0 else [parent, *self.ancestors(parent)]

    def pose(self, index: int) -> tuple[np.ndarray, Rotation]:
        """A joint's position and orientation in the file's world, in each frame."""
        if index not in self._poses:
            joint = self.joints[index]
            position, turn = self._shift(index), Rotation.identity(len(self.values))
            for name, column in joint.channels.items():
                if name.endswith("rotation"):
                    turn = turn * Rotation.from_euler(name[0], self.values[:, [column]], degrees=True)
            if joint.parent >= 0:
                origin, frame = self.pose(joint.parent)
                position, turn = origin + frame.apply(position), frame * turn
            self._poses[index] = position, turn
        return self._poses[index]

    @cached_property
    def rest(self) -> np.ndarray:
        """Each joint's position with no joint turned."""
        places = np.zeros((len(self.joints), 3))
        for index, joint in enumerate(self.joints):
            if joint.parent >= 0:
                places[index] = places[joint.parent] + np.median(self._shift(index), axis=0)
        return places

    def distance(self, start: int, end: int) -> float:
        """Between two joints in the rest pose."""
        return float(np.linalg.norm(self.rest[end] - self.rest[start]))

    def _shift(self, index: int) -> np.ndarray:
        joint = self.joints[index]
        columns = {"xyz".index(name[0]): at for name, at in joint.channels.items() if name.endswith("position")}
        shift = np.tile(joint.offset, (len(self.values), 1))
        if columns:
            given, offset = self.values[:, list(columns.values())], joint.offset[list(columns)]
            usual = np.median(given, axis=0)
            # Most exporters write the whole position. Some write, below the root, only its change from the OFFSET.
            is_change = joint.parent >= 0 and np.linalg.norm(usual) < 0.25 * np.linalg.norm(offset)
            shift[:, list(columns)] = given + is_change * offset
        return shift


def is_bvh(text: str) -> bool:
    return bool(re.search(r"(?im)^[ \t]*HIERARCHY\s+ROOT\b", text[:10_000]))


def parse_bvh(path: Path, text: str) -> Bvh:
    check_size(path, rows=text.count("\n"))
    lines = ((index, line.strip()) for index, line in enumerate(text.split("\n"), start=1))
    lines = ((index, line) for index, line in lines if line and not line.startswith(("#", "//")))
    joints = _hierarchy(path, lines)
    count, frame_time = _setting(path, lines, "Frames", 1, MAX_ROWS), _setting(path, lines, "Frame Time", 1e-5, 1)
    width = sum(len(joint.channels) for joint in joints)
    if count * width > MAX_CELLS:
        raise ExoError(f"{path} is past the limit of {MAX_CELLS:,} cells, with {count:g} frames of {width} channels.")
    frames = {index: _numbers(path, index, line.split(maxsplit=width), width) for index, line in lines}
    if len(frames) < max(count - 1, 1):  # some exporters count one frame too many
        place = f"{path}, line {max(frames)}" if frames else path
        raise ExoError(f"{place}: the file is cut short, at frame {len(frames)} of the {count:g} that it declares.")
    return Bvh(path, joints, frame_time, np.array(list(frames.values())), list(frames))


def _hierarchy(path: Path, lines: Iterator[tuple[int, str]]) -> list[Joint]:
    joints: list[Joint] = []
    inside: list[int] = []
    width, index, opening = 0, 1, False
    for index, line in lines:
        for statement in filter(None, map(str.strip, re.split(r"([{}])", line))):
            word, *rest = statement.split(maxsplit=20)
            word = word.lower()
            if word == "motion" and joints and not inside and not opening:
                return joints
            if opening and word == "{":
                inside.append(len(joints) - 1)
                opening = False
            elif not opening and word in (("joint", "end") if inside else ("root",)):
                joints.append(Joint("" if word == "end" else " ".join(rest), inside[-1] if inside else -1))
                opening = True
            elif inside and not opening and word == "}":
                inside.pop()
            elif inside and not opening and word == "offset":
                joints[inside[-1]].offset = _numbers(path, index, rest, 3)
            elif inside and not opening and word == "channels":
                names = [name.lower() for name in rest[1:]]
                known = {name for name in names if re.fullmatch("[xyz](position|rotation|scale)", name)}
                if rest[:1] != [str(len(known))] or len(known) < len(names) or joints[inside[-1]].channels:
                    raise ExoError(f"{path}, line {index}: {statement[:80]!r} is cut short, or is no list of channels.")
                joints[inside[-1]].channels = {name: width + at for at, name in enumerate(names)}
                width += len(names)
            elif joints:  # above the first ROOT, anything is a title
                raise ExoError(f"{path}, line {index}: {statement[:40]!r} is out of place. Is a brace missing above?")
            if len(joints) > MAX_JOINTS or len(inside) > MAX_DEPTH:
                raise ExoError(f"{path}, line {index}: past the limit of {MAX_JOINTS} joints, {MAX_DEPTH} deep.")
    cause = "the file is cut short, before MOTION" if joints else "there is no ROOT, so this is not a BVH file"
    raise ExoError(f"{path}, line {index}: {cause}.")


def _setting(path: Path, lines: Iterator[tuple[int, str]], name: str, low: float, high: float) -> float:
    index, line = next(lines, (0, ""))
    if not line:
        raise ExoError(f"{path} is cut short, before '{name}:'.")
    key, _, text = line.partition(":")
    value = number(text)
    if "".join(key.lower().split()) != name.lower().replace(" ", "") or value is None or not low <= value <= high:
        wanted = f"'{name}:' and a number from {low:g} to {high:g}"
        raise ExoError(f"{path}, line {index}: {line[:40]!r} should be {wanted}.")
    return value


def _numbers(path: Path, line: int, cells: list[str], count: int) -> np.ndarray:
    if len(cells) != count:
        found = f"only {len(cells)} numbers, as in a file cut short," if len(cells) < count else "too many numbers"
        raise ExoError(f"{path}, line {line}: {found} where {count} belong.")
    values = numbers(cells)
    if (bad := np.flatnonzero(~(np.abs(values) < 1e9))).size:
        raise ExoError(f"{path}, line {line}: {cells[bad[0]][:40]!r} is not a number that a pose can hold.")
    return values
