"""The built-in ways in which an episode fails, and so ends early, as in DeepMimic (Peng et al. 2018).

Each function returns a boolean for each walker.
"""

import numpy as np

from exo.body.quaternions import up_in_body
from exo.config.motion import SAGITTAL
from exo.envs.reward_terms import balance_errors
from exo.envs.state import State

FALL_DROP_M = 0.23
"""A walker has fallen once its pelvis is this far below the reference's. It scales with the walker's height."""
FALL_TILT_COSINE = 0.75
"""It has also fallen once the cosine of its pelvis's tilt from the reference's is below this: about 41°."""
STRAYING_M = 0.3
"""On a course, the pelvis may be this far ahead of the reference's or behind it: about a tread."""
TOPPLING_M = 0.2
"""A walker whose feet are this far to one side of where they would keep its balance is toppling."""
ARRIVED_M = 0.08
"""At its end, the pelvis and the ankles must be within this of their heights in standing there."""


def diverged(state: State) -> np.ndarray:
    """Return whose simulation has blown up."""
    return ~state.finite


def fell(state: State) -> np.ndarray:
    """Return who has fallen. That is judged against the reference, which may itself crouch or turn upside down."""
    tilt_cosine = (up_in_body(state.orientation) * up_in_body(state.target.orientation)).sum(1)
    lowest = state.target.position[:, 2] - FALL_DROP_M * state.body.size.length * state.patients.length_scale
    is_upright = (state.position[:, 2] > lowest) & (tilt_cosine > FALL_TILT_COSINE)
    return ~is_upright  # so that NaN counts as a fall


def off_course(state: State) -> np.ndarray:
    """Return who has not kept up with a course, or is not standing at its end once it should have arrived."""
    forward, _, up = (state.position - state.target.position).T / state.body.size.length
    has_ended = state.clock >= state.course_ends_s
    is_standing = (up > -ARRIVED_M) & (np.abs(state.ankle_errors[:, 2::3]).max(1) < ARRIVED_M)
    return (np.abs(forward) > STRAYING_M) | (has_ended & ~is_standing)


def tracking_error(state: State) -> np.ndarray:
    """Return whose RMS error in the sagittal joints' angles is above the setting `walker.max_error`.

    On a course it is also true of one who is toppling sideways, since the rest of that fall would teach nothing.
    """
    is_sagittal = [name.startswith(SAGITTAL) for name in state.coordinates]
    errors = (state.joint_angles - state.target.angles)[:, is_sagittal]
    is_astray = (errors**2).mean(1) > np.radians(state.settings.max_error) ** 2
    if state.reference.courses:
        is_astray |= np.abs(balance_errors(state).mean(1)) > TOPPLING_M * state.body.size.length
    return is_astray
