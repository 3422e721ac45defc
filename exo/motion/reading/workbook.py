"""Read one sheet of an Excel .xlsx workbook as rows of text cells, so that it can be treated as a CSV file is."""

import datetime
import warnings
import zipfile
from itertools import islice
from pathlib import Path
from typing import Any

from exo.config.motion import Hints
from exo.errors import ExoError, unknown
from exo.motion.reading.cells import MAX_ROWS, Row, check_size
from exo.motion.reading.columns import MAX_TITLE_ROWS, count_understood, find_header
from exo.motion.reading.table import read_header

MAX_UNPACKED_BYTES = 256 * 2**20
"""The most that a workbook, which is a ZIP archive, may hold once unpacked."""


def workbook_rows(path: Path, hints: Hints) -> tuple[list[Row], str]:
    """Return a sheet's rows and its name. It is `hints.sheet`, or else the one with joint angles, or the fullest."""
    import openpyxl  # slow to load, and seldom needed

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ExoError(f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES // 2**20} MB.")
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            name = _choose_sheet(path, book, hints)
            return _sheet_rows(path, book[name], MAX_ROWS), name
    except ExoError:
        raise
    except Exception as error:  # a damaged archive fails in zipfile, zlib, the XML parser or openpyxl
        raise ExoError(f"{path} is cut short, damaged or not an .xlsx workbook ({error}).") from error


def _choose_sheet(path: Path, book: Any, hints: Hints) -> str:
    names = [sheet.title for sheet in book.worksheets]
    if hints.sheet:
        if hints.sheet not in names:
            raise unknown(f"sheet of {path}", hints.sheet, names)
        return hints.sheet
    top_rows = {name: _sheet_rows(path, book[name], MAX_TITLE_ROWS) for name in names}
    with_angles = [name for name in names if _has_angles(top_rows[name], hints)]
    if len(with_angles) > 1:
        raise ExoError(f"{path} has joint angles on the sheets {', '.join(with_angles)}. Choose with --motion.sheet.")
    if with_angles:
        return with_angles[0]
    return max(names, key=lambda name: sum(len(row.cells) for row in top_rows[name]))


def _has_angles(rows: list[Row], hints: Hints) -> bool:
    if not rows:
        return False
    labels, _ = read_header(rows, find_header(rows, hints))
    return count_understood(labels, hints) > 1


def _sheet_rows(path: Path, sheet: Any, max_rows: int) -> list[Row]:
    """Return the rows that hold anything among a sheet's first `max_rows`, all padded to one width."""
    sheet.reset_dimensions()  # the size that a sheet declares is often wrong
    rows = []
    width = 0
    for line, values in enumerate(islice(sheet.values, max_rows), start=1):
        cells = tuple(map(_cell_text, values))
        if any(cells):
            rows.append(Row(line, cells))
            width = max(width, len(cells))
        check_size(path, cells=width * len(rows))
    return [row.padded(width) for row in rows]


def _cell_text(value: object) -> str:
    if isinstance(value, datetime.timedelta):
        return str(value.total_seconds())
    return "" if value is None else str(value).strip()
