"""The command `python -m tools.against`, which times this checkout of exo against another commit or checkout.

The two take turns at each job, on the same two cores, so that a change in the machine's load falls on both.
"""

import io
import platform
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from typing import Literal

import tyro

from exo.benchmark.figure import Figure
from exo.benchmark.installation import Installation, held_to_cores
from exo.benchmark.main_job import MainJob, Quality, Training
from exo.cli import command, parse
from exo.config.machine import usual_cores
from exo.config.recipes import DEFAULT_RECIPE, load_recipe
from exo.errors import ExoError, check_range
from exo.files import PACKAGE
from exo.recording.lock import new_folder

RELEASE = "ea99cfd"
"""The commit that the targets here are set against."""
LEAST_SPEEDUP_WITH_BFLOAT16 = 3
"""The target: how many times as many samples a second the main job's stages should learn from."""
LEAST_SPEEDUP_WITHOUT_BFLOAT16 = 1.7


@dataclass(frozen=True)
class Arguments:
    """Time this checkout against another. Let nothing else run meanwhile.

    For example:

        python -m tools.against --repeats 1

        python -m tools.against HEAD~1 --parts commands
    """

    other: tyro.conf.Positional[str] = RELEASE
    """A commit of this repository, or a folder that holds a checkout. The targets are set against the default."""
    parts: tuple[Literal["commands", "compiling", "main_job"], ...] = ("commands", "compiling", "main_job")
    """What to compare: a warm evaluation, the first run's compiling, or the main job's rate, memory and reward."""
    samples: int = 0
    """The budget of each stage, in both versions; 0 is that of this checkout's recipe."""
    precision: Literal["auto", "bfloat16", "float32"] = "auto"
    """This checkout's ppo.precision. The target for the rate is lower without bfloat16."""
    keep: str = ""
    """A new folder to keep the runs in. Unset, they are thrown away."""
    repeats: int = 3
    """The seeds of main_job, and the evaluations that commands times."""


