"""Choose a run's recipe. Only its name is chosen here: every setting then follows from that recipe's file.

The first of these that applies names it:

1. `--recipe`, or a `--reward` other than `natural`.
2. Stairs or a chair, which have `activity`, or else the `recipe` key of the model's file.
3. The kind of model: a population with families has `clinic`, and the rigid body, if the model names it, `imitate`.
4. A motion, a copy of MyoLeg, or a first walker that imitates: `imitate`. A walk that comes with a person's exam
   or size is their own, and has `own_gait`.
5. Otherwise it is `walk`, or `walk_rigid` or `walk_former` for those bodies. A former first walker keeps its body.

In the last three, a motion that is a run, a crouch or a clip has a recipe of its own. A recipe that imitates takes the
body of `--body`, the model or the first walker, or the rigid one for a copy of MyoLeg.
"""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from exo.body.body import Body
from exo.body.model import Model
from exo.body.model_file import is_someones_exam
from exo.body.presets import CLINIC, benjasim_body
from exo.config import Config, Hints
from exo.config.layers import layered
from exo.config.recipes import ACTIVITY_RECIPE, DEFAULT_RECIPE, FORMER_RECIPES, RECIPES_OF_REWARDS, RIGID_RECIPE, Recipe
from exo.config.settings import flattened
from exo.errors import ExoError, NotAWalkError, unknown
from exo.motion.reference import Reference
from exo.recording.config import read_run_config
from exo.recording.run import load_run
from exo.setup.files import Files
from exo.setup.policies import Policies
from exo.setup.setup import Setup

OWN_GAIT = "own_gait"
LEAST_FLIGHT = 0.05
"""A motion flies if both feet are off the ground for more than this share of its time."""
CROUCH_DEG = 20.0
"""In a crouch, a knee is never straighter than this."""
MOTIONS_IN_WORDS = {"run": "a run", "leap": "a clip with a flight", "clip": "a clip", "crouch": "a crouch"}


@dataclass(frozen=True)
class Choice:
    """A run's recipe, with the model and the reference that were read to choose it."""

    recipe: Recipe
    reason: str
    """Why it was chosen, as a phrase that can follow its name."""
    model: Model
    reference: Reference
    motion_notes: list[str]
    """What was decided in reading a motion's file."""


def choose(asked: Config, files: Files) -> Choice:
    """Return the recipe for what the user asked, by the rules at the top of this file."""
    first_body = asked.body or _body_of_first_walker(asked)
    is_rigid = first_body == "rigid" or asked.like_myoleg

    def recipe_named(name: str) -> Recipe:
        recipe = files.recipe(name)
        if recipe.imitates and first_body == "former" and not is_rigid:
            return replace(recipe, settings={**recipe.settings, "body": first_body})
        return recipe.for_the_rigid_body() if is_rigid else recipe

    named = recipe_asked_for(asked.recipe, asked.reward, files)
    name, reason = named or _implied(asked, first_body) or (DEFAULT_RECIPE, "the default")
    config = layered(recipe_named(name), {}, asked)
    model = files.model(config)
    if config.task.activity != "walk" or config.gait == "activity":
        _check_activity(config, model)
        return Choice(recipe_named(name), reason, model, *files.reference(config, model))
    is_rigid = is_rigid or not model.body.everyday

    if not named and model.recipe and asked.reward in (None, files.recipe(model.recipe).settings["reward"]):
        named = name, reason = model.recipe, "which the model names"
        with warnings.catch_warnings(action="ignore"):  # it has just been read, perhaps on the other body
            model = files.model(layered(recipe_named(name), {}, asked))
    elif not named and model.draws_exams:
        name, reason = FORMER_RECIPES[CLINIC] if config.body == "former" else CLINIC, "for a clinic's patients"
    elif not named and name != "imitate" and config.body != "rigid" and not model.body.everyday:
        name, reason = RIGID_RECIPE if asked.reward else "imitate", "for this model's rigid body"
    config = layered(recipe_named(name), {}, asked)
    if config.body != "rigid" and not model.body.everyday:
        raise ExoError(
            f"The recipe {name} is for the everyday body, and that of {model.name} can only be rigid. Use walk_rigid "
            "or imitate, or a recipe whose base is one of them."
        )

    if not named and name == "imitate" and asked.reference and not is_rigid and is_someones_exam(model, asked.model):
        with suppress(NotAWalkError):
            recipe = recipe_named(OWN_GAIT)
            reference, notes = files.reference(layered(recipe, {}, asked), model)
            return Choice(recipe, "since the motion comes with a patient's exam", model, reference, notes)

    reference, notes = files.reference(config, model)
    if not named and name in (DEFAULT_RECIPE, "imitate") and (kind := kind_of_motion(reference, model.body)):
        if name == DEFAULT_RECIPE:
            raise ExoError(
                f"The motion is {MOTIONS_IN_WORDS[kind]}, and the natural reward is for an upright walk. Leave out "
                "--reward to imitate it."
            )
        name, reason = kind, f"since the motion is {MOTIONS_IN_WORDS[kind]}"
        of_kind = layered(recipe_named(name), {}, asked)
        if of_kind.body != config.body:
            with warnings.catch_warnings(action="ignore"):  # both have just been read, on the other body
                model = files.model(of_kind)
                reference, notes = files.reference(of_kind, model)
    return Choice(recipe_named(name), reason, model, reference, notes)


