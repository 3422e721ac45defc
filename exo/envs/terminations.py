"""The built-in ways in which an episode fails, and so ends early, as in DeepMimic (Peng et al. 2018).

Each function returns a boolean for each walker.
"""

import numpy as np

from exo.body.quaternions import up_in_body
from exo.config.motion import SAGITTAL
from exo.envs.state import State

FALL_DROP_M = 0.23
"""A walker has fallen once its pelvis is this far below the reference's. It scales with the walker's height."""
FALL_TILT_COSINE = 0.75
"""It has also fallen once the cosine of its pelvis's tilt from the reference's is below this: about 41°."""


def diverged(state: State) -> np.ndarray:
    """Return whose simulation has blown up."""
    return ~state.finite


def fell(state: State) -> np.ndarray:
    """Return who has fallen. That is judged against the reference, which may itself crouch or turn upside down."""
    tilt_cosine = (up_in_body(state.orientation) * up_in_body(state.target.orientation)).sum(1)
    lowest = state.target.position[:, 2] - FALL_DROP_M * state.body.size.length * state.patients.length_scale
    is_upright = (state.position[:, 2] > lowest) & (tilt_cosine > FALL_TILT_COSINE)
    return ~is_upright  # so that NaN counts as a fall


def tracking_error(state: State) -> np.ndarray:
    """Return whose RMS error in the sagittal joints' angles is above the setting `walker.max_error`."""
    is_sagittal = [name.startswith(SAGITTAL) for name in state.coordinates]
    errors = (state.joint_angles - state.target.angles)[:, is_sagittal]
    return (errors**2).mean(1) > np.radians(state.settings.max_error) ** 2
