"""The catalogue, the gear's rule, the battery and the charges for a drive, against data sheets and sums on paper."""

from dataclasses import replace

import numpy as np
import pytest
from tiny import RIGID, world, worn

import exo
from exo.config.settings import changed
from exo.device.actuators import catalogue
from exo.device.device import Device
from exo.device.drive_loads import DriveLoads
from exo.envs.env import WalkingEnv
from exo.setup.resolve import resolve
from exo.training.plan import make_plan

SHEETS = {"ak60_6": (3, 9, 640), "ak70_10": (8.3, 24.8, 480), "ak80_8": (10, 25, None), "ak80_9": (9, 22, 570)}
"""The maker's rated and peak torque in Nm, and the speed with no load in rpm."""


def hip(**motor):
    return Device.of({"motor": [{"joint": "hip", **motor}]})


@pytest.mark.parametrize("name", catalogue())
def test_an_actuator_gives_its_data_sheets_torques_and_speed(name):
    rated_nm, peak_nm, free_rpm = SHEETS[name]
    motor = hip(actuator=name).motors["hip_flexion_l"]
    motor.drive.check_physics()
    assert motor.drive.torque_at(motor.drive.continuous_current) == pytest.approx(rated_nm, rel=0.01)
    assert motor.peak == pytest.approx(peak_nm, rel=0.01)
    if free_rpm:  # the sheets' own torque constants give a speed that is this far under theirs
        assert 0.75 < motor.no_load_speed / 6 / free_rpm < 1


def test_a_higher_gear_costs_mass_friction_efficiency_and_inertia():
    # From 6 to 36 is one more stage like its own: 0.81 efficient, and 8.97 Nm becomes 8.97 × 6 × 0.9 = 48.4.
    [motor] = hip(actuator="ak60_6", drive={"gear_ratio": 36}, mass=0.1).motor
    assert (motor.drive.efficiency, motor.peak, motor.friction) == pytest.approx((0.81, 48.42, 1.2), rel=1e-3)
    assert motor.mass == pytest.approx(0.1 + 0.38 + 0.005 * (48.42 - 8.967), rel=1e-3)
    assert motor.reflected_inertia == pytest.approx(2.435e-5 * 36**2)
    assert motor.drive.droop == pytest.approx(hip(actuator="ak60_6").motor[0].drive.droop, rel=1e-4)
    [lower] = hip(actuator="ak60_6", drive={"gear_ratio": 3}).motor
    assert (lower.mass, lower.drive.efficiency) == (0.38, 0.9)


def test_a_change_of_actuator_or_gear_brings_its_mass_and_keeps_the_links():
    assert worn(device="hip_belt").mass_kg == pytest.approx(2.78)
    assert worn(device="hip_belt", changes=["motor.actuator=ak60_6"]).mass_kg == pytest.approx(2.78 - 2 * 0.11)
    knee = worn(device="hip_knee_ak80", changes=["motor.knee.actuator=ak70_10"]).motors["knee_angle_l"]
    assert (knee.mass, knee.drive.gear_ratio, knee.limits) == (pytest.approx(1.121), 10, (-20, 20))
    assert worn(changes=["motor.actuator=ak80_9"]).mass_kg == pytest.approx(1 + 4 * 0.49)  # ideal ones, replaced
    geared = worn(device="hip_belt", changes=["motor.hip.drive.gear_ratio=18"])
    assert geared.motor == (replace(hip(actuator="ak80_9", drive={"gear_ratio": 18}).motor[0], lag=0.01),)
    assert worn(device="hip_belt", mass=5.56).battery.mass == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"motor": [{"joint": "hip", "actuator": "ak80-9"}]}, "Nearest: ak80_9"),
        ({"motor": [{"joint": "hip", "actuator": 9}]}, "Unknown actuator 9"),
        ({"motor": [{"joint": "hip", "actuator": "ak80_9", "drive": {"gear_ratio": "9:1"}}]}, "gear_ratio"),
        ({"motor": [{"joint": "hip", "torque": 9}], "battery": {"mass": 1, "hours": 2}}, "ideal one"),
        ({"motor": [{"joint": "hip", "actuator": "ak80_9"}], "battery": {"mass": 0, "hours": 2}}, "above 0 kg"),
    ],
)
def test_a_bad_actuator_or_battery_is_named(table, message):
    with pytest.raises(exo.ExoError, match=message):
        Device.of(table)


