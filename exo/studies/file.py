"""Read a study's TOML file into its cases and targets.

A file may have `[parts]`. Each is a study of its own, which starts from all that the file has outside them. A file that
names a `paper` is an experiment on people, and starts from `EXPERIMENT`.
"""

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

from exo.config.changes import as_changes, shown
from exo.config.learning import MOST_SAMPLES
from exo.config.recipes import DEFAULT_RECIPE, load_recipe
from exo.config.settings import Settings, built, number
from exo.config.tables import is_device_file
from exo.errors import ExoError, reworded, unknown
from exo.files import asset_folder, check_format, read_toml
from exo.recording.migrations.experiments import upgraded_experiment, without_fixed_set
from exo.studies.keys import MACHINE
from exo.studies.targets import Target

FORMAT = 1
MOST_CASES = 200
USUAL_SEEDS = 2
USUAL_CONDITIONS = ("assisted", "unassisted")
NOT_A_SETTING = ("seed", "seeds", "out", *MACHINE)
"""A run's settings that a study's keys or its command decide."""
WALKER_KEYS = ("retrain", "practice", "tuning", "bundled_seed")
"""The keys of a `Case` that the file may also give once, for all its cases."""
NAMES_OF_A_RECIPE = ("recipe", "reward")
"""The two settings that can name a recipe."""
EXPERIMENT = {
    "seeds": 1,
    "practice": load_recipe(DEFAULT_RECIPE).settings["budget.condition"],
    "settings": {
        "reward": "natural",
        "task.variety": 0,
        "walker.episode_seconds": 12,
        "evaluation.episodes": 16,
        "evaluation.seconds": 20,
    },
}
"""The defaults of an experiment. As on a treadmill, there is one task, and time for a controller to find the stride."""
Condition = Literal["healthy", "unassisted", "zero_torque", "assisted"]


@dataclass(frozen=True, kw_only=True)
class Case(Settings):
    """One set of settings to walk, and how it comes by its walkers. By default they train as those of a run do."""

    name: str
    changes: dict
    """The settings in which it differs from its study's, by dotted name."""
    condition: Condition | None = None
    """The only condition that it walks, in place of the study's `conditions`."""
    seeds: int | None = number(None, 1, 100)
    """Fewer training seeds than the study's."""
    retrain: bool = True
    """If false, it walks with the policies of the study's `run`, or else with the model's bundled ones."""
    practice: int | None = number(None, 0, MOST_SAMPLES)
    """The samples for which the first walker practises this very condition, with no healthy stage before it. With 0,
    that walker walks as it is."""
    tuning: int | None = number(None, 200_000, MOST_SAMPLES)
    """The samples in which its controller's parameters are tuned, before that practice."""
    bundled_seed: bool = False
    """Whether the preset's bundled policies stand for its first seed, unless `samples` is given."""

    def check(self) -> None:
        if self.practice is not None and not self.retrain:
            raise ExoError(f"The case {self.name!r} has practice, which does not go with retrain = false.")
        if self.tuning and not self.practice:
            raise ExoError(f"The case {self.name!r} has tuning, so it needs practice with the tuned controller.")

    @property
    def trains(self) -> bool:
        """Whether any walker is trained for it."""
        return self.retrain and self.practice != 0


@dataclass(frozen=True, kw_only=True)
class People(Settings):
    """Who took part in an experiment. The walker takes their mean mass."""

    count: int | None = number(None, 1, 100_000)
    mass_kg: float | None = number(None, 25, 200, unit="kg")
    height_m: float | None = number(None, 0.8, 2.3, unit="m")


