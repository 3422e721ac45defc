"""Set a cycle of poses walking or running. Height and speed come from the feet, so a treadmill is no different."""

import numpy as np

from exo.motion.preparing.figure import Figure, Poses
from exo.motion.preparing.footing import deepest_overlap, plant_feet
from exo.motion.preparing.stance import lower_stance, running_stance, walking_stance
from exo.motion.preparing.timeline import Timeline, smooth_cycle
from exo.motion.reference import Frames, Reference

PELVIS_HARMONICS = 2
CONTACT_HEIGHT_M = 0.015
PENETRATION_M, FLOATING_M, SPEED_RIPPLE = 0.01, 0.02, 0.6
"""A walk keeps its angles if its feet are this near the floor, and its speed varies by less than this share."""
SHORTEST_STEP_M = 0.1


def gait_reference(
    figure: Figure, orientation: np.ndarray, angles: np.ndarray, rocking: np.ndarray, duration: float
) -> Reference:
    """`rocking` is what the angles gain if the hips also take over the pelvis's rocking to and fro."""
    line = Timeline(duration / len(angles), cyclic=True)
    poses = figure.locate(orientation, angles)
    frames = _walk(line, poses)
    gaps = frames.position[:, 2:] + poses.heights
    forward = frames.velocity[:, 0]
    poses = figure.locate(orientation, angles + rocking)
    if (planted := running_stance(line, poses)) is not None:
        frames = plant_feet(figure, line, poses, planted)
    elif (
        figure.keeps_angles  # its pelvis turns
        or max(-gaps.min(), deepest_overlap(figure, orientation, angles)) > PENETRATION_M
        or (gaps * frames.contacts).max() > FLOATING_M
        or np.ptp(forward) > SPEED_RIPPLE * abs(forward.mean())
    ):
        steps = np.ptp(poses.ankles[:, 0, 0] - poses.ankles[:, 1, 0]) > 2 * SHORTEST_STEP_M
        planted = walking_stance(poses, 1 if forward.mean() > 0 else -1) if steps else lower_stance(line, poses)
        frames = plant_feet(figure, line, poses, planted)
    closed = Frames(*(np.vstack([rows, rows[:1]]) for rows in vars(frames).values()))
    closed.position[-1, 0] = frames.velocity[:, 0].sum() * line.step
    return Reference(closed, duration, cyclic=True)


def _walk(line: Timeline, poses: Poses) -> Frames:
    """The angles as they are, under a pelvis that moves forward as fast as the planted spheres move back."""
    count = len(poses.angles)
    spheres = poses.soles.reshape(count, -1, 3)
    height = smooth_cycle(-spheres[..., 2].min(axis=1), PELVIS_HARMONICS)
    slides = line.rate(spheres[..., 0] - poses.rolled.reshape(count, -1))
    direction = -1 if slides[np.arange(count), spheres[..., 2].argmin(axis=1)].mean() > 0.2 else 1
    clearance = spheres[..., 2] + np.maximum(direction * slides, 0)  # a swinging foot may brush the floor, unloaded
    clearance -= clearance.min(axis=1, keepdims=True)
    load = np.exp(-clearance / 0.004)
    forward = smooth_cycle(-(load * slides).sum(axis=1) / load.sum(axis=1), PELVIS_HARMONICS)
    return Frames(
        position=np.column_stack([(np.cumsum(forward) - forward) * line.step, np.zeros(count), height]),
        orientation=poses.orientation,
        angles=poses.angles,
        velocity=np.column_stack([forward, np.zeros(count), line.rate(height)]),
        spin=np.zeros((count, 3)),
        speeds=line.rate(poses.angles),
        feet=poses.ankles.reshape(count, 6),
        contacts=(clearance.reshape(count, 2, -1).min(axis=2) < CONTACT_HEIGHT_M) * 1.0,
    )
