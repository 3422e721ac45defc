"""`exo.study`: its estimates, which jobs its cases share, its one recipe, and how it resumes."""

import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from tiny import tiny, whole

import exo
from exo.analysis.comparison import METRICS
from exo.analysis.estimates import changes, gaps, levels
from exo.body.presets import preset_files
from exo.body.scaling import mass_of
from exo.errors import ExoError
from exo.files import read_toml
from exo.studies.design import Cell, Design
from exo.studies.file import load_study, shipped
from exo.studies.folder import StudyFolder
from exo.studies.running import work_left
from exo.study import main
from exo.viz.report.study import estimates_text

TINY = """
[settings]
model = "crippled_knee"
samples = 256
ppo = { bodies = 16, horizon = 8 }
evaluation = { episodes = 3, seconds = 0.5 }
walker.episode_seconds = 0.5
"""


def design(tmp_path, text):
    (tmp_path / "mine.toml").write_text(text)
    return Design.of(load_study(str(tmp_path / "mine.toml")))


def episodes(values):
    return pd.DataFrame(dict.fromkeys(METRICS, values) | {"upright": np.isfinite(values)})


def pick(estimates, metric, seed="all"):
    return next(row for row in estimates if (row["metric"], row["seed"]) == (metric, seed))


def test_intervals_are_over_what_they_say():
    rng = np.random.default_rng(0)
    control, treated = rng.normal(10, 1, (3, 20)), rng.normal(8, 1, (3, 20))
    control[0, 0], treated[0, 0] = 1000, np.nan  # a fall takes its pair out of both
    rows = list(changes(*([episodes(seed) for seed in side] for side in (treated, control))))
    control[0, 0] = np.nan
    means = np.nanmean(treated, 1), np.nanmean(control, 1)
    pooled, expected = pick(rows, "effort"), np.array(stats.ttest_rel(*means).confidence_interval())
    assert (pooled["over"], pooled["n"], pooled["unit"]) == ("training seeds", 3, "%")
    assert [pooled["low"], pooled["high"]] == pytest.approx(100 * expected / means[1].mean())
    single = pick(rows, "tracking_rmse_deg", "0")
    assert (single["over"], single["n"]) == ("episodes", 19)
    expected = stats.ttest_rel(treated[0, 1:], control[0, 1:]).confidence_interval()
    assert (single["low"], single["high"]) == pytest.approx(expected)
    gap = pick(gaps([episodes(treated[1])], [episodes(control[1, :9])]), "effort")
    expected = stats.ttest_ind(treated[1], control[1, :9], equal_var=False).confidence_interval()
    assert (gap["low"], gap["high"]) == pytest.approx(expected)
    upright = pick(levels([episodes(treated[1])]), "upright")
    assert (upright["value"], upright["low"]) == pytest.approx((1, 20 / (20 + 1.96**2)), abs=1e-4)


def test_a_share_keeps_its_width_when_nobody_falls_and_one_training_shows_no_other_interval():
    values = np.linspace(1, 2, 20)
    for seeds, reach in ((1, 0.161), (3, 0.060)):  # 1.96² / (episodes + 1.96²)
        rows = list(changes([episodes(0.9 * values)] * seeds, [episodes(values)] * seeds))
        assert [pick(rows, "upright")[end] for end in ("low", "high")] == pytest.approx([-reach, reach], abs=1e-3)
    about = {"case": "usual", "measure": "assisted_vs_unassisted", "patients": "unseen"}
    printed = estimates_text(pd.DataFrame(changes([episodes(0.9 * values)], [episodes(values)])).assign(**about))
    assert "one training" in printed and re.findall(r"\((\S+) to", printed) == ["-0.16"]


