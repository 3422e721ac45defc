"""Between OpenSim's Cardan angles, SciPy's rotations and unit quaternions (w, x, y, z)."""

import warnings
from collections.abc import Iterable

import numpy as np
from scipy.spatial.transform import Rotation

_TILT_IS_ABOUT_THE_RIGHT = np.array([-1, 1, 1])


def from_pelvis_angles(angles: np.ndarray) -> np.ndarray:
    """From OpenSim's tilt, list and rotation, in radians."""
    return joint_rotation(angles).as_quat(scalar_first=True)


def to_pelvis_angles(quaternion: np.ndarray) -> np.ndarray:
    return Rotation.from_quat(quaternion, scalar_first=True).as_euler("YXZ") * _TILT_IS_ABOUT_THE_RIGHT


def joint_rotation(angles: np.ndarray) -> Rotation:
    """Cardan angles about the right, forward and up axes: OpenSim's sequence for pelvis, right hip and lumbar."""
    return Rotation.from_euler("YXZ", angles * _TILT_IS_ABOUT_THE_RIGHT)


def joint_angles(rotations: Rotation) -> np.ndarray:
    """The inverse of `joint_rotation` over a run of frames, carrying on past a half turn without a jump."""
    with warnings.catch_warnings(action="ignore"):  # at gimbal lock, any of the equal answers will do
        return np.unwrap(rotations.as_euler("YXZ") * _TILT_IS_ABOUT_THE_RIGHT, axis=0)


def named_angles(names: Iterable[str], rotations: Rotation) -> dict[str, np.ndarray]:
    return dict(zip(names, joint_angles(rotations).T, strict=True))


def heading_of(rotations: Rotation) -> np.ndarray:
    """Where a body faces, anticlockwise from forward. It is read from the left axis, which a flip leaves alone."""
    left = rotations.apply([0, 1, 0])
    return np.arctan2(-left[..., 0], left[..., 1])


def turn_about_up(angle: float | np.ndarray) -> Rotation:
    return Rotation.from_rotvec(np.multiply.outer(angle, [0, 0, 1]))
