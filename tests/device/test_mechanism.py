"""Springs, clutches, dampers, locks, straps, drives, placed masses and sensors, against arithmetic and MuJoCo."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest
from tiny import worn

from exo import Config, Drive, analysis
from exo.analysis.sizing import envelope
from exo.config.settings import as_table
from exo.device import kernels as frame
from exo.device.device import Device
from exo.device.hardware import fit_hardware
from exo.envs import kernels
from exo.envs.env import WalkingEnv
from exo.setup.resolve import resolve
from exo.sim.twin import Twin

DT, KNEE = 0.005, 3
ON_KNEE = {"joint": "knee", "side": "right"}
DRIVE = {"torque_constant": 0.1, "resistance": 0.5, "gear_ratio": 10, "efficiency": 0.8, "rotor_inertia": 2e-4}
DRIVE |= {"voltage": 20, "peak_current": 25, "continuous_current": 10}
engines = pytest.mark.parametrize("engine", ["kernel", "mujoco"])


@pytest.fixture(scope="module")
def task():
    return resolve(Config(f0=("all=0",))).task("unassisted")


def moved(task, degrees, stance=True, command=0.0, **table):
    """The frame's fields at each step, while the right knee is taken through these angles."""
    env = WalkingEnv(replace(task, device=Device.of(table)), 1, (0,))
    physics, loop, angles, rows = env.bodies.physics, env._stepper._loop, np.radians(degrees), []
    speeds = np.diff(angles, prepend=angles[0]) / DT
    for step, (down, torque) in enumerate(np.broadcast(stance, command + 0 * angles[1:])):
        physics.qpos[0, 7 + KNEE], physics.qvel[0, 6 + KNEE] = angles[step], speeds[step]
        physics.feet[0, 0, 3], env.bodies.device_command[:] = -0.005 if down else 0.02, torque
        kernels.actuate_all(loop, False)
        physics.qvel[0, 6 + KNEE] = speeds[step + 1]
        kernels.sense_all(loop, 0, 1, np.zeros((0, 0, 0)))
        rows.append(env.bodies.mechanism.state[0, 0].copy())
    return np.array(rows).T


def knees_in_qpos(body):
    return [7 + body.coordinate_names.index(f"knee_angle_{side}") for side in "rl"]


def works(torque, degrees):
    """Joules given to the limb so far."""
    return np.cumsum(torque * np.gradient(np.radians(degrees))[:-1])


@pytest.mark.parametrize(("resists", "acts"), [("both", (1, 1)), ("positive", (1, 0)), ("negative", (0, 1))])
def test_a_spring_returns_the_energy_that_it_stored(task, resists, acts):
    angles = 20 + 15 * np.sin(np.linspace(0, 2 * np.pi, 401))
    torque = moved(task, angles, spring=ON_KNEE | {"stiffness": 2, "rest": 20, "resists": resists})[frame.TORQUE]
    assert torque[[100, 300]] == pytest.approx(np.multiply([-30, 30], acts))
    stored = 0.5 * 30 * np.radians(15)
    assert works(torque, angles)[[100, 200, 300, -1]] == pytest.approx(
        [-stored * acts[0], 0, -stored * acts[1], 0], abs=0.01
    )


@pytest.mark.parametrize("resists", ["both", "positive", "negative"])
@pytest.mark.parametrize("seed", range(3))
def test_a_clutch_makes_no_energy_however_the_foot_comes_and_goes(task, resists, seed):
    rng, time = np.random.default_rng(seed), np.arange(2001) * DT
    angles = 20 + sum(8 * np.sin(rng.uniform(2, 9) * time + rng.uniform(0, 7)) for _ in range(3))
    stance = np.repeat(rng.random(50) < 0.7, 40)
    spring = ON_KNEE | {"stiffness": 3, "rest": 20, "resists": resists, "engaged": "stance"}
    torque = moved(task, angles, stance, spring=spring)[frame.TORQUE]
    assert np.abs(torque).max() > 20 and not torque[~stance].any()
    assert not torque[1:][stance[1:] & ~stance[:-1]].any()
    each = np.split(torque * np.gradient(np.radians(angles))[:-1], np.flatnonzero(np.diff(stance)) + 1)
    assert max(np.cumsum(work).max() for work in each) < 0.005


