"""Work out the time in seconds of each row of a table.

A table's clock is the column that counts its rows. It may count in seconds, milliseconds, times of day, frames, or per
cent of the gait cycle. A table of one cycle may have no clock at all.
"""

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
"""How long a gait cycle is taken to last, where the file does not say."""
NORMALISED_ROW_COUNTS = (51, 101)
"""The numbers of rows to which labs usually resample one cycle."""
MAX_CYCLE_ROWS = 1001
"""A column called time that runs from 0 to 1, or to 100, is a share of the cycle only if it has about this few rows."""
MAX_FRACTION = 1.001
"""A share of the cycle that ends no higher than this is a fraction, and otherwise a percentage."""
TIMESTAMP_S = 1e6
"""A clock that starts later than this holds a date. It is restarted at 0, since the date would cost precision."""

_CLOCK_LABELS = {
    "milliseconds": r"(elapsed)?(time|t|timestamp)?(in)?(ms|msec|millis|milliseconds)",
    "time": r"(elapsed)?(time|t|timestamp|zeit|temps|tiempo|tempo)(in)?(s|secs?|seconds)?|s|secs?|seconds",
    "percent": r"(normali[sz]ed|time)*(percent(age)?|pct|perc)?(of)?(the)?(gait)?(cycle|stride|phase|gc)?"
    r"(percent(age)?|pct|perc)?",
    "frame": r"(frames?|samples?|item|index)(number|no|nr|index)?",
}
"""Each kind of clock, best first, and the pattern that its label matches once all but letters and digits are gone."""
_TIME_OF_DAY = re.compile(r"(?:[\d/.-]{8,10}[T ])?(?:(\d{1,2}):)?(\d{1,2}):(\d\d(?:[.,]\d{1,9})?)Z?")
"""A time such as `2024-05-01 14:03:07.25` or `03:07,25`. Its groups are the hours, the minutes and the seconds."""


def read_clock(table: Table, is_closed_cycle: bool, hints: Hints, notes: list[str]) -> tuple[np.ndarray, float]:
    """Return each row's time in seconds, and the seconds in a stride if the table is over the gait cycle, or else 0.

    Args:
        table: The table of angles.
        is_closed_cycle: Whether its legs go once round and end as they began, with no travel recorded.
        hints: The user's choices, which may name the clock, or give a rate or a stride's duration.
        notes: The list to which what was decided is appended, for the user.
    """
    kind, index = _find_clock(table, hints)
    row_count = len(table.rows)
    rate = hints.rate or table.rate
    if rate and kind != "frame":
        notes.append(f"Time: the rows are {rate:g} a second.")
        return np.arange(row_count) / rate, 0.0
    has_no_times = kind in ("", "frame") and not rate
    if has_no_times and (hints.stride_time or (is_closed_cycle and row_count in NORMALISED_ROW_COUNTS)):
        stride_s = _stride_seconds("the rows are taken to span", USUAL_STRIDE_S, hints, notes)
        return np.linspace(0, stride_s, row_count), stride_s
    if not kind:
        raise ExoError(
            f"{table.path} has no column of time, frames or per cent of the cycle. Name it with --motion.joints "
            "time=NAME, or give the rows a second with --motion.rate."
        )

    label = table.names[index]
    ticks = _read_ticks(table, index)
    steps = np.diff(ticks)
    step = float(np.median(steps[steps > 0]))
    runs_like_a_share = ticks[0] == 0 and ticks[-1] in (1, 100) and step > ticks[-1] / MAX_CYCLE_ROWS
    is_cycle_called_time = kind == "time" and is_closed_cycle and runs_like_a_share
    if kind == "percent" or is_cycle_called_time:
        full_cycle = 1.0 if ticks[-1] <= MAX_FRACTION else 100.0
        # A time from 0 to 1 may truly be in seconds, so it keeps that duration.
        default_s = 1.0 if is_cycle_called_time and full_cycle == 1 else USUAL_STRIDE_S
        stride_s = _stride_seconds(f"{label!r} is taken as the share of", default_s, hints, notes)
        return ticks / full_cycle * stride_s, stride_s
    if kind == "frame" and rate:
        notes.append(f"Time: frames at {rate:g} a second.")
        return (ticks - min(ticks[0], 1)) / rate, 0.0  # frames are counted from 0 or from 1
    if kind == "frame" or (kind == "time" and step == 1):
        advice = "Give their rate with --motion.rate"
        if kind == "frame":
            advice += ", or if they span one cycle, --motion.stride-time"
        raise ExoError(f"{table.path} counts frames in {label!r}. {advice}.")
    if kind == "milliseconds":
        notes.append(f"Time: {label!r} is read as milliseconds.")
        ticks = ticks / 1000
    elif step > 1:
        notes.append(f"Warning: time goes up by {step:g} a row, so {label!r} is read as milliseconds.")
        ticks = ticks / 1000
    if ticks[0] > TIMESTAMP_S:
        ticks = ticks - ticks[0]
    return ticks, 0.0


