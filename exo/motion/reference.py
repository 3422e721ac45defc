"""The reference: a motion that has been fitted to one walker's body, for that walker to imitate.

A reference is either a cycle, which is one stride that repeats, or a clip, which is played once. A cycle may also hold
several gaits: versions of itself with different stride lengths, which are blended to give a walk at any speed. The
reference of stairs or of a chair holds courses instead: clips that each have their own ground, and are never blended.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from exo.errors import ExoError
from exo.files import read_json, write_file
from exo.motion.ground import LEVEL, Ground
from exo.motion.kernels import interpolate

FORMAT = 4
"""The version of the file that `Reference.save` writes."""
GAITS_APART_M = 0.25
"""The difference in stride length between one of a reference's gaits and the next."""
COURSE_STEP_S = 0.025
"""The time from one frame of a course to the next."""


@dataclass(frozen=True)
class Frames:
    """The state of a reference at several instants. Each array has a row an instant. Axes are forward, left and up."""

    position: np.ndarray
    """The pelvis's position in metres: 3 columns."""
    orientation: np.ndarray
    """The pelvis's quaternion (w, x, y, z). Its sign never jumps between neighbouring frames."""
    angles: np.ndarray
    """The joint angles in radians: a column for each of the body's coordinates."""
    velocity: np.ndarray
    """The pelvis's velocity in m/s: 3 columns."""
    spin: np.ndarray
    """The pelvis's angular velocity in its own frame, in rad/s: 3 columns."""
    speeds: np.ndarray
    """The joints' angular velocities in rad/s, in the order of `angles`."""
    feet: np.ndarray
    """Each ankle's position less the pelvis's, in metres: 3 columns for the right, then 3 for the left."""
    contacts: np.ndarray
    """1 where a foot is on the floor and 0 where it is not: a column for the right, then one for the left."""

    def looped(self, stride_m: float) -> "Frames":
        """Return this cycle with its first frame repeated at the end, at the forward position `stride_m`."""
        frames = Frames(*(np.vstack([rows, rows[:1]]) for rows in vars(self).values()))
        frames.position[-1, 0] = stride_m
        return frames


@dataclass(frozen=True)
class Course:
    """One way through a flight of stairs or a rise from a chair, with the ground that it is tied to."""

    frames: Frames
    """`COURSE_STEP_S` apart. Their positions are in the ground's own axes."""
    moments: np.ndarray
    """(frame, coordinate): the moments that the motion asks of the muscles, in Nm."""
    ground: Ground
    steady_s: tuple[float, float]
    """The start and the end of the part that is measured: whole strides in mid-flight, or the rise itself."""
    arrives_s: float
    """From this time on, the walker must be standing at the end."""
    settings: dict[str, Any]
    """Those of the task that shaped it, such as `riser`, by name."""

    @property
    def duration(self) -> float:
        """The seconds that it lasts."""
        return (len(self.moments) - 1) * COURSE_STEP_S

    @property
    def steady_velocity(self) -> np.ndarray:
        """The pelvis's mean velocity over the part that is measured, in m/s forward, left and up."""
        first, last = (round(seconds / COURSE_STEP_S) for seconds in self.steady_s)
        return (self.frames.position[last] - self.frames.position[first]) / ((last - first) * COURSE_STEP_S)

    def held_for(self, count: int) -> tuple[Frames, np.ndarray]:
        """Return its frames and its moments, with the last of each repeated until there are `count`."""
        rows = np.minimum(np.arange(count), len(self.moments) - 1)
        return Frames(*(values[rows] for values in vars(self.frames).values())), self.moments[rows]


