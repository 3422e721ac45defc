"""Conditions differ in what they are named for, and a policy that is asked for more than it learnt says so."""

import shutil
import subprocess
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from tiny import RIGID, flags, tiny, whole

from exo import train
from exo.config import TuneConfig
from exo.envs.env import WalkingEnv
from exo.evaluation import run as evaluation
from exo.evaluation.trained import open_trained
from exo.files import asset_folder
from exo.recording.layout import Layout
from exo.recording.plan import Plan
from exo.recording.run import load_run
from exo.setup.policies import Policies, bundled_walker
from exo.setup.resolve import resolve
from exo.studies.tuning.search import Search
from exo.studies.tuning.space import DEFAULT_SPACE
from exo.training.plan import make_plan, starting_walker, warn_of_misfit

SHORT = {"evaluation.episodes": 2, "evaluation.seconds": 1, "threads": 1}
IMPACT = whole().weights["impact"]


def patient(tmp_path, traits):
    (tmp_path / "patient.toml").write_text(f"[f0]\nknee_extensors_l = 0.5\n[patient]\n{traits}\n")
    return str(tmp_path / "patient.toml")


def worn_kg(setup):
    return sum(WalkingEnv(setup.task("assisted"), 1, (0, 0)).bodies.hardware.masses.values())


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fair") / "run"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(evaluation, "write_report", lambda run, gaits: None)
        train.main([*flags(), "--out", str(folder)])
    return load_run(folder)


def felt_traits(person):
    return person.mass_scale, person.playback_rate, person.slope_deg


def test_the_healthy_control_is_the_same_person_at_the_same_task(tmp_path):
    setup = resolve(tiny({"model": patient(tmp_path, "mass = 1.1\ntempo = 0.9\nslope = 2")}))
    healthy, weak = (setup.task(name).population.draw((0,), 0) for name in ("healthy", "unassisted"))
    assert felt_traits(healthy) == felt_traits(weak) == (1.1, 0.9, 2)
    assert healthy.f0.min() == 1 and weak.f0.min() == 0.5
    assert "healthy" in make_plan(setup).stages


def test_a_populations_healthy_control_is_each_patient_without_their_weakness():
    setup = resolve(tiny({"model": "hard"}))
    for episode in range(5):
        healthy, weak = (setup.task(name, True).population.draw((2, 0), episode) for name in ("healthy", "unassisted"))
        assert felt_traits(healthy) == felt_traits(weak)
        assert (healthy.f0 == 1).all() and (healthy.activation_time == 1).all() and weak.f0.min() < 1


