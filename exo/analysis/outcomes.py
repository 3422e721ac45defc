"""Gather the outcomes that a gait clinic reports, by side: measures of the strides, clinical signs and gait profile.

`clinical_outcomes` gives them for one recording. The rest of this file gives them for every condition and training
seed of a run, as `summary.json` holds them under `clinical`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from exo.analysis.arithmetic import finite_or_none
from exo.analysis.cycles import find_cycles, side_cycles
from exo.analysis.excerpt import Excerpt
from exo.analysis.kinematics import gait_profile
from exo.analysis.signs import clinical_signs
from exo.analysis.steady import SIDES, NothingToAnalyse
from exo.analysis.strides import spatiotemporal, symmetry_index
from exo.recording.run import Run

STRIDE_OUTCOMES = ["speed_m_s", "step_length_m"]
"""The outcomes that come from `spatiotemporal`."""
SCORE = "gait_profile_score_deg"
"""The name of the outcome that is the Gait Profile Score."""
OUTCOMES = [
    *STRIDE_OUTCOMES,
    "stance_percent",
    "propulsion_percent",
    "toe_clearance_m",
    "swing_knee_flexion_deg",
    "circumduction_m",
    "hip_hiking_m",
    "margin_of_stability_m",
    "foot_progression_deg",
    SCORE,
]
"""The clinical outcomes, in the order in which they are reported."""
WITH_SYMMETRY = ["step_length_m", "stance_percent", "propulsion_percent", "swing_knee_flexion_deg"]
"""The outcomes with a symmetry index. The others are alike on both sides, or near 0, where a ratio means nothing."""
COLUMN_PATTERN = (
    r"^(episode|time)$|^(pelvis|angle|reference|foot|toe|hip|com|cop|heading|lean|grf|contact_force)\."
    r"|^(muscle|passive|exo)_torque\.(hip_flexion|knee|ankle)|^knee_adduction_moment"
)
"""A regular expression for all of a recording's columns that the outcomes and the peak loads use."""
NORM_PATTERN = r"^(pelvis|angle|foot|heading)\.|^grf\.vertical"
"""The same for the columns of the recording that the Gait Profile Score is measured against."""
REQUIRED_COLUMNS = {
    "pelvis.x",
    "pelvis.y",
    "grf.vertical_l",
    "grf.vertical_r",
    "foot.x_l",
    "foot.x_r",
    "foot.y_l",
    "foot.y_r",
}
"""The columns without which a recording has no outcomes at all."""


def clinical_outcomes(
    recording: pd.DataFrame, cycles: pd.DataFrame | None = None, norm: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Return the outcomes that a gait clinic reports. `clinical_signs` and `spatiotemporal` define them.

    Args:
        recording: What `run.recording(condition)` returns.
        cycles: The rows of `find_cycles` to use. By default, all are used.
        norm: A recording whose mean cycle is the norm of the Gait Profile Score. By default, the reference is.

    Returns:
        A row for each outcome, with its `left` and `right` means, `overall` and `symmetry_percent`. An outcome whose
        columns were not recorded is NaN.
    """
    return _outcomes_and_signs(recording, cycles, norm).loc[OUTCOMES]


def _outcomes_and_signs(
    recording: pd.DataFrame, cycles: pd.DataFrame | None, norm: pd.DataFrame | None
) -> pd.DataFrame:
    """Return the table of `clinical_outcomes`, followed by the clinical signs that are not among the outcomes."""
    if cycles is None:
        cycles = find_cycles(recording)
    sides = list(SIDES.values())
    strides = spatiotemporal(recording, cycles).loc[STRIDE_OUTCOMES, sides]
    table = pd.concat([strides, clinical_signs(recording, cycles)])
    table["overall"] = table[sides].mean(axis=1, skipna=False)
    table.loc[SCORE] = gait_profile(recording, cycles, norm).loc["gait_profile_score"]
    table["symmetry_percent"] = symmetry_index(table["left"], table["right"])[WITH_SYMMETRY]
    other_signs = [name for name in table.index if name not in OUTCOMES]
    return table.loc[OUTCOMES + other_signs].rename_axis("measure")


def clinical_excerpt(metadata: Mapping[str, Any]) -> Excerpt:
    """Return an empty excerpt of the recording with this metadata, which will keep the columns that outcomes use."""
    return Excerpt(metadata, lambda rows: rows.filter(regex=COLUMN_PATTERN))


def read_norm(run: Run) -> pd.DataFrame | None:
    """Return the healthy walker's excerpt, which is the norm of all of one training seed's conditions.

    It is None if there is no healthy walker, or if either of its legs has no gait cycle.
    """
    if "healthy" not in run.conditions:
        return None
    norm = clinical_excerpt(run.metadata("healthy")).read(run.recording_path("healthy"), NORM_PATTERN)
    if not REQUIRED_COLUMNS.issubset(norm):
        return None
    try:
        cycles = find_cycles(norm)
        for side in SIDES:
            side_cycles(cycles, side)
    except NothingToAnalyse:
        return None
    return norm


def clinical_figures(recording: pd.DataFrame, norm: pd.DataFrame | None) -> pd.DataFrame | None:
    """Return the table of `clinical_outcomes` with the other signs below, or None if there is no steady, cyclic gait.

    Its `attrs["norm"]` says what the Gait Profile Score is against: `healthy`, or `reference` if `norm` is None.
    """
    if not REQUIRED_COLUMNS.issubset(recording) or "activity" in recording.attrs:  # the outcomes are a level walk's
        return None
    try:
        table = _outcomes_and_signs(recording, None, norm)
    except NothingToAnalyse:
        return None
    table.attrs = {"norm": "reference" if norm is None else "healthy"}
    return table


def over_seeds(seeds: Sequence[pd.DataFrame | None]) -> dict[str, dict[str, Any]] | None:
    """Return a condition's entry in the summary's `clinical`, or None if no training seed walked.

    Args:
        seeds: The condition's `clinical_figures` for each training seed.

    Returns:
        For each measure, its `left`, `right`, `overall` and any `symmetry_percent`, as means over the seeds that
        walked. With several seeds, `by_seed` holds each one's left and right. A figure that is not known is None.
    """
    walked = [table for table in seeds if table is not None]
    if not walked:
        return None
    norm = "healthy" if any(table.attrs["norm"] == "healthy" for table in walked) else "reference"
    tables = []
    for seed_figures in seeds:
        table = walked[0] * np.nan if seed_figures is None else seed_figures.copy()
        if table.attrs.get("norm") != norm:  # scores against different norms have no mean
            table.loc[SCORE] = np.nan
        tables.append(table)

    means = pd.concat(tables).groupby(level=0, sort=False).mean()
    figures: dict[str, dict[str, Any]] = {}
    for measure, row in means.iterrows():
        entry: dict[str, Any] = {str(column): finite_or_none(float(value)) for column, value in row.items()}
        if measure not in WITH_SYMMETRY:
            del entry["symmetry_percent"]
        if len(seeds) > 1:
            entry["by_seed"] = {}
            for side in SIDES.values():
                entry["by_seed"][side] = [finite_or_none(float(table.at[measure, side])) for table in tables]
        figures[str(measure)] = entry
    figures[SCORE] |= {"norm": norm, "axes": "stride"}
    return figures
