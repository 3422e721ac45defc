"""Say which patients of a population the device helped, and what happened to the others.

When a population is evaluated, each episode is a different patient, drawn at random and never met in training. An
episode's number means the same patient in every condition.
"""

from typing import Any

import numpy as np
import pandas as pd

from exo.analysis.comparison import MATCHED_SPEED, NET
from exo.analysis.decision import WORTHWHILE_PERCENT, saving_percent
from exo.analysis.episode_figures import episode_figures
from exo.errors import ExoError
from exo.recording.run import Run

STILL_AFTER_S = 2.0
"""A walker who was asked to stop this long ago is taken to be standing still."""


def by_patient(run: Run) -> pd.DataFrame:
    """Return a row for each patient of a population's run, from its first training seed.

    A row describes one episode of one training, and is no test: another training would help some other patients.

    Returns:
        What was drawn for each patient, and then:

        - `weakest_group`; and `unreached`, the weakness that the device does not act on.
        - `effort_` and `net_metabolic_`, in W/kg, each with `unassisted`, `assisted` and `change_percent`.
        - `outcome` and `energy_outcome`: in words, who fell, or else how effort and energy changed.
        - `helped`: whether they stayed upright only with the device, or spent over 3% less and were not slower.
        - `upright_unassisted`, `upright_assisted`: whether the episode ended without a fall.
        - `standing_torque_nm`: the RMS torque at the device's busiest joint while they stood still.
    """
    metadata = run.metadata("assisted")
    if not metadata.get("patients"):
        raise ExoError(f"{run.folder} has one patient. Evaluate a population, such as --model easy.")
    unassisted = episode_figures(run.recording_path("unassisted"))
    assisted = episode_figures(run.recording_path("assisted"))
    energy_change_percent = 100 * (assisted[NET] / unassisted[NET] - 1)

    table = pd.DataFrame(metadata["patients"])
    table["weakest_group"] = [min(strengths, key=strengths.get, default="") for strengths in table.weak]
    table["unreached"] = metadata.get("unreached")
    table["weak"] = [_strengths_in_words(strengths) for strengths in table.weak]
    table["effort_unassisted"] = unassisted.effort
    table["effort_assisted"] = assisted.effort
    table["effort_change_percent"] = 100 * (assisted.effort / unassisted.effort - 1)
    table["net_metabolic_unassisted"] = unassisted[NET]
    table["net_metabolic_assisted"] = assisted[NET]
    table["net_metabolic_change_percent"] = energy_change_percent

    # A patient's outcome is the first of these that holds.
    fall_outcomes = {
        "fell either way": ~assisted.upright & ~unassisted.upright,
        "fell with the device": ~assisted.upright,
        "kept upright": ~unassisted.upright,
    }
    effort_outcomes = fall_outcomes | {"less effort": assisted.effort < unassisted.effort}
    speed_change = assisted.speed_m_s / unassisted.speed_m_s - 1
    saving = saving_percent(energy_change_percent, 100 * speed_change)
    energy_outcomes = fall_outcomes | {
        "less energy": (speed_change >= -MATCHED_SPEED) & (saving > WORTHWHILE_PERCENT),
        "more energy": (speed_change <= MATCHED_SPEED) & (energy_change_percent > WORTHWHILE_PERCENT),
        "speeds differ": speed_change.abs() > MATCHED_SPEED,
    }
    table["outcome"] = np.select(list(effort_outcomes.values()), list(effort_outcomes), default="more effort")
    table["energy_outcome"] = np.select(
        list(energy_outcomes.values()), list(energy_outcomes), default="no clear change"
    )
    table["helped"] = table.energy_outcome.isin(["kept upright", "less energy"])
    table["upright_unassisted"] = unassisted.upright
    table["upright_assisted"] = assisted.upright
    table["standing_torque_nm"] = standing_torque(run).where(assisted.upright)
    return table


def _strengths_in_words(strengths: dict[str, float]) -> str:
    """List weak muscle groups with the strength that each has left, as in `dorsiflexors_l 20%`."""
    return ", ".join(f"{group} {strength:.0%}" for group, strength in strengths.items())


def patients_in_words(table: pd.DataFrame, seeds: int) -> str:
    """Return a sentence on how the patients fared, from the table of `by_patient` and the number of training seeds."""
    harmed = table.energy_outcome.isin(["more energy", "fell with the device"])
    training = "the first training" if seeds > 1 else "this training"
    return (
        f"Of {len(table)} unseen patients in {training}, {table.helped.sum()} spent over {WORTHWHILE_PERCENT:g}% less "
        f"or were kept upright, and {harmed.sum()} spent that much more or fell only with the device: see patients.csv."
    )


def standing_torque(run: Run) -> pd.Series:
    """Return the RMS torque at the device's busiest joint while its wearer stands still, in Nm, for each episode.

    It is NaN for an episode in which the wearer never stands still.
    """
    metadata = run.metadata("assisted")
    torque_columns = [f"exo_torque.{name}" for name in metadata["exo_coordinates"]]
    rows = run.recording("assisted", ["task.speed", *torque_columns])
    episodes = range(metadata["episodes"])
    if "task.speed" not in rows:
        return pd.Series(np.nan, pd.Index(episodes, name="episode"))
    last_asked_to_walk_s = rows.time.where(rows["task.speed"] > 0).groupby(rows.episode).ffill().fillna(0)
    standing = rows[rows.time - last_asked_to_walk_s >= STILL_AFTER_S]
    mean_squares = standing[torque_columns].pow(2).groupby(standing.episode).mean()
    return (mean_squares.max(axis=1) ** 0.5).reindex(episodes)


def population_figures(table: pd.DataFrame) -> dict[str, Any]:
    """Return the summary's `patients`, from the table of `by_patient`.

    Returns:
        - `helped`: the share of the patients who were helped.
        - `outcomes`, `energy_outcomes`: how many patients had each outcome.
        - `compared`: how many stayed upright both with and without the device. Of those, `lower_energy` is how many
          spent less with it, and `mean_change_percent` is the mean change in their net metabolic power.
        - `standing_torque_nm`: its `count`, `mean` and `max` over the patients who stood still, or None if none did.
    """
    energy_changes = table.net_metabolic_change_percent.dropna()
    standing_torques = table.standing_torque_nm.dropna()
    standing = standing_torques.agg(["count", "mean", "max"]).to_dict() if len(standing_torques) else None
    return {
        "helped": float(table.helped.mean()),
        "outcomes": table.outcome.value_counts().to_dict(),
        "energy_outcomes": table.energy_outcome.value_counts().to_dict(),
        "compared": len(energy_changes),
        "lower_energy": int((energy_changes < 0).sum()),
        "mean_change_percent": float(energy_changes.mean()) if len(energy_changes) else None,
        "standing_torque_nm": standing,
    }


def by_family(table: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each family of impairments, from the table that `by_patient` gives for a clinic's patients.

    The change in net metabolic power is a mean over the family's patients. The other columns count patients.
    """
    return table.groupby("family").agg(
        patients=("seed", "count"),
        upright_unassisted=("upright_unassisted", "sum"),
        upright_assisted=("upright_assisted", "sum"),
        net_metabolic_change_percent=("net_metabolic_change_percent", "mean"),
        helped=("helped", "sum"),
    )
