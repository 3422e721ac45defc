"""Change the settings of a setup that is already trained, as `evaluate` and `play` do with their flags."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from exo.config import Config, ExoConfig, parse_pairs
from exo.config.changes import added_to
from exo.config.layers import open_settings, without_device_changes
from exo.config.settings import changed, flattened
from exo.config.tables import device_table
from exo.errors import ExoError
from exo.motion.reference import Reference
from exo.setup.choices import with_asked_recipe
from exo.setup.controllers import overridden, with_controller
from exo.setup.devices import check_new_device
from exo.setup.files import Files
from exo.setup.policies import Policies
from exo.setup.resolve import with_whole_paths
from exo.setup.setup import Setup

CHANGEABLE = (
    "recipe",
    "reward",
    "body",
    "reward_weights",
    "f0",
    "model_changes",
    "controller",
    "controller_parameters",
    "walker_policy",
    "terms",
    "exo",
    "walker",
    "task",
    "evaluation",
    "threads",
)
"""The settings, and the groups of them, that can change without a new training."""


def under_changes(setup: Setup, policies: Mapping[str, Policies], changes: Mapping[str, Any]) -> Setup:
    """Return the setup under these changes. What they do not name stays as it was trained.

    Args:
        setup: As it was trained.
        policies: Those that will walk it, by condition. The device is worn only if something can command it.
        changes: Settings by dotted name. `f0` multiplies the model's strength.
    """
    changes = dict(changes)
    setup = with_asked_recipe(setup, changes.pop("recipe", None), changes.pop("reward", None))
    f0 = Config(f0=changes.pop("f0", ())).f0
    setup = _weakened(setup, f0)
    sources = setup.sources.with_given(open_settings(flattened(changed(Config(), changes))))

    stored, device_file = setup.config, setup.device_file
    if "exo.device" in changes:
        device_file = device_table(ExoConfig(device=changes["exo.device"]).device_name)
        stored = changed(without_device_changes(stored), {"exo.worn": "yes"})
        if not device_file.get("motor"):  # its controller went with its motors
            stored = replace(stored, controller="learned", controller_parameters=(), frozen_walker=False)
    elif changes.keys() & {"exo.joints", "exo.side"}:  # a mass that was given was that of other motors
        stored = changed(stored, {"exo.mass": None})
    for name in ("reward_weights", "walker.gains"):
        if not changes.get(name):  # no entries change nothing, since a whole recipe's are in these lists
            changes.pop(name, None)
    config = with_controller(overridden(stored, added_to(stored, changes)), device_file)
    if changes.keys() & {"exo.device", "exo.changes", "exo.side"}:
        check_new_device(device_file, config.exo)

    setup = replace(
        setup, config=config, reference=_reference_for(setup, config), device_file=device_file, sources=sources
    )
    worn = _is_commanded(setup, stored, policies, changes) and changes.get("exo.worn") != "no"
    config = changed(config, {"exo.worn": "yes" if worn else "no", "f0": config.f0 or f0})
    setup = replace(setup, config=with_whole_paths(config) if "exo.device" in changes else config)
    setup.check_worn()
    return setup


def _reference_for(setup: Setup, config: Config) -> Reference:
    """Return the setup's reference, or on stairs or at a chair, the one that the changed settings lay out."""
    activity = setup.config.task.activity
    if config.task.activity != activity:
        raise ExoError(
            f"task.activity is {config.task.activity}, but these walkers learnt {activity}, and know no other. Train "
            f"new ones with --task.activity {config.task.activity}."
        )
    if not setup.reference.courses:
        return setup.reference
    config.task.check_activity()
    laid_out = setup.reference.courses[0].settings  # a run's config.toml may have been edited since
    is_as_laid_out = bool(config.reference) or config.task.figures.items() <= laid_out.items()
    if config.task == setup.config.task and is_as_laid_out:
        return setup.reference
    return Files().reference(config, setup.model)[0]


def _weakened(setup: Setup, f0: tuple[str, ...]) -> Setup:
    """Return the setup with these shares of strength multiplied onto its model's."""
    model = setup.model.weakened(parse_pairs("f0", f0))
    if not setup.notes:
        return replace(setup, model=model)
    others = [note for note in setup.notes if note not in setup.model.notes]
    return replace(setup, model=model, notes=(*model.notes, *others))  # an exam's notes give the strength


def _is_commanded(setup: Setup, stored: Config, policies: Mapping[str, Policies], changes: Mapping[str, Any]) -> bool:
    """Return whether the device has what it needs to work, and refuse changes that ask for one that has not."""
    has_agent = "assisted" in policies and "exo" in policies["assisted"].weights
    of_device = [name for name in changes if name.startswith("exo.")]
    needs_none = not setup.device.motors and (stored.exo.worn == "yes" or of_device)
    if setup.config.controller != "learned" or has_agent or needs_none:
        return True
    if asking := [name for name in of_device if changes[name] != "no"]:
        raise ExoError(
            f"{asking[0]} sets the device, but {setup.model.name} has no trained exo agent. "
            "Train one, or name a --controller."
        )
    if changes.get("controller") == "learned" and "assisted" in policies:
        raise ExoError(
            f"controller is 'learned', but this run has no exo agent: it was trained with {stored.controller}."
        )
    return False
