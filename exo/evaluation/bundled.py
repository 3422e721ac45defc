"""Find the bundled policies that walk a model for which the user has not trained.

A preset has policies of its own. Any other patient has the general ones of their body, which were trained on a
population: `clinic` for the former body, and `easy` for the rigid one. The recipe decides the body, as in training,
but a patient who has no policies on the everyday body walks in the former one, or imitates in the rigid one. On stairs
or at a chair, such a patient has the healthy walker.
"""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from exo.body.model import Model
from exo.body.presets import CLINIC, GENERAL, HEALTHY, benjasim_body, preset_files
from exo.config import Config, parse_pairs
from exo.config.recipes import FORMER_RECIPES
from exo.config.settings import changed
from exo.errors import ExoError
from exo.evaluation.advice import training_command
from exo.evaluation.quick_answer import as_at_the_clinic, warn_if_outside
from exo.setup.models import load_model
from exo.setup.policies import Policies, bundle_path, walker_path
from exo.setup.resolve import resolve
from exo.setup.setup import Setup

CHOOSE_THE_BUNDLE = ("model_changes", "recipe", "reward", "body")
"""The settings that decide which policies a model has, beside its name."""


@dataclass(frozen=True)
class Bundle:
    """Bundled policies, with the setup that they walk in."""

    setup: Setup
    policies: dict[str, Policies]
    """By condition."""
    made_for_the_model: bool
    """Whether they were trained for this very model."""


def find_bundle(asked: Config, changes: Mapping[str, Any], external_walker: bool) -> Bundle:
    """Return the bundled policies for a model.

    Args:
        asked: Settings that name the model, and perhaps its recipe.
        changes: The evaluation's other settings, by dotted name. They are not yet applied to the setup.
        external_walker: Whether a walker that was trained elsewhere takes the place of ours.
    """
    if asked.body == "rigid" and not (asked.recipe or asked.reward or external_walker):
        asked = replace(asked, recipe="imitate")  # as all that body's policies do
    flags = {name: getattr(asked, name) for name in CHOOSE_THE_BUNDLE} | dict(changes)
    advice = f"Train one: {training_command(None, asked.model, flags)}"
    setup = resolve(asked)
    model = setup.model.weakened(parse_pairs("f0", Config(f0=changes.get("f0", ())).f0))
    if setup.reference.courses:
        return _of_an_activity(asked, setup, advice)
    kind = model.body.kind
    imitates = setup.config.gait != "any_speed"
    has_own_policies = asked.model in preset_files() and bundle_path(asked.model, "unassisted", kind).is_file()
    if kind == "everyday":
        has_own_policies = has_own_policies and not imitates
        lacks_policies = model.impaired and not (has_own_policies or external_walker)
        was_trained_in_gymnasium = imitates and external_walker  # where the tasks that imitate have the rigid body
        may_change_body = not asked.body and model.body.unscaled_digest == benjasim_body().digest
        if may_change_body and (lacks_policies or was_trained_in_gymnasium):
            if imitates:
                return find_bundle(replace(asked, body="rigid"), changes, external_walker)
            if setup.config.recipe in FORMER_RECIPES:
                return _on_the_former_body(asked, setup, changes)
        if lacks_policies:
            raise ExoError(f"No bundled policy was trained for {asked.model} by this recipe and body. {advice}")
    if setup.reference.gaits and kind == "rigid" and not external_walker:
        raise ExoError(f"The bundled policies of {asked.model} imitate one walk, at its own speed. {advice}")
    if not setup.reference.gaits and (changes.get("task.speed") or changes.get("task.cadence")):
        advice = f"Train one: {training_command(None, asked.model, flags | {'recipe': None, 'reward': 'natural'})}"
        raise ExoError(f"The bundled policies of {asked.model} imitate one walk, at its own speed. {advice}")

    preset, knows_the_device = asked.model, True
    if not has_own_policies:
        preset = _nearest_preset(model, external_walker, advice)
        if preset == CLINIC:
            warn_if_outside(replace(setup, model=model), changes)
            setup, knows_the_device = as_at_the_clinic(setup, changes)
        setup = replace(setup, config=changed(setup.config, {"exo.worn": "yes" if model.impaired else "no"}))

    if not preset:
        conditions = []
    elif preset == HEALTHY:
        conditions = ["healthy"]
    else:
        conditions = setup.conditions if knows_the_device else setup.conditions[:2]
    paths = {condition: bundle_path(preset, condition, kind, asked.like_myoleg) for condition in conditions}
    if preset == HEALTHY and not asked.like_myoleg:
        paths["healthy"] = walker_path(kind, setup.config.gait)
    policies = {condition: Policies.load(path) for condition, path in paths.items() if path.is_file()}
    return Bundle(setup, policies, preset == asked.model and not asked.model_changes)


def _of_an_activity(asked: Config, setup: Setup, advice: str) -> Bundle:
    """Return a preset's own policies for stairs or a chair, or else the healthy walker, who has met no patient."""
    activity = asked.task.activity
    if setup.model.body.unscaled_digest != benjasim_body().digest:
        raise ExoError(f"No bundled policy was trained on {setup.model.body.name}. {advice}")
    policies = {"healthy": Policies.load(walker_path("everyday", activity=activity))}
    paths = {name: bundle_path(asked.model, name, "everyday", activity=activity) for name in setup.conditions}
    own = {name: Policies.load(path) for name, path in paths.items() if path.is_file()}
    return Bundle(setup, policies | own, (bool(own) or asked.model == HEALTHY) and not asked.model_changes)


def _on_the_former_body(asked: Config, setup: Setup, changes: Mapping[str, Any]) -> Bundle:
    """Return the bundle of the former body's recipe that stands for the setup's own."""
    bundle = find_bundle(replace(asked, recipe=FORMER_RECIPES[setup.config.recipe or ""]), changes, False)
    reason = "since the bundled policies for this patient have the former body"
    sources = replace(bundle.setup.sources, recipe=reason, given=setup.sources.given)
    return replace(bundle, setup=replace(bundle.setup, sources=sources))


def _nearest_preset(model: Model, external_walker: bool, advice: str) -> str:
    """Return the preset whose policies serve a model that has none. It is empty if only an external walker can."""
    if model.body.everyday and model.body.unscaled_digest == benjasim_body(model.body.kind).digest:
        return CLINIC if model.impaired and not external_walker else HEALTHY
    general = load_model(GENERAL)
    if model.body.digest != general.body.digest:
        if external_walker:
            return ""
        raise ExoError(f"No bundled policy was trained on {model.body.name}. {advice}")
    known = general.population
    assert known
    if model.impaired and (model.population or not known.covers(model.knobs["f0"])):
        message = f"This goes beyond the {GENERAL} patients that the general policies were trained on."
        warnings.warn(message, stacklevel=1)
    return GENERAL
