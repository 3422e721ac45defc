"""What a crutch or a handrail does for the walker who holds it.

The body has no arms, so the hand's force acts on the pelvis, and costs no energy. The figures are our own.
"""

import numpy as np

from exo.envs.reward_terms import touching
from exo.envs.state import State
from exo.sim.physics import GRAVITY

CRUTCH_SHARE = 0.15
"""The share of the weight that a crutch bears while the other side's foot is on the floor."""
CRUTCH_REACH_M = 0.25
"""How far to the side of the pelvis it stands, for a body of benjaSIM's size."""
HANDRAIL_SHARE = 0.05
"""The share of the weight that a handrail bears, which is also the most that it gives sideways."""
HANDRAIL_M_S = 0.2
"""The sideways speed that it resists with all of that."""


def support_loads(support: str, state: State) -> np.ndarray:
    """Return what one of `SUPPORTS` puts on each pelvis: forces forward, left and up in N, then moments in Nm."""
    weight = state.mass * GRAVITY
    loads = np.zeros((state.count, 6))
    if support == "handrail":
        loads[:, 1] = -HANDRAIL_SHARE * weight * np.clip(state.velocity[:, 1] / HANDRAIL_M_S, -1, 1)
        loads[:, 2] = HANDRAIL_SHARE * weight
    else:
        leftwards, other_foot = (1, 0) if support == "crutch_l" else (-1, 1)
        loads[:, 2] = CRUTCH_SHARE * weight * touching(state.foot_heights[:, other_foot])
        loads[:, 3] = leftwards * CRUTCH_REACH_M * state.body.size.length * state.patients.length_scale * loads[:, 2]
    return np.nan_to_num(loads)
