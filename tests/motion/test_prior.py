"""The built-in walk on slopes, posed by MuJoCo, and its file."""

import json

import mujoco
import numpy as np
import pytest

from exo.body.presets import benjasim_body
from exo.motion.prior import walking_prior
from exo.motion.reference import Reference
from exo.sim.physics import gravity_on

BODY = benjasim_body()
MODEL = mujoco.MjModel.from_xml_string(BODY.skeleton)


@pytest.fixture(scope="module")
def prior():
    return walking_prior(BODY)


def posed(prior, phase, gait, slope_deg):
    frames = prior.at(np.array([phase * prior.duration]), gait=np.array([gait]), slope_deg=np.array([slope_deg]))
    data = mujoco.MjData(MODEL)
    data.qpos[:] = np.hstack([frames.position, frames.orientation, frames.angles])[0]
    mujoco.mj_kinematics(MODEL, data)
    return data


def pitch_deg(data, segment, up):
    """How far the segment's forward axis points above the plane that is square to `up`."""
    return np.degrees(np.arcsin(data.body(segment).xmat.reshape(3, 3)[:, 0] @ up / np.linalg.norm(up)))


@pytest.mark.parametrize("gait", [0, 3, 5.5, 7])
@pytest.mark.parametrize("slope_deg", [-6, -2, 3, 6, 9])
def test_the_trunk_is_as_upright_against_gravity_as_it_is_on_the_level(prior, gait, slope_deg):
    up = -gravity_on(np.radians([slope_deg]))[0]
    for phase in (0, 0.2, 0.4):
        on_the_level = pitch_deg(posed(prior, phase, gait, 0), "torso", [0, 0, 1])
        on_the_slope = pitch_deg(posed(prior, phase, gait, slope_deg), "torso", up)
        assert abs(on_the_level) < 8 and on_the_slope == pytest.approx(on_the_level, abs=0.2)


@pytest.mark.parametrize("gait", [0, 3, 5.5, 7])
@pytest.mark.parametrize("slope_deg", [-6, 0, 3, 6])
def test_the_foot_in_mid_stance_is_nearly_flat_and_on_the_floor(prior, gait, slope_deg):
    for side, start in (("r", 0), ("l", 0.5)):
        for phase in (0.15, 0.2, 0.3):
            data = posed(prior, start + phase, gait, slope_deg)
            spheres = [f"sole{index}_{side}" for index in range(3)]
            lowest = min(data.geom(name).xpos[2] - MODEL.geom(name).size[0] for name in spheres)
            assert abs(pitch_deg(data, f"foot_{side}", [0, 0, 1])) < 8 and abs(lowest) < 0.015


def test_a_stride_is_as_long_on_a_slope(prior):
    ends = prior.at(np.full(3, 3 * prior.duration), gait=np.full(3, 4.0), slope_deg=np.array([-4.0, 0, 6]))
    np.testing.assert_allclose(ends.position[:, 0], 3 * 4 * 0.25)


def test_it_is_stored_whole(prior, tmp_path):
    prior.save(tmp_path / "reference.json")
    stored = Reference.load(tmp_path / "reference.json")
    assert len(prior.hills) == 2 and prior.moments.any() and prior.least_cadence and prior.closing_m_s
    for name, value in vars(stored).items():
        if name not in ("frames", "gaits", "hills"):
            np.testing.assert_array_equal(value, getattr(prior, name))
    np.testing.assert_equal(vars(stored.frames), vars(prior.frames))
    np.testing.assert_array_equal(*(one.table_of(*vars(prior.frames)) for one in (stored, prior)))


def test_the_former_bodys_prior_has_one_ground_and_loads_from_a_file_of_format_2(tmp_path):
    former, path = walking_prior(benjasim_body("former")), tmp_path / "reference.json"
    former.save(path)
    of_format_2 = {key: json.loads(path.read_text())[key] for key in ("duration", "cyclic", "size", "frames", "gaits")}
    path.write_text(json.dumps(of_format_2 | {"format": 2}))
    times = np.array([0.3, 0.9])
    for reference in (former, Reference.load(path)):
        assert (reference.hills, reference.moments, reference.closing_m_s) == ((), None, 0)
        np.testing.assert_array_equal(
            reference.at(times, slope_deg=np.array([6.0, -6])).angles, former.at(times).angles
        )
