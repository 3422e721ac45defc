"""MuJoCo's soft contacts and joint limits, solved by projected Gauss-Seidel for a block of bodies at a time.

Each contact is a point, and each of its constraints is a direction in which a force can push that point. `tree` lists
them. A contact's **gap** is its clearance, which is negative while it touches. There each constraint's force obeys

    force ≥ 0,   and wherever it is above 0,   acceleration along the direction + softness × force = target,

where the target is the acceleration of a damped spring that would close the overlap. The solver sweeps over the
constraints, and sets each force in turn to what meets this with the others held.

A contact's **Jacobian** is a 3-vector for each link: its point's velocity for a unit of that link's speed. The four
edges of a friction pyramid share one, and with it the costly work. A joint's limit is treated as a point that rises
by the joint's angle. The solver works in the whitened coordinates of `mass_matrix`, where every mass is 1.

`links` explains `link_state`, with its frames and units, and `lanes` explains blocks and rows.
"""

from dataclasses import dataclass

import numpy as np

from exo.compiled import inlined
from exo.sim.kernels.ground import meet_ground
from exo.sim.kernels.lanes import (
    Lanes,
    add_to,
    any_negative,
    cross,
    dot,
    get,
    get_vector,
    is_below,
    put,
    sqrt,
    vector,
)
from exo.sim.kernels.links import ANGLE, AXIS_ANGULAR, AXIS_LINEAR, LINK_ROWS, SPEED, sphere_centre
from exo.sim.kernels.tree import (
    DAMPING,
    FRICTION_EDGES,
    FULL_DEPTH,
    LEAST_IMPEDANCE,
    MOST_IMPEDANCE,
    PELVIS,
    RADIUS,
    STIFFNESS,
    Tree,
)
from exo.structs import Struct

SWEEPS = 12
"""How many sweeps the solver makes in a step. Few are enough, because it starts from the last step's forces."""
TINY = 1e-9
"""Added to a divisor that is 0 when the two shoes' axes cross or are parallel."""

# Where each quantity starts among a constraint's rows of `Contacts.constraints`.
DIRECTION = 0
"""A vector: the direction in which the constraint pushes its point."""
RESPONSE = 3
"""A vector: the point's acceleration for a unit of the constraint's force."""
TARGET = 6
"""The acceleration along the direction that the constraint aims for."""
SOFTNESS = 7
"""How far the acceleration may fall short of the target for each unit of force."""
STEP_SIZE = 8
"""The change of force that mends a unit of error in the acceleration. It is 0 in a body that is not touching."""
CONSTRAINT_ROWS = 9
"""How many rows a constraint has."""


@dataclass(frozen=True, eq=False)
class Contacts(Struct):
    """The solver's scratch space, for one block of bodies."""

    touching: np.ndarray
    """(contact,): whether the contact touches in any body of the block. The solver skips the others."""
    points: np.ndarray
    """(3 × contact, lane): where each contact of a sphere or a shoe is, while it touches."""
    jacobian: np.ndarray
    """(3 × link, lane): the Jacobian of the contact that is being set up. Between contacts, it is all zeros."""
    whitened_jacobian: np.ndarray
    """(3 × entry, lane): every contact's whitened Jacobian, with a vector for each entry of `Tree.moved_link`."""
    constraints: np.ndarray
    """(constraint × `CONSTRAINT_ROWS`, lane): each constraint's quantities."""


