"""The gait figures: a panel a curve, the left leg above the right, every condition in its own colour."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from exo.analysis.steady import leg_of
from exo.viz.figures.panels import GAIT_CYCLE, Grid, band, mark_weak, styled
from exo.viz.gait import Curve, Gait
from exo.viz.labels import WORDING, split_side, title
from exo.viz.style import REFERENCE_COLOUR

DASHES = (0, (3, 1.5))
DOTS = (0, (1, 1))
BAND_ALPHA = 0.35


@dataclass(frozen=True)
class Layout:
    heading: str
    kind: str
    """The columns drawn are `kind.NAME`."""
    names: Sequence[str]
    """A name that ends in `_` is a column of two panels, left and right; the others fill the grid after them."""
    quantity: str
    unit: str
    caption: str
    device: str = ""
    """The kind of column that is drawn dashed beside it, for the conditions that have motors."""
    total: str = ""
    """The kind that is drawn dotted beside it, for the conditions that are lines."""


LAYOUTS = {name: Layout(**layout) for name, layout in WORDING["figures"].items()}


@styled
def gait_figure(layout: Layout, gaits: Sequence[Gait], against_time: bool = False) -> Figure | None:
    """Mean ± SD over the cycle, or each condition's longest episode. None if nothing in the layout was recorded."""
    curves = [(gait, _curves(gait, against_time)) for gait in gaits]
    places = _places(layout, {column for _, own in curves for column in own})
    if not places:
        return None
    order = [gait.label for gait in gaits]
    marked = [gait.weak for gait in gaits if gait.weak]
    weak = marked[0] if marked and all(own == marked[0] for own in marked) else {}
    legend = [*order, *(["Device", "Total"] if layout.total else ["Reference"]), *["Weak side"] * bool(weak)]
    grid = Grid(list(places.values()), "Time (s)" if against_time else GAIT_CYCLE, legend)
    entries: dict[str, Artist] = {}
    marks: dict[str, Artist] = {}
    pairs: dict[str, list[Axes]] = {}
    for name in places:
        axes = grid.next_panel(_title(layout, name), f"{layout.quantity} ({layout.unit})")
        entries |= _draw(axes, layout, name, curves, against_time)
        joint, side = split_side(name)
        marks |= mark_weak(axes, side, weak)
        if layout.unit != "W/kg":
            _label_directions(axes, joint)
        pairs.setdefault(joint, []).append(axes)
    for joint, pair in pairs.items():
        _share_range(pair, layout, gaits, joint)
    conditions_first = {label: entries[label] for label in order if label in entries}
    return grid.with_legend(conditions_first | entries | marks)


def has_curves(layout: Layout, gaits: Sequence[Gait], against_time: bool) -> bool:
    return bool(_places(layout, {column for gait in gaits for column in _curves(gait, against_time)}))


def _curves(gait: Gait, against_time: bool) -> dict[str, Curve]:
    """A device's columns are kept only where it acts."""
    motors = gait.about.get("exo_coordinates") or []
    curves = gait.over_time if against_time else gait.over_cycle
    return {name: own for name, own in curves.items() if not name.startswith("exo_") or name.split(".")[1] in motors}


