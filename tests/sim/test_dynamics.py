"""The training kernel against MuJoCo, on the same skeleton."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest
from tiny import RIGID, walking, whole

from exo.device.hardware import fit_hardware
from exo.errors import ExoError
from exo.setup.models import load_model
from exo.sim.skeletons import KernelSkeletons, MujocoSkeletons
from exo.sim.twin import Twin
from exo.training.envs import mean_rewards

COUNT = 37  # more than two blocks, and the last one not full
EVERYONE = np.arange(COUNT)


def both(pose=None, height=2.0, gravity=(0, 0, -9.81), heavier=0.0, threads=1):
    model, rng = mujoco.MjModel.from_xml_string(load_model("benjasim_rigid").body.skeleton), np.random.default_rng(0)
    qpos = np.tile(model.qpos0, (COUNT, 1))
    qpos[:, 3:7] += rng.normal(0, 0.05 if height <= 0 else 1, (COUNT, 4))
    qpos[:, 3:7] /= np.linalg.norm(qpos[:, 3:7], axis=1, keepdims=True)
    qpos[:, 7:] = np.tile([0.3, -0.25, 0, 0.6, 0], 2) + rng.normal(0, 0.05, (COUNT, 10))
    for index, angle in (pose or {}).items():
        qpos[:, 7 + index] = angle
    qvel, applied = rng.normal(0, 0.3, (COUNT, model.nv)), rng.normal(0, 3, (COUNT, model.nv))
    scale, armature = 1 + heavier * rng.random((COUNT, model.nbody - 1)), rng.uniform(0.01, 0.05, (COUNT, 10))
    engines = MujocoSkeletons(model, COUNT, threads), KernelSkeletons(model, COUNT)
    for engine in engines:
        engine.configure(EVERYONE, scale, np.tile(gravity, (COUNT, 1)))
        engine.place(EVERYONE, qpos, qvel)
        engine.qpos[:, 2] += height - engine.feet[..., 3].min(1)
        engine.applied[:], engine.armature[:, 6:] = applied, armature
    return engines


def accelerations(engines):
    before = engines[0].qvel.copy()
    for engine in engines:
        engine.step()
    return [(engine.qvel - before) / 0.005 for engine in engines]


@pytest.mark.parametrize("threads", [1, 2])
def test_flight_follows_mujoco_with_any_masses_gravity_and_armature(threads):
    judge, kernel = both(gravity=(-1, 0.5, -9), heavier=0.5, threads=threads)
    for _ in range(10):
        judge.step(), kernel.step()
    np.testing.assert_allclose(kernel.qpos, judge.qpos, atol=1e-5)
    np.testing.assert_allclose(kernel.qvel, judge.qvel, atol=1e-3)
    np.testing.assert_allclose(kernel.feet, judge.feet, atol=1e-5)


@pytest.mark.parametrize(
    "touching",
    [
        {"height": -0.004},
        {"height": -0.011},
        {"pose": {3: -0.02, 8: 2.47}},
        {"pose": {0: 0.3, 1: 0.08, 2: 0.3, 3: 0.3, 5: 0.3, 6: 0.05, 7: 0.1, 8: 0.3}},
    ],
    ids=["sole grazing", "sole loaded", "joint limits", "shoes"],
)
def test_constraints_give_mujocos_accelerations(touching):
    engines = both(**touching)
    model, data = engines[0]._model, mujoco.MjData(engines[0]._model)
    data.qpos[:] = engines[0].qpos[0]
    mujoco.mj_forward(model, data)
    assert data.nefc > 0
    judged, ours = accelerations(engines)
    assert np.abs(ours - judged).max() < 0.02 * np.abs(judged).max()


def test_the_bundled_walker_earns_the_same_on_either_engine():
    rewards = [mean_rewards(walking(RIGID, count=16, measured=measured), 3.0).mean() for measured in (True, False)]
    assert rewards[0] > 0.7
    assert rewards[1] == pytest.approx(rewards[0], rel=0.01)


KNEE, FLOOR = '<joint name="knee_angle_l"', '<pair geom1="floor" geom2="sole0_l"'
SOLE = '<geom name="sole2_l" size="0.0596" pos="0.135036 -0.0168745 -0.00225549" />'


def edited(old, new):
    body = load_model("benjasim_rigid").body
    assert body.skeleton.count(old) == 1
    return replace(body, skeleton=body.skeleton.replace(old, new))


def twin(body, engine="kernel", measured=False):
    return Twin(body, 1, whole({"walker.engine": engine}).walker, fit_hardware(body), 1, measured)


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        (KNEE, f'{KNEE} stiffness="5"', "joint stiffness"),
        (KNEE, f'{KNEE} frictionloss="1"', "joint friction"),
        (KNEE, f'{KNEE} ref="0.2"', "ref angle"),
        (KNEE, f'{KNEE} limited="false"', "no range"),
        (KNEE, f'{KNEE} margin="0.1"', "margin on a joint"),
        (KNEE, f'{KNEE} solreflimit="0.1 1"', "joint limits of unlike"),
        (KNEE, f'{KNEE} type="slide"', "hinges"),
        (KNEE, f'{KNEE} pos="0 0 0.01"', "away from"),
        (SOLE, f'<body name="toes_l">{SOLE}</body>', "a welded segment"),
        (
            SOLE,
            f'<body name="toes_l"><geom size="0.01"/><body name="tip_l">{SOLE}</body></body>',
            "soles on other links",
        ),
        (SOLE, SOLE.replace('size="0.0596"', 'type="box" size="0.05 0.05 0.05"'), "not spheres"),
        (FLOOR, f'{FLOOR} friction="0.3 0.3"', "unlike frictions"),
        (FLOOR, f'{FLOOR} solref="0.1 1"', "contacts of unlike"),
        (FLOOR, f'{FLOOR} margin="0.01"', "contact margin"),
        (FLOOR, f'{FLOOR} condim="6"', "other contacts"),
        (FLOOR, f'<pair geom1="floor" geom2="shoe_l" />{FLOOR}', "other contacts"),
        ('contype="0" conaffinity="0"', "", "other contacts"),
        ('type="plane"', 'type="plane" euler="0 0.1 0"', "level plane"),
        ('name="thigh_l"', 'name="thigh_l" gravcomp="1"', "gravity compensation"),
        ("<contact>", '<tendon><fixed><joint joint="knee_angle_l" coef="1"/></fixed></tendon><contact>', "tendons"),
        ("<contact>", '<equality><joint joint1="knee_angle_l"/></equality><contact>', "equality"),
        ("<option ", '<option viscosity="1" ', "fluid"),
        ("<option ", '<option cone="elliptic" ', "friction model"),
        ("<option ", '<option integrator="implicitfast" ', "implicit"),
        ("<flag ", '<flag limit="disable" ', "by a flag"),
    ],
)
def test_physics_that_the_kernel_lacks_is_refused_by_name(old, new, name):
    with pytest.raises(ExoError, match=f"{name}.*--walker.engine mujoco"):
        twin(edited(old, new))


def test_on_mujoco_a_joints_spring_acts_and_is_recorded_as_passive():
    speeds, torques = [], []
    for stiffness in (0, 5):
        physics = twin(edited(KNEE, f'{KNEE} stiffness="{stiffness}"'), "mujoco", measured=True)
        physics.reset(
            np.array([0]), np.array([[0, 0, 9, 1, 0, 0, 0, *[0, 0, 0, 0.8, 0] * 2]]), np.zeros((1, 16)), False
        )
        physics.step(np.zeros((1, 10)), np.zeros((1, 10)), np.zeros((1, 3)))
        loads = physics.loads()
        speeds.append(physics.qvel[0, 14])
        torques.append(loads.passive_torque[0, 8] + 0.01 * loads.acceleration[0, 8])  # less the armature's
    assert speeds[1] < speeds[0] and torques == pytest.approx([0, -5 * 0.8], abs=1e-6)
