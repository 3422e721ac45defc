"""`python -m exo.bench`: speed and memory on this machine, against the targets."""

import platform
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from exo.cli import command, parse
from exo.config import Config
from exo.errors import ExoError, check_range

Part = Literal[
    "throughput", "peer", "learners", "commands", "scaling", "main_job", "scratch", "scorecard", "short_runs", "leak"
]
COMPARED = {"commands", "main_job", "scratch"}


@dataclass(frozen=True)
class Arguments:
    """Measure speed and memory. Let nothing else run meanwhile.

    For example:

        python -m exo.bench

        python -m exo.bench --parts commands main_job scratch --keep runs/bench
    """

    parts: tuple[Part, ...] = ("throughput", "peer")
    """The default two take about three minutes; main_job takes 7, scratch 25, scorecard 30 and leak 33."""
    seconds: float = 5.0
    """How long each rate is measured for."""
    threads: int = 0
    """Cores for the rates; 0 is all of them, up to 8."""
    keep: str = ""
    """A new folder to keep the runs in. Unset, they are thrown away."""
    repeats: int = 3
    """The seeds of scratch, and the rounds of commands."""
    against: str = ""
    """The commit or checkout that commands, main_job and scratch are compared with, or none. Unset, it is the first
    release, if this repository holds it."""


@command
def main(argv: list[str]) -> None:
    arguments = parse(Arguments, "bench", argv)
    check_range("seconds", arguments.seconds, 0.01, 3600)
    check_range("repeats", arguments.repeats, 1, 100)
    cores = Config(threads=arguments.threads).cores

    from exo.benchmark import jobs, learners, peer, throughput
    from exo.benchmark.checkouts import RELEASE, Checkout, checkout_of
    from exo.recording.lock import new_folder

    kept, parts, versions = arguments.keep and new_folder(arguments.keep, ""), set(arguments.parts), [Checkout()]
    with tempfile.TemporaryDirectory() as scratch:
        try:
            if parts & COMPARED and arguments.against != "none":
                versions.append(checkout_of(arguments.against or RELEASE, Path(scratch)))
        except ExoError:
            if arguments.against:
                raise
            print(f"There is no {RELEASE} here to compare with. Give a checkout of it as --against.", file=sys.stderr)
        print(f"{platform.platform()}, {cores} cores, Python {platform.python_version()}")
        ours = {}
        for figure in throughput.measure(arguments.seconds, cores) if parts & {"throughput", "peer"} else ():
            print(figure, flush=True)
            ours[figure.name] = figure.value
        if "peer" in parts:
            compared = {name: ours[name] for name in (throughput.STEPPING, throughput.LEARNING)}
            try:
                print(*peer.measure(arguments.seconds, cores, compared), sep="\n", flush=True)
            except ExoError as error:
                print(f"The peer is left out. {error}", file=sys.stderr)
        if "learners" in parts:
            print(*learners.measure(arguments.seconds), sep="\n", flush=True)
        for version in versions if parts & {*COMPARED, "scorecard", "leak"} else ():
            version.warm_up()
        for part in (part for part in dict.fromkeys(arguments.parts) if hasattr(jobs, part)):
            for figure in getattr(jobs, part)(Path(kept or scratch).absolute(), versions, arguments.repeats):
                print(figure, flush=True)


if __name__ == "__main__":
    main()
