"""A search's page: each trial's score, its settings over time, and who copied whom."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from exo.viz.figures.panels import Grid, styled
from exo.viz.report.comparison import RUN_COLOURS
from exo.viz.report.run import page_at
from exo.viz.report.tables import Table

LOGGED = ("trial", "round", "score", "samples", "trained", "copied_from")
"""The other columns are settings."""


def write_search(
    path: Path, table: pd.DataFrame, best: int, logarithmic: Collection[str], plan: str, notes: Sequence[str]
) -> Path:
    page, settings = page_at(path), [name for name in table if name not in LOGGED]
    section = page.section("Trials", *notes)
    caption = "The best trial is drawn thick. An arrow runs from the trial that was copied to the one that copied it."
    page.add_figure("trials", trials_figure(table, best, logarithmic), "", caption)
    rows = []
    for _, last in table.groupby("trial").tail(1).sort_values("score", ascending=False).astype(object).iterrows():
        figures = [f"{last.score:.4f}", str(last["round"]), f"{last.samples:,}", f"{last.trained:,}"]
        rows.append((f"Trial {last.trial}", [*figures, *(str(last[name]) for name in settings)]))
    columns = [(name, "") for name in ("Score", "Rounds", "Samples spent", "Behind its weights", *settings)]
    caption = "The highest of several scores flatters. best/report.html judges the best trial on other episodes."
    section.parts.append(Table("As each trial ended", columns, rows, caption))
    return page.write(title=f"The search {path.parent.name}", subtitle=plan.replace("\n  ", " · "), verdicts=[])


def trials_figure(table: pd.DataFrame, best: int, logarithmic: Collection[str]) -> Figure:
    names = ["score", "copies", *(name for name in table if name not in LOGGED)]
    trials, columns = sorted(table.trial.unique()), 3
    labels = {trial: f"Trial {trial}" for trial in (trials if len(trials) <= len(RUN_COLOURS) else [best])}
    with styled():
        grid, legend = Grid(-(-len(names) // columns), columns, list(labels.values()), one_unit=False), {}
        for index, name in enumerate(names):
            title, unit = {"score": ("Score", "Mean reward"), "copies": ("Who copied whom", "Trial")}.get(
                name, (name, "")
            )
            axes = grid.panel(*divmod(index, columns), title, unit, "Round" * (index >= len(names) - columns))
            for trial, own in table.groupby("trial"):
                colour = RUN_COLOURS[trials.index(trial) % len(RUN_COLOURS)]
                look: dict[str, Any] = {
                    "color": colour,
                    "linewidth": 2 if trial == best else 0.9,
                    "marker": "o",
                    "markersize": 2,
                }
                steps = "default" if name == "score" else "steps-pre"
                legend[trial] = axes.plot(own["round"], own["trial" if name == "copies" else name], ds=steps, **look)[0]
                for _, row in own.dropna(subset="copied_from").iterrows() if name == "copies" else ():
                    arrow = {"arrowstyle": "->", "linewidth": 0.7, "shrinkA": 1, "shrinkB": 1}
                    axes.annotate("", (row["round"], trial), (row["round"] - 1, row.copied_from), arrowprops=arrow)
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
            if name == "copies":
                axes.yaxis.set_major_locator(MaxNLocator(8, integer=True))
            elif name in logarithmic:
                axes.set_yscale("log")
                plain, wide = FuncFormatter(lambda value, _: f"{value:g}"), table[name].max() > 10 * table[name].min()
                axes.yaxis.set_major_formatter(plain)
                axes.yaxis.set_minor_formatter(NullFormatter() if wide else plain)
            elif not pd.api.types.is_numeric_dtype(table.dtypes[name]):
                axes.set_yticks(range(table[name].nunique()))
        grid.legend([(label, legend[trial]) for trial, label in labels.items()])
    return grid.figure
