"""Find why each episode fell, from its last seconds: what went wrong first, and which muscles were at their limit.

So that a harness or a child changes nothing, the thresholds scale with the walker. A force is a share of the weight
that the feet carry. A length is a share of the pelvis's height. A speed is a share of √(g × that height), which is
called the Froude speed here.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from exo.analysis.events import GRAVITY, LONGEST_BOUNCE_S
from exo.analysis.steady import OTHER_SIDE, SIDES, check_metadata, names_under
from exo.recording.migrations.recordings import with_pelvis_stand_ins

COLUMN_PATTERN = r"^(episode|time)$|^(pelvis|com|foot|grf|heading|lean|angle|reference|group|push)\."
"""A regular expression for all of a recording's columns that a diagnosis needs."""
CAUSE_WINDOW_S = 1.5
"""A cause is looked for in this many seconds before the fall."""
HISTORY_S = 4.0
"""How many seconds before the fall are read. Those before the cause's window show what is usual for this walker."""
PUSH_RECOVERY_S = 2.5
"""A walker who stays up for longer than this after a push has got over it."""
DIRECTIONS = ("forward", "left", "backward", "right")
"""The directions of a fall, anticlockwise in quarter turns."""
LEAST_HEIGHT_M = 0.1
"""The least that the pelvis's height is taken to be, since lengths are divided by it."""

TOUCHING_LOAD = 0.02
"""A foot touches the floor if it carries more than this share of the weight."""
BEARING_LOAD = 0.35
"""A leg bears the body if it carries more than this share of the weight."""
SWINGING_SPEED = 0.1
"""A foot swings if it moves forward faster than this share of the Froude speed."""
TRIPPING_IMPULSE = 0.006
"""The braking impulse on a swinging foot that makes a trip, as a share of the body's momentum at the Froude speed."""

KNEE_LIMIT_DEG = 40.0
"""The flexion that a knee must pass to have buckled."""
KNEE_YIELD_DEG = 20.0
"""How far a knee must also have bent since it was straightest in that stance."""
ANKLE_LIMIT_DEG = 27.0
"""The dorsiflexion that an ankle must pass to have buckled."""
BEYOND_USUAL_DEG = 5.0
"""How far a buckling joint must also pass the greatest angle that it usually reaches under load."""
FOLDING_S = 0.15
"""A joint is taken to begin giving way this long before it is past its limit."""
SINKING_SPEED = 0.15
"""The body sinks if its pelvis drops faster than this share of the Froude speed."""

TOPPLING_DEG = 20.0
"""Balance is lost if the trunk leans this far from its usual lean."""
SPINNING_DEG = 45.0
"""Balance is lost if the pelvis turns this far from its usual heading."""
BEYOND_FEET = 0.15
"""Balance is lost if the extrapolated centre of mass is this many pelvis heights behind or beside both feet."""
AHEAD_OF_FEET = 0.25
"""Balance is lost if the centre of mass itself is this many pelvis heights ahead of both feet."""

LIMIT_ACTIVATION = 0.7
"""The activation at which a muscle group is at its limit.

A group's activation is its muscles' mean. Some of them pull the wrong way at another joint, so it stays short of 1.
"""
LIMIT_DURATION_S = 0.08
"""How long a group must be at that activation, around the onset of the fall, to be named."""
BEFORE_ONSET_S = 0.4
"""How long before the onset of a fall the muscles are looked at."""
AFTER_ONSET_S = 0.35
"""How long after the onset of a fall the muscles are looked at."""