@pytest.mark.slow
def test_a_control_is_shared_only_where_a_case_means_nothing_to_it(tmp_path):
    cases = "[each]\nexo.frequency = [10]\nexo.joints = [['hip']]\nppo.lr = [1e-3]\nf0.soleus_l = [0.5]"
    head = 'conditions = ["assisted", "zero_torque", "unassisted"]\n'

    def own_walkers(made, condition):
        keys = {case.name: made.cells[Cell(case.name, 0, condition, True)].walker.key for case in made.study.cases}
        return [name.split()[0] for name, key in keys.items() if key != keys["default"]]

    made = design(tmp_path, head + TINY + cases)
    assert own_walkers(made, "assisted") == ["exo.frequency", "exo.joints", "ppo.lr", "f0.soleus_l"]
    assert own_walkers(made, "zero_torque") == ["exo.joints", "ppo.lr", "f0.soleus_l"]
    assert own_walkers(made, "unassisted") == ["ppo.lr", "f0.soleus_l"]
    assert f"24 walkers over 2 seeds, {24 * 256:,} samples" in work_left(made, StudyFolder.open(tmp_path / "out"))
    assert own_walkers(design(tmp_path, head + 'shared = ["ppo"]' + TINY + cases), "unassisted") == ["f0.soleus_l"]


def test_every_case_has_the_one_recipe_unless_it_names_its_own(tmp_path):
    made = design(tmp_path, "seeds = 1\n" + TINY + "[cases]\nweak = {}\nhealthy = { model = 'benjasim' }")
    learning = ("recipe", "reward_weights", "ppo", "schedule", "curriculum", "selection", "budget", "walker")
    configs = [job.setup.config for job in made.cells.values()]
    assert len(configs) == 4 and all(len({getattr(config, name) for config in configs}) == 1 for name in learning)
    assert made.describe().endswith("Recipe: walk.")
    cases = "[cases]\nusual = {}\nrigid = { reward = 'default' }"
    varied = design(tmp_path, "seeds = 1\nconditions = ['unassisted']\n" + TINY + "recipe = 'walk'\n" + cases)
    assert varied.recipe_in_words() == "Recipes: walk for 'usual'; imitate for 'rigid'."


def test_a_model_cannot_change_the_training_of_its_case_alone(tmp_path):
    (tmp_path / "noisy.toml").write_text("f0.soleus_l = 0.5\nsettings.schedule.walker.std = [0.3, 0.3]")
    cases = f"[cases]\nusual = {{}}\nnoisy = {{ model = '{tmp_path / 'noisy.toml'}' }}"
    head = "seeds = 1\nconditions = ['unassisted']\n" + TINY
    with pytest.raises(ExoError, match=r"'usual' and 'noisy' .* different values of schedule.walker.std"):
        design(tmp_path, head + cases)
    made = design(tmp_path, head + "schedule.walker.std = [0.1, 0.1]\n" + cases)
    assert {job.setup.config.schedule.walker.std for job in made.cells.values()} == {(0.1, 0.1)}


@pytest.mark.slow
def test_calibrating_a_run_practises_with_that_runs_own_body_and_settings(tmp_path):
    (tmp_path / "small.toml").write_text("f0.soleus_l = 0.5\npatient = { mass_kg = 50, height_m = 1.6 }")
    changes = {"model": str(tmp_path / "small.toml"), "walker.delay": 0.1, "reward_weights": {"effort": 1}}
    run = exo.train_run(tiny(changes | {"exo.worn": "no", "out": str(tmp_path / "run")}))
    (tmp_path / "small.toml").unlink()
    study = load_study("calibration").only(["slopes", "loads"], {})
    study = replace(study, parts={name: replace(part, run=str(run.folder)) for name, part in study.parts.items()})
    jobs = Design.of(study).cells.values()
    assert len({job.walker.key for job in jobs}) > 3
    for job in jobs:
        config = job.setup.config
        assert mass_of(job.setup.model.body) == pytest.approx(50, abs=0.1)
        assert (config.walker.delay, config.weights["effort"]) == (0.1, 1)
        assert job.walker.stage == "healthy" and job.samples == 400_000


