"""Generalised advantage estimation (GAE; Schulman et al. 2016).

An action's advantage is how much better things went after it than the critic expected.
"""

import numpy as np

from exo.agents import Arrays


def gae(rollout: Arrays, value: np.ndarray, final_value: np.ndarray, gamma: float, gae_lambda: float) -> np.ndarray:
    """Return the advantage of each step of a rollout, as float32 of shape (steps, bodies).

    A step that is not valid has no advantage, and passes none back to the steps before it.

    Args:
        rollout: Holds `reward`, `done` and `valid`, each of shape (steps, bodies).
        value: The critic's value before each step and after the last, of shape (steps + 1, bodies).
        final_value: The value of what follows a step that ends an episode, of shape (steps, bodies). It is 0 after a
            fall, and the final state's value after a time-out.
        gamma: The discount over one step.
        gae_lambda: The decay of the trace over one step. At 0 only the next step counts, and at 1 all later ones do.
    """
    done = rollout["done"]
    valid = rollout["valid"]
    next_value = np.where(done, final_value, value[1:])
    td_error = rollout["reward"] + gamma * next_value - value[:-1]
    advantage = np.where(valid, td_error, 0).astype(np.float32)
    for step in reversed(range(len(advantage) - 1)):
        episode_continues = valid[step] & ~done[step]
        advantage[step] += gamma * gae_lambda * advantage[step + 1] * episode_continues
    return advantage
