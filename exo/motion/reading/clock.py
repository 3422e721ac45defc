"""Seconds from whatever a table counts in: time, milliseconds, frames, or per cent of a time-normalised cycle."""

import re
from dataclasses import replace

import numpy as np

from exo.config.motion import Hints
from exo.errors import ExoError
from exo.motion.reading.cells import Row
from exo.motion.reading.columns import named_column
from exo.motion.reading.labels import squash
from exo.motion.reading.table import Table

USUAL_STRIDE_S = 1.1

_KINDS = {
    "milliseconds": r"(elapsed)?(time|t|timestamp)?(in)?(ms|msec|millis|milliseconds)",
    "time": r"(elapsed)?(time|t|timestamp|zeit|temps|tiempo|tempo)(in)?(s|secs?|seconds)?|s|secs?|seconds",
    "percent": r"(normali[sz]ed|time)*(percent(age)?|pct|perc)?(of)?(the)?(gait)?(cycle|stride|phase|gc)?"
    r"(percent(age)?|pct|perc)?",
    "frame": r"(frames?|samples?|item|index)(number|no|nr|index)?",
}
_TIME_OF_DAY = re.compile(r"(?:[\d/.-]{8,10}[T ])?(?:(\d{1,2}):)?(\d{1,2}):(\d\d(?:[.,]\d{1,9})?)Z?")


def read_clock(table: Table, closes: bool, hints: Hints, notes: list[str]) -> tuple[np.ndarray, float]:
    """Each row's time, and how long a stride lasts if the table is over the gait cycle (else 0).

    `closes` says that the last pose is the first, with no travel recorded.
    """
    kind, index = _clock_column(table, hints)
    rate = hints.rate or table.rate
    if rate and kind != "frame":
        notes.append(f"Time: the rows are {rate:g} a second.")
        return np.arange(len(table.rows)) / rate, 0.0
    # A cycle is usually normalised to 51 or 101 rows, and its export may only number them.
    numbered = kind in ("", "frame") and not rate and (hints.stride_time or (closes and len(table.rows) in (51, 101)))
    if numbered:
        stride = _stride("the rows are taken to span", USUAL_STRIDE_S, hints, notes)
        return np.linspace(0, stride, len(table.rows)), stride
    if not kind:
        raise ExoError(
            f"{table.path} has no column of time, frames or per cent of the cycle. Name it with --motion.joints "
            "time=NAME, or give the rows a second with --motion.rate."
        )
    ticks = _ticks(table, index)
    steps = np.diff(ticks)
    step, span = float(np.median(steps[steps > 0])), ticks[-1] - ticks[0]
    unnamed_cycle = kind == "time" and closes and ticks[0] == 0 and ticks[-1] in (1, 100) and step > span / 1001
    if kind == "percent" or unnamed_cycle:
        whole = 1.0 if ticks[-1] <= 1.001 else 100.0
        usual = 1.0 if unnamed_cycle and whole == 1 else USUAL_STRIDE_S
        stride = _stride(f"{table.names[index]!r} is taken as the share of", usual, hints, notes)
        return ticks / whole * stride, stride
    if kind == "frame" and rate:
        notes.append(f"Time: frames at {rate:g} a second.")
        return (ticks - min(ticks[0], 1)) / rate, 0.0
    if kind == "frame" or (kind == "time" and step == 1):
        advice = "Give their rate with --motion.rate" + ", or if they span one cycle, --motion.stride-time" * (
            kind == "frame"
        )
        raise ExoError(f"{table.path} counts frames in {table.names[index]!r}. {advice}.")
    if kind == "milliseconds" or step > 1:
        doubt = "Time:" if kind == "milliseconds" else f"Warning: time goes up by {step:g} a row, so"
        notes.append(f"{doubt} {table.names[index]!r} is read as milliseconds.")
        ticks = ticks / 1000
    return (ticks - ticks[0] if ticks[0] > 1e6 else ticks), 0.0  # a date's worth of seconds would cost precision


def _stride(taken: str, usual: float, hints: Hints, notes: list[str]) -> float:
    said = f"{taken} a gait cycle, which lasts {hints.stride_time or usual:g} s"
    notes.append(f"Time: {said}." if hints.stride_time else f"Warning: {said}. Set it with --motion.stride-time.")
    return hints.stride_time or usual


def _clock_column(table: Table, hints: Hints) -> tuple[str, int]:
    def kind_of(name: str) -> str:
        word = squash(name.replace("%", "percent"))
        return next((kind for kind, pattern in _KINDS.items() if word and re.fullmatch(pattern, word[:60])), "")

    if named := hints.named_joints().get("time"):
        index = named_column(table, named)
        return kind_of(table.names[index]) or "time", index
    kinds = [kind_of(name) for name in table.names]
    return next(((kind, kinds.index(kind)) for kind in _KINDS if kind in kinds), ("", 0))


def _ticks(table: Table, index: int) -> np.ndarray:
    """The clock's column, which never runs backwards."""
    cells = [row.cells[index] for row in table.rows]
    if _TIME_OF_DAY.fullmatch(cells[0]):
        rows = [Row(row.line, [_in_seconds(cell)]) for row, cell in zip(table.rows, cells, strict=True)]
        ticks = replace(table, names=[table.names[index]], rows=rows).column(0)
        ticks -= ticks[0]
    else:
        ticks = table.column(index)
    if (empty := np.flatnonzero(np.isnan(ticks))).size:
        raise ExoError(f"{table.place(empty[0])}: {table.names[index]!r} is empty.")
    if (back := np.flatnonzero(np.diff(ticks) < 0)).size:
        row = back[0] + 1
        raise ExoError(f"{table.place(row)}: time runs backwards, from {cells[row - 1]} to {cells[row]}.")
    if ticks[-1] == ticks[0]:
        raise ExoError(f"{table.place(-1)}: time stands still, at {cells[0]}, from the first row to the last.")
    return ticks


def _in_seconds(cell: str) -> str:
    parts = _TIME_OF_DAY.fullmatch(cell)
    return str(int(parts[1] or 0) * 3600 + int(parts[2]) * 60 + float(parts[3].replace(",", "."))) if parts else cell
