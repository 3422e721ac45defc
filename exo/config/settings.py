"""What every group of settings shares: its fields, changes by dotted name, and its form as TOML's tables.

A dotted name is a setting's path through the groups, such as `ppo.lr`.
"""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, asdict, field, fields, is_dataclass, replace
from functools import cache
from typing import Any, ClassVar, TypeVar, get_args, get_origin, get_type_hints

from exo.config.checks import checked
from exo.errors import ExoError, unknown

FORMAT = 2
"""The version of a run's `config.toml`."""
Section = TypeVar("Section")
_type_hints: Callable[[type], dict[str, Any]] = cache(get_type_hints)


def number(default: Any, low: float, high: float, kw_only: Any = MISSING, unit: str = "") -> Any:
    """Return a field that holds a number, or a list of numbers, from `low` to `high`."""
    return field(default=default, kw_only=kw_only, metadata={"range": (low, high, unit)})


def from_recipe(low: float | None = None, high: float | None = None) -> Any:
    """Return a field that is None until the user gives it or the recipe fills it in.

    Its annotation leaves None out, since all code past `layers.layered` finds it filled in. `low` and `high` are the
    valid range of a number, or of each number in a list.
    """
    limits = None if low is None else (low, high, "")
    return field(default=None, metadata={"range": limits, "recipe": True})


class Settings:
    """A frozen dataclass that checks its own fields, whether they came from Python, TOML or the command line."""

    section: ClassVar[str] = ""
    """What messages call the group. By default it is the class's name, without "Config"."""

    def __post_init__(self) -> None:
        section = self.section or type(self).__name__.removesuffix("Config").lower()
        for spec in fields(self):  # type: ignore[arg-type]
            value = getattr(self, spec.name)
            if value is None and spec.default is None:
                continue
            name = f"{section}.{spec.name}".lstrip(".")
            kind = _type_hints(type(self))[spec.name]
            object.__setattr__(self, spec.name, checked(name, value, kind, spec.metadata.get("range")))
        self.check()

    def check(self) -> None:
        """Raise an `ExoError` if the fields, each valid alone, make no sense together."""


def changed(settings: Section, changes: Mapping[str, Any], prefix: str = "") -> Section:
    """Return a copy of the settings with these changes.

    Args:
        settings: Any group of settings.
        changes: Values by dotted name, or in nested tables. A whole group, such as `PPOConfig(lr=1e-3)`, changes
            those of its settings that are not None.
        prefix: The dotted name of `settings` itself, with its last dot, for a message.
    """
    present = {spec.name: getattr(settings, spec.name) for spec in fields(settings)}  # type: ignore[arg-type]
    values: dict[str, Any] = {}
    of_groups: dict[str, dict[str, Any]] = {}
    for key, value in changes.items():
        name, _, rest = key.replace("-", "_").partition(".")
        is_group = is_dataclass(present.get(name))
        if name not in present or (rest and not is_group):
            raise unknown("setting", prefix + key, [prefix + known for known in flattened(settings)])
        if rest:
            of_groups.setdefault(name, {})[rest] = value
        elif is_group and type(value) is type(present[name]):
            of_groups.setdefault(name, {}).update(dotted(as_table(value)))
        elif is_group and isinstance(value, Mapping):
            of_groups.setdefault(name, {}).update(value)
        else:
            values[name] = value
    for name, of_group in of_groups.items():
        values[name] = changed(present[name], of_group, f"{prefix}{name}.")
    return replace(settings, **values)  # type: ignore[type-var]


def built(kind: type[Section], table: Any, where: str = "") -> Section:
    """Return settings of this kind from a file's tables, which must hold every key that has no default, and no other.

    `where` is the dotted name of the table, with its last dot, for a message.
    """
    if not isinstance(table, Mapping):
        raise ExoError(f"{where.rstrip('.')} is {table!r}, but must be a table.")
    specs = {spec.name: spec for spec in fields(kind)}  # type: ignore[arg-type]
    for key in table:
        if key not in specs:
            raise unknown("key", where + key, [where + name for name in specs])
    for name, spec in specs.items():
        if name not in table and spec.default is MISSING and spec.default_factory is MISSING:
            raise ExoError(f"{where}{name} is missing.")
    values = dict(table)
    for name, value in table.items():
        hint = _type_hints(kind)[name]
        group: Any = next((option for option in (hint, *get_args(hint)) if is_dataclass(option)), None)
        if group and get_origin(hint) is tuple:
            entries = value if isinstance(value, list) else [value]
            values[name] = tuple(built(group, entry, f"{where}{name}.") for entry in entries)
        elif group:
            values[name] = built(group, value, f"{where}{name}.")
    return kind(**values)


def as_table(settings: Any) -> Any:
    """Return the settings as TOML holds them: nested tables and lists, without those that are None."""
    if is_dataclass(settings):
        values = {spec.name: getattr(settings, spec.name) for spec in fields(settings)}
        return {name: as_table(value) for name, value in values.items() if value is not None}
    if isinstance(settings, tuple):
        return [as_table(entry) for entry in settings]
    return settings


def dotted(table: Mapping[str, Any], whole: Callable[[str, Mapping], bool] = lambda *_: False) -> dict[str, Any]:
    """Return the values of nested tables by dotted name. A table for which `whole(key, table)` is true is one value."""
    flat: dict[str, Any] = {}
    for name, value in table.items():
        if isinstance(value, Mapping) and not whole(name, value):
            flat |= {f"{name}.{key}": entry for key, entry in dotted(value, whole).items()}
        else:
            flat[name] = value
    return flat


def flattened(settings: Any) -> dict[str, Any]:
    """Return every setting by dotted name, with None for one that is not given."""
    return dotted(asdict(settings))


def recipe_keys(settings: Any) -> list[str]:
    """Return the dotted names of those of the settings that are `from_recipe` fields."""
    names = []
    for spec in fields(settings):
        value = getattr(settings, spec.name)
        if is_dataclass(value):
            names += [f"{spec.name}.{name}" for name in recipe_keys(value)]
        elif spec.metadata.get("recipe"):
            names.append(spec.name)
    return names
