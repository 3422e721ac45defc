"""How what a policy is asked to do differs from what it was trained for.

Before a training, that tells whether the first walker needs a healthy stage. Before an evaluation, it tells whether
there can be a verdict, which needs policies that have practised that very condition.
"""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from exo.body.model import Model
from exo.config import WalkerConfig
from exo.config.changes import shown
from exo.config.device import SHORTHAND
from exo.config.settings import as_table, flattened
from exo.config.tables import parse_changes
from exo.files import read_toml
from exo.motion.stepping import USUAL_M_S
from exo.recording.config import read_run_config
from exo.recording.layout import Layout
from exo.setup.controllers import same
from exo.setup.policies import Policies
from exo.setup.setup import Setup
from exo.setup.trained_for import WEIGHTS, orthosis_of, settings_of, traits_of

THIS_PATIENT = "this patient"
THIS_DEVICE = "this device"
PUSHES = "pushes"
UNITS = {"patient.mass": "×", "patient.tempo": "×", "patient.slope": "°", "patient.push": " N", "task.speed": " m/s"}
UNITS |= {"task.riser": " m", "task.tread": " m", "task.seat": " m", "task.cadence": " steps a minute"}
"""What follows the figure of each trait."""
TASK_PREFIXES = ("body", "reference", "motion.", "reward", "walker.", "terms", "load.", "wears.", "task.activity")
"""How the names of the settings begin that make a healthy walker's task."""
IGNORED_PREFIXES = (
    f"{WEIGHTS}device_",
    "walker.engine",
    "walker.start_phase",
    "walker.episode_seconds",
    "walker.max_error",
    "walker.early_",
    "walker.energy",
    "walker.knows_exam",
)
"""The same of those among them that only shape a training, or that a healthy walker cannot feel."""
WALK_SETTINGS = ("reward", "task.speed", "task.slope", "task.cadence", "task.riser", "task.tread", "task.seat")
WALKER_SETTINGS = tuple(
    f"walker.{name}" for name in vars(WalkerConfig()) if not f"walker.{name}".startswith(IGNORED_PREFIXES)
)
DEVICE_SETTINGS = tuple(f"exo.{name}" for name in SHORTHAND)


def misfits(walker: Policies, setup: Setup) -> dict[str, str]:
    """Return each setting in which the setup's healthy task is not the one that a walker learnt, with how, in words."""
    learnt, wanted = _comparable(walker.settings), _comparable(settings_of(setup, "healthy"))
    differences = {}
    for name in learnt | wanted:
        if (
            name.startswith(TASK_PREFIXES)
            and not name.startswith(IGNORED_PREFIXES)
            and learnt.get(name) != wanted.get(name)
        ):
            differences[name] = f"{name} {_shown(learnt.get(name))}, not {_shown(wanted.get(name))}"
    if "body" in differences:
        differences["body"] = "another body"
    if setup.model.population:  # its conditions learn its traits, and one of them gives its healthy control
        return differences
    return differences | _unmet_traits(learnt, setup, setup.model)


def healthy_control(setup: Setup, trained: Mapping[str, Policies]) -> Policies:
    """Return the policies that walk the `healthy` condition, from those that were `trained`, by condition.

    That is the healthy walker, unless a population's walker, which is told its strength, has met more of the traits.
    """
    healthy = trained["healthy"]
    general = trained.get("unassisted", healthy)
    new_to_general = _unmet_traits(general.settings, setup, setup.model)
    new_to_healthy = _unmet_traits(healthy.settings, setup, setup.model)
    return general if general.settings.get("population") and len(new_to_general) < len(new_to_healthy) else healthy


def warn_of_unmet_traits(setup: Setup, policies: Mapping[str, Policies]) -> None:
    """Warn of the traits that each condition's policies never met, once for all that miss the same ones."""
    if "healthy" in policies and orthosis_of(policies["healthy"].settings):
        warnings.warn("The healthy control learnt to walk in an orthosis, and now walks without it.", stacklevel=1)
    conditions_by_traits: dict[str, list[str]] = {}
    for condition, of_condition in policies.items():
        if unmet := _unmet_traits(of_condition.settings, setup, setup.model_of(condition)):
            conditions_by_traits.setdefault("; ".join(unmet.values()), []).append(condition)
    for traits, conditions in conditions_by_traits.items():
        message = f"This goes beyond what the policies for {', '.join(conditions)} have met: they were trained with"
        warnings.warn(f"{message} {traits}.", stacklevel=1)


