"""Which body a run gets, and what is reported of the everyday one."""

import gymnasium
import numpy as np
import pytest
from tiny import tiny

import exo
from exo.config.settings import changed
from exo.evaluation.play.player import Player
from exo.evaluation.trained import open_trained
from exo.recording.config import read_run_config
from exo.setup.resolve import resolve
from exo.sim.metabolism import STANDING_W_KG
from exo.training.plan import make_plan, starting_walker
from exo.training.stage import Stage


@pytest.mark.parametrize(
    ("changes", "reward", "everyday"),
    [
        ({}, "natural", True),
        ({"model": "crippled_knee"}, "natural", True),
        ({"model": "crippled_knee", "reward": "default"}, "default", True),
        ({"model": "crippled_knee", "reward": "default", "body": "rigid"}, "default", False),
        ({"model": "frail"}, "natural", True),
        ({"model": "easy"}, "default", False),
        ({"model": "benjasim_rigid", "reward": "natural"}, "natural", False),
        ({"motion.speed": 1.1}, "default", True),
        ({"like_myoleg": True}, "default", False),
    ],
)
def test_the_reward_and_the_body_go_together(changes, reward, everyday):
    setup = resolve(changed(exo.Config(), changes))
    walker = setup.config.walker
    assert (setup.config.reward, setup.model.body.everyday) == (reward, everyday)
    assert (walker.delay, walker.motor_noise) == ((0.05, 0.05) if everyday and reward == "natural" else (0, 0))
    assert (walker.energy, walker.expects_device) == (("work", True) if everyday else ("umberger", False))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "easy", "task": {"speed": 1.0}}, "imitate one walk.*--reward natural"),
        ({"model": "benjasim", "reward": "default", "task": {"cadence": 100}}, "imitate one walk.*--task.cadence 100"),
        ({"model": "benjasim", "task": {"speed": [1, 3]}}, "task.speed is 3.*2.2"),
        ({"model": "benjasim", "task": {"speed": 1.8, "cadence": 50}}, "strides of 4.3 m"),
        ({"model": "benjasim", "reward": "natural", "simulator": "myosuite"}, "no lumbar joint"),
    ],
)
def test_a_task_that_cannot_be_done_is_refused_before_any_work(tmp_path, options, message):
    with pytest.raises(exo.ExoError, match=message):
        exo.evaluate_run(out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_what_the_walker_never_met_is_warned_of_or_learnt_first(tmp_path):
    with pytest.warns(UserWarning, match="a slope of -6 to 6°, not 9°; a speed of 0 to 1.8 m/s, not 2 m/s"):
        open_trained(None, "benjasim", {"task.speed": 2, "task.slope": 9})
    (path := tmp_path / "pack.toml").write_text("[f0]\nsoleus = 0.5\n[load]\ntorso = 8\n")
    for changes, learnt in (({"task.speed": 0.8, "task.slope": -4}, False), ({"model": str(path)}, True)):
        assert make_plan(resolve(tiny(changes))).healthy_first == learnt


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "stage"),
    [
        ({"model": "benjasim", "exo.worn": "yes"}, "assisted"),
        ({}, "assisted"),
        ({"walker.delay": 0.08}, "healthy"),
        ({"from_scratch": True}, "healthy"),
    ],
)
def test_a_varied_stage_resumes_exactly(changes, stage):
    setup = resolve(tiny({"task.variety": 1} | changes))
    one, other = (Stage(setup, stage, starting_walker(setup), 12) for _ in range(2))
    for _ in range(6):
        one.update()
    other.restore(one.to_checkpoint())
    assert [one.update() for _ in range(2)] == [other.update() for _ in range(2)]


@pytest.mark.parametrize("change", ["f0.soleus=0.5", "spasticity.plantarflexors_l=2", "patient.mass=1.1"])
def test_all_of_a_runs_conditions_learn_alike(change):
    setup = resolve(tiny({"model": "benjasim", "model_changes": [change], "exo.worn": "yes"}))
    stages = [Stage(setup, name, starting_walker(setup), 7) for name in setup.conditions[1:]]
    assert len({stage.runner.schedules["walker"] for stage in stages}) == 1
    assert len({(stage.env.task.walker, stage.env.task.curriculum) for stage in stages}) == 1


