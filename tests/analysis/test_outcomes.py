"""Clinical outcomes, on a limp whose every figure is known."""

import json
from functools import partial

import made_up_gait as truth
import mujoco
import numpy as np
import pytest
from made_up_gait import made_up_recording, made_up_run, with_markers
from pytest import approx

from exo import analysis
from exo.analysis import excerpt
from exo.analysis.outcomes import clinical_figures, over_seeds
from exo.analysis.summary import summarise
from exo.viz.gait import read_gaits
from exo.viz.report.clinical import add_outcomes
from exo.viz.report.page import Page
from exo.viz.report.tables import gait_tables
from exo.viz.terminal import summary_table

SIDES = ["left", "right"]
PELVIS = ["angle.pelvis_tilt", "angle.pelvis_list", "angle.pelvis_rotation"]
ON_THE_FLOOR = [("foot.x", "foot.y"), ("cop.x", "cop.y"), ("grf.forward", "grf.lateral")]
EVALUATED = {"seed": 0, "push": 0.0, "support": 0.0, "simulator": "twin", "samples": 1, "episode_mass_kg": None}
EVALUATED |= {"f0": {"vaslat_l": 0.1, "vaslat_r": 1.0}}


@pytest.fixture(scope="module")
def limp():
    return with_markers(made_up_recording(episodes=3, falls=[2], error=3.0))


@pytest.mark.parametrize("heading", [0, 3.1])
def test_outcomes_whichever_way_it_walks(heading):
    table = analysis.clinical_outcomes(with_markers(made_up_recording(heading=heading), heading))
    # Each impulse goes with its force and the length of its stance.
    share = 100 * 0.5 * 0.58 / (0.5 * 0.58 + 0.62)
    # A sway of A sin(ωt) is extrapolated to A √(1 + (ω / ω₀)²), and Hof's ω₀² is g over 1.34 hip heights.
    margin = truth.WIDTH / 2 - truth.SWAY * np.hypot(1, 2 * np.pi / truth.STRIDE / np.sqrt(9.81 / (1.34 * 0.854)))
    # The pelvis lists by 3° times the sine of the right leg's phase, and mid-swing is at 0.31 and 0.81 of that.
    hiking = [side * 0.16 * np.sin(np.radians(3 * np.sin(2 * np.pi * at))) for side, at in ((1, 0.31), (-1, 0.81))]
    expected = {
        "speed_m_s": (1.2, 1.2, 0.001),
        "step_length_m": (1.2 * truth.STRIDE - 0.6, 0.6, 0.001),
        "stance_percent": (58, 62, 0.5),
        "propulsion_percent": (share, 100 - share, 0.1),
        "toe_clearance_m": (0.005, 0.02, 1e-6),
        "circumduction_m": (0.05, 0, 0.0005),
        "hip_hiking_m": (*hiking, 0.0001),
        "margin_of_stability_m": (margin, margin, 0.0003),
        "foot_progression_deg": (15, 5, 0.01),
    }
    for measure, (left, right, tolerance) in expected.items():
        assert table.loc[measure, SIDES].tolist() == approx([left, right], abs=tolerance), measure
    assert table.loc["stance_percent", "symmetry_percent"] == approx(100 * -4 / 60, abs=0.2)
    assert np.isnan(table.loc["circumduction_m", "symmetry_percent"])


def turned(recording, degrees):
    """The same walk in another direction. MuJoCo turns the pelvis: tilt is about the right axis, so minus Y."""
    columns, angle = {}, np.radians(degrees)
    points = [("pelvis.x", "pelvis.y"), ("com.x", "com.y")]
    points += [(f"{x}_{side}", f"{y}_{side}") for side in "lr" for x, y in ON_THE_FLOOR]
    for x, y in (pair for pair in points if pair[0] in recording):
        columns[x] = recording[x] * np.cos(angle) - recording[y] * np.sin(angle)
        columns[y] = recording[x] * np.sin(angle) + recording[y] * np.cos(angle)
    for name in recording.filter(regex=r"^heading\.(foot|pelvis)"):
        columns[name] = (recording[name] + degrees + 180) % 360 - 180
    pose, matrices = np.zeros(4), np.zeros((len(recording), 9))
    for angles, matrix in zip(np.radians(recording[PELVIS].to_numpy()) * [-1, 1, 1], matrices, strict=True):
        mujoco.mju_euler2Quat(pose, angles, "yxz")
        mujoco.mju_mulQuat(pose, np.array([np.cos(angle / 2), 0, 0, np.sin(angle / 2)]), pose.copy())
        mujoco.mju_quat2Mat(matrix, pose)
    _, _, xz, yx, yy, yz, _, _, zz = matrices.T
    angles = np.degrees([-np.arctan2(xz, zz), -np.arcsin(yz), np.arctan2(yx, yy)])
    return recording.assign(**columns, **dict(zip(PELVIS, angles, strict=True)))


