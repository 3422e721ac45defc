"""The gradient of the actor's loss with respect to its mean action, as one compiled loop.

The loss of a sample has three terms: minus PPO's clipped surrogate objective; the squared difference from the teacher's
action (kickstarting; Schmitt et al. 2018); and the squared action where the agent should rest.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from exo.compiled import compiled
from exo.rl.batch import Batch

MAX_LOG_RATIO = 3.0
"""A sample gives the surrogate no gradient once the logarithm of its probability has grown by more than this."""
FIGURES = ("kl", "clip_fraction", "teacher_error")
"""What each minibatch measures: the mean KL, the share of samples whose probability ratio is outside the clip range,
and the mean squared difference between the actor's action and its teacher's."""


class Loss(NamedTuple):
    """The numbers that shape the actor's loss."""

    sample_weight: float
    """One over the number of samples in the whole team's minibatch."""
    clip: float
    """How far a probability ratio may leave 1 before the surrogate's gradient stops."""
    teacher_weight: float
    """The weight of the teacher's term."""
    rest_weight: float
    """The weight of the term for resting."""


@partial(compiled, fastmath={"reassoc", "contract", "arcp"})
def find_gradient(
    loss: Loss, batch: Batch, rows: np.ndarray, mean: np.ndarray, gradient: np.ndarray
) -> tuple[float, float, float]:
    """Fill `gradient` for one minibatch, and return this learner's part of each of `FIGURES`.

    Args:
        loss: The weights of the terms.
        batch: All of this learner's samples.
        rows: The indices of those that are in the minibatch.
        mean: The actor's mean action for each of those, of shape (rows, outputs).
        gradient: Receives the loss's gradient with respect to `mean`.
    """
    outputs = mean.shape[1]
    kl_sum = clipped_count = teacher_sum = 0.0
    for index in range(len(rows)):
        row = rows[index]
        precision = batch.precision[row]
        advantage = batch.advantage[row]

        # Both of these are exact, since the old and the new Gaussian have the same standard deviation.
        kl = log_ratio = 0.0
        for output in range(outputs):
            shift = mean[index, output] - batch.old_mean[row, output]
            kl += shift * shift * precision / 2
            log_ratio += (batch.action[row, output] - mean[index, output] + shift / 2) * shift * precision
        ratio = math.exp(min(log_ratio, MAX_LOG_RATIO))
        gain = ratio - 1 if advantage > 0 else 1 - ratio
        has_gradient = gain <= loss.clip and log_ratio <= MAX_LOG_RATIO
        surrogate_factor = -advantage * ratio * precision * has_gradient
        teacher_factor = 2 * loss.teacher_weight / outputs
        rest_factor = 2 * loss.rest_weight / outputs * batch.resting[row]

        for output in range(outputs):
            teacher_error = mean[index, output] - batch.teacher_action[row, output]
            gradient[index, output] = loss.sample_weight * (
                surrogate_factor * (batch.action[row, output] - mean[index, output])
                + teacher_factor * teacher_error
                + rest_factor * mean[index, output]
            )
            teacher_sum += teacher_error * teacher_error / outputs
        kl_sum += kl
        clipped_count += abs(ratio - 1) > loss.clip
    return kl_sum * loss.sample_weight, clipped_count * loss.sample_weight, teacher_sum * loss.sample_weight
