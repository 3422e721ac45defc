"""Turn a rollout into the batch of samples that PPO learns from."""

from typing import NamedTuple

import numpy as np
import torch

from exo.agents import AgentSpec
from exo.compiled import compiled
from exo.rl.rollout import Rollout


class Batch(NamedTuple):
    """Samples to learn from, as float32 tensors. A sample is one valid step of one body."""

    views: torch.Tensor
    """What the actor read, of shape (samples, views, inputs). The views are the body and its mirror image."""
    critic_observation: torch.Tensor
    """What the critic read, of shape (samples, critic's inputs)."""
    old_mean: torch.Tensor
    """The actor's mean action when the sample was collected, of shape (samples, outputs)."""
    action: torch.Tensor
    """That mean plus exploration noise, of shape (samples, outputs)."""
    precision: torch.Tensor
    """One over the variance of that noise, of shape (samples,)."""
    teacher_action: torch.Tensor
    """What the agent's teacher would have done, of shape (samples, outputs)."""
    returns: torch.Tensor
    """The value that the critic should have given, of shape (samples,)."""
    advantage: torch.Tensor
    """How much better than expected the action turned out, in standard deviations, of shape (samples,)."""
    resting: torch.Tensor
    """1 where the agent should have done nothing and 0 elsewhere, of shape (samples,)."""


def make_batch(rollout: Rollout, spec: AgentSpec, returns: np.ndarray, advantage: np.ndarray, device: str) -> Batch:
    """Return the valid steps of a rollout as a batch.

    Args:
        rollout: The experience of the agent that `spec` describes.
        spec: Gives the actor's views, and how far its teacher looks ahead.
        returns: The critic's target for each valid step, of shape (samples,).
        advantage: The normalised advantage of each valid step, of shape (samples,).
        device: The torch device to put the batch on.
    """
    valid = rollout["valid"]
    teacher_action = mean_ahead(rollout["teacher_action"], rollout["done"] | ~valid, spec.lead_steps)

    def tensor(array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(np.ascontiguousarray(array, np.float32)).to(device)

    return Batch(
        views=tensor(_views(rollout["observation"], valid, spec.views, spec.signs)),
        critic_observation=tensor(rollout["critic_observation"][:-1][valid]),
        old_mean=tensor(rollout["mean"][valid]),
        action=tensor(rollout["action"][valid]),
        precision=tensor(rollout["std"][valid] ** -2),
        teacher_action=tensor(teacher_action[valid]),
        returns=tensor(returns),
        advantage=tensor(advantage),
        resting=tensor(rollout["resting"][valid]),
    )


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


@compiled
def _views(observations: np.ndarray, valid: np.ndarray, views: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Return each view of each valid step's observation, as (samples, views, inputs). Numpy's `take` is slower."""
    result = np.empty((valid.sum(), len(views), views.shape[1]), np.float32)
    for sample, (step, body) in enumerate(np.argwhere(valid)):
        for view in range(len(views)):
            for column in range(views.shape[1]):
                result[sample, view, column] = observations[step, body, views[view, column]] * signs[view, column]
    return result
