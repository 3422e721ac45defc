"""The everyday body, against its sources and against arithmetic."""

import mujoco
import numpy as np
import pytest
from tiny import whole

from exo.body.body import Body, sideless
from exo.body.everyday import build_everyday
from exo.body.presets import preset_files
from exo.device.hardware import fit_hardware
from exo.errors import ExoError
from exo.files import asset_folder, read_toml
from exo.setup.models import load_model
from exo.sim.muscles import Muscles
from exo.sim.twin import Twin

BODY, RIGID = (load_model(name).body for name in ("benjasim", "benjasim_rigid"))
FORMER = load_model("benjasim", "former").body
JOINTS = BODY.coordinate_names
FIGURES = read_toml(asset_folder("models") / "benjasim" / "everyday.toml")


def test_the_stored_body_is_what_its_figures_build(tmp_path):
    built = build_everyday()
    assert (built.muscle_names, built.tissues) == (BODY.muscle_names, BODY.tissues)
    assert (built.motor_control, built.energy, built.coordinates) == (BODY.motor_control, BODY.energy, BODY.coordinates)
    for array in ("body_mass", "body_ipos", "body_inertia", "geom_pos", "geom_size", "dof_damping", "pair_solref"):
        np.testing.assert_allclose(*(getattr(upright(body)[0], array) for body in (built, BODY)), atol=1e-6)
    for name in ("max_force", "optimal_length", "slack_length", "tendon_stretch"):
        np.testing.assert_allclose(built.parameter(name), BODY.parameter(name))
    BODY.save(tmp_path)
    assert Body.load(tmp_path) == BODY


def upright(body):
    model = mujoco.MjModel.from_xml_string(body.skeleton)
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    return model, data


def test_the_lumbar_joint_of_the_former_body_splits_the_trunk_and_moves_no_mass():
    former, rigid = ([model.body_mass.sum(), *data.subtree_com[1]] for model, data in map(upright, (FORMER, RIGID)))
    np.testing.assert_allclose(former, rigid, atol=1e-3)


def test_the_toes_split_the_foot_and_move_no_mass():
    (model, data), (rigid_model, rigid_data) = upright(BODY), upright(RIGID)
    assert model.body_mass.sum() == pytest.approx(rigid_model.body_mass.sum(), abs=1e-3)
    for foot in ("foot_r", "foot_l"):
        assert model.body(foot).mass < model.body(foot).subtreemass == pytest.approx(rigid_model.body(foot).mass, 1e-5)
        np.testing.assert_allclose(data.body(foot).subtree_com, rigid_data.body(foot).xipos, atol=1e-5)


def test_the_trunks_centre_is_that_of_a_torso_with_two_hanging_arms():
    parts = np.array([FIGURES["masses"]["torso"], *2 * FIGURES["masses"]["arm"]])
    forward, _, up = np.average(parts[:, 1:4], axis=0, weights=parts[:, 0])
    data = upright(BODY)[1]
    np.testing.assert_allclose(data.body("torso").xpos, FIGURES["lumbar"]["place"], atol=1e-6)
    np.testing.assert_allclose(data.body("torso").subtree_com - data.body("torso").xpos, [forward, 0, up], atol=1e-5)
    assert abs(data.body("torso").subtree_com[0] - data.body("thigh_r").xpos[0]) < 0.06  # it is nearly over the hips


def test_no_muscle_or_action_moves_the_toes():
    assert set(JOINTS) - set(BODY.driven_names) == {"mtp_angle_r", "mtp_angle_l"}
    assert BODY.driven_names == FORMER.coordinate_names == FORMER.driven_names
    assert {name for muscle in BODY.muscles for name in muscle.path.coordinates} == set(BODY.driven_names)


