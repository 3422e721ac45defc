"""Joint kinematics: range of motion, error against the reference, and the Gait Profile Score."""

from typing import Any

import numpy as np
import pandas as pd

from exo.analysis.cycles import find_cycles, side_cycles, stack_cycles
from exo.analysis.steady import SIDES, leg_of, names_under, steady_mask
from exo.analysis.strides import symmetry_index

PELVIS = ("pelvis_tilt", "pelvis_list", "pelvis_rotation")
LEG = ("hip_flexion", "hip_adduction", "hip_rotation", "knee_angle", "ankle_angle")


def range_of_motion(recording: pd.DataFrame, cycles: pd.DataFrame | None = None) -> pd.DataFrame:
    """A row a coordinate: the means over its leg's cycles of each one's least and greatest angle, and their distance.

    `symmetry_percent` compares the left range with the right, and stands in both rows.
    """
    cycles = find_cycles(recording) if cycles is None else cycles
    rows: dict[str, np.ndarray] = {}
    coordinates = names_under(recording, "angle")
    for side in SIDES:
        own = [name for name in coordinates if leg_of(name) == side]
        angles = stack_cycles(recording, [f"angle.{name}" for name in own], side_cycles(cycles, side))
        low, high = angles.min(1).mean(0), angles.max(1).mean(0)
        rows |= dict(zip(own, np.column_stack([low, high, high - low]), strict=True))
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["min_deg", "max_deg", "range_deg"]).loc[coordinates]
    joints = table.index.str.replace(r"_[lr]$", "", regex=True)
    left, right = (table["range_deg"].reindex(joints + f"_{side}").set_axis(table.index) for side in SIDES)
    return table.assign(symmetry_percent=symmetry_index(left, right)).rename_axis("coordinate")


def tracking_errors(recording: pd.DataFrame) -> pd.DataFrame:
    """A row a coordinate: RMS, peak and mean of angle minus reference, and their correlation (NaN if one is still)."""
    counts, rows = steady_mask(recording), {}
    for name in names_under(recording, "reference"):
        angle, wanted = (recording[f"{kind}.{name}"].to_numpy(float)[counts] for kind in ("angle", "reference"))
        error = _wrapped(angle - wanted)
        rows[name] = rms(error), np.abs(error).max(), error.mean(), correlation(wanted + error, wanted)
    columns = ["rms_deg", "peak_deg", "bias_deg", "correlation"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("coordinate")


def gait_profile(
    recording: pd.DataFrame, cycles: pd.DataFrame | None = None, norm: pd.DataFrame | None = None
) -> pd.DataFrame:
    """The Gait Profile Score of Baker et al. (2009) in the last row, under each angle's Gait Variable Score. Degrees.

    The norm is the reference at the same instant, or the mean cycle of the recording `norm`. Columns are `left`,
    `right` and `overall`, which counts the pelvis once. Foot progression is not recorded, and is left out.
    """
    cycles = find_cycles(recording) if cycles is None else cycles
    scores = {}
    for side, label in SIDES.items():
        coordinates = {name: name for name in PELVIS} | {name: f"{name}_{side}" for name in LEG}
        coordinates = {
            variable: name
            for variable, name in coordinates.items()
            if f"angle.{name}" in recording
            and (f"reference.{name}" in recording if norm is None else f"angle.{name}" in norm)
        }
        angles, own = [f"angle.{name}" for name in coordinates.values()], side_cycles(cycles, side)
        if norm is None:
            wanted = stack_cycles(recording, [f"reference.{name}" for name in coordinates.values()], own)
        else:
            wanted = stack_cycles(norm, angles, side_cycles(find_cycles(norm), side)).mean(0)
        error = _wrapped(stack_cycles(recording, angles, own) - wanted)[:, ::2]  # the score is defined on 51 points
        scores[label] = pd.Series(rms(error, axis=1).mean(0), list(coordinates))
    table = pd.DataFrame(scores)
    of_pelvis = table.index.isin(PELVIS)
    table["overall"] = rms(table, axis=1).mask(of_pelvis, table["left"])
    overall = rms(pd.concat([table["left"], table["right"][~of_pelvis]]))
    table.loc["gait_profile_score"] = rms(table["left"]), rms(table["right"]), overall
    return table.rename_axis("variable")


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Pearson's r, or NaN if either is constant."""
    return float(np.corrcoef(first, second)[0, 1]) if min(np.ptp(first), np.ptp(second)) > 1e-6 else np.nan


def rms(values: Any, axis: int = 0) -> Any:
    """The root mean square of an array, or of a table without its NaNs."""
    return np.sqrt((values**2).mean(axis=axis))


def _wrapped(degrees: np.ndarray) -> np.ndarray:
    return (degrees + 180) % 360 - 180
