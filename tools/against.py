"""The command `python -m tools.against`, which times this checkout of exo against another commit or checkout.

The two take turns at each job, so that a change in the machine's load falls on both. They are compared on the rigid
body, which every version has. A gain in time counts only if the walkers are as good.
"""

import io
import platform
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Literal

import tyro

from exo.benchmark.figure import Figure
from exo.benchmark.installation import Installation
from exo.benchmark.training import MAIN_JOB, RigidJob, ScratchTrainings
from exo.cli import command, parse
from exo.config.machine import usual_cores
from exo.errors import ExoError, check_range
from exo.files import PACKAGE
from exo.recording.lock import new_folder

FIRST_RELEASE = "468cf56"
"""The commit that the targets here are set against."""
IMITATION_IN_ANY_VERSION = ("--reward", "default")
"""The flags with which every version, even one without recipes, trains the rigid body to imitate a walk."""


@dataclass(frozen=True)
class Arguments:
    """Time this checkout against another. Let nothing else run meanwhile.

    For example:

        python -m tools.against --repeats 1

        python -m tools.against HEAD~1 --parts commands
    """

    other: tyro.conf.Positional[str] = FIRST_RELEASE
    """A commit of this repository, or a folder that holds a checkout. By default it is the first release."""
    parts: tuple[Literal["commands", "main_job", "scratch"], ...] = ("commands", "main_job", "scratch")
    """What to time: an evaluation, the main job, or a walker from random weights."""
    keep: str = ""
    """A new folder to keep the runs in. Unset, they are thrown away."""
    repeats: int = 3
    """The seeds of scratch, and the evaluations that commands times."""


def checked_out(other: str, scratch: Path) -> Installation:
    """Return the version in the folder `other`, or else that of the commit `other`, unpacked inside `scratch`."""
    folder = Path(other).expanduser().absolute()
    if (folder / "exo" / "train.py").is_file():
        return Installation(folder.name, folder, IMITATION_IN_ANY_VERSION)
    try:
        words = ["git", "archive", "--end-of-options", other]
        archive = subprocess.run(words, cwd=PACKAGE.parent, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        valid = "a folder that holds a checkout of exo, or a commit of this repository"
        raise ExoError(f"The version to compare with is {other!r}, but must be {valid}.") from None
    folder = scratch / "checkout"
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return Installation(other, folder, IMITATION_IN_ANY_VERSION)


def commands(other: Installation, folder: Path, repeats: int) -> Iterator[Figure]:
    """Compare the median times of so many evaluations of a bundled model."""
    our_times, their_times = [], []
    for repeat in range(repeats):
        our_times.append(Installation().run("evaluate", *MAIN_JOB, "--out", folder / f"knee-{repeat}-ours").seconds)
        their_times.append(other.run("evaluate", *MAIN_JOB, "--out", folder / f"knee-{repeat}-theirs").seconds)
    ours = Figure("a warm evaluate --model crippled_knee", median(our_times), "s")
    yield from _compared(ours, other, median(their_times), target_ratio=1 / 3)


def main_job(other: Installation, folder: Path) -> Iterator[Figure]:
    """Compare the time and the memory of the main job. Then give our everyday body the other's time for it."""
    ours = RigidJob.run(Installation(), folder / "rigid-ours")
    theirs = RigidJob.run(other, folder / "rigid-theirs")
    their_minutes = theirs.usage.seconds / 60
    minutes = Figure("the main job", ours.usage.seconds / 60, "minutes")
    as_good = ours.quality.is_as_good_as(theirs.quality)
    yield from _compared(minutes, other, their_minutes, target_ratio=0.5, as_good=as_good)
    memory = Figure("its peak memory", ours.usage.peak_gb, "GB")
    yield from _compared(memory, other, theirs.usage.peak_gb, target_ratio=1)
    yield from ours.quality_figures()
    yield from theirs.quality_figures()
    everyday = Installation().run("train", *MAIN_JOB, "--out", folder / "everyday")
    yield Figure("the main job, everyday body", everyday.seconds / 60, "minutes", at_most=their_minutes)


def scratch(other: Installation, folder: Path, seeds: int) -> Iterator[Figure]:
    """Compare the mean times to train a walker from random weights on one core, over so many seeds."""
    ours = ScratchTrainings(Installation(), cores=1)
    theirs = ScratchTrainings(other, cores=1)
    for seed in range(seeds):
        yield ours.train(seed, folder / f"walker-{seed}-ours")
        yield theirs.train(seed, folder / f"walker-{seed}-theirs")
    minutes = Figure("time to a walker on one core", ours.seconds / 60, "minutes")
    as_good = ours.quality.is_as_good_as(theirs.quality)
    yield from _compared(minutes, other, theirs.seconds / 60, target_ratio=0.5, as_good=as_good)


def _compared(
    ours: Figure, other: Installation, their_value: float, target_ratio: float, as_good: bool = True
) -> Iterator[Figure]:
    """Yield our figure, the other version's, and the ratio of ours to it, which should be at most the target."""
    yield ours
    yield Figure(f"  {other.name}", their_value, ours.unit)
    yield Figure(f"  against {other.name}", ours.value / their_value, "times", at_most=target_ratio, as_good=as_good)


@command
def main(argv: list[str]) -> None:
    """Time each part that was asked for in both versions, and print each figure as it comes."""
    arguments = parse(Arguments, "tools.against", argv)
    check_range("repeats", arguments.repeats, 1, 100)
    with tempfile.TemporaryDirectory() as temporary:
        folder = new_folder(arguments.keep, "").absolute() if arguments.keep else Path(temporary)
        other = checked_out(arguments.other, Path(temporary))
        print(f"{platform.platform()}, {usual_cores()} cores, Python {platform.python_version()}")
        Installation().warm_up()
        other.warm_up()
        figures_by_part = {  # each is a generator, which does nothing until it is read
            "commands": commands(other, folder, arguments.repeats),
            "main_job": main_job(other, folder),
            "scratch": scratch(other, folder, arguments.repeats),
        }
        for part in arguments.parts:
            for figure in figures_by_part.pop(part, ()):
                print(figure, flush=True)


if __name__ == "__main__":
    main()
