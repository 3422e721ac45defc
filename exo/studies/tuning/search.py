"""A search: what it was asked, and its folder. Each trial's last checkpoint holds that trial's whole log."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import qmc

from exo.config import Config, TuneConfig
from exo.config.changes import shown, varied
from exo.config.layers import OPEN_KEYS
from exo.config.settings import changed
from exo.errors import ExoError
from exo.evaluation.advice import training_command
from exo.files import read_json, write_json
from exo.recording.layout import Layout
from exo.recording.provenance import noting
from exo.rl.checkpoint import Checkpoint, DamagedCheckpointError
from exo.setup.choices import with_asked_recipe
from exo.setup.controllers import named_again
from exo.setup.policies import Policies
from exo.setup.resolve import resolve
from exo.setup.setup import Setup
from exo.studies.tuning.space import Choice, Point, Space
from exo.training.plan import make_plan, starting_walker, warn_of_misfit
from exo.training.run import check_trainable

FORMAT = 1
Row = dict[str, Any]
"""A trial's round: trial, round, score, samples spent, trained (behind its weights), copied_from, time and point."""


@dataclass(frozen=True)
class Search:
    folder: Path
    setup: Setup
    start: Policies | None
    tune: TuneConfig
    table: dict[str, Any]
    """The space, as it was written."""

    @classmethod
    def new(cls, folder: Path, config: Config, tune: TuneConfig, table: dict[str, Any]) -> "Search":
        """Whatever can be refused is, before anything is written."""
        if config.seeds > 1:
            command = training_command(folder / "best", None, {"seeds": config.seeds})
            advice = f"Search with one, and then train what it finds on more: {command}"
            raise ExoError(f"seeds is {config.seeds}, but a search has one. {advice}")
        if config.learners > 1:
            raise ExoError(f"learners is {config.learners}, but a trial has one. --workers N runs N trials at once.")
        setup = resolve(replace(config, ray_address=""))
        plan = make_plan(setup, learn_traits=False)
        if "healthy" in plan.stages and plan.compared:
            raise ExoError(
                "A search tunes one stage, and these settings need a new healthy walker before the impaired one. "
                "Train or tune that first, with no impairment, and give its run as --start."
            )
        config = replace(setup.config, samples=plan.samples)
        search = cls(folder.absolute(), replace(setup, config=config), starting_walker(setup), tune, table)
        for name in search.space.axes:
            for value in search.space.ends(name):
                extreme = search.setup_with({name: value})
                starting_walker(extreme)
                check_trainable(extreme, search.start)
        if (least := search.largest("bodies") * search.largest("horizon") * tune.rounds) > plan.samples:
            reason = f"each of the {tune.rounds} rounds needs an update of ppo.bodies × ppo.horizon"
            raise ExoError(f"samples is {plan.samples}, but must be at least {least}: {reason}.")
        with noting() as warned:
            warn_of_misfit(search.start, setup, plan)
        return replace(search, setup=search.setup.with_notes(warned))

    @classmethod
    def load(cls, folder: Path, controller: str | None = None, terms: tuple[str, ...] = ()) -> "Search":
        paths = Layout(folder)
        if not paths.search.is_file():
            if paths.journal.is_file():
                raise ExoError(
                    f"{folder} was stopped before it began. To start it again, give the same command as before."
                )
            raise ExoError(f"{folder} was not made by exo.tune, so there is nothing to resume.")
        stored, setup = read_json(paths.search, FORMAT), Setup.load(folder / "start")
        setup = replace(setup, config=named_again(setup.config, setup.device_file, controller, terms))
        start = None if setup.config.from_scratch else Policies.load(folder / "start" / "walker.safetensors")
        tune = changed(TuneConfig(), stored.get("tune", {}))
        return cls(folder.absolute(), setup, start, tune, stored.get("space", {}))

    def save(self) -> None:
        """Write all that the trials need. search.json comes last, since a folder that has it can be resumed."""
        self.setup.save(self.folder / "start")
        if self.start:
            self.start.to_checkpoint().save(self.folder / "start" / "walker.safetensors")
        write_json(Layout(self.folder).search, {"format": FORMAT, "tune": asdict(self.tune), "space": self.table})

    @property
    def space(self) -> Space:
        return Space.of(self.table, self.setup.config)

    @property
    def stage(self) -> str:
        return self.setup.conditions[-1]

    @property
    def samples(self) -> int:
        """Of each trial."""
        return self.setup.config.samples or 0

    @property
    def controls(self) -> list[str]:
        """The conditions that the best run trains beside the tuned one."""
        return [] if self.setup.config.frozen_walker else self.setup.conditions[1:-1]

    def largest(self, name: str) -> int:
        searched = f"ppo.{name}" in self.space.axes
        return max(self.space.ends(f"ppo.{name}")) if searched else getattr(self.setup.config.ppo, name)

    def setup_at(self, point: Point) -> Setup:
        return self.setup_with(self.space.values(point))

    def setup_with(self, values: Mapping[str, Any]) -> Setup:
        """Return the setup under these values of the searched settings, by dotted name."""
        values = dict(values)
        setup = with_asked_recipe(self.setup, None, values.pop("reward", None))
        sources = setup.sources.with_given([name for name in values if name.startswith(OPEN_KEYS)])
        return replace(setup, config=varied(setup.config, values), sources=sources)

    def first_points(self) -> list[Point]:
        space, count = self.space, self.tune.trials - 1
        given = space.nearest(self.setup.config, self.setup.task(self.stage).reward.weights)
        if self.tune.first == "given":
            return [given] * (count + 1)
        places = qmc.LatinHypercube(len(given), seed=np.random.default_rng(self.setup.config.seed)).random(count)
        return [given, *(dict(zip(given, row, strict=True)) for row in places.tolist())]

    def last_path(self, trial: int) -> Path:
        return self.folder / "trials" / str(trial) / "last.safetensors"

    def last(self, trial: int) -> Checkpoint | None:
        return Checkpoint.load(self.last_path(trial)) if self.last_path(trial).exists() else None

    def log(self, trial: int) -> list[Row]:
        """Empty if its checkpoint is damaged: the trial then fails, and the others go on."""
        try:
            last = self.last(trial)
        except DamagedCheckpointError:
            return []
        return last.info["log"] if last else []

    def rows(self) -> list[Row]:
        """Of all trials, in the order that they came."""
        return sorted((row for trial in range(self.tune.trials) for row in self.log(trial)), key=lambda x: x["time"])

    def describe(self) -> str:
        tune, lines = self.tune, []
        for name, axis in self.space.axes.items():
            joint = ", " if isinstance(axis, Choice) else " to "
            lines.append(f"  {name}: {joint.join(map(shown, self.space.ends(name)))}\n")
        limit = f", or after {tune.minutes:g} minutes" if tune.minutes else ""
        controls = f" Then {' and '.join(self.controls)} train for as long as the best." if self.controls else ""
        return (
            f"{tune.scheduler.upper()} over the {self.stage} stage of {self.setup.model.name}, in {self.folder}:\n"
            f"{''.join(lines)}{tune.trials} trials of {self.samples:,} samples in {tune.rounds} rounds: "
            f"it stops at {tune.trials * self.samples:,} samples at most{limit}.{controls}\n"
            f"Each round is scored on the same {tune.score_episodes} episodes of {tune.score_seconds:g} s."
        )
