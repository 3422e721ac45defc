"""The built-in controllers, on signals whose answer is known."""

import numpy as np
import pytest
from scipy.interpolate import CubicHermiteSpline

from exo.config import Config
from exo.device.controllers.baselines import Feedback, Spline, closed_spline
from exo.device.controllers.phase import GaitPhase
from exo.setup.resolve import resolve

PERIOD = 0.025
HIPS = ("hip_flexion_r", "hip_flexion_l")


def fresh(memory, count):
    return {name: np.repeat(np.array(value, float)[None], count, 0) for name, value in memory.items()}


def swinging(time):
    """Hips that swing 20° either side of 10°, the right one furthest forward at each multiple of 1.2 s."""
    turn = 2 * np.pi / 1.2
    angle, speed = 20 * np.cos([turn * time]), -20 * turn * np.sin([turn * time])
    sensors = {f"angle.{hip}": 10 + sign * angle for hip, sign in zip(HIPS, (1, -1), strict=True)}
    return sensors | {f"speed.{HIPS[0]}": speed, f"speed.{HIPS[1]}": -speed, "time": np.array([time])}


@pytest.fixture(scope="module")
def walk():
    setup = resolve(Config())
    reference, names = setup.reference, setup.model.body.coordinate_names
    tempo, start = np.repeat([0.85, 1, 1.2], 6), np.tile(np.arange(6) / 6, 3) * reference.duration
    times = start + tempo * PERIOD * np.arange(400)[:, None]
    frames = reference.at(times.ravel())
    signals = {"angle": frames.angles, "speed": frames.speeds * np.tile(tempo, 400)[:, None]}
    sensors = {
        f"{kind}.{name}": np.degrees(values[:, index]).reshape(times.shape)
        for kind, values in signals.items()
        for index, name in enumerate(names)
    }
    phase = times / reference.duration  # the prior's right heel lands at 0
    return sensors | {"time": PERIOD * np.arange(400)[:, None] + 0 * tempo}, phase


@pytest.mark.parametrize("joint", ["hip_flexion", "knee_angle", "ankle_angle"])
@pytest.mark.parametrize("sides", ["rl", "l"])
def test_the_phase_locks_to_the_stride_at_any_tempo_from_any_start(walk, joint, sides):
    sensors, right_phase = walk
    estimator = GaitPhase(tuple(f"{joint}_{side}" for side in sides), PERIOD)
    memory = fresh(estimator.memory(), 18)
    left = [
        estimator.update({name: each[step] for name, each in sensors.items()}, memory)[f"{joint}_l"]
        for step in range(400)
    ]
    error = np.abs((np.array(left) - right_phase) % 1 - 0.5)
    assert error[280:].max() < (0.07 if joint == "hip_flexion" else 0.1)
    if (joint, sides) == ("hip_flexion", "rl"):
        assert error.max() < 0.1  # from the very first command


def test_the_spline_is_the_closed_cubic_through_its_knots():
    knots, phase = np.random.default_rng(0).normal(0, 10, 10), np.linspace(0, 1, 57)
    slopes = (np.roll(knots, -1) - np.roll(knots, 1)) / 0.2
    expected = CubicHermiteSpline(np.linspace(0, 1, 11), np.resize(knots, 11), np.resize(slopes, 11))(phase)
    assert closed_spline(np.tile(knots[:, None], 57), phase) == pytest.approx(expected)


def test_each_leg_s_spline_peaks_at_its_own_knot():
    spline = Spline(HIPS, PERIOD, 40)
    values = {name: np.array([12.0 * name.endswith(".30")]) for name in spline.parameters()}
    memory = fresh(spline.memory(), 1)
    last_stride = [spline.torques(swinging(step * PERIOD), values, memory) for step in range(240)][-48:]
    for hip, peak in zip(HIPS, (0.3, 0.8), strict=True):
        torque = np.concatenate([each[hip] for each in last_stride])
        assert torque.max() == pytest.approx(12, abs=0.5)
        assert torque.argmax() / 48 == pytest.approx(peak, abs=0.04)


def test_feedback_is_the_gain_times_the_delayed_sine_of_the_hips_difference():
    period, settings = 0.005, {HIPS[0]: (10, 0.2), HIPS[1]: (4, 0.3333)}
    feedback = Feedback(HIPS, period, 40)
    values = {
        f"{hip}.{name}": np.array([x]) for hip in HIPS for name, x in zip(("gain", "delay"), settings[hip], strict=True)
    }
    memory, times = fresh(feedback.memory(), 1), np.arange(1200) * period
    torques = [feedback.torques(swinging(time), values, memory) for time in times]
    for (hip, (gain, delay)), sign in zip(settings.items(), (1, -1), strict=True):
        # The smoothing adds 0.03 s, and taking off the running mean gives back 0.012 s.
        swing = np.radians(40) * np.cos(2 * np.pi * (times - delay - 0.018) / 1.2)
        found = np.concatenate([each[hip] for each in torques])
        assert found[600:] == pytest.approx(sign * gain * np.sin(swing[600:]), abs=0.025 * gain)
