"""Stairs and a chair, from the bundled walkers to a run's verdict."""

import shutil

import gymnasium
import numpy as np
import pytest
from pytest import approx
from tiny import tiny, walking, world

import exo
from exo import analysis
from exo.analysis.ability import ability_in_words
from exo.config.settings import changed
from exo.errors import ExoError
from exo.evaluation.own_way import on_own_course
from exo.evaluation.trained import open_trained
from exo.evaluation.validation.gait import validate_run
from exo.setup.policies import walker_path
from exo.setup.resolve import resolve

CHAIR = {"task.activity": "sit_to_stand"}
UP = {"task.activity": "stairs_up"}
QUICK = {"episodes": 2, "threads": 1, "report": False, "seed": 77}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def evaluated(folder, task, **options):
    return exo.evaluate_run(model="benjasim", out=folder / "evaluated", task=task, **QUICK | options)


@pytest.mark.parametrize(("activity", "way"), [("stairs_up", 1), ("stairs_down", -1)])
def test_the_healthy_walker_takes_a_flight_and_bears_its_weight_on_every_tread(tmp_path, activity, way):
    run = evaluated(tmp_path, {"activity": activity, "riser": 0.15})
    rows = run.recording("healthy").query("episode == 0")
    assert run.summary["conditions"]["healthy"]["upright"] == 1
    assert run.summary["verdict"].startswith("The healthy walker can ") and "step over step" in run.summary["verdict"]
    assert rows["pelvis.z"].iloc[-1] - rows["pelvis.z"].iloc[0] == approx(way * 12 * 0.15, abs=0.04)

    weight_n = rows.attrs["mass_kg"] * 9.81
    assert (rows["grf.vertical_l"] + rows["grf.vertical_r"]).mean() == approx(weight_n, rel=0.02)
    heights = np.concatenate([rows[f"cop.z_{side}"][rows[f"grf.vertical_{side}"] > weight_n / 2] for side in "lr"])
    assert set(np.round(heights / 0.15)) == set(range(13))

    # No muscle lifts the body for less than the work of it, and going down costs far less.
    lifting_j_kg = 9.81 * 0.15
    cost_j_kg = run.summary["conditions"]["healthy"]["net_energy_j_kg"]
    assert (cost_j_kg > lifting_j_kg / 0.4) == (way > 0)


def test_the_healthy_walker_rises_from_a_seat_that_bore_it(tmp_path):
    run = evaluated(tmp_path, {"activity": "sit_to_stand"})
    recording = run.recording("healthy")
    rows = recording.query("episode == 0")
    sitting, standing = rows[rows.time.between(0.3, 0.55)].mean(), rows[rows.time > rows.time.max() - 1].mean()
    weight_n = rows.attrs["mass_kg"] * 9.81
    assert run.summary["conditions"]["healthy"]["upright"] == 1
    assert sitting["seat.vertical"] > weight_n / 2 and standing["seat.vertical"] == approx(0, abs=1e-6)
    assert sitting[["seat.vertical", "grf.vertical_l", "grf.vertical_r"]].sum() == approx(weight_n, rel=0.08)
    assert sitting["angle.knee_angle_l"] > 80 and standing["angle.knee_angle_l"] < 15

    peaks = analysis.peak_loads(recording)
    each_episode = recording.groupby("episode")["contact_force.knee_l"].max()
    assert peaks.loc["knee_bw", "left"] == approx(each_episode.mean() / weight_n, rel=0.01)
    assert 1 < run.summary["peaks"]["healthy"]["rise_s"]["left"] < 2.5
    with pytest.raises(ExoError, match="level walking"):
        validate_run(run)


def test_one_who_stays_seated_has_not_completed_and_is_not_judged_without_practice(tmp_path):
    run = evaluated(tmp_path, {"activity": "sit_to_stand"}, f0=["knee_extensors=0", "hip_extensors=0"])
    assert run.summary["conditions"]["unassisted"]["upright"] == 0
    assert run.summary["verdict"].startswith("This cannot tell who can rise from the chair")


def test_a_patient_with_one_useless_knee_leads_with_the_other():
    trained = open_trained(None, "crippled_knee", UP)
    patterns = {
        condition: on_own_course(trained, condition, 1).setup.reference.courses[0].settings["pattern"]
        for condition in ("healthy", "unassisted")
    }
    assert patterns == {"healthy": "alternating", "unassisted": "right_first"}


