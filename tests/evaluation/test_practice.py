"""A verdict needs equal practice at that very condition, and the command that is suggested in its place gives that."""

import re
import shlex
import shutil
import warnings
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from tiny import flags, tiny

import exo
from exo import train
from exo.config.settings import as_table
from exo.evaluation import run as evaluation
from exo.evaluation.trained import open_trained
from exo.setup.policies import Policies, bundle_path
from exo.setup.resolve import resolve
from exo.viz.terminal import summary_table

BRIEF = {"episodes": 2, "seconds": 0.5, "threads": 1, "report": False}
EXAM = "[patient]\nmass_kg = 70\nheight_m = 1.75\nspeed_m_s = 0.9\n[grade]\nknee_extensors_r = 3\n"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module", autouse=True)
def no_reports():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(evaluation, "write_report", lambda run, gaits: None)
        yield


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Its folder has a space, which a command must quote."""
    folder = tmp_path_factory.mktemp("practice") / "my run"
    return exo.train_run(tiny({"reward": "natural", "f0": ["soleus_r=0.5"], "samples": 256, "out": folder}))


def arguments(command):
    words = shlex.split(command)
    assert words[:3] == ["python", "-m", "exo.train"]
    return words[3:]


def setup_of(command, monkeypatch):
    """Return what the command would train, once it has passed every check that comes before the work."""

    class Stop(Exception):
        pass

    def stop(setup, *_):
        raise Stop(setup)

    with monkeypatch.context() as patch, pytest.raises(Stop) as stopped:
        patch.setattr("exo.training.run.check_trainable", stop)
        train.main(arguments(command))
    return stopped.value.args[0]


def on_its_own_body(trained):
    """Return the suggested command with the recipe that was walked, which the former body's policies bring along."""
    return f"{trained.training_command} --recipe {trained.setup.config.recipe}"


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"evaluation": {"episodes": 7, "seconds": 3, "seed": 5, "rate": 50}},
        {"evaluation.push": 80, "task.speed": 1.25},
        {"exo.max_torque": 40, "exo.device": "hip_knee", "controller": "learned", "walker.delay": 0.05},
        {"walker.energy": "umberger", "reward_weights": ["effort=1"]},
    ],
)
def test_what_was_trained_is_practised_however_it_is_measured(run, changes):
    for source in ((run.folder, None), (None, "crippled_knee")):
        trained = open_trained(*source, changes)
        assert not trained.unpractised and not trained.training_command


@pytest.mark.parametrize("preset", ["stroke", "foot_drop", "cerebral_palsy", "weak_abductors", "clinic", "easy"])
def test_a_presets_own_policies_have_practised_it(preset):
    assert not open_trained(None, preset).unpractised


CHANGES = [
    ({"controller": "zero"}, ["assisted"], "this controller"),
    ({"controller": "profile", "controller_parameters": {"hip_flexion.peak": 0.1}}, ["assisted"], "this controller"),
    ({"exo.max_torque": 10}, ["zero_torque", "assisted"], "exo.max_torque 10 (they had 40)"),
    ({"exo.changes": ["mass.pelvis=9"]}, ["zero_torque", "assisted"], "this device"),
    ({"exo.device": "afo_l"}, ["zero_torque", "assisted"], "this device"),
    ({"f0": ["dorsiflexors_l=0.5"]}, ["unassisted", "zero_torque", "assisted"], "this patient"),
    ({"f0": ["plantarflexors_r=0.5"]}, ["unassisted", "zero_torque", "assisted"], "this patient"),
    ({"task.speed": 0.8}, ["unassisted", "zero_torque", "assisted"], "task.speed 0.8 (they had 1.25)"),
    ({"walker.support": 0.2}, ["unassisted", "zero_torque", "assisted"], "walker.support 0.2 (they had 0)"),
]


