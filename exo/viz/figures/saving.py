"""Show where a device's saving comes from: which muscles spend less, and when in the gait cycle.

A saving is a cost in a control condition less the same cost in the assisted condition, so it is positive if the device
helps. The costs are net metabolic power and effort, which is the mean squared activation of the muscles.

The functions that take `saving` take the table of `exo.analysis.saving_by_muscle`. It has a row for each training seed
and muscle, and a column for each cost.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from exo.analysis.comparison import NET
from exo.analysis.steady import SIDES
from exo.analysis.verdict import CONTROLS
from exo.viz.cells import Table, number
from exo.viz.figures.panels import (
    GAIT_CYCLE,
    SEED_DOT,
    Grid,
    in_rows,
    mark_weak,
    panels_with_shared_rows,
    round_ticks,
    styled,
)
from exo.viz.gait import Gait
from exo.viz.labels import muscle_title
from exo.viz.style import COLOURS


class Cost(NamedTuple):
    """How one of the costs that a device may lower is shown."""

    name: str
    """The name that a reader sees."""
    unit: str
    """The unit that it is shown in."""
    scale: float
    """The factor that a value is multiplied by before it is shown."""
    column: str
    """The name of the column that holds one leg's total in a `Gait`, without the side."""


COSTS = {
    NET: Cost("Net metabolic power", "W/kg", 1, "cost.metabolic"),
    "effort": Cost("Effort", "mean a² × 1000", 1000, "cost.effort"),
}
"""The costs, by their columns in `saving`."""
MOST_MUSCLES = 10
"""How many muscles have a row to themselves in the bar chart."""
OTHER_MUSCLES = "All the others"
"""The label of the row that adds up the remaining muscles."""
SIDE_COLOURS = {"l": "#0072B2", "r": "#9CC7E0"}
"""The colour of each leg's bars."""
BAR_OFFSET = 0.2
"""How far the left leg's bar lies above the middle of its row, and the right leg's below it, in rows."""


@styled
def muscles_figure(saving: pd.DataFrame, weak: Mapping[str, str]) -> Figure | None:
    """Return a bar chart of the muscles whose cost changes most, with a bar for each leg, or None if `saving` is empty.

    Args:
        saving: Each muscle's saving in each training seed.
        weak: The impaired sides, `l` or `r`, each with the word that the legend adds to it.
    """
    if saving.empty:
        return None
    by_muscle = _sum_muscle_parts(saving)
    row_labels = _largest_change_first(by_muscle)[:MOST_MUSCLES]
    by_row = by_muscle.rename(lambda muscle: muscle if muscle in row_labels else OTHER_MUSCLES, level="muscle")
    by_row = by_row.groupby(["seed", "muscle", "side"]).sum()
    if OTHER_MUSCLES in by_row.index.unique("muscle"):
        row_labels.append(OTHER_MUSCLES)
    keys = [key for key in COSTS if key in saving]
    figure, panels = panels_with_shared_rows(len(keys), row_labels, left=1.65, top=0.5, gap=0.1)
    for axes, key in zip(panels, keys, strict=True):
        _draw_bars(axes, by_row[key], row_labels, COSTS[key])

    handles: list[Artist] = []
    for side, side_name in SIDES.items():
        label = side_name.capitalize()
        if side in weak:
            label += f" ({weak[side]})"
        handles.append(Patch(color=SIDE_COLOURS[side], label=label))
    if len(saving.index.unique("seed")) > 1:
        handles.append(Line2D([], [], label="A training seed", **SEED_DOT))
    figure.legend(handles=handles, loc="upper center", ncols=3, borderaxespad=0.2)
    return figure


def _draw_bars(axes: Axes, saved: pd.Series, row_labels: list[str], cost: Cost) -> None:
    """Draw one cost's savings, which are indexed by seed, muscle and side: a bar for the mean and a dot for a seed."""
    for side, leg_saved in saved.groupby("side"):
        by_seed = cost.scale * leg_saved.droplevel("side").unstack("seed").reindex(row_labels)
        y = np.arange(len(row_labels)) + (BAR_OFFSET if side == "r" else -BAR_OFFSET)
        axes.barh(y, by_seed.mean(axis=1), height=0.38, color=SIDE_COLOURS.get(str(side), "0.6"))
        if len(by_seed.columns) > 1:
            axes.plot(by_seed.to_numpy(), y, **SEED_DOT)
    axes.axvline(0, color="0.3", linewidth=0.7)
    axes.set(title=cost.name, xlabel=f"Saved ({cost.unit})")
    axes.xaxis.set_major_locator(round_ticks(max_intervals=5))
    axes.tick_params(axis="y", length=0, labelsize=8)
    axes.spines["left"].set_visible(False)


