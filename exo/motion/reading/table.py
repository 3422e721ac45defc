"""Named columns over rows of cells, with every fault traced to its line."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from exo.errors import ExoError
from exo.motion.reading.cells import Row, is_comment, is_number, number, numbers

MAX_HEADER_ROWS = 6

_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[,.]\d{3}")


@dataclass(frozen=True)
class Table:
    path: Path
    names: list[str]
    rows: list[Row]
    row_word: str = "line"
    """What a row is called in messages."""
    notes: tuple[str, ...] = ()
    """In the manner of `Motion.notes`."""
    units: set[str] | None = None
    """The units of angle that the file's header names. None if the format has no place for them."""
    rate: float = 0.0
    up_axis: str = ""
    """The frame rate and the vertical axis, where the file states them."""
    visual3d: bool = False

    def __post_init__(self) -> None:
        if not self.rows:
            raise ExoError(f"{self.path} has no rows of numbers under a header: it is no table, or is cut short.")
        width = len(self.names)
        for index, row in enumerate(self.rows):
            if len(row.cells) < width:
                cause = "The file is cut short" if row is self.rows[-1] else "Cells are missing"
            elif any(row.cells[width:]):
                cause = "A name is missing from the header, or decimal commas are taken for separators"
            else:
                continue
            raise ExoError(f"{self.place(index)}: {len(row.cells)} cells under {width} names. {cause}.")

    def place(self, index: int) -> str:
        return f"{self.path}, {self.row_word} {self.rows[index].line}"

    def column(self, index: int) -> np.ndarray:
        """A column's numbers, with NaN where a cell is empty."""
        cells = [row.cells[index] for row in self.rows]
        values = numbers(cells)
        if (bad := np.flatnonzero(np.abs(values) > 1e15)).size:
            raise ExoError(f"{self.place(bad[0])}: {self.names[index]!r} is {cells[bad[0]][:40]!r}, not a number.")
        return _with_thousands(values, cells)


def _with_thousands(values: np.ndarray, cells: list[str]) -> np.ndarray:
    """Read 1,005 as a thousand and five after 995, and 3.005 as a decimal after 3: whichever runs on smoothly."""
    if not (np.abs(values) > 500).any():
        return values
    grouped = np.where([bool(_THOUSANDS.fullmatch(cell)) for cell in cells], values * 1000, values)
    known = np.isfinite(values)
    return grouped if np.abs(np.diff(grouped[known])).sum() < np.abs(np.diff(values[known])).sum() else values


def table_under(path: Path, rows: list[Row], header: int) -> Table:
    """The table headed by `rows[header]`, less comments, repeats of the header and remarks at its foot."""
    names, first = heading(rows, header)
    repeats = {tuple(row.cells) for row in rows[header:first]}
    body = [row for row in rows[first:] if tuple(row.cells) not in repeats and not is_comment(row)]
    remarks: list[int] = []
    while body and is_number(body[0].cells[0]) and (last := body[-1].cells[0])[:1].isalpha() and number(last) is None:
        remarks.append(body.pop().line)
    return Table(
        path, names, body, notes=tuple(f"Left out the text under the table, from line {n}." for n in remarks[-1:])
    )


def heading(rows: list[Row], header: int) -> tuple[list[str], int]:
    """The names that start at `rows[header]`, and the first row under them.

    Rows of axes or units join the names. A name over several columns, as in a merged cell, goes to each of them.
    """
    top = rows[header].cells
    names = [name.lstrip("# ") for name in top[1 if top[0] == "#" else 0 :]]
    first = header + 1
    while first < min(len(rows), header + MAX_HEADER_ROWS) and not any(map(is_number, rows[first].cells)):
        row, first = rows[first], first + 1
        cells = row.cells
        if is_comment(row) or all(number(cell) is not None for cell in cells):
            continue
        names += [""] * (len(cells) - len(names))
        spread = ""
        for index, cell in enumerate(cells):
            spread = names[index] or spread
            if cell.strip("-=") and f"({cell.strip('()')})" not in spread:
                names[index] = f"{spread} {cell}".strip()
    while names and not names[-1]:
        names.pop()
    return names, first
