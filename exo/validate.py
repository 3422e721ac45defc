"""Compare a walker with normal ranges and with a person's measured trial."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import tyro

from exo.cli import command, parse
from exo.files import check_free

if TYPE_CHECKING:
    from exo.evaluation.validation.gait import Validation


@dataclass(frozen=True)
class Arguments:
    """Compare a walker's forces, moments, muscle activity and energy with normal ranges and with a measured trial.

    For example:

        python -m exo.validate runs/benjasim

        python -m exo.validate runs/benjasim --trial lab/subject01/walk

        python -m exo.validate runs/crippled_knee --condition assisted
    """

    run: tyro.conf.Positional[Path]
    """A folder that train or evaluate wrote."""
    trial: Path | None = None
    """A folder of .mot and .sto files: ground forces, and any of angles, inverse dynamics and EMG envelopes."""
    condition: str | None = None
    """Unset, it is healthy, or the run's only condition."""
    out: Path | None = None
    """The folder for validation.png and validation.svg. Unset, it is the run's figures/."""
    overwrite: bool = False
    """Replace those in --out if they exist."""


@command
def main(argv: list[str]) -> None:
    arguments = parse(Arguments, "validate", argv)
    named = [arguments.out / f"validation.{kind}" for kind in ("png", "svg")] if arguments.out else []
    check_free(named, arguments.overwrite)
    from exo.evaluation.validation.gait import validate_run
    from exo.recording.layout import Layout
    from exo.viz.figures.agreement import agreement_figure
    from exo.viz.figures.panels import save

    found = validate_run(arguments.run, arguments.trial, arguments.condition)
    print(_describe(found))
    figure = agreement_figure(found.condition, found.walker, found.walker_sd, found.person, found.agreement["r"])
    print("Plot:", *save(figure, (arguments.out or Layout(arguments.run.expanduser()).figures) / "validation"))


def _describe(found: "Validation") -> str:
    lines = [f"{'':44}{'walker':>7}{'person':>8}   {'normal':14}target"]
    for row in found.measures.itertuples():
        label = f"{row.label} ({row.unit})" if row.unit else row.label
        verdict = {"True": "met", "False": "MISSED"}.get(str(row.met), "")
        ranges = f"{_range(row.normal_low, row.normal_high):14}{_range(row.target_low, row.target_high):13}"
        lines.append(f"{label:44}{_number(row.walker):>7}{_number(row.person):>8}   {ranges}{verdict}".rstrip())
    if len(found.agreement):
        lines += ["", f"{'curve':44}{'r':>7}{'RMS':>8}"]
        lines += [f"{name:44}{r:7.2f}{_number(rms):>8}" for name, r, rms in found.agreement.itertuples()]
    met = found.measures["met"].dropna()
    unjudged = int(found.measures["target_low"].notna().sum()) - len(met)
    more = f" {unjudged} more need a --trial that holds their curves." if unjudged else ""
    return "\n".join([*lines, "", *found.notes, f"{met.sum()} of {len(met)} targets met.{more}"])


def _number(value: float) -> str:
    if math.isnan(value):
        return "-"
    return f"{value:.{0 if value == round(value) else 1 if abs(value) >= 10 else 2}f}"


def _range(low: float, high: float) -> str:
    if math.isnan(low):
        return ""
    return f"{low:g}" if low == high else f">= {low:g}" if math.isinf(high) else f"{low:g} to {high:g}"


if __name__ == "__main__":
    main()
