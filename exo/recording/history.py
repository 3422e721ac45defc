"""The history of a stage: a row of figures, such as the mean reward, for each update that it has made.

The history is kept inside the stage's checkpoint, and `training.csv` is written from it. So after a resume, that file
holds each update once, even one that was done again.
"""

import math
from array import array
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from exo.files import replacing
from exo.recording.checkpoints import load_latest
from exo.recording.layout import Layout
from exo.recording.run import TRAINING_FORMAT
from exo.rl.checkpoint import Checkpoint


class History:
    """A row for each update, of figures by name. Not every row has every figure.

    The numbers are kept in columns, with NaN for what is absent. As dictionaries they would take several times the
    memory, which a long training would feel.
    """

    def __init__(self) -> None:
        self._columns: dict[str, array[float]] = {}
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, update: int) -> dict[str, float]:
        """Return a copy of the figures that an update has. A negative number counts from the end."""
        update = range(self._length)[update]
        return {name: column[update] for name, column in self._columns.items() if not math.isnan(column[update])}

    def __iter__(self) -> Iterator[dict[str, float]]:
        return (self[update] for update in range(self._length))

    def append(self, row: Mapping[str, float]) -> None:
        """Add the next update's figures."""
        for column in self._columns.values():
            column.append(math.nan)
        self._length += 1
        self.amend(row)

    def amend(self, figures: Mapping[str, float]) -> None:
        """Add figures to the last update's."""
        for name, value in figures.items():
            if name not in self._columns:
                self._columns[name] = array("d", [math.nan]) * self._length
            self._columns[name][-1] = value

    def table(self) -> pd.DataFrame:
        """Return a copy of the figures, with a row for each update."""
        return pd.DataFrame({name: np.array(column) for name, column in self._columns.items()}, dtype=float)


def with_history(checkpoint: Checkpoint, history: History, updates: int | None = None) -> Checkpoint:
    """Return the checkpoint with a history in it, or with only so many of its first updates.

    It is stored as an array of shape (figures, updates), with NaN for what is absent.
    """
    table = history.table().iloc[:updates]
    arrays = checkpoint.arrays | {"history": table.to_numpy().T}
    return Checkpoint(arrays, checkpoint.info | {"columns": list(table.columns)})


def history_of(checkpoint: Checkpoint | None) -> History:
    """Return the history that `with_history` put in a checkpoint. With no checkpoint, it is empty."""
    history = History()
    if checkpoint is not None:
        for values in checkpoint.arrays["history"].T:
            history.append(dict(zip(checkpoint.info["columns"], values.tolist(), strict=True)))
    return history


def read_history(run: Path, stage: str) -> History:
    """Return the history of a stage of the run in this folder, as of its latest checkpoint."""
    return history_of(load_latest(Layout(run).stage(stage)))


def write_training_csv(run: Path, histories: Mapping[str, History]) -> None:
    """Write each stage's history to `training.csv` in a run's folder, unless all of them are empty."""
    tables = {stage: history.table() for stage, history in histories.items() if history}
    if tables:
        table = pd.concat(tables, names=["stage", None]).reset_index("stage")
        table = table.astype({"samples": int}).assign(format=TRAINING_FORMAT)
        with replacing(Layout(run).training) as scratch:
            table.to_csv(scratch, index=False, float_format="%.6g", lineterminator="\n")
