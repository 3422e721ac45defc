"""The actor's and the critic's multilayer perceptrons in torch, for learning. `policy` runs the same in numpy.

The backward pass is written out. Autograd's small operations and fresh arrays took as long as the matrix products.
"""

import math

import torch
from torch.nn import functional

from exo.rl import elu
from exo.rl.policy import Weights, layers_of


class Mlp:
    """The torch form of `Weights`."""

    def __init__(self, weights: Weights, room: torch.Tensor, gradient: torch.Tensor) -> None:
        """The `tensors` are laid end to end in `room`, and their gradients in `gradient`."""
        arrays = dict(sorted(weights.items()))
        self._gradient, self.tensors, sizes = gradient, dict[str, torch.Tensor](), [x.size for x in arrays.values()]
        for (name, array), values, slopes in zip(arrays.items(), room.split(sizes), gradient.split(sizes), strict=True):
            self.tensors[name] = values.view(array.shape).copy_(torch.tensor(array))
            self.tensors[name].grad = slopes.view(array.shape)
        self.layers = layers_of(self.tensors)
        self._inputs: list[torch.Tensor] = []

    def __call__(self, signal: torch.Tensor) -> torch.Tensor:
        """For a row a sample. Each layer's inputs are kept for `backward`."""
        self._inputs = [signal]
        for weight, bias in self.layers[:-1]:
            self._inputs.append(_activated(self._inputs[-1] @ weight.T.contiguous(), bias))
        return functional.linear(self._inputs[-1], *self.layers[-1])

    def backward(self, slope: torch.Tensor) -> None:
        """Set each tensor's `grad`, from a loss's gradient against the last call's outputs."""
        torch.sum(slope, 0, out=self.layers[-1][1].grad)
        for layer in reversed(range(len(self.layers))):
            weight, inputs = self.layers[layer][0], self._inputs.pop()
            torch.mm(slope.T, inputs, out=weight.grad)
            if layer:
                slope = _passed_back(slope @ weight, inputs, self.layers[layer - 1][1].grad)

    def clip_gradient(self, longest: float) -> bool:
        """False if it is not finite."""
        length = float(torch.linalg.vector_norm(self._gradient))
        self._gradient.mul_(min(1.0, longest / (length + 1e-6)))
        return math.isfinite(length)

    def weights(self) -> Weights:
        return {name: tensor.cpu().numpy().copy() for name, tensor in self.tensors.items()}


def _activated(signal: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    if not signal.is_cpu:
        return functional.elu_(signal.add_(bias))
    elu.activate(signal.numpy(), bias.numpy())
    return signal


def _passed_back(slope: torch.Tensor, activated: torch.Tensor, bias_slope: torch.Tensor | None) -> torch.Tensor:
    assert bias_slope is not None
    if not slope.is_cpu:
        torch.sum(slope.mul_(activated.clamp(max=0) + 1), 0, out=bias_slope)
    else:
        elu.pass_back(slope.numpy(), activated.numpy(), bias_slope.numpy())
    return slope
