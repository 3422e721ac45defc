"""When an episode has failed: early termination, as in DeepMimic (Peng et al. 2018)."""

import numpy as np

from exo.body.quaternions import up_in_body
from exo.envs.state import State

FALL_DROP_M, FALL_TILT_COSINE = 0.23, 0.75
TRACKED = ("hip_flexion", "knee_angle", "ankle_angle")


def fell(state: State) -> np.ndarray:
    """Against the reference, which may itself crouch or turn upside down."""
    tilt = (up_in_body(state.orientation) * up_in_body(state.target.orientation)).sum(1)
    lowest = state.target.position[:, 2] - FALL_DROP_M * state.task.body.size.length * state.patients.stature
    return ~((state.position[:, 2] > lowest) & (tilt > FALL_TILT_COSINE))


def tracking_error(state: State) -> np.ndarray:
    errors = (state.joint_angles - state.target.angles)[:, [name.startswith(TRACKED) for name in state.coordinates]]
    return (errors**2).mean(1) > np.radians(state.task.walker.max_error) ** 2
