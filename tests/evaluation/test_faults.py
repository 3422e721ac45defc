"""The faults reach the motors and the sensors of just the bodies that should have them."""

import numpy as np
import pytest

from exo.analysis.faults import faults_in_words, over_seeds
from exo.evaluation import faults
from exo.evaluation.trained import open_trained


@pytest.mark.slow
def test_the_motors_cut_out_at_spread_times_and_the_late_sensors_are_50_ms_later(monkeypatch):
    commands, ages, tally = [], [], faults.tally

    def watched(env, seconds, measured_s, meanwhile):
        def note(time_s):
            meanwhile(time_s)
            commands.append(np.abs(env.bodies.device_command).sum(1))
            true = env.bodies.sensors.line.read(np.full(env.count, 15))["angle"]  # 75 ms old
            ages.append(np.abs(env.state().device_readings[0]["angle"] - true).max(1))

        return tally(env, seconds, measured_s, note)

    monkeypatch.setattr(faults, "tally", watched)
    found = faults.try_faults(open_trained(None, "crippled_knee", {"evaluation": {"episodes": 4, "seconds": 7}}))
    sound, cut, _ = np.split(np.array(commands), 3, 1)
    last_command_s = 0.025 * np.array([np.flatnonzero(body).max() for body in cut.T])
    assert last_command_s == pytest.approx(3.8 + 0.3 * np.arange(4), abs=0.03)
    assert cut[:150] == pytest.approx(sound[:150], abs=0.05) and sound[-20:].min() > 0
    prompt, _, late = np.split(np.array(ages), 3, 1)
    assert not late.any() and prompt.max() > 0.1  # its own delay is 25 ms
    assert found["no_fault"] == {"episodes": 4, "upright": 4, "net_energy_percent": 0}
    assert found["cut_out"]["upright"] < 4 or found["cut_out"]["net_energy_percent"] > 10


def test_seeds_are_pooled_and_said_in_words():
    def seed(upright, percent):
        entry = {"episodes": 10, "upright": upright, "net_energy_percent": percent}
        return {
            "no_fault": entry | {"upright": 10},
            "cut_out": entry,
            "late_sensors": entry | {"net_energy_percent": None},
        }

    assert faults_in_words(over_seeds([seed(9, 20), seed(6, 40)])) == (
        "If the motors cut out in mid-stride, the wearer stays up in 15 of 20 episodes, and spends 30% more energy. "
        "With the sensors 50 ms late, the wearer stays up in 15 of 20 episodes. With nothing wrong it stays up in 20."
    )
