"""Turn what a user asked for into a `Setup`: read all that it names, fill in every setting, and check it all.

This is the way of a run's settings: the command gives a `Config`, `choices.choose` names the recipe, `layers.layered`
fills the settings in, and `Setup` hands them to the training or the evaluation. Nothing after that chooses one.
"""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from exo.body.model import Model
from exo.body.presets import CLINIC, GENERAL, HEALTHY
from exo.config import Config
from exo.config.layers import Sources, layered, open_settings
from exo.config.recipes import Recipe
from exo.config.settings import changed, flattened
from exo.config.tables import is_device_file
from exo.errors import ExoError, reworded
from exo.motion.reference import Reference
from exo.setup.choices import choose, settings_of_walker
from exo.setup.controllers import with_controller
from exo.setup.files import Files
from exo.setup.setup import Setup


def resolve(asked: Config, files: Files | None = None) -> Setup:
    """Return the setup that these settings ask for.

    Args:
        asked: What the user gave. Whatever is None is filled in.
        files: Where the recipe, model, motion and device are read from. By default, they are the files as they are.

    Raises:
        ExoError: If anything that is named cannot be read, or the settings do not go together.
    """
    files = files or Files()
    asked = _naming_a_population(asked)
    choice = choose(asked, files)
    model, reference = choice.model, choice.reference
    if asked.patients != "all" and not model.population:
        raise ExoError(f"patients is for a population, such as --model easy, and {model.name} is one patient.")

    of_model = settings_of_model(model, reference)
    config = layered(choice.recipe, of_model, asked)
    sources = Sources(choice.reason, tuple(open_settings(of_model))).with_given(open_settings(flattened(asked)))
    device_file = files.device(config)
    config = with_controller(_reading_as_its_first_walker(config, asked), device_file)
    if config.exo.worn is None:
        is_patient = model.impaired or reference.control
        wanted = is_patient or config.frozen_walker or config.controller != "learned" or config.exo.names_a_device
        config = changed(config, {"exo.worn": "yes" if wanted else "no"})

    notes = (*model.notes, *choice.motion_notes)
    setup = Setup(with_whole_paths(config), model, reference, device_file, sources, notes)
    setup.check_worn()
    if setup.orthosis and files.checks_orthosis:
        with reworded(ExoError, f"What {model.name} wears"):
            setup.orthosis.check_sides()
    setup.task("healthy")  # checks the terms, and the reward's weights
    return setup


def recipe_for(asked: Config) -> Recipe:
    """Return the recipe that `resolve` would choose. It warns of nothing, and runs no user's code."""
    with warnings.catch_warnings(action="ignore"):
        return choose(_naming_a_population(asked), Files()).recipe


def settings_of_model(model: Model, reference: Reference) -> dict[str, Any]:
    """Return what a model's file sets, by dotted name: its device, its usual speed, and its `[settings]`."""
    settings: dict[str, Any] = {}
    if model.device:
        settings["exo.device"] = model.device
    if reference.courses:  # their pace is the task's
        return settings | dict(model.settings)
    if model.usual_speed_m_s:
        settings["task.variety"] = 0.0  # those episodes are a healthy person's day, at a healthy person's speeds
    if model.usual_speed_m_s and reference.gaits:
        settings["task.speed"] = (model.usual_speed_m_s,)
    elif model.usual_speed_m_s and not reference.control:
        warnings.warn("This walker imitates a motion at that motion's speed, not the patient's.", stacklevel=1)
    return settings | dict(model.settings)


def with_whole_paths(config: Config) -> Config:
    """Return the settings with the path of each file that they name in full, so that it holds from any folder."""
    paths = {"reference": config.reference, "start": config.start}
    if Path(config.model).suffix:
        paths["model"] = config.model
    if is_device_file(config.exo.device_name):
        paths["exo.device"] = config.exo.device_name
    files = {name: Path(path).expanduser() for name, path in paths.items() if path}
    return changed(config, {name: str(file.absolute()) for name, file in files.items() if file.exists()})


def _naming_a_population(asked: Config) -> Config:
    """Return the settings with the general population as their model, if they count patients and name no model."""
    return replace(asked, model=GENERAL) if asked.patients != "all" and asked.model == HEALTHY else asked


def _reading_as_its_first_walker(config: Config, asked: Config) -> Config:
    """Return the settings under which the first walker reads its exam, if its network was trained to."""
    if config.from_scratch:
        return config
    if config.start:
        reads_exam = settings_of_walker(config.start).get("walker.knows_exam")
    else:
        reads_exam = config.bundled_start == CLINIC
    if not reads_exam:
        return config
    if asked.walker.knows_exam is False:
        raise ExoError("walker.knows_exam is False, but the first walker was trained to read its exam. Leave it out.")
    return changed(config, {"walker.knows_exam": True})
