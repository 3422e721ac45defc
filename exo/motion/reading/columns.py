"""Choose which row of a table is its header, and which column holds each coordinate.

A coordinate is an angle or a position under our name for it, such as `knee_angle_r`. The user can name its column with
`--motion.joints`. Otherwise the columns' labels decide. A subject is one of several people, models or trials whose
angles share a file.
"""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from exo.config.motion import BONES, Hints
from exo.errors import ExoError, unknown
from exo.motion.reading.axes import with_planes
from exo.motion.reading.cells import Row, is_number
from exo.motion.reading.labels import Meaning, parse_label, squash, unit_of
from exo.motion.reading.table import Table, read_header

MAX_TITLE_ROWS = 200
"""The header is looked for among this many rows at the top of a file."""
MAX_NAMES_SHOWN = 10
"""How many of a table's labels an error lists."""

_OTHER_CONTENTS = {
    "joint moments": "moment|_nm",
    "ground forces": "force|grf|_v[xyz]$",
    "muscle activity": "emg|activation|soleus|gastroc|tibialis|vast",
    "marker positions": "asis?\\b|psis?\\b|marker|heel|toe\\b",
}
"""What a table may hold instead of joint angles, and the pattern in its labels that gives it away."""


class Column(NamedTuple):
    """Where a table holds one coordinate, and how to read it."""

    position: int
    """The column's index in the table."""
    sign: int
    """-1 if its values must be negated to give the coordinate, and otherwise 1."""
    unit: str
    """The unit that its label states, such as "degrees" or "mm", or an empty string."""


def find_header(rows: list[Row], hints: Hints) -> int:
    """Return the index of the row of text that names the most coordinates, so that titles above it do no harm."""

    def rank(index: int) -> tuple[int, int, int]:
        """Break a tie by the number of cells that are filled, and then take the lower row."""
        names, _ = read_header(rows, index)
        filled_cells = sum(1 for cell in rows[index].cells if cell)
        return count_understood(names, hints), filled_cells, index

    text_rows = [index for index, row in enumerate(rows[:MAX_TITLE_ROWS]) if not _looks_like_data(row)]
    return max(text_rows, key=rank, default=0)


def count_understood(labels: list[str], hints: Hints) -> int:
    """Return how many different labels are understood, or were named by the user."""
    named_by_user = {squash(label) for label in hints.named_joints().values()}
    understood: set[Meaning | str] = set()
    for label in labels:
        meaning = parse_label(label)
        if meaning:
            understood.add(meaning)
        elif squash(label) in named_by_user:
            understood.add(squash(label))
    return len(understood)


def choose_columns(table: Table, hints: Hints, notes: list[str]) -> dict[str, Column]:
    """Return the column of each coordinate that the table has, and append the choices to `notes`.

    Raises an `ExoError` unless it has the hip and the knee of at least one leg.
    """
    chosen = _columns_named_by_user(table, hints)
    taken = {column.position for column in chosen.values()}
    meanings = {}
    for index, label in enumerate(table.names):
        meaning = parse_label(label)
        if meaning and index not in taken:
            meanings[index] = meaning
    meanings = with_planes(table, _of_one_subject(table, meanings, hints), notes)

    candidates: dict[str, list[int]] = {}
    for index, meaning in meanings.items():
        name = meaning.coordinate()
        if name and name not in chosen:
            candidates.setdefault(name, []).append(index)
    for name, indices in candidates.items():
        index = _choose_among(table, name, indices, meanings)
        meaning = meanings[index]
        chosen[name] = Column(index, meaning.sign, meaning.unit)
        if meaning.doubtful:
            notes.append(_doubtful_sign_warning(name, table.names[index], meaning.sign))
    if not any(f"hip_flexion_{side}" in chosen and f"knee_angle_{side}" in chosen for side in "rl"):
        raise _no_motion_error(table)
    notes.append(_describe_columns(table, chosen))
    return chosen


def named_column(table: Table, label: str) -> int:
    """Return the index of the column that the user named, in any letter case, with or without its closing unit."""
    wanted = squash(label)
    if wanted:
        exact = [index for index, name in enumerate(table.names) if squash(name) == wanted]
        by_prefix = [index for index, name in enumerate(table.names) if squash(name).startswith(wanted)]
        for matches in (exact, by_prefix):
            if len(matches) == 1:
                return matches[0]
    raise unknown(f"column of {table.path}", label, table.names)


def choose_subject(path: Path, subjects: list[str], hints: Hints) -> str:
    """Return the subject that the user chose, or else the file's only one. It is empty if neither names any."""
    if hints.subject:
        if subjects and hints.subject not in subjects:
            raise unknown(f"subject in {path}", hints.subject, subjects)
        return hints.subject
    if len(subjects) > 1:
        raise ExoError(f"{path} holds the angles of {', '.join(subjects[:9])}. Choose with --motion.subject.")
    return subjects[0] if subjects else ""


