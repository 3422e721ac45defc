"""Whether a condition's policies have practised what they are now asked to do. A verdict needs that they have."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from exo.config import WalkerConfig
from exo.config.changes import shown
from exo.config.device import OF_THE_FILE
from exo.config.settings import as_table, flattened
from exo.files import read_toml
from exo.motion.stepping import USUAL_M_S
from exo.recording.layout import Layout
from exo.recording.migrations.config import read_config
from exo.setup.controllers import same
from exo.setup.mismatch import NOT_THE_TASK, settings_of
from exo.setup.policies import Policies
from exo.setup.setup import Setup

THIS_PATIENT, THIS_DEVICE, PUSHES = "this patient", "this device", "pushes"
OF_THE_WALK = ("reward", "task.speed", "task.slope", "task.cadence")
OF_THE_WALKER = tuple(
    f"walker.{name}" for name in vars(WalkerConfig()) if not f"walker.{name}".startswith(NOT_THE_TASK)
)
OF_THE_DEVICE = tuple(f"exo.{name}" for name in OF_THE_FILE if name != "changes")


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
    trained, lacking = trained.with_config(terms=asked.config.terms), []  # code runs only from where the user named it
    if trained.model.digest != asked.model.digest:
        lacking.append(THIS_PATIENT)
    lacking += _differences(_walk_of(trained), _walk_of(asked), OF_THE_WALK)
    then, now = settings_of(trained, condition) | dict(policies.settings), settings_of(asked, condition)
    lacking += _differences(then, now, OF_THE_WALKER)
    if (push := asked.config.evaluation.push) > then["patient.push"][1]:
        lacking.append(f"{PUSHES} of {push:g} N")
    if condition == "unassisted":
        return lacking
    if condition not in trained.conditions:
        return [*lacking, THIS_DEVICE]
    if flags := _differences(then, now, OF_THE_DEVICE):
        lacking += flags if trained.device_file == asked.device_file else [THIS_DEVICE]
    elif as_table(replace(trained.device, description="")) != as_table(replace(asked.device, description="")):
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
    if paths.original(paths.config).is_file():
        then, now = (flattened(read_config(path)) for path in (paths.original(paths.config), paths.config))
        lacking += _differences(then, now, (*OF_THE_WALK, "exo.changes", "controller", "controller_parameters"))
    return lacking


def _walk_of(setup: Setup) -> dict[str, Any]:
    """Return the settings with the usual speed spelt out. A clinic's patients each have their own."""
    settings = flattened(setup.config)
    if not settings["task.speed"] and not setup.model.clinic:
        settings["task.speed"] = (USUAL_M_S,)
    return settings


def _differences(then: dict[str, Any], now: dict[str, Any], names: tuple[str, ...]) -> list[str]:
    return [
        f"{name} {_shown(now[name])} (they had {_shown(then[name])})"
        for name in names
        if name in then and name in now and then[name] != now[name]
    ]


def _same_controller(trained: Setup, asked: Setup) -> bool:
    one, other = trained.config, asked.config
    return same(one.controller, other.controller) and set(one.controller_parameters) == set(other.controller_parameters)


def _shown(value: Any) -> str:
    return "unset" if value in (None, ()) else shown(value)
