"""The torque profile, on foot switches whose timing is known, and on a walker."""

import numpy as np
import pytest

import exo
from exo import ExoError, analysis
from exo.device.controllers.profile import Profile
from exo.evaluation.trained import open_trained

PERIOD, STRIDE = 0.005, 260


def torques(motor, changes, contact, **sensors):
    profile = Profile((motor,), PERIOD, 100)
    profile.body_mass, profile.latency = np.array([80.0]), -PERIOD
    values = {
        name: np.array([changes.get(name, own.default * (name[-4:] != "peak"))])
        for name, own in profile.parameters().items()
    }
    memory = {name: np.array([value]) for name, value in profile.memory().items()}
    read = {f"{kind}.{motor}": np.array([value]) for kind, value in sensors.items()}
    steps = (profile.torques(read | {"contact.foot_l": np.array([down])}, values, memory) for down in contact)
    return np.concatenate([own[motor] for own in steps])


def strides(count):
    return np.tile(np.arange(STRIDE) < 0.6 * STRIDE, count).astype(float)


def test_a_burst_has_its_peak_time_rise_and_fall_in_the_legs_own_stride():
    shape = {"peak": 0.5, "peak_time": 50, "rise": 20, "fall": 10}
    contact = strides(12)
    contact[-STRIDE + 3], contact[-STRIDE + 170] = 0, 1  # a bounce and a scuff
    found = torques("ankle_angle_l", {f"plantarflexion.{name}": x for name, x in shape.items()}, contact)
    assert not found[:STRIDE].any()  # until the first heel strike
    at = {percent: found[-STRIDE + percent * STRIDE // 100] for percent in (10, 30, 40, 50, 55, 60, 90)}
    assert at == pytest.approx({10: 0, 30: 0, 40: -20, 50: -40, 55: -20, 60: 0, 90: 0}, abs=0.05)


def test_a_burst_reaches_across_heel_strike_and_stops_with_the_walker():
    found = torques("hip_flexion_l", {"hip_extension.peak": 0.4}, np.r_[strides(12), np.ones(3 * STRIDE)])
    last = found[11 * STRIDE : 12 * STRIDE]
    assert last[[0, 26, 255]].max() < 0 and last.min() == pytest.approx(-32, abs=0.05) and not last[84:243].any()
    assert not found[-3 * STRIDE // 2 :].any()


def test_the_knees_spring_and_damper_act_in_their_windows():
    gains = {"knee_spring.stiffness": 0.01, "knee_damper.damping": 0.04}
    last = torques("knee_angle_l", gains, strides(12), angle=20.0, speed=-300.0)[-STRIDE:]
    assert last[[0, 40, 130, 230]] == pytest.approx([0, -16, 0, 12])


def test_it_needs_foot_switches_and_says_how_to_have_them():
    with pytest.raises(ExoError, match=r"--exo.changes (\S+)") as refusal:
        open_trained(None, "benjasim", {"controller": "profile"}).make_env("assisted", 1, (0,))
    advised = {"controller": "profile", "exo.changes": [str(refusal.value).split()[-1]]}
    open_trained(None, "benjasim", advised).make_env("assisted", 1, (0,))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The walkers have not practised")
def test_a_walker_gets_the_peak_when_it_was_asked_for_and_the_motor_is_sized(tmp_path):
    peaks = ["hip_extension.peak=0", "hip_flexion.peak=0.06", "hip_flexion.peak_time=60"]
    options = {"controller": "profile", "controller_parameters": peaks, "episodes": 3, "seconds": 10, "threads": 1}
    run = exo.evaluate_run(model="benjasim", exo={"device": "hip_belt"}, out=tmp_path, report=False, **options)
    rows = run.recording("assisted")
    torque = analysis.mean_cycle(rows, ["motor_torque.hip_flexion_l"]).xs("mean", axis=1, level=1).iloc[:, 0]
    assert torque.max() == pytest.approx(0.06 * 75, rel=0.05) and torque.idxmax() == pytest.approx(60, abs=2)

    sizing, steady = analysis.motor_sizing(rows).loc["hip_flexion_l"], rows[rows.time >= rows.attrs["settling_s"]]
    made, speed = steady["motor_torque.hip_flexion_l"], np.radians(steady["motor_speed.hip_flexion_l"])
    given = analysis.with_powers(rows).loc[steady.index, "exo_power.hip_flexion_l"].mean()
    friction = (0.51 * speed.abs()).mean()
    assert (made * speed).mean() == pytest.approx(given + friction + sizing.strap_loss_w, rel=0.05)
    assert 0 < sizing.strap_loss_w < given and sizing.peak_torque_nm == pytest.approx(4.5, rel=0.02)
    assert [axes.get_title() for axes in exo.plot(run, "motors").axes] == ["Right hip flexion", "Left hip flexion"]
