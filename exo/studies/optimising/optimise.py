"""Search for the controller's parameters under which a trained walker earns most reward.

This simulates human-in-the-loop optimisation. The walker does not learn meanwhile. CMA-ES proposes a generation of
candidates, each of which is a value for every searched number, and the walker tries each for a few episodes.
"""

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
from exo.evaluation.trained import Trained
from exo.setup.controllers import declared_parameters, parameter_values
from exo.setup.setup import SELECTION, TRAINING
from exo.studies.optimising.cma_es import CmaEs
from exo.training.envs import mean_rewards

SEARCH_STREAM = 2
"""The last number of the search's random streams. It keeps them apart from those of training, which end in 0 or 1."""


@dataclass(frozen=True)
class Optimum:
    """What a search found. It is the starting point if nothing beat that. As a string, it says so in words."""

    parameters: ControllerParameters
    """The controller, with the best values of its parameters."""
    samples: int
    """The walker's steps that the search took, over all bodies."""
    first_score: float
    """The mean reward at the starting point, over episodes that the search did not see."""
    score: float
    """The mean reward at the optimum, over the same episodes."""

    def __str__(self) -> str:
        search = f"{self.samples:,} samples of CMA-ES"
        if self.score <= self.first_score:
            return f"{search} found nothing better than the start, whose mean reward is {self.score:.4f}."
        return f"{search} raised the mean reward from {self.first_score:.4f} to {self.score:.4f}."


def optimise(trained: Trained, settings: SearchConfig, announce: Callable[[str], object] | None = None) -> Optimum:
    """Search with the walker of the assisted condition, and return the answer, or the start if that is no worse.

    Args:
        trained: The walker, with the controller whose present values the search starts from.
        settings: The budget, and the size of a generation.
        announce: What to call with a line of progress after each generation.
    """
    setup, config = trained.setup, trained.setup.config
    declared = declared_parameters(config, setup.device)
    if not declared or "assisted" not in trained.conditions:
        needed = "must be worn and have parameters, as profile, spline and feedback do"
        raise ExoError(f"controller is {config.controller!r}, but {needed}. To choose a device, use exo.design.")
    start = parameter_values(config, setup.device)
    seconds = setup.reference.playable(settings.seconds)

    def score(candidates: Arrays, purpose: int, episodes: int, first_episode: int) -> np.ndarray:
        """Walk candidates through episodes of `TRAINING` or of `SELECTION`, whose random streams share none."""
        bodies, stream = _count(candidates) * episodes, (purpose, settings.seed, SEARCH_STREAM)
        env = trained.make_env("assisted", bodies, stream, seconds, measured=False, unseen=False, threads=config.cores)
        return score_candidates(env, candidates, first_episode, seconds)

    task = setup.task("assisted")
    generation_episodes = settings.population * settings.episodes
    generation_samples = generation_episodes * max(1, task.ticks(seconds) // task.periods["walker"])
    generations = settings.samples // generation_samples - 1  # the final check costs as much as one more
    if generations < 1:
        raise ExoError(
            f"samples is {settings.samples}, but must be at least {2 * generation_samples}, "
            "for a generation and a check."
        )

    search = CmaEs(declared, start, settings.population, (TRAINING, settings.seed, SEARCH_STREAM))
    with threadpool_limits(1, "blas"):
        for generation in range(generations):
            scores = score(search.ask(), TRAINING, settings.episodes, generation * settings.episodes)
            search.tell(scores)
            if announce:
                median, highest = np.median(scores), scores.max()
                announce(f"{generation + 1}/{generations}: median reward {median:.4f}, best {highest:.4f}")
        start_and_answer = {name: np.array([start[name], value]) for name, value in search.mean.items()}
        start_score, answer_score = score(start_and_answer, SELECTION, generation_episodes // 2, 0)

    best = search.mean if answer_score > start_score else start
    return Optimum(
        parameters=ControllerParameters(config.controller, best),
        samples=(generations + 1) * generation_samples,
        first_score=float(start_score),
        score=float(max(start_score, answer_score)),
    )


def score_candidates(env: WalkingEnv, candidates: Arrays, first_episode: int, seconds: float) -> np.ndarray:
    """Walk candidates side by side in one batch, and return the mean reward of each, of shape (candidates,).

    All walk the same episodes, so that their scores differ by their parameters alone. The reward is the exo agent's.

    Args:
        env: The batch, with its policies. Its bodies are shared out equally among the candidates.
        candidates: The values of each of the controller's parameters, by name, of shape (candidates,).
        first_episode: The number of the first episode, in the environment's random stream, that each one walks.
        seconds: The length of an episode.
    """
    policy = env.policies["exo"]
    assert isinstance(policy, ControllerPolicy)
    bodies_by_candidate = np.array_split(env.bodies.everyone, _count(candidates))
    env.repeat_episodes(bodies_by_candidate, first_episode)
    for candidate, body_ids in enumerate(bodies_by_candidate):
        for name, values in candidates.items():
            policy.values[name][body_ids] = values[candidate]
    rewards = mean_rewards(env, seconds, "exo")
    return np.array([rewards[body_ids].mean() for body_ids in bodies_by_candidate])


def _count(candidates: Arrays) -> int:
    return len(next(iter(candidates.values())))