def test_the_quadriceps_weigh_what_rajagopals_do_and_the_achilles_is_as_stiff_as_stated():
    named = {muscle.name: muscle for muscle in BODY.muscles}
    quadriceps = [named[f"{name}_r"] for name in ("vasint", "vaslat", "vasmed", "recfem")]
    assert sum(m.max_force * m.optimal_length for m in quadriceps) * 1059.7 / 0.6e6 == pytest.approx(2.0, abs=0.05)
    calf = [named[f"{name}_l"] for name in ("soleus", "gasmed", "gaslat")]
    assert sum(m.max_force / m.tendon_stretch for m in calf) == pytest.approx(
        FIGURES["tendons"]["achilles_n_m"], rel=1e-3
    )


def test_the_trunks_muscles_are_straight_lines_between_mujocos_segments():
    model = mujoco.MjModel.from_xml_string(BODY.skeleton)
    data, angles = mujoco.MjData(model), np.zeros((20, len(JOINTS)))
    angles[:, -3:] = np.random.default_rng(5).uniform(-0.5, 0.5, (20, 3))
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


def passive_moments(body, **degrees):
    """Each joint's passive moment in the air and at rest, with all but the named ones at 0."""
    names = body.coordinate_names
    twin, still = Twin(body, 1, whole().walker, fit_hardware(body), 1, True), np.zeros((1, len(names)))
    qpos = np.array([[0, 0, 9, 1, 0, 0, 0, *np.radians([degrees.get(name, 0) for name in names])]])
    twin.reset(np.array([0]), qpos, np.zeros((1, 6 + len(names))), False)
    twin.step(still, still, np.zeros((1, 3)))
    loads = twin.loads()
    moments = loads.passive_torque + twin.model.dof_armature[6:] * loads.acceleration
    return dict(zip(names, moments[0], strict=True))


def riener_and_edrichs_calf(ankle, knee):
    """The first term of their ankle's equation, with their signs: plantarflexion is positive."""
    return np.exp(2.1016 - 0.0843 * ankle - 0.0176 * knee)


@pytest.mark.slow
@pytest.mark.parametrize("body", [BODY, FORMER], ids=["everyday", "former"])
def test_the_hips_and_knees_tissues_give_riener_and_edrichs_moments(body):
    """In the everyday body the calf's tissue crosses the knee, and so bends it too."""
    passive = passive_moments(body, hip_flexion_r=-20, knee_angle_r=60, knee_angle_l=2, ankle_angle_r=-39)
    calf = 0.0176 / 0.0843 * riener_and_edrichs_calf(np.array([39, 0]), np.array([60, 2])) * (body is BODY)
    found = [passive[name] for name in ("hip_flexion_r", "knee_angle_r", "knee_angle_l")]
    np.testing.assert_allclose(found, np.exp([1.4655 + 1.5, 2.22 - 9, 2.22 - 0.3]) + np.r_[0, calf], atol=5e-3)


@pytest.mark.slow
@pytest.mark.parametrize("side", "rl")
@pytest.mark.parametrize(("dorsiflexion", "knee"), [(15, 0), (15, 60), (0, 30), (-20, 0), (-39, 20)])
def test_the_ankles_tissues_give_riener_and_edrichs_moment(side, dorsiflexion, knee):
    ankle = -dorsiflexion
    theirs = riener_and_edrichs_calf(ankle, knee) - np.exp(-7.9763 + 0.1949 * ankle + 0.0008 * knee) - 1.792
    passive = passive_moments(BODY, **{f"ankle_angle_{side}": dorsiflexion, f"knee_angle_{side}": knee})
    assert passive[f"ankle_angle_{side}"] == pytest.approx(-theirs, abs=0.03)


@pytest.mark.slow
def test_the_springs_of_the_toes_and_of_the_hips_and_the_trunks_rotation_on_paper():
    pose = {"mtp_angle_r": 30, "mtp_angle_l": -10, "hip_rotation_r": 15, "hip_rotation_l": -25, "lumbar_rotation": 12}
    passive = passive_moments(BODY, **pose)
    for name, degrees in pose.items():
        (spring,) = FIGURES["tissues"][sideless(name)]
        assert passive[name] == pytest.approx(-spring["stiffness"] * np.radians(degrees - spring.get("rest", 0)))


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
