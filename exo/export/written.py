"""A written controller, such as `profile` or a user's own, as the operations that an export must do for one command."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from exo.agents import AgentSpec
from exo.device.controllers.policy import ControllerPolicy
from exo.device.controllers.readings import Readings, Sensor, sensors_of
from exo.device.guard import UNBOUNDED
from exo.envs.observations import LIMIT
from exo.errors import ExoError
from exo.export.tracing import Symbol, Symbols, Value, evaluate
from exo.user_code import blaming

SAME_NM = 1e-6
"""A trace may differ from its controller by this much, in rounding."""


@dataclass(frozen=True)
class Written:
    """The operations of one command. Their inputs are the readings, and then the memory, which starts as zeros."""

    torques: list[Value]
    """What each motor is asked for, in Nm."""
    next_memory: list[Value]
    """The count of commands so far, and then each number that the controller keeps."""

    @classmethod
    def of(cls, policy: ControllerPolicy, sensors: Sequence[Sensor], body_mass_kg: float) -> "Written":
        """Trace a controller with its parameters' present values, for a wearer of this mass."""
        controller, first_memory = policy.controller, policy.initial_memory
        memory_size = 1 + sum(value.size for value in first_memory.values())
        inputs = Symbols.of([[Symbol("input", (index,))] for index in range(len(sensors) + memory_size)])
        commands, *kept = inputs[len(sensors) :]

        readings = Readings(time=commands * controller.period)
        for sensor, reading in zip(sensors, inputs, strict=False):
            readings[sensor.name] = reading.clip(-LIMIT / sensor.scale, LIMIT / sensor.scale)
        memory = {}
        for name, first in first_memory.items():
            stored = Symbols.of([kept.pop(0) for _ in range(first.size)]).reshape(1, *first.shape)
            memory[name] = np.where(commands == 0, first, stored)
        parameters = {name: values[:1].copy() for name, values in policy.values.items()}
        controller.body_mass = np.array([body_mass_kg])
        with blaming("The export of the controller"):
            asked = controller.torques(readings, parameters, memory)

        torques = []
        for motor in controller.motors:
            torque = Symbols.of(asked.get(motor, 0.0)).reshape(1)
            torques.append(np.where(abs(torque) < UNBOUNDED, torque, 0)[0])  # one that is not a number gives none
        next_memory = [(commands + 1)[0]]
        for name, first in first_memory.items():
            next_memory += list(np.broadcast_to(np.array(memory[name], object), (1, *first.shape)).ravel())
        return cls(torques, next_memory)

    def check(self, policy: ControllerPolicy, spec: AgentSpec, observations: Iterable[np.ndarray]) -> None:
        """Refuse the trace unless it gives what the controller itself does, for one body from a fresh start."""
        sensors = sensors_of(spec)
        columns, scales = [sensor.column for sensor in sensors], [sensor.scale for sensor in sensors]
        memory = np.zeros((1, len(self.next_memory)))
        for observation in observations:
            outputs = evaluate(self.outputs, np.hstack([observation[:, columns] / scales, memory]))
            torques, memory = np.split(outputs, [len(self.torques)], 1)
            if not np.allclose(torques, policy.act(observation) * spec.action_scale, atol=SAME_NM):
                raise ExoError(
                    "The controller cannot be exported, since its torques do not follow from its readings and its "
                    "memory alone. Keep nothing in its attributes between commands, and draw no random numbers."
                )

    @property
    def outputs(self) -> list[Value]:
        """The torques, and then the next memory."""
        return [*self.torques, *self.next_memory]
