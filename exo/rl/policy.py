"""A trained network, run in numpy: acting needs no torch."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np

from exo.agents import AgentSpec, Policy, nested
from exo.errors import ExoError
from exo.rl.elu import activate

Array = TypeVar("Array")
Weights = dict[str, np.ndarray]
"""`N.weight` and `N.bias` for each layer N, with ELU between them."""


def random_weights(sizes: Sequence[int], rng: np.random.Generator, output_scale: float, dormant: np.ndarray) -> Weights:
    weights = {}
    for layer, (inputs, outputs) in enumerate(pairwise(sizes)):
        live = ~dormant if layer == 0 else np.ones(inputs)
        bound = (output_scale if layer == len(sizes) - 2 else 1) / np.sqrt(live.sum())
        weights[f"{layer}.weight"] = (rng.uniform(-bound, bound, (outputs, inputs)) * live).astype(np.float32)
        weights[f"{layer}.bias"] = np.zeros(outputs, np.float32)
    return weights


def fresh_weights(spec: AgentSpec, hidden: tuple[int, ...], rng: np.random.Generator) -> Weights:
    """An actor that does almost nothing, and a critic."""
    inputs, seen = spec.inputs, spec.critic_inputs
    actor = random_weights([len(inputs), *hidden, output_size(spec)], rng, 0.01, np.isin(inputs, spec.dormant))
    critic = random_weights([len(seen), *hidden, 1], rng, 0.1, np.isin(seen, spec.dormant))
    return nested({"actor": actor, "critic": critic})


def layers_of(weights: Mapping[str, Array]) -> list[tuple[Array, Array]]:
    return [(weights[f"{layer}.weight"], weights[f"{layer}.bias"]) for layer in range(len(weights) // 2)]


def hidden_sizes(weights: Weights) -> tuple[int, ...]:
    return tuple(len(bias) for _, bias in layers_of(weights)[:-1])


def output_size(spec: AgentSpec) -> int:
    return len(spec.mix) // len(spec.views)


class MlpPolicy(Policy):
    """It gives the network's mean action."""

    def __init__(self, spec: AgentSpec, weights: Weights) -> None:
        self.spec, self.layers = spec, layers_of(weights)
        found = (self.layers[0][0].shape[1], len(self.layers[-1][1]))
        if found != (wanted := (len(spec.inputs), output_size(spec))):
            has = f"The policy has {found[0]} inputs and {found[1]} outputs"
            raise ExoError(f"{has}, and these settings need {wanted[0]} and {wanted[1]}.")
        # Seeing the inputs mirrored is the same as reading them with mirrored weights.
        (weight, bias), views = self.layers[0], len(spec.views)
        first = np.zeros((len(spec.inputs), views, len(bias)), np.float32)
        first[spec.views, np.arange(views)[:, None]] = spec.signs[..., None] * weight.T
        self._first = first.reshape(len(first), -1)
        self._later = [(np.ascontiguousarray(weight.T), bias) for weight, bias in self.layers[1:]]

    def act(self, observation: np.ndarray) -> np.ndarray:
        bias = self.layers[0][1]
        signal = (observation @ self._first).reshape(-1, len(bias))
        for weight, next_bias in self._later:
            activate(signal, bias)
            signal, bias = signal @ weight, next_bias
        return (signal + bias).reshape(len(observation), -1) @ self.spec.mix
