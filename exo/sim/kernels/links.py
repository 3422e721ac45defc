"""Where the skeleton kernel keeps each link's quantities during a step, and how it finds each link's pose.

A link is one degree of freedom, as `tree` explains. For the block of bodies that is being stepped, an array called
`link_state`, of shape (link × `LINK_ROWS`, lane), holds the quantities below. A link's rows start at its `link_row`,
which is `link * LINK_ROWS`. A vector takes three rows, and `lanes` explains how rows are read and written.

Vectors are in the world's axes, and positions count from the pelvis's origin. Motions and forces are spatial vectors
(Featherstone 2008), with an angular and a linear part, both taken about that origin. So a link's linear velocity is
that of the point, moving with the link, that is at the pelvis's origin just now.

Lengths are divided by each body's stature, the factor by which it has been resized, so that bodies of any height
share one tree. A unit below that has an m in it holds as it stands only at a stature of 1.
"""

import numpy as np

from exo.compiled import inlined
from exo.sim.kernels.lanes import Lanes, cross, dot, get, get_vector, put, vector
from exo.sim.kernels.tree import Tree

ANGLE = 0
"""A hinge's angle, in rad."""
SPEED = 1
"""The speed of the link's degree of freedom, in rad/s or m/s."""
APPLIED_FORCE = 2
"""The force that is applied to that degree of freedom, in Nm or N."""
QUATERNION_W = 3
"""The real part of the link's orientation."""
QUATERNION_XYZ = 4
"""A vector: the imaginary part of its orientation."""
POSITION = 7
"""A vector: the link's origin, in m."""
AXIS_ANGULAR = 10
"""A vector: the angular velocity that a unit of `SPEED` gives the link. For a hinge, that is its axis."""
AXIS_LINEAR = 13
"""A vector: the linear velocity that a unit of `SPEED` gives the link."""
ANGULAR_VELOCITY = 16
"""A vector: the link's angular velocity, in rad/s."""
LINEAR_VELOCITY = 19
"""A vector: the link's linear velocity, in m/s."""
ANGULAR_ACCELERATION = 22
"""A vector: the link's angular acceleration if no degree of freedom accelerated, in rad/s²."""
LINEAR_ACCELERATION = 25
"""A vector: the linear part of that acceleration, less gravity's, in m/s²."""
# The rest are first found for each link alone, and then summed over all the links that it carries.
BIAS_MOMENT = 28
"""A vector: the moment that it takes to give the link that acceleration, in Nm."""
BIAS_FORCE = 31
"""A vector: the force that it takes, in N."""
INERTIA = 34
"""Three vectors: the rows of the inertia tensor about the pelvis's origin, in kg m²."""
FIRST_MOMENT = 43
"""A vector: the mass times the position of its centre, in kg m."""
MASS = 46
"""The mass, in kg."""
LINK_ROWS = 47
"""How many rows a link has."""


@inlined
def shared_vector(table: np.ndarray, row: int) -> Lanes:
    """Return a row of an ordinary (row, 3) array as a vector that is the same in every lane."""
    return vector(table[row, 0], table[row, 1], table[row, 2])


@inlined
def to_world_axes(link_state: np.ndarray, link_row: int, local: Lanes) -> Lanes:
    """Return a vector that is given in a link's frame, rotated into the world's axes by the link's quaternion."""
    imaginary = get_vector(link_state, link_row + QUATERNION_XYZ)
    twice_cross = cross(imaginary, local) * 2
    return local + twice_cross * get(link_state, link_row + QUATERNION_W) + cross(imaginary, twice_cross)


@inlined
def to_link_axes(link_state: np.ndarray, link_row: int, in_world: Lanes) -> Lanes:
    """Return a vector that is given in the world's axes, rotated into a link's frame. It undoes `to_world_axes`."""
    imaginary = get_vector(link_state, link_row + QUATERNION_XYZ)
    twice_cross = cross(imaginary, in_world) * 2
    return in_world - twice_cross * get(link_state, link_row + QUATERNION_W) + cross(imaginary, twice_cross)


@inlined
def place_link(tree: Tree, link_state: np.ndarray, link: int) -> None:
    """Set a hinge's position and quaternion from its angle, and from its parent's pose, which must be set already."""
    link_row = link * LINK_ROWS
    parent_row = tree.parent[link] * LINK_ROWS
    half_angle = get(link_state, link_row + ANGLE) * 0.5
    # Lanes have no sine or cosine. These Taylor series are good to 1e-6 over a joint's range.
    square = half_angle * half_angle
    sine = half_angle * (1 + square * (-1 / 6 + square * (1 / 120 + square * (-1 / 5040 + square * (1 / 362880)))))
    cosine = 1 + square * (-1 / 2 + square * (1 / 24 + square * (-1 / 720 + square * (1 / 40320))))
    parent_w = get(link_state, parent_row + QUATERNION_W)
    parent_xyz = get_vector(link_state, parent_row + QUATERNION_XYZ)
    hinge_xyz = shared_vector(tree.axis, link) * sine
    parent_position = get_vector(link_state, parent_row + POSITION)
    offset = to_world_axes(link_state, parent_row, shared_vector(tree.offset, link))
    put(link_state, link_row + POSITION, parent_position + offset)
    # The parent's quaternion times the hinge's, which is (cosine, hinge_xyz).
    put(link_state, link_row + QUATERNION_W, parent_w * cosine - dot(parent_xyz, hinge_xyz))
    link_xyz = hinge_xyz * parent_w + parent_xyz * cosine + cross(parent_xyz, hinge_xyz)
    put(link_state, link_row + QUATERNION_XYZ, link_xyz)


@inlined
def sphere_centre(link_state: np.ndarray, link: int, spheres: np.ndarray, index: int) -> Lanes:
    """Return the position of `spheres[index]`, which `link` carries. `spheres` is `Tree.spheres` or `Tree.shoes`."""
    link_row = link * LINK_ROWS
    local = shared_vector(spheres, index)
    return get_vector(link_state, link_row + POSITION) + to_world_axes(link_state, link_row, local)