@inlined
def find_contacts(
    tree: Tree, link_state: np.ndarray, ground: np.ndarray, factor: np.ndarray, contacts: Contacts, lightness: Lanes
) -> None:
    """Find which contacts touch, and set those up for `solve_contacts`.

    Args:
        tree: The skeleton.
        link_state: Must hold the links' poses, axes and speeds.
        ground: As `ground.load_ground` leaves it.
        factor: The mass matrix, as `mass_matrix.factorise` leaves it.
        contacts: Gets the results.
        lightness: The model's total mass over each body's.
    """
    ground_contacts = len(tree.spheres)
    up = vector(0, 0, 1)
    for contact in range(len(contacts.touching)):
        first_row = tree.constraint_start[contact] * CONSTRAINT_ROWS
        gap = lightness  # any positive `Lanes` value will do for a skeleton that has no shoes
        if contact < ground_contacts:  # a sphere against the ground
            centre, gap, normal = meet_ground(tree, link_state, ground, contact)
            if any_negative(gap):
                point = centre - normal * (gap * 0.5 + tree.spheres[contact, RADIUS])  # halfway through the overlap
                put(contacts.points, 3 * contact, point)
                _add_point_jacobian(tree, link_state, contacts.jacobian, tree.sphere_link[contact], point, 1)
                leftward = vector(0, 1, 0)
                along = cross(leftward, normal)
                for edge in range(len(FRICTION_EDGES)):
                    lean_along, lean_leftward = FRICTION_EDGES[edge]
                    direction = normal + (along * lean_along + leftward * lean_leftward) * tree.friction
                    put(contacts.constraints, first_row + edge * CONSTRAINT_ROWS + DIRECTION, direction)
        elif contact > ground_contacts:  # a hinge against the nearer of its limits
            link = PELVIS + contact - ground_contacts
            angle = get(link_state, link * LINK_ROWS + ANGLE)
            above_lowest = angle - tree.limits[link, 0]
            below_highest = tree.limits[link, 1] - angle
            gap = min(above_lowest, below_highest)
            if any_negative(gap):
                put(contacts.jacobian, 3 * link, up)
                sign = is_below(above_lowest, below_highest) * 2 - 1  # 1 at the lower limit, and -1 at the upper
                put(contacts.constraints, first_row + DIRECTION, up * sign)
        elif len(tree.shoes):  # one shoe against the other
            right, left = _nearest_points_of_shoes(tree, link_state)
            distance = sqrt(dot(left - right, left - right)) + TINY
            gap = distance - tree.shoes[0, RADIUS] - tree.shoes[2, RADIUS]
            if any_negative(gap):
                point = (left + right) * 0.5
                put(contacts.points, 3 * contact, point)
                for side in range(2):  # the point moves as the left foot does, less as the right does
                    _add_point_jacobian(tree, link_state, contacts.jacobian, tree.feet[side], point, 2 * side - 1)
                put(contacts.constraints, first_row + DIRECTION, (left - right) / distance)
        contacts.touching[contact] = any_negative(gap)
        if contacts.touching[contact]:
            _set_up_contact(tree, link_state, factor, contacts, contact, gap, lightness)


@inlined
def _nearest_points_of_shoes(tree: Tree, link_state: np.ndarray) -> tuple[Lanes, Lanes]:
    """Return the point on the right shoe's axis, and that on the left's, that are nearest to each other."""
    right_foot = tree.feet[0]
    left_foot = tree.feet[1]
    right_start = sphere_centre(link_state, right_foot, tree.shoes, 0)
    left_start = sphere_centre(link_state, left_foot, tree.shoes, 2)
    right_axis = sphere_centre(link_state, right_foot, tree.shoes, 1) - right_start
    left_axis = sphere_centre(link_state, left_foot, tree.shoes, 3) - left_start
    right_squared = dot(right_axis, right_axis)
    axes_product = dot(right_axis, left_axis)
    left_squared = dot(left_axis, left_axis)
    offset_on_right = dot(right_start - left_start, right_axis)
    offset_on_left = dot(right_start - left_start, left_axis)
    # A share is how far along its axis a point lies, from 0 to 1. The first is that of two endless lines. Each later
    # one is of the point that is nearest to the one before, which matters once a share has been clipped.
    numerator = axes_product * offset_on_left - left_squared * offset_on_right
    determinant = right_squared * left_squared - axes_product * axes_product + TINY
    first_guess = min(max(numerator / determinant, 0), 1)
    left_share = min(max((axes_product * first_guess + offset_on_left) / left_squared, 0), 1)
    right_share = min(max((axes_product * left_share - offset_on_right) / right_squared, 0), 1)
    return right_start + right_axis * right_share, left_start + left_axis * left_share


@inlined
def _add_point_jacobian(
    tree: Tree, link_state: np.ndarray, jacobian: np.ndarray, link: int, point: Lanes, sign: int
) -> None:
    """Add to `jacobian`, times a `sign` of 1 or -1, how each degree of freedom moves a point that `link` carries."""
    while link >= 0:
        link_row = link * LINK_ROWS
        axis_linear = get_vector(link_state, link_row + AXIS_LINEAR)
        velocity = axis_linear + cross(get_vector(link_state, link_row + AXIS_ANGULAR), point)
        put(jacobian, 3 * link, get_vector(jacobian, 3 * link) + velocity * sign)
        link = tree.parent[link]


