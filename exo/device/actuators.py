"""The catalogue of real actuators, and what another gear does to one.

An actuator is a motor with its gear and its driver. A `[[motor]]` that names one takes its drive, its friction and its
mass from the catalogue, so that none of them can be chosen without the others. All here works on a file's plain tables.
"""

import math
from collections.abc import Mapping
from functools import cache
from typing import Any

from exo.config.drive import Drive
from exo.config.settings import built
from exo.config.tables import edited, places_of
from exo.errors import ExoError, check_range, unknown
from exo.files import asset_folder, read_toml

Table = dict[str, Any]
OF_AN_ACTUATOR = ("mass", "friction", "drive")
"""The keys of a `[[motor]]` that an actuator gives."""
GEAR_KG_PER_NM = 0.005
"""The mass of a gear for each Nm that it adds to the actuator's own peak torque. It is our estimate."""
DECIMALS = 6
"""What is worked out here is rounded to this many places, so that its file reads well."""


@cache
def catalogue() -> dict[str, Table]:
    """Return the `OF_AN_ACTUATOR` keys of each actuator that comes with exo, by its name."""
    return read_toml(asset_folder("data") / "actuators.toml")


def with_actuators(device: Mapping[str, Any], actuators: Mapping[str, Table] | None = None) -> Table:
    """Return a device's tables with each motor's `actuator` replaced by its figures. They are the catalogue's, unless
    other `actuators` are given."""
    motors = device.get("motor")
    if not motors:
        return dict(device)
    known = actuators or catalogue()
    listed = motors if isinstance(motors, list) else [motors]
    return {**device, "motor": [_with_actuator(motor, known) for motor in listed]}


def choosing_actuators(device: Mapping[str, Any], changes: Mapping[str, Any]) -> tuple[Table, Table]:
    """Make those of the changes, by dotted key, that choose an actuator or its gear, since its mass follows from them.

    Returns:
        The device's changed tables, and the changes that are left.
    """
    chosen = {key: value for key, value in changes.items() if key.endswith(".actuator")}
    table = edited(device, {})
    for key, name in chosen.items():
        for motor, _ in places_of(table, key):
            # Beside an actuator, the mass is that of links, and stays. Otherwise it is the replaced motor's own.
            for replaced in OF_AN_ACTUATOR[1:] if "actuator" in motor else OF_AN_ACTUATOR:
                motor.pop(replaced, None)
            motor["actuator"] = name
    motors = table.get("motor")
    for key, ratio in changes.items():
        if key.endswith(".drive.gear_ratio") and isinstance(motors, list):
            for motor, _ in places_of(table, key.removesuffix(".gear_ratio")):
                if "actuator" in motor:
                    motor.setdefault("drive", {})["gear_ratio"] = ratio
    return table, {key: value for key, value in changes.items() if key not in chosen}


def regeared(motor: Mapping[str, Any], gear_ratio: float) -> Table:
    """Return the table of a motor that has a drive, with another gear.

    The friction goes with the ratio. A higher ratio than its own also takes a further stage, which has mass, and loses
    as much for each multiple of the ratio as its own gear does. These rules are our estimates.
    """
    check_range("drive.gear_ratio", gear_ratio, 1, 1000)
    own = built(Drive, motor["drive"], "motor.drive.")
    if gear_ratio == own.gear_ratio:
        return dict(motor)
    times = gear_ratio / own.gear_ratio
    stages = max(math.log(gear_ratio) / math.log(max(own.gear_ratio, 2)), 1)
    efficiency = own.efficiency**stages
    added_nm = max(own.peak_torque * (times * efficiency / own.efficiency - 1), 0)
    drive = {**motor["drive"], "gear_ratio": gear_ratio, "efficiency": round(efficiency, DECIMALS)}
    if own.rated_torque:  # the same current and speed of the bare motor, through the new gear
        to_own_rating = gear_ratio / (own.rated_gear_ratio or own.gear_ratio)
        drive["rated_gear_ratio"] = gear_ratio
        drive["rated_torque"] = round(own.rated_torque * to_own_rating * efficiency / own.efficiency, DECIMALS)
        if own.rated_rpm:
            drive["rated_rpm"] = round(own.rated_rpm / to_own_rating, DECIMALS)
    return {
        **motor,
        "mass": round(motor.get("mass", 0) + GEAR_KG_PER_NM * added_nm, DECIMALS),
        "friction": round(motor.get("friction", 0) * times, DECIMALS),
        "drive": drive,
    }


def _with_actuator(motor: Any, actuators: Mapping[str, Table]) -> Any:
    """Return a motor's table with its actuator's figures. Its own `mass` adds to that, and its other keys win."""
    if not isinstance(motor, Mapping) or "actuator" not in motor:
        return motor
    own = dict(motor)
    name, own_drive, links_kg = own.pop("actuator"), own.pop("drive", {}), own.pop("mass", 0)
    if not isinstance(name, str) or name not in actuators:
        raise unknown("actuator", name, actuators)
    if not isinstance(own_drive, Mapping):
        raise ExoError(f"motor.drive is {own_drive!r}, but must be a table.")
    check_range("motor.mass", links_kg, 0, 50, "kg")
    actuator = actuators[name]
    actuator = regeared(actuator, own_drive.get("gear_ratio", actuator["drive"]["gear_ratio"]))
    drive = {"rated_voltage": actuator["drive"]["voltage"]} if "rated_torque" in actuator["drive"] else {}
    drive |= {**actuator["drive"], **own_drive}
    return {**actuator, **own, "mass": round(actuator["mass"] + links_kg, DECIMALS), "drive": drive}
