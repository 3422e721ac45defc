"""The first body of a batch, step by step, as the live page draws it."""

from typing import Any

import numpy as np

from exo.envs.env import WalkingEnv
from exo.envs.state import State


def snapshot(env: WalkingEnv) -> dict[str, Any]:
    """The first body's `State.pose` as plain numbers. `reward` is its own, then the lowest and highest of all."""
    state, total = State(env), env.rewards["walker"]["total"]
    arrays = {"time": state.time[0], "reward": [total[0], total.min(), total.max()], "fell": env.failed[0]}
    arrays |= {name: rows[0] for name, rows in state.pose().items()}
    return {name: np.nan_to_num(np.asarray(values, float)).round(4).tolist() for name, values in arrays.items()}
