"""Find where a device's saving comes from: each muscle's part of it, and each leg's costs over time.

There are two costs. One is metabolic power. The other is effort, the mean over the muscles of squared activation.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from exo.analysis.comparison import NET
from exo.analysis.episode_statistics import EpisodeStatistics, scan_recording
from exo.analysis.steady import SIDES, names_under
from exo.recording.episodes import read_metadata
from exo.recording.run import Run

COLUMN_PATTERN = r"^(metabolic|activation)\."
"""A regular expression for the columns of a recording that the costs are worked out from."""


def saving_by_muscle(run: Run, control: str = "unassisted") -> pd.DataFrame:
    """Return what the device saves each muscle: the control's cost less the assisted, over episodes both finished.

    Args:
        run: A run with an `assisted` condition.
        control: The condition to compare it with: `unassisted`, or `zero_torque`, the device with its motors off.

    Returns:
        A row for each training `seed` and `muscle`, with the columns `net_metabolic_w_kg` and `effort`. Over the
        muscles they add up to the whole saving. A recording that holds no `metabolic.MUSCLE` gives effort alone, and
        a seed with no episode that both finished gives no rows.
    """
    replicates = run.replicates
    if run.judged_seeds:  # any others are unfinished
        replicates = replicates[: run.judged_seeds]
    savings = {}
    for number, replicate in enumerate(replicates):
        control_costs = _episode_costs(replicate.recording_path(control))
        assisted_costs = _episode_costs(replicate.recording_path("assisted"))
        seed = replicate.metadata("assisted").get("training_seed", number)
        savings[seed] = (control_costs - assisted_costs).dropna().mean().unstack(0)
    return pd.concat(savings, names=["seed", "muscle"]).dropna()


def with_leg_costs(rows: pd.DataFrame) -> pd.DataFrame:
    """Return a recording's rows with each leg's costs added: `cost.metabolic_SIDE`, in W, and `cost.effort_SIDE`."""
    leg_costs = {}
    for kind, costs in _muscle_costs(rows).items():
        for side in SIDES:
            of_side = costs.columns.str.endswith(f"_{side}")
            leg_costs[f"cost.{kind}_{side}"] = costs.loc[:, of_side].to_numpy().sum(axis=1, dtype=float)
    return pd.concat([rows, pd.DataFrame(leg_costs, rows.index)], axis=1)


def _muscle_costs(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return each muscle's `metabolic` power in W and its part of `effort`, as tables with a column for each muscle.

    A cost whose columns were not recorded is left out.
    """
    costs = {}
    power = _by_muscle(rows, "metabolic")
    if len(power.columns):
        costs["metabolic"] = power
    activation = _by_muscle(rows, "activation")
    if len(activation.columns):
        costs["effort"] = activation**2 / len(activation.columns)
    return costs


def _by_muscle(rows: pd.DataFrame, kind: str) -> pd.DataFrame:
    """Return the columns `kind.MUSCLE`, each named by its muscle alone."""
    muscles = names_under(rows, kind)
    return rows[[f"{kind}.{muscle}" for muscle in muscles]].set_axis(muscles, axis=1)


def _episode_costs(path: Path) -> pd.DataFrame:
    """Return each episode's mean costs after its settling time, or NaN if it fell. The columns are (cost, muscle)."""
    metadata = read_metadata(path)
    statistics = EpisodeStatistics(metadata, lambda rows: pd.concat(_muscle_costs(rows), axis=1), ["sum", "count"])
    scan_recording(path, statistics.add, pattern=COLUMN_PATTERN)
    means = statistics.unless_fallen("mean").rename(columns={"metabolic": NET}, level=0)
    masses = np.broadcast_to(metadata.get("episode_mass_kg") or metadata["body_mass_kg"], len(means))
    is_power = means.columns.get_level_values(0) == NET
    return means / np.where(is_power, masses[:, None], 1)