def test_a_clutch_takes_up_slack_as_far_as_its_rest(task):
    angles = np.r_[np.linspace(30, 5, 50), np.linspace(5, 40, 50), 40]
    for rest, stretch in ((10, 30), (-20, 35)):
        spring = ON_KNEE | {"stiffness": 1, "rest": rest, "resists": "positive", "engaged": "stance"}
        assert moved(task, angles, spring=spring)[frame.TORQUE, -1] == pytest.approx(-stretch)


@pytest.mark.parametrize(("angle", "torques"), [(20, [1000, 0, -50, -1050]), ([15, 30], [500, 0, 0, -50])])
def test_a_lock_gives_by_a_degree_for_100_nm_and_is_free_between_its_stops(task, angle, torques):
    found = [moved(task, np.full(3, held), lock=ON_KNEE | {"angle": angle}) for held in (10, 20, 20.5, 30.5)]
    assert [rows[frame.TORQUE, -1] for rows in found] == pytest.approx(torques)


def test_a_lock_holds_the_joint_itself_while_a_spring_beside_it_acts_through_its_strap(task):
    strap, spring = ON_KNEE | {"stiffness": 6, "damping": 0.01}, ON_KNEE | {"stiffness": 3}
    rows = moved(task, np.full(100, 10.0), spring=spring, strap=strap, lock=ON_KNEE | {"angle": [0, 9.5]})
    assert rows[frame.TORQUE, -1] == pytest.approx(-20 - 50)


@pytest.mark.parametrize(("resists", "torques"), [("both", [-10, 10]), ("positive", [-10, 0]), ("negative", [0, 10])])
def test_a_damper_resists_speed(task, resists, torques):
    angles = 30 - np.abs(np.arange(-20, 21)) * 200 * DT
    found = moved(task, angles, damper=ON_KNEE | {"damping": 0.05, "resists": resists})[frame.TORQUE]
    assert found[[10, 30]] == pytest.approx(torques)


def test_a_strap_stretches_and_swallows_what_its_damper_does(task):
    turn, time, (stiffness, damping) = 2 * np.pi, np.arange(801) * DT, np.degrees([2, 0.2])
    strap, motor = ON_KNEE | {"stiffness": 2, "damping": 0.2}, ON_KNEE | {"torque": 40, "lag": 0}
    held = moved(task, 0 * time, command=10, motor=motor, strap=strap)
    assert np.degrees(held[frame.STRETCH, -1]) == pytest.approx(5) and held[frame.TORQUE] == pytest.approx(10)
    rows = moved(task, 0 * time, command=10 * np.sin(turn * time[1:]), motor=motor, strap=strap)[:, 400:]
    loss = 0.5 * damping * (turn * 10) ** 2 / (stiffness**2 + (damping * turn) ** 2)
    assert np.mean(rows[frame.TORQUE] * rows[frame.STRETCH_RATE]) == pytest.approx(loss, rel=0.05)


def test_a_spring_behind_a_strap_is_in_series_with_it(task):
    strap, spring = ON_KNEE | {"stiffness": 6, "damping": 0.01}, ON_KNEE | {"stiffness": 3}
    assert moved(task, np.full(100, 10.0), spring=spring, strap=strap)[frame.TORQUE, -1] == pytest.approx(-20)


