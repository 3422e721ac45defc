"""One instant of a batch of bodies: all that an observation, a reward or a termination may read."""

from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from exo.agents import Arrays
from exo.envs.senses import Kinematics, Sensed
from exo.errors import unknown
from exo.motion.reference import Frames
from exo.sim.kernels import layout
from exo.sim.metabolism import metabolic_power
from exo.sim.physics import GRAVITY

if TYPE_CHECKING:
    from exo.envs.env import WalkingEnv

FASTEST_RAD_S = 200.0
Value = TypeVar("Value")


def _quantity(read: Callable[[Any], Value]) -> "cached_property[Value]":
    """Found once, and read-only, so that no term can move a body."""
    return cached_property(lambda state: _read_only(read(state)))


def _read_only(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.flags.writeable:
        value = value.view()
        value.setflags(write=False)
    elif is_dataclass(value):
        value = type(value)(*map(_read_only, vars(value).values()))  # type: ignore[misc]
    return value


@dataclass
class Previous:
    """As the walker's last step left them, for rates of change."""

    action: np.ndarray
    command: np.ndarray
    velocity: np.ndarray
    support: np.ndarray
    """The pelvis's vertical velocity, and its vertical acceleration in g."""


class State(Kinematics):
    """Arrays have a row a body, in SI units and radians. Axes are forward, left, up; sides are right, then left.

    The methods that take a name give degrees.
    """

    def __init__(self, env: "WalkingEnv", delay_steps: int | None = None) -> None:
        """`delay_steps` is of what is `sensed`, if it is not the walker's own."""
        self._delay_steps = delay_steps
        self.count, self.task = env.count, env.task
        self.coordinates, self.muscles = env.task.body.coordinate_names, env.task.body.muscle_names
        self._env, self._bodies, self._physics = env, env.bodies, env.bodies.physics

    def angle(self, coordinate: str) -> np.ndarray:
        return np.degrees(self.joint_angles[:, _index("coordinate", coordinate, self.coordinates)])

    def speed(self, coordinate: str) -> np.ndarray:
        return np.degrees(self.joint_speeds[:, _index("coordinate", coordinate, self.coordinates)])

    def activation(self, muscle: str) -> np.ndarray:
        return self.activations[:, _index("muscle", muscle, self.muscles)]

    # The body as it is.
    qpos = _quantity(lambda self: np.asfortranarray(self._physics.qpos))  # numpy is quicker on whole columns
    qvel = _quantity(lambda self: np.asfortranarray(self._physics.qvel))
    ankles = _quantity(lambda self: (self._physics.feet[..., :3] - self.position[:, None]).reshape(self.count, -1))
    """Less the pelvis."""
    foot_heights = _quantity(lambda self: self._physics.feet[..., 3])
    finite = _quantity(lambda self: np.abs(self.qvel).max(1) < FASTEST_RAD_S)
    """False where the simulation has diverged."""

    # Its muscles.
    activations = _quantity(lambda self: self._physics.muscles.read(layout.ACTIVATION))
    muscle_forces = _quantity(lambda self: self._physics.muscles.read(layout.FORCE) / self.patients.stature[:, None])
    muscle_torques = _quantity(lambda self: self._physics.muscle_torque)
    effort = _quantity(lambda self: self._physics.muscles.effort())
    mass = _quantity(lambda self: self._bodies.masses())
    metabolic_power = _quantity(lambda self: metabolic_power(self._physics.muscles, self.mass, self.task.walker.energy))
    spent = _quantity(lambda self: self._physics.muscles.spent())
    """The muscles' watts by the `work` model, smoothed over the physics steps of the last 0.3 s."""
    strength = _quantity(lambda self: self._bodies.strength)
    """The share that each muscle group has left."""
    slowing = _quantity(lambda self: self._bodies.slowing)
    """The patient's `activation_time`, averaged over the muscles."""
    patients = _quantity(lambda self: self._bodies.patients)
    slowness = _quantity(lambda self: np.sqrt(self.patients.stature))
    """Multiplies the times of a patient who is taller than the body."""
    tone = _quantity(lambda self: self._bodies.tone)
    """The share of each joint's `servo_gains` that weakness has left."""
    servo_gains = _quantity(lambda self: self._env.control.packed.gains)
    findings = _quantity(lambda self: self._bodies.findings)

    # What it is asked to do, and does.
    target: "cached_property[Frames]" = cached_property(lambda self: self._env.command.target())
    clock = _quantity(lambda self: self._env.command.clock)
    pace_error = _quantity(lambda self: self._env.command.pace_error)
    wanted_speed = _quantity(lambda self: self._env.command.speed)
    asked_speed = _quantity(lambda self: self._env.command.asked_speed)
    """The task's, which the wanted one follows at a person's acceleration."""
    clock_rate = _quantity(lambda self: self._env.command.rate / self._env.command.tempo)
    """Above 1 where the walker steps quicker than its reference."""
    tempo = _quantity(lambda self: self._env.command.tempo)
    metronome = _quantity(lambda self: self._env.episodes.demands.cadence)
    """In steps a minute, or 0."""
    slope = _quantity(lambda self: np.radians(self.patients.slope))
    push = _quantity(lambda self: self._bodies.push)
    time = _quantity(lambda self: self._env.episodes.age * self.task.walker.timestep)
    action = _quantity(lambda self: self._env.control.action)
    earlier_action = _quantity(lambda self: self._env.control.earlier_action)
    sensed: "cached_property[Sensed]" = cached_property(lambda self: self._env.senses.read(self._delay_steps))
    previous: "cached_property[Previous]" = _quantity(lambda self: self._env.previous)

    # The device. With none, its torques and command are 0.
    device_torques = _quantity(lambda self: self._bodies.device_torque)
    """At each coordinate, with an orthosis's."""
    device_command = _quantity(lambda self: self._bodies.device_command)
    """At each motor."""
    fitted_motors = _quantity(lambda self: self._env.episodes.fitted)
    """1 for each, or 0 if this episode of training leaves it out."""
    device_readings: "cached_property[list[Arrays]]" = _quantity(lambda self: self._bodies.sensors.readings())

    @property
    def support(self) -> np.ndarray:
        """The pelvis's vertical acceleration since the walker's last step, in g."""
        return (self.velocity[:, 2] - self.previous.velocity) / (self.task.period("walker") * GRAVITY)

    def angles_ahead(self, seconds: np.ndarray | float) -> np.ndarray:
        """The reference's."""
        return self._env.command.angles_ahead(seconds)

    def pose(self) -> Arrays:
        """What a picture needs. It is of the body, at that one size."""
        target, muscles, stature = self.target, self._physics.muscles, self.patients.stature[:, None]
        return {
            "qpos": np.hstack([self.position / stature, self.qpos[:, 3:]]),
            "reference": np.hstack([target.position / stature, target.orientation, target.angles]),
            "activation": self.activations,
            "f0": muscles.read(layout.STRENGTH) / muscles.max_force / muscles.scale[:, None],
            "exo_torque": self.device_torques,
            "slope": self.slope,
        }


def _index(kind: str, name: str, names: list[str]) -> int:
    if name not in names:
        raise unknown(kind, name, names)
    return names.index(name)
