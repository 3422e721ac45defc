"""Each of the device's settings against arithmetic on paper."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest
from tiny import worn

from exo.config import Config
from exo.device.hardware import fit_hardware
from exo.envs import kernels
from exo.envs.env import WalkingEnv
from exo.evaluation.recorder import Recorder
from exo.setup.resolve import resolve

DT = 0.005
KNEE = {"joints": "knee", "side": "left"}
engines = pytest.mark.parametrize("engine", ["kernel", "mujoco"])


@pytest.fixture(scope="module")
def task():
    return resolve(Config(f0=("all=0",), reward="default", body="rigid")).task("unassisted")


@pytest.fixture
def bench(task):
    """A device whose compiled pieces are called on a state that is set by hand."""

    def make(count=1, **settings):
        world = WalkingEnv(replace(task, device=worn(**settings)), count, (0,))
        physics, device, loop = world.bodies.physics, world.bodies.device, world._stepper._loop
        physics.qpos[:], physics.qvel[:] = np.eye(17)[3], 0

        def sense(rng):
            kernels.sense_all(loop, 0, 1, device.sensors.draw_noise(1, rng))
            device.sensors.line.move_on(1)

        device.sensors, device.sense, device.drive = (
            world.bodies.sensors,
            sense,
            lambda: kernels.actuate_all(loop, False),
        )
        return device, physics.qpos, physics.qvel

    return make


@pytest.fixture
def hanging(task):
    """A body with no muscle, at rest far above the floor."""

    def make(engine="mujoco", push=0.0, measured=False, **settings):
        walker = replace(task.walker, engine=engine, episode_seconds=1)
        wearing = replace(task, device=worn(**settings), agent=replace(task.agent, **settings), walker=walker)
        world = WalkingEnv(wearing, 1, (0,), push=push, measured=measured)
        qpos = [0, 0, 50, 1, 0, 0, 0, *[0.2, 0, 0, 0.7, 0] * 2]
        world.bodies.physics.reset(np.array([0]), np.array([qpos], float), np.zeros((1, 16)), np.array([False]))
        return world

    return make


def acceleration(world, command=0.0):
    world.act("exo", np.full(world.bodies.device.command.shape, command))
    world.step()
    return world.bodies.physics.qvel[0] / DT


@pytest.mark.parametrize(
    ("settings", "driven"),
    [
        ({}, "hip_flexion_r knee_angle_r hip_flexion_l knee_angle_l"),
        (KNEE, "knee_angle_l"),
        ({"joints": ("ankle", "hip"), "side": "right"}, "hip_flexion_r ankle_angle_r"),
    ],
)
def test_only_the_fitted_motors_turn_their_joints_and_none_passes_the_limit(hanging, settings, driven):
    world = hanging(lag=0, max_torque=17, **settings)
    names, driven = world.task.body.coordinate_names, driven.split()
    assert list(world.spec("exo").outputs) == driven
    assert [name for name in world.spec("exo").inputs if name.startswith("frame0.angle")] == [
        f"frame0.angle.{name}" for name in driven
    ]
    for command, torque in [(0.25, 10), (3, 17), (-3, -17)]:
        acceleration(world, command)
        assert world.bodies.device_torque[0].tolist() == [torque * (name in driven) for name in names]


@pytest.mark.slow
def test_torque_follows_a_step_with_its_time_constant(bench):
    device, *_ = bench(lag=0.05, **KNEE)
    device.command[:] = 10
    for tick in range(1, 31):
        device.drive()
        assert device.torque.item() == pytest.approx(10 * (1 - np.exp(-tick * DT / 0.05)))


@pytest.mark.parametrize(
    ("command", "speed", "torque"),
    [(40, 0, 40), (40, 100, 30), (20, 100, 20), (-40, -300, -10), (40, 500, 0), (40, -500, 40), (-40, 500, -40)],
)
def test_driving_torque_falls_in_a_line_with_speed_and_braking_does_not(bench, command, speed, torque):
    device, _, qvel = bench(lag=0, max_speed=400, **KNEE)
    device.command[:], qvel[:, 6:] = command, np.radians(speed)
    device.drive()
    assert device.torque.item() == pytest.approx(torque)


@pytest.mark.parametrize(("speed", "torque"), [(200, 8), (0, 10), (-200, 12)])
def test_friction_opposes_motion(bench, speed, torque):
    device, _, qvel = bench(lag=0, friction=2, **KNEE)
    device.command[:], qvel[:, 6:] = 10, np.radians(speed)
    device.drive()
    assert device.torque.item() == pytest.approx(torque, abs=1e-3)


@pytest.mark.parametrize("friction", [2, 20])
def test_friction_brings_even_a_light_foot_to_rest(hanging, friction):
    world = hanging(friction=friction, joints=("hip", "knee", "ankle"), mass=0)
    physics, joints = world.bodies.physics, 6 + world.bodies.device.joints
    physics.qvel[0, joints] = 1
    for _ in range(80):
        world.step()
    assert np.abs(physics.qvel[0, joints]).max() < 0.05


@engines
def test_reflected_inertia_adds_to_what_the_motor_must_turn(hanging, engine):
    def felt(inertia):
        moved, idle = (acceleration(hanging(engine, lag=0, inertia=inertia, **KNEE), push) for push in (0.25, 0))
        return 10 / (moved - idle)[14]

    assert felt(0.2) - felt(0) == pytest.approx(0.2, rel=1e-3)


def test_the_recorded_torque_is_what_is_left_after_turning_the_rotor(hanging):
    world = hanging(measured=True, lag=0, inertia=0.2, **KNEE)
    world.act("exo", np.array([[0.25]]))
    recorder = Recorder(world, 1 / DT)
    values = recorder.rows(1)[0][0, 0]
    row = dict(zip(recorder.columns, values, strict=True))
    assert row["exo_command.knee_angle_l"] == 10
    assert row["exo_torque.knee_angle_l"] == pytest.approx(10 - 0.2 * world.bodies.physics.qvel[0, 14] / DT, rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(("delay", "ages"), [(0, [0, 50, 100]), (0.04, [40, 90, 140])])
def test_readings_are_as_old_as_the_delay(bench, delay, ages):
    device, qpos, _ = bench(delay=delay, **KNEE)
    for milliseconds in range(5, 305, 5):
        qpos[:, 7:] = milliseconds
        device.sense(np.random.default_rng(0))
    assert [300 - frame["angle"].item() for frame in device.sensors.readings()] == ages


def test_noise_has_its_standard_deviation_and_is_new_with_each_reading(bench):
    device, *_ = bench(4000, sensor_noise=2, delay=0, **KNEE)
    rng = np.random.default_rng(0)
    for _ in range(11):
        device.sense(rng)
    newest, older = (np.degrees(np.hstack(list(frame.values()))) for frame in device.sensors.readings()[:2])
    assert newest.std(0) == pytest.approx([2, 20, 2, 2, 20, 20, 20], rel=0.05)  # angle, speed, up, gyroscope
    assert abs(np.corrcoef(newest[:, 0], older[:, 0])[0, 1]) < 0.05


@pytest.mark.parametrize(("frequency", "ticks"), [(200, 1), (40, 5), (30, 7), (10, 20)])
def test_torque_is_held_between_commands(hanging, frequency, ticks):
    class Counter:
        calls = 0

        def act(self, observation):
            self.calls += 1
            return np.array([[self.calls / 1000]])

    world = hanging(frequency=frequency, lag=0, action_scale=10, **KNEE)
    world.policies["exo"] = Counter()
    for tick in range(45):
        world.step()
        assert world.bodies.device.torque.item() == pytest.approx((tick // ticks + 1) / 100)


@pytest.mark.parametrize(
    ("settings", "kilograms"),
    [
        ({}, 6),
        (KNEE, 2.25),
        ({"joints": ("hip", "knee", "ankle")}, 8.5),
        ({"max_torque": 20}, 6),
        ({"max_torque": 80}, 11),
        ({"mass": 3.5}, 3.5),
        ({"mass": 0}, 0),
    ],
)
def test_mass_follows_the_motors_unless_it_is_given(task, settings, kilograms):
    assert sum(fit_hardware(task.body, [worn(**settings)]).masses.values()) == pytest.approx(kilograms)


@engines
def test_a_push_gives_its_impulse_to_the_body_and_the_device(task, hanging, engine):
    world, pushed = hanging(engine, push=100, mass=9, **KNEE), []
    for _ in range(200):
        world.step()
        pushed.append(np.linalg.norm(world.bodies.push[0]))
    assert pushed == pytest.approx([0] * 100 + [100] * 40 + [0] * 60)

    model = mujoco.MjModel.from_xml_string(task.body.skeleton)
    for segment, kilograms in {"pelvis": 4, "thigh_l": 3.4, "shank_l": 1.6}.items():
        model.body(segment).mass += kilograms
    data, physics = mujoco.MjData(model), world.bodies.physics
    data.qpos, data.qvel = physics.qpos[0], physics.qvel[0]
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    momentum = np.zeros(3)
    for index in range(1, model.nbody):
        jacobian = np.zeros((3, model.nv))
        mujoco.mj_jacBodyCom(model, data, jacobian, None, index)
        momentum += model.body_mass[index] * jacobian @ data.qvel
    assert np.linalg.norm(momentum[:2]) == pytest.approx(100 * 0.2, rel=0.01)
