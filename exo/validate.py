"""The command `python -m exo.validate`, which compares a walker with normal ranges and a person's measured trial."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import tyro

from exo.cli import command, parse
from exo.files import check_free

if TYPE_CHECKING:
    from exo.evaluation.validation.gait import Validation

LABEL_WIDTH = 44
"""The number of characters in the first column of the printed tables."""


@dataclass(frozen=True)
class Arguments:
    """Compare a walker's forces, moments, muscle activity and energy with normal ranges and with a measured trial.

    For example:

        python -m exo.validate runs/benjasim

        python -m exo.validate runs/benjasim --trial lab/subject01/walk

        python -m exo.validate runs/patient --trial lab/angles.csv

        python -m exo.validate runs/crippled_knee --condition assisted
    """

    run: tyro.conf.Positional[Path]
    """A folder that train or evaluate wrote."""
    trial: Path | None = None
    """A folder of .mot and .sto files: ground forces, and any of angles, inverse dynamics and EMG envelopes. Or a
    table of mean angles over the gait cycle, or its folder, with any table of moments beside it."""
    condition: str | None = None
    """The condition to compare. Unset, it is healthy or the run's only condition, but unassisted for mean curves."""
    out: Path | None = None
    """The folder for validation.png and validation.svg. Unset, it is the run's figures/."""
    overwrite: bool = False
    """Replace the figures in --out if they exist."""


@command
def main(argv: list[str]) -> None:
    """Print how a run's walker compares with people, and draw their curves together."""
    arguments = parse(Arguments, "validate", argv)
    if arguments.out:
        check_free([arguments.out / "validation.png", arguments.out / "validation.svg"], arguments.overwrite)
    # These are imported late, so that --help is quick.
    from exo.evaluation.validation.gait import validate_run
    from exo.recording.layout import Layout
    from exo.viz.figures.agreement import agreement_figure
    from exo.viz.figures.panels import save

    validation = validate_run(arguments.run, arguments.trial, arguments.condition)
    print(_describe(validation))
    figure = agreement_figure(
        validation.condition, validation.walker, validation.walker_sd, validation.person, validation.agreement["r"]
    )
    folder = arguments.out or Layout(arguments.run.expanduser()).figures
    print("Plot:", *save(figure, folder / "validation"))


def _describe(validation: "Validation") -> str:
    """Return the text to print: the measures, each curve's agreement, the notes, and how many targets were met."""
    judged = validation.measures["met"].dropna()
    lines = [f"{'':{LABEL_WIDTH}}{'walker':>7}{'person':>8}   {'normal':14}target"]
    for row in validation.measures.itertuples():
        label = f"{row.label} ({row.unit})" if row.unit else row.label
        line = f"{label:{LABEL_WIDTH}}{_format_number(row.walker):>7}{_format_number(row.person):>8}   "
        line += f"{_format_range(row.normal_low, row.normal_high):14}"
        line += f"{_format_range(row.target_low, row.target_high):13}"
        if row.Index in judged.index:
            line += "met" if row.met else "MISSED"
        lines.append(line.rstrip())

    if len(validation.agreement):
        lines += ["", f"{'curve':{LABEL_WIDTH}}{'r':>7}{'RMS':>8}"]
        for curve, r, rms in validation.agreement.itertuples():
            lines.append(f"{curve:{LABEL_WIDTH}}{r:7.2f}{_format_number(rms):>8}")

    score = f"{judged.sum()} of {len(judged)} targets met."
    unjudged = int(validation.measures["target_low"].notna().sum()) - len(judged)
    if unjudged:
        score += f" {unjudged} more need a --trial that holds their curves."
    return "\n".join([*lines, "", *validation.notes, score])


def _format_number(value: float) -> str:
    """Return a whole number with no decimals, a large one with one, any other with two, and NaN as a dash."""
    if math.isnan(value):
        return "-"
    if value == round(value):
        return f"{value:.0f}"
    if abs(value) >= 10:
        return f"{value:.1f}"
    return f"{value:.2f}"


def _format_range(low: float, high: float) -> str:
    """Return a range in words. It may be a single value, have no upper end, or be NaN, which gives nothing."""
    if math.isnan(low):
        return ""
    if low == high:
        return f"{low:g}"
    if math.isinf(high):
        return f">= {low:g}"
    return f"{low:g} to {high:g}"


if __name__ == "__main__":
    main()
