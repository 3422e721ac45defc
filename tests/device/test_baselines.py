"""A written controller is first fitted to the learned agent's teacher."""

from dataclasses import replace

from exo import Config, ExoConfig
from exo.setup.policies import Policies, bundle_path
from exo.setup.resolve import resolve
from exo.studies.optimising import teacher_fit

CONFIG = Config(model="crippled_knee", controller="feedback", reward="default", body="rigid", threads=1)
HEALTHY = bundle_path("benjasim", "healthy", "rigid")


def test_the_teacher_asks_more_of_the_weak_knee_s_motor(monkeypatch):
    monkeypatch.setattr(teacher_fit, "SECONDS", 2.0)
    tuning, samples = teacher_fit.taught(resolve(replace(CONFIG, exo=ExoConfig(teacher=0.5))), Policies.load(HEALTHY))
    assert samples == 16 * 2 * 40
    assert tuning.parameters["knee_angle_l.gain"] < 1.3 * tuning.parameters["knee_angle_r.gain"] < 0
