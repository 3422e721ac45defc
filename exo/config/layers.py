"""Lay a run's settings over each other: the recipe, then the model's file, then what the user gave.

What the user gave is a `Config` in which all else is None: the `--config` file with the flags on top. `layered` is the
only function that fills those in, and `unlayered` takes a stored run's settings apart again.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from exo.config.changes import added_to, name_of_entry, shown
from exo.config.device import SHORTHAND
from exo.config.recipes import DEFAULT_RECIPE, KEYS, LISTS, Recipe, load_recipe
from exo.config.run import Config
from exo.config.settings import Settings, changed, flattened
from exo.config.tables import parse_changes

OPEN_KEYS = (*KEYS, "recipe", "samples", "task.speed", "exo.worn", "exo.device")
"""The settings that are filled in if they are not given."""
KEYS_OF_A_MODEL = tuple(key for key in KEYS if key not in ("body", "gait", "reward"))
"""The recipe's settings that a model's file can change. The others come before the model is read."""


@dataclass(frozen=True)
class Sources(Settings):
    """Where a run's settings came from. Any of `OPEN_KEYS` that is not named here is the recipe's.

    A name is dotted, and that of a list's entry is such as `reward_weights.effort`.
    """

    recipe: str = "the default"
    """Why the run has its recipe, as a phrase that can follow the recipe's name."""
    model: tuple[str, ...] = ()
    """The settings that followed from the model."""
    given: tuple[str, ...] = ()
    """The settings that the user gave."""

    def with_given(self, names: Collection[str]) -> "Sources":
        """Return the sources after the user has given these settings too."""
        followed = tuple(name for name in self.model if name not in names)
        return replace(self, model=followed, given=tuple(dict.fromkeys([*self.given, *names])))


def layered(recipe: Recipe, of_model: Mapping[str, Any], asked: Config) -> Config:
    """Return whole settings: the recipe's, under the model's, under those that were asked for.

    Args:
        recipe: The one that was chosen. Its name and its reward's take the place of those in `asked`.
        of_model: What the model's file sets, by dotted name.
        asked: What the user gave.
    """
    given = {name: value for name, value in flattened(asked).items() if is_given(value)}
    given.pop("recipe", None)
    given.pop("reward", None)
    if asked.start or asked.frozen_walker:  # either one asks for a trained walker
        given["from_scratch"] = False
    config = changed(Config(recipe=recipe.name), recipe.settings)
    for layer in (of_model, given):
        config = changed(config, added_to(config, layer))
    return config


def unlayered(config: Config, given: Collection[str]) -> Config:
    """Return whole settings as the user would have asked for them: of `OPEN_KEYS`, only the `given` ones are left."""
    not_given, settings = flattened(Config()), flattened(config)
    changes = {key: not_given[key] for key in OPEN_KEYS if key not in given}
    for key in LISTS:
        changes[key] = tuple(entry for entry in settings[key] if f"{key}.{name_of_entry(entry)}" in given)
    return changed(config, changes)


def open_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of the settings, by dotted name, that are given and among `OPEN_KEYS`. Lists are split by entry."""
    values: dict[str, Any] = {}
    for key, value in settings.items():
        if key in LISTS:
            values |= {f"{key}.{name}": entry for name, entry in parse_changes(key, value).items()}
        elif key in OPEN_KEYS and is_given(value):
            values[key] = value
    return values


def is_given(value: Any) -> bool:
    """Return whether a setting has a value: it is neither None nor a list with no entries."""
    return value is not None and value != ()


def without_device_changes(config: Config) -> Config:
    """Return the settings without any change to the device's file, as when another file takes its place."""
    return changed(config, {f"exo.{name}": None for name in SHORTHAND} | {"exo.changes": ()})


def defaults_to_show() -> Config:
    """Return the defaults that `--help` shows: those of the default recipe, but for its long lists."""
    settings = load_recipe(DEFAULT_RECIPE).settings
    return changed(Config(), {key: value for key, value in settings.items() if key not in LISTS})


def recipe_in_words(config: Config, sources: Sources) -> str:
    """Return the sentences that name a run's recipe, and each of its settings that the model or the user changed."""
    values = open_settings(flattened(config))
    sentences = [f"Recipe: {config.recipe}, {sources.recipe}."]
    for opening, names in (("The model sets", sources.model), ("You set", sources.given)):
        settings = [f"{name} {shown(values[name])}" for name in names if name in values.keys() - {"recipe", "reward"}]
        if settings:
            sentences.append(f"{opening} {', '.join(settings)}.")
    return " ".join(sentences)
