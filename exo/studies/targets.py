"""A study's targets. Each is a measure of a case, perhaps against a control case, with the range it should lie in."""

import math
from dataclasses import dataclass
from typing import Literal

from exo.config.device import Joint
from exo.config.settings import Settings, number
from exo.errors import ExoError, unknown
from exo.studies.measures import ENERGY_MEASURES, MEASURES, NET_POWER, Measure, Side

LIMIT = 1e6
"""The largest size of any figure in a target."""
NEAR_POINTS = 6.0
"""A change in per cent is near people's if it is within this many percentage points of it."""
NEAR_SHARE = 0.1
"""A figure in any other unit is near people's if it is within this share of it."""


@dataclass(frozen=True, kw_only=True)
class Target(Settings):
    """One figure to estimate and check. With no range and no figure of people's, it is only reported."""

    name: str = ""
    """What the table of checks calls it, with the case's name in place of {case}. Unset, it names the case."""
    case: tuple[str, ...] = ()
    """The cases to measure, with a check for each unless they `combine`. Unset, it is all but the control."""
    against: tuple[str, ...] | None = None
    """The control: a case, or another of the case's own conditions. Unset, it is the study's `control`. With a
    control the figure is a change, and with "" it is a level."""
    beside: str = ""
    """For a level: a case whose own level the table shows next to it."""
    combine: Literal["least", "range", "speed_of_least", "slope"] | None = None
    """Makes one figure of several cases, and of several controls: the least of their levels, the greatest less the
    least, the set speed of the case with the least, or the slope of a line through their levels."""
    per: str = ""
    """For a slope: the measure that it is against."""
    measure: tuple[str, ...] = (NET_POWER,)
    """A name in `exo.studies.measures.MEASURES`. Of several, the one with the greatest figure counts."""
    side: Side = "both"
    against_side: Side | None = None
    """The control's side, if it is another. With it, one leg can be set against the other."""
    unit: Literal["%", "cm"] | None = None
    """% gives a change as a share of the control, and cm a length in centimetres. Unset, it is the measure's own."""
    low: float | None = number(None, -LIMIT, LIMIT)
    """The least figure that meets the target."""
    high: float | None = number(None, -LIMIT, LIMIT)
    """The greatest figure that meets it."""
    above: float | None = number(None, -LIMIT, LIMIT)
    """As `low`, but this very figure misses."""
    below: float | None = number(None, -LIMIT, LIMIT)
    """As `high`, but this very figure misses."""
    people: float | None = number(None, -LIMIT, LIMIT)
    """People's figure, in place of a range. The walker's must have its sign, and be near it."""
    sd: float | None = number(None, 0, LIMIT)
    """The standard deviation between those people. A figure within it is near."""
    tolerance: float | None = number(None, 0, 10)
    """The share of people's figure within which a figure is near. Unset, it is `NEAR_POINTS` or `NEAR_SHARE`."""
    source: Literal["paper", "second-hand", "unchecked", "own"] | None = None
    """Where people's figure comes from. With a range in its place, that range is what was found in people."""
    joints: tuple[Joint, ...] = ()
    """The joints at which the case's device acts, if they are fewer than it has."""
    first_error: float | None = number(None, -LIMIT, LIMIT)
    """The error of a prediction that has since shaped the body, and so become a calibration."""
    cause: str = ""
    """The likely cause of a miss, if it is not the study's."""

    def check(self) -> None:
        for name in self.measure or ("",):
            if name not in MEASURES:
                raise unknown("target.measure", name, MEASURES)
            if not MEASURES[name].has_sides and (self.side != "both" or self.against_side):
                raise ExoError(f"A target names a side, but {name} is the whole body's. Name a measure of gait.")
            if self.unit == "cm" and (MEASURES[name].unit != "m" or self.side == "asymmetry"):
                raise ExoError(f"target.unit is cm, but {self.words} is not a length.")
        if len({measure.unit for measure in self.measures}) > 1:
            raise ExoError(f"target.measure is {list(self.measure)}, but its measures must have one unit.")
        if self.combine in ("range", "slope") and len(set(self.case)) == 1:
            raise ExoError(f"{self.case[0]!r} alone has no {self.combine}. Name at least two cases.")
        if self.per and self.per not in MEASURES:
            raise unknown("target.per", self.per, MEASURES)
        if bool(self.per) != (self.combine == "slope") or (self.per and (self.controls or self.unit)):
            raise ExoError('combine = "slope" and per go together, with no control and no unit.')
        self._check_range()

    def _check_range(self) -> None:
        lower = [key for key in ("people", "low", "above") if getattr(self, key) is not None]
        upper = [key for key in ("people", "high", "below") if getattr(self, key) is not None]
        for keys in (lower, upper):
            if len(keys) > 1:
                raise ExoError(f"A target has both {keys[0]} and {keys[1]}. Give one of the two.")
        if self.people is not None and not self.source:
            raise ExoError(f"The target with people = {self.people:g} needs a source, such as paper or own.")
        if self.people is None and (self.sd is not None or self.tolerance is not None):
            raise ExoError("sd and tolerance go with people's figure. Give it as people.")
        if self.source and not (lower or upper):
            raise ExoError("source says where people's figure comes from. Give that as people, or as a range.")
        low, high = self.ends
        if low is not None and high is not None and low > high:
            raise ExoError(f"A target's range is from {low:g} to {high:g}, but must begin with its lower end.")

    @property
    def measures(self) -> list[Measure]:
        """The measures that `measure` names."""
        return [MEASURES[name] for name in self.measure]

    @property
    def needs_recording(self) -> bool:
        """Whether any of its measures is of a recording, and not of the table of episodes."""
        return any(MEASURES[name].needs_recording for name in (*self.measure, self.per) if name)

    @property
    def is_change_in_energy(self) -> bool:
        """Whether it is the change in one case's energy from one control's."""
        return set(self.measure) <= set(ENERGY_MEASURES) and bool(self.controls) and not self.combine

    @property
    def controls(self) -> tuple[str, ...]:
        """The names in `against`. A level has none."""
        return tuple(name for name in self.against or () if name)

    @property
    def words(self) -> str:
        """What is measured, such as "left propulsion"."""
        words = " or ".join(measure.words for measure in self.measures)
        if self.per:
            words += f" over {MEASURES[self.per].words}"
        if self.side == "asymmetry":
            return f"{words} asymmetry"
        return words if self.side == "both" else f"{self.side} {words}"

    @property
    def level_unit(self) -> str:
        """The unit of a case's own level."""
        if self.combine == "speed_of_least":
            return "m/s"
        if self.per:
            return f"{self.measures[0].unit} for each {MEASURES[self.per].unit}"
        if self.side == "asymmetry":
            return "% of the legs' mean"
        return "cm" if self.unit == "cm" else self.measures[0].unit

    @property
    def ends(self) -> tuple[float | None, float | None]:
        """The lower and the upper end of the range that meets the target. An open end is None."""
        if self.people is None:
            return (self.above if self.low is None else self.low), (self.below if self.high is None else self.high)
        if self.tolerance is not None:
            reach = self.tolerance * abs(self.people)
        else:
            reach = NEAR_POINTS if self.unit == "%" else NEAR_SHARE * abs(self.people)
        reach = max(reach, self.sd or 0)
        low, high = self.people - reach, self.people + reach
        if self.people > 0:
            low = max(low, 0)
        elif self.people < 0:
            high = min(high, 0)
        return low, high

    @property
    def range_in_words(self) -> str:
        """The range, such as "95 or more". It is empty if there is none."""
        low, high = self.ends
        words = []
        if low is not None:
            words.append(f"{low:.4g} or more" if self.above is None else f"above {low:.4g}")
        if high is not None:
            words.append(f"{high:.4g} or less" if self.below is None else f"below {high:.4g}")
        return " and ".join(words)

    def is_met_by(self, figure: float) -> bool | None:
        """Return whether a figure is in the range, or None if there is no range. NaN, from a fall, is in none."""
        low, high = self.ends
        if low is None and high is None:
            return None
        if figure in (self.above, self.below):
            return False
        return bool((-math.inf if low is None else low) <= figure <= (math.inf if high is None else high))