def lacking_practice(trained: Setup, asked: Setup, condition: str, policies: Policies) -> list[str]:
    """Return each way in which the condition that is asked for differs from the one that was trained.

    Each is a phrase that can follow "The walkers have not practised with". The list is empty if they practised this
    very condition. The number, length and seed of the episodes that judge it may differ freely.

    Args:
        trained: The setup of the training.
        asked: The setup that is now to be walked.
        condition: `unassisted`, `zero_torque` or `assisted`.
        policies: Those that will walk it. They hold some of their own settings, which an edited config cannot change.
    """
    trained = trained.with_config(terms=asked.config.terms)  # code runs only from where the user named it
    then = _comparable(settings_of(trained, condition) | dict(policies.settings))
    now = _comparable(settings_of(asked, condition))
    lacking = []
    if trained.model.digest != asked.model.digest:
        lacking.append(THIS_PATIENT)
    lacking += _differences(_walk_of(trained), _walk_of(asked), WALK_SETTINGS)
    lacking += _differences(then, now, [name for name in now if name.startswith(WALKER_SETTINGS)])
    if trained.config.task.pattern != "free":  # or they practised every one
        lacking += _differences(_walk_of(trained), _walk_of(asked), ["task.pattern"])
    push_n = asked.config.evaluation.push
    if push_n > then["patient.push"][1]:
        lacking.append(f"{PUSHES} of {push_n:g} N")
    if condition == "unassisted":
        return lacking

    if condition not in trained.conditions:
        return [*lacking, THIS_DEVICE]
    other_flags = _differences(then, now, DEVICE_SETTINGS)
    if other_flags and trained.device_file == asked.device_file:
        lacking += other_flags
    elif other_flags or _tables_of_device(trained) != _tables_of_device(asked):
        lacking.append(THIS_DEVICE)
    if condition == "assisted" and not _same_controller(trained, asked):
        lacking.append("this controller")
    return lacking


def edited_files(run: Path) -> list[str]:
    """Return phrases like those of `lacking_practice` for what was edited in a run's own files since its training."""
    paths, lacking = Layout(run), []
    for path, phrase in ((paths.model, THIS_PATIENT), (paths.device, THIS_DEVICE)):
        if paths.original(path).is_file() and read_toml(paths.original(path)) != read_toml(path):
            lacking.append(phrase)
    then, now = flattened(read_run_config(run, unedited=True)[0]), flattened(read_run_config(run)[0])
    return lacking + _differences(then, now, (*WALK_SETTINGS, "exo.changes", "controller", "controller_parameters"))


def _comparable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return a policy's settings with each joint's gains under its own name, and the device's joints in order."""
    settings = dict(settings)
    for joint, gains in parse_changes("walker.gains", settings.pop("walker.gains", ())).items():
        settings[f"walker.gains.{joint}"] = gains
    if "exo.joints" in settings:
        settings["exo.joints"] = sorted(settings["exo.joints"])
    return settings


def _unmet_traits(trained: Mapping[str, Any], setup: Setup, model: Model) -> dict[str, str]:
    """Return each of the model's traits that reaches outside those of the `trained` settings, with how, in words."""
    unmet = {}
    for name, asked in traits_of(setup, model).items():
        if name in trained and not trained[name][0] <= asked[0] <= asked[1] <= trained[name][1]:
            trait, unit = name.partition(".")[2], UNITS[name]
            unmet[name] = f"a {trait} of {_span(trained[name])}{unit}, not {_span(asked)}{unit}"
    return unmet


def _walk_of(setup: Setup) -> dict[str, Any]:
    """Return the settings with the usual speed filled in. A clinic's patients each have their own."""
    settings = flattened(setup.config)
    if not settings["task.speed"] and not setup.model.draws_exams:
        settings["task.speed"] = (USUAL_M_S,)
    return settings | {f"task.{name}": value for name, value in setup.config.task.figures.items()}


def _tables_of_device(setup: Setup) -> dict[str, Any]:
    return as_table(replace(setup.device, description=""))


def _same_controller(trained: Setup, asked: Setup) -> bool:
    one, other = trained.config, asked.config
    return same(one.controller, other.controller) and set(one.controller_parameters) == set(other.controller_parameters)


def _differences(then: Mapping[str, Any], now: Mapping[str, Any], names: Iterable[str]) -> list[str]:
    return [
        f"{name} {_shown(now[name])} (they had {_shown(then[name])})"
        for name in names
        if name in then and name in now and then[name] != now[name]
    ]


def _span(ends: list[float]) -> str:
    return " to ".join(dict.fromkeys(f"{end:.3g}" for end in ends))


def _shown(value: Any) -> str:
    return "unset" if value in (None, "", [], ()) else shown(value)
