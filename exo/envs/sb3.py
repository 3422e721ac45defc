"""A batch of walkers as a Stable-Baselines3 `VecEnv`, so that its learners can use the one batched simulator."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from exo.envs.gymnasium import BatchEnv, split_info


class SB3VecEnv(VecEnv):
    """A `BatchEnv` under the rules of Stable-Baselines3, in which an episode that ends restarts in the same step.

    That library takes each walker for an environment of its own. Here they all share the batch's attributes.
    """

    def __init__(self, batch: BatchEnv) -> None:
        self.batch = batch
        self.observation_names = batch.observation_names
        self.action_names = batch.action_names
        super().__init__(batch.num_envs, batch.single_observation_space, batch.single_action_space)
        self.metadata = batch.metadata

    def reset(self) -> np.ndarray:
        """Begin new episodes for every walker, and return the observation. The first walker's seed seeds them all."""
        observations, _ = self.batch.reset(seed=self._seeds[0])
        self._reset_seeds()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        """Keep the actions for `step_wait`, which does the work."""
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        """Take one step, and return the observations, the rewards, whose episodes ended, and each walker's `info`."""
        transition = self.batch.transition(self._actions)
        infos = split_info(self.batch.info() | {"TimeLimit.truncated": transition.truncated})
        for row in np.flatnonzero(transition.done):
            infos[row]["terminal_observation"] = transition.final_observation[row]
        observations, _ = self.batch.simulation.observe(self.batch.agent)
        return observations.copy(), transition.reward.astype(np.float32), transition.done, infos

    def get_images(self) -> Sequence[np.ndarray | None]:
        """Return an image of each walker, or None for each if there is no render mode."""
        return self.batch.render() or [None] * self.num_envs

    def close(self) -> None:
        """Close the batch."""
        self.batch.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Return an attribute of the batch, once for each of these walkers."""
        return [getattr(self.batch, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set an attribute of the batch, and so of every walker, whatever the `indices` are."""
        setattr(self.batch, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        """Call a method of the batch once, and return its result once for each of these walkers."""
        result = getattr(self.batch, method_name)(*args, **kwargs)
        return [result for _ in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """Return False for each of these walkers, since none has a Gymnasium wrapper of its own."""
        return [False for _ in self._get_indices(indices)]
