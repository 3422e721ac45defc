"""The Gymnasium and Stable-Baselines3 faces of the environment."""

import gymnasium
import imageio_ffmpeg
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from manual import example
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env as check_for_sb3

import exo

JOINTS = 13
BOTH = [("exo/Walker-v1", "benjasim", JOINTS), ("exo/Assist-v1", "crippled_knee", 4)]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "model", "actions"), BOTH)
def test_they_pass_the_checkers_and_stable_baselines_trains_on_them(name, model, actions):
    env = gymnasium.make(name, model=model)
    assert env.action_space.shape == (actions,)
    check_env(env.unwrapped)
    check_for_sb3(env.unwrapped)
    learner = PPO("MlpPolicy", env, n_steps=64, batch_size=32, n_epochs=1, seed=0, device="cpu")
    before = learner.policy.parameters_to_vector()
    after = learner.learn(128).policy.parameters_to_vector()
    assert np.isfinite(after).all() and (after != before).any()


@pytest.mark.parametrize(("name", "actions"), [("exo/Imitate-v0", 10), ("exo/ImitateAssist-v0", 4)])
def test_the_imitating_tasks_have_the_rigid_body(name, actions):
    env = gymnasium.make(name).unwrapped
    assert env.action_space.shape == (actions,) and not env.batch.simulation.task.body.everyday
    check_env(env, skip_render_check=True)


def test_the_batch_is_one_simulator_that_restarts_a_body_in_the_next_step():
    batch = gymnasium.make_vec("exo/Walker-v1", num_envs=40, walker={"episode_seconds": 0.1})
    assert batch.unwrapped.simulation.count == 40
    batch.reset(seed=0)
    steps = [batch.step(np.zeros((40, JOINTS))) for _ in range(6)]
    assert [bool(truncated.all()) for *_, truncated, _ in steps] == [False, False, False, True, False, False]
    assert not any(terminated.any() for _, _, terminated, *_ in steps)
    assert not steps[4][1].any() and steps[5][1].all()


def test_an_assist_step_lasts_the_exo_agents_period():
    env = gymnasium.make("exo/Assist-v1", model="crippled_knee", exo={"frequency": 10, "lag": 0})
    env.reset(seed=0)
    env.step(np.array([1, 0, 0, -0.5]))
    world = env.unwrapped.batch.simulation
    assert world.tick == 20 and world.bodies.device.torque.tolist() == [[40, 0, 0, -20]]


@pytest.mark.filterwarnings("ignore:The walkers have not practised")
def test_a_bundled_walker_is_never_put_into_a_body_that_it_does_not_know():
    for model, kind in (("benjasim", "everyday"), ("frail", "everyday"), ("patient:clinic:7", "former")):
        assert gymnasium.make("exo/Assist-v1", model=model).unwrapped.batch.simulation.task.body.kind == kind
    with pytest.raises(exo.ExoError, match=r"No bundled policy was trained for .* by this recipe and body"):
        gymnasium.make("exo/Assist-v1", model="patient:clinic:7", body="everyday")


def test_a_bad_action_is_refused():
    env = gymnasium.make("exo/Walker-v1").unwrapped
    env.reset()
    with pytest.raises(exo.ExoError, match="13 finite numbers"):
        env.step(np.full(JOINTS, np.nan))


@pytest.mark.parametrize("frequency", [10, 40, 200])
def test_no_reward_outlives_a_reset(frequency):
    def rewards(env, steps):
        env.reset(seed=3)
        return [env.step(np.full(4, 0.1))[1] for _ in range(steps)]

    used, fresh = (gymnasium.make("exo/Assist-v1", exo={"frequency": frequency}) for _ in range(2))
    rewards(used, 13)
    assert rewards(used, 7) == rewards(fresh, 7)


def test_a_reset_mask_restarts_those_bodies_alone():
    masked, untouched = (gymnasium.make_vec("exo/Assist-v1", num_envs=3, exo={"frequency": 200}) for _ in range(2))
    mask, actions = np.array([False, True, False]), np.zeros((3, 4))
    for batch in (masked, untouched):
        batch.reset(seed=0)
        before = [batch.step(actions)[0] for _ in range(7)][-1]
    after, _ = masked.reset(options={"reset_mask": mask})
    assert (after == before).all(1).tolist() == [True, False, True]
    assert masked.unwrapped.simulation.episodes.age.tolist() == [7, 0, 7]
    (seen, reward, *_), (usual, usual_reward, *_) = masked.step(actions), untouched.step(actions)
    np.testing.assert_array_equal(seen[~mask], usual[~mask])
    assert reward.tolist() == [usual_reward[0], 0, usual_reward[2]] and usual_reward.all()
    for bad in ([True], [0, 1, 0], [False] * 3):
        with pytest.raises(exo.ExoError, match="3 booleans"):
            masked.reset(options={"reset_mask": np.array(bad)})


