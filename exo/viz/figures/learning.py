"""Learning curves. The reward over training: its mean between its bounds for each stage, and each of its terms."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from exo.viz.figures.panels import Grid, band, in_rows, styled
from exo.viz.labels import title
from exo.viz.style import COLOURS, LABELS

MOST_POINTS = 400
OTHER_STAGE = "#666666"
XLABEL = "Samples (millions)"


@styled
def reward_figure(training: pd.DataFrame) -> Figure | None:
    """A panel a stage. None if nothing was trained."""
    stages = _stages(training)
    if not stages:
        return None
    legend = {"Mean": Line2D([], [], color=OTHER_STAGE), "Lowest to highest body": Patch(color=OTHER_STAGE, alpha=0.25)}
    grid = Grid(in_rows(len(stages), len(stages)), XLABEL, list(legend))
    for stage, log in stages.items():
        axes = grid.next_panel(LABELS.get(stage, title(stage)), "Reward a step (0–1)")
        colour = COLOURS.get(stage, OTHER_STAGE)
        samples, lowest, highest = log[["samples", "reward_min", "reward_max"]].to_numpy().T
        band(axes, samples, lowest, highest, colour, 0.25)
        _line(axes, log, "reward_mean", stage)
        axes.set(ylim=(0, 1), xlim=(0, log["samples"].max()))
    return grid.with_legend(legend)


@styled
def terms_figure(training: pd.DataFrame) -> Figure | None:
    """A panel a term, and a line a stage. A term that never left 1, such as an absent device's, has none."""
    stages = _stages(training)
    terms = [column for column in training if column.startswith("reward.") and (training[column] < 1).any()]
    if not stages or not terms:
        return None
    columns = 3 if len(terms) in (5, 6, 9) else min(4, len(terms))
    grid = Grid(in_rows(len(terms), columns), XLABEL, list(stages))
    for term in terms:
        axes = grid.next_panel(title(term.partition(".")[2]), "Mean (0–1)")
        lines = {LABELS.get(stage, title(stage)): _line(axes, log, term, stage) for stage, log in stages.items()}
        axes.set_xlim(left=0)
        axes.set_ylim(max(0, min(axes.get_ylim()[0], 0.95)), 1.002)
    return grid.with_legend(lines)


def _line(axes: Axes, log: pd.DataFrame, column: str, stage: str) -> Artist:
    marker = "o" if len(log) == 1 else None
    x, y = log[["samples", column]].to_numpy().T
    return axes.plot(x, y, color=COLOURS.get(stage, OTHER_STAGE), linewidth=1, marker=marker, clip_on=not marker)[0]


def _stages(training: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each stage's log in millions of samples. A long one is averaged down, keeping its extremes."""
    stages = {}
    for stage, log in training.dropna(subset="reward_mean").groupby("stage", sort=False):
        bins = log.filter(regex="^(samples|reward)").groupby(np.arange(len(log)) * MOST_POINTS // len(log))
        stages[str(stage)] = bins.mean().assign(
            samples=bins["samples"].max() / 1e6,
            reward_min=bins["reward_min"].min(),
            reward_max=bins["reward_max"].max(),
        )
    return stages
