"""Carry a design out from wherever it stopped: the practice, the search, and the winner's confirmation."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from exo.config import Config, DesignConfig, MachineConfig
from exo.config.device import SHORTHAND
from exo.config.layers import is_given
from exo.config.settings import as_table, changed
from exo.errors import ExoError
from exo.evaluation.room import check_evaluation
from exo.files import read_json, write_json
from exo.recording.layout import Layout
from exo.recording.lock import claimed, new_folder
from exo.recording.run import Run
from exo.setup.resolve import resolve
from exo.setup.setup import Setup
from exo.studies.designing import results
from exo.studies.designing.brief import Brief
from exo.studies.designing.candidates import Space
from exo.studies.designing.practice import practice_of, practise
from exo.studies.designing.scoring import Scorer
from exo.studies.designing.search import front_afresh, search
from exo.studies.keys import job_key
from exo.training.cluster import ray_cluster
from exo.training.plan import starting_walker, warn_of_misfit
from exo.training.progress import Watcher
from exo.training.run import check_trainable, finished_run, lay_out

FORMAT = 1
"""The version of design.json."""


@dataclass(frozen=True)
class Designed:
    """What came of a brief."""

    folder: Path
    run: Run
    """The winner's own training, beside its controls."""
    predicted: dict[str, Any]
    """The winner's figures and `values`, as the search found them."""
    confirmed: dict[str, Any]
    """The same figures from its own training."""
    in_words: str


def run_design(
    brief: Brief,
    flags: Mapping[str, Any],
    settings: DesignConfig,
    workers: int = 0,
    say: Callable[[str], object] = str,
    watchers: Sequence[Watcher] = (),
) -> Designed:
    """Design a device, and return the winner with its run. In a folder that has begun this same design, it goes on.

    Args:
        brief: What is asked for.
        flags: Settings of training by dotted name, which go on top of the brief's. `out` is the folder.
        settings: The size of the search.
        workers: How many batches of designs walk at once on Ray. With 0, they share this machine's cores.
        say: What to call with each line of progress.
        watchers: Those that are told of each training's progress.
    """
    asked = changed(changed(Config(), brief.settings), flags)
    machine = MachineConfig(asked.threads, workers or asked.learners * bool(asked.ray_address), asked.ray_address)
    if not asked.learners:  # the cluster is then for the search alone
        asked = replace(asked, ray_address="")
    first = _first_setup(asked)
    space = Space(brief, first.device_file)
    space.check(first.model.body)
    setup, plan = practice_of(first, space)
    start = starting_walker(setup)
    check_trainable(setup, start)

    job = job_key(first, "assisted", plan.samples, asked.seeds)
    question = {"job": job, "brief": asdict(brief), "search": as_table(settings)}
    del question["brief"]["settings"]  # the job's key holds what they come to
    folder, stored = _open(asked.out, first.model.name, json.loads(json.dumps(question)))
    check_evaluation(first, folder, asked.seeds)
    record, practice = Layout(folder).design, folder / "practice"
    try:
        with ray_cluster(machine.workers, machine.ray_address):
            if not record.is_file():
                warn_of_misfit(start, setup, plan)
                with claimed(folder, new=True):
                    lay_out(practice, setup, plan, start)
                    write_json(record, stored)
            with claimed(folder):
                if "predicted" not in stored:
                    scorer = Scorer(space, practise(practice, setup, plan, watchers))
                    stored["predicted"] = _choose(folder, scorer, settings, workers, say)
                    write_json(record, stored)
                say(f"Confirming the best design by a fresh training, in {folder / 'best'}.")
                of_winner = {"exo.device": folder / "best.toml", "out": folder / "best", "seed": asked.seed + 1}
                run = finished_run(changed(asked, of_winner), watchers)
                stored["confirmed"] = results.confirmed(run, stored["predicted"])
                write_json(record, stored)
    except KeyboardInterrupt:
        raise KeyboardInterrupt(f"Stopped, and saved. To go on, give the same command with --out {folder}") from None
    words = results.outcome_in_words(stored["predicted"], stored["confirmed"], brief.limits)
    return Designed(folder, run, stored["predicted"], stored["confirmed"], words)


def _first_setup(asked: Config) -> Setup:
    """Return the setup of the device that the search starts from. Refuse settings that a design cannot have."""
    if changes := [name for name in (*SHORTHAND, "changes") if is_given(getattr(asked.exo, name))]:
        raise ExoError(
            f"exo.{changes[0]} changes the device, which a brief does by [vary] or in the device's own file."
        )
    if asked.controller != "learned" or asked.frozen_walker or asked.exo.worn == "no":
        raise ExoError(
            "In a design, the wearer and the exo agent learn each device. Leave out controller, frozen_walker and "
            "exo.worn."
        )
    setup = resolve(changed(asked, {"exo.worn": "yes"}))
    if setup.model.population:
        raise ExoError(f"A design is for one person, and {setup.model.name} is a population. Name one of its patients.")
    if setup.reference.courses:
        raise ExoError(f"task.activity is {asked.task.activity}, but designs are compared in a walk. Leave it out.")
    if setup.config.task.free:
        raise ExoError("task.speed is free, but a design is for one speed. Give it in m/s.")
    return setup


def _open(out: str, model: str, question: dict[str, Any]) -> tuple[Path, dict[str, Any]]:
    """Return the design's folder, and what its design.json holds or is to hold. Nothing is written."""
    record = Layout(Path(out).expanduser()).design
    if not (out and record.is_file()):
        return new_folder(out, f"design_{model}"), {"format": FORMAT, "question": question}
    stored = read_json(record, FORMAT)
    if stored.get("question") != question:
        raise ExoError(
            f"{record.parent} holds a design of another brief, or with other settings. Choose another --out."
        )
    return record.parent, stored


def _choose(
    folder: Path, scorer: Scorer, settings: DesignConfig, workers: int, say: Callable[[str], object]
) -> dict[str, Any]:
    """Search, write the tables and the winner's file, and return the winner's predicted figures."""
    walked = search(scorer, settings, workers, say)
    front = front_afresh(scorer, walked, settings, workers)
    results.write_tables(folder, scorer.space.brief, walked, front)
    best = results.best_of(front)
    if best is None:
        raise ExoError(
            f"No design kept within the limits. The column `breaks` of {folder / 'designs.csv'} says which each "
            "one broke. Ease those, or let more vary."
        )
    results.write_device(folder / "best.toml", best, scorer.trained.setup.model.name)
    return results.predicted(best)
