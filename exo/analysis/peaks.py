"""The peak loads on the legs' joints, beside the peak angle and moments that go with them.

In a gait, a peak is that of the mean cycle, so that it is the top of the curve that the report draws. In a motion that
does not repeat, it is the mean of each episode's own peak. A body weight is that of the person, without what they wear.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from exo.analysis.arithmetic import finite_or_none
from exo.analysis.cycles import find_cycles, side_cycles, stack_cycles
from exo.analysis.events import GRAVITY
from exo.analysis.steady import SIDES, NothingToAnalyse, steady_mask

LOADS = {
    "hip_bw": "contact_force.hip",
    "knee_bw": "contact_force.knee",
    "knee_medial_bw": "contact_force.knee_medial",
    "ankle_bw": "contact_force.ankle",
}
"""The column, less its side, of each peak that is in body weights."""
EXTENDING_MOMENTS = {
    "hip_moment_nm_kg": "hip_flexion",
    "knee_moment_nm_kg": "knee_angle",
    "ankle_moment_nm_kg": "ankle_angle",
}
"""The coordinate of each peak moment of extension or plantarflexion. It includes passive tissue and the device."""
STARTED_M = 0.01
"""A rise from a chair starts when the centre of mass has moved this far forward."""
RISEN_M = 0.02
"""It ends when the pelvis is within this of its height in the standing that follows."""


def peak_loads(recording: pd.DataFrame) -> pd.DataFrame:
    """Return the peak contact force at each joint, and the other peaks of each leg.

    Returns:
        A table with the columns `left` and `right`, and these rows. One whose columns were not recorded is NaN.

        - `hip_bw`, `knee_bw`, `knee_medial_bw`, `ankle_bw`: the contact forces, in body weights.
        - `knee_adduction_nm_kg`: the knee's external adduction moment.
        - `hip_moment_nm_kg`, `knee_moment_nm_kg`, `ankle_moment_nm_kg`: the net moments that extend the leg.
        - `knee_flexion_deg`: the knee's deepest bend.

    Raises:
        NothingToAnalyse: If no episode stayed upright, or a gait has no whole cycle.
    """
    steady = steady_mask(recording)
    cycles = find_cycles(recording) if recording.attrs.get("cyclic", True) else None
    peaks = {}
    for side, label in SIDES.items():
        quantities = _quantities(recording, side)
        if cycles is None:
            peaks[label] = quantities[steady].groupby(recording["episode"][steady]).max().mean()
        else:
            rows = pd.concat([recording.filter(regex=r"^(episode|time)$|^foot\."), quantities], axis=1)
            mean_cycle = stack_cycles(rows, list(quantities), side_cycles(cycles, side)).mean(0)
            peaks[label] = pd.Series(mean_cycle.max(0), quantities.columns)
    return pd.DataFrame(peaks).rename_axis("peak")


def seconds_to_rise(recording: pd.DataFrame) -> float:
    """Return the mean time that a rise from a chair took, in the episodes that completed it."""
    finished = recording["episode"].isin(recording["episode"][steady_mask(recording)])
    seconds = []
    for _, rows in recording.loc[finished, ["episode", "time", "com.x", "pelvis.z"]].groupby("episode"):
        time, forward, height = rows[["time", "com.x", "pelvis.z"]].to_numpy(float).T
        standing_height = np.median(height[time >= recording.attrs["steady_until_s"]])
        has_risen = height > standing_height - RISEN_M
        still_sitting = np.flatnonzero(forward[: has_risen.argmax()] < forward[0] + STARTED_M)
        seconds.append(time[has_risen.argmax()] - time[still_sitting.max(initial=0)])
    return float(np.mean(seconds))


def peak_figures(recording: pd.DataFrame) -> pd.DataFrame | None:
    """Return the table of `peak_loads`, with a row `rise_s` at a chair, or None if there is nothing to measure."""
    if not {"grf.vertical_l", "grf.vertical_r"}.issubset(recording):
        return None
    try:
        table = peak_loads(recording)
    except NothingToAnalyse:
        return None
    if recording.attrs.get("activity") == "sit_to_stand":
        table.loc["rise_s"] = seconds_to_rise(recording)
    return table


def peaks_over_seeds(seeds: Sequence[pd.DataFrame | None]) -> dict[str, dict[str, Any]] | None:
    """Return a condition's entry in the summary's `peaks`, from each training seed's `peak_figures`.

    Each peak has its `left` and `right`, as means over the seeds that have one. It is None if no seed has.
    """
    tables = [table for table in seeds if table is not None]
    if not tables:
        return None
    means = pd.concat(tables).groupby(level=0, sort=False).mean()
    return {
        str(name): {str(side): finite_or_none(float(value)) for side, value in row.items()}
        for name, row in means.iterrows()
    }


def loads_in_words(peaks: Mapping[str, Any]) -> str:
    """Return a sentence on the knees' loads with the device and without, from a summary's `peaks`. It may be empty."""
    with_it, without = peaks.get("assisted"), peaks.get("unassisted")
    if not with_it or not without or with_it["knee_bw"]["left"] is None:
        return ""

    def both_legs(of_condition: Mapping[str, Any], name: str) -> str:
        return " / ".join(f"{of_condition[name][side]:.1f}" for side in SIDES.values())

    return (
        f"The knees' peak loads, left / right, are {both_legs(with_it, 'knee_bw')} body weights, against "
        f"{both_legs(without, 'knee_bw')} with no device; their medial sides bear "
        f"{both_legs(with_it, 'knee_medial_bw')}, against {both_legs(without, 'knee_medial_bw')}."
    )


def _quantities(recording: pd.DataFrame, side: str) -> pd.DataFrame:
    """Return, for each row, what one leg's peaks are the greatest of."""

    def column(name: str, missing: float = np.nan) -> np.ndarray:
        name = f"{name}_{side}"
        return recording[name].to_numpy(float) if name in recording else np.full(len(recording), missing)

    of_episodes = recording.attrs.get("episode_mass_kg")
    mass_kg = np.take(of_episodes, recording["episode"]) if of_episodes else recording.attrs["body_mass_kg"]
    quantities = {name: column(stem) / (mass_kg * GRAVITY) for name, stem in LOADS.items()}
    quantities["knee_adduction_nm_kg"] = column("knee_adduction_moment") / mass_kg
    for name, joint in EXTENDING_MOMENTS.items():
        net = column(f"muscle_torque.{joint}") + column(f"passive_torque.{joint}", 0) + column(f"exo_torque.{joint}", 0)
        quantities[name] = -net / mass_kg
    quantities["knee_flexion_deg"] = column("angle.knee_angle")
    return pd.DataFrame(quantities, index=recording.index)
