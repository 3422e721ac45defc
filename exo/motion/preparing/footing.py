"""Work out the pelvis's path from a sequence of poses, and put the feet on the floor.

A planted foot is one that bears weight. Planted feet stay on the floor and do not slide, swinging feet clear it, and in
flight the centre of mass moves as a thrown stone does. The legs' angles are adjusted a little to achieve that.
"""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from exo.motion.preparing.figure import SWING_CLEARANCE_M, Figure, Poses
from exo.motion.preparing.timeline import GRAVITY, Timeline
from exo.motion.reference import Frames

LEAPING_HEIGHT_HZ = 7.0
"""In a motion with flight, the body's height follows the legs up to this frequency."""
STEPPING_HEIGHT_HZ = 3.0
"""In a motion without flight, the body's height follows the legs up to this frequency."""
CLIP_TRAVEL_HZ = 5.0
"""In a motion that is played once, the velocity over the floor varies up to this frequency."""
CYCLE_TRAVEL_HZ = 1.0
"""In a motion that loops, the velocity over the floor varies up to this frequency."""
LOAD_FALLOFF_M = 0.004
"""A sphere of the foot that is this much higher than the lowest is taken to bear 1/e as much of the load."""
CLEARANCE_FADE_S = 0.05
"""The smoothing by which a foot's wanted clearance grows after toe-off and shrinks before it lands."""
IK_PASSES = 4
"""The number of steps of inverse kinematics that move the feet."""
IK_SMOOTHING_S = 0.015
"""The standard deviation of the Gaussian filter on each step's changes to the angles."""
IK_DAMPING_M = 0.04
"""The damping of the least squares, which keeps a straight knee from snapping."""
IK_LIMIT_GAP_RAD = 0.02
"""Inverse kinematics aims to stay this far inside each joint's limits."""
OVERLAP_SEARCH_M = 0.1
"""MuJoCo measures the distance between the shoes only up to this."""
_NO_FOOT_M = 9.0
"""A height above any foot's, which stands for a foot that is not planted. Infinity would not survive a weight of 0."""


def plant_feet(
    figure: Figure, timeline: Timeline, poses: Poses, planted: np.ndarray, com_velocity: np.ndarray | None = None
) -> Frames:
    """Return frames in which the body moves over a level floor, on the feet that are planted.

    Args:
        figure: The body.
        timeline: The spacing of the frames, and whether they loop.
        poses: The pose in each frame. A cycle's first frame is not repeated at its end, here or in the result.
        planted: Whether each foot bears weight, of shape (frame, side).
        com_velocity: The centre of mass's recorded velocity forward and left, in m/s, of shape (frame, 2). Without it,
            the velocity is that at which the planted feet do not slide.
    """
    grounded = planted.max(axis=1)
    lowest_planted = np.where(planted, poses.heights, _NO_FOOT_M).min(axis=1)
    height_hz = STEPPING_HEIGHT_HZ if grounded.all() else LEAPING_HEIGHT_HZ
    com_height = timeline.smooth_with_flight(
        poses.com[:, 2] - lowest_planted, grounded, order=2, in_air=-GRAVITY, cutoff_hz=height_hz
    )
    if not figure.keeps_angles:
        poses = _fit_legs_to_floor(figure, timeline, poses, planted, com_height)

    if com_velocity is None:
        com_velocity = _com_velocity_from_feet(timeline, poses, planted)
    com_velocity = _smoothed_travel(figure, timeline, com_velocity, grounded)
    com_travel = (np.cumsum(com_velocity, axis=0) - com_velocity / 2) * timeline.step
    position = np.column_stack([com_travel, com_height]) - poses.com
    velocity = np.column_stack([com_velocity, timeline.derivative(com_height)]) - timeline.derivative(poses.com)
    if figure.planar:
        position[:, 1] = 0
        velocity[:, 1] = 0
    position -= position[0] * [1, 1, 0]  # start above the origin

    # A planted foot whose leg falls short of the floor has no contact, unless it is the lower one.
    sole_heights = np.where(planted, position[:, 2:] + poses.heights, np.inf)
    is_lower = sole_heights == sole_heights.min(axis=1, keepdims=True)
    contacts = planted & ((sole_heights < SWING_CLEARANCE_M) | is_lower)
    return Frames(
        position=position,
        orientation=poses.orientation,
        angles=poses.angles,
        velocity=velocity,
        spin=angular_velocity(poses.orientation, timeline.step),
        speeds=timeline.derivative(poses.angles),
        feet=poses.ankles.reshape(-1, 6),
        contacts=contacts.astype(float),
    )


def angular_velocity(orientation: np.ndarray, step: float) -> np.ndarray:
    """Return a segment's rad/s in its own frame (frame, 3), given its quaternions (frame, 4), `step` seconds apart."""
    rotations = Rotation.from_quat(orientation, scalar_first=True)
    between_frames = (rotations[:-1].inv() * rotations[1:]).as_rotvec() / step
    before = np.vstack([between_frames[:1], between_frames])
    after = np.vstack([between_frames, between_frames[-1:]])
    return (before + after) / 2


