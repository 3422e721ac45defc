"""Carry a search out, from wherever it stopped, and save its best trial as an ordinary run."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import pandas as pd

from exo.config import MachineConfig
from exo.config.changes import shown
from exo.errors import ExoError, import_extra
from exo.files import write_file
from exo.recording.checkpoints import save_latest
from exo.recording.layout import Layout
from exo.recording.lock import claimed
from exo.recording.manifest import command_to_resume
from exo.recording.plan import Budget, Plan
from exo.recording.run import Run
from exo.rl.checkpoint import Checkpoint
from exo.studies.tuning.search import Row, Search
from exo.training.cluster import check_shared, ray_cluster
from exo.training.progress import Watcher
from exo.training.run import lay_out, resume_run
from exo.user_code import is_code
from exo.viz.report.tuning import write_search


def _printed(line: str) -> None:
    """Ray replaces `print` when it starts, and then cannot pickle the old one."""
    print(line, flush=True)


def run_search(
    search: Search, machine: MachineConfig, say: Callable[[str], None] = _printed, watchers: Sequence[Watcher] = ()
) -> Run:
    """Only the threads, workers and Ray address of `machine` are read."""
    best, new = search.folder / "best", not Layout(search.folder).search.is_file()
    if not Layout(best).config.is_file():
        import_extra("sklearn", "tune")
        workers = machine.workers or min(machine.cores, search.tune.trials)
        with ray_cluster(workers, machine.ray_address):
            with claimed(search.folder, new):
                check_shared(search.folder)
                if new:
                    search.save()
            with claimed(search.folder):
                _search(search, say)
    controller, terms = search.setup.config.controller, search.setup.config.terms
    return resume_run(best, None, watchers, controller if is_code(controller) else None, terms=terms)


def trials_table(search: Search) -> pd.DataFrame:
    """A row for each round of each trial, with the settings that it trained under."""
    rows, space = search.rows(), search.space
    table = pd.DataFrame(rows).drop(columns=["time", "point"]).astype({"copied_from": "Int64"})
    settings = pd.DataFrame(space.values(row["point"]) for row in rows)
    return table.join(settings.map(lambda value: shown(value) if isinstance(value, list) else value))


def _search(search: Search, say: Callable[[str], None]) -> None:
    from exo.studies.tuning.schedulers import run_trials, scheduler_after

    def report(row: Row) -> None:
        settings = ", ".join(f"{name} {shown(value)}" for name, value in search.space.values(row["point"]).items())
        copied = "" if row["copied_from"] is None else f", copied from trial {row['copied_from']}"
        say(f"trial {row['trial']}, round {row['round']}: score {row['score']:.4f}{copied} ({settings})")

    began, resume = time.monotonic(), command_to_resume(search.folder, command="exo.tune")
    failures = run_trials(search, report)
    notes = [f"Trial {trial} failed: {why}" for trial, why in sorted(failures.items())]
    rows, out_of_time = search.rows(), 0 < search.tune.minutes * 60 <= time.monotonic() - began
    unfinished = set(scheduler_after(search, rows)[1]) - failures.keys()
    notes += ["The time limit ended the search early."] * bool(unfinished and out_of_time)
    for note in notes:
        say(note)
    winner = max({row["trial"]: row for row in rows}.values(), key=lambda row: row["score"], default=None)
    if winner:
        table = trials_table(search)
        logarithmic = [name for name, axis in search.space.axes.items() if getattr(axis, "log", False)]
        write_file(search.folder / "trials.csv", table.to_csv(index=False, float_format="%.6g", lineterminator="\n"))
        write_search(search.folder / "search.html", table, winner["trial"], logarithmic, search.describe(), notes)
    if unfinished and not out_of_time:
        raise KeyboardInterrupt(f"Stopped, and saved. Go on with: {resume}")
    if not winner:
        raise ExoError(f"No trial finished a round. To try again: {resume} --minutes 0")
    say(f"The best is trial {winner['trial']}, with a score of {winner['score']:.4f}.")
    _save_best(search, winner)


def _save_best(search: Search, winner: Row) -> None:
    """As a run whose tuned stage is over. Resuming it trains the controls for as long, and evaluates them all."""
    run, setup = search.folder / "best", search.setup_at(winner["point"])
    size = setup.config.ppo.bodies * setup.config.ppo.horizon
    updates = winner["trained"] // size
    ended = winner["round"] == search.tune.rounds
    budget = Budget(updates, updates if ended else max(updates, search.samples // size))
    plan = Plan(dict.fromkeys([*search.controls, search.stage], budget), size)
    last = Checkpoint.load(search.last_path(winner["trial"]))
    save_latest(replace(last, info=last.info | {"updates": updates}), Layout(run).stage(search.stage))
    lay_out(run, setup.with_config(samples=plan.samples), plan, search.start)
