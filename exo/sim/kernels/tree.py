"""A MuJoCo skeleton as the plain arrays that the skeleton kernel takes.

The skeleton is a tree of **links**, one for each degree of freedom, numbered as MuJoCo's `qvel` is. Links 0 to 2 slide
the pelvis along the world's axes, links 3 to 5 turn it, and each later link is a hinge. A parent comes before its
children. A segment's mass sits on the last of its links, so the pelvis's is on link 5.

A **contact** is anything that can push but not pull. In order, they are the spheres against the ground, the two shoes
against each other, and each hinge against its limits. A contact has one or more **constraints**, which are the
directions in which it can push: the four edges of the friction pyramid for a sphere, and a single direction for the
others.

A sphere can touch two slabs at once, such as a tread and the riser behind it, and those two are always neighbours. So
it has one contact with the nearest of the even-numbered slabs that it can touch, and one with the nearest odd one.

Lists of unequal length are laid end to end. List `i` then runs from `start[i]` up to `start[i + 1]`, where `start` is
a field whose name ends in `_start`.
"""

from dataclasses import dataclass

import mujoco
import numpy as np

from exo.body.body import SIDES
from exo.body.lines import SEGMENTS_BELOW
from exo.sim.ground import foot_side, slab_geoms, spheres_on
from exo.sim.kernels.anatomy import list_starts
from exo.sim.kernels.unsupported import FRICTIONLESS, check_supported
from exo.structs import Struct

PELVIS = 5
"""The link that carries the pelvis's mass and orientation. Every later link is a hinge."""
FRICTION_EDGES = ((1.0, 0.0), (-1.0, 0.0), (0.0, 1.0), (0.0, -1.0))
"""Which way each edge of a friction pyramid leans from the normal: forward or back along the ground, and sideways."""
RADIUS = 3
"""The column of a sphere's radius in `Tree.spheres` and `Tree.shoes`. Its centre comes before."""

# The columns of `Tree.softness`, which describe MuJoCo's soft constraints.
STIFFNESS = 0
"""The acceleration that a contact aims for, for each unit of depth, in 1/s²."""
DAMPING = 1
"""The acceleration that it aims for, for each unit of approaching speed, in 1/s."""
LEAST_IMPEDANCE = 2
"""The impedance at first touch. An impedance runs from 0 for no constraint to 1 for a rigid one."""
MOST_IMPEDANCE = 3
"""The impedance at `FULL_DEPTH` and beyond."""
FULL_DEPTH = 4
"""The depth at which the impedance stops growing, in m, or in rad for a joint's limit."""

# The rows of `SkeletonArrays.constants`.
GRAVITY = 0
"""The first of three rows that hold gravity's acceleration over the body's stature, in m/s²."""
LIGHTNESS = 3
"""The model's total mass over this body's. It scales `Tree.inverse_inertia`."""
MASSES = 4
"""The first of the rows that hold each link's mass, in kg."""

# The columns of `SkeletonArrays.sizes`.
STATURE = 0
"""What multiplies all of a body's lengths."""
DAMPING_SCALE = 1
"""What multiplies the damping of its joints."""


@dataclass(frozen=True, eq=False)
class Tree(Struct):
    """All that the skeletons of a batch share. Lengths are those of the model, before any resizing."""

    parent: np.ndarray
    """(link,): each link's parent, or -1 for link 0."""
    offset: np.ndarray
    """(link, 3): the link's origin in its parent's frame, in m."""
    axis: np.ndarray
    """(link, 3): a hinge's axis, as a unit vector in its own frame or, which is the same, in its parent's."""
    centre_of_mass: np.ndarray
    """(link, 3): in the link's frame, in m."""
    gyration: np.ndarray
    """(3 × link, 3): each link's three principal axes in its frame, each as long as its radius of gyration, in m.

    The inertia about the centre of mass is the mass times the sum of their outer products.
    """
    damping: np.ndarray
    """(link,): each joint's viscous damping, in Nm s/rad."""
    limits: np.ndarray
    """(link, 2): a hinge's lowest and highest angle, in rad."""
    feet: np.ndarray
    """(side,): the link that carries each foot."""
    leg_links: np.ndarray
    """(side, 4): the links that carry the thigh, the shank and the foot, and then the leg's last link."""
    spheres: np.ndarray
    """(contact with the ground, 4): its sphere's centre in its link's frame, and its radius, in m."""
    sphere_link: np.ndarray
    """(contact with the ground,): the link that carries its sphere."""
    sphere_side: np.ndarray
    """(contact with the ground,): the side of the foot that its sphere is on, or -1 if it is on neither."""
    slab_start: np.ndarray
    """(contact with the ground + 1,): where its slabs start in `slab`."""
    slab: np.ndarray
    """(entry,): the numbers of the slabs that each can touch."""
    shoes: np.ndarray
    """(side × end, 4): the ends of the capsules that keep the feet apart, as `spheres`. It may be empty."""
    friction: float
    """The coefficient of friction between the spheres and the ground."""
    softness: np.ndarray
    """(2, 5): the columns from `STIFFNESS` to `FULL_DEPTH`, for the spheres and shoes, then for the limits."""
    moved_start: np.ndarray
    """(contact + 1,): where each contact's links start in `moved_link`."""
    moved_link: np.ndarray
    """(entry,): the links that each contact's force acts on, with children before their parents."""
    constraint_start: np.ndarray
    """(contact + 1,): each contact's first constraint."""
    inverse_inertia: np.ndarray
    """(constraint,): MuJoCo's fixed estimate of the acceleration that a unit of each constraint's force gives."""


