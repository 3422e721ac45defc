"""How a model file names muscles: one muscle, a group or `all`, on one side or both. The more specific name wins."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any, TypeVar

from exo.body.body import GROUPS, Body, sideless
from exo.config.sides import with_short_side
from exo.errors import ExoError, unknown

Value = TypeVar("Value")
Groups = tuple[tuple[str, ...], ...]
"""For each muscle of a body, the groups that it counts in: `Body.acting_groups` or `Body.tested_groups`."""


def normalised(table: Mapping[str, Value]) -> dict[str, Value]:
    """Return a table with its names as the code spells them, so that `Soleus_Left` is `soleus_l`.

    Raises:
        ExoError: If two of its names are spellings of the same one.
    """
    as_written: dict[str, str] = {}
    for name in table:
        spelling = with_short_side(name)
        if spelling in as_written:
            raise ExoError(f"{as_written[spelling]} and {name} are one name, given twice. Keep one of them.")
        as_written[spelling] = name
    return {spelling: table[name] for spelling, name in as_written.items()}


def on_each_side(table: Mapping[str, Value], sided_names: Iterable[str], heading: str) -> dict[str, Value]:
    """Return a table's entries under names with a side. One with no side stands for each that has no entry of its own.

    Raises:
        ExoError: If a name is not among `sided_names`, with or without its side. The message names the `heading`.
    """
    entries, sided_names = normalised(table), list(sided_names)
    valid = dict.fromkeys([*map(sideless, sided_names), *sided_names])
    for name in entries:
        if name not in valid:
            raise unknown(f"key of {heading}:", name, valid)
    keys = {name: name if name in entries else sideless(name) for name in sided_names}
    return {name: entries[key] for name, key in keys.items() if key in entries}


def deciding_names(body: Body, names: Iterable[str], groups: Groups) -> tuple[tuple[str, ...], ...]:
    """Return, for each muscle, the most specific of these names that cover it, as `normalised` spells them.

    A muscle's own name wins over a group's, and a group's over `all`, whatever their sides. Of two names that differ
    only in their side, the one with a side wins. A muscle that is in several named groups has a name for each.

    Raises:
        ExoError: If a name is of no muscle or group of this body.
    """
    return _deciding_names(tuple(body.muscle_names), tuple(names), groups)


@lru_cache(maxsize=4096)  # a population asks again in every episode
def _deciding_names(muscles: tuple[str, ...], names: tuple[str, ...], groups: Groups) -> tuple[tuple[str, ...], ...]:
    sided_names = ("all_r", "all_l", *GROUPS, *map(str.lower, muscles))
    valid = dict.fromkeys(form for name in sided_names for form in (sideless(name), name))
    for name in names:
        if with_short_side(name) not in valid:
            raise unknown("muscle or group", name, valid)
    in_table = set(map(with_short_side, names))

    def entries_for(*candidates: str) -> tuple[str, ...]:
        """Return the table's name for each of these sided names that it has, with that side or with none."""
        entries = []
        for name in candidates:
            if name in in_table:
                entries.append(name)
            elif sideless(name) in in_table:
                entries.append(sideless(name))
        return tuple(entries)

    return tuple(
        entries_for(muscle.lower()) or entries_for(*its_groups) or entries_for(f"all{muscle[-2:]}")
        for muscle, its_groups in zip(muscles, groups, strict=True)
    )


def specificity(body: Body, names: Iterable[str], groups: Groups) -> list[int]:
    """Return how specific each muscle's `deciding_names` are: 3 for its own, 2 for a group, 1 for all, 0 for none."""

    def rank(muscle: str, deciding: tuple[str, ...]) -> int:
        if not deciding:
            return 0
        stem = sideless(deciding[0])
        if stem == "all":
            return 1
        return 3 if stem == sideless(muscle.lower()) else 2

    return list(map(rank, body.muscle_names, deciding_names(body, names, groups)))


def by_muscle(
    body: Body, table: Mapping[str, Value], groups: Groups, severity: Callable[[Value], Any], normal: Value
) -> list[Value]:
    """Return a value for each muscle: that of its `deciding_names`, or the most severe if it has several.

    Args:
        body: The body whose muscles are meant.
        table: Values by the name of a muscle, a group or `all`.
        groups: Which groups each muscle counts in.
        severity: Gives a higher number for a more severe value.
        normal: The value of a muscle that no name covers.
    """
    deciding = deciding_names(body, table, groups)
    values = normalised(table)
    decided = {names: max((values[name] for name in names), key=severity, default=normal) for names in set(deciding)}
    return [decided[names] for names in deciding]


def in_words(name: str) -> str:
    """Return a name as a sentence would have it, such as "left knee extensors" for `knee_extensors_l`."""
    name = with_short_side(name)
    side = {"_l": "left ", "_r": "right "}.get(name[-2:], "")
    stem = sideless(name)
    return f"every {side}muscle" if stem == "all" else side + stem.replace("_", " ")
