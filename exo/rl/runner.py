"""Collect, update, repeat: several agents learning together, on a schedule."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from exo.agents import AgentSpec, Arrays, nested, under
from exo.config import PPOConfig
from exo.rl.distributed import ALONE, Team
from exo.rl.policy import Weights
from exo.rl.ppo import PPO, Schedule
from exo.rl.rollout import Collector, Request


@dataclass
class Runner:
    """Each update's random numbers follow from the seed and the update's number, so there are none to save."""

    collector: Collector
    specs: Mapping[str, AgentSpec]
    schedules: Mapping[str, Schedule]
    settings: PPOConfig
    seed: tuple[int, ...]
    rollout_seconds: float
    team: Team = ALONE
    haste: float = 1.0
    """How many times sooner than the rest of the schedule the teachers and the curricula run their course."""

    def start_from(self, weights: Mapping[str, Weights]) -> None:
        self.learners = {
            agent: PPO(self.specs[agent], self.settings, weights[agent], schedule, self.team)
            for agent, schedule in self.schedules.items()
        }

    def update(self, number: int, progress: float) -> dict[str, float]:
        def now(ends: tuple[float, float]) -> float:
            return ends[0] * (ends[1] / ends[0]) ** progress

        lesson = min(1.0, progress * self.haste)
        actors = {agent: learner.actor.weights() for agent, learner in self.learners.items()}
        stds = {agent: now(schedule.std) * self.settings.exploration for agent, schedule in self.schedules.items()}
        acting, shuffling = (self.team.own_stream((*self.seed, number, use)) for use in (2, 3))
        samples = self.collector.collect(Request(actors, stds, self.rollout_seconds, lesson, acting))
        log, rng = self.team.merged(samples.statistics, self.collector.env.count), np.random.default_rng(shuffling)
        for agent, rollout in samples.rollouts.items():
            schedule = self.schedules[agent]
            first, last = schedule.teaching
            teacher_weight = (
                schedule.teacher_weight * (lesson >= first) * max(0.0, 1 - (lesson - first) / (last - first))
            )
            figures = self.learners[agent].update(rollout, rng, now(schedule.lr_scale), teacher_weight)
            log |= {f"{agent}.{k}": x for k, x in figures.items() if schedule.teacher_weight or k != "teacher_error"}
        return log

    def weights(self) -> dict[str, Weights]:
        return {agent: learner.weights() for agent, learner in self.learners.items()}

    def state_dict(self) -> Arrays:
        """This learner's part of all but the weights."""
        optimisers = {f"optimiser.{agent}": learner.state_dict() for agent, learner in self.learners.items()}
        return nested({f"source.{self.team.rank}": self.collector.state_dict()} | optimisers)

    def load_state_dict(self, state: Arrays) -> None:
        for agent, learner in self.learners.items():
            learner.load_state_dict(under(f"optimiser.{agent}", state))
        if source := under(f"source.{self.team.rank}", state):
            self.collector.load_state_dict(source)
