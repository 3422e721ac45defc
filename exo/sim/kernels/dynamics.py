"""A skeleton's equations of motion, `mass matrix × acceleration = net force`, for a block of bodies at a time.

Two passes over the tree of links build them (Featherstone 2008). `pass_outwards` goes from the pelvis to the feet, and
`pass_inwards` comes back. Together they are the recursive Newton-Euler algorithm for the bias forces, which are those
of gravity and of the velocities, and the composite rigid body algorithm for the mass matrix.

`links` explains `link_state`, with its frames and units, and `lanes` explains blocks and rows.
"""

import numpy as np

from exo.compiled import inlined
from exo.sim.kernels.lanes import Lanes, add_to, cross, dot, get, get_vector, put, vector
from exo.sim.kernels.links import (
    ANGULAR_ACCELERATION,
    ANGULAR_VELOCITY,
    APPLIED_FORCE,
    AXIS_ANGULAR,
    AXIS_LINEAR,
    BIAS_FORCE,
    BIAS_MOMENT,
    FIRST_MOMENT,
    INERTIA,
    LINEAR_ACCELERATION,
    LINEAR_VELOCITY,
    LINK_ROWS,
    MASS,
    POSITION,
    SPEED,
    place_link,
    shared_vector,
    to_world_axes,
)
from exo.sim.kernels.tree import GRAVITY, MASSES, PELVIS, Tree


@inlined
def pass_outwards(tree: Tree, link_state: np.ndarray, constants: np.ndarray) -> None:
    """Find each link's pose, motion and inertia, and the force that it needs if no degree of freedom accelerates.

    Args:
        tree: The skeleton.
        link_state: Must hold the hinges' angles, the pelvis's quaternion, and every link's speed. It gets the rest.
        constants: (row, lane), the block's `SkeletonArrays.constants`.
    """
    # The pelvis slides along the world's axes, in links 0 to 2, and turns about its own, in links 3 to 5.
    zero = spin = velocity = vector(0, 0, 0)
    for axis in range(3):
        sliding_row = axis * LINK_ROWS
        turning_row = (3 + axis) * LINK_ROWS
        axis_linear = _unit_vector(axis)
        axis_angular = to_world_axes(link_state, PELVIS * LINK_ROWS, axis_linear)
        put(link_state, sliding_row + AXIS_LINEAR, axis_linear)
        put(link_state, turning_row + AXIS_ANGULAR, axis_angular)
        velocity += axis_linear * get(link_state, sliding_row + SPEED)
        spin += axis_angular * get(link_state, turning_row + SPEED)
    spin_rate = zero
    # To accelerate the pelvis upwards takes the same forces as to hold every link up against gravity.
    acceleration = cross(velocity, spin) - get_vector(constants, GRAVITY)

    for link in range(PELVIS, len(tree.parent)):
        link_row = link * LINK_ROWS
        parent_row = tree.parent[link] * LINK_ROWS
        if link > PELVIS:  # a hinge moves as its parent does, and turns besides
            place_link(tree, link_state, link)
            axis_angular = to_world_axes(link_state, parent_row, shared_vector(tree.axis, link))
            axis_linear = cross(get_vector(link_state, link_row + POSITION), axis_angular)
            speed = get(link_state, link_row + SPEED)
            put(link_state, link_row + AXIS_ANGULAR, axis_angular)
            put(link_state, link_row + AXIS_LINEAR, axis_linear)
            parent_spin = get_vector(link_state, parent_row + ANGULAR_VELOCITY)
            parent_velocity = get_vector(link_state, parent_row + LINEAR_VELOCITY)
            # The parent carries the hinge's axis round, which accelerates the link even at a steady speed.
            parent_spin_rate = get_vector(link_state, parent_row + ANGULAR_ACCELERATION)
            spin_rate = parent_spin_rate + cross(parent_spin, axis_angular) * speed
            parent_acceleration = get_vector(link_state, parent_row + LINEAR_ACCELERATION)
            axis_linear_rate = cross(parent_spin, axis_linear) + cross(parent_velocity, axis_angular)
            acceleration = parent_acceleration + axis_linear_rate * speed
            spin = parent_spin + axis_angular * speed
            velocity = parent_velocity + axis_linear * speed
        put(link_state, link_row + ANGULAR_VELOCITY, spin)
        put(link_state, link_row + LINEAR_VELOCITY, velocity)
        put(link_state, link_row + ANGULAR_ACCELERATION, spin_rate)
        put(link_state, link_row + LINEAR_ACCELERATION, acceleration)

        # Newton's and Euler's laws: force = inertia × acceleration + velocity × momentum.
        _place_inertia(tree, link_state, link, get(constants, MASSES + link))
        angular_momentum, momentum = times_inertia(link_state, link_row, spin, velocity)
        moment, force = times_inertia(link_state, link_row, spin_rate, acceleration)
        put(link_state, link_row + BIAS_MOMENT, moment + cross(spin, angular_momentum) + cross(velocity, momentum))
        put(link_state, link_row + BIAS_FORCE, force + cross(spin, momentum))