@dataclass(frozen=True, kw_only=True)
class Part(Settings):
    """Cases that share their settings and their recipe, and the targets that compare them."""

    section = "study"

    question: str = ""
    settings: dict = field(default_factory=dict)
    """Those of every case, by dotted name."""
    cases: tuple[Case, ...] = ()
    targets: tuple[Target, ...] = ()
    control: str = ""
    """The case that a target is against, unless it names another."""
    conditions: tuple[Condition, ...] | None = None
    """What each case walks. The first is compared with each of the others. Unset, they are `USUAL_CONDITIONS`, or with
    `practice`, the most assisted one that the case has."""
    shared: tuple[str, ...] = ()
    """Settings, or sections of them, that a case changes for the first condition alone."""
    seeds: int | None = number(None, 1, 100)
    """Training seeds. Unset, it is `USUAL_SEEDS`, or with retrain = false, all that the policies have."""
    first_seed: int = number(0, 0, 2**30)
    each_seed: bool = False
    """Check each target in each training seed alone, and not in their mean."""
    run: str = ""
    """The run whose policies walk with retrain = false. Any case that trains starts from its healthy walker."""
    gait: Literal["", Condition] = ""
    """The condition whose gait the page draws, for each case's first seed."""
    training_patients: bool = False
    """Evaluate on the patients of training too, and give the gap."""
    paper: str = ""
    """For an experiment on people: where it was published."""
    people: People = field(default_factory=People)
    role: Literal["calibration", "prediction"] = "prediction"
    """Whether people's figures shaped the body, or test it."""
    scored: Literal["size", "order"] = "size"
    """What counts of its changes in energy. It is only their order if the size of the device's help is not known."""
    departures: tuple[str, ...] = ()
    """How the simulation's set-up differs from the experiment's."""
    cause: str = ""
    """The likely cause of a miss."""

    def check(self) -> None:
        conditions = USUAL_CONDITIONS if self.conditions is None else self.conditions
        if not conditions or len(set(conditions)) < len(conditions):
            raise ExoError(f"conditions is {list(conditions)}, but must name at least one, and each once.")
        if self.gait and self.gait not in conditions:
            raise unknown("condition for gait", self.gait, conditions)
        if not 1 <= len(self.cases) <= MOST_CASES:
            raise ExoError(f"A study needs from 1 to {MOST_CASES} cases, under [grid], [each] or [cases].")
        names = [case.name for case in self.cases]
        for case in self.cases:
            if names.count(case.name) > 1:
                raise ExoError(f"The case {case.name!r} comes twice.")
            for key in NOT_A_SETTING:
                if key in self.settings or key in case.changes:
                    raise ExoError(f"{key} is not a study's to set: see the command's options.")
        for target in self.single_targets:
            self._check_target(target)

    def conditions_of(self, case: Case) -> tuple[str, ...]:
        """Return the conditions that a case walks. There are none if that follows from what it wears."""
        if case.condition:
            return (case.condition,)
        return self.conditions or (USUAL_CONDITIONS if case.practice is None else ())

    @property
    def single_targets(self) -> list[Target]:
        """The targets with their cases and controls filled in, as one for each check."""
        singles = []
        for target in self.targets:
            if target.against is None:
                target = replace(target, against=() if target.per else (self.control,))
            others = [case.name for case in self.cases if case.name not in (*target.controls, target.beside)]
            names = target.case or tuple(others)
            groups = [names] if target.combine else [(name,) for name in names]
            singles += [replace(target, case=group) for group in groups]
        return singles

    @property
    def measured_gait(self) -> set[str]:
        """The names of the measured gaits that the targets need."""
        return {measure.reads for target in self.targets for measure in target.measures if measure.reads}

    def _check_target(self, target: Target) -> None:
        cases = {case.name: case for case in self.cases}
        for name in [*(target.case or [""]), *filter(None, [target.beside])]:
            if name not in cases:
                raise unknown("case", name, cases)
        case = cases[target.case[0]]
        valid_controls = [*cases] if target.combine else [*cases, *self.conditions_of(case)[1:]]
        for name in target.controls:
            if name not in valid_controls:
                raise unknown("case", name, valid_controls)
            budgets = {case.practice, cases.get(name, case).practice} - {None}
            if len(budgets) > 1 and not target.combine:
                raise ExoError(f"{case.name!r} and its control must practise for as many samples.")
        if len(target.controls) > 1 and not target.combine:
            raise ExoError(f"The target of {case.name!r} has several controls, so it must say how they combine.")
        if target.unit == "%" and not target.controls:
            raise ExoError(f"The target of {case.name!r} is a change in %, so it needs a control.")
        if target.beside and target.controls:
            raise ExoError(f'The target of {case.name!r} has beside, which is for a level. Give it against = "".')


