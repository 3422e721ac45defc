"""What a training run tells whoever is watching it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from exo.recording.history import History
from exo.recording.plan import Plan
from exo.recording.run import Run
from exo.setup.setup import Setup


@dataclass(frozen=True)
class Progress:
    stage: str
    row: dict[str, float]
    """The update's row of `training.csv`."""
    frames: list[dict[str, Any]]
    """A `snapshot` for each of the walker's steps, if a watcher asked for them. Only the first seed has any."""
    seed: int = 0
    run: Path | None = None


class Watcher:
    """Override what is of interest. All calls come from the thread that started the run."""

    wants_frames = False

    def begin(self, folder: Path, setup: Setup, plan: Plan, histories: dict[str, History]) -> None:
        """Called for each training seed in turn. `histories` holds each stage's rows from before a resume."""

    def update(self, progress: Progress) -> None:
        pass

    def announce(self, activity: str) -> None:
        """Something other than training has begun."""

    def finish(self, run: Run) -> None:
        """Its results are written. A run that is stopped only ends."""

    def end(self) -> None:
        pass
