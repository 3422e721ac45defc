"""The look and the layout that all figures share: small panels at print size, saved as PNG and SVG.

Margins are fixed and labels are placed by hand, because matplotlib's automatic layout takes longer than the drawing.
All lengths in this module are in inches.
"""

from collections.abc import Mapping, Sequence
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
    "text.parse_math": False,  # A run's name may hold dollar signs.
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
    "svg.fonttype": "none",  # Text stays editable.
    "svg.hashsalt": "exo",  # The same figure gives the same file.
}
"""The matplotlib settings of every figure."""
DPI = 200
"""The pixels per inch of a saved PNG."""
SEED_DOT: dict[str, Any] = {"marker": "o", "linestyle": "", "markersize": 2.2, "color": "#222222", "markeredgewidth": 0}
"""The arguments of `Axes.plot` for the small dot that marks the result of one training seed."""
DASHES = (0, (3, 1.5))
"""The `linestyle` of a dashed line."""
DOTS = (0, (1, 1))
"""The `linestyle` of a dotted line."""
WEAK_TINT = "#FFF7E2"
"""The background colour of a panel that shows an impaired side."""
GAIT_CYCLE = "Gait cycle (%)"
"""The label of an x axis that spans one gait cycle. A `Grid` with this label has its ticks at 0, 50 and 100."""

PAGE_WIDTH = 7.2
"""The usual width of a figure, which is two columns of a journal."""
PAGE_MARGIN = 0.04
"""The blank space at the right edge of a grid."""
PANEL_HEIGHT = 1.25
"""The height of one panel of a grid."""
LEFT_MARGIN = 0.38
"""The room to the left of a panel, for the numbers on its y axis."""
RIGHT_MARGIN = 0.1
"""The room to the right of a panel."""
TOP_MARGIN = 0.26
"""The room above a panel, for its title."""
BOTTOM_MARGIN = 0.06
"""The room below a panel."""
ROW_PITCH = TOP_MARGIN + PANEL_HEIGHT + BOTTOM_MARGIN
"""The distance from one row of a grid to the next."""
LABEL_ROOM = 0.18
"""The room for one line of text along an axis."""
X_LABEL_DROP = 0.2
"""How far below its panel the label of an x axis is."""
LEGEND_ROW_HEIGHT = 0.2
"""The height of one row of a legend."""
LEGEND_MARGIN = 0.06
"""The room between a legend and the panels."""
LEGEND_HANDLE_WIDTH = 0.5
"""The width of a legend entry's sample line, with the space round it."""
LEGEND_LETTER_WIDTH = 0.065
"""The mean width of a letter in a legend."""
LABELLED_ROW_HEIGHT = 0.27
"""The height of one row of `panels_with_shared_rows`."""

styled = matplotlib.rc_context(STYLE)  # type: ignore[arg-type]
"""A decorator that applies `STYLE` while a function builds or saves a figure, and then restores the user's settings."""


class Grid:
    """A figure of equal panels that span the same x, so that only the lowest of each column has numbers along it.

    Call `next_panel` once for each place, draw on the axes that it returns, and finish with `with_legend`.
    """

    def __init__(
        self,
        places: Sequence[tuple[int, int]],
        xlabel: str,
        legend: Sequence[str],
        page_width: float = PAGE_WIDTH,
        shared_ylabel: bool = True,
    ) -> None:
        """Make an empty figure that has room for the panels and for a legend above them.

        Args:
            places: The row and the column of each panel, in the order in which the panels will be added.
            xlabel: The label of the x axis, which all the panels share.
            legend: The labels that the legend must have room for. Only their number and lengths matter.
            page_width: The width of the figure.
            shared_ylabel: Whether all the panels have one unit, so that only the first column labels its y axis.
        """
        self._places = places
        self._xlabel = xlabel
        self._shared_ylabel = shared_ylabel
        self._row_count, column_count = np.max(places, axis=0) + 1
        if shared_ylabel:
            self._column_pitch = (page_width - LABEL_ROOM - PAGE_MARGIN) / column_count
            self._panel_width = self._column_pitch - LEFT_MARGIN - RIGHT_MARGIN
        else:
            self._column_pitch = (page_width - PAGE_MARGIN) / column_count
            self._panel_width = self._column_pitch - LEFT_MARGIN - RIGHT_MARGIN - LABEL_ROOM
        self._legend_columns = _legend_columns(legend, page_width)
        legend_height = LEGEND_ROW_HEIGHT * np.ceil(len(legend) / self._legend_columns) + LEGEND_MARGIN
        # Two lines of text lie below the lowest row: the numbers of the x axis, and its label.
        self._size = (page_width, self._row_count * ROW_PITCH + legend_height + 2 * LABEL_ROOM)
        self._figure = Figure(self._size, facecolor="white")

    def next_panel(self, title: str, ylabel: str) -> Axes:
        """Add a panel at the next unused place, and return its axes."""
        row, column = self._places[len(self._figure.axes)]
        left = column * self._column_pitch + LEFT_MARGIN + LABEL_ROOM
        bottom = (self._row_count - 1 - row) * ROW_PITCH + BOTTOM_MARGIN + 2 * LABEL_ROOM
        width, height = self._size
        axes = self._figure.add_axes((left / width, bottom / height, self._panel_width / width, PANEL_HEIGHT / height))
        if self._shared_ylabel and column > 0:
            ylabel = ""
        axes.set(title=title, ylabel=ylabel)
        axes.xaxis.set_label_coords(0.5, -X_LABEL_DROP / PANEL_HEIGHT)
        axes.yaxis.set_label_coords(-LEFT_MARGIN / self._panel_width, 0.5)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(round_ticks(max_intervals=4, min_ticks=3))
        if self._xlabel == GAIT_CYCLE:
            axes.set(xlim=(0, 100), xticks=[0, 50, 100])
        has_panel_below = (row + 1, column) in self._places
        if has_panel_below:
            axes.xaxis.set_major_formatter(NullFormatter())
        else:
            axes.set_xlabel(self._xlabel)
        return axes

    def with_legend(self, entries: Mapping[str, Artist]) -> Figure:
        """Add a legend of these labels and their artists above the panels, and return the finished figure."""
        self._figure.legend(
            list(entries.values()),
            list(entries),
            loc="upper center",
            ncols=self._legend_columns,
            borderaxespad=0.2,
            columnspacing=1.2,
        )
        return self._figure


