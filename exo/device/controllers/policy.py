"""The adapter that lets a written controller take the place of the exo agent's network."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from exo.agents import AgentSpec, Arrays, Policy, prefixed
from exo.device.controllers.controller import Controller
from exo.device.controllers.readings import Readings, sensors_of
from exo.errors import ExoError
from exo.user_code import blaming


class ControllerPolicy(Policy):
    """A policy that gives a controller named readings, and turns the torques that it returns into an action.

    It keeps the controller's memory, so a controller needs no code for new episodes or for checkpoints.

    Attributes:
        controller: The controller that it runs.
        values: The value of each parameter, of shape (body,). A search gives each body different ones.
        initial_memory: What one body has in its memory as an episode starts.
    """

    def __init__(
        self, controller: Controller, values: Mapping[str, ArrayLike], spec: AgentSpec, masses: Callable[[], np.ndarray]
    ) -> None:
        """Prepare to run a controller from the start of an episode.

        Args:
            controller: The controller to run.
            values: The value of each of its parameters, as one number or of shape (body,).
            spec: The exo agent's inputs and outputs.
            masses: A function that returns each body's mass in kg, which may change with each episode.
        """
        count = len(masses())
        self.controller = controller
        self.values = {name: np.full(count, value, float) for name, value in values.items()}
        sensors = sensors_of(spec)
        self._names = [sensor.name for sensor in sensors]
        self._columns = [sensor.column for sensor in sensors]
        self._scales = np.array([sensor.scale for sensor in sensors])[:, None]
        self._action_scale = spec.action_scale
        self._masses = masses
        with blaming("The controller"):
            self.initial_memory = {name: np.array(value, float) for name, value in controller.memory().items()}
        self._memory = {name: np.repeat(value[None], count, 0) for name, value in self.initial_memory.items()}
        self._command_count = np.zeros(count, int)

    def act(self, observation: np.ndarray) -> np.ndarray:
        """Return the action, of shape (body, motor), for an observation of shape (body, input)."""
        readings = Readings(zip(self._names, observation.T[self._columns] / self._scales, strict=True))
        readings["time"] = self._command_count * self.controller.period
        self._command_count += 1
        self.controller.body_mass = self._masses()
        # The controller may replace entries of its memory, and must not be able to change its parameters.
        memory = dict(self._memory)
        parameters = {name: value.copy() for name, value in self.values.items()}
        with blaming("The controller"):
            torques = self._torque_array(self.controller.torques(readings, parameters, memory))
            self._store_memory(memory)
        return torques / self._action_scale

    def reset(self, ids: np.ndarray) -> None:
        """Restart the clock and the memory of the bodies with these indices, which begin a new episode."""
        self._command_count[ids] = 0
        for name, array in self._memory.items():
            array[ids] = self.initial_memory[name]

    def arrays(self) -> Arrays:
        """Return the live arrays of the clock and the memory, under the names that a checkpoint stores."""
        return {"commands": self._command_count} | prefixed("memory", self._memory)

    def _torque_array(self, torques: Mapping[str, ArrayLike]) -> np.ndarray:
        """Check what the controller returned, and return it in Nm, of shape (body, motor)."""
        motors = self.controller.motors
        count = len(self._command_count)
        if not isinstance(torques, Mapping):
            raise ExoError(f"torques must return a dict of Nm by motor, such as {{{motors[0]!r}: 5.0}}.")
        array = np.zeros((count, len(motors)))
        for motor, torque in torques.items():
            if motor not in motors:
                raise ExoError(f"It commands {motor!r}, but the device's motors are {', '.join(motors)}.")
            if np.shape(torque) not in ((), (count,)) or not np.isfinite(torque).all():
                raise ExoError(f"The torque of {motor} must be a finite number, or one for each body.")
            array[:, motors.index(motor)] = torque
        return array

    def _store_memory(self, memory: Arrays) -> None:
        """Copy the memory that the controller has left into the live arrays."""
        undeclared = memory.keys() - self._memory.keys()
        if undeclared:
            raise ExoError(f"It keeps {min(undeclared)!r}, which its memory() must declare.")
        # All are copied before any is written, as one entry may have been given another's array.
        copies = {name: np.array(value) for name, value in memory.items()}
        for name, value in copies.items():
            self._memory[name][...] = value
