"""Load one recorded episode of a run, together with the model that walked it, to replay or export it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from exo.body.model import Model
from exo.body.model_file import one_patient
from exo.errors import ExoError
from exo.recording.episodes import CONDITIONS
from exo.recording.run import load_run
from exo.setup.setup import Setup


@dataclass(frozen=True)
class Episode:
    """One walk of one condition, from its start until it fell or its time was up."""

    model: Model
    """The model that walked, with this condition's impairments."""
    condition: str
    """The name of the condition, such as `assisted`."""
    number: int
    """The episode's number in the recording, from 0."""
    rows: pd.DataFrame
    """The episode's rows of the recording, with the recording's metadata in `attrs`."""

    @property
    def time(self) -> np.ndarray:
        """Return the time of each row, in seconds from the episode's start."""
        return self.rows["time"].to_numpy()

    def columns(self, kind: str, names: list[str]) -> np.ndarray:
        """Return a copy of the columns `kind.NAME`, with shape (rows, names).

        A column that was not recorded, such as the device's torque at a joint with no motor, is all zeros.
        """
        labels = [f"{kind}.{name}" for name in names]
        return self.rows.reindex(columns=labels, fill_value=0).to_numpy(float, copy=True)


def load_episode(folder: Path | str, condition: str | None = None, number: int | None = None) -> Episode:
    """Return one recorded episode of a run.

    Args:
        folder: The run's folder.
        condition: The condition's name. By default it is the run's last, which is `assisted` if it has a device.
        number: The episode's number. By default it is the first of those that lasted longest.
    """
    run = load_run(folder)
    # The summary's conditions count too, so that a deleted recording is reported, and not passed over.
    conditions = {*run.conditions, *run.judged_conditions()}
    if not condition:
        condition = max(conditions, key=CONDITIONS.index, default=CONDITIONS[-1])
    rows = run.recording(condition)

    row_counts = rows.groupby("episode").size()
    if number is None:
        number = int(row_counts.idxmax())
    if number not in row_counts.index:
        recorded = f"{row_counts.index.min()} to {row_counts.index.max()}"
        raise ExoError(f"episode is {number}, but {condition} has episodes {recorded}.")

    model = Setup.load(run.folder).model_of(condition)
    if model.draws_exams:  # each episode is then another patient, who is drawn again from their seed
        model = one_patient(model, rows.attrs["patients"][number]["seed"])
    return Episode(model, condition, number, rows[rows["episode"] == number].reset_index(drop=True))
