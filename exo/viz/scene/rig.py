"""Tubes that move with a skeleton's segments."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from exo.body.body import Body

ADULT_LEG_M = 0.804
"""From hip to ankle. Shapes are written for this size, and scaled to the body's."""
Colour = tuple[int, int, int]


class Skeleton:
    """A point on it is a weighted sum of the segments' placements, (segment, 4), so points can be mixed linearly."""

    def __init__(self, body: Body) -> None:
        self.model = mujoco.MjModel.from_xml_string(body.skeleton)
        self.segments = [self.model.body(index).name for index in range(1, self.model.nbody)]
        upright = np.r_[0, 0, 0, 1, np.zeros(self.model.nq - 4)]
        self.origins = dict(zip(self.segments, self.place([upright])[0, :, 3], strict=True))
        self.scale = float(np.linalg.norm(self.origins["thigh_r"] - self.origins["foot_r"])) / ADULT_LEG_M
        self.hips = (self.origins["thigh_r"] + self.origins["thigh_l"]) / 2
        self.trunk = [name for name in self.segments if not name.endswith(("_l", "_r"))][-1]
        """The segment that carries the chest: the pelvis, unless the back has a joint."""

    def place(self, poses: Iterable[ArrayLike]) -> np.ndarray:
        """For each `qpos`, each segment's three axes and then its origin: (pose, segment, 4, 3)."""
        data, placements = mujoco.MjData(self.model), []
        for pose in poses:
            data.qpos[:] = pose
            mujoco.mj_kinematics(self.model, data)
            axes = data.xmat[1:].reshape(-1, 3, 3).transpose(0, 2, 1)
            placements.append(np.concatenate([axes, data.xpos[1:, None]], axis=1))
        return np.array(placements)

    def fix(self, segment: str, position: np.ndarray) -> np.ndarray:
        """The point of this segment that is at `position` when the body stands straight."""
        point = np.zeros((len(self.segments), 4))
        point[self.segments.index(segment)] = [*(position - self.origins[segment]), 1]
        return point

    def on_trunk(self, forward: float, left: float, up: float, segment: str | None = None) -> np.ndarray:
        """Measured from between the hips."""
        return self.fix(segment or self.trunk, self.hips + self.scale * np.array([forward, left, up]))


@dataclass(frozen=True)
class Leg:
    """Each method gives a point measured from a joint: forward, outward and up."""

    skeleton: Skeleton
    side: str

    def hip(self, forward: float, out: float, up: float, on: str = "thigh") -> np.ndarray:
        return self._near("thigh", on, forward, out, up)

    def knee(self, forward: float, out: float, up: float, on: str = "shank") -> np.ndarray:
        return self._near("shank", on, forward, out, up)

    def ankle(self, forward: float, out: float, up: float, on: str = "foot") -> np.ndarray:
        return self._near("foot", on, forward, out, up)

    def patella(self, forward: float, up: float) -> np.ndarray:
        """From the knee, and turning half as far as it bends."""
        return (self.knee(forward, 0, up, "thigh") + self.knee(forward, 0, up)) / 2

    def _near(self, origin: str, on: str, forward: float, out: float, up: float) -> np.ndarray:
        offset = self.skeleton.scale * np.array([forward, out if self.side == "l" else -out, up])
        segment = on if on == "pelvis" else f"{on}_{self.side}"
        return self.skeleton.fix(segment, self.skeleton.origins[f"{origin}_{self.side}"] + offset)


@dataclass(frozen=True)
class Tube:
    points: Sequence[np.ndarray] | np.ndarray
    radii: float | list[float] | np.ndarray
    """One, or one for each point."""
    colour: Colour
    muscle: int = -1
    flesh: float | np.ndarray = 0.0
    """How far each point takes the colour of its muscle's activation."""


@dataclass(frozen=True)
class Rig:
    """Tubes end to end, a row a point."""

    weights: np.ndarray
    radii: np.ndarray
    colours: np.ndarray
    muscles: np.ndarray
    flesh: np.ndarray
    joined: np.ndarray
    """Whether the tube goes on to the next point."""

    @classmethod
    def of(cls, tubes: Iterable[Tube], scale: float) -> "Rig":
        rows = []
        for tube in tubes:
            each = np.ones(len(tube.points))
            weights, joined = np.reshape(tube.points, (len(each), -1)), each.cumsum() < len(each)
            colours, muscles = np.outer(each, tube.colour), np.full(len(each), tube.muscle)
            rows.append((weights, each * tube.radii * scale, colours, muscles, each * tube.flesh, joined))
        return cls(*(np.concatenate(column) for column in zip(*rows, strict=True)))

    def points(self, placement: np.ndarray) -> np.ndarray:
        return self.weights @ placement.reshape(-1, 3)


def rounded(points: Sequence[np.ndarray], passes: int = 2) -> np.ndarray:
    """A smooth line from the first point to the last, by Chaikin's (1974) corner cutting."""
    line = np.array(points)
    for _ in range(passes):
        cuts = np.stack([0.75 * line[:-1] + 0.25 * line[1:], 0.25 * line[:-1] + 0.75 * line[1:]], axis=1)
        line = np.concatenate([line[:1], cuts.reshape(-1, *line.shape[1:])[1:-1], line[-1:]])
    return line


def ellipse(first: float, second: float, count: int = 17) -> list[tuple[float, float]]:
    """Once round, for these two radii."""
    return [(first * np.cos(angle), second * np.sin(angle)) for angle in np.linspace(0, 2 * np.pi, count)]
