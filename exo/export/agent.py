"""A run's exo agent with its guard, as every export takes it."""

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
BODIES = 4


@dataclass(frozen=True)
class Agent:
    env: WalkingEnv
    """Its own walkers, who wear it."""
    policy: GuardedAgent

    @classmethod
    def of(cls, run: str | Path, terms: tuple[str, ...] = ()) -> "Agent":
        controller = str(load_run(run).settings.get("controller", "learned"))
        if controller != "learned" and not is_agent(controller):
            raise ExoError(f"{run} has no exo agent to export: its controller is {controller}.")
        trained = open_trained(run, None, {"terms": terms})
        if "assisted" not in trained.conditions:
            raise ExoError(f"{run} has no exo agent to export: it was trained without a device.")
        env = trained.make_env("assisted", BODIES, (SELECTION,))
        if not isinstance(policy := env.policies.get("exo"), GuardedAgent):
            raise ExoError(f"{run} has no exo agent to export: its device has no motor.")
        return cls(env, policy)

    @property
    def sensors(self) -> list[Sensor]:
        return sensors_of(self.policy.spec)

    def age(self, sensor: Sensor) -> int:
        """How many physics steps older it is than the newest frame."""
        return round(self.env.task.agent.frame_ages[sensor.frame] / self.env.task.walker.timestep)

    def fresh_memory(self, bodies: int) -> np.ndarray:
        return np.zeros((bodies, self.policy.guard.stillness.memory_size))

    def torques(self, readings: np.ndarray, memory: np.ndarray) -> np.ndarray:
        """What an export gives for these rows of `sensors`. It changes the guard's memory in place."""
        spec, guard = self.policy.spec, self.policy.guard
        observation = np.tile(spec.scales, (len(readings), 1))
        observation[:, guard.columns] = np.nan_to_num(readings * guard.scales).clip(-LIMIT, LIMIT)
        torques = guard(readings, MlpPolicy.act(self.policy, observation) * spec.action_scale)
        return guard.unless_still(readings, torques, memory)

    def readings(self, env: WalkingEnv) -> np.ndarray:
        """Return the present rows of `sensors`, in an environment of this agent's task."""
        return self.policy.guard.readings(env.observe("exo")[0], env.bodies.device_command)

    def play(self, readings: np.ndarray) -> np.ndarray:
        """Return an export's torques for (command, body, sensor) readings. Each is the next one's last command."""
        memory = self.fresh_memory(readings.shape[1])
        torques = [np.zeros((readings.shape[1], len(self.policy.spec.outputs)))]
        for rows in map(np.array, readings):
            rows[:, self.policy.guard.last_commands] = torques[-1]
            torques.append(self.torques(rows, memory))
        return np.array(torques[1:])

    def description(self) -> dict[str, Any]:
        spec, device, guard = self.policy.spec, self.env.task.device, self.policy.guard
        assert device
        inputs = [
            {"name": sensor.name, "unit": sensor.unit, "meaning": sensor.meaning}
            | {"earlier_s": round(self.age(sensor) * self.env.task.walker.timestep, 6), "trusted": trusted}
            for sensor, trusted in zip(self.sensors, guard.trusted.T.tolist(), strict=True)
        ]
        limits = zip(spec.outputs, guard.limits.T.tolist(), strict=True)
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
            "sensors": inputs,
            "torques": [{"name": name, "unit": "Nm", "limits": own} for name, own in limits],
        }
