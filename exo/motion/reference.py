"""The reference motion that a walker imitates, retargeted to its body."""

import json
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np

from exo.compiled import compiled
from exo.errors import ExoError
from exo.files import read_json, write_file

FORMAT = 1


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

    @cached_property
    def stride(self) -> np.ndarray:
        """How far the pelvis travels from the first frame to the last."""
        return self.frames.position[-1] - self.frames.position[0]

    @property
    def speed(self) -> float:
        return float(self.stride[0] / self.duration)

    def playable(self, seconds: float) -> float:
        """As much of this time as the motion lasts."""
        return seconds if self.cyclic else min(seconds, self.duration)

    def phase(self, time: np.ndarray) -> np.ndarray:
        return time / self.duration % 1 if self.cyclic else np.clip(time / self.duration, 0, 1)

    def at(self, time: np.ndarray) -> Frames:
        """A cycle repeats for ever. A clip holds its last frame."""
        table, columns = self._table
        rows = _interpolate(table, time / self.duration, self.cyclic)
        return Frames(*(rows[:, column] for column in columns))

    @cached_property
    def _table(self) -> tuple[np.ndarray, list[slice]]:
        parts = list(vars(self.frames).values())
        edges = accumulate((part.shape[1] for part in parts), initial=0)
        return np.ascontiguousarray(np.hstack(parts)), [slice(*ends) for ends in pairwise(edges)]

    def save(self, path: Path) -> None:
        head = {"format": FORMAT, "duration": self.duration, "cyclic": self.cyclic}
        write_file(path, json.dumps(head | {"frames": vars(self.frames)}, default=np.ndarray.tolist))

    @classmethod
    def load(cls, path: Path) -> "Reference":
        stored = read_json(path, FORMAT)
        try:
            frames = Frames(**{name: np.array(rows, float) for name, rows in stored["frames"].items()})
            return cls(frames, stored["duration"], stored["cyclic"])
        except (KeyError, TypeError, ValueError) as error:
            raise ExoError(f"{path} is damaged: {error!r}.") from error


@compiled
def _interpolate(table: np.ndarray, laps: np.ndarray, cyclic: bool) -> np.ndarray:
    """Rows of a table that spans one lap. Its first three columns are a position, which each lap carries on."""
    rows, last = np.empty((len(laps), table.shape[1])), len(table) - 1
    for row in range(len(laps)):
        whole = np.floor(laps[row]) if cyclic else 0.0
        place = min(laps[row] - whole, 1.0) * last if laps[row] > whole else 0.0
        index = min(int(place), last - 1)
        before, after = table[index], table[index + 1]
        for column in range(table.shape[1]):
            rows[row, column] = before[column] + (place - index) * (after[column] - before[column])
        for axis in range(3):
            rows[row, axis] += whole * (table[last, axis] - table[0, axis])
    return rows
