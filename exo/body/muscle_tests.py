"""Carry out the manual muscle test on a body, to find the share of its strength that each grade stands for.

The grades are those of the Medical Research Council. Each group holds its limb against gravity partway through the
movement that a clinic asks for, and every muscle that can help in it is taken to be as weak as the others.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from exo.body.body import GROUP_ACTIONS, SIDES, Body, sideless
from exo.body.kinematics import foot_bodies, sole_geoms
from exo.body.statics import muscle_moments, tissue_moment

FLICKER = 0.1
"""Grade 1 gives this share of the moment of the limb's weight, which is too little to slide it over a couch."""
SLIDING = 0.4
"""Grade 2 overcomes the joint's own tissue and this share of that moment. It slides the limb, and cannot lift it."""
GRADE_4 = 0.5
"""The share of a normal person's strength at grade 4, as in Van Den Bosch et al. (2025)."""
CALF_GRADE_4 = 0.7
"""The same for the calf, which needs more than a third for the one heel raise of grade 3. The figure is ours."""
ABOVE_THE_FLOOR_M = 2.0
"""The height at which the body is posed, so that it touches nothing."""


@dataclass(frozen=True)
class MuscleTest:
    """The position in which one group of the right leg holds its limb up. Angles are in degrees."""

    joints: Mapping[str, float]
    """The angles of the leg's joints, if they are not 0."""
    pitch: float = 0
    """How far the pelvis leans forward. At 90 the patient lies face down."""
    roll: float = 0
    """How far it leans to the right. At -90 they lie with the tested leg on top."""


SEATED = {"hip_flexion": 30, "knee_angle": 90}
"""The leg of a patient who sits on a couch and leans back by `RECLINED`, which slackens the hamstrings."""
RECLINED = -60
TESTS = {
    "hip_flexors": MuscleTest(SEATED, pitch=RECLINED),
    "hip_extensors": MuscleTest({}, pitch=90),
    "hip_abductors": MuscleTest({"hip_adduction": -10}, roll=-90),
    "hip_adductors": MuscleTest({}, roll=90),
    "hip_internal_rotators": MuscleTest(SEATED | {"hip_rotation": 20}, pitch=RECLINED),
    "hip_external_rotators": MuscleTest(SEATED | {"hip_rotation": -20}, pitch=RECLINED),
    "knee_flexors": MuscleTest({"knee_angle": 30}, pitch=90),
    "knee_extensors": MuscleTest(SEATED | {"knee_angle": 30}, pitch=RECLINED),
    "plantarflexors": MuscleTest({"ankle_angle": -10}),
    "dorsiflexors": MuscleTest(SEATED, pitch=RECLINED),
}
"""The test of each group. The calf's is a heel raise on one straight leg."""


def shares_by_grade(body: Body) -> dict[str, tuple[float, ...]]:
    """Return the share of f0 at each whole grade from 0 to 5, for each of `GROUPS` that has any muscle."""
    model = mujoco.MjModel.from_xml_string(body.skeleton)
    return {group: _shares(body, model, group) for group, members in body.group_members.items() if members}


def pose_of_test(body: Body, group: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the pelvis's quaternion and the joints' radians in the test of one of `GROUPS`."""
    side, test = group[-1], TESTS[sideless(group)]
    roll = test.roll if side == "r" else -test.roll
    pelvis = Rotation.from_euler("yx", [test.pitch, roll], degrees=True).as_quat(scalar_first=True)
    degrees = {f"{joint}_{side}": angle for joint, angle in test.joints.items()}
    return pelvis, np.radians([degrees.get(name, 0) for name in body.coordinate_names])


def _shares(body: Body, model: mujoco.MjModel, group: str) -> tuple[float, ...]:
    joint, direction = GROUP_ACTIONS[sideless(group)]
    coordinate = f"{joint}_{group[-1]}"
    pelvis, angles = pose_of_test(body, group)
    data = mujoco.MjData(model)
    data.qpos[:] = [0, 0, ABOVE_THE_FLOOR_M, *pelvis, *angles]
    mujoco.mj_forward(model, data)
    limb_nm = abs(data.joint(coordinate).qfrc_bias[0])

    muscles = muscle_moments(body, angles[None], coordinate)
    strength_nm = np.maximum(direction * muscles.active, 0).sum()
    antagonists_nm = np.maximum(-direction * muscles.passive, 0).sum()
    passive_nm = max(antagonists_nm - direction * tissue_moment(body, angles[None], coordinate).item(), 0)
    if sideless(group) == "plantarflexors":
        load_nm, grade_4 = _heel_raise_nm(model, data, group[-1]), CALF_GRADE_4
    else:
        load_nm, grade_4 = limb_nm, GRADE_4

    moments_nm = np.array([0, FLICKER * limb_nm, passive_nm + SLIDING * load_nm, passive_nm + load_nm])
    shares = np.maximum.accumulate(np.minimum([*moments_nm / strength_nm, grade_4, 1], 1))
    return tuple(float(f"{share:.3g}") for share in shares)  # rounded, so that every machine gives the same body


def _heel_raise_nm(model: mujoco.MjModel, data: mujoco.MjData, side: str) -> float:
    """Return the moment at an ankle that holds the whole body up on the ball of that foot."""
    foot = foot_bodies(model)[SIDES.index(side)]
    spheres = sole_geoms(model)[SIDES.index(side)]
    ball = data.geom_xpos[spheres[model.geom_bodyid[spheres] == foot], 0].max()
    return -model.opt.gravity[2] * model.body_mass.sum() * (ball - data.xpos[foot, 0])
