"""The force and the moment that each segment of the legs gets from the one above it, for a block of bodies at a time.

That is whatever a segment and all that hangs from it need for their acceleration, less what the contacts give them.
It is the sum of the joint's own force and the pull of the muscles that cross it, which `exo.sim.joint_loads` parts.

`links` explains `link_state`, with its frames and units, and `lanes` explains blocks and rows.
"""

import numpy as np

from exo.compiled import inlined
from exo.sim.kernels.contacts import CONSTRAINT_ROWS, DIRECTION, Contacts
from exo.sim.kernels.dynamics import times_inertia
from exo.sim.kernels.lanes import Lanes, cross, get, get_vector, put, vector
from exo.sim.kernels.links import (
    AXIS_ANGULAR,
    AXIS_LINEAR,
    BIAS_FORCE,
    BIAS_MOMENT,
    LINK_ROWS,
    POSITION,
    to_link_axes,
)
from exo.sim.kernels.tree import Tree


@inlined
def find_reactions(
    tree: Tree,
    link_state: np.ndarray,
    acceleration: np.ndarray,
    contacts: Contacts,
    forces: np.ndarray,
    stature: Lanes,
    reactions: np.ndarray,
) -> None:
    """Fill `reactions`, which is (side × joint × 6, lane), as `exo.sim.physics.Physics.reactions` describes it.

    Args:
        tree: The skeleton.
        link_state: As `dynamics.pass_inwards` left it.
        acceleration: (link, lane): that of each degree of freedom.
        contacts: As `contacts.find_contacts` left it.
        forces: (constraint, lane): as `contacts.solve_contacts` left them.
        stature: What multiplies each body's lengths.
        reactions: Gets the results.
    """
    for side in range(2):
        joint_count = tree.leg_links.shape[1] - 1
        last = tree.leg_links[side, joint_count]
        for joint in range(joint_count):
            link = tree.leg_links[side, joint]
            needed_moment, needed_force = _needed_wrench(tree, link_state, acceleration, link, last)
            given_moment, given_force = _contact_wrench(tree, contacts, forces, side, link, last)
            force = needed_force - given_force
            moment = needed_moment - given_moment - cross(get_vector(link_state, link * LINK_ROWS + POSITION), force)
            row = 6 * (side * joint_count + joint)
            put(reactions, row, to_link_axes(link_state, link * LINK_ROWS, force) * stature)
            put(reactions, row + 3, to_link_axes(link_state, link * LINK_ROWS, moment) * stature * stature)


@inlined
def _needed_wrench(
    tree: Tree, link_state: np.ndarray, acceleration: np.ndarray, first: int, last: int
) -> tuple[Lanes, Lanes]:
    """Return the moment and the force that the links from `first` to `last`, which end a leg, need together."""
    angular = linear = vector(0, 0, 0)
    link = first
    while link >= 0:
        angular += get_vector(link_state, link * LINK_ROWS + AXIS_ANGULAR) * get(acceleration, link)
        linear += get_vector(link_state, link * LINK_ROWS + AXIS_LINEAR) * get(acceleration, link)
        link = tree.parent[link]
    moment, force = times_inertia(link_state, first * LINK_ROWS, angular, linear)
    for link in range(first + 1, last + 1):
        row = link * LINK_ROWS
        axis_angular = get_vector(link_state, row + AXIS_ANGULAR)
        its_moment, its_force = times_inertia(link_state, row, axis_angular, get_vector(link_state, row + AXIS_LINEAR))
        moment += its_moment * get(acceleration, link)
        force += its_force * get(acceleration, link)
    row = first * LINK_ROWS
    return moment + get_vector(link_state, row + BIAS_MOMENT), force + get_vector(link_state, row + BIAS_FORCE)


@inlined
def _contact_wrench(
    tree: Tree, contacts: Contacts, forces: np.ndarray, side: int, first: int, last: int
) -> tuple[Lanes, Lanes]:
    """Return the moment and the force that the ground and the other shoe put on the links from `first` to `last`."""
    moment = force = vector(0, 0, 0)
    shoes = len(tree.spheres)
    for contact in range(shoes + 1):
        if contacts.touching[contact] and (contact == shoes or first <= tree.sphere_link[contact] <= last):
            sign = 2 * side - 1 if contact == shoes else 1
            for constraint in range(tree.constraint_start[contact], tree.constraint_start[contact + 1]):
                direction = get_vector(contacts.constraints, constraint * CONSTRAINT_ROWS + DIRECTION)
                push = direction * get(forces, constraint) * sign
                force += push
                moment += cross(get_vector(contacts.points, 3 * contact), push)
    return moment, force
