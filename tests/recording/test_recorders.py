"""What an evaluation of the bundled policies writes, against physics and against the summary's definitions."""

import numpy as np
import pandas as pd
import pytest
from tiny import RIGID

import exo
from exo.evaluation import run as evaluation
from exo.evaluation.run import evaluate, record
from exo.evaluation.trained import open_trained
from exo.recording.episodes import read_recording

SIDED = [
    *(
        f"{kind}.{joint}"
        for kind in ("angle", "reference", "muscle_torque", "passive_torque")
        for joint in ("hip_flexion", "hip_adduction", "hip_rotation", "knee_angle", "ankle_angle")
    ),
    *(f"{kind}.{joint}" for kind in ("exo_command", "exo_torque") for joint in ("hip_flexion", "knee_angle")),
    "foot.x",
    "foot.y",
    "foot.z",
    "toe.z",
    "heel.z",
    "hip.z",
    "heading.foot",
    "cop.x",
    "cop.y",
    "grf.vertical",
    "grf.forward",
    "grf.lateral",
    "activation.soleus",
    "force.soleus",
    "group.knee_extensors",
]
CENTRAL = ["episode", "time", "phase", "pelvis.x", "pelvis.y", "pelvis.z", "angle.pelvis_tilt", "reference.pelvis_list"]
CENTRAL += ["metabolic_power", "reward.total", "reward.pose"]
SHORT = RIGID | {"evaluation.episodes": 3, "evaluation.seconds": 7.0, "threads": 1}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    trained = open_trained(None, "crippled_knee", SHORT)
    return exo.load_run(evaluate(trained, tmp_path_factory.mktemp("knee") / "run", report=False).folder)


@pytest.fixture(scope="module", params=["healthy", "unassisted", "zero_torque", "assisted"])
def rows(request, run):
    return run.recording(request.param)


def recorded(path, changes, model="benjasim", condition="healthy"):
    record(open_trained(None, model, SHORT | changes), condition, path / "recording.parquet")
    return read_recording(path / "recording.parquet")


@pytest.mark.slow
def test_columns_times_and_metadata(rows):
    assert {*CENTRAL, *(f"{name}_{side}" for name in SIDED for side in "rl")} <= set(rows)
    assert rows.filter(like="activation.").shape[1] == 80 and np.isfinite(rows.to_numpy()).all()
    np.testing.assert_allclose(rows.time, np.tile(np.arange(700) / 100, 3))
    assert rows.attrs["format"] == 1 and rows.attrs["units"]["angle"] == "deg" and "mujoco" in rows.attrs["versions"]


@pytest.mark.slow
def test_units_and_bounds(rows):
    shares = rows.filter(regex=r"^(activation\.|group\.|reward\.|phase)").to_numpy()
    assert shares.min() >= 0 and shares.max() <= 1
    assert rows.filter(regex=r"^(force\.|grf\.vertical)").min().min() >= -1e-6
    assert 55 < rows["reference.knee_angle_r"].max() < 70 and 0.85 < rows["pelvis.z"].mean() < 1
    assert rows["foot.y_l"].mean() > rows["foot.y_r"].mean()
    torque = rows.filter(regex=r"^exo_").abs().to_numpy()
    assert 5 < torque.max() <= 40 if rows.attrs["condition"] == "assisted" else not torque.any()


def test_the_floor_carries_the_weight_under_the_foot(rows):
    assert (rows["grf.vertical_r"] + rows["grf.vertical_l"]).mean() == pytest.approx(
        9.81 * rows.attrs["mass_kg"], rel=0.02
    )
    loaded = rows[rows["grf.vertical_r"] > 200]
    assert (loaded["cop.x_r"] - loaded["foot.x_r"]).between(-0.08, 0.2).all()
    assert (loaded["cop.y_r"] - loaded["foot.y_r"]).abs().max() < 0.08


def test_the_landmarks_agree_with_the_floors_forces(rows):
    lowest, force = np.minimum(rows["toe.z_l"], rows["heel.z_l"]), rows["grf.vertical_l"]
    assert (lowest[force > 1] < 0).all() and (lowest[force == 0] > 0).mean() > 0.95 and rows["toe.z_l"].max() > 0.05
    # Newton: the floor's impulse is the change in the whole body's momentum, the device's included.
    own = rows[rows.episode == 0].astype(float)
    speed = np.diff(own["com.y"]) * 100
    impulse = np.cumsum(own["grf.lateral_l"] + own["grf.lateral_r"]).to_numpy()[:-1] / 100 / rows.attrs["mass_kg"]
    assert np.std(np.diff((speed - impulse)[::50])) < 0.1 * np.std(np.diff(speed[::50]))


