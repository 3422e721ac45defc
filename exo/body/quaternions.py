"""Rotations of a batch of bodies, given as unit quaternions (w, x, y, z) with a row for each body.

These functions are compiled, since every step needs them and the calls to numpy would cost more than the arithmetic.
Their results are stored a column at a time, on which numpy is several times quicker. The world's axes are forward,
left and up.
"""

from functools import partial

import numpy as np
from numba import types

from exo.compiled import compiled, inlined

ROWS = types.Array(types.float64, 2, "A", readonly=True)
"""Numba's type for a two-dimensional array of any layout, so that each function is compiled only once."""


@inlined
def up_of(w: float, x: float, y: float, z: float) -> tuple[float, float, float]:
    """Return the world's up axis in the frame of a body that has this quaternion."""
    return 2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)


@inlined
def forward_of(w: float, x: float, y: float, z: float) -> tuple[float, float, float]:
    """Return the world's forward axis in the frame of a body that has this quaternion."""
    return 1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)


@partial(compiled, signature=(ROWS, ROWS))
def rotation_between(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Return the shortest rotation from each `start` to its `end`, both of shape (bodies, 4).

    It is the axis times the angle in radians, in the frame of `start`, and has the shape (bodies, 3).
    """
    rotation = np.empty((3, len(start))).T
    for row in range(len(rotation)):
        w0, x0, y0, z0 = start[row, 0], start[row, 1], start[row, 2], start[row, 3]
        w1, x1, y1, z1 = end[row, 0], end[row, 1], end[row, 2], end[row, 3]
        # The conjugate of `start`, times `end`.
        w = w0 * w1 + x0 * x1 + y0 * y1 + z0 * z1
        x = w0 * x1 - x0 * w1 - y0 * z1 + z0 * y1
        y = w0 * y1 + x0 * z1 - y0 * w1 - z0 * x1
        z = w0 * z1 - x0 * y1 + y0 * x1 - z0 * w1
        half_angle_sine = max(np.sqrt(x * x + y * y + z * z), 1e-12)
        scale = np.copysign(2 * np.arctan2(half_angle_sine, abs(w)) / half_angle_sine, w)
        rotation[row, 0], rotation[row, 1], rotation[row, 2] = x * scale, y * scale, z * scale
    return rotation


@partial(compiled, signature=(ROWS,))
def up_in_body(quaternion: np.ndarray) -> np.ndarray:
    """Return the world's up axis in each body's frame, as an inertial sensor gives it. The shape is (bodies, 3)."""
    up = np.empty((3, len(quaternion))).T
    for row in range(len(up)):
        w, x, y, z = quaternion[row, 0], quaternion[row, 1], quaternion[row, 2], quaternion[row, 3]
        up[row, 0], up[row, 1], up[row, 2] = up_of(w, x, y, z)
    return up


@partial(compiled, signature=(ROWS, ROWS))
def in_heading_frame(quaternion: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Return vectors of the world turned about the vertical, so that each body's heading becomes forward.

    The heading is that of `exo.motion.rotation.heading_of`. A row of `vectors` holds any number of them, one after
    another, and so does a row of the result.
    """
    turned = np.empty(vectors.shape[::-1]).T
    for row in range(len(turned)):
        w, x, y, z = quaternion[row, 0], quaternion[row, 1], quaternion[row, 2], quaternion[row, 3]
        # The heading's sine and cosine, both times a factor that `scale` takes out.
        sin = 2 * (w * z - x * y)
        cos = 1 - 2 * (x * x + z * z)
        scale = 1 / max(np.sqrt(sin * sin + cos * cos), 1e-12)
        for first in range(0, vectors.shape[1], 3):
            turned[row, first] = (cos * vectors[row, first] + sin * vectors[row, first + 1]) * scale
            turned[row, first + 1] = (cos * vectors[row, first + 1] - sin * vectors[row, first]) * scale
            turned[row, first + 2] = vectors[row, first + 2]
    return turned
