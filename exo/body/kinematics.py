"""Forward kinematics of a skeleton, and which of its parts are the feet."""

from collections.abc import Iterator

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from exo.body.body import SIDES
from exo.errors import ExoError

UPRIGHT = (1.0, 0, 0, 0)


def sole_geoms(model: mujoco.MjModel) -> np.ndarray:
    """The contact spheres' ids: a row a side, heel first."""
    soles = [geom for geom in map(model.geom, range(model.ngeom)) if geom.name.startswith("sole")]
    right, left = ([geom.id for geom in soles if geom.name.endswith(side)] for side in SIDES)
    if not right or len(right) != len(left):
        raise ExoError(f"The skeleton has {len(right)} right soles and {len(left)} left, but needs as many of each.")
    return np.array([right, left])


def foot_bodies(model: mujoco.MjModel) -> list[int]:
    return [model.body(f"foot_{side}").id for side in SIDES]


def forward_kinematics(model: mujoco.MjModel, orientation: ArrayLike, angles: np.ndarray) -> Iterator[mujoco.MjData]:
    """The same data posed in each frame in turn, with the pelvis at the origin. One orientation may serve for all."""
    data = mujoco.MjData(model)
    for pose in np.hstack([np.zeros((len(angles), 3)), np.broadcast_to(orientation, (len(angles), 4)), angles]):
        data.qpos[:] = pose
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        yield data
