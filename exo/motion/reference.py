"""The reference motion that a walker imitates, retargeted to its body."""

import json
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np

from exo.errors import ExoError
from exo.files import read_json, write_file
from exo.motion.kernels import interpolate

FORMAT = 2
GAITS_APART_M = 0.25


@dataclass(frozen=True)
class Frames:
    """Instants of a reference, a row each. Metres, radians and seconds; forward, left, up; right side first."""

    position: np.ndarray
    orientation: np.ndarray
    """The pelvis's quaternion. Its sign never jumps between neighbouring frames."""
    angles: np.ndarray
    velocity: np.ndarray
    spin: np.ndarray
    """The pelvis's angular velocity, in its own frame."""
    speeds: np.ndarray
    feet: np.ndarray
    """Each ankle less the pelvis: x, y, z of the right, then of the left."""
    contacts: np.ndarray
    """1 where a foot is on the floor."""


@dataclass(frozen=True)
class Reference:
    frames: Frames
    """Evenly spaced from 0 to `duration`, both included. A cycle's last frame is its first, one stride on."""
    duration: float
    cyclic: bool
    gaits: tuple[Frames, ...] = ()
    """For a walk at any speed: the same cycle with strides of 0, `GAITS_APART_M` and so on."""
    size: float = 1.0
    """Multiplies those strides, for a body that was scaled."""

    @cached_property
    def stride(self) -> np.ndarray:
        """How far the pelvis travels from the first frame to the last."""
        return self.frames.position[-1] - self.frames.position[0]

    @property
    def speed(self) -> float:
        return float(self.stride[0] / self.duration)

    @property
    def flight(self) -> float:
        """The share of its time with no foot on the floor."""
        return float((self.frames.contacts.max(axis=1) == 0).mean())

    def playable(self, seconds: float) -> float:
        """As much of this time as the motion lasts."""
        return seconds if self.cyclic else min(seconds, self.duration)

    def phase(self, time: np.ndarray) -> np.ndarray:
        return time / self.duration % 1 if self.cyclic else np.clip(time / self.duration, 0, 1)

    def at(
        self,
        time: np.ndarray,
        tempo: np.ndarray | None = None,
        gait: np.ndarray | None = None,
        stature: np.ndarray | None = None,
    ) -> Frames:
        """A cycle repeats for ever. A clip holds its last frame. `tempo` multiplies each row's speeds.

        `gait` is each row's place among `gaits`; unset, it is that of `frames`. `stature` multiplies its lengths.
        """
        table, columns = self._table
        rows = interpolate(table, time / self.duration, self.cyclic, self._gait(gait, len(time)), 3)
        if tempo is not None:
            rows[:, columns["velocity"].start : columns["speeds"].stop] *= tempo[:, None]
        if stature is not None:
            for name in ("position", "velocity", "feet"):
                rows[:, columns[name]] *= stature[:, None]
        rows.setflags(write=False)
        return Frames(*(rows[:, column] for column in columns.values()))

    def angles_at(self, time: np.ndarray, gait: np.ndarray | None = None) -> np.ndarray:
        """Quicker than `at`."""
        return interpolate(self._angles, time / self.duration, self.cyclic, self._gait(gait, len(time)), 0)

    def table_of(self, *parts: str) -> np.ndarray:
        """(gait, frame, column): these fields of `Frames`, side by side."""
        return np.array([np.hstack([vars(own)[part] for part in parts]) for own in self.gaits or [self.frames]])

    def _gait(self, given: np.ndarray | None, count: int) -> np.ndarray:
        return np.full(count, self.stride[0] / GAITS_APART_M / self.size) if given is None else np.array(given, float)

    @cached_property
    def _angles(self) -> np.ndarray:
        return self.table_of("angles")

    @cached_property
    def _table(self) -> tuple[np.ndarray, dict[str, slice]]:
        edges = accumulate((part.shape[1] for part in vars(self.frames).values()), initial=0)
        columns = {name: slice(*ends) for name, ends in zip(vars(self.frames), pairwise(edges), strict=True)}
        return self.table_of(*columns), columns

    def save(self, path: Path) -> None:
        head = {"format": FORMAT, "duration": self.duration, "cyclic": self.cyclic, "size": self.size}
        tables = {"frames": vars(self.frames), "gaits": list(map(vars, self.gaits))}
        write_file(path, json.dumps(head | tables, default=np.ndarray.tolist))

    @classmethod
    def load(cls, path: Path) -> "Reference":
        stored = read_json(path, FORMAT)
        try:
            tables = stored["frames"], *stored.get("gaits", ())
            frames, *gaits = (Frames(**{name: np.array(rows, float) for name, rows in own.items()}) for own in tables)
            return cls(frames, stored["duration"], stored["cyclic"], tuple(gaits), stored.get("size", 1.0))
        except (KeyError, TypeError, ValueError) as error:
            raise ExoError(f"{path} is damaged: {error!r}.") from error
