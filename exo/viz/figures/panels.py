"""The look that all figures share: a grid of small panels at print size, saved as PNG and SVG.

Margins are fixed and labels placed by hand, since matplotlib's own layout takes longer than the drawing.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Polygon
from matplotlib.ticker import MaxNLocator, NullFormatter

from exo.files import replacing

STYLE = {
    "font.size": 8,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.parse_math": False,  # a run's name may hold dollar signs
    "text.usetex": False,
    "text.hinting": "no_hinting",
    "axes.titlesize": 8,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,
    "axes.titlepad": 4,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.2,
    "legend.frameon": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.bbox": "standard",
    "svg.fonttype": "none",  # text stays editable
    "svg.hashsalt": "exo",
}
DPI = 200
SEED_DOT: dict[str, Any] = {"marker": "o", "linestyle": "", "markersize": 2.2, "color": "#222222", "markeredgewidth": 0}
WEAK_TINT = "#FFF7E2"
# In inches: two columns of a journal, a panel's height, and the room round a panel, for labels and for a legend.
PAGE, HEIGHT = 7.2, 1.25
LEFT, RIGHT, ABOVE, BELOW, LABEL, LEGEND_ROW = 0.38, 0.1, 0.26, 0.06, 0.18, 0.2
ROW_INCHES = 0.27
GAIT_CYCLE = "Gait cycle (%)"

styled = matplotlib.rc_context(STYLE)  # type: ignore[arg-type]
"""Decorates whatever builds or saves a figure, and leaves the user's own settings alone."""
round_ticks = partial(MaxNLocator, steps=[1, 2, 5, 10])


class Grid:
    """Panels that span the same x, so only the lowest of each column has numbers along it."""

    def __init__(
        self,
        places: Sequence[tuple[int, int]],
        xlabel: str,
        legend: Sequence[str],
        page: float = PAGE,
        one_unit: bool = True,
    ) -> None:
        """`places` holds each panel's row and column, and `legend` the labels that there must be room for.

        With `one_unit`, only the first column names its y axis.
        """
        self.places, self.xlabel, self.one_unit = places, xlabel, one_unit
        self.rows, columns = np.max(places, axis=0) + 1
        self.pitch = (page - LABEL * one_unit - 0.04) / columns
        self.width = self.pitch - LEFT - RIGHT - LABEL * (not one_unit)
        widths = [0.5 + 0.065 * len(label) for label in legend]
        self.legend_columns = len(legend) if sum(widths) < page else max(1, int(page / max(widths)))
        top = LEGEND_ROW * np.ceil(len(legend) / self.legend_columns) + 0.06
        self.size = page, self.rows * (ABOVE + HEIGHT + BELOW) + top + 2 * LABEL
        self.figure = Figure(self.size, facecolor="white")

    def next_panel(self, title: str, ylabel: str) -> Axes:
        row, column = self.places[len(self.figure.axes)]
        left = column * self.pitch + LEFT + LABEL
        bottom = (self.rows - 1 - row) * (ABOVE + HEIGHT + BELOW) + BELOW + 2 * LABEL
        axes = self.figure.add_axes(tuple(np.divide([left, bottom, self.width, HEIGHT], 2 * self.size)))
        axes.set(title=title, ylabel="" if column and self.one_unit else ylabel)
        axes.xaxis.set_label_coords(0.5, -0.2 / HEIGHT)
        axes.yaxis.set_label_coords(-LEFT / self.width, 0.5)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(round_ticks(4, min_n_ticks=3))
        if self.xlabel == GAIT_CYCLE:
            axes.set(xlim=(0, 100), xticks=[0, 50, 100])
        if (row + 1, column) in self.places:
            axes.xaxis.set_major_formatter(NullFormatter())
        else:
            axes.set_xlabel(self.xlabel)
        return axes

    def with_legend(self, entries: Mapping[str, Artist]) -> Figure:
        labels, handles = zip(*entries.items(), strict=True)
        self.figure.legend(
            handles, labels, loc="upper center", ncols=self.legend_columns, borderaxespad=0.2, columnspacing=1.2
        )
        return self.figure


def in_rows(count: int, columns: int) -> list[tuple[int, int]]:
    """The places of a grid that is filled a row at a time."""
    return [divmod(index, columns) for index in range(count)]


def side_by_side(count: int, rows: Sequence[str], left: float, top: float, gap: float) -> tuple[Figure, list[Axes]]:
    """Panels that share these labelled rows, as in a forest plot. `left` and `top` are margins in inches."""
    height = ROW_INCHES * len(rows) + (top + 0.5)
    figure = Figure((PAGE, height), facecolor="white")
    margins = {"left": left / PAGE, "right": 0.98, "bottom": 0.45 / height, "top": 1 - top / height, "wspace": gap}
    figure.subplots(1, count, sharey=True, gridspec_kw=margins)
    figure.axes[0].set(yticks=range(len(rows)), yticklabels=rows, ylim=(len(rows) - 0.5, -0.5))
    return figure, figure.axes


def band(axes: Axes, x: np.ndarray, low: np.ndarray, high: np.ndarray, colour: str, alpha: float) -> Artist:
    """Shade from `low` to `high`. `Axes.fill` would walk every edge in Python to find the limits."""
    outline = np.column_stack([np.r_[x, x[::-1]], np.r_[low, high[::-1]]])
    axes.update_datalim(outline)
    return axes.add_artist(Polygon(outline, color=colour, alpha=alpha, linewidth=0))


def mark_weak(axes: Axes, side: str, weak: Mapping[str, str]) -> dict[str, Artist]:
    """Tint the panel if `side` is among the weak ones. Returns its legend entry."""
    if side not in weak:
        return {}
    axes.set_facecolor(WEAK_TINT)
    label = f"{weak[side].capitalize()} side{'s' * (len(weak) > 1)}"
    return {label: Patch(facecolor=WEAK_TINT, edgecolor="0.7", linewidth=0.5)}


@styled
def save(figure: Figure, stem: Path) -> list[Path]:
    """Write STEM.png and STEM.svg."""
    png, svg = (stem.with_name(f"{stem.name}.{kind}") for kind in ("png", "svg"))
    with replacing(png) as scratch:
        figure.savefig(scratch, dpi=DPI, pil_kwargs={"compress_level": 1})
    with replacing(svg) as scratch:
        figure.savefig(scratch, metadata={"Date": None, "Creator": None, "Type": None, "Format": None})
    return [png, svg]
