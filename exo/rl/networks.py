"""The multilayer perceptron that serves as actor or critic while it learns, in torch.

`exo.rl.policy` runs the same network in numpy, once it is trained. The backward pass is written out, because
autograd's many small operations and fresh arrays take as long as the matrix products do.
"""

import math

import numpy as np
import torch
from torch.nn import functional

from exo.rl import elu
from exo.rl.policy import Weights, layers_of
from exo.rl.precision import as_array, product


class Mlp:
    """A network of linear layers with an ELU between them, which finds its own gradients.

    The hidden layers work in the inputs' kind of number, which is float32 or bfloat16. The weights, their gradients and
    the last layer are always float32, since bfloat16 would lose a small step, or a small difference between outputs.

    Attributes:
        device: Where the tensors are.
        tensors: Each weight and bias, named as in `Weights`. `backward` fills their `grad`.
        layers: The same tensors, as a (weight, bias) pair for each layer in order.
    """

    def __init__(self, weights: Weights, flat_weights: torch.Tensor, flat_gradient: torch.Tensor) -> None:
        """Build the network inside two vectors of the caller's, so that it can handle all the tensors at once.

        Args:
            weights: The first weights, which are copied.
            flat_weights: The vector in which the tensors are laid end to end, in the order of their names.
            flat_gradient: A vector of the same length, for their gradients.
        """
        self.device = flat_weights.device
        self._flat_gradient = flat_gradient
        names = sorted(weights)
        sizes = [weights[name].size for name in names]
        self.tensors: dict[str, torch.Tensor] = {}
        for name, values, gradient in zip(names, flat_weights.split(sizes), flat_gradient.split(sizes), strict=True):
            array = weights[name]
            self.tensors[name] = values.view(array.shape).copy_(torch.tensor(array))
            self.tensors[name].grad = gradient.view(array.shape)
        self.layers = layers_of(self.tensors)
        self._layer_inputs: list[torch.Tensor] = []

    @classmethod
    def on_the_cpu(cls, weights: Weights) -> "Mlp":
        """Return a network with a copy of these weights, in vectors of its own."""
        size = sum(array.size for array in weights.values())
        return cls(weights, torch.zeros(size), torch.zeros(size))

    def __call__(self, inputs: torch.Tensor) -> np.ndarray:
        """Map (samples, inputs) to (samples, outputs), and keep each layer's inputs for `backward`."""
        self._layer_inputs = []
        signal = inputs
        for weight, bias in self.layers[:-1]:
            self._layer_inputs.append(signal)
            signal = _activate(product(signal, weight.to(signal.dtype).T), bias)
        self._layer_inputs.append(signal)
        weight, bias = self.layers[-1]
        return (product(signal.float(), weight.T) + bias).cpu().numpy()

    def backward(self, output_gradient: np.ndarray) -> None:
        """Set each tensor's `grad` by backpropagation.

        Args:
            output_gradient: The loss's gradient with respect to the last call's outputs, of shape (samples, outputs).
        """
        gradient = torch.from_numpy(output_gradient).to(self.device)
        _, last_bias = self.layers[-1]
        torch.sum(gradient, 0, out=last_bias.grad)
        for layer in reversed(range(len(self.layers))):
            weight, _ = self.layers[layer]
            assert weight.grad is not None
            inputs = self._layer_inputs.pop()
            weight.grad.copy_(product(gradient.T, inputs.to(gradient.dtype)))
            if layer > 0:
                _, earlier_bias = self.layers[layer - 1]
                gradient = product(gradient.to(inputs.dtype), weight.to(inputs.dtype))
                gradient = _pass_back(gradient, inputs, earlier_bias.grad)

    def clip_gradient(self, max_norm: float) -> bool:
        """Scale the whole gradient down to a norm of at most `max_norm`, and return whether it is finite."""
        norm = float(torch.linalg.vector_norm(self._flat_gradient))
        self._flat_gradient.mul_(min(1.0, max_norm / (norm + 1e-6)))
        return math.isfinite(norm)

    def weights(self) -> Weights:
        """Return a copy of the weights, as numpy arrays."""
        return {name: tensor.cpu().numpy().copy() for name, tensor in self.tensors.items()}


def _activate(signal: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    """Do what `elu.activate` does, on any device, and return `signal`."""
    if not signal.is_cpu:
        return functional.elu_(signal.add_(bias))
    elu.activate(as_array(signal), bias.numpy())
    return signal


def _pass_back(gradient: torch.Tensor, activated: torch.Tensor, bias_gradient: torch.Tensor | None) -> torch.Tensor:
    """Do what `elu.pass_back` does, on any device, and return `gradient`."""
    assert bias_gradient is not None
    if gradient.is_cpu:
        elu.pass_back(as_array(gradient), as_array(activated), bias_gradient.numpy())
    else:
        gradient.mul_(activated.clamp(max=0) + 1)
        torch.sum(gradient.float(), 0, out=bias_gradient)
    return gradient
