"""A run stores every setting as it was resolved. Here those that only followed its model are left open again.

A stored value is taken to have followed the model if it is the one that the model gives by default.
"""

from dataclasses import replace
from operator import attrgetter
from typing import Any

from exo.body.model import Model
from exo.config import Config, ExoConfig, WalkerConfig
from exo.config.device import DEFAULT_DEVICE, OF_THE_FILE
from exo.config.settings import changed
from exo.envs.task import suited
from exo.setup.choices import FOR_A_CLINIC
from exo.setup.devices import for_changes


def without_derived(config: Config, model: Model) -> Config:
    """Return the settings with the defaults back in place of what `model` decided, but for its reward and device."""
    of_the_body = suited(WalkerConfig(), model.body)
    derived: dict[str, Any] = {f"walker.{name}": vars(of_the_body)[name] for name in ("delay", "motor_noise", "energy")}
    derived["exo.worn"] = "yes" if model.impaired or config.exo.names_a_device else "no"
    if model.speed:
        derived |= {"task.speed": (model.speed,), "task.variety": 0.0}
    if model.clinic:
        derived |= FOR_A_CLINIC | {"walker.knows_exam": True}
    else:
        derived |= {name: attrgetter(name)(Config()) for name in FOR_A_CLINIC}
    followed = [name for name, value in derived.items() if attrgetter(name)(config) == value]
    return changed(config, {name: attrgetter(name)(Config()) for name in followed})


def without_default_figures(exo: ExoConfig) -> ExoConfig:
    """Return the device's settings without those that only spell out the default device's own figures."""
    if exo.device != DEFAULT_DEVICE:
        return exo
    exo, defaults = for_changes(exo, {}), vars(ExoConfig())
    return replace(exo, **{name: defaults[name] for name in OF_THE_FILE if vars(exo)[name] == defaults[name]})
