"""Each motor's torque against its speed over a stride, inside what the motor can give."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from exo.analysis.sizing import envelope
from exo.config.drive import Drive
from exo.viz.figures.curves import DASHES
from exo.viz.figures.panels import Grid, band, styled
from exo.viz.gait import Gait
from exo.viz.labels import title

ENVELOPE = "#DDE3EA"
SHOWN_RANGE = 3.0
"""The envelope's corners are shown unless they are this many times as fast as the motor ever turns."""


@styled
def motors_figure(gait: Gait) -> Figure | None:
    """None if no motor was recorded."""
    if not (motors := gait.about.get("motors")):
        return None
    joints, legs = list(dict.fromkeys(name[:-2] for name in motors)), sorted({name[-1] for name in motors})
    places = {name: (legs.index(name[-1]), joints.index(name[:-2])) for name in motors}
    entries: dict[str, Artist] = {"What the motor can give": Patch(color=ENVELOPE)}
    entries["One episode"] = Line2D([], [], color=gait.colour, linewidth=0.6, alpha=0.4)
    legend = [*entries, "Mean stride", "Continuous rating"]
    grid = Grid(list(places.values()), "Speed (°/s)", legend, one_unit=False)
    for name, motor in motors.items():
        axes, columns = grid.next_panel(title(name), "Torque (Nm)"), (f"motor_speed.{name}", f"motor_torque.{name}")
        alike = [other for other in motors if other[:-2] == name[:-2]]
        fastest = 1.15 * max(np.abs(gait.over_time[f"motor_speed.{other}"].mean).max() for other in alike) + 1
        reach = max(fastest, 1.05 * motor["no_load_speed"] * (motor["no_load_speed"] < SHOWN_RANGE * fastest))
        speeds = np.linspace(-reach, reach, 401)
        band(axes, speeds, *envelope(motor, speeds), ENVELOPE, 1).set_zorder(0)
        axes.plot(*(gait.over_time[column].mean for column in columns), color=gait.colour, linewidth=0.4, alpha=0.35)
        if gait.over_cycle:
            [entries["Mean stride"]] = axes.plot(
                *(gait.over_cycle[column].mean for column in columns), color=gait.colour
            )
        if "drive" in motor:
            rating = (drive := Drive(**motor["drive"])).torque_at(drive.continuous_current)
            for level in (sign * rating for sign, limit in zip((-1, 1), motor["limits"], strict=True) if limit):
                entries["Continuous rating"] = axes.axhline(level, color="0.3", linewidth=0.7, linestyle=DASHES)
        for line in (axes.axhline, axes.axvline):
            line(0, color="0.6", linewidth=0.5, zorder=1)
        axes.set_xlim(-reach, reach)
    return grid.with_legend(entries)
