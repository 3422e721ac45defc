"""How hard the real drives of a batch are working: the heat in their windings, and the power that they draw.

A motor's *allowed heat* is the share of its continuous rating that the device's `control.heat_percent` permits. The
*allowed power* is what its battery can give for its `hours`. A load is a share of one of those, so 1 is at the limit.
"""

import math
from collections.abc import Sequence

import numpy as np

from exo.agents import Arrays
from exo.config.drive import DriveEquations
from exo.device.device import Device, on_each_body
from exo.device.parts import Motor

SMOOTHING_S = 1.5
"""The time constant of the loads. A winding takes minutes to warm, so they need only be a mean over a stride or so."""
USUAL_SPEED_RAD_S = 1.0
"""About the mean speed at which a motor drives a joint in walking."""


class DriveLoads(DriveEquations):
    """The loads of every motor of a batch. An ideal motor has none. Arrays are (body, motor) unless they say.

    Attributes:
        heat_share: The winding's heat at the last update, as a share of its continuous rating.
        power_w: (body,): what all the motors drew at the last update. Braking gives nothing back.
        heat_load: The smoothed heat, as a share of the allowed heat.
        battery_load: (body,): the smoothed power, as a share of the allowed power, or 0 if any is allowed.
        allowed_heat: The share of each motor's continuous rating that it may use.
        allowed_power_w: (body,): the mean power that the battery can give, or infinity.
        sustained_nm: About the torque that each motor can keep up within both limits, or infinity if it is ideal.
        sustained_w: (body,): about the power that they then draw together.
    """

    def __init__(self, coordinates: Sequence[str], devices: Sequence[Device], count: int) -> None:
        """Make the loads of the motors at these coordinates, for `count` bodies that wear the devices in turn."""
        rows = [[_figures(device.motors.get(name)) for name in coordinates] for device in devices]
        figures = np.moveaxis(on_each_body(rows, count).reshape(count, len(coordinates), 6), -1, 0)
        self.torque_constant, self.resistance, self.gear_ratio, self.efficiency, self.continuous_current = figures[:5]
        self._is_real = figures[5] > 0
        self.allowed_heat = on_each_body([[device.control.allowed_heat] for device in devices], count)
        self.allowed_power_w = on_each_body([device.allowed_power_w for device in devices], count)

        self.heat_share = np.zeros(self._is_real.shape)
        self.power_w = np.zeros(count)
        self.heat_load = np.zeros(self._is_real.shape)
        self.battery_load = np.zeros(count)
        sustained_nm = self.torque_at(self._sustained_current()) * self._is_real
        self.sustained_w = self.electrical_power(sustained_nm, USUAL_SPEED_RAD_S).sum(1)
        self.sustained_nm = np.where(self._is_real, sustained_nm, np.inf)

    def update(self, torque: np.ndarray, speed: np.ndarray, seconds: float) -> None:
        """Take in each motor's torque in Nm and speed in rad/s, which stand for so many seconds."""
        torque = torque * self._is_real
        self.heat_share[:] = self.share_of_rated_heat(torque, speed)
        self.power_w[:] = np.maximum(self.electrical_power(torque, speed), 0).sum(1)
        rate = -math.expm1(-seconds / SMOOTHING_S)
        self.heat_load += rate * (self.heat_share / self.allowed_heat - self.heat_load)
        self.battery_load += rate * (self.power_w / self.allowed_power_w - self.battery_load)

    def reset(self, ids: np.ndarray) -> None:
        """Make these bodies' motors cold, for a new episode."""
        for array in (self.heat_share, self.power_w, self.heat_load, self.battery_load):
            array[ids] = 0

    def arrays(self) -> Arrays:
        """Return the live arrays that a checkpoint stores, under their stored names."""
        return {"heat_load": self.heat_load, "battery_load": self.battery_load}

    def _sustained_current(self) -> np.ndarray:
        """Return the current in A that reaches the allowed heat, or if that is less, an equal share of the power."""
        watts = (self.allowed_power_w / np.maximum(self._is_real.sum(1), 1))[:, None]
        back_emf = self.torque_constant * self.gear_ratio * USUAL_SPEED_RAD_S
        of_battery = (np.sqrt(back_emf**2 + 4 * self.resistance * watts) - back_emf) / (2 * self.resistance)
        return np.minimum(self.continuous_current * np.sqrt(self.allowed_heat), of_battery)


def _figures(motor: Motor | None) -> list[float]:
    """Return the figures of a motor's drive, and then 1 if it has one. With none, any others will do."""
    drive = motor and motor.drive
    if not drive:
        return [1, 1, 1, 1, 1, 0]
    return [drive.torque_constant, drive.resistance, drive.gear_ratio, drive.efficiency, drive.continuous_current, 1]
