"""Collect a rollout, update each agent from it, and repeat: several agents learning together, on their schedules."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from exo.agents import AgentSpec, Arrays, nested, prefixed, under
from exo.config import PPOConfig, Schedule, TaughtSchedule
from exo.rl.distributed import ALONE, Team
from exo.rl.policy import Weights
from exo.rl.ppo import PPO
from exo.rl.rollout import Collector, Request

ACTING, SHUFFLING = 2, 3
"""The last number of the random stream for the noise on the actions, and of that for the order of the minibatches."""


@dataclass
class Runner:
    """The training loop. An update's random numbers follow from the seed and its number, so there are none to save."""

    collector: Collector
    specs: Mapping[str, AgentSpec]
    schedules: Mapping[str, Schedule]
    """The schedule of each agent that learns."""
    settings: PPOConfig
    seed: tuple[int, ...]
    rollout_seconds: float
    """The simulated time that each body walks for in one rollout."""
    team: Team = ALONE
    curriculum_speed: float = 1.0
    """How much faster the curricula and the teachers advance than the stage does. At 2, they are done in half of it."""
    shared_critics: Mapping[str, str] = field(default_factory=dict)
    """For each agent that needs no critic of its own, the one whose critic judges it. The two must act at the same
    instants, for the same reward, with the same critic's inputs."""

    def start_from(self, weights: Mapping[str, Weights]) -> None:
        """Make a new PPO for each agent that learns, with these networks."""
        self.learners = {}
        for agent, schedule in self.schedules.items():
            networks = weights[agent]
            if agent in self.shared_critics:
                networks = prefixed("actor", under("actor", networks))
            self.learners[agent] = PPO(self.specs[agent], self.settings, networks, schedule, self.team)

    def update(self, number: int, progress: float) -> dict[str, float]:
        """Collect one rollout and learn from it.

        Args:
            number: Which update this is, from 0. It seeds the random numbers.
            progress: How much of the schedule has passed, from 0 to 1.

        Returns:
            The environment's statistics, and each agent's figures under names such as `walker.kl`.
        """
        actors = {agent: learner.actor for agent, learner in self.learners.items()}
        stds = {
            agent: _between(schedule.std, progress) * self.settings.exploration
            for agent, schedule in self.schedules.items()
        }
        acting_stream = self.team.own_stream((*self.seed, number, ACTING))
        request = Request(actors, stds, self.rollout_seconds, self._curriculum_progress(progress), acting_stream)
        samples = self.collector.collect(request)

        log = self.team.merged(samples.statistics, self.collector.env.count)
        rng = np.random.default_rng(self.team.own_stream((*self.seed, number, SHUFFLING)))
        advantages = {
            agent: self.learners[agent].judge(rollout)
            for agent, rollout in samples.rollouts.items()
            if agent not in self.shared_critics
        }
        for agent, rollout in samples.rollouts.items():
            lr_scale = _between(self.schedules[agent].lr_scale, progress)
            teacher_weight = self.teacher_weight(agent, progress)
            judged = advantages[self.shared_critics.get(agent, agent)]
            figures = self.learners[agent].update(rollout, judged, rng, lr_scale, teacher_weight)
            if not teacher_weight:
                del figures["teacher_error"]
            log |= {f"{agent}.{name}": value for name, value in figures.items()}
        return log

    def teacher_weight(self, agent: str, progress: float) -> float:
        """Return the weight of an agent's copying its teacher. It falls to 0 over its schedule's `teaching`."""
        schedule = self.schedules[agent]
        if not isinstance(schedule, TaughtSchedule):
            return 0.0
        start, end = schedule.teaching
        share = (self._curriculum_progress(progress) - start) / (end - start)
        return schedule.teacher_weight * (1 - share) if 0 <= share < 1 else 0.0

    def weights(self) -> dict[str, Weights]:
        """Return the actor and the critic of each agent that learns. A shared critic is among the weights of both."""
        weights = {agent: learner.weights() for agent, learner in self.learners.items()}
        for agent, owner in self.shared_critics.items():
            weights[agent] |= prefixed("critic", under("critic", weights[owner]))
        return weights

    def state_dict(self) -> Arrays:
        """Return this learner's part of the state, apart from the weights: its episodes and its optimisers."""
        optimisers = {f"optimiser.{agent}": learner.state_dict() for agent, learner in self.learners.items()}
        return nested({f"source.{self.team.rank}": self.collector.state_dict()} | optimisers)

    def load_state_dict(self, state: Arrays) -> None:
        """Take up a stored state. If it has no episodes for this learner, those that it has begun go on."""
        for agent, learner in self.learners.items():
            learner.load_state_dict(under(f"optimiser.{agent}", state))
        if episodes := under(f"source.{self.team.rank}", state):
            self.collector.load_state_dict(episodes)

    def _curriculum_progress(self, progress: float) -> float:
        return min(1.0, progress * self.curriculum_speed)


def _between(ends: tuple[float, float], progress: float) -> float:
    """Return the value that goes geometrically from the first end to the last, as `progress` goes from 0 to 1."""
    first, last = ends
    return first * (last / first) ** progress
