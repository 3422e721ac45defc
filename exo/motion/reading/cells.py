"""Text as rows of cells, and cells as numbers, however a spreadsheet or a locale wrote them."""

import csv
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

import numpy as np

from exo.errors import ExoError

MAX_ROWS = 2_000_000
MAX_CELLS = 30_000_000

_MISSING = re.compile(
    r"[-+]?(nan(\(ind\))?|1\.#(ind|qnan)0*)|#?n/?a|#(div/0|value|ref|num)!|null|none|[-.?]?", re.IGNORECASE
)
_PLAIN = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?\d{1,3}(?P<mark>[,. '’])\d{3}((?P=mark)\d{3})*((?!(?P=mark))[.,]\d+)?")
_SPELLING = str.maketrans({"−": "-", "–": "-", "°": None, "%": None})


class Row(NamedTuple):
    line: int
    cells: list[str]


def number(cell: str) -> float | None:
    """A cell's value: NaN if it is empty, None if it is no number. A lone comma or point is the decimal mark."""
    text = unicodedata.normalize("NFKC", cell.translate(_SPELLING)).strip().lstrip("'").removesuffix("deg").rstrip()
    if text.startswith("(") and text.endswith(")") and len(text) > 2:  # a spreadsheet's way with negative numbers
        text = f"-{text[1:-1]}"
    if len(text) > 400:
        return None
    if _MISSING.fullmatch(text):
        return float("nan")
    if (grouped := _GROUPED.fullmatch(text)) and not _PLAIN.fullmatch(text.replace(",", ".")):
        text = text.replace(grouped["mark"], "")
    text = text.replace(",", ".") if not text.endswith(",") else text
    return float(text) if _PLAIN.fullmatch(text) else None


def numbers(cells: list[str]) -> np.ndarray:
    """The cells' values: NaN where one is empty, and infinity where it is no number."""
    try:
        return np.array(cells, dtype=float)
    except ValueError:
        return np.array([np.inf if value is None else value for value in map(number, cells)])


def is_number(cell: str) -> bool:
    value = number(cell)
    return value is not None and value == value


def is_comment(row: Row) -> bool:
    return row.cells[0].startswith(("#", "```")) and number(row.cells[0]) is None


def split_rows(path: Path, text: str) -> list[Row]:
    """The rows that hold anything, split at whichever separator leaves the most numbers."""
    if "\0" in text:
        binary_line = text.partition("\0")[0].count("\n") + 1
        raise ExoError(f"{path} is not a text file, or is damaged: line {binary_line} is binary.")
    check_size(path, text.count("\n"), sum(map(text.count, "\t;,|")))
    lines = text.split("\n")
    sample = [line[:2000] for line in lines[:: len(lines) // 20 + 1] + lines[-3:]]
    counts = {mark: sum(is_number(cell) for line in sample for cell in _split(line, mark)) for mark in "\t;,| "}
    separator = max(counts, key=lambda mark: counts[mark] * (0.6 if mark == " " else 1))  # spaces also group digits
    rows, count = [], 0
    for index, line in enumerate(lines, start=1):
        try:
            cells = _split(line, separator)
        except csv.Error as error:
            raise ExoError(f"{path}, line {index}: {error}.") from error
        count += len(cells)
        check_size(path, cells=count)
        if any(cells):
            rows.append(Row(index, cells))
    return rows


def check_size(path: Path, rows: int = 0, cells: int = 0) -> None:
    if rows > MAX_ROWS or cells > MAX_CELLS:
        raise ExoError(f"{path} is past the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells.")


def _split(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split() if separator == " " else [cell.strip() for cell in line.split(separator)]
    if separator == " ":
        line = line.replace("\t", " ").strip()
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
