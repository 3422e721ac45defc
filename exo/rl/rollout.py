"""A learner's collector: weights in, rollouts out."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from exo.agents import Arrays, Environment, nested, under
from exo.rl.policy import MlpPolicy, Weights

Rollout = Arrays
"""Over (step, body): the fields of `Transition`, and observation, critic_observation, mean, action and std.
`critic_observation` has one more step, to bootstrap from."""
STORED_AS = {"critic_observation": "state", "std": "spread"}


@dataclass(frozen=True)
class Request:
    actors: Mapping[str, Weights]
    stds: Mapping[str, float]
    """Of each learner's Gaussian policy."""
    seconds: float
    progress: float
    seed: tuple[int, ...]


@dataclass(frozen=True)
class Samples:
    rollouts: dict[str, Rollout]
    """An agent too slow to have finished a step has none."""
    statistics: dict[str, float]


class Collector:
    """An action whose transition is still open when a rollout ends is carried into the next."""

    def __init__(self, env: Environment) -> None:
        self.env = env
        self._open: dict[str, Arrays] = {}

    def collect(self, request: Request) -> Samples:
        env = self.env
        rng = env.rng = np.random.default_rng(request.seed)
        env.set_progress(request.progress)
        policies = {agent: MlpPolicy(env.spec(agent), weights) for agent, weights in request.actors.items()}
        steps: dict[str, list[Arrays]] = {agent: [] for agent in policies}
        last_seen, elapsed = {}, 0.0
        while elapsed < request.seconds - 1e-9:
            for agent in env.due():
                observation, critic_observation = env.observe(agent)
                mean, std = policies[agent].act(observation), np.full(env.count, request.stds[agent], np.float32)
                env.act(agent, action := mean + std[:, None] * rng.standard_normal(mean.shape, np.float32))
                seen = {"observation": observation, "critic_observation": critic_observation}
                self._open[agent] = seen | {"mean": mean, "action": action, "std": std}
            elapsed += env.advance()
            for agent in env.due():
                steps[agent].append(self._open.pop(agent) | vars(env.transition(agent)))
                del steps[agent][-1]["final_observation"]
                last_seen[agent] = env.observe(agent)[1]
        rollouts = {agent: _stack(rows, last_seen[agent]) for agent, rows in steps.items() if rows}
        return Samples(rollouts, env.statistics())

    def state_dict(self) -> Arrays:
        steps = {agent: {STORED_AS.get(name, name): x for name, x in s.items()} for agent, s in self._open.items()}
        return nested({"world": self.env.state_dict(), "open": nested(steps)})

    def load_state_dict(self, state: Arrays) -> None:
        self.env.load_state_dict(under("world", state))
        names, self._open = {stored: name for name, stored in STORED_AS.items()}, {}
        for key, array in under("open", state).items():
            agent, name = key.split(".")
            self._open.setdefault(agent, {})[names.get(name, name)] = array


def _stack(steps: list[Arrays], last_seen: np.ndarray) -> Rollout:
    steps = [*steps, {"critic_observation": last_seen}]
    return {name: np.stack([step[name] for step in steps if name in step]) for name in steps[0]}
