"""A hyperparameter search's page: each trial's score, its settings over time, and who copied whom."""

from collections.abc import Collection, Sequence
from itertools import cycle
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from exo.viz.figures.panels import Grid, in_rows, styled
from exo.viz.report.comparison import RUN_COLOURS
from exo.viz.report.page import page_at
from exo.viz.report.tables import Table

LOGGED = ("trial", "round", "score", "samples", "trained", "copied_from")
"""The other columns are settings."""
PANELS = {"score": ("Score", "Mean reward"), "copies": ("Who copied whom", "Trial")}
"""The title and the unit of those that come before the settings'."""
ARROW = {"arrowstyle": "->", "linewidth": 0.7, "shrinkA": 1, "shrinkB": 1}


def write_search(
    path: Path, table: pd.DataFrame, best: int, logarithmic: Collection[str], plan: str, notes: Sequence[str]
) -> Path:
    page, settings = page_at(path), [name for name in table if name not in LOGGED]
    section = page.section("Trials", *notes)
    caption = "The best trial is drawn thick. An arrow runs from the trial that was copied to the one that copied it."
    page.add_figure("trials", lambda: trials_figure(table, best, logarithmic), "", caption)
    rows = {}
    for _, last in table.groupby("trial").tail(1).sort_values("score", ascending=False).astype(object).iterrows():
        figures = [f"{last.score:.4f}", str(last["round"]), f"{last.samples:,}", f"{last.trained:,}"]
        rows[f"Trial {last.trial}"] = [*figures, *(str(last[name]) for name in settings)]
    columns = ["Score", "Rounds", "Samples spent", "Behind its weights", *settings]
    caption = "The highest of several scores flatters. best/report.html judges the best trial on other episodes."
    section.parts.append(Table("As each trial ended", columns, rows, caption))
    return page.write(title=f"The search {path.parent.name}", subtitle=plan.replace("\n  ", " · "))


@styled
def trials_figure(table: pd.DataFrame, best: int, logarithmic: Collection[str]) -> Figure:
    names = [*PANELS, *(name for name in table if name not in LOGGED)]
    trials = sorted(table.trial.unique())
    labels = {trial: f"Trial {trial}" for trial in (trials if len(trials) <= len(RUN_COLOURS) else [best])}
    grid, lines = Grid(in_rows(len(names), 3), "Round", list(labels.values()), one_unit=False), {}
    for name in names:
        axes = grid.next_panel(*PANELS.get(name, (name, "")))
        column = "trial" if name == "copies" else name
        steps = "default" if name == "score" else "steps-pre"
        for (trial, own), colour in zip(table.groupby("trial"), cycle(RUN_COLOURS)):
            width = 2 if trial == best else 0.9
            [lines[trial]] = axes.plot(own["round"], own[column], "o-", color=colour, lw=width, ms=2, ds=steps)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        if name == "copies":
            for _, row in table.dropna(subset="copied_from").iterrows():
                axes.annotate("", (row["round"], row.trial), (row["round"] - 1, row.copied_from), arrowprops=ARROW)
            axes.yaxis.set_major_locator(MaxNLocator(8, integer=True))
        elif name in logarithmic:
            axes.set_yscale("log")
            plain, wide = FuncFormatter(lambda value, _: f"{value:g}"), table[name].max() > 10 * table[name].min()
            axes.yaxis.set_major_formatter(plain)
            axes.yaxis.set_minor_formatter(NullFormatter() if wide else plain)
        elif not pd.api.types.is_numeric_dtype(table.dtypes[name]):
            axes.set_yticks(range(table[name].nunique()))
    return grid.with_legend({label: lines[trial] for trial, label in labels.items()})
