"""A table: named columns over rows of text cells, which the readers of most formats produce.

Cells stay as text until their column is asked for. So a column that is not needed may hold anything, and a fault can be
traced to its line in the file. Only a binary file's cells are numbers from the start.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from exo.errors import ExoError
from exo.motion.reading.cells import Row, is_comment, is_number, parse_number, parse_numbers

MAX_HEADER_ROWS = 6
"""The most rows that a header may take up."""
MAX_RATE_HZ = 1e5
"""The highest frame rate that a file may state."""
MAX_VALUE = 1e15
"""A cell that is larger than this is not taken for a number."""
NEAR_THOUSAND = 500
"""A cell such as 1,005 may be in the thousands only if its column has values above this."""

_THOUSANDS_OR_DECIMAL = re.compile(r"-?[1-9]\d{0,2}[,.]\d{3}")
"""A number such as 1,005, whose one mark may part the thousands or the decimals."""


@dataclass(frozen=True)
class Table:
    """The columns and rows of a file, and what its format says about them. Making one checks each row's width."""

    path: Path
    """The file, for messages."""
    names: list[str]
    """Each column's label."""
    rows: list[Row]
    """The rows of data."""
    row_word: str = "line"
    """What a row is called in messages."""
    notes: tuple[str, ...] = ()
    """Sentences on what the reader decided, for the user to check. Those that start with `Warning:` could be wrong."""
    units: set[str] | None = None
    """The units of angle that the file's header names. None if the format has no place for them."""
    rate: float = 0.0
    """The frames a second, or 0 if the file does not state them."""
    up_axis: str = ""
    """The vertical axis, such as "z", or empty if the format does not fix it."""
    visual3d: bool = False
    """Whether Visual3D wrote the file, which says what its X, Y and Z mean."""
    numbers: np.ndarray | None = None
    """A binary file's values, of shape (row, column). Its `rows` then have no cells."""

    def __post_init__(self) -> None:
        if not self.rows:
            raise ExoError(f"{self.path} has no rows of numbers under a header: it is no table, or is cut short.")
        width = len(self.names) if self.numbers is None else 0
        for index, row in enumerate(self.rows):
            if len(row.cells) < width:
                cause = "The file is cut short" if row is self.rows[-1] else "Cells are missing"
            elif any(row.cells[width:]):
                cause = "A name is missing from the header, or decimal commas are taken for separators"
            else:
                continue
            raise ExoError(f"{self.place(index)}: {len(row.cells)} cells under {width} names. {cause}.")

    def place(self, row: int) -> str:
        """Return the file and the line of the row with this index, for a message."""
        return f"{self.path}, {self.row_word} {self.rows[row].line}"

    def cells(self, index: int) -> list[str]:
        """Return a column's text."""
        if self.numbers is not None:
            return [str(value) for value in self.numbers[:, index].tolist()]
        return [row.cells[index] for row in self.rows]

    def column(self, index: int) -> np.ndarray:
        """Return a column's numbers, with NaN where a cell is empty. Any other text raises an `ExoError`."""
        if self.numbers is not None:
            return self._checked(index, self.numbers[:, index].copy())
        cells = self.cells(index)
        return _resolve_thousands(self._checked(index, parse_numbers(cells)), cells)

    def _checked(self, index: int, values: np.ndarray) -> np.ndarray:
        """Return a column's values, or raise an `ExoError` at the first that is no number."""
        invalid_rows = np.flatnonzero(np.abs(values) > MAX_VALUE)
        if invalid_rows.size:
            row = invalid_rows[0]
            cell = self.cells(index)[row]
            raise ExoError(f"{self.place(row)}: {self.names[index]!r} is {cell[:40]!r}, not a number.")
        return values


def table_under_header(path: Path, rows: list[Row], header_row: int) -> Table:
    """Return the table that starts at `rows[header_row]`, less comments, repeats of its header and text at its foot."""
    names, first_data_row = read_header(rows, header_row)
    header_cells = [row.cells for row in rows[header_row:first_data_row]]
    data = [row for row in rows[first_data_row:] if row.cells not in header_cells and not is_comment(row)]
    notes: tuple[str, ...] = ()
    if data and is_number(data[0].cells[0]):
        while _is_word(data[-1].cells[0]):
            footer = data.pop()
            notes = (f"Left out the text under the table, from line {footer.line}.",)
    return Table(path, names, data, notes=notes)


def read_header(rows: list[Row], header_row: int) -> tuple[list[str], int]:
    """Return the columns' labels in the header that starts at `rows[header_row]`, and the index of the row under it.

    Further rows of text, such as axes or units, are joined to the labels. A label over several columns, as in a merged
    cell, goes to each of them.
    """
    top_cells = rows[header_row].cells
    if top_cells[0] == "#":
        top_cells = top_cells[1:]
    names = [cell.lstrip("# ") for cell in top_cells]
    next_row = header_row + 1
    while next_row < min(len(rows), header_row + MAX_HEADER_ROWS) and not any(map(is_number, rows[next_row].cells)):
        row = rows[next_row]
        has_text = any(parse_number(cell) is None for cell in row.cells)
        if has_text and not is_comment(row):
            names = _join_header_row(names, row.cells)
        next_row += 1
    while names and not names[-1]:
        names.pop()
    return names, next_row


def _join_header_row(names: list[str], cells: tuple[str, ...]) -> list[str]:
    """Return `names`, each followed by the cell under it. A cell under no name follows the last name to its left."""
    joined = names + [""] * (len(cells) - len(names))
    name_above = ""
    for index, cell in enumerate(cells):
        if joined[index]:
            name_above = joined[index]
        is_blank_or_rule = not cell.strip("-=")
        repeats_unit = f"({cell.strip('()')})" in name_above
        if not is_blank_or_rule and not repeats_unit:
            joined[index] = f"{name_above} {cell}".strip()
    return joined


def _is_word(cell: str) -> bool:
    """Return whether a cell starts with a letter, and is not a missing value such as NaN."""
    return cell[:1].isalpha() and parse_number(cell) is None


def _resolve_thousands(values: np.ndarray, cells: list[str]) -> np.ndarray:
    """Read 1,005 as a thousand and five after 995, and 3.005 as a decimal after 3: whichever runs on smoothly."""
    if not (np.abs(values) > NEAR_THOUSAND).any():
        return values
    is_ambiguous = [bool(_THOUSANDS_OR_DECIMAL.fullmatch(cell)) for cell in cells]
    as_thousands = np.where(is_ambiguous, values * 1000, values)
    is_present = np.isfinite(values)
    if np.abs(np.diff(as_thousands[is_present])).sum() < np.abs(np.diff(values[is_present])).sum():
        return as_thousands
    return values
