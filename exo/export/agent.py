"""Loads a run's controller with its safety guard, and says in NumPy what any export of it must compute.

The controller is the exo agent's trained network, or a written one. An export takes its *readings* in the units that
users see, such as degrees, with a column for each of `Agent.sensors`, and gives torques in Nm.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from exo.agents import AgentSpec
from exo.analysis.faults import Faults
from exo.body.patients import OnePatient
from exo.device.controllers.policy import ControllerPolicy
from exo.device.controllers.readings import Sensor, sensors_of
from exo.device.guard import Guard
from exo.envs.env import WalkingEnv
from exo.envs.observations import LIMIT
from exo.errors import ExoError
from exo.evaluation.faults import try_faults
from exo.evaluation.trained import Trained, open_trained
from exo.export.tracing import evaluate
from exo.export.written import Written
from exo.recording.run import Run, load_run
from exo.rl.policy import MlpPolicy
from exo.setup.controllers import named_again
from exo.setup.policies import GuardedAgent, Policies
from exo.setup.setup import SELECTION, Setup
from exo.user_code import is_code, short_name

FORMAT = 2
"""The version of the layout of an export's description."""
BODIES = 4
"""How many walkers are simulated to get the readings of a walk."""
CHECKED_S = 3.0
"""A written controller's trace is checked against it over a walk of this long."""


@dataclass(frozen=True)
class Agent:
    """A controller that is ready to be exported."""

    trained: Trained
    """Its run's assisted condition."""
    env: WalkingEnv
    """A few of the run's own walkers, who wear the device."""
    policy: GuardedAgent | Written
    """The exo agent's network, or the operations of a written controller."""
    guard: Guard

    @classmethod
    def of(cls, run: str | Path, terms: tuple[str, ...] = (), controller: str = "") -> "Agent":
        """Load the controller of a run or of an evaluation.

        Args:
            run: Its folder.
            terms: The user's own terms that it had, each as `FILE.py:NAME`.
            controller: The same of its controller, if that is the user's own.

        Raises:
            ExoError: If it has no motor, or a controller that cannot be exported.
        """
        return cls.of_trained(_assisted_of(load_run(run), terms, controller))

    @classmethod
    def of_trained(cls, trained: Trained) -> "Agent":
        """Return the controller of an assisted condition that is already opened."""
        env = trained.make_env("assisted", BODIES, (SELECTION,))
        policy = env.policies["exo"]
        if isinstance(policy, GuardedAgent):
            return cls(trained, env, policy, policy.guard)
        if not isinstance(policy, ControllerPolicy):
            name = trained.setup.config.controller
            raise ExoError(f"The controller was trained elsewhere, and exo cannot see inside it. Deploy {name} itself.")
        guard = Guard.of(trained.setup.device, env.task.body, env.spec("exo"), {}).for_a_written_controller()
        return cls(trained, env, _traced(policy, env), guard)

    @property
    def spec(self) -> AgentSpec:
        """Return the description of its inputs and outputs in the simulation."""
        return self.env.spec("exo")

    @cached_property
    def faults(self) -> Faults:
        """Return how its wearer fares when the motors cut out, and when the sensors are late."""
        return try_faults(self.trained)

    @property
    def sensors(self) -> list[Sensor]:
        """Return what each column of the readings holds: a reading, an older copy of one, or a last command."""
        return sensors_of(self.spec)

    @property
    def memory_size(self) -> int:
        """Return how many numbers it keeps between commands: the guard's, and then a written controller's own."""
        return self.guard.stillness.memory_size + (
            len(self.policy.next_memory) if isinstance(self.policy, Written) else 0
        )

    def age(self, sensor: Sensor) -> int:
        """Return how many physics steps older than the newest readings this sensor's value is."""
        task = self.env.task
        return round(task.agent.frame_ages[sensor.frame] / task.walker.timestep)

    def fresh_memory(self, bodies: int) -> np.ndarray:
        """Return its memory as it is when the device is switched on."""
        return np.zeros((bodies, self.memory_size))

    def torques(self, readings: np.ndarray, memory: np.ndarray) -> np.ndarray:
        """Return the torques that an export gives for one command, in Nm, of shape (body, motor).

        Args:
            readings: The present readings, of shape (body, sensor).
            memory: What `fresh_memory` returned. It is updated in place.
        """
        spec, guard = self.spec, self.guard
        of_guard, of_controller = np.split(memory, [guard.stillness.memory_size], 1)
        if isinstance(self.policy, Written):
            outputs = evaluate(self.policy.outputs, np.hstack([readings, of_controller]))
            unguarded, next_memory = np.split(outputs, [len(spec.outputs)], 1)
            of_controller[:] = np.where(guard.trusts(readings), next_memory, of_controller)
        else:
            observation = np.tile(spec.scales, (len(readings), 1))  # an input that is no reading is 1, times its scale
            observation[:, guard.columns] = np.nan_to_num(readings * guard.scales).clip(-LIMIT, LIMIT)
            unguarded = MlpPolicy.act(self.policy, observation) * spec.action_scale
        return guard.unless_still(readings, guard(readings, unguarded), of_guard)

    def readings(self, env: WalkingEnv) -> np.ndarray:
        """Return the present readings in an environment of this agent's task, of shape (body, sensor)."""
        observation, _ = env.observe("exo")
        return self.guard.readings(observation, env.bodies.device_command)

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
        torques = np.zeros((command_count, body_count, len(self.spec.outputs)))
        for command in range(command_count):
            present = np.array(readings[command])
            present[:, self.guard.last_commands] = torques[command - 1] if command > 0 else 0
            torques[command] = self.torques(present, memory)
        return torques

    def description(self) -> dict[str, Any]:
        """Return what the caller of an export must know, such as its rate and its inputs, ready to write as JSON."""
        spec = self.spec
        guard = self.guard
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
        controller = self.trained.setup.config.controller
        of_kind: dict[str, Any] = {"controller": "learned", "torque_rate_nm_s": device.control.torque_rate}
        if isinstance(self.policy, Written):
            of_kind = {"controller": short_name(controller) if is_code(controller) else controller}
            of_kind |= {"torque_rate_nm_s": None, "body_mass_kg": round(_wearers_mass_kg(self.env), 3)}
        return {
            "format": FORMAT,
            **of_kind,
            "frequency_hz": round(1 / spec.period, 6),
            "max_torque_nm": device.max_torque,
            "trained_sensor_delay_s": device.sensors.delay,
            "trained_motor_lag_s": device.lag,
            "fade_s": device.control.fade,
            "help_in_standing": bool(device.control.help_in_standing),
            "memory_size": self.memory_size,
            "sensors": sensors,
            "torques": torques,
            "faults": self.faults,
        }


