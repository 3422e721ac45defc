"""What a grade and a dynamometer's reading mean, against the simulated limb and arithmetic."""

import mujoco
import numpy as np
import pytest

from exo import exam
from exo.body.body import GROUP_ACTIONS
from exo.body.capacity import shortfalls
from exo.body.grades import GradeScale
from exo.body.muscle_tests import pose_of_test
from exo.body.statics import muscle_moments, tissue_moment
from exo.setup.models import load_model
from exo.sim.kernels import layout
from exo.sim.muscles import Muscles

BODY = load_model("benjasim").body
JOINTS = BODY.coordinate_names
BOY = {"patient.mass_kg": 44.1, "patient.height_m": 1.44, "patient.age": 15, "patient.sex": "male"}


def simulated_moment(body, angles, coordinate, direction, f0):
    """With every muscle that helps at full excitation and this share of its strength, and the others relaxed."""
    muscles, joint, one = Muscles(body, 1, 0.005), JOINTS.index(coordinate), np.array([0])
    muscles.measure(angles[None], 0 * angles[None])
    helps = direction * muscles.paths()[1][0, joint] > 0
    muscles.configure(one, np.where(helps, f0, 1), 1.0, 0.0)
    for _ in range(150):
        muscles.measure(angles[None], 0 * angles[None])
        muscles.write(layout.EXCITATION, one, 1.0 * helps)
        muscles.contract()
    return muscles.torque[0, joint]


def f0_of(changes):
    return dict(zip(BODY.muscle_names, load_model("benjasim", changes=changes).knobs["f0"], strict=True))


@pytest.mark.parametrize("coordinate", ["hip_flexion_l", "hip_adduction_r", "knee_angle_l", "ankle_angle_r"])
def test_the_static_moments_are_those_at_which_the_simulated_muscles_settle(coordinate):
    angles = np.random.default_rng(0).uniform(0.05, 0.3, len(JOINTS))
    active, passive = muscle_moments(BODY, angles[None], coordinate)
    static = np.minimum(active, 0).sum() + passive.sum()
    assert static == pytest.approx(simulated_moment(BODY, angles, coordinate, -1, 1), rel=0.01)


@pytest.mark.parametrize("changes", [{}, BOY])
@pytest.mark.parametrize("group", ["knee_extensors", "knee_flexors", "hip_flexors", "hip_extensors", "hip_abductors"])
def test_grade_3_just_holds_the_limb_against_gravity_and_grade_2_does_not(group, changes):
    body = load_model("benjasim", changes=changes).body
    joint, direction = GROUP_ACTIONS[group]
    pelvis, angles = pose_of_test(body, f"{group}_l")
    data = mujoco.MjData(skeleton := mujoco.MjModel.from_xml_string(body.skeleton))
    data.qpos[:] = [0, 0, 3, *pelvis, *angles]
    mujoco.mj_forward(skeleton, data)
    weight = direction * data.joint(f"{joint}_l").qfrc_bias[0]
    assert weight > 4

    def lifted(grade):
        share = GradeScale(BODY).share(f"{group}_l", grade)
        muscles = simulated_moment(body, angles, f"{joint}_l", direction, share)
        return direction * (muscles + tissue_moment(body, angles[None], f"{joint}_l").item()) / weight

    assert lifted(3) == pytest.approx(1, abs=0.2) and lifted(2) < 0.6 and lifted(1) < 0.3


def test_a_calf_of_grade_3_just_raises_the_heel():
    _, angles = pose_of_test(BODY, "plantarflexors_r")
    f0 = f0_of({"grade.plantarflexors_r": 3})["soleus_r"]
    weight_on_the_ball = 75 * 9.81 * 0.125  # the ball of the foot is about 12.5 cm ahead of the ankle
    assert -simulated_moment(BODY, angles, "ankle_angle_r", -1, f0) == pytest.approx(weight_on_the_ball, rel=0.1)


def test_grades_rise_from_nothing_to_normal_and_grade_4_is_half_but_for_the_calf():
    for group in GROUP_ACTIONS:
        shares = [GradeScale(BODY).share(f"{group}_r", grade) for grade in range(6)]
        assert (np.diff(shares) > 0).all() and shares[4] == (0.7 if group == "plantarflexors" else 0.5)
        assert (shares[0], shares[5]) == (0, 1)


def test_a_dynamometers_reading_is_set_against_the_norm_for_that_size_age_and_sex():
    reading = {"strength.knee_extensors_l": 19.3}
    size_nm = 44.1 * 9.81 * 1.44
    boy = f0_of(BOY | reading)
    assert (boy["vaslat_l"], boy["vaslat_r"]) == pytest.approx((19.3 / (0.163 * size_nm), 1), abs=1e-3)
    old_woman = f0_of(BOY | reading | {"patient.age": 80, "patient.sex": "female"})
    assert old_woman["vaslat_l"] == pytest.approx(19.3 / (0.124 * size_nm), abs=1e-3)


def test_the_command_gives_the_readings_back_with_their_share_of_normal(capsys):
    changes = BOY | {"strength.knee_extensors": 19.3, "range.dorsiflexion_knee_straight_l": -20}
    exam.main(["benjasim", "--model-changes", *(f"{key}={value}" for key, value in changes.items())])
    said = capsys.readouterr().out
    [row] = [line for line in said.splitlines() if line.startswith("knee extensors")]
    assert row.split()[2:] == ["19.3", "Nm", "19%", "19.3", "Nm", "19%", "102", "Nm"]
    assert "a fixed equinus of 20°" in said and "no norm for children" in said


def test_a_moment_that_the_muscles_cannot_make_is_named_with_its_size():
    paralysed = load_model("benjasim", changes={"grade.knee_extensors_l": 0})

    moment = np.where(np.arange(101) == 15, -0.5, 0)
    measured = {"angle.knee_angle_l": np.full(101, 40.0), "moment.knee_angle_l": moment}
    [(group, percent, needed, possible)] = shortfalls(paralysed, measured)
    assert (group, percent) == ("knee_extensors_l", 15) and possible < 2 and needed == pytest.approx(0.5 * 75, rel=0.01)
    assert not shortfalls(load_model("benjasim"), measured)
