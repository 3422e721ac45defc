"""The figures that set simulated results beside those that published experiments measured on people.

Both are drawn from a scorecard, which is a table with a row for each published result. Its columns include:

- `people` and `simulated`: the two values, in the row's `unit`. `simulated` is NaN if the walker fell.
  `people` is NaN if only a range is known, which `target` then gives in words.
- `people_sd` and `simulated_sd`: their standard deviations, between people and between training seeds.
- `hit`: whether the simulated value is close enough to the measured one.
- `role`: "calibration" if the body was fitted to this result, and otherwise "prediction".
"""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from exo.analysis.validity import CLEAR_PERCENT, Record, energy_changes, records_by_role
from exo.viz.figures.panels import PAGE_WIDTH, panels_with_shared_rows, styled
from exo.viz.labels import shortened

EXPERIMENT_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#444444")
"""The colours that the experiments take in turn."""
EXPERIMENT_MARKERS = "osD^vP<>"
"""The markers that the experiments take in turn. There is one more than there are colours, so pairs seldom repeat."""
PEOPLE_COLOUR = "#222222"
"""The colour of a value that was measured on people."""
HIT_COLOUR = "#0072B2"
"""The colour of a simulated value that is close to the measured one."""
MISS_COLOUR = "#D55E00"
"""The colour of a simulated value that is not."""
FELL_COLOUR = "#B00020"
"""The colour of the cross that stands for a result in which the walker fell."""
ROLE_TITLES = {
    "prediction": "Predictions: the body was not fitted to these",
    "calibration": "Calibration: these shaped it",
}
"""The title of each role's panel."""
AXIS_MARGIN = 4
"""The room between the furthest error bar and the end of an axis, in percentage points."""
ROW_OFFSET = 0.14
"""How far people's value lies above the middle of its row, and the simulated value below it, in rows."""


@styled
def equality_figure(scorecard: pd.DataFrame) -> Figure | None:
    """Return a plot of each simulated change in energy against the measured one, or None if there is no such change.

    There is a panel for each role. A result in which the walker fell is marked with a cross at the top.
    """
    records = {role: record for role, record in records_by_role(scorecard).items() if record.fell < record.changes}
    if not records:
        return None
    figure = Figure((PAGE_WIDTH, PAGE_WIDTH / 2 + 1), facecolor="white", layout="constrained")
    [panels] = figure.subplots(1, len(records), squeeze=False)
    for axes, (role, record) in zip(panels, records.items(), strict=True):
        changes = _in_percent(energy_changes(scorecard, role))
        walked = changes[changes.simulated.notna()]
        limits = _axis_limits(walked)
        _draw_changes(axes, walked, limits, is_filled=role == "prediction")
        axes.set(xlim=limits, ylim=limits, aspect="equal")
        axes.set_title(ROLE_TITLES[role], pad=28)  # the scores lie beneath it
        axes.set(xlabel="Change in net power in people (%)", ylabel="Simulated change (%)")
        _mark_falls(axes, changes.people[changes.simulated.isna()].dropna(), limits)
        _draw_scores(axes, record)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=3, fontsize=7, columnspacing=0.8)
    return figure


def _in_percent(changes: pd.DataFrame) -> pd.DataFrame:
    """Return changes in energy with their values and standard deviations in per cent, whatever their unit."""
    scale = (changes.people_percent / changes.people).where(changes.people != 0, 1)
    return changes.assign(
        people=changes.people_percent,
        simulated=changes.simulated_percent,
        people_sd=changes.people_sd * scale,
        simulated_sd=changes.simulated_sd * scale,
    )


def _axis_limits(changes: pd.DataFrame) -> tuple[float, float]:
    """Return the range of both axes, which holds zero and every error bar."""
    values = changes[["people", "simulated"]].to_numpy()
    sds = changes[["people_sd", "simulated_sd"]].fillna(0).to_numpy()
    return min((values - sds).min(), 0) - AXIS_MARGIN, max((values + sds).max(), 0) + AXIS_MARGIN