def recipe_asked_for(recipe: str | None, reward: str | None, files: Files) -> tuple[str, str] | None:
    """Return the recipe that the user's `recipe` or `reward` names, and the reason. Return None if they name none."""
    if recipe:
        its_reward = files.recipe(recipe).settings["reward"]
        if reward not in (None, its_reward):
            raise ExoError(
                f"reward is {reward!r}, but the recipe {recipe} has the reward {its_reward}. Give only one "
                "of the two. To change a recipe's reward, give --reward-weights."
            )
        return recipe, "as given"
    if reward in (None, "natural"):
        return None
    if reward not in RECIPES_OF_REWARDS:
        raise unknown("reward", reward, RECIPES_OF_REWARDS)
    return RECIPES_OF_REWARDS[reward], f"for the reward {reward}"


def asks_to_imitate(recipe: str | None, reward: str | None) -> bool:
    """Return whether the user's `recipe` or `reward` names a recipe that imitates."""
    files = Files()
    named = recipe_asked_for(recipe, reward, files)
    return named is not None and files.recipe(named[0]).imitates


def with_asked_recipe(setup: Setup, recipe: str | None, reward: str | None) -> Setup:
    """Return a setup that is already made, under the recipe that a `recipe` or a `reward` names, if either does."""
    if not recipe and reward in (None, setup.config.reward):
        return setup
    files = Files()
    name, reason = recipe_asked_for(recipe, reward, files) or (DEFAULT_RECIPE, "as given")
    asked = files.recipe(name)
    return setup.with_recipe(asked.for_the_rigid_body() if setup.config.body == "rigid" else asked, reason)


def kind_of_motion(reference: Reference, body: Body) -> str | None:
    """Return the key of `MOTIONS_IN_WORDS` that describes the motion, or None for an upright walk."""
    if reference.flight > LEAST_FLIGHT:
        return "run" if reference.cyclic else "leap"
    if not reference.cyclic:
        return "clip"
    knees = reference.frames.angles[:, [name.startswith("knee_angle") for name in body.coordinate_names]]
    straightest_deg = np.degrees(knees.min(axis=0))
    return "crouch" if straightest_deg.max() > CROUCH_DEG else None


def settings_of_walker(start: str) -> Mapping[str, Any]:
    """Return the settings, by dotted name, that the walker of a run or of a .safetensors file was trained with."""
    if start.endswith(".safetensors"):
        return Policies.load(Path(start).expanduser()).settings
    return flattened(read_run_config(load_run(start).folder)[0])


def _check_activity(config: Config, model: Model) -> None:
    """Refuse stairs or a chair with a recipe, a body or a population that is for walking alone."""
    activity = config.task.activity
    if activity == "walk":
        raise ExoError(f"The recipe {config.recipe} needs --task.activity stairs_up, stairs_down or sit_to_stand.")
    if config.gait != "activity":
        raise ExoError(
            f"task.activity is {activity}, and the recipe {config.recipe} is for level ground. Leave out --recipe and "
            f"--reward, or give a recipe whose base is {ACTIVITY_RECIPE}."
        )
    config.task.check_activity()
    if config.motion != Hints() and not config.reference:
        raise ExoError("The settings under motion are for a recording. Give one as --reference, or leave them out.")
    if model.traits.get("slope_deg"):
        raise ExoError(f"task.activity is {activity}, which is on level ground, and {model.name} has a slope.")
    if model.traits.get("playback_rate", 1) != 1:
        raise ExoError(f"task.activity is {activity}, which has its own pace, and {model.name} has a tempo.")
    if model.population:
        raise ExoError(f"task.activity is {activity}, which is for one patient, and {model.name} is a population.")
    if model.body.kind != "everyday" or config.like_myoleg:
        raise ExoError(f"task.activity is {activity}, which needs the everyday body, and this walker has another.")


def _body_of_first_walker(asked: Config) -> str | None:
    """Return the `Body.kind` that the first walker learnt on, if the user named one. It knows no other."""
    if not asked.start:
        return "former" if asked.bundled_start == CLINIC else None
    if not asked.start.endswith(".safetensors"):
        return settings_of_walker(asked.start)["body"]
    walker = Policies.load(Path(asked.start).expanduser())
    if not any(name.startswith("earlier_action.") for name in walker.inputs["walker"]):  # every other body reads it
        return "rigid"
    return "former" if walker.settings.get("body") == benjasim_body("former").digest else "everyday"


def _implied(asked: Config, first_body: str | None) -> tuple[str, str] | None:
    """Return another recipe than the default and the reason, if something that the user gave calls for one."""
    if asked.task.activity != "walk":
        return ACTIVITY_RECIPE, f"for the activity {asked.task.activity}"
    if asked.like_myoleg:
        return RIGID_RECIPE if asked.reward else "imitate", "for a body like MyoLeg"
    if asked.reward != "natural":
        if asked.reference or asked.motion != Hints():
            return "imitate", "for a recorded motion"
        if asked.start and settings_of_walker(asked.start).get("reward") != "natural":
            return "imitate", "since the first walker imitates"
    if asked.body == "rigid":
        return RIGID_RECIPE, "for the rigid body"
    if first_body == "former":
        reason = "for the former body" if asked.body else "since the first walker has the former body"
        return FORMER_RECIPES[DEFAULT_RECIPE], reason
    return None
