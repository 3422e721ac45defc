"""The `profile` controller, which gives bursts of torque at set points of the stride (Zhang et al. 2017).

This is the controller of most published experiments. It times each leg's stride from its foot switch, and allows for
the device's delay and lag. It gives nothing before the first heel strike, or once the leg stops stepping.
"""

from typing import NamedTuple

import numpy as np

from exo.agents import Arrays
from exo.body.body import sideless
from exo.device.controllers.controller import Controller, Parameter
from exo.device.controllers.directions import DIRECTIONS, possible_directions
from exo.device.controllers.stride_clock import advance_clock, clock_memory


class Burst(NamedTuple):
    """The defaults of the four parameters of a burst of torque."""

    peak: float
    """Its greatest torque, in Nm for each kg of the wearer's mass."""
    peak_time: float
    """When it peaks, in per cent of the stride after heel strike."""
    rise: float
    """How long it takes to rise from 0 to its peak, in per cent of the stride."""
    fall: float
    """How long it takes to fall back to 0, in per cent of the stride."""


BURSTS = {
    "hip_extension": Burst(peak=0.404, peak_time=10.2, rise=16.4, fall=21.6),
    "hip_flexion": Burst(peak=0.286, peak_time=65.9, rise=32.5, fall=24.7),
    "hip_abduction": Burst(peak=0.0, peak_time=30.0, rise=25.0, fall=25.0),
    "hip_adduction": Burst(peak=0.0, peak_time=80.0, rise=15.0, fall=15.0),
    "knee_extension": Burst(peak=0.0, peak_time=15.0, rise=12.0, fall=15.0),
    "knee_flexion": Burst(peak=0.279, peak_time=59.0, rise=21.4, fall=9.5),
    "plantarflexion": Burst(peak=0.54, peak_time=52.9, rise=26.2, fall=9.8),
    "dorsiflexion": Burst(peak=0.0, peak_time=80.0, rise=15.0, fall=20.0),
}
"""Every burst, by its direction. The defaults at the hip and knee are from Franks et al. (2021), and plantarflexion is
the generic profile of Poggensee and Collins (2021). Those with a peak of 0 are off unless they are set."""


class Profile(Controller):
    """A controller that adds up bursts of torque, and at the knee also a virtual spring and a virtual damper.

    Peaks are in Nm/kg. Times are in per cent of each leg's own stride, from the closing of its foot switch.
    """

    def parameters(self) -> dict[str, Parameter]:
        """Return the parameters of each burst that the motors can give, and of a knee's spring and damper."""
        parameters = {}
        for name in possible_directions(self):
            burst = BURSTS[name]
            parameters[f"{name}.peak"] = Parameter(burst.peak, 0, 3, step=0.1)
            parameters[f"{name}.peak_time"] = _time_parameter(burst.peak_time)
            parameters[f"{name}.rise"] = Parameter(burst.rise, 1, 60, step=4)
            parameters[f"{name}.fall"] = Parameter(burst.fall, 1, 40, step=3)
        if any(sideless(motor) == "knee_angle" for motor in self.motors):
            parameters["knee_spring.stiffness"] = Parameter(0, 0, 0.1, step=0.003)  # Nm/kg a degree of flexion
            parameters["knee_spring.on"] = _time_parameter(2.6)
            parameters["knee_spring.off"] = _time_parameter(26.7)
            parameters["knee_damper.damping"] = Parameter(0, 0, 0.2, step=0.01)  # Nm s a degree
            parameters["knee_damper.on"] = _time_parameter(79.8)
            parameters["knee_damper.off"] = _time_parameter(96.9)
        return parameters

    def memory(self) -> dict[str, float]:
        """Return the first state of each leg's clock."""
        return clock_memory(self.first_stride_s)

    def torques(self, sensors: Arrays, parameters: Arrays, memory: Arrays) -> Arrays:
        """Move each leg's clock on, and return each motor's torque at that point of the stride, in Nm."""
        legs = dict.fromkeys(motor[-1] for motor in self.motors)
        clocks = {leg: advance_clock(leg, sensors, memory, self.period, self.latency) for leg in legs}
        torques = {}
        for motor in self.motors:
            percent, is_stepping, _ = clocks[motor[-1]]
            torque = self._sum_bursts(sideless(motor), percent, parameters)
            if sideless(motor) == "knee_angle":
                # Each is skipped while it is off, so that a device needs no encoder at the knee for the bursts alone.
                stiffness = parameters["knee_spring.stiffness"] * self.body_mass
                if stiffness.any():
                    flexion = sensors[f"angle.{motor}"].clip(0)
                    torque -= stiffness * flexion * _is_engaged("knee_spring", percent, parameters)
                damping = parameters["knee_damper.damping"]
                if damping.any():
                    torque -= damping * sensors[f"speed.{motor}"] * _is_engaged("knee_damper", percent, parameters)
            torques[motor] = torque * is_stepping
        return torques

    def _sum_bursts(self, joint: str, percent: np.ndarray, parameters: Arrays) -> np.ndarray:
        """Return the total torque of a joint's bursts at this per cent of the stride, in Nm, of shape (body,)."""
        torque = np.zeros(len(self.body_mass))
        for name, direction in DIRECTIONS.items():
            peak = parameters.get(f"{name}.peak")
            if direction.joint != joint or peak is None or not peak.any():
                continue
            shape = burst_shape(
                percent, parameters[f"{name}.peak_time"], parameters[f"{name}.rise"], parameters[f"{name}.fall"]
            )
            torque += direction.sign * peak * self.body_mass * shape
        return torque


def burst_shape(percent: np.ndarray, peak_time: np.ndarray, rise: np.ndarray, fall: np.ndarray) -> np.ndarray:
    """Return the height of a burst, from 0 to 1. All the arguments are in per cent of the stride.

    The burst is two cubics, one up and one down, which are level at each end. It may reach across heel strike.
    """
    after_peak = (percent - peak_time + rise) % 100 - rise
    ramp = np.maximum(1 - abs(after_peak) / np.where(after_peak < 0, rise, fall), 0)
    return ramp * ramp * (3 - 2 * ramp)


def _time_parameter(default: float) -> Parameter:
    """Return a parameter for a point of the stride, in per cent."""
    return Parameter(default, 0, 100, step=2)


def _is_engaged(name: str, percent: np.ndarray, parameters: Arrays) -> np.ndarray:
    """Return whether this per cent of the stride lies between `NAME.on` and `NAME.off`, which may span heel strike."""
    on = parameters[f"{name}.on"]
    off = parameters[f"{name}.off"]
    return (percent - on) % 100 < (off - on) % 100