def _draw_changes(axes: Axes, changes: pd.DataFrame, limits: tuple[float, float], is_filled: bool) -> None:
    """Draw the line of equality, and each experiment's changes in a colour and a marker of its own."""
    styles = zip(cycle(EXPERIMENT_COLOURS), cycle(EXPERIMENT_MARKERS))
    axes.plot(limits, limits, color="0.35", linewidth=0.8, label="Equality", zorder=1)
    axes.axhline(0, color="0.8", linewidth=0.5, zorder=0)
    axes.axvline(0, color="0.8", linewidth=0.5, zorder=0)
    for experiment, rows in changes.groupby("experiment", sort=False):
        colour, marker = next(styles)
        axes.errorbar(
            rows.people,
            rows.simulated,
            xerr=rows.people_sd.fillna(0),
            yerr=rows.simulated_sd.fillna(0),
            fmt=marker,
            color=colour,
            markersize=4,
            markerfacecolor=colour if is_filled else "white",
            elinewidth=0.7,
            label=shortened(experiment),
        )


def _mark_falls(axes: Axes, measured_changes: pd.Series, limits: tuple[float, float]) -> None:
    """Draw a cross just under the top of the panel, at the measured change of each result in which the walker fell."""
    low, high = limits
    for x in measured_changes.clip(low, high):
        place = x, high - 0.03 * (high - low)
        axes.plot(*place, "X", color=FELL_COLOUR, markersize=5)
        axes.annotate("fell", place, (5, 0), textcoords="offset points", color=FELL_COLOUR, va="center", fontsize=7)


def _draw_scores(axes: Axes, record: Record) -> None:
    """Draw a line at people's median change, and write the panel's scores beside that of guessing it."""
    if np.isnan(record.median):
        return
    axes.axhline(record.median, color="0.35", linewidth=0.8, linestyle="--", zorder=1)
    lines = [
        f"Off by {record.error:.1f} points; guessing the median (dashed), {record.error_of_guess:.1f}",
        f"Right sign in {record.right_signs} of the {record.clear} over {CLEAR_PERCENT:g}%; slope {record.slope:.2f}",
    ]
    axes.text(0.5, 1.02, "\n".join(lines), transform=axes.transAxes, ha="center", va="bottom", fontsize=7.5)


@styled
def experiment_figure(results: pd.DataFrame) -> Figure:
    """Return a figure with a row for each result, in which the simulated value lies beneath the measured one.

    Args:
        results: The rows of a scorecard for one experiment and one measure, all in the same unit.
    """
    measure = results.measure.iloc[0]
    unit = results.unit.iloc[0]
    row_labels = [shortened(condition.replace(f": {measure}", "")) for condition in results.condition]
    figure, [axes] = panels_with_shared_rows(1, row_labels, left=2.4, top=0.3, gap=0)
    y = np.arange(len(results))
    hit = results.hit.to_numpy()
    _draw_values(axes, results, "people", y - ROW_OFFSET, "People", PEOPLE_COLOUR, "s")
    _draw_values(axes, results[hit], "simulated", y[hit] + ROW_OFFSET, "Simulated: a hit", HIT_COLOUR, "o")
    _draw_values(axes, results[~hit], "simulated", y[~hit] + ROW_OFFSET, "Simulated: a miss", MISS_COLOUR, "X")
    across_panel = axes.get_yaxis_transform()  # Its x runs from 0 to 1 across the panel.
    for row in y[results.simulated.isna()]:
        axes.text(0.99, row, "the walker fell", transform=across_panel, ha="right", va="center", color=MISS_COLOUR)
    for row, words in zip(y[results.people.isna()], results.target[results.people.isna()], strict=True):
        axes.text(0.01, row - ROW_OFFSET, f"people: {words}", transform=across_panel, va="bottom", color=PEOPLE_COLOUR)
    are_changes = (results.control != "").all()
    if are_changes:
        axes.axvline(0, color="0.3", linewidth=0.7, zorder=0)
        axes.set_xlabel(f"Change in {measure} ({unit})")
    else:
        axes.set_xlabel(f"{measure.capitalize()} ({unit})")
    axes.grid(axis="y", color="0.92")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, borderaxespad=0)
    return figure


def _draw_values(
    axes: Axes, results: pd.DataFrame, column: str, y: np.ndarray, label: str, colour: str, marker: str
) -> None:
    """Draw the column `people` or `simulated` along the x axis, with a bar of one standard deviation."""
    sds = results[f"{column}_sd"].fillna(0)
    axes.errorbar(results[column], y, xerr=sds, fmt=marker, color=colour, markersize=4.5, elinewidth=0.8, label=label)
