"""The skeleton kernel, which advances a block of bodies by one step of MuJoCo's physics.

`step` is the whole of it: it builds the equations of motion (`dynamics`), solves them (`mass_matrix`) with the forces
of the ground and the joints' limits (`contacts`), and integrates. The accelerations are found in single precision, and
the positions and velocities are kept in double.

Within a step, lengths are divided by each body's stature, the factor by which it has been resized, so that bodies of
any height share one tree. `tree` describes the arrays and the links, `links` explains `link_state`, and `lanes`
explains blocks and rows.
"""

from dataclasses import dataclass

import numpy as np

from exo.compiled import compiled, inlined, optimise_for_size
from exo.motion.ground import SLAB_COLUMNS
from exo.sim.kernels.columns import FOOT_COLUMNS, SOLE_HEIGHT
from exo.sim.kernels.contacts import CONSTRAINT_ROWS, Contacts, find_contacts, solve_contacts
from exo.sim.kernels.dynamics import pass_inwards, pass_outwards
from exo.sim.kernels.ground import load_ground, meet_ground
from exo.sim.kernels.lanes import WIDTH, gather, get, get_vector, lane_zeros, put
from exo.sim.kernels.links import (
    ANGLE,
    APPLIED_FORCE,
    LINK_ROWS,
    POSITION,
    QUATERNION_W,
    SPEED,
    place_link,
)
from exo.sim.kernels.mass_matrix import factorise, unwhiten, whiten
from exo.sim.kernels.reactions import find_reactions
from exo.sim.kernels.tree import DAMPING_SCALE, LIGHTNESS, PELVIS, STATURE, SkeletonArrays, Tree
from exo.structs import Struct

SLIDING_LINKS = 3
"""The first so many links slide the pelvis. All the others turn."""
OUT_OF_REACH_M = 1000
"""No sole is this far from the ground, so the search for a sole's nearest point can start there."""


@dataclass(frozen=True, eq=False)
class Workspace(Struct):
    """The scratch space of `step`. One serves any number of blocks in turn, but only one thread."""

    link_state: np.ndarray
    """(link × `LINK_ROWS`, lane): each link's quantities."""
    mass_matrix: np.ndarray
    """(link × link, lane): the mass matrix, and later its factor."""
    acceleration: np.ndarray
    """(link, lane): the net force on each degree of freedom, which is turned into its acceleration in place."""
    feet: np.ndarray
    """(side × `FOOT_COLUMNS`, lane): each ankle's position from the pelvis, and its sole's height above the ground."""
    ground: np.ndarray
    """(slab × `SLAB_COLUMNS`, lane): the ground, as `exo.sim.kernels.ground` explains it."""
    contacts: Contacts
    """The contact solver's scratch space."""


def workspace(tree: Tree) -> Workspace:
    """Return new scratch space for stepping skeletons of this tree."""
    link_count = len(tree.parent)
    contacts = Contacts(
        touching=np.zeros(len(tree.moved_start) - 1, bool),
        points=lane_zeros(3 * (len(tree.spheres) + 1)),
        jacobian=lane_zeros(3 * link_count),
        whitened_jacobian=lane_zeros(3 * len(tree.moved_link)),
        constraints=lane_zeros(len(tree.inverse_inertia) * CONSTRAINT_ROWS),
    )
    return Workspace(
        link_state=lane_zeros(link_count * LINK_ROWS),
        mass_matrix=lane_zeros(link_count * link_count),
        acceleration=lane_zeros(link_count),
        feet=lane_zeros(2 * FOOT_COLUMNS),
        ground=lane_zeros((tree.slab.max() + 1) * SLAB_COLUMNS),
        contacts=contacts,
    )


@compiled
def step_blocks(skeletons: SkeletonArrays, scratch: Workspace) -> None:
    """Advance every body by a step, from Python."""
    optimise_for_size()
    for block in range(len(skeletons.constants)):
        step(skeletons, block, scratch)


