"""Split text into rows of cells, and read cells as numbers, however a spreadsheet or a locale wrote them."""

import csv
import math
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

import numpy as np

from exo.errors import ExoError

MAX_ROWS = 2_000_000
"""The most rows that a file may have."""
MAX_CELLS = 30_000_000
"""The most cells that a file may have."""
MAX_NUMBER_LENGTH = 400
"""A cell with more characters than this is no number."""
SAMPLE_LINES = 20
"""About this many lines, spread over a file, are tried with each separator."""
SAMPLE_LINE_LENGTH = 2000
"""Only this many characters of each of those lines are tried."""
SPACE_WEIGHT = 0.6
"""A number found by splitting at spaces counts for only this much, since spaces also group digits."""

_SEPARATORS = "\t;,|"
"""What may part a row's cells, besides spaces."""
_MISSING = re.compile(
    r"[-+]?(nan(\(ind\))?|1\.#(ind|qnan)0*)|#?n/?a|#(div/0|value|ref|num)!|null|none|[-.?]?", re.IGNORECASE
)
"""The ways in which programs write that there is no value, such as `NaN`, `-1.#IND`, `#N/A` or nothing at all."""
_USUAL = re.compile(r"-?[0-9]+([.,][0-9]+)?")
"""A number as nearly every cell has it, with nothing to clean off."""
_PLAIN = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
"""A number as Python writes it."""
_GROUPED = re.compile(r"[-+]?\d{1,3}(?P<mark>[,. '’])\d{3}((?P=mark)\d{3})*((?!(?P=mark))[.,]\d+)?")
"""A number with a mark between its thousands, such as `1,234.5` or `1 234,5`."""
_PLAIN_CHARACTERS = str.maketrans({"−": "-", "–": "-", "°": None, "%": None})
"""Turns typographic minus signs into hyphens, and drops the signs of units."""


class Row(NamedTuple):
    """One row of a file, as text."""

    line: int
    """Its number in the file, for messages."""
    cells: tuple[str, ...]
    """The text of each cell, without the spaces around it. As lists, a long file's would all be searched for garbage
    again and again."""

    def padded(self, width: int) -> "Row":
        """Return the row with empty cells added, until it has at least `width`."""
        return Row(self.line, self.cells + ("",) * (width - len(self.cells)))


def parse_number(cell: str) -> float | None:
    """Return a cell's value: NaN if it is missing, or None if it is no number. A lone comma is a decimal mark."""
    if len(cell) <= MAX_NUMBER_LENGTH and _USUAL.fullmatch(cell):
        return float(cell.replace(",", "."))
    text = unicodedata.normalize("NFKC", cell.translate(_PLAIN_CHARACTERS))
    text = text.strip().lstrip("'").removesuffix("deg").rstrip()
    if text.startswith("(") and text.endswith(")") and len(text) > 2:  # a spreadsheet's way with negative numbers
        text = f"-{text[1:-1]}"
    if len(text) > MAX_NUMBER_LENGTH:
        return None
    if _MISSING.fullmatch(text):
        return math.nan
    grouped = _GROUPED.fullmatch(text)
    if grouped and not _PLAIN.fullmatch(text.replace(",", ".")):
        text = text.replace(grouped["mark"], "")
    if not text.endswith(","):
        text = text.replace(",", ".")
    return float(text) if _PLAIN.fullmatch(text) else None


def parse_numbers(cells: list[str]) -> np.ndarray:
    """Return the cells' values: NaN where one is missing, and infinity where one is no number."""
    try:
        return np.array(cells, dtype=float)
    except ValueError:
        return np.array([np.inf if value is None else value for value in map(parse_number, cells)])


def is_number(cell: str) -> bool:
    """Return whether a cell holds a number, and so is neither text nor a missing value."""
    value = parse_number(cell)
    return value is not None and not math.isnan(value)


def is_comment(row: Row) -> bool:
    """Return whether a row is a comment or a Markdown fence. One that starts with `#N/A` is neither."""
    return row.cells[0].startswith(("#", "```")) and parse_number(row.cells[0]) is None


def split_rows(path: Path, text: str) -> list[Row]:
    """Return the rows of a file's `text` that hold anything, split at whichever separator gives the most numbers."""
    if "\0" in text:
        binary_line = text.partition("\0")[0].count("\n") + 1
        raise ExoError(f"{path} is not a text file, or is damaged: line {binary_line} is binary.")
    check_size(path, rows=text.count("\n"), cells=sum(map(text.count, _SEPARATORS)))
    lines = text.split("\n")
    separator = _best_separator(lines)
    rows = []
    cell_count = 0
    for line_number, line in enumerate(lines, start=1):
        try:
            cells = _split_line(line, separator)
        except csv.Error as error:
            raise ExoError(f"{path}, line {line_number}: {error}.") from error
        cell_count += len(cells)
        check_size(path, cells=cell_count)
        if any(cells):
            rows.append(Row(line_number, cells))
    return rows


def check_size(path: Path, rows: int = 0, cells: int = 0) -> None:
    """Raise an `ExoError` if a file has more rows or cells than may be read."""
    if rows > MAX_ROWS or cells > MAX_CELLS:
        raise ExoError(f"{path} is past the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells.")


def _best_separator(lines: list[str]) -> str:
    sample = lines[:: len(lines) // SAMPLE_LINES + 1] + lines[-3:]

    def score(separator: str) -> float:
        count = 0
        for line in sample:
            count += sum(map(is_number, _split_line(line[:SAMPLE_LINE_LENGTH], separator)))
        return count * SPACE_WEIGHT if separator == " " else count

    return max(_SEPARATORS + " ", key=score)


def _split_line(line: str, separator: str) -> tuple[str, ...]:
    if '"' in line:
        if separator == " ":
            line = line.replace("\t", " ").strip()
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    elif separator == " ":
        return tuple(line.split())
    else:
        cells = line.split(separator)
    return tuple(map(str.strip, cells))
