"""Real files, against figures that were measured on them apart from this code."""

import numpy as np
import pytest

from exo.config.motion import Hints
from exo.errors import ExoError
from exo.motion.preparing.retarget import prepare_motion, recorded_speed
from exo.motion.preparing.stride import find_stride
from exo.motion.reading.formats import read_motion

# Peak knee flexion right and left, stride, speed, and whether it leaves the floor.
FILES = {
    "overground_walk/coordinates.sto": (72.2, 72.6, 1.14, 1.24, False),
    "motions/subject01_walk1_ik.mot": (69.5, 71.8, 1.22, None, False),
    "motions/normal_gait.mot": (58.2, 58.2, 1.0, None, False),
    "motions/crouch_gait.mot": (68.8, 82.0, 1.0, None, False),
    "motions/referenceCoordinates.sto": (14.9, 44.6, 0.94, 1.33, False),
    "motions/running_solution_full_stride.sto": (93.9, 93.9, 0.67, 2.67, True),
    "motions/subject02_running_arms_ik.mot": (111.5, 103.3, 0.69, None, True),
    "bvh/mass_walk.bvh": (62, 65, 1.09, 1.24, False),
    "bvh/mass_run.bvh": (123, 118, 0.565, 5.4, True),  # twice the time from one knee's peak to the other's
    "bvh/mass_kick.bvh": (126, 50, None, None, False),
    "bvh/mass_dance.bvh": (92, 78, None, None, False),
    "bvh/mass_backflip.bvh": (133, 139, None, None, True),
    "bvh/cmu_12_01_walk.bvh": (77, 76, 1.29, 0.89, False),
}


def peaks(motion):
    return [np.degrees(motion.angles[f"knee_angle_{side}"].max()) for side in "rl"]


@pytest.mark.parametrize("name", FILES)
def test_a_public_motion(name, shared_data, body, assert_physical):
    right, left, stride, speed, flies = FILES[name]
    motion = read_motion(shared_data / name)
    assert peaks(motion) == pytest.approx([right, left], abs=1 if name.endswith("bvh") else 0.1)
    reference = prepare_motion(motion, body)
    assert reference.cyclic == bool(stride)
    if stride:
        assert reference.duration == pytest.approx(stride, rel=0.03)
        assert recorded_speed(motion, find_stride(motion, Hints())) == (speed and pytest.approx(speed, rel=0.03))
    assert (reference.frames.contacts.max(axis=1) == 0).any() == flies
    assert_physical(reference, body)


def test_vicons_two_formats_agree(shared_data):
    text, binary = (read_motion(shared_data / f"vicon/vicon_nexus_Movement_trial.{kind}") for kind in ("csv", "c3d"))
    assert peaks(text) == pytest.approx([87.0, 102.6], abs=0.1)
    assert find_stride(text, Hints()).duration == pytest.approx(1.06, rel=0.03)
    np.testing.assert_allclose(text.time, binary.time)
    assert text.angles.keys() == binary.angles.keys()
    np.testing.assert_allclose(list(text.angles.values()), [binary.angles[name] for name in text.angles], atol=1e-4)


@pytest.mark.parametrize(
    ("name", "holds"), [("grf_walk.mot", "forces"), ("id_walk.sto", "moments"), ("electromyography.sto", "activity")]
)
def test_other_tables_are_no_motions(name, holds, shared_data):
    with pytest.raises(ExoError, match=f"not a motion: it seems to hold \\w+ {holds}"):
        read_motion(shared_data / "overground_walk" / name)