@pytest.mark.slow
def test_a_key_is_of_what_the_settings_come_to_and_not_of_how_they_are_put(tmp_path):
    usual, knee = whole(), read_toml(preset_files()["crippled_knee"])["f0"]["knee_extensors_l"]
    gains = [float(gain) for gain in usual.walker.gains_by_joint["knee_angle"]]
    (tmp_path / "same.toml").write_text(f'base = "walk"\nwalker.gains.knee_angle = {gains}')
    cases = f"""[cases]
    usual = {{}}
    "a copy of the recipe" = {{ recipe = '{tmp_path / "same.toml"}' }}
    "the same weight" = {{ reward_weights.effort = {float(usual.weights["effort"])} }}
    "the same device" = {{ exo = {{ device = "hip_knee", max_torque = 40, mass = 6 }} }}
    "the same model" = {{ model = "benjasim", f0.knee_extensors_l = {knee} }}
    weight = {{ reward_weights.effort = {usual.weights["effort"] + 1} }}
    gain = {{ walker.gains.knee_angle = [30, 1.5, 1.33] }}
    schedule = {{ schedule.walker.kl_scale = {usual.schedule.walker.kl_scale + 1} }}
    flag = {{ exo.delay = 0.1 }}
    "key of the device" = {{ device.sensors.delay = 0.1 }}
    """
    made = design(tmp_path, "seeds = 1\nconditions = ['assisted']\n" + TINY + cases)
    keys = [job.walker.key for job in made.cells.values()]
    assert [keys.index(key) for key in keys] == [0, 0, 0, 0, 0, 5, 6, 7, 8, 8]


@pytest.mark.slow
def test_a_study_goes_on_where_it_stopped(tmp_path, capsys):
    (tmp_path / "mine.toml").write_text(TINY + '[cases]\n"=slow <b>" = { exo.frequency = 10 }\nusual = {}')
    command, out = [str(tmp_path / "mine.toml"), "--threads", "1", "--out", str(tmp_path / "out")], tmp_path / "out"
    main([*command, "--seeds", "1"])
    first = pd.read_csv(out / "mine.csv")
    stamps = {path: path.stat().st_mtime_ns for path in out.rglob("*.safetensors")}
    capsys.readouterr()
    main(command)
    assert "6 walkers over 2 seeds, 1,536 samples in all; 3 still to train" in capsys.readouterr().out
    assert stamps == {path: path.stat().st_mtime_ns for path in stamps}
    both = pd.read_csv(out / "mine.csv")
    assert set(both.over[both.seed == "all"]) == {"training seeds"} and set(first.over) == {"episodes"}
    np.testing.assert_array_equal(both.value[both.seed == "0"], first.value)
    assert not np.allclose(both.value[both.seed == "1"], first.value)
    assert "Recipe: walk." in (out / "mine.html").read_text()
    assert set(both.case) == {"'=slow <b>", "usual"} and "slow <b>" not in (out / "mine.html").read_text()


