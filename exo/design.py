"""The command `python -m exo.design`, which finds the best device for one person within a brief's limits."""

import sys
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import tyro

from exo.cli import Unprefixed, command, given, parse
from exo.config import Config, DesignConfig
from exo.config.layers import defaults_to_show


@dataclass(frozen=True)
class Arguments:
    """Choose a device's actuators, gears, springs and battery under limits, and confirm the winner by training it.

    It writes front.csv, front.png, best.toml, and the winner's run in best/. To go on after a stop, give the same
    command with the same --out. The settings of training go on top of the brief's.

    For example:

        python -m exo.design hip.toml --out designs/hip
    """

    brief: tyro.conf.Positional[Path]
    """A TOML file that names the person and a device, what may vary in it, and the limits."""
    search: Unprefixed[DesignConfig] = field(default_factory=DesignConfig)
    workers: int = 0
    """Walk this many batches of designs at once with Ray, on this machine or on the cluster at --ray-address."""
    settings: Unprefixed[Config] = field(default_factory=defaults_to_show)


@command
def main(argv: list[str]) -> None:
    """Carry the design out, and print the winner with its run's summary."""
    arguments = parse(Arguments, "design", argv)
    # These are slow to import, so `--help` and a refusal come first.
    from exo.studies.designing.brief import Brief

    brief = Brief.load(arguments.brief.expanduser())
    from exo.studies.designing.running import run_design
    from exo.training.progress_bar import ProgressBar
    from exo.viz.terminal import summary_table

    say = partial(print, file=sys.stderr, flush=True)
    designed = run_design(
        brief, given(argv, arguments.settings), arguments.search, arguments.workers, say, [ProgressBar()]
    )
    folder = designed.folder
    print(f"Trade-off: {folder / 'front.png'}\nDevice: {folder / 'best.toml'}\nReport: {designed.run.paths.report}")
    print(f"\n{designed.in_words}\n\n{summary_table(designed.run.summary)}")


if __name__ == "__main__":
    main()
