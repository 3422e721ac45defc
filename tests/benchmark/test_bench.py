"""`exo.bench` and `tools.against` report every figure. A stored run stands in for each long command that they time."""

import shutil
import time
from pathlib import Path
from unittest.mock import patch

import pytest

from exo import bench, evaluate, train
from exo.benchmark import peer
from exo.benchmark.installation import Installation, Memory, Usage
from exo.benchmark.main_job import Training
from exo.cli import parse
from exo.errors import ExoError
from exo.recording.run import load_run
from exo.recording.tensorboard import TensorBoardLog
from tools import against

ROOT = Path(__file__).parents[2]
STORED_RUN = ROOT / "tests/stored_runs/ea99cfd_everyday"


def run_with_updates(folder, times_by_stage):
    """Copy the stored run, and log that each stage ended an update of 1,000 samples at each of its times."""
    shutil.copytree(STORED_RUN, folder, copy_function=shutil.copyfile)
    run = load_run(folder)
    for stage, times in times_by_stage.items():
        log = TensorBoardLog(run.paths.tensorboard(stage))
        for update, moment in enumerate(times, 1):
            with patch("time.time", return_value=moment):
                log.add(1000 * update, {"reward_mean": 0.5})
    return run


@pytest.fixture
def commands_run(monkeypatch):
    """The installation and the words of each command that was to run.

    Ours take a minute, or two with an empty cache, and learn from 4,000 samples a second. Any other's take 2.5 times
    as long.
    """
    commands = []

    def pretend(installation, command, *arguments, **_):
        words = [str(argument) for argument in arguments]
        commands.append((installation, words))
        slowness = 1 if installation.name == Installation.name else 2.5
        if "--out" in words and command == "train":
            run_with_updates(words[-1], dict.fromkeys(load_run(STORED_RUN).conditions, (100, 100 + slowness)))
        seconds = 60 * slowness
        if installation.kernel_cache and not any(installation.kernel_cache.iterdir()):
            (installation.kernel_cache / "kernels").touch()
            seconds *= 2
        return Usage(time.time() - seconds, seconds, [Memory(1, 2.0, 1.0)])

    monkeypatch.setattr(Installation, "run", pretend)
    return commands


def figure(printed, name):
    return next(line for line in printed.splitlines() if line.startswith(name)).removeprefix(name).split()


def test_the_rate_is_of_all_the_stages_from_the_end_of_the_first_update_to_the_end_of_the_last(tmp_path):
    times = {"healthy": [50, 51], "unassisted": [52, 53, 54], "zero_torque": [52, 55], "assisted": [53, 56, 59, 60]}
    training = Training(run_with_updates(tmp_path / "run", times), Usage(began=0, seconds=100, memory=[]))
    assert training.samples_a_second() == pytest.approx(7000 / 10)
    assert training.simulated_seconds_a_second() == pytest.approx(700 * 0.025)


@pytest.mark.slow
def test_the_bench_sets_the_main_job_beside_the_peer_at_its_best(commands_run, monkeypatch, capsys):
    rates = {1: peer.Rates(stepping=10, learning=0.5), 2: peer.Rates(stepping=5, learning=1)}
    monkeypatch.setattr(peer, "_rates_in_a_new_process", lambda workers, *_: rates[workers])
    monkeypatch.setattr(peer, "import_extra", lambda *_: None)
    monkeypatch.setattr("exo.rl.precision.has_fast_bfloat16", lambda: False)
    bench.main(["--seconds", "0.01", "--threads", "1"])
    printed = capsys.readouterr().out
    assert figure(printed, "the main job's stages, against the peer") == ["100", "times", "target", ">=", "85:", "met"]
    assert figure(printed, "peer, stepping alone, at its best:")[:3] == ["1", "workers", "10.0"]
    percents = [float(line.split()[-2]) for line in printed.splitlines() if line.startswith("  time on")]
    assert len(percents) == 4 and min(percents) > 0 and sum(percents) == pytest.approx(100, abs=1)


@pytest.mark.slow
def test_the_bench_times_whole_commands_of_this_version_with_the_default_recipe(commands_run, capsys):
    bench.main(["--parts", "commands", "main_job", "scratch", "compiling", "--repeats", "1"])
    printed = capsys.readouterr().out
    assert {installation.folder for installation, _ in commands_run} == {Installation().folder}
    assert figure(printed, "the main job's stages together") == ["4,000", "samples/s"]
    assert figure(printed, "the first run's compiling") == ["60.0", "s"]
    assert figure(printed, "a warm evaluate")[-1] == "MISSED"

    main_job, evaluation, scratch = [words for _, words in commands_run if "--out" in words][1:4]
    assert parse(evaluate.Arguments, "evaluate", evaluation).model == "crippled_knee"
    main_job, scratch = (parse(train.Arguments, "train", words).settings for words in (main_job, scratch))
    assert (main_job.model, main_job.recipe, main_job.samples) == ("crippled_knee", None, None)
    assert scratch.from_scratch and scratch.recipe is None


@pytest.mark.slow
@pytest.mark.parametrize(("precision", "verdict"), [("bfloat16", "MISSED"), ("float32", "met")])
def test_another_checkout_takes_turns_with_this_one_at_the_same_samples(commands_run, capsys, precision, verdict):
    against.main([str(ROOT), "--repeats", "2", "--samples", "200000", "--precision", precision])
    lines = capsys.readouterr().out.splitlines()
    ratios = [line.split() for line in lines if line.startswith("  against")]
    assert [float(words[-6]) for words in ratios] == [0.4, 0.4, 2.5, 1]  # evaluating, compiling, rate and memory
    assert [words[-1] for words in ratios] == ["met", "met", verdict, "met"]
    assert [line.split()[-1] for line in lines if "mean of the seeds" in line] == ["met"] * 4

    jobs = [(installation == Installation(), words) for installation, words in commands_run if "200000" in words]
    turns = [(is_ours, words[words.index("--seed") + 1]) for is_ours, words in jobs]
    assert turns == [(True, "0"), (False, "0"), (True, "1"), (False, "1")]
    assert all(("--ppo.precision" in words) == is_ours for is_ours, words in jobs)


def test_a_version_that_is_neither_a_checkout_nor_a_commit_is_refused(commands_run, capsys):
    with pytest.raises(SystemExit, match="2"):
        against.main(["no-such-version"])
    assert "'no-such-version', but must be a folder" in capsys.readouterr().err and not commands_run


@pytest.mark.slow
def test_a_command_is_measured_until_it_is_stopped_and_a_failure_is_quoted(tmp_path):
    (tmp_path / "exo").mkdir()
    (tmp_path / "exo/__init__.py").touch()
    (tmp_path / "exo/wait.py").write_text("import time; time.sleep(600)")
    (tmp_path / "exo/fail.py").write_text("raise SystemExit('no good')")
    usage = Installation("another", tmp_path).run("wait", stop_after_s=0.1)
    assert usage.seconds < 60 and 0 < usage.peak_gb <= usage.memory[0].resident_gb
    with pytest.raises(ExoError, match="fail of another failed: no good"):
        Installation("another", tmp_path).run("fail")


@pytest.mark.slow
def test_a_command_keeps_its_kernels_in_the_folder_that_it_is_given(tmp_path):
    Installation(kernel_cache=tmp_path).run("compiled")
    assert len(list(tmp_path.iterdir())) == 1
