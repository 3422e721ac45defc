"""Carry experiments out, from wherever they stopped, and write the scorecard."""

from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd

from exo.config import MachineConfig
from exo.studies.jobs import Evaluation, Training
from exo.studies.replication.design import Trial
from exo.studies.replication.file import Experiment
from exo.studies.replication.scorecard import checks, read_episodes, scorecard
from exo.studies.running import write_csv
from exo.studies.workshop import carried_out
from exo.viz.report.scorecard import About, write_scorecard


def replicate(
    experiments: Mapping[str, Experiment],
    trials: Mapping[Trial, Evaluation],
    out: Path,
    machine: MachineConfig,
    say: Callable[[str], None] = print,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scorecard and its checks. They are written in `out`, with report.html."""
    in_order = sorted(trials.items(), key=lambda item: item[0].seed)
    purposes = [(job, f"{trial.experiment}, {trial.condition}, seed {trial.seed}") for trial, job in in_order]
    with carried_out(purposes, out, machine, say):
        episodes = read_episodes(experiments, trials, out)
        card = scorecard(experiments, episodes)
        found = checks(experiments, episodes, card)
        write_csv(out / "scorecard.csv", card)
        write_csv(out / "checks.csv", found)
        jobs = {name: [job for trial, job in trials.items() if trial.experiment == name] for name in experiments}
        write_scorecard(out, card, found, {name: _about(experiments[name], jobs[name]) for name in experiments})
    return card, found


def _about(experiment: Experiment, jobs: list[Evaluation]) -> About:
    people, evaluation = experiment.people, jobs[0].setup.config.evaluation
    size = [f"{value:g} {unit}" for value, unit in ((people.mass_kg, "kg"), (people.height_m, "m")) if value]
    who = f"{people.count or 'An unknown number of'} people{', of ' * bool(size)}{' and '.join(size)}."
    samples = max(job.walker.plan.samples if isinstance(job.walker, Training) else 0 for job in jobs)
    practice = f"{samples:,} samples of practice" if samples else "no practice"
    ours = f"Each walker has {practice}, and then {evaluation.episodes} episodes of {evaluation.seconds:g} s."
    body = "The walker has their mean mass, and" if people.mass_kg else "Their mass is not known. The walker has"
    departures = (f"{body} its own height and strength.", *experiment.departures)
    return About(experiment.paper, f"{experiment.question} {who} {ours}".strip(), departures)
