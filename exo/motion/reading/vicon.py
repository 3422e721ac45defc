"""Vicon Nexus's CSV export: sections, each a title, a frame rate, three rows of header and the frames."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from exo.errors import ExoError
from exo.motion.reading.cells import Row, is_number, number
from exo.motion.reading.table import Table, table_under

_TITLES = ("model outputs", "trajectories", "devices", "joints", "segments", "events")


def sections(rows: list[Row]) -> dict[str, list[Row]]:
    """The rows of each section, from its frame rate on. Empty if this is no such export."""
    starts = [
        index
        for index, (title, rate) in enumerate(pairwise(rows))
        if title.cells[0].lower() in _TITLES and is_number(rate.cells[0]) and not any(rate.cells[1:])
    ]
    return {rows[start].cells[0].lower(): rows[start + 1 : end] for start, end in pairwise([*starts, len(rows)])}


def vicon_table(path: Path, found: dict[str, list[Row]]) -> Table:
    if "model outputs" not in found:
        raise ExoError(
            f"{path} is not a motion: it is a Vicon export of {' and '.join(found)}, with no joint angles. Run "
            "Plug-in Gait on the trial, and export its Model Outputs."
        )
    first, *rows = found["model outputs"]
    rate = number(first.cells[0]) or 0.0
    if not 1 <= rate <= 1e5:
        raise ExoError(f"{path}, line {first.line}: {first.cells[0]} is no frame rate.")
    if not rows:
        raise ExoError(f"{path} is cut short: nothing follows the frame rate on line {first.line}.")
    names, axes = rows[0].cells, rows[min(1, len(rows) - 1)].cells
    under = [axes[at : at + 3] for at, name in enumerate(names) if name.lower().endswith("angles")]
    if axes[0].lower() != "frame" or any("".join(three).lower() != "xyz" for three in under):
        raise ExoError(
            f"{path}, line {rows[0].line}: under this row of names, a Vicon export has Frame, Sub Frame, and X, Y and "
            "Z for each angle. This one is cut short or was edited: export it again."
        )
    # Nexus may end a row at its last value. A short last row, though, is a file cut short.
    width = max(len(row.cells) for row in rows[:3])
    padded = [Row(row.line, row.cells + [""] * (width - len(row.cells))) for row in rows[:-1]]
    return replace(table_under(path, [*padded, rows[-1]], 0), rate=rate, up_axis="z")
