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

Part = Literal["throughput", "peer", "commands", "scaling", "main_job", "scratch", "leak"]


@dataclass(frozen=True)
class Arguments:
    """Measure speed and memory. Let nothing else run meanwhile.

    For example:

        python -m exo.bench

        python -m exo.bench --parts commands scaling main_job scratch --keep runs/bench
    """

    parts: tuple[Part, ...] = ("throughput", "peer")
    """The default two take about three minutes; main_job and scratch train in full, and leak takes 40 minutes."""
    seconds: float = 5.0
    """How long each rate is measured for."""
    threads: int = 0
    """Cores for the rates; 0 is all of them, up to 8."""
    keep: str = ""
    """A new folder to keep the runs in. Unset, they are thrown away."""


@command
def main(argv: list[str]) -> None:
    arguments = parse(Arguments, "bench", argv)
    check_range("seconds", arguments.seconds, 0.01, 3600)
    cores = Config(threads=arguments.threads).cores

    from exo.experiment.bench import jobs, peer, throughput
    from exo.recording.lock import new_folder

    kept = arguments.keep and new_folder(arguments.keep, "")
    print(f"{platform.platform()}, {cores} cores, Python {platform.python_version()}")
    if {"throughput", "peer"} & set(arguments.parts):
        ours = {}
        for figure in throughput.measure(arguments.seconds, cores):
            print(figure, flush=True)
            ours[figure.name] = figure.value
    if "peer" in arguments.parts:
        compared = {name: ours[name] for name in (throughput.STEPPING, throughput.LEARNING)}
        try:
            print(*peer.measure(arguments.seconds, cores, compared), sep="\n", flush=True)
        except ExoError as error:
            print(f"The peer is left out. {error}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        for part in dict.fromkeys(arguments.parts):
            for figure in getattr(jobs, part)(Path(kept or scratch)) if hasattr(jobs, part) else ():
                print(figure, flush=True)


if __name__ == "__main__":
    main()
