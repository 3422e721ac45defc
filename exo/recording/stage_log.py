"""What a run keeps of a stage as it trains: a row an update, its latest checkpoints and its best policies."""

import sys
from pathlib import Path

from exo.recording.checkpoints import best_in, load_latest, save_latest
from exo.recording.history import history_of, with_history
from exo.recording.layout import Layout
from exo.recording.tensorboard import TensorBoardLog
from exo.rl.checkpoint import Checkpoint


class StageLog:
    def __init__(self, run: Path, stage: str) -> None:
        paths = Layout(run)
        self._folder, self._best = paths.stage(stage), paths.best(stage)
        self._board, self.saved = TensorBoardLog(paths.tensorboard(stage)), load_latest(self._folder)
        self._history = history_of(self.saved)
        self._save_best()  # a run may have been killed between the two files
        self.rewind()

    def rewind(self) -> int:
        """Go back to the last checkpoint, and give its count of updates."""
        self.updates, self._rows = self.saved.info["updates"] if self.saved else 0, len(history_of(self.saved))
        return self.updates

    def add(self, row: dict[str, float]) -> dict[str, float] | None:
        """The row as it is kept. None if the update was done before a `rewind`: it has repeated exactly."""
        self.updates, self._rows = self.updates + 1, self._rows + 1
        if self._rows <= len(self._history):
            return None
        self._history.append({sys.intern(name): x for name, x in row.items()})  # or each row holds its own names
        self._board.add(int(row["samples"]), row)
        return self._history[-1]

    def save(self, parts: list[Checkpoint]) -> None:
        """Each learner's has its own bodies and its share of the optimiser. The first has the best policies too."""
        joined = Checkpoint({name: array for part in parts for name, array in part.arrays.items()}, parts[0].info)
        self.saved = with_history(joined, self._history[: self._rows])
        save_latest(self.saved, self._folder)
        self._save_best()

    def _save_best(self) -> None:
        if self.saved and (best := best_in(self.saved)):
            best.save(self._best)
