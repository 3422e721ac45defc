"""Turn a rollout into the batch of samples that PPO learns from."""

from dataclasses import dataclass

import numpy as np

from exo.rl.rollout import Rollout
from exo.structs import Struct


@dataclass(frozen=True, eq=False)
class Batch(Struct):
    """What the actor did in some samples, and how it went, as float32 arrays. A sample is a valid step of one body."""

    old_mean: np.ndarray
    """The actor's mean action when the sample was collected, of shape (samples, outputs)."""
    action: np.ndarray
    """That mean plus exploration noise, of shape (samples, outputs)."""
    precision: np.ndarray
    """One over the variance of that noise, of shape (samples,)."""
    teacher_action: np.ndarray
    """What the agent's teacher would have done, of shape (samples, outputs)."""
    advantage: np.ndarray
    """How much better than expected the action turned out, in standard deviations, of shape (samples,)."""
    resting: np.ndarray
    """1 where the agent should have done nothing and 0 elsewhere, of shape (samples,)."""


def make_batch(rollout: Rollout, advantage: np.ndarray, lead_steps: int) -> Batch:
    """Return the valid steps of a rollout as a batch.

    Args:
        rollout: One agent's experience.
        advantage: The normalised advantage of each valid step, of shape (samples,).
        lead_steps: How far the agent's teacher looks ahead.
    """
    valid = rollout["valid"]
    teacher_action = mean_ahead(rollout["teacher_action"], rollout["done"] | ~valid, lead_steps)
    return Batch(
        old_mean=samples_of(rollout["mean"], valid),
        action=samples_of(rollout["action"], valid),
        precision=samples_of(rollout["std"], valid) ** -2,
        teacher_action=samples_of(teacher_action, valid),
        advantage=advantage.astype(np.float32),
        resting=samples_of(rollout["resting"], valid),
    )


def samples_of(steps: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Return the valid steps of an array of shape (steps, bodies, ...) as float32 of shape (samples, ...)."""
    samples = steps.reshape(-1, *steps.shape[2:]) if valid.all() else steps[valid]  # the first makes no copy
    return np.ascontiguousarray(samples, np.float32)


def mean_ahead(values: np.ndarray, done: np.ndarray, steps: int) -> np.ndarray:
    """Return the mean of each step's values and those of the next few steps of the same episode.

    Args:
        values: An array of shape (steps, bodies, columns).
        done: A mask of the steps that end an episode, of shape (steps, bodies).
        steps: How many later steps to include. Near the end of an episode or of the array there are fewer.
    """
    total = values.copy()
    count = np.ones(done.shape)
    same_episode = np.ones(done.shape, bool)
    for ahead in range(1, min(steps, len(values) - 1) + 1):
        same_episode = same_episode[:-1] & ~done[ahead - 1 : -1]
        total[:-ahead] += values[ahead:] * same_episode[..., None]
        count[:-ahead] += same_episode
    return (total / count[..., None]).astype(np.float32)
