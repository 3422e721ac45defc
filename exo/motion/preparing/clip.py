"""Retarget a one-off motion to a body: a kick, a dance, a flip.

It is turned to face forward, and follows the recorded path, scaled by leg length. A rigid trunk leans as the person's
did. A flight that is over 10% too quick or too slow for gravity is retimed, with its push and its landing. In the air,
the body falls at 1 g and turns at constant angular momentum.
"""

import numpy as np
import scipy

from exo.errors import ExoError
from exo.motion.motion import Motion
from exo.motion.preparing.checks import note_refit
from exo.motion.preparing.figure import Figure
from exo.motion.preparing.flight import find_flights, torque_free
from exo.motion.preparing.footing import plant_feet
from exo.motion.preparing.stance import lower_stance, still_stance
from exo.motion.preparing.timeline import Timeline, spans
from exo.motion.preparing.trunk import fit_trunk
from exo.motion.reference import Reference

RATE_HZ = 120
SHORTEST_S, LONGEST_S = 0.2, 300
SMOOTHING_S = 0.012


def clip_reference(motion: Motion, figure: Figure, notes: list[str]) -> Reference:
    _check(motion, figure)
    time = np.linspace(motion.time[0], motion.time[-1], round(np.ptp(motion.time) * RATE_HZ) + 1)
    orientation, coordinates, path = fit_trunk(figure, motion)
    recorded = np.hstack([orientation, figure.within_limits(coordinates, notes), path])
    rows = np.column_stack([np.interp(time, motion.time, column) for column in recorded.T])
    rows = Timeline(time[1] - time[0], cyclic=False).smooth(rows, SMOOTHING_S)

    airborne, time_warp = _flights(motion, figure, time, rows, notes)
    down = np.flatnonzero(~airborne)
    if len(down) < SHORTEST_S * RATE_HZ / 2:
        raise ExoError("This clip is almost all flight. Include its take-off and its landing.")
    if airborne[0] or airborne[-1]:  # nothing says where such a flight comes from, or where it ends
        start, end = time[down[[0, -1]]]
        notes.append(f"Warning: the clip starts or ends in the air, so only {start:.2f} to {end:.2f} s is kept.")
    clock = scipy.integrate.cumulative_trapezoid(time_warp, time, initial=0)
    first, last = clock[down[[0, -1]]]
    even = np.linspace(first, last, round((last - first) * RATE_HZ) + 1)
    line = Timeline(even[1] - even[0], cyclic=False)
    orientation, angles, path = _split(scipy.interpolate.make_interp_spline(clock, rows)(even))
    airborne = np.interp(even, clock, airborne) > 0.5

    poses = figure.locate(orientation, angles)
    planted, travel = still_stance(line, poses, path), line.rate(path + poses.com)[:, :2]
    if planted is None:
        notes.append("Travel: from the stance foot, since no foot stands still along the file's own path.")
    for run in spans(airborne):
        orientation[run] = torque_free(figure, line, orientation, angles, run)
    stance = (lower_stance(line, poses) if planted is None else planted) & ~airborne[:, None]
    frames = plant_feet(figure, line, figure.locate(orientation, angles), stance, None if planted is None else travel)
    note_refit(motion, figure.names, angles, frames.angles, notes)
    return Reference(frames, float(last - first), cyclic=False)


def _check(motion: Motion, figure: Figure) -> None:
    if not SHORTEST_S <= (span := np.ptp(motion.time)) <= LONGEST_S:
        raise ExoError(
            f"This motion has no cycle and lasts {span:.3g} s, but a clip must last from {SHORTEST_S:g} to "
            f"{LONGEST_S:g} s. Check its clock (--motion.rate), or choose a part with --motion.start and --motion.end."
        )
    needed = [name for name in figure.names if name.startswith(("hip_flexion", "knee"))]
    if lacking := [name for name in needed if name not in motion.angles]:
        raise ExoError(
            f"This motion has no {' or '.join(lacking)}, and no cycle from which to copy the other leg. If it is one "
            "stride, say so with --motion.cycle whole."
        )


def _flights(
    motion: Motion, figure: Figure, time: np.ndarray, rows: np.ndarray, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    if motion.position is None or np.ptp(motion.position[:, 2]) == 0:
        notes.append("Height: the file has none, so a foot stays on the floor throughout.")
        return np.zeros(len(time), bool), np.ones(len(time))
    orientation, angles, path = _split(rows)
    poses = figure.locate(orientation, angles)
    lowest = poses.heights.min(axis=1)
    if motion.clearance is None:
        clearance = path[:, 2] + lowest - np.percentile(path[:, 2] + lowest, 20)
    else:
        clearance = np.interp(time, motion.time, motion.clearance) * figure.leg_length / motion.leg_length
    return find_flights(time, clearance, path[:, 2] + poses.com[:, 2], poses.com[:, 2] - lowest, notes)


def _split(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return rows[:, :4] / np.linalg.norm(rows[:, :4], axis=1, keepdims=True), rows[:, 4:-3], rows[:, -3:]
