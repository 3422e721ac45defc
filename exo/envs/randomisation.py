"""The episodes of a batch: what each draws at its start, and when its time is up.

An episode draws its patient (domain randomisation), its place in the reference, its demands, its push, its motor noise
and which motors it has. Episodes are numbered as they begin. The number and the stream alone seed those draws,
whichever walker of the batch the episode falls to, so that two conditions can be given the same episodes.
"""

from functools import cache

import numpy as np

from exo.agents import Arrays
from exo.body.body import SIDES, sideless
from exo.body.patients import Patient
from exo.device.device import on_each_body
from exo.envs.demands import CHANCE_OF_RETRY, Demands
from exo.envs.kernels import FIRST_SPEED, Pushes
from exo.envs.task import Task

EPISODE_STREAM = 1
"""The last number of an episode's seed, which keeps its draws apart from those of other uses of the stream."""
START_SPEED_NOISE = 0.05
"""The standard deviation of the noise on each starting speed, in m/s or rad/s."""
PHASE_BINS = 32
"""The number of equal parts of the reference in which failures are counted, for adaptive starts."""
FAILURE_MEMORY = 0.995
"""What multiplies those counts whenever an episode ends, so that old failures fade."""
RUN_UP_S = 0.6
"""An adaptive start comes this long before a past failure."""
PUSH_S = 0.2
"""How long a push lasts."""
TIME_OUTS_EVERY = 8
"""In training, episodes time out only at every so many of the walker's steps."""
SHORT_EPISODE = 1 / 3
"""The share of its length that an episode lasts if it is cut short."""
GOLDEN_RATIO = (1 + 5**0.5) / 2
"""Its multiples spread any share of the walkers evenly over the batch."""
NOISE_ROWS = 16381
"""The length of the table of motor noise. It is a prime, so that any stride through the table meets every row."""


