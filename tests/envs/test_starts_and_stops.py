"""How episodes begin and what they draw, the strength that training lends, and the short steps that end a walk."""

from dataclasses import replace

import numpy as np
import pytest
from tiny import RIGID, walking, world

import exo
from exo.config.settings import changed
from exo.envs.commands import ACCELERATION_M_S2, STILL_M_S, UPSET_M_S
from exo.envs.env import WalkingEnv
from exo.envs.reward_terms import FREE_SHARE
from exo.setup.policies import bundled_walker
from exo.setup.resolve import resolve
from exo.setup.walking import walking_env
from exo.sim.kernels import layout

PLAIN = {"task.variety": 0}
STEP_S = 0.025
WEAK = PLAIN | {"f0": {"vaslat_l": 0.2}, "reward_weights": {"reserve": 0.5}}
LENDING = {"curriculum.reserve": 0.5, "curriculum.reserve_until": 0.8, "curriculum.reserve_easing": 2}
SPREADS = {"walker.delay": 0.05, "walker.delay_spread": 0.6, "walker.size_spread": 0.1}


@pytest.mark.parametrize("slope", [0, 6, -6])
def test_an_episode_starts_still_on_both_feet_and_sets_off_with_either(slope):
    env = world(PLAIN | {"task.slope": slope}, count=64)
    physics = env.bodies.physics
    assert not env.command.speed.any() and np.abs(physics.qvel).max() < 0.3
    assert (physics.feet[..., 3] < 0).all()
    np.testing.assert_allclose(physics.feet[:, 0, 0], physics.feet[:, 1, 0], atol=1e-3)
    phases, counts = np.unique(env.task.reference.phase(env.command.clock).round(6), return_counts=True)
    assert np.diff(phases) == pytest.approx([0.5]) and counts.min() > 20


def test_the_wanted_speed_rises_evenly_from_standing():
    env = world(PLAIN | {"task.speed": 1.0})
    speeds = [steer(env, 0, 1)[0, 0] for _ in range(80)]
    np.testing.assert_allclose(speeds, np.minimum(ACCELERATION_M_S2 * STEP_S * np.arange(1, 81), 1))


@pytest.mark.parametrize("changes", [{"task.from_standing": False}, {"body": "former"}, RIGID])
def test_otherwise_it_starts_in_its_stride(changes):
    assert world(PLAIN | changes).bodies.physics.qvel[:, 0].min() > 0.8


def test_from_random_weights_the_starts_from_standing_come_in_with_the_curriculum():
    env = world(PLAIN | {"curriculum.scratch_freedom": (0, 0.2, 0.6)}, count=200)
    env.from_scratch = True
    for progress, share in ((0.1, 0), (0.3, 0.25), (0.6, 1)):
        env.set_progress(progress)
        env.reset(env.bodies.everyone)
        assert (env.command.speed == 0).mean() == pytest.approx(share, abs=0.08 * (0 < share < 1))


def felt_delays_s(env):
    """How old each walker's sense of its joints is, found by looking for those angles in its past."""
    past = []
    for _ in range(20):
        env.step()
        past.insert(0, env.bodies.physics.qpos[:, 7:].copy())
    return 0.005 * np.abs(np.array(past) - env.senses.read().joint_angles).max(2).argmin(0)


def test_only_a_varied_episode_draws_its_delay_and_size():
    env = world(SPREADS | {"task.variety": 0.5}, count=300)
    varied, patients = env.episodes.demands.varied, env.bodies.patients
    for values, least, usual, most in (
        (felt_delays_s(env), 0.02, 0.05, 0.08),
        (patients.length_scale, 0.9, 1, 1.1),
        (patients.mass_scale / patients.length_scale**2, 0.9, 1, 1.1),
    ):
        np.testing.assert_allclose(values[~varied], usual)
        assert (values[varied].min(), values[varied].max()) == pytest.approx((least, most), abs=0.006)
    np.testing.assert_allclose(patients.force_scale, patients.length_scale**2)


def test_a_drawn_size_is_that_of_the_simulated_body():
    env = world(SPREADS | {"task.variety": 1}, count=64)
    physics, patients = env.bodies.physics, env.bodies.patients
    level = patients.slope_deg == 0
    leg_m = physics.qpos[level, 2] - physics.feet[level, 0, 2]
    assert np.ptp(leg_m) > 0.1 and np.ptp(leg_m / patients.length_scale[level]) < 1e-3


