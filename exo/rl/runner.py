"""Collect a rollout, update each agent from it, and repeat: several agents learning together, on their schedules."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from exo.agents import AgentSpec, Arrays, nested, under
from exo.config import PPOConfig, Schedule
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

    def start_from(self, weights: Mapping[str, Weights]) -> None:
        """Make a new PPO for each agent that learns, with these networks."""
        self.learners = {
            agent: PPO(self.specs[agent], self.settings, weights[agent], schedule, self.team)
            for agent, schedule in self.schedules.items()
        }

    def update(self, number: int, progress: float) -> dict[str, float]:
        """Collect one rollout and learn from it.

        Args:
            number: Which update this is, from 0. It seeds the random numbers.
            progress: How much of the schedule has passed, from 0 to 1.

        Returns:
            The environment's statistics, and each agent's figures under names such as `walker.kl`.
        """
        curriculum_progress = min(1.0, progress * self.curriculum_speed)
        actors = {agent: learner.actor.weights() for agent, learner in self.learners.items()}
        stds = {
            agent: _between(schedule.std, progress) * self.settings.exploration
            for agent, schedule in self.schedules.items()
        }
        acting_stream = self.team.own_stream((*self.seed, number, ACTING))
        request = Request(actors, stds, self.rollout_seconds, curriculum_progress, acting_stream)
        samples = self.collector.collect(request)

        log = self.team.merged(samples.statistics, self.collector.env.count)
        rng = np.random.default_rng(self.team.own_stream((*self.seed, number, SHUFFLING)))
        for agent, rollout in samples.rollouts.items():
            schedule = self.schedules[agent]
            lr_scale = _between(schedule.lr_scale, progress)
            figures = self.learners[agent].update(
                rollout, rng, lr_scale, _teacher_weight(schedule, curriculum_progress)
            )
            if not schedule.teacher_weight:
                del figures["teacher_error"]
            log |= {f"{agent}.{name}": value for name, value in figures.items()}
        return log

    def weights(self) -> dict[str, Weights]:
        """Return the actor and the critic of each agent that learns."""
        return {agent: learner.weights() for agent, learner in self.learners.items()}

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


def _between(ends: tuple[float, float], progress: float) -> float:
    """Return the value that goes geometrically from the first end to the last, as `progress` goes from 0 to 1."""
    first, last = ends
    return first * (last / first) ** progress


def _teacher_weight(schedule: Schedule, progress: float) -> float:
    """Return the weight of copying the teacher, which falls linearly to 0 over the schedule's `teaching`."""
    start, end = schedule.teaching
    if progress < start:
        return 0.0
    return schedule.teacher_weight * max(0.0, 1 - (progress - start) / (end - start))