def diagnose_falls(recording: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each episode that fell, with the first thing that went wrong.

    A foot trips if the floor brakes it while it moves forward, still behind the centre of mass. On the leg that bears
    more, a knee buckles if it yields by 20° to beyond 40°, and an ankle if it dorsiflexes beyond 27°; either must be 5°
    more than in the seconds before. Balance is lost if the trunk tips by 20°, the pelvis spins by 45° or the body
    leaves its feet. A group is at its limit with no strength, or above 0.7 activation for 80 ms. The thresholds are
    this project's own.

    Returns:
        A table indexed by `episode`:

        - `time_s`, `onset_s`: when the episode ended, and when the first thing went wrong.
        - `direction`: `forward`, `backward`, `left` or `right`.
        - `cause`: `tripped`, with the foot's `side`; `buckled`, with a `side` and a `joint`; or else `lost_balance`.
        - `pushed`: whether a push had just come.
        - `at_limit`: the muscle groups that were at their limit at the onset.
    """
    check_metadata(recording)
    metadata = recording.attrs
    without_metadata = recording.copy(deep=False)
    without_metadata.attrs = {}  # pandas would copy it in every operation
    episodes = without_metadata.groupby("episode")
    end_times = episodes["time"].max()
    fell = (end_times * metadata["rate"]).round() + 1 < metadata["rows"]

    diagnoses = []
    for episode, end_time in end_times[fell].items():
        rows = episodes.get_group(episode)
        last_rows = with_pelvis_stand_ins(rows[rows["time"] > end_time - HISTORY_S])
        diagnoses.append((episode, end_time, *_Fall(last_rows, metadata).diagnose()))
    return pd.DataFrame(diagnoses, columns=["episode", "time_s", *_Diagnosis._fields]).set_index("episode")


class _Diagnosis(NamedTuple):
    """What is found of one fall. `diagnose_falls` explains the fields."""

    onset_s: float
    direction: str
    cause: str
    side: str
    joint: str
    pushed: bool
    at_limit: tuple[str, ...]


class _Mishap(NamedTuple):
    """Something that went wrong, and the row at which it began. The side is `l`, `r` or empty."""

    row: int
    cause: str
    side: str = ""
    joint: str = ""


class _Fall:
    """The last seconds of an episode that fell. Every array has a value for each of their rows.

    A vector on the floor is the complex number x + iy, so that a turn is a product. Dividing one by `usual_heading`
    gives it as the walker saw it before the fall: the real part is forward and the imaginary part is to the left.
    """

    def __init__(self, rows: pd.DataFrame, metadata: Mapping[str, Any]) -> None:
        self.rows = rows
        self.metadata = metadata
        self.time = rows["time"].to_numpy(float)
        self.window_start = int(np.searchsorted(self.time, self.time[-1] - CAUSE_WINDOW_S))
        """The first row in which a cause is looked for."""
        above_tread = self._column("pelvis.z") - np.minimum(self._column("foot.z_l"), self._column("foot.z_r"))
        self.height = max((above_tread if "course" in metadata else self._column("pelvis.z")).max(), LEAST_HEIGHT_M)
        self.froude_speed = np.sqrt(GRAVITY * self.height)
        self.weight = metadata["mass_kg"] * GRAVITY * (1 - metadata.get("support", 0))
        """What the feet carry, in N: the weight less what a harness lifts."""
        self.centre_of_mass = self._vector("com.x", "com.y")
        self.feet = {side: self._vector(f"foot.x_{side}", f"foot.y_{side}") for side in SIDES}
        self.load = {side: self._column(f"grf.vertical_{side}") / self.weight for side in SIDES}
        self.heading = np.exp(1j * np.radians(self._column("heading.pelvis")))
        """The unit vector in which the pelvis faces."""
        self.usual_heading = np.exp(1j * np.angle(self._usual(self.heading)))
        self.lean = self._column("lean.forward") - 1j * self._column("lean.right")
        """The trunk's lean in degrees, forward and to the left."""

    def diagnose(self) -> _Diagnosis:
        """Return the diagnosis, whose cause is the earliest mishap. With none, balance was lost at the very end."""
        at_the_end = _Mishap(len(self.time) - 1, "lost_balance")
        mishaps = [*self._trips(), *self._buckles(), *self._topples(), at_the_end]
        first = min(mishaps, key=lambda mishap: mishap.row)
        onset_s = self.time[first.row]
        push = np.hypot(self._column("push.x"), self._column("push.y"))
        return _Diagnosis(
            onset_s=onset_s,
            direction=self._direction(),
            cause=first.cause,
            side=SIDES.get(first.side, ""),
            joint=first.joint,
            pushed=bool(push[self.time > self.time[-1] - PUSH_RECOVERY_S].any()),
            at_limit=self._groups_at_limit(onset_s),
        )

    def _trips(self) -> Iterator[_Mishap]:
        """Yield a trip for each foot that the floor held back on its way forward, before it had passed the body.

        A foot that pushes off is behind too, but the floor drives it on. One that lands is held back, but is ahead.
        """
        for side, foot in self.feet.items():
            force = self._vector(f"grf.forward_{side}", f"grf.lateral_{side}")
            braking = -self._forward_part(force) / self.weight
            behind = self._forward_part(foot - self.centre_of_mass) < 0
            behind |= self.metadata.get("activity") == "stairs_up"  # an edge catches a foot that is ahead too
            swinging = self._forward_part(self._velocity(foot)) > SWINGING_SPEED * self.froude_speed
            caught = behind & swinging & (braking > 0) & (self.load[side] > TOUCHING_LOAD)
            caught[: self.window_start] = False
            impulse = np.cumsum(np.where(caught, braking, 0)) * GRAVITY / self.metadata["rate"] / self.froude_speed
            row = self._first_row(impulse > TRIPPING_IMPULSE)
            if row is not None:
                yield _Mishap(row, "tripped", side)

    def _buckles(self) -> Iterator[_Mishap]:
        """Yield a buckle for each knee or ankle that folded unusually far while its leg bore the more weight."""
        # Under a body in free fall no leg bears much, so touching the floor is then enough.
        sinking = self._velocity(self._column("pelvis.z")) < -SINKING_SPEED * self.froude_speed
        least_load = np.where(sinking, TOUCHING_LOAD, BEARING_LOAD)
        folding_rows = round(FOLDING_S * self.metadata["rate"])
        for side in SIDES:
            bearing = (self.load[side] > least_load) & (self.load[side] > self.load[OTHER_SIDE[side]])
            knee = self._joint_angle(f"knee_angle_{side}")
            ankle = self._joint_angle(f"ankle_angle_{side}")
            knee_yielded = knee - self._least_in_stance(knee, side) > KNEE_YIELD_DEG
            folded_by_joint = {
                "knee": self._folded_too_far(knee, KNEE_LIMIT_DEG, bearing) & knee_yielded,
                "ankle": self._folded_too_far(ankle, ANKLE_LIMIT_DEG, bearing),
            }
            for joint, folded in folded_by_joint.items():
                row = self._first_row(bearing & folded)
                if row is not None:
                    yield _Mishap(max(row - folding_rows, 0), "buckled", side, joint)

    def _joint_angle(self, coordinate: str) -> np.ndarray:
        """Return a joint's angle in degrees. A clip or a course may squat, so there it is the excess over that."""
        angle = self._column(f"angle.{coordinate}")
        if self.metadata.get("cyclic", True) and "course" not in self.metadata:
            return angle
        return angle - self._column(f"reference.{coordinate}")

    def _least_in_stance(self, angle: np.ndarray, side: str) -> np.ndarray:
        """Return, for each row, the least that an angle has been since that side's foot was last off the floor."""
        bounce_rows = 1 + round(LONGEST_BOUNCE_S * self.metadata["rate"])
        on_floor = pd.Series(self.load[side]).rolling(bounce_rows, min_periods=1).max().to_numpy() > TOUCHING_LOAD
        stance_numbers = np.cumsum(~on_floor)
        return pd.Series(angle).groupby(stance_numbers).cummin().to_numpy()

    def _folded_too_far(self, angle: np.ndarray, limit_deg: float, bearing: np.ndarray) -> np.ndarray:
        """Return the rows in which an angle is past both its limit and what this walker usually reaches under load."""
        earlier = slice(self.window_start)
        usual_peak = angle[earlier][bearing[earlier]].max(initial=-np.inf)
        return angle > max(limit_deg, usual_peak + BEYOND_USUAL_DEG)

    def _topples(self) -> Iterator[_Mishap]:
        """Yield a loss of balance if the trunk tipped, the pelvis spun or the body left its feet.

        A trip or a buckle that comes after that only follows from it. A clip may do any of these on purpose.
        """
        if not self.metadata.get("cyclic", True):
            return
        tipped = np.abs(self.lean - self._usual(self.lean)) > TOPPLING_DEG
        spun = np.abs(np.angle(self.heading / self.usual_heading, deg=True)) > SPINNING_DEG

        # The extrapolated centre of mass is where a foot would have to be to stop the body.
        extrapolated = self.centre_of_mass + self._velocity(self.centre_of_mass) * np.sqrt(self.height / GRAVITY)
        offsets = self._offsets_from_feet(extrapolated)
        left_of_both = offsets.imag.min(0)
        right_of_both = -offsets.imag.max(0)
        behind_both = -offsets.real.max(0)
        beyond_feet = np.max([left_of_both, right_of_both, behind_both], axis=0) > BEYOND_FEET
        # In any walk the extrapolated centre is ahead of both feet, so forward it is the centre itself that tells.
        ahead_of_feet = self._offsets_from_feet(self.centre_of_mass).real.min(0) > AHEAD_OF_FEET

        row = self._first_row(tipped | spun | beyond_feet | ahead_of_feet)
        if row is not None:
            yield _Mishap(row, "lost_balance")

    def _offsets_from_feet(self, position: np.ndarray) -> np.ndarray:
        """Return a position from each foot, in pelvis heights and in the walker's axes, with shape (2, rows)."""
        feet = np.array(list(self.feet.values()))
        return (position - feet) / self.usual_heading / self.height

    def _direction(self) -> str:
        """Return where the upper body ends up from between the feet, seen as the walker faced before the fall."""
        between_feet = np.mean([foot[-1] for foot in self.feet.values()])
        # The shoulders are taken to be half the pelvis's height above the centre of mass.
        shoulders = self.centre_of_mass[-1] + self.height / 2 * self.heading[-1] * self.lean[-1] * np.pi / 180
        quarter_turns = round(np.angle((shoulders - between_feet) / self.usual_heading, deg=True) / 90)
        return DIRECTIONS[quarter_turns % len(DIRECTIONS)]

    def _groups_at_limit(self, onset_s: float) -> tuple[str, ...]:
        """Return the groups with no strength at all, which record no activation, and then the longest strained."""
        strengths = self.metadata.get("f0", {})
        paralysed = [
            group
            for group, muscles in self.metadata.get("groups", {}).items()
            if muscles and all(strengths.get(muscle) == 0 for muscle in muscles)
        ]
        near_onset = (self.time >= onset_s - BEFORE_ONSET_S) & (self.time <= onset_s + AFTER_ONSET_S)
        seconds_at_limit = {
            group: (self._column(f"group.{group}")[near_onset] >= LIMIT_ACTIVATION).sum() / self.metadata["rate"]
            for group in names_under(self.rows, "group")
        }
        strained = [group for group, seconds in seconds_at_limit.items() if seconds >= LIMIT_DURATION_S]
        strained.sort(key=lambda group: -seconds_at_limit[group])
        return (*paralysed, *strained)

    def _column(self, name: str) -> np.ndarray:
        """Return a column's values, or zeros if it was not recorded."""
        return self.rows[name].to_numpy(float) if name in self.rows else np.zeros(len(self.time))

    def _vector(self, x_column: str, y_column: str) -> np.ndarray:
        return self._column(x_column) + 1j * self._column(y_column)

    def _forward_part(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors / self.usual_heading).real

    def _usual(self, values: np.ndarray) -> complex:
        """Return the mean before the cause's window, or the first value if the episode is no longer than that."""
        return values[: max(self.window_start, 1)].mean()

    def _velocity(self, positions: np.ndarray) -> np.ndarray:
        return np.gradient(positions, self.time) if len(positions) > 1 else np.zeros_like(positions)

    def _first_row(self, happening: np.ndarray) -> int | None:
        """Return the first row of the cause's window at which a condition holds, or None if it never does."""
        rows = np.flatnonzero(happening[self.window_start :])
        return self.window_start + int(rows[0]) if len(rows) else None
