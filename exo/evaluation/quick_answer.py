"""A new patient with the clinic's general walker and controller, and no training."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from exo.body.model import CLINIC, load_model
from exo.config.settings import changed
from exo.config.tables import device_table
from exo.device.device import Device
from exo.evaluation.outside import outside
from exo.setup.choices import for_a_clinic
from exo.setup.devices import for_changes
from exo.setup.setup import Setup

NOT_THEIR_LIMP = (
    f"This is the general walker, trained on the {CLINIC} patients and not for this one. It has habits of its own, "
    "such as turning its toes in, so its gait is not this patient's limp."
)


def as_at_the_clinic(setup: Setup, changes: Mapping[str, Any]) -> tuple[Setup, bool]:
    """With the settings that those policies need; and whether their walkers have adapted to its device.

    That is the general controller's, unless the patient's own is a part of it, or has no need of that controller.
    """
    setup = setup.with_notes([NOT_THEIR_LIMP])
    name, own, config = load_model(CLINIC).device, setup.model.device, for_a_clinic(setup.config)
    exo = replace(for_changes(config.exo, {"exo.device": name}), device=name)
    general, setup = (
        replace(setup, config=replace(config, exo=exo), device_file=device_table(name)),
        replace(setup, config=config),
    )
    if not own or "exo.device" in changes or changes.get("exo.worn") == "no":
        return general, True
    if _is_part_of(setup.device, general.device):
        return setup, True
    if setup.device.motors and changes.get("controller", "learned") == "learned":
        warnings.warn(f"The general controller cannot drive {own}, so it has {name}.", stacklevel=1)
        return general, True
    return setup, False


def warn_if_outside(setup: Setup, changes: Mapping[str, Any]) -> None:
    clinic, population = load_model(CLINIC).clinic, setup.model.distribution
    assert clinic
    if population:
        reasons = ["another population"] * (population.tables() != clinic.tables())
    else:
        speed = {name: value for name, value in changes.items() if name == "task.speed"}
        reasons = outside(replace(setup, config=changed(setup.config, speed)), clinic)
    if reasons:
        message = f"This lies outside the {CLINIC} patients that the general policies were trained on"
        warnings.warn(f"{message}, with {'; '.join(reasons)}.", stacklevel=1)


def _is_part_of(device: Device, whole: Device) -> bool:
    sensors = [(set(own.sensors.imus), own.sensors.foot_switches) for own in (device, whole)]
    motors_alone = bool(device.motors) and device.coordinates == device.encoders == list(device.motors)
    return motors_alone and sensors[0] == sensors[1] and device.motors.keys() <= whole.motors.keys()
