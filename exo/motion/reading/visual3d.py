"""Visual3D's text export: rows of trial, signal, type and folder, and then ITEM and the axes."""

from dataclasses import replace
from pathlib import Path, PureWindowsPath

from exo.config.motion import Hints
from exo.motion.reading.cells import Row
from exo.motion.reading.columns import MAX_TITLE_ROWS, one_subject
from exo.motion.reading.labels import meaning
from exo.motion.reading.table import Table, heading, table_under


def visual3d_start(rows: list[Row]) -> int | None:
    """Which row names the trials."""
    pairs = enumerate(zip(rows[:MAX_TITLE_ROWS], rows[4:], strict=False))
    return next((at for at, (trials, axes) in pairs if axes.cells[0].upper() == "ITEM" and not trials.cells[0]), None)


def visual3d_table(path: Path, rows: list[Row], hints: Hints) -> Table:
    """One trial's signals. A normalised export repeats them for each cycle, and the first is read."""
    names, first = heading(rows, 1)
    trials = [PureWindowsPath(cell).name for cell in rows[0].cells]
    with_angles = [trial for trial, name in zip(trials, names, strict=False) if meaning(name)]
    chosen = one_subject(path, sorted(set(with_angles or trials[1:]) - {""}), hints)
    own = [(name, at) for at, (trial, name) in enumerate(zip(trials, names, strict=False)) if trial in ("", chosen)]
    columns = sorted(dict(reversed(own)).values())
    body = [Row(row.line, [row.cells[at] for at in columns if at < len(row.cells)]) for row in rows[first:]]
    header = Row(rows[1].line, ["time" if names[at].upper().startswith("TIME ") else names[at] for at in columns])
    table = table_under(path, [header, *(row for row in body if any(row.cells[1:]))], 0)
    repeats = ["Warning: its signals come more than once, as for several cycles, and the first of each is read."]
    return replace(table, visual3d=True, notes=(f"Trial: {chosen}.", *repeats * (len(own) > len(columns))))
