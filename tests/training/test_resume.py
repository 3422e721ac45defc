"""Runs that are stopped or killed end as one that never was."""

import filecmp
import re
import shutil
import signal
import time

import numpy as np
import psutil
import pytest
from forked import Training
from tiny import flags

import exo
from exo.evaluation.trained import open_trained
from exo.recording.lock import claimed

pytestmark = pytest.mark.slow
STAGES = ["healthy", "unassisted", "zero_torque", "assisted"]
# The exo agent's steps straddle the rollouts, and every source of noise is on.
AWKWARD = flags(
    {"samples": 2560, "reward": "relaxed", "exo.frequency": 13, "exo.sensor_noise": 0.5, "walker.motor_noise": 0.1}
)


def assert_same(one, other):
    kept = [f"checkpoints/{stage}/{which}.safetensors" for stage in STAGES for which in ("best", "last")]
    assert filecmp.cmpfiles(one, other, [*kept, "training.csv", "summary.json"], shallow=False)[1:] == ([], [])


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken") / "run"
    Training(*AWKWARD, "--out", folder).end()
    return folder


def test_killed_in_every_stage_and_in_evaluation(unbroken, tmp_path):
    folder, rng = tmp_path / "run", np.random.default_rng(0)
    arguments = [*AWKWARD, "--out", folder]
    for sign_of_life in [*(f"checkpoints/{stage}/last.safetensors" for stage in STAGES), "recordings/healthy.parquet"]:
        training = Training(*arguments)
        training.wait_for(folder / sign_of_life)
        time.sleep(rng.uniform(0, 0.05))
        training.end(-signal.SIGKILL, signal.SIGKILL)
        assert not (folder / "summary.json").exists()
        arguments = ["--resume", folder]
    Training(*arguments).end()
    assert_same(folder, unbroken)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_prints_how_to_go_on(unbroken, tmp_path, number):
    folder = tmp_path / "my run"
    training = Training(*AWKWARD, "--out", folder)
    training.wait_for(folder / "checkpoints/unassisted/last.safetensors")
    errors = training.end(130, number)
    assert f"--resume '{folder}'" in errors and "Traceback" not in errors
    with pytest.raises(exo.ExoError, match="--resume"):
        open_trained(folder)
    Training("--resume", folder).end()
    assert_same(folder, unbroken)


def test_the_stages_processes_die_with_a_killed_parent(tmp_path):
    training = Training(*flags({"samples": 10**7, "threads": 2}), "--out", tmp_path, side_by_side=True)
    training.wait_for(tmp_path / "model/model.toml")
    parent = psutil.Process(training.process.pid)
    while len(children := [child for child in parent.children() if "--pipe" in child.cmdline()]) < 2:
        assert training.process.is_alive()
        time.sleep(0.1)
    training.end(-signal.SIGKILL, signal.SIGKILL)
    survivors = psutil.wait_procs(children, timeout=10)[1]
    assert len(children) == 2 and not [child for child in survivors if child.status() != psutil.STATUS_ZOMBIE]


def test_a_damaged_checkpoint_is_made_good_from_the_one_before(unbroken, tmp_path):
    folder = shutil.copytree(unbroken, tmp_path / "run")
    (folder / "checkpoints/assisted/last.safetensors").write_bytes(b"\0" * 100)
    assert "the one before" in Training("--resume", folder).end()
    assert_same(folder, unbroken)


def test_a_finished_run_trains_further(unbroken, tmp_path):
    folder = shutil.copytree(unbroken, tmp_path / "run")
    with pytest.raises(exo.ExoError, match="already 2560"):
        exo.resume_run(folder, samples=1000)
    Training("--resume", folder, "--samples", 2560 + 256).end()
    before, after = exo.load_run(unbroken), exo.load_run(folder)
    assert (after.training.stage.value_counts() - before.training.stage.value_counts())[STAGES].tolist() == [0, 2, 2, 2]
    assert (
        after.summary["conditions"]["assisted"]["samples"] == before.summary["conditions"]["assisted"]["samples"] + 256
    )


def test_two_processes_cannot_write_one_run(unbroken):
    with claimed(unbroken):
        assert "Another process is writing" in Training("--resume", unbroken).end(2)


@pytest.mark.parametrize(
    "name", ["config.toml", "model/model.toml", "model/anatomy.json", "model/reference.json", "checkpoints/plan.json"]
)
def test_a_newer_format_asks_for_an_upgrade(unbroken, tmp_path, name):
    path = shutil.copytree(unbroken, tmp_path / "run") / name
    path.write_text(re.sub(r'(format = |"format": )\d', r"\g<1>99", path.read_text()))
    with pytest.raises(exo.ExoError, match="Upgrade exo"):
        exo.resume_run(tmp_path / "run")
