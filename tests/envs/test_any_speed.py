"""The task of any speed and slope, and the bundled walker that does it."""

import numpy as np
import pytest
from tiny import RIGID, walking, world

from exo.envs.commands import ACCELERATION_M_S2
from exo.motion.preparing.figure import Figure
from exo.motion.prior import walking_prior
from exo.motion.reference import Reference
from exo.setup.models import load_model


def upright_for(env, seconds):
    """Who stayed up, and how far each went."""
    alive, start = np.ones(env.count, bool), env.bodies.physics.qpos[:, 0].copy()
    for _ in range(round(40 * seconds)):
        env.advance()
        alive &= ~env.failed
    return alive, env.bodies.physics.qpos[:, 0] - start


@pytest.mark.parametrize("kind", ["everyday", "former"])
def test_the_priors_legs_cover_each_stride(kind):
    """The ball of the foot stays where it is from 10% to 50% of the cycle, while the heel rises."""
    body = load_model("benjasim", kind).body
    poses = [Figure(body).locate(gait.orientation, gait.angles) for gait in walking_prior(body).gaits[:8]]
    ball = np.array([of_gait.soles[:, 0, -1, 0] for of_gait in poses])
    np.testing.assert_allclose((ball[:, 5] - ball[:, 25]) / 0.4, 0.25 * np.arange(8), rtol=0.05, atol=1e-9)


def test_the_prior_has_the_usual_speed_and_cadence_and_is_stored_with_every_stride(tmp_path):
    prior = walking_prior(load_model("benjasim").body)
    assert prior.speed == pytest.approx(1.25) and prior.duration == pytest.approx(120 / 109)
    prior.save(tmp_path / "reference.json")
    times, gaits = np.array([0.3, 2.9]), np.array([2.5, 7.2])
    stored = Reference.load(tmp_path / "reference.json").at(times, gait=gaits)
    np.testing.assert_array_equal(stored.angles, prior.at(times, gait=gaits).angles)
    np.testing.assert_allclose(stored.position[:, 0], times / prior.duration * gaits * 0.25)


@pytest.mark.slow
def test_it_stands_sets_off_and_stops_on_mujoco_with_late_senses_and_motor_noise():
    env = walking({"task.speed": (0, 0, 1.4, 1.4, 0, 0)}, count=4, seconds=12)
    assert (env.task.walker.delay, env.task.walker.motor_noise) == (0.05, 0.05)
    for seconds, speed in ((4, 0), (2, None), (2, 1.4), (3, None), (1, 0)):
        alive, went = upright_for(env, seconds)
        assert alive.all()
        assert speed is None or went.mean() / seconds == pytest.approx(speed, abs=0.08)


@pytest.mark.parametrize(("speed", "slope"), [(0.6, 0), (1.8, 0), (0.4, -6), (1.8, -6), (1.25, 6)])
@pytest.mark.slow
def test_it_walks_slowly_and_quickly_and_on_slopes(speed, slope):
    env = walking({"task.speed": speed, "task.slope": slope}, count=16, measured=False)
    set_off, _ = upright_for(env, speed / ACCELERATION_M_S2)
    alive, went = upright_for(env, 6)
    alive &= set_off
    assert alive.sum() >= 14
    assert went[alive].mean() / 6 == pytest.approx(speed, rel=0.1, abs=0.05)


@pytest.mark.parametrize("cadence", [95, 125])
@pytest.mark.slow
def test_it_steps_to_a_metronome(cadence):
    env = walking({"task.cadence": cadence}, count=1, measured=False)
    assert upright_for(env, 2)[0].all()  # it sets off
    ahead = [env.advance() and np.diff(env.bodies.physics.feet[0, :, 0])[0] > 0 for _ in range(400)]
    passes = np.flatnonzero(np.diff(ahead))[2:]
    assert 60 * 40 / np.diff(passes).mean() == pytest.approx(cadence, rel=0.02)


