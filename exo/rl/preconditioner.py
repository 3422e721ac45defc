"""An approximate natural gradient for a stack of linear layers.

A walker's inputs all follow the gait cycle, so they are strongly correlated, which slows Adam. Here each layer's
gradient is turned into the eigenvectors of its own row and column covariances, as in SOAP (Vyas et al. 2024), and
divided there by its variance, as in EKFAC (George et al. 2018).
"""

import math
from typing import Any

import torch

MEMORY = 0.99
"""Of the covariances and variances, from one step to the next."""
DAMPING = 0.03
"""Added to each direction's variance, as a share of their mean."""
STEP_SIZE = 3.0
"""A gradient of the usual size moves the weights by this many learning rates, RMS."""
WARM_UP_STEPS, STEPS_BETWEEN_COVARIANCES, STEPS_BETWEEN_BASES = 12, 2, 24
TINY, NEGLIGIBLE = 1e-24, 1e-7
"""They keep an input that is always 0 from making denormal numbers, which are slow."""

Slots = dict[str, torch.Tensor]


class NaturalGradient:
    """It answers as a torch optimiser does, but is not one: that base class loads a compiler into every process.

    Each group's `params` are its layers' bias and weight, in turn.
    """

    def __init__(self, groups: list[dict[str, Any]], lr: float, momentum: float) -> None:
        self.param_groups: list[dict[str, Any]] = [group | {"lr": lr, "momentum": momentum} for group in groups]
        self._state: dict[int, Slots] = {}

    def zero_grad(self) -> None:
        for group in self.param_groups:
            for tensor in group["params"]:
                tensor.grad = None

    @torch.no_grad()
    def step(self) -> None:
        layers = [(group, at) for group in self.param_groups for at in range(0, len(group["params"]), 2)]
        for index, (group, at) in enumerate(layers):
            bias, weight = group["params"][at : at + 2]
            gradient = torch.column_stack([weight.grad, bias.grad])
            if not math.isfinite(gradient.sum()):
                continue
            slots = self._state[index] = self._state.get(index) or _fresh_slots(gradient)
            change = _step(slots, gradient, group["momentum"], group["lr"])
            weight.sub_(change[:, :-1])
            bias.sub_(change[:, -1])

    def state_dict(self) -> dict[str, Any]:
        return {"state": dict(self._state)}

    def load_state_dict(self, stored: dict[str, Any]) -> None:
        device = self.param_groups[0]["params"][0].device
        self._state = {i: {name: x.to(device) for name, x in slots.items()} for i, slots in stored["state"].items()}


def _fresh_slots(gradient: torch.Tensor) -> Slots:
    slots = {"step": gradient.new_zeros((), dtype=torch.int64)}
    for side, size in zip(("row", "column"), gradient.shape, strict=True):
        slots[f"{side}_covariance"] = gradient.new_zeros(size, size)
        slots[f"{side}_basis"] = torch.eye(size, device=gradient.device)
    return slots | {"mean": torch.zeros_like(gradient), "variance": torch.zeros_like(gradient)}


def _step(slots: Slots, gradient: torch.Tensor, momentum: float, lr: float) -> torch.Tensor:
    """The mean and the variance are kept in the bases."""
    step = int(slots["step"].add_(1))
    if step <= WARM_UP_STEPS or step % STEPS_BETWEEN_COVARIANCES == 0:
        kept = MEMORY**STEPS_BETWEEN_COVARIANCES
        slots["row_covariance"].addmm_(gradient, gradient.T, beta=kept)
        slots["column_covariance"].addmm_(gradient.T, gradient, beta=kept)
    if step % STEPS_BETWEEN_BASES == WARM_UP_STEPS or step in (1, 2, 4, 8):
        _turn_bases(slots)
    rows, columns = slots["row_basis"], slots["column_basis"]
    turned = rows.T @ gradient @ columns
    mean = slots["mean"].lerp_(turned, 1 - momentum)
    variance = slots["variance"].lerp_(turned.square_().add_(TINY), 1 - MEMORY)
    inverse = (variance + DAMPING * float(variance.mean())).reciprocal_()
    usual_size = math.sqrt(float((variance * inverse).mul_(inverse).mean()) / (1 - MEMORY**step))
    size = lr * STEP_SIZE * min(1, step / WARM_UP_STEPS) / (1 - momentum**step)
    return rows @ inverse.mul_(mean).mul_(size / usual_size) @ columns.T


def _turn_bases(slots: Slots) -> None:
    overlaps = []
    for side in ("row", "column"):
        basis = torch.linalg.eigh(slots[f"{side}_covariance"].double())[1].float().contiguous()
        basis[basis.abs() < NEGLIGIBLE] = 0
        overlaps.append(basis.T @ slots[f"{side}_basis"])
        slots[f"{side}_basis"] = basis
    slots["mean"] = overlaps[0] @ slots["mean"] @ overlaps[1].T
    slots["variance"] = overlaps[0].square() @ slots["variance"] @ overlaps[1].square().T