def _stride_seconds(sentence_start: str, default_s: float, hints: Hints, notes: list[str]) -> float:
    """Return the duration of a stride that the user gave, or else `default_s` with a warning."""
    seconds = hints.stride_time or default_s
    sentence = f"{sentence_start} a gait cycle, which lasts {seconds:g} s"
    if hints.stride_time:
        notes.append(f"Time: {sentence}.")
    else:
        notes.append(f"Warning: {sentence}. Set it with --motion.stride-time.")
    return seconds


def _find_clock(table: Table, hints: Hints) -> tuple[str, int]:
    """Return the kind of the table's clock and its column. The kind is empty if there is none."""
    chosen_label = hints.named_joints().get("time")
    if chosen_label:
        index = named_column(table, chosen_label)
        return _clock_kind(table.names[index]) or "time", index
    kinds = [_clock_kind(name) for name in table.names]
    for kind in _CLOCK_LABELS:
        if kind in kinds:
            return kind, kinds.index(kind)
    return "", 0


def _clock_kind(label: str) -> str:
    """Return the kind of clock that a label names, or an empty string if it names none."""
    letters = squash(label.replace("%", "percent"))[:60]
    for kind, pattern in _CLOCK_LABELS.items():
        if letters and re.fullmatch(pattern, letters):
            return kind
    return ""


def _read_ticks(table: Table, index: int) -> np.ndarray:
    """Return the clock's column in its own unit. It must have no empty cell, must advance, and must never go back."""
    cells = table.cells(index)
    if _TIME_OF_DAY.fullmatch(cells[0]):
        rows = [Row(row.line, (_time_of_day_in_seconds(row.cells[index]),)) for row in table.rows]
        ticks = replace(table, names=[table.names[index]], rows=rows).column(0)
        ticks -= ticks[0]
    else:
        ticks = table.column(index)
    empty_rows = np.flatnonzero(np.isnan(ticks))
    if empty_rows.size:
        raise ExoError(f"{table.place(empty_rows[0])}: {table.names[index]!r} is empty.")
    backward_steps = np.flatnonzero(np.diff(ticks) < 0)
    if backward_steps.size:
        row = backward_steps[0] + 1
        raise ExoError(f"{table.place(row)}: time runs backwards, from {cells[row - 1]} to {cells[row]}.")
    if ticks[-1] == ticks[0]:
        raise ExoError(f"{table.place(-1)}: time stands still, at {cells[0]}, from the first row to the last.")
    return ticks


def _time_of_day_in_seconds(cell: str) -> str:
    """Return the cell rewritten as seconds since midnight, or unchanged if it is no time of day."""
    match = _TIME_OF_DAY.fullmatch(cell)
    if not match:
        return cell
    hours, minutes, seconds = match.groups(default="0")
    return str(int(hours) * 3600 + int(minutes) * 60 + float(seconds.replace(",", ".")))