@dataclass(frozen=True)
class Reference:
    """A motion fitted to a body, which can be sampled at any time."""

    frames: Frames
    """Evenly spaced from time 0 to `duration`, both included. A cycle's last frame is its first, one stride on."""
    duration: float
    """The seconds that one cycle, or the whole clip, lasts."""
    cyclic: bool
    """True for a cycle, which repeats, and False for a clip, which is played once."""
    gaits: tuple[Frames, ...] = ()
    """For a walk at any speed, the same cycle with strides of 0, `GAITS_APART_M`, twice that, and so on."""
    size: float = 1.0
    """The factor by which those strides are scaled, for a body that is larger or smaller than the standard one."""
    hills: tuple[tuple[Frames, ...], ...] = ()
    """The `gaits` again, up a slope of `HILL_DEG` and then down one, in the floor's axes. It is empty if the walker has
    to make the best of the level ones there."""
    moments: np.ndarray | None = None
    """(gait, frame, coordinate): the moments in Nm that people's muscles give in each of the `gaits`, if known."""
    least_cadence: float = 0.0
    """The fewest steps a minute of any of the `gaits`, for a body of the standard size."""
    closing_m_s: float = 0.0
    """The speed of the short steps by which a walker of that size stops, or regains its balance. At 0 it takes none."""
    control: "Reference | None" = None
    """If this is a patient's own gait: a normal walk at the same speed, for the healthy control."""
    measured: dict[str, np.ndarray] = field(default_factory=dict)
    """If so, their curves as they were measured, each from 0 to 100% of one leg's cycle. The names are such as
    `angle.knee_angle_l` in degrees, `angle.pelvis_tilt_l` over the left leg's cycle, and `moment.knee_angle_l` in
    Nm/kg."""
    courses: tuple[Course, ...] = ()
    """On stairs or at a chair, the ways through. They take the place of `gaits`, and `frames` is the first."""
    own_courses: int = 0
    """How many of the first of those are the task's own. Only varied episodes of a training draw the others."""

    @classmethod
    def of_courses(cls, courses: Sequence[Course], own_courses: int = 1) -> "Reference":
        """Return the reference that holds these courses, and lasts as long as the longest."""
        count = max(len(course.moments) for course in courses)
        frames, moments = zip(*(course.held_for(count) for course in courses), strict=True)
        duration = (count - 1) * COURSE_STEP_S
        return cls(
            frames[0], duration, False, moments=np.array(moments), courses=tuple(courses), own_courses=own_courses
        )

    @property
    def ground(self) -> Ground:
        """What the motion is on. Every course has as many slabs as this first one."""
        return self.courses[0].ground if self.courses else LEVEL

    @cached_property
    def versions(self) -> tuple[Frames, ...]:
        """The frames of each gait or each course, or else just `frames`."""
        return (
            self.gaits
            or tuple(course.held_for(len(self.frames.angles))[0] for course in self.courses)
            or (self.frames,)
        )

    @cached_property
    def stride(self) -> np.ndarray:
        """Return the pelvis's travel from the first frame to the last, in metres forward, left and up."""
        return self.frames.position[-1] - self.frames.position[0]

    @property
    def speed(self) -> float:
        """Return the mean forward speed in m/s. A course's is that of its steady part."""
        if self.courses:
            return float(self.courses[0].steady_velocity[0])
        return float(self.stride[0] / self.duration)

    @property
    def flight(self) -> float:
        """Return the share of the time in which no foot is on the floor."""
        return float((self.frames.contacts.max(axis=1) == 0).mean())

    def followed_in(self, condition: str) -> "Reference":
        """Return the motion that a condition follows. The healthy control does not follow a patient's own gait."""
        return self.control if condition == "healthy" and self.control else self

    def playable(self, seconds: float) -> float:
        """Return how long an episode of these `seconds` lasts: no longer than a clip, and the whole of a course."""
        if self.courses:
            return self.duration
        return seconds if self.cyclic else min(seconds, self.duration)

    def phase(self, time: np.ndarray) -> np.ndarray:
        """Return how far through the cycle or the clip each time in seconds is, from 0 to 1."""
        if self.cyclic:
            return time / self.duration % 1
        return np.clip(time / self.duration, 0, 1)

    def at(
        self,
        time: np.ndarray,
        tempo: np.ndarray | None = None,
        gait: np.ndarray | None = None,
        stature: np.ndarray | None = None,
        slope_deg: np.ndarray | None = None,
    ) -> Frames:
        """Return read-only frames at the given times. A cycle repeats for ever, and a clip holds its last frame.

        Args:
            time: Seconds from the start, of shape (n,).
            tempo: For each time, a factor on all the velocities.
            gait: For each time, a fractional index among `versions`. The default is the one that is like `frames`.
            stature: For each time, a factor on all the lengths.
            slope_deg: For each time, the uphill slope. The default is the level.
        """
        columns = self._field_columns
        rows = self._interpolated(self._whole_table, time, gait, slope_deg, columns["position"].stop)
        if tempo is not None:
            velocities = slice(columns["velocity"].start, columns["speeds"].stop)  # `spin` lies between them
            rows[:, velocities] *= tempo[:, None]
        if stature is not None:
            for name in ("position", "velocity", "feet"):
                rows[:, columns[name]] *= stature[:, None]
        rows.setflags(write=False)
        return Frames(*(rows[:, field_columns] for field_columns in columns.values()))

    def angles_at(
        self, time: np.ndarray, gait: np.ndarray | None = None, slope_deg: np.ndarray | None = None
    ) -> np.ndarray:
        """Return only the joint angles that `at` would give, which is quicker: radians of shape (time, coordinate)."""
        return self._interpolated(self._angle_table, time, gait, slope_deg, 0)

    def table_of(self, *fields: str) -> np.ndarray:
        """Return the named fields of `Frames` side by side, as an array of shape (ground, gait, frame, column)."""
        tables = []
        for gaits in (self.versions, *self.hills):
            tables.append([np.hstack([getattr(frames, name) for name in fields]) for frames in gaits])
        return np.array(tables)

    def _interpolated(
        self, table: np.ndarray, time: np.ndarray, gait: np.ndarray | None, slope_deg: np.ndarray | None, positions: int
    ) -> np.ndarray:
        """Return a table's rows as `at` describes them. Its first so many columns are `positions`."""
        own_gait = 0 if self.courses else self.stride[0] / GAITS_APART_M / self.size
        gait = np.full(len(time), own_gait if gait is None else gait, float)
        slope_deg = np.full(len(time), 0 if slope_deg is None else slope_deg, float)
        return interpolate(table, time / self.duration, self.cyclic, gait, slope_deg, positions)

    @cached_property
    def _angle_table(self) -> np.ndarray:
        return self.table_of("angles")

    @cached_property
    def _whole_table(self) -> np.ndarray:
        return self.table_of(*self._field_columns)

    @cached_property
    def _field_columns(self) -> dict[str, slice]:
        """Return the columns of `_whole_table` that each field of `Frames` fills."""
        columns = {}
        start = 0
        for name, rows in vars(self.frames).items():
            columns[name] = slice(start, start + rows.shape[1])
            start += rows.shape[1]
        return columns

    def save(self, path: Path) -> None:
        """Write the reference to a JSON file."""
        write_file(path, json.dumps({"format": FORMAT} | self._as_json(), default=np.ndarray.tolist))

    @classmethod
    def load(cls, path: Path) -> "Reference":
        """Return the reference that `save` wrote to `path`. The file need not have any field with a default."""
        stored = read_json(path, FORMAT)
        try:
            return cls._from_json(stored)
        except (KeyError, TypeError, ValueError) as error:
            raise ExoError(f"{path} is damaged: {error!r}.") from error

    def _as_json(self) -> dict[str, Any]:
        if self.courses:
            courses = [
                vars(course) | {"frames": vars(course.frames), "ground": vars(course.ground)} for course in self.courses
            ]
            return {"courses": courses, "own_courses": self.own_courses}
        stored = {
            "duration": self.duration,
            "cyclic": self.cyclic,
            "size": self.size,
            "frames": vars(self.frames),
            "gaits": [vars(gait) for gait in self.gaits],
            "moments": self.moments,
            "slowest": {"least_cadence": self.least_cadence, "closing_m_s": self.closing_m_s},
            "hills": [[vars(gait) for gait in gaits] for gaits in self.hills],
        }
        if self.control:
            stored |= {"control": self.control._as_json(), "measured": self.measured}
        return stored

    @classmethod
    def _from_json(cls, stored: dict[str, Any]) -> "Reference":
        if "courses" in stored:
            return cls.of_courses([_course_from_json(course) for course in stored["courses"]], stored["own_courses"])
        return cls(
            frames=_frames_from_json(stored["frames"]),
            duration=stored["duration"],
            cyclic=stored["cyclic"],
            gaits=tuple(map(_frames_from_json, stored.get("gaits", ()))),
            size=stored.get("size", 1.0),
            hills=tuple(tuple(map(_frames_from_json, hill)) for hill in stored.get("hills", ())),
            moments=np.array(stored["moments"], float) if stored.get("moments") else None,
            control=cls._from_json(stored["control"]) if "control" in stored else None,
            measured={name: np.array(curve, float) for name, curve in stored.get("measured", {}).items()},
            **stored.get("slowest", {}),
        )


def _frames_from_json(fields: dict[str, list]) -> Frames:
    return Frames(**{name: np.array(rows, float) for name, rows in fields.items()})


def _course_from_json(stored: dict[str, Any]) -> Course:
    ground = Ground(np.array(stored["ground"]["slabs"], float), stored["ground"]["has_seat"])
    frames, moments = _frames_from_json(stored["frames"]), np.array(stored["moments"], float)
    start_s, end_s = stored["steady_s"]
    return Course(frames, moments, ground, (start_s, end_s), stored["arrives_s"], stored["settings"])
