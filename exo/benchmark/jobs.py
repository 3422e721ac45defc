"""Whole commands, as a user runs them: their time and their memory, and those of an earlier version in turn."""

import gc
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mean, median

import pandas as pd
import psutil

from exo.benchmark.checkouts import Checkout
from exo.benchmark.figure import Figure, calls_a_second
from exo.config import Config, EvaluationConfig, PPOConfig
from exo.config.machine import usual_cores
from exo.evaluation.run import record
from exo.evaluation.trained import open_trained
from exo.recording.run import Run, load_run
from exo.setup.resolve import resolve
from exo.training.plan import starting_walker
from exo.training.run import train_run
from exo.training.stage import Stage

IMITATING = ("--reward", "default")
"""The task that every release has."""
KNEE = ("--model", "crippled_knee")
SHORT_RUNS, WARM_UP_RUNS = 50, 10
LONG_RUN_S, WARM_UP_S, WINDOW_S = 1800, 120, 60
WORDED = "{upright:.0%} upright, {tracking:.2f}°"
SAME_QUALITY = {"upright": -0.03, "reward": -0.01, "tracking": 0.3}
"""How much worse a mean over seeds or conditions may be, and count as the same: about the spread between seeds."""


def commands(folder: Path, versions: Sequence[Checkout], repeats: int) -> Iterator[Figure]:
    """The first of the `versions` is this one, here and below."""
    yield Figure(
        "exo.train --help", min(versions[0].run("train", "--help").seconds for _ in range(3)), "s", at_most=0.5
    )
    rounds = [
        [each.run("evaluate", *KNEE, "--out", folder / f"knee-{n}-{i}").seconds for i, each in enumerate(versions)]
        for n in range(repeats)
    ]
    times = [median(own) for own in zip(*rounds, strict=True)]
    yield from _compared("a warm evaluate --model crippled_knee", times, versions, "s", limit=20, share=1 / 3)


def main_job(folder: Path, versions: Sequence[Checkout], repeats: int) -> Iterator[Figure]:
    """Versions are compared on the body that they share. Then the everyday body is given the last one's time."""
    used = [each.run("train", *KNEE, *IMITATING, "--out", folder / f"main-{i}") for i, each in enumerate(versions)]
    runs = [load_run(folder / f"main-{i}") for i in range(len(versions))]
    quality = [pd.DataFrame({name: _quality(run, name) for name in run.conditions[1:]}).T for run in runs]
    minutes, as_good = [own.seconds / 60 for own in used], _as_good(quality[0].mean(), quality[-1].mean())
    yield from _compared("the main job", minutes, versions, "minutes", limit=8, share=0.5, as_good=as_good)
    yield from _compared("its peak memory", [own.peak for own in used], versions, "GB", limit=1.5, share=1)
    for each, table in zip(versions, quality, strict=True):
        for condition, figures in table.iterrows():
            yield Figure(f"  {each.name}, {condition}: {WORDED.format(**figures)}", figures["reward"], "reward")
    everyday = versions[0].run("train", *KNEE, "--out", folder / "everyday").seconds / 60
    yield Figure("the main job, everyday body", everyday, "minutes", at_most=minutes[-1] if versions[1:] else 8)


def scratch(folder: Path, versions: Sequence[Checkout], repeats: int) -> Iterator[Figure]:
    """From typing the command until the walker is saved. A gain in time counts only if the walker is as good."""
    cases, rows = [(each, 1) for each in versions] + [(versions[0], 2)] * (usual_cores() > 1), []
    for seed in range(repeats):
        for case, (each, cores) in enumerate(cases):
            out = folder / f"walker-{seed}-{case}"
            flags = ("--from-scratch", *IMITATING, "--seed", seed, "--threads", cores)
            used, run = each.run("train", *flags, "--out", out, cores=cores), Run(out)
            rows.append({"case": case, "seconds": run.paths.best("healthy").stat().st_mtime - used.began})
            rows[-1] |= _quality(run, "healthy")
            quality = (WORDED + ", reward {reward:.3f}").format(**rows[-1])
            yield Figure(f"a walker, seed {seed}, {each.name}, {cores} core: {quality}", rows[-1]["seconds"], "s")
    means = pd.DataFrame(rows).groupby("case").mean()

    yield Figure("time to a walker on one core", means.seconds[0] / 60, "minutes", at_most=3)
    if len(versions) > 1:
        share = means.seconds[0] / means.seconds[1]
        yield Figure(
            f"  against {versions[1].name}", share, "times", at_most=0.5, as_good=_as_good(means.loc[0], means.loc[1])
        )
    if (two := len(versions)) < len(cases):
        gain = means.seconds[0] / means.seconds[two]
        yield Figure(
            "  two cores against one",
            gain,
            "times as fast",
            at_least=1.7,
            as_good=_as_good(means.loc[two], means.loc[0]),
        )


