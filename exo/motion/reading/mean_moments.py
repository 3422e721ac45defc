"""Read the joint moments that were measured with a person's mean curves.

They are in the file whose name is that of the angles with `moment` for `angle`. Failing that, they are taken from one
of OpenSim's trials in the same folder, such as `walk_IK.mot` with `walk_IK_ID.sto`, if a stride of it has those angles.
"""

import re
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from exo.body.body import other_side, sideless
from exo.config.motion import LEG_ANGLES, SAGITTAL, Hints
from exo.errors import ExoError, reworded
from exo.motion.motion import Motion
from exo.motion.reading.clock import read_clock
from exo.motion.reading.columns import choose_columns
from exo.motion.reading.formats import read_motion, read_table
from exo.motion.reading.labels import squash
from exo.motion.reading.mean_curves import (
    PERCENT,
    SIDE_WORDS,
    Curves,
    angle_files,
    in_the_same_case,
    landing_of,
    later,
)

MOST_NM_KG = 5
"""A leg whose largest moment is below this has them for each kg."""
MOST_NM = 500
"""One whose largest is above this has them in Nmm for each kg, as Vicon gives them."""
SAME_WALK_RAD = np.radians(5)
"""A trial's stride is of the same walk as the mean curves if its angles are within this of them, RMS."""
STRIDES_S = np.arange(0.6, 2.0, 0.01)
"""The durations at which such a stride is looked for."""
MOST_STARTS = 500
"""It is looked for from at most so many moments of the trial."""
LATE_STANCE = slice(30, 50)
"""The per cents of its own cycle in which an ankle always bears a load."""
SWING = slice(78, 98)
"""Those in which it bears none."""
_MOMENT_WORDS = re.compile(r"moments?|torques?|\(?\bN[ .*·]?mm?\b(\s*/\s*kg)?\)?", re.IGNORECASE)


def read_moments(path: Path, angles: dict[str, Curves], mass_kg: float, hints: Hints, notes: list[str]) -> Curves:
    """Return each measured moment in Nm/kg, over its own leg's cycle, by its coordinate. There may be none.

    Args:
        path: The file or the folder that the angles were read from.
        angles: What `read_gait` gave for each side.
        mass_kg: The person's.
        hints: What the user says about the files of angles.
        notes: A list to which what was decided is appended.
    """
    files = angle_files(path)
    moments: Curves = {}
    try:
        for side in angles:
            own_file = files[side] if len(files) == 2 else next(iter(files.values()))
            moments |= _moments_of_leg(own_file, angles, side, len(files) == 2, mass_kg, hints, notes)
    except ExoError as error:
        notes.append(f"Warning: the moments are left out. {error}")
        return {}
    return moments


def _moments_of_leg(
    angle_file: Path,
    angles: dict[str, Curves],
    side: str,
    is_of_a_pair: bool,
    mass_kg: float,
    hints: Hints,
    notes: list[str],
) -> Curves:
    """Return one leg's part of `read_moments`. `is_of_a_pair` says whether each leg has a file of its own."""
    if moment_file := _beside(angle_file):
        times, values = _read_leg(moment_file, side, hints)
        stride = times[[0, -1]]
        if not values and (is_of_a_pair or len(_knees(read_motion(angle_file, hints).angles)) == 1):
            _, of_other = _read_leg(moment_file, "r" if side == "l" else "l", hints)  # its one leg stands for this
            values = {other_side(name): column for name, column in of_other.items()}
    elif trial := _matching_trial(angle_file.parent, angles[side], side):
        angle_file, moment_file, stride = trial
        hints = Hints()
        times, values = _read_leg(moment_file, side, hints)
    else:
        return {}
    if f"ankle_angle_{side}" not in values:
        notes.append(f"Warning: {moment_file.name} lacks the {SIDE_WORDS[side]} ankle, so that leg's are left out.")
        return {}
    over_the_cycle = np.interp(PERCENT, [0, 100], stride)
    curves = {name: np.interp(over_the_cycle, times, column) for name, column in values.items()}
    if not is_of_a_pair and _is_over_the_other_legs_cycle(curves[f"ankle_angle_{side}"]):
        curves = {name: later(curve, -landing_of(angles, side)) for name, curve in curves.items()}
    return _in_our_terms(curves, side, mass_kg, _sign_of_flexion(angle_file, hints), moment_file, notes)


def _knees(angles: Curves) -> list[str]:
    return [name for name in angles if name.startswith("knee")]