@inlined
def _set_up_contact(
    tree: Tree,
    link_state: np.ndarray,
    factor: np.ndarray,
    contacts: Contacts,
    contact: int,
    gap: Lanes,
    lightness: Lanes,
) -> None:
    """Whiten a contact's Jacobian, and fill in its constraints, whose directions must be set already.

    It leaves `contacts.jacobian` all zeros, for the next contact.
    """
    jacobian = contacts.jacobian
    whitened_jacobian = contacts.whitened_jacobian
    constraints = contacts.constraints
    link_count = len(tree.parent)
    first_entry = tree.moved_start[contact]
    end_entry = tree.moved_start[contact + 1]

    # The point's velocity, and the three rows of its inverse mass J M⁻¹ Jᵀ.
    velocity = inverse_mass_x = inverse_mass_y = inverse_mass_z = vector(0, 0, 0)
    for entry in range(first_entry, end_entry):
        moved = tree.moved_link[entry]
        velocity += get_vector(jacobian, 3 * moved) * get(link_state, moved * LINK_ROWS + SPEED)
    for entry in range(first_entry, end_entry):  # as `mass_matrix.whiten`, but of vectors, and over these links alone
        link = np.int64(tree.moved_link[entry])
        whitened = get_vector(jacobian, 3 * link) * get(factor, link * link_count + link)
        ancestor = tree.parent[link]
        put(whitened_jacobian, 3 * entry, whitened)
        put(jacobian, 3 * link, vector(0, 0, 0))
        inverse_mass_x += whitened * get(whitened_jacobian, 3 * entry)
        inverse_mass_y += whitened * get(whitened_jacobian, 3 * entry + 1)
        inverse_mass_z += whitened * get(whitened_jacobian, 3 * entry + 2)
        while ancestor >= 0:
            remaining = get_vector(jacobian, 3 * ancestor) - whitened * get(factor, link * link_count + ancestor)
            put(jacobian, 3 * ancestor, remaining)
            ancestor = tree.parent[ancestor]

    # The impedance rises with the depth along an S of two parabolas, which meet halfway.
    is_limit = contact > len(tree.spheres)
    settings = tree.softness[1 if is_limit else 0]
    depth = min(max(gap / -settings[FULL_DEPTH], 0), 1)
    past_halfway = max(depth * 2 - 1, 0)
    rise = depth * depth * 2 - past_halfway * past_halfway
    impedance = rise * (settings[MOST_IMPEDANCE] - settings[LEAST_IMPEDANCE]) + settings[LEAST_IMPEDANCE]

    for constraint in range(tree.constraint_start[contact], tree.constraint_start[contact + 1]):
        row = constraint * CONSTRAINT_ROWS
        direction = get_vector(constraints, row + DIRECTION)
        response = vector(
            dot(inverse_mass_x, direction), dot(inverse_mass_y, direction), dot(inverse_mass_z, direction)
        )
        softness = (1 - impedance) / impedance * lightness * tree.inverse_inertia[constraint]
        put(constraints, row + RESPONSE, response)
        target = dot(velocity, direction) * -settings[DAMPING] - impedance * gap * settings[STIFFNESS]
        put(constraints, row + TARGET, target)
        put(constraints, row + SOFTNESS, softness)
        put(constraints, row + STEP_SIZE, is_below(gap, 0) / (dot(response, direction) + softness))


@inlined
def solve_contacts(tree: Tree, contacts: Contacts, forces: np.ndarray, whitened_acceleration: np.ndarray) -> None:
    """Find the constraints' forces, and add their effect to the skeleton's acceleration.

    Args:
        tree: The skeleton.
        contacts: As `find_contacts` left it.
        forces: (constraint, lane). It comes in with the last step's forces, and leaves with this step's.
        whitened_acceleration: (link, lane). It comes in without the contacts, and leaves with them.
    """
    whitened_jacobian = contacts.whitened_jacobian
    constraints = contacts.constraints
    moved_link = tree.moved_link
    for sweep in range(SWEEPS + 1):  # sweep 0 only applies the last step's forces
        for contact in range(len(contacts.touching)):
            first_entry = tree.moved_start[contact]
            end_entry = tree.moved_start[contact + 1]
            if not contacts.touching[contact]:
                if sweep == 0:
                    for constraint in range(tree.constraint_start[contact], tree.constraint_start[contact + 1]):
                        put(forces, constraint, 0)
                continue

            # The point's acceleration, and the force that this sweep adds there.
            acceleration = added_force = vector(0, 0, 0)
            for entry in range(first_entry, end_entry):
                acceleration += get_vector(whitened_jacobian, 3 * entry) * get(whitened_acceleration, moved_link[entry])
            for constraint in range(tree.constraint_start[contact], tree.constraint_start[contact + 1]):
                row = constraint * CONSTRAINT_ROWS
                old_force = get(forces, constraint)
                step_size = get(constraints, row + STEP_SIZE)
                direction = get_vector(constraints, row + DIRECTION)
                if sweep:
                    error = (
                        old_force * get(constraints, row + SOFTNESS)
                        - get(constraints, row + TARGET)
                        + dot(direction, acceleration)
                    )
                    new_force = max(old_force - error * step_size, 0)
                    change = new_force - old_force
                else:
                    new_force = change = old_force * is_below(0, step_size)  # 0 in a body that has stopped touching
                put(forces, constraint, new_force)
                acceleration += get_vector(constraints, row + RESPONSE) * change
                added_force += direction * change
            for entry in range(first_entry, end_entry):
                link = moved_link[entry]
                add_to(whitened_acceleration, link, dot(get_vector(whitened_jacobian, 3 * entry), added_force))
