"""The actor's and the critic's multilayer perceptrons in torch, for learning. `policy` runs the same in numpy."""

from typing import Any

import torch
from torch.nn import functional

from exo.rl.policy import Weights


class _Elu(torch.autograd.Function):
    """In place, and through exp: torch's own goes through expm1, which takes twice as long."""

    @staticmethod
    def forward(context: Any, signal: torch.Tensor) -> torch.Tensor:
        torch.maximum(signal, signal.clamp(-80, 0).exp_().sub_(1), out=signal)
        context.mark_dirty(signal)
        context.save_for_backward(signal)
        return signal

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> torch.Tensor:
        return torch.ops.aten.elu_backward(gradients[0], 1, 1, 1, True, context.saved_tensors[0])


class Mlp:
    """The torch form of `Weights`."""

    def __init__(self, weights: Weights, device: str) -> None:
        self.tensors = {name: torch.tensor(x, device=device, requires_grad=True) for name, x in sorted(weights.items())}

    def __call__(self, signal: torch.Tensor) -> torch.Tensor:
        for layer in range(len(self.tensors) // 2):
            signal = _Elu.apply(signal) if layer else signal
            signal = functional.linear(signal, self.tensors[f"{layer}.weight"], self.tensors[f"{layer}.bias"])
        return signal

    def weights(self) -> Weights:
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self.tensors.items()}
