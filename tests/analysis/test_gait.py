"""Gait analysis, on a walk whose every figure is known."""

import made_up_gait as truth
import numpy as np
import pytest
from made_up_gait import made_up_recording
from pytest import approx
from scipy.spatial.transform import Rotation

from exo import analysis
from exo.analysis.events import find_stances
from exo.analysis.heading import pelvis_angles_along
from exo.errors import ExoError


@pytest.fixture(scope="module")
def walk():
    """The third episode falls with a knee 50° off, which must reach no figure."""
    return made_up_recording(episodes=3, seconds=2 + 5 * truth.STRIDE + 0.005, falls=[2], error=3.0, device=14.0)


def test_events_are_timed_between_the_rows(walk):
    events = analysis.gait_events(walk).query("episode == 0 and side == 'left'")
    phase = (events["time"] / truth.STRIDE + 0.3 - truth.STRIKE["l"] + 0.1) % 1 - 0.1
    assert len(events) >= 13
    assert phase[events["event"] == "heel_strike"].to_numpy() == approx(0, abs=0.006)
    assert phase[events["event"] == "toe_off"].to_numpy() == approx(truth.STANCE["l"], abs=0.006)


def test_a_bounce_does_not_end_a_stance_and_a_scuff_is_not_one():
    time, force = np.arange(300) / 100, np.zeros(300)
    force[:20] = force[50:110] = force[260:] = 700
    force[54:57] = 0  # a bounce
    force[150:165] = 60  # a light scuff
    force[200:203] = 900  # a knock
    assert find_stances(time, force, 700) == approx(np.array([[-np.inf, 0.2], [0.49, 1.1], [2.59, np.inf]]), abs=0.001)


@pytest.mark.parametrize("heading", [0, 2.5])
def test_time_and_distance_whichever_way_it_walks(heading):
    table = analysis.spatiotemporal(made_up_recording(heading=heading))
    stride = truth.SPEED * truth.STRIDE
    expected = {
        "speed_m_s": (1.2, 1.2, 0.001),
        "cadence_steps_min": (120 / 1.113, 120 / 1.113, 0.2),
        "stride_length_m": (stride, stride, 1e-6),
        "step_length_m": (stride - 0.6, 0.6, 1e-6),
        "step_width_m": (0.12, 0.12, 1e-6),
        "step_time_s": (0.52 * 1.113, 0.48 * 1.113, 0.003),
        "stance_percent": (58, 62, 0.5),
        "double_support_percent": (20, 20, 1),
    }
    for measure, (left, right, tolerance) in expected.items():
        assert table.loc[measure, ["left", "right"]].tolist() == approx([left, right], abs=tolerance), measure
    assert table.loc["step_time_s", "symmetry_percent"] == approx(8, abs=0.5)


def test_cycles_start_at_their_own_legs_heel_strike(walk):
    sine = np.sin(2 * np.pi * np.arange(101) / 100)
    curves = analysis.mean_cycle(walk, ["angle.knee_angle_l", "angle.knee_angle_r"])
    assert curves["angle.knee_angle_l", "mean"].to_numpy() == approx(30 * sine + 3, abs=0.6)
    assert curves["angle.knee_angle_r", "mean"].to_numpy() == approx(30 * sine, abs=0.6)
    assert curves["angle.knee_angle_l", "sd"].max() < 0.5
    each = analysis.normalise(walk, ["time", "episode"], side="left")
    assert each["time"].min() >= 2 and set(each["episode"]) == {0, 1}
    assert each["time"].unstack().diff(axis=1).iloc[:, 1:].to_numpy() == approx(0.01113, abs=1e-4)


def test_the_deviation_is_between_cycles():
    walk = made_up_recording(seconds=2 + 5 * truth.STRIDE + 0.005)
    curve = analysis.mean_cycle(walk.assign(mark=walk["episode"] * 2.0), "mark")["mark"]
    assert curve["mean"].to_numpy() == approx(1)
    assert curve["sd"].to_numpy() == approx(np.sqrt(8 / 7))  # four cycles at 0 and four at 2


def test_range_of_motion_and_its_symmetry(walk):
    table = analysis.range_of_motion(walk.assign(**{"angle.hip_flexion_l": walk["angle.hip_flexion_l"] / 2}))
    assert table.loc["knee_angle_l"].tolist() == approx([-27, 33, 60, 0], abs=0.1)
    assert table.loc["hip_flexion_r", "symmetry_percent"] == approx(100 * (20 - 40) / 30, abs=0.1)
    assert table.loc["pelvis_list", "range_deg"] == approx(6, abs=0.05)


def test_errors_against_the_reference(walk):
    changes = {
        "angle.hip_adduction_r": -walk["angle.hip_adduction_r"],
        "angle.pelvis_rotation": walk["angle.pelvis_rotation"] + 360,
    }
    table = analysis.tracking_errors(walk.assign(**changes))
    assert table.loc["knee_angle_l"].tolist() == approx([3, 3, 3, 1])
    assert table.loc["hip_adduction_r"].tolist() == approx([10 / np.sqrt(2), 10, 0, -1], abs=0.02)
    assert table.loc["pelvis_rotation", "rms_deg"] == approx(0, abs=1e-9)


