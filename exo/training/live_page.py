"""Show a training on the live page: a web page, served from this machine, of the walkers and their learning curves."""

import sys
from pathlib import Path

from exo.config import LIVE_PORT
from exo.errors import ExoError, check_range
from exo.evaluation.play.player import scene_of
from exo.recording.history import History
from exo.recording.plan import Plan, condition_of
from exo.recording.run import Run
from exo.setup.setup import Setup
from exo.training.progress import Progress, Watcher
from exo.viz.live.feed import Feed
from exo.viz.live.server import LiveServer
from exo.viz.scene.picture import weaker_side_view


class LivePage(Watcher):
    """Serves the live page for the first training seed. If it cannot be served, training goes on without it.

    Attributes:
        port: The TCP port that was asked for. With 0, any free one is taken.
        server: The page's server, once training has begun and if it could start.
    """

    wants_frames = True

    def __init__(self, port: int = LIVE_PORT) -> None:
        check_range("port", port, 0, 65535)
        self.port = port
        self.server: LiveServer | None = None
        self._shown_seed: int | None = None

    def begin(self, folder: Path, setup: Setup, plan: Plan, histories: dict[str, History]) -> None:
        """Start the server and print the page's address, unless an earlier seed has done so."""
        if self._shown_seed is not None:
            return
        self._shown_seed = setup.config.seed
        model = setup.model
        frame_seconds = setup.task("healthy").period("walker")
        scenes = {stage: scene_of(setup.task(condition_of(stage))) for stage in plan.stages}
        view = weaker_side_view(model.body, model.knobs["f0"])
        self._feed = Feed(model.name, model.body, scenes, view, frame_seconds)
        self._total_samples = {stage: budget.updates * plan.update_samples for stage, budget in plan.stages.items()}
        for stage in plan.stages:
            self._add_rows(stage, histories[stage])
        try:
            self.server = LiveServer(self._feed, self.port)
            print(self.server.invitation, file=sys.stderr, flush=True)
        except ExoError as reason:
            self.wants_frames = False
            print(f"{reason} Training goes on without it.", file=sys.stderr)

    def update(self, progress: Progress) -> None:
        """Add an update's frames and figures to the page, if it is of the seed that is shown."""
        if progress.seed != self._shown_seed:
            return
        self._feed.add_frames(progress.stage, progress.frames)
        self._add_rows(progress.stage, [progress.row])
        self._feed.show(progress.stage, training=progress.row["samples"] < self._total_samples[progress.stage])

    def announce(self, activity: str) -> None:
        """Say under every stage what the run has gone on to."""
        for stage in self._total_samples:
            self._feed.show(stage, status=f"trained; now {activity}")

    def finish(self, run: Run) -> None:
        """Show the run's verdict, and where its report is."""
        self._feed.outcome = {"verdict": run.summary["verdict"], "report": str(run.paths.report.absolute())}

    def end(self) -> None:
        """Close the server."""
        self._shown_seed = None
        if self.server:
            self.server.close()

    def _add_rows(self, stage: str, rows: History | list[dict[str, float]]) -> None:
        """Extend a stage's learning curve, and show how far it has come."""
        self._feed.add_updates(stage, rows)
        if rows:
            self._feed.show(stage, status=f"{rows[-1]['samples']:,.0f} of {self._total_samples[stage]:,} samples")