@inlined
def pass_inwards(
    tree: Tree, link_state: np.ndarray, mass_matrix: np.ndarray, net_force: np.ndarray, damping_scale: Lanes
) -> None:
    """Find the mass matrix, and the net force on each degree of freedom before any contact.

    Args:
        tree: The skeleton.
        link_state: As `pass_outwards` left it. Each link's inertia and bias force come to include its descendants'.
        mass_matrix: (link × link, lane). Its diagonal must come in holding the armature. Only the entries of a link
            with itself and with its ancestors are written: the others are 0, or mirror these.
        net_force: (link, lane). It gets the applied force, less the bias force and the joint's damping.
        damping_scale: What multiplies `tree.damping` in each body.
    """
    link_count = len(tree.parent)
    for link in range(link_count - 1, -1, -1):
        link_row = link * LINK_ROWS
        carried_row = max(link, PELVIS) * LINK_ROWS  # all six of the pelvis's links carry the whole body
        axis_angular = get_vector(link_state, link_row + AXIS_ANGULAR)
        axis_linear = get_vector(link_state, link_row + AXIS_LINEAR)
        bias_of_moment = dot(axis_angular, get_vector(link_state, carried_row + BIAS_MOMENT))
        bias = bias_of_moment + dot(axis_linear, get_vector(link_state, carried_row + BIAS_FORCE))
        undamped = get(link_state, link_row + APPLIED_FORCE) - bias
        put(net_force, link, undamped - get(link_state, link_row + SPEED) * damping_scale * tree.damping[link])

        # The force that a unit of this link's acceleration takes, as each of its ancestors feels it.
        moment, force = times_inertia(link_state, carried_row, axis_angular, axis_linear)
        ancestor = link
        while ancestor >= 0:
            ancestor_row = ancestor * LINK_ROWS
            entry_of_moment = dot(get_vector(link_state, ancestor_row + AXIS_ANGULAR), moment)
            entry = entry_of_moment + dot(get_vector(link_state, ancestor_row + AXIS_LINEAR), force)
            if ancestor == link:
                entry = entry + get(mass_matrix, link * link_count + link)
            put(mass_matrix, link * link_count + ancestor, entry)
            ancestor = tree.parent[ancestor]

        if link > PELVIS:
            parent_row = tree.parent[link] * LINK_ROWS
            for summed in range(BIAS_MOMENT, LINK_ROWS):
                add_to(link_state, parent_row + summed, get(link_state, link_row + summed))


@inlined
def _unit_vector(axis: int) -> Lanes:
    """Return the vector that is 1 along axis 0, 1 or 2, and 0 along the other two."""
    return vector(axis == 0, axis == 1, axis == 2)


@inlined
def _place_inertia(tree: Tree, link_state: np.ndarray, link: int, mass: Lanes) -> None:
    """Set a link's `INERTIA`, `FIRST_MOMENT` and `MASS` from its pose. `mass` is in kg."""
    link_row = link * LINK_ROWS
    origin = get_vector(link_state, link_row + POSITION)
    centre = origin + to_world_axes(link_state, link_row, shared_vector(tree.centre_of_mass, link))
    # The three principal axes, each as long as its radius of gyration.
    first = to_world_axes(link_state, link_row, shared_vector(tree.gyration, 3 * link))
    second = to_world_axes(link_state, link_row, shared_vector(tree.gyration, 3 * link + 1))
    third = to_world_axes(link_state, link_row, shared_vector(tree.gyration, 3 * link + 2))
    for axis in range(3):
        unit = _unit_vector(axis)
        about_centre = first * dot(first, unit) + second * dot(second, unit) + third * dot(third, unit)
        about_pelvis = about_centre + cross(centre, cross(unit, centre))  # the parallel axis theorem
        put(link_state, link_row + INERTIA + 3 * axis, about_pelvis * mass)
    put(link_state, link_row + FIRST_MOMENT, centre * mass)
    put(link_state, link_row + MASS, mass)


@inlined
def times_inertia(link_state: np.ndarray, link_row: int, angular: Lanes, linear: Lanes) -> tuple[Lanes, Lanes]:
    """Return the angular and the linear part of a link's spatial inertia times a motion.

    For a velocity, those are its momenta. For an acceleration, they are the moment and the force that it takes.
    """
    first_moment = get_vector(link_state, link_row + FIRST_MOMENT)
    inertia_x = get_vector(link_state, link_row + INERTIA)
    inertia_y = get_vector(link_state, link_row + INERTIA + 3)
    inertia_z = get_vector(link_state, link_row + INERTIA + 6)
    of_turning = vector(dot(inertia_x, angular), dot(inertia_y, angular), dot(inertia_z, angular))
    angular_part = of_turning + cross(first_moment, linear)
    linear_part = linear * get(link_state, link_row + MASS) - cross(first_moment, angular)
    return angular_part, linear_part
