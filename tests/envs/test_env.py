"""The environment: its rewards, episodes, servo and senses, and going on from a stored state."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import RIGID, walking, whole, world

from exo.body.body import GROUPS, sideless
from exo.body.quaternions import rotation_between
from exo.config import RewardShape
from exo.config.recipes import shipped_recipes
from exo.envs.reward_terms import REWARD_TERMS
from exo.envs.rewards import EXO_REWARDS, reward_of
from exo.errors import ExoError
from exo.evaluation.recorder import Recorder
from exo.sim.kernels import layout

KNEE = {"model": "crippled_knee"}
PLAIN = {"task.variety": 0}
"""Every episode asks for the same walk."""
EXACT = PLAIN | {"walker.motor_noise": 0}
IN_STRIDE = {"task.from_standing": False}
"""Episodes start anywhere in the cycle, and not from standing."""
JOINTS = 13
"""The driven ones, which leave out the toes."""


def drive(env, steps, seed=0):
    """Random actions for both agents; gives what the walker saw."""
    rng, seen = np.random.default_rng(seed), []
    for _ in range(steps):
        for agent in env.due():
            env.act(agent, rng.normal(0, 0.3, (env.count, len(env.spec(agent).outputs))))
        env.advance()
        seen.append(np.hstack([env.observe(agent)[0] for agent in env.task.periods]))
    return np.array(seen)


@cache
def reward_of_recipe(name):
    config = whole(recipe=name)
    return reward_of(config.weights, config.reward_shape)


def with_costs(reward, costs):
    terms = [replace(term, function=lambda _, name=term.name: np.array([costs[name]])) for term in reward.terms]
    return replace(reward, terms=tuple(terms))(None)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.fixed_dictionaries({term.name: st.floats(0, 1e6) for term in REWARD_TERMS}))
def test_rewards_stay_between_0_and_1(costs):
    for reward in (*map(reward_of_recipe, shipped_recipes()), *EXO_REWARDS.values()):
        assert all(0 <= term[0] <= 1 for term in with_costs(reward, costs).values())


def test_a_reward_on_paper():
    of_drives = {"device_heat": 1, "device_battery": 0, "device_energy": 0}
    earned = with_costs(reward_of_recipe("ee_energy"), {"end_effectors": 0.05, "effort": 0.1} | of_drives)
    assert earned["total"] == pytest.approx(np.exp(-1) * np.exp(-0.6) * np.exp(-0.3))


@pytest.mark.parametrize(("tail", "kept"), [(0, np.exp(-3)), (1e-9, np.exp(-3)), (0.5, 1 / 2.5**2), (1, 1 / 4)])
def test_the_tail_acts_on_the_sum_of_the_penalties_and_spares_the_goals_and_the_floor(tail, kept):
    shape = RewardShape(tolerance=1, speed_tolerance=1, free_timing=False, tail=tail, floor=0.2)
    reward = reward_of({"end_effectors": 1, "effort": 10, "pace": 4}, shape)
    earned = with_costs(reward, {"end_effectors": 0.05, "effort": 0.1, "pace": 0.5})
    assert earned["total"] == pytest.approx(0.2 + 0.8 * np.exp(-1) * kept, rel=1e-5)
    assert earned["effort"] == pytest.approx(np.exp(-1))


def test_the_speeds_tolerance_forgives_as_many_times_the_error_in_velocity_alone():
    def earned(speed_tolerance, velocity_error):
        shape = RewardShape(tolerance=1, speed_tolerance=speed_tolerance, free_timing=False, tail=0, floor=0)
        return with_costs(reward_of({"pose": 1, "velocity": 1}, shape), {"pose": 0.1, "velocity": velocity_error**2})

    assert earned(3, 0.6)["total"] == pytest.approx(earned(1, 0.2)["total"])
    assert earned(3, 0.6)["velocity"] > earned(1, 0.6)["velocity"]


def test_the_trajectory_forgives_an_error_that_the_speed_will_mend():
    env = world({"reward_weights": ["trajectory=1"]})
    physics, target = env.bodies.physics, env.command.target()
    physics.qpos[:, 2:7] = np.column_stack([target.position[:, 2] - [0, 0.1, 0.1, 0], target.orientation])
    physics.qvel[:, 2:6] = np.column_stack([target.velocity[:, 2] + [0, 0, 0.5, 0], target.spin])
    physics.qvel[3, 4] += 5
    env.score()
    np.testing.assert_allclose(
        env.rewards["walker"]["trajectory"], np.exp(-4 * np.array([0, 0.1, 0, 0.4 * 0.2 * 5]) ** 2)
    )


@pytest.mark.parametrize("engine", ["kernel", "mujoco"])
def test_a_reset_leaves_nothing_of_the_last_episode(engine):
    changes = KNEE | {"walker.engine": engine, "walker.delay": 0.03}
    fresh, used = world(changes, "assisted"), world(changes, "assisted")
    drive(used, 13, seed=5)
    used.restart(0)
    np.testing.assert_array_equal(drive(used, 12), drive(fresh, 12))


@pytest.mark.parametrize(
    "changes",
    [
        KNEE | {"walker.engine": "mujoco"},
        KNEE | {"walker.delay": 0, "task.variety": 1},
        {"model": "hard", "exo.frequency": 15, "reward": "relaxed"},
    ],
)
def test_a_restored_world_goes_on_exactly(changes):
    first, second = (world(changes | {"walker.episode_seconds": 0.4}, "assisted") for _ in range(2))
    drive(first, 17)
    second.load_state_dict({name: array.copy() for name, array in first.state_dict().items()})
    first.rng, second.rng = np.random.default_rng(1), np.random.default_rng(1)
    np.testing.assert_array_equal(drive(second, 30), drive(first, 30))


def test_a_world_refuses_a_state_that_lacks_any_array():
    env = world(KNEE, "assisted")
    state = env.state_dict()
    for lacking in state:
        with pytest.raises(ExoError, match=rf"lacks {lacking}\.$"):
            env.load_state_dict({name: array for name, array in state.items() if name != lacking})


def test_a_world_restored_during_the_weakening_takes_the_full_weakness():
    first, second = world(KNEE, "unassisted"), world(KNEE, "unassisted")
    first.set_progress(0.1)
    second.load_state_dict(first.state_dict())
    first.set_progress(1), second.set_progress(1)
    np.testing.assert_array_equal(drive(second, 3), drive(first, 3))


def test_observing_and_scoring_change_nothing():
    quiet, watched = (
        world(KNEE | {"exo.sensor_noise": 1}, "assisted"),
        world(KNEE | {"exo.sensor_noise": 1}, "assisted"),
    )
    watched.on_step = lambda env: [env.observe("exo") for _ in range(3)]
    for step in range(4):
        np.testing.assert_array_equal(drive(watched, 2, step), drive(quiet, 2, step))
        np.testing.assert_array_equal(watched.transition("walker").reward, quiet.transition("walker").reward)
        np.testing.assert_equal(*(watched.task.reward(watched.state()) for _ in range(2)))


def test_the_torque_limit_only_limits():
    """Under the lower limit, the same actions give the same torques, senses, teacher's actions and rewards."""
    weak, strong = (world(KNEE | {"exo.max_torque": limit, "exo.mass": 0}, "assisted") for limit in (20, 120))
    for env in (weak, strong):
        env.act("exo", np.tile([0.25, -0.25, 0.1, 0], (4, 1)))
        env.advance()
    assert weak.bodies.device.command[0].tolist() == strong.bodies.device.command[0].tolist() == [10, -10, 4, 0]
    np.testing.assert_array_equal(weak.observe("exo")[0], strong.observe("exo")[0])
    one, other = weak.transition("exo"), strong.transition("exo")
    np.testing.assert_array_equal(one.reward, other.reward)
    np.testing.assert_array_equal(one.teacher_action, other.teacher_action.clip(-0.5, 0.5))
    assert weak.rewards["walker"]["device_torque"][0] == pytest.approx(np.exp(-0.03 * (100 + 100 + 16) / 4 / 40**2))


