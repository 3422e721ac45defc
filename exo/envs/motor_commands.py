"""The way from the exo agent's action to the command of the device's motors.

Every controller's action takes this way, and so passes the part of the guard that fades the torque of a wearer who is
still. An agent that is learning passes the whole guard here. A stored agent brings its own, with its trusted ranges.
"""

import numpy as np

from exo.agents import AgentSpec
from exo.device.guard import Guard
from exo.envs.bodies import Bodies
from exo.envs.coverage import Coverage
from exo.envs.task import Task


class MotorCommands:
    """Guards the exo agent's actions, and gives them to the motors of a batch of walkers.

    Attributes:
        stillness: What the guard remembers of each wearer's recent motion, with a row for each.
        coverage: The range of the agent's readings so far, if it is learning, and otherwise None.
    """

    def __init__(self, task: Task, spec: AgentSpec, bodies: Bodies, fitted: np.ndarray) -> None:
        """Prepare for an agent of this `spec`. `fitted` is `Episodes.fitted`, whose changes are followed."""
        assert task.motorised and bodies.device
        self._motors = bodies.device
        self._fitted = fitted
        self._nm_an_action = bodies.nm_an_action
        self._guard = Guard.of(task.motorised, task.body, spec, {})
        self.stillness = np.zeros((len(fitted), self._guard.stillness.memory_size))
        self.coverage: Coverage | None = None

    def send(self, action: np.ndarray, observation: np.ndarray) -> None:
        """Command the motors with an action (walker, motor), which the agent chose on seeing this observation."""
        motors = self._motors
        torques = action * self._nm_an_action
        readings = self._guard.readings(observation, motors.command)
        if self.coverage:
            self.coverage.note(observation)
            torques = self._guard(readings, torques)
        motors.request[:] = self._guard.unless_still(readings, torques, self.stillness) * self._fitted
        motors.command[:] = motors.request.clip(motors.low, motors.high)
