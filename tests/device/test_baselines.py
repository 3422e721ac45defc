"""The steps by which the baselines are tuned and summary_of."""

from dataclasses import replace

import numpy as np
import pytest

from exo import Config, EvaluationConfig, ExoConfig, ExoError, PPOConfig, WalkerConfig
from exo.evaluation.run import record
from exo.evaluation.trained import Trained, bundle_path
from exo.recording.episodes import read_recording
from exo.setup.policies import Policies
from exo.setup.resolve import resolve
from exo.studies.optimising import teacher_fit
from tools.baselines import adapted, results, summary_of

CONFIG = Config(model="crippled_knee", controller="feedback", reward="default", threads=1)
HEALTHY = bundle_path("benjasim", "healthy")


def test_the_teacher_asks_more_of_the_weak_knee_s_motor(monkeypatch):
    monkeypatch.setattr(teacher_fit, "SECONDS", 2.0)
    tuning, samples = teacher_fit.taught(resolve(replace(CONFIG, exo=ExoConfig(teacher=0.5))), Policies.load(HEALTHY))
    assert samples == 16 * 2 * 40
    assert tuning.parameters["knee_angle_l.gain"] < 1.3 * tuning.parameters["knee_angle_r.gain"] < 0


def test_an_arm_is_trained_once_and_its_row_holds_what_was_recorded(tmp_path):
    config = replace(CONFIG, ppo=PPOConfig(bodies=4, horizon=4), walker=WalkerConfig(episode_seconds=0.5))
    config = replace(config, evaluation=EvaluationConfig(episodes=2, seconds=0.2))
    trained, healthy = adapted(config, 32, tmp_path), Policies.load(HEALTHY)
    assert adapted(config, 32, tmp_path).policies["assisted"].samples == healthy.samples + 32
    with pytest.raises(ExoError, match="another budget"):
        adapted(config, 64, tmp_path)
    record(Trained(trained.setup, {"unassisted": healthy}), "unassisted", tmp_path / "unassisted.parquet")
    table = results({"learned": summary_of(trained, tmp_path / "unassisted.parquet", tmp_path)})
    efforts = [
        np.mean(read_recording(tmp_path / "recordings" / f"{name}.parquet").filter(like="activation.").to_numpy() ** 2)
        for name in ("unassisted", "assisted")
    ]
    assert table["effort"].tolist() == pytest.approx(efforts, rel=1e-4)
    assert table["effort.difference"][1] == pytest.approx(efforts[1] - efforts[0], abs=1e-6)
