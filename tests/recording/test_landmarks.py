"""The recorded landmarks, against MuJoCo's own kinematics."""

import re

import mujoco
import numpy as np
import pytest
from pytest import approx
from scipy.spatial.transform import Rotation

from exo.device.hardware import Hardware
from exo.evaluation.landmarks import Landmarks
from exo.setup.models import load_model


@pytest.fixture(scope="module", params=["rigid", "former", "everyday"])
def body(request):
    return load_model("benjasim", request.param).body


def pose(body, turn=None, **degrees):
    angles = np.radians([degrees.get(name, 0) for name in body.coordinate_names])
    return np.r_[0, 0, 1, (turn or Rotation.identity()).as_quat(scalar_first=True), angles][None]


def measured(body, qpos, slope=0.0):
    found = Landmarks(body, Hardware({}, np.zeros(1))).measure(qpos, np.ones(1), np.radians([slope]))
    return {name: np.degrees(found[name][0]) for name in ("heading", "lean")}


def test_heights_and_the_centre_of_mass_of_any_pose(body):
    rng, model = np.random.default_rng(0), mujoco.MjModel.from_xml_string(body.skeleton)
    turns = Rotation.random(20, rng).as_quat(scalar_first=True)
    poses = np.hstack([rng.uniform(-50, 50, (20, 2)), np.ones((20, 1)), turns, rng.normal(0, 0.6, (20, model.nq - 7))])
    found = Landmarks(body, Hardware({"shank_l": 5.0}, np.zeros(1))).measure(poses, np.full(20, 0.8), np.zeros(20))
    model.body_mass *= 0.8
    model.body("shank_l").mass += 5
    data = mujoco.MjData(model)
    mujoco.mj_setConst(model, data)

    def above_floor(*names):
        return min(mujoco.mj_geomDistance(model, data, 0, model.geom(name).id, 10, None) for name in names)

    def forefoot(side):
        return re.findall(rf'<geom name="(sole[1-9]_{side})"', body.skeleton)

    for row, qpos in enumerate(poses):
        data.qpos[:] = qpos
        mujoco.mj_forward(model, data)
        assert found["com"][row] == approx(data.body("pelvis").subtree_com, abs=1e-5)
        assert found["hip"][row] == approx([data.joint(f"hip_flexion_{side}").xanchor[2] for side in "rl"], abs=1e-5)
        assert found["heel"][row] == approx([above_floor(f"sole0_{side}") for side in "rl"], abs=1e-5)
        assert found["toe"][row] == approx([above_floor(*forefoot(side)) for side in "rl"], abs=1e-5)


def test_headings_are_anticlockwise_and_survive_a_foot_that_points_down(body):
    turn = Rotation.from_euler("z", 40, degrees=True)
    turned_in = measured(body, pose(body, turn, hip_rotation_r=10, hip_rotation_l=10))
    assert turned_in["heading"] == approx([50, 30, 40], abs=0.01)
    assert measured(body, pose(body, turn, hip_flexion_r=-100))["heading"][0] == approx(40, abs=0.1)


def test_the_trunk_leans_against_gravity_whichever_way_it_faces(body):
    def lean(angles, slope=0.0, **joints):
        return measured(body, pose(body, Rotation.from_euler("ZXY", angles, degrees=True), **joints), slope)["lean"]

    assert lean([120, 8, 20]) == approx([20, 8], abs=0.01)
    assert lean([0, 0, 10], slope=10) == approx([0, 0], abs=0.01)
    bent = [-5, 12] if body.everyday else [0, 0]
    assert lean([0, 0, 0], lumbar_extension=5) + lean([0, 0, 0], lumbar_bending=12) == approx(bent, abs=0.01)
