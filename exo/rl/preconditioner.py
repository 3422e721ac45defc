"""An approximate natural gradient for a linear layer.

A walker's inputs all follow the gait cycle, so they are strongly correlated, which slows Adam. Here each layer's
gradient is turned into the eigenvectors of its own row and column covariances, as in SOAP (Vyas et al. 2024), and
divided there by its variance, as in EKFAC (George et al. 2018).
"""

import math
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy import float32 as f32

from exo.compiled import compiled

MEMORY = 0.99
"""Of the covariances and variances, from one step to the next."""
DAMPING = 0.03
"""Added to each direction's variance, as a share of their mean."""
STEP_SIZE = 3.0
"""A gradient of the usual size moves the weights by this many learning rates, RMS."""
WARM_UP_STEPS, STEPS_BETWEEN_COVARIANCES, STEPS_BETWEEN_BASES = 12, 2, 48
TINY, NEGLIGIBLE = 1e-24, 1e-7
"""They keep an input that is always 0 from making denormal numbers, which are slow."""

Slots = dict[str, torch.Tensor]


class NaturalGradient:
    """It answers as a torch optimiser does, but is not one: that base class loads a compiler into every process.

    `tensors` are one layer's bias and weight.
    """

    def __init__(self, tensors: list[torch.Tensor], lr: float, momentum: float) -> None:
        self.param_groups: list[dict[str, Any]] = [{"params": tensors, "lr": lr, "momentum": momentum}]
        self._slots = _fresh_slots(torch.column_stack(tensors))

    def step(self) -> None:
        [group] = self.param_groups
        bias, weight = group["params"]
        change = _step(self._slots, torch.cat([weight.grad, bias.grad[:, None]], 1), group["momentum"], group["lr"])
        weight.sub_(change[:, :-1])
        bias.sub_(change[:, -1])

    def state_dict(self) -> dict[str, Any]:
        return {"state": {0: self._slots}}

    def load_state_dict(self, stored: dict[str, Any]) -> None:
        self._slots = {name: x.to(self._slots[name].device).contiguous() for name, x in stored["state"][0].items()}


def _fresh_slots(gradient: torch.Tensor) -> Slots:
    slots = {"step": torch.tensor(0)}
    for side, size in zip(("row", "column"), gradient.shape, strict=True):
        slots[f"{side}_covariance"] = gradient.new_zeros(size, size)
        slots[f"{side}_basis"] = torch.eye(size, device=gradient.device)
    return slots | {"mean": torch.zeros(gradient.shape), "variance": torch.zeros(gradient.shape)}


def _step(slots: Slots, gradient: torch.Tensor, momentum: float, lr: float) -> torch.Tensor:
    """The mean and the variance are kept in the bases, and on the CPU."""
    step = int(slots["step"].add_(1))
    if step <= WARM_UP_STEPS or step % STEPS_BETWEEN_COVARIANCES == 0:
        kept = MEMORY**STEPS_BETWEEN_COVARIANCES
        slots["row_covariance"].addmm_(gradient, gradient.T, beta=kept)
        slots["column_covariance"].addmm_(gradient.T, gradient, beta=kept)
    if step % STEPS_BETWEEN_BASES == WARM_UP_STEPS or step in (1, 2, 4, 8):
        _turn_bases(slots)
    rows, columns = slots["row_basis"], slots["column_basis"]
    turned = (rows.T @ gradient @ columns).cpu()
    size = lr * STEP_SIZE * min(1, step / WARM_UP_STEPS) * math.sqrt(1 - MEMORY**step) / (1 - momentum**step)
    size /= _divide(*(each.numpy().ravel() for each in (turned, slots["mean"], slots["variance"])), momentum)
    return (rows @ turned.to(gradient.device) @ columns.T).mul_(size)


@partial(compiled, fastmath={"reassoc", "contract"})
def _divide(turned: np.ndarray, mean: np.ndarray, variance: np.ndarray, momentum: float) -> float:
    """Take a gradient into the moments, and leave mean over variance in its place. Gives the usual size of that."""
    total = squares = 0.0
    for i in range(len(turned)):
        mean[i] += (turned[i] - mean[i]) * f32(1 - momentum)
        variance[i] += (turned[i] * turned[i] + f32(TINY) - variance[i]) * f32(1 - MEMORY)
        total += variance[i]
    damping = f32(DAMPING * total / len(turned))
    for i in range(len(turned)):
        inverse = f32(1) / (variance[i] + damping)
        turned[i] = mean[i] * inverse
        squares += variance[i] * inverse * inverse
    return math.sqrt(squares / len(turned))


def _turn_bases(slots: Slots) -> None:
    overlaps = []
    for side in ("row", "column"):
        basis = torch.linalg.eigh(slots[f"{side}_covariance"].double())[1].float().contiguous()
        basis[basis.abs() < NEGLIGIBLE] = 0
        overlaps.append((basis.T @ slots[f"{side}_basis"]).cpu())
        slots[f"{side}_basis"] = basis
    slots["mean"] = overlaps[0] @ slots["mean"] @ overlaps[1].T
    slots["variance"] = overlaps[0].square() @ slots["variance"] @ overlaps[1].square().T