@dataclass(frozen=True, eq=False)
class SkeletonArrays(Struct):
    """All that the skeleton kernel reads and writes. `lanes` explains blocks and lanes."""

    tree: Tree
    """What all the skeletons share."""
    timestep: float
    """The length of a physics step, in s."""
    constants: np.ndarray
    """(block, row, lane): each body's `GRAVITY`, `LIGHTNESS` and `MASSES`."""
    constraint_forces: np.ndarray
    """(block, constraint, lane): the forces of the last step, from which the contact solver starts."""
    qpos: np.ndarray
    """(body, link + 1): the positions, as in MuJoCo."""
    qvel: np.ndarray
    """(body, link): the velocities, as in MuJoCo."""
    applied: np.ndarray
    """(body, link): the force on each degree of freedom, in N or Nm."""
    armature: np.ndarray
    """(body, link): what is added to the mass matrix's diagonal, in kg m²."""
    feet: np.ndarray
    """(body, side, 4): the ankle's x, y and z in the world, and the sole's distance from the ground, in m."""
    sizes: np.ndarray
    """(body, 2): each body's `STATURE` and `DAMPING_SCALE`."""
    slabs: np.ndarray
    """(body, slab × `SLAB_COLUMNS`): the ground that each body is on, as `exo.motion.ground` describes it."""
    reactions: np.ndarray
    """(block, side × joint × 6, lane): as `exo.sim.physics.Physics.reactions` describes them."""
    finds_reactions: np.ndarray
    """A boolean of no dimensions: whether each step finds those, which takes time."""


def segment_links(model: mujoco.MjModel) -> np.ndarray:
    """Return the link that carries each of MuJoCo's segments. Entry 0 is for the world, and means nothing."""
    return model.body_dofadr + model.body_dofnum - 1


def pack_tree(model: mujoco.MjModel, feet: list[int], soles: np.ndarray) -> Tree:
    """Return a MuJoCo skeleton as arrays.

    Args:
        model: The skeleton.
        feet: The ids of the right and the left foot's segments.
        soles: (side, sphere), the ids of the geoms that touch the floor.

    Raises:
        ExoError: If the skeleton has physics that the kernel lacks.
    """
    check_supported(model, feet, soles)
    carrying_link = segment_links(model)
    offset = np.zeros((model.nv, 3))
    offset[model.body_dofadr[2:]] = model.body_pos[2:]  # segment 0 is the world, and segment 1 the pelvis
    centre_of_mass = np.zeros((model.nv, 3))
    centre_of_mass[carrying_link[1:]] = model.body_ipos[1:]
    gyration = np.zeros((model.nv, 3, 3))
    for segment in range(1, model.nbody):
        radii = np.sqrt(model.body_inertia[segment] / model.body_mass[segment])
        gyration[carrying_link[segment]] = radii[:, None] * _rotation_matrix(model.body_iquat[segment]).T

    friction = float(model.pair_friction[model.pair_dim > FRICTIONLESS][0, 0])
    with_ground = _contacts_with_ground(model)
    spheres = np.array([sphere for sphere, _ in with_ground])
    slabs = list(with_ground.values())
    moved_links, inverse_inertias = _list_contacts(model, feet, spheres, friction)
    contact_softness = _softness(model.pair_solref[0], model.pair_solimp[0], model.opt.timestep)
    limit_softness = _softness(model.jnt_solref[1], model.jnt_solimp[1], model.opt.timestep)
    return Tree(
        parent=model.dof_parentid.astype(int),
        offset=offset,
        axis=model.jnt_axis[model.dof_jntid],
        centre_of_mass=centre_of_mass,
        gyration=gyration.reshape(-1, 3),
        damping=model.dof_damping.copy(),
        limits=model.jnt_range[model.dof_jntid],
        feet=carrying_link[feet].astype(int),
        leg_links=np.array([_leg_links(model, side) for side in SIDES]),
        spheres=np.hstack([model.geom_pos[spheres], model.geom_size[spheres, :1]]),
        sphere_link=carrying_link[model.geom_bodyid[spheres]].astype(int),
        sphere_side=np.array([foot_side(model, sphere) for sphere in spheres]),
        slab_start=list_starts(slabs),
        slab=np.concatenate(slabs),
        shoes=_shoe_ends(model),
        friction=friction,
        softness=np.array([contact_softness, limit_softness]),
        moved_start=list_starts(moved_links),
        moved_link=np.concatenate(moved_links).astype(np.uint32),
        constraint_start=list_starts(inverse_inertias),
        inverse_inertia=np.concatenate(inverse_inertias),
    )


