"""What a training tells those who watch it, such as the progress bar and the live page."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from exo.recording.history import History
from exo.recording.plan import Plan
from exo.recording.run import Run
from exo.setup.setup import Setup


@dataclass(frozen=True)
class Progress:
    """The news of one update: one round of collecting samples and learning from them."""

    stage: str
    """The stage that made the update. It is named for the condition that it trains, such as `assisted`."""
    row: dict[str, float]
    """The update's row of `training.csv`, with `samples` so far, `reward_mean` and more."""
    frames: list[dict[str, Any]]
    """A `snapshot` for each of the walker's steps, if a watcher asked for them. Only the first seed has any."""
    seed: int = 0
    """The training seed that the stage belongs to."""
    run: Path | None = None
    """The folder of that seed's run."""


class Watcher:
    """The base of whatever follows a training. Its methods do nothing, so override those that are of interest.

    All calls come from the thread that started the run.
    """

    wants_frames = False
    """Whether each `Progress` should bring frames of the walker."""

    def begin(self, folder: Path, setup: Setup, plan: Plan, histories: dict[str, History]) -> None:
        """Hear that training is about to start. This is called for each training seed in turn, before any update.

        Args:
            folder: The folder of that seed's run.
            setup: Its settings, model, motion and device.
            plan: Its stages and their budgets.
            histories: Each stage's rows so far. They are empty unless the run is being resumed.
        """

    def update(self, progress: Progress) -> None:
        """Hear that a stage has made an update."""

    def announce(self, activity: str) -> None:
        """Hear that something other than training has begun, such as "writing the report"."""

    def finish(self, run: Run) -> None:
        """Hear that the run's results are written. This is not called for a run that is stopped or fails."""

    def end(self) -> None:
        """Release whatever the watcher holds. This is called last, however the run ends."""
