"""Parse a BVH animation file, and find where each of its joints is in each frame.

The file's HIERARCHY is a tree of joints. Each has an offset from its parent, and channels: the positions and rotations
that vary. An End Site is a leaf with no name and no channels. The file's MOTION then has a line of numbers for each
frame, one for each channel. Lengths here are in the file's own unit, which it does not state.

The pybvh library refuses a root with no channels, and joints with six channels beside joints with three. Real files
have both.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from exo.errors import ExoError
from exo.motion.reading.cells import MAX_CELLS, MAX_ROWS, check_size, parse_number, parse_numbers

MAX_JOINTS = 2000
"""The most joints that a file may have."""
MAX_DEPTH = 100
"""The most joints that may be nested in one another."""
MAX_VALUE = 1e9
"""A length or an angle must be smaller than this."""
RELATIVE_POSITION_SHARE = 0.25
"""Position channels whose usual size is under this share of the joint's offset hold only a change from that offset."""

NumberedLines = Iterator[tuple[int, str]]
"""The lines of a file that are yet to be parsed, each after its number."""


@dataclass
class Joint:
    """One joint of the file's hierarchy."""

    name: str
    """Its name in the file, which is empty for an End Site."""
    parent: int
    """The index of its parent, or -1 for a root. Parents come before their children."""
    offset: np.ndarray = field(default_factory=lambda: np.zeros(3))
    """Its position in its parent's frame."""
    channels: dict[str, int] = field(default_factory=dict)
    """Each channel's column in a frame's line, in the file's order, under names such as `xrotation`."""


class JointPose(NamedTuple):
    """A joint in the file's world, in every frame."""

    position: np.ndarray
    """Where it is, of shape (frame, 3)."""
    orientation: Rotation
    """How the bone that starts at it is turned."""


@dataclass
class Bvh:
    """The contents of a BVH file. Its methods take a joint by its index in `joints`."""

    path: Path
    """The file, for messages."""
    joints: list[Joint]
    """The hierarchy, in the file's order."""
    frame_time: float
    """The seconds from one frame to the next."""
    values: np.ndarray
    """The channels' values, of shape (frame, channel). Rotations are in degrees."""
    lines: list[int]
    """The number of each frame's line in the file."""
    _poses: dict[int, JointPose] = field(default_factory=dict, init=False)

    def place(self, frame: int) -> str:
        """Return the file and the line that a frame is on, for a message."""
        return f"{self.path}, line {self.lines[frame]}"

    def ancestors(self, index: int) -> list[int]:
        """Return the joints from this one's parent up to the root."""
        parent = self.joints[index].parent
        return [] if parent < 0 else [parent, *self.ancestors(parent)]

    def pose(self, index: int) -> JointPose:
        """Return a joint's position and orientation in every frame, by forward kinematics."""
        if index not in self._poses:
            joint = self.joints[index]
            position = self._position_in_parent(index)
            orientation = Rotation.identity(len(self.values))
            for name, column in joint.channels.items():
                if name.endswith("rotation"):
                    orientation = orientation * Rotation.from_euler(name[0], self.values[:, [column]], degrees=True)
            if joint.parent >= 0:
                parent = self.pose(joint.parent)
                position = parent.position + parent.orientation.apply(position)
                orientation = parent.orientation * orientation
            self._poses[index] = JointPose(position, orientation)
        return self._poses[index]

    @cached_property
    def rest(self) -> np.ndarray:
        """Return the joints' positions in the rest pose, in which none is turned, of shape (joint, 3)."""
        positions = np.zeros((len(self.joints), 3))
        for index, joint in enumerate(self.joints):
            if joint.parent >= 0:
                positions[index] = positions[joint.parent] + np.median(self._position_in_parent(index), axis=0)
        return positions

    def distance(self, start: int, end: int) -> float:
        """Return the distance between two joints in the rest pose."""
        return float(np.linalg.norm(self.rest[end] - self.rest[start]))

    def _position_in_parent(self, index: int) -> np.ndarray:
        joint = self.joints[index]
        position = np.tile(joint.offset, (len(self.values), 1))
        channels = [name for name in joint.channels if name.endswith("position")]
        if channels:
            axes = ["xyz".index(name[0]) for name in channels]
            values = self.values[:, [joint.channels[name] for name in channels]]
            offset = joint.offset[axes]
            # Most exporters write the whole position. Some write, below the root, only its change from the OFFSET.
            usual_size = np.linalg.norm(np.median(values, axis=0))
            if joint.parent >= 0 and usual_size < RELATIVE_POSITION_SHARE * np.linalg.norm(offset):
                values = values + offset
            position[:, axes] = values
        return position


def is_bvh(text: str) -> bool:
    """Return whether a file's text starts as a BVH file does."""
    return bool(re.search(r"(?im)^[ \t]*HIERARCHY\s+ROOT\b", text[:10_000]))


