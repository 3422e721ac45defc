"""The guard takes any controller's torque from a wearer who is still, and from nobody who walks."""

from dataclasses import replace

import numpy as np
import pytest
from steady_torque import STEADY
from tiny import RIGID, walking, world

from exo.device.controllers.readings import sensors_of
from exo.device.stillness import Stillness
from exo.evaluation.trained import open_trained


def standing(changes=None):
    """Patients of the clinic, who stand for 3 s and then walk, under a steady 5 Nm at one knee."""
    settings = {"task.speed": [0, 0.8], "controller": STEADY} | (changes or {})
    return open_trained(None, "clinic", settings).make_env("assisted", 3, (2, 0), 6, measured=False)


def commands(env, seconds):
    """Of the left knee, at 40 Hz."""
    rows = []
    for _ in range(round(40 * seconds)):
        end = env.tick + env.task.periods["exo"]
        while env.tick < end:
            env.advance()
        rows.append(env.bodies.device_command[:, env.spec("exo").outputs.index("knee_angle_l")].copy())
    return np.array(rows)


def test_a_written_controller_is_faded_in_standing_and_comes_back_on_setting_off():
    given = commands(standing(), 5)
    assert (given[:40] == -5).all() and not given[100:120].any() and (given[160:] == -5).all()
    assert np.diff(given, axis=0).max() == pytest.approx(20 / 0.2 / 40)
    assert (commands(standing({"exo.changes": ["control.help_in_standing=true"]}), 3) == -5).all()


def test_an_agent_that_acts_from_outside_is_faded_too_and_a_checkpoint_keeps_the_count():
    env, resumed = standing(), standing()
    commands(env, 0.9)
    resumed.load_state_dict(env.state_dict())
    resumed.rng.bit_generator.state = env.rng.bit_generator.state
    np.testing.assert_array_equal(commands(resumed, 1.8), commands(env, 1.8))
    env.act("exo", np.ones((3, 4)))  # as a learner or Gymnasium does
    assert not env.bodies.device_command.any()
    env.restart(0)
    env.act("exo", np.ones((3, 4)))
    assert (env.bodies.device_command == 20).all()


def watched(env, device, read, seconds):
    """Whether the guard finds the wearer still at each command. `read` gives readings by name at a time."""
    spec = env.spec("exo")
    stillness, names = Stillness.of(device, spec), [sensor.name for sensor in sensors_of(spec)]
    memory, times = np.zeros((1, stillness.memory_size)), np.arange(0, seconds, spec.period)
    rows = ([[readings.get(name, 0.0) for name in names]] for readings in map(read, times))
    return np.array([stillness.update(np.array(row), memory).item() for row in rows])


@pytest.fixture(scope="module")
def belt():
    return world(RIGID | {"exo.device": "hip_belt"}, "assisted", 1)


@pytest.mark.parametrize("noise", [0, 0.3, 2])
def test_sway_noise_and_a_gyroscopes_bias_are_no_movement(belt, noise):
    device, rng = belt.task.device, np.random.default_rng(0)

    def read(time):
        sway = 2 * np.sin(2 * np.pi * 0.3 * time)
        readings = {f"angle.hip_flexion_{side}": 10 + sway + rng.normal(0, noise) for side in "lr"}
        readings |= {f"gyroscope.{axis}": 15 + rng.normal(0, 10 * noise) for axis in ("roll", "pitch", "yaw")}
        return readings | {"up.x": np.radians(sway + rng.normal(0, noise))}

    still = watched(belt, replace(device, sensors=replace(device.sensors, noise=noise)), read, 60)
    assert not still[:40].any() and still[80:].all()


@pytest.mark.parametrize("stiffness", [3, 6, np.inf])
def test_a_motor_that_stretches_its_own_strap_is_no_movement(belt, stiffness):
    """The file's strap is of 3 Nm a degree, and the real one may be stiffer."""

    def read(time):
        torque = 22 * np.sin(2 * np.pi * time)
        return {"last_command.hip_flexion_l": torque, "angle.hip_flexion_l": torque / stiffness}

    assert watched(belt, belt.task.device, read, 4)[40:].all()


def test_patients_who_walk_at_a_crawl_are_never_half_way_to_being_still():
    env = walking({"reward": None, "task.speed": 0.4}, "clinic", "assisted", 16, seconds=6, measured=False)
    commands(env, 1.5)
    for _ in range(120):
        commands(env, 0.025)
        assert env.state_dict()["stillness"][:, -2].max() < 20
