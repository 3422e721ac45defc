"""Collect, update, repeat: several agents learning together, on a schedule."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from exo.agents import AgentSpec, Arrays, nested, under
from exo.config import PPOConfig
from exo.rl.policy import Weights
from exo.rl.ppo import PPO
from exo.rl.rollout import Collector, Request

if TYPE_CHECKING:
    from exo.rl.distributed import Workers

TEACHING_ENDS_AT = 0.7


@dataclass(frozen=True)
class Schedule:
    """Pairs are the values at the start and at the end of a stage. Between them a value falls geometrically."""

    std: tuple[float, float]
    lr_scale: tuple[float, float] = (1.0, 1.0)
    adaptive_lr: bool = True
    teacher_weight: float = 0.0


@dataclass
class Runner:
    """Each update's random numbers follow from the seed and the update's number, so there are none to save."""

    sampler: "Collector | Workers"
    specs: Mapping[str, AgentSpec]
    schedules: Mapping[str, Schedule]
    settings: PPOConfig
    seed: tuple[int, ...]
    rollout_seconds: float

    def start_from(self, weights: Mapping[str, Weights]) -> None:
        self.learners = {
            agent: PPO(self.specs[agent], self.settings, weights[agent], schedule.adaptive_lr)
            for agent, schedule in self.schedules.items()
        }

    def update(self, number: int, progress: float) -> dict[str, float]:
        def now(ends: tuple[float, float]) -> float:
            return ends[0] * (ends[1] / ends[0]) ** progress

        actors = {agent: learner.actor.weights() for agent, learner in self.learners.items()}
        stds = {agent: now(schedule.std) * self.settings.exploration for agent, schedule in self.schedules.items()}
        samples = self.sampler.collect(Request(actors, stds, self.rollout_seconds, progress, (*self.seed, number, 2)))
        log, rng = samples.statistics, np.random.default_rng([*self.seed, number, 3])
        for agent, rollout in samples.rollouts.items():
            schedule = self.schedules[agent]
            teacher_weight = schedule.teacher_weight * max(0.0, 1 - progress / TEACHING_ENDS_AT)
            figures = self.learners[agent].update(rollout, rng, now(schedule.lr_scale), teacher_weight)
            log |= {f"{agent}.{k}": x for k, x in figures.items() if schedule.teacher_weight or k != "teacher_error"}
        return log

    def weights(self) -> dict[str, Weights]:
        return {agent: learner.weights() for agent, learner in self.learners.items()}

    def state_dict(self) -> Arrays:
        """All but the weights."""
        optimisers = {f"optimiser.{agent}": learner.state_dict() for agent, learner in self.learners.items()}
        return nested({"source": self.sampler.state_dict()} | optimisers)

    def load_state_dict(self, state: Arrays) -> None:
        for agent, learner in self.learners.items():
            learner.load_state_dict(under(f"optimiser.{agent}", state))
        if sampler := under("source", state):
            self.sampler.load_state_dict(sampler)
