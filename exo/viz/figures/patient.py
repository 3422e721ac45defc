"""The figure that draws a patient's measured curves over those of the walkers."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from exo.config.motion import SAGITTAL
from exo.viz.figures.panels import DASHES, GAIT_CYCLE, Grid, styled
from exo.viz.gait import Gait
from exo.viz.labels import title

KINDS = {"angle": ("angle", "°", "Angle (°)"), "moment": ("net_torque", "Nm/kg", "Moment (Nm/kg)")}
"""For each kind of measured curve: how the walker's columns begin, their unit, and the label of the y axis."""
PATIENT = "The patient, as measured"


@styled
def patient_figure(measured: pd.DataFrame, gaits: Sequence[Gait]) -> Figure | None:
    """Return a row of sagittal curves for each kind and leg that was measured, or None if there is nothing to draw."""
    gaits = [gait for gait in gaits if gait.over_cycle]
    rows = [(kind, side) for kind in KINDS for side in "lr" if f"{kind}.knee_angle_{side}" in measured]
    if not rows or not gaits:
        return None
    legend: dict[str, Artist] = {gait.label: Line2D([], [], color=gait.colour) for gait in gaits}
    legend[PATIENT] = Line2D([], [], color="black", linestyle=DASHES)
    grid = Grid(
        [(row, column) for row in range(len(rows)) for column in range(len(SAGITTAL))], GAIT_CYCLE, list(legend)
    )
    for kind, side in rows:
        prefix, unit, ylabel = KINDS[kind]
        for joint in SAGITTAL:
            coordinate = f"{joint}_{side}"
            axes = grid.next_panel(title(coordinate), ylabel)
            for gait in gaits:
                curve = gait.over_cycle[f"{prefix}.{coordinate}"]
                axes.plot(curve.x, curve.mean / gait.divisor(unit), color=gait.colour, alpha=0.4 if gait.as_band else 1)
            if f"{kind}.{coordinate}" in measured:
                axes.plot(measured[f"{kind}.{coordinate}"], color="black", linestyle=DASHES)
    return grid.with_legend(legend)