def test_the_summary_follows_from_the_recordings(run, rows):
    figures, late = run.summary["conditions"][rows.attrs["condition"]], rows[rows.time >= 2]
    joints = [f"{joint}_{side}" for joint in ("hip_flexion", "knee_angle", "ankle_angle") for side in "rl"]
    error = np.array([late[f"angle.{joint}"] - late[f"reference.{joint}"] for joint in joints])
    squared = late.filter(like="activation.") ** 2
    weak = [] if rows.attrs["condition"] == "healthy" else list(squared.filter(regex=r"(vas\w+|recfem)_l"))
    speed = np.mean([np.ptp(each["pelvis.x"]) / np.ptp(each.time) for _, each in late.groupby("episode")])
    expected = {
        "upright": 1,
        "tracking_rmse_deg": np.sqrt((error**2).mean()),
        "effort": squared.to_numpy().mean(),
        "effort_intact": squared.drop(columns=weak).to_numpy().mean(),
        "speed_m_s": speed,
        "cost_of_transport": late.metabolic_power.mean() / 74.975 / speed,
        "mass_kg": 74.975 + 6 * (rows.attrs["condition"] in ("zero_torque", "assisted")),
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected, rel=1e-3)
    outcomes = exo.analysis.clinical_outcomes(rows, norm=run.recording("healthy"))["left"].to_dict()
    assert {name: run.summary["clinical"][rows.attrs["condition"]][name]["left"] for name in outcomes} == pytest.approx(
        outcomes
    )


def test_conditions_share_their_episodes_and_arms_their_budget(run):
    starts = [run.recording(name).groupby("episode").phase.first().tolist() for name in run.conditions]
    assert len(starts) == 4 and all(each == starts[0] for each in starts) and len(set(starts[0])) == 3
    assert len({run.summary["conditions"][arm]["samples"] for arm in run.conditions[1:]}) == 1
    assert run.metadata("healthy")["model_hash"] != run.metadata("unassisted")["model_hash"]


def test_the_bundled_device_helps(run):
    assert run.summary["helped"] and run.summary["comparison"]["assisted_vs_unassisted"]["effort"]["percent_high"] < -15


def test_a_command_is_held_until_the_next(tmp_path):
    rows = recorded(tmp_path, {"exo.frequency": 10, "evaluation.seconds": 0.5}, "crippled_knee", "assisted")
    commands = rows["exo_command.knee_angle_l"].to_numpy().reshape(-1, 10)
    assert not np.ptp(commands, axis=1).any() and np.diff(commands[:5, 0]).all()


def test_a_muscle_at_0_makes_no_force_and_records_no_activation(tmp_path):
    rows = recorded(tmp_path, {"f0": ["soleus_l=0"], "evaluation.seconds": 1.5}, condition="unassisted")
    assert not rows[["force.soleus_l", "activation.soleus_l"]].any().any() and rows["force.soleus_r"].max() > 500


def test_an_episode_that_falls_ends_early_and_has_no_figures(tmp_path):
    run = evaluate(
        open_trained(None, "benjasim", SHORT | {"f0": ["all=0"], "evaluation.seconds": 3}), tmp_path, report=False
    )
    figures = run.summary["conditions"]["unassisted"]
    assert run.recording("unassisted").time.max() < 1 and figures["upright"] == 0 and figures["effort"] is None


def test_support_takes_its_share_of_the_weight(tmp_path):
    rows = recorded(tmp_path, {"walker.support": 0.1, "evaluation.seconds": 5})
    assert (rows["grf.vertical_r"] + rows["grf.vertical_l"]).mean() == pytest.approx(0.9 * 9.81 * 74.975, rel=0.02)


def test_streaming_in_pieces_changes_nothing(tmp_path, monkeypatch):
    whole = recorded(tmp_path, {"evaluation.seconds": 0.6})
    monkeypatch.setattr(evaluation, "BODIES_AT_ONCE", 2)
    monkeypatch.setattr(evaluation, "ROWS_AT_ONCE", 25)
    np.testing.assert_allclose(recorded(tmp_path, {"evaluation.seconds": 0.6}), whole, rtol=0.01, atol=0.05)


def test_a_finer_physics_step_gives_the_same_gait(tmp_path, run):
    trained = open_trained(None, "benjasim", SHORT | {"walker.timestep": 0.001})
    fine, usual = (
        evaluate(trained, tmp_path, report=False).summary["conditions"]["healthy"],
        run.summary["conditions"]["healthy"],
    )
    for name in ("upright", "effort", "cost_of_transport"):
        assert fine[name] == pytest.approx(usual[name], rel=0.1)


@pytest.mark.slow
def test_a_populations_episodes_are_the_patients_of_their_seeds(tmp_path):
    changes = SHORT | {"evaluation.seconds": 1.0}
    run = evaluate(open_trained(None, "easy", changes), tmp_path / "all", report=False)
    patients = pd.read_csv(tmp_path / "all" / "patients.csv")
    alone = evaluate(open_trained(None, "patient:2", changes), tmp_path / "one", report=False).recording("assisted")
    effort = (alone[alone.episode == 2].filter(like="activation.") ** 2).to_numpy().mean()
    assert patients.seed.tolist() == [0, 1, 2] and patients.effort_assisted[2] == pytest.approx(effort, rel=0.1)
    assert ((patients.outcome == "less effort") == (patients.effort_assisted < patients.effort_unassisted)).all()
    saving = 100 * (1 - patients.net_metabolic_assisted / patients.net_metabolic_unassisted)
    assert (saving[patients.helped] > 3).all() and run.summary["noise"] is None
    assert run.summary["patients"]["helped"] == patients.helped.mean()
