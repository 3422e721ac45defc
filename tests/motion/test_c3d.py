"""Files written here. test_public_files.py holds a real one against Vicon's own text export of it."""

import ezc3d
import numpy as np
import pytest

from exo.config.motion import Hints
from exo.errors import ExoError
from exo.motion.reading.formats import read_motion

JOINTS = {"Hip": "hip_flexion", "Knee": "knee_angle", "Ankle": "ankle_angle"}


def write_c3d(path, walk, subjects=("",), unit="mm"):
    points = {"RKNE": walk.time * 900, "PELO": walk.time * 1200}
    for subject in subjects:
        points |= {f"{subject}{s.upper()}{j}Angles": walk[f"{name}_{s}"] for s in "rl" for j, name in JOINTS.items()}
    stored = ezc3d.c3d()
    for name, value in (("RATE", [50]), ("UNITS", [unit]), ("LABELS", list(points))):
        stored["parameters"]["POINT"][name]["value"] = value
    data = np.zeros((4, len(points), len(walk)))
    data[0], data[2, 1] = list(points.values()), 950
    stored["data"]["points"] = data
    stored.write(str(path))
    return path


@pytest.mark.parametrize(("unit", "metres"), [("mm", 0.001), ("cm", 0.01)])
def test_the_unit_of_length_scales_the_pelvis_and_not_the_angles(unit, metres, walk, tmp_path, assert_reads_as):
    motion = read_motion(write_c3d(tmp_path / "walk.c3d", walk, unit=unit))
    assert_reads_as(motion, walk)
    np.testing.assert_allclose(motion.position[-1], np.array([3000, 0, 950]) * metres, atol=1e-4)


def test_two_people_need_a_choice(walk, tmp_path, assert_reads_as):
    path = write_c3d(tmp_path / "pair.c3d", walk, subjects=("Ann:", "Bo:"))
    with pytest.raises(ExoError, match="Ann, Bo"):
        read_motion(path)
    assert_reads_as(read_motion(path, Hints(subject="Bo")), walk)


@pytest.mark.slow
def test_a_trial_that_is_longer_than_its_header_can_count_is_refused_and_not_cut_short(walk, tmp_path):
    long_walk = walk.iloc[np.arange(70_000) % 2].reset_index(drop=True)
    with pytest.raises(ExoError, match="only as far as frame 65,535"):
        read_motion(write_c3d(tmp_path / "long.c3d", long_walk), Hints(units="degrees"))


def test_markers_alone_are_no_motion(walk, tmp_path):
    with pytest.raises(ExoError, match="markers, with no joint angles"):
        read_motion(write_c3d(tmp_path / "markers.c3d", walk, subjects=()))


@pytest.mark.parametrize("kept", [100, 700, 9000])
def test_a_file_cut_short(kept, walk, tmp_path):
    path = write_c3d(tmp_path / "walk.c3d", walk)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ExoError, match="cut short"):
        read_motion(path)


@pytest.mark.slow
def test_a_damaged_header_is_read_or_refused(walk, tmp_path):
    path = write_c3d(tmp_path / "walk.c3d", walk[:20])
    whole, random, refused = np.frombuffer(path.read_bytes(), np.uint8), np.random.default_rng(0), 0
    for _ in range(16):
        damaged = whole.copy()
        damaged[random.integers(1300, size=12)] = random.integers(256, size=12)
        path.write_bytes(damaged.tobytes())
        try:
            assert np.isfinite(list(read_motion(path).angles.values())).all()
        except ExoError:
            refused += 1
    assert 0 < refused < 16
