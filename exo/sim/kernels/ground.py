"""The distance from a sphere to the ground, edges included, for a block of bodies at a time.

`exo.motion.ground` explains slabs. Here `ground` is an array of (slab × `SLAB_COLUMNS`, lane) that holds each body's
own, with their edges and tops counted from its pelvis, and divided by its stature.
"""

import numpy as np

from exo.compiled import inlined
from exo.motion.ground import EDGE, FACING, SLAB_COLUMNS, TOP
from exo.sim.kernels.lanes import Lanes, dot, gather, get, if_negative, is_below, put, sqrt, vector
from exo.sim.kernels.links import sphere_centre
from exo.sim.kernels.tree import RADIUS, Tree


@inlined
def load_ground(slabs: np.ndarray, qpos: np.ndarray, first_body: int, stature: Lanes, ground: np.ndarray) -> None:
    """Fill `ground` for a block, from each body's `slabs`, which are (body, slab × `SLAB_COLUMNS`) in m."""
    forward = gather(qpos, first_body, 0)
    up = gather(qpos, first_body, 2)
    for row in range(0, slabs.shape[1], SLAB_COLUMNS):
        put(ground, row + EDGE, (gather(slabs, first_body, row + EDGE) - forward) / stature)
        put(ground, row + TOP, (gather(slabs, first_body, row + TOP) - up) / stature)
        put(ground, row + FACING, gather(slabs, first_body, row + FACING))


@inlined
def meet_ground(tree: Tree, link_state: np.ndarray, ground: np.ndarray, contact: int) -> tuple[Lanes, Lanes, Lanes]:
    """Return how a contact's sphere lies against the nearest of that contact's slabs.

    Returns:
        The sphere's centre; its gap, which is negative while it touches; and the normal that points out of the slab.
    """
    centre = sphere_centre(link_state, tree.sphere_link[contact], tree.spheres, contact)
    forward = dot(centre, vector(1, 0, 0))
    up = dot(centre, vector(0, 0, 1))
    first = tree.slab_start[contact]
    past_face, above_top, facing = _offsets(ground, tree.slab[first], forward, up)
    for entry in range(first + 1, tree.slab_start[contact + 1]):
        its_past_face, its_above_top, its_facing = _offsets(ground, tree.slab[entry], forward, up)
        further = max(its_past_face, its_above_top) - max(past_face, above_top)
        past_face = if_negative(further, its_past_face, past_face)
        above_top = if_negative(further, its_above_top, above_top)
        facing = if_negative(further, its_facing, facing)

    # Off the edge, the nearest point is on it. Anywhere else it is on the face or the top, inside the slab too.
    off_the_edge = 0 - min(past_face, above_top)
    to_edge = sqrt(past_face * past_face + above_top * above_top)
    at_face = is_below(above_top, past_face)
    distance = if_negative(off_the_edge, to_edge, max(past_face, above_top))
    normal_forward = if_negative(off_the_edge, past_face / to_edge, at_face) * facing
    normal_up = if_negative(off_the_edge, above_top / to_edge, 1 - at_face)
    return centre, distance - tree.spheres[contact, RADIUS], vector(normal_forward, 0, normal_up)


@inlined
def _offsets(ground: np.ndarray, slab: int, forward: Lanes, up: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Return how far a point is past a slab's face, how far it is above its top, and which way that face looks."""
    row = slab * SLAB_COLUMNS
    facing = get(ground, row + FACING)
    return (forward - get(ground, row + EDGE)) * facing, up - get(ground, row + TOP), facing
