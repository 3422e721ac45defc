"""Settle a measured walk on the floor, by the angles that a gait laboratory measures least surely.

A body that is scaled to a person still has other feet, hips and trunk than theirs, and may lack their shorter leg. So
four things are set to suit it:

- The pelvis's list, so that both feet stay on the floor together and a swinging one clears it.
- The hip and the ankle just as their foot lands, by a few degrees, so that it lands when and as it was measured to.
- The hips' adduction, so that no standing foot slides sideways or meets the other.
- The trunk's mean lean, so that over a stride the body is above its feet, unless it would have to lean back for that.

Throughout, a cycle has each angle's radians by name, and `planted` is (frame, side).
"""

import numpy as np

from exo.body.body import SIDES, Body
from exo.config.motion import PELVIS_ANGLES
from exo.motion.motion import stack_columns
from exo.motion.preparing.figure import Figure, Poses
from exo.motion.preparing.timeline import smooth_cycle
from exo.motion.rotation import from_pelvis_angles

Cycle = dict[str, np.ndarray]
PASSES = 8
"""How often the corrections are made in turn, since each disturbs the others."""
HARMONICS = 4
"""How many harmonics of the stride a correction keeps."""
MOST_FLEXION_RAD = np.radians(6)
"""A landing hip's flexion is changed by no more than this."""
LANDING_SHARE = 0.07
"""That change falls off as a bell curve with this standard deviation, as a share of the cycle."""
LEAST_REACH_M = 0.15
"""A foot that lands nearer than this to below the hip counts as this far ahead, in finding that change."""
MOST_LIST_RAD = np.radians(7)
"""The pelvis's list is changed by no more than this."""
HALF_WIDTH_M = (0.06, 0.11)
"""The least and the most that a standing ankle is kept from the line of walking, for a body of benjaSIM's size."""
LEAST_APART_M = 0.11
"""A swinging ankle passes at least this far from the other, in such a body."""
SWAY_SHARE = 0.3
"""The share of the way to the standing foot by which the body sways."""
LOAD_FALLOFF_M = 0.015
"""A part of a standing foot that is this much higher than its lowest is taken to bear 1/e as much of the load."""
LEAN_LEVER_M = 0.12
"""How far the body's centre of mass moves back for a radian of lumbar extension, in such a body."""
TRUNK_MARGIN_RAD = np.radians(4)
"""The trunk's lean stays this far from its joint's limit."""
LEFTWARDS = np.array([-1, 1])
"""Which way each of `SIDES` lies."""


def posed(figure: Figure, cycle: Cycle) -> Poses:
    """Return a cycle's poses, within the limits of the figure's joints."""
    angles = stack_columns(cycle, figure.names).clip(*figure.limits.T)
    return figure.locate(from_pelvis_angles(stack_columns(cycle, PELVIS_ANGLES)), angles)


def settled(body: Body, measured: Cycle, planted: np.ndarray) -> Cycle:
    """Return a cycle with the corrections."""
    figure, with_toes, size = Figure(body), Figure(body, with_toes=True), body.size.length
    cycle = {name: values.copy() for name, values in measured.items()}
    outwards = _ankles_outwards(posed(figure, cycle))
    half_width_m = float(np.clip(outwards[planted].mean(), *size * np.array(HALF_WIDTH_M)))
    for _ in range(PASSES):
        _land_on_time(figure, cycle, measured, planted)
        if not figure.planar:
            heights = np.where(planted, posed(figure, cycle).heights, posed(with_toes, cycle).heights)
            _level_feet(figure, cycle, heights, measured["pelvis_list"], planted)
            _keep_feet_in_tracks(figure, cycle, planted, half_width_m, size)
        if "lumbar_extension" in figure.names:
            _balance_trunk(figure, cycle, planted, size)
    return cycle


def _land_on_time(figure: Figure, cycle: Cycle, measured: Cycle, planted: np.ndarray) -> None:
    """Change each hip's flexion in place, so that its foot is level with the other as it lands.

    If that tips the foot down, the ankle undoes it, or a heel strike might become a landing on the toes.
    """
    poses, count = posed(figure, cycle), len(planted)
    for column, side in enumerate(SIDES):
        name, landing = f"hip_flexion_{side}", int(np.argmax(planted[:, column] & ~np.roll(planted[:, column], 1)))
        too_high_m = poses.heights[landing, column] - poses.heights[landing, 1 - column]
        reach_m = max(poses.ankles[landing, column, 0] - figure.hip_centre[0], LEAST_REACH_M)
        change = np.clip(
            (cycle[name] - measured[name])[landing] - too_high_m / reach_m, -MOST_FLEXION_RAD, MOST_FLEXION_RAD
        )
        from_landing = ((np.arange(count) - landing) / count + 0.5) % 1 - 0.5
        bell = change * np.exp(-0.5 * (from_landing / LANDING_SHARE) ** 2)
        cycle[name] = measured[name] + bell
        cycle[f"ankle_angle_{side}"] = measured[f"ankle_angle_{side}"] - np.minimum(bell, 0)


