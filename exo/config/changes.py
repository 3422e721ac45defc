"""Changes to single entries of a list of settings, as flags, studies and search spaces name them.

Some settings are lists of NAME=VALUE entries, such as `f0`. A later layer's entries join them, and a study can name one
entry as if it were a setting: `f0.soleus_l`, or `device.mass.foot` for a key of the device's file.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from exo.config.run import Config, parse_pairs
from exo.config.settings import Settings, as_table, changed, dotted, flattened
from exo.config.tables import as_change

PAIRED = ("f0", "reward_weights", "controller_parameters")
"""The settings that hold NAME=NUMBER entries."""
ENTRY_PREFIXES = {"device": "exo.changes", "model": "model_changes", "walker.gains": "walker.gains"}
"""How the name of a NAME=VALUE entry begins, and the setting that holds it."""
LISTS_OF_CHANGES = ("f0", "model_changes", "reward_weights", "exo.changes", "motion.joints", "walker.gains")
"""The settings whose entries join those of an earlier layer. `controller_parameters` and `terms` are joined where their
code is found."""


def as_changes(table: Mapping[str, Any], whole: Callable[[str, Mapping], bool] = lambda *_: False) -> dict[str, Any]:
    """Return nested tables, or groups of settings, as values by dotted name. `whole` is as for `dotted`."""
    tables = {name: as_table(value) if isinstance(value, Settings) else value for name, value in table.items()}
    return {name.replace("-", "_"): value for name, value in dotted(tables, whole).items()}


def varied(config: Config, changes: Mapping[str, Any]) -> Config:
    """Return the settings with these changes, whose dotted names may be those of settings or of single entries."""
    config = changed(config, {name: value for name, value in changes.items() if setting_of(name) == name})
    for name, value in changes.items():
        setting, entry_name = _setting_and_entry(name)
        if not entry_name:
            continue
        entries = flattened(config)[setting]
        if setting in PAIRED:
            numbers = parse_pairs(setting, entries) | parse_pairs(setting, [f"{entry_name}={value}"])
            config = changed(config, {setting: numbers})
        else:
            config = changed(config, {setting: joined(entries, [as_change(entry_name, value)])})
    return config


def added_to(config: Config, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return the changes, with each list of entries joined to the one that `config` already has.

    A list with no entries empties the one that is there. A recipe or a reward takes the place of either of them.
    """
    result, present = dict(changes), flattened(config)
    for setting in LISTS_OF_CHANGES:
        if changes.get(setting):
            entries = flattened(changed(Config(), {setting: changes[setting]}))[setting]
            result[setting] = joined(present[setting], entries)
    if "exo.device" in changes and "exo.changes" in changes:  # those that are there were changes to another file
        result["exo.changes"] = changes["exo.changes"]
    if changes.keys() & {"recipe", "reward"}:
        result = {"recipe": None, "reward": None} | result
    return result


def joined(earlier: Iterable[str], later: Iterable[str]) -> tuple[str, ...]:
    """Return NAME=VALUE entries, in which each later one takes the place of the earlier one of its name."""
    return tuple({name_of_entry(entry): entry for entry in (*earlier, *later)}.values())


def name_of_entry(entry: str) -> str:
    """Return the NAME of a NAME=VALUE entry."""
    return entry.partition("=")[0].strip()


def setting_of(name: str) -> str:
    """Return the setting that a change of this dotted name ends up in."""
    return _setting_and_entry(name)[0]


def shown(value: Any) -> str:
    """Return a setting's value as it would be typed after its flag."""
    if isinstance(value, list | tuple):
        return " ".join(map(shown, value))
    return f"{value:g}" if isinstance(value, float) else str(value)


def _setting_and_entry(name: str) -> tuple[str, str]:
    """Return the setting that a dotted name is of, and the entry that it names. That is empty for a whole setting."""
    for start, setting in (ENTRY_PREFIXES | {paired: paired for paired in PAIRED}).items():
        if name.startswith(f"{start}."):
            return setting, name.removeprefix(f"{start}.")
    return name, ""
