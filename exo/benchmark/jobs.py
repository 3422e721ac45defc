"""Measure the time and the memory of whole jobs, such as a training or an evaluation.

Each public function is the part of `exo.bench` of the same name, and yields each figure as soon as it has been
measured. A `folder` is where it makes its runs, and must be absolute.
"""

import gc
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mean, median

import psutil

from exo.benchmark.figure import SIMULATION_RATE, Figure, seconds_a_call
from exo.benchmark.installation import Installation, Memory
from exo.benchmark.main_job import MainJob, Quality, Training
from exo.config import Config, EvaluationConfig, PPOConfig
from exo.evaluation.run import record
from exo.evaluation.trained import open_trained
from exo.recording.run import load_run
from exo.setup.resolve import resolve
from exo.training.plan import starting_walker
from exo.training.run import train_run
from exo.training.stage import Stage

SHORT_RUNS = 50
"""How many tiny runs `short_runs` makes in one process."""
WARM_UP_RUNS = 10
"""How many of them may fill the process's caches before its memory counts."""
WARM_UP_S = 120
"""How long `leak` trains before its memory counts."""
LONG_RUN_S = 1800
"""How long it trains after that."""
WINDOW_S = 60
"""The time over which it averages the memory, at each end."""


def main_job(training: Training) -> Iterator[Figure]:
    """Yield the rate, the time and the memory of a run of the main job, and the quality of its walkers."""
    yield Figure("the main job's stages together", training.samples_a_second(), "samples/s")
    yield Figure("  in simulated time", training.simulated_seconds_a_second(), SIMULATION_RATE)
    yield Figure("the whole main job, with start-up and the report", training.usage.seconds / 60, "minutes", at_most=8)
    yield Figure("its peak memory", training.usage.peak_gb, "GB")
    for condition in training.stages:
        quality = Quality.of(training.run, condition)
        yield Figure(f"  {condition}: {quality.describe()}", quality.reward, "reward")


def commands(job: MainJob, folder: Path, repeats: int) -> Iterator[Figure]:
    """Time the printing of help, and the median of `repeats` evaluations of a bundled model."""
    help_s = min(job.installation.run("train", "--help").seconds for _ in range(3))
    yield Figure("exo.train --help", help_s, "s", at_most=0.5)
    times = [job.evaluation_seconds(folder / f"evaluation-{repeat}") for repeat in range(repeats)]
    yield Figure("a warm evaluate --model crippled_knee", median(times), "s", at_most=20)


def compiling(job: MainJob) -> Iterator[Figure]:
    """Time the compiling of the kernels, which the first run after installing has to do."""
    yield Figure("the first run's compiling", job.compiling_seconds(), "s")


def scratch(job: MainJob, folder: Path, seeds: int) -> Iterator[Figure]:
    """Time the training of a healthy walker from random weights at each seed, from the command until it is saved."""
    for seed in range(seeds):
        out = folder / f"walker-{seed}"
        usage = job.installation.run("train", "--from-scratch", *job.flags, "--seed", seed, "--out", out)
        run = load_run(out)
        seconds = run.paths.best("healthy").stat().st_mtime - usage.began
        quality = Quality.of(run, "healthy")
        name = f"a new walker, seed {seed}: {quality.describe()}, reward {quality.reward:.3f}"
        yield Figure(name, seconds / 60, "minutes")


def scorecard(cores: int, folder: Path) -> Iterator[Figure]:
    """Time the replication of every published experiment."""
    usage = Installation().run("replicate", "--threads", cores, "--out", folder / "scorecard")
    yield Figure("every experiment on people, at one seed", usage.seconds / 60, "minutes", at_most=60)


def scaling(folder: Path) -> Iterator[Figure]:
    """Check that ten times the work, in an evaluation or in an update, takes no more than about ten times as long."""

    def time_to_record(episodes: int, seconds: float) -> float:
        trained = open_trained(None, "benjasim", {"evaluation.episodes": episodes, "evaluation.seconds": seconds})
        began = time.perf_counter()
        record(trained, "healthy", folder / "scaling.parquet")
        return time.perf_counter() - began

    def time_to_update(bodies: int) -> float:
        setup = resolve(Config(ppo=PPOConfig(bodies=bodies)))
        stage = Stage(setup, "healthy", starting_walker(setup), scheduled=1000)
        return seconds_a_call(stage.update, 0)

    small_s = min(time_to_record(32, 2), time_to_record(32, 2))  # the first may have had to load the kernels
    yield Figure("ten times the episodes", time_to_record(320, 2) / small_s, "times the time", at_most=11)
    yield Figure("ten times the seconds", time_to_record(32, 20) / small_s, "times the time", at_most=11)
    yield Figure("ten times the bodies", time_to_update(2560) / time_to_update(256), "times the time", at_most=11)


def short_runs(folder: Path) -> Iterator[Figure]:
    """Measure how much this process's memory grows over many tiny runs, as a notebook's would."""
    ppo = PPOConfig(bodies=16, horizon=8)
    tiny = Config("crippled_knee", samples=256, ppo=ppo, evaluation=EvaluationConfig(episodes=2, seconds=1.0))
    resident_bytes = []
    for number in range(SHORT_RUNS):
        train_run(replace(tiny, out=str(folder / str(number))))
        gc.collect()
        resident_bytes.append(psutil.Process().memory_info().rss)
    growth = resident_bytes[-1] / resident_bytes[WARM_UP_RUNS] - 1
    yield Figure(f"memory growth over {SHORT_RUNS} short runs", 100 * growth, "%", at_most=5)


def leak(job: MainJob, folder: Path) -> Iterator[Figure]:
    """Measure how much the memory of all the main job's processes grows, when its budget has no end."""
    end_s = WARM_UP_S + LONG_RUN_S
    training = replace(job, samples=10**10).train(folder / "long", stop_after_s=end_s)
    first_gb = _mean_resident_gb(training.usage.memory, until_s=WARM_UP_S)
    last_gb = _mean_resident_gb(training.usage.memory, until_s=end_s)
    samples = training.run.training.groupby("stage").samples.max().sum()
    yield Figure(f"resident memory after {WARM_UP_S} s of training", first_gb, "GB")
    yield Figure(f"its growth over {LONG_RUN_S / 60:g} more minutes", 100 * (last_gb / first_gb - 1), "%", at_most=5)
    yield Figure("  trained in all", samples / 1e6, "M samples")


def _mean_resident_gb(memory: Sequence[Memory], until_s: float) -> float:
    """Return the mean over the window that ends then. Unlike the proportional size, no other program moves it."""
    return mean(moment.resident_gb for moment in memory if until_s - WINDOW_S < moment.time_s <= until_s)
