"""Refuse a study's key that can change none of its results, since the study would seem to show that it does nothing."""

from collections.abc import Collection

from exo.config.changes import setting_of
from exo.errors import ExoError
from exo.evaluation.changes import CHANGEABLE
from exo.setup.setup import Setup
from exo.studies.file import Case, Part
from exo.studies.keys import IGNORED, within

POPULATION_KEYS = {"training_patients", "patient_order", "evaluation.patients"}
"""The keys that act only where the model is a population."""
AGENT_LEARNING_SETTINGS = {f"exo.{name}" for name in ("teacher", "reward", "dropout", "action_scale")}
"""The settings that act only where an exo agent learns."""
TRAINING_SETTINGS = (
    "reward_weights",
    "task.variety",
    *AGENT_LEARNING_SETTINGS,
    *(f"walker.{name}" for name in ("engine", "episode_seconds", "max_error", "early_support", "early_strength")),
)
"""The settings that an evaluation accepts, but that act only while a policy learns."""


def check_effects(name: str, part: Part) -> None:
    """Raise an `ExoError` for the first key that can have no effect in a part. `name` is what a message calls it."""
    for key in part.settings:
        reasons = [why_unused(part, case, key) for case in part.cases]
        if all(reasons):
            raise ExoError(f"{key} can have no effect in {name}: {reasons[0]}")
    for case in part.cases:
        conditions = part.conditions_of(case)
        for key in case.changes:
            if reason := why_unused(part, case, key):
                raise ExoError(f"{key} can have no effect in {name}: {reason}")
            is_ignored = all(within(setting_of(key), IGNORED[condition]) for condition in conditions)
            if conditions and not case.condition and is_ignored:
                reason = f"it means nothing to {' or '.join(conditions)}. Add assisted."
                raise ExoError(f"{key} can have no effect in {name}: {reason}")
    for section in part.shared:
        if not any(within(key, [section]) for case in part.cases for key in case.changes):
            raise ExoError(f"shared has {section}, but no case of {name} changes it.")


def check_resolved_effects(name: str, part: Part, setups: Collection[Setup]) -> None:
    """Raise an `ExoError` for a key that no patient or controller in the part's `setups` can feel."""
    keys = {key for case in part.cases for key in case.changes}
    if part.training_patients:
        keys.add("training_patients")
    if keys & POPULATION_KEYS and not any(setup.model.population for setup in setups):
        raise ExoError(f"{min(keys & POPULATION_KEYS)} of {name} is for a population, and no case has one.")
    learns = any(setup.config.controller == "learned" and setup.device.motors for setup in setups)
    if keys & AGENT_LEARNING_SETTINGS and not learns:
        key = min(keys & AGENT_LEARNING_SETTINGS)
        raise ExoError(f"{key} can have no effect in {name}: no case has an exo agent that learns.")


def why_unused(part: Part, case: Case, key: str) -> str:
    """Return why a key cannot act in a case, given how its walkers come about. It is empty if the key can."""
    setting = setting_of(key)
    if case.retrain:
        return "practice is its walkers' budget." if setting == "samples" and case.practice is not None else ""
    if part.run and setting in ("model", "model_changes"):
        return "the run keeps its own patient. Leave out run to walk each model with its bundled policies."
    if setting in TRAINING_SETTINGS or not within(setting, ("model", *CHANGEABLE)):
        return "it acts in training, and retrain is false."
    return ""
