"""Attach tubes to a skeleton, so that they move with its segments.

A *placement* says where the segments are in one pose. It has the shape (segments, 4, 3), and holds each segment's three
axes and then its origin, in the world's frame.

An *anchor* is a point that moves with the skeleton. It has the shape (segments, 4), and holds a weight for each vector
of a placement. The weighted sum of those vectors is the point's position in that pose. Anchors can be averaged like
positions: the mean of one on the thigh and one on the shank stays halfway between the two, however the knee bends.

Lengths are in metres, for an adult of `ADULT_LEG_M`, unless a docstring says otherwise.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from exo.body.body import Body

ADULT_LEG_M = 0.804
"""The distance from hip to ankle that all shapes are written for. They are scaled to the body that is drawn."""
NO_MUSCLE = -1
"""The muscle index of a tube that is not a muscle."""
Colour = tuple[int, int, int]
"""Red, green and blue, each from 0 to 255."""


class Skeleton:
    """A body's segments and joints, which give the placement for a pose and the anchor for a point.

    Attributes:
        model: The MuJoCo model of the skeleton.
        segments: The names of the segments, in the order of a placement.
        origins: Each segment's origin in the body's true metres, when it stands straight with its pelvis at zero.
        scale: The length of the body's leg, as a multiple of `ADULT_LEG_M`.
        hips: The point midway between the hip joints, in the same frame as `origins`.
        trunk: The name of the segment that carries the chest. It is the pelvis, unless the back has a joint.
    """

    def __init__(self, body: Body) -> None:
        """Compile the body's skeleton, and measure it as it stands straight."""
        self.model = mujoco.MjModel.from_xml_string(body.skeleton)
        self.segments = [self.model.body(index).name for index in range(1, self.model.nbody)]  # Body 0 is the world.
        standing = np.zeros(self.model.nq)
        standing[3] = 1  # The pelvis's quaternion is (1, 0, 0, 0).
        [placement] = self.place([standing])
        self.origins = dict(zip(self.segments, placement[:, 3], strict=True))
        self.scale = float(np.linalg.norm(self.origins["thigh_r"] - self.origins["foot_r"])) / ADULT_LEG_M
        self.hips = (self.origins["thigh_r"] + self.origins["thigh_l"]) / 2
        self.trunk = [name for name in self.segments if not name.endswith(("_l", "_r"))][-1]

    def place(self, poses: Iterable[ArrayLike]) -> np.ndarray:
        """Return the placement for each of these MuJoCo `qpos` vectors, as an array of (poses, segments, 4, 3)."""
        data = mujoco.MjData(self.model)
        placements = []
        for qpos in poses:
            data.qpos[:] = qpos
            mujoco.mj_kinematics(self.model, data)
            axes = data.xmat[1:].reshape(-1, 3, 3).transpose(0, 2, 1)
            placements.append(np.concatenate([axes, data.xpos[1:, None]], axis=1))
        return np.array(placements)

    def anchor(self, segment: str, position: np.ndarray) -> np.ndarray:
        """Return the anchor that moves with one segment, and is at `position` in the frame of `origins`."""
        weights = np.zeros((len(self.segments), 4))
        weights[self.segments.index(segment)] = [*(position - self.origins[segment]), 1]
        return weights

    def on_trunk(self, forward: float, left: float, up: float, segment: str | None = None) -> np.ndarray:
        """Return the anchor at this offset from between the hips. It moves with `segment`, or else with the chest."""
        return self.anchor(segment or self.trunk, self.hips + self.scale * np.array([forward, left, up]))


