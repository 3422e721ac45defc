"""Whole commands, as a user runs them: their time and their memory."""

import contextlib
import gc
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import psutil

from exo.config import Config, EvaluationConfig, PPOConfig
from exo.errors import ExoError
from exo.experiment.bench.figure import Figure, calls_a_second
from exo.experiment.conditions import open_trained
from exo.experiment.evaluation import record
from exo.experiment.setup import Setup
from exo.experiment.training.plan import starting_walker
from exo.experiment.training.run import train_run
from exo.experiment.training.stage import Stage
from exo.recording.run import load_run

KNEE = ("--model", "crippled_knee")
SHORT_RUNS, WARM_UP_RUNS, LONG_RUN_S = 50, 10, 1800


def commands(folder: Path) -> Iterator[Figure]:
    yield Figure("exo.train --help", min(_run("train", "--help")[0] for _ in range(3)), "s", at_most=0.5)
    _run("evaluate", *KNEE, "--episodes", "1", "--seconds", "0.1", "--out", str(folder / "warm"))
    seconds, _ = _run("evaluate", *KNEE, "--out", str(folder / "knee"))
    yield Figure("exo.evaluate --model crippled_knee, warm", seconds, "s", at_most=20)


def main_job(folder: Path) -> Iterator[Figure]:
    seconds, gigabytes = _run("train", *KNEE, "--out", str(folder / "main"))
    yield Figure("the main job", seconds / 60, "minutes", at_most=8)
    yield Figure("the main job's peak memory, over all its processes", gigabytes, "GB", at_most=1.5)


def scratch(folder: Path) -> Iterator[Figure]:
    seconds, _ = _run("train", "--model", "benjasim", "--from-scratch", "--out", str(folder / "scratch"))
    healthy = load_run(folder / "scratch").summary["conditions"]["healthy"]
    yield Figure("benjasim --from-scratch", seconds / 60, "minutes", at_most=3)
    yield Figure("  then upright", 100 * healthy["upright"], "%", at_least=95)
    yield Figure("  and within", healthy["tracking_rmse_deg"] or float("inf"), "degrees", at_most=3)


def scaling(folder: Path) -> Iterator[Figure]:
    def recording(episodes: int, seconds: float) -> float:
        trained = open_trained(None, "benjasim", {"evaluation.episodes": episodes, "evaluation.seconds": seconds})
        began = time.perf_counter()
        record(trained, "healthy", folder / "scaling.parquet")
        return time.perf_counter() - began

    def updating(bodies: int) -> float:
        setup = Setup.resolve(Config(ppo=PPOConfig(bodies=bodies)))
        return 1 / calls_a_second(Stage(setup, "healthy", starting_walker(setup), 1000).update, 0)

    base = min(recording(32, 2), recording(32, 2))
    yield Figure("ten times the episodes", recording(320, 2) / base, "times the time", at_most=11)
    yield Figure("ten times the seconds", recording(32, 20) / base, "times the time", at_most=11)
    yield Figure("ten times the bodies", updating(2560) / updating(256), "times the time", at_most=11)


def leak(folder: Path) -> Iterator[Figure]:
    ppo, sizes = PPOConfig(bodies=16, horizon=8), []
    tiny = Config("crippled_knee", samples=256, ppo=ppo, evaluation=EvaluationConfig(2, 1.0))
    for number in range(SHORT_RUNS):
        train_run(replace(tiny, out=str(folder / str(number))))
        sizes.append(resident_bytes())
    growth = 100 * (sizes[-1] / sizes[WARM_UP_RUNS] - 1)
    yield Figure(f"memory growth over {SHORT_RUNS} short runs", growth, "%", at_most=5)
    setup = Setup.resolve(Config("crippled_knee"))
    stage, began, warm = Stage(setup, "assisted", starting_walker(setup), 1000), time.monotonic(), 0
    while time.monotonic() - began < LONG_RUN_S:
        stage.history.append(stage.update())
        if not warm and time.monotonic() - began > 60:
            warm = resident_bytes()
    yield Figure("memory growth over 30 minutes of training", 100 * (resident_bytes() / warm - 1), "%", at_most=5)


def resident_bytes() -> int:
    gc.collect()
    return psutil.Process().memory_info().rss


def _run(name: str, *arguments: str) -> tuple[float, float]:
    """Seconds, and peak gigabytes with shared pages counted once where the system can tell."""
    with tempfile.TemporaryFile("w+") as errors:
        began, peak, command = time.perf_counter(), 0, [sys.executable, "-m", f"exo.{name}", *arguments]
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        while psutil.wait_procs([process], timeout=2)[1]:  # those still alive
            with contextlib.suppress(psutil.Error):
                usage = [each.memory_full_info() for each in (process, *process.children(recursive=True))]
                peak = max(peak, sum(getattr(each, "pss", each.rss) for each in usage))
        if process.wait():
            errors.seek(0)
            raise ExoError(f"exo.{name} failed: {errors.read().strip()[-500:]}")
    return time.perf_counter() - began, peak / 1e9
