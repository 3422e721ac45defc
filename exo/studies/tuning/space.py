"""A search space. The schedulers see each setting as a number from 0 to 1, whatever its kind and scale."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from exo.config import Config, parse_pairs
from exo.config.changes import PAIRED, as_changes, varied
from exo.config.settings import dotted, flattened
from exo.errors import ExoError, unknown

DEFAULT_SPACE = {
    "ppo.lr": {"low": 1e-5, "high": 3e-3, "log": True},
    "ppo.batch_size": {"low": 256, "high": 4096, "log": True},
    "ppo.momentum": {"low": 0.5, "high": 0.99},
}
SEARCHABLE = ("ppo", "exo", "walker", "reward", "reward_weights", "schedule", "controller_parameters", "patient_order")
NOT_SEARCHABLE = ("ppo.device", "exo.worn", "exo.device", "exo.changes", "walker.support")
STRUCTURAL = ("ppo.hidden", "exo.frames", "exo.dropout", "exo.joints", "exo.side", "exo.action_scale", "walker.actions")
"""Weights fit only one value of these, so a trial that copies another takes its value unchanged."""
Point = dict[str, float]


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool = False
    whole: bool = False

    def value(self, place: float) -> float:
        low, high = self.low, self.high
        value = low * (high / low) ** place if self.log else low + (high - low) * place
        return min(max(round(value) if self.whole else float(f"{value:.4g}"), low), high)

    def place(self, value: float | None) -> float:
        if value is None:
            return 0.5
        value, low, high = min(max(value, self.low), self.high), self.low, self.high
        return math.log(value / low) / math.log(high / low) if self.log else (value - low) / (high - low)


@dataclass(frozen=True)
class Choice:
    options: list[Any]

    def value(self, place: float) -> Any:
        return self.options[min(int(place * len(self.options)), len(self.options) - 1)]

    def place(self, value: Any) -> float:
        value = list(value) if isinstance(value, tuple) else value
        return ((self.options.index(value) if value in self.options else 0) + 0.5) / len(self.options)


@dataclass(frozen=True)
class Space:
    axes: dict[str, Range | Choice]

    @classmethod
    def of(cls, table: Mapping[str, Any], config: Config) -> "Space":
        """From a TOML file's tables. Every option, and both ends of every range, must be valid on top of `config`."""
        entries = as_changes(table, lambda _, own: "low" in own)
        space = cls({name: _axis(name, entry, config) for name, entry in entries.items()})
        if not space.axes:
            raise ExoError("The search space is empty. It needs a line such as ppo.epochs = { low = 1, high = 8 }.")
        space.extremes(config)
        return space

    @property
    def mutable(self) -> list[str]:
        return [name for name in self.axes if name not in STRUCTURAL]

    def extremes(self, config: Config) -> list[Config]:
        """With one setting at a time changed."""
        return [varied(config, {name: value}) for name in self.axes for value in self.ends(name)]

    def ends(self, name: str) -> list[Any]:
        axis = self.axes[name]
        return axis.options if isinstance(axis, Choice) else [axis.low, axis.high]

    def values(self, point: Mapping[str, float]) -> dict[str, Any]:
        return {name: axis.value(min(max(point[name], 0.0), 1.0)) for name, axis in self.axes.items()}

    def nearest(self, config: Config, weights: Mapping[str, float]) -> Point:
        """To `config`, whose reward has these `weights`."""
        present = flattened(config) | dotted({name: parse_pairs(name, getattr(config, name)) for name in PAIRED})
        present |= {name: weights.get(name.partition(".")[2], 0) for name in self.axes if "reward_weights." in name}
        return {name: float(axis.place(present.get(name))) for name, axis in self.axes.items()}


def _axis(name: str, entry: Any, config: Config) -> Range | Choice:
    if name.partition(".")[0] not in SEARCHABLE or name in NOT_SEARCHABLE:
        valid = [key for key in flattened(config) if key.partition(".")[0] in SEARCHABLE and key not in NOT_SEARCHABLE]
        raise unknown("setting to search", name, valid)
    if isinstance(entry, list) and len(entry) > 1:
        return Choice(entry)
    if isinstance(entry, dict) and entry.keys() <= {"low", "high", "log"}:
        low, high, log = entry["low"], entry.get("high"), entry.get("log", False)
        numbers = isinstance(low, Real) and isinstance(high, Real) and isinstance(log, bool)
        if numbers and low < high and (low > 0 or not log):
            return Range(low, high, log, whole=isinstance(flattened(config).get(name), int))  # type: ignore[arg-type]
    ranged = "a range such as { low = 1e-5, high = 1e-2, log = true }, above 0 if log"
    raise ExoError(f"{name} is {entry!r}, but must be a list of two or more options, or {ranged}.")
