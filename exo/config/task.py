"""The settings of what the walker is asked to do."""

from dataclasses import dataclass
from typing import Literal

from exo.config.settings import Settings, from_recipe, number
from exo.errors import ExoError

FASTEST_M_S = 2.2
LONGEST_STRIDE_M = 2.4
FLIGHT_STEPS = 12
"""How many steps a flight of stairs has."""
STANDING_AFTER_S = 2.0
"""How long a walker must stay standing after it has risen from a chair."""
PATTERNS = ("alternating", "right_first", "left_first")
"""The ways of taking a flight, in the order in which a person prefers them."""
USUAL_FLIGHT = {"riser": 0.17, "tread": 0.29, "cadence": 70.0}
"""The steps of Riener et al. (2002), at the pace of Bassett et al. (1997)."""
USUAL_FIGURES = {"walk": {}, "stairs_up": USUAL_FLIGHT, "stairs_down": USUAL_FLIGHT, "sit_to_stand": {"seat": 0.45}}
"""For each activity, the settings that shape its course, and their values if they are not given."""
STAIRS = ("stairs_up", "stairs_down")
BELONGS_TO = {
    "riser": STAIRS,
    "tread": STAIRS,
    "pattern": STAIRS,
    "seat": ("sit_to_stand",),
    "speed": ("walk",),
    "slope": ("walk",),
    "cadence": ("walk", *STAIRS),
}
"""The activities to which each setting means something."""
SLOWEST_CADENCE = 40
"""The fewest steps a minute."""
FASTEST_ON_STAIRS = 120
"""The most steps a minute on stairs. Any more is a run."""


@dataclass(frozen=True, kw_only=True)
class TaskConfig(Settings):
    """What the walker is asked to do. A speed or a cadence needs the built-in walk at any speed."""

    activity: Literal["walk", "stairs_up", "stairs_down", "sit_to_stand"] = "walk"
    """Walk on the level or a slope, take a flight of 12 steps with no handrail, or rise from a chair with no arms."""
    riser: float | None = number(None, 0.05, 0.25, unit=" m")
    """The height of a step, in m. Unset, it is 0.17."""
    tread: float | None = number(None, 0.24, 0.4, unit=" m")
    """The depth of a step, in m. Unset, it is 0.29."""
    pattern: Literal["free", "alternating", "right_first", "left_first"] = "free"
    """On stairs: step over step, or one step at a time with this leg leading. With free, each condition practises
    all three, and takes the first of them that it can manage."""
    seat: float | None = number(None, 0.25, 0.65, unit=" m")
    """The height of the chair's seat, in m. Unset, it is 0.45."""
    speed: tuple[float | Literal["free"], ...] = number((), 0, FASTEST_M_S)
    """In m/s; 0 stands. Several share the episode equally. With free, each condition walks at the speed of least
    gross energy per metre at which it stays up. Unset, it is 1.25, a patient's usual, or the imitated motion's."""
    slope: float = number(0.0, -15, 15)
    """In degrees; uphill is positive."""
    cadence: float | None = number(None, SLOWEST_CADENCE, 180)
    """A metronome, in steps a minute. Unset, the walker chooses on the level, and it is 70 on stairs."""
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

    @property
    def on_stairs(self) -> bool:
        """Whether the activity is a flight of stairs."""
        return self.activity in STAIRS

    @property
    def figures(self) -> dict[str, float]:
        """The settings that shape the activity's course, by name, with the usual value for any that is not given."""
        return {name: getattr(self, name) or usual for name, usual in USUAL_FIGURES[self.activity].items()}

    def check_activity(self) -> None:
        """Refuse a setting that means nothing to the activity. The settings must be whole."""
        for name, activities in BELONGS_TO.items():
            if getattr(self, name) != getattr(TaskConfig, name) and self.activity not in activities:
                either = " or ".join(activities)
                raise ExoError(f"task.{name} is for task.activity {either}, and the activity is {self.activity}.")
        if self.on_stairs and self.figures["cadence"] > FASTEST_ON_STAIRS:
            raise ExoError(f"task.cadence is {self.cadence:g}, but on stairs must be at most {FASTEST_ON_STAIRS}.")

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