def test_an_imitating_walker_starts_on_the_ground_without_a_bounce():
    env = walking(RIGID, count=24)
    assert (env.bodies.physics.feet[..., 3].min(1) < 0).all()
    recorder = Recorder(env, 200)
    rows = recorder.rows(40)[0]
    columns = [recorder.columns.index(f"grf.vertical_{side}") for side in "rl"]
    support = rows[..., columns].sum(2) / (9.81 * env.bodies.physics.body_mass)
    # The muscles start slack, so the first 0.1 s hold a dip and then a jolt. Steady walking spans 0.8 to 1.5.
    assert 0.05 < support.min() < support.max() < 2.4 and 0.8 < support.mean() < 1.2
    assert 0.7 < support[20:].min() < support[20:].max() < 1.5
    times = rows[..., recorder.columns.index("phase")] * env.task.reference.duration
    wanted = env.task.reference.at(times.ravel()).position[:, 2].reshape(times.shape)
    off = rows[..., recorder.columns.index("pelvis.z")] - wanted  # the reference rises and falls too
    assert np.abs(off - off[0]).max() < 0.03


def test_fixed_and_random_starts():
    assert (world(PLAIN | IN_STRIDE | {"walker.start_phase": "fixed"}, count=32).command.clock == 0).all()
    env = world(PLAIN | IN_STRIDE, count=200)
    assert np.histogram(env.command.clock / env.task.reference.duration, 4, (0, 1))[0].min() > 30


