"""`python -m exo.calibrate`: set a healthy walker against people, by the study `calibration`."""

from dataclasses import dataclass, replace
from pathlib import Path

import tyro

from exo.cli import command, parse
from exo.config import MachineConfig
from exo.errors import ExoError

PARTS = ("balance", "speeds", "slopes", "loads", "gait")
"""The parts of the study that need no measured gait."""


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
    parts: tuple[str, ...] = PARTS
    """Which of these to measure."""
    angles: Path | None = None
    """Schwartz et al.'s (2008) curves, to compare joint angles with: see docs/calibration.md."""
    trial: Path | None = None
    """A measured walk with EMG, as exo.validate takes it."""
    practice: int | None = None
    """Samples of training on each slope and load, and on the level walk that it is set against, in place of 400,000."""
    episodes: int | None = None
    """The episodes of each evaluation, in place of 100 for a test of balance and 16 for the others."""
    seed: int = 0
    """Chooses the episodes. No value gives one that training saw."""
    threads: int = 0
    """Cores to use; 0 is all of them, up to 8."""


@command
def main(argv: list[str]) -> None:
    """Run the command."""
    arguments = parse(Arguments, "calibrate", argv)
    machine = MachineConfig(threads=arguments.threads)
    paths = {name: path for name, path in (("angles", arguments.angles), ("trial", arguments.trial)) if path}
    if not (arguments.parts or paths):
        raise ExoError(f"There is nothing to measure. Give --parts from {', '.join(PARTS)}, or --angles or --trial.")

    from exo.studies.design import Design
    from exo.studies.file import load_study
    from exo.studies.folder import StudyFolder
    from exo.studies.measured_gait import read_measured
    from exo.studies.results import write_calibration
    from exo.studies.running import run_study

    measured = read_measured(paths)
    study = load_study("calibration")
    study = replace(study, parts={name: replace(part, run=arguments.run) for name, part in study.parts.items()})
    settings = {"evaluation.episodes": arguments.episodes, "evaluation.seed": arguments.seed}
    study = study.with_flags(samples=arguments.practice, settings=settings).only([*arguments.parts, *paths], measured)
    folder = StudyFolder.open(arguments.out)
    run_study(Design.of(study, measured=measured), folder, machine, write=write_calibration)


if __name__ == "__main__":
    main()
