"""Turn a table of joint angles, from a file of any format, into a `Motion`.

This finds the columns and the clock, fills the gaps, and settles the units and the signs. What it decides goes into the
motion's notes.
"""

import numpy as np

from exo.config.motion import ANGLES, PELVIS_POSITION, Hints
from exo.motion.motion import Motion, legs_step_together, stack_columns
from exo.motion.reading.clock import read_clock
from exo.motion.reading.columns import Column, choose_columns
from exo.motion.reading.conventions import check_plausible, in_radians, with_flexion_positive
from exo.motion.reading.gaps import without_gaps
from exo.motion.reading.labels import squash
from exo.motion.reading.space import pelvis_path
from exo.motion.reading.table import Table

MAX_MIDLINE_CROSSINGS = 4
"""In a single cycle, the hip's angle crosses the middle of its range no more often than this."""
CLOSING_SHARE = 0.15
"""In a single cycle, each hip and knee ends within this share of its range from where it began."""


def motion_from_table(table: Table, hints: Hints) -> Motion:
    """Return the motion that a table holds. `hints` overrule whatever would be worked out from the table."""
    notes = list(table.notes)
    columns = choose_columns(table, hints, notes)
    raw_values = {}
    for name, column in columns.items():
        raw_values[name] = table.column(column.position)
        # --motion.knee-flexion speaks of the file's own numbers, whatever their label.
        if not (name.startswith("knee") and hints.knee_flexion != "auto"):
            raw_values[name] = column.sign * raw_values[name]
    row_times, stride_s = read_clock(table, _is_closed_cycle(raw_values), hints, notes)
    kept_rows, values = without_gaps(row_times, raw_values, hints, table.place, notes)
    time = row_times[kept_rows]

    angles = {name: values[name] for name in ANGLES if name in values}
    angles = in_radians(angles, {name: columns[name].unit for name in angles}, table.units, hints, notes)
    angles = with_flexion_positive(angles, hints, notes)
    check_plausible(time, angles, lambda frame: table.place(kept_rows[frame]), notes)
    position = _pelvis_position(table, columns, values, hints, notes)

    missing_s = stride_s - (time[-1] - time[0])
    step = time[1] - time[0]
    lacks_last_row = abs(missing_s - step) < step / 2  # it runs from 0 to 99%, so its next row is its first
    if stride_s and lacks_last_row and "pelvis_tx" not in values:
        time = np.append(time, time[0] + stride_s)
        angles = {name: np.append(series, series[0]) for name, series in angles.items()}
        if position is not None:
            position = np.vstack([position, position[:1]])
    one_cycle = bool(stride_s and abs(missing_s) < 1.5 * step)  # at most a row is missing
    if one_cycle and hints.cycle in ("auto", "find") and legs_step_together(time, angles):
        angles |= {name: _half_a_cycle_later(time, series) for name, series in angles.items() if name.endswith("_l")}
        notes.append(
            "Warning: each leg seems to run over its own cycle, so the left is moved by half a stride. If they do move "
            "together, give --motion.cycle whole."
        )
    return Motion(time, angles, position, one_cycle=one_cycle, notes=tuple(notes))


def _pelvis_position(
    table: Table, columns: dict[str, Column], values: dict[str, np.ndarray], hints: Hints, notes: list[str]
) -> np.ndarray | None:
    """Return the pelvis's metres forward, left and up, or None if the table has neither travel nor a varying height."""
    if "pelvis_tx" in values:
        name = "pelvis_tx"
    elif "pelvis_ty" in values and np.ptp(values["pelvis_ty"]) > 0:
        name = "pelvis_ty"
    else:
        return None
    column = columns[name]
    has_opensim_name = squash(name) in squash(table.names[column.position]) or name in hints.named_joints()
    has_opensim_axes = has_opensim_name and not table.up_axis
    up_axis = "y" if has_opensim_axes else table.up_axis
    return pelvis_path(stack_columns(values, PELVIS_POSITION), column.unit, up_axis, has_opensim_axes, hints, notes)


def _half_a_cycle_later(time: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Shift one cycle by half. The gap between its ends is first spread over it, or it would become a jump."""
    phase = (time - time[0]) / (time[-1] - time[0])
    detrended = values - (values[-1] - values[0]) * (phase - 0.5)
    return np.interp((phase + 0.5) % 1, phase, detrended)


def _is_closed_cycle(columns: dict[str, np.ndarray]) -> bool:
    """Return whether the legs go once round and end as they began, in a table that records no travel."""
    hips_and_knees = [values for name, values in columns.items() if name.startswith(("hip_flexion", "knee"))]
    if "pelvis_tx" in columns or not all(np.isfinite(values[[0, -1]]).all() for values in hips_and_knees):
        return False
    hip = next(values for name, values in columns.items() if name.startswith("hip_flexion"))
    hip = hip[np.isfinite(hip)]
    crossings = np.count_nonzero(np.diff(hip > (hip.min() + hip.max()) / 2))
    if crossings > MAX_MIDLINE_CROSSINGS:
        return False
    return all(
        abs(values[-1] - values[0]) <= CLOSING_SHARE * (np.nanmax(values) - np.nanmin(values))
        for values in hips_and_knees
    )
