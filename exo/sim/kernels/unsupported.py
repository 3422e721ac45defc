"""Refuse a MuJoCo skeleton that has physics which the skeleton kernel lacks, so that none is silently left out.

Each `_features` function maps the name of such a feature, as the error words it, to whether the skeleton has it.
"""

import mujoco
import numpy as np

from exo.errors import ExoError
from exo.sim.ground import slab_geoms
from exo.sim.kernels.columns import ROOT_QPOS

FRICTIONLESS = 1
"""MuJoCo's `condim` for a contact that only pushes along its normal."""
SLIDING_FRICTION = 3
"""MuJoCo's `condim` for a contact that also resists sliding."""
ALWAYS_ON = ("CONSTRAINT", "LIMIT", "CONTACT", "DAMPER", "GRAVITY", "REFSAFE")
"""The parts of MuJoCo's physics that a flag can switch off, and that the kernel always simulates."""
IMPEDANCE_SHAPE = (0.5, 2)
"""The midpoint and the power of the only impedance curve that the kernel has. They end MuJoCo's `solimp`."""


def check_supported(model: mujoco.MjModel, feet: list[int], soles: np.ndarray) -> None:
    """Raise an `ExoError` that names every feature of a skeleton that the kernel does not simulate, if it has any.

    Args:
        model: The skeleton.
        feet: The ids of the right and the left foot's segments.
        soles: (side, sphere), the ids of the geoms that touch the floor.
    """
    features = _joint_features(model) | _contact_features(model, feet, soles) | _world_features(model)
    unsupported = [name for name, present in features.items() if present]
    if unsupported:
        raise ExoError(
            f"The skeleton has {' and '.join(unsupported)}, which the fast kernel does not simulate. "
            "Train it on MuJoCo: --walker.engine mujoco"
        )


def _joint_features(model: mujoco.MjModel) -> dict[str, bool]:
    expected_types = np.full(model.njnt, int(mujoco.mjtJoint.mjJNT_HINGE))
    expected_types[0] = int(mujoco.mjtJoint.mjJNT_FREE)
    return {
        "joints other than one free root and hinges": (model.jnt_type != expected_types).any(),
        "a welded segment": (model.body_dofnum[1:] == 0).any(),
        "a joint away from its segment's origin": model.jnt_pos.any(),
        "a turned segment frame": model.body_quat[:, 1:].any(),
        "joint stiffness": model.jnt_stiffness.any() or model.jnt_stiffnesspoly.any(),
        "nonlinear joint damping": model.dof_dampingpoly.any(),
        "joint friction": model.dof_frictionloss.any(),
        "a joint's ref angle": model.qpos0[ROOT_QPOS:].any(),
        "a joint with no range": not model.jnt_limited[1:].all(),
        "a margin on a joint limit": model.jnt_margin.any(),
        "joint limits of unlike or unusual softness": _unusual_softness(model.jnt_solref[1:], model.jnt_solimp[1:]),
    }


def _contact_features(model: mujoco.MjModel, feet: list[int], soles: np.ndarray) -> dict[str, bool]:
    floor = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_GEOM, "floor")
    shoes = [mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_GEOM, name) for name in ("shoe_r", "shoe_l")]
    shapes = model.geom_type

    # A pair is the lower id of two geoms that may touch, the higher id, and their condim.
    lower_ids, higher_ids = np.sort([model.pair_geom1, model.pair_geom2], axis=0)
    _, *boxes = slab_geoms(model)  # their pairs are our own, and no part of a skeleton's file
    pairs = sorted(pair for pair in zip(lower_ids, higher_ids, model.pair_dim, strict=True) if pair[0] not in boxes)
    expected_pairs = [(*sorted([floor, sole]), SLIDING_FRICTION) for sole in soles.ravel()]
    shoe_pair = (*sorted(shoes), FRICTIONLESS)
    unusual_shoes = False
    if shoe_pair in pairs:
        expected_pairs.append(shoe_pair)
        are_capsules = (shapes[shoes] == int(mujoco.mjtGeom.mjGEOM_CAPSULE)).all()
        unusual_shoes = not are_capsules or (model.geom_bodyid[shoes] != feet).any()
    has_unlisted_contacts = model.geom_contype.any() and model.geom_conaffinity.any()
    has_other_contacts = pairs != sorted(expected_pairs) or has_unlisted_contacts

    floor_is_fixed_plane = shapes[floor] == mujoco.mjtGeom.mjGEOM_PLANE and model.geom_bodyid[floor] == 0
    floor_is_moved = model.geom_pos[floor, 2] != 0 or model.geom_quat[floor, 1:].any()
    friction = model.pair_friction[model.pair_dim > FRICTIONLESS, :2]
    unusual_softness = _unusual_softness(model.pair_solref, model.pair_solimp) or model.pair_solreffriction.any()
    acts_at_a_distance = model.pair_margin.any() or model.pair_gap.any() or model.pair_adhesion.any()
    on_the_foot = model.geom_bodyid[soles] == np.array(feet)[:, None]
    on_its_toes = model.body_parentid[model.geom_bodyid[soles]] == np.array(feet)[:, None]
    return {
        "soles on other links than the feet and their toes": not (on_the_foot | on_its_toes).all(),
        "soles that are not spheres": (shapes[soles] != int(mujoco.mjtGeom.mjGEOM_SPHERE)).any(),
        "shoes that are not capsules on the feet": unusual_shoes,
        "a floor that is not a level plane at 0": not floor_is_fixed_plane or floor_is_moved,
        "other contacts than each sole's with the floor (condim 3) and the shoes' (condim 1)": has_other_contacts,
        "unlike frictions": (friction != friction[:1, :1]).any(),
        "contacts of unlike or unusual softness": unusual_softness,
        "a contact margin, gap or adhesion": acts_at_a_distance,
    }


def _world_features(model: mujoco.MjModel) -> dict[str, bool]:
    options = model.opt

    def is_disabled(name: str) -> bool:
        return bool(options.disableflags & getattr(mujoco.mjtDisableBit, f"mjDSBL_{name}"))

    is_explicit = options.integrator == mujoco.mjtIntegrator.mjINT_EULER and is_disabled("EULERDAMP")
    is_pyramidal = options.cone == mujoco.mjtCone.mjCONE_PYRAMIDAL
    return {
        "tendons": model.ntendon > 0,
        "equality constraints": model.neq > 0,
        "actuators": model.nu > 0,
        "flexes or plugins": model.nflex + model.nplugin > 0,
        "gravity compensation": model.body_gravcomp.any(),
        "fluid forces": options.density != 0 or options.viscosity != 0,
        "implicit integration": not is_explicit,
        "another friction model": not is_pyramidal or options.impratio != 1 or options.noslip_iterations != 0,
        "physics switched on or off by a flag": options.enableflags != 0 or any(map(is_disabled, ALWAYS_ON)),
    }


def _unusual_softness(solref: np.ndarray, solimp: np.ndarray) -> bool:
    """Return whether these rows of MuJoCo's two settings of softness are beyond the kernel.

    The kernel has one softness for all, given as a time constant and a damping ratio. A `solref` that is not positive
    gives a stiffness and a damping instead.
    """
    rows_differ = (solref != solref[:1]).any() or (solimp != solimp[:1]).any()
    return bool(rows_differ or (solref <= 0).any() or (solimp[:, 3:] != IMPEDANCE_SHAPE).any())
