"""A `config.toml` of format 1, and the settings inside a checkpoint of that time, as this version reads them.

Format 1 had no recipe. The code chose the schedules, curricula, gains and budgets from the body, the patient and the
motion, and the file did not say which of its values had been given. Here all that is worked out once and stated.
"""

import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from exo.config import Config, Hints
from exo.config.changes import joined
from exo.config.layers import Sources, open_settings
from exo.config.recipes import DEFAULT_RECIPE, FORMER_RECIPES, RECIPES_OF_REWARDS, Recipe
from exo.config.settings import changed, flattened
from exo.errors import ExoError
from exo.files import asset_folder, read_text, read_toml
from exo.recording.layout import Layout

COULD_BE_AUTO = ("reward", "exo.worn", "walker.energy")
"""The settings for which "auto" meant "not given"."""
DEFAULT_DEVICE_FIGURES: dict[str, Any] = {
    "exo.joints": ["hip", "knee"],
    "exo.side": "both",
    "exo.frequency": 40,
    "exo.max_torque": 40,
    "exo.max_speed": 0,
    "exo.lag": 0.025,
    "exo.friction": 0,
    "exo.inertia": 0,
    "exo.delay": 0.025,
    "exo.sensor_noise": 0,
}
"""A run with the default device stored each of these, whether or not it had been given."""
FRAME_KG, MOTOR_KG = 1.0, 1.25
MOTION_KINDS = ("run", "leap", "clip", "crouch")
EXAM_TABLES = ("spasticity", "range", "prosthesis", "clinic", "distribution")
SCHEDULES_WITH_NO_PATIENT = {
    "schedule.walker.std": (0.09, 0.05),
    "schedule.walker.lr_scale": (1, 0.2),
    "schedule.walker.kl_scale": 1,
    "schedule.exo.std": (0.12, 0.06),
}
"""How an everyday body that was not impaired trained in the compared conditions."""
NOT_YET_SETTINGS = {"walker.delay_spread": 0, "walker.size_spread": 0, "walker.expects_device": False}
"""What every policy of format 1 was trained with."""
SCHEDULE_WITH_NO_TEACHER = {"schedule.exo.std": (0.12, 0.06), "schedule.exo.lr_scale": (1.2, 0.2)}


