"""The field's standard controller: bursts of torque at set points of the stride (Zhang et al. 2017).

It allows for the device's delay and lag, and gives nothing before the first heel strike or once the leg stops stepping.
"""

import numpy as np

from exo.agents import Arrays
from exo.device.controllers.controller import Controller, Parameter
from exo.errors import ExoError

BURSTS = {
    "hip_extension": ("hip_flexion", -1, (0.404, 10.2, 16.4, 21.6)),
    "hip_flexion": ("hip_flexion", 1, (0.286, 65.9, 32.5, 24.7)),
    "hip_abduction": ("hip_adduction", -1, (0.0, 30.0, 25.0, 25.0)),
    "hip_adduction": ("hip_adduction", 1, (0.0, 80.0, 15.0, 15.0)),
    "knee_extension": ("knee_angle", -1, (0.0, 15.0, 12.0, 15.0)),
    "knee_flexion": ("knee_angle", 1, (0.279, 59.0, 21.4, 9.5)),
    "plantarflexion": ("ankle_angle", -1, (0.54, 52.9, 26.2, 9.8)),
    "dorsiflexion": ("ankle_angle", 1, (0.0, 80.0, 15.0, 20.0)),
}
"""Each one's coordinate, sign, and default peak, peak time, rise and fall. Those of the hip and knee are of Franks et
al. (2021), and plantarflexion is Poggensee and Collins's (2021) generic one. The rest are off."""
FIRST_STRIDE_S, STRIDE_RANGE_S = 1.15, (0.5, 3.0)
SHORTEST_SWING_S = 0.15
"""A foot that was up for less has bounced."""
EARLIEST, LATEST = 0.5, 1.25
"""In strides since heel strike: before the first a touch is a scuff, and after the second the leg has stopped."""


class Profile(Controller):
    """Peaks are in Nm/kg, and times in per cent of each leg's own stride, from the closing of its foot switch."""

    def parameters(self) -> dict[str, Parameter]:
        declared, joints = {}, {motor[:-2] for motor in self.motors}
        for name, (joint, sign, (peak, time, rise, fall)) in BURSTS.items():
            if any(motor[:-2] == joint and self.limits[motor][sign > 0] for motor in self.motors):
                declared[f"{name}.peak"] = Parameter(peak, 0, 3, step=0.1)
                declared[f"{name}.peak_time"] = Parameter(time, 0, 100, step=2)
                declared[f"{name}.rise"] = Parameter(rise, 1, 60, step=4)
                declared[f"{name}.fall"] = Parameter(fall, 1, 40, step=3)
        if "knee_angle" in joints:  # Nm/kg a degree of flexion, and Nm s a degree
            declared |= _window("knee_spring", "stiffness", Parameter(0, 0, 0.1, step=0.003), 2.6, 26.7)
            declared |= _window("knee_damper", "damping", Parameter(0, 0, 0.2, step=0.01), 79.8, 96.9)
        return declared

    def memory(self) -> dict[str, float]:
        first = {"since_strike": np.inf, "stride": FIRST_STRIDE_S, "up_for": 0.0}
        return {f"{name}_{leg}": value for leg in "rl" for name, value in first.items()}

    def torques(self, sensors: Arrays, parameters: Arrays, memory: Arrays) -> Arrays:
        clocks = {leg: self._clock(leg, sensors, memory) for leg in dict.fromkeys(motor[-1] for motor in self.motors)}
        torques = {}
        for motor in self.motors:
            (percent, stepping), torque = clocks[motor[-1]], np.zeros(len(self.body_mass))
            for name, (joint, sign, _) in BURSTS.items():
                if joint == motor[:-2] and f"{name}.peak" in parameters and parameters[f"{name}.peak"].any():
                    shape = burst(percent, *(parameters[f"{name}.{part}"] for part in ("peak_time", "rise", "fall")))
                    torque += sign * parameters[f"{name}.peak"] * self.body_mass * shape
            if motor.startswith("knee") and (stiffness := parameters["knee_spring.stiffness"] * self.body_mass).any():
                torque -= stiffness * sensors[f"angle.{motor}"].clip(0) * _within("knee_spring", percent, parameters)
            if motor.startswith("knee") and (damping := parameters["knee_damper.damping"]).any():
                torque -= damping * sensors[f"speed.{motor}"] * _within("knee_damper", percent, parameters)
            torques[motor] = torque * stepping
        return torques

    def _clock(self, leg: str, sensors: Arrays, memory: Arrays) -> tuple[np.ndarray, np.ndarray]:
        """Where the leg will be in its stride when this command takes effect, and whether it is stepping."""
        if f"contact.foot_{leg}" not in sensors:
            advice = "Give it some: --exo.changes sensors.foot_switches=true"
            raise ExoError(f"profile is timed from foot switches, and this device has none. {advice}")
        down, stride = sensors[f"contact.foot_{leg}"] > 0.5, memory[f"stride_{leg}"]
        since = memory[f"since_strike_{leg}"] + self.period
        strikes = down & (memory[f"up_for_{leg}"] >= SHORTEST_SWING_S) & (since > EARLIEST * stride)
        stride = np.where(strikes & (since < STRIDE_RANGE_S[1]), (stride + since) / 2, stride).clip(*STRIDE_RANGE_S)
        since = np.where(strikes, 0, since)
        memory[f"since_strike_{leg}"], memory[f"stride_{leg}"] = since, stride
        memory[f"up_for_{leg}"] = np.where(down, 0, memory[f"up_for_{leg}"] + self.period)
        # A switch closes half a period before it is read, on average, and a command is held for half of one.
        strides = (since + self.latency + self.period) / stride
        return 100 * np.minimum(strides, LATEST) % 100, strides < LATEST


def burst(percent: np.ndarray, peak_time: np.ndarray, rise: np.ndarray, fall: np.ndarray) -> np.ndarray:
    """Two cubics, from 0 up to 1 and down again, level at each end. It may reach across heel strike."""
    after = (percent - peak_time + rise) % 100 - rise
    height = np.maximum(1 - np.abs(after) / np.where(after < 0, rise, fall), 0)
    return height * height * (3 - 2 * height)


def _window(name: str, gain: str, parameter: Parameter, on: float, off: float) -> dict[str, Parameter]:
    ends = {f"{name}.{end}": Parameter(time, 0, 100, step=2) for end, time in (("on", on), ("off", off))}
    return {f"{name}.{gain}": parameter} | ends


def _within(name: str, percent: np.ndarray, parameters: Arrays) -> np.ndarray:
    on = parameters[f"{name}.on"]
    return (percent - on) % 100 < (parameters[f"{name}.off"] - on) % 100
