"""Turn angles and vectors from the floor's axes to axes that lie along the direction of walking.

A recording's axes are the floor's: forward, left and up. A gait laboratory's lie along the direction of walking,
whichever that is. A direction is in degrees, anticlockwise from the floor's forward axis.
"""

import numpy as np
from scipy.spatial.transform import Rotation

PELVIS = ("pelvis_tilt", "pelvis_list", "pelvis_rotation")
"""The names of the three angles that give the pelvis's orientation."""
_PELVIS_AXES = "YXZ"
"""OpenSim's sequence of rotations for the pelvis, which is about the right, forward and up axes."""
_PELVIS_SIGNS = np.array([-1, 1, 1])
"""The sign of each of those rotations. Tilt changes sign, since a recording's Y points left and not right."""


def pelvis_angles_along(direction: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Return the pelvis's tilt, list and rotation, in degrees, with `direction` as forward.

    All three change, since tilt and list are about axes of the floor.

    Args:
        direction: In degrees anticlockwise from the floor's forward axis. It is broadcast over the poses.
        angles: The recorded angles, in degrees, with shape (..., 3).
    """
    directions = np.broadcast_to(direction, angles.shape[:-1]).reshape(-1, 1)
    poses = Rotation.from_euler(_PELVIS_AXES, angles.reshape(-1, 3) * _PELVIS_SIGNS, degrees=True)
    turned = Rotation.from_euler("Z", -directions, degrees=True) * poses
    return (turned.as_euler(_PELVIS_AXES, degrees=True) * _PELVIS_SIGNS).reshape(angles.shape)


def vectors_along(direction: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Return the parts of vectors on the floor that lie along `direction` and to the left of it.

    Args:
        direction: In degrees anticlockwise from the floor's forward axis. It is broadcast over the vectors.
        vectors: Their forward and left parts in the floor's axes, with shape (..., 2). The result has that shape too.
    """
    turned = (vectors[..., 0] + 1j * vectors[..., 1]) * np.exp(-1j * np.radians(direction))
    return np.stack([turned.real, turned.imag], axis=-1)


def direction_of(vectors: np.ndarray) -> np.ndarray:
    """Return the direction of vectors on the floor, of shape (..., 2), in degrees anticlockwise from forward."""
    return np.degrees(np.arctan2(vectors[..., 1], vectors[..., 0]))


def wrapped(degrees: np.ndarray) -> np.ndarray:
    """Return angles brought into the range from -180° to 180° by whole turns."""
    return (degrees + 180) % 360 - 180
