"""Walk a new patient with the clinic's general walker and controller, and no training."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from exo.body.presets import CLINIC
from exo.config.recipes import FORMER_RECIPES, load_recipe
from exo.config.settings import changed
from exo.config.tables import device_table
from exo.device.device import Device
from exo.evaluation.outside import outside
from exo.setup.models import load_model
from exo.setup.setup import Setup

NOT_THEIR_LIMP = (
    f"This is the general walker, trained on the {CLINIC} patients and not for this one. It has habits of its own, "
    "such as turning its toes in, so its gait is not this patient's limp."
)
READ_BY_THE_POLICIES = ("walker.knows_exam", "exo.frames", "exo.history", "exo.dropout")
"""The settings of the clinic's recipe that decide what its networks read. They fit no others."""


def as_at_the_clinic(setup: Setup, changes: Mapping[str, Any]) -> tuple[Setup, bool]:
    """Return the setup as the general policies need it, and whether their walkers have adapted to its device.

    The device is the general controller's own, unless the patient's is a part of that, or has no need of that
    controller. `changes` are the evaluation's, by dotted name.
    """
    recipe = load_recipe(FORMER_RECIPES[CLINIC]).settings
    config = changed(setup.config, {key: recipe[key] for key in READ_BY_THE_POLICIES})
    setup = replace(setup, config=config).with_notes([NOT_THEIR_LIMP])
    patients_device, clinics_device = setup.model.device, load_model(CLINIC).device
    general = replace(
        setup, config=changed(config, {"exo.device": clinics_device}), device_file=device_table(clinics_device)
    )
    if not patients_device or "exo.device" in changes or changes.get("exo.worn") == "no":
        return general, True
    if _is_part_of(setup.device, general.device):
        return setup, True
    if setup.device.motors and changes.get("controller", "learned") == "learned":
        warnings.warn(
            f"The general controller cannot drive {patients_device}, so it has {clinics_device}.", stacklevel=1
        )
        return general, True
    return setup, False


def warn_if_outside(setup: Setup, changes: Mapping[str, Any]) -> None:
    """Warn of each way in which the patient lies outside the clinic that the general policies were trained on."""
    clinic, population = load_model(CLINIC, "former").population, setup.model.population
    assert clinic
    if population:
        same = population.table() == clinic.table() and population.norms == clinic.norms
        reasons = [] if same else ["another population"]
    else:
        speed = {name: value for name, value in changes.items() if name == "task.speed"}
        reasons = outside(replace(setup, config=changed(setup.config, speed)), clinic)
    if reasons:
        message = f"This lies outside the {CLINIC} patients that the general policies were trained on"
        warnings.warn(f"{message}, with {'; '.join(reasons)}.", stacklevel=1)


def _is_part_of(device: Device, whole: Device) -> bool:
    """Return whether a device is just some of another's motors, with the same sensors."""
    same_imus = set(device.sensors.imus) == set(whole.sensors.imus)
    same_sensors = same_imus and device.sensors.foot_switches == whole.sensors.foot_switches
    same_sensors &= (device.electrodes, device.moments) == (whole.electrodes, whole.moments)
    motors_alone = bool(device.motors) and device.coordinates == device.encoders == list(device.motors)
    return motors_alone and same_sensors and device.motors.keys() <= whole.motors.keys()
