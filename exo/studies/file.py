"""A study's file, read into its cases."""

import itertools
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal

from exo.config.changes import as_changes, shown
from exo.config.settings import Settings, number
from exo.errors import ExoError, reworded, unknown
from exo.files import asset_folder, check_format, read_toml

FORMAT = 1
MOST_CASES = 200
TABLES = ("settings", "grid", "each", "cases")
MACHINE = ("threads", "learners", "workers", "ray_address")
NOT_A_CASE = ("seed", "seeds", "out", *MACHINE)
Condition = Literal["healthy", "unassisted", "zero_torque", "assisted"]


@dataclass(frozen=True)
class StudyConfig(Settings):
    question: str = ""
    seeds: int = number(2, 1, 100)
    """Unset, a study that trains nothing takes all that its policies have."""
    seeds_given: bool = False
    conditions: tuple[Condition, ...] = ("assisted", "unassisted")
    """The first is compared with each of the others, its controls."""
    retrain: bool = True
    """If not, every case walks with the policies of `run`, or with the model's bundled ones."""
    run: str = ""
    shared: tuple[str, ...] = ()
    """Settings, or sections of them, that a case changes for the first condition alone."""
    gait: Literal["", Condition] = ""
    """Draw this condition's gait in every case, for the first seed."""
    training_patients: bool = False
    """Evaluate on the patients of training too, and give the gap."""

    def check(self) -> None:
        if not self.conditions or len(set(self.conditions)) < len(self.conditions):
            raise ExoError(f"conditions is {list(self.conditions)}, but must name at least one, and each once.")
        if self.gait and self.gait not in self.conditions:
            raise unknown("condition for gait", self.gait, self.conditions)
        if self.run and self.retrain:
            raise ExoError("run goes with retrain = false. To train on from a run, set start under [settings].")


@dataclass(frozen=True)
class Case:
    name: str
    changes: dict[str, Any]
    seeds: int | None = None
    """Fewer than the study's."""


@dataclass(frozen=True)
class Study:
    name: str
    config: StudyConfig
    settings: dict[str, Any]
    cases: list[Case]


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted((asset_folder("data") / "studies").glob("*.toml"))}


def load_study(name: str) -> Study:
    """One of those shipped, or a .toml file."""
    if name not in shipped() and Path(name).suffix.lower() != ".toml":
        raise ExoError(f"{unknown('study', name, shipped())} A study can also be a .toml file.")
    path = shipped().get(name) or Path(name).expanduser()
    stored = read_toml(path)
    check_format(path, stored.pop("format", FORMAT), FORMAT)
    with reworded(ExoError, str(path)):
        valid = [*(spec.name for spec in fields(StudyConfig)), *TABLES]
        if strange := [key for key in stored if key not in valid]:
            raise unknown("key", strange[0], valid)
        settings, grid, each, named = (_table(key, stored.pop(key, {})) for key in TABLES)
        config = StudyConfig(**stored, seeds_given="seeds" in stored)
        study = Study(path.stem, config, as_changes(settings), _cases(as_changes(grid), as_changes(each), named))
        for changes in (study.settings, *(case.changes for case in study.cases)):
            if fixed := [key for key in NOT_A_CASE if key in changes]:
                raise ExoError(f"{fixed[0]} is not a study's to set: see the options of exo.study.")
    return study


def _cases(grid: dict[str, Any], each: dict[str, Any], named: dict[str, Any]) -> list[Case]:
    for name, values in (*grid.items(), *each.items()):
        if not isinstance(values, list) or not values:
            raise ExoError(f"{name} is {values!r}, but must be a list of the values to try.")
    points = itertools.islice(itertools.product(*grid.values()), MOST_CASES + 1) if grid else ()
    changes = [dict(zip(grid, point, strict=True)) for point in points]
    changes += [{name: value} for name, values in each.items() for value in values]
    cases = [Case("default", {})] * bool(each and not grid)
    cases += [Case(", ".join(f"{name} {shown(value)}" for name, value in own.items()), own) for own in changes]
    for name, table in named.items():
        own = as_changes(_table(f"cases.{name}", table))
        cases.append(Case(name, own, StudyConfig(seeds=own.pop("seeds")).seeds if "seeds" in own else None))
    if not 1 <= len(cases) <= MOST_CASES:
        raise ExoError(f"A study needs from 1 to {MOST_CASES} cases, under [grid], [each] or [cases].")
    names = [case.name for case in cases]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ExoError(f"The case {twice[0]!r} comes twice.")
    return cases


def _table(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ExoError(f"{name} is {value!r}, but must be a table of settings.")
    return value
