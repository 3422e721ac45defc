"""What a policy was trained for, and how that differs from what it is now asked to do."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from exo.body.model import Model
from exo.body.patients import TRAITS
from exo.config.settings import as_table, dotted
from exo.envs.demands import HARDEST_PUSH_N, SPEEDS_M_S, STEEPEST_DEG, free_speeds
from exo.envs.terms import RewardTerm
from exo.motion.stepping import USUAL_M_S
from exo.setup.policies import Policies, bundled_walker
from exo.setup.setup import Setup

FELT_TRAITS = {"mass": "×", "tempo": "×", "slope": "°", "push": " N"}
"""Those of a patient that change the walker's task, with their units. The others are the device's."""
UNITS = {f"patient.{name}": unit for name, unit in FELT_TRAITS.items()} | {"task.speed": " m/s"}
VARIED = {"patient.slope": [-STEEPEST_DEG, STEEPEST_DEG], "patient.push": [0, HARDEST_PUSH_N]}
VARIED |= {"task.speed": [0, SPEEDS_M_S[1]]}
"""What a walker meets in the episodes that draw their own task."""
WEIGHTS = "reward_weights."
TASK = ("body", "reference", "motion.", "reward", "walker.", "terms", "load.", "wears.")
"""How the names of the settings begin that make a healthy walker's task."""
_OF_TRAINING = ("engine", "start_", "episode_", "max_error", "early_", "energy", "knows_exam")
NOT_THE_TASK: tuple[str, ...] = (f"{WEIGHTS}device_", *(f"walker.{name}" for name in _OF_TRAINING))
SINCE_ADDED = {"motion.angles": "fit"}
"""What a walker met that was stored before there was such a setting."""


def settings_of(setup: Setup, condition: str) -> dict[str, Any]:
    """By dotted name, as JSON holds them: the task, the device and the learning. A trait is its lowest and highest."""
    config, task = setup.config, setup.task(condition)
    sections = ("motion.", "walker.", "ppo.", *["exo."] * bool(task.device))
    settings = {name: value for name, value in dotted(as_table(config)).items() if name.startswith(sections)}
    settings |= {
        "body": setup.model.body.unscaled_digest,
        "reference": Path(config.reference).name,
        "seed": config.seed,
    }
    settings |= {"reward": config.reward} | {WEIGHTS + term: weight for term, weight in task.reward.weights.items()}
    own = [term.name for term in task.own if isinstance(term, RewardTerm) or getattr(term, "seen_by", "") == "walker"]
    settings |= {"terms": own} if own else {}
    settings |= _traits(setup, model := setup.model_of(condition)) | {"population": bool(model.distribution)}
    settings |= {f"load.{segment}": kilograms for segment, kilograms in model.load.items()}
    settings |= dotted({"wears": model.wears})
    if setup.reference.gaits and config.task.variety:
        varied = {name: ends for name, ends in VARIED.items() if name == "patient.push" or not model.clinic}
        settings |= {name: [min(*settings[name], *ends), max(*settings[name], *ends)] for name, ends in varied.items()}
    return {name: list(value) if isinstance(value, tuple) else value for name, value in settings.items()}


def orthosis_of(settings: Mapping[str, Any]) -> list[str]:
    """Return the names of those of a policy's settings that describe the orthosis that it wore, if any."""
    return sorted(name for name in settings if name.startswith("wears."))


def with_settings(policies: Policies, setup: Setup, condition: str) -> Policies:
    """Those stored without any are the bundled walker, or take their run's, where `healthy` met the usual traits."""
    if policies.settings:
        return policies
    if policies.digest == (bundled := bundled_walker()).digest:
        return replace(policies, settings=bundled.settings)
    usual = _traits(setup, Model.healthy(setup.model.body)) | {"population": False} if condition == "healthy" else {}
    return replace(policies, settings=settings_of(setup, condition) | usual)


def misfits(walker: Policies, setup: Setup) -> dict[str, str]:
    """Each setting in which this setup's healthy task is not the one that the walker learnt, with how it differs."""
    own, wanted = SINCE_ADDED | dict(walker.settings), settings_of(setup, "healthy")
    names = [name for name in {**own, **wanted} if name.startswith(TASK) and not name.startswith(NOT_THE_TASK)]
    found = {
        name: "another body" if name == "body" else f"{name} {_shown(own.get(name))}, not {_shown(wanted.get(name))}"
        for name in names
        if own.get(name) != wanted.get(name)
    }
    # A population's conditions learn its traits, and one of them gives its healthy control.
    return found | ({} if setup.model.distribution else _unmet_traits(own, setup, setup.model))


def healthy_control(setup: Setup, trained: Mapping[str, Policies]) -> Policies:
    """The healthy walker; or, for traits that it never met, the walker of a population, which is told its strength."""
    healthy, general = trained["healthy"], trained.get("unassisted", trained["healthy"])
    unmet = [len(_unmet_traits(own.settings, setup, setup.model)) for own in (general, healthy)]
    return general if unmet[0] < unmet[1] and general.settings.get("population") else healthy


def warn_of_unmet_traits(setup: Setup, policies: Mapping[str, Policies]) -> None:
    """Once for all the conditions whose walkers miss the same ones."""
    if "healthy" in policies and orthosis_of(policies["healthy"].settings):
        warnings.warn("The healthy control learnt to walk in an orthosis, and now walks without it.", stacklevel=1)
    conditions: dict[str, list[str]] = {}
    for condition, own in policies.items():
        if unmet := _unmet_traits(own.settings, setup, setup.model_of(condition)):
            conditions.setdefault("; ".join(unmet.values()), []).append(condition)
    for traits, names in conditions.items():
        message = f"This goes beyond what the policies for {', '.join(names)} have met: they were trained with"
        warnings.warn(f"{message} {traits}.", stacklevel=1)


def _unmet_traits(trained: Mapping[str, Any], setup: Setup, model: Model) -> dict[str, str]:
    """The model's traits that reach outside those of training, in words."""
    return {
        name: f"a {name.partition('.')[2]} of {_span(trained[name], UNITS[name])}, not {_span(asked, UNITS[name])}"
        for name, asked in _traits(setup, model).items()
        if name in trained and not trained[name][0] <= asked[0] <= asked[1] <= trained[name][1]
    }


def _traits(setup: Setup, model: Model) -> dict[str, list[float]]:
    one = {name: [model.traits.get(name, TRAITS[name][2])] * 2 for name in FELT_TRAITS}
    ranges = model.distribution.ranges if model.distribution else one
    task = setup.config.task
    usual = [0, model.clinic.fastest] if model.clinic else [USUAL_M_S]
    speeds = free_speeds(setup.model.body.size, setup.model.speed) if task.free else task.speeds or usual
    traits = {f"patient.{name}": [end + task.slope * (name == "slope") for end in ranges[name]] for name in FELT_TRAITS}
    return traits | ({"task.speed": [min(speeds), max(speeds)]} if setup.reference.gaits else {})


def _span(ends: list[float], unit: str) -> str:
    return " to ".join(dict.fromkeys(f"{end:.3g}" for end in ends)) + unit


def _shown(value: Any) -> str:
    return "unset" if value in (None, "", []) else f"{value:g}" if isinstance(value, float) else str(value)