@cache
def _noise_table(columns: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((NOISE_ROWS, columns))


def draw_motors(names: list[str], dropout: float, rng: np.random.Generator) -> list[bool]:
    """Return whether an episode has each of these motors, which are named for their coordinates.

    With the chance `dropout`, some are left out. One motor is then picked to stay, and with it stay either those of
    the same joint, or those of the same leg, or each other one with an even chance.
    """
    if rng.random() >= dropout:
        return [True] * len(names)
    picked = names[rng.integers(len(names))]
    rule = ("same joint", "same leg", "at random")[rng.integers(3)]
    if rule == "same joint":
        return [sideless(name) == sideless(picked) for name in names]
    if rule == "same leg":
        return [name[-1] == picked[-1] for name in names]
    return [name == picked or rng.random() < 0.5 for name in names]


class Episodes:
    """The present episode of each walker of a batch. Arrays have a row for each walker.

    Attributes:
        stream: The numbers that seed every episode, together with its own number.
        begun: How many episodes have begun, which is the number of the next.
        age: The physics steps since each episode began. The compiled code counts them.
        demands: The speeds, metronome and gain of each episode.
        pushes: The push that is planned for each.
        fitted: (walker, motor): 1 for each motor that the episode has, and 0 for one that it leaves out.
    """

    def __init__(self, task: Task, count: int, stream: tuple[int, ...], push: float) -> None:
        """Prepare for `count` walkers, with no episode drawn yet. `push` is in N, and adds to every episode's own."""
        self._task = task
        self._push_n = push
        self._length = task.ticks(task.walker.episode_seconds)
        self._time_out = np.full(count, self._length)
        """The age at which each walker's episodes time out."""
        self._ticks_between_time_outs = 1
        self._failures_by_phase = np.zeros(PHASE_BINS)
        self._patient_number = np.zeros(count, int)
        """The number of the episode that first drew each walker's patient. It is an earlier one's in a retry."""
        self._noise_path = np.zeros((count, 2), int)
        """The row of the table of noise at which each episode starts, and the rows that it moves with each action."""

        self.stream = stream
        self.begun = np.zeros((), int)
        self.age = np.zeros(count, int)
        self.demands = Demands(task, count, self.age, self._length)
        self.pushes = Pushes(
            first=np.zeros(count, int), last=np.zeros(count, int), age=self.age, drawn=np.zeros((count, 3))
        )
        motors = list(task.motorised.motors) if task.motorised else []
        self.fitted = np.ones((count, len(motors)))
        if task.variants:
            self.fitted[:] = on_each_body([[name in each.motors for name in motors] for each in task.variants], count)

    def draw(self, ids: np.ndarray) -> tuple[Patient, np.ndarray, np.ndarray]:
        """Draw the next episodes for these walkers.

        Returns:
            With a row for each of `ids`: the patients, the times in the reference at which they start, in seconds, and
            the noise to add to their starting `qvel`.
        """
        task = self._task
        numbers = range(int(self.begun), int(self.begun) + len(ids))
        self.begun += len(ids)
        rngs = [np.random.default_rng([*self.stream, number, EPISODE_STREAM]) for number in numbers]

        start_draw, push_bearing = np.array([rng.random(2) for rng in rngs]).T
        speed_noise = np.array([rng.standard_normal(FIRST_SPEED + len(task.body.coordinates)) for rng in rngs])
        patients = self._draw_patients(ids, numbers, rngs)
        slopes, pushes = self.demands.draw(ids, rngs, patients.walk_speeds_m_s)
        patients.slope_deg[:] += slopes
        stature = self.demands.stature[ids]
        patients.length_scale[:] *= stature
        patients.force_scale[:] *= stature**2
        patients.mass_scale[:] *= stature**2 * self.demands.heaviness[ids]
        self._noise_path[ids] = [rng.integers(1, NOISE_ROWS, 2) for rng in rngs]
        if task.motorised and task.varied and task.agent.dropout and not task.variants:
            self.fitted[ids] = [draw_motors(list(task.motorised.motors), task.agent.dropout, rng) for rng in rngs]

        self.age[ids] = 0
        self._plan_push(ids, self._length // 2, self._push_n + patients.push_n + pushes * stature**2, push_bearing)
        return patients, self._start_phase(start_draw) * task.reference.duration, START_SPEED_NOISE * speed_noise

    def motor_noise(self, rng: np.random.Generator) -> np.ndarray:
        """Return a standard normal number for each (walker, driven coordinate), for the action that begins now.

        For the everyday body they follow from the episode alone, so that conditions and candidates can be compared in
        pairs with the same noise. For the rigid body they come from `rng`.
        """
        joints = len(self._task.body.driven)
        if not self._task.body.everyday:
            return rng.standard_normal((len(self.age), joints))
        return self._noise_of_this_action(joints)

    def timing_noise(self) -> np.ndarray:
        """Return a standard normal number for each (walker, side), for the action that begins now."""
        return self._noise_of_this_action(len(SIDES))

    def push_now(self, newtons: float, rng: np.random.Generator) -> None:
        """Push every walker at once, each from a random side."""
        count = len(self.age)
        self._plan_push(np.arange(count), self.age, np.full(count, newtons), rng.random(count))

    def shorten(self, share: float) -> None:
        """Cut the episodes of this share of the walkers short. What was planned for the rest never comes."""
        is_short = np.arange(len(self.age)) * GOLDEN_RATIO % 1 < share
        self._time_out[is_short] = round(SHORT_EPISODE * self._length)

    def stagger(self) -> None:
        """Spread the first time-outs evenly over an episode's length, so that the walkers do not all restart together.

        Each time-out costs an observation of the whole batch, so from now on they wait for a common moment.
        """
        self._ticks_between_time_outs = TIME_OUTS_EVERY * self._task.periods["walker"]
        self.age[:] = np.arange(len(self.age)) * self._time_out // len(self.age)

    def timed_out(self, tick: int) -> np.ndarray:
        """Return whose episodes have run out of time, at this count of the environment's physics steps."""
        return (self.age >= self._time_out) & (tick % self._ticks_between_time_outs == 0)

    def note_failures(self, clocks: np.ndarray) -> None:
        """Record the times in the reference at which episodes have just failed, in seconds, for adaptive starts."""
        phases = self._task.reference.phase(np.nan_to_num(clocks) - RUN_UP_S)
        bins = np.minimum((phases * PHASE_BINS).astype(int), PHASE_BINS - 1)
        self._failures_by_phase *= FAILURE_MEMORY
        np.add.at(self._failures_by_phase, bins, 1)

    def arrays(self) -> Arrays:
        """Return the live arrays that a checkpoint stores, under their stored names."""
        return {
            "begun": self.begun,
            "age": self.age,
            "shove": self.pushes.drawn,
            "failures": self._failures_by_phase,
            "dither": self._noise_path,
            "fitted": self.fitted,
            "patient": self._patient_number,
        } | self.demands.arrays()

    def _noise_of_this_action(self, columns: int) -> np.ndarray:
        first_row, rows_an_action = self._noise_path.T
        actions_taken = self.age // self._task.periods["walker"]
        return _noise_table(columns)[(first_row + actions_taken * rows_an_action) % NOISE_ROWS]

    def _draw_patients(self, ids: np.ndarray, numbers: range, rngs: list[np.random.Generator]) -> Patient:
        """Return the patients of the episodes of these numbers. In training, an examined one who fell may try again."""
        population = self._task.population
        allows_retries = self._task.varied and population.examined
        for row, number, rng in zip(ids, numbers, rngs, strict=True):
            retries = allows_retries and self.demands.fell[row] and rng.random() < CHANCE_OF_RETRY
            if not retries:
                self._patient_number[row] = number
        return Patient.stack([population.draw(self.stream, int(number)) for number in self._patient_number[ids]])

    def _plan_push(self, ids: np.ndarray, age: np.ndarray | int, newtons: np.ndarray, bearing: np.ndarray) -> None:
        """Plan a level push on each of these walkers from this age on. Its `bearing` is in turns from forward."""
        angle = 2 * np.pi * bearing
        directions = np.column_stack([np.cos(angle), np.sin(angle), np.zeros(len(angle))])
        self.pushes.first[ids] = age
        self.pushes.last[ids] = age + self._task.ticks(PUSH_S)
        self.pushes.drawn[ids] = directions * newtons[:, None]

    def _start_phase(self, draws: np.ndarray) -> np.ndarray:
        """Return the shares of the reference at which episodes start, from numbers that are uniform from 0 to 1."""
        rule = self._task.walker.start_phase
        if rule == "fixed":
            return np.zeros(len(draws))
        if rule == "random":
            return draws
        # Adding the mean keeps half of the starts uniform, and the tiny number keeps all so until one has failed.
        weights = self._failures_by_phase + self._failures_by_phase.mean() + 1e-9
        edges = np.cumsum([0, *weights])
        return np.interp(draws, edges / edges[-1], np.linspace(0, 1, PHASE_BINS + 1))
