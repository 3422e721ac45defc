"""From a table of joint angles, in whatever format it came, to a motion."""

import numpy as np

from exo.config.motion import ANGLES, PELVIS_POSITION, Hints
from exo.motion.motion import Motion, legs_step_together, stack
from exo.motion.reading.clock import read_clock
from exo.motion.reading.columns import choose_columns
from exo.motion.reading.conventions import check_plausible, in_radians, with_flexion_positive
from exo.motion.reading.gaps import without_gaps
from exo.motion.reading.labels import squash
from exo.motion.reading.space import pelvis_path
from exo.motion.reading.table import Table


def motion_from_table(table: Table, hints: Hints) -> Motion:
    notes = list(table.notes)
    columns = choose_columns(table, hints, notes)
    raw = {name: column.sign * table.column(column.at) for name, column in columns.items()}
    if hints.knee_flexion != "auto":  # the flag speaks of the file's own numbers, whatever their label
        raw |= {name: raw[name] * column.sign for name, column in columns.items() if name.startswith("knee")}
    all_time, stride = read_clock(table, _closes(raw), hints, notes)
    kept, values = without_gaps(all_time, raw, hints, table.place, notes)
    time = all_time[kept]

    angles = {name: values[name] for name in ANGLES if name in values}
    angles = in_radians(angles, {name: columns[name].unit for name in angles}, table.units, hints, notes)
    angles = with_flexion_positive(angles, hints, notes)
    check_plausible(time, angles, lambda row: table.place(kept[row]), notes)

    position = None
    if "pelvis_tx" in values or np.ptp(values.get("pelvis_ty", 0)) > 0:
        points = stack(values, PELVIS_POSITION)
        name = "pelvis_tx" if "pelvis_tx" in values else "pelvis_ty"
        column = columns[name]
        opensim = not table.up_axis and (squash(name) in squash(table.names[column.at]) or name in hints.named_joints())
        position = pelvis_path(points, column.unit, "y" if opensim else table.up_axis, opensim, hints, notes)

    short_by, step = stride - (time[-1] - time[0]), time[1] - time[0]
    if stride and "pelvis_tx" not in values and abs(short_by - step) < step / 2:  # 0 to 99%: its next row is its first
        time = np.append(time, time[0] + stride)
        angles = {name: np.append(series, series[0]) for name, series in angles.items()}
        position = None if position is None else np.vstack([position, position[:1]])
    one_cycle = bool(stride and abs(short_by) < 1.5 * step)
    if one_cycle and hints.cycle in ("auto", "find") and legs_step_together(time, angles):
        angles |= {name: _half_a_cycle_on(time, values) for name, values in angles.items() if name.endswith("_l")}
        notes.append(
            "Warning: each leg seems to run over its own cycle, so the left is moved by half a stride. If they do move "
            "together, give --motion.cycle whole."
        )
    return Motion(time, angles, position, one_cycle=one_cycle, notes=tuple(notes))


def _half_a_cycle_on(time: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The gap between its ends is spread over it first, or it would become a jump in the middle."""
    share = (time - time[0]) / (time[-1] - time[0])
    return np.interp((share + 0.5) % 1, share, values - (values[-1] - values[0]) * (share - 0.5))


def _closes(columns: dict[str, np.ndarray]) -> bool:
    """Whether the legs go once round and end as they began, in a table that records no travel."""
    swings = [values for name, values in columns.items() if name.startswith(("hip_flexion", "knee"))]
    if "pelvis_tx" in columns or not all(np.isfinite(values[[0, -1]]).all() for values in swings):
        return False
    hip = next(values[np.isfinite(values)] for name, values in columns.items() if name.startswith("hip_flexion"))
    once = np.count_nonzero(np.diff(hip > (hip.min() + hip.max()) / 2)) <= 4
    return bool(once) and all(abs(v[-1] - v[0]) <= 0.15 * (np.nanmax(v) - np.nanmin(v)) for v in swings)