def test_adaptive_starts_gather_before_the_failures():
    env = world(PLAIN | IN_STRIDE | {"walker.start_phase": "adaptive"}, count=200)
    env.command.clock[:] = 0.9
    env.episodes.note_failures(env.command.clock)
    env.reset(env.bodies.everyone)
    assert 0.4 < (np.abs(env.command.clock - 0.3) < 0.05).mean() < 0.7


def test_a_time_out_is_no_fall_and_keeps_its_final_observation():
    timed, endless = world(PLAIN | {"walker.episode_seconds": 0.1}), world(PLAIN)
    seen = drive(endless, 4)
    drive(timed, 4)
    outcome = timed.transition("walker")
    assert outcome.done.all() and outcome.truncated.all() and (outcome.reward > 0).all()
    np.testing.assert_array_equal(outcome.final_observation, seen[-1])
    np.testing.assert_array_equal(outcome.final_critic_observation, endless.observe("walker")[1])
    assert (timed.episodes.age == 0).all()


@pytest.mark.filterwarnings("ignore:This lies outside")
def test_with_no_muscles_the_walker_collapses_and_a_fall_pays_nothing():
    env = walking({"f0": ["all=0"]}, condition="unassisted", count=1)
    while not env.failed[0]:
        assert not env.bodies.physics.muscles.read(layout.FORCE).any()
        env.advance()
        assert env.tick < 200
    assert env.rewards["walker"]["total"][0] == 0


def test_a_large_tracking_error_can_end_an_episode():
    env = world({"walker.max_error": 0.01})
    drive(env, 1)
    assert env.failed.all()


