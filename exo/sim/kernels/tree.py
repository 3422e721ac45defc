"""A MuJoCo skeleton as the plain arrays that the dynamics kernel takes.

Each degree of freedom is a link of its own. A segment's mass sits on its last one, so the pelvis's is on link 5.
"""

from typing import NamedTuple

import mujoco
import numpy as np

from exo.sim.kernels.unsupported import check_supported

ROOT = 5
FRICTION_EDGES = 4


class Tree(NamedTuple):
    parent: np.ndarray
    offset: np.ndarray
    axis: np.ndarray
    centre: np.ndarray
    gyration: np.ndarray
    """Three rows a link: principal axes, each scaled so that the inertia is mass × the sum of their outer products."""
    damping: np.ndarray
    limits: np.ndarray
    feet: np.ndarray
    soles: np.ndarray
    """(side, sphere): centre in the foot's frame, and radius."""
    shoes: np.ndarray
    """(side, end): the same for the ends of the capsules that keep the feet apart. No rows if there are none."""
    friction: float
    softness: np.ndarray
    """For a contact and for a joint limit: stiffness, damping, least and most impedance, and the depth between them."""
    link_start: np.ndarray
    moved_link: np.ndarray
    """The links that each contact moves. The contacts are the soles' spheres, the shoes, then the limits."""
    row_start: np.ndarray
    row_yield: np.ndarray
    """MuJoCo's estimate of each constraint row's inverse inertia. A sphere has a row for each edge of its friction."""


class SkeletonArrays(NamedTuple):
    """All that the skeleton kernel reads and writes. The first two arrays are in blocks; the rest have a row a body."""

    tree: Tree
    step: float
    constants: np.ndarray
    forces: np.ndarray
    """Of each constraint row in the last step."""
    qpos: np.ndarray
    qvel: np.ndarray
    applied: np.ndarray
    armature: np.ndarray
    feet: np.ndarray
    sizes: np.ndarray
    """What multiplies each body's lengths, and its joints' damping."""


def pack_tree(model: mujoco.MjModel, feet: list[int], soles: np.ndarray) -> Tree:
    check_supported(model, feet, soles)
    first, last = model.body_dofadr, model.body_dofadr + model.body_dofnum - 1
    offset, centre, gyration = np.zeros((model.nv, 3)), np.zeros((model.nv, 3)), np.zeros((model.nv, 3, 3))
    offset[first[2:]], centre[last[1:]] = model.body_pos[2:], model.body_ipos[1:]
    for body in range(1, model.nbody):
        radii = np.sqrt(model.body_inertia[body] / model.body_mass[body])
        gyration[last[body]] = radii[:, None] * _matrix(model.body_iquat[body]).T

    def chain(link: int) -> list[int]:
        return [link, *chain(model.dof_parentid[link])] if link >= 0 else []

    friction, foot_yield = float(model.pair_friction[model.pair_dim > 1][0, 0]), model.body_invweight0[feet, 0]
    edge_yield = 2 * friction**2 * (1 + friction**2) * foot_yield
    legs = [chain(link) for link in last[feet]]
    contacts = [(legs[side], [edge_yield[side]] * FRICTION_EDGES) for side in (0, 1) for _ in soles[side]]
    contacts.append((sorted({*legs[0], *legs[1]}, reverse=True), [foot_yield.sum()]))
    contacts += [(chain(link), [model.dof_invweight0[link]]) for link in range(ROOT + 1, model.nv)]
    shoes = [model.geom(f"shoe_{side}") for side in "rl"] if (model.pair_dim == 1).any() else []
    ends = [[*(s.pos + end * s.size[1] * _matrix(s.quat)[:, 2]), s.size[0]] for s in shoes for end in (-1, 1)]
    contact = _softness(model.pair_solref[0], model.pair_solimp[0], model.opt.timestep)
    limit = _softness(model.jnt_solref[1], model.jnt_solimp[1], model.opt.timestep)
    moved, row_yields = zip(*contacts, strict=True)
    return Tree(
        parent=model.dof_parentid.astype(int),
        offset=offset,
        axis=model.jnt_axis[model.dof_jntid],
        centre=centre,
        gyration=gyration.reshape(-1, 3),
        damping=model.dof_damping.copy(),
        limits=model.jnt_range[model.dof_jntid],
        feet=last[feet].astype(int),
        soles=np.concatenate([model.geom_pos[soles], model.geom_size[soles, :1]], axis=2),
        shoes=np.array(ends, float).reshape(-1, 2, 4),
        friction=friction,
        softness=np.array([contact, limit]),
        link_start=np.cumsum([0, *map(len, moved)], dtype=np.uint32),
        moved_link=np.concatenate(moved).astype(np.uint32),
        row_start=np.cumsum([0, *map(len, row_yields)], dtype=np.uint32),
        row_yield=np.concatenate(row_yields),
    )


def _softness(solref: np.ndarray, solimp: np.ndarray, timestep: float) -> list[float]:
    time, (least, most, width) = max(solref[0], 2 * timestep), solimp[:3]
    return [1 / (most * time * solref[1]) ** 2, 2 / (most * time), least, most, width]


def _matrix(quaternion: np.ndarray) -> np.ndarray:
    flat = np.empty(9)
    mujoco.mju_quat2Mat(flat, quaternion)
    return flat.reshape(3, 3)