def _level_feet(
    figure: Figure, cycle: Cycle, heights: np.ndarray, measured_list: np.ndarray, planted: np.ndarray
) -> None:
    """Change the pelvis's list in place. The hips and the spine undo it, so that thighs and trunk point as before.

    `heights` are those of the feet's lowest points, which are the toes' only in swing, since under load they give way.
    """
    right, left = heights.T
    in_mid_swing = np.clip(2 * smooth_cycle(1.0 * ~planted, HARMONICS) - 1, 0, 1) * ~planted
    wanted_gap = figure.swing_clearance * in_mid_swing @ LEFTWARDS
    raising_left = wanted_gap - (left - right)
    raising_left = np.select(
        [planted.all(1), planted[:, 0]], [raising_left, np.maximum(raising_left, 0)], np.minimum(raising_left, 0)
    )
    hips_apart_m = 2 * abs(figure.model.body("thigh_r").pos[1])
    wanted = cycle["pelvis_list"] + raising_left / hips_apart_m - measured_list
    change = measured_list + smooth_cycle(wanted.clip(-MOST_LIST_RAD, MOST_LIST_RAD), HARMONICS) - cycle["pelvis_list"]
    for name, sign in (("pelvis_list", 1), ("lumbar_bending", -1), ("hip_adduction_r", -1), ("hip_adduction_l", 1)):
        cycle[name] += sign * change


def _keep_feet_in_tracks(figure: Figure, cycle: Cycle, planted: np.ndarray, half_width_m: float, size: float) -> None:
    """Change the hips' adduction in place. In swing the change is interpolated, which keeps any circumduction."""
    poses, frames = posed(figure, cycle), np.arange(len(planted))
    towards_standing_foot = smooth_cycle(planted @ LEFTWARDS, 1)
    sway_m = SWAY_SHARE * half_width_m * towards_standing_foot / np.abs(towards_standing_foot).max()
    inside_track_m = half_width_m - _ankles_outwards(poses) - np.outer(sway_m, LEFTWARDS)
    room_m = max(2 * half_width_m - size * LEAST_APART_M, 0)
    for column, side in enumerate(SIDES):
        standing, inside_m = planted[:, column], inside_track_m[:, column]
        move_m = np.interp(frames, frames[standing], inside_m[standing], period=len(frames))
        below_the_hip_m = figure.hip_centre[2] - poses.ankles[:, column, 2]
        cycle[f"hip_adduction_{side}"] -= smooth_cycle(
            np.maximum(move_m, inside_m - room_m) / below_the_hip_m, HARMONICS
        )


def _balance_trunk(figure: Figure, cycle: Cycle, planted: np.ndarray, size: float) -> None:
    """Change the mean of lumbar extension in place, to bring the centre of mass above the mean centre of pressure."""
    poses = posed(figure, cycle)
    load = np.exp((poses.heights[..., None] - poses.soles[..., 2]) / LOAD_FALLOFF_M)
    load[..., 1:] /= load.shape[2] - 1  # on a flat foot, the heel bears as much as all the rest
    under_each_foot = np.average(poses.soles[..., 0], axis=2, weights=load)
    ahead_m = np.mean(poses.com[:, 0] - np.average(under_each_foot, axis=1, weights=planted))
    low, high = figure.limits[figure.names.index("lumbar_extension")]
    lumbar = cycle["lumbar_extension"]
    to_upright = -np.mean(lumbar + cycle["pelvis_tilt"])
    change = min(ahead_m / (size * LEAN_LEVER_M), max(to_upright, 0))  # further back, it would rest on its stop
    lumbar += np.clip(change, low + TRUNK_MARGIN_RAD - lumbar.min(), high - TRUNK_MARGIN_RAD - lumbar.max())


def _ankles_outwards(poses: Poses) -> np.ndarray:
    """Return how far each ankle is to its own side of the centre of mass, in metres: (frame, side)."""
    return (poses.ankles[..., 1] - poses.com[:, None, 1]) * LEFTWARDS
