"""The everyday body, against its sources and against arithmetic."""

import mujoco
import numpy as np
import pytest
from tiny import whole

from exo.body.body import Body
from exo.body.everyday import build_everyday
from exo.body.presets import preset_files
from exo.device.hardware import fit_hardware
from exo.errors import ExoError
from exo.files import read_toml
from exo.setup.models import load_model
from exo.sim.muscles import Muscles
from exo.sim.twin import Twin

BODY, RIGID = (load_model(name).body for name in ("benjasim", "benjasim_rigid"))


def test_the_stored_body_is_what_its_figures_build(tmp_path):
    built = build_everyday()
    assert (built.muscle_names, built.tissues) == (BODY.muscle_names, BODY.tissues)
    assert built.motor_control == BODY.motor_control
    for name in ("max_force", "optimal_length", "slack_length", "tendon_stretch"):
        np.testing.assert_allclose(built.parameter(name), BODY.parameter(name))
    BODY.save(tmp_path)
    assert Body.load(tmp_path) == BODY


def test_the_lumbar_joint_splits_the_trunk_and_moves_no_mass():
    def mass_and_centre(body):
        model = mujoco.MjModel.from_xml_string(body.skeleton)
        mujoco.mj_forward(model, data := mujoco.MjData(model))
        return [model.body_mass.sum(), *data.subtree_com[1]]

    np.testing.assert_allclose(mass_and_centre(BODY), mass_and_centre(RIGID), atol=1e-3)


def test_the_quadriceps_weigh_what_rajagopals_do_and_the_achilles_is_as_stiff_as_stated():
    named = {muscle.name: muscle for muscle in BODY.muscles}
    quadriceps = [named[f"{name}_r"] for name in ("vasint", "vaslat", "vasmed", "recfem")]
    assert sum(m.max_force * m.optimal_length for m in quadriceps) * 1059.7 / 0.6e6 == pytest.approx(2.0, abs=0.05)
    calf = [named[f"{name}_l"] for name in ("soleus", "gasmed", "gaslat")]
    assert sum(m.max_force / m.tendon_stretch for m in calf) == pytest.approx(280_000, rel=1e-3)


def test_the_trunks_muscles_are_straight_lines_between_mujocos_segments():
    model = mujoco.MjModel.from_xml_string(BODY.skeleton)
    data, angles = mujoco.MjData(model), np.zeros((20, 13))
    angles[:, 10:] = np.random.default_rng(5).uniform(-0.5, 0.5, (20, 3))
    muscles = Muscles(BODY, 20, 0.005)
    muscles.measure(angles, 0 * angles)
    for side, flip in (("r", [1, 1, 1]), ("l", [1, -1, 1])):
        start, end = np.multiply([[-0.04, -0.1157, 0.07], [0.07, -0.015, 0.16]], flip)
        for pose, lengths in zip(angles, muscles.paths()[0], strict=True):
            data.qpos[7:] = pose
            mujoco.mj_kinematics(model, data)
            torso = data.body("torso")
            straight = np.linalg.norm(torso.xpos + torso.xmat.reshape(3, 3) @ end - start)
            assert lengths[BODY.muscle_names.index(f"intobl_{side}")] == pytest.approx(straight, abs=1.5e-3)


@pytest.mark.slow
def test_the_tissues_give_riener_and_edrichs_moments():
    twin, qpos = Twin(BODY, 1, whole().walker, fit_hardware(BODY), 1, True), np.zeros((1, 20))
    qpos[0, [2, 3, 7, 10, 15]] = 9, 1, *np.radians([-20, 60, 2])
    twin.reset(np.array([0]), qpos, np.zeros((1, 19)), False)
    twin.step(np.zeros((1, 13)), np.zeros((1, 13)), np.zeros((1, 3)))
    loads = twin.loads()
    passive = (loads.passive_torque + 0.01 * loads.acceleration)[0]
    np.testing.assert_allclose(passive[[0, 3, 8]], np.exp([1.4655 + 1.5, 2.22 - 9, 2.22 - 0.3]), atol=1e-3)
    assert loads.acceleration[0, 8] > 1  # it bends the straight knee


def test_each_preset_says_where_its_weakness_comes_from():
    files = {name: read_toml(path) for name, path in preset_files().items() if name != "clinic"}  # whose families do
    assert all(own["weakness"] == load_model(name).weakness for name, own in files.items())


def test_a_load_is_on_each_side_unless_one_is_named_and_it_is_stored(tmp_path):
    (path := tmp_path / "load.toml").write_text('weakness = "nerves"\n[load]\nfoot = 2\nfoot_l = 1\ntorso = 5\n')
    model = load_model(str(path))
    assert model.load == {"foot_r": 2, "foot_l": 1, "torso": 5} and not model.impaired
    assert model.weakened({"all": 0.5}).unimpaired().load == model.load
    model.save(tmp_path / "saved")
    assert load_model(str(tmp_path / "saved" / "model.toml")).digest == model.digest != load_model("benjasim").digest
    assert fit_hardware(RIGID, load=model.load).masses == {"foot_r": 2, "foot_l": 1, "pelvis": 5}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[load]\nfeet = 2", "'feet'.*foot"),
        ("[load]\nfoot = -1", "load.foot is -1"),
        ('[load]\nfoot = "2 kg"', "load.foot"),
        ("load = 2", "must be a table"),
        ('weakness = "age"', "'age'.*nerves"),
    ],
)
def test_a_bad_load_or_weakness_is_refused(tmp_path, text, message):
    (path := tmp_path / "bad.toml").write_text(text)
    with pytest.raises(ExoError, match=message):
        load_model(str(path))
