"""What each episode asks of the walker: the task's own speeds and metronome, or for variety, some that it draws."""

import numpy as np

from exo.agents import Arrays
from exo.body.body import Size
from exo.envs.task import Task
from exo.motion.stepping import USUAL_M_S, usual_cadence

SPEEDS_M_S, STEEPEST_DEG, HARDEST_PUSH_N = (0.4, 1.8), 6.0, 160.0
SPREAD, EDGE = 1.2, 1.04
"""Draws are wider than the range, and are then cut to just past it, so that its ends are met often."""
TRIES_AGAIN = 0.75
"""The chance that a walker who fell in a varied episode is given the same speeds and slope."""
STANDS, CHANGES_SPEED, SLOPES, IS_PUSHED, KEEPS_TIME = 0.12, 0.55, 0.65, 0.3, 0.15
"""The shares of the varied episodes."""
CADENCE_SPREAD, GAIN_SPREAD = 0.2, 0.22
STOPS = 0.7
"""The share of the changes from walking that are to a stop."""
IN_STRIDE = 0.3
"""The share of patients' own walks that start in mid-stride, in training alone. The others set off from rest."""
SLOTS = 6
"""Each of the task's speeds lasts for this many equal parts of an episode."""
OF_OWN_SPEED, OF_HEALTHY_SPEED = (0.5, 2.0), 1.3
"""A free speed is practised between these multiples of the person's usual one, and up to this of a healthy person's."""


def free_speeds(size: Size, usual: float | None = None) -> tuple[float, float]:
    """The slowest and the fastest that are practised with a free speed. `usual` is a patient's own, in m/s."""
    healthy = USUAL_M_S * size.time
    usual = usual or healthy
    return OF_OWN_SPEED[0] * usual, max(usual, min(OF_OWN_SPEED[1] * usual, OF_HEALTHY_SPEED * healthy))


class Demands:
    freedom = 1.0
    """The curriculum's."""

    def __init__(self, task: Task, count: int, age: np.ndarray, length: int) -> None:
        """`age` is the episodes' own live array, and `length` is in the same physics steps."""
        self._settings, self._age, self._length = task.demands, age, length
        self._size = task.body.size
        self._variety = task.demands.variety * bool(task.reference.gaits)
        self.between = free_speeds(self._size, task.usual_speed) if task.demands.free else None
        """With a free speed, each episode draws its own between these."""
        self._own_speeds = np.tile(np.repeat(task.demands.speeds or task.reference.speed, SLOTS), (count, 1))
        self.speeds, self.cadence, self.gain = self._own_speeds.copy(), np.zeros(count), np.ones(count)
        """A cadence of 0 leaves it to the walker."""
        self.from_rest = np.zeros(count, bool)
        """Who starts standing, and not in their stride."""
        self._in_stride, self._told = IN_STRIDE * task.varied, bool(task.demands.speed)
        self._slope, self.fell = np.zeros(count), np.zeros(count, bool)

    def draw(
        self, ids: np.ndarray, rngs: list[np.random.Generator], walks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Gives the slope and the push that each adds to its patient's. Variety leaves a patient's own walk alone."""
        pushes, share = np.zeros(len(ids)), self._variety * self.freedom
        for row, (body, rng) in enumerate(zip(ids, rngs, strict=True)):
            again = self.fell[body] and self.gain[body] != 1 and rng.random() < TRIES_AGAIN * share
            if varied := again or (share and rng.random() < share):
                pushes[row] = HARDEST_PUSH_N * self._size.mass * max(1 - rng.random() / IS_PUSHED, 0)
            self.gain[body] = 1 + GAIN_SPREAD * rng.uniform(-1, 1) if varied else 1
            if not varied or walks.size:
                self.speeds[body], self._slope[body] = self._own_speeds[body], self._settings.slope
                self.cadence[body] = self._settings.cadence or 0
                if walks.size and not self._told:
                    self.speeds[body] = np.repeat(walks[row], SLOTS // walks.shape[1])
                    self.from_rest[body] = rng.random() >= self._in_stride
                if self.between:
                    spread = np.ptp(self.between) * self.freedom
                    self.speeds[body] = np.mean(self.between) + spread * rng.uniform(-0.5, 0.5)
            elif not again:
                self._vary(body, rng)
        self.fell[ids] = False
        return self._slope[ids], pushes

    def note_falls(self, failed: np.ndarray) -> None:
        self.fell[:] = failed

    def speed(self) -> np.ndarray:
        """That which is asked for now."""
        slot = np.minimum(self._age * (slots := self.speeds.shape[1]) // self._length, slots - 1)
        return self.speeds[np.arange(len(slot)), slot]

    def hold(self, speed: float | np.ndarray) -> None:
        """Ask for this speed from now on, or for one of each body."""
        self._own_speeds[:] = self.speeds[:] = np.reshape(speed, (-1, 1))
        self.between, self._told = None, True

    def arrays(self) -> Arrays:
        return {"speeds": self.speeds, "cadence": self.cadence, "gain": self.gain, "incline": self._slope}

    def _vary(self, body: int, rng: np.random.Generator) -> None:
        stands, changes, slopes, timed = rng.random(4)
        *speeds, slope, cadence = np.clip(rng.uniform(-SPREAD, SPREAD, 5), -EDGE, EDGE)
        speeds = (np.mean(SPEEDS_M_S) + np.ptp(SPEEDS_M_S) / 2 * np.array(speeds)) * self._size.time
        own, slots, changing = self.speeds[body], self.speeds.shape[1], changes < CHANGES_SPEED
        own[:] = speeds[0] * (stands > (0.5 if changing else STANDS))
        starts = np.cumsum(rng.uniform(0.2, 0.5, 2) * slots).astype(int) if changing else ()
        for slot, speed in zip(starts, speeds[1:], strict=False):
            own[slot:] = speed * (not own[-1] or rng.random() > STOPS)
        self._slope[body] = STEEPEST_DEG * slope * (slopes < SLOPES)
        usual = usual_cadence(own[0], self._size.length)
        self.cadence[body] = (timed < KEEPS_TIME and not changing) * usual * (1 + CADENCE_SPREAD * cadence)
