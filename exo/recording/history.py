"""The history of a stage: a row of figures, such as the mean reward, for each update that it has made.

The history is kept inside the stage's checkpoint, and `training.csv` is written from it. So after a resume, that file
holds each update once, even one that was done again.
"""

import math
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from exo.files import write_file
from exo.recording.checkpoints import load_latest
from exo.recording.layout import Layout
from exo.recording.run import TRAINING_FORMAT
from exo.rl.checkpoint import Checkpoint

History = list[dict[str, float]]
"""A row for each update, of figures by name. Not every row has every figure."""


def with_history(checkpoint: Checkpoint, history: History) -> Checkpoint:
    """Return the checkpoint with a history in it: an array of shape (figures, updates), with NaN for what is absent."""
    table = pd.DataFrame(history, dtype=float)
    arrays = checkpoint.arrays | {"history": table.to_numpy().T}
    return Checkpoint(arrays, checkpoint.info | {"columns": list(table.columns)})


def history_of(checkpoint: Checkpoint | None) -> History:
    """Return the history that `with_history` put in a checkpoint. With no checkpoint, it is empty."""
    if checkpoint is None:
        return []
    history = []
    for values in checkpoint.arrays["history"].T.tolist():
        figures = zip(checkpoint.info["columns"], values, strict=True)
        history.append({name: value for name, value in figures if not math.isnan(value)})
    return history


def read_history(run: Path, stage: str) -> History:
    """Return the history of a stage of the run in this folder, as of its latest checkpoint."""
    return history_of(load_latest(Layout(run).stage(stage)))


def write_training_csv(run: Path, histories: Mapping[str, History]) -> None:
    """Write each stage's history to `training.csv` in a run's folder, unless all of them are empty."""
    rows = []
    for stage, history in histories.items():
        rows += [{"stage": stage} | row for row in history]
    if rows:
        table = pd.DataFrame(rows).astype({"samples": int}).assign(format=TRAINING_FORMAT)
        write_file(Layout(run).training, table.to_csv(index=False, float_format="%.6g", lineterminator="\n"))
