"""The walkers to train and the evaluations to make. Each is named by all that decides it, so none is done twice."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from exo.analysis.comparison import METRICS
from exo.analysis.episode_figures import episode_figures
from exo.config import TaskConfig
from exo.config.settings import as_table, flattened
from exo.evaluation.run import record
from exo.evaluation.trained import Trained
from exo.files import write_file
from exo.recording.episodes import read_metadata
from exo.recording.layout import Layout
from exo.recording.plan import Plan
from exo.setup.policies import Policies
from exo.setup.setup import Setup
from exo.sim.metabolism import resting_w_kg
from exo.studies.file import MACHINE
from exo.training.run import lay_out
from exo.training.supervisor import Job, train_stages

INCIDENTAL = ("model", "model_changes", "f0", "like_myoleg", "start", "samples", "seeds", "out", *MACHINE)
"""Settings that decide nothing, or only through the model, the first weights and the budget."""
_OF_THE_AGENT = ("frequency", "frames", "teacher", "reward", "delay", "sensor_noise", "lag", "action_scale")
SINCE_ADDED = [("exo.history", 0), ("exo.dropout", 0), ("walker.knows_exam", False), ("evaluation.patients", "test")]
AGENT = (
    "controller",
    "controller_parameters",
    "frozen_walker",
    *(f"exo.{name}" for name in (*_OF_THE_AGENT, "history", "dropout")),
)
IGNORED = {"assisted": (), "zero_torque": AGENT, "unassisted": (*AGENT, "exo"), "healthy": (*AGENT, "exo")}
"""The settings, and sections of them, that mean nothing to each condition."""


@dataclass(frozen=True)
class Training:
    setup: Setup
    condition: str
    plan: Plan
    start: "Training | Policies | None"

    @cached_property
    def key(self) -> str:
        return _key(self.setup, self.condition, ("evaluation",), self.plan.samples, _origin(self.start))

    def folder(self, out: Path) -> Path:
        return out / "walkers" / self.key

    def done(self, out: Path) -> bool:
        return (self.folder(out) / "done").exists()

    def policies(self, out: Path) -> Policies:
        return Policies.load(Layout(self.folder(out)).best(self.condition))


@dataclass(frozen=True)
class Evaluation:
    setup: Setup
    condition: str
    walker: Training | Policies
    unseen: bool = True
    kept: bool = False
    """Whether the recording stays. It is tens of megabytes."""
    unpractised: tuple[str, ...] = ()
    """How the walker's practice differs from what it is asked to do here."""

    @cached_property
    def key(self) -> str:
        resting = resting_w_kg(self.setup.model.body, self.setup.config.walker.energy)
        return _key(self.setup, self.condition, (), METRICS, self.unseen, self.kept, _origin(self.walker), resting)

    def folder(self, out: Path) -> Path:
        return out / "evaluations" / self.key

    def done(self, out: Path) -> bool:
        return (self.folder(out) / "episodes.csv").exists()

    def episodes(self, out: Path) -> pd.DataFrame:
        return pd.read_csv(self.folder(out) / "episodes.csv", index_col="episode")


def trainings(setup: Setup, condition: str, plan: Plan, first: Policies | None) -> dict[str, Any]:
    """By stage, the walkers behind a condition, as a run would train them. With no healthy stage, it is `first`."""
    walkers = dict[str, Any](healthy=first)
    for stage in (stage for stage in plan.stages if stage in ("healthy", condition)):
        budget = Plan({stage: plan.stages[stage]}, plan.update_samples)
        walkers[stage] = Training(setup, stage, budget, walkers["healthy"])
    return walkers


def carry_out(job: Training | Evaluation, out: Path, threads: int) -> str:
    """Do a job, or go on with it, and give its key."""
    return max(train([job], out, threads)) if isinstance(job, Training) else evaluate(job, out, threads)


def train(jobs: Sequence[Training], out: Path, cores: int) -> Iterator[str]:
    """Side by side, and those of one budget together. It gives each key as its last update comes."""
    for budget in sorted({job.plan.samples for job in jobs}, reverse=True):
        own = {job.folder(out): job for job in jobs if job.plan.samples == budget}
        for folder, job in own.items():
            if not Layout(folder).config.is_file():
                lay_out(folder, job.setup.with_config(threads=cores), job.plan, _policies(job.start, out))
        stages, left = [Job(folder, job.condition) for folder, job in own.items()], dict(own)
        config = next((job for job in own.values() if job.setup.runs_users_code), jobs[0]).setup.config
        for progress in train_stages(stages, config, cores):
            if progress.row["samples"] == budget and progress.run in left:
                yield left.pop(progress.run).key
        for folder in own:
            write_file(folder / "done", "")
        yield from (job.key for job in left.values())


def evaluate(job: Evaluation, out: Path, threads: int) -> str:
    path, setup = Layout(job.folder(out)).recording(job.condition), job.setup.with_config(threads=threads)
    with threadpool_limits(1):
        record(Trained(setup, {job.condition: _policies(job.walker, out)}), job.condition, path, unseen=job.unseen)
    metadata = read_metadata(path)
    table = episode_figures(path).assign(mass_kg=metadata["episode_mass_kg"] or metadata["body_mass_kg"])
    write_file(job.folder(out) / "episodes.csv", table.to_csv())
    if not job.kept:
        shutil.rmtree(path.parent)
    return job.key


def within(name: str, sections: tuple[str, ...]) -> bool:
    return name in sections or name.partition(".")[0] in sections


def _policies(source: Training | Policies | None, out: Path) -> Any:
    return source.policies(out) if isinstance(source, Training) else source


def _origin(source: Training | Policies | None) -> str:
    if isinstance(source, Policies):
        return source.digest
    return source.key if source else ""


def _key(setup: Setup, condition: str, ignored: tuple[str, ...], *more: object) -> str:
    config, ignored = setup.config, (*ignored, *INCIDENTAL, *IGNORED[condition])
    settings = {name: value for name, value in flattened(config).items() if not within(name, ignored)}
    if config.exo.action_scale == config.exo.max_torque:  # walkers that were stored without it had just that
        settings.pop("exo.action_scale", None)
    for name in ("exo.device", "exo.changes"):  # what they come to counts, and not how they are put
        settings.pop(name, None)
    if config.exo.names_a_device and (device := setup.task(condition).device):
        unread = ("description", *["sensors", "control"] * (condition == "zero_torque"))
        settings["device"] = {name: own for name, own in as_table(device).items() if name not in unread}
    if not config.terms:  # likewise
        del settings["terms"]
    if config.motion.angles == "fit":
        settings.pop("motion.angles", None)
    if config.walker.energy == "umberger":
        del settings["walker.energy"]
    settings = {name: value for name, value in settings.items() if (name, value) not in SINCE_ADDED}
    if config.task == TaskConfig():
        settings = {name: value for name, value in settings.items() if not within(name, ("task",))}
    named = [config.reference, *(name.rpartition(":")[0] or name for name in (config.controller, *config.terms))]
    files = [hashlib.sha256(Path(name).read_bytes()).hexdigest() for name in named if Path(name).is_file()]
    described = json.dumps([settings, setup.model_of(condition).digest, files, *more], sort_keys=True, default=str)
    return f"{condition}-{hashlib.sha256(described.encode()).hexdigest()[:12]}"
