"""Compiled linear interpolation of a reference motion, at any time and between its gaits.

The motion is a table of shape (ground, gait, frame, column). Its frames are evenly spaced over one lap, which is one
pass through the motion, with both ends included. Its gaits are versions of the motion with ever longer strides. A
recorded motion has only one. Its grounds are the level and then, if it has them, a slope up and a slope down.
"""

from typing import NamedTuple

import numpy as np

from exo.compiled import compiled, inlined

LEVEL, UPHILL, DOWNHILL = range(3)
"""The grounds of a table."""
HILL_DEG = 6.0
"""How steep its two slopes are. Any other slope is in proportion to the one that goes its way."""


class TablePosition(NamedTuple):
    """A point that lies between two grounds, two gaits and two frames of a table."""

    hill: int
    """`UPHILL` or `DOWNHILL`."""
    hill_fraction: float
    """How far the point is from the level towards that ground. It is above 1 on a steeper slope."""
    gait: int
    """The index of the gait at or before the point."""
    gait_fraction: float
    """How far the point is towards the next gait, from 0 to 1."""
    frame: int
    """The index of the frame at or before the point."""
    frame_fraction: float
    """How far the point is towards the next frame, from 0 to 1."""
    whole_laps: float
    """How many laps were completed before the point."""


@inlined
def locate(table: np.ndarray, laps: float, cyclic: bool, gait: float, slope_deg: float) -> TablePosition:
    """Return the point in `table` that a time, a gait and a slope fall on.

    Args:
        table: The motion, of shape (ground, gait, frame, column).
        laps: The time, divided by the duration of a lap.
        cyclic: Whether the motion repeats. One that does not holds its first and last frames.
        gait: A fractional index among the gaits. It is clipped to those that the table has.
        slope_deg: The uphill slope. A table that has only the level takes no notice of it.
    """
    whole_laps = np.floor(laps) if cyclic else 0.0
    last_frame = table.shape[2] - 1
    exact_frame = min(laps - whole_laps, 1.0) * last_frame if laps > whole_laps else 0.0
    frame = min(int(exact_frame), last_frame - 1)
    exact_gait = min(gait, table.shape[1] - 1.0) if gait > 0 else 0.0
    hill = UPHILL if slope_deg > 0 else DOWNHILL
    hill_fraction = abs(slope_deg) / HILL_DEG if len(table) > 1 else 0.0
    gait_fraction = exact_gait - int(exact_gait)
    return TablePosition(hill, hill_fraction, int(exact_gait), gait_fraction, frame, exact_frame - frame, whole_laps)


@inlined
def between(table: np.ndarray, at: TablePosition, column: int) -> float:
    """Return one column's value at a point from `locate`, interpolated between frames, gaits and grounds."""
    value = _between_gaits(table, LEVEL, at, column)
    if at.hill_fraction:
        value = value + at.hill_fraction * (_between_gaits(table, at.hill, at, column) - value)
    return value


@inlined
def _between_gaits(table: np.ndarray, ground: int, at: TablePosition, column: int) -> float:
    value = _between_frames(table, ground, at.gait, at, column)
    if at.gait_fraction:  # it is 0 at the last gait, which has no next one to read
        value = value + at.gait_fraction * (_between_frames(table, ground, at.gait + 1, at, column) - value)
    return value


@inlined
def _between_frames(table: np.ndarray, ground: int, gait: int, at: TablePosition, column: int) -> float:
    before = table[ground, gait, at.frame, column]
    after = table[ground, gait, at.frame + 1, column]
    return before + at.frame_fraction * (after - before)


@compiled
def interpolate(
    table: np.ndarray, laps: np.ndarray, cyclic: bool, gaits: np.ndarray, slopes_deg: np.ndarray, position_columns: int
) -> np.ndarray:
    """Return the table's columns at many times, as an array of shape (time, column).

    Args:
        table: The motion, of shape (ground, gait, frame, column).
        laps: Each time, divided by the duration of a lap.
        cyclic: Whether the motion repeats.
        gaits: A fractional index among the gaits, for each time.
        slopes_deg: The uphill slope, for each time.
        position_columns: How many of the first columns are a position. Each whole lap adds its travel to these.
    """
    count, columns = len(laps), table.shape[3]
    rows = np.empty((count, columns))
    for index in range(count):
        at = locate(table, laps[index], cyclic, gaits[index], slopes_deg[index])
        for column in range(columns):
            rows[index, column] = between(table, at, column)
        start = TablePosition(at.hill, at.hill_fraction, at.gait, at.gait_fraction, 0, 0.0, 0.0)
        end = TablePosition(at.hill, at.hill_fraction, at.gait, at.gait_fraction, table.shape[2] - 2, 1.0, 0.0)
        for axis in range(position_columns):
            rows[index, axis] += at.whole_laps * (between(table, end, axis) - between(table, start, axis))

    # Numpy is several times quicker on whole columns. Writing them in the loop above would be slower than this pass.
    by_column = np.empty((columns, count))
    for column in range(columns):
        for index in range(count):
            by_column[column, index] = rows[index, column]
    return by_column.T
