"""Why each episode fell, from its last seconds: the first thing that went wrong, and who was working flat out."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from exo.analysis.events import GRAVITY, LONGEST_BOUNCE_S
from exo.analysis.steady import SIDES, check_metadata, names_under

COLUMNS = r"^(episode|time)$|^(pelvis|com|foot|grf|heading|lean|angle|reference|group|push)\."
"""A pattern for all of a recording's columns that a diagnosis needs."""
FOUND = ["episode", "time_s", "onset_s", "direction", "cause", "side", "joint", "pushed", "at_limit"]
LAST_S, CAUSE_S = 4.0, 1.5
"""A cause is looked for in the last CAUSE_S. What comes before, back to LAST_S, shows what is usual for this walker."""
PUSH_S = 2.5
"""A walker who stays up for longer than this has got over a push."""
DIRECTIONS = ("forward", "left", "backward", "right")
# Forces are shares of the weight, and lengths of the pelvis's height, so that a harness or a child changes nothing.
TOUCHING, BEARING = 0.02, 0.35
SWINGING, CAUGHT = 0.1, 0.006
"""A foot's speed, as a share of √(g × height); and the impulse that stops it, of the body's momentum at that speed."""
KNEE_DEG, KNEE_YIELD_DEG, ANKLE_DEG, BEYOND_USUAL_DEG = 40.0, 20.0, 27.0, 5.0
FOLDING_S, SINKING = 0.15, 0.15
"""A joint begins to give way this long before it is past its limit. A body sinks at this share of √(g × height)."""
TOPPLING_DEG, SPINNING_DEG, BEYOND_FEET, AHEAD_OF_FEET = 20.0, 45.0, 0.15, 0.25
AT_LIMIT, AT_LIMIT_S, AROUND_ONSET_S = 0.7, 0.08, (-0.4, 0.35)
"""A group's activation is its muscles' mean, and some of them pull the wrong way elsewhere, so it stays short of 1."""


class Event(NamedTuple):
    row: int
    cause: str
    side: str = ""
    joint: str = ""


def diagnose_falls(recording: pd.DataFrame) -> pd.DataFrame:
    """A row for each episode that fell, at `time_s`: its `direction`, and the first thing to go wrong, at `onset_s`.

    `cause` is `tripped` with the foot's `side`, `buckled` with a `side` and a `joint`, or else `lost_balance`.
    `pushed` is whether a push had just come. `at_limit` holds the muscle groups that were at their limit at the onset.

    A foot trips if the floor brakes it while it moves forward, still behind the centre of mass. On the leg that bears
    more, a knee buckles if it yields by 20° to beyond 40°, and an ankle if it dorsiflexes beyond 27°; either must be 5°
    more than in the seconds before. Balance is lost if the trunk tips by 20°, the pelvis spins by 45° or the body
    leaves its feet. A group is at its limit with no strength, or above 0.7 activation for 80 ms. The thresholds are
    this project's own.
    """
    check_metadata(recording)
    about, rows, bare = recording.attrs, [], recording.copy(deep=False)
    bare.attrs = {}  # pandas would copy them in every operation
    episodes = bare.groupby("episode")
    ends = episodes["time"].max()
    for episode, end in ends[(ends * about["rate"]).round() + 1 < about["rows"]].items():
        own = episodes.get_group(episode)
        rows.append((episode, end, *_Fall(own[own["time"] > end - LAST_S], about).diagnosis()))
    return pd.DataFrame(rows, columns=FOUND).set_index("episode")


