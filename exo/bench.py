"""The command `python -m exo.bench`, which measures this installation's speed and memory against the targets."""

import platform
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from exo.benchmark.figure import Figure
from exo.cli import command, parse
from exo.config.machine import usual_cores
from exo.errors import ExoError, check_range

if TYPE_CHECKING:
    from exo.benchmark.main_job import MainJob

Part = Literal[
    "main_job", "throughput", "peer", "learners", "commands", "compiling", "scaling", "scratch", "scorecard",
    "short_runs", "leak", "interfaces",
]  # fmt: skip
"""What can be measured. Each is a file of `exo.benchmark`, or a function of its `jobs`."""
TIMED_FROM_THE_COMMAND_LINE = {
    "main_job",
    "peer",
    "commands",
    "compiling",
    "scratch",
    "scorecard",
    "leak",
    "interfaces",
}
"""The parts that time a new process, which must find its files and its kernels compiled."""


@dataclass(frozen=True)
class Arguments:
    """Measure speed and memory. Let nothing else run meanwhile.

    For example:

        python -m exo.bench

        python -m exo.bench --parts commands compiling interfaces --keep runs/bench
    """

    parts: tuple[Part, ...] = ("main_job", "throughput", "peer")
    """What to measure. The default three take several minutes together, as does interfaces. Each seed of scratch
    takes longer than that, leak about half an hour, and scorecard an hour or two."""
    seconds: float = 5.0
    """How long each rate is measured for."""
    threads: int = 0
    """Cores to use; 0 is two, which the targets are set for."""
    samples: int = 0
    """The budget of each stage in main_job and scratch; 0 is the recipe's."""
    precision: Literal["auto", "bfloat16", "float32"] = "auto"
    """The trainings' ppo.precision. The target against the peer is lower without bfloat16."""
    keep: str = ""
    """A new folder to keep the runs in. Unset, they are thrown away."""
    repeats: int = 3
    """The seeds of scratch, and the evaluations that commands times."""


@command
def main(argv: list[str]) -> None:
    """Measure each part that was asked for, and print each figure as it comes."""
    arguments = parse(Arguments, "bench", argv)
    check_range("seconds", arguments.seconds, 0.01, 3600)
    check_range("repeats", arguments.repeats, 1, 100)
    check_range("threads", arguments.threads, 0, 1024)
    cores = arguments.threads or min(2, usual_cores())

    from exo.benchmark.installation import Installation, held_to_cores
    from exo.benchmark.main_job import MainJob
    from exo.recording.lock import new_folder

    job = MainJob(Installation(), cores, arguments.samples, arguments.precision)
    with tempfile.TemporaryDirectory() as scratch, held_to_cores(cores):
        folder = new_folder(arguments.keep, "").absolute() if arguments.keep else Path(scratch)
        print(f"{platform.platform()}, {cores} cores, Python {platform.python_version()}")
        if TIMED_FROM_THE_COMMAND_LINE.intersection(arguments.parts):
            job.run_briefly()
        for figures in (_rates(arguments, job, folder), _other_parts(arguments, job, folder)):
            for figure in figures:
                print(figure, flush=True)


def _rates(arguments: Arguments, job: "MainJob", folder: Path) -> Iterator[Figure]:
    """Yield the figures of main_job, throughput and peer. The peer's are set beside ours, so it needs the other two."""
    parts = set(arguments.parts)
    if parts & {"main_job", "peer"}:
        # This comes before the simulator is loaded here: the pages of a library count in part to each of its users.
        training = job.train(folder / "main_job")

        from exo.benchmark import jobs

        yield from jobs.main_job(training)

    from exo.benchmark import peer, throughput

    if parts & {"throughput", "peer"}:
        stepping = throughput.stepping(job, arguments.seconds)
        yield stepping
        yield from throughput.details(job, arguments.seconds)
    if "peer" in parts:
        ours = peer.Rates(stepping.value, training.simulated_seconds_a_second())
        try:
            yield from peer.measure(ours, arguments.seconds, job.cores, job.uses_bfloat16)
        except ExoError as error:
            print(f"The peer is left out. {error}", file=sys.stderr)


def _other_parts(arguments: Arguments, job: "MainJob", folder: Path) -> Iterator[Figure]:
    """Yield the figures of the remaining parts, in the order that they were asked for."""
    from exo.benchmark import interfaces, jobs, learners

    figures_by_part = {  # each is a generator, which does nothing until it is read
        "learners": learners.measure(job, arguments.seconds),
        "commands": jobs.commands(job, folder, arguments.repeats),
        "compiling": jobs.compiling(job),
        "scaling": jobs.scaling(folder),
        "scratch": jobs.scratch(job, folder, arguments.repeats),
        "scorecard": jobs.scorecard(job.cores, folder),
        "short_runs": jobs.short_runs(folder),
        "leak": jobs.leak(job, folder),
        "interfaces": interfaces.measure(job, folder, arguments.seconds),
    }
    for part in arguments.parts:
        yield from figures_by_part.pop(part, ())


if __name__ == "__main__":
    main()
