"""Read a recipe: the TOML file that holds all that decides a training, apart from the patient, device and task.

A recipe's keys are settings of `Config`. It holds only those in which it differs from its `base`, which is `walk`
unless it names another. One that names its `reward` has all that reward's weights, and takes none from its base.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from exo.config.changes import added_to, as_changes
from exo.config.run import Config
from exo.config.settings import changed, flattened, recipe_keys
from exo.errors import ExoError, reworded, unknown
from exo.files import asset_folder, check_format, read_toml

FORMAT = 1
DEFAULT_RECIPE = "walk"
FORMER_RECIPES = {"walk": "walk_former", "clinic": "clinic_former"}
"""The recipe that stands for each of these on benjaSIM's former body."""
ACTIVITY_RECIPE = "activity"
RIGID_RECIPE = "walk_rigid"
OF_THE_RIGID_BODY = ("body", "walker.energy", "walker.expects_device")
"""The settings that a recipe which imitates takes from `RIGID_RECIPE`, when it has that body."""
LISTS = ("reward_weights", "walker.gains")
"""The recipe's settings that are lists of NAME=VALUE entries, and are written as tables."""
KEYS = (*recipe_keys(Config()), *LISTS)
"""The dotted name of every setting that a recipe holds."""
OF_THE_TASK = ("task.variety", "walker.episode_seconds")
"""Those that say which episodes are practised, and that a treadmill experiment therefore sets for itself."""
DRIVE_TERMS = ("device_heat", "device_battery", "device_energy")
"""The terms of a reward that charge the exo agent for a real drive. They mean nothing to any other device."""
RECIPES_OF_REWARDS = {
    "natural": "walk",
    "default": "imitate",
    "relaxed": "relaxed",
    "ee_velocity": "ee_velocity",
    "ee": "ee",
    "ee_energy": "ee_energy",
    "own_gait": "own_gait",
    "activity": "activity",
}
"""The shipped recipe in which each named reward is written."""


@dataclass(frozen=True)
class Recipe:
    """A recipe, with all that it takes from its base filled in."""

    name: str
    """A shipped recipe's name, or a file's whole path."""
    settings: Mapping[str, Any]
    """The value of each of `KEYS`."""

    @classmethod
    def from_table(cls, name: str, table: Mapping[str, Any], base: "Recipe | None") -> "Recipe":
        """Return the recipe that a file's tables make of its base. Only `walk` has no base."""
        changes = settings_in(table, KEYS)
        config = changed(Config(), base.settings if base else {})
        if "reward" in changes:
            if not changes.get("reward_weights"):
                raise ExoError("It names a reward, and so needs that reward's [reward_weights].")
            config = changed(config, {"reward_weights": ()})
        settings = flattened(changed(config, added_to(config, changes)))
        return cls(name, {key: settings[key] for key in KEYS})

    @property
    def imitates(self) -> bool:
        """Whether its walker follows a recorded motion, even if the user names none."""
        return self.settings["gait"] in ("recorded", "own")

    def for_the_rigid_body(self) -> "Recipe":
        """Return a recipe that imitates as it is on the rigid body. Any other has a body of its own, and stays."""
        if not self.imitates or self.settings["body"] == "rigid":
            return self
        of_rigid = load_recipe(RIGID_RECIPE).settings
        return replace(self, settings={**self.settings, **{key: of_rigid[key] for key in OF_THE_RIGID_BODY}})


def recipe_digest(config: Config) -> str:
    """Return a short hash of how whole settings train a walker: of their recipe's `KEYS`, but for `OF_THE_TASK`."""
    weights = {name: weight for name, weight in config.weights.items() if name not in DRIVE_TERMS}
    settings = flattened(config) | {"reward_weights": weights, "walker.gains": config.walker.gains_by_joint}
    settings["budget.condition"] = (config.samples or config.budget.condition) // config.ppo.update_samples
    keys = [key for key in KEYS if key not in OF_THE_TASK]
    if config.gait == "activity":  # each activity has a walker of its own
        keys.append("task.activity")
    described = json.dumps({key: settings[key] for key in keys}, sort_keys=True)
    return hashlib.sha256(described.encode()).hexdigest()[:16]


def shipped_recipes() -> dict[str, Path]:
    """Return the file of each recipe that comes with exo, by name."""
    return {path.stem: path for path in sorted((asset_folder("data") / "recipes").glob("*.toml"))}


def load_recipe(name: str) -> Recipe:
    """Return a shipped recipe by its name, or that of a .toml file."""
    return _load(name, Path(), ())


def settings_in(table: Mapping[str, Any], valid: tuple[str, ...]) -> dict[str, Any]:
    """Return the settings of a file's tables by dotted name, and refuse any that is not among the `valid` ones."""
    changes = as_changes(table, lambda key, _: key.replace("-", "_") in ("reward_weights", "gains"))
    for key in changes:
        if key not in valid:
            raise unknown("setting of a recipe", key, valid)
    return changes


def _load(name: str, folder: Path, built_on_it: tuple[Path, ...]) -> Recipe:
    """Return a recipe whose path, if it has one, is from `folder`. `built_on_it` are the files that led here."""
    if name in shipped_recipes():
        return _shipped(name)
    if not name.lower().endswith(".toml"):
        raise ExoError(f"{unknown('recipe', name, shipped_recipes())} A recipe can also be a .toml file.")
    path = (folder / Path(name).expanduser()).resolve()
    if path in built_on_it:
        raise ExoError(f"{path} is its own base.")
    return _read(str(path), path, built_on_it)


@cache
def _shipped(name: str) -> Recipe:
    return _read(name, shipped_recipes()[name], ())


def _read(name: str, path: Path, built_on_it: tuple[Path, ...]) -> Recipe:
    table = read_toml(path)
    check_format(path, table.pop("format", FORMAT), FORMAT)
    if not table:
        raise ExoError(f"{path} is empty: it holds no settings.")
    table.pop("description", None)
    base_name = table.pop("base", DEFAULT_RECIPE)
    with reworded(ExoError, str(path)):
        if not isinstance(base_name, str):
            raise ExoError(f"base is {base_name!r}, but must be a recipe's name or file.")
        base = None if name == DEFAULT_RECIPE else _load(base_name, path.parent, (*built_on_it, path))
        return Recipe.from_table(name, table, base)
