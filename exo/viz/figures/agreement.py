"""The walker's mean cycle drawn over a person's."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from exo.viz.figures.panels import GAIT_CYCLE, Grid, band, in_rows, styled
from exo.viz.labels import title
from exo.viz.style import COLOURS, LABELS, REFERENCE_COLOUR

UNITS = {"angle": "Angle (°)", "moment": "Moment (Nm/kg)", "grf": "Force (BW)", "emg": "Activation"}
COLUMNS = 5


@styled
def agreement_figure(
    condition: str, walker: pd.DataFrame, walker_sd: pd.DataFrame, person: pd.DataFrame, r: pd.Series
) -> Figure:
    """A panel for each curve that both have, or for all the walker's if there is no person.

    EMG has no scale in common with activation, so it is drawn to the height of the walker's mean.
    """
    names = [name for kind in UNITS for name in walker if name.startswith(kind) and (person.empty or name in person)]
    percent, colour = walker.index.to_numpy(), COLOURS[condition]
    grid = Grid(in_rows(len(names), COLUMNS), GAIT_CYCLE, ["Walker", "Person"], page=11.5, one_unit=False)
    for name in names:
        kind, _, what = name.partition(".")
        heading = title(what) + " force" * (kind == "grf") + (f"  r = {r[name]:.2f}" if name in r else "")
        axes = grid.next_panel(heading, UNITS[kind])
        mean, sd = walker[name].to_numpy(), walker_sd[name].to_numpy()
        band(axes, percent, mean - sd, mean + sd, colour, 0.25)
        axes.plot(percent, mean, color=colour)
        if name in person:
            scale = max(mean.max(), 0.01) / (person[name].max() or 1) if kind == "emg" else 1
            axes.plot(percent, scale * person[name], color=REFERENCE_COLOUR, linestyle="--", linewidth=1)
        if kind == "emg":
            axes.set_ylim(bottom=0)
    entries = {f"{LABELS[condition]} walker, mean ± SD": Line2D([], [], color=colour)}
    if not person.empty:
        entries["Person (EMG scaled to the walker's peak)"] = Line2D([], [], color=REFERENCE_COLOUR, linestyle="--")
    return grid.with_legend(entries)
