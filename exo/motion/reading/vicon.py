"""Read the joint angles in a CSV export from Vicon Nexus, as a table.

The file is a series of sections. Each has a title, a frame rate, three rows of header (names, axes and units), and then
its frames. The angles are in the section called Model Outputs.
"""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from exo.errors import ExoError
from exo.motion.reading.cells import Row, is_number, parse_number
from exo.motion.reading.table import MAX_RATE_HZ, Table, table_under_header

_SECTION_TITLES = ("model outputs", "trajectories", "devices", "joints", "segments", "events")
_HEADER_ROWS = 3


def split_sections(rows: list[Row]) -> dict[str, list[Row]]:
    """Return each section's rows from its frame rate on, by its title in lower case. Other files have no sections."""
    starts = [
        index
        for index, (title, rate) in enumerate(pairwise(rows))
        if title.cells[0].lower() in _SECTION_TITLES and is_number(rate.cells[0]) and not any(rate.cells[1:])
    ]
    return {rows[start].cells[0].lower(): rows[start + 1 : end] for start, end in pairwise([*starts, len(rows)])}


def vicon_table(path: Path, sections: dict[str, list[Row]]) -> Table:
    """Return the Model Outputs among the sections from `split_sections`, as a table with its frame rate."""
    if "model outputs" not in sections:
        raise ExoError(
            f"{path} is not a motion: it is a Vicon export of {' and '.join(sections)}, with no joint angles. Run "
            "Plug-in Gait on the trial, and export its Model Outputs."
        )
    rate_row, *rows = sections["model outputs"]
    rate = parse_number(rate_row.cells[0])
    if rate is None or not 1 <= rate <= MAX_RATE_HZ:
        raise ExoError(f"{path}, line {rate_row.line}: {rate_row.cells[0]} is no frame rate.")
    if not rows:
        raise ExoError(f"{path} is cut short: nothing follows the frame rate on line {rate_row.line}.")
    names = rows[0].cells
    axes = rows[1].cells if len(rows) > 1 else names
    angle_columns = [index for index, name in enumerate(names) if name.lower().endswith("angles")]
    has_three_axes_each = all("".join(axes[index : index + 3]).lower() == "xyz" for index in angle_columns)
    if axes[0].lower() != "frame" or not has_three_axes_each:
        raise ExoError(
            f"{path}, line {rows[0].line}: under this row of names, a Vicon export has Frame, Sub Frame, and X, Y and "
            "Z for each angle. This one is cut short or was edited: export it again."
        )
    # Nexus may end a row at its last value. A short last row, though, is a file cut short.
    width = max(len(row.cells) for row in rows[:_HEADER_ROWS])
    padded_rows = [row.padded(width) for row in rows[:-1]]
    return replace(table_under_header(path, [*padded_rows, rows[-1]], 0), rate=rate, up_axis="z")
