"""Pose a skeleton in MuJoCo with no dynamics, and find which of its parts are the feet."""

from collections.abc import Iterator

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from exo.body.body import SIDES
from exo.errors import ExoError

UPRIGHT = (1.0, 0, 0, 0)
"""The quaternion (w, x, y, z) of a pelvis that is not turned at all."""


def sole_geoms(model: mujoco.MjModel) -> np.ndarray:
    """Return MuJoCo's ids of the contact spheres under the feet. There is a row for each of `SIDES`, heel first."""
    soles = [geom for geom in map(model.geom, range(model.ngeom)) if geom.name.startswith("sole")]
    right, left = ([geom.id for geom in soles if geom.name.endswith(side)] for side in SIDES)
    if not right or len(right) != len(left):
        raise ExoError(f"The skeleton has {len(right)} right soles and {len(left)} left, but needs as many of each.")
    return np.array([right, left])


def foot_bodies(model: mujoco.MjModel) -> list[int]:
    """Return MuJoCo's id of the foot on each of `SIDES`."""
    return [model.body(f"foot_{side}").id for side in SIDES]


def forward_kinematics(model: mujoco.MjModel, orientation: ArrayLike, angles: np.ndarray) -> Iterator[mujoco.MjData]:
    """Yield the skeleton posed in each frame in turn, with the pelvis at the origin.

    It yields the same object each time, so copy whatever must outlast a frame.

    Args:
        model: The skeleton.
        orientation: The pelvis's quaternion (w, x, y, z) in each frame, or one for all of them.
        angles: The hinges' angles in radians, with the shape (frames, coordinates).
    """
    data = mujoco.MjData(model)
    positions = np.zeros((len(angles), 3))
    orientations = np.broadcast_to(orientation, (len(angles), 4))
    for pose in np.hstack([positions, orientations, angles]):
        data.qpos[:] = pose
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        yield data