def find_feet(skeletons: SkeletonArrays, ids: np.ndarray, scratch: Workspace) -> None:
    """Set `skeletons.feet` from the present pose, for the bodies with these indices."""
    _find_feet(skeletons, ids, skeletons.qpos[ids], skeletons.sizes[ids], skeletons.slabs[ids], scratch)


@compiled
def _find_feet(
    skeletons: SkeletonArrays,
    ids: np.ndarray,
    qpos: np.ndarray,
    sizes: np.ndarray,
    slabs: np.ndarray,
    scratch: Workspace,
) -> None:
    """Do `find_feet`, given those bodies' rows of three of the arrays, which are put into blocks of their own."""
    tree = skeletons.tree
    for first in range(0, len(ids), WIDTH):
        _load_pose(qpos, first, scratch.link_state)
        load_ground(slabs, qpos, first, gather(sizes, first, STATURE), scratch.ground)
        for link in range(PELVIS + 1, len(tree.parent)):
            place_link(tree, scratch.link_state, link)
        _place_feet(tree, scratch.link_state, scratch.ground, scratch.feet)
        for lane in range(min(WIDTH, len(ids) - first)):
            _store_feet(skeletons, ids[first + lane], scratch.feet, lane)


@inlined
def step(skeletons: SkeletonArrays, block: int, scratch: Workspace) -> None:
    """Advance one block's `qpos` and `qvel` by a step, under its `applied` forces and with its `armature`.

    As in MuJoCo, `skeletons.feet` gets where the feet were at the start of the step, and not at its end.
    """
    tree = skeletons.tree
    qpos = skeletons.qpos
    qvel = skeletons.qvel
    constants = skeletons.constants[block]
    link_state = scratch.link_state
    mass_matrix = scratch.mass_matrix
    acceleration = scratch.acceleration
    feet = scratch.feet
    contacts = scratch.contacts
    link_count = len(tree.parent)
    first_body = block * WIDTH

    # Load the block. A quantity is divided by the stature once for each m in its unit.
    stature = gather(skeletons.sizes, first_body, STATURE)
    per_stature = 1 / stature
    _load_pose(qpos, first_body, link_state)
    load_ground(skeletons.slabs, qpos, first_body, stature, scratch.ground)
    for link in range(link_count):
        speed = gather(qvel, first_body, link)
        force = gather(skeletons.applied, first_body, link) * per_stature
        put(link_state, link * LINK_ROWS + SPEED, speed * per_stature if link < SLIDING_LINKS else speed)
        put(link_state, link * LINK_ROWS + APPLIED_FORCE, force if link < SLIDING_LINKS else force * per_stature)
        armature = gather(skeletons.armature, first_body, link) * per_stature * per_stature
        put(mass_matrix, link * link_count + link, armature)

    # Find the accelerations.
    pass_outwards(tree, link_state, constants)
    damping_scale = gather(skeletons.sizes, first_body, DAMPING_SCALE) * per_stature * per_stature
    pass_inwards(tree, link_state, mass_matrix, acceleration, damping_scale)
    factorise(tree, mass_matrix)
    _place_feet(tree, link_state, scratch.ground, feet)
    find_contacts(tree, link_state, scratch.ground, mass_matrix, contacts, get(constants, LIGHTNESS))
    whiten(tree, mass_matrix, acceleration)
    solve_contacts(tree, contacts, skeletons.constraint_forces[block], acceleration)
    unwhiten(tree, mass_matrix, acceleration)
    if skeletons.finds_reactions[()]:
        forces = skeletons.constraint_forces[block]
        find_reactions(tree, link_state, acceleration, contacts, forces, stature, skeletons.reactions[block])

    # Go back to metres, and move each body.
    for link in range(SLIDING_LINKS):
        put(acceleration, link, get(acceleration, link) * stature)
    for lane in range(min(WIDTH, len(qpos) - first_body)):
        body = first_body + lane
        _store_feet(skeletons, body, feet, lane)
        _integrate(qpos[body], qvel[body], acceleration[:, lane], skeletons.timestep)


