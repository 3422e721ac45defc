"""Measure joint kinematics: range of motion, error against the reference motion, and the Gait Profile Score.

A coordinate is one angle of the body, such as `knee_angle_l`. The reference is the motion that the walker was shown.
"""

import numpy as np
import pandas as pd

from exo.analysis.arithmetic import correlation, rms
from exo.analysis.cycles import PELVIS_ANGLES, find_cycles, side_cycles, stack_cycles
from exo.analysis.heading import PELVIS, direction_of, pelvis_angles_along, wrapped
from exo.analysis.leg import LegCycles
from exo.analysis.steady import SIDES, leg_of, names_under, steady_mask
from exo.analysis.strides import symmetry_index
from exo.config.motion import LEG_ANGLES, PASSIVE_JOINTS

SHORTEST_WALK_M = 0.5
"""An episode that ends no further than this from where it began has no direction of its own."""
PROFILE_POINTS = 51
"""The number of points of the gait cycle on which the Gait Profile Score is defined: one every 2%."""


def range_of_motion(recording: pd.DataFrame, cycles: pd.DataFrame | None = None) -> pd.DataFrame:
    """Return each coordinate's range of motion, as a mean over the gait cycles of its leg.

    Returns:
        A row for each coordinate. `min_deg` and `max_deg` are the means of each cycle's least and greatest angle, and
        `range_deg` is their distance. `symmetry_percent` compares the left range with the right, and is in both rows.
    """
    if cycles is None:
        cycles = find_cycles(recording)
    coordinates = names_under(recording, "angle")
    rows = {}
    for side in SIDES:
        names = [name for name in coordinates if leg_of(name) == side]
        angles = stack_cycles(recording, [f"angle.{name}" for name in names], side_cycles(cycles, side))
        for name, least, greatest in zip(names, angles.min(1).mean(0), angles.max(1).mean(0), strict=True):
            rows[name] = (least, greatest, greatest - least)
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["min_deg", "max_deg", "range_deg"]).loc[coordinates]

    without_side = table.index.str.replace(r"_[lr]$", "", regex=True)
    left = table["range_deg"].reindex(without_side + "_l").set_axis(table.index)
    right = table["range_deg"].reindex(without_side + "_r").set_axis(table.index)
    return table.assign(symmetry_percent=symmetry_index(left, right)).rename_axis("coordinate")


def tracking_errors(recording: pd.DataFrame) -> pd.DataFrame:
    """Return how far each coordinate was from the reference during steady walking.

    In a cyclic gait, the pelvis's angles are measured from the direction in which each episode went.

    Returns:
        A row for each coordinate. `rms_deg`, `peak_deg` and `bias_deg` are the RMS, the greatest size and the mean of
        angle less reference. `correlation` is Pearson's r between the two, or NaN if either is still.
    """
    steady = steady_mask(recording)
    pelvis_angles = _pelvis_along_the_walk(recording, steady)
    rows = {}
    for name in names_under(recording, "reference"):
        if name.startswith(PASSIVE_JOINTS):  # nothing makes it follow
            continue
        angle = pelvis_angles.get(name, recording[f"angle.{name}"].to_numpy(float)[steady])
        reference = recording[f"reference.{name}"].to_numpy(float)[steady]
        error = wrapped(angle - reference)
        rows[name] = (rms(error), np.abs(error).max(), error.mean(), correlation(reference + error, reference))
    columns = ["rms_deg", "peak_deg", "bias_deg", "correlation"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("coordinate")


def _pelvis_along_the_walk(recording: pd.DataFrame, steady: np.ndarray) -> dict[str, np.ndarray]:
    """Return the pelvis's angles in the steady rows, by name, with each episode's direction of travel as forward.

    The result is empty for a clip, whose turns are part of the motion.
    """
    columns = ["episode", "pelvis.x", "pelvis.y", *PELVIS_ANGLES]
    if not (recording.attrs.get("cyclic", True) and set(columns).issubset(recording)):
        return {}
    rows = recording.loc[steady, columns]
    positions = rows.groupby("episode")[["pelvis.x", "pelvis.y"]]
    travel = (positions.transform("last") - positions.transform("first")).to_numpy(float)
    directions = np.where(np.linalg.norm(travel, axis=1) > SHORTEST_WALK_M, direction_of(travel), 0)
    angles = pelvis_angles_along(directions, rows[PELVIS_ANGLES].to_numpy(float))
    return dict(zip(PELVIS, angles.T, strict=True))


def gait_profile(
    recording: pd.DataFrame, cycles: pd.DataFrame | None = None, norm: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Return the Gait Profile Score of Baker et al. (2009), and the Gait Variable Scores that it is made of.

    A variable's score is the RMS distance of its curve from the norm's, and the profile score is the RMS of those. A
    variable that the recording or the norm lacks is left out. The pelvis and the foot are measured from each stride's
    direction.

    Args:
        recording: What `run.recording(condition)` returns.
        cycles: The rows of `find_cycles` to use. By default, all are used.
        norm: A recording whose mean cycle is the norm. By default, the norm is the reference at the same instant.

    Returns:
        A row for each variable and then the row `gait_profile_score`, in degrees. The columns are `left`, `right`
        and `overall`, which counts the pelvis once.
    """
    if cycles is None:
        cycles = find_cycles(recording)
    norm_cycles = cycles if norm is None or norm is recording else find_cycles(norm)
    scores = {}
    for side, label in SIDES.items():
        leg = LegCycles(recording, cycles, side)
        if norm is None:
            norm_curves = _profile_curves(leg, of_reference=True)
        else:
            norm_leg = LegCycles(norm, norm_cycles, side)
            norm_curves = {name: curves.mean(0) for name, curves in _profile_curves(norm_leg).items()}
        variable_scores = {
            name: rms(wrapped(curves - norm_curves[name]), axis=1).mean()
            for name, curves in _profile_curves(leg).items()
            if name in norm_curves
        }
        scores[label] = pd.Series(variable_scores, dtype=float)

    table = pd.DataFrame(scores)
    of_pelvis = table.index.isin(PELVIS)
    table["overall"] = rms(table, axis=1).mask(of_pelvis, table["left"])
    overall = rms(pd.concat([table["left"], table["right"][~of_pelvis]]))
    table.loc["gait_profile_score"] = (rms(table["left"]), rms(table["right"]), overall)
    return table.rename_axis("variable")


def _profile_curves(leg: LegCycles, of_reference: bool = False) -> dict[str, np.ndarray]:
    """Return each recorded variable of the Gait Profile Score, in degrees, with shape (cycles, PROFILE_POINTS)."""
    prefix = "reference" if of_reference else "angle"
    foot = "reference_foot" if of_reference else "foot"
    columns = {name: f"{prefix}.{name}" for name in PELVIS}
    columns |= {name: f"{prefix}.{name}_{leg.side}" for name in LEG_ANGLES}
    columns["foot_progression"] = f"heading.{foot}_{leg.side}"
    recorded = {name: column for name, column in columns.items() if column in leg.recording}

    times = leg.times("start", "end", PROFILE_POINTS)
    curves = dict(zip(recorded, leg.curves(times, *recorded.values()), strict=True))
    if "foot_progression" in curves:
        curves["foot_progression"] *= leg.outward_sign  # so that toe-out is positive on both sides
    return curves
