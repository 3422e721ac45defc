"""Keep all that one stage produces as it trains: a row of figures for each update, checkpoints and best policies."""

from pathlib import Path

from exo.recording.checkpoints import best_in, load_latest, save_latest
from exo.recording.history import history_of, with_history
from exo.recording.layout import Layout
from exo.recording.migrations.checkpoints import upgraded
from exo.recording.tensorboard import TensorBoardLog
from exo.rl.checkpoint import Checkpoint


class StageLog:
    """Writes one stage's files, for the process that supervises the stage's learners.

    If a learner dies, the stage goes back to its last checkpoint and repeats the updates since, exactly. The log
    remembers those, so that none is logged twice.

    Attributes:
        saved: The stage's latest checkpoint, in the present format, or None if it has none yet.
        updates: How many updates the stage's learners have behind them.
        history: A row for each update so far, and for any beyond the last checkpoint that was rewound.
    """

    def __init__(self, run: Path, stage: str) -> None:
        """Open the log of a stage of the run in this folder, at its latest checkpoint."""
        paths = Layout(run)
        self._folder = paths.stage(stage)
        self._best_path = paths.best(stage)
        self._tensorboard = TensorBoardLog(paths.tensorboard(stage))
        latest = load_latest(self._folder)
        self.saved = upgraded(latest) if latest else None
        self.history = history_of(self.saved)
        self._save_best()  # the run may have been killed between writing the checkpoint and writing these
        self.rewind()

    def rewind(self) -> None:
        """Go back to the last checkpoint."""
        self.updates = self.saved.info["updates"] if self.saved else 0
        self._rows_reached = len(history_of(self.saved))

    def add(self, row: dict[str, float]) -> bool:
        """Count one more update, and log its row of figures.

        Returns:
            Whether the update is new. It is not if it was already logged before a `rewind`.
        """
        self.updates += 1
        self._rows_reached += 1
        if self._rows_reached <= len(self.history):
            return False
        self.history.append(row)
        self._tensorboard.add(int(row["samples"]), row)
        return True

    def save(self, parts: list[Checkpoint]) -> None:
        """Save the stage's checkpoint, with its history, and the best policies so far in a file of their own.

        Args:
            parts: A checkpoint from each learner, with its bodies and its share of the optimiser's state. The first
                also has the best policies.
        """
        arrays = {}
        for part in parts:
            arrays.update(part.arrays)
        self.saved = with_history(Checkpoint(arrays, parts[0].info), self.history, self._rows_reached)
        save_latest(self.saved, self._folder)
        self._save_best()

    def _save_best(self) -> None:
        best = best_in(self.saved) if self.saved else None
        if best:
            best.save(self._best_path)
