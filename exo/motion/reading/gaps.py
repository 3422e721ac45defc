"""Which frames of a recording to keep, and gap filling by monotone cubic interpolation (PCHIP)."""

from collections.abc import Callable

import numpy as np
import scipy

from exo.config.motion import Hints
from exo.errors import ExoError

MIN_FRAMES = 5
MAX_GAP_S = 0.15
MAX_SECONDS = 3600

Place = Callable[[int], str]


def chosen_frames(time: np.ndarray, hints: Hints, place: Place) -> np.ndarray:
    """The indices of the frames from `hints.start` to `hints.end`."""
    kept = np.flatnonzero((time >= (hints.start or -np.inf) - 1e-9) & (time <= (hints.end or np.inf) + 1e-9))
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
    time: np.ndarray, columns: dict[str, np.ndarray], hints: Hints, place: Place, notes: list[str]
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The indices of the frames that stay, and the columns over them with no cell empty."""
    kept = chosen_frames(time, hints, place)
    kept = _without_repeats(time, np.column_stack(list(columns.values())), kept, place, notes)
    if empty := [name for name, values in columns.items() if np.isnan(values[kept]).all()]:
        if any(name.startswith(("hip_flexion", "knee")) for name in empty):
            raise ExoError(f"{place(kept[0])}: there are no values of {', '.join(empty)}, here or further down.")
        notes.append(f"Warning: left out {', '.join(empty)}, which had no values.")
    columns = {name: values for name, values in columns.items() if name not in empty}
    blanks = np.isnan(list(columns.values())).sum(axis=0)
    whole = np.flatnonzero(blanks[kept] == 0)
    if len(whole) < MIN_FRAMES:
        raise ExoError(f"{place(kept[0])}: only {len(whole)} rows have every angle, and a motion needs {MIN_FRAMES}.")
    if trimmed := len(kept) - (whole[-1] + 1 - whole[0]):
        notes.append(f"Warning: left out {trimmed} frames with empty cells at the start or the end.")
    kept = kept[whole[0] : whole[-1] + 1]
    step = float(np.median(np.diff(time[kept])))
    filled = {name: values[kept] for name, values in columns.items()}
    for name, values in filled.items():
        missing = np.isnan(values)
        have = kept[~missing]
        if (long := np.flatnonzero(np.diff(time[have]) - step > max(MAX_GAP_S, step) + 1e-9)).size:
            before, after = have[long[0]], have[long[0] + 1]
            raise ExoError(
                f"{place(before + 1)}: {name} has no values from {time[before]:g} to {time[after]:g} s, and gaps are "
                f"filled only up to {MAX_GAP_S:g} s. Keep one side of it with --motion.start or --motion.end."
            )
        if missing.any():
            values[missing] = scipy.interpolate.PchipInterpolator(time[have], values[~missing])(time[kept[missing]])
    if count := blanks[kept].sum():
        first = kept[blanks[kept] > 0][0]
        notes.append(f"Warning: filled {count} empty cells from their neighbours, the first at {place(first)}.")
    return kept, filled


def _without_repeats(
    time: np.ndarray, values: np.ndarray, kept: np.ndarray, place: Place, notes: list[str]
) -> np.ndarray:
    """A row written twice counts once. Two poses at one time are an error."""
    again = kept[1:][np.diff(time[kept]) < 1e-9]
    differ = ~np.isclose(values[again], values[again - 1], atol=1e-6, equal_nan=True).all(axis=1)
    if differ.any():
        row = again[differ][0]
        raise ExoError(
            f"{place(row)}: time stands still at {time[row]:g} while the angles change. If the times were rounded, "
            "give the rows a second with --motion.rate."
        )
    if again.size:
        notes.append(f"Warning: left out {again.size} repeated rows, the first at {place(again[0])}.")
    return np.setdiff1d(kept, again)