def checked_out(other: str, scratch: Path) -> Installation:
    """Return the version in the folder `other`, or else that of the commit `other`, unpacked inside `scratch`."""
    folder = Path(other).expanduser().absolute()
    if (folder / "exo" / "train.py").is_file():
        return Installation(folder.name, folder)
    try:
        words = ["git", "archive", "--end-of-options", other]
        archive = subprocess.run(words, cwd=PACKAGE.parent, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        valid = "a folder that holds a checkout of exo, or a commit of this repository"
        raise ExoError(f"The version to compare with is {other!r}, but must be {valid}.") from None
    folder = scratch / "checkout"
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return Installation(other, folder)


def commands(ours: MainJob, theirs: MainJob, folder: Path, repeats: int) -> Iterator[Figure]:
    """Compare the median times of so many evaluations of a bundled model."""
    our_times, their_times = [], []
    for repeat in range(repeats):
        our_times.append(ours.evaluation_seconds(folder / f"evaluation-{repeat}-ours"))
        their_times.append(theirs.evaluation_seconds(folder / f"evaluation-{repeat}-theirs"))
    seconds = Figure("a warm evaluate --model crippled_knee", median(our_times), "s")
    yield from _compared(seconds, theirs, median(their_times), at_most=0.5)


def compiling(ours: MainJob, theirs: MainJob) -> Iterator[Figure]:
    """Compare the times that a first run spends on compiling."""
    seconds = Figure("the first run's compiling", ours.compiling_seconds(), "s")
    yield from _compared(seconds, theirs, theirs.compiling_seconds(), at_most=0.5)


def main_job(ours: MainJob, theirs: MainJob, folder: Path, seeds: int) -> Iterator[Figure]:
    """Run the main job once for each seed and version, and compare the mean rates, peaks of memory and rewards."""
    our_trainings: list[Training] = []
    their_trainings: list[Training] = []
    for seed in range(seeds):
        for job, trainings, whose in ((ours, our_trainings, "ours"), (theirs, their_trainings, "theirs")):
            training = job.train(folder / f"main_job-{seed}-{whose}", seed)
            trainings.append(training)
            yield from _of_one_training(f"seed {seed}, {job.installation.name}", training)

    rate = Figure("the main job's stages together", _mean_rate(our_trainings), "samples/s")
    speedup = LEAST_SPEEDUP_WITH_BFLOAT16 if ours.uses_bfloat16 else LEAST_SPEEDUP_WITHOUT_BFLOAT16
    yield from _compared(rate, theirs, _mean_rate(their_trainings), at_least=speedup)

    memory = Figure("its peak memory", _mean_peak_gb(our_trainings), "GB")
    yield from _compared(memory, theirs, _mean_peak_gb(their_trainings), at_most=1)

    for condition in our_trainings[0].stages:
        our_mean = _mean_quality(our_trainings, condition)
        their_mean = _mean_quality(their_trainings, condition)
        name = f"{condition}, mean of the seeds: {our_mean.describe()}"
        yield Figure(name, our_mean.reward, "reward", at_least=their_mean.reward)
        yield Figure(f"  {theirs.installation.name}: {their_mean.describe()}", their_mean.reward, "reward")


def _of_one_training(name: str, training: Training) -> Iterator[Figure]:
    """Yield a training's rate, with its whole time and its peak memory, and then each condition's quality."""
    usage = training.usage
    yield Figure(f"{name}: {usage.seconds:.0f} s, {usage.peak_gb:.2f} GB", training.samples_a_second(), "samples/s")
    for condition in training.stages:
        quality = Quality.of(training.run, condition)
        yield Figure(f"  {condition}: {quality.describe()}", quality.reward, "reward")


def _mean_rate(trainings: Sequence[Training]) -> float:
    return mean(training.samples_a_second() for training in trainings)


def _mean_peak_gb(trainings: Sequence[Training]) -> float:
    return mean(training.usage.peak_gb for training in trainings)


def _mean_quality(trainings: Sequence[Training], condition: str) -> Quality:
    return Quality.mean_of([Quality.of(training.run, condition) for training in trainings])


def _compared(
    ours: Figure, other: MainJob, their_value: float, at_least: float | None = None, at_most: float | None = None
) -> Iterator[Figure]:
    """Yield our figure, the other version's, and the ratio of ours to it, with that ratio's target."""
    yield ours
    yield Figure(f"  {other.installation.name}", their_value, ours.unit)
    yield Figure(f"  against {other.installation.name}", ours.value / their_value, "times", at_least, at_most)


@command
def main(argv: list[str]) -> None:
    """Time each part that was asked for in both versions, and print each figure as it comes."""
    arguments = parse(Arguments, "tools.against", argv)
    check_range("repeats", arguments.repeats, 1, 100)
    cores = min(2, usual_cores())
    samples = arguments.samples or load_recipe(DEFAULT_RECIPE).settings["budget.condition"]
    with tempfile.TemporaryDirectory() as temporary, held_to_cores(cores):
        folder = new_folder(arguments.keep, "").absolute() if arguments.keep else Path(temporary)
        ours = MainJob(Installation(), cores, samples, arguments.precision)
        theirs = MainJob(checked_out(arguments.other, Path(temporary)), cores, samples)
        print(f"{platform.platform()}, {cores} cores, Python {platform.python_version()}, {samples:,} samples a stage")
        ours.run_briefly()
        theirs.run_briefly()
        figures_by_part = {  # each is a generator, which does nothing until it is read
            "commands": commands(ours, theirs, folder, arguments.repeats),
            "compiling": compiling(ours, theirs),
            "main_job": main_job(ours, theirs, folder, arguments.repeats),
        }
        for part in arguments.parts:
            for figure in figures_by_part.pop(part, ()):
                print(figure, flush=True)


if __name__ == "__main__":
    main()