def scorecard(folder: Path, versions: Sequence[Checkout], repeats: int) -> Iterator[Figure]:
    used = versions[0].run("replicate", "--threads", 2, "--out", folder / "scorecard", cores=2)
    yield Figure("every experiment on people, at one seed on two cores", used.seconds / 60, "minutes", at_most=30)


def scaling(folder: Path, *_: object) -> Iterator[Figure]:
    def recording(episodes: int, seconds: float) -> float:
        trained = open_trained(None, "benjasim", {"evaluation.episodes": episodes, "evaluation.seconds": seconds})
        began = time.perf_counter()
        record(trained, "healthy", folder / "scaling.parquet")
        return time.perf_counter() - began

    def updating(bodies: int) -> float:
        setup = resolve(Config(ppo=PPOConfig(bodies=bodies)))
        return 1 / calls_a_second(Stage(setup, "healthy", starting_walker(setup), 1000).update, 0)

    base = min(recording(32, 2), recording(32, 2))
    yield Figure("ten times the episodes", recording(320, 2) / base, "times the time", at_most=11)
    yield Figure("ten times the seconds", recording(32, 20) / base, "times the time", at_most=11)
    yield Figure("ten times the bodies", updating(2560) / updating(256), "times the time", at_most=11)


def short_runs(folder: Path, *_: object) -> Iterator[Figure]:
    ppo, sizes = PPOConfig(bodies=16, horizon=8), []
    tiny = Config("crippled_knee", samples=256, ppo=ppo, evaluation=EvaluationConfig(episodes=2, seconds=1.0))
    for number in range(SHORT_RUNS):
        train_run(replace(tiny, out=str(folder / str(number))))
        gc.collect()
        sizes.append(psutil.Process().memory_info().rss)
    yield Figure(
        f"memory growth over {SHORT_RUNS} short runs", 100 * (sizes[-1] / sizes[WARM_UP_RUNS] - 1), "%", at_most=5
    )


def leak(folder: Path, versions: Sequence[Checkout], repeats: int) -> Iterator[Figure]:
    """The main job with no end to its budget: all its processes, with their logs and checkpoints."""
    end = WARM_UP_S + LONG_RUN_S
    sizes = versions[0].run("train", *KNEE, "--samples", 10**10, "--out", folder / "long", stop_after=end).resident
    first, last = (mean(size for at, size in sizes if until - WINDOW_S < at <= until) for until in (WARM_UP_S, end))
    trained = load_run(folder / "long").training.groupby("stage").samples.max().sum()
    yield Figure(f"resident memory after {WARM_UP_S} s of training", first, "GB")
    yield Figure(f"its growth over {LONG_RUN_S / 60:g} more minutes", 100 * (last / first - 1), "%", at_most=5)
    yield Figure("  trained in all", trained / 1e6, "M samples")


def _compared(
    name: str,
    values: Sequence[float],
    versions: Sequence[Checkout],
    unit: str,
    limit: float,
    share: float,
    as_good: bool = True,
) -> Iterator[Figure]:
    yield Figure(name, values[0], unit, at_most=limit)
    for value, each in zip(values[1:], versions[1:], strict=True):
        yield Figure(f"  {each.name}", value, unit)
        yield Figure(f"  against {each.name}", values[0] / value, "times", at_most=share, as_good=as_good)


def _as_good(ours: pd.Series, theirs: pd.Series) -> bool:
    return all((ours[name] - theirs[name]) / slack <= 1 for name, slack in SAME_QUALITY.items())


def _quality(run: Run, condition: str) -> dict[str, float]:
    """On MuJoCo, in the evaluation's unseen episodes."""
    figures, rows = run.summary["conditions"][condition], run.recording(condition, ["reward.total"])
    reward = rows["reward.total"][rows.time >= rows.attrs["settling_s"]].mean()
    return {"upright": figures["upright"], "tracking": figures["tracking_rmse_deg"] or float("inf"), "reward": reward}