@pytest.mark.slow
@pytest.mark.parametrize("degrees", [10, -90, 178])
@pytest.mark.parametrize("recorded", [with_markers, lambda earlier: earlier], ids=["now", "earlier"])
def test_no_measure_changes_when_the_same_walk_is_turned(recorded, degrees):
    walk = recorded(made_up_recording(episodes=1, error=3.0))
    walk["angle.pelvis_tilt"] -= 12  # turned, part of this becomes list
    other = turned(walk, degrees)
    measures = [analysis.clinical_outcomes, analysis.clinical_signs, analysis.gait_profile, analysis.tracking_errors]
    measures += [analysis.spatiotemporal, analysis.range_of_motion, partial(analysis.gait_profile, norm=walk)]
    measures += [partial(analysis.mean_cycle, columns=[*PELVIS, "grf.forward_l", "grf.lateral_r"])]
    for measure in measures:
        before, after = (measure(own).drop(columns="symmetry_percent", errors="ignore") for own in (walk, other))
        np.testing.assert_allclose(after, before, atol=0.01)
    assert analysis.gait_profile(other).loc[["pelvis_tilt", "pelvis_list"], "left"].tolist() == approx(
        [12, 0], abs=0.01
    )


def test_steps_on_the_spot_are_measured_from_where_the_pelvis_faces():
    walk = with_markers(made_up_recording(episodes=1)).assign(**{"foot.x_l": 0.0, "foot.x_r": 0.0})
    assert analysis.spatiotemporal(turned(walk, 90)).at["step_width_m", "mean"] == approx(truth.WIDTH, abs=0.001)


def test_a_report_has_one_score_and_measures_again_what_an_earlier_version_summarised(tmp_path):
    walk = with_markers(made_up_recording())
    run = made_up_run(tmp_path, {"healthy": walk})
    earlier = over_seeds([clinical_figures(walk, walk)])
    del earlier["gait_profile_score_deg"]["axes"]
    earlier["margin_of_stability_m"] |= {"left": 0.099, "right": 0.099}
    page = Page(run.paths.report, run.paths.figures)
    add_outcomes(page, run, {"clinical": {"healthy": earlier}})
    tables = [page.sections[0].parts[0], *gait_tables(list(read_gaits(run).values()))]
    assert tables[0].rows["Margin of stability, sideways (cm)"][1] == "3.8▲\N{NO-BREAK SPACE}/ 3.8▲"
    assert sum("Gait Profile Score" in name for table in tables for name in table.rows) == 1


def test_the_signs_of_swing_and_stance(limp):
    phase = limp["phase"]
    knee = 70 * truth.bump(phase, 0.2) + 45 * truth.bump(phase, 0.78)  # deeper in stance, which must not count
    moment = -truth.MASS * (0.6 * truth.bump(phase, 0.2) + 2 * truth.bump(phase, 0.85))
    signs = analysis.clinical_signs(limp.assign(**{"angle.knee_angle_r": knee, "muscle_torque.knee_angle_r": moment}))
    assert signs.loc["swing_knee_flexion_deg", "right"] == approx(45, abs=0.1)
    assert signs.loc["knee_extension_moment_nm"].tolist() == approx([42, 42], abs=0.1)
    middles = 10 * np.sin(2 * np.pi * np.array([0.79, 0.81]))
    assert signs.loc["mid_swing_dorsiflexion_deg"].tolist() == approx(middles, abs=0.1)
    assert signs.loc["trunk_lean_deg"].tolist() == approx([2, 6], abs=0.02)
    # A positive list raises the left side, so the other side is lowest as either stance ends.
    drops = 3 * np.sin(2 * np.pi * 0.1), -3 * np.sin(2 * np.pi * 0.62)
    assert signs.loc["pelvic_drop_deg"].tolist() == approx(drops, abs=0.1)


@pytest.mark.parametrize("source", ["muscle", "passive", "exo"])
def test_push_off_counts_whatever_turns_the_ankle(limp, source):
    """A steady 1 Nm/kg of plantarflexion, while the ankle falls from 10° until toe-off."""
    torques = {f"{kind}_torque.ankle_angle_r": -truth.MASS * (kind == source) for kind in ("muscle", "passive", "exo")}
    walk = limp.assign(**torques)
    signs = analysis.clinical_signs(walk)["right"]
    assert signs["ankle_power_w_kg"] == approx(np.radians(10) * 2 * np.pi / truth.STRIDE, rel=0.005)
    assert signs["push_off_work_j_kg"] == approx(np.radians(10 - 10 * np.sin(2 * np.pi * 0.62)), rel=0.01)
    walk.attrs = walk.attrs | {"episode_mass_kg": [2 * truth.MASS] * 3}
    assert analysis.clinical_signs(walk).at["ankle_power_w_kg", "right"] == approx(signs["ankle_power_w_kg"] / 2)