@dataclass(frozen=True)
class Study:
    """What one command runs: a file's parts, or several experiments."""

    name: str
    parts: Mapping[str, Part]
    """By name. A file that has no `[parts]` is one part, whose name is empty."""

    @property
    def cases(self) -> list[Case]:
        """The cases of all its parts."""
        return [case for part in self.parts.values() for case in part.cases]

    @property
    def compares_conditions(self) -> bool:
        """Whether it is one list of cases that all walk the same conditions, which a table of estimates needs."""
        if list(self.parts) != [""]:
            return False
        return all(not case.condition and self.parts[""].conditions_of(case) for case in self.cases)

    def only(self, names: Sequence[str], measured: Collection[str]) -> "Study":
        """Return the study with just the named parts. With no names, it has all whose `measured` gait is at hand."""
        names = names or [name for name, part in self.parts.items() if part.measured_gait <= set(measured)]
        names = names or list(self.parts)
        for name in names:
            if name not in self.parts:
                raise unknown("part", name, [name for name in self.parts if name] or [f"none, in {self.name}"])
            if lacking := self.parts[name].measured_gait - set(measured):
                raise ExoError(f"{name or self.name} needs measured gait. Give --measured {min(lacking)}=PATH.")
        return replace(self, parts={name: self.parts[name] for name in names})

    def with_flags(
        self, seeds: int | None = None, samples: int | None = None, settings: Mapping[str, Any] | None = None
    ) -> "Study":
        """Return the study under a command's flags. One that is None changes nothing.

        Args:
            seeds: The training seeds of each part that trains.
            samples: The budget of each walker that trains, whether it practises or trains as in a run.
            settings: By dotted name, in place of each part's. A case's own still go on top.
        """
        if (seeds is not None or samples is not None) and not any(case.retrain for case in self.cases):
            raise ExoError(
                f"{self.name} trains nothing, so it takes neither --seeds nor --samples. It takes --episodes."
            )
        flags = {name: value for name, value in (settings or {}).items() if value is not None}
        parts = {}
        for name, part in self.parts.items():
            part = replace(part, settings=part.settings | flags)
            if seeds is not None and any(case.retrain for case in part.cases):
                part = replace(part, seeds=seeds)
            if samples is not None:
                cases = tuple(replace(case, practice=samples) if case.practice else case for case in part.cases)
                part = replace(part, cases=cases)
                if any(case.retrain and case.practice is None for case in cases):
                    part = replace(part, settings=part.settings | {"samples": samples})
            parts[name] = part
        return replace(self, parts=parts)


def shipped(folder: str = "studies") -> dict[str, Path]:
    """Return the files in a folder of exo's data, `studies` or `experiments`, by name."""
    return {path.stem: path for path in sorted((asset_folder("data") / folder).glob("*.toml"))}


def load_study(name: str, folder: str = "studies") -> Study:
    """Return the study of a .toml file, or one that is shipped in this folder of exo's data."""
    if name not in shipped(folder) and Path(name).suffix.lower() != ".toml":
        kind = "study" if folder == "studies" else "experiment"
        raise ExoError(f"{unknown(kind, name, shipped(folder))} It can also be a .toml file.")
    path = shipped(folder).get(name) or Path(name).expanduser()
    table = read_toml(path)
    check_format(path, table.pop("format", FORMAT), FORMAT)
    with reworded(ExoError, str(path)):
        table = without_fixed_set(table)
        if "paper" in table:
            table = _merged(EXPERIMENT, _with_paths(upgraded_experiment(table), path.parent))
        parts = {}
        for part_name, part_table in _table("parts", table.pop("parts", {})).items():
            with reworded(ExoError, f"parts.{part_name}"):
                parts[part_name] = _part(_merged(table, _table("It", part_table)))
        study = Study(path.stem, parts or {"": _part(table)})
        if not study.compares_conditions and not all(part.targets for part in study.parts.values()):
            raise ExoError("It needs targets, since it has parts, or cases that each walk their own condition.")
    return study


