"""Where a body's feet are in a pose."""

import mujoco
import numpy as np

from exo.body.body import SIDES
from exo.errors import ExoError


def sole_geoms(model: mujoco.MjModel) -> np.ndarray:
    """The contact spheres' ids: a row a side, heel first."""
    names = [model.geom(index).name for index in range(model.ngeom)]
    right, left = (
        [i for i, name in enumerate(names) if name.startswith("sole") and name[-1] == side] for side in SIDES
    )
    if not right or len(right) != len(left):
        raise ExoError(
            f"The skeleton has {len(right)} right soles and {len(left)} left, but needs as many on each side."
        )
    return np.array([right, left])


def foot_bodies(model: mujoco.MjModel) -> list[int]:
    return [model.body(f"foot_{side}").id for side in SIDES]


def locate_ankles(model: mujoco.MjModel, poses: np.ndarray) -> np.ndarray:
    """(pose, side, 3), for rows of `qpos`."""
    data, feet, ankles = mujoco.MjData(model), foot_bodies(model), np.empty((len(poses), 2, 3))
    for index, pose in enumerate(poses):
        data.qpos[:] = pose
        mujoco.mj_kinematics(model, data)
        ankles[index] = data.xpos[feet]
    return ankles
