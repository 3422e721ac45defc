"""A network's weights, and the policy that acts with them. It runs in numpy, so that acting needs no torch."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np

from exo.agents import AgentSpec, Policy, nested
from exo.errors import ExoError
from exo.rl.elu import activate

Array = TypeVar("Array")
Weights = dict[str, np.ndarray]
"""A multilayer perceptron with an ELU between its layers. Layer N, counted from 0, has `N.weight` of shape
(outputs, inputs) and `N.bias` of shape (outputs,). An agent's two networks have `actor.` and `critic.` before those."""
ACTOR_OUTPUT_SCALE = 0.01
"""Shrinks a new actor's last layer, so that its first actions are close to 0."""
CRITIC_OUTPUT_SCALE = 0.1
"""Shrinks a new critic's last layer, since values lie between 0 and 1."""


def random_weights(sizes: Sequence[int], rng: np.random.Generator, output_scale: float, dormant: np.ndarray) -> Weights:
    """Return a new network, with biases of 0 and weights drawn uniformly within ±1 / sqrt(the layer's inputs).

    Args:
        sizes: The number of inputs, then the width of each hidden layer, then the number of outputs.
        rng: The source of the draws.
        output_scale: Multiplies the last layer's weights.
        dormant: A mask of the inputs whose weights start at 0. They are not counted among the first layer's inputs.
    """
    weights = {}
    last_layer = len(sizes) - 2
    for layer, (inputs, outputs) in enumerate(pairwise(sizes)):
        connected = ~dormant if layer == 0 else np.ones(inputs)
        scale = output_scale if layer == last_layer else 1
        bound = scale / np.sqrt(connected.sum())
        weights[f"{layer}.weight"] = (rng.uniform(-bound, bound, (outputs, inputs)) * connected).astype(np.float32)
        weights[f"{layer}.bias"] = np.zeros(outputs, np.float32)
    return weights


def fresh_weights(spec: AgentSpec, hidden: tuple[int, ...], rng: np.random.Generator) -> Weights:
    """Return an agent's untrained actor, which does almost nothing, and its critic, with these hidden widths."""
    actor_sizes = [len(spec.inputs), *hidden, output_size(spec)]
    actor = random_weights(actor_sizes, rng, ACTOR_OUTPUT_SCALE, np.isin(spec.inputs, spec.dormant))
    critic_sizes = [len(spec.critic_inputs), *hidden, 1]
    critic = random_weights(critic_sizes, rng, CRITIC_OUTPUT_SCALE, np.isin(spec.critic_inputs, spec.dormant))
    return nested({"actor": actor, "critic": critic})


def layers_of(weights: Mapping[str, Array]) -> list[tuple[Array, Array]]:
    """Return one network's (weight, bias) pairs, from its first layer to its last."""
    return [(weights[f"{layer}.weight"], weights[f"{layer}.bias"]) for layer in range(len(weights) // 2)]


def hidden_sizes(weights: Weights) -> tuple[int, ...]:
    """Return the width of each hidden layer of one network."""
    return tuple(len(bias) for _, bias in layers_of(weights)[:-1])


def output_size(spec: AgentSpec) -> int:
    """Return how many outputs the agent's actor has. It gives that many for each view of the body."""
    return len(spec.mix) // len(spec.views)


class MlpPolicy(Policy):
    """A policy that takes an actor's mean action, with no exploration noise.

    The actor reads each view of the observation (the body as it is, and its mirror image), and `spec.mix` combines
    its outputs for all the views into the action.

    Attributes:
        spec: What the agent observes and does.
        layers: The actor's (weight, bias) pairs, in order.
    """

    def __init__(self, spec: AgentSpec, weights: Weights) -> None:
        """Take an actor's weights, and refuse them if their inputs and outputs are not those of `spec`."""
        self.spec = spec
        self.layers = layers_of(weights)
        first_weight, first_bias = self.layers[0]
        _, last_bias = self.layers[-1]
        inputs = first_weight.shape[1]
        outputs = len(last_bias)
        if inputs != len(spec.inputs) or outputs != output_size(spec):
            raise ExoError(
                f"The policy has {inputs} inputs and {outputs} outputs, "
                f"and these settings need {len(spec.inputs)} and {output_size(spec)}."
            )
        # Reading mirrored inputs is the same as reading the inputs with mirrored weights. So the first layer is laid
        # out once for each view, and one matrix product serves them all.
        view_count = len(spec.views)
        by_view = np.zeros((inputs, view_count, len(first_bias)), np.float32)
        by_view[spec.views, np.arange(view_count)[:, None]] = spec.signs[..., None] * first_weight.T
        self._first_weight = by_view.reshape(inputs, -1)
        self._later_layers = [(np.ascontiguousarray(weight.T), bias) for weight, bias in self.layers[1:]]

    def act(self, observation: np.ndarray) -> np.ndarray:
        """Map observations of shape (bodies, inputs) to actions of shape (bodies, outputs)."""
        _, bias = self.layers[0]
        signal = (observation @ self._first_weight).reshape(-1, len(bias))  # a row for each body and view
        for weight, next_bias in self._later_layers:
            activate(signal, bias)
            signal = signal @ weight
            bias = next_bias
        return (signal + bias).reshape(len(observation), -1) @ self.spec.mix
