"""Runs of the clinic, and the quick answers of its bundled walker and controller."""

import warnings
from dataclasses import replace

import gymnasium
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from tiny import tiny

import exo
from exo import evaluate, play
from exo.analysis.patients import by_patient, standing_torque
from exo.body.scaling import height_of, mass_of
from exo.config.recipes import load_recipe
from exo.config.settings import as_table
from exo.errors import ExoError
from exo.evaluation.episode import load_episode
from exo.evaluation.trained import Trained, open_trained
from exo.export.agent import Agent
from exo.export.onnx import export_onnx
from exo.setup.policies import Policies, bundle_path, bundled_walker
from exo.setup.resolve import resolve
from exo.training.envs import scoring_env
from exo.training.plan import starting_walker
from exo.training.run import check_trainable
from exo.training.stage import Stage

CLINIC = {"model": "clinic", "reward": "natural"}
EXAM = "[patient]\nmass_kg = 70\nheight_m = 1.75\nspeed_m_s = 0.9\n[grade]\nknee_extensors_r = '3+'\n"


@pytest.fixture(scope="module")
def walked(tmp_path_factory):
    """The first of the validation patients, with the bundled policies."""
    out = tmp_path_factory.mktemp("clinic") / "run"
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return exo.evaluate_run(model="clinic", patients="validation", episodes=8, rate=50, out=out, report=False)


@pytest.mark.slow
def test_the_general_controller_saves_energy_and_rests_in_standing(walked):
    table, figures = by_patient(walked), walked.summary["patients"]
    assert table.seed.min() == 5 * 10**18 and table.upright_assisted.sum() >= 7
    assert figures["mean_change_percent"] < -3 and figures["standing_torque_nm"]["max"] < 2
    assert table.unreached.str.len().any() and not table.unreached.str.contains("knee").any()
    assert pd.read_csv(walked.paths.patients).seed.tolist() == table.seed.tolist()


@pytest.mark.slow
def test_the_standing_torque_is_that_of_the_end_of_the_stop(walked):
    walks, rows = by_patient(walked).walk_m_s.str.split(), walked.recording("assisted")
    for episode, found in standing_torque(walked).items():
        if "0" not in walks[episode]:
            assert np.isnan(found)
            continue
        start = walks[episode].index("0") * 10 / 3
        still = rows[(rows.episode == episode) & rows.time.between(start + 2, start + 10 / 3)].filter(like="exo_torque")
        assert found == pytest.approx((still**2).mean().max() ** 0.5, rel=0.1)


def test_net_power_is_for_each_patients_own_mass_and_one_training_gives_no_verdict(walked):
    about, rows = walked.metadata("unassisted"), walked.recording("unassisted", ["metabolic_power"])
    net = by_patient(walked).net_metabolic_unassisted
    gross = rows[rows.time >= 2].groupby("episode").metabolic_power.mean() / [x["mass_kg"] for x in about["patients"]]
    np.testing.assert_allclose(net.dropna(), (gross - 1.37)[net.notna()], rtol=1e-4)
    assert walked.summary["noise"] is None and walked.summary["helped"] is None
    assert walked.summary["verdict"].startswith("One training cannot tell")


def test_a_run_borrows_the_controller_for_one_leg_and_exports_it_with_its_history(tmp_path):
    borrowed = {"controller": "clinic", "exo.device": "hip_knee_ak80", "exo.side": "left", "reward": "natural"}
    setup = resolve(tiny(borrowed))
    agent = Agent.of_trained(Trained(setup, {"assisted": bundled_walker("everyday")}))
    export_onnx(agent, path := tmp_path / "agent.onnx")
    assert max(own["earlier_s"] for own in agent.description()["sensors"]) == 1.5
    for _ in range(70):
        agent.env.advance()
    seen = agent.env.observe("exo")[0]
    readings = agent.policy.guard.readings(seen, agent.env.bodies.device_command).astype("f")
    inputs = {"sensors": readings, "memory": agent.fresh_memory(4).astype("f")}
    [torques] = onnxruntime.InferenceSession(path).run(["torques"], inputs)
    assert np.abs(torques).max() > 1
    np.testing.assert_allclose(torques, 40 * agent.policy.act(seen), atol=1e-3)


def test_a_new_patient_has_the_general_policies_with_no_warning(tmp_path):
    (path := tmp_path / "patient.toml").write_text(EXAM)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        trained = open_trained(None, str(path))
    assert trained.setup.device.max_torque == 20 and trained.setup.config.task.speeds == (0.9,)
    assert trained.policies["assisted"].digest == Policies.load(bundle_path("clinic", "assisted", "former")).digest
    assert "not this patient's limp" in trained.setup.notes[-1]
    path.write_text(EXAM.replace("1.75", "2.0"))
    with pytest.warns(UserWarning, match="outside the clinic patients .* a height of 2 m"):
        open_trained(None, str(path))


@pytest.mark.slow
@pytest.mark.parametrize("command", ["evaluate", "play"])
def test_a_patient_with_no_policies_on_the_everyday_body_is_said_to_walk_in_the_former(command, tmp_path, capsys):
    (patient := tmp_path / "patient.toml").write_text(EXAM)
    flags = ["--model", str(patient), "--seconds", "0.2"]
    if command == "play":
        play.main([*flags, "--height", "120", "--video", str(tmp_path / "walk.gif")])
    else:
        evaluate.main([*flags, "--episodes", "1", "--threads", "1", "--out", str(tmp_path / "run")])
        assert "former one, which has no toe joints" in (tmp_path / "run" / "report.html").read_text("utf-8")
    said = " ".join("".join(capsys.readouterr()).split())
    assert "Recipe: walk_former, since the bundled policies for this patient have the former body." in said


