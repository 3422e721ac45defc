"""One agent of a world, behind Gymnasium's interfaces."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from exo.envs.bodies import ACTION_LIMIT
from exo.envs.observations import LIMIT
from exo.envs.world import World
from exo.errors import ExoError


class BatchEnv(VectorEnv):
    """Actions lie in [-1, 1]. A body whose episode ended starts the next one in the following step."""

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}  # noqa: RUF012

    def __init__(self, world: World, agent: str) -> None:
        self.world, self.agent, self.num_envs = world, agent, world.count
        world.observe_falls = True
        spec = world.spec(agent)
        self.observation_names, self.action_names = spec.inputs, spec.outputs
        self.single_observation_space = Box(-LIMIT, LIMIT, (len(spec.inputs),), np.float32)
        self.single_action_space = Box(-1, 1, (len(spec.outputs),), np.float32)
        self.observation_space = batch_space(self.single_observation_space, world.count)
        self.action_space = batch_space(self.single_action_space, world.count)
        self._ended = np.zeros(world.count, bool)
        self._final = np.zeros((world.count, len(spec.inputs)), np.float32)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        """With `options={"reset_mask": mask}`, the bodies outside the mask go on as they were."""
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.shape != (self.num_envs,) or mask.dtype != bool or not mask.any():
            raise ExoError(f"reset_mask must be an array of {self.num_envs} booleans, with at least one true.")
        super().reset(seed=seed)
        if mask.all():
            return self.restart(self.np_random), {}
        if seed is not None:
            self._reseed(self.np_random)
        self.world.reset(np.flatnonzero(mask))
        self._ended &= ~mask
        return self._observe(), {}

    def restart(self, rng: np.random.Generator) -> np.ndarray:
        self._reseed(rng)
        self.world.rng = rng
        self.world.restart(0)
        self._ended[:] = False
        return self._observe()

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict]:
        world, actions = self.world, np.asarray(actions, float)
        if actions.shape != self.action_space.shape or not np.isfinite(actions).all():
            raise ExoError(
                f"Each action must be {len(self.action_names)} finite numbers: {', '.join(self.action_names)}."
            )
        world.act(self.agent, actions * (ACTION_LIMIT if self.agent == "walker" else 1))
        world.advance()
        while not world.due():
            world.advance()
        outcome, starting = world.outcome(self.agent), self._ended
        if starting.any():
            world.reset(np.flatnonzero(starting))
        ended = self._ended = outcome.ended & ~starting
        self._final = outcome.final_observation
        return self._observe(), outcome.reward * ~starting, ended & ~outcome.timed_out, ended & outcome.timed_out, {}

    def _observe(self) -> np.ndarray:
        return np.where(self._ended[:, None], self._final, self.world.observe(self.agent)[0])

    def _reseed(self, rng: np.random.Generator) -> None:
        episodes = self.world.episodes
        episodes.stream, episodes.begun[...] = (episodes.stream[0], int(rng.integers(2**31))), 0


class SingleEnv(gymnasium.Env):
    """A batch of one."""

    def __init__(self, make_batch: Callable[[int], BatchEnv]) -> None:
        self.batch = make_batch(1)
        self.observation_space, self.action_space = self.batch.single_observation_space, self.batch.single_action_space
        self.observation_names, self.action_names = self.batch.observation_names, self.batch.action_names

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        return self.batch.restart(self.np_random)[0], {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        observation, reward, terminated, truncated, _ = self.batch.step(np.asarray(action)[None])
        return observation[0], float(reward[0]), bool(terminated[0]), bool(truncated[0]), {}
