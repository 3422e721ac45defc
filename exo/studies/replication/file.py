"""An experiment's file.

A condition's `condition` is `unassisted` for no device, or `zero_torque` for motors off. With `samples` 0, the bundled
walker walks as it is. A result's `unit` is % or W/kg of net power, J/kg/m of net cost, or steps/min, and its `source`
is paper, second-hand, unchecked or own.
"""

from dataclasses import MISSING, dataclass, field
from pathlib import Path
from typing import Any, Literal

from exo.config.changes import as_changes
from exo.config.recipes import DEFAULT_RECIPE, load_recipe
from exo.config.settings import Settings, built, number
from exo.config.tables import is_device_file
from exo.errors import ExoError, reworded, unknown
from exo.files import asset_folder, check_format, read_toml
from exo.studies.file import MOST_CASES, NOT_A_CASE
from exo.studies.replication.measures import CADENCE, MEASURES, NET_COST, NET_POWER, Measure, Side

FORMAT = 1
OF_A_CONDITION = ("condition", "samples")
"""The keys of a condition's table that are not settings."""
BY_UNIT = {"%": NET_POWER, "W/kg": NET_POWER, "J/kg/m": NET_COST, "steps/min": CADENCE}
"""What a result is of, if it names no measure."""


@dataclass(frozen=True, kw_only=True)
class People(Settings):
    count: int | None = number(None, 1, 100_000)
    mass_kg: float | None = number(None, 25, 200, unit="kg")
    height_m: float | None = number(None, 0.8, 2.3, unit="m")


@dataclass(frozen=True, kw_only=True)
class Result(Settings):
    condition: str
    against: str | None = None
    """Unset, it is the experiment's control. With an empty one, the result is a level and not a change."""
    measure: str = ""
    """One of energy or of gait. Unset, it follows from the unit."""
    side: Side = "both"
    unit: str = ""
    """The measure's own, or % for a change relative to the control. Unset, it is the named measure's, or else %."""
    people: float = number(MISSING, -1000, 1000)
    sd: float | None = number(None, 0, 1000)
    source: Literal["paper", "second-hand", "unchecked", "own"]
    fixed: bool = False
    """Whether it is in the set that the targets were fixed for."""
    first_error: float | None = number(None, -1000, 1000)
    """Of a prediction that has since shaped the body, and so become a calibration."""
    cause: str = ""
    """The likely cause of a miss, if it is not the experiment's."""

    def check(self) -> None:
        if self.measure and self.measure not in MEASURES:
            raise unknown("result.measure", self.measure, MEASURES)
        units = ("%", Measure(self.measure, self.side).unit) if self.measure else tuple(BY_UNIT)
        if self.unit and self.unit not in units:
            raise unknown(f"unit of {self.measure or 'a result with no measure'}:", self.unit, units)
        if self.side != "both" and not self.measured.of_gait:
            raise ExoError(f"result.side is {self.side!r}, but energy is the whole body's. Name a measure of gait.")
        if self.fixed and self.measured.of_gait:
            raise ExoError(f"The fixed set is of changes in energy, so {self.measured.words} cannot be in it.")
        object.__setattr__(self, "unit", self.unit or (self.measured.unit if self.measure else "%"))

    @property
    def measured(self) -> Measure:
        return Measure(self.measure or BY_UNIT[self.unit or "%"], self.side)


@dataclass(frozen=True, kw_only=True)
class Order(Settings):
    says: str
    among: tuple[str, ...]
    cheapest: tuple[str, ...]
    """Of the conditions `among`, the one of least net power must be one of these."""


@dataclass(frozen=True, kw_only=True)
class Alike(Settings):
    """A finding of no effect on energy, which has no sign to score."""

    says: str
    among: tuple[str, ...]
    within: float = number(MISSING, 0, 100, unit="J/kg/m")
    """The most by which their net costs may differ."""

    def check(self) -> None:
        if len(set(self.among)) < 2:
            raise ExoError(f"alike.among is {list(self.among)}, but must name at least two conditions.")


