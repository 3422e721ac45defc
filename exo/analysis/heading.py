"""Turn angles and vectors from the floor's axes to axes that lie along the direction of walking.

A recording's axes are the floor's: forward, left and up. A gait laboratory's lie along the direction of walking,
whichever that is. A direction is in degrees, anticlockwise from the floor's forward axis.
"""

import numpy as np

PELVIS = ("pelvis_tilt", "pelvis_list", "pelvis_rotation")
"""The names of the three angles that give the pelvis's orientation."""


def pelvis_angles_along(direction: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Return the pelvis's tilt, list and rotation, in degrees, with `direction` as forward.

    All three change, since tilt and list are about axes of the floor.

    Args:
        direction: In degrees anticlockwise from the floor's forward axis. It is broadcast over the poses.
        angles: The recorded angles, in degrees, with shape (..., 3).
    """
    # SciPy's `Rotation` gives the same, many times more slowly. OpenSim turns the pelvis about the right, forward and
    # up axes, in that order. `xy` is the entry in row x and column y of that rotation's matrix, and so on.
    radians = np.radians(np.moveaxis(angles, -1, 0), order="C")
    sin_tilt, sin_list, sin_rotation = np.sin(radians)
    cos_tilt, cos_list, cos_rotation = np.cos(radians)
    xx = cos_tilt * cos_rotation - sin_tilt * sin_list * sin_rotation
    xy = -cos_tilt * sin_rotation - sin_tilt * sin_list * cos_rotation
    xz = -sin_tilt * cos_list
    yx = cos_list * sin_rotation
    yy = cos_list * cos_rotation
    yz = -sin_list
    zz = cos_tilt * cos_list

    # A turn about the vertical mixes the rows x and y.
    sin, cos = np.sin(np.radians(direction)), np.cos(np.radians(direction))
    tilt = np.arctan2(-(cos * xz + sin * yz), zz)
    pelvis_list = np.arcsin(np.clip(sin * xz - cos * yz, -1, 1))
    rotation = np.arctan2(cos * yx - sin * xx, cos * yy - sin * xy)
    return np.degrees(np.stack([tilt, pelvis_list, rotation], axis=-1))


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
