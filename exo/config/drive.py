"""A drive, which is an electric motor with its gear: the figures of its data sheet, and what follows from them.

It is modelled as a DC motor. The torque constant, resistance and inertia are those of the bare motor, before the gear.
Torques, in Nm, and speeds, in rad/s, are at the gear's output.
"""

import math
from dataclasses import MISSING, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from exo.config.settings import Settings, number
from exo.errors import ExoError

RPM = math.pi / 30
"""One revolution a minute, in rad/s."""
RATING_TOLERANCE = 1.3
"""The factor by which a data sheet's rated torque may differ from that of its own constants."""
QUICKEST_ROTOR_S = 1.5e-4
"""The least mechanical time constant of a real motor, in s. That is inertia × resistance / torque constant², and the
AK80-9's is 2 ms. Entering the torque constant of the gear's output divides it by about the gear ratio squared."""
BATTERY_WH_KG = 150.0
"""The energy that a battery holds, in Wh per kg. It is a round figure for a lithium-ion pack with its case."""
MAX_REFLECTED_INERTIA = 2
"""The most inertia that a rotor may add to its joint through the gear, in kg m². More suggests a wrong unit."""


class DriveEquations:
    """What a drive draws and wastes at a torque and a speed. Its figures are numbers, or arrays for many drives."""

    torque_constant: Any
    resistance: Any
    gear_ratio: Any
    efficiency: Any
    continuous_current: Any

    def torque_at(self, current: Any) -> Any:
        """Return the torque in Nm that a current in A gives, while the motor drives the joint rather than brakes it."""
        return current * self.torque_constant * self.gear_ratio * self.efficiency

    def current(self, torque: ArrayLike, speed: ArrayLike) -> np.ndarray:
        """Return the current in A that gives a torque in Nm at a speed in rad/s.

        The gear's friction hinders the motor when it drives the joint, and helps it when it brakes.
        """
        is_driving = np.multiply(torque, speed) >= 0
        friction_factor = np.where(is_driving, 1 / self.efficiency, self.efficiency)
        return friction_factor * torque / (self.torque_constant * self.gear_ratio)

    def heat(self, torque: ArrayLike, speed: ArrayLike) -> np.ndarray:
        """Return the watts that heat the winding, for a torque in Nm at a speed in rad/s."""
        return self.current(torque, speed) ** 2 * self.resistance

    def share_of_rated_heat(self, torque: ArrayLike, speed: ArrayLike) -> np.ndarray:
        """Return the winding's heat over that of its continuous current, for a torque in Nm at a speed in rad/s."""
        return (self.current(torque, speed) / self.continuous_current) ** 2

    def electrical_power(self, torque: ArrayLike, speed: ArrayLike) -> np.ndarray:
        """Return the watts drawn from the supply, for a torque in Nm at a speed in rad/s.

        The power is negative where the motor could charge the supply.
        """
        current = self.current(torque, speed)
        back_emf = self.torque_constant * self.gear_ratio * np.asarray(speed)
        return current * (current * self.resistance + back_emf)