@pytest.mark.slow
@pytest.mark.parametrize("of_the_run", [True, False])
@pytest.mark.parametrize(("changes", "conditions", "words"), CHANGES)
def test_a_change_is_unpractised_and_the_command_trains_just_that(
    run, monkeypatch, of_the_run, changes, conditions, words
):
    trained = open_trained(*((run.folder, None) if of_the_run else (None, "crippled_knee")), changes)
    assert list(trained.unpractised) == conditions and words in trained.unpractised["assisted"][0]
    command = trained.training_command if of_the_run else on_its_own_body(trained)
    asked, found = trained.setup, setup_of(command, monkeypatch)
    assert np.array_equal(found.model.knobs["f0"], asked.model.knobs["f0"])
    assert as_table(found.device) == as_table(asked.device) and found.conditions == asked.conditions
    for name in ("controller", "controller_parameters", "task", "walker"):
        assert getattr(found.config, name) == getattr(asked.config, name)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "changes"),
    [
        ("benjasim", {"f0": ["knee_extensors_r=0.3"]}),
        ("benjasim", {"f0": ["knee_extensors_r=0.3"], "task.speed": 1}),
        ("amputee", {"model_changes": ["prosthesis.stiffness=2"]}),
        ("my patient.toml", {}),
        ("patient:clinic:7", {}),
    ],
)
def test_a_new_patient_is_unpractised_and_the_command_trains_that_patient(model, changes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my patient.toml").write_text(EXAM)
    trained = open_trained(None, model, changes)
    assert all("this patient" in trained.unpractised[name] for name in ("unassisted", "assisted"))
    found = setup_of(trained.training_command, monkeypatch).model
    assert found.impaired and found.body.kind == "everyday"
    assert setup_of(on_its_own_body(trained), monkeypatch).model.digest == trained.setup.model.digest


@pytest.mark.parametrize("model", ["clinic", "patient:clinic:7"])
def test_no_command_is_given_where_none_would_run(model):
    trained = open_trained(None, model, {"evaluation.push": 400})
    assert "pushes of 400 N" in trained.unpractised["assisted"] and not trained.training_command


@pytest.mark.parametrize(
    ("model", "changes"),
    [
        ("stroke", {"reward": "default", "body": "rigid", "f0": ["all_r=0.8"]}),
        ("frail", {"like_myoleg": True, "f0": ["all_r=0.8"]}),
    ],
)
def test_a_refusal_gives_a_command_for_the_same_patient(model, changes, monkeypatch):
    with pytest.raises(exo.ExoError) as refusal:
        open_trained(None, model, changes)
    found = setup_of(re.search("python -m .*", str(refusal.value))[0], monkeypatch)
    weaker = resolve(exo.Config(model=model, reward="default", body="rigid", f0=changes["f0"]))
    assert np.array_equal(found.model.knobs["f0"], weaker.model.knobs["f0"]) and not found.model.body.everyday


@pytest.mark.slow
def test_a_test_with_no_practice_has_no_verdict_until_its_command_has_run(run, tmp_path):
    with pytest.warns(UserWarning, match="have not practised with .* exo.max_torque 10"):
        tested = exo.evaluate_run(run, exo={"max_torque": 10}, push=300, out=tmp_path / "test", **BRIEF).summary
    assert tested["helped"] is None and tested["verdict"].startswith("This is a test with no practice")
    assert "pushes of 300 N" in tested["verdict"] and "net metabolic power" in tested["verdict"]
    [command] = re.findall("python -m exo.train.*", summary_table(tested))
    train.main([*arguments(command), "--out", str(tmp_path / "fair")])
    fair = exo.load_run(tmp_path / "fair")
    assert fair.metadata("assisted")["max_torque"] == 10 and fair.model["patient"]["push"] == 300
    assert fair.summary["practice"] == {"lacking": [], "command": ""} and "no practice" not in fair.summary["verdict"]


@pytest.mark.slow
def test_a_stopped_run_has_no_verdict_and_is_told_to_go_on(run, tmp_path):
    stopped = exo.load_run(shutil.copytree(run.folder, tmp_path / "stopped"))
    ahead = Policies.load(path := stopped.paths.best("unassisted"))
    replace(ahead, samples=ahead.samples + 4096).to_checkpoint().save(path)
    summary = exo.evaluate_run(stopped, out=tmp_path / "test", **BRIEF).summary
    assert summary["helped"] is None and "have not had equal practice" in summary["verdict"]
    assert arguments(summary["practice"]["command"]) == ["--resume", str(stopped.folder)]


@pytest.mark.slow
def test_a_frozen_walker_has_no_verdict(tmp_path, monkeypatch):
    train.main([*flags({"samples": 128}), "--frozen-walker", "--out", str(tmp_path / "frozen")])
    summary = exo.load_run(tmp_path / "frozen").summary
    assert summary["helped"] is None and "they were frozen" in summary["verdict"]
    assert not setup_of(summary["practice"]["command"], monkeypatch).config.frozen_walker


@pytest.mark.parametrize(
    ("file", "before", "after"),
    [
        ("config.toml", "[exo]\n", "[exo]\nmax_torque = 9.0\n"),
        ("config.toml", "slope = 0.0", "slope = 3.0"),
        ("model/model.toml", "soleus_r = 0.5", "soleus_r = 0.2"),
    ],
)
def test_a_run_whose_files_were_edited_has_not_practised_what_they_now_say(run, tmp_path, file, before, after):
    path = shutil.copytree(run.folder, tmp_path / "edited") / file
    path.write_text(path.read_text().replace(before, after))
    assert open_trained(tmp_path / "edited").unpractised["assisted"]


@pytest.mark.slow
def test_the_advice_after_a_fall_trains_that_run_further(tmp_path):
    weak = {"f0": ["all=0.01"], "exo.worn": "no", "samples": 128, "evaluation.seconds": 2, "out": tmp_path / "a run"}
    run = exo.train_run(tiny(weak))
    [command] = re.findall("python -m exo.train.*", summary_table(run.summary))
    train.main(arguments(command))
    assert run.training.samples.max() == 256


@pytest.mark.parametrize(
    "weakness", [{"f0": ["knee_extensors_l=0.2"]}, {"model_changes": ["grade.knee_extensors_l=2"]}]
)
def test_gymnasium_gives_a_weak_body_a_walker_that_has_been_weak(weakness):
    simulation = gymnasium.make_vec("exo/Assist-v1", 1, model="benjasim", **weakness).unwrapped.simulation
    general = Policies.load(bundle_path("clinic", "zero_torque", "former")).actor("walker", simulation)
    seen = simulation.observe("walker")[0]
    assert np.array_equal(simulation.policies["walker"].act(seen), general.act(seen))


def test_gymnasium_says_when_its_walker_never_carried_the_device():
    with pytest.warns(UserWarning, match="have not practised with this device"):
        gymnasium.make_vec("exo/Assist-v1", 1, exo={"device": "ankle_cable"})
    with warnings.catch_warnings(action="error"):
        gymnasium.make_vec("exo/Assist-v1", 1, exo={"frequency": 20})
