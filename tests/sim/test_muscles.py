"""The muscle kernel against MuJoCo's muscle, a least-squares solver and sums on paper."""

import os
import subprocess
import sys

import mujoco
import numpy as np
import pytest
from scipy.optimize import brentq, lsq_linear

from exo.body.body import Body, Coordinate, Muscle
from exo.body.paths import MusclePath
from exo.setup.models import load_model
from exo.sim.kernels import layout
from exo.sim.kernels.recruitment import MOMENT_ERROR_PER_EFFORT
from exo.sim.muscles import Muscles

STEP = 0.005
F0, OPTIMAL, SLACK, ARM = 1000.0, 0.1, 0.2, 0.05
CURVES = (0.5, 1.6, 10.0, 1.3, 1.4)
ONE = np.arange(1)


def pulley(count=1, tendon_stretch=0.0, step=STEP):
    """One muscle round a pulley, at its optimal length when the angle is 0."""
    path = MusclePath(["knee"], [[0], [1]], [SLACK + OPTIMAL, -2 * ARM])
    muscle = Muscle("flexor", (), path, F0, OPTIMAL, SLACK, *CURVES, tendon_stretch)
    return Muscles(Body("pulley", "", "", (Coordinate("knee", -2, 2),), (muscle,)), count, step)


def mujoco_force(fibre, speed, activation):
    shared = np.array([0, 2 * OPTIMAL]), 1.0, np.array([0, 2, F0, 1, *CURVES])
    return -activation * mujoco.mju_muscleGain(fibre, speed, *shared) - mujoco.mju_muscleBias(fibre, *shared)


def hold(muscles, activation):
    for field in (layout.ACTIVATION, layout.EXCITATION):
        muscles.write(field, np.arange(muscles.count), activation)


def advance(muscles, angle, speed=0.0):
    muscles.measure(np.reshape(angle, (-1, 1)), np.reshape(speed, (-1, 1)))
    muscles.contract()
    return muscles.read(layout.FORCE)[:, 0]


def gait_states(count, seed):
    rng = np.random.default_rng(seed)
    low, high = np.radians(np.tile([[-20, -10, -10, 0, -25], [40, 10, 10, 70, 20]], 2))
    angles = rng.uniform(low, high, (count, 10))
    return angles, rng.normal(0, 1.5, angles.shape), rng.normal(0, 1, angles.shape) * np.tile([30, 25, 5, 30, 25], 2)


def test_curves_are_mujocos_even_past_the_fitted_range():
    rng = np.random.default_rng(0)
    angles, speeds, activation = rng.uniform([-3, -30, 0], [1.5, 30, 1], (500, 3)).T
    muscles = pulley(500)
    hold(muscles, activation[:, None])
    expected = np.array(list(map(mujoco_force, OPTIMAL - ARM * angles, -ARM * speeds, activation)))
    np.testing.assert_allclose(advance(muscles, angles, speeds), expected, atol=0.02)
    np.testing.assert_allclose(muscles.torque[:, 0], ARM * expected, atol=0.002)


def test_damping_is_the_slope_of_moment_against_speed():
    muscles, speeds = pulley(4), np.array([-4, -1, 1, 8.0])
    hold(muscles, 0.6)
    faster, slower = (ARM * advance(muscles, 0 * speeds, speeds + nudge) for nudge in (0.1, -0.1))
    advance(muscles, 0 * speeds, speeds)
    np.testing.assert_allclose(muscles.damping[:, 0], (slower - faster) / 0.2, rtol=0.01)


@pytest.mark.parametrize(("start", "excitation", "time_constant"), [(0.0, 1.0, 0.01), (1.0, 0.0, 0.04)])
@pytest.mark.parametrize("slowing", [1.0, 3.0])
def test_activation_closes_on_excitation_exponentially(start, excitation, time_constant, slowing):
    muscles = pulley()
    muscles.configure(ONE, 1.0, slowing, 0.0)
    muscles.write(layout.ACTIVATION, ONE, start)
    muscles.write(layout.EXCITATION, ONE, excitation)
    for _ in range(4):
        advance(muscles, 0.0)
    expected = excitation + (start - excitation) * np.exp(-4 * STEP / (time_constant * slowing))
    assert muscles.read(layout.ACTIVATION)[0, 0] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("angle", [-0.9, -0.3, 0.0, 0.4])
@pytest.mark.parametrize("activation", [0.2, 1.0])
def test_an_elastic_tendon_settles_where_it_and_the_fibre_pull_equally(angle, activation):
    muscles, stretch = pulley(tendon_stretch=0.01), 0.01
    hold(muscles, activation)
    forces = [advance(muscles, angle)[0] for _ in range(200)]
    balanced = brentq(lambda f: mujoco_force(OPTIMAL - ARM * angle - stretch * f / F0, 0, activation) - f, 0, 3 * F0)
    assert forces[-1] == pytest.approx(balanced, rel=1e-3)
    assert muscles.read(layout.STRETCH)[0, 0] == pytest.approx(stretch * balanced / F0, rel=1e-3)


