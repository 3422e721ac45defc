"""What was written against a release, or stored by one, goes on working."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomli_w
from tiny import tiny

import exo
from exo import report, study
from exo.body.presets import benjasim_body
from exo.recording.migrations.checkpoints import upgraded
from exo.recording.plan import Budget, Plan
from exo.rl.checkpoint import Checkpoint
from exo.setup.policies import Policies
from exo.setup.resolve import resolve
from exo.setup.setup import Setup
from exo.sim.kernels import layout
from exo.studies.design import Design
from exo.studies.file import load_study
from exo.studies.folder import StudyFolder
from exo.training.plan import starting_walker
from exo.training.stage import Stage

pytestmark = pytest.mark.slow
STORED = Path(__file__).with_name("stored_runs")
STUDIES = STORED.with_name("stored_studies")
CONDITIONS = ["healthy", "unassisted", "zero_torque", "assisted"]
FORMAT_1 = pytest.mark.parametrize("stored", [STORED / "0.1.0", STORED / "468cf56"], indirect=True)


@pytest.fixture(params=sorted(STORED.glob("*/")), ids=lambda path: path.name)
def stored(request, tmp_path):
    return exo.load_run(shutil.copytree(request.param, tmp_path / request.param.name))


def test_a_stored_run_opens_and_reports(stored):
    assert stored.conditions == CONDITIONS and set(stored.training.stage) == set(CONDITIONS)
    summary = stored.summary
    report.main([str(stored.folder)])
    assert stored.summary == summary and "Outcome" in stored.paths.report.read_text("utf-8")


def test_it_evaluates_to_the_same_figures(stored, tmp_path):
    again = exo.evaluate_run(stored, out=tmp_path / "again", report=False)
    tolerance = 0.02 if stored.folder.name == "0.1.0" else 1e-3
    for condition, then in stored.summary["conditions"].items():
        if condition == "healthy" and "wears" in stored.model:  # it then wore the patient's orthosis too
            assert again.summary["conditions"][condition]["mass_kg"] == pytest.approx(then["mass_kg"] - 0.3)
            continue
        for figure in ("upright", "effort", "tracking_rmse_deg", "speed_m_s", "cost_of_transport", "mass_kg"):
            expected = then[figure] and pytest.approx(then[figure], rel=tolerance)  # None for a walker that stood
            assert again.summary["conditions"][condition][figure] == expected


def test_it_resumes(stored):
    before = stored.training
    after = exo.resume_run(stored.folder, samples=2 * stored.settings["samples"]).training
    assert len(after) > len(before) and len(before.merge(after)) == len(before)


@FORMAT_1
def test_it_serves_as_a_start(stored, tmp_path, monkeypatch):
    monkeypatch.setattr("exo.evaluation.run.write_report", lambda run, gaits: None)
    with pytest.warns(UserWarning, match="The walker to start from"):
        run = exo.train_run(tiny({"start": stored.folder, "out": tmp_path / "next", "samples": 128, "recipe": "ee"}))
    first, kept, trained = (
        Policies.load(path).weights["walker"]["actor.1.weight"]
        for path in (stored.paths.best("healthy"), run.paths.best("healthy"), run.paths.best("assisted"))
    )
    assert (first == kept).all() and 0 < np.abs(trained - first).max() < 0.1


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("stored", [STORED / "ea99cfd_everyday", STORED / "ea99cfd_clinic"], indirect=True)
def test_a_walker_of_the_former_body_keeps_that_body_as_a_start(stored):
    setup = resolve(tiny({"start": stored.folder}))
    first = Policies.load(stored.paths.best("healthy"))
    stage = Stage(setup, "unassisted", starting_walker(setup), 2)
    assert setup.model.body.digest == benjasim_body("former").digest == first.settings["body"]
    assert list(stage.env.spec("walker").inputs) == first.inputs["walker"]
    assert stage.update()["reward_mean"] > 0


def test_a_stored_stage_s_episodes_go_on_without_its_mentor():
    run = exo.load_run(STORED / "ea99cfd_everyday")
    then = Checkpoint.load(run.paths.stage("assisted") / "last.safetensors")
    stage = Stage(Setup.load(run.folder), "assisted", Policies.load(run.paths.best("healthy")), 4)
    stage.restore(then)
    [qpos] = (array for name, array in then.arrays.items() if name.endswith("bodies.physics.qpos"))
    np.testing.assert_array_equal(stage.env.bodies.physics.qpos, qpos)
    assert any("mentor" in name for name in then.arrays)
    assert not any("mentor" in name for name in stage.to_checkpoint().arrays)


@FORMAT_1
def test_a_stored_checkpoint_s_bodies_come_back_each_with_its_own_muscles(stored):
    """Format 1 has blocks of 64 bodies, with a muscle's fields end to end."""
    then, setup = Checkpoint.load(stored.paths.stage("assisted") / "last.safetensors"), Setup.load(stored.folder)
    stage = Stage(setup, "assisted", Policies.load(stored.paths.best("healthy")), 4)
    stage.restore(then)
    muscles, prefix = stage.env.bodies.physics.muscles, "trainer.source.world.bodies.physics."
    activation = then.arrays[prefix + "muscles"][0, :, 4 * 64 : 4 * 64 + muscles.count].T
    assert activation.any() and np.array_equal(muscles.read(layout.ACTIVATION), activation)
    if not setup.config.walker.delay:  # its senses were then not stored
        np.testing.assert_allclose(stage.env.senses.read().qpos, then.arrays[prefix + "qpos"], atol=1e-6)


