"""What a wearer expects of a device's torque. The body is held still, and its feet and motors follow a script."""

import numpy as np
import pytest
from tiny import world

import exo
from exo.config.settings import changed
from exo.envs.expectation import NEXT_STRIDE, SHARE_OF_SURPRISE, TIMING_ERROR
from exo.setup.policies import bundled_walker
from exo.setup.resolve import resolve
from exo.setup.walking import walking_env

WORN = {"exo.worn": "yes", "exo.joints": ("knee",), "task.variety": 0, "walker.motor_noise": 0}
STRIDES = np.array([200, 170])
"""The physics steps in a stride of the right leg and of the left. They differ, so each leg needs its own clock."""
LATE = 10
"""50 ms in physics steps."""


def held(changes=None):
    env = world(WORN | (changes or {}), "assisted", 1)
    physics = env.bodies.physics
    physics.packed, physics.step = None, lambda *_: None
    physics.qvel[:] = 0
    return env


def script(ticks):
    """Each sole's height and each motor's command, as (tick, side): a stride has a pulse of 20 Nm late in stance."""
    phase = np.arange(ticks)[:, None] / STRIDES % 1
    return np.where(phase < 0.6, -0.001, 0.05), 20 * np.exp(-(((phase - 0.45) / 0.06) ** 2))


def play(env, heights, commands):
    """The true torque, the expected one and what is asked of the muscles at the knees, each as (tick, side)."""
    bodies, rows = env.bodies, []
    knees = [env.task.body.coordinate_names.index(f"knee_angle_{side}") for side in "rl"]
    for bodies.physics.feet[0, :, 3], bodies.device.command[0] in zip(heights, commands, strict=True):
        env.step()
        torques = bodies.device_torque, bodies.expectation.packed.torque, env.control.moments
        rows.append([array[0, knees] for array in torques])
    return np.swapaxes(rows, 0, 1)


def test_a_new_torque_is_only_felt_late_and_one_that_repeats_is_foreseen_from_each_legs_own_heel_strike():
    true, expected, _ = play(held(), *script(800))
    for side, stride in enumerate(STRIDES):
        unlearnt = 2 * stride  # the first heel strike ends a stride that began with none
        felt = np.append(np.zeros(LATE), true[: unlearnt - LATE, side])
        np.testing.assert_allclose(expected[:unlearnt, side], SHARE_OF_SURPRISE * felt, atol=1e-3)
        error = np.abs(expected - true)[:, side]
        assert error[:unlearnt].max() > 8 and error[unlearnt:].max() < 0.01


def test_a_torque_that_stops_coming_is_still_expected_for_a_stride_and_then_less_and_less():
    heights, commands = script(1600)
    commands[600:] = 0
    true, expected, _ = play(held(), heights, commands)
    peaks = expected[600:, 0].reshape(-1, 200).max(1)
    assert peaks[0] > 0.5 * true.max() and (np.diff(peaks) < 0).all() and peaks[-1] < 0.4 * peaks[0]


def test_a_foot_that_bounces_begins_no_stride():
    heights, commands = script(600)
    bouncing = heights.copy()
    bouncing[430:440, 0] = 0.01
    np.testing.assert_array_equal(play(held(), bouncing, commands), play(held(), heights, commands))


@pytest.mark.parametrize(("progress", "delay"), [(1, LATE), (0, 0)], ids=["no foresight", "foresight"])
def test_a_change_in_torque_is_unknown_for_50_ms_unless_the_curriculum_gives_foresight(progress, delay):
    heights, commands = script(520)
    results = []
    for extra in (0, 5):
        (env := held()).set_progress(progress)
        results.append(play(env, heights, commands + extra * (np.arange(520) >= 480)[:, None]))
    true, expected, asked = (np.flatnonzero(differs.any(1))[0] for differs in results[0] != results[1])
    assert expected == asked == true + delay


def test_an_early_heel_strike_is_unknown_for_50_ms():
    heights, commands = script(620)
    commands += np.arange(620)[:, None] % STRIDES / 20  # so that no two times in a stride are alike
    early = heights.copy()
    early[580:600, 0] = -0.001
    usual, surprised = (play(held(), feet, commands)[1] for feet in (heights, early))
    assert np.flatnonzero((usual != surprised).any(1))[0] == 580 + LATE


def test_an_error_in_timing_grows_with_the_time_since_heel_strike():
    env = held()
    env.bodies.expectation.draw_errors(np.array([[2, 0]]))
    true, expected, _ = play(env, *script(600))
    right, now = true[:, 0], np.arange(430, 560)

    def recalled(ticks):
        return right[ticks + np.rint(2 * TIMING_ERROR * (ticks - 400)).astype(int)]  # the heel struck at 400

    surprise = right[now - LATE] - recalled(now - LATE)
    assert np.abs(surprise).max() > 5
    np.testing.assert_allclose(expected[now, 0], recalled(now) + SHARE_OF_SURPRISE * surprise, atol=0.01)
    np.testing.assert_allclose(expected[now, 1], true[now, 1], atol=0.01)


def test_each_wearer_and_leg_draws_its_own_error_in_timing():
    env = world(WORN, "assisted", 400)
    env.act("walker", np.zeros((400, 13)))
    errors = env.bodies.expectation.packed.errors[..., NEXT_STRIDE]
    assert errors.std() == pytest.approx(TIMING_ERROR, rel=0.1) and abs(np.corrcoef(errors.T)[0, 1]) < 0.15


def test_the_muscles_are_asked_for_as_much_less_as_is_expected():
    _, expected, asked = play(held(), *script(520))
    _, nothing, asked_unawares = play(held({"walker.expects_device": False}), *script(520))
    assert expected.max() > 15 and not nothing.any()
    np.testing.assert_allclose(asked_unawares - asked, expected, atol=1e-9)


def test_a_new_episode_remembers_nothing():
    used = held()
    play(used, *script(485))  # it ends in the middle of a pulse
    used.restart(0)
    used.bodies.physics.qvel[:] = 0
    np.testing.assert_array_equal(play(used, *script(450)), play(held(), *script(450)))


def test_a_checkpoint_holds_what_was_learnt_and_what_is_yet_to_be_felt():
    first, second = held(), held()
    heights, commands = script(800)
    play(first, heights[:405], commands[:405])  # the right heel has struck, and the left pulse is under way
    second.load_state_dict({name: array.copy() for name, array in first.state_dict().items()})
    np.testing.assert_array_equal(*(play(env, heights[405:], commands[405:]) for env in (first, second)))


def test_foresight_fades_in_training_and_an_evaluation_has_none():
    env = held({"curriculum.foresight": (0.2, 0.6)})
    for progress, share in ((0, 1), (0.2, 1), (0.3, 0.75), (0.6, 0), (1, 0)):
        env.restart(0)
        env.set_progress(progress)
        true, expected, _ = play(env, np.zeros((LATE, 2)), np.full((LATE, 2), 20))
        np.testing.assert_allclose(expected, share * true, atol=0.02)

    setup = resolve(changed(exo.Config(), WORN | {"controller": "zero"}))
    judged = walking_env(setup, "assisted", bundled_walker("everyday"), 1, (2, 0), 1, measured=False)
    del judged.policies["exo"]
    true, expected, _ = play(judged, np.zeros((LATE + 5, 2)), np.full((LATE + 5, 2), 20))
    assert true[:LATE].max() > 5 and not expected[:LATE].any() and expected[-1].all()
