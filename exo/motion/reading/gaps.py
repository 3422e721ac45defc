"""Choose which frames of a recording to keep, and fill the gaps that empty cells leave in them.

A short gap is filled by monotone cubic interpolation (PCHIP), which does not overshoot. A long one is an error.
"""

from collections.abc import Callable

import numpy as np
import scipy

from exo.config.motion import Hints
from exo.errors import ExoError

MIN_FRAMES = 5
"""The fewest frames that a motion may have."""
MAX_GAP_S = 0.15
"""The longest gap that is filled, unless it is only one frame."""
MAX_SECONDS = 3600
"""The longest motion that is accepted."""
TIME_TOLERANCE_S = 1e-9
"""Times that are closer than this are the same."""
REPEAT_TOLERANCE = 1e-6
"""A row repeats the one before it if their values are this close, in the file's unit."""

PlaceOfFrame = Callable[[int], str]
"""A function that gives the file and the line of a frame, for a message."""


def chosen_frames(time: np.ndarray, hints: Hints, place: PlaceOfFrame) -> np.ndarray:
    """Return the indices of the frames whose `time` in seconds lies from `hints.start` to `hints.end`, where set."""
    start = hints.start or -np.inf
    end = hints.end or np.inf
    kept = np.flatnonzero((time >= start - TIME_TOLERANCE_S) & (time <= end + TIME_TOLERANCE_S))
    if len(kept) < MIN_FRAMES <= len(time):
        raise ExoError(
            f"--motion.start and --motion.end leave {len(kept)} frames of a motion that runs from {time[0]:g} to "
            f"{time[-1]:g} s. It needs {MIN_FRAMES}."
        )
    if len(kept) < MIN_FRAMES:
        raise ExoError(f"{place(-1)}: the file ends after {len(kept)} frames, and a motion needs {MIN_FRAMES}.")
    if time[kept[-1]] - time[kept[0]] > MAX_SECONDS:
        raise ExoError(
            f"{place(kept[-1])}: at {time[kept[-1]]:g} s, the motion is past the limit of {MAX_SECONDS} s. Check "
            "the unit of time, or choose a part with --motion.end."
        )
    return kept


def without_gaps(
    time: np.ndarray, columns: dict[str, np.ndarray], hints: Hints, place: PlaceOfFrame, notes: list[str]
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Drop repeated rows, empty columns and incomplete rows at either end, and fill the empty cells that remain.

    Args:
        time: The seconds of every row in the file.
        columns: Each coordinate's value in every row, with NaN for an empty cell.
        hints: The user's choices, of which `start` and `end` choose the rows.
        place: Gives the file and the line of a row.
        notes: The list to which a warning about each repair is appended.

    Returns:
        The indices of the rows that are kept, and the columns over those rows, with no NaN.
    """
    kept = chosen_frames(time, hints, place)
    kept = _without_repeats(time, np.column_stack(list(columns.values())), kept, place, notes)
    empty = [name for name, values in columns.items() if np.isnan(values[kept]).all()]
    if empty:
        if any(name.startswith(("hip_flexion", "knee")) for name in empty):
            raise ExoError(f"{place(kept[0])}: there are no values of {', '.join(empty)}, here or further down.")
        notes.append(f"Warning: left out {', '.join(empty)}, which had no values.")
    columns = {name: values for name, values in columns.items() if name not in empty}

    blanks_per_row = np.isnan(list(columns.values())).sum(axis=0)
    complete = np.flatnonzero(blanks_per_row[kept] == 0)
    if len(complete) < MIN_FRAMES:
        raise ExoError(
            f"{place(kept[0])}: only {len(complete)} rows have every angle, and a motion needs {MIN_FRAMES}."
        )
    trimmed = kept[complete[0] : complete[-1] + 1]
    if len(trimmed) < len(kept):
        notes.append(f"Warning: left out {len(kept) - len(trimmed)} frames with empty cells at the start or the end.")
    kept = trimmed

    filled = {name: _filled_column(name, time, values, kept, place) for name, values in columns.items()}
    filled_count = blanks_per_row[kept].sum()
    if filled_count:
        first = kept[blanks_per_row[kept] > 0][0]
        notes.append(f"Warning: filled {filled_count} empty cells from their neighbours, the first at {place(first)}.")
    return kept, filled


def _filled_column(
    name: str, time: np.ndarray, column: np.ndarray, kept: np.ndarray, place: PlaceOfFrame
) -> np.ndarray:
    """Return a column's values in the `kept` rows, with its empty cells interpolated. Refuse a gap that is too long."""
    values = column[kept]
    is_missing = np.isnan(values)
    present = kept[~is_missing]
    step = float(np.median(np.diff(time[kept])))
    long_gaps = np.flatnonzero(np.diff(time[present]) - step > max(MAX_GAP_S, step) + TIME_TOLERANCE_S)
    if long_gaps.size:
        before = present[long_gaps[0]]
        after = present[long_gaps[0] + 1]
        raise ExoError(
            f"{place(before + 1)}: {name} has no values from {time[before]:g} to {time[after]:g} s, and gaps are "
            f"filled only up to {MAX_GAP_S:g} s. Keep one side of it with --motion.start or --motion.end."
        )
    if is_missing.any():
        curve = scipy.interpolate.PchipInterpolator(time[present], values[~is_missing])
        values[is_missing] = curve(time[kept[is_missing]])
    return values


def _without_repeats(
    time: np.ndarray, values: np.ndarray, kept: np.ndarray, place: PlaceOfFrame, notes: list[str]
) -> np.ndarray:
    """Return `kept` less the rows that were written twice. Two different poses at one time are an error."""
    repeats = kept[1:][np.diff(time[kept]) < TIME_TOLERANCE_S]
    differs = ~np.isclose(values[repeats], values[repeats - 1], atol=REPEAT_TOLERANCE, equal_nan=True).all(axis=1)
    if differs.any():
        row = repeats[differs][0]
        raise ExoError(
            f"{place(row)}: time stands still at {time[row]:g} while the angles change. If the times were rounded, "
            "give the rows a second with --motion.rate."
        )
    if repeats.size:
        notes.append(f"Warning: left out {repeats.size} repeated rows, the first at {place(repeats[0])}.")
    return np.setdiff1d(kept, repeats)
