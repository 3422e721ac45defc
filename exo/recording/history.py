"""A stage's log. It lives in the checkpoint, so `training.csv` never holds an update that a resumed run would redo."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from exo.files import write_file
from exo.recording.checkpoints import load_latest
from exo.recording.layout import Layout
from exo.recording.run import TRAINING_FORMAT
from exo.rl.checkpoint import Checkpoint

History = list[dict[str, float]]
"""A row an update. Not every row has every figure."""


def with_history(checkpoint: Checkpoint, history: History) -> Checkpoint:
    table = pd.DataFrame(history, dtype=float)
    return Checkpoint(checkpoint.arrays | {"history": table.to_numpy().T}, checkpoint.info | {"columns": list(table)})


def history_of(checkpoint: Checkpoint | None) -> History:
    rows = checkpoint.arrays["history"].T.tolist() if checkpoint else []
    names = checkpoint.info["columns"] if checkpoint else []
    return [{name: x for name, x in zip(names, row, strict=True) if x == x} for row in rows]


def read_history(run: Path, stage: str) -> History:
    return history_of(load_latest(Layout(run).stage(stage)))


def write_training_csv(run: Path, histories: Mapping[str, History]) -> None:
    if rows := [{"stage": stage} | row for stage, history in histories.items() for row in history]:
        table = pd.DataFrame(rows).astype({"samples": int}).assign(format=TRAINING_FORMAT)
        write_file(Layout(run).training, table.to_csv(index=False, float_format="%.6g", lineterminator="\n"))
