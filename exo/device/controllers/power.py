"""Scales a controller's torque so that its motors give a stated positive power, as `control.power` asks.

Papers often give that power, and not the size of the torque. Each leg has a scale, which starts every episode at 1. It
changes only at that leg's heel strike, so that the torque keeps its shape within a stride.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from exo.agents import Arrays
from exo.device.controllers.controller import Controller, Parameter
from exo.device.controllers.stride_clock import advance_clock, clock_memory

PREFIX = "power."
"""How the names of its entries in the memory begin."""
CORRECTION = 0.5
"""The share of a stride's error in power that the next makes up. The wearer yields to more torque, which adds to it."""
LEAST_STEP = 0.5
"""The least that one stride multiplies the scale by."""
GREATEST_SCALE = 5.0
"""A torque that does next to no work is not raised by more than this."""


class AtPower(Controller):
    """A controller that gives another's torques, scaled for each leg. It has that one's parameters."""

    def __init__(self, controller: Controller, watts_per_kg: float) -> None:
        """Scale `controller` to this mean positive power over all its motors, for each kg of the wearer."""
        super().__init__(controller.motors, controller.period, controller.max_torque)
        self.limits = controller.limits
        self.latency = controller.latency
        self.first_stride_s = controller.first_stride_s
        self._controller = controller
        self._legs = list(dict.fromkeys(motor[-1] for motor in self.motors))
        self._watts_per_kg_a_leg = watts_per_kg / len(self._legs)

    def parameters(self) -> Mapping[str, Parameter]:
        """Return the scaled controller's parameters."""
        return self._controller.parameters()

    def memory(self) -> Mapping[str, ArrayLike]:
        """Return that controller's memory with a clock, each leg's scale and work so far, and each motor's torque."""
        memory = {**self._controller.memory(), **clock_memory(self.first_stride_s, PREFIX)}
        for leg in self._legs:
            memory |= {f"{PREFIX}scale_{leg}": 1.0, f"{PREFIX}work_{leg}": 0.0}
        return memory | {PREFIX + motor: 0.0 for motor in self.motors}

    def torques(self, sensors: Arrays, parameters: Arrays, memory: Arrays) -> Arrays:
        """Return the scaled controller's torques times their legs' scales, in Nm."""
        self._add_work(sensors, memory)
        for leg in self._legs:
            self._rescale(leg, sensors, memory)
        self._controller.body_mass = self.body_mass
        torques = self._controller.torques(sensors, parameters, memory)
        return {motor: np.multiply(torque, memory[f"{PREFIX}scale_{motor[-1]}"]) for motor, torque in torques.items()}

    def _add_work(self, sensors: Arrays, memory: Arrays) -> None:
        """Add the positive work of each motor since the last command to its leg's, in J."""
        # The torque that goes with a reading of speed is older than the last command, by the latency.
        response = -np.expm1(-self.period / self.latency) if self.latency else 1.0
        for motor in self.motors:
            torque = memory[PREFIX + motor]
            torque += response * (sensors[f"last_command.{motor}"] - torque)
            power = torque * np.radians(sensors[f"speed.{motor}"])
            memory[f"{PREFIX}work_{motor[-1]}"] += np.maximum(power, 0) * self.period

    def _rescale(self, leg: str, sensors: Arrays, memory: Arrays) -> None:
        """Correct the scale of each body whose leg has just ended a stride, and begin to count its work afresh."""
        clock = advance_clock(leg, sensors, memory, self.period, self.latency, PREFIX)
        scale, work = memory[f"{PREFIX}scale_{leg}"], memory[f"{PREFIX}work_{leg}"]
        has_ended = clock.stride_s > 0
        wanted_work = self._watts_per_kg_a_leg * self.body_mass * np.where(has_ended, clock.stride_s, 1)
        step = np.maximum(1 + CORRECTION * (1 - work / wanted_work), LEAST_STEP)
        scale[:] = np.where(has_ended, np.minimum(scale * step, GREATEST_SCALE), scale)
        work[:] = np.where(memory[f"{PREFIX}since_strike_{leg}"] == 0, 0, work)
