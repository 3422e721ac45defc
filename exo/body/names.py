"""How a model file names muscles: one, a group or all, on one side or both."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, TypeVar

from exo.body.body import GROUPS, Body, sideless
from exo.errors import unknown

Value = TypeVar("Value")


def by_muscle(body: Body, table: Mapping[str, Value], severity: Callable[[Value], Any], normal: Value) -> list[Value]:
    """A value for each muscle: its own if it is named, or else the most severe of the groups that it is in."""
    valid = _with_sideless(("all_r", "all_l", *GROUPS, *body.muscle_names))
    spelling = {name.lower(): name for name in valid}
    if strangers := [name for name in table if name.lower() not in spelling]:
        raise unknown("muscle or group", strangers[0], valid)
    given, values = {spelling[name.lower()]: value for name, value in table.items()}, []
    for muscle in body.muscles:
        own = [given[name] for name in (muscle.name, sideless(muscle.name)) if name in given]
        groups = _with_sideless(("all", f"all{muscle.name[-2:]}", *muscle.groups))
        shared = [given[name] for name in groups if name in given]
        values.append(own[0] if own else max(shared, key=severity, default=normal))
    return values


def in_words(name: str) -> str:
    """`knee_extensors_l` is `left knee extensors`."""
    side = {"_l": "left ", "_r": "right "}.get(name[-2:].lower(), "")
    stem = (name[:-2] if side else name).lower()
    return f"every {side}muscle" if stem == "all" else side + stem.replace("_", " ")


@cache
def _with_sideless(names: tuple[str, ...]) -> list[str]:
    return list(dict.fromkeys(form for name in names for form in (sideless(name), name)))