@pytest.mark.parametrize("engine", ["kernel", "mujoco"])
def test_a_diverged_body_is_reset_counted_and_voided(engine, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo logs its warning beside the caller
    env, sound = (
        world(KNEE | {"walker.engine": engine}, "assisted"),
        world(KNEE | {"walker.engine": engine}, "assisted"),
    )
    env.bodies.physics.qvel[1, 8] = np.nan
    seen = drive(env, 1)
    for agent in ("walker", "exo"):
        outcome = env.transition(agent)
        assert outcome.valid.tolist() == [True, False, True, True] and np.isfinite(outcome.reward).all()
    np.testing.assert_array_equal(seen[:, [0, 2, 3]], drive(sound, 1)[:, [0, 2, 3]])
    drive(env, 3)
    assert env.statistics()["diverged"] == 1 and np.isfinite(env.bodies.physics.qpos).all()


def test_the_mirrored_view_is_what_a_mirrored_body_sees():
    """The default walk's second half mirrors its first."""
    env = world(EXACT | IN_STRIDE | {"walker.start_phase": "fixed"}, count=2)
    bodies, spec = env.bodies, env.spec("walker")

    def in_a_mirror(by_joint):
        right, left, lumbar = np.split(by_joint, [(len(by_joint) - 3) // 2, -3])
        return np.concatenate([left, right, lumbar * [1, -1, -1]])

    jitter = np.random.default_rng(0).normal(size=6 + len(env.task.body.coordinates))
    mirrored = np.concatenate([jitter[:6] * [1, -1, 1, -1, 1, -1], in_a_mirror(jitter[6:])])
    clocks = np.array([0.1, 0.6]) * env.task.reference.duration
    env.begin(bodies.everyone, bodies.patients, clocks, 0.05 * np.array([jitter, mirrored]))
    action = np.random.default_rng(1).normal(0, 0.3, JOINTS)
    for _ in range(3):
        env.act("walker", np.array([action, in_a_mirror(action)]))
        env.advance()
    seen = env.observe("walker")[0]
    assert np.abs(seen[0] - seen[1]).max() > 1
    np.testing.assert_allclose(seen[0, spec.views[1]] * spec.signs[1], seen[1], atol=0.05)


def test_the_exo_agent_sees_only_what_hardware_can():
    inputs = world(KNEE, "assisted").spec("exo").inputs
    kinds = {name.split(".")[-2] for name in inputs}
    assert kinds == {"angle", "speed", "up", "gyroscope", "last_command", "constant"}
    assert not any("ankle" in name for name in inputs)


def test_orientation_error_survives_a_full_turn():
    def pitched(angle):
        return np.array([[np.cos(angle / 2), 0, np.sin(angle / 2), 0]])

    np.testing.assert_allclose(rotation_between(pitched(0.1), pitched(2 * np.pi + 0.3)), [[0, 0.2, 0]], atol=1e-9)


def test_curricula_end_at_the_patient_with_no_help():
    env = world(KNEE | {"walker.early_strength": 2, "walker.early_support": 0.5}, "unassisted")
    knee = GROUPS.index("knee_extensors_l")
    env.set_progress(0)
    plain, curriculum = world(KNEE, "unassisted"), env.task.curriculum
    own = plain.bodies.strength[0, knee]
    assert own < 0.2 and env.bodies.strength[0, knee] == pytest.approx(2 * (own + curriculum.reserve * (1 - own)))
    env.set_progress(max(curriculum.reserve_until, curriculum.help_until))
    np.testing.assert_allclose(drive(env, 3), drive(plain, 3), atol=1e-6)


def test_the_walkers_senses_are_late_by_the_delay():
    late, angles = world(PLAIN | {"walker.delay": 0.05}), []
    for _ in range(5):
        drive(late, 1)
        angles.append(late.bodies.physics.qpos[:, 7:].copy())
    np.testing.assert_allclose(late.senses.read().joint_angles, angles[-3], atol=1e-6)


def test_motor_noise_scales_the_wanted_moments():
    noisy, exact = (world({"walker.motor_noise": noise}, count=200) for noise in (0.2, 0))
    for env in (noisy, exact):
        env.act("walker", np.ones((200, JOINTS)))
        env.step()
    driven = noisy.task.body.driven
    assert (noisy.control.moments[:, driven] / exact.control.moments[:, driven]).std() == pytest.approx(0.2, rel=0.05)


def test_free_timing_waits_for_a_walker_that_lags():
    env = world({"reward": "relaxed", "body": "rigid"}, count=16)
    env.command.clock += 0.03
    env.act("walker", np.zeros((16, 10)))
    assert env.command.rate.mean() == pytest.approx(1 - 6 * 0.03, abs=0.03)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.slow
def test_an_action_in_one_call_is_its_steps_in_turn_through_each_piece(threads):
    """The pieces are those that MuJoCo's engine takes, and that are tested against MuJoCo."""
    awkward = {"walker.delay": 0.015, "exo.sensor_noise": 1, "exo.friction": 1, "exo.max_speed": 300}
    changes = KNEE | awkward | {"exo.frequency": 15, "walker.episode_seconds": 0.3}
    fused, apart = (world(changes, "assisted", count=37, push=50, threads=cores) for cores in (threads, 1))
    apart.bodies.physics.packed, step = None, apart.step
    apart.step = lambda ticks: [step() for _ in range(ticks)]
    np.testing.assert_allclose(drive(fused, 14), drive(apart, 14), atol=0.02)
    assert fused.bodies.push.any() and fused.teacher.demand.any()
    np.testing.assert_array_equal(fused.bodies.push, apart.bodies.push)
    np.testing.assert_allclose(fused.teacher.demand, apart.teacher.demand, atol=1)


@pytest.mark.parametrize("joint", ["knee_angle_r", "knee_angle_l", "lumbar_rotation"])
def test_the_servo_on_paper(joint):
    """The last two come after a toe, so their actions have other columns than their angles."""
    env = world(EXACT | IN_STRIDE | {"walker.stiffness": 2, "walker.start_phase": "fixed"}, count=1)
    body, physics, target = env.task.body, env.bodies.physics, env.command.target()
    physics.qpos[:, 7:], physics.qvel[:, 6:] = target.angles - 0.1, target.speeds + 1
    env.act("walker", 0.5 * (np.array([env.spec("walker").outputs]) == joint))
    env.step()
    stiffness, damping, reach = env.task.walker.gains_by_joint[sideless(joint)]
    column, by_gait = body.coordinate_names.index(joint), env.task.reference.moments[:, 0]
    usual = np.interp(env.command.gait[0], range(len(by_gait)), by_gait[:, column])
    feedback = 2 * (stiffness * (0.1 + reach * 0.5) - damping * 1)
    assert env.control.moments[0, column] == pytest.approx(feedback + usual)
    assert not np.delete(env.control.moments, body.driven, axis=1).any()