@pytest.fixture(scope="module")
def knee(tmp_path_factory):
    options = {"episodes": 2, "seconds": 7, "task": {"speed": 1.2}, "report": False}
    return exo.evaluate_run(model="crippled_knee", out=tmp_path_factory.mktemp("knee"), **options)


@pytest.mark.slow
def test_net_power_is_less_quiet_standing_by_both_models(knee):
    resting = [knee.metadata(name)["resting_by_model"] for name in knee.conditions]
    assert resting == [STANDING_W_KG["everyday"]] * 4
    rows, figures = knee.recording("assisted"), knee.summary["conditions"]["assisted"]
    gross = rows[rows.time >= rows.attrs["settling_s"]].mean() / rows.attrs["body_mass_kg"]
    for model in ("work", "umberger"):
        assert figures[f"net_{model}_w_kg"] == pytest.approx(gross[f"energy.{model}"] - resting[3][model], rel=1e-4)
    assert figures["net_metabolic_w_kg"] == figures["net_work_w_kg"] != figures["net_umberger_w_kg"]
    change = knee.summary["comparison"]["assisted_vs_unassisted"]["net_umberger_w_kg"]["percent"]
    assert f"by Umberger's model {change:+.1f}%" in knee.summary["verdict"]


def test_the_task_and_the_joints_speeds_are_recorded(knee):
    rows = knee.recording("healthy").query("episode == 0")
    assert np.allclose(rows["task.speed"][rows.time > 2], 1.2) and read_run_config(knee.folder)[0].task.speed == (1.2,)
    slopes = np.gradient(rows["angle.hip_flexion_l"], rows.time)
    assert np.sqrt(np.mean((slopes - rows["speed.hip_flexion_l"]) ** 2)) < 0.1 * slopes.std()


def test_validation_covers_the_trunk_and_pools_the_legs_as_mirror_images(knee):
    found = exo.validate_run(knee)
    for name in ("angle.pelvis_list", "angle.lumbar_bending", "moment.lumbar_bending", "angle.lumbar_rotation"):
        assert found.walker_sd[name].mean() < found.walker[name].std()  # unmirrored, the two legs' means would cancel


def test_the_live_walker_follows_its_sliders_and_feels_a_push():
    player = Player(open_trained(None, "benjasim"), "healthy", seed=0)
    player.control("speed", 0.6), player.control("slope", -3)
    player.walk_until(2)
    start = player.frame["qpos"][0]
    player.walk_until(4)
    assert (player.frame["qpos"][0] - start) / 2 == pytest.approx(0.6, abs=0.1)
    assert player.frame["slope"] == pytest.approx(np.radians(-3), abs=1e-4) and not player.falls
    assert (player.controls["speed"], player.controls["slope"]) == (0.6, -3)
    player.control("push", 2000)
    player.walk_until(6)
    assert player.falls


def test_v1_is_the_everyday_body():
    for name, joints in (("Walker", 13), ("Assist", 4)):
        env = gymnasium.make(f"exo/{name}-v1")
        env.reset(seed=0)
        assert env.action_space.shape == (joints,) and 0 < env.step(np.zeros(joints, np.float32))[1] <= 1


@pytest.mark.parametrize(("kind", "recipe"), [("everyday", "walk"), ("former", "walk_former")])
def test_the_resting_power_is_that_of_the_healthy_walker_standing(tmp_path, kind, recipe):
    standing = {"recipe": recipe, "task": {"speed": 0}, "episodes": 4, "seconds": 3.5}
    run = exo.evaluate_run(model="benjasim", **standing, report=False, out=tmp_path)
    rows = run.recording("healthy").query("time >= 2")
    for model, resting in STANDING_W_KG[kind].items():
        assert rows[f"energy.{model}"].mean() / rows.attrs["body_mass_kg"] == pytest.approx(resting, abs=0.02)


@pytest.mark.parametrize(
    ("name", "resting"),
    [("exo/Assist-v1", 1.49), ("exo/Walker-v1", 1.49), ("exo/Imitate-v0", 1.2)],
)
def test_an_environment_takes_off_the_same_resting_power_as_a_run(name, resting):
    env = gymnasium.make(name)
    env.reset(seed=0)
    info = env.step(0 * env.action_space.sample())[-1]
    assert info["metabolic_w_kg"] - info["net_metabolic_w_kg"] == pytest.approx(resting, abs=1e-5)
