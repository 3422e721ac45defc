"""Read people's measured gait from the files that a user names, and set a walker's recording against it."""

import io
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from exo.analysis import find_cycles, mean_cycle
from exo.analysis.cycles import PERCENT, side_cycles, stack_cycles
from exo.analysis.steady import SIDES
from exo.analysis.summary import summarise
from exo.errors import reworded, unknown
from exo.evaluation.validation.gait import validate_run
from exo.evaluation.validation.trial import read_trial
from exo.files import read_text, write_json
from exo.recording.run import Run

COORDINATES = {"hip": "hip_flexion", "knee": "knee_angle", "ankle": "ankle_angle"}
"""The walker's coordinate for each joint that is compared."""
SCHWARTZ_CURVES = {"hip": "Hip Flex/Extension", "knee": "Knee Flex/Extension", "ankle": "Ankle Dorsi/Plantarflexion"}
"""The name of each joint's curve in the table of Schwartz et al. (2008)."""
SCHWARTZ_TILT = "Pelvic Ant/Posterior Tilt"
SCHWARTZ_GROUPS = ("Slow", "Free", "Fast")
"""The speeds at which their people walked."""


def read_measured(paths: Mapping[str, Path]) -> dict[str, Any]:
    """Return what each of these files or folders holds, by its name in `READERS`."""
    for name in paths:
        if name not in READERS:
            raise unknown("kind of measured gait", name, READERS)
    return {name: READERS[name](path.expanduser()) for name, path in paths.items()}


def angle_error_deg(recording: pd.DataFrame, joint: str, curves: pd.DataFrame) -> float:
    """Return the RMS difference of a right joint's mean cycle from its curve in one of Schwartz's groups.

    The hip's angle is taken less the pelvis's tilt, which laboratories measure from different zeros.
    """
    column = f"angle.{COORDINATES[joint]}_r"
    cycle = mean_cycle(recording, [column, "angle.pelvis_tilt"]).xs("mean", axis=1, level=1)
    walker, people = cycle[column], curves[SCHWARTZ_CURVES[joint]]
    if joint == "hip":
        walker = walker + cycle["angle.pelvis_tilt"]  # the walker's tilt is positive backwards
        people = people - curves[SCHWARTZ_TILT]
    error = np.interp(curves.index, PERCENT, walker) - people
    return float(np.sqrt((error**2).mean()))


def child_error_deg(recording: pd.DataFrame, child: np.ndarray) -> float:
    """Return the RMS difference of both legs' mean cycles from a child's, whose shape is (side, per cent, joint)."""
    cycles = find_cycles(recording)
    legs = []
    for side in SIDES:
        columns = [f"angle.{coordinate}_{side}" for coordinate in COORDINATES.values()]
        legs.append(stack_cycles(recording, columns, side_cycles(cycles, side)).mean(axis=0))
    return float(np.sqrt(np.mean((np.array(legs) - child) ** 2)))


def emg_correlation(run: Run, condition: str, trial: Path) -> float:
    """Return the mean correlation of the walker's activations with the EMG of a measured trial."""
    if not run.paths.summary.is_file():  # a study's evaluation writes none, and the comparison reads one
        write_json(run.paths.summary, summarise(run))
    return validate_run(run, trial, condition).measures.at["emg_r", "walker"]


def _read_schwartz(path: Path) -> dict[str, pd.DataFrame]:
    """Return each group's curves in degrees, with a row for each per cent of the cycle."""
    text = io.StringIO(read_text(path))
    names = [*SCHWARTZ_CURVES.values(), SCHWARTZ_TILT]
    groups = {}
    complaint = f"{path} is not a table of speed, quantity, name, percent and mean"
    with reworded((KeyError, NameError, ValueError), complaint):
        table = pd.read_csv(text).query("quantity == 'angle'").set_index(["speed", "name"]).sort_index()
        for group in SCHWARTZ_GROUPS:
            curves = {name: table.loc[group, name].set_index("percent")["mean"] for name in names}
            groups[group] = pd.DataFrame(curves, dtype=float)
    return groups


def _read_child(folder: Path) -> np.ndarray:
    """Return the mean cycles of a child's hips, knees and ankles in degrees, with shape (side, per cent, joint)."""
    legs = []
    with reworded((OSError, KeyError, ValueError), f"{folder} does not hold the child's angles"):
        for side, side_name in SIDES.items():
            table = pd.read_csv(folder / f"angles_{side_name}_cycle.csv")
            curves = [table[f"{coordinate}_{side}_mean"] for coordinate in COORDINATES.values()]
            legs.append([np.interp(PERCENT, table["percent"], curve) for curve in curves])
    return np.transpose(legs, (0, 2, 1)) * [1, -1, 1]  # their knee's flexion is negative


def _checked_trial(folder: Path) -> Path:
    read_trial(folder)
    return folder


READERS: dict[str, Callable[[Path], Any]] = {"angles": _read_schwartz, "child": _read_child, "trial": _checked_trial}
"""The reader of each kind of measured gait, by the name that `--measured NAME=PATH` gives it."""
