"""benjaSIM against its source, MyoLeg, at poses that the fit never saw."""

import mujoco
import numpy as np
import pytest

from exo.body.body import other_side
from exo.body.myoleg import JOINTS, LEG_MUSCLES, TO_FORWARD_LEFT_UP, MyoLeg, build_skeleton
from exo.setup.models import load_model
from exo.sim.kernels import layout
from exo.sim.muscles import Muscles

POSES = 400


@pytest.fixture(scope="module")
def body():
    return load_model("benjasim_rigid").body


@pytest.fixture(scope="module")
def source():
    return MyoLeg()


@pytest.fixture(scope="module")
def unseen(source):
    return source.sample(POSES, seed=1)


def rms(values):
    return np.sqrt((values**2).mean(0))


@pytest.mark.slow
@pytest.mark.parametrize("leg", [0, 1], ids=["right", "left"])
def test_paths_match_over_the_whole_range(body, unseen, leg):
    poses, lengths, arms = unseen
    joints, own = slice(5 * leg, 5 * leg + 5), slice(LEG_MUSCLES * leg, LEG_MUSCLES * (leg + 1))
    angles = np.zeros((POSES, 10))
    angles[:, joints] = poses
    muscles = Muscles(body, POSES, 0.005)
    muscles.measure(angles, 0 * angles)
    twin_lengths, twin_arms = muscles.paths()
    assert rms(twin_lengths[:, own] - lengths).max() < 0.001
    assert rms(twin_arms[:, joints, own] - arms).max() < 0.002
    assert not np.delete(twin_arms[:, :, own], joints, axis=1).any()


def test_muscles_are_the_sources_in_order(body, source):
    right = [source.model.actuator(index).name for index in range(LEG_MUSCLES)]
    assert body.muscle_names == right + [other_side(name) for name in right]


def test_forces_are_those_of_mujocos_muscle(rigid_tendons, source, unseen):
    """The source gives the length and speed, so this holds paths, parameters and curves together."""
    poses, lengths, arms = unseen
    rng, model = np.random.default_rng(2), source.model
    speeds, activation = rng.normal(0, 3, poses.shape), rng.uniform(0, 1, lengths.shape)
    rates = -np.einsum("pjm,pj->pm", arms, speeds)
    expected = np.empty_like(lengths)
    for (pose, m), length in np.ndenumerate(lengths):
        shared = model.actuator_lengthrange[m], model.actuator_acc0[m]
        gain = mujoco.mju_muscleGain(length, rates[pose, m], *shared, model.actuator_gainprm[m, :9])
        expected[pose, m] = -gain * activation[pose, m] - mujoco.mju_muscleBias(
            length, *shared, model.actuator_biasprm[m, :9]
        )

    muscles = Muscles(rigid_tendons, POSES, 0.005)
    for field in (layout.ACTIVATION, layout.EXCITATION):
        muscles.write(field, np.arange(POSES), np.tile(activation, 2))
    muscles.measure(np.tile(poses, 2), np.tile(speeds, 2))
    muscles.contract()
    errors = rms(muscles.read(layout.FORCE)[:, :LEG_MUSCLES] - expected) / muscles.max_force[:LEG_MUSCLES]
    assert errors.mean() < 0.02
    assert errors.max() < 0.06
    moments = np.einsum("pjm,pm->pj", arms, expected)
    assert (rms(muscles.torque[:, :5] - moments) < 0.07 * rms(moments)).all()


def test_masses_match(body, source):
    twin, full = mujoco.MjModel.from_xml_string(body.skeleton), source.model
    assert twin.body_mass.sum() == pytest.approx(full.body_mass.sum(), rel=0.01)
    for side in "rl":
        for segment, first in (("thigh", "femur"), ("shank", "tibia"), ("foot", "talus")):
            below = full.body(f"{first}_{side}").subtreemass
            assert twin.body(f"{segment}_{side}").subtreemass == pytest.approx(below, rel=0.01)


def test_ankle_and_centre_of_mass_follow_the_source_through_gait(body, source):
    twin = mujoco.MjModel.from_xml_string(body.skeleton)
    data, full = mujoco.MjData(twin), source.data
    low, high = np.radians([[-20, -10, -10, 0, -25], [40, 10, 10, 70, 20]])
    for pose in np.random.default_rng(3).uniform(low, high, (30, len(JOINTS))):
        source.lengths(pose)
        data.qpos[7:12] = pose
        mujoco.mj_forward(twin, data)
        for ours, theirs, allowed in (
            (data.body("foot_r").xpos, full.body("talus_r").xpos, 0.012),  # the source's knee slides
            (data.subtree_com[0], full.subtree_com[0], 0.002),
        ):
            assert np.linalg.norm(ours - TO_FORWARD_LEFT_UP @ (theirs - full.body("pelvis").xpos)) < allowed


def test_the_bundled_skeleton_is_what_the_command_builds(body, source):
    built, bundled = (mujoco.MjModel.from_xml_string(text) for text in (build_skeleton(source), body.skeleton))
    for field in (
        "body_pos",
        "body_ipos",
        "body_inertia",
        "jnt_axis",
        "jnt_range",
        "geom_pos",
        "geom_size",
        "pair_solref",
    ):
        np.testing.assert_allclose(getattr(bundled, field), getattr(built, field), atol=1e-5, err_msg=field)
