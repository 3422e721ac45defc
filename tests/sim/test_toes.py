"""The everyday body's toes in the training kernel, against MuJoCo."""

import mujoco
import numpy as np
import pytest
from tiny import whole

from exo.body.presets import benjasim_body
from exo.device.hardware import fit_hardware
from exo.sim.skeletons import KernelSkeletons, MujocoSkeletons
from exo.sim.twin import Twin

BODY = benjasim_body()
MODEL = mujoco.MjModel.from_xml_string(BODY.skeleton)
COUNT = 19
EVERYONE = np.arange(COUNT)
TOES = [MODEL.joint(f"mtp_angle_{side}").dofadr[0] for side in "rl"]
ON_TIPTOE = {"ankle_angle": -0.6, "mtp_angle": 0.1}
ROLLING_OFF = {"ankle_angle": -0.5, "mtp_angle": 0.33}


def poses(radians):
    """Both legs at about these angles, with each body a little different."""
    rng = np.random.default_rng(0)
    qpos = np.tile(MODEL.qpos0, (COUNT, 1))
    radians = {"hip_flexion": 0.1, "knee_angle": 0.1, "hip_adduction": -0.1} | radians
    qpos[:, 7:] = [radians.get(name[:-2], 0) for name in BODY.coordinate_names]
    qpos[:, 7:] += rng.normal(0, 0.004, (COUNT, MODEL.nv - 6))
    return qpos, rng.normal(0, 0.1, (COUNT, MODEL.nv))


def both(radians, height, stature=1.0):
    engines = MujocoSkeletons(MODEL, COUNT, 1), KernelSkeletons(MODEL, COUNT)
    for engine in engines:
        engine.rigid_armature[:] = engine.armature[:] = MODEL.dof_armature * stature**4
        engine.resize(EVERYONE, np.full(COUNT, stature), np.full(COUNT, stature**3.5))
        engine.configure(EVERYONE, np.full((COUNT, MODEL.nbody - 1), stature**2), np.tile([0, 0, -9.81], (COUNT, 1)))
        engine.place(EVERYONE, *poses(radians))
        engine.qpos[:, 2] += height - engine.feet[..., 3].min(1)
    return engines


def touching(qpos):
    """The segments whose spheres are in the floor."""
    data = mujoco.MjData(MODEL)
    data.qpos[:] = qpos
    mujoco.mj_forward(MODEL, data)
    return {MODEL.body(MODEL.geom_bodyid[geom]).name[:-2] for geom in data.contact.geom2}


@pytest.mark.parametrize("stature", [1, 0.88])
def test_in_flight_the_toes_swing_as_mujocos_do_and_the_soles_height_is_theirs(stature):
    judge, kernel = both(ON_TIPTOE, 2, stature)
    first_angles = judge.qpos[:, 1:][:, TOES]
    for _ in range(10):
        for engine in (judge, kernel):
            engine.applied[:, TOES] = 1, -1
            engine.step()
    assert ((judge.qpos[:, 1:][:, TOES] - first_angles) * [1, -1] > 0.02).all()
    np.testing.assert_allclose(kernel.qpos, judge.qpos, atol=1e-5)
    np.testing.assert_allclose(kernel.feet, judge.feet, atol=1e-5)


@pytest.mark.parametrize("stature", [1, 0.88])
@pytest.mark.parametrize(
    ("radians", "height", "segments"),
    [
        (ON_TIPTOE, -0.004, {"toes"}),
        (ROLLING_OFF, -0.008, {"toes", "foot"}),
        ({}, -0.004, {"foot"}),
        ({"mtp_angle": MODEL.joint("mtp_angle_r").range[1] + 0.03}, 2, set()),
    ],
    ids=["toes alone", "toes and ball", "flat", "at their limit"],
)
def test_contacts_give_mujocos_accelerations(radians, height, segments, stature):
    engines = both(radians, height, stature)
    assert stature != 1 or touching(engines[0].qpos[0]) == segments
    before = engines[0].qvel.copy()
    for engine in engines:
        engine.step()
    judged, ours = ((engine.qvel - before) / 0.005 for engine in engines)
    for dofs in (slice(None), slice(3), TOES):  # so that the errors of one kind do not hide behind another's size
        assert np.abs(ours - judged)[:, dofs].max() < 0.03 * np.abs(judged[:, dofs]).max()


def test_the_floors_force_on_the_toes_is_measured_with_the_foots():
    twin, idle = Twin(BODY, COUNT, whole().walker, fit_hardware(BODY), 1, True), np.zeros((COUNT, MODEL.nv - 6))
    twin.reset(EVERYONE, poses(ON_TIPTOE)[0], np.zeros((COUNT, MODEL.nv)), np.ones(COUNT, bool))
    assert touching(twin.qpos[0]) == {"toes"}
    data = mujoco.MjData(MODEL)
    data.qpos[:] = twin.qpos[0]
    twin.step(idle, idle, np.zeros((COUNT, 3)))
    data.qvel[:] = twin.qvel[0]
    mujoco.mj_forward(MODEL, data)
    mujoco.mj_subtreeVel(MODEL, data)
    by_newton = twin.body_mass * (data.subtree_linvel[1, 2] / 0.005 + 9.81)
    assert by_newton > 20 and twin.loads().ground_force[0, :, 2].sum() == pytest.approx(by_newton, rel=0.02)
