"""Which device a run's settings describe, and what becomes of its flags when the settings are changed.

The mass follows a change of motors, unless the run had a mass of its own, which `evaluate` keeps only for the same
joints and side. Motors grow heavier with a greater torque, and no lighter with a smaller.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from exo.config import ExoConfig
from exo.config.device import DEFAULT_DEVICE, OF_THE_FILE
from exo.config.settings import plain
from exo.config.tables import device_table, is_device_file
from exo.device.device import Device
from exo.errors import ExoError, reworded


def device_of(table: Mapping[str, Any], flags: ExoConfig) -> Device:
    with reworded(ExoError, f"The device {flags.device}"):
        return Device.of(table, flags)


def check_new_device(table: Mapping[str, Any], flags: ExoConfig) -> None:
    """Refuse a device that can be simulated, but is not the one that was meant. A run's own copy is not asked."""
    with reworded(ExoError, f"The device {flags.device}"):
        described, device = Device.of(table), Device.of(table, flags)
        described.check_sides()
        # Choosing one leg of a device for two leaves off the other's parts on purpose, so long as it still works.
        emptied = (device.motor and not device.motors) or not device.coordinates
        if emptied or device.side == described.side:
            device.check_sides()
        for motor in device.motor:
            if motor.drive:
                motor.drive.check_physics()


def spelt_out(flags: ExoConfig, table: Mapping[str, Any]) -> ExoConfig:
    """With a file's path in full. The default device has each of its figures under a flag, as runs have always had."""
    if flags.device != DEFAULT_DEVICE:
        path = str(Path(flags.device).expanduser().absolute())
        return replace(flags, device=path) if is_device_file(flags.device) else flags
    flags = replace(flags, **{name: plain(getattr(flags, name)) for name in OF_THE_FILE})
    return replace(flags, mass=_kilograms(flags, table)) if flags.worn == "yes" else flags


def for_changes(stored: ExoConfig, changes: Mapping[str, Any]) -> ExoConfig:
    """Stored flags were changes to one file, so they go when another is named. So does a mass that only followed."""
    if "exo.device" in changes:
        return replace(stored, **{name: getattr(ExoConfig(), name) for name in OF_THE_FILE}, worn="yes")
    if stored.device == DEFAULT_DEVICE and stored.mass:
        usual = _kilograms(replace(stored, mass=None), device_table(DEFAULT_DEVICE))
        return replace(stored, mass=None) if abs(stored.mass - usual) < 1e-5 else stored
    return stored


def _kilograms(flags: ExoConfig, table: Mapping[str, Any]) -> float:
    """As `exo.mass` counts it, which is before `exo.changes`."""
    return round(sum(device_of(table, replace(flags, changes=())).masses.values()), 6)
