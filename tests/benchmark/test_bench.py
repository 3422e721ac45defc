"""`exo.bench` and `tools.against` report every figure. A stored run stands in for each long command that they time."""

import shutil
import time
from pathlib import Path

import pytest

from exo import bench, evaluate, train
from exo.benchmark.installation import Installation, Memory, Usage
from exo.benchmark.training import Quality
from exo.cli import parse
from exo.errors import ExoError
from tools import against

ROOT = Path(__file__).parents[2]


@pytest.fixture
def commands_run(monkeypatch):
    """The installation and the words of each command that was to run. Ours take a minute, and any other's four."""
    commands = []

    def pretend(installation, command, *arguments, **_):
        words = [str(argument) for argument in arguments]
        commands.append((installation, words))
        if "--out" in words and command == "train":
            shutil.copytree(ROOT / "tests/stored_runs/ea99cfd_rigid", words[-1], copy_function=shutil.copyfile)
        seconds = 60 if installation == Installation() else 240
        return Usage(time.time() - seconds, seconds, [Memory(1, 2.0, 1.0)])

    monkeypatch.setattr(Installation, "run", pretend)
    return commands


def figure(printed, name):
    return next(line for line in printed.splitlines() if line.startswith(name)).removeprefix(name).split()


@pytest.mark.slow
def test_the_bench_measures_every_rate(capsys):
    bench.main(["--parts", "throughput", "--seconds", "0.01", "--threads", "1"])
    lines = capsys.readouterr().out.splitlines()
    assert any(line.startswith("samples with learning") and "target >= 6000" in line for line in lines)
    percents = [float(line.split()[-2]) for line in lines if line.startswith("time on one thread")]
    assert sum(percents) == pytest.approx(100, abs=1)


@pytest.mark.slow
def test_the_bench_times_whole_commands_of_this_version_alone(commands_run, capsys):
    bench.main(["--parts", "commands", "main_job", "scratch", "--repeats", "1"])
    printed = capsys.readouterr().out
    assert {installation for installation, _ in commands_run} == {Installation()}
    assert figure(printed, "the main job") == ["1.00", "minutes", "target", "<=", "8:", "met"]
    assert figure(printed, "a warm evaluate")[-1] == "MISSED" and figure(printed, "time to a walker")[-1] == "met"

    evaluation, rigid, everyday, scratch = [words for _, words in commands_run if "--out" in words][1:5]
    assert parse(evaluate.Arguments, "evaluate", evaluation).model == "crippled_knee"
    recipes = [parse(train.Arguments, "train", words).settings.recipe for words in (rigid, everyday, scratch)]
    assert recipes == ["imitate", None, "imitate"]


def test_another_checkout_takes_turns_with_this_one_and_is_given_flags_that_it_knows(commands_run, capsys):
    against.main([str(ROOT), "--repeats", "1"])
    ratios = [line for line in capsys.readouterr().out.splitlines() if line.startswith("  against")]
    assert [line.split()[-1] for line in ratios] == ["met"] * 4
    assert [float(line.split()[-6]) for line in ratios] == pytest.approx([0.25, 0.25, 1, 0.25], abs=0.05)
    assert [installation == Installation() for installation, _ in commands_run[:6]] == [True, False] * 3
    assert not any("--recipe" in words for installation, words in commands_run if installation != Installation())


def test_a_version_that_is_neither_a_checkout_nor_a_commit_is_refused(commands_run, capsys):
    with pytest.raises(SystemExit, match="2"):
        against.main(["no-such-version"])
    assert "'no-such-version', but must be a folder" in capsys.readouterr().err and not commands_run


def test_a_walker_is_as_good_only_if_each_figure_is_within_the_spread_of_seeds():
    usual = Quality(upright=0.9, tracking_deg=3.0, reward=0.5)
    assert Quality(0.88, 3.2, 0.495).is_as_good_as(usual) and Quality(1.0, 1.0, 0.9).is_as_good_as(usual)
    for worse in ({"upright": 0.85}, {"tracking_deg": 3.5}, {"reward": 0.48}):
        assert not usual._replace(**worse).is_as_good_as(usual)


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
