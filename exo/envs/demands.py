"""What each episode asks of the walker: its speeds, its slope, a metronome and a push, and with what body.

A plain episode asks for what the task's settings say. In training a share of the episodes is varied instead: each of
those draws its own demands, gains, delay and size, so that a walker that practises one speed forgets no other.
"""

import numpy as np

from exo.agents import Arrays
from exo.body.body import Size
from exo.envs.task import Task
from exo.motion.stepping import USUAL_M_S, usual_cadence

SLOTS_A_SPEED = 6
"""An episode is cut into equal slots of time, this many for each of the task's speeds. Each slot asks for one speed."""

# The ranges that a varied episode draws from.
SPEEDS_M_S = (0.4, 1.8)
"""The slowest and the fastest walk, for a body of the usual size."""
STEEPEST_DEG = 6.0
"""The steepest slope, up or down."""
HARDEST_PUSH_N = 160.0
"""The hardest push, for a body of the usual mass."""
CADENCE_SPREAD = 0.2
"""The greatest share by which a metronome differs from the usual cadence."""
GAIN_SPREAD = 0.22
"""The greatest share by which all of the servo's moments are stronger or weaker than usual."""
DRAW_WIDTH = 1.2
"""Speeds, slope and cadence are drawn from this many times their range, so that its ends are met often."""
CLIP_WIDTH = 1.04
"""Each draw is then clipped to this many times its range."""
SHARE_BEFORE_A_CHANGE = (0.2, 0.5)
"""The least and the most of an episode that passes before each of its two changes of speed."""

# The chances of what happens in a varied episode.
CHANCE_OF_CHANGING_SPEED = 0.55
"""The chance that the speed changes on the way."""
CHANCE_OF_STANDING = 0.12
"""The chance that an episode of one speed asks the walker to stand."""
CHANCE_OF_STANDING_FIRST = 0.5
"""The chance that an episode whose speed changes begins with standing."""
CHANCE_OF_STOPPING = 0.7
"""The chance that a change of speed from walking is to a stop."""
CHANCE_OF_SLOPE = 0.65
"""The chance that the ground is not level."""
CHANCE_OF_PUSH = 0.3
"""The chance that the walker is pushed."""
CHANCE_OF_METRONOME = 0.15
"""The chance that an episode of one speed has a metronome."""
CHANCE_OF_RETRY = 0.75
"""The chance that a walker who fell is given the same trial again."""

CHANCE_OF_STARTING_A_COURSE = 0.2
"""The chance in training that an episode begins at the start of its course, and not on the way."""
HARDEST_PUSH_ON_A_COURSE = 0.4
"""The hardest push there, as a share of that on the level. A walker cannot step out of it."""

# A patient's own walk, and a free speed.
CHANCE_OF_STARTING_IN_STRIDE = 0.3
"""The chance in training that a patient's own walk starts in mid-stride, unless `task.from_standing` forbids that."""
SLOWEST_OF_USUAL = 0.5
"""A free speed is practised from this multiple of the person's usual one."""
FASTEST_OF_USUAL = 2.0
"""It is practised up to this multiple of it."""
FASTEST_OF_HEALTHY = 1.3
"""It is not practised above this multiple of a healthy person's speed, unless the usual one is higher."""


def free_speeds(size: Size, usual: float | None = None) -> tuple[float, float]:
    """Return the slowest and the fastest speed that are practised when the speed is free, in m/s.

    Args:
        size: The body's size.
        usual: The patient's usual speed in m/s, or None for that of a healthy person of this size.
    """
    healthy = USUAL_M_S * size.time
    usual = usual or healthy
    fastest = min(FASTEST_OF_USUAL * usual, FASTEST_OF_HEALTHY * healthy)
    return SLOWEST_OF_USUAL * usual, max(usual, fastest)


def _spread(share: float, rng: np.random.Generator) -> float:
    """Return a factor that is drawn evenly within this share of 1. A share of 0 draws no random number."""
    return 1 + share * rng.uniform(-1, 1) if share else 1.0