@dataclass(frozen=True, kw_only=True)
class Experiment(Settings):
    paper: str
    question: str = ""
    role: Literal["calibration", "prediction"] = "prediction"
    samples: int = number(load_recipe(DEFAULT_RECIPE).settings["budget.condition"], 0, 10**11)
    """Of practice at each condition."""
    control: str = ""
    departures: tuple[str, ...] = ()
    cause: str = ""
    people: People = field(default_factory=People)
    settings: dict = field(default_factory=dict)
    conditions: dict
    results: tuple[Result, ...]
    orders: tuple[Order, ...] = ()
    alike: tuple[Alike, ...] = ()

    def check(self) -> None:
        if not 1 <= len(self.conditions) <= MOST_CASES or not self.results:
            raise ExoError(f"An experiment needs from 1 to {MOST_CASES} [conditions], and a result.")
        for name, own in self.conditions.items():
            if not isinstance(own, dict):
                raise ExoError(f"conditions.{name} is {own!r}, but must be a table of settings, such as {{}}.")
            if fixed := [key for key in NOT_A_CASE if key in self.changes(name)]:
                raise ExoError(f"{fixed[0]} is not an experiment's to set: see the options of exo.replicate.")
        named = [name for result in self.results for name in (result.condition, self.control_of(result)) if name]
        named += [name for own in self.alike for name in own.among]
        for name in (*named, *(name for order in self.orders for name in (*order.among, *order.cheapest))):
            if name not in self.conditions:
                raise unknown("condition", name, self.conditions)
        for result in self.results:
            if not (control := self.control_of(result)) and result.unit == "%":
                raise ExoError(f"The result of {result.condition!r} is a change in %, so it needs a control.")
            if control and self.budget(control) != self.budget(result.condition):
                raise ExoError(f"{result.condition!r} and its control must practise for as many samples.")

    def control_of(self, result: Result) -> str:
        return self.control if result.against is None else result.against

    def gait_measures(self, condition: str) -> list[Measure]:
        """Those that the results need of this condition's recording."""
        own = [result.measured for result in self.results if condition in (result.condition, self.control_of(result))]
        return [measure for measure in dict.fromkeys(own) if measure.of_gait]

    def budget(self, condition: str) -> Any:
        return self.conditions[condition].get("samples", self.samples)

    def changes(self, condition: str) -> dict[str, Any]:
        own = {name: value for name, value in self.conditions[condition].items() if name not in OF_A_CONDITION}
        return as_changes(self.settings) | as_changes(own)


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted((asset_folder("data") / "experiments").glob("*.toml"))}


def load_experiments(names: tuple[str, ...]) -> dict[str, Experiment]:
    """Those shipped, or .toml files. With no names, all that are shipped."""
    experiments: dict[str, Experiment] = {}
    for name in dict.fromkeys(names or shipped()):
        if name not in shipped() and Path(name).suffix.lower() != ".toml":
            raise ExoError(f"{unknown('experiment', name, shipped())} An experiment can also be a .toml file.")
        stored = read_toml(path := shipped().get(name) or Path(name).expanduser())
        check_format(path, stored.pop("format", FORMAT), FORMAT)
        if path.stem in experiments:
            raise ExoError(f"Two experiments are named {path.stem}. Rename one's file.")
        with reworded(ExoError, str(path)):
            experiments[path.stem] = built(Experiment, _with_paths(stored, path.parent))
    return experiments


def _with_paths(value: Any, folder: Path, key: str = "") -> Any:
    """The files that it names lie beside it."""
    if isinstance(value, dict):
        return {name: _with_paths(own, folder, name) for name, own in value.items()}
    names_file = key.rpartition(".")[2] in ("device", "model", "controller", "wears") and is_device_file(str(value))
    return str((folder / Path(value).expanduser()).absolute()) if names_file else value
