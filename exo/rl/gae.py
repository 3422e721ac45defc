"""Generalised advantage estimation (GAE; Schulman et al. 2016)."""

import numpy as np

from exo.agents import Arrays


def gae(rollout: Arrays, value: np.ndarray, final_value: np.ndarray, gamma: float, gae_lambda: float) -> np.ndarray:
    """Advantages over (step, body), from the rollout's `reward`, `done` and `valid`. `value` has one more step.

    `final_value` is what follows an episode's end: 0 after a fall, the final state's value after a time-out.
    An invalid step has no advantage, and passes none back.
    """
    done, valid = rollout["done"], rollout["valid"]
    next_value = np.where(done, final_value, value[1:])
    advantage = np.where(valid, rollout["reward"] + gamma * next_value - value[:-1], 0).astype(np.float32)
    for step in reversed(range(len(advantage) - 1)):
        advantage[step] += gamma * gae_lambda * advantage[step + 1] * (valid[step] & ~done[step])
    return advantage