def test_only_training_varies_the_task():
    env = world({"task.variety": 0.5, "task.speed": 1.0, "task.slope": 2}, count=400)
    varied = env.episodes.demands.varied
    assert (varied == (env.episodes.demands.gain != 1)).all()
    assert varied.mean() == pytest.approx(0.5, abs=0.08)
    speeds, slopes = env.episodes.demands.speeds, env.bodies.patients.slope_deg
    assert (speeds[~varied] == 1).all() and (slopes[~varied] == 2).all()
    assert speeds.min() == 0 and speeds.max() > 1.75 and slopes.min() < -5.5
    judged = walking({"task.variety": 1}, count=16, measured=False)
    assert (judged.episodes.demands.speeds == judged.task.reference.speed).all()
    assert not judged.bodies.patients.slope_deg.any() and not judged.episodes.pushes.drawn.any()
    assert not world(RIGID | {"task.variety": 1}, count=16).bodies.patients.slope_deg.any()  # imitation has none


def test_a_walker_who_fell_in_a_varied_episode_mostly_tries_its_speeds_again():
    env = world({"task.variety": 1}, count=200)
    demands = env.episodes.demands
    before = demands.speeds.copy()
    fell = np.arange(200) < 100
    demands.gain[:] = 1  # what marks an episode as varied is not its gain
    demands.note_falls(fell)
    env.reset(env.bodies.everyone)
    same = (demands.speeds == before).all(1)
    assert same[fell].mean() == pytest.approx(0.75, abs=0.12) and same[~fell].mean() < 0.05


def test_all_that_the_policy_senses_of_a_push_is_50_ms_late():
    seen = []
    for push in (0, 300):
        env, frames = walking(count=1, measured=False, seconds=1, push=push), []
        while env.tick < 120:
            env.step(), env.settle()
            frames.append(env.observe("walker")[0][0])
        seen.append(frames)
    assert np.flatnonzero(np.subtract(*seen).any(1))[0] == 100 + 10


def test_energy_is_charged_at_every_physics_step_and_smoothed():
    env, expected = walking(count=2, measured=False), 0
    for _ in range(60):
        env.step(), env.settle()
        expected += (env.bodies.physics.muscles.powers().sum(1) - expected) * 0.005 / 0.3
    np.testing.assert_allclose(env.state().spent, expected, rtol=1e-4)


@pytest.mark.parametrize(("body", "feedback_left"), [("everyday", 1), ("former", 0.5)])
def test_weakness_softens_only_the_former_bodys_servo_and_leaves_the_will(body, feedback_left):
    def knee_moment(f0, bent, action):
        env = world({"body": body, "f0": {"all": f0}, "walker.motor_noise": 0, "task.variety": 0}, "unassisted", 1)
        env.bodies.physics.qpos[:, 10] += bent
        env.act("walker", np.full((1, 13), action))
        env.step()
        return env.control.moments[0, 3], env.task.walker.gains_by_joint["knee_angle"]

    for f0, share in ((1, 1), (0.5, feedback_left)):
        (plain, (stiffness, _, reach)), (bent, _), (willed, _) = (
            knee_moment(f0, *asked) for asked in ((0, 0), (0.1, 0), (0, 0.5))
        )
        assert bent - plain == pytest.approx(-share * stiffness * 0.1)
        assert willed - plain == pytest.approx(stiffness * reach * 0.5)


@pytest.mark.parametrize("reward", ["natural", "default"])
def test_the_imu_reads_gravity_and_not_the_floor(reward):
    env = world({"reward": reward, "exo.worn": "yes", "task.slope": 6, "task.variety": 0}, "assisted", 1)
    env.bodies.physics.qpos[0, 3:7] = np.cos(np.radians(3)), 0, np.sin(np.radians(3)), 0  # leant 6° into the hill
    env.sense_afresh()
    np.testing.assert_allclose(env.state().device_readings[0]["up"], 0, atol=1e-6)


def test_a_load_is_carried_by_the_ground(tmp_path):
    (path := tmp_path / "pack.toml").write_text("[load]\ntorso = 6\nshank = 1\n")
    env = walking({"task.speed": 0}, str(path), count=1)
    weights = [env.advance() and env.bodies.physics.loads().ground_force[0, :, 2].sum() for _ in range(120)]
    assert np.mean(weights[40:]) / 9.81 == pytest.approx(env.bodies.physics.body_mass + 8, abs=0.2)