@pytest.mark.slow
def test_the_recorded_healthy_walker_has_the_patients_mass_and_speed(tmp_path):
    model = patient(tmp_path, "mass = 1.1\ntempo = 0.9")
    trained = open_trained(None, model, SHORT | {"evaluation.seconds": 5})
    found = evaluation.evaluate(trained, tmp_path / "out", report=False).summary["conditions"]["healthy"]
    assert found["mass_kg"] == pytest.approx(82.5, abs=0.1) and found["speed_m_s"] == pytest.approx(1.1, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(("torque", "kg"), [(20, 6), (40, 6), (120, 16)])
def test_a_device_weighs_the_same_in_training_and_evaluation(run, torque, kg):
    change = {"exo.max_torque": torque}
    setups = [open_trained(run.folder, None, change).setup, open_trained(None, "crippled_knee", change).setup]
    assert [worn_kg(setup) for setup in [resolve(tiny(change)), *setups]] == pytest.approx([kg] * 3)


@pytest.mark.slow
def test_a_mass_that_was_given_stays_and_a_stored_config_follows_its_motors(run, tmp_path, monkeypatch):
    assert worn_kg(open_trained(run.folder, None, {"exo.max_torque": 120, "exo.mass": 2}).setup) == pytest.approx(2)
    monkeypatch.setattr(evaluation, "write_report", lambda run, gaits: None)
    train.main(["--config", str(run.folder / "config.toml"), "--exo.max-torque", "120", "--out", str(tmp_path)])
    assert load_run(tmp_path).summary["conditions"]["assisted"]["mass_kg"] == pytest.approx(75 + 16, abs=0.1)


@pytest.mark.slow
def test_a_mass_that_was_given_is_not_that_of_other_motors(run, tmp_path):
    config = shutil.copytree(run.folder, tmp_path / "run") / "config.toml"
    config.write_text(config.read_text().replace("[exo]\n", "[exo]\nmass = 10.0\n"))
    changes = [{"exo.max_torque": 120}, {"exo.side": "left", "controller": "zero"}]
    assert [worn_kg(open_trained(config.parent, None, own).setup) for own in changes] == pytest.approx([10, 3.5])


def test_every_policy_holds_the_settings_that_it_was_trained_with(run):
    assert bundled_walker("rigid").settings["reward_weights.impact"] == 10
    own = Policies.load(Layout(run.folder).best("assisted")).settings
    assert (own["reward_weights.impact"], own["ppo.bodies"], own["exo.max_torque"]) == (IMPACT, 16, 40)
    bundled = [Policies.load(path).settings for path in asset_folder("models").rglob("*.safetensors")]
    assert len(bundled) > 20 and all("patient.slope" in settings for settings in bundled)


def test_all_four_conditions_of_the_main_job_practise_equally_from_the_bundled_walker(run):
    bundled = bundled_walker("everyday")
    trained = {condition: Policies.load(run.paths.best(condition)) for condition in run.conditions}
    assert len(trained) == 4 and {policies.samples for policies in trained.values()} == {bundled.samples + 384}
    assert {trained[condition].settings["healthy_walker"] for condition in run.conditions} == {bundled.digest}
    assert trained["healthy"].digest != bundled.digest
    [note] = run.provenance["notes"]
    assert "0.5 s says little" in note


def test_a_run_that_starts_from_another_takes_the_walker_that_its_conditions_took(run):
    assert starting_walker(resolve(tiny({"start": run.folder}))).digest == bundled_walker("everyday").digest


def test_training_further_keeps_the_control_level_with_the_others(run):
    further = Plan.load(run.folder).extended(1280)
    assert [budget.updates for budget in further.stages.values()] == [10] * 4 and further.samples == 1280


@pytest.mark.parametrize("changes", [RIGID, {"reward": "default"}, {"frozen_walker": True}, {"body": "former"}])
def test_a_control_that_is_frozen_or_learnt_no_wider_task_does_not_practise(changes):
    assert "healthy" not in make_plan(resolve(tiny(changes))).stages


def test_a_bundled_walker_that_learnt_other_weights_says_so():
    setup = resolve(tiny(RIGID))
    with pytest.warns(UserWarning, match=r"impact 10, not 2\.5.*no healthy stage"):
        warn_of_misfit(starting_walker(setup), setup, make_plan(setup))


def test_a_run_stored_without_settings_is_still_known_to_hold_the_bundled_walker(run, tmp_path):
    path = Layout(shutil.copytree(run.folder, tmp_path / "old")).start
    replace(bundled_walker("rigid"), settings={}).to_checkpoint().save(path)
    assert starting_walker(resolve(tiny({"start": tmp_path / "old"}))).settings == bundled_walker("rigid").settings


def test_a_search_takes_a_patient_with_traits_and_says_that_its_healthy_walker_never_met_them(tmp_path):
    config = tiny({"model": patient(tmp_path, "mass = 1.1")})
    with pytest.warns(UserWarning, match="mass of 1×, not 1.1×"):
        search = Search.new(tmp_path / "search", config, TuneConfig(rounds=1), DEFAULT_SPACE)
    assert search.stage == "assisted" and "not 1.1×" in search.setup.notes[-1]


@pytest.mark.parametrize(
    ("weights", "relearnt"), [([f"impact={4 * IMPACT}"], True), ([f"impact={IMPACT}"], False), (["pose=1"], True)]
)
def test_the_bundled_walkers_fit_is_judged_from_its_own_settings(weights, relearnt):
    assert make_plan(resolve(tiny({"reward_weights": weights}))).healthy_first == relearnt


@pytest.mark.parametrize(
    ("traits", "words"),
    [("slope = 5", "slope of -4.8 to 4.8°, not 5°"), ("mass = 1.5", "mass of 1×, not 1.5×"), ("tempo = 0.6", "tempo")],
)
def test_evaluation_warns_of_a_trait_that_the_policies_never_met(tmp_path, traits, words):
    with pytest.warns(UserWarning, match=words):
        trained = open_trained(None, patient(tmp_path, traits))
    assert any(words in note for note in trained.setup.notes)


def test_it_does_not_warn_of_those_that_they_did(tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert not open_trained(None, patient(tmp_path, "mass = 1.1\ntempo = 0.9"), RIGID).setup.notes


def test_a_run_keeps_its_commit_and_package_versions(run):
    [software] = run.provenance["software"]
    assert software["packages"]["numpy"] == np.__version__ and "torch" in software["packages"]
    git = Path(__file__).parents[2] / ".git"
    assert bool(software["commit"]) == git.exists()
    if git.exists():
        head = subprocess.run(["git", "rev-parse", "HEAD"], cwd=git.parent, capture_output=True, text=True).stdout
        assert software["commit"].removesuffix("-dirty") == head.strip()
