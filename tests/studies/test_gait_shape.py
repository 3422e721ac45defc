"""Landmarks of the mean curves, on a real walk's timing with curves whose landmarks are known."""

import numpy as np
import pytest

import exo
from exo.analysis import find_cycles
from exo.studies import gait_shape


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    run = exo.evaluate_run(model="benjasim", episodes=2, report=False, out=tmp_path_factory.mktemp("walk") / "run")
    return run.recording("healthy")


def drawn(recording, stem, percents, values):
    """The recording with both legs' column drawn through these points in each of their cycles."""
    changed = recording.copy()
    for cycle in find_cycles(recording).itertuples():
        rows = (recording.episode == cycle.episode) & recording.time.between(cycle.start, cycle.end)
        percent = 100 * (recording.time[rows] - cycle.start) / (cycle.end - cycle.start)
        changed.loc[rows, f"{stem}_{cycle.side[0]}"] = np.interp(percent, percents, values).astype(np.float32)
    return changed


def test_the_knee_is_read_in_mid_stance_and_not_at_heel_strike(recording):
    walk = drawn(recording, "angle.knee_angle", [0, 14, 36, 42, 72, 100], [0, 18, 6, 6, 60, 0])
    assert gait_shape.mid_stance_knee_deg(walk) == pytest.approx(6, abs=0.01)


def test_the_dorsiflexors_moment_counts_passive_tissue(recording):
    walk = drawn(recording, "muscle_torque.ankle_angle", [0, 4, 10, 45, 75, 100], [0, 18, 18, -100, 30, 0])
    walk = drawn(walk, "passive_torque.ankle_angle", [0, 100], [-3, -3])
    assert gait_shape.dorsiflexor_moment_nm_kg(walk) == pytest.approx(15 / 75, abs=1e-3)


def test_the_valley_lies_between_the_two_peaks(recording):
    walk = recording.copy()
    percents = [0, 12, 16, 28, 32, 44, 48, 100]
    shape = drawn(recording, "grf.vertical", percents, 75 * 9.81 * np.array([1, 1.2, 1.2, 0.7, 0.7, 1.1, 1.1, 0.1]))
    for column in ("grf.vertical_l", "grf.vertical_r"):
        walk[column] = shape[column].where(recording[column] > 50, recording[column])  # so that the strides stay
    assert (gait_shape.force_valley(walk), gait_shape.lower_force_peak(walk)) == pytest.approx((0.7, 1.1), abs=0.02)
