"""Check one value against its field's type and range, whether it came from Python, TOML or the command line."""

import os
from collections.abc import Mapping
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from exo.errors import ExoError, check_range, unknown

Limits = tuple[float, float, str]
"""The lowest valid number, the highest, and their unit."""
TYPES_IN_WORDS = {str: "text", bool: "true or false", dict: "a table"}


def checked(name: str, value: Any, kind: Any, limits: Limits | None) -> Any:
    """Return the value as its field holds it: a list as a tuple, a path as text, and a number as its own type.

    Args:
        name: The setting's dotted name, for a message.
        value: What was given.
        kind: The field's type annotation.
        limits: The valid range of a number, or of each number in a list.

    Raises:
        ExoError: If the value is not of that type, or is out of that range.
    """
    origin, options = get_origin(kind), get_args(kind)
    if origin in (UnionType, Union):
        return _checked_union(name, value, options, limits)
    if origin is tuple:
        return _checked_list(name, value, options, limits)
    if origin is Literal:
        if value not in options:
            raise unknown(name, value, options)
        return value
    if limits:
        return _checked_number(name, value, kind, limits)
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if not isinstance(value, kind):
        raise ExoError(f"{name} is {value!r}, but must be {TYPES_IN_WORDS.get(kind, 'a table of settings')}.")
    return value


def _checked_union(name: str, value: Any, options: tuple[Any, ...], limits: Limits | None) -> Any:
    """Check a field that is either `X | None`, or a number that can also be one of some words."""
    first, second = options[:2]
    if value is None and second is NoneType:
        return None
    if get_origin(second) is Literal and isinstance(value, str):
        words = get_args(second)
        if value not in words:
            raise ExoError(f"{name} is {value!r}, but must be a number, or {' or '.join(words)}.")
        return value
    return checked(name, value, first, limits)


def _checked_list(name: str, value: Any, options: tuple[Any, ...], limits: Limits | None) -> tuple[Any, ...]:
    """Check each entry of a list. One value alone is a list of one, and a table is a list of NAME=VALUE entries."""
    if isinstance(value, Mapping):
        value = [f"{key}={entry}" for key, entry in value.items()]
    entries = value if isinstance(value, list | tuple) else [value]
    if options[-1] is not Ellipsis and len(entries) != len(options):
        raise ExoError(f"{name} is {value!r}, but must be a list of {len(options)} numbers.")
    return tuple(checked(name, entry, options[0], limits) for entry in entries)


def _checked_number(name: str, value: Any, kind: type, limits: Limits) -> Any:
    if isinstance(value, Real) and not isinstance(value, bool):  # numpy's numbers become Python's
        value = int(value) if isinstance(value, Integral) else float(value)
    check_range(name, value, *limits)
    if kind(value) != value:
        raise ExoError(f"{name} is {value!r}, but must be a whole number.")
    return kind(value)
