"""Where the saving comes from, drawn: by muscle, and over the gait cycle."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from exo.analysis.comparison import NET
from exo.analysis.steady import SIDES
from exo.analysis.verdict import CONTROLS
from exo.viz.figures.panels import GAIT_CYCLE, SEED_DOT, Grid, in_rows, mark_weak, round_ticks, side_by_side, styled
from exo.viz.gait import Gait
from exo.viz.labels import muscle_title
from exo.viz.report.tables import Table, number
from exo.viz.style import COLOURS

MOST_MUSCLES = 10
OTHERS = "All the others"
FIGURES = {NET: ("Net metabolic power", "W/kg", 1), "effort": ("Effort", "mean a² × 1000", 1000)}
"""Each one's name, unit and scale."""
SIDE_COLOURS = {"l": "#0072B2", "r": "#9CC7E0"}


@styled
def muscles_figure(saving: pd.DataFrame, weak: Mapping[str, str]) -> Figure | None:
    """From `saving_by_muscle`: the muscles that change most, a bar for each leg. None if there is no saving to part."""
    if saving.empty:
        return None
    whole = _whole_muscles(saving)
    names = _largest_first(whole)[:MOST_MUSCLES]
    shown = whole.rename(lambda name: name if name in names else OTHERS, level="muscle")
    shown = shown.groupby(["seed", "muscle", "side"]).sum()
    names += [OTHERS] * (OTHERS in shown.index.unique("muscle"))
    figures = [key for key in FIGURES if key in saving]
    figure, panels = side_by_side(len(figures), names, left=1.65, top=0.5, gap=0.1)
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
        axes.xaxis.set_major_locator(round_ticks(5))
        axes.tick_params(axis="y", length=0, labelsize=8)
        axes.spines["left"].set_visible(False)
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
    rows = {
        name: [number(means[key].get((name, side)), 3, FIGURES[key][2], "+") for key, side in keys]
        for name in _largest_first(whole)
    }
    columns = [f"{FIGURES[key][0]},\n{SIDES[side]} ({FIGURES[key][1]})" for key, side in keys]
    return Table("Every muscle's saving", columns, rows, "No device less assisted, so a muscle that spends more is −.")


@styled
def cycle_figure(gaits: Mapping[str, Gait]) -> Figure | None:
    """Each control less assisted, for each leg's muscles over that leg's cycle. `gaits` are by condition."""
    if not (assisted := gaits.get("assisted")):
        return None
    controls = {name: gaits[name] for name in CONTROLS if name in gaits and gaits[name].over_cycle}
    costs = {"metabolic": FIGURES[NET], "effort": FIGURES["effort"]}
    kinds = {kind: cost for kind, cost in costs.items() if f"cost.{kind}_l" in assisted.over_cycle}
    if not controls or not kinds:
        return None
    entries: dict[str, Artist] = {}
    legend = ["Against no device", "Against motors off", "Toe-off", "Weaker side"]
    grid = Grid(in_rows(2 * len(kinds), 2), GAIT_CYCLE, legend)
    for kind, (name, unit, scale) in kinds.items():
        pair = {side: grid.next_panel(f"{name}, {leg} leg", f"Saved ({unit})") for side, leg in SIDES.items()}
        for side, axes in pair.items():
            curve = assisted.over_cycle[key := f"cost.{kind}_{side}"]
            for control, gait in controls.items():
                saved = scale * (gait.over_cycle[key].mean / gait.unit(unit) - curve.mean / assisted.unit(unit))
                entries[f"Against {CONTROLS[control]}"] = axes.plot(curve.x, saved, color=COLOURS[control])[0]
            axes.axhline(0, color="0.75", linewidth=0.5, zorder=0)
            entries["Toe-off"] = axes.axvline(assisted.toe_off[side], color="0.4", linewidth=0.7, linestyle=":")
            entries |= mark_weak(axes, side, assisted.weak)
        limits = [axes.get_ylim() for axes in pair.values()]
        for axes in pair.values():
            axes.set_ylim(np.min(limits), np.max(limits))
    return grid.with_legend(entries)


def _whole_muscles(saving: pd.DataFrame) -> pd.DataFrame:
    """By seed, muscle and side, with the parts that a model splits a broad muscle into added up."""
    seeds, names = (saving.index.get_level_values(level) for level in ("seed", "muscle"))
    sides = names.str.extract(r"_([lr])$", expand=False).fillna("").rename("side")
    return saving.groupby([seeds, names.str.replace(r"_[lr]$", "", regex=True).map(muscle_title), sides]).sum()


def _largest_first(whole: pd.DataFrame) -> list[str]:
    """By each one's share of all the change, in whichever figure that is larger."""
    sizes = whole.groupby(["muscle", "side"]).mean().abs().groupby("muscle").sum()
    return list((sizes / sizes.sum()).max(axis=1).sort_values(ascending=False).index)