@dataclass(frozen=True)
class Leg:
    """One leg of a skeleton, whose methods make anchors near its joints.

    Each takes an offset from its joint as the body stands straight: `forward`, `out` away from the other leg, and `up`.
    `on` names the segment that the anchor moves with, which is "pelvis", "thigh", "shank" or "foot".
    """

    skeleton: Skeleton
    """The skeleton that the leg belongs to."""
    side: str
    """Which leg it is, `l` or `r`."""

    def hip(self, forward: float, out: float, up: float, on: str = "thigh") -> np.ndarray:
        """Return the anchor at this offset from the hip."""
        return self._from_origin_of("thigh", on, forward, out, up)

    def knee(self, forward: float, out: float, up: float, on: str = "shank") -> np.ndarray:
        """Return the anchor at this offset from the knee."""
        return self._from_origin_of("shank", on, forward, out, up)

    def ankle(self, forward: float, out: float, up: float, on: str = "foot") -> np.ndarray:
        """Return the anchor at this offset from the ankle."""
        return self._from_origin_of("foot", on, forward, out, up)

    def patella(self, forward: float, up: float) -> np.ndarray:
        """Return an anchor at this offset from the knee that turns half as far as the knee bends, as a kneecap does."""
        return (self.knee(forward, 0, up, "thigh") + self.knee(forward, 0, up, "shank")) / 2

    def near(self, joint: str) -> Callable[..., np.ndarray]:
        """Return the method that makes anchors near the joint "hip", "knee" or "ankle"."""
        return {"hip": self.hip, "knee": self.knee, "ankle": self.ankle}[joint]

    def _from_origin_of(self, origin: str, on: str, forward: float, out: float, up: float) -> np.ndarray:
        left = out if self.side == "l" else -out
        offset = self.skeleton.scale * np.array([forward, left, up])
        segment = on if on == "pelvis" else f"{on}_{self.side}"
        return self.skeleton.anchor(segment, self.skeleton.origins[f"{origin}_{self.side}"] + offset)


@dataclass(frozen=True)
class Tube:
    """A line through some anchors, which is drawn with a round cross-section and round ends."""

    anchors: Sequence[np.ndarray] | np.ndarray
    """The points that it runs through, in order."""
    radii: float | list[float] | np.ndarray
    """Its radius, either for the whole tube or at each anchor."""
    colour: Colour
    """Its colour, apart from any tint of a muscle's activation."""
    muscle: int = NO_MUSCLE
    """The index among the body's muscles of the one that it shows."""
    flesh: float | np.ndarray = 0.0
    """How far each anchor takes the colour of the muscle's activation, from 0 for tendon to 1 for the belly."""


@dataclass(frozen=True)
class Rig:
    """Many tubes packed into arrays, with a row for each anchor, so that one matrix product poses them all."""

    weights: np.ndarray
    """Each anchor's weights, of shape (anchors, segments * 4)."""
    radii: np.ndarray
    """The radius at each anchor, in the body's true metres, of shape (anchors,)."""
    colours: np.ndarray
    """The colour at each anchor, of shape (anchors, 3)."""
    muscles: np.ndarray
    """The index of each anchor's muscle, or `NO_MUSCLE`, of shape (anchors,)."""
    flesh: np.ndarray
    """How far each anchor takes the colour of its muscle's activation, from 0 to 1, of shape (anchors,)."""
    joined: np.ndarray
    """Whether each anchor's tube goes on to the next row, of shape (anchors,)."""

    @classmethod
    def from_tubes(cls, tubes: Iterable[Tube], scale: float) -> "Rig":
        """Return the rig of these tubes, with their radii multiplied by the skeleton's `scale`."""
        arrays_of_tubes = []
        for tube in tubes:
            count = len(tube.anchors)
            weights = np.reshape(tube.anchors, (count, -1))
            radii = np.full(count, tube.radii, float) * scale
            colours = np.full((count, 3), tube.colour, float)
            muscles = np.full(count, tube.muscle)
            flesh = np.full(count, tube.flesh, float)
            joined = np.arange(count) < count - 1
            arrays_of_tubes.append((weights, radii, colours, muscles, flesh, joined))
        return cls(*(np.concatenate(arrays) for arrays in zip(*arrays_of_tubes, strict=True)))

    def points(self, placement: np.ndarray) -> np.ndarray:
        """Return where every anchor is for one placement, in the body's true metres, as an array of (anchors, 3)."""
        return self.weights @ placement.reshape(-1, 3)


def smoothed(anchors: Sequence[np.ndarray], passes: int = 2) -> np.ndarray:
    """Return a smooth line from the first anchor to the last, by Chaikin's (1974) corner cutting.

    Each pass replaces every corner with two points, a quarter of the way along the edges that meet there.
    """
    line = np.array(anchors)
    for _ in range(passes):
        cuts = np.stack([0.75 * line[:-1] + 0.25 * line[1:], 0.25 * line[:-1] + 0.75 * line[1:]], axis=1)
        inner_cuts = cuts.reshape(-1, *line.shape[1:])[1:-1]
        line = np.concatenate([line[:1], inner_cuts, line[-1:]])
    return line


def ellipse(x_radius: float, y_radius: float, count: int = 17) -> list[tuple[float, float]]:
    """Return `count` points (x, y) once round an ellipse. The last is the same as the first."""
    return [(x_radius * np.cos(angle), y_radius * np.sin(angle)) for angle in np.linspace(0, 2 * np.pi, count)]
