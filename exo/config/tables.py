"""A device's or a model's file as plain tables: finding a device's, and changing any key of either."""

import json
import tomllib
from collections.abc import Iterable, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from exo.config.sides import split_side
from exo.errors import ExoError, unknown
from exo.files import asset_folder, check_format, read_toml

DEVICE_FORMAT = 1


def device_presets() -> dict[str, Path]:
    """Return the file of each device that comes with exo, by name."""
    return {path.stem: path for path in sorted((asset_folder("models") / "devices").glob("*.toml"))}


def is_device_file(name: str) -> bool:
    """Return whether a device's name is a file's, and not a preset's."""
    return name.lower().endswith(".toml")


def device_table(name: str, beside: Path = Path()) -> dict[str, Any]:
    """Return the tables of a preset, or of a file whose path is from the folder `beside`.

    `_l`, `_r`, `_left` or `_right` after a preset's name puts it on one leg.
    """
    presets = device_presets()
    stem, side = split_side(name)
    if stem in presets and stem != name:
        return device_table(stem) | {"side": side}
    if name not in presets and not is_device_file(name):
        raise ExoError(f"{unknown('device', name, presets)} A device can also be a .toml file.")
    path = presets.get(name) or beside / Path(name).expanduser()
    table = read_toml(path)
    check_format(path, table.pop("format", DEVICE_FORMAT), DEVICE_FORMAT)
    return table


def parse_changes(setting: str, changes: Iterable[str]) -> dict[str, Any]:
    """Return the values of KEY=VALUE entries, by key. A value is written as in TOML, and a word needs no quotes.

    `setting` is the one that holds them, for a message.
    """
    parsed = {}
    for change in changes:
        key, _, text = (part.strip() for part in change.partition("="))
        if not (key and text):
            raise ExoError(f"{setting} has {change!r}, but each must be KEY=VALUE.")
        try:
            parsed[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            parsed[key] = text
    return parsed


def as_change(key: str, value: Any) -> str:
    """Return the KEY=VALUE entry that `parse_changes` reads as this number, word or list of them."""
    return f"{key}={json.dumps(value, ensure_ascii=False, default=str)}"


def edited(table: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy of a file's tables with these dotted keys set."""
    table = deepcopy(dict(table))
    for key, value in changes.items():
        for holder, slot in places_of(table, key):
            holder[slot] = value
    return table


def places_of(table: Any, key: str, whole_key: str = "") -> list[tuple[Any, Any]]:
    """Return each table or list that holds a dotted key, with the key's index there. Tables on the way are made.

    In a list, a number counts from 1. In a list of tables, a joint's name picks that joint's, and no name picks them
    all. `whole_key` is the key that this is the rest of, for a message.
    """
    whole_key = whole_key or key
    name, _, rest = key.partition(".")
    slots: list[Any] = [name]
    if isinstance(table, list):
        joints = [entry.get("joint") if isinstance(entry, dict) else None for entry in table]
        if name.isdecimal():
            slots = [int(name) - 1] if 1 <= int(name) <= len(table) else []
        elif name in joints:
            slots = [index for index, joint in enumerate(joints) if joint == name]
        else:
            slots, rest = list(range(len(table))), key
    if not slots or not isinstance(table, dict | list):
        raise ExoError(f"Cannot change {whole_key}: the file has nothing that holds {name}.")
    if not rest:
        return [(table, slot) for slot in slots]
    places = []
    for slot in slots:
        inner = table.setdefault(slot, {}) if isinstance(table, dict) else table[slot]
        places += places_of(inner, rest, whole_key)
    return places
