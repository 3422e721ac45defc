"""What a researcher subclasses to command the device."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from exo.agents import Arrays
from exo.errors import ExoError


@dataclass(frozen=True)
class Parameter:
    """A number that users can set and `exo.optimise` can search."""

    default: float
    low: float
    high: float
    step: float | None = None
    """The search's first standard deviation. Unset, it is a sixth of the range."""

    def __post_init__(self) -> None:
        ordered = -math.inf < self.low <= self.default <= self.high < math.inf and self.low < self.high
        if not ordered or not (self.step is None or 0 < self.step < math.inf):
            raise ExoError(f"{self} must have its default from a finite low to a greater high, and a step above 0.")

    @property
    def std(self) -> float:
        return self.step or (self.high - self.low) / 6

    spread = std  # its released name


class Controller:
    """Override `torques`, and `parameters` and `memory` if it has any. One controller serves a batch of bodies."""

    body_mass: np.ndarray
    """Each wearer's, in kg. It is set before `torques` is called."""
    latency = 0.0
    """Seconds from a motion to its reading, and from a command to its torque, together."""

    def __init__(self, motors: tuple[str, ...], period: float, max_torque: float) -> None:
        self.motors = motors
        """The driven coordinates, such as `knee_angle_l`."""
        self.period = period
        """Seconds between commands."""
        self.max_torque = max_torque
        """The greatest of the `limits`, in Nm. A command beyond those is clipped."""
        self.limits = dict.fromkeys(motors, (-max_torque, max_torque))
        """Each motor's least and greatest torque."""

    def parameters(self) -> Mapping[str, Parameter]:
        return {}

    def memory(self) -> Mapping[str, ArrayLike]:
        """What it keeps between commands, as one body has it at the start of an episode."""
        return {}

    def torques(self, sensors: Arrays, parameters: Arrays, memory: Arrays) -> Mapping[str, ArrayLike]:
        """Nm by motor. A motor that is left out gives none. What is written to `memory` is there next time."""
        raise NotImplementedError("it needs a method torques(self, sensors, parameters, memory)")


class Zero(Controller):
    def torques(self, sensors: Arrays, parameters: Arrays, memory: Arrays) -> Arrays:
        return {}
