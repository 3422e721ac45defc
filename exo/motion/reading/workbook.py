"""A sheet of an .xlsx workbook as rows of cells."""

import datetime
import warnings
import zipfile
from itertools import islice
from pathlib import Path
from typing import Any

from exo.config.motion import Hints
from exo.errors import ExoError, unknown
from exo.motion.reading.cells import MAX_ROWS, Row, check_size
from exo.motion.reading.columns import MAX_TITLE_ROWS, count_known, find_header
from exo.motion.reading.table import heading

MAX_UNPACKED_BYTES = 256 * 2**20


def workbook_rows(path: Path, hints: Hints) -> tuple[list[Row], str]:
    """The rows of the sheet that holds joint angles, or else the fullest, and its name."""
    import openpyxl  # slow to load, and seldom needed

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ExoError(f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES // 2**20} MB.")
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            name = _choose_sheet(path, book, hints)
            return _rows(path, book[name], MAX_ROWS), name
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
    rows = {name: _rows(path, book[name], MAX_TITLE_ROWS) for name in names}
    labels = {name: heading(own, find_header(own, hints))[0] for name, own in rows.items() if own}
    if len(with_angles := [name for name in labels if count_known(labels[name], hints) > 1]) > 1:
        raise ExoError(f"{path} has joint angles on the sheets {', '.join(with_angles)}. Choose with --motion.sheet.")
    return max(with_angles or names, key=lambda name: sum(len(row.cells) for row in rows[name]))


def _rows(path: Path, sheet: Any, most: int) -> list[Row]:
    sheet.reset_dimensions()  # the size that a sheet declares is often wrong
    rows, width = [], 0
    for line, values in enumerate(islice(sheet.values, most), start=1):
        cells = [_text(value) for value in values]
        if any(cells):
            rows.append(Row(line, cells))
            width = max(width, len(cells))
        check_size(path, cells=width * len(rows))
    return [Row(line, cells + [""] * (width - len(cells))) for line, cells in rows]


def _text(value: object) -> str:
    if isinstance(value, datetime.timedelta):
        return str(value.total_seconds())
    return "" if value is None else str(value).strip()