@pytest.mark.parametrize("workers", [0, 2])
def test_every_body_of_format_1_keeps_its_place_in_the_narrower_blocks(workers):
    source, old = "trainer.source." + "1." * bool(workers), np.arange(2 * 3 * 9 * 64).reshape(2, 3, 9 * 64)
    arrays = {f"{source}world.physics.{name}": x for name, x in {"joints": old, "delivered": np.zeros((70, 3))}.items()}
    now = upgraded(Checkpoint(arrays, {"workers": workers}))
    joints = now.arrays[f"trainer.source.{int(bool(workers))}.world.physics.joints"]
    assert now.info["learners"] == (workers or 1) and joints.shape == (5, 3, layout.JOINT_FIELDS, 16)
    for body in range(70):
        for field, was in ((layout.DUAL, 4), (layout.DAMPING, 8)):
            assert (joints[body // 16, :, field, body % 16] == old[body // 64, :, was * 64 + body % 64]).all()


@pytest.fixture
def stored_study(tmp_path):
    return shutil.copytree(STUDIES / "ea99cfd", tmp_path / "out")


def walkers_of(study_file, folder):
    """The names of the folders in which a study looks for its walkers."""
    design = Design.of(load_study(str(study_file)), defaults=folder.defaults)
    return sorted(folder.of_walker(job.key).name for job in design.walkers)


def test_a_released_folder_of_studies_finds_its_walkers_again(tmp_path):
    """Format 1 had other defaults. The walkers' settings and first weights are those of a stored run of that time."""
    out, run = tmp_path / "out", STORED / "468cf56"
    for condition in ("assisted", "unassisted"):
        walker = shutil.copytree(run, out / "walkers" / f"{condition}-earlier")
        Plan({condition: Budget(2, 2)}, Plan.load(run).update_samples).save(walker)
    (out / "studies.json").write_text('{"format": 1}')
    settings = {"model": "crippled_knee", "start": str(run), "samples": 32, "walker.delay": 0.01}
    settings["exo"] = {"frequency": 13, "max_torque": 30, "action_scale": 30, "sensor_noise": 0.5}
    settings["ppo"] = {"bodies": 2, "horizon": 8, "hidden": [4]}
    (tmp_path / "s.toml").write_text(tomli_w.dumps({"seeds": 1, "settings": settings, "cases": {"usual": {}}}))
    for _ in ("as it was stored", "once it is marked anew"):
        folder = StudyFolder.open(out)
        assert folder.defaults["ppo.epochs"] == 3 and folder.defaults["reward"] == "default"
        assert walkers_of(tmp_path / "s.toml", folder) == ["assisted-earlier", "unassisted-earlier"]
        folder.mark()


def test_a_stored_walker_of_other_settings_or_a_damaged_one_is_kept_but_not_used(stored_study):
    names = sorted(path.name for path in (stored_study / "walkers").iterdir())
    other, damaged = (stored_study / "walkers" / name for name in names[:2])
    config = (other / "config.toml").read_text()
    (other / "config.toml").write_text(config.replace("teacher = 0.7", "teacher = 0.5"))
    (damaged / "checkpoints" / "plan.json").write_text("{")
    with pytest.warns(UserWarning) as warned:
        folder = StudyFolder.open(stored_study)
    assert any(f"{damaged} stays there" in str(warning.message) for warning in warned)
    assert sorted(set(walkers_of(STUDIES / "study.toml", folder)) & set(names)) == names[2:]
    assert other.is_dir() and damaged.is_dir()


def test_a_stored_study_s_new_cases_have_the_former_body_unless_they_imitate_or_name_a_recipe(stored_study, tmp_path):
    cases = {"usual": {}, "rigid": {"reward": "default"}, "named": {"recipe": "walk"}}
    settings = {"model": "frail"}
    (tmp_path / "s.toml").write_text(tomli_w.dumps({"seeds": 1, "settings": settings, "cases": cases}))
    for _ in ("as it was stored", "once it is marked anew"):
        folder = StudyFolder.open(stored_study)
        design = Design.of(load_study(str(tmp_path / "s.toml")), defaults=folder.defaults)
        bodies = {cell.case: job.setup.model.body.kind for cell, job in design.cells.items()}
        assert bodies == {"usual": "former", "rigid": "rigid", "named": "everyday"}
        folder.mark()


def test_a_stored_study_goes_on_with_the_walkers_that_it_has(stored_study):
    out = stored_study
    walkers, before = sorted((out / "walkers").iterdir()), pd.read_csv(out / "study.csv")
    study.main([str(STUDIES / "study.toml"), "--out", str(out), "--threads", "1"])
    after = pd.read_csv(out / "study.csv")
    assert sorted((out / "walkers").iterdir()) == walkers
    assert walkers_of(STUDIES / "study.toml", StudyFolder.open(out)) == [walker.name for walker in walkers]
    for metric in ("effort", "speed_m_s", "cost_of_transport"):
        then, now = (own.value[(own.metric == metric) & (own.measure == "assisted")] for own in (before, after))
        assert len(then) == 2 and list(now) == pytest.approx(list(then), rel=1e-3)
