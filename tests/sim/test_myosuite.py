"""The full MyoLeg as a back end: against Newton, and against the twin on the same inputs."""

from dataclasses import replace

import numpy as np
import pytest
from tiny import whole, worn

from exo.body.like_myoleg import like_myoleg
from exo.config import ExoConfig
from exo.device.hardware import fit_hardware
from exo.errors import ExoError
from exo.motion.rotation import from_pelvis_angles
from exo.setup.models import load_model
from exo.sim.kernels import layout
from exo.sim.myosuite import MyoSuite
from exo.sim.twin import Twin

IDS = np.arange(2)
POSE = np.radians([20, 3, -5, 30, 5, -5, -3, 5, 15, -8])


def started(backend, body, device=None, height=2.0, pose=POSE, pelvis=(0.1, -0.1, 0.5), spin=(0.3, -0.5, 0.4)):
    physics = backend(body, 2, whole().walker, fit_hardware(body, [worn(device)] if device else []), 1, True)
    physics.configure(IDS, np.ones(2), np.zeros(2))
    qpos = np.r_[0, 0, height, from_pelvis_angles(np.array(pelvis)), pose]
    physics.reset(IDS, np.tile(qpos, (2, 1)), np.tile(np.r_[0, 0, 0, spin, 0 * pose], (2, 1)), np.full(2, height < 1))
    return physics


def servo(physics, goal, steps, device_torque=0.0):
    for _ in range(steps):
        wanted = 80 * (goal - physics.qpos[:, 7:]) - np.tile([6, 6, 1, 3, 0.3], 2) * physics.qvel[:, 6:]
        physics.step(wanted, np.zeros((2, 10)) + device_torque, np.zeros((2, 3)))


def test_in_flight_it_moves_as_the_twin_does(rigid_tendons):
    full, twin = (started(backend, rigid_tendons, ExoConfig()) for backend in (MyoSuite, Twin))
    np.testing.assert_allclose(full.qpos, twin.qpos, atol=1e-9)
    np.testing.assert_allclose(full.qvel, twin.qvel, atol=1e-9)
    np.testing.assert_allclose(full.feet[..., :3], twin.feet[..., :3], atol=0.01)
    for physics in (full, twin):
        servo(physics, POSE + np.radians([15, 5, 5, 20, -10, 20, -5, 0, 15, 10]), 80, 10 * np.eye(10)[8])
    np.testing.assert_allclose(full.qpos[:, 7:], twin.qpos[:, 7:], atol=np.radians(2))
    np.testing.assert_allclose(full.qpos[:, :7], twin.qpos[:, :7], atol=0.015)
    np.testing.assert_allclose(full.muscle_torque[:, 8], twin.muscle_torque[:, 8], atol=1)  # holding against the motor


def test_the_floor_bears_the_weight_of_body_and_device(rigid_tendons):
    physics = started(MyoSuite, rigid_tendons, ExoConfig(mass=10), 0.9, 0 * POSE, (0, 0, 0), (0, 0, 0))
    np.testing.assert_allclose(physics.feet[..., 3], 0, atol=1e-6)
    vertical = []
    for _ in range(60):
        servo(physics, 0 * POSE, 1)
        vertical.append(physics.loads().ground_force[0, :, 2].sum())
    assert np.mean(vertical) == pytest.approx(9.81 * (physics.body_mass + 10), rel=0.03)
    loads = physics.loads()
    assert np.abs(loads.centre_of_pressure - loads.ankles[..., :2]).max() < 0.1


def test_the_stand_ins_soles_are_where_myolegs_are():
    body = load_model("benjasim_rigid").body
    full, usual, like = (started(*pair) for pair in ((MyoSuite, body), (Twin, body), (Twin, like_myoleg(body))))
    gaps = []
    for ankle in np.radians([-40, -15, 0, 25]):
        qpos = np.tile(np.r_[0, 0, 2, 1, 0, 0, 0, np.tile([0, 0, 0, 0, ankle], 2)], (2, 1))
        for physics in (full, usual, like):
            physics.reset(IDS, qpos, np.zeros((2, 16)), np.zeros(2, bool))
        gaps.append([np.abs(twin.feet[..., 3] - full.feet[..., 3]).max() for twin in (like, usual)])
    nearer, farther = np.max(gaps, 0)
    assert nearer < 0.008 < farther, gaps


def test_knobs_reach_mujocos_muscles(rigid_tendons):
    physics, model = started(MyoSuite, rigid_tendons), load_model("benjasim_rigid").weakened({"knee_extensors_l": 0})
    physics.muscles.configure(IDS[1:], **model.knobs)
    servo(physics, 0 * POSE, 5)
    healthy, weak = physics.muscles.read(layout.FORCE)[:, model.knobs["f0"] == 0]
    assert healthy.sum() > 100
    assert not weak.any()


def test_another_body_is_refused(rigid_tendons):
    subject = replace(rigid_tendons, name="subject", credit="Derived from the OpenSim model subject.")
    with pytest.raises(ExoError, match="only for benjasim"):
        started(MyoSuite, subject)
    with pytest.raises(ExoError, match="only for benjasim"):
        like_myoleg(subject)
