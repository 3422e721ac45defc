"""Runs a controller as a world's script."""

import inspect
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike

from exo.agents import AgentSpec, prefixed
from exo.control.controller import Arrays, Controller
from exo.control.sensors import Readings, sensors_of
from exo.errors import ExoError


class Driver:
    """A `Script`. It owns the controller's memory, so that episodes and checkpoints need nothing of the controller."""

    def __init__(self, controller: Controller, values: Mapping[str, ArrayLike], spec: AgentSpec, count: int) -> None:
        self.controller, self._sensors = controller, sensors_of(spec)
        self._action_scale = spec.action_scale
        self.values = {name: np.full(count, value, float) for name, value in values.items()}
        """The parameters, which may differ from body to body."""
        with blaming(type(controller)):
            self._first = {name: np.array(value, float) for name, value in controller.memory().items()}
        self._memory = {name: np.repeat(value[None], count, 0) for name, value in self._first.items()}
        self._commands = np.zeros(count, int)

    def act(self, observation: np.ndarray) -> np.ndarray:
        columns, controller = observation.T.astype(float), self.controller
        readings = Readings({sensor.name: columns[sensor.column] / sensor.scale for sensor in self._sensors})
        readings["time"] = self._commands * controller.period
        self._commands += 1
        memory, values = dict(self._memory), {name: each.copy() for name, each in self.values.items()}
        with blaming(type(controller)):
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


@contextmanager
def blaming(source: type | str) -> Iterator[None]:
    """Whatever goes wrong in a controller's class or file becomes one message, with its line."""
    try:
        yield
    except Exception as error:
        path = source if isinstance(source, str) else inspect.getfile(source)
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
        place = path + (f", line {lines[-1]}" if lines else "")
        reason = str(error) if isinstance(error, ExoError) else f"{type(error).__name__}: {error}"
        raise ExoError(f"The controller in {place} failed. {reason}") from error