@pytest.mark.slow
@pytest.mark.parametrize(
    ("head", "changes", "motors"),
    [("", {"exo.joints": ("knee",)}, 2), ("", {"exo.side": "right"}, 2), ('device = "hip_belt"\n', {}, 2)],
)
def test_it_serves_a_part_of_its_device(tmp_path, head, changes, motors):
    (path := tmp_path / "patient.toml").write_text(head + EXAM)
    trained = open_trained(None, str(path), changes)
    assert trained.unpractised["assisted"]
    env, torques = trained.make_env("assisted", 8, (2, 0), measured=False), []
    for _ in range(120):
        env.advance()
        torques.append(np.where(env.failed[:, None], np.nan, env.bodies.device.torque))
    assert np.shape(torques)[2] == motors and np.sqrt(np.mean(np.square(torques))) > 3


@pytest.mark.parametrize("device", ["ankle_cable", "with_emg.toml"])
def test_a_device_that_it_cannot_drive_is_named(tmp_path, device):
    (tmp_path / "with_emg.toml").write_text('motor = [{ joint = "hip", torque = 30 }]\nsensors.emg = ["soleus"]')
    (path := tmp_path / "patient.toml").write_text(f'device = "{device}"\n{EXAM}')
    with pytest.warns(UserWarning, match=f"cannot drive .*{device}"):
        assert len(open_trained(None, str(path)).setup.device.motors) == 4


@pytest.mark.slow
@pytest.mark.parametrize(("recipe", "adapted"), [("clinic", False), ("clinic_former", True)])
def test_a_stage_chooses_on_validation_patients_and_resumes_exactly(recipe, adapted):
    """Only the former body has a general walker to start from."""
    setup = resolve(tiny({"model": "clinic", "recipe": recipe, "walker.episode_seconds": 0.3}))
    one, other = (Stage(setup, "assisted", starting_walker(setup), 6) for _ in range(2))
    assert one.env.adapted == adapted and one.env.task.population.seed((0,), 0) < 5 * 10**18
    assert scoring_env(setup, "assisted", one.policies(), 1, (1,), 1).task.population.seed((0,), 0) == 5 * 10**18
    for _ in range(3):
        one.update()
    other.restore(one.to_checkpoint())
    for _ in range(2):
        assert one.update() == other.update()
    assert one.policies().digest == other.policies().digest
    healthy = replace(setup.config, start=str(bundle_path("benjasim", "healthy", setup.model.body.kind)))
    assert not Stage(setup, "unassisted", starting_walker(resolve(healthy)), 6).env.adapted


def test_a_patients_passive_device_is_kept_and_worn_by_the_walker_that_had_none(tmp_path):
    (path := tmp_path / "patient.toml").write_text(f'device = "afo"\n{EXAM}')
    trained = open_trained(None, str(path))
    assert "this patient" in trained.unpractised["assisted"]
    assert trained.setup.device.spring and trained.policies["assisted"] is trained.policies["unassisted"]


def test_an_episode_is_exported_in_its_own_patients_body(walked):
    episode, drawn = load_episode(walked.folder, "unassisted", 1), walked.metadata("unassisted")["patients"][1]
    assert (mass_of(episode.model.body), height_of(episode.model.body)) == pytest.approx(
        (drawn["mass_kg"], drawn["height_m"]), rel=1e-4
    )
    assert episode.model.knobs["f0"].min() == min(drawn["weak"].values())


def test_the_defaults_that_a_clinic_changes_are_stored_by_every_run():
    for model, recipe, frames in (("crippled_knee", "walk", 3), ("clinic", "clinic", 10)):
        stored, bodies = as_table(resolve(exo.Config(model=model)).config), load_recipe(recipe).settings["ppo.bodies"]
        assert (stored["ppo"]["bodies"], stored["exo"]["frames"]) == (bodies, frames)
    assert resolve(tiny(CLINIC | {"exo.frames": 3})).config.exo.frames == 3


def test_an_agent_is_never_given_frames_of_other_ages():
    with pytest.raises(ExoError, match="but the exo agent was trained with 0"):
        open_trained(None, "crippled_knee", {"exo.history": 1.5}).make_env("assisted", 1, (0,))
    other = open_trained(None, "patient:clinic:23", {"controller": "crippled_knee", "exo.device": "hip_knee"})
    assert other.make_env("assisted", 1, (0,)).task.agent.frame_ages == [0, 0.05, 0.1]


def test_one_patient_can_start_from_the_general_walker_and_be_assisted_in_gymnasium():
    start = {"start": str(bundle_path("clinic", "start", "former"))}
    check_trainable(setup := resolve(tiny(start)), starting_walker(setup))
    assert setup.config.walker.knows_exam and setup.model.body.kind == "former"
    with pytest.raises(ExoError, match="no walker with its critic"):
        starting_walker(resolve(tiny({"start": str(bundle_path("crippled_knee", "unassisted", "rigid"))})))
    env = gymnasium.make("exo/Assist-v1", model="patient:clinic:23", reward="natural")
    env.reset(seed=0)
    assert env.step(np.zeros(4, "f"))[1] > 0.2


def test_a_population_has_no_free_speed():
    with pytest.raises(ExoError, match="clinic is a population"):
        open_trained(None, "clinic", {"task.speed": "free"})
