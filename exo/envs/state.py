"""One instant of a batch of walkers: all that an observation, a reward or a termination may read.

The environment makes a `State` from its live arrays, and every term is a function of one. This file knows those arrays
and nothing of the environment, so a task can be described without importing what runs it.
"""

from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from exo.agents import Arrays
from exo.body.body import Body
from exo.body.patients import Patient
from exo.config import WalkerConfig
from exo.device.drive_loads import DriveLoads
from exo.errors import ExoError, unknown
from exo.motion.reference import Frames, Reference
from exo.sim.joint_loads import JointLoads, LoadModel
from exo.sim.kernels import layout
from exo.sim.metabolism import metabolic_power
from exo.sim.physics import GRAVITY, Physics

FASTEST_RAD_S = 200.0
"""A walker with any speed in `qvel` above this has diverged."""


def read_only(value: Any) -> Any:
    """Return a view of an array, or of a dataclass of arrays, that follows its changes but cannot make any."""
    if isinstance(value, np.ndarray):
        view = value.view()
        view.setflags(write=False)
        return view
    if is_dataclass(value):
        return type(value)(*map(read_only, vars(value).values()))  # type: ignore[misc]
    return value


class Kinematics:
    """The parts of `qpos` and `qvel`, by name. Each has a row for each walker, and its axes are forward, left, up."""

    qpos: Any
    qvel: Any

    @property
    def position(self) -> np.ndarray:
        """The pelvis's place in the world, in m."""
        return self.qpos[:, :3]

    @property
    def orientation(self) -> np.ndarray:
        """The pelvis's orientation, as a quaternion (w, x, y, z)."""
        return self.qpos[:, 3:7]

    @property
    def joint_angles(self) -> np.ndarray:
        """The angle of each coordinate, in radians."""
        return self.qpos[:, 7:]

    @property
    def velocity(self) -> np.ndarray:
        """The pelvis's velocity in the world, in m/s."""
        return self.qvel[:, :3]

    @property
    def angular_velocity(self) -> np.ndarray:
        """The pelvis's angular velocity in its own frame, in rad/s."""
        return self.qvel[:, 3:6]

    @property
    def joint_speeds(self) -> np.ndarray:
        """The speed of each coordinate, in rad/s."""
        return self.qvel[:, 6:]


@dataclass(frozen=True)
class Sensed(Kinematics):
    """What the walker's late senses tell it. Each field is the `State`'s of that name, as it was a moment ago."""

    ankles: np.ndarray
    foot_heights: np.ndarray
    qpos: np.ndarray
    qvel: np.ndarray
    target: Frames
    muscle_torques: np.ndarray
    device_torques: np.ndarray
    pace_error: np.ndarray


def ankle_errors(moving: "State | Sensed") -> np.ndarray:
    """Return each ankle's place in the world less the reference's, in m: (walker, 6)."""
    return moving.ankles - moving.target.feet + np.tile(moving.position - moving.target.position, 2)


@dataclass
class Previous:
    """Some quantities as they were at the end of the walker's last step, for the terms that charge for a change."""

    action: np.ndarray
    """(walker, driven coordinate): the walker's action."""
    command: np.ndarray
    """(walker, motor): the device's command, in Nm."""
    velocity: np.ndarray
    """The pelvis's vertical velocity, in m/s."""
    support: np.ndarray
    """The pelvis's vertical acceleration, in g."""
    feet: np.ndarray
    """(walker, side, 4): each ankle's x, y and z in the world, and then its sole's height, in m."""


class Command(Protocol):
    """What a `State` reads of the motion that the walkers are asked to follow. `MotionCommand` explains each."""

    clock: np.ndarray
    rate: np.ndarray
    pace_error: np.ndarray

    @property
    def tempo(self) -> np.ndarray: ...

    @property
    def speed(self) -> np.ndarray: ...

    @property
    def asked_speed(self) -> np.ndarray: ...

    @property
    def climb(self) -> np.ndarray: ...

    @property
    def course_ends_s(self) -> np.ndarray: ...

    @property
    def slabs(self) -> np.ndarray: ...

    @property
    def outlines(self) -> np.ndarray: ...

    def target(self) -> Frames: ...

    def angles_ahead(self, seconds: np.ndarray | float) -> np.ndarray: ...


