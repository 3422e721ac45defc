"""The figure that shows how well a walker agrees with a person, by drawing their mean gait cycles over each other."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from exo.viz.figures.panels import GAIT_CYCLE, Grid, band, in_rows, styled
from exo.viz.labels import title
from exo.viz.style import COLOURS, LABELS, REFERENCE_COLOUR

Y_LABELS = {"angle": "Angle (°)", "moment": "Moment (Nm/kg)", "grf": "Force (BW)", "emg": "Activation"}
"""The label of the y axis for each kind of curve, in the order in which the kinds are drawn."""
COLUMNS = 5
"""The number of panels in a row."""
WIDTH_INCHES = 11.5
"""The width of the figure."""
LOWEST_EMG_PEAK = 0.01
"""The activation that a person's EMG is scaled to if the walker hardly uses the muscle."""


@styled
def agreement_figure(
    condition: str, walker: pd.DataFrame, walker_sd: pd.DataFrame, person: pd.DataFrame, correlations: pd.Series
) -> Figure:
    """Return a figure with a panel for each curve that both the walker and the person have.

    EMG has no scale in common with activation, so it is scaled to the peak of the walker's mean.

    Args:
        condition: The condition that the walker was recorded in, which chooses its colour.
        walker: The walker's mean cycle. The index is the per cent of the cycle, and each column is a curve that is
            named KIND.NAME, such as `angle.knee_angle`.
        walker_sd: The standard deviation over the walker's cycles, in the same form.
        person: The person's mean cycle, in the same form. If it is empty, all the walker's curves are drawn alone.
        correlations: Pearson's r between the walker and the person, by the name of the curve.
    """
    shared = [column for column in walker if person.empty or column in person]
    columns = [column for kind in Y_LABELS for column in shared if column.startswith(kind)]
    percent = walker.index.to_numpy()
    colour = COLOURS[condition]
    grid = Grid(in_rows(len(columns), COLUMNS), GAIT_CYCLE, ["Walker", "Person"], WIDTH_INCHES, shared_ylabel=False)
    for column in columns:
        kind, _, name = column.partition(".")
        heading = title(name)
        if kind == "grf":
            heading += " force"
        if column in correlations:
            heading += f"  r = {correlations[column]:.2f}"
        axes = grid.next_panel(heading, Y_LABELS[kind])
        mean = walker[column].to_numpy()
        sd = walker_sd[column].to_numpy()
        band(axes, percent, mean - sd, mean + sd, colour, alpha=0.25)
        axes.plot(percent, mean, color=colour)
        if column in person:
            measured = person[column]
            if kind == "emg":
                measured = max(mean.max(), LOWEST_EMG_PEAK) / (measured.max() or 1) * measured
            axes.plot(percent, measured, color=REFERENCE_COLOUR, linestyle="--", linewidth=1)
        if kind == "emg":
            axes.set_ylim(bottom=0)
    legend = {f"{LABELS[condition]} walker, mean ± SD": Line2D([], [], color=colour)}
    if not person.empty:
        has_emg = any(column.startswith("emg") for column in columns)
        legend["Person (EMG scaled to the walker's peak)" if has_emg else "Person"] = Line2D(
            [], [], color=REFERENCE_COLOUR, linestyle="--"
        )
    return grid.with_legend(legend)
