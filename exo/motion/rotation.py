"""Conversions between OpenSim's Cardan angles, SciPy's rotations and unit quaternions (w, x, y, z).

Cardan angles are three turns in a row, each about an axis that the turns before it have moved. OpenSim turns the
pelvis, the right hip and the lumbar joint about the right, forward and up axes, in that order. Our own x, y and z are
forward, left and up. All angles here are in radians.
"""

import warnings
from collections.abc import Iterable

import numpy as np
from scipy.spatial.transform import Rotation

_CARDAN_SIGNS = np.array([-1, 1, 1])
"""The first angle turns about the right, which is minus our y."""


def from_pelvis_angles(angles: np.ndarray) -> np.ndarray:
    """Return the pelvis's quaternions (..., 4), given its tilt, list and rotation (..., 3)."""
    return joint_rotation(angles).as_quat(scalar_first=True)


def to_pelvis_angles(quaternion: np.ndarray) -> np.ndarray:
    """Return the pelvis's tilt, list and rotation (..., 3), given its quaternions (..., 4)."""
    return Rotation.from_quat(quaternion, scalar_first=True).as_euler("YXZ") * _CARDAN_SIGNS


def joint_rotation(angles: np.ndarray) -> Rotation:
    """Return the rotations that Cardan angles of shape (..., 3) describe."""
    return Rotation.from_euler("YXZ", angles * _CARDAN_SIGNS)


def joint_angles(rotations: Rotation) -> np.ndarray:
    """Return the Cardan angles (frame, 3) of successive rotations. They carry on past a half turn without a jump."""
    with warnings.catch_warnings(action="ignore"):  # at gimbal lock, any of the equal answers will do
        return np.unwrap(rotations.as_euler("YXZ") * _CARDAN_SIGNS, axis=0)


def named_angles(names: Iterable[str], rotations: Rotation) -> dict[str, np.ndarray]:
    """Return the three Cardan angles of successive rotations, each under one of the three `names`."""
    return dict(zip(names, joint_angles(rotations).T, strict=True))


def heading_of(rotations: Rotation) -> np.ndarray:
    """Return the direction in which a segment faces, anticlockwise from forward as seen from above.

    It is read from the segment's left axis, which a somersault leaves alone.
    """
    left = rotations.apply([0, 1, 0])
    return np.arctan2(-left[..., 0], left[..., 1])


def turn_about_up(angle: float | np.ndarray) -> Rotation:
    """Return the rotation about the vertical by each angle, anticlockwise as seen from above."""
    return Rotation.from_rotvec(np.multiply.outer(angle, [0, 0, 1]))