def _leg_links(model: mujoco.MjModel, side: str) -> list[int]:
    links = [int(segment_links(model)[model.body(f"{segment}_{side}").id]) for segment in SEGMENTS_BELOW]
    return [*links, max(link for link in range(model.nv) if links[0] in _link_and_ancestors(model, link))]


def _contacts_with_ground(model: mujoco.MjModel) -> dict[tuple[int, int], list[int]]:
    """Return the numbers of the slabs of each such contact, by its sphere's id and whether those numbers are odd."""
    contacts: dict[tuple[int, int], list[int]] = {}
    for number, slab in enumerate(slab_geoms(model)):
        for sphere in spheres_on(model, slab):
            contacts.setdefault((sphere, number % 2), []).append(number)
    return dict(sorted(contacts.items(), key=lambda contact: (foot_side(model, contact[0][0]), contact[0])))


def _list_contacts(
    model: mujoco.MjModel, feet: list[int], spheres: np.ndarray, friction: float
) -> tuple[list[list[int]], list[list[float]]]:
    """Return for each contact the links that it moves, and the inverse inertia of each of its constraints."""
    legs = [_link_and_ancestors(model, link) for link in segment_links(model)[feet]]
    foot_inverse_mass = model.body_invweight0[feet, 0]
    moved_links = []
    inverse_inertias = []
    for segment in model.geom_bodyid[spheres]:
        moved_links.append(_link_and_ancestors(model, segment_links(model)[segment]))
        # This is MuJoCo's rule for an edge of a friction pyramid.
        edge_inverse_mass = 2 * friction**2 * (1 + friction**2) * model.body_invweight0[segment, 0]
        inverse_inertias.append([edge_inverse_mass] * len(FRICTION_EDGES))
    moved_links.append(sorted({*legs[0], *legs[1]}, reverse=True))  # the shoes
    inverse_inertias.append([foot_inverse_mass.sum()])
    for hinge in range(PELVIS + 1, model.nv):
        moved_links.append(_link_and_ancestors(model, hinge))
        inverse_inertias.append([model.dof_invweight0[hinge]])
    return moved_links, inverse_inertias


def _link_and_ancestors(model: mujoco.MjModel, link: int) -> list[int]:
    chain = []
    while link >= 0:
        chain.append(link)
        link = model.dof_parentid[link]
    return chain


def _shoe_ends(model: mujoco.MjModel) -> np.ndarray:
    """Return `Tree.shoes`. The shoes are the only pair of geoms that touch without friction."""
    ends = []
    if (model.pair_dim == FRICTIONLESS).any():
        for side in SIDES:
            shoe = model.geom(f"shoe_{side}")
            radius, half_length = shoe.size[:2]
            centre_to_end = half_length * _rotation_matrix(shoe.quat)[:, 2]
            ends.append([*(shoe.pos - centre_to_end), radius])
            ends.append([*(shoe.pos + centre_to_end), radius])
    return np.array(ends, float).reshape(-1, 4)


def _softness(solref: np.ndarray, solimp: np.ndarray, timestep: float) -> list[float]:
    """Return a row of `Tree.softness` from MuJoCo's two settings, by MuJoCo's own formulas."""
    time_constant = max(solref[0], 2 * timestep)  # a faster one would be unstable
    damping_ratio = solref[1]
    least_impedance, most_impedance, full_depth = solimp[:3]
    stiffness = 1 / (most_impedance * time_constant * damping_ratio) ** 2
    damping = 2 / (most_impedance * time_constant)
    return [stiffness, damping, least_impedance, most_impedance, full_depth]


def _rotation_matrix(quaternion: np.ndarray) -> np.ndarray:
    flat = np.empty(9)
    mujoco.mju_quat2Mat(flat, quaternion)
    return flat.reshape(3, 3)
