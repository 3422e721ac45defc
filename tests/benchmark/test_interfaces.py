"""The part of `exo.bench` that times the other ways in, and the motion files that it makes."""

import numpy as np
import pytest

from exo.benchmark import interfaces
from exo.benchmark.installation import Installation
from exo.benchmark.main_job import MainJob
from exo.benchmark.motion_files import WRITERS, long_walk
from exo.motion.reading.formats import read_motion


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_of_the_long_walk_reads_back_as_that_walk(name, tmp_path):
    walk = long_walk(3)
    WRITERS[name](walk, tmp_path / name)
    motion = read_motion(tmp_path / name)
    np.testing.assert_allclose(motion.time - motion.time[0], walk.time, atol=1e-6)
    for coordinate in ("hip_flexion_r", "knee_angle_l"):
        np.testing.assert_allclose(np.degrees(motion.angles[coordinate]), walk[coordinate], atol=0.5)


@pytest.mark.slow
def test_every_interface_is_timed(tmp_path, monkeypatch):
    small = {"MANY_ENVS": 4, "STUDY_CASES": (2,), "PLANNED_SEEDS": 1, "VIDEO_SECONDS": (0.2,), "LONG_MOTION_S": 1}
    for name, value in (small | {"UPDATES_BEHIND": {"early": 2}, "LONG_MOTION_S_BY_SUFFIX": {}}).items():
        monkeypatch.setattr(interfaces, name, value)
    figures = list(interfaces.measure(MainJob(Installation(), cores=1), tmp_path, seconds=0.01))
    assert all(0 < figure.value < np.inf for figure in figures)
    names = " ".join(figure.name for figure in figures)
    assert all(word in names for word in ("Gymnasium", "a study", "a video", "learning curve", *WRITERS))