def test_the_loads_settle_at_the_shares_of_what_is_allowed():
    limited = {"battery": {"mass": 0.5, "hours": 2}, "control": {"heat_percent": 50}}
    device = Device.of({"motor": [{"joint": "hip", "actuator": "ak80_9"}], **limited})
    loads = DriveLoads(list(device.motors), [device], 1)
    for _ in range(1000):  # one motor drives at its rated 9 Nm and 2 rad/s, and the other rests
        loads.update(np.array([[9.0, 0]]), np.array([[2.0, 2]]), 0.025)
    watts = (9 / 0.7695) ** 2 * 0.16 + 9 * 2 / 0.9
    assert loads.heat_load[0] == pytest.approx([2, 0], rel=1e-3)
    assert loads.battery_load[0] == pytest.approx(watts / (0.5 * 150 / 2), rel=1e-3)


def test_the_agent_is_charged_only_for_a_real_drive_and_a_walker_only_if_that_agent_learns():
    def charged(**changes):
        task = resolve(changed(exo.Config("crippled_hip"), changes)).task("assisted")
        return {agent for agent, reward in task.rewards.items() if "device_heat" in reward.weights}

    belt = {"exo.device": "hip_belt"}
    assert charged() == set()
    assert charged(**belt) == {"walker", "exo"}
    assert charged(**belt, controller="profile") == charged(**belt, **{"exo.reward": "metabolic"}) == {"exo"}


def test_turning_the_charges_off_changes_no_stage_of_the_plan():
    charged, free = (exo.Config("crippled_hip", reward_weights=weights) for weights in ((), ("device_heat=0",)))
    assert make_plan(resolve(free)) == make_plan(resolve(charged))


def test_a_motor_is_charged_for_once_it_is_hot_and_not_before():
    env = world(RIGID | {"exo.device": "hip_belt", "exo.changes": ["control.heat_percent=10"]}, "assisted", 2)
    env.bodies.drives.heat_load[:] = 1.5
    env.bodies.drives.heat_load[0] = 0
    for _ in range(4):
        env.act("exo", np.full((2, 2), 3 / 40))
        env.advance()
    cool, hot = env.rewards["exo"]["device_heat"]
    assert cool == 1 and hot < 0.8
    assert env.rewards["exo"]["device_energy"].max() < 1


@pytest.mark.parametrize("engine", ["kernel", "mujoco"])
def test_a_body_that_wears_a_variant_moves_as_if_the_batch_had_only_that_device(engine):
    def device(actuator, gear_ratio, stiffness, side):
        motor = {"joint": "hip", "actuator": actuator, "drive": {"gear_ratio": gear_ratio}, "side": side}
        spring = {"joint": "hip", "stiffness": stiffness, "rest": 5, "mass": stiffness}
        return Device.of({"motor": [motor], "spring": [spring], "battery": {"mass": stiffness}})

    def angles(task, count):
        env = WalkingEnv(task, count, (0,))
        env.repeat_episodes([np.array([body]) for body in range(count)])
        for _ in range(8):
            env.act("exo", np.full(env.bodies.device_command.shape, 15) / env.bodies.nm_an_action)
            env.advance()
        return env.bodies.physics.qpos

    setup = resolve(changed(exo.Config(), RIGID | {"exo.device": "hip_belt", "walker.engine": engine}))
    variants = device("ak80_9", 30, 0.8, "both"), device("ak60_6", 6, 0.1, "left")
    together = angles(replace(setup.task("assisted"), device=variants[0], variants=variants), 2)
    for row, variant in zip(together, variants, strict=True):
        assert row == pytest.approx(angles(replace(setup.task("assisted"), device=variant), 1)[0], abs=1e-5)
    assert np.abs(together[0] - together[1]).max() > 0.02