def test_gait_profile_score_counts_the_pelvis_once(walk):
    tilted = walk.assign(**{"angle.pelvis_tilt": walk["angle.pelvis_tilt"] + 4})
    expected = [np.sqrt(25 / 8), np.sqrt(16 / 8), np.sqrt(25 / 13)]
    assert analysis.gait_profile(tilted).loc["gait_profile_score"].tolist() == approx(expected)
    against_walk = analysis.gait_profile(tilted, norm=walk)
    assert against_walk.loc[["pelvis_tilt", "knee_angle"], "left"].tolist() == approx([4, 0], abs=0.15)


def test_a_planar_body_is_scored_on_the_angles_that_it_has(walk):
    planar = walk.drop(columns=walk.filter(regex="adduction|rotation|list").columns)
    assert analysis.gait_profile(planar).loc["gait_profile_score", "left"] == approx(np.sqrt(9 / 4))


def test_the_muscles_and_the_device_are_kept_apart(walk):
    table = analysis.joint_kinetics(walk).loc["hip_flexion_r"]
    peak_speed = np.radians(20) * 2 * np.pi / truth.STRIDE
    # The muscles' moment is in step with the speed, and the device's against it.
    assert table.loc["muscles"].tolist() == approx([-0.5, 0.5, 0.5 / np.sqrt(2), 0.25 * peak_speed, 0], abs=0.003)
    assert table.loc["device"].tolist() == approx([-0.2, 0.2, 0.2 / np.sqrt(2), 0, -0.1 * peak_speed], abs=0.003)
    assert table.loc["net", "max_moment_nm_kg"] == approx(0.3, abs=0.003)


def test_power_does_not_jump_between_episodes(walk):
    assert analysis.with_powers(walk)["muscle_power.hip_flexion_r"].abs().max() < 35 * np.radians(20) * 2 * np.pi


def test_activity_and_co_contraction(walk):
    muscle = analysis.muscle_activity(walk).loc["vaslat_l"]
    assert muscle[["mean", "rms", "peak", "f0"]].tolist() == approx([0.2, np.sqrt(0.045), 0.3, 0.1], abs=0.001)
    assert analysis.group_activity(walk).loc["hip_extensors_r", "mean"] == approx(0.1)
    together = analysis.co_contraction(walk)["co_contraction_percent"]
    assert together[["knee_angle_l", "ankle_angle_l", "hip_flexion_l"]].tolist() == approx([100, 0, 200 / 3], abs=0.1)


@pytest.mark.parametrize(
    ("recording", "message"),
    [
        ({"seconds": 0.5}, "They last 0.5 s"),
        ({"seconds": 2.9}, "first 2 s are left out"),
        ({"falls": [0, 1]}, "Every episode ended early, in a fall"),
        ({"cyclic": False}, "does not repeat"),
    ],
)
def test_no_whole_cycle_is_said_in_words(recording, message):
    for measure in (analysis.spatiotemporal, analysis.range_of_motion, analysis.gait_profile):
        with pytest.raises(analysis.NothingToAnalyse, match=message):
            measure(made_up_recording(**recording))


def test_a_dragged_foot_and_a_wrong_column_are_named(walk):
    with pytest.raises(analysis.NothingToAnalyse, match="left foot"):
        analysis.normalise(walk.assign(**{"grf.vertical_l": 300.0}), "angle.knee_angle_l")
    with pytest.raises(ExoError, match=r"Nearest: angle\.knee_angle"):
        analysis.normalise(walk, "angle.knee_l")


def test_a_clip_counts_from_its_start():
    clip = made_up_recording(seconds=1.5, falls=[1], error=3.0, cyclic=False, stride_s=1.5)
    assert analysis.tracking_errors(clip).loc["knee_angle_l", "rms_deg"] == approx(3)


def test_clinical_signs(walk):
    """Each angle is a sine of its leg's phase, and the left leg's phase is 0.52 behind the pelvis's."""
    signs = analysis.clinical_signs(walk)
    assert signs.loc["loading_knee_flexion_deg"].tolist() == approx([33, 30], abs=0.1)
    assert signs.loc["stance_dorsiflexion_deg", "right"] == approx(10, abs=0.05)
    assert signs.loc["stance_dorsiflexion_at_percent", "right"] == approx(25, abs=1)
    assert signs.loc["push_off_moment_nm", "left"] == approx(1.6 * truth.MASS, rel=0.01)
    assert signs.loc["late_swing_dorsiflexion_deg", "right"] == approx(10 * mean_sine(0.81, 1), abs=0.3)
    leans = [-3 * mean_sine(0.52, 1.1), 3 * mean_sine(0, 0.62)]
    assert signs.loc["lean_over_stance_leg_deg"].tolist() == approx(leans, abs=0.06)


def mean_sine(start, end):
    return (np.cos(2 * np.pi * start) - np.cos(2 * np.pi * end)) / (2 * np.pi * (end - start))


def test_the_pelvis_turns_to_a_new_forward_as_scipy_turns_it():
    rng = np.random.default_rng(0)
    angles = rng.uniform(-1, 1, (200, 3)) * [180, 89, 180]
    directions = rng.uniform(-180, 180, 200)
    signs = [-1, 1, 1]  # tilt is about the right, and the recording's Y points left
    turn = Rotation.from_euler("Z", -directions[:, None], degrees=True)
    turned = turn * Rotation.from_euler("YXZ", angles * signs, degrees=True)
    assert pelvis_angles_along(directions, angles) == approx(turned.as_euler("YXZ", degrees=True) * signs)
