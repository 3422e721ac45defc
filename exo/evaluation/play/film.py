"""Takes a snapshot of the first body of a batch, in the form that the live page and a video draw."""

from typing import Any

import numpy as np

from exo.envs.env import WalkingEnv

DECIMALS = 4
"""How many decimal places a snapshot keeps. More would only make the live page's messages longer."""


def snapshot(env: WalkingEnv) -> dict[str, Any]:
    """Return the first body's present state as plain, finite numbers and lists, which can be sent as JSON.

    Returns:
        The body's row of each entry of `State.pose`, and also `time`, the seconds since its episode began; `fell`,
        which is 1 if it has just fallen; and `reward`, which is its own and then the least and greatest in the batch.
    """
    state = env.state()
    rewards = env.rewards["walker"]["total"]
    values = {"time": state.time[0], "reward": [rewards[0], rewards.min(), rewards.max()], "fell": env.failed[0]}
    values |= {name: rows[0] for name, rows in state.pose().items()}
    return {name: np.nan_to_num(np.asarray(value, float)).round(DECIMALS).tolist() for name, value in values.items()}
