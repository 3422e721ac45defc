"""Where a saving comes from: each muscle's part of net metabolic power and of effort, and each leg's over time."""

from pathlib import Path

import numpy as np
import pandas as pd

from exo.analysis.comparison import NET
from exo.analysis.steady import SIDES, names_under
from exo.analysis.summary import episode_statistics
from exo.recording.episodes import read_metadata
from exo.recording.run import Run


def saving_by_muscle(run: Run, control: str = "unassisted") -> pd.DataFrame:
    """The control less assisted, a row for each training `seed` and `muscle`, over the episodes that both finished.

    The columns are `net_metabolic_w_kg` and `effort`. Over the muscles they add up to the whole saving. A recording
    that holds no `metabolic.MUSCLE` gives effort alone, and a seed with no such episode gives no rows.
    """
    seeds = {}
    for number, each in enumerate(run.replicates[: run.judged_seeds or None]):
        without, assisted = (_episode_costs(each.recording_path(name)) for name in (control, "assisted"))
        seed = each.metadata("assisted").get("training_seed", number)
        seeds[seed] = (without - assisted).dropna().mean().unstack(0)
    return pd.concat(seeds, names=["seed", "muscle"]).dropna()


def with_leg_costs(rows: pd.DataFrame) -> pd.DataFrame:
    """With each leg's muscles added up: `cost.metabolic_SIDE` in W, and `cost.effort_SIDE`."""
    legs = {
        f"cost.{kind}_{side}": costs.loc[:, costs.columns.str.endswith(f"_{side}")].sum(axis=1)
        for kind, costs in _muscle_costs(rows).items()
        for side in SIDES
    }
    return pd.concat([rows, pd.DataFrame(legs)], axis=1)


def _muscle_costs(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """A column a muscle, of `metabolic` watts and of its part of `effort`, the mean squared activation."""
    found = {}
    for kind, column in (("metabolic", "metabolic"), ("effort", "activation")):
        if muscles := names_under(rows, column):
            values = rows[[f"{column}.{name}" for name in muscles]].to_numpy(float)
            found[kind] = pd.DataFrame(values**2 / len(muscles) if kind == "effort" else values, rows.index, muscles)
    return found


def _episode_costs(path: Path) -> pd.DataFrame:
    """A row an episode, NaN if it fell, of the means after its settling time. The columns are (figure, muscle)."""
    statistics, _ = episode_statistics(path, lambda rows: pd.concat(_muscle_costs(rows), axis=1))
    metadata, means = read_metadata(path), statistics["mean"].rename(columns={"metabolic": NET}, level=0)
    mass = np.broadcast_to(metadata.get("episode_mass_kg") or metadata["body_mass_kg"], len(means))
    return means / np.where(means.columns.get_level_values(0) == NET, mass[:, None], 1)
