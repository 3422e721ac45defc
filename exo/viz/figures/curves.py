"""The gait figures, which show angles, torques, powers, activations and ground forces over the gait cycle.

Each figure has a panel for each joint or muscle group, with the left leg above the right, and each condition has its
own colour. `data/report.toml` lists the figures and says what each shows.
"""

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
from exo.recording.migrations.reports import motor_torque_limits
from exo.viz.figures.panels import DASHES, DOTS, GAIT_CYCLE, Grid, band, mark_weak, styled
from exo.viz.gait import Curve, Gait
from exo.viz.labels import WORDING, split_side, title
from exo.viz.style import REFERENCE_COLOUR

BAND_ALPHA = 0.35
"""The opacity of a condition that is drawn as a band."""
SD_ALPHA = 0.18
"""The opacity of the standard deviation round a condition that is drawn as a line."""
TOE_OFF_TICK = 0.06
"""The length of the tick that marks toe-off, as a share of the panel's height."""
Y_MARGIN = 0.06
"""The room above and below the curves, as a share of their range."""
SMALLEST_Y_SPANS = {"°": 4, "Nm": 2, "0–1": 0.08}
"""The least that a y axis spans in each unit, so that noise does not look like a signal."""
SMALLEST_OTHER_Y_SPAN = 0.05
"""The least that a y axis spans in any other unit."""
NEAR_LIMIT = 1.25
"""A motor's torque limit is drawn if it is less than this many times as far from zero as the curves reach."""


@dataclass(frozen=True)
class Layout:
    """What one gait figure shows. It is a table under `[figures]` in `data/report.toml`."""

    heading: str
    """The heading above the figure in a report."""
    kind: str
    """The kind of column that is drawn, such as `angle`. A recording names its columns KIND.NAME."""
    names: Sequence[str]
    """The NAME of each panel. One that ends in `_` stands for a left and a right panel, and these must come first."""
    quantity: str
    """What the y axis measures, such as "Angle"."""
    unit: str
    """The unit of the y axis. Values are divided by the weight for `BW`, and by the body's mass for a unit per kg."""
    caption: str
    """The text beneath the figure in a report."""
    device: str = ""
    """The kind of column that holds the device's part of the quantity. It is drawn dashed, where the device acts."""
    total: str = ""
    """The kind of column that holds the total of all parts. It is drawn dotted, for the conditions that are lines."""


LAYOUTS = {name: Layout(**fields) for name, fields in WORDING["figures"].items()}
"""The layout of each gait figure, by the name of its file."""


@styled
def gait_figure(layout: Layout, gaits: Sequence[Gait], against_time: bool = False) -> Figure | None:
    """Return one gait figure, or None if nothing that it shows was recorded.

    Args:
        layout: What the figure shows.
        gaits: The conditions to draw, in the order of the legend.
        against_time: Whether to draw each condition's longest episode, instead of its mean ± SD over the gait cycle.
    """
    places = _panel_places(layout, gaits, against_time)
    if not places:
        return None
    condition_labels = [gait.label for gait in gaits]
    weak = _common_weak_sides(gaits)
    expected_labels = [*condition_labels, "Device", "Total"] if layout.total else [*condition_labels, "Reference"]
    if weak:
        expected_labels.append("Weak side")
    grid = Grid(list(places.values()), "Time (s)" if against_time else GAIT_CYCLE, expected_labels)

    line_entries: dict[str, Artist] = {}
    tint_entries: dict[str, Artist] = {}
    panels_by_joint: dict[str, list[Axes]] = {}
    for name in places:
        axes = grid.next_panel(_panel_title(layout, name), f"{layout.quantity} ({layout.unit})")
        for gait in gaits:
            line_entries |= _draw_condition(axes, layout, name, gait, against_time)
        if layout.kind == "angle":
            line_entries |= _draw_reference(axes, name, gaits, against_time)
        joint, side = split_side(name)
        tint_entries |= mark_weak(axes, side, weak)
        if layout.unit != "W/kg":  # The sign of a power says whether it drives or brakes, and is no direction.
            _label_directions(axes, joint)
        panels_by_joint.setdefault(joint, []).append(axes)
    for joint, panels in panels_by_joint.items():
        _share_y_range(panels, layout, gaits, joint)
    conditions_first = {label: line_entries[label] for label in condition_labels if label in line_entries}
    return grid.with_legend(conditions_first | line_entries | tint_entries)


