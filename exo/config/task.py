"""The settings of what the walker is asked to do."""

from dataclasses import dataclass
from typing import Literal

from exo.config.settings import Settings, from_recipe, number
from exo.errors import ExoError

FASTEST_M_S = 2.2
LONGEST_STRIDE_M = 2.4


@dataclass(frozen=True, kw_only=True)
class TaskConfig(Settings):
    """What the walker is asked to do. A speed or a cadence needs the built-in walk at any speed."""

    speed: tuple[float | Literal["free"], ...] = number((), 0, FASTEST_M_S)
    """In m/s; 0 stands. Several share the episode equally. With free, each condition walks at the speed of least
    gross energy per metre at which it stays up. Unset, it is 1.25, a patient's usual, or the imitated motion's."""
    slope: float = number(0.0, -15, 15)
    """In degrees; uphill is positive."""
    cadence: float | None = number(None, 40, 180)
    """A metronome, in steps a minute. Unset, the walker chooses."""
    variety: float = from_recipe(0, 1)
    """The share of training episodes that draw their own speeds, slope, push, metronome, gains, delay and size, so
    that the walker does not forget them. Imitation has none. A model with a usual speed of its own sets it to 0."""
    from_standing: bool = from_recipe()
    """Whether the built-in walk starts from standing. If not, it starts in mid-stride, in a healthy person's pose."""

    @property
    def free(self) -> bool:
        """Whether each condition finds its own speed."""
        return "free" in self.speed

    @property
    def speeds(self) -> tuple[float, ...]:
        """The speeds that were given as numbers, in m/s."""
        return tuple(speed for speed in self.speed if speed != "free")

    def check(self) -> None:
        if self.free and len(self.speed) > 1:
            speeds = " ".join(map(str, self.speed))
            raise ExoError(f"task.speed is {speeds}, but must be either free alone, or speeds in m/s.")
        if self.free and self.cadence:
            raise ExoError(
                f"task.speed is free and task.cadence is {self.cadence:g}, but a metronome sets the steps of one "
                "speed. Give task.speed in m/s, or leave the cadence to the walker."
            )
        self.check_strides(usual_m_s=0)

    def check_strides(self, usual_m_s: float) -> None:
        """Refuse a cadence too slow for the speed. `usual_m_s` is the speed if none is given."""
        if not self.cadence:
            return
        stride_s = 2 * 60 / self.cadence
        stride_m = max(self.speeds or [usual_m_s]) * stride_s
        if stride_m > LONGEST_STRIDE_M:
            raise ExoError(
                f"task.cadence is {self.cadence:g}, which needs strides of {stride_m:.1f} m. "
                f"The most is {LONGEST_STRIDE_M}."
            )
