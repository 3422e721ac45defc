"""The search space: the settings that a search varies, and the values that each may take.

Each searched setting is an axis. The schedulers know nothing of its kind or its scale: they see only a position on the
axis, from 0 to 1. A point has a position on every axis, and so stands for one value of each setting.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from exo.config import Config
from exo.config.changes import as_changes, varied
from exo.config.settings import flattened
from exo.errors import ExoError, unknown

DEFAULT_SPACE = {
    "ppo.lr": {"low": 1e-5, "high": 3e-3, "log": True},
    "ppo.batch_size": {"low": 256, "high": 4096, "log": True},
    "ppo.momentum": {"low": 0.5, "high": 0.99},
}
"""What is searched unless `--space` names a file, in the form that such a file has."""
SEARCHABLE = ("ppo", "exo", "walker", "reward", "reward_weights", "schedule", "controller_parameters", "patient_order")
"""The settings, and the groups of them, that a search may vary."""
NOT_SEARCHABLE = ("ppo.device", "exo.worn", "exo.device", "exo.changes", "walker.support")
"""The settings in those groups that it may not."""
STRUCTURAL = ("ppo.hidden", "exo.frames", "exo.dropout", "exo.joints", "exo.side", "exo.action_scale", "walker.actions")
"""The settings that a network's weights fit only one value of. A trial that copies another keeps that one's values."""
Point = dict[str, float]
"""A position from 0 to 1 on each axis, by the dotted name of its setting."""


@dataclass(frozen=True)
class Range:
    """An axis of the numbers from `low`, at position 0, to `high`, at position 1."""

    low: float
    high: float
    log: bool = False
    """Whether equal steps along the axis multiply the value by equal factors."""
    integer: bool = False
    """Whether the setting takes only whole numbers."""

    def value_at(self, position: float) -> float:
        """Return the number at a position. It is rounded to four significant digits, so that it reads well."""
        low, high = self.low, self.high
        exact = low * (high / low) ** position if self.log else low + (high - low) * position
        rounded = round(exact) if self.integer else float(f"{exact:.4g}")
        return min(max(rounded, low), high)

    def position_of(self, value: float | None) -> float:
        """Return the position nearest to a number, or the middle of the axis if there is no number."""
        if value is None:
            return 0.5
        value = min(max(value, self.low), self.high)
        if self.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Choice:
    """An axis of listed options, each of which has an equal stretch of it."""

    options: list[Any]

    def value_at(self, position: float) -> Any:
        """Return the option whose stretch holds a position."""
        count = len(self.options)
        return self.options[min(int(position * count), count - 1)]

    def position_of(self, value: Any) -> float:
        """Return the middle of an option's stretch. A value that is not an option counts as the first."""
        if isinstance(value, tuple):  # a setting holds a tuple where TOML has a list
            value = list(value)
        index = self.options.index(value) if value in self.options else 0
        return (index + 0.5) / len(self.options)


@dataclass(frozen=True)
class Space:
    """All the axes of a search."""

    axes: dict[str, Range | Choice]
    """The axis of each searched setting, by its dotted name."""

    @classmethod
    def of(cls, table: Mapping[str, Any], config: Config) -> "Space":
        """Return the space that a TOML file's tables describe.

        Args:
            table: For each setting, a list of options, or a table with `low`, `high` and perhaps `log`.
            config: The search's whole settings. Every option, and both ends of every range, must be valid in them.
        """
        entries = as_changes(table, lambda _, subtable: "low" in subtable)
        space = cls({name: _read_axis(name, entry, config) for name, entry in entries.items()})
        if not space.axes:
            raise ExoError("The search space is empty. It needs a line such as ppo.epochs = { low = 1, high = 8 }.")
        for name in space.axes:
            for value in space.extremes(name):
                varied(config, {name: value})  # a setting refuses a value that it cannot take
        return space

    @property
    def mutable(self) -> list[str]:
        """The names of the searched settings that a scheduler may change in the middle of a training."""
        return [name for name in self.axes if name not in STRUCTURAL]

    def extremes(self, name: str) -> list[Any]:
        """Return all the options of a searched setting, or both ends of its range."""
        axis = self.axes[name]
        return axis.options if isinstance(axis, Choice) else [axis.low, axis.high]

    def values(self, point: Mapping[str, float]) -> dict[str, Any]:
        """Return the value of each searched setting at a point. A position outside 0 to 1 counts as the nearer end."""
        return {name: axis.value_at(min(max(point[name], 0.0), 1.0)) for name, axis in self.axes.items()}

    def nearest(self, values: Mapping[str, Any]) -> Point:
        """Return the point that is nearest to these values of the settings, which are by dotted name."""
        return {name: float(axis.position_of(values.get(name))) for name, axis in self.axes.items()}


def _read_axis(name: str, entry: Any, config: Config) -> Range | Choice:
    """Return the axis that a file's entry for one setting describes."""
    settings = flattened(config)
    if not _is_searchable(name):
        raise unknown("setting to search", name, [key for key in settings if _is_searchable(key)])
    if isinstance(entry, list) and len(entry) > 1:
        return Choice(entry)
    if _is_range(entry):
        return Range(**entry, integer=isinstance(settings.get(name), int))
    a_range = "a range such as { low = 1e-5, high = 1e-2, log = true }, above 0 if log"
    raise ExoError(f"{name} is {entry!r}, but must be a list of two or more options, or {a_range}.")


def _is_searchable(name: str) -> bool:
    return name.partition(".")[0] in SEARCHABLE and name not in NOT_SEARCHABLE


def _is_range(entry: Any) -> bool:
    if not isinstance(entry, dict) or entry.keys() - {"low", "high", "log"}:
        return False
    low, high = entry.get("low"), entry.get("high")
    log = entry.get("log", False)
    if not (isinstance(low, Real) and isinstance(high, Real) and isinstance(log, bool)):
        return False
    return low < high and (float(low) > 0 or not log)
