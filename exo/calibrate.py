"""`python -m exo.calibrate`: set the everyday walker against experiments on people."""

from dataclasses import dataclass
from pathlib import Path

import tyro

from exo.cli import command, parse


@dataclass(frozen=True)
class Arguments:
    """Measure a healthy walker's balance, energy and gait against people's. It fits nothing. Run it again to resume.

    For example:

        python -m exo.calibrate --out runs/calibration

        python -m exo.calibrate runs/benjasim --out runs/my_calibration --parts speeds gait
    """

    run: tyro.conf.Positional[str] = ""
    """A run with the natural reward. Unset, it is the bundled walker."""
    out: Path = Path("runs/calibration")
    """The folder for calibration.csv, and for the runs behind it."""
    parts: tuple[str, ...] = ("balance", "speeds", "slopes", "loads", "gait")
    """Which of these to measure."""
    angles: Path | None = None
    """Schwartz et al.'s (2008) curves, to compare joint angles with: see docs/calibration.md."""
    trial: Path | None = None
    """A measured walk with EMG, as exo.validate takes it."""
    practice: int = 400_000
    """Samples of training on each slope and load, and on the level walk that it is set against."""
    episodes: int = 100
    """For each test of balance."""
    seed: int = 0
    """Chooses the episodes. No value gives one that training saw."""
    threads: int = 0


@command
def main(argv: list[str]) -> None:
    arguments = parse(Arguments, "calibrate", argv)
    from exo.studies.calibration.running import calibrate

    table = calibrate(**vars(arguments))
    print(table.to_string(index=False, na_rep="", float_format="{:.2f}".format))
    print(f"\n{table.met.sum()} of {len(table)} are met. Table: {arguments.out / 'calibration.csv'}")


if __name__ == "__main__":
    main()
