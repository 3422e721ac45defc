"""A batch of patients following a reference: from actions to wanted moments, and a tick of physics."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from exo.agents import prefixed
from exo.body.patients import Patient
from exo.envs.servos import servo_table, wanted_moments
from exo.envs.task import Task
from exo.motion.reference import Frames
from exo.sim.delay import DelayLine
from exo.sim.device import Device, fit_hardware
from exo.sim.physics import GRAVITY, Backend

ACTION_LIMIT = 3.0
START_SPEED_NOISE = 0.05
PACE_MEMORY_S = 1.0
TIMING_GAIN, TIMING_LIMIT = 6.0, 0.5
"""With free timing, the reference speeds up by this much for each second that the walker leads it, within the limit."""


@dataclass(frozen=True)
class Curriculum:
    severity: float = 1.0
    """How much of each patient's impairment applies."""
    strength: float = 1.0
    support: float = 0.0


class Sensed(NamedTuple):
    qpos: np.ndarray
    qvel: np.ndarray
    ankles: np.ndarray
    """Less the pelvis, right then left."""
    clearances: np.ndarray
    target: Frames
    """The reference at that moment."""


class Bodies:
    def __init__(self, task: Task, count: int, backend: Backend, threads: int, measured: bool) -> None:
        body, settings = task.body, task.walker
        self.task, self.count, self.everyone = task, count, np.arange(count)
        self.hardware = fit_hardware(body, task.device)
        self.physics = backend(body, count, settings, self.hardware, threads, measured)
        self.device = task.device and Device(
            body, count, task.device, settings.timestep, task.device.delay + task.population.longest_extra_delay
        )
        self.patients = Patient.stack([task.population.draw((0,), 0)] * count)
        self.curriculum = Curriculum()
        self.strength = np.ones((count, len(body.group_shares)))
        """What each muscle group has left."""
        self.clock, self.rate = np.zeros(count), np.ones(count)
        """Each body's time in the reference, and how fast that runs."""
        self.action, self.wanted, self.device_torque, self._noise = np.zeros((4, count, len(body.coordinates)))
        self.pace_error = np.zeros(count)
        """Forward speed less the reference's, averaged over about the last stride."""
        self.shove = np.zeros((count, 3))
        self._lift = np.zeros((count, 3))
        self._servos = servo_table(body.coordinate_names, settings)
        self._senses_ticks = round(settings.delay / settings.timestep)
        self._senses = DelayLine(count, self._feel().shape[1], self._senses_ticks)
        self._configure(self.everyone)

    def target(self, ahead: np.ndarray | float = 0.0) -> Frames:
        """The reference, played at each patient's tempo."""
        frames, tempo = self.task.reference.at(self.clock + ahead), self.patients.tempo[:, None]
        return replace(frames, velocity=frames.velocity * tempo, spin=frames.spin * tempo, speeds=frames.speeds * tempo)

    def sensed(self) -> Sensed:
        """The body as the walker's late senses give it."""
        felt = self._senses.read(self._senses_ticks) if self._senses_ticks else self._feel()
        clock, ankles, clearances, qpos, qvel = np.split(felt, [1, 7, 9, 9 + self.physics.qpos.shape[1]], axis=1)
        return Sensed(qpos, qvel, ankles, clearances, self.target(clock[:, 0] - self.clock))

    def reset(self, ids: np.ndarray, patients: Patient, clock: np.ndarray, jitter: np.ndarray) -> None:
        present = self.patients.arrays()
        if any((present[name][ids] != values).any() for name, values in patients.arrays().items()):
            for name, values in patients.arrays().items():
                present[name][ids] = values
            self._configure(ids)
        self.clock[ids], self.rate[ids] = clock, patients.tempo
        for array in (self.action, self.wanted, self.device_torque, self._noise, self.shove, self.pace_error):
            array[ids] = 0
        start = self.task.reference.at(clock)
        qpos = np.hstack([start.position * [0, 0, 1], start.orientation, start.angles])
        qvel = np.hstack([start.velocity, start.spin, start.speeds]) * patients.tempo[:, None]
        self.physics.reset(ids, qpos, qvel + START_SPEED_NOISE * jitter, start.contacts.max(1) > 0.5)
        self._senses.fill(ids, self._feel()[ids])
        if self.device:
            self.device.reset(ids, self.physics.qpos, self.physics.qvel)

    def follow(self, curriculum: Curriculum) -> None:
        self.curriculum = curriculum
        self._set_strength(self.everyone)

    def set_f0(self, f0: np.ndarray) -> None:
        """Change every body's strength in mid-stride. It lasts until each one's next reset."""
        self.patients.f0[:] = f0
        self._set_strength(self.everyone)

    def keep_pace(self, seconds: float) -> None:
        error = self.physics.qvel[:, 0] - self.target().velocity[:, 0]
        self.pace_error += (error - self.pace_error) * seconds / PACE_MEMORY_S

    def act(self, action: np.ndarray, rng: np.random.Generator) -> None:
        self.action[:] = np.clip(action, -ACTION_LIMIT, ACTION_LIMIT)
        if self.task.walker.motor_noise:
            self._noise[:] = rng.normal(0, self.task.walker.motor_noise, self._noise.shape)
        if self.task.reward.free_timing:
            target = self.task.reference.at(self.clock)
            along = ((self.physics.qpos[:, 7:] - target.angles) * target.speeds).sum(1)
            lead = np.nan_to_num(along / ((target.speeds**2).sum(1) + 1))
            self.rate[:] = self.patients.tempo * (1 + np.clip(TIMING_GAIN * lead, -TIMING_LIMIT, TIMING_LIMIT))

    def step(self, rng: np.random.Generator) -> None:
        physics, settings = self.physics, self.task.walker
        target = self.task.reference.at(self.clock)
        state = self.rate, self.action, self._noise, physics.qpos, physics.qvel
        wanted_moments(self._servos, target.angles, target.speeds, *state, self.wanted)
        if self.device:
            self.device.drive(physics.qvel)
            self.device_torque[:, self.device.joints] = self.device.torque
        physics.step(self.wanted, self.device_torque, self.shove + self._lift)
        self.clock += self.rate * settings.timestep
        if self._senses_ticks:
            self._senses.push(self._feel())
        if self.device:
            self.device.sense(physics.qpos, physics.qvel, rng)

    def arrays(self) -> dict[str, np.ndarray]:
        own = {"clock": self.clock, "rate": self.rate, "action": self.action, "noise": self._noise, "shove": self.shove}
        own |= {"wanted": self.wanted, "device_torque": self.device_torque, "pace_error": self.pace_error}
        own |= prefixed("patients", self.patients.arrays()) | prefixed("senses", self._senses.arrays())
        return (
            own
            | prefixed("physics", self.physics.arrays())
            | prefixed("device", self.device.arrays() if self.device else {})
        )

    def restore(self, state: dict[str, np.ndarray]) -> None:
        for name, array in prefixed("patients", self.patients.arrays()).items():
            array[...] = state[name]
        self._configure(self.everyone)
        for name, array in self.arrays().items():
            array[...] = state[name]

    def _feel(self) -> np.ndarray:
        reference, physics = self.task.reference, self.physics
        ankles = (physics.ankles() - physics.qpos[:, None, :3]).reshape(-1, 6)
        clock = reference.phase(self.clock) * reference.duration  # small, so that float32 holds it well
        return np.concatenate([clock[:, None], ankles, physics.clearances(), physics.qpos, physics.qvel], axis=1)

    def _configure(self, ids: np.ndarray) -> None:
        self.physics.configure(ids, self.patients.mass[ids], np.radians(self.patients.slope[ids]))
        self._set_strength(ids)
        if self.device:
            self.device.delay[ids] = self.device.settings.delay + self.patients.extra_delay[ids]
            self.device.noise[ids] = self.device.settings.sensor_noise + self.patients.extra_noise[ids]

    def _set_strength(self, ids: np.ndarray) -> None:
        patients, severity = self.patients, self.curriculum.severity
        f0 = (patients.f0[ids] + (1 - severity) * np.maximum(1 - patients.f0[ids], 0)) * self.curriculum.strength
        slowing = 1 - severity + severity * patients.activation_time[ids]
        self.physics.muscles.configure(ids, f0, slowing, severity * patients.shortening[ids])
        self.strength[ids] = 1 - np.einsum("bm,gm->bg", 1 - f0, self.task.body.group_shares)
        support = min(self.task.walker.support + self.curriculum.support, 0.9)
        self._lift[ids, 2] = support * GRAVITY * self.physics.body_mass * patients.mass[ids]
