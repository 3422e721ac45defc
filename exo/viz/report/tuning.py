"""Write the page of a hyperparameter search: each trial's score and settings over time, and which trial copied which.

A search trains several trials, each with its own settings, and scores them after every round. In population-based
training, a poor trial then copies the weights of a good one. The search's log has a row for each round of each trial.
"""

from collections.abc import Collection, Sequence
from functools import partial
from itertools import cycle
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from exo.viz.cells import Table
from exo.viz.figures.panels import Grid, in_rows, styled
from exo.viz.report.comparison import RUN_COLOURS
from exo.viz.report.page import page_at

PROGRESS_COLUMNS = ("trial", "round", "score", "samples", "trained", "copied_from")
"""The columns of the log that are not settings. `samples` counts what a trial has spent itself, and `trained` counts
what its weights have learnt from, in whichever trial."""
PANEL_COLUMNS = 3
"""The number of panels in a row of the figure."""
COPY_ARROW = {"arrowstyle": "->", "linewidth": 0.7, "shrinkA": 1, "shrinkB": 1}
"""The style of the arrow from a trial to the one that copied it."""


def write_search(
    path: Path, log: pd.DataFrame, best: int, logarithmic: Collection[str], plan: str, notes: Sequence[str]
) -> Path:
    """Write a search's page, and return its path.

    Args:
        path: The HTML file to write, in the search's folder.
        log: A row for each round of each trial, with the `PROGRESS_COLUMNS` and a column for each setting.
        best: The number of the best trial.
        logarithmic: The settings to draw on a logarithmic axis.
        plan: The description of the search, whose lines become the subtitle.
        notes: Sentences to highlight above the figure.
    """
    page = page_at(path)
    section = page.add_section("Trials", *notes)
    caption = "The best trial is drawn thick. An arrow runs from the trial that was copied to the one that copied it."
    page.add_figure("trials", partial(_trials_figure, log, best, logarithmic), "", caption)
    section.parts.append(_final_table(log))
    return page.write(title=f"The search {path.parent.name}", subtitle=plan.replace("\n  ", " · "))


def _setting_names(log: pd.DataFrame) -> list[str]:
    return [column for column in log if column not in PROGRESS_COLUMNS]


def _final_table(log: pd.DataFrame) -> Table:
    """Return the table of each trial's last round, with the best score first."""
    settings = _setting_names(log)
    last_rounds = log.groupby("trial").tail(1).sort_values("score", ascending=False)
    rows = {}
    for _, last in last_rounds.astype(object).iterrows():  # As objects, whole numbers do not become floats.
        progress = [f"{last.score:.4f}", str(last["round"]), f"{last.samples:,}", f"{last.trained:,}"]
        rows[f"Trial {last.trial}"] = [*progress, *(str(last[name]) for name in settings)]
    columns = ["Score", "Rounds", "Samples spent", "Behind its weights", *settings]
    caption = "The highest of several scores flatters. best/report.html judges the best trial on other episodes."
    return Table("As each trial ended", columns, rows, caption)


@styled
def _trials_figure(log: pd.DataFrame, best: int, logarithmic: Collection[str]) -> Figure:
    """Return a figure with a line for each trial, in panels for the score, the copies and each setting."""
    settings = _setting_names(log)
    trials = sorted(log.trial.unique())
    # With more trials than colours, a colour no longer names one trial, so the legend holds only the best.
    labelled_trials = trials if len(trials) <= len(RUN_COLOURS) else [best]
    labels = {trial: f"Trial {trial}" for trial in labelled_trials}
    grid = Grid(in_rows(2 + len(settings), PANEL_COLUMNS), "Round", list(labels.values()), shared_ylabel=False)

    axes = grid.next_panel("Score", "Mean reward")
    _draw_trials(axes, log, "score", best, drawstyle="default")

    axes = grid.next_panel("Who copied whom", "Trial")
    _draw_trials(axes, log, "trial", best, drawstyle="steps-pre")
    for _, row in log.dropna(subset="copied_from").iterrows():
        axes.annotate("", (row["round"], row.trial), (row["round"] - 1, row.copied_from), arrowprops=COPY_ARROW)
    axes.yaxis.set_major_locator(MaxNLocator(8, integer=True))

    for name in settings:
        axes = grid.next_panel(name, "")
        _draw_trials(axes, log, name, best, drawstyle="steps-pre")
        if name in logarithmic:
            _use_log_axis(axes, log[name])
        elif not pd.api.types.is_numeric_dtype(log.dtypes[name]):
            axes.set_yticks(range(log[name].nunique()))
    line_of_trial = dict(zip(trials, axes.lines, strict=True))  # Any panel's lines would do for the legend.
    return grid.with_legend({label: line_of_trial[trial] for trial, label in labels.items()})


def _draw_trials(axes: Axes, log: pd.DataFrame, column: str, best: int, drawstyle: str) -> None:
    """Draw one column of the log against the round, with a line for each trial in the order of their numbers."""
    for (trial, rounds), colour in zip(log.groupby("trial"), cycle(RUN_COLOURS)):
        width = 2 if trial == best else 0.9
        axes.plot(
            rounds["round"], rounds[column], "o-", color=colour, linewidth=width, markersize=2, drawstyle=drawstyle
        )
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))


def _use_log_axis(axes: Axes, values: pd.Series) -> None:
    """Make the y axis logarithmic, with plain numbers. Its minor ticks have numbers if it spans a decade or less."""
    axes.set_yscale("log")
    plain_numbers = FuncFormatter(lambda value, _: f"{value:g}")
    axes.yaxis.set_major_formatter(plain_numbers)
    spans_over_a_decade = values.max() > 10 * values.min()
    axes.yaxis.set_minor_formatter(NullFormatter() if spans_over_a_decade else plain_numbers)
