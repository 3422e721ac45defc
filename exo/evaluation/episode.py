"""One recorded episode, with the model that walked it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from exo.body.model import Model
from exo.errors import ExoError
from exo.recording.episodes import CONDITIONS
from exo.recording.run import load_run
from exo.setup.setup import Setup


@dataclass(frozen=True)
class Episode:
    model: Model
    """With this condition's impairments."""
    condition: str
    number: int
    rows: pd.DataFrame
    """The recording's metadata is in `attrs`."""

    @property
    def time(self) -> np.ndarray:
        return self.rows["time"].to_numpy()

    def columns(self, kind: str, names: list[str]) -> np.ndarray:
        """Zeros for a name that was not recorded, such as a joint with no motor."""
        return self.rows.reindex(columns=[f"{kind}.{name}" for name in names], fill_value=0).to_numpy(float, copy=True)


def load_episode(folder: Path | str, condition: str | None = None, number: int | None = None) -> Episode:
    """Unless they are named: the run's last condition, and the first of its episodes that lasted longest."""
    run = load_run(folder)
    known = {*run.conditions, *run.judged_conditions()}  # so that a deleted recording is missed, and not passed over
    condition = condition or max(known, key=CONDITIONS.index, default=CONDITIONS[-1])
    rows = run.recording(condition)
    lengths = rows.groupby("episode").size()
    number = int(lengths.idxmax()) if number is None else number
    if number not in lengths.index:
        first, last = lengths.index.min(), lengths.index.max()
        raise ExoError(f"episode is {number}, but {condition} has episodes {first} to {last}.")
    model = Setup.load(run.folder).model_of(condition)
    model = model.of_the_clinic(rows.attrs["patients"][number]["seed"]) if model.clinic else model
    return Episode(model, condition, number, rows[rows["episode"] == number].reset_index(drop=True))
