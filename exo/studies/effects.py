"""A study is refused a key that can change none of its results, which would seem to show that the key does nothing."""

from collections.abc import Collection

from exo.config.changes import setting_of
from exo.errors import ExoError
from exo.evaluation.trained import CHANGEABLE
from exo.setup.setup import Setup
from exo.studies.file import Study
from exo.studies.jobs import IGNORED, within

OF_A_POPULATION = {"training_patients", "patient_order", "evaluation.patients"}
OF_A_LEARNING_AGENT = {f"exo.{name}" for name in ("teacher", "reward", "dropout", "action_scale")}
OF_TRAINING = (
    "reward_weights",
    "task.variety",
    *OF_A_LEARNING_AGENT,
    *(f"walker.{name}" for name in ("engine", "episode_seconds", "max_error", "early_support", "early_strength")),
)
"""Settings that an evaluation accepts, but that act only while a policy learns."""


def check_effects(study: Study) -> None:
    """Raise an `ExoError` for the first key of this study that can have no effect."""
    config = study.config
    varied = [key for case in study.cases for key in case.changes]
    for key in [*study.settings, *varied]:
        if reason := _why_unused(study, setting_of(key)):
            raise ExoError(f"{key} can have no effect in {study.name}: {reason}")
    for key in varied:
        if all(within(setting_of(key), IGNORED[condition]) for condition in config.conditions):
            conditions = " or ".join(config.conditions)
            raise ExoError(f"{key} can have no effect in {study.name}: it means nothing to {conditions}. Add assisted.")
    for name in config.shared:
        if not any(within(key, (name,)) for key in varied):
            raise ExoError(f"shared has {name}, but no case of {study.name} changes it.")


def check_resolved_effects(study: Study, setups: Collection[Setup]) -> None:
    """Raise an `ExoError` for a key that none of the study's patients or controllers can feel."""
    keys = {key for case in study.cases for key in case.changes}
    if study.config.training_patients:
        keys.add("training_patients")
    if not any(setup.model.distribution for setup in setups) and (unused := keys & OF_A_POPULATION):
        raise ExoError(f"{min(unused)} of {study.name} is for a population, and no case has one.")
    learning = any(setup.config.controller == "learned" and setup.device.motors for setup in setups)
    if not learning and (unused := keys & OF_A_LEARNING_AGENT):
        raise ExoError(f"{min(unused)} can have no effect in {study.name}: no case has an exo agent that learns.")


def _why_unused(study: Study, setting: str) -> str:
    if study.config.retrain:
        return ""
    if study.config.run and setting in ("model", "model_changes"):
        return "the run keeps its own patient. Leave out run to walk each model with its bundled policies."
    if setting in OF_TRAINING or not within(setting, ("model", *CHANGEABLE)):
        return "it acts in training, and retrain is false."
    return ""
