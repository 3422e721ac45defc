"""What a search was asked to do, and the folder in which it keeps its progress.

A search tunes one stage, which is the training of one condition of a run. Its folder holds:

- `search.json`: the scheduler's settings and the search space.
- `start/`: the settings, the model and the first walker that every trial starts from.
- `trials/N/last.safetensors`: trial N's latest checkpoint, with the log of all its rounds inside.

That is all that is needed to go on after an interruption. None of Ray's own state is kept.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import qmc

from exo.config import Config, TuneConfig, parse_pairs
from exo.config.changes import added_to, shown, varied
from exo.config.layers import open_settings
from exo.config.recipes import LISTS
from exo.config.settings import changed, dotted, flattened
from exo.device.shorthand import as_flags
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
"""The version of `search.json`."""
FIRST_WALKER = "walker.safetensors"
"""The file in `start/` that holds the walker that every trial starts from."""
Row = dict[str, Any]
"""The record of one round of one trial. Its keys are:

- `trial`: the trial's number, from 0.
- `round`: the round's number, from 1.
- `score`: the mean reward in the scoring episodes after the round.
- `samples`: how much of its budget the trial has spent.
- `trained`: the samples that its weights have learnt from, in whichever trials that was.
- `copied_from`: the trial whose weights it took at the start of the round, or None.
- `time`: when the round ended, in seconds since 1970.
- `point`: the point of the search space at which it trained.
"""


@dataclass(frozen=True)
class Search:
    """One search for settings. It is sent to every trial's process, and reads its progress from its folder."""

    folder: Path
    setup: Setup
    """The settings, model and device as they were given, before any trial's values go on top."""
    start: Policies | None
    """The walker that every trial starts from, or None for random weights."""
    tune: TuneConfig
    """The scheduler, the numbers of trials and rounds, and how a round is scored."""
    space_table: dict[str, Any]
    """The search space, as the tables that the user wrote."""

    @classmethod
    def new(cls, folder: Path, config: Config, tune: TuneConfig, space_table: dict[str, Any]) -> "Search":
        """Return a search that has not begun. Nothing is written until it is saved.

        Args:
            folder: Where it will be kept.
            config: The settings that the user gave. Their `samples` is the budget of each trial.
            tune: How to search.
            space_table: What to search, as `Space.of` takes it.

        Raises:
            ExoError: If these settings cannot be searched, or an extreme of the space could not be trained.
        """
        if config.seeds > 1:
            command = training_command(folder / "best", None, {"seeds": config.seeds})
            advice = f"Search with one, and then train what it finds on more: {command}"
            raise ExoError(f"seeds is {config.seeds}, but a search has one. {advice}")
        if config.learners > 1:
            raise ExoError(f"learners is {config.learners}, but a trial has one. --workers N runs N trials at once.")
        setup = resolve(replace(config, ray_address=""))
        plan = make_plan(setup, for_a_search=True)
        if "own_gait" in plan.stages:
            raise ExoError(
                "A search tunes one stage, and a patient's own gait takes two. Add --recipe imitate, or leave out "
                "--reference."
            )
        if "healthy" in plan.stages and plan.compared:
            raise ExoError(
                "A search tunes one stage, and these settings need a new healthy walker before the impaired one. "
                "Train or tune that first, with no impairment, and give its run as --start."
            )
        start = starting_walker(setup)
        search = cls(folder.absolute(), setup.with_config(samples=plan.samples), start, tune, space_table)
        search._check_schedules_are_used()
        search._check_extremes_can_train()
        with noting() as warned:
            warn_of_misfit(start, setup, plan)
        return replace(search, setup=search.setup.with_notes(warned))

    @classmethod
    def load(cls, folder: Path, controller: str | None = None, terms: tuple[str, ...] = ()) -> "Search":
        """Return the search in a folder. A `controller` or `terms` of the user's own must be named again."""
        paths = Layout(folder)
        if not paths.search.is_file():
            if paths.journal.is_file():
                raise ExoError(
                    f"{folder} was stopped before it began. To start it again, give the same command as before."
                )
            raise ExoError(f"{folder} was not made by exo.tune, so there is nothing to resume.")
        stored = read_json(paths.search, FORMAT)
        setup = Setup.load(paths.search_start)
        setup = replace(setup, config=named_again(setup.config, setup.device_file, controller, terms))
        start = None if setup.config.from_scratch else Policies.load(paths.search_start / FIRST_WALKER)
        tune = changed(TuneConfig(), stored.get("tune", {}))
        return cls(folder.absolute(), setup, start, tune, stored.get("space", {}))

    def save(self) -> None:
        """Write all that the trials need. search.json comes last, since a folder that has it can be resumed."""
        paths = Layout(self.folder)
        self.setup.save(paths.search_start)
        if self.start:
            self.start.to_checkpoint().save(paths.search_start / FIRST_WALKER)
        write_json(paths.search, {"format": FORMAT, "tune": asdict(self.tune), "space": self.space_table})

    @property
    def space(self) -> Space:
        """The settings that are searched, and the values that each may take."""
        return Space.of(self.space_table, self.setup.config)

    @property
    def stage(self) -> str:
        """The condition that is tuned. It is the run's last, and so `assisted` wherever there is a device."""
        return self.setup.conditions[-1]

    @property
    def samples(self) -> int:
        """The budget of each trial."""
        return self.setup.config.samples or 0

    @property
    def controls(self) -> list[str]:
        """The conditions that the best run trains after the search, to compare the tuned one with."""
        return [] if self.setup.config.frozen_walker else self.setup.conditions[1:-1]

    def setup_at(self, point: Point) -> Setup:
        """Return the setup of a trial at this point of the search space."""
        return self.setup_with(self.space.values(point))

    def setup_with(self, values: Mapping[str, Any]) -> Setup:
        """Return the setup under these values of the searched settings, by dotted name.

        They count as given by the user, so a run that is made from the setup's config.toml repeats them. As with the
        flags, a `reward` takes the recipe that it is written in, and a list's entries join those that are there.
        """
        changes = {name: value for name, value in values.items() if name not in LISTS or value}
        given_names = list(open_settings(flattened(varied(Config(), changes))))
        setup = with_asked_recipe(self.setup, None, changes.pop("reward", None))
        if setup.config.from_scratch != self.setup.config.from_scratch:  # all trials have one start, in any recipe
            changes["from_scratch"] = self.setup.config.from_scratch
            given_names.append("from_scratch")
        config = varied(setup.config, added_to(setup.config, changes))
        return replace(setup, config=config, sources=setup.sources.with_given(given_names))

    def first_points(self) -> list[Point]:
        """Return the point at which each trial starts. The first trial's is the nearest to the settings as given.

        Unless `tune.first` is `given`, the others are spread evenly over the space, by a Latin hypercube.
        """
        given_point = self.space.nearest(self._unsearched_values())
        if self.tune.first == "given":
            return [given_point] * self.tune.trials
        sampler = qmc.LatinHypercube(len(given_point), seed=np.random.default_rng(self.setup.config.seed))
        others = sampler.random(self.tune.trials - 1).tolist()
        return [given_point, *(dict(zip(given_point, positions, strict=True)) for positions in others)]

    def last_path(self, trial: int) -> Path:
        """Return the file of a trial's latest checkpoint, whether or not it exists."""
        return self.folder / "trials" / str(trial) / "last.safetensors"

    def last(self, trial: int) -> Checkpoint | None:
        """Return a trial's latest checkpoint, or None if it has finished no round."""
        path = self.last_path(trial)
        return Checkpoint.load(path) if path.exists() else None

    def log(self, trial: int) -> list[Row]:
        """Return a row for each round that a trial has finished.

        There are none if its checkpoint is damaged. That trial then fails when it runs, and the others go on.
        """
        try:
            checkpoint = self.last(trial)
        except DamagedCheckpointError:
            return []
        return checkpoint.info["log"] if checkpoint else []

    def rows(self) -> list[Row]:
        """Return the finished rounds of all trials, in the order that they ended."""
        rows = []
        for trial in range(self.tune.trials):
            rows += self.log(trial)
        return sorted(rows, key=lambda row: row["time"])

    def describe(self) -> str:
        """Return a few lines that tell the user what is searched, and how many samples that may take."""
        tune, space = self.tune, self.space
        lines = [f"{tune.scheduler.upper()} over the {self.stage} stage of {self.setup.model.name}, in {self.folder}:"]
        for name, axis in space.axes.items():
            separator = ", " if isinstance(axis, Choice) else " to "
            lines.append(f"  {name}: {separator.join(map(shown, space.extremes(name)))}")
        time_limit = f", or after {tune.minutes:g} minutes" if tune.minutes else ""
        controls = f" Then {' and '.join(self.controls)} train for as long as the best." if self.controls else ""
        lines.append(
            f"{tune.trials} trials of {self.samples:,} samples in {tune.rounds} rounds: "
            f"it stops at {tune.trials * self.samples:,} samples at most{time_limit}.{controls}"
        )
        lines.append(f"Each round is scored on the same {tune.score_episodes} episodes of {tune.score_seconds:g} s.")
        return "\n".join(lines)

    def _unsearched_values(self) -> dict[str, Any]:
        """Return the value that each setting, and each entry of a list, would have with no search, by dotted name."""
        config = self.setup.config
        values = dotted({"exo": as_flags(self.setup.device)})  # a device's flag that is not given has its file's value
        values |= {name: value for name, value in flattened(config).items() if value is not None}
        values |= open_settings(flattened(config))
        values |= dotted({"controller_parameters": parse_pairs("controller_parameters", config.controller_parameters)})
        weights = self.setup.task(self.stage).rewards["walker"].weights
        for name in self.space.axes:
            if name.startswith("reward_weights."):
                values[name] = weights.get(name.removeprefix("reward_weights."), 0)
        return values

    def _check_schedules_are_used(self) -> None:
        """Refuse to search one of the recipe's schedules that no agent follows in the tuned stage."""
        config = self.setup.config
        used = []
        if self.stage == "healthy":
            used.append("schedule.healthy" if self.start else "schedule.scratch")
        elif not config.frozen_walker:
            used.append("schedule.walker")
        if self.stage == "assisted" and config.controller == "learned" and self.setup.device.motors:
            used.append("schedule.exo")
        for name in self.space.axes:
            if name.startswith("schedule.") and name.rpartition(".")[0] not in used:
                raise ExoError(f"{name} would change nothing: the {self.stage} stage follows {' and '.join(used)}.")

    def _check_extremes_can_train(self) -> None:
        """Try each option and each end of a range, one setting at a time, so that no trial fails for it later."""
        space = self.space
        for name in space.axes:
            for value in space.extremes(name):
                setup = self.setup_with({name: value})
                starting_walker(setup)  # it refuses layer widths that no network would take
                check_trainable(setup, self.start)
        least_samples = self._largest("ppo.bodies") * self._largest("ppo.horizon") * self.tune.rounds
        if least_samples > self.samples:
            reason = f"each of the {self.tune.rounds} rounds needs an update of ppo.bodies × ppo.horizon"
            raise ExoError(f"samples is {self.samples}, but must be at least {least_samples}: {reason}.")

    def _largest(self, name: str) -> int:
        """Return the largest value that any trial can have for a setting, whether or not it is searched."""
        if name in self.space.axes:
            return max(self.space.extremes(name))
        return flattened(self.setup.config)[name]