def parse_bvh(path: Path, text: str) -> Bvh:
    """Return the joints and frames in the `text` of a BVH file. A fault raises an `ExoError` that names its line."""
    check_size(path, rows=text.count("\n"))
    lines = _lines_with_content(text)
    joints = _parse_hierarchy(path, lines)
    declared_frames = _parse_setting(path, lines, "Frames", low=1, high=MAX_ROWS)
    frame_time = _parse_setting(path, lines, "Frame Time", low=1e-5, high=1)
    channel_count = sum(len(joint.channels) for joint in joints)
    if declared_frames * channel_count > MAX_CELLS:
        raise ExoError(
            f"{path} is past the limit of {MAX_CELLS:,} cells, with {declared_frames:g} frames of {channel_count} "
            "channels."
        )
    frames = {
        line_number: _parse_values(path, line_number, line.split(maxsplit=channel_count), channel_count)
        for line_number, line in lines
    }
    if len(frames) < max(declared_frames - 1, 1):  # some exporters count one frame too many
        place = f"{path}, line {max(frames)}" if frames else path
        raise ExoError(
            f"{place}: the file is cut short, at frame {len(frames)} of the {declared_frames:g} that it declares."
        )
    return Bvh(path, joints, frame_time, np.array(list(frames.values())), list(frames))


def _lines_with_content(text: str) -> NumberedLines:
    for line_number, raw_line in enumerate(text.split("\n"), start=1):
        line = raw_line.strip()
        if line and not line.startswith(("#", "//")):
            yield line_number, line


def _parse_hierarchy(path: Path, lines: NumberedLines) -> list[Joint]:
    """Return the joints, and consume `lines` up to and including the word MOTION."""
    joints: list[Joint] = []
    open_joints: list[int] = []  # those whose braces are not yet closed, outermost first
    expects_brace = False
    channel_count = 0
    line_number = 1
    for line_number, line in lines:
        place = f"{path}, line {line_number}"
        statements = [part.strip() for part in re.split(r"([{}])", line) if part.strip()]
        for statement in statements:
            keyword, *arguments = statement.split(maxsplit=20)
            keyword = keyword.lower()
            joint_keywords = ("joint", "end") if open_joints else ("root",)
            in_joint = bool(open_joints) and not expects_brace
            if keyword == "motion" and joints and not open_joints and not expects_brace:
                return joints
            if expects_brace and keyword == "{":
                open_joints.append(len(joints) - 1)
                expects_brace = False
            elif not expects_brace and keyword in joint_keywords:
                name = "" if keyword == "end" else " ".join(arguments)
                joints.append(Joint(name, parent=open_joints[-1] if open_joints else -1))
                expects_brace = True
            elif in_joint and keyword == "}":
                open_joints.pop()
            elif in_joint and keyword == "offset":
                joints[open_joints[-1]].offset = _parse_values(path, line_number, arguments, 3)
            elif in_joint and keyword == "channels":
                joint = joints[open_joints[-1]]
                if joint.channels or not _is_channel_list(arguments):
                    raise ExoError(f"{place}: {statement[:80]!r} is cut short, or is no list of channels.")
                joint.channels = {name.lower(): column for column, name in enumerate(arguments[1:], channel_count)}
                channel_count += len(joint.channels)
            elif joints:  # above the first ROOT, anything is a title
                raise ExoError(f"{place}: {statement[:40]!r} is out of place. Is a brace missing above?")
            if len(joints) > MAX_JOINTS or len(open_joints) > MAX_DEPTH:
                raise ExoError(f"{place}: past the limit of {MAX_JOINTS} joints, {MAX_DEPTH} deep.")
    cause = "the file is cut short, before MOTION" if joints else "there is no ROOT, so this is not a BVH file"
    raise ExoError(f"{path}, line {line_number}: {cause}.")


def _is_channel_list(words: list[str]) -> bool:
    """Return whether the words are a count, and then that many different channels."""
    names = [name.lower() for name in words[1:]]
    valid_names = {name for name in names if re.fullmatch("[xyz](position|rotation|scale)", name)}
    return words[:1] == [str(len(names))] and len(valid_names) == len(names)


def _parse_setting(path: Path, lines: NumberedLines, name: str, low: float, high: float) -> float:
    """Return the number on the next line, which must read `name: number`."""
    line_number, line = next(lines, (0, ""))
    if not line:
        raise ExoError(f"{path} is cut short, before '{name}:'.")
    key, _, text = line.partition(":")
    value = parse_number(text)
    has_name = "".join(key.lower().split()) == name.lower().replace(" ", "")
    if not has_name or value is None or not low <= value <= high:
        expected = f"'{name}:' and a number from {low:g} to {high:g}"
        raise ExoError(f"{path}, line {line_number}: {line[:40]!r} should be {expected}.")
    return value


def _parse_values(path: Path, line_number: int, cells: list[str], count: int) -> np.ndarray:
    """Return the cells as numbers, of which there must be `count`."""
    if len(cells) != count:
        fault = f"only {len(cells)} numbers, as in a file cut short," if len(cells) < count else "too many numbers"
        raise ExoError(f"{path}, line {line_number}: {fault} where {count} belong.")
    values = parse_numbers(cells)
    is_valid = np.abs(values) < MAX_VALUE  # which NaN is not
    if not is_valid.all():
        cell = cells[is_valid.argmin()]
        raise ExoError(f"{path}, line {line_number}: {cell[:40]!r} is not a number that a pose can hold.")
    return values
