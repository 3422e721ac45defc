"""The command `python -m exo.bench`, which measures this installation's speed and memory against the targets."""

import platform
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from exo.benchmark.figure import Figure
from exo.cli import command, parse
from exo.config import MachineConfig
from exo.errors import ExoError, check_range

Part = Literal[
    "throughput", "peer", "learners", "commands", "scaling", "main_job", "scratch", "scorecard", "short_runs", "leak"
]
"""What can be measured. The first three are files of `exo.benchmark`, and the rest are functions of its `jobs`."""
TIMED_FROM_THE_COMMAND_LINE = {"commands", "main_job", "scratch", "scorecard", "leak"}
"""The parts that time a new process, for which the kernels must already have been compiled."""


@dataclass(frozen=True)
class Arguments:
    """Measure speed and memory. Let nothing else run meanwhile.

    For example:

        python -m exo.bench

        python -m exo.bench --parts commands main_job scratch --keep runs/bench
    """

    parts: tuple[Part, ...] = ("throughput", "peer")
    """What to measure. The default two take about three minutes; main_job takes 7, scratch 25, scorecard 30 and
    leak 33."""
    seconds: float = 5.0
    """How long each rate is measured for."""
    threads: int = 0
    """Cores for the rates; 0 is all of them, up to 8."""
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
    cores = MachineConfig(threads=arguments.threads).cores

    from exo.recording.lock import new_folder

    with tempfile.TemporaryDirectory() as scratch:
        folder = new_folder(arguments.keep, "").absolute() if arguments.keep else Path(scratch)
        print(f"{platform.platform()}, {cores} cores, Python {platform.python_version()}")
        for figures in (_rates(arguments, cores), _jobs(arguments, folder)):
            for figure in figures:
                print(figure, flush=True)


def _rates(arguments: Arguments, cores: int) -> Iterator[Figure]:
    """Yield the figures of the parts that measure a rate. The peer's are set beside ours, so it measures those too."""
    from exo.benchmark import learners, peer, throughput

    our_rates = {}
    if "throughput" in arguments.parts or "peer" in arguments.parts:
        for figure in throughput.measure(arguments.seconds, cores):
            our_rates[figure.name] = figure.value
            yield figure
    if "peer" in arguments.parts:
        try:
            yield from peer.measure(arguments.seconds, cores, our_rates)
        except ExoError as error:
            print(f"The peer is left out. {error}", file=sys.stderr)
    if "learners" in arguments.parts:
        yield from learners.measure(arguments.seconds)


def _jobs(arguments: Arguments, folder: Path) -> Iterator[Figure]:
    """Yield the figures of the parts that run whole jobs in this folder, in the order that they were asked for."""
    from exo.benchmark import jobs
    from exo.benchmark.installation import Installation

    if TIMED_FROM_THE_COMMAND_LINE.intersection(arguments.parts):
        Installation().warm_up()
    figures_by_part = {  # each is a generator, which does nothing until it is read
        "commands": jobs.commands(folder, arguments.repeats),
        "scaling": jobs.scaling(folder),
        "main_job": jobs.main_job(folder),
        "scratch": jobs.scratch(folder, arguments.repeats),
        "scorecard": jobs.scorecard(folder),
        "short_runs": jobs.short_runs(folder),
        "leak": jobs.leak(folder),
    }
    for part in arguments.parts:
        yield from figures_by_part.pop(part, ())


if __name__ == "__main__":
    main()