def _places(layout: Layout, recorded: set[str]) -> dict[str, tuple[int, int]]:
    """The row and column of each panel that has something to show."""
    slots: list[str] = []
    for name in layout.names:
        panels = [name + "l", name + "r"] if name.endswith("_") else [name]
        slots += panels if any(f"{layout.kind}.{panel}" in recorded for panel in panels) else []
    filled = {name: slot for slot, name in enumerate(slots) if f"{layout.kind}.{name}" in recorded}
    rows = sorted({slot % 2 for slot in filled.values()})  # a device on one leg needs only one
    return {name: (rows.index(slot % 2), slot // 2) for name, slot in filled.items()}


def _title(layout: Layout, name: str) -> str:
    if layout.kind in ("muscle_power", "muscle_torque", "exo_torque") and "adduction" not in name:
        return title(name.split("_")[0] + name[-2:])
    return title(name)


def _draw(
    axes: Axes, layout: Layout, name: str, curves: list[tuple[Gait, dict[str, Curve]]], against_time: bool
) -> dict[str, Artist]:
    """One panel. Returns its legend entries."""
    entries: dict[str, Artist] = {}
    for gait, own in curves:
        if not (curve := own.get(f"{layout.kind}.{name}")):
            continue
        unit = gait.unit(layout.unit)
        mean, sd = curve.mean / unit, curve.sd / unit
        if gait.as_band:
            # The outline keeps a band visible where the cycles hardly differ.
            shaded = band(axes, curve.x, mean - sd, mean + sd, gait.colour, BAND_ALPHA)
            shaded.set(linewidth=2.2, edgecolor=gait.colour, joinstyle="round")
            entries[gait.label] = Patch(color=gait.colour, alpha=BAND_ALPHA)
        else:
            if not against_time:
                band(axes, curve.x, mean - sd, mean + sd, gait.colour, 0.18)
            entries[gait.label] = axes.plot(curve.x, mean, color=gait.colour)[0]
        if (device := own.get(f"{layout.device}.{name}")) and device.mean.any():
            axes.plot(device.x, device.mean / unit, color=gait.colour, linestyle=DASHES, linewidth=1)
            entries["Device"] = Line2D([], [], color=gait.colour, linestyle=DASHES, linewidth=1)
        if (total := own.get(f"{layout.total}.{name}")) and not gait.as_band:
            axes.plot(total.x, total.mean / unit, color=gait.colour, linestyle=DOTS, linewidth=0.9)
            entries["Total"] = Line2D([], [], color="0.3", linestyle=DOTS, linewidth=0.9)
        if not against_time and (toe_off := gait.toe_off.get(leg_of(name))):
            axes.add_artist(Line2D([toe_off] * 2, [0, 0.06], color=gait.colour, transform=axes.get_xaxis_transform()))
    references = [own[f"reference.{name}"] for _, own in curves if f"reference.{name}" in own]
    if layout.kind == "angle" and references:
        # Against time, episodes may start at different phases of the reference.
        for wanted in references if against_time else references[:1]:
            [line] = axes.plot(wanted.x, wanted.mean, color=REFERENCE_COLOUR, linestyle=DASHES, linewidth=0.8)
            entries["Reference"] = line
    return entries


def _label_directions(axes: Axes, joint: str) -> None:
    for word, height, end in zip(WORDING["directions"].get(joint, ()), (1, 0), ("top", "bottom"), strict=False):
        axes.text(1.015, height, word, transform=axes.transAxes, rotation=90, ha="left", va=end, size=6, color="0.35")


def _share_range(pair: list[Axes], layout: Layout, gaits: Sequence[Gait], joint: str) -> None:
    """Left and right on one scale, which is never so fine that noise looks like a signal."""
    low, high = min(axes.dataLim.y0 for axes in pair), max(axes.dataLim.y1 for axes in pair)
    margin = max(0.06 * (high - low), ({"°": 4, "Nm": 2, "0–1": 0.08}.get(layout.unit, 0.05) - (high - low)) / 2)
    low, high = 0 if layout.kind == "group" else low - margin, high + margin
    motorised = [gait for gait in gaits if layout.kind == "exo_torque" and gait.about.get("exo_coordinates")]
    limits = {limit for gait in motorised for limit in _limits(gait, joint) if limit}
    near = [line for line in limits if 1.25 * min(low, 0) < line < 1.25 * max(high, 0)]
    for axes in pair:
        axes.set_ylim(min([low, *np.multiply(near, 1.06)]), max([high, *np.multiply(near, 1.06)]))
        for line in near:
            _level(axes, line, color="0.4", linewidth=0.7, linestyle=":")
        if low < 0 < high:
            _level(axes, 0, color="0.75", linewidth=0.5, zorder=0)


def _limits(gait: Gait, joint: str) -> list[float]:
    if "motors" not in gait.about:  # it then had one limit for all
        return [-gait.about["max_torque"], gait.about["max_torque"]]
    return [limit for name, motor in gait.about["motors"].items() if name[:-2] == joint for limit in motor["limits"]]


def _level(axes: Axes, height: float, **look: Any) -> None:
    """Like `axhline`, without its costly rescaling."""
    axes.add_artist(Line2D([0, 1], [height, height], transform=axes.get_yaxis_transform(), **look))
