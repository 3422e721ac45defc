"""The base class that a researcher subclasses to command a device's motors, and the parameters that it can declare."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from exo.agents import Arrays
from exo.errors import ExoError


@dataclass(frozen=True)
class Parameter:
    """A number of a controller that users can set, and that `exo.optimise` can search."""

    default: float
    """The value that it has unless it is set, and from which a search starts."""
    low: float
    """The least value that is allowed."""
    high: float
    """The greatest value that is allowed."""
    step: float | None = None
    """The standard deviation with which a search starts. Unset, it is a sixth of the range."""

    def __post_init__(self) -> None:
        valid_range = -math.inf < self.low < self.high < math.inf and self.low <= self.default <= self.high
        valid_step = self.step is None or 0 < self.step < math.inf
        if not (valid_range and valid_step):
            raise ExoError(f"{self} must have its default from a finite low to a greater high, and a step above 0.")

    @property
    def std(self) -> float:
        """Return the standard deviation with which a search starts."""
        if self.step is None:
            return (self.high - self.low) / 6
        return self.step


class Controller:
    """A rule that turns a device's sensor readings into its motors' torques.

    Override `torques`, and also `parameters` and `memory` if it has any. One controller serves a whole batch of bodies,
    so every array that it is given has a row for each body.

    Attributes:
        motors: The coordinates that have a motor, such as `knee_angle_l`.
        period: The time between commands, in s.
        limits: The least and the greatest torque of each motor, in Nm. A command beyond them is clipped.
        max_torque: The size of the greatest of the `limits`, in Nm.
        latency: The sensors' delay plus the motors' lag, in s.
        first_stride_s: The length of stride to assume until one has been timed, in s. On stairs it is the metronome's.
        electrodes: The names of the device's electrodes whose muscles turn a coordinate one way, by that coordinate
            and the sign of the turn, as in `("ankle_angle_l", -1)`.
        body_mass: Each wearer's mass, in kg, of shape (body,). It is set before each call of `torques`.
    """

    body_mass: np.ndarray
    latency = 0.0
    first_stride_s = 1.15
    electrodes: Mapping[tuple[str, int], list[str]]

    def __init__(self, motors: tuple[str, ...], period: float, max_torque: float) -> None:
        self.motors = motors
        self.period = period
        self.max_torque = max_torque
        self.limits = dict.fromkeys(motors, (-max_torque, max_torque))

    def parameters(self) -> Mapping[str, Parameter]:
        """Return the numbers that users can set and search, by name."""
        return {}

    def memory(self) -> Mapping[str, ArrayLike]:
        """Return what is kept between commands, by name, as one body has it at the start of an episode.

        Memory is reset with each episode and saved in checkpoints. Attributes of `self` are neither.
        """
        return {}

    def torques(self, sensors: Arrays, parameters: Arrays, memory: Arrays) -> Mapping[str, ArrayLike]:
        """Return the torques to command.

        Args:
            sensors: Each reading by name, such as `angle.knee_angle_l`, of shape (body,). Angles are in degrees.
            parameters: The value of each declared parameter, of shape (body,).
            memory: Each declared entry, with a first axis for the bodies. What is written here is there next time.

        Returns:
            The torque in Nm by motor, as one number or of shape (body,). A motor that is left out gives none.
        """
        raise NotImplementedError("it needs a method torques(self, sensors, parameters, memory)")


class Zero(Controller):
    """The controller that asks for no torque."""

    def torques(self, sensors: Arrays, parameters: Arrays, memory: Arrays) -> Arrays:
        """Return no torque for any motor."""
        return {}