def _assisted_of(run: Run, terms: tuple[str, ...], controller: str) -> Trained:
    """Return the policies and the setup of a run's or an evaluation's assisted condition, with its own code."""
    setup = Setup.load(run.folder)
    if "assisted" not in setup.conditions or not setup.device.motors:
        reason = "its device has no motor" if "assisted" in setup.conditions else "it has no device"
        raise ExoError(f"{run.folder} has no controller to export: {reason}.")
    config = named_again(setup.config, setup.device_file, controller, terms)
    if run.paths.checkpoints.is_dir():
        named = {"controller": controller} if controller else {}
        return replace(open_trained(run, None, {"terms": terms, **named}), later_seeds=())
    if not run.paths.assisted.is_file():
        raise ExoError(
            f"{run.folder} kept no policies, since an earlier version made it or its walker was trained elsewhere. "
            "Evaluate the controller again, with one of exo's walkers."
        )
    return Trained(replace(setup, config=config), {"assisted": Policies.load(run.paths.assisted)})


def _traced(policy: ControllerPolicy, env: WalkingEnv) -> Written:
    """Return the operations of an environment's written controller, once they have given its torques over a walk."""
    spec, mass_kg = env.spec("exo"), _wearers_mass_kg(env)
    written = Written.of(policy, sensors_of(spec), mass_kg)
    observations: list[np.ndarray] = []
    while len(observations) < CHECKED_S / env.task.period("walker"):
        observations.append(env.observe("exo")[0][:1])
        env.advance_walker()
    values = {name: of_each_body[0] for name, of_each_body in policy.values.items()}
    written.check(ControllerPolicy(policy.controller, values, spec, lambda: np.array([mass_kg])), spec, observations)
    return written


def _wearers_mass_kg(env: WalkingEnv) -> float:
    """Return the mass that a written controller is exported for. For a population, it is that of the plain body."""
    is_one_person = isinstance(env.task.population, OnePatient)
    return float(env.bodies.masses()[0]) if is_one_person else env.bodies.physics.body_mass
