"""Root motion and foot skate clean-up: stance feet stay on the floor, swing feet clear it, and flight is ballistic."""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from exo.motion.preparing.figure import SWING_CLEARANCE_M, Figure, Poses
from exo.motion.preparing.timeline import GRAVITY, Timeline
from exo.motion.reference import Frames

LEAPING_HZ, STEPPING_HZ = 7.0, 3.0
"""How closely the body's height follows the legs, in a motion with flight and in one without."""
CLIP_TRAVEL_HZ, CYCLE_TRAVEL_HZ = 5.0, 1.0
PASSES = 4
EASE_S = 0.015
_DAMPING_M = 0.04  # keeps a straight knee from snapping
_LIMIT_GAP_RAD = 0.02


def plant_feet(
    figure: Figure, line: Timeline, poses: Poses, planted: np.ndarray, travel: np.ndarray | None = None
) -> Frames:
    """Frames for poses whose `planted` feet (frame, side) are known. A cycle's repeated last frame is left out.

    `travel` is the centre of mass's velocity over the floor, where that was recorded.
    """
    grounded = planted.max(axis=1)
    lowest = np.where(planted, poses.heights, 9.0).min(axis=1)
    hz = STEPPING_HZ if grounded.all() else LEAPING_HZ
    height = line.ballistic(poses.com[:, 2] - lowest, grounded, 2, -GRAVITY, hz)
    clearance = figure.swing_clearance * np.clip(2 * line.smooth(~planted * 1.0, 0.05) - 1, 0, 1) * line.cyclic
    for _ in range(0 if figure.keeps_angles else PASSES):
        gaps = (height - poses.com[:, 2])[:, None] + poses.heights
        poses = _ik_step(figure, line, poses, np.where(planted, -gaps, np.maximum(clearance - gaps, 0)))

    wanted = (_travel_from_feet(line, poses, planted) if travel is None else travel).T
    hz = CYCLE_TRAVEL_HZ if line.cyclic else CLIP_TRAVEL_HZ
    travel = np.column_stack([line.ballistic(wanted[axis], grounded, 1, 0, hz) for axis in (0, 1)])
    if figure.planar:
        travel[:, 1] = 0
    elif line.cyclic:
        travel[:, 1] -= travel[:, 1].mean()
    com = np.column_stack([(np.cumsum(travel, axis=0) - travel / 2) * line.step, height])
    position = com - poses.com
    velocity = np.column_stack([travel, line.rate(height)]) - line.rate(poses.com)
    if figure.planar:
        position[:, 1] = velocity[:, 1] = 0
    position -= position[0] * [1, 1, 0]
    gaps = np.where(planted, position[:, 2:] + poses.heights, np.inf)
    planted = planted & ((gaps < SWING_CLEARANCE_M) | (gaps == gaps.min(axis=1, keepdims=True)))  # a leg may fall short
    spin, speeds = angular_velocity(poses.orientation, line.step), line.rate(poses.angles)
    feet = poses.ankles.reshape(-1, 6)
    return Frames(position, poses.orientation, poses.angles, velocity, spin, speeds, feet, planted * 1.0)


def _travel_from_feet(line: Timeline, poses: Poses, planted: np.ndarray) -> np.ndarray:
    """The centre of mass travels as fast as the spheres that bear it move back from it."""
    above = poses.soles[..., 2] - poses.heights[..., None]
    load = np.exp(-above / 0.004) * planted[..., None]
    slides = line.rate(poses.soles - poses.com[:, None, None] - poses.rolled[..., None] * [1, 0, 0])
    return -np.einsum("fsk,fska->fa", load, slides) / np.maximum(load.sum(axis=(1, 2)), 1e-9)[:, None]


def angular_velocity(orientation: np.ndarray, step: float) -> np.ndarray:
    turns = Rotation.from_quat(orientation, scalar_first=True)
    between = (turns[:-1].inv() * turns[1:]).as_rotvec() / step
    return (np.vstack([between[:1], between]) + np.vstack([between, between[-1:]])) / 2


def _ik_step(figure: Figure, line: Timeline, poses: Poses, lift: np.ndarray) -> Poses:
    """Raise each foot by `lift`, and part feet that interpenetrate: a step of damped least squares (Wampler 1986)."""
    model, angles = figure.model, poses.angles
    jacobian, changes = np.zeros((3, model.nv)), np.zeros_like(angles)
    for frame, data in enumerate(figure.posed(poses.orientation, angles)):
        apart = _overlap(figure, data) / 2 * data.xmat[1].reshape(3, 3)[:, 1]
        for side, spheres in enumerate(figure.spheres):
            sphere = spheres[np.argmin(data.geom_xpos[spheres, 2] - model.geom_size[spheres, 0])]
            mujoco.mj_jacGeom(model, data, jacobian, None, sphere)
            leg, move = jacobian[:, 6:], apart * (2 * side - 1) + [0, 0, lift[frame, side]]
            changes[frame] += leg.T @ np.linalg.solve(leg @ leg.T + _DAMPING_M**2 * np.eye(3), move)
    low, high = figure.limits.T
    room = np.clip(angles + changes, low + _LIMIT_GAP_RAD, high - _LIMIT_GAP_RAD) - angles
    return figure.locate(poses.orientation, np.clip(angles + line.smooth(room, EASE_S), low, high))


def deepest_overlap(figure: Figure, orientation: np.ndarray, angles: np.ndarray) -> float:
    return max(_overlap(figure, data) for data in figure.posed(orientation, angles))


def _overlap(figure: Figure, data: mujoco.MjData) -> float:
    if figure.planar:
        return 0.0
    shoes = data.geom("shoe_r").id, data.geom("shoe_l").id
    return max(0.0, -mujoco.mj_geomDistance(figure.model, data, *shoes, 0.1, None))
