"""The motors of a batch of devices: from a command to the torque on each joint."""

import math

import numpy as np

from exo.agents import Arrays
from exo.body.body import Body
from exo.config import ExoConfig
from exo.device.hardware import driven_coordinates
from exo.device.kernels import MotorArrays

FRICTION_SPEED = 0.3
"""Rad/s over which dry friction changes sign, or more where a step of it would reverse the joint and chatter."""
LEAST_INERTIA = {"hip_flexion": 0.3, "knee_angle": 0.1, "ankle_angle": 0.014}
"""About what a motor turns when the joints around it are free, in kg m²."""
NO_MOTORS = MotorArrays(np.zeros(0, int), 0.0, 0.0, 0.0, 0.0, np.zeros(0), *np.zeros((3, 0, 0)))


class Motors:
    """Torques are in Nm, with a column for each driven coordinate."""

    def __init__(self, body: Body, count: int, settings: ExoConfig, timestep: float) -> None:
        self.settings, self.coordinates = settings, driven_coordinates(settings)
        self.joints = np.array([body.coordinate_names.index(name) for name in self.coordinates])
        self.command, self.torque, self._lagged = np.zeros((3, count, len(self.joints)))
        catch_up = -math.expm1(-timestep / settings.lag) if settings.lag else 1.0
        turned = np.array([LEAST_INERTIA[name[:-2]] for name in self.coordinates]) + settings.inertia
        limits = settings.max_torque, math.radians(settings.max_speed)
        friction = settings.friction, np.maximum(FRICTION_SPEED, settings.friction * timestep / turned)
        self.packed = MotorArrays(self.joints, catch_up, *limits, *friction, self.command, self._lagged, self.torque)

    def reset(self, ids: np.ndarray) -> None:
        self.command[ids] = self.torque[ids] = self._lagged[ids] = 0

    def arrays(self) -> Arrays:
        return {"command": self.command, "torque": self.torque, "motor": self._lagged}