def test_an_evaluation_draws_neither():
    env = walking(SPREADS | {"task.variety": 1}, count=32, measured=False)
    np.testing.assert_allclose(felt_delays_s(env), 0.05)
    assert (env.bodies.patients.length_scale == 1).all() and (env.bodies.patients.mass_scale == 1).all()


def force_of_vaslat_l(env):
    """The share of its healthy force that the physics gives that muscle."""
    muscle = env.task.body.muscle_names.index("vaslat_l")
    return env.bodies.physics.muscles.read(layout.STRENGTH)[0, muscle] / env.task.body.muscles[muscle].max_force


def test_the_reserve_fades_to_nothing_and_an_evaluation_lends_none():
    env = world(WEAK | LENDING, "unassisted", 1)
    for progress, lent in ((0, 0.5 * 0.8), (0.4, 0.5 * 0.25 * 0.8), (0.8, 0), (1, 0)):
        env.set_progress(progress)
        assert force_of_vaslat_l(env) == pytest.approx(0.2 + lent)
        assert env.state().lent.sum() == pytest.approx(lent)  # no healthy muscle has any
    setup = resolve(changed(exo.Config(), WEAK | LENDING))
    judged = walking_env(setup, "unassisted", bundled_walker("everyday"), 1, (2, 0), 1, measured=False)
    judged.advance()
    assert force_of_vaslat_l(judged) == pytest.approx(0.2) and judged.rewards["walker"]["reserve"] == 1


@pytest.mark.parametrize(("progress", "activation", "charged"), [(0, 0.9, True), (0, 0.1, False), (1, 0.9, False)])
def test_the_reserve_is_charged_for_by_the_force_that_it_makes(progress, activation, charged):
    env = world(WEAK | LENDING, "unassisted", 1)
    env.set_progress(progress)
    env.bodies.physics.muscles.write(layout.ACTIVATION, env.bodies.everyone, activation)
    env.score()
    healthy_kn = env.task.body.muscles[env.task.body.muscle_names.index("vaslat_l")].max_force / 1000
    excess_kn = (activation * 0.6 - FREE_SHARE * 0.2) * healthy_kn
    assert env.rewards["walker"]["reserve"] == pytest.approx(np.exp(-0.5 * excess_kn * charged))


def steer(env, pelvis_m_s, steps):
    """Each walker's wanted speed after each of some steps with no physics, in which it senses this speed."""
    command, speeds = env.command, []
    for _ in range(steps):
        command.rate[:] = command.tempo
        command.clock += command.rate * STEP_S
        command.steer(STEP_S, lambda: np.tile([0.6 * pelvis_m_s, 0.8 * pelvis_m_s, 5], (env.count, 1)))
        speeds.append(command.speed)
    return np.array(speeds)


def told_to_stop(closing_m_s):
    task = resolve(changed(exo.Config(), PLAIN | {"task.from_standing": False})).task("healthy")
    env = WalkingEnv(replace(task, reference=replace(task.reference, closing_m_s=closing_m_s)), 16, (0, 0))
    env.episodes.demands.hold(0)
    return env


def test_a_walker_that_stops_takes_short_steps_until_it_is_still_and_a_foot_has_landed():
    env = told_to_stop(0.15)
    assert steer(env, 1.1 * STILL_M_S, 160).min() == pytest.approx(0.15)
    assert env.command.speed == pytest.approx(0.15)

    stopped_after = np.zeros(env.count)
    for _ in range(40):
        is_stepping, carried_on = env.command.speed > 0, env.command.clock + env.command.tempo * STEP_S
        stopped_after += STEP_S * is_stepping
        steer(env, 0.9 * STILL_M_S, 1)
        assert np.abs(env.command.clock - carried_on)[is_stepping].max(initial=0) < STEP_S  # its legs need not jump
    assert not env.command.speed.any() and np.ptp(stopped_after) > 0.3
    assert (env.command.target().contacts == 1).all()


def test_a_walker_that_stands_steps_again_only_when_it_is_upset():
    env = told_to_stop(0.15)
    assert not steer(env, 0, 160)[-1].any()
    clock = env.command.clock.copy()
    assert not steer(env, 0.9 * UPSET_M_S, 40).any()
    np.testing.assert_allclose(env.command.clock, clock)
    assert steer(env, 1.1 * UPSET_M_S, 1) == pytest.approx(0.15)
    stepping = steer(env, 0, 60) > 0
    assert stepping[:20].all() and not stepping[-1].any()  # it finishes the step that it began


def test_with_no_closing_steps_it_stands_however_it_moves():
    assert not steer(told_to_stop(0), 1, 160)[80:].any()
