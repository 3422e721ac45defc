"""Choosing which column of a table holds each coordinate."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from exo.config.motion import BONES, Hints
from exo.errors import ExoError, unknown
from exo.motion.reading.axes import with_planes
from exo.motion.reading.cells import Row, is_number
from exo.motion.reading.labels import Meaning, meaning, squash, unit_of
from exo.motion.reading.table import Table, heading

MAX_TITLE_ROWS = 200

_NOT_MOTIONS = {
    "joint moments": "moment|_nm",
    "ground forces": "force|grf|_v[xyz]$",
    "muscle activity": "emg|activation|soleus|gastroc|tibialis|vast",
    "marker positions": "asis?\\b|psis?\\b|marker|heel|toe\\b",
}


class Column(NamedTuple):
    at: int
    sign: int
    unit: str


def find_header(rows: list[Row], hints: Hints) -> int:
    """The row whose names give the most coordinates, so that titles above it do no harm."""

    def score(index: int) -> tuple[int, int, int]:
        return count_known(heading(rows, index)[0], hints), sum(map(bool, rows[index].cells)), index

    text = [index for index, row in enumerate(rows[:MAX_TITLE_ROWS]) if sum(map(is_number, row.cells[:8])) < 2]
    return max(text, key=score, default=0)


def count_known(names: list[str], hints: Hints) -> int:
    named = {squash(theirs) for theirs in hints.named_joints().values()}
    return len({meaning(name) or (squash(name) if squash(name) in named else None) for name in names} - {None})


def choose_columns(table: Table, hints: Hints, notes: list[str]) -> dict[str, Column]:
    """The column of each coordinate that the table has."""
    chosen = {}
    for ours, theirs in hints.named_joints().items():
        if ours in BONES:
            raise ExoError(f"--motion.joints names {ours}, a bone of a BVH rig, but {table.path} is a table of angles.")
        if ours != "time":
            index = named_column(table, theirs)
            chosen[ours] = Column(index, -1 if theirs.startswith("-") else 1, unit_of(table.names[index]))
    taken = {column.at for column in chosen.values()}
    meanings = {at: found for at, name in enumerate(table.names) if at not in taken and (found := meaning(name))}
    meanings = with_planes(table, _of_one_subject(table, meanings, hints), notes)
    claims: dict[str, list[int]] = {}
    for index, found in meanings.items():
        if (name := found.coordinate()) and name not in chosen:
            claims.setdefault(name, []).append(index)
    for name, indices in claims.items():
        index = _one_of(table, name, indices, meanings)
        chosen[name] = Column(index, meanings[index].sign, meanings[index].unit)
        if meanings[index].doubtful:
            how, other = ("minus ", "") if chosen[name].sign < 0 else ("", "-")
            notes.append(
                f"Warning: labs differ on the sign of {table.names[index]!r}, and {name} is taken as {how}it. "
                f"For the other sign: --motion.joints '{name}={other}{table.names[index]}'."
            )
    if not any(f"hip_flexion_{side}" in chosen and f"knee_angle_{side}" in chosen for side in "rl"):
        raise _no_motion(table)
    renamed = ", ".join(
        f"{name} = {'-' * (column.sign < 0)}{table.names[column.at]}"
        for name, column in chosen.items()
        if name not in table.names[column.at].lower() or column.sign < 0
    )
    notes.append(f"Columns: {len(chosen)} of {len(table.names)} are coordinates{renamed and ': '}{renamed}.")
    return chosen


def named_column(table: Table, label: str) -> int:
    """The column that the user named, in any letter case, with or without the unit that ends its label."""
    for fits in (str.__eq__, str.startswith):
        found = [index for index, name in enumerate(table.names) if squash(label) and fits(squash(name), squash(label))]
        if len(found) == 1:
            return found[0]
    raise unknown(f"column of {table.path}", label, table.names)


def _of_one_subject(table: Table, meanings: dict[int, Meaning], hints: Hints) -> dict[int, Meaning]:
    """Angles with a suffix give way to those without, unless they are asked for."""
    if not hints.subject and any(found.joint == "knee" and not found.suffixed for found in meanings.values()):
        meanings = {at: found for at, found in meanings.items() if not found.suffixed}
    subjects = sorted({found.subject for found in meanings.values() if found.subject and found.joint != "position"})
    subject = one_subject(table.path, subjects, hints)
    own = {found[:3] for found in meanings.values() if found.subject == subject}
    return {
        at: found
        for at, found in meanings.items()
        if found.subject == subject or (f"{subject} ".startswith(f"{found.subject} ".lstrip()) and found[:3] not in own)
    }


def one_subject(path: Path, subjects: list[str], hints: Hints) -> str:
    if hints.subject and subjects and hints.subject not in subjects:
        raise unknown(f"subject in {path}", hints.subject, subjects)
    if not hints.subject and len(subjects) > 1:
        raise ExoError(f"{path} holds the angles of {', '.join(subjects[:9])}. Choose with --motion.subject.")
    return hints.subject or min(subjects, default="")


def _one_of(table: Table, name: str, indices: list[int], meanings: dict[int, Meaning]) -> int:
    """One of the columns that claim a coordinate. Clinics give the one pelvis as seen from each side."""
    exact = [index for index in indices if table.names[index].lower() == name]
    by_side = {meanings[index].side: index for index in indices}
    if not exact and len(by_side) == len(indices) and name.startswith(("pelvis", "lumbar")):
        return by_side[max(by_side)]
    if len(exact or indices) > 1:
        labels = " and ".join(f"{table.names[index]!r} (column {index + 1})" for index in indices[:3])
        raise ExoError(f"In {table.path}, {labels} could each be {name}. Rename one, or choose with --motion.joints.")
    return (exact or indices)[0]


def _no_motion(table: Table) -> ExoError:
    seen = Counter(kind for kind, sign in _NOT_MOTIONS.items() for name in table.names if re.search(sign, name.lower()))
    holds = next((f"it seems to hold {kind}, and has" for kind, count in seen.most_common(1) if count > 1), "it has")
    shown = ", ".join(name[:40] for name in table.names[:10]) + ", …" * (len(table.names) > 10)
    return ExoError(
        f"{table.path} is not a motion: {holds} no hip and knee angles under names that are known. Its columns: "
        f"{shown}. If they are there, name them, as in --motion.joints hip_flexion_r=NAME knee_angle_r=NAME."
    )