def respelt(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings of a file of format 1, by dotted name, in today's words."""
    settings = {name: value for name, value in settings.items() if not (name in COULD_BE_AUTO and value == "auto")}
    if "workers" in settings:
        workers = settings.pop("workers")
        settings["learners"] = settings.get("learners") or workers
    return settings


def written_by_a_run(settings: Mapping[str, Any]) -> bool:
    """Return whether the settings of a file of format 1 are all that a run stored, and not a user's own few."""
    return {"reward", "seed", "threads", "ppo.lr", "walker.timestep"} <= settings.keys()


def upgraded_run_config(settings: Mapping[str, Any], folder: Path) -> tuple[Config, Sources]:
    """Return the whole settings of a run of format 1, and where each came from.

    A value counts as given if neither the recipe nor the model accounts for it.

    Args:
        settings: Those of its `config.toml`, by dotted name, after `respelt`.
        folder: The folder that the file is in. If it was copied out of its run, its model is not there.
    """
    paths = Layout(folder)
    model = read_toml(paths.model) if paths.model.is_file() else {}
    settings = dict(settings)
    settings.setdefault("exo.action_scale", settings.get("exo.max_torque", 40))  # it was at first the torque limit
    if "exo.device" not in settings:
        settings = _without_default_device(settings)
    stored = changed(Config(), settings)
    recipe = _released_recipe(_recipe_name(stored, model, paths))
    of_model = _of_the_model(stored, model, recipe)
    implied = changed(Config(recipe=FORMER_RECIPES.get(recipe.name, recipe.name)), recipe.settings)
    implied = changed(implied, of_model)
    weights = joined(implied.reward_weights, stored.reward_weights)
    config = changed(implied, settings | {"reward_weights": weights})

    before, after = open_settings(flattened(implied)), open_settings(flattened(config))
    given = [name for name, value in after.items() if value != before.get(name)]
    if config.samples in _usual_budgets(config):
        given.remove("samples")
    if _reward_was_given(stored, model):
        given.append("reward")
    return config, Sources("as it was stored", tuple(name for name in of_model if name not in given), tuple(given))


def upgraded_policy_settings(settings: Mapping[str, Any], walker_inputs: Sequence[str]) -> dict[str, Any]:
    """Return what a checkpoint's policies were trained with, by dotted name, with what was then only implied.

    A checkpoint that stored none of its settings still has none.
    """
    if not settings or "recipe" in settings:
        return dict(settings)
    everyday = any(name.startswith("earlier_action.") for name in walker_inputs)
    gains = _released_recipe(DEFAULT_RECIPE if everyday else "imitate").settings["walker.gains"]
    of_reward = _released_recipe(RECIPES_OF_REWARDS[settings["reward"]]).settings
    shape = {name: value for name, value in of_reward.items() if name.startswith("reward_shape.")}
    return {"motion.angles": "fit", "walker.gains": list(gains)} | NOT_YET_SETTINGS | shape | dict(settings)


@cache
def _released_recipe(name: str) -> Recipe:
    table = read_toml(Path(__file__).with_name("recipes_of_format_1.toml"))[name]
    base = None if name == DEFAULT_RECIPE else _released_recipe(table.pop("base", DEFAULT_RECIPE))
    return Recipe.from_table(name, table, base)


def _without_default_device(settings: dict[str, Any]) -> dict[str, Any]:
    """Return the settings without those that only repeat the default device's own figures."""
    figures = DEFAULT_DEVICE_FIGURES | settings
    motors = len(figures["exo.joints"]) * (2 if figures["exo.side"] == "both" else 1)
    usual_kg = FRAME_KG + motors * MOTOR_KG * max(1, figures["exo.max_torque"] / 40)
    repeated = [name for name, value in DEFAULT_DEVICE_FIGURES.items() if figures[name] == value]
    if math.isclose(figures.get("exo.mass", usual_kg), usual_kg, abs_tol=1e-5):
        repeated.append("exo.mass")
    return {name: value for name, value in settings.items() if name not in repeated}


def _recipe_name(stored: Config, model: Mapping[str, Any], paths: Layout) -> str:
    """Return the recipe that comes to what the run had."""
    name = RECIPES_OF_REWARDS.get(stored.reward)
    if name is None:
        raise ExoError(f"reward is {stored.reward!r}, but must be one of {', '.join(RECIPES_OF_REWARDS)}.")
    if name == DEFAULT_RECIPE:
        anatomy = paths.body / "anatomy.json"
        if anatomy.is_file() and "nerves" not in json.loads(read_text(anatomy)):
            return "walk_rigid"
        if "clinic" in model or stored.model == "clinic":
            return "clinic"
    if not stored.reference or name not in (DEFAULT_RECIPE, "imitate"):
        return name
    # A motion's own weights were stored as if they had been given.
    usual = changed(Config(), _released_recipe(name).settings).weights
    for kind in MOTION_KINDS:
        of_kind = f"{kind}_everyday" if name == DEFAULT_RECIPE else kind
        weights = changed(Config(), _released_recipe(of_kind).settings).weights
        if usual | stored.weights == weights:
            return of_kind
    return name


def _of_the_model(stored: Config, model: Mapping[str, Any], recipe: Recipe) -> dict[str, Any]:
    """Return the settings that followed from the run's model."""
    settings: dict[str, Any] = {}
    if speed := model.get("patient", {}).get("speed_m_s"):
        settings["task.variety"] = 0.0
        if stored.task.speed:
            settings["task.speed"] = (speed,)
    if stored.exo.device and _may_be_the_models_device(stored):
        settings["exo.device"] = stored.exo.device
    weak = any(share < 1 for share in model.get("f0", {}).values())
    patient = weak or any(table in model for table in EXAM_TABLES) or not model
    impaired = patient or any(model.get(table) for table in ("activation_time", "shortening", "patient"))
    settings["exo.worn"] = "yes" if impaired or stored.exo.names_a_device else "no"
    compared = stored.exo.worn == "yes" or impaired or "wears" in model
    if recipe.settings["gait"] == "any_speed" and compared and not (patient and recipe.settings["body"] == "former"):
        settings |= SCHEDULES_WITH_NO_PATIENT
    if stored.exo.teacher == 0:
        settings |= SCHEDULE_WITH_NO_TEACHER
    return settings


def _may_be_the_models_device(stored: Config) -> bool:
    """Return whether the model's file names the run's device. If that file is gone, it is taken to."""
    presets = asset_folder("models").glob(f"*/{Path(stored.model).name}.toml")
    path = Path(stored.model) if stored.model.endswith(".toml") else next(presets, None)
    if path is None:
        return False
    with suppress(ExoError):
        return Path(str(read_toml(path).get("device"))).name == Path(stored.exo.device_name).name
    return True


def _usual_budgets(config: Config) -> set[int]:
    """Return the samples that a run with no `samples` may have come to, after rounding down to whole updates."""
    budget, update = config.budget, config.ppo.update_samples
    first = (0, budget.healthy, budget.scratch)
    totals = {healthy + each for healthy in first for each in (0, budget.condition, budget.population)}
    return {total // update * update for total in totals}


def _reward_was_given(stored: Config, model: Mapping[str, Any]) -> bool:
    """Return whether the run's reward is another than its motion and its model would have called for."""
    imitates = bool(stored.reference or stored.like_myoleg or stored.motion != Hints())
    if stored.reward == "natural":
        return imitates
    rigid_model = "distribution" in model or stored.model.lower().endswith(".osim")
    return stored.reward != "default" or not (imitates or rigid_model)
