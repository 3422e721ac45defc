"""The batched simulator as a Stable-Baselines3 `VecEnv`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from exo.envs.gymnasium import BatchEnv, by_body


class SB3VecEnv(VecEnv):
    """An episode that ends restarts in the same step. All the bodies share one object's attributes."""

    def __init__(self, batch: BatchEnv) -> None:
        self.batch, self.observation_names, self.action_names = batch, batch.observation_names, batch.action_names
        super().__init__(batch.num_envs, batch.single_observation_space, batch.single_action_space)
        self.metadata = batch.metadata

    def reset(self) -> np.ndarray:
        observations, _ = self.batch.reset(seed=self._seeds[0])
        self._reset_seeds()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        transition = self.batch.transition(self._actions)
        infos = by_body(self.batch.info() | {"TimeLimit.truncated": transition.truncated})
        for body in np.flatnonzero(transition.done):
            infos[body]["terminal_observation"] = transition.final_observation[body]
        observations = self.batch.simulation.observe(self.batch.agent)[0].copy()
        return observations, transition.reward.astype(np.float32), transition.done, infos

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self.batch.render() or [None] * self.num_envs

    def close(self) -> None:
        self.batch.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.batch, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self.batch, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        return [getattr(self.batch, method_name)(*args, **kwargs)] * len(list(self._get_indices(indices)))

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
