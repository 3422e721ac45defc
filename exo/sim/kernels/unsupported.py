"""The physics that a MuJoCo skeleton can hold and the dynamics kernel lacks, so that none is silently left out."""

from typing import Any

import mujoco
import numpy as np

from exo.errors import ExoError

SWITCH = mujoco.mjtDisableBit
ALWAYS_ON = ("CONSTRAINT", "LIMIT", "CONTACT", "DAMPER", "GRAVITY", "REFSAFE")
IMPEDANCE_SHAPE = (0.5, 2)
"""The midpoint and power of `solimp`."""


def check_supported(model: mujoco.MjModel, feet: list[int], soles: np.ndarray) -> None:
    found = _of_joints(model) | _of_contacts(model, feet, soles) | _of_the_world(model)
    if lacking := [name for name, present in found.items() if np.any(present)]:
        raise ExoError(
            f"The skeleton has {' and '.join(lacking)}, which the fast kernel does not simulate. "
            "Train it on MuJoCo: --walker.engine mujoco"
        )


def _of_joints(model: mujoco.MjModel) -> dict[str, Any]:
    kinds = [mujoco.mjtJoint.mjJNT_FREE, *[mujoco.mjtJoint.mjJNT_HINGE] * (model.njnt - 1)]
    return {
        "joints other than one free root and hinges": model.jnt_type != np.array(kinds, int),
        "a welded segment": model.body_dofnum[1:] == 0,
        "a joint away from its segment's origin": model.jnt_pos,
        "a turned segment frame": model.body_quat[:, 1:],
        "joint stiffness": model.jnt_stiffness.any() or model.jnt_stiffnesspoly.any(),
        "nonlinear joint damping": model.dof_dampingpoly,
        "joint friction": model.dof_frictionloss,
        "a joint's ref angle": model.qpos0[7:],
        "a joint with no range": ~model.jnt_limited[1:].astype(bool),
        "a margin on a joint limit": model.jnt_margin,
        "joint limits of unlike or unusual softness": _unusual(model.jnt_solref[1:], model.jnt_solimp[1:]),
    }


def _of_contacts(model: mujoco.MjModel, feet: list[int], soles: np.ndarray) -> dict[str, Any]:
    floor, *shoes = (mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_GEOM, name) for name in ("floor", "shoe_r", "shoe_l"))
    touching = np.sort([model.pair_geom1, model.pair_geom2], axis=0)
    pairs = sorted(zip(*touching, model.pair_dim, strict=True))
    shod = (*sorted(shoes), 1) in pairs
    wanted = [(*sorted([floor, sole]), 3) for sole in soles.ravel()] + [(*sorted(shoes), 1)] * shod
    shapes, friction = model.geom_type, model.pair_friction[model.pair_dim > 1, :2]
    level = shapes[floor] == mujoco.mjtGeom.mjGEOM_PLANE and not model.geom_bodyid[floor]
    return {
        "soles on other links than the feet": model.geom_bodyid[soles] != np.array(feet)[:, None],
        "soles that are not spheres": shapes[soles] != int(mujoco.mjtGeom.mjGEOM_SPHERE),
        "shoes that are not capsules on the feet": shod
        and ((shapes[shoes] != int(mujoco.mjtGeom.mjGEOM_CAPSULE)) | (model.geom_bodyid[shoes] != feet)),
        "a floor that is not a level plane at 0": not level or [model.geom_pos[floor, 2], *model.geom_quat[floor, 1:]],
        "other contacts than each sole's with the floor (condim 3) and the shoes' (condim 1)": pairs != sorted(wanted)
        or (model.geom_contype.any() and model.geom_conaffinity.any()),
        "unlike frictions": friction != friction[:1, :1],
        "contacts of unlike or unusual softness": _unusual(model.pair_solref, model.pair_solimp)
        or model.pair_solreffriction.any(),
        "a contact margin, gap or adhesion": [model.pair_margin, model.pair_gap, model.pair_adhesion],
    }


def _of_the_world(model: mujoco.MjModel) -> dict[str, Any]:
    options = model.opt
    return {
        "tendons": model.ntendon,
        "equality constraints": model.neq,
        "actuators": model.nu,
        "flexes or plugins": model.nflex + model.nplugin,
        "gravity compensation": model.body_gravcomp,
        "fluid forces": options.density or options.viscosity,
        "implicit integration": options.integrator != mujoco.mjtIntegrator.mjINT_EULER
        or not options.disableflags & SWITCH.mjDSBL_EULERDAMP,
        "another friction model": options.cone != mujoco.mjtCone.mjCONE_PYRAMIDAL
        or options.impratio != 1
        or options.noslip_iterations,
        "physics switched on or off by a flag": options.enableflags
        or [options.disableflags & getattr(SWITCH, f"mjDSBL_{name}") for name in ALWAYS_ON],
    }


def _unusual(solref: np.ndarray, solimp: np.ndarray) -> bool:
    """The kernel has one softness for all, given as a time constant and a damping ratio."""
    unlike = (solref != solref[:1]).any() or (solimp != solimp[:1]).any()
    return bool(unlike or (solref <= 0).any() or (solimp[:, 3:] != IMPEDANCE_SHAPE).any())
