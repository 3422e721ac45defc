"""Carry a search out from wherever it stopped, report on its trials, and save the best as an ordinary run."""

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
from exo.studies.tuning.space import Range
from exo.training.cluster import check_shared, ray_cluster
from exo.training.progress import Watcher
from exo.training.run import lay_out, resume_run
from exo.user_code import is_code
from exo.viz.report.tuning import write_search


def _print(line: str) -> None:
    """Print a line. Ray replaces `print` when it starts and then cannot pickle the old one, so that is never held."""
    print(line, flush=True)


def run_search(
    search: Search, machine: MachineConfig, say: Callable[[str], None] = _print, watchers: Sequence[Watcher] = ()
) -> Run:
    """Finish a search, train and evaluate the rest of its best trial's run, and return that run.

    Args:
        search: A new search, or one that was loaded from its folder.
        machine: Where the trials run. With no `workers`, there is one for each core.
        say: What to call with each line of the search's progress.
        watchers: Those that are told of the best run's training.

    Raises:
        KeyboardInterrupt: If the user stopped it. The message says how to go on.
    """
    best_folder = search.folder / "best"
    is_new = not Layout(search.folder).search.is_file()
    if not Layout(best_folder).config.is_file():
        import_extra("sklearn", "tune")
        workers = machine.workers or min(machine.cores, search.tune.trials)
        with ray_cluster(workers, machine.ray_address):
            with claimed(search.folder, is_new):  # a new folder counts as half made until this block ends
                check_shared(search.folder)
                if is_new:
                    search.save()
            with claimed(search.folder):
                _search(search, say)
    config = search.setup.config
    users_controller = config.controller if is_code(config.controller) else None
    return resume_run(best_folder, watchers=watchers, controller=users_controller, terms=config.terms)


def trials_table(search: Search) -> pd.DataFrame:
    """Return a row for each finished round of each trial, with a column for each searched setting."""
    rows, space = search.rows(), search.space
    table = pd.DataFrame(rows).drop(columns=["time", "point"]).astype({"copied_from": "Int64"})
    settings = pd.DataFrame(space.values(row["point"]) for row in rows)
    return table.join(settings.map(lambda value: shown(value) if isinstance(value, list) else value))


def _search(search: Search, say: Callable[[str], None]) -> None:
    """Run the trials that are left, write the report, and lay out the best run. Ray must have been started."""
    from exo.studies.tuning.schedulers import run_trials, scheduler_after

    resume_command = command_to_resume(search.folder, command="exo.tune")
    began = time.monotonic()
    failures = run_trials(search, lambda row: say(_describe_round(search, row)))
    rows = search.rows()
    out_of_time = 0 < search.tune.minutes * 60 <= time.monotonic() - began
    _, with_more_to_do = scheduler_after(search, rows)
    unfinished = set(with_more_to_do) - failures.keys()

    notes = [f"Trial {trial} failed: {reason}" for trial, reason in sorted(failures.items())]
    if unfinished and out_of_time:
        notes.append("The time limit ended the search early.")
    for note in notes:
        say(note)
    latest_rounds = {row["trial"]: row for row in rows}
    winner = max(latest_rounds.values(), key=lambda row: row["score"], default=None)
    if winner:
        _write_report(search, winner["trial"], notes)
    if unfinished and not out_of_time:  # Ray catches Ctrl-C, and just returns
        raise KeyboardInterrupt(f"Stopped, and saved. Go on with: {resume_command}")
    if not winner:
        raise ExoError(f"No trial finished a round. To try again: {resume_command} --minutes 0")
    say(f"The best is trial {winner['trial']}, with a score of {winner['score']:.4f}.")
    _save_best(search, winner)


def _describe_round(search: Search, row: Row) -> str:
    settings = ", ".join(f"{name} {shown(value)}" for name, value in search.space.values(row["point"]).items())
    copied = "" if row["copied_from"] is None else f", copied from trial {row['copied_from']}"
    return f"trial {row['trial']}, round {row['round']}: score {row['score']:.4f}{copied} ({settings})"


def _write_report(search: Search, best_trial: int, notes: Sequence[str]) -> None:
    table = trials_table(search)
    logarithmic = [name for name, axis in search.space.axes.items() if isinstance(axis, Range) and axis.log]
    write_file(search.folder / "trials.csv", table.to_csv(index=False, float_format="%.6g", lineterminator="\n"))
    write_search(search.folder / "search.html", table, best_trial, logarithmic, search.describe(), notes)


def _save_best(search: Search, winner: Row) -> None:
    """Lay out `best/` as a run whose tuned stage is over, from the last round of the winning trial.

    Resuming that run trains the control conditions for as long, and then evaluates them all.
    """
    folder = search.folder / "best"
    setup = search.setup_at(winner["point"])
    update_samples = setup.config.ppo.update_samples
    updates = winner["trained"] // update_samples
    scheduled_updates = updates
    if winner["round"] != search.tune.rounds:  # the controls stop as far through their schedules as the trial did
        scheduled_updates = max(updates, search.samples // update_samples)
    plan = Plan(dict.fromkeys([*search.controls, search.stage], Budget(updates, scheduled_updates)), update_samples)
    checkpoint = Checkpoint.load(search.last_path(winner["trial"]))
    save_latest(replace(checkpoint, info=checkpoint.info | {"updates": updates}), Layout(folder).stage(search.stage))
    lay_out(folder, setup.with_config(samples=plan.samples), plan, search.start)