def has_curves(layout: Layout, gaits: Sequence[Gait], against_time: bool) -> bool:
    """Return whether `gait_figure` would have anything to draw, given the same arguments."""
    return bool(_panel_places(layout, gaits, against_time))


def _curve(gait: Gait, kind: str, name: str, against_time: bool) -> Curve | None:
    """Return the curve of the column KIND.NAME, or None if it is missing or is the device's where it does not act."""
    if kind.startswith("exo_") and name not in (gait.metadata.get("exo_coordinates") or []):
        return None
    curves = gait.over_time if against_time else gait.over_cycle
    return curves.get(f"{kind}.{name}")


def _common_weak_sides(gaits: Sequence[Gait]) -> dict[str, str]:
    """Return the impaired sides, provided that they are the same in every condition that has any."""
    impaired = [gait.weak for gait in gaits if gait.weak]
    if impaired and all(sides == impaired[0] for sides in impaired):
        return impaired[0]
    return {}


def _panel_places(layout: Layout, gaits: Sequence[Gait], against_time: bool) -> dict[str, tuple[int, int]]:
    """Return the row and the column of each panel that has something to show, by its name.

    The panels fill slots in two rows, a column at a time. If only one side of a pair was recorded, the other side's
    slot stays empty.
    """

    def is_recorded(name: str) -> bool:
        return any(_curve(gait, layout.kind, name, against_time) for gait in gaits)

    slots: list[str] = []
    for name in layout.names:
        panel_names = [f"{name}l", f"{name}r"] if name.endswith("_") else [name]
        if any(is_recorded(panel_name) for panel_name in panel_names):
            slots += panel_names
    filled_slots = {name: slot for slot, name in enumerate(slots) if is_recorded(name)}
    used_rows = sorted({slot % 2 for slot in filled_slots.values()})  # A device on one leg needs only one row.
    return {name: (used_rows.index(slot % 2), slot // 2) for name, slot in filled_slots.items()}


def _panel_title(layout: Layout, name: str) -> str:
    """Return a panel's title. A torque or a power in the sagittal plane names only its joint, as in "Left knee"."""
    if layout.kind in ("muscle_power", "muscle_torque", "exo_torque") and "adduction" not in name:
        joint = name.split("_")[0]
        side_suffix = name[-2:]
        return title(joint + side_suffix)
    return title(name)


def _draw_condition(axes: Axes, layout: Layout, name: str, gait: Gait, against_time: bool) -> dict[str, Artist]:
    """Draw one condition in the panel of this name, and return its entries for the legend."""
    curve = _curve(gait, layout.kind, name, against_time)
    if curve is None:
        return {}
    legend: dict[str, Artist] = {}
    divisor = gait.divisor(layout.unit)
    mean = curve.mean / divisor
    sd = curve.sd / divisor
    if gait.as_band:
        shaded = band(axes, curve.x, mean - sd, mean + sd, gait.colour, BAND_ALPHA)
        # The outline keeps the band visible where the cycles hardly differ.
        shaded.set(linewidth=2.2, edgecolor=gait.colour, joinstyle="round")
        legend[gait.label] = Patch(color=gait.colour, alpha=BAND_ALPHA)
    else:
        if not against_time:
            band(axes, curve.x, mean - sd, mean + sd, gait.colour, SD_ALPHA)
        [line] = axes.plot(curve.x, mean, color=gait.colour)
        legend[gait.label] = line

    device = _curve(gait, layout.device, name, against_time)
    if device and device.mean.any():
        axes.plot(device.x, device.mean / divisor, color=gait.colour, linestyle=DASHES, linewidth=1)
        legend["Device"] = Line2D([], [], color=gait.colour, linestyle=DASHES, linewidth=1)
    total = _curve(gait, layout.total, name, against_time)
    if total and not gait.as_band:
        axes.plot(total.x, total.mean / divisor, color=gait.colour, linestyle=DOTS, linewidth=0.9)
        legend["Total"] = Line2D([], [], color="0.3", linestyle=DOTS, linewidth=0.9)
    toe_off = gait.toe_off.get(leg_of(name))
    if toe_off and not against_time:
        tick = Line2D([toe_off, toe_off], [0, TOE_OFF_TICK], color=gait.colour, transform=axes.get_xaxis_transform())
        axes.add_artist(tick)
    return legend


def _draw_reference(axes: Axes, name: str, gaits: Sequence[Gait], against_time: bool) -> dict[str, Artist]:
    """Draw the angle that the walker was asked to follow, and return its entry for the legend."""
    legend: dict[str, Artist] = {}
    for gait in gaits:
        reference = _curve(gait, "reference", name, against_time)
        if reference is None:
            continue
        [line] = axes.plot(reference.x, reference.mean, color=REFERENCE_COLOUR, linestyle=DASHES, linewidth=0.8)
        legend["Reference"] = line
        # Over the cycle, one line serves all the conditions. Against time, each may start at a different phase.
        if not against_time:
            break
    return legend


def _label_directions(axes: Axes, joint: str) -> None:
    """Write what positive and negative mean for a joint, such as flexion and extension, along the right edge."""
    if joint not in WORDING["directions"]:
        return
    positive, negative = WORDING["directions"][joint]
    style: dict[str, Any] = {"transform": axes.transAxes, "rotation": 90, "ha": "left", "size": 6, "color": "0.35"}
    axes.text(1.015, 1, positive, va="top", **style)
    axes.text(1.015, 0, negative, va="bottom", **style)


def _share_y_range(panels: list[Axes], layout: Layout, gaits: Sequence[Gait], joint: str) -> None:
    """Put a joint's left and right panels on one scale, and draw zero and any motor limit that is near the curves."""
    lowest = min(axes.dataLim.y0 for axes in panels)
    highest = max(axes.dataLim.y1 for axes in panels)
    span = highest - lowest
    smallest_span = SMALLEST_Y_SPANS.get(layout.unit, SMALLEST_OTHER_Y_SPAN)
    margin = max(Y_MARGIN * span, (smallest_span - span) / 2)
    bottom = 0 if layout.kind == "group" else lowest - margin  # An activation is never negative.
    top = highest + margin

    limits = _torque_limits(gaits, joint) if layout.kind == "exo_torque" else set()
    near_limits = [limit for limit in limits if NEAR_LIMIT * min(bottom, 0) < limit < NEAR_LIMIT * max(top, 0)]
    beyond_limits = np.multiply(near_limits, 1 + Y_MARGIN)
    for axes in panels:
        axes.set_ylim(min([bottom, *beyond_limits]), max([top, *beyond_limits]))
        for limit in near_limits:
            _horizontal_line(axes, limit, color="0.4", linewidth=0.7, linestyle=":")
        if bottom < 0 < top:
            _horizontal_line(axes, 0, color="0.75", linewidth=0.5, zorder=0)


def _torque_limits(gaits: Sequence[Gait], joint: str) -> set[float]:
    """Return every limit other than zero of a motor at this joint, on either leg and in any condition, in Nm."""
    limits: set[float] = set()
    for gait in gaits:
        if not gait.metadata.get("exo_coordinates"):
            continue
        for coordinate, motor_limits in motor_torque_limits(gait.metadata).items():
            if split_side(coordinate)[0] == joint:
                limits.update(limit for limit in motor_limits if limit)
    return limits


def _horizontal_line(axes: Axes, y: float, **style: Any) -> None:
    """Draw a line across a panel. This is faster than `Axes.axhline`, which rescales the axes."""
    axes.add_artist(Line2D([0, 1], [y, y], transform=axes.get_yaxis_transform(), **style))