def _is_over_the_other_legs_cycle(ankle_moment: np.ndarray) -> bool:
    """Return whether an ankle is loaded more where its own cycle would have it swing than where it would push off."""
    return bool(np.abs(ankle_moment[SWING]).mean() > np.abs(ankle_moment[LATE_STANCE]).mean())


def _beside(angle_file: Path) -> Path | None:
    match = re.search("angle", angle_file.stem, re.IGNORECASE)
    file = angle_file.with_stem(in_the_same_case(angle_file.stem, match, "moment")) if match else None
    return file if file and file.is_file() else None


def _read_leg(file: Path, side: str, hints: Hints) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return a table's times, and whichever of one leg's moments it has, in its own unit and signs."""
    table = read_table(file, hints)
    table = replace(table, names=[_MOMENT_WORDS.sub("", name) for name in table.names])
    named = {squash(name) for name in table.names}
    hints = replace(hints, joints=tuple(pair for pair in hints.joints if squash(pair.partition("=")[2]) in named))
    with reworded(ExoError, f"{file.name} needs a hip, a knee and an ankle, labelled as the angles are"):
        columns = choose_columns(table, hints, [])
    times, _ = read_clock(table, True, hints, [])
    values = {}
    for name, column in columns.items():
        if name.endswith(f"_{side}") and sideless(name) in LEG_ANGLES:
            values[name] = column.sign * table.column(column.position)
            if np.isnan(values[name]).any():
                raise ExoError(f"{file} has an empty cell under {table.names[column.position]}.")
    return times, values


def _sign_of_flexion(angle_file: Path, hints: Hints) -> float:
    """Return the sign that a bent knee has in a file of angles, and so a flexing moment beside it."""
    table = read_table(angle_file, hints)
    knee = next(column for name, column in choose_columns(table, hints, []).items() if name.startswith("knee"))
    return float(np.sign(np.nanmean(knee.sign * table.column(knee.position))))


def _in_our_terms(curves: Curves, side: str, mass_kg: float, knee_sign: float, file: Path, notes: list[str]) -> Curves:
    """Return one leg's moments in Nm/kg, and turned over if the file has those of the extensors positive.

    If not, they have the angles' signs, and `knee_sign` is that of a bent knee there.
    """
    largest = max(np.abs(curve).max() for curve in curves.values())
    if largest < MOST_NM_KG:
        unit, scale = "Nm/kg", 1.0
    elif largest < MOST_NM:
        unit, scale = f"Nm for {mass_kg:.1f} kg", 1 / mass_kg
    else:
        unit, scale = "Nmm/kg", 1e-3
    signs = "the angles' signs"
    if curves[f"ankle_angle_{side}"].mean() > 0:  # over a stride, the calf always outweighs the shin
        signs, scale, knee_sign = "extension and plantarflexion positive", -scale, 1
    notes.append(f"Moments: the {SIDE_WORDS[side]} leg's from {file.name}, in {unit}, with {signs}.")
    return {name: scale * (knee_sign if name.startswith("knee") else 1) * curve for name, curve in curves.items()}


def _matching_trial(folder: Path, angles: Curves, side: str) -> tuple[Path, Path, np.ndarray] | None:
    """Return the files of angles and of moments, and the stride's two times, of the trial most like these curves."""
    best, least_error = None, SAME_WALK_RAD
    for angle_file, moment_file in product(sorted(folder.glob("[!.]*.mot")), sorted(folder.glob("[!.]*.sto"))):
        if re.fullmatch(f"{re.escape(angle_file.stem)}[_-]?id", moment_file.stem, re.IGNORECASE):
            error, stride = _nearest_stride(read_motion(angle_file), angles, side)
            if error < least_error:
                best, least_error = (angle_file, moment_file, stride), error
    return best


def _nearest_stride(trial: Motion, angles: Curves, side: str) -> tuple[float, np.ndarray]:
    """Return the RMS radians between one leg's mean curves and the stride of a trial most like them, and its times."""
    names = [name for joint in SAGITTAL if (name := f"{joint}_{side}") in angles and name in trial.angles]
    starts, durations = np.meshgrid(trial.time[:: 1 + len(trial.time) // MOST_STARTS], STRIDES_S)
    fits = starts + durations <= trial.time[-1]
    if not names or not fits.any():
        return np.inf, np.zeros(2)
    times = starts[fits, None] + durations[fits, None] * PERCENT / 100
    squared = np.mean(
        [(np.interp(times, trial.time, trial.angles[name]) - angles[name]) ** 2 for name in names], (0, 2)
    )
    return float(np.sqrt(squared.min())), times[squared.argmin(), [0, -1]]
