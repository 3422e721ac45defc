"""How settings are checked, changed by dotted name, and kept as TOML."""

import os
from collections.abc import Callable, Mapping
from dataclasses import MISSING, asdict, field, fields, is_dataclass, replace
from functools import cache
from numbers import Integral, Real
from operator import attrgetter
from pathlib import Path
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

import tomli_w

from exo.errors import ExoError, check_range, reworded, unknown
from exo.files import check_format, read_toml
from exo.user_code import as_setting

FORMAT = 1
Section = TypeVar("Section")
_type_hints: Callable[[type], dict[str, Any]] = cache(get_type_hints)


def number(default: Any, low: float, high: float, kw_only: Any = MISSING, unit: str = "") -> Any:
    """A field that holds a number, or several, from `low` to `high`."""
    return field(default=default, kw_only=kw_only, metadata={"range": (low, high, unit)})


class Unset:
    """A default that reads as a plain value, and can still be told from the same value given by the user."""


class _UnsetNumber(Unset, float): ...


class _UnsetText(Unset, str): ...


class _UnsetTuple(Unset, tuple): ...


def unset(value: Any) -> Any:
    return {float: _UnsetNumber, str: _UnsetText, tuple: _UnsetTuple}[type(value)](value)


class Usual:
    """As `Unset`, for a default that is stored like any other value."""


class _UsualNumber(Usual, float): ...


class _UsualCount(Usual, int): ...


class _UsualText(Usual, str): ...


def usual(value: float | str) -> Any:
    return {int: _UsualCount, float: _UsualNumber, str: _UsualText}[type(value)](value)


def not_given(settings: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the values, by dotted name, whose setting is still the `Usual` one."""
    return {name: value for name, value in values.items() if isinstance(attrgetter(name)(settings), Usual)}


def plain(value: Any) -> Any:
    """As if the user had given it."""
    return type(value).__bases__[1](value) if isinstance(value, Unset | Usual) else value


class Settings:
    """A frozen dataclass that checks its own fields, whether they came from Python, TOML or the command line."""

    def __post_init__(self) -> None:
        section = type(self).__name__.removesuffix("Config").lower().replace("hints", "motion")
        for spec in fields(self):  # type: ignore[arg-type]
            name = f"{section}.{spec.name}".lstrip(".")
            kind, limits = _type_hints(type(self))[spec.name], spec.metadata.get("range")
            object.__setattr__(self, spec.name, _checked(name, getattr(self, spec.name), kind, limits))
        self.check()

    def check(self) -> None:
        """Refuse combinations that make no sense."""


def changed(settings: Section, changes: Mapping[str, Any], prefix: str = "") -> Section:
    """A copy with these changes, given as nested tables or by dotted names such as `ppo.lr`."""
    known = {spec.name: getattr(settings, spec.name) for spec in fields(settings)}  # type: ignore[arg-type]
    values: dict[str, Any] = {}
    for key, value in changes.items():
        name, _, rest = key.replace("-", "_").partition(".")
        if name not in known or (rest and not is_dataclass(known[name])):
            raise unknown("setting", prefix + key, [prefix + name for name in flattened(settings)])
        if is_dataclass(known[name]) and (rest or isinstance(value, Mapping)):
            value = changed(values.get(name, known[name]), {rest: value} if rest else value, f"{prefix}{name}.")
        values[name] = value
    return replace(settings, **values)  # type: ignore[type-var]


def built(kind: type[Section], table: Any, where: str = "") -> Section:
    """Settings from a file's tables, which must hold every key that has no default, and no other."""
    if not isinstance(table, Mapping):
        raise ExoError(f"{where.rstrip('.')} is {table!r}, but must be a table.")
    known = {spec.name: spec for spec in fields(kind)}  # type: ignore[arg-type]
    if strangers := [key for key in table if key not in known]:
        raise unknown("key", where + strangers[0], [where + name for name in known])
    for name, spec in known.items():
        if name not in table and spec.default is MISSING and spec.default_factory is MISSING:
            raise ExoError(f"{where}{name} is missing.")
    values = dict(table)
    for name, value in table.items():
        hint = _type_hints(kind)[name]
        inner: Any = next((own for own in (hint, *get_args(hint)) if is_dataclass(own)), None)
        if inner and get_origin(hint) is tuple:
            entries = value if isinstance(value, list) else [value]
            values[name] = tuple(built(inner, entry, f"{where}{name}.") for entry in entries)
        elif inner:
            values[name] = built(inner, value, f"{where}{name}.")
    return kind(**values)


def as_table(settings: Any) -> Any:
    """The inverse of `built`: as TOML holds them, without what is unset."""
    if is_dataclass(settings):
        values = {spec.name: getattr(settings, spec.name) for spec in fields(settings)}
        return {name: as_table(value) for name, value in values.items() if not isinstance(value, Unset | None)}
    return list(map(as_table, settings)) if isinstance(settings, tuple) else plain(settings)


def dotted(table: Mapping[str, Any], whole: Callable[[str, Mapping], bool] = lambda *_: False) -> dict[str, Any]:
    """Nested tables by dotted names, but for those that stay `whole`."""
    flat: dict[str, Any] = {}
    for name, value in table.items():
        if isinstance(value, Mapping) and not whole(name, value):
            flat |= {f"{name}.{key}": item for key, item in dotted(value, whole).items()}
        else:
            flat[name] = value
    return flat


def flattened(settings: Any) -> dict[str, Any]:
    return dotted(asdict(settings))


def to_toml(settings: Any) -> str:
    return tomli_w.dumps({"format": FORMAT} | as_table(settings))


def from_toml(defaults: Section, path: Path) -> Section:
    stored = read_toml(path)
    if not stored:
        raise ExoError(f"{path} is empty: it holds no settings.")
    check_format(path, stored.pop("format", FORMAT), FORMAT)
    with reworded(ExoError, str(path)):
        return changed(defaults, stored)


def _checked(name: str, value: Any, kind: Any, limits: tuple[float, float, str] | None) -> Any:
    if isinstance(value, Unset | Usual):
        return value
    if isinstance(kind, UnionType):
        return None if value is None else _checked(name, value, get_args(kind)[0], limits)
    if get_origin(kind) is Union and get_origin(words := get_args(kind)[1]) is Literal:  # a number, or a word for one
        if isinstance(value, str) and value not in get_args(words):
            raise ExoError(f"{name} is {value!r}, but must be a number, or {' or '.join(get_args(words))}.")
        return value if isinstance(value, str) else _checked(name, value, get_args(kind)[0], limits)
    if get_origin(kind) is tuple:
        if isinstance(value, Mapping):
            value = [f"{key}={item}" for key, item in value.items()]
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(_checked(name, item, get_args(kind)[0], limits) for item in items)
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            raise unknown(name, value, get_args(kind))
        return value
    if limits:
        if isinstance(value, Real) and not isinstance(value, bool):
            value = int(value) if isinstance(value, Integral) else float(value)
        check_range(name, value, *limits)
        if kind(value) != value:
            raise ExoError(f"{name} is {value!r}, but must be a whole number.")
        return kind(value)
    if name == "patients" and type(value) is int:
        value = str(value)
    if name in ("controller", "terms"):
        value = as_setting(value)
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if not isinstance(value, kind):
        wanted = {str: "text", bool: "true or false", dict: "a table"}.get(kind, "a table of settings")
        raise ExoError(f"{name} is {value!r}, but must be {wanted}.")
    return value
