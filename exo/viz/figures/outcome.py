"""A forest plot of the differences between conditions. Over several training seeds, each has its interval and dots."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from exo.viz.figures.panels import PAGE, SEED_DOT, round_ticks, styled
from exo.viz.labels import OUTCOMES

ROW, NAMES, GAP, ABOVE, BELOW = 0.22, 1.55, 0.22, 0.42, 0.45


@styled
def outcome_figure(panels: Sequence[tuple[str, str, dict[str, Any]]]) -> Figure | None:
    """A panel for each title, colour and entry of a summary's `comparison`. None if none holds a difference."""
    panels = [panel for panel in panels if any(_percent(panel[2], key) for key in OUTCOMES)]
    if not panels:
        return None
    changes = [0, *(x for *_, pair in panels for key in OUTCOMES for x in _percent(pair, key) + _seeds(pair, key))]
    margin = max(0.08 * (max(changes) - min(changes)), 2)
    limits = min(changes) - margin, max(changes) + margin
    rows = -(-len(panels) // 4)
    columns = -(-len(panels) // rows)
    height, width = ROW * len(OUTCOMES), (PAGE - NAMES) / columns
    total = rows * (ABOVE + height + BELOW)
    figure = Figure((PAGE, total), facecolor="white")
    for index, (heading, colour, pair) in enumerate(panels):
        row, column = divmod(index, columns)
        bottom = total - (row + 1) * (ABOVE + height + BELOW) + BELOW
        axes = figure.add_axes(((NAMES + column * width) / PAGE, bottom / total, (width - GAP) / PAGE, height / total))
        for place, key in enumerate(OUTCOMES):
            if found := _percent(pair, key):
                axes.plot(found[1:], [place] * len(found[1:]), color=colour, marker="|", markersize=5)
                axes.plot(found[0], place, "D", color=colour, markersize=3.5)
                axes.plot(dots := _seeds(pair, key), [place + 0.28] * len(dots), **SEED_DOT)
        axes.axvline(0, color="0.3", linewidth=0.7, zorder=0)
        axes.set_title(heading, fontsize=7.5)
        axes.set(xlabel="Change (%)", xlim=limits, ylim=(len(OUTCOMES) - 0.5, -0.5))
        axes.set_yticks(range(len(OUTCOMES)), [name * (column == 0) for name, *_ in OUTCOMES.values()], fontsize=8)
        axes.xaxis.set_major_locator(round_ticks(4, min_n_ticks=3))
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="y", color="0.92")
        axes.spines["left"].set_visible(False)
    return figure


def _percent(pair: dict[str, Any], key: str) -> list[float]:
    """The change, and then its interval's ends if they are over training seeds."""
    parts = ("percent", "percent_low", "percent_high") if pair.get("over") == "seeds" else ("percent",)
    return [pair[key][part] for part in parts] if pair.get(key) else []


def _seeds(pair: dict[str, Any], key: str) -> list[float]:
    return [value for value in (pair.get(key) or {}).get("percent_by_seed", []) if value is not None]
