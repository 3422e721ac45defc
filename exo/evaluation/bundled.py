"""Which of the bundled policies walk a model that has not been trained for."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from exo.body.distribution import Distribution
from exo.body.model import CLINIC, GENERAL, HEALTHY, Model, load_model, preset_files
from exo.config import Config, parse_pairs
from exo.config.settings import changed
from exo.errors import ExoError
from exo.evaluation.advice import training_command
from exo.evaluation.quick_answer import as_at_the_clinic, warn_if_outside
from exo.setup.choices import choose_body
from exo.setup.policies import Policies, bundle_path
from exo.setup.setup import Setup


def bundled(config: Config, changes: Mapping[str, Any], external: bool) -> tuple[Setup, dict[str, Policies], bool]:
    """A preset's own policies if it has them, and the general ones for any other patient.

    A patient with any part of an exam has those of `CLINIC`. One with shares of f0 alone has those of `GENERAL`, on the
    rigid body, and a walker from elsewhere is of that body too, unless the `changes` ask for the everyday one.
    The last value is whether they were trained for this very model.
    """
    given = {"model_changes": config.model_changes, **changes}
    advice = f"Train one: {training_command(None, config.model, given)}"
    weaker = parse_pairs("f0", Config(f0=changes.get("f0", ())).f0)
    asked = "natural" if changes.get("task.speed") or changes.get("task.cadence") else "auto"
    config = changed(config, {"reward": changes.get("reward", asked)})
    if config.reward == "auto":
        model = choose_body(config)[1].weakened(weaker)
        examined = model.notes or model.device or model.clinic
        general = model.impaired and not examined and not _has_own(config.model, everyday=True)
        config = replace(config, reward="default" if external or general else "auto")
    setup = Setup.resolve(config)
    model, everyday, source = setup.model.weakened(weaker), setup.model.body.everyday, config.model
    adapted = True
    if not _has_own(source, everyday):
        source = _nearest(model, external, advice)
        if source == CLINIC:
            warn_if_outside(replace(setup, model=model), changes)
            setup, adapted = as_at_the_clinic(setup, changes)
        setup = replace(setup, config=changed(setup.config, {"exo.worn": "yes" if model.impaired else "no"}))
    if setup.reference.gaits and not everyday and not external:
        advice = f"Train one: {training_command(None, config.model, given | {'reward': 'natural'})}"
        raise ExoError(f"The bundled policies of {config.model} imitate one walk, at its own speed. {advice}")
    conditions = {"": [], HEALTHY: ["healthy"]}.get(source, setup.conditions[: None if adapted else 2])
    paths = {condition: bundle_path(source, condition, config.like_myoleg, everyday) for condition in conditions}
    policies = {name: Policies.load(path) for name, path in paths.items() if path.is_file()}
    return setup, policies, source == config.model and not config.model_changes


def _has_own(name: str, everyday: bool) -> bool:
    return name in preset_files() and bundle_path(name, "unassisted", everyday=everyday).is_file()


def _nearest(model: Model, external: bool, advice: str) -> str:
    general = load_model(GENERAL)
    if model.body.unscaled_digest == load_model(HEALTHY).body.digest:
        return CLINIC if model.impaired and not external else HEALTHY
    if model.body.digest != general.body.digest:
        if external:
            return ""
        raise ExoError(f"No bundled policy was trained on {model.body.name}. {advice}")
    known = general.distribution
    if (
        model.impaired
        and isinstance(known, Distribution)
        and (model.distribution or not known.covers(model.knobs["f0"]))
    ):
        message = f"This goes beyond the {GENERAL} patients that the general policies were trained on."
        warnings.warn(message, stacklevel=1)
    return GENERAL