class _Fall:
    """Places on the floor are complex numbers, so that a turn is a product."""

    def __init__(self, rows: pd.DataFrame, about: Mapping[str, Any]) -> None:
        self.rows, self.about, self.time = rows, about, rows["time"].to_numpy(float)
        self.first = int(np.searchsorted(self.time, self.time[-1] - CAUSE_S))
        self.height = max(self.column("pelvis.z").max(), 0.1)
        self.pace = np.sqrt(GRAVITY * self.height)
        self.weight = about["mass_kg"] * GRAVITY * (1 - about.get("support", 0))
        self.centre = self.column("com.x", "pelvis.x") + 1j * self.column("com.y", "pelvis.y")
        self.feet = {side: self.column(f"foot.x_{side}") + 1j * self.column(f"foot.y_{side}") for side in SIDES}
        self.load = {side: self.column(f"grf.vertical_{side}") / self.weight for side in SIDES}
        self.facing = np.exp(1j * np.radians(self.column("heading.pelvis", "angle.pelvis_rotation")))
        self.ahead = np.exp(1j * np.angle(self.usual(self.facing).mean()))
        forward = self.column("lean.forward") if "lean.forward" in rows else -self.column("angle.pelvis_tilt")
        self.lean = forward - 1j * self.column("lean.right", "angle.pelvis_list")

    def column(self, *names: str) -> np.ndarray:
        """The first of them that was recorded, or zeros."""
        known = [name for name in names if name in self.rows]
        return self.rows[known[0]].to_numpy(float) if known else np.zeros(len(self.time))

    def usual(self, values: np.ndarray) -> np.ndarray:
        return values[: max(self.first, 1)]

    def speed(self, places: np.ndarray) -> np.ndarray:
        return np.gradient(places, self.time) if len(places) > 1 else 0 * places

    def diagnosis(self) -> tuple[Any, ...]:
        events = [*self.trips(), *self.buckles(), *self.topples(), Event(len(self.time) - 1, "lost_balance")]
        event = min(events, key=lambda each: each.row)
        onset, push = self.time[event.row], np.hypot(self.column("push.x"), self.column("push.y"))
        pushed = bool(push[self.time > self.time[-1] - PUSH_S].any())
        return (
            onset,
            self.direction(),
            event.cause,
            SIDES.get(event.side, ""),
            event.joint,
            pushed,
            self.at_limit(onset),
        )

    def when(self, happening: np.ndarray, *words: str) -> Iterator[Event]:
        if len(rows := np.flatnonzero(happening[self.first :])):
            yield Event(self.first + int(rows[0]), *words)

    def trips(self) -> Iterator[Event]:
        """The floor holds back a foot that is on its way forward and has not yet passed the body.

        A foot that pushes off is behind too, but the floor drives it on. One that lands is held back, but is ahead.
        """
        for side, foot in self.feet.items():
            force = self.column(f"grf.forward_{side}") + 1j * self.column(f"grf.lateral_{side}")
            braking = -(force / self.ahead).real / self.weight
            behind, moving = ((foot - self.centre) / self.ahead).real < 0, (self.speed(foot) / self.ahead).real
            caught = behind & (moving > SWINGING * self.pace) & (braking > 0) & (self.load[side] > TOUCHING)
            caught[: self.first] = False
            impulse = np.cumsum(braking * caught) * GRAVITY / self.about["rate"] / self.pace
            yield from self.when(impulse > CAUGHT, "tripped", side)

    def buckles(self) -> Iterator[Event]:
        """A joint folds further than it does in this walker's stride, while its leg bears the more of the weight."""
        # Under a body in free fall no leg bears much.
        sinking, earlier = (
            self.speed(self.column("pelvis.z")) < -SINKING * self.pace,
            round(FOLDING_S * self.about["rate"]),
        )
        bounce = 1 + round(LONGEST_BOUNCE_S * self.about["rate"])
        for side, other in ("lr", "rl"):
            bearing = (self.load[side] > np.where(sinking, TOUCHING, BEARING)) & (self.load[side] > self.load[other])
            knee, ankle = (self.angle(f"{joint}_angle_{side}") for joint in ("knee", "ankle"))
            on_floor = pd.Series(self.load[side]).rolling(bounce, min_periods=1).max().to_numpy() > TOUCHING
            straightest = pd.Series(knee).groupby(np.cumsum(~on_floor)).cummin().to_numpy()
            folding = {"knee": (knee, KNEE_DEG, knee - straightest > KNEE_YIELD_DEG), "ankle": (ankle, ANKLE_DEG, True)}
            for joint, (angle, least, yielded) in folding.items():
                usual = angle[: self.first][bearing[: self.first]].max(initial=-np.inf)
                beyond = angle > max(least, usual + BEYOND_USUAL_DEG)
                for event in self.when(bearing & beyond & yielded, "buckled", side, joint):
                    yield event._replace(row=max(event.row - earlier, 0))

    def angle(self, name: str) -> np.ndarray:
        """A clip may itself squat, so there it is what the reference did not ask for."""
        return self.column(f"angle.{name}") - self.column(f"reference.{name}") * (not self.about.get("cyclic", True))

    def topples(self) -> Iterator[Event]:
        """Once the trunk has tipped or spun, or the body is leaving the feet, a trip or a fold only follows."""
        if self.about.get("cyclic", True):
            tipped = np.abs(self.lean - self.usual(self.lean).mean()) > TOPPLING_DEG
            spun = np.abs(np.angle(self.facing / self.ahead, deg=True)) > SPINNING_DEG
            heading_for = self.centre + self.speed(self.centre) * np.sqrt(self.height / GRAVITY)
            feet = np.array(list(self.feet.values()))
            bound, now = ((place - feet) / self.ahead / self.height for place in (heading_for, self.centre))
            leaving = np.max([bound.imag.min(0), -bound.imag.max(0), -bound.real.max(0)], axis=0) > BEYOND_FEET
            leaving |= now.real.min(0) > AHEAD_OF_FEET  # in any walk it is heading for a place ahead of both
            yield from self.when(tipped | spun | leaving, "lost_balance")

    def direction(self) -> str:
        """Where the upper body ends up from between the feet, seen as the walker faced before."""
        between = np.mean([foot[-1] for foot in self.feet.values()])
        shoulders = self.centre[-1] + self.height / 2 * self.facing[-1] * self.lean[-1] * np.pi / 180
        return DIRECTIONS[round(np.angle((shoulders - between) / self.ahead, deg=True) / 90) % 4]

    def at_limit(self, onset: float) -> tuple[str, ...]:
        """First the groups with no strength at all, which record no activation; then the longest at their limit."""
        f0, groups = self.about.get("f0", {}), self.about.get("groups", {})
        paralysed = [name for name, own in groups.items() if own and not any(f0.get(muscle, 1) for muscle in own)]
        near = (self.time >= onset + AROUND_ONSET_S[0]) & (self.time <= onset + AROUND_ONSET_S[1])
        seconds = {
            name: (self.column(f"group.{name}")[near] >= AT_LIMIT).sum() / self.about["rate"]
            for name in names_under(self.rows, "group")
        }
        strained = sorted((name for name in seconds if seconds[name] >= AT_LIMIT_S), key=lambda name: -seconds[name])
        return (*paralysed, *strained)
