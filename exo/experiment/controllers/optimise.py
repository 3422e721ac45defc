"""Human-in-the-loop optimisation, simulated: a generation's candidates walk side by side in one batch."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from exo.agents import Arrays
from exo.config import SearchConfig
from exo.device.controllers.parameters import ControllerParameters
from exo.device.controllers.policy import ControllerPolicy
from exo.envs.env import WalkingEnv
from exo.errors import ExoError
from exo.experiment.conditions import Trained
from exo.experiment.controllers.cma_es import CmaEs
from exo.experiment.controllers.resolve import declared_parameters, parameter_values
from exo.experiment.setup import SELECTION, TRAINING
from exo.experiment.training.envs import mean_rewards

SEARCH_STREAM = 2
"""Stages train on streams 0 and 1."""


@dataclass(frozen=True)
class Optimum:
    parameters: ControllerParameters
    samples: int
    first_score: float
    score: float
    """The mean reward at the start and now, over episodes that the search did not see."""

    def __str__(self) -> str:
        search = f"{self.samples:,} samples of CMA-ES"
        if self.score <= self.first_score:
            return f"{search} found nothing better than the start, whose mean reward is {self.score:.4f}."
        return f"{search} raised the mean reward from {self.first_score:.4f} to {self.score:.4f}."


def optimise(trained: Trained, settings: SearchConfig, announce: Callable[[str], object] = str) -> Optimum:
    """The assisted condition's walker stays as it is. The start is kept unless the search's answer beats it."""
    config, reference = trained.setup.config, trained.setup.reference
    declared, start = declared_parameters(config), parameter_values(config)
    if not declared or "assisted" not in trained.conditions:
        needed = "must be worn and have parameters, as spline and feedback do"
        raise ExoError(f"controller is {config.controller!r}, but {needed}.")
    seconds, count = reference.playable(settings.seconds), settings.population * settings.episodes

    def make_env(use: int) -> WalkingEnv:
        stream = (use, settings.seed, SEARCH_STREAM)
        return trained.make_env("assisted", count, stream, seconds, measured=False, unseen=False, threads=config.cores)

    env = make_env(TRAINING)
    each = count * max(1, env.task.ticks(seconds) // env.task.periods["walker"])
    generations = settings.samples // each - 1
    if generations < 1:
        raise ExoError(f"samples is {settings.samples}, but must be at least {2 * each}, for a generation and a check.")
    search = CmaEs(declared, start, settings.population, (TRAINING, settings.seed, SEARCH_STREAM))
    with threadpool_limits(1, "blas"):
        for generation in range(generations):
            scores = score_candidates(env, search.ask(), generation * settings.episodes, seconds)
            search.tell(scores)
            announce(f"{generation + 1}/{generations}: median reward {np.median(scores):.4f}, best {scores.max():.4f}")
        found = search.mean
        finalists = {name: np.array([start[name], found[name]]) for name in declared}
        before, after = score_candidates(make_env(SELECTION), finalists, 0, seconds)
    best = ControllerParameters(config.controller, found if after > before else start)
    return Optimum(best, (generations + 1) * each, float(before), float(max(before, after)))


def score_candidates(env: WalkingEnv, candidates: Arrays, first_episode: int, seconds: float) -> np.ndarray:
    """Each one's mean reward. All walk the same episodes, so that their scores differ by their parameters alone."""
    policy = env.policies["exo"]
    assert isinstance(policy, ControllerPolicy)
    teams = np.array_split(env.bodies.everyone, len(next(iter(candidates.values()))))
    env.tick[...] = 0
    for number, ids in enumerate(teams):
        env.episodes.begun[...] = first_episode
        env.reset(ids)
        for name, values in candidates.items():
            policy.values[name][ids] = values[number]
    rewards = mean_rewards(env, seconds, "exo")
    return np.array([rewards[ids].mean() for ids in teams])