@dataclass(frozen=True, kw_only=True)
class Drive(Settings, DriveEquations):
    """A motor and its gear. The fields are the keys of `[motor.drive]` in a device's file."""

    torque_constant: float = number(MISSING, 0.001, 3, unit="Nm/A")
    """The bare motor's torque for each ampere."""
    resistance: float = number(MISSING, 0.005, 50, unit="ohms")
    """The resistance of the motor's winding."""
    gear_ratio: float = number(MISSING, 1, 1000)
    """How many times the motor turns for one turn of the joint."""
    efficiency: float = number(MISSING, 0.1, 1, unit="as a share")
    """The share of the power that the gear passes on."""
    rotor_inertia: float = number(MISSING, 0, 0.005, unit="kg m²")
    """The inertia of the bare motor's rotor."""
    voltage: float = number(MISSING, 3, 400, unit="V")
    """The voltage of the supply."""
    peak_current: float = number(MISSING, 0.1, 500, unit="A")
    """The most current that the motor may draw for a moment."""
    continuous_current: float = number(MISSING, 0.1, 500, unit="A")
    """The most current that the motor can draw without overheating."""
    rated_torque: float | None = number(None, 0.01, 1000, unit="Nm")
    """The data sheet's continuous torque at the output. The figures above are checked against it."""
    rated_rpm: float | None = number(None, 1, 50_000, unit="rpm")
    """The output's speed at that torque. The torque that is available at speed then passes through this point."""
    rated_gear_ratio: float | None = number(None, 1, 1000)
    """The gear that the rating is for. Unset, it is filled in from `gear_ratio`, so a copy can be given another."""
    rated_voltage: float | None = number(None, 3, 400, unit="V")
    """The supply that the rating is for. Unset, it is filled in from `voltage`, so a copy can be given another."""

    def check(self) -> None:
        """Refuse figures that contradict one another, and fill in the gear and the supply of the rating."""
        if self.continuous_current > self.peak_current:
            raise ExoError(f"drive.continuous_current is above drive.peak_current, {self.peak_current:g} A.")
        if self.inertia > MAX_REFLECTED_INERTIA:
            reflected = f"{self.inertia:.3g} kg m² at the joint, and the most is {MAX_REFLECTED_INERTIA}"
            raise ExoError(f"drive.rotor_inertia and gear_ratio make {reflected}. Give the rotor's own, in kg m².")
        if self.rated_rpm and not self.rated_torque:
            raise ExoError("drive.rated_rpm needs drive.rated_torque, the Nm at the gear's output at that speed.")
        if self.rated_torque:
            object.__setattr__(self, "rated_gear_ratio", self.rated_gear_ratio or self.gear_ratio)
            object.__setattr__(self, "rated_voltage", self.rated_voltage or self.voltage)
            self._check_rating()

    def check_physics(self) -> None:
        """Refuse figures that no real motor has together, which is how a wrong unit or side of the gear shows."""
        time_constant = self.rotor_inertia * self.resistance / self.torque_constant**2
        if 0 < time_constant < QUICKEST_ROTOR_S:
            raise ExoError(
                f"drive.torque_constant is {self.torque_constant:g} Nm/A, which makes a motor of "
                f"{self.peak_torque:.0f} Nm, and is too much for a rotor of this resistance and rotor_inertia. "
                "Give all three for the bare motor: divide a torque constant at the output by the gear_ratio."
            )
        if self.continuous_current * self.resistance > self.voltage:
            raise ExoError(
                f"drive.resistance is {self.resistance:g} ohms, so {self.voltage:g} V cannot drive the "
                f"continuous_current of {self.continuous_current:g} A. Give the resistance in ohms, not milliohms."
            )

    def _check_rating(self) -> None:
        """Refuse a rated torque or speed that the motor's own constants could not give."""
        assert self.rated_torque and self.rated_gear_ratio
        continuous = self.continuous_current * self.torque_constant * self.rated_gear_ratio * self.efficiency
        if not 1 / RATING_TOLERANCE <= continuous / self.rated_torque <= RATING_TOLERANCE:
            agreeing = self.torque_constant * self.rated_torque / continuous
            raise ExoError(
                f"drive.rated_torque is {self.rated_torque:g} Nm, but torque_constant × gear_ratio × efficiency × "
                f"continuous_current is {continuous:.3g} Nm. The rated torque is at the gear's output, and the torque "
                f"constant is the bare motor's: {agreeing:.3g} Nm/A would agree, not {self.torque_constant:g}."
            )
        if self.droop < 0:
            raise ExoError(
                f"drive.rated_rpm is {self.rated_rpm:g}, but {self.rated_voltage:g} V cannot turn this drive so fast "
                "at its rated torque. The rated speed is at the gear's output, and the torque constant is the bare "
                "motor's."
            )

    @property
    def inertia(self) -> float:
        """Return the rotor's inertia as the joint feels it through the gear, in kg m²."""
        return self.rotor_inertia * self.gear_ratio**2

    @property
    def no_load_speed(self) -> float:
        """Return the speed at which the back EMF equals the supply, so that no driving torque is left, in rad/s."""
        return self.voltage / (self.torque_constant * self.gear_ratio)

    @property
    def stall_torque(self) -> float:
        """Return the torque that the supply would give at rest if the current were not limited, in Nm."""
        return self.torque_at(self.voltage / self.resistance)

    @property
    def droop(self) -> float:
        """Return how far the torque at speed sags below a DC motor's straight line. It is 0 with no rated speed.

        At a share s of the no-load speed, the supply can give stall_torque × (1 − s) / (1 + droop × s). The winding's
        inductance acts so, as an impedance that grows with speed. Its size is found from the rated point.
        """
        if not (self.rated_rpm and self.rated_torque and self.rated_gear_ratio and self.rated_voltage):
            return 0.0
        current = self.rated_torque / (self.torque_constant * self.rated_gear_ratio * self.efficiency)
        back_emf = self.torque_constant * self.rated_gear_ratio * self.rated_rpm * RPM
        added_ohms = (self.rated_voltage - back_emf) / current - self.resistance
        return added_ohms / self.resistance * self.voltage / back_emf

    @property
    def peak_torque(self) -> float:
        """Return the greatest torque that both the peak current and the supply allow, in Nm."""
        return min(self.torque_at(self.peak_current), self.stall_torque)
