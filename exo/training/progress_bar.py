"""Show a training's progress on standard error, with rich."""

import time
from datetime import timedelta
from pathlib import Path

import rich.progress
from rich.console import Console

from exo.recording.history import History
from exo.recording.plan import Plan
from exo.setup.setup import Setup
from exo.training.progress import Progress, Watcher

LOG_INTERVAL_S = 30.0
"""The time between a stage's lines where the output is not a terminal, in s."""


class ProgressBar(Watcher):
    """Shows a bar for each stage, over all its seeds together. In a log it prints a line now and then instead."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self._bars = rich.progress.Progress(
            rich.progress.TextColumn("{task.description:<12}"),
            rich.progress.BarColumn(bar_width=20),
            rich.progress.TextColumn("{task.fields[status]}"),  # text and not rich's columns, so a log can have it too
            console=self._console,
            disable=not self._console.is_terminal,
            refresh_per_second=2,
        )
        self._tasks: dict[str, rich.progress.Task] = {}
        self._logged_at: dict[str, float] = {}

    def begin(self, folder: Path, setup: Setup, plan: Plan, histories: dict[str, History]) -> None:
        """Add one seed's samples to each stage's bar. For the first seed, also say what is being trained."""
        if not self._tasks:
            self._introduce(folder, setup, plan)
            for stage in plan.stages:
                self._bars.add_task(stage, total=0, status="")
                self._tasks[stage] = self._bars.tasks[-1]
        self._update_samples = plan.update_samples
        for stage, budget in plan.stages.items():
            task = self._tasks[stage]
            total = (task.total or 0) + budget.updates * plan.update_samples
            done = int(task.completed) + len(histories[stage]) * plan.update_samples
            self._bars.reset(task.id, total=total, completed=done, status="done" if done == total else "waiting")
        self._bars.start()

    def update(self, progress: Progress) -> None:
        """Move a stage's bar on, and show its reward, its speed and the time that it has left."""
        task = self._tasks[progress.stage]
        self._bars.update(task.id, advance=self._update_samples)
        status = f"{task.percentage:3.0f}%  reward {progress.row['reward_mean']:.3f}"
        speed = task.speed or task.finished_speed
        if speed:
            time_left = timedelta(seconds=round((task.remaining or 0) / speed))
            status += f"  {speed:,.0f} samples/s  {time_left} left"
        self._bars.update(task.id, status=status)

        if not self._console.is_terminal:
            now = time.monotonic()
            logged_at = self._logged_at.setdefault(progress.stage, now)
            if task.finished or now - logged_at > LOG_INTERVAL_S:
                self._console.print(f"{progress.stage:<12} {status}")
                self._logged_at[progress.stage] = now

    def announce(self, activity: str) -> None:
        """Stop the bars, and print what has begun."""
        self.end()
        self._console.print(f"{activity.capitalize()}...")

    def end(self) -> None:
        """Stop the bars, and leave them on the screen as they stand."""
        self._tasks.clear()
        if self._bars.live.is_started:
            self._bars.stop()

    def _introduce(self, folder: Path, setup: Setup, plan: Plan) -> None:
        for note in setup.notes:
            self._console.print(note)
        self._console.print(setup.recipe_in_words)
        budget = f"{plan.samples:,} samples for each condition"
        if setup.config.seeds > 1:
            budget += f", on each of {setup.config.seeds} seeds"
        self._console.print(f"Training {', '.join(plan.stages)} in {folder}: {budget}.")
