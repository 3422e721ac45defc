"""Collect rollouts: let the agents act in an environment, with exploration noise, and keep what happens."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from exo.agents import Arrays, Environment, Policy, nested, under

Rollout = Arrays
"""One agent's experience, as arrays whose first two axes are (steps, bodies).

It has `observation`, `critic_observation`, the actor's `mean`, the noise's `std`, the `action` that was taken, and the
fields of `Transition` but `final_observation`. `critic_observation` has one more step, for the value of what follows.
`final_critic_observation` has just a row for each step that is `truncated`, in their order.
"""
CHECKPOINT_NAMES = {"critic_observation": "state", "std": "spread"}
"""The arrays of a step that have another name in a checkpoint."""
TIME_TOLERANCE_S = 1e-9
"""Keeps rounding in the sum of the steps' durations from adding a step to a rollout."""


@dataclass(frozen=True)
class Request:
    """What to collect one set of rollouts with."""

    actors: Mapping[str, Policy]
    """The actor of each agent that learns."""
    stds: Mapping[str, float]
    """The standard deviation of the Gaussian noise on each of those agents' actions."""
    seconds: float
    """The simulated time to collect for."""
    progress: float
    """How far the curricula have come, from 0 to 1."""
    seed: tuple[int, ...]
    """Seeds every random draw of the collection, the environment's included."""


@dataclass(frozen=True)
class Samples:
    """What one `Request` yielded."""

    rollouts: dict[str, Rollout]
    """Each agent's rollout. An agent that acts too seldom to have finished a step has none."""
    statistics: dict[str, float]
    """The environment's figures for the log."""


class Collector:
    """Collects one rollout after another from an environment, whose episodes run on across them.

    Agents act at different rates, so a rollout may end while an agent still waits for the outcome of its last action.
    That unfinished step is carried into the next rollout.
    """

    def __init__(self, env: Environment) -> None:
        self.env = env
        self._unfinished_steps: dict[str, Arrays] = {}

    def collect(self, request: Request) -> Samples:
        """Run the environment for the time that is requested, and return each agent's experience."""
        env = self.env
        rng = np.random.default_rng(request.seed)
        env.rng = rng
        env.set_progress(request.progress)
        steps: dict[str, list[Arrays]] = {agent: [] for agent in request.actors}
        elapsed = 0.0
        while elapsed < request.seconds - TIME_TOLERANCE_S:
            for agent in env.due():
                self._begin_step(agent, request.actors[agent], request.stds[agent], rng)
            elapsed += env.advance()
            for agent in env.due():
                steps[agent].append(self._finish_step(agent))
        rollouts = {agent: self._rollout(agent, steps[agent]) for agent in steps if steps[agent]}
        return Samples(rollouts, env.statistics())

    def state_dict(self) -> Arrays:
        """Return the environment's state and the unfinished steps, for a checkpoint."""
        steps = {}
        for agent, step in self._unfinished_steps.items():
            steps[agent] = {CHECKPOINT_NAMES.get(name, name): array for name, array in step.items()}
        return nested({"world": self.env.state_dict(), "open": nested(steps)})

    def load_state_dict(self, state: Arrays) -> None:
        """Go on from what `state_dict` returned."""
        self.env.load_state_dict(under("world", state))
        rollout_names = {stored: name for name, stored in CHECKPOINT_NAMES.items()}
        self._unfinished_steps = {}
        for key, array in under("open", state).items():
            agent, stored = key.split(".")
            self._unfinished_steps.setdefault(agent, {})[rollout_names.get(stored, stored)] = array

    def _begin_step(self, agent: str, policy: Policy, noise_std: float, rng: np.random.Generator) -> None:
        """Let an agent act, and keep what it saw and did until the outcome is known."""
        observation, critic_observation = self.env.observe(agent)
        mean = policy.act(observation)
        std = np.full(self.env.count, noise_std, np.float32)
        action = mean + std[:, None] * rng.standard_normal(mean.shape, np.float32)
        self.env.act(agent, action)
        self._unfinished_steps[agent] = {
            "observation": observation,
            "critic_observation": critic_observation,
            "mean": mean,
            "action": action,
            "std": std,
        }

    def _finish_step(self, agent: str) -> Arrays:
        """Return an agent's last step together with its outcome."""
        step = self._unfinished_steps.pop(agent) | vars(self.env.transition(agent))
        del step["final_observation"]  # only the critic looks past the end of an episode
        step["final_critic_observation"] = step["final_critic_observation"][step["truncated"]]
        return step

    def _rollout(self, agent: str, steps: list[Arrays]) -> Rollout:
        """Return an agent's finished steps as one rollout, with what its critic saw after the last of them."""
        rows = {name: [step[name] for step in steps] for name in steps[0]}
        if agent in self._unfinished_steps:
            rows["critic_observation"].append(self._unfinished_steps[agent]["critic_observation"])
        else:
            rows["critic_observation"].append(self.env.observe(agent)[1])
        final_observations = np.concatenate(rows.pop("final_critic_observation"))
        rollout = {name: np.stack(arrays) for name, arrays in rows.items()}
        return rollout | {"final_critic_observation": final_observations}