@engines
@pytest.mark.parametrize(
    "parts",
    [
        {"damper": {"damping": 1}},
        {"spring": {"stiffness": 20}},
        {"motor": {"drive": DRIVE | {"gear_ratio": 30}, "friction": 1}, "strap": {"stiffness": 100, "damping": 2}},
        {"motor": {"torque": 9, "friction": 9}, "spring": {"stiffness": 20}, "strap": {"stiffness": 0.1, "damping": 0}},
    ],
)
def test_the_hardest_parts_bring_a_light_foot_to_rest(task, engine, parts):
    device = Device.of({kind: own | {"joint": "ankle"} for kind, own in parts.items()})
    env = WalkingEnv(replace(task, device=device, walker=replace(task.walker, engine=engine)), 1, (0,))
    physics = env.bodies.physics
    qpos, qvel, knees = np.zeros(physics.qpos.shape), np.zeros(physics.qvel.shape), knees_in_qpos(task.body)
    qpos[0, 2:4], qpos[0, knees], qvel[0, 10] = (90, 1), 0.5, 3
    physics.reset(np.array([0]), qpos, qvel, np.array([False]))
    speeds = [env.step() or abs(physics.qvel[0, 10]) for _ in range(400)]
    assert max(speeds) < 6 and max(speeds[-20:]) < 0.3


@pytest.mark.parametrize(("speed", "torque"), [(0, 20), (5, 20), (15, 8), (20, 0), (-30, 20)])
def test_a_drive_is_limited_by_its_current_and_then_by_its_voltage(task, speed, torque):
    """At 15 rad/s the motor makes 15 V, which leaves 5 V for 10 A, and so 0.8 Nm an ampere."""
    angles, motor = np.degrees(speed) * DT * np.arange(4), ON_KNEE | {"drive": DRIVE, "lag": 0}
    assert moved(task, angles, command=20, motor=motor)[frame.TORQUE, -1] == pytest.approx(torque)
    device = Device.of({"motor": motor})
    assert device.motor[0].limits == pytest.approx((-20, 20))
    assert fit_hardware(task.body, [device]).inertia[KNEE] == pytest.approx(0.02)


@pytest.mark.parametrize(
    ("changes", "rpm", "torque"),
    [([], 0, 22), ([], 200, 22), ([], 390, 9), ([], 540, 0), (["motor.drive.gear_ratio=18"], 195, 17.41)],
)
@pytest.mark.parametrize("name", ["hip_belt", "hip_abduction", "hip_knee_ak80"])
def test_the_ak80_9_meets_its_data_sheets_rated_point(task, name, changes, rpm, torque):
    """It gives 9 Nm at 390 rpm, and so behind twice the gear, 18 Nm at 195, less that gear's further loss.

    That leaves 0.9 to the power of ln 2 / ln 9, which is 0.967. Its peak is 22 Nm.
    """
    drive = worn(device=name, changes=changes).motor[-1].drive
    motor = ON_KNEE | {"drive": as_table(drive), "lag": 0}
    given = moved(task, 6 * rpm * DT * np.arange(4), command=22, motor=motor)[frame.MOTOR_TORQUE, -1]
    assert given == pytest.approx(torque, abs=0.01)
    described = {"limits": (-22, 22), "stall_torque": drive.stall_torque, "drive": as_table(drive)}
    drawn = envelope(described | {"no_load_speed": np.degrees(drive.no_load_speed)}, np.array([6 * rpm]))[1]
    assert drawn == pytest.approx([torque], abs=0.01)


def test_electrical_power_is_mechanical_power_plus_losses():
    drive = Drive(**DRIVE)
    # Driving with 8 Nm at 5 rad/s takes 10 A: 40 W out, 10 W in the gear, 50 W in the winding.
    assert (drive.current(8, 5), drive.heat(8, 5), drive.electrical_power(8, 5)) == pytest.approx((10, 50, 100))
    # Braking takes 6.4 A: 40 W in, 8 W in the gear, 20.48 W in the winding.
    assert drive.electrical_power(-8, 5) == pytest.approx(-40 + 8 + 20.48)
    sized = analysis.size_motor([8, -8], np.degrees([5, 5]), drive)
    assert sized["heat_percent_of_rating"] == pytest.approx(100 * (50 + 20.48) / 2 / 50)
    assert (sized["electrical_power_w"], sized["battery_kg_an_hour"]) == pytest.approx((50, 50 / 150))


