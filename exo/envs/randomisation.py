"""What each episode draws: its patient (domain randomisation), its start and its push. And when its time is up."""

from functools import cache

import numpy as np

from exo.agents import Arrays
from exo.body.patients import Patient
from exo.envs.demands import TRIES_AGAIN, Demands
from exo.envs.kernels import Pushes
from exo.envs.task import Task

START_SPEED_NOISE = 0.05
PHASE_BINS, FAILURE_MEMORY = 32, 0.995
RUN_UP_S = 0.6
"""Adaptive starts come this long before a past failure."""
PUSH_S = 0.2
TIME_OUTS_EVERY = 8
"""Of the walker's steps, in training."""
NOISE_ROWS = 16381
"""A prime, so that any stride through the table meets every row."""


@cache
def _noise_table(joints: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((NOISE_ROWS, joints))


def draw_motors(names: list[str], dropout: float, rng: np.random.Generator) -> list[bool]:
    """All of them; or as often one joint's, one leg's, or any that are left when each has an even chance."""
    if rng.random() >= dropout:
        return [True] * len(names)
    kept, rule = names[rng.integers(len(names))], rng.integers(3)
    return [(name[:-2] == kept[:-2], name[-1] == kept[-1], name == kept or rng.random() < 0.5)[rule] for name in names]


class Episodes:
    """An episode's number and the stream decide its patient and its start, whichever body it falls to."""

    def __init__(self, task: Task, count: int, stream: tuple[int, ...], push: float) -> None:
        self.stream, self._task, self._push_n = stream, task, push
        self.begun, self.age = np.zeros((), int), np.zeros(count, int)
        self._length, self._between_time_outs = task.ticks(task.walker.episode_seconds), 1
        self._push, self._failures = np.zeros((count, 3)), np.zeros(PHASE_BINS)
        self.pushes = Pushes(np.zeros(count, int), np.zeros(count, int), self.age, self._push)
        self._dither = np.zeros((count, 2), int)
        """Where each episode starts in the table of noise, and how far it moves with each action."""
        self.demands, self._patient = Demands(task, count, self.age, self._length), np.zeros(count, int)
        self.fitted = np.ones((count, len(task.motorised.motors) if task.motorised else 0))
        """1 for each motor that the episode has."""

    def draw(self, ids: np.ndarray) -> tuple[Patient, np.ndarray, np.ndarray]:
        """The next episodes' patients, times in the reference, and noise on `qvel`."""
        task, numbers = self._task, range(int(self.begun), int(self.begun) + len(ids))
        self.begun += len(ids)
        rngs = [np.random.default_rng([*self.stream, number, 1]) for number in numbers]
        place, bearing = np.array([rng.random(2) for rng in rngs]).T
        noise = np.array([rng.standard_normal(6 + len(task.body.coordinates)) for rng in rngs])
        may_retry = self.demands.fell[ids] & (task.varied and task.population.examined)
        again = [fell and rng.random() < TRIES_AGAIN for fell, rng in zip(may_retry, rngs, strict=True)]
        self._patient[ids] = np.where(again, self._patient[ids], numbers)
        patients = Patient.stack([task.population.draw(self.stream, int(number)) for number in self._patient[ids]])
        slopes, pushes = self.demands.draw(ids, rngs, patients.walk)
        patients.slope[:] += slopes
        self._dither[ids] = [rng.integers(1, NOISE_ROWS, 2) for rng in rngs]
        if task.motorised and task.varied and task.agent.dropout:
            self.fitted[ids] = [draw_motors(list(task.motorised.motors), task.agent.dropout, rng) for rng in rngs]
        self.age[ids] = 0
        self._plan_push(ids, self._length // 2, self._push_n + patients.push + pushes, bearing)
        return patients, self._start_phase(place) * task.reference.duration, START_SPEED_NOISE * noise

    def motor_noise(self, rng: np.random.Generator) -> np.ndarray:
        """Standard normal. Nerves have their episode's own, so that conditions and candidates can be paired."""
        joints, actions = len(self._task.body.coordinates), self.age // self._task.periods["walker"]
        if not self._task.body.nerves:
            return rng.standard_normal((len(self.age), joints))
        return _noise_table(joints)[(self._dither[:, 0] + actions * self._dither[:, 1]) % NOISE_ROWS]

    def push_now(self, newtons: float, rng: np.random.Generator) -> None:
        """Every body, from a random side."""
        count = len(self.age)
        self._plan_push(np.arange(count), self.age, np.full(count, newtons), rng.random(count))

    def stagger(self) -> None:
        """Spread the first time-outs, so that the bodies do not all restart together.

        Each time-out costs an observation of all the bodies, so from now on they wait for a common moment.
        """
        self._between_time_outs = TIME_OUTS_EVERY * self._task.periods["walker"]
        self.age[:] = np.arange(len(self.age)) * self._length // len(self.age)

    def timed_out(self, tick: int) -> np.ndarray:
        return (self.age >= self._length) & (tick % self._between_time_outs == 0)

    def note_failures(self, clocks: np.ndarray) -> None:
        phases = self._task.reference.phase(np.nan_to_num(clocks) - RUN_UP_S)
        self._failures *= FAILURE_MEMORY
        np.add.at(self._failures, np.minimum((phases * PHASE_BINS).astype(int), PHASE_BINS - 1), 1)

    def arrays(self) -> Arrays:
        own = {"begun": self.begun, "age": self.age, "shove": self._push, "failures": self._failures}
        return own | {"dither": self._dither, "fitted": self.fitted, "patient": self._patient} | self.demands.arrays()

    def _plan_push(self, ids: np.ndarray, age: np.ndarray | int, newtons: np.ndarray, bearing: np.ndarray) -> None:
        """The bearing is in turns."""
        directions = np.column_stack([np.cos(2 * np.pi * bearing), np.sin(2 * np.pi * bearing), 0 * bearing])
        self.pushes.first[ids], self.pushes.last[ids] = age, age + self._task.ticks(PUSH_S)
        self._push[ids] = directions * newtons[:, None]

    def _start_phase(self, place: np.ndarray) -> np.ndarray:
        """From numbers that are uniform on [0, 1)."""
        rule = self._task.walker.start_phase
        if rule != "adaptive":
            return place * (rule == "random")
        edges = np.cumsum([0, *(self._failures + self._failures.mean() + 1e-9)])  # half of the starts stay uniform
        return np.interp(place, edges / edges[-1], np.linspace(0, 1, PHASE_BINS + 1))
