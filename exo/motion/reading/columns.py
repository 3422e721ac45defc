"""Choosing which column of a table holds each coordinate."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from exo.config.motion import BONES, Hints
from exo.errors import ExoError, unknown
from exo.motion.reading.cells import Row, is_number
from exo.motion.reading.labels import PLANES, Meaning, clinical_pelvis, meaning, squash, unit_of
from exo.motion.reading.table import Table, heading

MAX_TITLE_ROWS = 200

_AXIS_ORDERS = {"x": "xyz", "y": "yxz", "z": "zxy"}
"""Each plane's axis, by the axis that the knee bends about. X is Plug-in Gait's choice and Z the ISB's."""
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
    named = {squash(theirs) for theirs in hints.named_joints().values()}

    def score(index: int) -> tuple[int, int, int]:
        names = heading(rows, index)[0]
        known = {meaning(name) or (squash(name) if squash(name) in named else None) for name in names} - {None}
        return len(known), sum(map(bool, rows[index].cells)), index

    text = [index for index, row in enumerate(rows[:MAX_TITLE_ROWS]) if sum(map(is_number, row.cells[:8])) < 2]
    return max(text, key=score, default=0)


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
    meanings = _with_planes(table, _of_one_subject(table, meanings, hints), notes)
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
    subjects = sorted({found.subject for found in meanings.values() if found.subject})
    if hints.subject and subjects and hints.subject not in subjects:
        raise unknown(f"subject in {table.path}", hints.subject, subjects)
    if not hints.subject and len(subjects) > 1:
        raise ExoError(f"{table.path} holds the angles of {', '.join(subjects[:9])}. Choose with --motion.subject.")
    return {at: found for at, found in meanings.items() if not hints.subject or found.subject in ("", hints.subject)}


def _with_planes(table: Table, meanings: dict[int, Meaning], notes: list[str]) -> dict[int, Meaning]:
    """Turn X, Y and Z into planes. The knee shows which of them is flexion."""
    by_axis = {i: found for i, found in meanings.items() if found.joint != "position" and len(found.component) == 1}
    knees = [index for index, found in by_axis.items() if found.joint == "knee"]
    if not knees:
        return meanings
    widest = max(knees, key=lambda index: np.nan_to_num(np.abs(table.column(index))).sum())
    axis = by_axis[widest].component
    plug_in_gait = re.search("[lr]kneeangles", squash(table.names[widest])) and (axis == "x" or by_axis[widest].subject)
    if plug_in_gait:
        axis = "x"
        notes.append("Axes: as in Plug-in Gait, X is flexion, Y adduction and Z internal rotation.")
    else:
        order = ", ".join(_AXIS_ORDERS[axis].upper())
        notes.append(
            f"Warning: the knee bends most about {axis.upper()}, so {order} are taken as flexion, adduction and "
            "internal rotation on both sides, and the pelvis's angles are left out. Correct it with --motion.joints."
        )
    resolved = dict(meanings)
    for index, found in by_axis.items():
        plane = PLANES[_AXIS_ORDERS[axis].index(found.component)]
        if found.joint == "pelvis" and plug_in_gait:
            resolved[index] = found._replace(component=plane, sign=clinical_pelvis(found.side, plane))
        elif found.joint in ("hip", "knee", "ankle"):
            resolved[index] = found._replace(component=plane)
    return resolved


def _one_of(table: Table, name: str, indices: list[int], meanings: dict[int, Meaning]) -> int:
    """One of the columns that claim a coordinate. Clinics give the one pelvis twice, as seen from each side."""
    exact = [index for index in indices if table.names[index].lower() == name]
    if len(indices) == 2 and {meanings[index].side for index in indices} == {"l", "r"}:
        return indices[0]
    if len(exact or indices) > 1:
        labels = " and ".join(f"{table.names[index]!r} (column {index + 1})" for index in indices[:3])
        raise ExoError(f"In {table.path}, {labels} could each be {name}. Rename one, or choose with --motion.joints.")
    return (exact or indices)[0]


def _no_motion(table: Table) -> ExoError:
    seen = Counter(kind for kind, sign in _NOT_MOTIONS.items() for name in table.names if re.search(sign, name.lower()))
    holds = next((f"it seems to hold {kind}, and has" for kind, count in seen.most_common(1) if count > 1), "it has")
    shown = ", ".join(name[:40] for name in table.names[:6]) + ", …" * (len(table.names) > 6)
    return ExoError(
        f"{table.path} is not a motion: {holds} no hip and knee angles under names that are known. Its columns: "
        f"{shown}. If they are there, name them, as in --motion.joints hip_flexion_r=NAME knee_angle_r=NAME."
    )