def load_experiments(names: Sequence[str]) -> Study:
    """Return one study with a part for each of these experiments. With no names, it has all that are shipped."""
    parts: dict[str, Part] = {}
    for name in dict.fromkeys(names or shipped("experiments")):
        study = load_study(name, "experiments")
        part = study.parts.get("")
        if not part or not part.paper or not any(target.source for target in part.targets):
            raise ExoError(
                f"{name} is not an experiment, which has a paper, a target with people's figure and no parts."
            )
        if study.name in parts:
            raise ExoError(f"Two experiments are named {study.name}. Rename one's file.")
        parts[study.name] = part
    return Study("replication", parts)


def overlaid(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return settings by dotted name under these changes. A recipe or a reward takes the place of either of them."""
    if changes.keys() & set(NAMES_OF_A_RECIPE):
        settings = {name: value for name, value in settings.items() if name not in NAMES_OF_A_RECIPE}
    return {**settings, **changes}


def _merged(base: Mapping[str, Any], table: Mapping[str, Any]) -> dict[str, Any]:
    """Return a file's tables over others. Settings, named cases and targets are joined, and any other key replaced."""
    merged = {**base, **table}
    base_settings, settings = (as_changes(_table("settings", tables.get("settings", {}))) for tables in (base, table))
    merged["settings"] = overlaid(base_settings, settings)
    merged["cases"] = _table("cases", base.get("cases", {})) | _table("cases", table.get("cases", {}))
    if isinstance(base.get("targets"), list) and isinstance(table.get("targets"), list):
        merged["targets"] = base["targets"] + table["targets"]
    return merged


def _part(table: Mapping[str, Any]) -> Part:
    table = dict(table)
    valid = [*(spec.name for spec in fields(Part)), *WALKER_KEYS, "grid", "each", "parts"]
    for key in table:
        if key not in valid:
            raise unknown("key", key, valid)
    if table.get("run") and table.get("retrain", True):
        raise ExoError("run goes with retrain = false. To train on from a run, set start under [settings].")
    of_all_cases = {key: table.pop(key) for key in WALKER_KEYS if key in table}
    settings, grid, each = (as_changes(_table(key, table.pop(key, {}))) for key in ("settings", "grid", "each"))
    cases = _swept_cases(grid, each)
    for name, case_table in _table("cases", table.pop("cases", {})).items():
        changes = as_changes(_table(f"cases.{name}", case_table))
        keys = {key: changes.pop(key) for key in ("condition", "seeds", *WALKER_KEYS) if key in changes}
        cases.append({"name": name, "changes": changes} | keys)
    return built(Part, table | {"settings": settings, "cases": [of_all_cases | case for case in cases]})


def _swept_cases(grid: Mapping[str, Any], each: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return a case's table for every combination of the `grid`'s values, and for each value in `each` alone."""
    for name, values in (*grid.items(), *each.items()):
        if not isinstance(values, list) or not values:
            raise ExoError(f"{name} is {values!r}, but must be a list of the values to try.")
    sweeps: list[dict[str, Any]] = []
    if grid:
        points = itertools.islice(itertools.product(*grid.values()), MOST_CASES + 1)
        sweeps += [dict(zip(grid, point, strict=True)) for point in points]
    elif each:
        sweeps.append({})
    sweeps += [{name: value} for name, values in each.items() for value in values]
    cases = []
    for changes in sweeps:
        name = ", ".join(f"{setting} {shown(value)}" for setting, value in changes.items())
        cases.append({"name": name or "default", "changes": changes})
    return cases


def _table(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ExoError(f"{name} is {value!r}, but must be a table of settings, such as {{}}.")
    return value


def _with_paths(value: Any, folder: Path, key: str = "") -> Any:
    """Return an experiment's tables with the whole path of each .toml file that they name, which lies beside it."""
    if isinstance(value, dict):
        return {name: _with_paths(entry, folder, name) for name, entry in value.items()}
    if key.rpartition(".")[2] in ("device", "model", "controller", "wears") and is_device_file(str(value)):
        return str((folder / Path(value).expanduser()).absolute())
    return value
