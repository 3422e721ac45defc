"""Policies that were trained elsewhere act here as they did in Gymnasium."""

import shutil
from functools import partial

import gymnasium
import numpy as np
import onnx
import pytest
from manual import example
from onnx import helper, numpy_helper
from tiny import tiny

import exo
from exo import evaluate, play
from exo.evaluation.trained import open_trained
from exo.export import __main__ as export

SHORT = {"episodes": 2, "seconds": 0.5}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def linear(name, path, rows="batch", **settings):
    """A random linear policy for an environment, which is also saved as ONNX, with its weights beside it."""
    env = gymnasium.make(name, **settings)
    shape = env.observation_space.shape + env.action_space.shape
    weights = np.random.default_rng(0).normal(0, 0.03, shape).astype(np.float32)
    ends = [
        [helper.make_tensor_value_info(end, onnx.TensorProto.FLOAT, [rows, n])]
        for end, n in zip("xy", shape, strict=True)
    ]
    node, tensor = helper.make_node("MatMul", ["x", "w"], ["y"]), numpy_helper.from_array(weights, "w")
    model = helper.make_model(
        helper.make_graph([node], "g", *ends, [tensor]), opset_imports=[helper.make_opsetid("", 13)], ir_version=7
    )
    onnx.save(model, path, save_as_external_data=True, location=f"{path}.data", size_threshold=0)
    return lambda observations: observations @ weights


@pytest.mark.slow
@pytest.mark.parametrize("form", ["function", "onnx", "onnx of one row"])
@pytest.mark.parametrize(
    ("name", "setting", "condition", "settings"),
    [
        ("exo/Imitate-v0", "walker_policy", "healthy", {"model": "benjasim"}),
        ("exo/ImitateAssist-v0", "controller", "assisted", {"model": "crippled_knee", "exo": {"max_torque": 15}}),
    ],
)
def test_it_moves_the_body_as_in_gymnasium(form, name, setting, condition, settings):
    policy = linear(name, "policy.onnx", 1 if "one" in form else "batch", **settings)
    batch = gymnasium.make_vec(name, 3, **settings)
    observations, theirs = batch.reset(seed=0)[0], batch.unwrapped.simulation
    changes = {"exo": settings.get("exo", {}), setting: policy if form == "function" else "policy.onnx"}
    changes["recipe"] = "imitate"
    ours = open_trained(None, settings["model"], changes).make_env(condition, 3, theirs.episodes.stream, measured=False)
    ours.policies |= theirs.policies  # on Assist-v0, the same walker
    for _ in range(6):
        observations = batch.step(policy(observations).clip(-1, 1))[0]
        ours.advance()
    np.testing.assert_allclose(ours.bodies.physics.qpos, theirs.bodies.physics.qpos, atol=1e-4)
    np.testing.assert_allclose(ours.bodies.device_torque, theirs.bodies.device_torque, atol=1e-2)
    assert np.abs(ours.control.action).max() > 0.1 and (condition == "healthy" or ours.bodies.device_torque.any())


@pytest.mark.slow
def test_the_commands_take_one_and_the_report_says_so(tmp_path):
    linear("exo/Walker-v1", "walker.onnx")
    (tmp_path / "mine.py").write_text(
        "def assist(observations):\n    return 0 * observations[:, :4] + [0.25, 0, 0, 2]\n"
    )
    given = "--model crippled_knee --walker-policy walker.onnx --controller mine.py:assist --seconds 0.2"
    evaluate.main(f"{given} --episodes 2 --out run".split())
    run = exo.load_run("run")
    assert run.recording("assisted").filter(like="exo_command").max().tolist() == [10, 0, 0, 40]
    assert {figures["samples"] for figures in run.summary["conditions"].values()} == {0}
    assert "trained elsewhere" in run.summary["verdict"]
    assert "walker.onnx, trained elsewhere" in run.paths.report.read_text("utf-8")
    play.main(f"{given} --height 120 --video a.mp4".split())
    assert (tmp_path / "a.mp4").stat().st_size


@pytest.mark.slow
def test_an_exported_agent_comes_back_as_the_controller_and_a_run_keeps_it(tmp_path, monkeypatch):
    monkeypatch.setattr("exo.evaluation.run.write_report", lambda run, gaits: None)
    first = exo.train_run(tiny({"out": "first", "exo.max_torque": 25}))
    export.main(["first", "--onnx", "out/agent.onnx"])
    again = exo.evaluate_run(first, controller="out/agent.onnx")
    commands = [run.recording("assisted").filter(like="exo_command") for run in (first, again)]
    np.testing.assert_allclose(*commands, atol=1e-3)
    assert commands[0].abs().max().max() > 0.1
    with pytest.raises(exo.ExoError, match="It drives hip_flexion_r"):
        exo.evaluate_run(first, controller="out/agent.onnx", exo={"joints": ["knee", "ankle"]})
    adapted = exo.train_run(tiny({"out": "adapted", "controller": "out/agent.onnx"}))
    shutil.rmtree(tmp_path / "out")
    assert exo.evaluate_run(adapted).summary["conditions"] == adapted.summary["conditions"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"walker_policy": lambda seen: seen[:, :3]}, r"of shape \(1, 13\)"),
        ({"walker_policy": lambda seen: (seen[:, :10], None)}, "one array"),
        ({"controller": lambda seen: seen[:, :4] * np.nan}, "finite"),
        ({"walker_policy": "assist.onnx"}, r"given observations of shape \(1, \d+\)"),
        ({"walker_policy": "absent.onnx"}, "absent.onnx"),
        ({"controller": "text.onnx"}, "Loading .*text.onnx failed"),
        ({"walker_policy": "model.zip"}, "an .onnx file, FILE.py:NAME or a function"),
    ],
)
def test_a_mistake_is_one_message_before_any_work(changes, message, tmp_path):
    linear("exo/ImitateAssist-v0", "assist.onnx")
    (tmp_path / "text.onnx").write_text("no graph")
    with pytest.raises(exo.ExoError, match=message):
        exo.evaluate_run(model="crippled_knee", out="run", **changes)
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_stable_baselines_learns_on_the_batch_and_its_walker_is_evaluated_as_the_manual_shows(tmp_path, monkeypatch):
    monkeypatch.setattr(exo, "evaluate_run", partial(exo.evaluate_run, evaluation=SHORT, report=False))
    monkeypatch.setattr(exo, "play_run", partial(exo.play_run, seconds=0.2, height=120))
    scope = {}
    exec(example("extending.md", "VecMonitor").replace("2_000_000", "20_000"), scope)
    ppo = scope["ppo"]
    before = np.mean([episode["r"] / episode["l"] for episode in ppo.ep_info_buffer])
    ppo.learn(200_000, reset_num_timesteps=False)
    assert np.mean([episode["r"] / episode["l"] for episode in ppo.ep_info_buffer]) > 1.3 * before
    exec(example("extending.md", "walker_policy=walk"), scope)
    assert (
        scope["run"].metadata("healthy")["walker_policy"].startswith("python:walk")
        and (tmp_path / "walk.mp4").is_file()
    )


@pytest.mark.slow
def test_the_verdict_of_an_external_walker_still_counts_the_patients():
    linear("exo/Imitate-v0", "walker.onnx", model="easy")
    run = exo.evaluate_run(model="easy", walker_policy="walker.onnx", out="run", **SHORT)
    assert "trained elsewhere" in run.summary["verdict"]
    assert "Of 2 unseen patients" in run.summary["verdict"]
    assert "--seeds" not in run.summary["verdict"]
