"""The figure of a design's trade-off: what each device saves its wearer, against what it weighs."""

import textwrap

import pandas as pd
from matplotlib.figure import Figure

from exo.viz.figures.panels import DASHES, PAGE_WIDTH, styled
from exo.viz.style import COLOURS, REFERENCE_COLOUR

GREY = "#A9B2BC"
LABEL_LETTERS = 110
"""The width at which the winner's values are wrapped."""


@styled
def front_figure(designs: pd.DataFrame, front: pd.DataFrame, limit_kg: float | None) -> Figure:
    """Return the figure of all the designs that were walked, and of their front.

    Args:
        designs: The rows of designs.csv.
        front: The rows of front.csv, with a `label` that gives each one's values.
        limit_kg: The limit on mass, if there is one.
    """
    figure = Figure((PAGE_WIDTH, 4.2))
    axes = figure.add_axes((0.09, 0.2, 0.88, 0.68))
    has_savings = designs.saving_percent.notna().any()  # there are none if the wearer always falls without a device
    y = "saving_percent" if has_savings else "net_w_kg"
    works = designs.breaks.isin(["", "mass"])
    axes.plot("mass_kg", y, "o", data=designs[works], color=GREY, markersize=2.5, label="A design")
    if not works.all():
        label = "One that breaks another limit"
        axes.plot("mass_kg", y, "x", data=designs[~works], color=GREY, markersize=3, markeredgewidth=0.6, label=label)
    axes.plot("mass_kg", y, "o-", data=front, color=COLOURS["assisted"], markersize=3.5, label="The front, afresh")
    first, best = designs[designs.first_device.astype(bool)], front[front.best.astype(bool)]
    if len(first):
        axes.plot("mass_kg", y, "s", data=first, color=COLOURS["unassisted"], markersize=5, label="The first device")
    if len(best):
        axes.plot("mass_kg", y, "*", data=best, color=REFERENCE_COLOUR, markersize=12, label="The best")
        axes.set_title(textwrap.fill(f"The best: {best.label.iloc[0]}", LABEL_LETTERS), loc="left")
    if limit_kg:
        axes.axvline(limit_kg, color=REFERENCE_COLOUR, linewidth=0.8, linestyle=DASHES, label="The limit")
    if has_savings:
        axes.axhline(0, color=REFERENCE_COLOUR, linewidth=0.5)
    axes.set_xlabel("Mass of the device with its battery (kg)")
    axes.set_ylabel("Predicted saving in net energy (%)" if has_savings else "Predicted net power (W/kg)")
    figure.legend(loc="lower center", ncols=3)
    return figure
