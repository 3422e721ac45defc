"""A forest plot of the changes from one condition to another, with a row for each metric.

Each change is a diamond. If it was measured over several training seeds, it also has a bar for its 95% interval and a
dot for each seed.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from exo.analysis.comparison import PER_LIFT
from exo.viz.figures.panels import PAGE_WIDTH, SEED_DOT, round_ticks, styled
from exo.viz.labels import OUTCOMES, WITH_ACTIVITIES, Metric

MOST_COLUMNS = 4
"""The most panels that stand side by side."""
METRIC_HEIGHT = 0.22
"""The height of one metric's row, in inches."""
NAMES_WIDTH = 1.55
"""The room at the left for the names of the metrics, in inches."""
PANEL_GAP = 0.22
"""The space between two panels that stand side by side, in inches."""
TOP_MARGIN = 0.42
"""The room above a panel for its heading, in inches."""
BOTTOM_MARGIN = 0.45
"""The room below a panel for its x axis, in inches."""
SEED_DOT_OFFSET = 0.28
"""How far below the middle of a metric's row the dots of the seeds lie, in rows."""

Metrics = dict[str, Metric]


class Panel(NamedTuple):
    """One panel of the forest plot, which compares two conditions."""

    heading: str
    """The title above the panel."""
    colour: str
    """The colour of its diamonds and bars."""
    comparison: dict[str, Any]
    """An entry of a summary's `comparison`, such as `assisted_vs_unassisted`."""


class _Change(NamedTuple):
    """The change in one metric, in per cent. The two lists are empty if there was only one training seed."""

    mean: float
    interval: list[float]
    by_seed: list[float]


@styled
def outcome_figure(panels: Sequence[Panel]) -> Figure | None:
    """Return the forest plot of those panels that hold a change, all on one scale, or None if none holds any."""
    metrics = WITH_ACTIVITIES if any(PER_LIFT in panel.comparison for panel in panels) else OUTCOMES
    panels = [panel for panel in panels if _changes(panel, metrics)]
    if not panels:
        return None
    x_limits = _x_limits(panels, metrics)
    row_count = math.ceil(len(panels) / MOST_COLUMNS)
    column_count = math.ceil(len(panels) / row_count)
    panel_height = METRIC_HEIGHT * len(metrics)
    row_pitch = TOP_MARGIN + panel_height + BOTTOM_MARGIN
    column_pitch = (PAGE_WIDTH - NAMES_WIDTH) / column_count
    height = row_count * row_pitch
    figure = Figure((PAGE_WIDTH, height), facecolor="white")
    for index, panel in enumerate(panels):
        row, column = divmod(index, column_count)
        left = NAMES_WIDTH + column * column_pitch
        bottom = height - (row + 1) * row_pitch + BOTTOM_MARGIN
        panel_width = column_pitch - PANEL_GAP
        axes = figure.add_axes((left / PAGE_WIDTH, bottom / height, panel_width / PAGE_WIDTH, panel_height / height))
        _draw_panel(axes, panel, metrics, x_limits, show_names=column == 0)
    return figure


def _draw_panel(axes: Axes, panel: Panel, metrics: Metrics, x_limits: tuple[float, float], show_names: bool) -> None:
    for row, change in _changes(panel, metrics).items():
        axes.plot(change.interval, [row] * len(change.interval), color=panel.colour, marker="|", markersize=5)
        axes.plot(change.mean, row, "D", color=panel.colour, markersize=3.5)
        axes.plot(change.by_seed, [row + SEED_DOT_OFFSET] * len(change.by_seed), **SEED_DOT)
    axes.axvline(0, color="0.3", linewidth=0.7, zorder=0)
    axes.set_title(panel.heading, fontsize=7.5)
    axes.set(xlabel="Change (%)", xlim=x_limits, ylim=(len(metrics) - 0.5, -0.5))
    names = [metric.name if show_names else "" for metric in metrics.values()]
    axes.set_yticks(range(len(metrics)), names, fontsize=8)
    axes.xaxis.set_major_locator(round_ticks(max_intervals=4, min_ticks=3))
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y", color="0.92")
    axes.spines["left"].set_visible(False)


def _changes(panel: Panel, metrics: Metrics) -> dict[int, _Change]:
    """Return the change in each metric that the panel's comparison has, by the metric's row in the plot."""
    changes = {}
    for row, key in enumerate(metrics):
        stored = panel.comparison.get(key)
        if not stored:
            continue
        # An interval over the episodes of one training says nothing of another training, so it is not drawn.
        over_seeds = panel.comparison.get("over") == "seeds"
        interval = [stored["percent_low"], stored["percent_high"]] if over_seeds else []
        by_seed = [percent for percent in stored.get("percent_by_seed", []) if percent is not None]
        changes[row] = _Change(stored["percent"], interval, by_seed)
    return changes


def _x_limits(panels: Sequence[Panel], metrics: Metrics) -> tuple[float, float]:
    """Return a range that holds zero and every mark, with a margin of 8% or of 2 points, whichever is wider."""
    percents = [0.0]
    for panel in panels:
        for change in _changes(panel, metrics).values():
            percents += [change.mean, *change.interval, *change.by_seed]
    margin = max(0.08 * (max(percents) - min(percents)), 2)
    return min(percents) - margin, max(percents) + margin
