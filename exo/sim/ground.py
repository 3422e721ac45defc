"""Put a `Ground` into a MuJoCo model, as a box for each slab but the floor, and say which spheres can touch which."""

import mujoco
import numpy as np

from exo.body.kinematics import foot_bodies, sole_geoms
from exo.body.pads import arch_pads, sitting_pads
from exo.motion.ground import EDGE, FACING, TOP, Ground

HALF_BOX_M = (50.0, 50.0, 5.0)
"""Half the length, width and height of a slab's box. No walker comes near its far sides."""


def add_ground(spec: mujoco.MjSpec, ground: Ground) -> None:
    """Add a ground's steps or seat to a skeleton that has a floor, with the soles' own softness and friction."""
    if len(ground.slabs) == 1:
        return
    model = spec.compile()
    pads = sitting_pads(model) if ground.has_seat else arch_pads(model)
    for pad in pads:
        spec.body(pad.segment).add_geom(name=pad.name, pos=pad.centre, size=[pad.radius, 0, 0], mass=0)
    spheres = [pad.name for pad in pads]
    if not ground.has_seat:
        spheres += [model.geom(sole).name for sole in sole_geoms(model).ravel()]
    of_a_sole = spec.pairs[0]
    settings = {name: getattr(of_a_sole, name) for name in ("condim", "friction", "solref", "solimp")}
    for number, centre in enumerate(box_centres(ground.slabs), 1):
        spec.worldbody.add_geom(name=f"slab{number}", type=mujoco.mjtGeom.mjGEOM_BOX, pos=centre, size=HALF_BOX_M)
        for sphere in spheres:
            spec.add_pair(geomname1=f"slab{number}", geomname2=sphere, **settings)


def slab_geoms(model: mujoco.MjModel) -> list[int]:
    """Return MuJoCo's id of each slab, the floor first."""
    boxes = [geom for geom in range(model.ngeom) if model.geom(geom).name.startswith("slab")]
    return [mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_GEOM, "floor"), *boxes]


def spheres_on(model: mujoco.MjModel, slab: int) -> list[int]:
    """Return MuJoCo's id of each sphere that can touch the slab of this id."""
    return [*model.pair_geom2[model.pair_geom1 == slab], *model.pair_geom1[model.pair_geom2 == slab]]


def foot_side(model: mujoco.MjModel, geom: int) -> int:
    """Return the index in `SIDES` of the foot that a geom is on, toes included, or -1 if it is on neither."""
    segment = model.geom_bodyid[geom]
    feet = foot_bodies(model)
    return next((side for side, foot in enumerate(feet) if foot in (segment, model.body_parentid[segment])), -1)


def box_centres(slabs: np.ndarray) -> np.ndarray:
    """Return the centre of the box of each slab but the floor, for an array of (..., slab, `SLAB_COLUMNS`)."""
    boxes = slabs[..., 1:, :]
    forward = boxes[..., EDGE] - boxes[..., FACING] * HALF_BOX_M[0]
    return np.stack([forward, np.zeros_like(forward), boxes[..., TOP] - HALF_BOX_M[2]], axis=-1)
