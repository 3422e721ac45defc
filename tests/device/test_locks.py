"""Locks, on a walker in both engines, in training, and in a device's file."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import exo
from exo import ExoError
from exo.config.settings import changed
from exo.device.device import Device
from exo.device.hardware import check_fits
from exo.envs.env import WalkingEnv
from exo.setup.policies import bundled_walker
from exo.setup.resolve import resolve
from exo.setup.walking import walking_env
from exo.viz.report.simulated import _device_parts

DT = 0.005
ON_KNEE = {"joint": "knee", "side": "right"}


def wearing(tmp_path, text, changes=None):
    (tmp_path / "brace.toml").write_text(text)
    return resolve(changed(exo.Config(), {"exo.device": str(tmp_path / "brace.toml")} | (changes or {})))


@pytest.mark.parametrize("engine", ["kernel", "mujoco"])
def test_a_walker_that_strains_against_a_stop_stays_behind_it_and_gains_no_energy_from_it(tmp_path, engine):
    setup = wearing(tmp_path, "lock = [{ joint = 'knee', angle = [-180, 45] }]", {"walker.engine": engine})
    knee = setup.model.body.coordinate_names.index("knee_angle_r")
    found = {}
    for condition in ("zero_torque", "assisted"):
        env = walking_env(setup, condition, bundled_walker("everyday"), 4, (0,), 5, measured=False)
        physics, rows = env.bodies.physics, []
        for _ in range(1000):
            env.step()
            expected = env.bodies.expectation.packed.torque[:, knee]
            state = physics.qpos[:, 7 + knee], physics.qvel[:, 6 + knee], env.bodies.device_torque[:, knee], expected
            rows.append(np.array(state))
            env.settle()
        found[condition] = np.swapaxes(rows, 0, 1)
    angle, speed, torque, expected = found["assisted"]
    assert 45 < np.degrees(angle.max()) < 46.5 and torque.min() < -10
    assert (torque * speed * DT).cumsum(0).max() <= 0 and not expected.any()
    angle, _, torque, _ = found["zero_torque"]
    assert np.degrees(angle.max()) > 55 and not torque.any()


def test_a_lock_closes_from_the_ends_of_the_range_early_in_training_and_is_shut_otherwise(tmp_path):
    setup = wearing(tmp_path, "lock = [{ joint = 'knee', side = 'left', angle = 20 }]")
    env, body = WalkingEnv(setup.task("assisted"), 8, (0,)), setup.model.body
    stops, knee = env.bodies.mechanism.packed.locks.stops, body.coordinate_names.index("knee_angle_l")
    assert np.degrees(stops[0]) == approx([20, 20])
    assert np.degrees(env.bodies.physics.qpos[:, 7 + knee]) == approx(20)
    for env.knows_gait in (False, True):
        for progress, share in ((0, 0), (0.5, 0.5), (1, 1), (2, 1)):
            env.set_progress(progress * setup.config.curriculum.findings_until)
            assert stops[0] == approx((1 - share) * body.coordinate_ranges[:, knee] + share * np.radians(20))


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"lock": [ON_KNEE]}, "lock.angle is missing"),
        ({"lock": [ON_KNEE | {"angle": [30, 10]}]}, r"\[LEAST, GREATEST\]"),
        ({"lock": [ON_KNEE | {"angle": []}]}, r"\[LEAST, GREATEST\]"),
        ({"lock": [ON_KNEE | {"angle": 0}, {"joint": "knee", "angle": 5}]}, "two locks at knee_angle_r"),
        ({"lock": [ON_KNEE | {"angle": 0}], "strap": [ON_KNEE | {"stiffness": 1, "damping": 0}]}, "for it to hold"),
        ({"lock": [{"joint": "ankle", "angle": 90}]}, "locks ankle_angle_r outside that joint's range"),
    ],
)
def test_a_lock_that_cannot_be_is_refused(tables, message):
    with pytest.raises(ExoError, match=message):
        check_fits(resolve(exo.Config()).model.body, Device.of(tables))


def test_a_new_episode_keeps_nothing_of_a_locks_torque(tmp_path):
    env = WalkingEnv(wearing(tmp_path, "lock = [{ joint = 'knee', angle = 20 }]").task("assisted"), 2, (0,))
    mechanism = env.bodies.mechanism
    env.step()
    assert mechanism.packed.locks.torque.all()
    mechanism.reset(np.array([1]))
    assert mechanism.packed.locks.torque[0].all() and not mechanism.packed.locks.torque[1].any()


def test_a_lock_is_saved_and_named_in_the_report(tmp_path):
    device = Device.of({"lock": [ON_KNEE | {"angle": 5}]})
    device.save(tmp_path / "saved.toml", "")
    assert wearing(tmp_path, (tmp_path / "saved.toml").read_text()).device == device
    metadata = {"motors": {}, "exo_coordinates": device.coordinates, "device": {"lock": [ON_KNEE]}}
    assert _device_parts(metadata) == ["locks at the right knee"]
    assert replace(device, side="right").joints == ["knee"]
