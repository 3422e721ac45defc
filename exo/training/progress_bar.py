"""Progress in the terminal: a bar a stage, or a line now and then where the output is a log."""

import time
from datetime import timedelta
from pathlib import Path

from rich import progress as bars
from rich.console import Console

from exo.recording.history import History
from exo.recording.plan import Plan
from exo.setup.setup import Setup
from exo.training.progress import Progress, Watcher

LOG_INTERVAL_S = 30.0


class ProgressBar(Watcher):
    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        name, status = bars.TextColumn("{task.description:<12}"), bars.TextColumn("{task.fields[status]}")
        options: dict = {"console": self._console, "disable": not self._console.is_terminal, "refresh_per_second": 2}
        self._bars = bars.Progress(name, bars.BarColumn(20), status, **options)
        self._tasks: dict[str, bars.Task] = {}
        self._logged: dict[str, float] = {}

    def begin(self, folder: Path, setup: Setup, plan: Plan, histories: dict[str, History]) -> None:
        """A stage's bar is for all its seeds together."""
        if not self._tasks:
            seeds = f", on each of {setup.config.seeds} seeds" * (setup.config.seeds > 1)
            opening = f"Training {', '.join(plan.stages)} in {folder}: {plan.samples:,} samples for each{seeds}."
            for line in (*setup.notes, setup.recipe_in_words, opening):
                self._console.print(line)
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
        task = self._tasks[progress.stage]
        self._bars.update(task.id, advance=self._update_samples)
        status = f"{task.percentage:3.0f}%  reward {progress.row['reward_mean']:.3f}"
        if speed := task.speed or task.finished_speed:
            status += f"  {speed:,.0f} samples/s  {timedelta(seconds=round((task.remaining or 0) / speed))} left"
        self._bars.update(task.id, status=status)
        due = time.monotonic() - self._logged.setdefault(progress.stage, time.monotonic()) > LOG_INTERVAL_S
        if not self._console.is_terminal and (due or task.finished):
            self._console.print(f"{progress.stage:<12} {status}")
            self._logged[progress.stage] = time.monotonic()

    def announce(self, activity: str) -> None:
        self.end()
        self._console.print(f"{activity.capitalize()}...")

    def end(self) -> None:
        self._tasks.clear()
        if self._bars.live.is_started:
            self._bars.stop()
