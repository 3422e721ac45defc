"""What a policy was trained for, as its checkpoint stores it: the settings by dotted name, as JSON holds them.

A trait is a figure of the patient or the task that can differ between episodes, such as the slope. It is stored as the
lowest and the highest value that training met. `practice.py` compares all this with what a policy is later asked to do.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from exo.body.model import Model
from exo.body.patients import KEYS
from exo.config.settings import as_table, dotted
from exo.device.shorthand import as_flags
from exo.envs.demands import HARDEST_PUSH_N, SPEEDS_M_S, STEEPEST_DEG, free_speeds
from exo.envs.terms import RewardTerm
from exo.motion.stepping import USUAL_M_S
from exo.setup.devices import device_of
from exo.setup.policies import Policies, bundled_walker
from exo.setup.setup import Setup

WEIGHTS = "reward_weights."
"""How the name of a reward term's weight begins."""
FELT_TRAITS = ("mass_scale", "playback_rate", "slope_deg", "push_n")
"""The traits of a patient that change the walker's task. The others concern the device."""
VARIED = {
    "patient.slope": [-STEEPEST_DEG, STEEPEST_DEG],
    "patient.push": [0, HARDEST_PUSH_N],
    "task.speed": [0, SPEEDS_M_S[1]],
}
"""What a walker meets in the episodes that `task.variety` draws."""


def settings_of(setup: Setup, condition: str) -> dict[str, Any]:
    """Return what a condition's policies train for: the body, the task, the device and the learning."""
    config, task, model = setup.config, setup.task(condition), setup.model_of(condition)
    groups = ["motion.", "walker.", "ppo.", "reward_shape."]
    if task.device:
        groups.append("exo.")
    settings = {name: value for name, value in dotted(as_table(config)).items() if name.startswith(tuple(groups))}
    if task.device:
        before_changes = device_of(setup.device_file, replace(config.exo, changes=()))
        settings |= dotted({"exo": as_flags(before_changes)})
    settings |= {
        "recipe": Path(config.recipe or "").name,
        "body": setup.model.body.unscaled_digest,
        "reference": Path(config.reference).name,
        "seed": config.seed,
        "reward": config.reward,
        "population": bool(model.population),
    }
    settings |= {WEIGHTS + term: weight for term, weight in task.rewards["walker"].weights.items()}
    terms = [
        term.name
        for term in task.user_terms
        if isinstance(term, RewardTerm) or getattr(term, "seen_by", "") == "walker"
    ]
    if terms:
        settings["terms"] = terms
    settings |= traits_of(setup, model)
    settings |= dotted({"load": model.load, "wears": model.wears})
    if setup.reference.courses:
        settings["task.activity"] = config.task.activity
        for name in config.task.figures:
            met = [course.settings[name] for course in setup.reference.courses]
            settings[f"task.{name}"] = [min(met), max(met)]
    if setup.reference.gaits and config.task.variety:
        for name, ends in VARIED.items():
            if name == "patient.push" or not model.draws_exams:  # examined patients keep their speeds and slopes
                settings[name] = [min(*settings[name], *ends), max(*settings[name], *ends)]
    return {name: list(value) if isinstance(value, tuple) else value for name, value in settings.items()}


def traits_of(setup: Setup, model: Model) -> dict[str, list[float]]:
    """Return the lowest and the highest of each trait that this model meets in the setup's own task."""
    task = setup.config.task
    traits = {}
    for name in FELT_TRAITS:
        ends = model.trait_range(name)
        traits[f"patient.{KEYS[name]}"] = [end + task.slope for end in ends] if name == "slope_deg" else list(ends)
    if setup.reference.gaits:
        usual = [0, model.population.fastest_m_s] if model.population and model.draws_exams else [USUAL_M_S]
        speeds = free_speeds(setup.model.body.size, setup.model.usual_speed_m_s) if task.free else task.speeds or usual
        traits["task.speed"] = [min(speeds), max(speeds)]
    if setup.reference.courses:
        traits |= {f"task.{name}": [setup.reference.courses[0].settings[name]] * 2 for name in task.figures}
    return traits


def orthosis_of(settings: Mapping[str, Any]) -> list[str]:
    """Return the names of those of a policy's settings that describe the orthosis that it wore, if any."""
    return sorted(name for name in settings if name.startswith("wears."))


def with_settings(policies: Policies, setup: Setup, condition: str) -> Policies:
    """Return a run's policies with settings. If their checkpoint holds none, they take those of the run's `setup`."""
    if policies.settings:
        return policies
    bundled = bundled_walker("rigid")
    if policies.digest == bundled.digest:
        return replace(policies, settings=bundled.settings)
    settings = settings_of(setup, condition)
    if condition == "healthy":  # such a control met none of the patient's traits
        settings |= traits_of(setup, Model.healthy(setup.model.body)) | {"population": False}
    return replace(policies, settings=settings)
