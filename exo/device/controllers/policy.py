"""Runs a controller as the exo agent's policy."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from exo.agents import AgentSpec, Arrays, Policy, prefixed
from exo.device.controllers.controller import Controller
from exo.device.controllers.readings import Readings, sensors_of
from exo.errors import ExoError
from exo.user_code import blaming


class ControllerPolicy(Policy):
    """It owns the controller's memory, so that episodes and checkpoints need nothing of the controller."""

    def __init__(
        self, controller: Controller, values: Mapping[str, ArrayLike], spec: AgentSpec, masses: Callable[[], np.ndarray]
    ) -> None:
        """`masses` gives each body's, in kg, which may change with each episode."""
        self.controller, self._sensors, self._masses, count = controller, sensors_of(spec), masses, len(masses())
        self._action_scale = spec.action_scale
        self.values = {name: np.full(count, value, float) for name, value in values.items()}
        """The parameters, which may differ from body to body."""
        with blaming("The controller"):
            self._first = {name: np.array(value, float) for name, value in controller.memory().items()}
        self._memory = {name: np.repeat(value[None], count, 0) for name, value in self._first.items()}
        self._commands = np.zeros(count, int)

    def act(self, observation: np.ndarray) -> np.ndarray:
        columns, controller = observation.T.astype(float), self.controller
        readings = Readings({sensor.name: columns[sensor.column] / sensor.scale for sensor in self._sensors})
        readings["time"] = self._commands * controller.period
        self._commands += 1
        controller.body_mass = self._masses()
        memory, values = dict(self._memory), {name: each.copy() for name, each in self.values.items()}
        with blaming("The controller"):
            torques = self._in_columns(controller.torques(readings, values, memory))
            self._remember(memory)
        return torques / self._action_scale

    def reset(self, ids: np.ndarray) -> None:
        self._commands[ids] = 0
        for name, array in self._memory.items():
            array[ids] = self._first[name]

    def arrays(self) -> Arrays:
        return {"commands": self._commands} | prefixed("memory", self._memory)

    def _in_columns(self, torques: Mapping[str, ArrayLike]) -> np.ndarray:
        motors = self.controller.motors
        if not isinstance(torques, Mapping):
            raise ExoError(f"torques must return a dict of Nm by motor, such as {{{motors[0]!r}: 5.0}}.")
        columns = np.zeros((len(self._commands), len(motors)))
        for motor, torque in torques.items():
            if motor not in motors:
                raise ExoError(f"It commands {motor!r}, but the device's motors are {', '.join(motors)}.")
            if np.shape(torque) not in ((), (len(columns),)) or not np.isfinite(torque).all():
                raise ExoError(f"The torque of {motor} must be a finite number, or one for each body.")
            columns[:, motors.index(motor)] = torque
        return columns

    def _remember(self, memory: Arrays) -> None:
        if undeclared := memory.keys() - self._memory.keys():
            raise ExoError(f"It keeps {min(undeclared)!r}, which its memory() must declare.")
        # Copied first, as one entry may have been given another's array.
        for name, array in {name: np.array(memory[name]) for name in memory}.items():
            self._memory[name][...] = array
