"""Learning curves, which show the reward and each of its terms over the course of training.

Both figures are drawn from a run's `training.csv`, which has a row for each PPO update. Training is in stages, one for
each condition, and each stage counts its samples from its own start.
"""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from exo.viz.figures.panels import Grid, band, in_rows, styled
from exo.viz.labels import title
from exo.viz.style import STAGE_COLOURS, STAGE_LABELS

MOST_POINTS = 400
"""The most points in one curve. A longer log is averaged down to this many."""
NEUTRAL_COLOUR = "#666666"
"""The colour of the legend's samples, and of a stage that has none of its own."""
BAND_ALPHA = 0.25
"""The opacity of the band from the lowest reward to the highest."""
X_LABEL = "Samples (millions)"
"""The label of the x axis in both figures."""


@styled
def reward_figure(training: pd.DataFrame) -> Figure | None:
    """Return a figure with a panel for each stage, or None if nothing was trained.

    A panel shows the mean reward, inside a band from the lowest to the highest of the bodies that train in parallel.
    """
    stage_logs = _stage_logs(training)
    if not stage_logs:
        return None
    legend = {
        "Mean": Line2D([], [], color=NEUTRAL_COLOUR),
        "Lowest to highest body": Patch(color=NEUTRAL_COLOUR, alpha=BAND_ALPHA),
    }
    grid = Grid(in_rows(len(stage_logs), _columns_for(len(stage_logs))), X_LABEL, list(legend))
    for stage, log in stage_logs.items():
        axes = grid.next_panel(_stage_label(stage), "Reward a step (0–1)")
        samples, lowest, highest = log[["samples", "reward_min", "reward_max"]].to_numpy().T
        band(axes, samples, lowest, highest, STAGE_COLOURS.get(stage, NEUTRAL_COLOUR), BAND_ALPHA)
        _draw_line(axes, log, "reward_mean", stage)
        axes.set(ylim=(0, 1), xlim=(0, log["samples"].max()))
    return grid.with_legend(legend)


@styled
def terms_figure(training: pd.DataFrame) -> Figure | None:
    """Return a figure with a panel for each term of the reward and a line for each stage, or None if there is none.

    A term lies between 0 and 1. One that stayed at 1 throughout, such as that of an absent device, has no panel.
    """
    stage_logs = _stage_logs(training)
    terms = [column for column in training if column.startswith("reward.") and (training[column] < 1).any()]
    if not stage_logs or not terms:
        return None
    grid = Grid(in_rows(len(terms), _columns_for(len(terms))), X_LABEL, list(stage_logs))
    legend = {}
    for term in terms:
        axes = grid.next_panel(title(term.removeprefix("reward.")), "Mean (0–1)")
        for stage, log in stage_logs.items():
            legend[_stage_label(stage)] = _draw_line(axes, log, term, stage)
        axes.set_xlim(left=0)
        # The axis spans at least 0.95 to 1, so that a term that hardly moves looks flat. A line at 1 stays in view.
        bottom, _ = axes.get_ylim()
        axes.set_ylim(max(0, min(bottom, 0.95)), 1.002)
    return grid.with_legend(legend)


def _columns_for(panels: int) -> int:
    """Return how many panels go in a row. Some numbers leave fewer gaps in rows of three than in rows of four."""
    return 3 if panels in (5, 6, 9) else min(4, panels)


def _stage_label(stage: str) -> str:
    return STAGE_LABELS.get(stage, title(stage))


def _draw_line(axes: Axes, log: pd.DataFrame, column: str, stage: str) -> Artist:
    """Draw one column of a stage's log against the samples, as a dot if it has only one row, and return the line."""
    single_point = len(log) == 1
    samples, values = log[["samples", column]].to_numpy().T
    colour = STAGE_COLOURS.get(stage, NEUTRAL_COLOUR)
    marker = "o" if single_point else None
    [line] = axes.plot(samples, values, color=colour, linewidth=1, marker=marker, clip_on=not single_point)
    return line


def _stage_logs(training: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return each stage's rewards, with the samples in millions. A long log is averaged down but keeps its extremes."""
    stage_logs = {}
    for stage, log in training.dropna(subset="reward_mean").groupby("stage", sort=False):
        bin_of_row = np.arange(len(log)) * MOST_POINTS // len(log)
        bins = log.filter(regex="^(samples|reward)").groupby(bin_of_row)
        stage_logs[str(stage)] = bins.mean().assign(
            samples=bins["samples"].max() / 1e6,
            reward_min=bins["reward_min"].min(),
            reward_max=bins["reward_max"].max(),
        )
    return stage_logs
