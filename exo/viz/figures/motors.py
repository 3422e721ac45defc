"""The figure of each motor's torque against its speed, drawn inside the motor's envelope.

The envelope is the range of torques that a motor can give at each speed. A loop that touches its edge shows that the
motor is too weak or too slow for what is asked of it.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from exo.analysis.sizing import envelope
from exo.config.drive import Drive
from exo.viz.figures.panels import DASHES, Grid, band, styled
from exo.viz.gait import Gait
from exo.viz.labels import split_side, title

ENVELOPE_COLOUR = "#DDE3EA"
"""The colour that the envelope is shaded in."""
ENVELOPE_POINTS = 401
"""The number of speeds at which the envelope is worked out."""
WIDEST_RANGE = 3.0
"""The x axis reaches the motor's no-load speed, unless that makes it this many times wider than the data need."""


@styled
def motors_figure(gait: Gait) -> Figure | None:
    """Return a figure with a row of panels for each leg and a column for each joint, or None if there is no motor."""
    motors = gait.metadata.get("motors")
    if not motors:
        return None
    joints_and_sides = [split_side(name) for name in motors]
    joints = list(dict.fromkeys(joint for joint, _ in joints_and_sides))
    sides = sorted({side for _, side in joints_and_sides})
    places = [(sides.index(side), joints.index(joint)) for joint, side in joints_and_sides]
    legend: dict[str, Artist] = {
        "What the motor can give": Patch(color=ENVELOPE_COLOUR),
        "One episode": Line2D([], [], color=gait.colour, linewidth=0.6, alpha=0.4),
    }
    grid = Grid(places, "Speed (°/s)", [*legend, "Mean stride", "Continuous rating"], shared_ylabel=False)
    for name, motor in motors.items():
        legend |= _draw_motor(grid.next_panel(title(name), "Torque (Nm)"), gait, name, motor)
    return grid.with_legend(legend)


def _draw_motor(axes: Axes, gait: Gait, name: str, motor: Mapping[str, Any]) -> dict[str, Artist]:
    """Draw the panel of the motor that drives the coordinate `name`, and return its entries for the legend."""
    legend: dict[str, Artist] = {}
    top_speed = _top_speed_shown(gait, name, motor["no_load_speed"])
    speeds = np.linspace(-top_speed, top_speed, ENVELOPE_POINTS)
    lowest, highest = envelope(motor, speeds)
    band(axes, speeds, lowest, highest, ENVELOPE_COLOUR, alpha=1).set_zorder(0)

    speed = f"motor_speed.{name}"
    torque = f"motor_torque.{name}"
    axes.plot(gait.over_time[speed].mean, gait.over_time[torque].mean, color=gait.colour, linewidth=0.4, alpha=0.35)
    if gait.over_cycle:
        [line] = axes.plot(gait.over_cycle[speed].mean, gait.over_cycle[torque].mean, color=gait.colour)
        legend["Mean stride"] = line
    if "drive" in motor:
        drive = Drive(**motor["drive"])
        rating = drive.torque_at(drive.continuous_current)
        for sign, limit in zip((-1, 1), motor["limits"], strict=True):
            if limit:  # A motor that only pulls one way, such as by a cable, has a limit of 0 the other way.
                legend["Continuous rating"] = axes.axhline(sign * rating, color="0.3", linewidth=0.7, linestyle=DASHES)
    axes.axhline(0, color="0.6", linewidth=0.5, zorder=1)
    axes.axvline(0, color="0.6", linewidth=0.5, zorder=1)
    axes.set_xlim(-top_speed, top_speed)
    return legend


def _top_speed_shown(gait: Gait, name: str, no_load_speed: float) -> float:
    """Return the end of a motor's x axis in degrees a second, which leaves a margin round both legs' loops."""
    joint, _ = split_side(name)
    same_joint = [other for other in gait.metadata["motors"] if split_side(other)[0] == joint]
    fastest = max(np.abs(gait.over_time[f"motor_speed.{other}"].mean).max() for other in same_joint)
    needed = 1.15 * fastest + 1  # The 1 gives the axis a width even if the motor never turns.
    if no_load_speed < WIDEST_RANGE * needed:
        return max(needed, 1.05 * no_load_speed)
    return needed