def test_foot_progression_is_the_ninth_variable_of_the_score(limp):
    assert analysis.gait_profile(limp).loc["foot_progression", SIDES].tolist() == approx([10, 0], abs=0.01)
    score = analysis.clinical_outcomes(limp).loc["gait_profile_score_deg", [*SIDES, "overall"]]
    assert score.tolist() == approx([np.sqrt(109 / 9), 0, np.sqrt(109 / 15)], abs=0.01)
    turned_in = limp.assign(**{"heading.foot_r": limp["heading.foot_r"] + 7})
    assert analysis.gait_profile(turned_in, norm=limp).loc["foot_progression", SIDES].tolist() == approx(
        [0, 7], abs=0.01
    )
    assert "foot_progression" not in analysis.gait_profile(limp, norm=made_up_recording()).index


def test_what_was_not_recorded_is_nan(limp):
    older = analysis.clinical_outcomes(made_up_recording())["left"]
    absent = ["toe_clearance_m", "hip_hiking_m", "margin_of_stability_m", "foot_progression_deg"]
    assert older.index[older.isna()].tolist() == absent
    planar = analysis.clinical_outcomes(limp.drop(columns=limp.filter(regex="hip_adduction").columns))["left"]
    assert planar.index[planar.isna()].tolist() == ["margin_of_stability_m"]


def summary_of(folder, **recordings):
    for recording in recordings.values():
        recording.attrs = recording.attrs | EVALUATED
    return json.loads(json.dumps(summarise(made_up_run(folder, recordings)), allow_nan=False))["clinical"]


def test_the_summarys_norm_is_the_healthy_walker_if_that_walked(tmp_path):
    def walk(**changes):
        return with_markers(made_up_recording(**changes))

    both = summary_of(tmp_path / "both", healthy=walk(error=3.0), unassisted=walk(error=9.0))
    healthy, patient = (both[name]["gait_profile_score_deg"] for name in both)
    assert healthy["left"] < 0.05 and patient["left"] == approx(np.sqrt(36 / 9), abs=0.02)
    assert patient["norm"] == "healthy"
    alone = summary_of(tmp_path / "alone", healthy=walk(falls=[0, 1]), unassisted=walk(error=9.0))
    patient = alone["unassisted"]["gait_profile_score_deg"]
    assert alone["healthy"] is None
    assert patient["norm"] == "reference" and patient["left"] == approx(np.sqrt(181 / 9), abs=0.02)


def test_the_summary_analyses_only_the_first_episodes_and_seconds(tmp_path, monkeypatch):
    walk = with_markers(made_up_recording(episodes=3))
    walk.loc[(walk["episode"] == 2) | (walk["time"] >= 6), "toe.z_l"] = -1.0
    monkeypatch.setattr(excerpt, "MOST_ROWS", 1200)
    monkeypatch.setattr(excerpt, "LONGEST_S", 6.0)
    assert summary_of(tmp_path, healthy=walk)["healthy"]["toe_clearance_m"]["left"] == approx(0.005)


def test_the_terminal_shows_a_patient_beside_the_healthy_walker(tmp_path):
    def printed(clinical):
        summary = {"model": "limp", "verdict": "", "conditions": {}, "clinical": clinical}
        return " ".join(summary_table(summary).split())

    both = summary_of(tmp_path, healthy=made_up_recording(), unassisted=with_markers(made_up_recording()))
    assert "Toe clearance (cm) 0.9-2.9 - 0.5 / 2.0" in printed(both)
    assert "left / right" not in printed({"healthy": both["healthy"]})


def test_means_are_over_the_seeds_that_walked(limp):
    higher = limp.assign(**{"toe.z_l": limp["toe.z_l"] + 0.01})
    seeds = [clinical_figures(limp, limp), None, clinical_figures(higher, None)]
    figures = over_seeds(seeds)
    assert figures["toe_clearance_m"]["left"] == approx(0.01)
    assert figures["toe_clearance_m"]["by_seed"]["left"] == [approx(0.005), None, approx(0.015)]
    assert figures["gait_profile_score_deg"]["by_seed"]["left"][1:] == [None, None]  # the last has another norm