def test_an_elastic_tendon_follows_the_equation_of_fibre_and_spring_in_series():
    stretch, activation, fine = 0.012, 0.5, 10

    def angle(time):
        return 0.3 * np.sin(2 * np.pi * time)

    tendon, exact = 0.0, []
    for time in np.arange(0, 1, STEP / fine):
        fibre, force = OPTIMAL - ARM * angle(time) - tendon, F0 * tendon / stretch
        speed = brentq(lambda v, fibre=fibre, force=force: mujoco_force(fibre, v, activation) - force - 1e-6, -1, 1)
        tendon -= ARM * (angle(time + STEP / fine) - angle(time)) + speed * STEP / fine
        exact.append(force)
    muscles = pulley(tendon_stretch=stretch)
    hold(muscles, activation)
    ours = [advance(muscles, angle(t), 0.6 * np.pi * np.cos(2 * np.pi * t))[0] for t in np.arange(0, 1, STEP)]
    settled = slice(20, None)
    np.testing.assert_allclose(ours[settled], exact[fine - 1 :: fine][settled], atol=0.01 * F0)


def least_effort(muscles, wanted):
    """Excitations by SciPy's bounded least squares: Σ weight × u² + Σ (moment error)² / MOMENT_ERROR_PER_EFFORT."""
    arms, strength = muscles.paths()[1], muscles.read(layout.STRENGTH)[:, None]
    active, passive = (arms * strength * muscles.read(field)[:, None] for field in (layout.GAIN, layout.PASSIVE))
    weights = np.diag(muscles.anatomy.inverse_weight.astype(float) ** -0.5)
    scale = MOMENT_ERROR_PER_EFFORT**-0.5
    return np.array(
        [
            lsq_linear(
                np.vstack([scale * made, weights]), np.r_[scale * unmet, np.zeros(len(weights))], (0, 1), "bvls"
            ).x
            for made, unmet in zip(active, wanted - passive.sum(2), strict=True)
        ]
    )


@pytest.mark.parametrize(("f0", "volume_weight"), [(1.0, 0.0), (1.0, 1.0), (0.1, 0.5)], ids=["plain", "volume", "weak"])
def test_recruitment_converges_on_the_least_effort(f0, volume_weight):
    angles, speeds, wanted = gait_states(24, seed=1)
    muscles = Muscles(load_model("benjasim_rigid").body, 24, STEP, volume_weight)
    muscles.configure(np.arange(24), f0, 1.0, 0.0)
    muscles.measure(angles, speeds)
    for _ in range(40):
        muscles.recruit(wanted)
    np.testing.assert_allclose(muscles.read(layout.EXCITATION), least_effort(muscles, wanted), atol=0.005)


@pytest.mark.parametrize("f0", [1.0, 0.3])
def test_one_recruitment_a_step_keeps_up_with_a_changing_demand(f0):
    muscles, errors = Muscles(load_model("benjasim_rigid").body, 4, STEP, 0.5), []
    muscles.configure(np.arange(4), f0, 1.0, 0.0)
    first, last = np.array(gait_states(4, seed=2)), np.array(gait_states(4, seed=3))
    for tick in range(40):  # a wholly new state and demand within 0.2 s
        angles, speeds, wanted = first + (last - first) * tick / 40
        muscles.drive(angles, speeds, wanted)
        if tick >= 10 and tick % 3 == 0:
            errors.append(muscles.read(layout.EXCITATION) - least_effort(muscles, wanted))
    assert np.sqrt(np.mean(np.square(errors))) < 0.01


def test_a_muscle_at_zero_makes_no_force_and_is_never_recruited():
    model = load_model("benjasim_rigid").weakened({"knee_extensors_l": 0})
    muscles, gone = Muscles(model.body, 16, STEP), model.knobs["f0"] == 0
    muscles.configure(np.arange(16), **model.knobs)
    angles, speeds, wanted = gait_states(16, seed=4)
    angles[:, 8], wanted[:, 8] = 2.0, -80  # stretched, and asked for
    for _ in range(10):
        muscles.drive(angles, speeds, wanted)
    assert gone.sum() == 4
    assert muscles.read(layout.PASSIVE)[:, gone].any()
    assert not muscles.read(layout.FORCE)[:, gone].any()
    assert not muscles.read(layout.ACTIVATION)[:, gone].any()


def test_a_body_is_unaffected_by_its_batch_and_its_past():
    body, states = load_model("benjasim_rigid").body, gait_states(150, seed=5)
    batch, alone = Muscles(body, 150, STEP), Muscles(body, 1, STEP)
    batch.drive(*gait_states(150, seed=6))
    batch.reset(np.array([140]))
    for _ in range(5):
        batch.drive(*states)
        alone.drive(*(values[140:141] for values in states))
    np.testing.assert_allclose(batch.torque[140], alone.torque[0], atol=0.01)


@pytest.mark.slow
def test_a_kernel_rounds_alike_when_just_compiled_and_from_the_cache(tmp_path):
    """Or a first run could not be repeated, nor resumed exactly."""
    script = """
import numpy as np
from exo.setup.models import load_model
from exo.sim.muscles import Muscles
muscles, rng = Muscles(load_model("benjasim_rigid").body, 64, 0.005), np.random.default_rng(0)
for _ in range(5):
    muscles.drive(*rng.normal(size=(3, 64, 10)) * [[[0.3]], [[2]], [[30]]])
print(muscles.torque.tolist())
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (subprocess.check_output([sys.executable, "-c", script], env=environment) for _ in range(2))
    assert list(tmp_path.rglob("*.nbc")) and first == second