@pytest.mark.slow
def test_the_gap_is_unseen_less_training_patients(tmp_path):
    cases = 'training_patients = true\nseeds = 1\nconditions = ["unassisted"]\ncases.one.patients = 1\n'
    (tmp_path / "mine.toml").write_text(cases + TINY.replace("crippled_knee", "easy").replace("= 0.5 }", "= 0.2 }"))
    main([str(tmp_path / "mine.toml"), "--threads", "1", "--out", str(tmp_path / "out")])
    effort = pd.read_csv(tmp_path / "out" / "mine.csv").query("metric == 'effort'").set_index(["measure", "patients"])
    unseen, training = effort.value["unassisted"][["unseen", "training"]]
    assert unseen != training
    assert effort.value["gap", "unseen"] == pytest.approx(unseen - training, abs=1e-5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[grid]\nppo.rate = [1]", "Unknown setting 'ppo.rate'"),
        ("[grid]\nppo.lr = 1e-3", "must be a list"),
        ("[grid]\nexo.frequency = [40, 5000]", "case 'exo.frequency 5000'"),
        ("[grid]\nppo.epochs = [1, 1]", "comes twice"),
        ("[grid]\nseed = [1, 2]", "not a study's to set"),
        ("seed = 2", "Nearest: seeds"),
        ("", "needs from 1"),
        ("[cases]\nown = { controller = 'mine.py:Mine' }", "--controller"),
        ("retrain = false\nsettings.model = 'frail'\ncases.own.controller = 'mine.py:Mine'", "--controller"),
        ("retrain = false\nsettings.model = 'frail'\ncases.own.terms = ['mine.py:mine']", "--terms"),
        ("retrain = false\nrun = 'any'\ngrid.model = ['frail', 'stroke']", "model can have no effect.* own patient"),
        ("retrain = false\nrun = 'any'\ngrid.model.load.foot = [1, 2]", "model.load.foot can have no effect"),
        ("retrain = false\ngrid.ppo.lr = [1e-3, 1e-4]", "ppo.lr can have no effect"),
        ("retrain = false\ngrid.exo.teacher = [0, 1]", "exo.teacher can have no effect"),
        ("retrain = false\nsettings.samples = 9000\ncases.a = {}", "samples can have no effect"),
        ("retrain = false\nseeds = 3\ncases.a.model = 'frail'", "seeds is 3, but nothing is trained"),
        ("conditions = ['unassisted']\ngrid.exo.max_torque = [20, 40]", "means nothing to unassisted"),
        ("shared = ['ppo']\ngrid.exo.max_torque = [20, 40]", "no case of mine changes it"),
        ("training_patients = true\ncases.a.model = 'frail'", "is for a population"),
        ("retrain = false\nsettings.model = 'frail'\neach.evaluation.patients = ['validation']", "is for a population"),
        ("grid.model = ['frail', 'easy']", "different recipes: walk for 'model frail'; imitate for 'model easy'"),
        ("retrain = false\ngrid.model = ['frail', 'easy']", "different recipes"),
        ("cases.a = { condition = 'healthy' }", "It needs targets"),
        ("cases.a = { practice = 9000, samples = 9000 }\ntargets = [{}]", "samples can have no effect"),
        ("cases.a = { tuning = 300_000 }\ntargets = [{}]", "needs practice"),
        ("cases.a = { model = 'frail', tuning = 300_000, practice = 9000 }\ntargets = [{}]", "has parameters"),
        ("parts.a.cases.b = {}\nparts.a.sedes = 2", "parts.a: Unknown key 'sedes'"),
        ("cases.a = {}\ntargets = [{ case = 'b' }]", "Unknown case 'b'"),
        ("cases.a = {}\ntargets = [{ low = 2, high = 1 }]", "must begin with its lower end"),
        ("cases.a = {}\ntargets = [{ people = 2, high = 1 }]", "both people and high"),
        ("cases.a = {}\ntargets = [{ people = 2 }]", "needs a source"),
        ("cases.a = {}\ntargets = [{ unit = 'cm' }]", "not a length"),
        ("settings.controller = 'profile'\ngrid.exo.teacher = [0, 0.5]", "no case has an exo agent that learns"),
    ],
)
def test_a_bad_study_is_refused_before_any_work(tmp_path, text, message):
    with pytest.raises(ExoError, match=message):
        design(tmp_path, text)


@pytest.mark.slow
def test_a_study_of_a_run_changes_that_runs_own_device_and_walks_each_of_its_seeds(tmp_path, monkeypatch):
    monkeypatch.setattr("exo.evaluation.run.write_report", lambda run, gaits: None)
    device = {"exo.device": "ankle_spring", "exo.changes": ["spring.stiffness=1.25"]}
    run = exo.train_run(tiny(device | {"seeds": 2, "samples": 128, "out": tmp_path / "run"}))
    made = design(tmp_path, f"retrain = false\nrun = '{run.folder}'\neach.device.spring.rest = [7]")
    springs = {cell: job.setup.device.spring[0] for cell, job in made.cells.items() if cell.condition == "assisted"}
    assert [(cell.seed, spring.stiffness) for cell, spring in springs.items()] == [(0, 1.25), (1, 1.25)] * 2
    assert [spring.rest == 7 for spring in springs.values()] == [False, False, True, True]
    assert made.lack_of_practice.startswith("Each of device.spring.rest 7 is a test with no practice")


@pytest.mark.slow
def test_the_shipped_studies_are_sound_and_fit_in_five_hours():
    studies = [study for study in map(load_study, shipped()) if study.compares_conditions]
    training = [study for study in studies if any(case.trains for case in study.cases)]
    walkers = {study.name: {job.key: job.plan.samples for job in Design.of(study).walkers} for study in training}
    assert len(walkers) == 14
    assert sum({key: x for own in walkers.values() for key, x in own.items()}.values()) < 5 * 3600 * 20_000  # one core


@pytest.mark.slow
def test_ray_is_not_imported_without_workers():
    code = (
        "import sys, exo.study, exo.tune, exo.studies.running, exo.studies.tuning.running\n"
        "with exo.training.cluster.ray_cluster(0): assert 'ray' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
