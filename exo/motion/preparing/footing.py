"""Carry a body over the floor: planted feet stay on it, swinging feet clear it, and flight follows gravity."""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from exo.motion.preparing.figure import SWING_CLEARANCE_M, Figure, Points
from exo.motion.preparing.timeline import GRAVITY, Timeline
from exo.motion.reference import Frames

LEAPING_HZ, STEPPING_HZ = 7.0, 3.0
"""How closely the body's height follows the legs, in a motion with flight and in one without."""
CLIP_TRAVEL_HZ, CYCLE_TRAVEL_HZ = 5.0, 1.0
NOTABLE_REFIT_DEG = 5
PASSES = 4
EASE_S = 0.015
_DAMPING_M = 0.04  # keeps a straight knee from snapping
_LIMIT_GAP_RAD = 0.02


def carry(
    figure: Figure,
    line: Timeline,
    orientation: np.ndarray,
    angles: np.ndarray,
    planted: np.ndarray,
    travel: np.ndarray | None = None,
) -> Frames:
    """Frames for poses whose `planted` feet (frame, side) are known. A cycle's repeated last frame is left out.

    `travel` is the centre of mass's velocity over the floor, where that was recorded.
    """
    grounded = planted.max(axis=1)
    points = figure.locate(orientation, angles)
    lowest = np.where(planted, points.soles[..., 2].min(axis=2), 9.0).min(axis=1)
    height = line.ballistic(
        points.centre[:, 2] - lowest, grounded, 2, -GRAVITY, STEPPING_HZ if grounded.all() else LEAPING_HZ
    )
    clearance = figure.swing_clearance * np.clip(2 * line.blur(~planted * 1.0, 0.05) - 1, 0, 1) * line.cyclic
    for _ in range(PASSES):
        gaps = (height - points.centre[:, 2])[:, None] + points.soles[..., 2].min(axis=2)
        angles = move_feet(figure, line, orientation, angles, np.where(planted, -gaps, np.maximum(clearance - gaps, 0)))
        points = figure.locate(orientation, angles)

    wanted = (_travel_from_feet(line, points, planted) if travel is None else travel).T
    hz = CYCLE_TRAVEL_HZ if line.cyclic else CLIP_TRAVEL_HZ
    travel = np.column_stack([line.ballistic(wanted[axis], grounded, 1, 0, hz) for axis in (0, 1)])
    if figure.planar:
        travel[:, 1] = 0
    elif line.cyclic:
        travel[:, 1] -= travel[:, 1].mean()
    centre = np.column_stack([(np.cumsum(travel, axis=0) - travel / 2) * line.step, height])
    position = centre - points.centre
    velocity = np.column_stack([travel, line.rate(height)]) - line.rate(points.centre)
    if figure.planar:
        position[:, 1] = velocity[:, 1] = 0
    position -= position[0] * [1, 1, 0]
    gaps = np.where(planted, position[:, 2:] + points.soles[..., 2].min(axis=2), np.inf)
    planted = planted & ((gaps < SWING_CLEARANCE_M) | (gaps == gaps.min(axis=1, keepdims=True)))  # a leg may fall short
    feet, spin = points.ankles.reshape(-1, 6), spin_of(orientation, line.step)
    return Frames(position, orientation, angles, velocity, spin, line.rate(angles), feet, planted * 1.0)


def _travel_from_feet(line: Timeline, points: Points, planted: np.ndarray) -> np.ndarray:
    """The centre of mass travels as fast as the spheres that bear it move back from it."""
    above = points.soles[..., 2] - points.soles[..., 2].min(axis=2, keepdims=True)
    load = np.exp(-above / 0.004) * planted[..., None]
    slides = line.rate(points.soles - points.centre[:, None, None] - points.rolled[..., None] * [1, 0, 0])
    return -np.einsum("fsk,fska->fa", load, slides) / np.maximum(load.sum(axis=(1, 2)), 1e-9)[:, None]


def note_refit(changes: np.ndarray, notes: list[str]) -> None:
    rms, most = np.degrees([np.sqrt((changes**2).mean()), np.abs(changes).max()])
    if most > 0.1:
        doubt = "Warning" if rms > NOTABLE_REFIT_DEG else "Feet"
        notes.append(
            f"{doubt}: standing on a level floor changed the angles by {rms:.1f}° RMS, and {most:.0f}° at most."
        )


def spin_of(orientation: np.ndarray, step: float) -> np.ndarray:
    turns = Rotation.from_quat(orientation, scalar_first=True)
    between = (turns[:-1].inv() * turns[1:]).as_rotvec() / step
    return (np.vstack([between[:1], between]) + np.vstack([between, between[-1:]])) / 2


def move_feet(
    figure: Figure, line: Timeline, orientation: np.ndarray, angles: np.ndarray, lifts: np.ndarray
) -> np.ndarray:
    """One damped step of inverse kinematics: raise each foot by `lifts`, and part feet that are inside each other."""
    model, jacobian = figure.model, np.zeros((3, figure.model.nv))
    changes = np.zeros_like(angles)
    for frame, data in enumerate(figure.posed(orientation, angles)):
        apart = _overlap(figure, data) / 2 * data.xmat[1].reshape(3, 3)[:, 1]
        for side, spheres in enumerate(figure.spheres):
            sphere = spheres[np.argmin(data.geom_xpos[spheres, 2] - model.geom_size[spheres, 0])]
            mujoco.mj_jacGeom(model, data, jacobian, None, sphere)
            leg, move = jacobian[:, 6:], apart * (2 * side - 1) + [0, 0, lifts[frame, side]]
            changes[frame] += leg.T @ np.linalg.solve(leg @ leg.T + _DAMPING_M**2 * np.eye(3), move)
    low, high = figure.limits.T
    room = np.clip(angles + changes, low + _LIMIT_GAP_RAD, high - _LIMIT_GAP_RAD) - angles
    return np.clip(angles + line.blur(room, EASE_S), low, high)


def deepest_overlap(figure: Figure, orientation: np.ndarray, angles: np.ndarray) -> float:
    return max(_overlap(figure, data) for data in figure.posed(orientation, angles))


def _overlap(figure: Figure, data: mujoco.MjData) -> float:
    if figure.planar:
        return 0.0
    return max(
        0.0, -mujoco.mj_geomDistance(figure.model, data, data.geom("shoe_r").id, data.geom("shoe_l").id, 0.1, None)
    )
