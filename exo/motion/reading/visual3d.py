"""Read the joint angles in a text export from Visual3D, as a table.

Its header has five rows. They give each column's trial, signal, type and folder, and then its axis. The first column
numbers the rows, and is headed ITEM in the last of the five.
"""

from dataclasses import replace
from pathlib import Path, PureWindowsPath

from exo.config.motion import Hints
from exo.motion.reading.cells import Row
from exo.motion.reading.columns import MAX_TITLE_ROWS, choose_subject
from exo.motion.reading.labels import parse_label
from exo.motion.reading.table import Table, read_header, table_under_header

_AXES_ROW = 4
"""How far the row of axes is below the row of trials."""


def find_visual3d_start(rows: list[Row]) -> int | None:
    """Return the index of the row that names the trials, or None if the rows are not from Visual3D."""
    for index, (trials, axes) in enumerate(zip(rows[:MAX_TITLE_ROWS], rows[_AXES_ROW:], strict=False)):
        if axes.cells[0].upper() == "ITEM" and not trials.cells[0]:
            return index
    return None


def visual3d_table(path: Path, rows: list[Row], hints: Hints) -> Table:
    """Return the signals of one trial, which `hints.subject` may choose. `rows` start with the row of trials.

    An export that is normalised to the gait cycle repeats its signals for each cycle. The first of each is read.
    """
    names, first_data_row = read_header(rows, 1)
    trials = [PureWindowsPath(cell).name for cell in rows[0].cells]
    trials_with_angles = [trial for trial, name in zip(trials, names, strict=False) if parse_label(name)]
    candidates = trials_with_angles or trials[1:]
    chosen_trial = choose_subject(path, sorted(set(candidates) - {""}), hints)
    notes = [f"Trial: {chosen_trial}."]

    trial_columns = [index for index, trial in enumerate(trials[: len(names)]) if trial in ("", chosen_trial)]
    first_column_by_name: dict[str, int] = {}
    for index in trial_columns:
        first_column_by_name.setdefault(names[index], index)
    columns = list(first_column_by_name.values())
    if len(columns) < len(trial_columns):
        notes.append("Warning: its signals come more than once, as for several cycles, and the first of each is read.")

    labels = ["time" if name.upper().startswith("TIME ") else name for name in first_column_by_name]
    table_rows = [Row(rows[1].line, tuple(labels))]
    for row in rows[first_data_row:]:
        cells = [row.cells[index] for index in columns if index < len(row.cells)]
        if any(cells[1:]):  # a longer trial leaves this one's cells empty
            table_rows.append(Row(row.line, tuple(cells)))
    return replace(table_under_header(path, table_rows, 0), visual3d=True, notes=tuple(notes))
