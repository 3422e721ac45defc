"""A motor and its gear as their data sheet gives them, and what follows from it. They are taken as a DC motor.

Torques, in Nm, and speeds, in rad/s, are at the gear's output.
"""

from dataclasses import MISSING, dataclass

import numpy as np
from numpy.typing import ArrayLike

from exo.config.settings import Settings, number
from exo.errors import ExoError


@dataclass(frozen=True, kw_only=True)
class Drive(Settings):
    torque_constant: float = number(MISSING, 0.001, 3, unit="Nm/A")
    resistance: float = number(MISSING, 0.005, 50, unit="ohms")
    gear_ratio: float = number(MISSING, 1, 1000)
    efficiency: float = number(MISSING, 0.1, 1, unit="as a share")
    """The gear's."""
    rotor_inertia: float = number(MISSING, 0, 0.005, unit="kg m²")
    voltage: float = number(MISSING, 3, 400, unit="V")
    peak_current: float = number(MISSING, 0.1, 500, unit="A")
    continuous_current: float = number(MISSING, 0.1, 500, unit="A")

    def check(self) -> None:
        if self.continuous_current > self.peak_current:
            raise ExoError(f"drive.continuous_current is above drive.peak_current, {self.peak_current:g} A.")
        if self.inertia > 2:
            reflected = f"{self.inertia:.3g} kg m² at the joint, and the most is 2"
            raise ExoError(f"drive.rotor_inertia and gear_ratio make {reflected}. Give the rotor's own, in kg m².")

    @property
    def inertia(self) -> float:
        """Reflected to the joint."""
        return self.rotor_inertia * self.gear_ratio**2

    @property
    def no_load_speed(self) -> float:
        return self.voltage / (self.torque_constant * self.gear_ratio)

    @property
    def stall_torque(self) -> float:
        """What the supply could drive through the winding, were the current not limited."""
        return self.torque_at(self.voltage / self.resistance)

    @property
    def peak_torque(self) -> float:
        return min(self.torque_at(self.peak_current), self.stall_torque)

    def torque_at(self, current: float) -> float:
        """While it drives the joint."""
        return current * self.torque_constant * self.gear_ratio * self.efficiency

    def current(self, torque: ArrayLike, speed: ArrayLike) -> np.ndarray:
        """The gear's friction hinders the motor when it drives, and helps it when it brakes."""
        friction = np.where(np.multiply(torque, speed) >= 0, 1 / self.efficiency, self.efficiency)
        return friction * torque / (self.torque_constant * self.gear_ratio)

    def heat(self, torque: ArrayLike, speed: ArrayLike) -> np.ndarray:
        """Watts in the winding."""
        return self.current(torque, speed) ** 2 * self.resistance

    def electrical_power(self, torque: ArrayLike, speed: ArrayLike) -> np.ndarray:
        """Watts from the supply. It is negative where the motor could charge it."""
        current = self.current(torque, speed)
        return current * (current * self.resistance + self.torque_constant * self.gear_ratio * np.asarray(speed))