@dataclass(kw_only=True, eq=False, repr=False)
class State(Kinematics):
    """One instant of a batch of walkers, as the terms of a task read it.

    Arrays have a row for each walker, and are in SI units and radians, but the methods that take a name give degrees.
    Axes are forward, left, up. Sides are right, then left. Every array is read-only, so that no term can move a
    walker. Each property is found only once, so a `State` holds only until the simulation moves on.
    """

    # What stays the same from one instant to the next.
    count: int
    """The number of walkers."""
    body: Body
    """The anatomy that they share."""
    reference: Reference
    """The motion that they follow."""
    settings: WalkerConfig
    """The walker's settings."""
    period: float
    """The seconds between the walker's actions."""

    # The patients.
    patients: Patient
    """Who each walker is in this episode: impairments, size and surroundings."""
    strength: np.ndarray
    """(walker, muscle group): the share of its strength that each group has left."""
    lent: np.ndarray
    """(walker, muscle): the share of its healthy f0 that the curriculum lends each muscle, beside the patient's."""
    slowing: np.ndarray
    """How many times longer than healthy ones the muscles take to activate, on average."""
    tone: np.ndarray
    """(walker, driven coordinate): what multiplies the servo's stiffness and damping."""
    findings: np.ndarray
    """(walker, finding): what the walker knows of its spasticity and contractures. See `findings.py`."""

    # What they do, and what is done to them.
    action: np.ndarray
    """(walker, driven coordinate): the walker's latest action."""
    earlier_action: np.ndarray
    """The action before that one."""
    asked: np.ndarray
    """(walker, coordinate): the moments that it asks of its muscles, in Nm. Weak ones give less."""
    servo_gains: np.ndarray
    """(4, driven coordinate): stiffness, damping, radians for an action of 1, and 1 if that offsets the reference."""
    previous: Previous
    """Some quantities as the walker's last step left them."""
    push: np.ndarray
    """(walker, 3): the push on the pelvis, in N."""
    metronome: np.ndarray
    """The cadence to keep, in steps a minute, or 0 where the walker may choose."""
    age: np.ndarray
    """The physics steps since the episode began."""

    # The device. With none, its torques and its command are 0.
    device_torques: np.ndarray
    """(walker, coordinate): the torque of the device and any orthosis together, in Nm."""
    device_command: np.ndarray
    """(walker, motor): the torque that each motor was last told to give, in Nm."""
    fitted_motors: np.ndarray
    """(walker, motor): 1 for each motor, or 0 if this episode of training leaves it out."""
    drives: DriveLoads | None
    """The heat and the power of the real drives, or None if there are none."""

    # What the properties below are found from. A term reads those, and leaves these alone.
    physics: Physics
    command: Command
    load_model: Callable[[], LoadModel]
    read_senses: Callable[[], Sensed]
    read_sensors: Callable[[], list[Arrays]]

    @property
    def coordinates(self) -> list[str]:
        """The names of the joints' coordinates, in the order of the arrays' columns."""
        return self.body.coordinate_names

    @property
    def muscles(self) -> list[str]:
        """The names of the muscles, in the order of the arrays' columns."""
        return self.body.muscle_names

    def angle(self, coordinate: str) -> np.ndarray:
        """Return the angle of the coordinate of this name, in degrees."""
        return np.degrees(self.joint_angles[:, _index("coordinate", coordinate, self.coordinates)])

    def speed(self, coordinate: str) -> np.ndarray:
        """Return the speed of the coordinate of this name, in degrees a second."""
        return np.degrees(self.joint_speeds[:, _index("coordinate", coordinate, self.coordinates)])

    def activation(self, muscle: str) -> np.ndarray:
        """Return the activation of the muscle of this name, from 0 to 1."""
        return self.activations[:, _index("muscle", muscle, self.muscles)]

    # The skeleton.

    @cached_property
    def qpos(self) -> np.ndarray:
        """The pelvis's position and quaternion, then the coordinates' angles."""
        return read_only(np.asfortranarray(self.physics.qpos))  # numpy is quicker on whole columns

    @cached_property
    def qvel(self) -> np.ndarray:
        """The pelvis's velocity and angular velocity, then the coordinates' speeds."""
        return read_only(np.asfortranarray(self.physics.qvel))

    @cached_property
    def ankles(self) -> np.ndarray:
        """(walker, 6): the x, y and z of the right ankle and then of the left, less the pelvis's, in m."""
        return read_only((self.physics.feet[..., :3] - self.position[:, None]).reshape(self.count, -1))

    @cached_property
    def foot_heights(self) -> np.ndarray:
        """(walker, side): each sole's least distance from the ground, in m. A loaded one sinks a little below 0."""
        return read_only(self.physics.feet[..., 3])

    @cached_property
    def finite(self) -> np.ndarray:
        """False for each walker whose simulation has diverged."""
        return read_only(np.abs(self.qvel).max(1) < FASTEST_RAD_S)

    @property
    def support(self) -> np.ndarray:
        """The pelvis's mean vertical acceleration since the walker's last step, in g."""
        return (self.velocity[:, 2] - self.previous.velocity) / (self.period * GRAVITY)

    @cached_property
    def mass(self) -> np.ndarray:
        """The walker's mass without what it wears or carries, in kg."""
        return read_only(self.physics.body_mass * self.patients.mass_scale)

    @cached_property
    def time_scale(self) -> np.ndarray:
        """What multiplies the times and speeds of a patient who is taller or shorter than the body."""
        return read_only(np.sqrt(self.patients.length_scale))

    # The muscles.

    @cached_property
    def activations(self) -> np.ndarray:
        """(walker, muscle): each muscle's activation, from 0 to 1."""
        return read_only(self.physics.muscles.read(layout.ACTIVATION))

    @cached_property
    def muscle_forces(self) -> np.ndarray:
        """(walker, muscle): each muscle's force, in N."""
        # The simulation gives a taller patient the body's moment arms, and larger forces to make up for them.
        return read_only(self.physics.muscles.read(layout.FORCE) / self.patients.length_scale[:, None])

    @cached_property
    def muscle_torques(self) -> np.ndarray:
        """(walker, coordinate): the torque that the muscles gave in the last physics step, in Nm."""
        return read_only(self.physics.muscle_torque)

    @cached_property
    def effort(self) -> np.ndarray:
        """The mean over the muscles of their squared activation."""
        return read_only(self.physics.muscles.effort())

    @cached_property
    def metabolic_power(self) -> np.ndarray:
        """The gross metabolic power at this instant, in W, by the energy model of the settings."""
        return read_only(metabolic_power(self.physics.muscles, self.mass, self.settings.energy))

    @cached_property
    def spent(self) -> np.ndarray:
        """The muscles' power in W by the `work` model, smoothed over the physics steps of the last 0.3 s."""
        return read_only(self.physics.muscles.spent())

    @cached_property
    def joint_loads(self) -> JointLoads:
        """The contact forces at the hips, knees and ankles, and each knee's medial force and adduction moment."""
        model = self.load_model()
        if not model.has_lines:
            raise ExoError(f"The joints' loads need the lines of action of the muscles, and {self.body.name} has none.")
        return model(self.joint_angles, self.muscle_forces, self.physics.reactions(), self.patients.length_scale)

    # What the walker is asked to do.

    @cached_property
    def target(self) -> Frames:
        """The reference motion at each walker's `clock`."""
        return self.command.target()

    def angles_ahead(self, seconds: np.ndarray | float) -> np.ndarray:
        """Return the joint angles that the reference will have this much later, in radians."""
        return self.command.angles_ahead(seconds)

    @cached_property
    def clock(self) -> np.ndarray:
        """The walker's time in the reference, in seconds."""
        return read_only(self.command.clock)

    @cached_property
    def tempo(self) -> np.ndarray:
        """How many times faster than it was recorded the reference is played."""
        return read_only(self.command.tempo)

    @cached_property
    def clock_rate(self) -> np.ndarray:
        """How fast the `clock` runs, over the `tempo`. It is above 1 where the walker hurries its reference on."""
        return read_only(self.command.rate / self.command.tempo)

    @cached_property
    def asked_speed(self) -> np.ndarray:
        """The speed that the task asks for, in m/s. It may change in an instant."""
        return read_only(self.command.asked_speed)

    @cached_property
    def wanted_speed(self) -> np.ndarray:
        """The mean speed that is wanted now, in m/s. It follows the `asked_speed` at a person's acceleration."""
        return read_only(self.command.speed)

    @cached_property
    def pace_error(self) -> np.ndarray:
        """The forward speed less the wanted one, smoothed over about the last stride, in m/s."""
        return read_only(self.command.pace_error)

    @cached_property
    def slope(self) -> np.ndarray:
        """The ground's slope, in radians uphill."""
        return read_only(np.radians(self.patients.slope_deg))

    @cached_property
    def climb(self) -> np.ndarray:
        """The mean speed at which the walker is asked to rise, by a slope or a course, in m/s. It may be negative."""
        return read_only(self.wanted_speed * self.slope + self.command.climb)

    @cached_property
    def ankle_errors(self) -> np.ndarray:
        """(walker, 6): each ankle's place in the world less the reference's, in m. It means most on a course."""
        return read_only(ankle_errors(self))

    @cached_property
    def course_ends_s(self) -> np.ndarray:
        """On a course, the `clock` from which the walker must be standing at its end."""
        return read_only(self.command.course_ends_s)

    @cached_property
    def slabs(self) -> np.ndarray:
        """(walker, slab, 3): on a course, the ground, as `exo.motion.ground` describes it."""
        return read_only(self.command.slabs)

    @cached_property
    def time(self) -> np.ndarray:
        """The seconds since the episode began."""
        return read_only(self.age * self.settings.timestep)

    # What is sensed.

    @cached_property
    def sensed(self) -> Sensed:
        """The walker's motion as its own late senses give it."""
        return self.read_senses()

    @cached_property
    def device_readings(self) -> list[Arrays]:
        """What the device's sensors read, by channel, for each moment of its history from the newest on."""
        return self.read_sensors()

    def pose(self) -> Arrays:
        """Return the arrays that a picture of each walker needs. Every patient is drawn at the body's size."""
        target = self.target
        muscles = self.physics.muscles
        stature = self.patients.length_scale[:, None]
        return {
            "qpos": np.hstack([self.position / stature, self.qpos[:, 3:]]),
            "reference": np.hstack([target.position / stature, target.orientation, target.angles]),
            "activation": self.activations,
            "f0": muscles.read(layout.STRENGTH) / muscles.max_force / muscles.scale[:, None],
            "exo_torque": self.device_torques,
            "slope": self.slope,
            "outline": self.command.outlines,
        }


def _index(kind: str, name: str, names: list[str]) -> int:
    if name not in names:
        raise unknown(kind, name, names)
    return names.index(name)