def _legend_columns(labels: Sequence[str], page_width: float) -> int:
    """Return how many entries of a legend fit side by side."""
    widths = [LEGEND_HANDLE_WIDTH + LEGEND_LETTER_WIDTH * len(label) for label in labels]
    if sum(widths) < page_width:
        return len(labels)
    return max(1, int(page_width / max(widths)))


def round_ticks(max_intervals: int, min_ticks: int = 2) -> MaxNLocator:
    """Return a locator that spaces an axis's ticks by 1, 2 or 5 times a power of ten."""
    return MaxNLocator(max_intervals, steps=[1, 2, 5, 10], min_n_ticks=min_ticks)


def in_rows(count: int, columns: int) -> list[tuple[int, int]]:
    """Return the row and the column of each of `count` panels that fill a grid a row at a time."""
    return [divmod(index, columns) for index in range(count)]


def panels_with_shared_rows(
    count: int, row_labels: Sequence[str], left: float, top: float, gap: float
) -> tuple[Figure, list[Axes]]:
    """Return a figure and its panels, which stand side by side and share labelled rows, as in a forest plot.

    Args:
        count: The number of panels.
        row_labels: The label of each row. The first row is at the top, at y = 0, and the next is at y = 1.
        left: The margin at the left, which holds the labels.
        top: The margin at the top, which holds the titles and any legend.
        gap: The space between two panels, as a share of a panel's width.
    """
    room_for_x_axis = 0.5
    height = LABELLED_ROW_HEIGHT * len(row_labels) + (top + room_for_x_axis)
    figure = Figure((PAGE_WIDTH, height), facecolor="white")
    margins = {"left": left / PAGE_WIDTH, "right": 0.98, "bottom": 0.45 / height, "top": 1 - top / height}
    figure.subplots(1, count, sharey=True, gridspec_kw=margins | {"wspace": gap})
    figure.axes[0].set(yticks=range(len(row_labels)), yticklabels=row_labels, ylim=(len(row_labels) - 0.5, -0.5))
    return figure, figure.axes


def band(axes: Axes, x: np.ndarray, low: np.ndarray, high: np.ndarray, colour: str, alpha: float) -> Artist:
    """Shade the area between the curves `low` and `high`, and return it. The arrays have the shape (points,).

    This is faster than `Axes.fill`, which visits every edge in Python to find the limits.
    """
    outline = np.column_stack([np.r_[x, x[::-1]], np.r_[low, high[::-1]]])
    axes.update_datalim(outline)
    return axes.add_artist(Polygon(outline, color=colour, alpha=alpha, linewidth=0))


def mark_weak(axes: Axes, side: str, weak: Mapping[str, str]) -> dict[str, Artist]:
    """Tint a panel if it shows an impaired side.

    Args:
        axes: The panel.
        side: The side that the panel shows: `l`, `r`, or "" for neither.
        weak: The impaired sides, each with its word, such as "weaker".

    Returns:
        The legend entry that explains the tint, or no entry if the panel is not tinted.
    """
    if side not in weak:
        return {}
    axes.set_facecolor(WEAK_TINT)
    noun = "sides" if len(weak) > 1 else "side"
    return {f"{weak[side].capitalize()} {noun}": Patch(facecolor=WEAK_TINT, edgecolor="0.7", linewidth=0.5)}


@styled
def save(figure: Figure, stem: Path) -> list[Path]:
    """Save a figure as STEM.png and STEM.svg, and return the two paths in that order."""
    png = stem.with_name(f"{stem.name}.png")
    svg = stem.with_name(f"{stem.name}.svg")
    with replacing(png) as scratch:
        figure.savefig(scratch, dpi=DPI, pil_kwargs={"compress_level": 1})
    with replacing(svg) as scratch:
        figure.savefig(scratch, metadata={"Date": None, "Creator": None, "Type": None, "Format": None})
    return [png, svg]
