from dataclasses import replace

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from exo.body.body import GROUP_ACTIONS, sideless
from exo.body.model import resolve_knobs
from exo.setup.models import load_model
from exo.viz.scene import picture
from exo.viz.scene.picture import Instant, Scene, weaker_side_view
from exo.viz.scene.raster import paint

BODY = load_model("benjasim").body
MOTORS = [f"{joint}_{side}" for side in "rl" for joint in ("hip_flexion", "knee_angle", "ankle_angle")]
FROM_THE_RIGHT = -90


def standing(body=BODY, **angles):
    qpos = np.r_[0, 0, 0.95, 1, 0, 0, 0, [angles.get(name, 0.0) for name in body.coordinate_names]]
    muscles = len(body.muscles)
    return Instant(qpos, qpos, np.zeros(muscles), np.ones(muscles), np.zeros(len(body.coordinates)))


def pixels(scene, instant):
    return np.asarray(scene.draw(instant, 240, 300, FROM_THE_RIGHT), int)


def red(image):
    return image[..., 0] - image[..., 1] > 70


def blue(image):
    return image[..., 2] - image[..., 0] > 70


def drawn_lengths(scene, instant):
    rig = scene.walker
    steps = np.linalg.norm(np.diff(rig.points(scene.place(instant.qpos, instant.qpos)[0]), axis=0), axis=1)
    return np.bincount(rig.muscles[:-1] + 1, steps * rig.joined[:-1])[1:]


def test_a_tube_covers_its_area_and_the_nearer_one_shows():
    near = [[30, 50, 30, 10, 255, 0, 0], [70, 50, 30, 10, 255, 0, 0]]
    far = [[50, 20, 0, 10, 0, 0, 255], [50, 80, 0, 10, 0, 0, 255]]
    for rows in (near + far, far + near):
        image, depths = np.zeros((100, 100, 3), np.uint8), np.full((100, 100), -np.inf, np.float32)
        paint(image, depths, np.array(rows, float), np.array([True, False, True, False]), True)
        assert (image[..., 0] > 0).sum() == pytest.approx(40 * 20 + np.pi * 10**2, rel=0.05)


@pytest.mark.parametrize("source", ["benjasim", "models/gait10dof18musc_subject01.osim"])
def test_a_drawn_muscle_shortens_when_the_joint_moves_its_way(source, request):
    body = BODY
    if source != "benjasim":
        pytest.importorskip("opensim")
        body = load_model(str(request.getfixturevalue("shared_data") / source)).body
    scene, bent = Scene(body), {"knee_angle_r": 0.3, "knee_angle_l": 0.3}
    before, checked = drawn_lengths(scene, standing(body, **bent)), 0
    for index, muscle in enumerate(body.muscles):
        for group in muscle.groups:
            joint, sign = GROUP_ACTIONS[sideless(group)]
            if joint in ("hip_flexion", "knee_angle", "ankle_angle") and not muscle.name.startswith("addmag"):
                name = joint + group[-2:]
                moved = standing(body, **bent | {name: bent.get(name, 0) + 0.1 * sign})
                assert drawn_lengths(scene, moved)[index] < before[index], (muscle.name, group)
                checked += 1
    assert checked >= 20


def test_the_drawn_toes_turn_about_their_joint_and_nothing_else_does():
    scene, bent = Scene(BODY), standing(mtp_angle_r=0.8)
    flat, raised = (scene.walker.points(scene.place(each.qpos, each.qpos)[0]) for each in (standing(), bent))
    model = mujoco.MjModel.from_xml_string(BODY.skeleton)
    data = mujoco.MjData(model)
    data.qpos = bent.qpos
    mujoco.mj_kinematics(model, data)
    joint, moved = data.joint("mtp_angle_r"), np.linalg.norm(raised - flat, axis=1) > 1e-6
    turned = joint.xanchor + Rotation.from_rotvec(0.8 * joint.xaxis).apply(flat[moved] - joint.xanchor)
    np.testing.assert_allclose(raised[moved], turned, atol=1e-5)
    assert moved.sum() >= 10 and np.linalg.norm(flat[moved] - joint.xanchor, axis=1).max() < 0.08


def test_muscles_redden_when_active_thin_when_weak_and_go_at_nothing():
    scene, instant = Scene(BODY), standing()
    active = replace(instant, activation=np.array([0.3 * (name == "vaslat_r") for name in BODY.muscle_names]))
    areas = [
        red(pixels(scene, replace(active, f0=resolve_knobs(BODY, "f0", {"vaslat_r": f0})))).sum() for f0 in (1, 0.25, 0)
    ]
    assert not red(pixels(scene, instant)).any()
    assert areas[0] > 1.5 * areas[1] > 0 == areas[2]


@pytest.mark.parametrize("motor", MOTORS)
def test_an_arc_turns_the_way_that_its_torque_would_move_the_limb(motor):
    scene = Scene(BODY, [motor], 40)
    rest, moved = (scene.place(each.qpos, each.qpos)[0] for each in (standing(), standing(**{motor: 0.01})))
    middle, down, turn = scene.dials[0] @ rest.reshape(-1, 3)
    motion = scene.dials[0][1] @ (moved - rest).reshape(-1, 3)
    for share in (0.3, -0.3):
        line = middle + picture.arc(share)[0] @ [down, turn]
        heading = line[1] - line[0]
        assert heading @ motion / np.linalg.norm(heading) / np.linalg.norm(motion) * np.sign(share) > 0.95


def test_an_arc_grows_with_its_torque_at_its_own_joint():
    scene = Scene(BODY, MOTORS, 40)

    def arc(name, torque):
        torques = torque * (np.array(BODY.coordinate_names) == name)
        return blue(pixels(scene, replace(standing(), exo_torque=torques)))

    assert 0 == arc("knee_angle_r", 0).sum() < arc("knee_angle_r", 10).sum() < arc("knee_angle_r", 30).sum() / 1.5
    hip, knee = (np.nonzero(arc(name, 10)) for name in ("hip_flexion_r", "knee_angle_r"))
    assert knee[0].mean() - hip[0].mean() == pytest.approx(0.4 * 300 / 1.91, rel=0.1)  # a thigh lower
    assert knee[1].mean() < 110 < hip[1].mean()  # a knee bends backwards, and a hip forwards


def test_the_ghost_stands_as_the_reference_does():
    scene, instant = Scene(BODY), standing()
    ahead = np.s_[140:200, 150:]
    kicking = replace(instant, reference=standing(hip_flexion_r=1.3).qpos)
    assert (pixels(scene, instant)[ahead] == 255).all()
    assert (pixels(scene, kicking)[ahead] < 255).any(2).sum() > 400


def test_the_camera_is_on_the_weaker_side():
    assert weaker_side_view(BODY, resolve_knobs(BODY, "f0", {"soleus_l": 0.5})) > 0
    assert weaker_side_view(BODY, resolve_knobs(BODY, "f0", {"soleus_l": 0.5, "all_r": 0.5})) < 0
    assert weaker_side_view(BODY, resolve_knobs(BODY, "f0", {"knee_extensors_r": 0.05, "hip_abductors_l": 0.5})) < 0
