"""The moments that a planned motion asks of the muscles, by inverse dynamics. The servos start from these."""

import mujoco
import numpy as np

from exo.body.body import Body
from exo.body.statics import tissue_moment
from exo.motion.activities.legs import TIMELINE
from exo.motion.preparing.figure import Figure
from exo.motion.preparing.timeline import GRAVITY
from exo.motion.reference import Frames

SMOOTHING_S = 0.04
"""The standard deviation of the filter on the accelerations."""


def planned_moments(
    body: Body, figure: Figure, frames: Frames, com: np.ndarray, shares: np.ndarray, pressure: np.ndarray
) -> np.ndarray:
    """Return the muscles' moments in Nm, (frame, coordinate). They leave out what passive tissue gives.

    Args:
        body: The anatomy.
        figure: Its skeleton.
        frames: The motion.
        com: (frame, 3): where the centre of mass is.
        shares: (frame, side): the share of the ground's whole force that each foot bears. A seat bears any rest.
        pressure: (frame, side, 3): where that acts on each foot.
    """
    model = figure.model
    data = mujoco.MjData(model)
    qpos = np.hstack([frames.position, frames.orientation, frames.angles])
    qvel = np.hstack([frames.velocity, frames.spin, frames.speeds])
    qacc = TIMELINE.smooth(TIMELINE.derivative(qvel), SMOOTHING_S)
    acceleration = TIMELINE.smooth(TIMELINE.derivative(TIMELINE.derivative(com)), SMOOTHING_S)
    force = model.body_mass.sum() * (acceleration + np.array([0, 0, GRAVITY]))
    needed, no_torque = np.zeros(qvel.shape), np.zeros(3)
    for frame, of_frame in enumerate(needed):
        data.qpos, data.qvel, data.qacc = qpos[frame], qvel[frame], qacc[frame]
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_comVel(model, data)
        mujoco.mj_rne(model, data, 1, of_frame)
        for foot, share, point in zip(figure.feet, shares[frame], pressure[frame], strict=True):
            mujoco.mj_applyFT(model, data, -share * force[frame], no_torque, point, foot, of_frame)
    passive = np.column_stack([tissue_moment(body, frames.angles, name) for name in figure.names])
    return needed[:, -len(figure.names) :] - passive
