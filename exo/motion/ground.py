"""The shape of the ground: a level floor, and any steps or seat that stand on it.

Every ground is a list of **slabs**. A slab has a level top and one upright face, which meet at its edge. It goes on for
ever to both sides, downwards, and away from that face. A step is a slab that stands on a lower one, a seat is a slab,
and so is the floor, whose edge is out of reach. The axes are forward, left and up, in metres.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from exo.compiled import compiled, inlined

EDGE = 0
"""The column of a slab that holds how far forward its edge is."""
TOP = 1
"""The column that holds the height of its top."""
FACING = 2
"""The column that is 1 if its face looks forward, as on the way down a flight, and -1 if it looks back."""
SLAB_COLUMNS = 3
"""How many numbers describe a slab."""
FLOOR = (-1e9, 0.0, -1.0)
"""The floor as a slab."""
SEAT_DEPTH_M = 0.4
"""How deep a seat is drawn."""
LANDING_M = 1.0
"""How far the ground is drawn beyond the first edge and the last."""


@dataclass(frozen=True, eq=False)
class Ground:
    """What a walker stands, climbs or sits on."""

    slabs: np.ndarray
    """(slab, `SLAB_COLUMNS`), from the lowest up. The first is the `FLOOR`."""
    has_seat: bool = False
    """Whether the last slab is a seat. It bears the pelvis and the thighs, and the feet can go under it."""

    @classmethod
    def stairs(cls, edges: ArrayLike, tops: ArrayLike, going_up: bool) -> "Ground":
        """Return a flight whose steps have these edges and tops, in any order."""
        steps = np.column_stack([edges, tops, np.full(np.shape(edges), -1.0 if going_up else 1.0)])
        return cls(np.vstack([FLOOR, steps[steps[:, TOP].argsort()]]))

    @classmethod
    def chair(cls, front: float, height: float) -> "Ground":
        """Return a seat of this height, with its front edge this far forward. It has no back and no arms."""
        return cls(np.array([FLOOR, (front, height, 1.0)]), has_seat=True)

    @property
    def underfoot(self) -> np.ndarray:
        """The slabs that a foot can touch."""
        return self.slabs[:-1] if self.has_seat else self.slabs

    @property
    def outline(self) -> np.ndarray:
        """The corners of the steps or the seat as seen from the side, in order: (corner, 2). A floor alone has none."""
        edges, tops, _ = self.slabs[1:].T
        if self.has_seat:
            edges = np.array([edges[0] - SEAT_DEPTH_M, edges[0]])
        edges = np.sort(edges)
        heights = [0, tops[0], 0] if self.has_seat else self.height_at(np.r_[edges - 1e-6, edges[-1:] + 1e-6])
        forward = np.r_[edges[:1] - LANDING_M, np.repeat(edges, 2), edges[-1:] + LANDING_M]
        return np.column_stack([forward, np.repeat(heights, 2)])

    def height_at(self, forward: ArrayLike) -> np.ndarray:
        """Return the height of the ground that a foot would be put on at each of these places."""
        edges, tops, facing = self.underfoot.T
        is_over = facing * (np.asarray(forward)[..., None] - edges) <= 0
        return (tops * is_over).max(-1)


LEVEL = Ground(np.array([FLOOR]))
"""The floor alone."""


@inlined
def distance_to(slabs: np.ndarray, forward: float, up: float) -> float:
    """Return the distance from a point to the nearest of some slabs. It is negative inside one."""
    nearest = np.inf
    for slab in range(len(slabs)):
        past_face = slabs[slab, FACING] * (forward - slabs[slab, EDGE])
        above_top = up - slabs[slab, TOP]
        is_off_the_edge = past_face > 0 and above_top > 0
        nearest = min(nearest, np.hypot(past_face, above_top) if is_off_the_edge else max(past_face, above_top))
    return nearest


@compiled
def distances_to(slabs: np.ndarray, forward: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Return `distance_to` for each of many points."""
    distances = np.empty(len(forward))
    for point in range(len(forward)):
        distances[point] = distance_to(slabs, forward[point], up[point])
    return distances