@pytest.mark.slow
@engines
@pytest.mark.parametrize("share", [0.1, 0.9])
def test_a_placed_mass_adds_its_own_moment_of_inertia(task, engine, share):
    """Against MuJoCo, with the same mass as a body of its own."""
    device = Device.of({"mass": {"shank_r": 3}, "place": {"shank": share}})
    twin = Twin(
        task.body, 1, replace(task.walker, engine=engine), fit_hardware(task.body, [device], {"thigh_r": 1}), 1, False
    )
    twin.configure(np.array([0]), np.ones(1), np.zeros(1))
    twin.muscles.configure(np.array([0]), 0.0, 1.0, 0.0)
    spec = mujoco.MjSpec.from_string(task.body.skeleton)
    spec.body("shank_r").add_body(pos=share * spec.body("foot_r").pos, mass=3, inertia=[1e-9] * 3, ipos=[0, 0, 0])
    model = spec.compile()
    thigh, data, inverse = model.body("thigh_r"), mujoco.MjData(model), np.zeros((1, model.nv))
    thigh.inertia, thigh.mass = thigh.inertia * (1 + 1 / thigh.mass), thigh.mass + 1
    data.qpos[2], data.qpos[knees_in_qpos(task.body)] = 9, 0.5
    mujoco.mj_forward(model, data)
    mujoco.mj_solveM(model, data, inverse, 10 * np.eye(model.nv)[[6 + KNEE]])
    speeds, joints = [], len(task.body.coordinates)
    for torque in (10, 0):
        twin.reset(np.array([0]), data.qpos[None], np.zeros((1, model.nv)), np.array([False]))
        twin.step(np.zeros((1, joints)), torque * np.eye(joints)[[KNEE]], np.zeros((1, 3)))
        speeds.append(twin.qvel[0].copy())
    assert (speeds[0] - speeds[1]) / DT == pytest.approx(inverse[0], rel=1e-3, abs=2e-3)


def test_a_controller_sees_the_devices_sensors_and_no_others(task):
    sensors = ["sensors.encoders=ankle_l", 'sensors.imus=["torso", "foot_l"]', "sensors.foot_switches=true"]
    flags = replace(task.agent, changes=sensors, delay=0, frames=1)
    env = WalkingEnv(replace(task, device=worn(flags), agent=flags), 1, (0,))
    env.advance()
    spec, physics = env.spec("exo"), env.bodies.physics
    seen = dict(zip(spec.inputs, env.observe("exo")[0][0] / spec.scales, strict=True))
    data = mujoco.MjData(model := mujoco.MjModel.from_xml_string(task.body.skeleton))
    data.qpos, data.qvel = physics.qpos[0], physics.qvel[0]
    mujoco.mj_forward(model, data)
    ankle = data.joint("ankle_angle_l")
    expected = {"angle.ankle_angle_l": ankle.qpos[0], "speed.ankle_angle_l": ankle.qvel[0]}
    for segment, side in (("torso", ""), ("foot", "_l")):
        axes, spin = data.body(segment + side).xmat.reshape(3, 3), data.body(segment + side).cvel[:3]
        expected |= {f"{segment}_up.{axis}{side}": x for axis, x in zip("xy", axes[2], strict=False)}
        expected |= {
            f"{segment}_gyroscope.{a}{side}": x for a, x in zip(("roll", "pitch", "yaw"), spin @ axes, strict=True)
        }
    expected |= dict(zip(("contact.foot_r", "contact.foot_l"), 1.0 * (env.state().foot_heights[0] < 0), strict=True))
    sensed = {name.removeprefix("frame0."): x for name, x in seen.items() if name.startswith("frame0.")}
    assert sensed == pytest.approx(expected, abs=1e-5) and len(seen) == len(sensed) + 5
