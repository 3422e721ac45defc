"""A stage's log. It lives in the checkpoint, so `training.csv` never holds an update that a resumed run would redo."""

import csv
import io
from array import array
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from exo.files import write_file
from exo.recording.checkpoints import load_latest
from exo.recording.layout import Layout
from exo.recording.run import TRAINING_FORMAT
from exo.rl.checkpoint import Checkpoint


class History:
    def __init__(self) -> None:
        self._values: dict[str, array[float]] = {}

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> "History":
        history = cls()
        columns = zip(checkpoint.info["columns"], checkpoint.arrays["history"], strict=True)
        history._values = {name: array("d", values) for name, values in columns}
        return history

    @property
    def columns(self) -> list[str]:
        return list(self._values)

    def append(self, row: Mapping[str, float]) -> None:
        length = len(self._values.get("samples", ()))
        for name in row:
            if name not in self._values:
                self._values[name] = array("d", [np.nan] * length)
        for name, values in self._values.items():
            values.append(row.get(name, np.nan))

    def table(self) -> np.ndarray:
        """(column, update), with NaN where a row had no such figure."""
        return np.array(list(self._values.values()))

    def rows(self) -> list[dict[str, float]]:
        return [
            {name: x for name, x in zip(self.columns, row, strict=True) if x == x} for row in self.table().T.tolist()
        ]


def read_histories(run: Path, stages: Iterable[str]) -> dict[str, list[dict[str, float]]]:
    checkpoints = {stage: load_latest(Layout(run).stage(stage)) for stage in stages}
    return {stage: History.of(checkpoint).rows() if checkpoint else [] for stage, checkpoint in checkpoints.items()}


def write_training_csv(run: Path, histories: Mapping[str, list[dict[str, float]]]) -> None:
    rows = [
        {"stage": stage} | {name: str(int(x)) if name == "samples" else f"{x:.6g}" for name, x in row.items()}
        for stage, history in histories.items()
        for row in history
    ]
    if rows:
        text = io.StringIO()
        writer = csv.DictWriter(
            text, [*dict.fromkeys(name for row in rows for name in row), "format"], lineterminator="\n"
        )
        writer.writeheader()
        writer.writerows(row | {"format": str(TRAINING_FORMAT)} for row in rows)
        write_file(Layout(run).training, text.getvalue())
