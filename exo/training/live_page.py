"""Show a training run on the live page."""

import sys
from pathlib import Path

from exo.config import LIVE_PORT
from exo.errors import ExoError, check_range
from exo.evaluation.play.player import scene_of
from exo.recording.history import History
from exo.recording.plan import Plan
from exo.recording.run import Run
from exo.setup.setup import Setup
from exo.training.progress import Progress, Watcher
from exo.viz.live.feed import Feed
from exo.viz.live.server import LiveServer
from exo.viz.scene.picture import weaker_side_view


class LivePage(Watcher):
    """It shows the first training seed. If the page cannot be served, training goes on without it."""

    wants_frames = True

    def __init__(self, port: int = LIVE_PORT) -> None:
        check_range("port", port, 0, 65535)
        self.port = port
        self.server: LiveServer | None = None
        self._seed: int | None = None

    def begin(self, folder: Path, setup: Setup, plan: Plan, histories: dict[str, History]) -> None:
        if self._seed is not None:
            return
        self._seed = setup.config.seed
        model, interval = setup.model, setup.task("healthy").period("walker")
        scenes = {stage: scene_of(setup.task(stage)) for stage in plan.stages}
        self._feed = Feed(model.name, model.body, scenes, weaker_side_view(model.body, model.knobs["f0"]), interval)
        self._totals = {stage: budget.updates * plan.update_samples for stage, budget in plan.stages.items()}
        for stage in plan.stages:
            self._add(stage, histories[stage])
        try:
            self.server = LiveServer(self._feed, self.port)
            print(self.server.invitation, file=sys.stderr, flush=True)
        except ExoError as reason:
            self.wants_frames = False
            print(f"{reason} Training goes on without it.", file=sys.stderr)

    def update(self, progress: Progress) -> None:
        if progress.seed == self._seed:
            self._feed.add_frames(progress.stage, progress.frames)
            self._add(progress.stage, [progress.row])
            self._feed.show(progress.stage, training=progress.row["samples"] < self._totals[progress.stage])

    def announce(self, activity: str) -> None:
        for stage in self._totals:
            self._feed.show(stage, status=f"trained; now {activity}")

    def finish(self, run: Run) -> None:
        self._feed.outcome = {"verdict": run.summary["verdict"], "report": str(run.paths.report.absolute())}

    def end(self) -> None:
        self._seed = None
        if self.server:
            self.server.close()

    def _add(self, stage: str, rows: list[dict[str, float]]) -> None:
        self._feed.add_updates(stage, rows)
        if rows:
            self._feed.show(stage, status=f"{rows[-1]['samples']:,.0f} of {self._totals[stage]:,} samples")