class Demands:
    """The demands of each walker's present episode. Arrays have a row for each walker.

    Attributes:
        speeds: (walker, slot): the speed that is asked for in each equal part of the episode, in m/s.
        cadence: The metronome, in steps a minute, or 0 where the walker may choose.
        gain: What multiplies all of the servo's moments.
        delay: What multiplies the sensory delay.
        stature: What multiplies the walker's lengths. Its strength goes as the square of that.
        heaviness: What multiplies its mass, beside that square.
        course: The number of the walker's course, on stairs or at a chair.
        varied: Whether the episode drew its own demands.
        from_rest: Whether the walker starts standing, and not in its stride.
        fell: Whether the walker's episode has just failed, until its next is drawn.
        freedom: Multiplies the ranges that they draw from, the share of starts from standing, and the range of a free
            speed. The curriculum raises it from 0 to 1 for a walker that starts from random weights.
    """

    def __init__(self, task: Task, count: int, age: np.ndarray, length: int) -> None:
        """Start with the task's own demands.

        Args:
            task: What is asked.
            count: The number of walkers.
            age: The physics steps since each episode began. The array is kept, and its changes are followed.
            length: The physics steps that an episode lasts.
        """
        self._settings = task.demands
        self._size = task.body.size
        self._age = age
        self._length = length
        self._walker = task.walker
        self._variety = task.variety
        self._from_standing = task.from_standing
        self._chance_in_stride = CHANCE_OF_STARTING_IN_STRIDE if task.varied else 0.0
        self._speed_is_set = bool(task.demands.speed)
        self._free_range = free_speeds(self._size, task.usual_speed) if task.demands.free else None
        task_speeds = task.demands.speeds or task.reference.speed
        self._plain_speeds = np.tile(np.repeat(task_speeds, SLOTS_A_SPEED), (count, 1))
        self._slope = np.zeros(count)
        self._reference = task.reference

        self.speeds = self._plain_speeds.copy()
        self.cadence = np.zeros(count)
        self.gain = np.ones(count)
        self.delay = np.ones(count)
        self.stature = np.ones(count)
        self.heaviness = np.ones(count)
        self.course = np.zeros(count, int)
        self.varied = np.zeros(count, bool)
        self.from_rest = np.zeros(count, bool)
        self.fell = np.zeros(count, bool)
        self.freedom = 1.0

    def draw(
        self, ids: np.ndarray, rngs: list[np.random.Generator], walks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw the demands of these walkers' next episodes.

        Args:
            ids: The walkers' rows.
            rngs: The random numbers of each one's episode.
            walks: (id, part): each patient's own speeds in m/s, which share the episode equally. It has no columns if
                the patients have none. If they have, a varied episode varies only the push, the gain and the delay.

        Returns:
            For each of `ids`, the slope in degrees and the push in N to add to its patient's own.
        """
        pushes = np.zeros(len(ids))
        variety = self._variety
        for index, (row, rng) in enumerate(zip(ids, rngs, strict=True)):
            retries = self.fell[row] and self.varied[row] and rng.random() < CHANCE_OF_RETRY * variety
            self.varied[row] = retries or (variety > 0 and rng.random() < variety)
            if self.varied[row]:
                # This is 0 unless the draw is below the chance of a push, and is then even between 0 and 1.
                share_of_hardest = max(1 - rng.random() / CHANCE_OF_PUSH, 0)
                pushes[index] = HARDEST_PUSH_N * self._size.mass * share_of_hardest * self.freedom
                self.gain[row] = _spread(GAIN_SPREAD * self.freedom, rng)
                self.delay[row] = _spread(self._walker.delay_spread * self.freedom, rng)
            else:
                self.gain[row] = self.delay[row] = 1

            if self._reference.courses:
                self._choose_course(row, rng)
                pushes[index] *= HARDEST_PUSH_ON_A_COURSE
            elif not self.varied[row] or walks.size:
                self._ask_plainly(row, rng, walks[index])
            elif not retries:  # a retry keeps the size, speeds, slope and metronome that the walker fell with
                self._vary(row, rng)
            if self._from_standing:
                self.from_rest[row] = self.freedom == 1 or rng.random() < self.freedom
        self.fell[ids] = False
        return self._slope[ids], pushes

    def note_falls(self, failed: np.ndarray) -> None:
        """Record whose episodes have just failed, with a boolean for each walker, before the next are drawn."""
        self.fell[:] = failed

    def speed(self) -> np.ndarray:
        """Return the speed that each walker is asked for now, in m/s. Past the episode's length, it is the last one."""
        count, slots = self.speeds.shape
        slot = np.minimum(self._age * slots // self._length, slots - 1)
        return self.speeds[np.arange(count), slot]

    def hold(self, speed: float | np.ndarray) -> None:
        """Ask for this speed in m/s, or for one of each walker, now and in every plain episode from now on."""
        self._plain_speeds[:] = np.reshape(speed, (-1, 1))
        self.speeds[:] = self._plain_speeds
        self._free_range = None
        self._speed_is_set = True

    def arrays(self) -> Arrays:
        """Return the live arrays that a checkpoint stores, under their stored names."""
        return {
            "speeds": self.speeds,
            "cadence": self.cadence,
            "gain": self.gain,
            "delay": self.delay,
            "size": self.stature,
            "heaviness": self.heaviness,
            "varied": self.varied,
            "incline": self._slope,
        }

    def _choose_course(self, row: int, rng: np.random.Generator) -> None:
        """Draw one of the task's own courses for a walker, or for a varied one any."""
        reference = self._reference
        self.course[row] = rng.integers(len(reference.courses) if self.varied[row] else reference.own_courses)
        self.from_rest[row] = rng.random() < CHANCE_OF_STARTING_A_COURSE

    def _ask_plainly(self, row: int, rng: np.random.Generator, walk: np.ndarray) -> None:
        """Ask one walker for the task's own demands. If those set no speed, its patient's own `walk` does."""
        self.stature[row] = self.heaviness[row] = 1
        self.speeds[row] = self._plain_speeds[row]
        self._slope[row] = self._settings.slope
        self.cadence[row] = self._settings.cadence or 0
        if walk.size and not self._speed_is_set:
            self.speeds[row] = np.repeat(walk, SLOTS_A_SPEED // len(walk))
            self.from_rest[row] = rng.random() >= self._chance_in_stride
        if self._free_range:
            width = np.ptp(self._free_range) * self.freedom
            self.speeds[row] = np.mean(self._free_range) + width * rng.uniform(-0.5, 0.5)

    def _vary(self, row: int, rng: np.random.Generator) -> None:
        """Draw one walker's size, speeds, slope and metronome."""
        self.stature[row] = _spread(self._walker.size_spread * self.freedom, rng)
        self.heaviness[row] = _spread(self._walker.size_spread * self.freedom, rng)
        length = self._size.length * self.stature[row]
        standing_draw, changing_draw, slope_draw, metronome_draw = rng.random(4)
        # Each of these is a place within its range, from about -1 to 1.
        *speed_places, slope_place, cadence_place = self.freedom * np.clip(
            rng.uniform(-DRAW_WIDTH, DRAW_WIDTH, 5), -CLIP_WIDTH, CLIP_WIDTH
        )
        drawn_speeds = (np.mean(SPEEDS_M_S) + np.ptp(SPEEDS_M_S) / 2 * np.array(speed_places)) * length**0.5
        first_speed, *later_speeds = drawn_speeds

        speeds = self.speeds[row]
        changes_speed = changing_draw < CHANCE_OF_CHANGING_SPEED
        chance_of_standing = CHANCE_OF_STANDING_FIRST if changes_speed else CHANCE_OF_STANDING
        speeds[:] = first_speed if standing_draw >= chance_of_standing * self.freedom else 0
        if changes_speed:
            slots_before_each = rng.uniform(*SHARE_BEFORE_A_CHANGE, len(later_speeds)) * len(speeds)
            for slot, speed in zip(np.cumsum(slots_before_each).astype(int), later_speeds, strict=True):
                stops = speeds[-1] != 0 and rng.random() < CHANCE_OF_STOPPING * self.freedom
                speeds[slot:] = 0 if stops else speed

        self._slope[row] = STEEPEST_DEG * slope_place if slope_draw < CHANCE_OF_SLOPE else 0

        if metronome_draw < CHANCE_OF_METRONOME and not changes_speed:
            self.cadence[row] = usual_cadence(speeds[0], length) * (1 + CADENCE_SPREAD * cadence_place)
        else:
            self.cadence[row] = 0
