"""Reading a table that spans one lap of a motion, at any time."""

import numpy as np

from exo.compiled import compiled, inlined


@inlined
def locate(table: np.ndarray, laps: float, cyclic: bool) -> tuple[int, float, float]:
    """The row before this moment, the share of the way to the next, and the whole laps behind it."""
    whole, last = np.floor(laps) if cyclic else 0.0, len(table) - 1
    place = min(laps - whole, 1.0) * last if laps > whole else 0.0
    row = min(int(place), last - 1)
    return row, place - row, whole


@inlined
def between(table: np.ndarray, row: int, share: float, column: int) -> float:
    return table[row, column] + share * (table[row + 1, column] - table[row, column])


@compiled
def interpolate(table: np.ndarray, laps: np.ndarray, cyclic: bool, axes: int) -> np.ndarray:
    """The table's first `axes` columns are a position, which each lap carries on."""
    rows = np.empty((table.shape[1], len(laps))).T  # numpy is several times quicker on whole columns
    for index in range(len(laps)):
        row, share, whole = locate(table, laps[index], cyclic)
        for column in range(table.shape[1]):
            rows[index, column] = between(table, row, share, column)
        for axis in range(axes):
            rows[index, axis] += whole * (table[-1, axis] - table[0, axis])
    return rows