@inlined
def _load_pose(qpos: np.ndarray, first_body: int, link_state: np.ndarray) -> None:
    """Copy a block's hinge angles and pelvis quaternions from `qpos` into `link_state`."""
    for link in range(PELVIS + 1, qpos.shape[1] - 1):
        # A quaternion has four numbers for three links, so a hinge's column is one more than its link.
        put(link_state, link * LINK_ROWS + ANGLE, gather(qpos, first_body, link + 1))
    for component in range(4):
        put(link_state, PELVIS * LINK_ROWS + QUATERNION_W + component, gather(qpos, first_body, 3 + component))


@inlined
def _place_feet(tree: Tree, link_state: np.ndarray, ground: np.ndarray, feet: np.ndarray) -> None:
    """Fill `feet`, which is laid out as `Workspace.feet`, from the links' poses."""
    for side in range(2):
        put(feet, FOOT_COLUMNS * side, get_vector(link_state, tree.feet[side] * LINK_ROWS + POSITION))
        put(feet, FOOT_COLUMNS * side + SOLE_HEIGHT, OUT_OF_REACH_M)
    for contact in range(len(tree.spheres)):
        if tree.sphere_side[contact] >= 0:
            row = FOOT_COLUMNS * tree.sphere_side[contact] + SOLE_HEIGHT
            _, gap, _ = meet_ground(tree, link_state, ground, contact)
            put(feet, row, min(get(feet, row), gap))


@inlined
def _store_feet(skeletons: SkeletonArrays, body: int, feet: np.ndarray, lane: int) -> None:
    """Copy one lane of `feet` to a body's `skeletons.feet`, in metres and from the world's origin."""
    for side in range(2):
        for column in range(FOOT_COLUMNS):
            metres = feet[FOOT_COLUMNS * side + column, lane] * skeletons.sizes[body, STATURE]
            origin = skeletons.qpos[body, column] if column < SOLE_HEIGHT else 0
            skeletons.feet[body, side, column] = metres + origin


@inlined
def _integrate(qpos: np.ndarray, qvel: np.ndarray, acceleration: np.ndarray, timestep: float) -> None:
    """Advance one body by semi-implicit Euler: first its velocities, and then its positions at the new velocities."""
    for link in range(len(qvel)):
        qvel[link] += timestep * acceleration[link]
    for link in range(SLIDING_LINKS):
        qpos[link] += timestep * qvel[link]
    for link in range(PELVIS + 1, len(qvel)):
        qpos[link + 1] += timestep * qvel[link]

    # The pelvis's turn in this step, as a quaternion that is not of unit length. Its imaginary part is as long as half
    # the angle, so its real part is half the angle over the tangent of that, which a Taylor series gives.
    turn_x = qvel[3] * timestep / 2
    turn_y = qvel[4] * timestep / 2
    turn_z = qvel[5] * timestep / 2
    turn_w = 1 - (turn_x * turn_x + turn_y * turn_y + turn_z * turn_z) / 3
    # The old quaternion times that turn, brought back to unit length.
    old_w, old_x, old_y, old_z = qpos[3], qpos[4], qpos[5], qpos[6]
    w = old_w * turn_w - old_x * turn_x - old_y * turn_y - old_z * turn_z
    x = old_w * turn_x + old_x * turn_w + old_y * turn_z - old_z * turn_y
    y = old_w * turn_y - old_x * turn_z + old_y * turn_w + old_z * turn_x
    z = old_w * turn_z + old_x * turn_y - old_y * turn_x + old_z * turn_w
    scale = 1 / np.sqrt(w * w + x * x + y * y + z * z)
    qpos[3], qpos[4], qpos[5], qpos[6] = w * scale, x * scale, y * scale, z * scale
