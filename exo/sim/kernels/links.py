"""Where the skeleton kernel keeps each link's quantities, and where the links are.

Spatial vectors are a turning and a sliding part, about the pelvis's origin and in the world's axes.
"""

import numpy as np

from exo.compiled import inlined
from exo.sim.kernels.lanes import Lanes, cross, dot, get, get3, put, vector
from exo.sim.kernels.tree import Tree

# Where each quantity starts among a link's rows of scratch. `MOMENT` to `MASS` are summed up the tree together.
ANGLE, SPEED, FORCE, REAL, IMAGINARY, PLACE, TURN, SLIDE = 0, 1, 2, 3, 4, 7, 10, 13
SPIN, VELOCITY, SPIN_RATE, ACCELERATION, MOMENT, PUSH, INERTIA = range(16, 37, 3)
LEVER, MASS, LINK = 43, 46, 47
HEIGHT = 2 * LINK + ANGLE
"""The pelvis's, which is the third link's coordinate."""


@inlined
def row_of(table: np.ndarray, row: int) -> Lanes:
    return vector(table[row, 0], table[row, 1], table[row, 2])


@inlined
def rotate(scratch: np.ndarray, at: int, local: Lanes) -> Lanes:
    """A vector of the link whose rows start `at`, in the world's axes."""
    imaginary = get3(scratch, at + IMAGINARY)
    twice = cross(imaginary, local) * 2
    return local + twice * get(scratch, at + REAL) + cross(imaginary, twice)


@inlined
def place_link(tree: Tree, scratch: np.ndarray, link: int) -> None:
    at, up, half = link * LINK, tree.parent[link] * LINK, get(scratch, link * LINK + ANGLE) * 0.5
    square = half * half  # Taylor series, good to 1e-6 over a joint's range
    sine = half * (1 + square * (-1 / 6 + square * (1 / 120 + square * (-1 / 5040 + square * (1 / 362880)))))
    cosine = 1 + square * (-1 / 2 + square * (1 / 24 + square * (-1 / 720 + square * (1 / 40320))))
    real, imaginary, hinge = get(scratch, up + REAL), get3(scratch, up + IMAGINARY), row_of(tree.axis, link) * sine
    put(scratch, at + PLACE, get3(scratch, up + PLACE) + rotate(scratch, up, row_of(tree.offset, link)))
    put(scratch, at + REAL, real * cosine - dot(imaginary, hinge))
    put(scratch, at + IMAGINARY, hinge * real + imaginary * cosine + cross(imaginary, hinge))


@inlined
def sphere_of(scratch: np.ndarray, link: int, table: np.ndarray, side: int, index: int) -> Lanes:
    local = vector(table[side, index, 0], table[side, index, 1], table[side, index, 2])
    return get3(scratch, link * LINK + PLACE) + rotate(scratch, link * LINK, local)