@pytest.mark.filterwarnings("ignore:The walkers have not practised")
def test_an_action_is_a_share_of_any_torque_limit():
    env = gymnasium.make("exo/Assist-v1", exo={"max_torque": 80})
    env.reset(seed=0)
    env.step(np.array([1, 0, 0, -0.5]))
    assert env.unwrapped.batch.simulation.bodies.device.command.tolist() == [[80, 0, 0, -40]]


def test_info_holds_the_reward_s_terms_and_the_body_s_figures():
    env = gymnasium.make("exo/Imitate-v0", reward="ee_energy", reward_weights={"metabolic": 0.5})
    env.reset(seed=0)
    _, reward, *_, info = [env.step(np.zeros(10)) for _ in range(3)][-1]
    terms, physics = info["reward_terms"], env.unwrapped.batch.simulation.bodies.physics
    assert list(terms) == ["end_effectors", "effort", "metabolic"] and reward == pytest.approx(
        np.prod([*terms.values()])
    )
    assert terms["effort"] == pytest.approx(np.exp(-6 * info["effort"]))
    assert terms["metabolic"] == pytest.approx(np.exp(-0.5 * info["metabolic_w_kg"] / 10))
    assert info["metabolic_w_kg"] - info["net_metabolic_w_kg"] == pytest.approx(1.2)
    assert info["speed_m_s"] == physics.qvel[0, 0] and info["end_reason"] == ""


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"walker": {"episode_seconds": 0.1}}, "time_out"),
        ({"walker": {"max_error": 0.01}}, "tracking_error"),
        ({"f0": ["all=0"]}, "fell"),
    ],
)
def test_info_says_why_an_episode_ended(settings, reason):
    env = gymnasium.wrappers.vector.DictInfoToList(gymnasium.make_vec("exo/Walker-v1", 2, **settings))
    env.reset(seed=0)
    steps = [env.step(np.zeros((2, JOINTS))) for _ in range(40)]
    for _, _, terminated, truncated, infos in steps:
        assert [info["end_reason"] for info in infos] == [reason if done else "" for done in terminated | truncated]
    assert any(step[2 + (reason == "time_out")].any() for step in steps)


def test_the_last_frame_and_figures_are_of_the_fall_and_not_of_the_next_episode():
    env = gymnasium.make("exo/Walker-v1", f0=["all=0"], render_mode="rgb_array")
    env.reset(seed=0)
    frames, terminated = [env.render()], False
    while not terminated:
        *_, terminated, _, info = env.step(np.zeros(JOINTS))
        frames.append(env.render())
    tops = [np.flatnonzero((frame < 150).any((1, 2)))[0] for frame in frames]
    assert frames[0].shape == (480, 480, 3) and frames[0].dtype == np.uint8
    assert tops[-1] >= tops[-2] > tops[0] + 20 and info["reward_terms"]["pose"] > 0


@pytest.mark.slow
def test_the_manual_s_example_records_a_video(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(example("extending.md", "RecordVideo"), {})
    (video,) = (tmp_path / "videos").iterdir()
    assert imageio_ffmpeg.count_frames_and_secs(video)[1] == pytest.approx(21 / 20, abs=0.11)


def test_the_vec_env_restarts_in_the_same_step_and_keeps_the_last_observation():
    settings = {"walker": {"episode_seconds": 0.1}}
    vec, batch = (
        exo.make_sb3_env("exo/Assist-v1", 3, **settings),
        gymnasium.make_vec("exo/Assist-v1", 3, **settings),
    )
    vec.seed(5)
    np.testing.assert_array_equal(vec.reset(), batch.reset(seed=5)[0])
    for _ in range(4):
        (seen, rewards, done, infos), (final, expected, *_) = (env.step(np.full((3, 4), 0.2)) for env in (vec, batch))
    assert (
        done.all() and [(info["TimeLimit.truncated"], info["end_reason"]) for info in infos] == [(True, "time_out")] * 3
    )
    np.testing.assert_array_equal([info["terminal_observation"] for info in infos], final)
    np.testing.assert_allclose(rewards, expected, rtol=1e-6)
    assert not seen[:, [name.startswith("last_command") for name in vec.observation_names]].any()
    assert vec.step(np.zeros((3, 4)))[1].all()


def test_gymnasium_can_gather_the_frames():
    env = gymnasium.make("exo/Walker-v1", render_mode="rgb_array_list")
    env.reset(seed=0)
    env.step(np.zeros(JOINTS))
    assert np.shape(env.render()) == (2, 480, 480, 3)


@pytest.mark.filterwarnings("ignore:.*out of date")
@pytest.mark.parametrize(("old", "new"), [("Walker-v0", "Imitate-v0"), ("Assist-v0", "ImitateAssist-v0")])
def test_a_former_name_leads_to_the_same_body(old, new):
    for make in (gymnasium.make, gymnasium.make_vec, exo.make_sb3_env):
        with pytest.raises(exo.ExoError, match=f"now named exo/{new}"):
            make(f"exo/{old}")
