"""An agent's actor while it learns. It acts by the same arithmetic that its gradients are then found with."""

import numpy as np
import torch

from exo.agents import AgentSpec, Policy
from exo.compiled import compiled
from exo.rl.bfloat16 import narrowed
from exo.rl.networks import Mlp
from exo.rl.precision import as_array


class Actor(Policy):
    """Gives the mean action by a network that reads each view of an observation, as `AgentSpec` describes.

    Attributes:
        network: The network, which learns in place.
    """

    def __init__(self, spec: AgentSpec, network: Mlp, dtype: torch.dtype) -> None:
        """Take the network, and the kind of number in which its hidden layers are to work."""
        self.network = network
        self._spec = spec
        self._dtype = dtype

    def act(self, observation: np.ndarray) -> np.ndarray:
        """Map observations of shape (bodies, inputs) to mean actions of shape (bodies, outputs)."""
        return self.mean(self.views(observation))

    def views(self, observations: np.ndarray) -> torch.Tensor:
        """Return what the network reads for observations of shape (samples, inputs), as (samples, views, inputs)."""
        spec = self._spec
        views = torch.empty(len(observations), *spec.views.shape, dtype=self._dtype)
        _fill_views(observations, spec.views.astype(np.uint32), spec.signs, as_array(views))
        return views.to(self.network.device)

    def mean(self, views: torch.Tensor) -> np.ndarray:
        """Return the mean action for each sample's `views`, of shape (samples, outputs)."""
        mix = self._spec.mix
        return self.network(views.flatten(0, 1)).reshape(-1, len(mix)) @ mix

    def backward(self, gradient: np.ndarray) -> None:
        """Set the network's gradients, given the loss's gradient with respect to the last `mean`."""
        mix = self._spec.mix
        self.network.backward((gradient @ mix.T).reshape(-1, len(mix) // len(self._spec.views)))


@compiled
def _fill_views(observations: np.ndarray, columns: np.ndarray, signs: np.ndarray, views: np.ndarray) -> None:
    """Write `observations[:, columns] * signs` into `views`. Numpy takes several times as long."""
    for sample in range(len(observations)):
        for view in range(len(columns)):
            for place in range(columns.shape[1]):
                value = observations[sample, columns[view, place]] * signs[view, place]
                views[sample, view, place] = narrowed(value, views)
