"""Where the saving comes from, drawn: by muscle, and over the gait cycle."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from exo.analysis.comparison import NET
from exo.analysis.steady import SIDES
from exo.analysis.verdict import CONTROLS
from exo.viz.figures.panels import PAGE, SEED_DOT, Grid, mark_weak_sides, over_cycle, styled
from exo.viz.gait import Gait
from exo.viz.labels import muscle_title
from exo.viz.report.tables import Table, number
from exo.viz.style import COLOURS

MOST_MUSCLES, ROW_INCHES = 10, 0.27
OTHERS = "All the others"
FIGURES = {NET: ("Net metabolic power", "W/kg", 1), "effort": ("Effort", "mean a² × 1000", 1000)}
"""Each one's name, unit and scale."""
SIDE_COLOURS = {"l": "#0072B2", "r": "#9CC7E0"}


def muscles_figure(saving: pd.DataFrame, weak: Mapping[str, str]) -> Figure | None:
    """From `saving_by_muscle`: the muscles that change most, a bar for each leg. None if there is no saving to part."""
    if saving.empty:
        return None
    whole = _whole_muscles(saving)
    names = [*_largest_first(whole)[:MOST_MUSCLES]]
    shown = whole.rename(lambda name: name if name in names else OTHERS, level="muscle")
    shown = shown.groupby(["seed", "muscle", "side"]).sum()
    names += [OTHERS] * (OTHERS in shown.index.unique("muscle"))
    figures, height = [key for key in FIGURES if key in saving], ROW_INCHES * len(names) + 1.0
    with styled():
        figure = Figure((PAGE, height), facecolor="white")
        margins = {"left": 1.65 / PAGE, "right": 0.98, "bottom": 0.45 / height, "top": 1 - 0.5 / height, "wspace": 0.1}
        panels = figure.subplots(1, len(figures), sharey=True, squeeze=False, gridspec_kw=margins)[0]
        for axes, key in zip(panels, figures, strict=True):
            name, unit, scale = FIGURES[key]
            for side, own in shown[key].groupby("side"):
                seeds = scale * own.droplevel("side").unstack("seed").reindex(names)
                places = np.arange(len(names)) + (0.2 if side == "r" else -0.2)
                axes.barh(places, seeds.mean(axis=1), 0.38, color=SIDE_COLOURS.get(str(side), "0.6"))
                if seeds.shape[1] > 1:
                    axes.plot(seeds.to_numpy(), places, **SEED_DOT)
            axes.axvline(0, color="0.3", linewidth=0.7)
            axes.set(title=name, xlabel=f"Saved ({unit})")
            axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
            axes.tick_params(axis="y", length=0)
            axes.spines["left"].set_visible(False)
        panels[0].set_yticks(range(len(names)), names, fontsize=8)
        panels[0].set_ylim(len(names) - 0.5, -0.5)
        handles: list[Artist] = [
            Patch(color=SIDE_COLOURS[side], label=name.capitalize() + (f" ({weak[side]})" if side in weak else ""))
            for side, name in SIDES.items()
        ]
        handles += [Line2D([], [], label="A training seed", **SEED_DOT)] * (len(saving.index.unique("seed")) > 1)
        figure.legend(handles=handles, loc="upper center", ncols=3, borderaxespad=0.2)
    return figure


def largest_shares(saving: pd.DataFrame) -> str:
    """A sentence on each figure that the device lowers, which names the muscle that gives most of it."""
    means = _whole_muscles(saving).groupby(["seed", "muscle"]).sum().groupby("muscle").mean()
    return " ".join(
        f"{means[key].idxmax()}, on both sides, gives {means[key].max() / means[key].sum():.0%} of the saved "
        f"{name.lower()}."
        for key, (name, *_) in FIGURES.items()
        if key in means and means[key].sum() > 0
    )


def muscles_table(saving: pd.DataFrame) -> Table:
    whole = _whole_muscles(saving)
    means = whole.groupby(["muscle", "side"]).mean()
    keys = [(key, side) for key in FIGURES if key in saving for side in SIDES]
    rows = [
        (name, [number(means[key].get((name, side)), 3, FIGURES[key][2], "+") for key, side in keys])
        for name in _largest_first(whole)
    ]
    columns = [(f"{FIGURES[key][0]},\n{SIDES[side]} ({FIGURES[key][1]})", "") for key, side in keys]
    return Table("Every muscle's saving", columns, rows, "No device less assisted, so a muscle that spends more is −.")


def cycle_figure(gaits: Mapping[str, Gait]) -> Figure | None:
    """Each control less assisted, for each leg's muscles over that leg's cycle. `gaits` are by condition."""
    if not (assisted := gaits.get("assisted")):
        return None
    controls = {name: gaits[name] for name in CONTROLS if name in gaits and gaits[name].over_cycle}
    kinds = {
        kind: FIGURES[key]
        for kind, key in (("metabolic", NET), ("effort", "effort"))
        if f"cost.{kind}_l" in assisted.over_cycle
    }
    if not controls or not kinds:
        return None
    entries: dict[str, Artist] = {}
    with styled():
        grid = Grid(len(kinds), 2, ["Against no device", "Against motors off", "Toe-off", "Weaker side"])
        for row, (kind, (name, unit, scale)) in enumerate(kinds.items()):
            pair = []
            for column, side in enumerate(SIDES):
                xlabel = "Gait cycle (%)" * (row == len(kinds) - 1)
                pair.append(axes := grid.panel(row, column, f"{name}, {SIDES[side]} leg", f"Saved ({unit})", xlabel))
                curve = assisted.over_cycle[key := f"cost.{kind}_{side}"]
                for control, gait in controls.items():
                    saved = scale * (gait.over_cycle[key].mean / gait.unit(unit) - curve.mean / assisted.unit(unit))
                    entries[f"Against {CONTROLS[control]}"] = axes.plot(curve.x, saved, color=COLOURS[control])[0]
                axes.axhline(0, color="0.75", linewidth=0.5, zorder=0)
                entries["Toe-off"] = axes.axvline(assisted.toe_off[side], color="0.4", linewidth=0.7, linestyle=":")
                over_cycle(axes)
                entries |= mark_weak_sides(axes, side, assisted.weak)
            limits = [axes.get_ylim() for axes in pair]
            for axes in pair:
                axes.set_ylim(np.min(limits), np.max(limits))
        grid.legend(list(entries.items()))
    return grid.figure


def _whole_muscles(saving: pd.DataFrame) -> pd.DataFrame:
    """By seed, muscle and side, with the parts that a model splits a broad muscle into added up."""
    seeds, names = (saving.index.get_level_values(level) for level in ("seed", "muscle"))
    sides = names.str.extract(r"_([lr])$", expand=False).fillna("").rename("side")
    return saving.groupby([seeds, names.str.replace(r"_[lr]$", "", regex=True).map(muscle_title), sides]).sum()


def _largest_first(whole: pd.DataFrame) -> Sequence[str]:
    """By each one's share of all the change, in whichever figure that is larger."""
    sizes = whole.groupby(["muscle", "side"]).mean().abs().groupby("muscle").sum()
    return list((sizes / sizes.sum()).max(axis=1).sort_values(ascending=False).index)
