"""Set a walker's mean gait cycles against the curves that were measured of a patient.

Curves run from 0 to 100% of one leg's cycle, and are named as in `Reference.measured`: `angle.knee_angle_l` in degrees,
`angle.pelvis_tilt_l` over the left leg's cycle, and `moment.knee_angle_l` in Nm/kg.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from exo.analysis.cycles import PERCENT, find_cycles, mean_and_sd, side_cycles, stack_cycles
from exo.analysis.steady import SIDES, NothingToAnalyse
from exo.config.motion import SAGITTAL

TORQUE_SOURCES = ("muscle", "passive", "exo")
"""What adds up to the net moment that inverse dynamics finds."""


def measured_curves(metadata: Mapping[str, Any]) -> pd.DataFrame:
    """Return the patient's curves from a recording's metadata. There are none unless it follows their own gait."""
    return pd.DataFrame(metadata.get("measured", {}), pd.Index(PERCENT, name="percent"), dtype=float)


def walker_curves(recording: pd.DataFrame, names: Iterable[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the walker's mean and standard deviation of each of these curves that was recorded."""
    cycles = find_cycles(recording)
    means, deviations = {}, {}
    for name in names:
        kind, _, coordinate = name.partition(".")
        if f"angle.{coordinate}" not in recording:  # the pelvis and the trunk have no side of their own
            coordinate = coordinate[:-2]
        if kind == "angle":
            columns, divisor = [f"angle.{coordinate}"], 1.0
        else:
            columns = [f"{source}_torque.{coordinate}" for source in TORQUE_SOURCES]
            divisor = recording.attrs["body_mass_kg"]
        if columns := [column for column in columns if column in recording]:
            stacked = stack_cycles(recording, columns, side_cycles(cycles, name[-1])).sum(-1) / divisor
            means[name], deviations[name] = mean_and_sd(stacked)
    percent = pd.Index(PERCENT, name="percent")
    return pd.DataFrame(means, percent), pd.DataFrame(deviations, percent)


def sagittal_errors(walker: pd.DataFrame, patient: pd.DataFrame) -> pd.DataFrame:
    """Return the RMS differences of the sagittal curves: a row for `angle` and for `moment`, where both have them.

    The columns are `left`, `right` and `overall`, each over the hip, the knee and the ankle together.
    """
    squared = ((walker - patient) ** 2).mean()
    rows = {}
    for kind in ("angle", "moment"):
        legs = {
            label: squared.reindex([f"{kind}.{joint}_{side}" for joint in SAGITTAL]) for side, label in SIDES.items()
        }
        legs["overall"] = pd.concat(legs.values())
        if legs["overall"].notna().any():
            rows[kind] = {label: np.sqrt(errors.mean()) for label, errors in legs.items()}
    return pd.DataFrame.from_dict(rows, orient="index")


def distance_from_patient(recording: pd.DataFrame, metadata: Mapping[str, Any]) -> dict[str, float] | None:
    """Return the overall `sagittal_errors` by kind, or None if nothing was measured or the walker has no gait cycle."""
    patient = measured_curves(metadata)
    if patient.columns.empty:
        return None
    try:
        walker, _ = walker_curves(recording, patient.columns)
    except NothingToAnalyse:
        return None
    return {str(kind): float(error) for kind, error in sagittal_errors(walker, patient)["overall"].items()}