def largest_shares(saving: pd.DataFrame) -> str:
    """Return a sentence for each cost that the device lowers, which names the muscle that gives most of the saving."""
    both_legs = _sum_muscle_parts(saving).groupby(["seed", "muscle"]).sum()
    means = both_legs.groupby("muscle").mean()
    sentences = []
    for key, cost in COSTS.items():
        if key in means and means[key].sum() > 0:
            muscle = means[key].idxmax()
            share = means[key].max() / means[key].sum()
            sentences.append(f"{muscle}, on both sides, gives {share:.0%} of the saved {cost.name.lower()}.")
    return " ".join(sentences)


def muscles_table(saving: pd.DataFrame) -> Table:
    """Return a table of every muscle's mean saving, with a column for each cost and leg."""
    by_muscle = _sum_muscle_parts(saving)
    means = by_muscle.groupby(["muscle", "side"]).mean()
    columns = [(key, side) for key in COSTS if key in saving for side in SIDES]
    rows = {}
    for muscle in _largest_change_first(by_muscle):
        rows[muscle] = [number(means[key].get((muscle, side)), 3, COSTS[key].scale, "+") for key, side in columns]
    headings = [f"{COSTS[key].name},\n{SIDES[side]} ({COSTS[key].unit})" for key, side in columns]
    return Table("Every muscle's saving", headings, rows, "No device less assisted, so a muscle that spends more is −.")


@styled
def cycle_figure(gaits: Mapping[str, Gait]) -> Figure | None:
    """Return a figure of what each leg's muscles save over that leg's gait cycle, with a line for each control.

    Args:
        gaits: The gait of each condition of a run, by the condition's name.

    Returns:
        The figure, or None unless the assisted condition and at least one control both have a gait cycle.
    """
    if "assisted" not in gaits:
        return None
    assisted = gaits["assisted"]
    controls = {name: gaits[name] for name in CONTROLS if name in gaits and gaits[name].over_cycle}
    costs = [cost for cost in COSTS.values() if f"{cost.column}_l" in assisted.over_cycle]
    if not controls or not costs:
        return None
    longest_legend = ["Against no device", "Against motors off", "Toe-off", "Weaker side"]
    grid = Grid(in_rows(len(SIDES) * len(costs), len(SIDES)), GAIT_CYCLE, longest_legend)
    legend: dict[str, Artist] = {}
    for cost in costs:
        panels = []
        for side, side_name in SIDES.items():
            axes = grid.next_panel(f"{cost.name}, {side_name} leg", f"Saved ({cost.unit})")
            legend |= _draw_leg_saving(axes, cost, side, assisted, controls)
            panels.append(axes)
        limits = [axes.get_ylim() for axes in panels]
        for axes in panels:
            axes.set_ylim(np.min(limits), np.max(limits))
    return grid.with_legend(legend)


def _draw_leg_saving(
    axes: Axes, cost: Cost, side: str, assisted: Gait, controls: Mapping[str, Gait]
) -> dict[str, Artist]:
    """Draw what one leg saves of one cost against each control, and return the legend's entries."""
    column = f"{cost.column}_{side}"
    percent = assisted.over_cycle[column].x
    assisted_cost = assisted.over_cycle[column].mean / assisted.divisor(cost.unit)
    legend: dict[str, Artist] = {}
    for name, control in controls.items():
        control_cost = control.over_cycle[column].mean / control.divisor(cost.unit)
        [line] = axes.plot(percent, cost.scale * (control_cost - assisted_cost), color=COLOURS[name])
        legend[f"Against {CONTROLS[name]}"] = line
    axes.axhline(0, color="0.75", linewidth=0.5, zorder=0)
    legend["Toe-off"] = axes.axvline(assisted.toe_off[side], color="0.4", linewidth=0.7, linestyle=":")
    return legend | mark_weak(axes, side, assisted.weak)


def _sum_muscle_parts(saving: pd.DataFrame) -> pd.DataFrame:
    """Return the savings by seed, anatomical muscle and side, adding up the parts that a broad muscle is split into."""
    seeds = saving.index.get_level_values("seed")
    names = saving.index.get_level_values("muscle")
    muscles = names.str.replace(r"_[lr]$", "", regex=True).map(muscle_title)
    sides = names.str.extract(r"_([lr])$", expand=False).fillna("").rename("side")
    return saving.groupby([seeds, muscles, sides]).sum()


def _largest_change_first(by_muscle: pd.DataFrame) -> list[str]:
    """Return the muscles in order of their share of all the change, in whichever cost that share is larger."""
    changes = by_muscle.groupby(["muscle", "side"]).mean().abs().groupby("muscle").sum()
    shares = (changes / changes.sum()).max(axis=1)
    return list(shares.sort_values(ascending=False).index)
