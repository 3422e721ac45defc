"""The `report` command, which rebuilds a run's report, compares several runs, or exports recordings to CSV."""

from dataclasses import dataclass
from pathlib import Path

import tyro

from exo.cli import command, parse
from exo.errors import ExoError


@dataclass(frozen=True)
class Arguments:
    """Rebuild a run's report and figures, or compare several runs in one report.

    For example:

        python -m exo.report runs/crippled_knee

        python -m exo.report runs/slow_motors runs/fast_motors --out motors.html

        python -m exo.report runs/crippled_knee --csv knee_csv
    """

    runs: tyro.conf.Positional[tuple[Path, ...]]
    """Folders that train or evaluate wrote."""
    out: Path | None = None
    """The page, with its figures in NAME_figures beside it. Unset, it is the run's report.html, or comparison.html."""
    condition: str | None = None
    """The condition that a comparison draws. Unset, it is each run's last: assisted, if it has a device."""
    csv: Path | None = None
    """Also write one run's recordings to this folder, as CONDITION.csv."""
    overwrite: bool = False
    """Replace those CSVs if they exist."""


@command
def main(argv: list[str]) -> None:
    """Write the report or the comparison that the command line asks for, and print the path of each file."""
    arguments = parse(Arguments, "report", argv)
    if not arguments.runs:
        raise ExoError("Name a run's folder, as in: python -m exo.report runs/crippled_knee")
    if arguments.csv and len(arguments.runs) > 1:
        raise ExoError("--csv exports one run at a time.")
    if arguments.condition and len(arguments.runs) == 1:
        raise ExoError("--condition is for comparing runs: one run's report shows all its conditions.")
    # These are slow to import, so --help and a mistake in the flags do not wait for them.
    from exo.analysis.export import export_csv
    from exo.recording.run import load_run
    from exo.viz.report.comparison import write_comparison
    from exo.viz.report.run import write_report

    runs = [load_run(folder) for folder in arguments.runs]
    if len(runs) > 1:
        print(write_comparison(runs, arguments.out or "comparison.html", arguments.condition))
        return
    if arguments.csv:
        print(*export_csv(runs[0], arguments.csv, arguments.overwrite), sep="\n")
    print(write_report(runs[0], arguments.out))


if __name__ == "__main__":
    main()