def _looks_like_data(row: Row) -> bool:
    """Return whether at least two of a row's first eight cells are numbers."""
    return sum(map(is_number, row.cells[:8])) >= 2


def _columns_named_by_user(table: Table, hints: Hints) -> dict[str, Column]:
    columns = {}
    for name, label in hints.named_joints().items():
        if name in BONES:
            raise ExoError(f"--motion.joints names {name}, a bone of a BVH rig, but {table.path} is a table of angles.")
        if name != "time":
            index = named_column(table, label)
            sign = -1 if label.startswith("-") else 1
            columns[name] = Column(index, sign, unit_of(table.names[index]))
    return columns


def _of_one_subject(table: Table, meanings: dict[int, Meaning], hints: Hints) -> dict[int, Meaning]:
    """Return the chosen subject's columns, with any that it lacks taken from a more general subject.

    `Ann` is more general than `Ann CGM`, and a column with no subject is more general than both. Unless the user asks
    for them, angles with a model's suffix give way to those without.
    """
    has_plain_knee = any(meaning.joint == "knee" and not meaning.suffixed for meaning in meanings.values())
    if has_plain_knee and not hints.subject:
        meanings = {index: meaning for index, meaning in meanings.items() if not meaning.suffixed}
    subjects = {meaning.subject for meaning in meanings.values() if meaning.subject and meaning.joint != "position"}
    subject = choose_subject(table.path, sorted(subjects), hints)
    subjects_quantities = {meaning.quantity for meaning in meanings.values() if meaning.subject == subject}
    kept = {}
    for index, meaning in meanings.items():
        is_more_general = not meaning.subject or subject.startswith(f"{meaning.subject} ")
        if meaning.subject == subject or (is_more_general and meaning.quantity not in subjects_quantities):
            kept[index] = meaning
    return kept


def _choose_among(table: Table, name: str, indices: list[int], meanings: dict[int, Meaning]) -> int:
    """Return one of the columns that could be the coordinate `name`, or raise an `ExoError` if that is a guess."""
    exactly_named = [index for index in indices if table.names[index].lower() == name]
    by_side = {meanings[index].side: index for index in indices}
    if not exactly_named and len(by_side) == len(indices) and name.startswith(("pelvis", "lumbar")):
        # Clinics give the one pelvis as seen from each side. The right's is taken, or else the left's.
        return by_side[max(by_side)]
    best = exactly_named or indices
    if len(best) > 1:
        labels = " and ".join(f"{table.names[index]!r} (column {index + 1})" for index in indices[:3])
        raise ExoError(f"In {table.path}, {labels} could each be {name}. Rename one, or choose with --motion.joints.")
    return best[0]


def _doubtful_sign_warning(name: str, label: str, sign: int) -> str:
    taken_as = "minus it" if sign < 0 else "it"
    other_choice = label if sign < 0 else f"-{label}"
    return (
        f"Warning: labs differ on the sign of {label!r}, and {name} is taken as {taken_as}. "
        f"For the other sign: --motion.joints '{name}={other_choice}'."
    )


def _describe_columns(table: Table, chosen: dict[str, Column]) -> str:
    """Return a note that counts the coordinates, and lists those that were renamed or negated."""
    renamed = []
    for name, column in chosen.items():
        label = table.names[column.position]
        if column.sign < 0:
            renamed.append(f"{name} = -{label}")
        elif name not in label.lower():
            renamed.append(f"{name} = {label}")
    note = f"Columns: {len(chosen)} of {len(table.names)} are coordinates"
    if renamed:
        note += f": {', '.join(renamed)}"
    return f"{note}."


def _no_motion_error(table: Table) -> ExoError:
    """Return the error for a table with no leg's angles, which says what it seems to hold instead."""
    label_counts: Counter[str] = Counter()
    for contents, pattern in _OTHER_CONTENTS.items():
        label_counts[contents] = sum(1 for label in table.names if re.search(pattern, label.lower()))
    likeliest, count = label_counts.most_common(1)[0]
    it_has = f"it seems to hold {likeliest}, and has" if count > 1 else "it has"
    shown = ", ".join(label[:40] for label in table.names[:MAX_NAMES_SHOWN])
    if len(table.names) > MAX_NAMES_SHOWN:
        shown += ", …"
    return ExoError(
        f"{table.path} is not a motion: {it_has} no hip and knee angles under names that are known. Its columns: "
        f"{shown}. If they are there, name them, as in --motion.joints hip_flexion_r=NAME knee_angle_r=NAME."
    )
