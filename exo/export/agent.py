"""Loads a run's exo agent with its safety guard, and says in NumPy what any export of it must compute.

The exo agent is the trained network that commands the device's motors. An export takes its *readings* in the units
that users see, such as degrees, with a column for each of `Agent.sensors`, and gives torques in Nm.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from exo.device.controllers.readings import Sensor, sensors_of
from exo.envs.env import WalkingEnv
from exo.envs.observations import LIMIT
from exo.errors import ExoError
from exo.evaluation.trained import open_trained
from exo.recording.run import load_run
from exo.rl.policy import MlpPolicy
from exo.setup.controllers import is_agent
from exo.setup.policies import GuardedAgent
from exo.setup.setup import SELECTION

FORMAT = 2
"""The version of the layout of an export's description."""
BODIES = 4
"""How many walkers are simulated to get the readings of a walk."""


@dataclass(frozen=True)
class Agent:
    """A trained exo agent that is ready to be exported."""

    env: WalkingEnv
    """A few of the run's own walkers, who wear the device."""
    policy: GuardedAgent
    """The agent's network and its guard."""

    @classmethod
    def of(cls, run: str | Path, terms: tuple[str, ...] = ()) -> "Agent":
        """Load the exo agent of a run.

        Args:
            run: The run's folder.
            terms: The user's own terms that the run was trained with, each as `FILE.py:NAME`.

        Raises:
            ExoError: If the run has no device, no motor, or a written controller instead of an agent.
        """
        controller = str(load_run(run).settings.get("controller", "learned"))
        if controller != "learned" and not is_agent(controller):
            raise ExoError(f"{run} has no exo agent to export: its controller is {controller}.")
        trained = open_trained(run, None, {"terms": terms})
        if "assisted" not in trained.conditions:
            raise ExoError(f"{run} has no exo agent to export: it was trained without a device.")
        env = trained.make_env("assisted", BODIES, (SELECTION,))
        policy = env.policies.get("exo")
        if not isinstance(policy, GuardedAgent):
            raise ExoError(f"{run} has no exo agent to export: its device has no motor.")
        return cls(env, policy)

    @property
    def sensors(self) -> list[Sensor]:
        """Return what each column of the readings holds: a reading, an older copy of one, or a last command."""
        return sensors_of(self.policy.spec)

    def age(self, sensor: Sensor) -> int:
        """Return how many physics steps older than the newest readings this sensor's value is."""
        task = self.env.task
        return round(task.agent.frame_ages[sensor.frame] / task.walker.timestep)

    def fresh_memory(self, bodies: int) -> np.ndarray:
        """Return the memory by which the guard detects stillness, as it is when the device is switched on."""
        return np.zeros((bodies, self.policy.guard.stillness.memory_size))

    def torques(self, readings: np.ndarray, memory: np.ndarray) -> np.ndarray:
        """Return the torques that an export gives for one command, in Nm, of shape (body, motor).

        Args:
            readings: The present readings, of shape (body, sensor).
            memory: What `fresh_memory` returned. It is updated in place.
        """
        spec = self.policy.spec
        guard = self.policy.guard
        observation = np.tile(spec.scales, (len(readings), 1))  # an input that is no reading is 1, times its scale
        observation[:, guard.columns] = np.nan_to_num(readings * guard.scales).clip(-LIMIT, LIMIT)
        unguarded = MlpPolicy.act(self.policy, observation) * spec.action_scale
        return guard.unless_still(readings, guard(readings, unguarded), memory)

    def readings(self, env: WalkingEnv) -> np.ndarray:
        """Return the present readings in an environment of this agent's task, of shape (body, sensor)."""
        observation, _ = env.observe("exo")
        return self.policy.guard.readings(observation, env.bodies.device_command)

    def play(self, readings: np.ndarray) -> np.ndarray:
        """Return the torques of an export that is switched on and then fed a series of readings.

        Args:
            readings: The readings at each command, of shape (command, body, sensor). The columns of the last commands
                are ignored, as the export's own torques take their place.

        Returns:
            The torques in Nm, of shape (command, body, motor).
        """
        command_count, body_count, _ = readings.shape
        memory = self.fresh_memory(body_count)
        torques = np.zeros((command_count, body_count, len(self.policy.spec.outputs)))
        for command in range(command_count):
            present = np.array(readings[command])
            present[:, self.policy.guard.last_commands] = torques[command - 1] if command > 0 else 0
            torques[command] = self.torques(present, memory)
        return torques

    def description(self) -> dict[str, Any]:
        """Return what the caller of an export must know, such as its rate and its inputs, ready to write as JSON."""
        spec = self.policy.spec
        guard = self.policy.guard
        device = self.env.task.device
        assert device
        sensors = [
            {
                "name": sensor.name,
                "unit": sensor.unit,
                "meaning": sensor.meaning,
                "earlier_s": round(self.age(sensor) * self.env.task.walker.timestep, 6),
                "trusted": trusted_range,
            }
            for sensor, trusted_range in zip(self.sensors, guard.trusted.T.tolist(), strict=True)
        ]
        torques = [
            {"name": motor, "unit": "Nm", "limits": limits}
            for motor, limits in zip(spec.outputs, guard.limits.T.tolist(), strict=True)
        ]
        return {
            "format": FORMAT,
            "frequency_hz": round(1 / spec.period, 6),
            "max_torque_nm": device.max_torque,
            "trained_sensor_delay_s": device.sensors.delay,
            "trained_motor_lag_s": device.lag,
            "torque_rate_nm_s": device.control.torque_rate,
            "fade_s": device.control.fade,
            "help_in_standing": bool(device.control.help_in_standing),
            "memory_size": guard.stillness.memory_size,
            "sensors": sensors,
            "torques": torques,
        }
