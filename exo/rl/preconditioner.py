"""An optimiser that follows an approximate natural gradient, for one linear layer.

A walker's inputs all follow the gait cycle, so they are strongly correlated, which slows Adam. Here the layer's
gradient, a matrix, is rotated into the eigenvectors of its own row and column covariances, as in SOAP (Vyas et al.
2024). In those two bases its elements are nearly independent, and the running mean of each is divided by its running
variance, as in EKFAC (George et al. 2018). The result is rotated back to give the step.
"""

import math
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy import float32 as f32

from exo.compiled import compiled
from exo.rl.bfloat16 import narrowed, widened
from exo.rl.precision import as_array, product

DECAY = 0.99
"""The share of the running covariances and variances that is kept from one step to the next."""
DAMPING = 0.03
"""What is added to each element's variance before dividing by it, as a share of the mean variance."""
STEP_SIZE = 3.0
"""A gradient of the usual size moves the weights by this many learning rates, as a root mean square."""
WARM_UP_STEPS = 12
"""Over this many first steps, the step grows to its full size, and every gradient goes into the covariances."""
STEPS_BETWEEN_COVARIANCES = 4
"""After the warm-up, one gradient in this many goes into the covariances."""
STEPS_BETWEEN_BASES = 96
"""The bases are found again once in this many steps."""
EARLY_BASIS_STEPS = (1, 2, 4, 8, 12, 24, 48)
"""They are also found again at these steps, while the covariances still change quickly."""
LEAST_VARIANCE = 1e-24
"""Keeps the variance of an input that is always 0 from decaying into denormal numbers, which are slow."""
LEAST_BASIS_ELEMENT = 1e-7
"""Smaller elements of a basis are set to 0, so that their products are not denormal either."""

State = dict[str, torch.Tensor]
"""All that the optimiser remembers: the count of steps, `step`; `row_covariance` and `column_covariance`; their
eigenvectors, `row_basis` and `column_basis`; and the rotated gradient's running `mean` and `variance`. The variance is
taken about 0. The last two stay on the CPU, where a compiled loop updates them."""


class NaturalGradient:
    """The optimiser of one layer, with the methods of a torch optimiser that PPO uses.

    It does not derive from `torch.optim.Optimizer`, which would load torch's compiler into every process.
    """

    def __init__(self, tensors: list[torch.Tensor], lr: float, momentum: float, dtype: torch.dtype) -> None:
        """Begin with no knowledge of the gradients.

        Args:
            tensors: The layer's bias, of shape (outputs,), and then its weight, of shape (outputs, inputs).
            lr: The learning rate. It may be changed later in `param_groups[0]["lr"]`.
            momentum: The share of the gradient's running mean that is kept from one step to the next.
            dtype: The kind of number for the matrix products. The state is float32 whatever it is. Rounding to
                bfloat16 adds far less variance than `DAMPING` does.
        """
        self.param_groups: list[dict[str, Any]] = [{"params": tensors, "lr": lr, "momentum": momentum}]
        self._dtype = dtype
        self._state = _first_state(torch.column_stack(tensors))
        self._round_bases()

    def step(self) -> None:
        """Move the bias and the weight against their `grad`, in place."""
        [group] = self.param_groups
        bias, weight = group["params"]
        momentum = group["momentum"]
        state = self._state
        step = int(state["step"].add_(1))
        gradient = torch.cat([weight.grad, bias.grad[:, None]], 1).to(self._dtype)  # a bias is one more input's weight

        if step <= WARM_UP_STEPS or step % STEPS_BETWEEN_COVARIANCES == 0:
            kept_share = DECAY**STEPS_BETWEEN_COVARIANCES
            state["row_covariance"].mul_(kept_share).add_(product(gradient, gradient.T))
            state["column_covariance"].mul_(kept_share).add_(product(gradient.T, gradient))
        if step % STEPS_BETWEEN_BASES == 0 or step in EARLY_BASIS_STEPS:
            _update_bases(state)
            self._round_bases()

        rotated = product(product(self._row_basis.T, gradient), self._column_basis).cpu()
        usual_size = _precondition(
            as_array(rotated).ravel(), state["mean"].numpy().ravel(), state["variance"].numpy().ravel(), momentum
        )
        change = product(product(self._row_basis, rotated.to(weight.device)), self._column_basis.T).float()

        warm_up_share = min(1, step / WARM_UP_STEPS)
        # The last two factors are Adam's correction for running averages that start at 0.
        scale = group["lr"] * STEP_SIZE * warm_up_share * math.sqrt(1 - DECAY**step) / (1 - momentum**step)
        weight.sub_(change[:, :-1], alpha=scale / usual_size)
        bias.sub_(change[:, -1], alpha=scale / usual_size)

    def state_dict(self) -> dict[str, Any]:
        """Return the optimiser's `State`, nested as torch nests that of a first tensor. It is not a copy."""
        return {"state": {0: self._state}}

    def load_state_dict(self, stored: dict[str, Any]) -> None:
        """Go on from what `state_dict` returned."""
        self._state = {
            name: tensor.to(self._state[name].device).contiguous() for name, tensor in stored["state"][0].items()
        }
        self._round_bases()

    def _round_bases(self) -> None:
        """Keep the state's bases in the kind of number that they are multiplied in."""
        self._row_basis = self._state["row_basis"].to(self._dtype)
        self._column_basis = self._state["column_basis"].to(self._dtype)


def _first_state(like: torch.Tensor) -> State:
    """Return the state before any step, for gradients with the shape and the device of `like`."""
    state = {"step": torch.tensor(0)}
    for side, size in zip(("row", "column"), like.shape, strict=True):
        state[f"{side}_covariance"] = like.new_zeros(size, size)
        state[f"{side}_basis"] = torch.eye(size, device=like.device)
    state["mean"] = torch.zeros(like.shape)
    state["variance"] = torch.zeros(like.shape)
    return state


@partial(compiled, fastmath={"reassoc", "contract"})
def _precondition(rotated: np.ndarray, mean: np.ndarray, variance: np.ndarray, momentum: float) -> float:
    """Take a rotated gradient into its running mean and variance, and overwrite it with mean / damped variance.

    Returns:
        The root mean square that this quotient has for a gradient of the usual size.
    """
    variance_sum = 0.0
    for i in range(len(rotated)):
        element = widened(rotated[i])
        mean[i] += (element - mean[i]) * f32(1 - momentum)
        variance[i] += (element * element + f32(LEAST_VARIANCE) - variance[i]) * f32(1 - DECAY)
        variance_sum += variance[i]
    damping = f32(DAMPING * variance_sum / len(rotated))
    square_sum = 0.0
    for i in range(len(rotated)):
        inverse = f32(1) / (variance[i] + damping)
        rotated[i] = narrowed(mean[i] * inverse, rotated)
        square_sum += variance[i] * inverse * inverse
    return math.sqrt(square_sum / len(rotated))


def _update_bases(state: State) -> None:
    """Make the covariances' eigenvectors the new bases, and carry the mean and the variance over into them."""
    old_to_new = {}
    for side in ("row", "column"):
        basis = torch.linalg.eigh(state[f"{side}_covariance"].double()).eigenvectors.float().contiguous()
        basis[basis.abs() < LEAST_BASIS_ELEMENT] = 0
        old_to_new[side] = product(basis.T, state[f"{side}_basis"]).cpu()
        state[f"{side}_basis"] = basis
    rows, columns = old_to_new["row"], old_to_new["column"]
    state["mean"] = product(product(rows, state["mean"]), columns.T)
    state["variance"] = product(product(rows.square(), state["variance"]), columns.square().T)