def deepest_shoe_overlap(figure: Figure, orientation: np.ndarray, angles: np.ndarray) -> float:
    """Return the most metres by which one shoe passes into the other, in any of these poses."""
    return max(_shoe_overlap(figure, data) for data in figure.posed(orientation, angles))


def _fit_legs_to_floor(
    figure: Figure, timeline: Timeline, poses: Poses, planted: np.ndarray, com_height: np.ndarray
) -> Poses:
    """Bend the legs so that, with the body at `com_height`, planted feet touch the floor and the others clear it."""
    if timeline.cyclic:
        swinging = timeline.smooth((~planted).astype(float), CLEARANCE_FADE_S)  # 0.5 at toe-off and at landing
        clearance = figure.swing_clearance * np.clip(2 * swinging - 1, 0, 1)
    else:
        clearance = np.zeros(planted.shape)
    for _ in range(IK_PASSES):
        sole_heights = (com_height - poses.com[:, 2])[:, None] + poses.heights
        lift = np.where(planted, -sole_heights, np.maximum(clearance - sole_heights, 0))
        poses = _ik_step(figure, timeline, poses, lift)
    return poses


def _ik_step(figure: Figure, timeline: Timeline, poses: Poses, lift: np.ndarray) -> Poses:
    """Raise each foot by `lift` metres (frame, side), and part shoes that overlap.

    This is one step of inverse kinematics by damped least squares (Wampler 1986).
    """
    model = figure.model
    jacobian = np.zeros((3, model.nv))
    changes = np.zeros_like(poses.angles)
    for frame, data in enumerate(figure.posed(poses.orientation, poses.angles)):
        pelvis_left = data.xmat[1].reshape(3, 3)[:, 1]
        parting = _shoe_overlap(figure, data) / 2 * pelvis_left
        for side, (spheres, leftward) in enumerate(zip(figure.spheres, (-1, 1), strict=True)):
            lowest_sphere = spheres[np.argmin(data.geom_xpos[spheres, 2] - model.geom_size[spheres, 0])]
            mujoco.mj_jacGeom(model, data, jacobian, None, lowest_sphere)
            joint_jacobian = jacobian[:, 6:]  # the first six columns move the pelvis
            move = parting * leftward + [0, 0, lift[frame, side]]
            damped = joint_jacobian @ joint_jacobian.T + IK_DAMPING_M**2 * np.eye(3)
            changes[frame] += joint_jacobian.T @ np.linalg.solve(damped, move)
    low, high = figure.limits.T
    allowed_changes = np.clip(poses.angles + changes, low + IK_LIMIT_GAP_RAD, high - IK_LIMIT_GAP_RAD) - poses.angles
    angles = np.clip(poses.angles + timeline.smooth(allowed_changes, IK_SMOOTHING_S), low, high)
    return figure.locate(poses.orientation, angles)


def _com_velocity_from_feet(timeline: Timeline, poses: Poses, planted: np.ndarray) -> np.ndarray:
    """Return the centre of mass's m/s (frame, 3): it travels as fast as the spheres that bear it move back from it."""
    above_lowest = poses.soles[..., 2] - poses.heights[..., None]
    load = np.where(planted[..., None], np.exp(-above_lowest / LOAD_FALLOFF_M), 0.0)
    contact_points = poses.soles - poses.com[:, None, None] - poses.rolled[..., None] * [1, 0, 0]
    total_load = np.maximum(load.sum(axis=(1, 2)), 1e-9)
    return -np.einsum("fsk,fska->fa", load, timeline.derivative(contact_points)) / total_load[:, None]


def _smoothed_travel(figure: Figure, timeline: Timeline, velocity: np.ndarray, grounded: np.ndarray) -> np.ndarray:
    """Return the m/s forward and left (frame, 2), smooth on the floor and constant in the air."""
    cutoff_hz = CYCLE_TRAVEL_HZ if timeline.cyclic else CLIP_TRAVEL_HZ
    forward = timeline.smooth_with_flight(velocity[:, 0], grounded, order=1, in_air=0, cutoff_hz=cutoff_hz)
    leftward = timeline.smooth_with_flight(velocity[:, 1], grounded, order=1, in_air=0, cutoff_hz=cutoff_hz)
    travel = np.column_stack([forward, leftward])
    if figure.planar:
        travel[:, 1] = 0
    elif timeline.cyclic:
        travel[:, 1] -= travel[:, 1].mean()  # so that the walker does not drift sideways
    return travel


def _shoe_overlap(figure: Figure, data: mujoco.MjData) -> float:
    if figure.planar:  # its feet pass through each other
        return 0.0
    shoes = data.geom("shoe_r").id, data.geom("shoe_l").id
    return max(0.0, -mujoco.mj_geomDistance(figure.model, data, *shoes, OVERLAP_SEARCH_M, None))
