"""The device that a run's settings describe: its file, under the `--exo.*` flags."""

from collections.abc import Mapping
from typing import Any

from exo.config import ExoConfig
from exo.device.device import Device
from exo.device.shorthand import with_flags
from exo.errors import ExoError, reworded


def device_of(table: Mapping[str, Any], flags: ExoConfig) -> Device:
    """Return the device of a file's tables, under the flags. An error names that file."""
    with reworded(ExoError, f"The device {flags.device_name}"):
        return with_flags(table, flags)


def check_new_device(table: Mapping[str, Any], flags: ExoConfig) -> None:
    """Refuse a device that can be simulated, but is not the one that was meant. A run's own copy is not asked."""
    device = device_of(table, flags)
    with reworded(ExoError, f"The device {flags.device_name}"):
        described = Device.of(table)
        described.check_sides()
        # Choosing one leg of a device for two leaves off the other's parts on purpose, so long as it still works.
        emptied = (device.motor and not device.motors) or not device.coordinates
        if emptied or device.side == described.side:
            device.check_sides()
        for motor in device.motor:
            if motor.drive:
                motor.drive.check_physics()
