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

    def at(self, time: np.ndarray, tempo: np.ndarray | None = None) -> Frames:
        """A cycle repeats for ever. A clip holds its last frame. `tempo` multiplies each row's speeds."""
        table, columns = self._table
        rows = interpolate(table, time / self.duration, self.cyclic, 3)
        if tempo is not None:
            rows[:, columns["velocity"].start : columns["speeds"].stop] *= tempo[:, None]
        rows.setflags(write=False)
        return Frames(*(rows[:, column] for column in columns.values()))

    def angles_at(self, time: np.ndarray) -> np.ndarray:
        """Quicker than `at`."""
        return interpolate(self._angles, time / self.duration, self.cyclic, 0)

    @cached_property
    def _angles(self) -> np.ndarray:
        return np.ascontiguousarray(self.frames.angles)

    @cached_property
    def _table(self) -> tuple[np.ndarray, dict[str, slice]]:
        parts = list(vars(self.frames).values())
        edges = accumulate((part.shape[1] for part in parts), initial=0)
        columns = {name: slice(*ends) for name, ends in zip(vars(self.frames), pairwise(edges), strict=True)}
        return np.ascontiguousarray(np.hstack(parts)), columns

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