@pytest.mark.parametrize(
    ("without", "with_it", "words"),
    [
        (0, 1, "cannot rise from the chair (0% of tries completed), and with it can (100%"),
        (0.5, 0.05, "can only sometimes rise from the chair (50% of tries completed), and with it cannot (5%"),
    ],
)
def test_the_verdict_says_who_can(without, with_it, words):
    conditions = {"unassisted": {"upright": without}, "assisted": {"upright": with_it}}
    assert words in ability_in_words({"activity": {"name": "sit_to_stand"}, "conditions": conditions}, practised=True)


@pytest.mark.slow
def test_a_run_at_a_chair_resumes_reports_and_takes_another_seat(tmp_path):
    run = exo.train_run(tiny(CHAIR | {"out": tmp_path / "run", "samples": 128}))
    run = exo.resume_run(run.folder, samples=256)
    assert run.conditions == ["healthy", "unassisted", "zero_torque", "assisted"]
    assert run.summary["verdict"].startswith("With no device this person")
    assert "rising from a seat of 45 cm" in run.paths.report.read_text("utf-8")
    assert (run.paths.figures / "joint_loads.svg").is_file()

    edited = shutil.copytree(run.folder, tmp_path / "edited")
    config = edited / "config.toml"
    config.write_text(config.read_text("utf-8").replace("[task]\n", "[task]\nseat = 0.5\n"), "utf-8")
    for trained in (open_trained(edited), open_trained(run, changes={"task.seat": 0.5})):
        assert trained.setup.reference.ground.slabs[-1, 1] == 0.5 and trained.unpractised
    with pytest.raises(ExoError, match="learnt sit_to_stand"):
        open_trained(run, changes=UP)


@pytest.mark.parametrize("name", ["exo/Walker-v1", "exo/Assist-v1"])
def test_gymnasium_has_the_stairs(name):
    env = gymnasium.make(name, task={"activity": "stairs_up", "riser": 0.13})
    observation, _ = env.reset(seed=0)
    assert env.unwrapped.batch.simulation.task.reference.ground.slabs[-1, 1] == approx(12 * 0.13)
    assert env.step(np.zeros(env.action_space.shape))[0].shape == observation.shape


def test_the_walker_sees_the_steps_and_the_device_does_not():
    level, stairs = (world({"model": "crippled_knee"} | task, "assisted", 1) for task in ({}, UP))
    new = set(stairs.spec("walker").inputs) - set(level.spec("walker").inputs)
    assert "ground.edge_ahead_l" in new
    assert stairs.spec("exo").inputs == level.spec("exo").inputs


def test_a_written_controller_on_stairs_starts_at_the_metronomes_stride():
    changes = UP | {"task.cadence": 80, "controller": "profile", "exo.changes": ["sensors.foot_switches=true"]}
    memory = walking(changes, "crippled_knee", "assisted", 1).policies["exo"].arrays()
    assert memory["memory.stride_l"] == approx([1.5])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (UP | {"task.seat": 0.4}, "task.seat is for task.activity sit_to_stand"),
        ({"task.riser": 0.2}, "task.riser is for task.activity stairs_up or stairs_down"),
        (CHAIR | {"task.speed": [1.0]}, "task.speed is for task.activity walk"),
        (UP | {"model": "clinic"}, "is a population"),
        (UP | {"model_changes": ["patient.tempo=1.2"]}, "has a tempo"),
        (UP | {"recipe": "walk"}, "is for level ground"),
    ],
)
def test_what_makes_no_sense_there_is_refused(changes, message):
    with pytest.raises(ExoError, match=message):
        resolve(changed(exo.Config(), changes))


@pytest.mark.parametrize(("learnt", "task"), [("walk", CHAIR), ("sit_to_stand", UP), ("sit_to_stand", {})])
def test_a_walker_of_another_activity_is_no_start(tmp_path, learnt, task):
    start = walker_path("everyday", activity=learnt)
    with pytest.raises(ExoError, match=f"learnt the activity {learnt}"):
        exo.train_run(tiny(task | {"start": str(start), "out": tmp_path / "run"}))
    assert not (tmp_path / "run").exists()


def test_pain_charges_the_patient_for_the_load_and_not_the_healthy_control():
    setup = resolve(exo.Config(model="arthritic_knee"))
    weights = {name: setup.task(name).reward.weights.get("medial_load_l", 0) for name in setup.conditions}
    pain = setup.model.pain["medial_load_l"]
    assert weights == {"healthy": 0, "unassisted": pain, "zero_torque": pain, "assisted": pain} and pain > 0
