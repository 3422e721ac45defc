"""The exoskeleton's hardware: motors, their mass, and the sensors that its agent reads."""

from collections import Counter
from dataclasses import replace

import numpy as np

from exo.agents import prefixed
from exo.body.body import Body
from exo.config import ExoConfig
from exo.errors import ExoError
from exo.sim.delay import DelayLine
from exo.sim.physics import Hardware
from exo.sim.turns import up_in_body

COORDINATES = {"hip": "hip_flexion", "knee": "knee_angle", "ankle": "ankle_angle"}
FRAME_KG, MOTOR_KG, MOTOR_RATING_NM = 1.0, 1.25, 40.0
MOTOR_PLACES = {
    "hip_flexion": {"pelvis": 0.8, "thigh": 0.2},
    "knee_angle": {"thigh": 0.68, "shank": 0.32},
    "ankle_angle": {"shank": 0.68, "foot": 0.32},
}
FRAME_GAP_S = 0.05
FRICTION_SPEED = 0.3
"""Rad/s over which dry friction changes sign, or more where a step of it would reverse the joint and chatter."""
LEAST_INERTIA = {"hip_flexion": 0.3, "knee_angle": 0.1, "ankle_angle": 0.014}
"""About what a motor turns when the joints around it are free, in kg m²."""
SPEED_NOISE_HZ = 10


def driven_coordinates(settings: ExoConfig) -> list[str]:
    sides = {"both": "rl", "right": "r", "left": "l"}[settings.side]
    return [f"{name}_{side}" for side in sides for joint, name in COORDINATES.items() if joint in settings.joints]


def fit_hardware(body: Body, settings: ExoConfig | None) -> Hardware:
    """What wearing this device adds to the body; nothing, for None."""
    if settings is None:
        return Hardware({}, np.zeros(len(body.coordinates)))
    driven = driven_coordinates(settings)
    if missing := [name for name in driven if name not in body.coordinate_names]:
        raise ExoError(f"The device needs {', '.join(missing)}, and {body.name} has only {body.coordinate_names}.")
    masses: dict[str, float] = Counter(pelvis=FRAME_KG)  # type: ignore[assignment, call-overload]
    for name in driven:
        for segment, share in MOTOR_PLACES[name[:-2]].items():
            place = segment if segment == "pelvis" else segment + name[-2:]
            masses[place] += share * _motor_mass(settings)
    scale = 1 if settings.mass is None else settings.mass / sum(masses.values())
    inertia = settings.inertia * np.isin(body.coordinate_names, driven)
    return Hardware({segment: mass * scale for segment, mass in masses.items()}, inertia)


def with_free_mass(settings: ExoConfig) -> ExoConfig:
    """A resolved mass that is just what the motors weigh is unset again, so that it follows a change to them."""
    usual = FRAME_KG + len(driven_coordinates(settings)) * _motor_mass(settings)
    return replace(settings, mass=None) if settings.mass and abs(settings.mass - usual) < 1e-5 else settings


def _motor_mass(settings: ExoConfig) -> float:
    return MOTOR_KG * max(1, settings.max_torque / MOTOR_RATING_NM)


class Device:
    """Torques are in Nm, with a column for each driven coordinate."""

    def __init__(self, body: Body, count: int, settings: ExoConfig, timestep: float, longest_delay: float) -> None:
        self.settings, self.timestep = settings, timestep
        self.coordinates = driven_coordinates(settings)
        self.joints = np.array([body.coordinate_names.index(name) for name in self.coordinates])
        self.command, self.torque, self._motor = np.zeros((3, count, len(self.joints)))
        self.delay, self.noise = np.full(count, settings.delay), np.full(count, settings.sensor_noise)
        self._catch_up = -np.expm1(-timestep / settings.lag) if settings.lag else 1.0
        turned = np.array([LEAST_INERTIA[name[:-2]] for name in self.coordinates]) + settings.inertia
        self._friction_speed = np.maximum(FRICTION_SPEED, settings.friction * timestep / turned)
        self._frames = [round(frame * FRAME_GAP_S / timestep) for frame in range(settings.frames)]
        self._noise_scale = np.radians(np.repeat([1, SPEED_NOISE_HZ] * 2, [len(self.joints), len(self.joints), 2, 3]))
        self._line = DelayLine(count, len(self._noise_scale), round(longest_delay / timestep) + self._frames[-1])

    def reset(self, ids: np.ndarray, qpos: np.ndarray, qvel: np.ndarray) -> None:
        self.command[ids] = self.torque[ids] = self._motor[ids] = 0
        self._line.fill(ids, self._measure(qpos[ids], qvel[ids]))

    def drive(self, qvel: np.ndarray) -> None:
        """Move the torque a tick towards the command."""
        settings, speeds = self.settings, qvel[:, 6 + self.joints]
        self._motor += (self.command - self._motor) * self._catch_up
        self.torque[:] = self._motor
        if settings.max_speed:
            headroom = np.clip(1 - np.sign(self._motor) * speeds / np.radians(settings.max_speed), 0, 1)
            np.clip(self.torque, -settings.max_torque * headroom, settings.max_torque * headroom, out=self.torque)
        if settings.friction:
            self.torque -= settings.friction * np.tanh(speeds / self._friction_speed)

    def sense(self, qpos: np.ndarray, qvel: np.ndarray, rng: np.random.Generator) -> None:
        readings = self._measure(qpos, qvel)
        if self.noise.any():
            readings += rng.standard_normal(readings.shape) * self.noise[:, None] * self._noise_scale
        self._line.push(readings)

    def readings(self) -> list[np.ndarray]:
        """Newest first. Each holds the encoders' angles and speeds, up (forward and left) and the gyroscope."""
        ticks = np.rint(self.delay / self.timestep).astype(int)
        return [self._line.read(ticks + frame) for frame in self._frames]

    def arrays(self) -> dict[str, np.ndarray]:
        own = {"command": self.command, "torque": self.torque, "motor": self._motor}
        return own | prefixed("sensors", self._line.arrays())

    def _measure(self, qpos: np.ndarray, qvel: np.ndarray) -> np.ndarray:
        encoders = qpos[:, 7 + self.joints], qvel[:, 6 + self.joints]
        return np.concatenate([*encoders, up_in_body(qpos[:, 3:7])[:, :2], qvel[:, 3:6]], axis=1)
