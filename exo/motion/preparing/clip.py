"""Fit a clip to a body. A clip is a motion that is played once, such as a kick, a dance or a flip.

It is turned to face forward, and follows the recorded path, scaled by leg length. A rigid trunk leans as the person's
did. A flight that is over 10% too quick or too slow for gravity is retimed, with its push and its landing. In the air,
the body falls at 1 g and turns at constant angular momentum.
"""

import numpy as np
import scipy

from exo.errors import ExoError
from exo.motion.motion import Motion
from exo.motion.preparing.checks import note_foot_fitting
from exo.motion.preparing.figure import Figure
from exo.motion.preparing.flight import find_flights, torque_free_orientations
from exo.motion.preparing.footing import plant_feet
from exo.motion.preparing.stance import stance_by_height, stance_by_stillness
from exo.motion.preparing.timeline import Timeline, true_spans
from exo.motion.preparing.trunk import fit_trunk
from exo.motion.reference import Reference

RATE_HZ = 120
"""The frame rate to which a clip is resampled."""
SHORTEST_S = 0.2
"""The shortest clip that is accepted. Half of this time must be spent on the floor."""
LONGEST_S = 300
"""The longest clip that is accepted."""
SMOOTHING_S = 0.012
"""The standard deviation of the Gaussian filter that smooths the recording."""
FLOOR_PERCENTILE = 20
"""Where a file does not show the floor, it is taken to be at this percentile of the lower sole's height."""


def clip_reference(motion: Motion, figure: Figure, notes: list[str]) -> Reference:
    """Return the motion as a reference that is played once, and append what was decided to `notes`."""
    _check_playable(motion, figure)
    time = np.linspace(motion.time[0], motion.time[-1], round(np.ptp(motion.time) * RATE_HZ) + 1)
    orientation, coordinates, path = fit_trunk(figure, motion)
    recorded = np.hstack([orientation, figure.within_limits(coordinates, notes), path])
    states = np.column_stack([np.interp(time, motion.time, column) for column in recorded.T])
    states = Timeline(time[1] - time[0], cyclic=False).smooth(states, SMOOTHING_S)

    airborne, time_warp = _find_flights(motion, figure, time, states, notes)
    grounded_frames = np.flatnonzero(~airborne)
    if len(grounded_frames) < SHORTEST_S * RATE_HZ / 2:
        raise ExoError("This clip is almost all flight. Include its take-off and its landing.")
    kept_ends = grounded_frames[[0, -1]]
    if airborne[0] or airborne[-1]:  # nothing says where such a flight comes from, or where it ends
        start, end = time[kept_ends]
        notes.append(f"Warning: the clip starts or ends in the air, so only {start:.2f} to {end:.2f} s is kept.")

    warped_time = scipy.integrate.cumulative_trapezoid(time_warp, time, initial=0)
    first, last = warped_time[kept_ends]
    new_time = np.linspace(first, last, round((last - first) * RATE_HZ) + 1)
    timeline = Timeline(new_time[1] - new_time[0], cyclic=False)
    orientation, angles, path = _split_states(scipy.interpolate.make_interp_spline(warped_time, states)(new_time))
    airborne = np.interp(new_time, warped_time, airborne) > 0.5

    poses = figure.locate(orientation, angles)
    planted = stance_by_stillness(timeline, poses, path)
    if planted is None:
        notes.append("Travel: from the stance foot, since no foot stands still along the file's own path.")
        planted = stance_by_height(timeline, poses)
        com_velocity = None
    else:
        com_velocity = timeline.derivative(path + poses.com)[:, :2]
    for flight in true_spans(airborne):
        orientation[flight] = torque_free_orientations(figure, timeline, orientation, angles, flight)
    planted = planted & ~airborne[:, None]
    frames = plant_feet(figure, timeline, figure.locate(orientation, angles), planted, com_velocity)
    note_foot_fitting(motion, figure.names, angles, frames.angles, notes)
    return Reference(frames, float(last - first), cyclic=False)


def _check_playable(motion: Motion, figure: Figure) -> None:
    """Refuse a clip that is too short or too long, or that lacks a hip or a knee."""
    duration = np.ptp(motion.time)
    if not SHORTEST_S <= duration <= LONGEST_S:
        raise ExoError(
            f"This motion has no cycle and lasts {duration:.3g} s, but a clip must last from {SHORTEST_S:g} to "
            f"{LONGEST_S:g} s. Check its clock (--motion.rate), or choose a part with --motion.start and --motion.end."
        )
    needed = [name for name in figure.names if name.startswith(("hip_flexion", "knee"))]
    missing = [name for name in needed if name not in motion.angles]
    if missing:
        raise ExoError(
            f"This motion has no {' or '.join(missing)}, and no cycle from which to copy the other leg. If it is one "
            "stride, say so with --motion.cycle whole."
        )


def _find_flights(
    motion: Motion, figure: Figure, time: np.ndarray, states: np.ndarray, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Return which frames are in the air, and the factor by which each frame's duration must be stretched."""
    if motion.position is None or np.ptp(motion.position[:, 2]) == 0:
        notes.append("Height: the file has none, so a foot stays on the floor throughout.")
        return np.zeros(len(time), bool), np.ones(len(time))
    orientation, angles, path = _split_states(states)
    poses = figure.locate(orientation, angles)
    lower_sole = poses.heights.min(axis=1)
    if motion.clearance is None:
        sole_height = path[:, 2] + lower_sole
        clearance = sole_height - np.percentile(sole_height, FLOOR_PERCENTILE)
    else:
        clearance = np.interp(time, motion.time, motion.clearance) * figure.leg_length / motion.leg_length
    return find_flights(time, clearance, path[:, 2] + poses.com[:, 2], poses.com[:, 2] - lower_sole, notes)


def _split_states(states: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Split rows into the pelvis's quaternion, made unit again, the joint angles, and the pelvis's position."""
    quaternions, angles, path = np.split(states, [4, -3], axis=1)
    return quaternions / np.linalg.norm(quaternions, axis=1, keepdims=True), angles, path
