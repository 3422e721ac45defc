"""Torques that follow the wearer's moment or muscles, or meet a stated power, against a recording of the same walk."""

import numpy as np
import pytest
from pytest import approx

import exo
from exo import ExoError, analysis
from exo.config.settings import changed
from exo.environments import make_assist
from exo.evaluation.trained import open_trained
from exo.setup.policies import bundled_walker
from exo.setup.resolve import resolve
from exo.studies.optimising.teacher_fit import taught

pytestmark = pytest.mark.filterwarnings("ignore:The walkers have not practised")
MASS_KG = 75
INSTANT = ["motor.lag=0", "sensors.delay=0"]


def settings(controller, parameters, changes):
    device = {"exo.device": "ankle_cable", "exo.changes": changes, "task.from_standing": False}
    return {"controller": controller, "controller_parameters": parameters} | device


def steps(controller, parameters, changes, read, count=400):
    """The left motor's command at each physics step, beside what `read` found just before it."""
    env = open_trained(None, "benjasim", settings(controller, parameters, changes)).make_env("assisted", 1, (0,))
    rows = []
    env.step()
    for _ in range(count):
        before = read(env, env.task.body.coordinate_names.index("ankle_angle_l"))
        env.step()
        rows.append([env.bodies.device.command[0, 1], before])
    return np.transpose(rows)


def test_a_torque_is_its_share_of_the_moment_of_muscles_tissues_and_device_together():
    def net_moment(env, ankle):
        angles = dict(zip(env.task.body.coordinate_names, np.degrees(env.bodies.physics.qpos[0, 7:]), strict=True))
        dorsiflexion, knee = angles["ankle_angle_l"], angles["knee_angle_l"]
        tissue = 1.792 - 8.179 * np.exp(0.0843 * (dorsiflexion - 0.209 * knee))  # Riener and Edrich (1999)
        tissue += 0.000344 * np.exp(-0.1949 * dorsiflexion)
        return env.bodies.physics.muscle_torque[0, ankle] + tissue + env.bodies.device_torque[0, ankle]

    command, moment = steps("moment", ["plantarflexion.share=0.3"], [*INSTANT, "sensors.moments=ankle"], net_moment)
    assert moment.min() < -80 and moment.max() > 5
    assert command == approx(0.3 * np.minimum(moment, 0), abs=1.5)  # the tissue's angles are a step newer


@pytest.mark.parametrize("electrodes", [["soleus"], ["Soleus_left", "gasmed", "tibant"], ["plantarflexors"]])
def test_a_torque_follows_the_electrodes_on_the_muscles_that_pull_its_way(electrodes):
    def activity(env, _):
        body, activations = env.task.body, env.state().activations[0]
        if electrodes == ["plantarflexors"]:
            weights = ["plantarflexors_l" in muscle.groups for muscle in body.muscles] * body.parameter("max_force")
        else:
            weights = np.isin(body.muscle_names, ["soleus_l", "gasmed_l"][: len(electrodes)])
        return np.average(activations, weights=weights)

    command, found = steps("emg", ["plantarflexion.gain=1.5"], [*INSTANT, f"sensors.emg={electrodes}"], activity)
    assert found.max() > 0.05
    assert command == approx(-1.5 * MASS_KG * found, rel=0.01, abs=1e-4)


def test_a_sensor_of_effort_is_as_late_as_the_others():
    def soleus(env, _):
        return env.state().activations[0, env.task.body.muscle_names.index("soleus_l")]

    changes = ["motor.lag=0", "sensors.delay=0.02", "sensors.emg=soleus"]
    command, found = steps("emg", ["plantarflexion.gain=1"], changes, soleus)
    assert command[4:] == approx(-MASS_KG * found[:-4], rel=0.01, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("controller", "parameter", "change", "legs"),
    [
        ("profile", "plantarflexion.peak=0.05", "motor.side=both", 2),
        ("profile", "plantarflexion.peak=0.4", "motor.side=left", 1),
        ("emg", "plantarflexion.gain=1", "sensors.emg=soleus", 2),
    ],
)
def test_a_torque_that_is_too_weak_or_too_strong_comes_to_the_stated_power(
    tmp_path, controller, parameter, change, legs
):
    asked = {"controller": controller, "controller_parameters": [parameter], "episodes": 3, "seconds": 20}
    device = {"device": "ankle_cable", "changes": ["control.power=0.08", change]}
    run = exo.evaluate_run(model="benjasim", exo=device, out=tmp_path, report=False, threads=1, **asked)
    rows = analysis.with_powers(run.recording("assisted"))
    power = rows[rows.time > 10].filter(like="exo_power.ankle").clip(lower=0).mean() / MASS_KG
    assert power.tolist() == approx([0.08 / legs] * legs, rel=0.12)


@pytest.mark.parametrize(
    ("controller", "changes", "message"),
    [
        ("moment", ["sensors.moments=ankle_r"], "moment at ankle_angle_l, which this device does not sense"),
        ("moment", ["sensors.moments=elbow"], "Unknown place in sensors.moments: 'elbow'"),
        ("emg", ["sensors.emg=tibant"], "this device senses none"),
        ("emg", ["sensors.emg=soleous"], "Unknown muscle or group in sensors.emg: 'soleous'.*soleus"),
        ("profile", ["control.power=0.1", "sensors.encoders=[]"], "control.power needs motors, an encoder at each"),
        ("moment", ["control.power=0.1", "sensors.moments=ankle"], "Set the share alone"),
        ("profile", ["control.power=0"], "control.power is 0"),
    ],
)
def test_what_a_device_cannot_follow_is_refused(controller, changes, message):
    with pytest.raises(ExoError, match=message):
        open_trained(None, "benjasim", settings(controller, [], changes)).make_env("assisted", 1, (0,))


def test_an_action_of_gymnasiums_is_not_scaled_and_is_refused():
    with pytest.raises(ExoError, match=r"control\.power scales a written controller"):
        make_assist(**{"exo.device": "ankle_cable", "exo.changes": ["control.power=0.1"]})


def test_a_stated_power_leaves_the_fit_to_the_teacher_alone():
    walker = bundled_walker("everyday")
    setups = (
        resolve(changed(exo.Config(), settings("profile", [], changes))) for changes in ([], ["control.power=0.1"])
    )
    (plain, _), (scaled, _) = (taught(setup, walker) for setup in setups)
    assert plain == scaled


def test_a_learned_agent_is_not_scaled_and_is_refused_before_any_work(tmp_path):
    with pytest.raises(ExoError, match=r"control\.power scales a written controller"):
        exo.train_run(
            exo.Config(
                out=str(tmp_path / "run"), exo=exo.ExoConfig(device="ankle_cable", changes=("control.power=0.1",))
            )
        )
    assert not (tmp_path / "run").exists()
