"""Search for the controller's parameters, and the device's numbers, under which a trained walker earns most reward.

This simulates human-in-the-loop optimisation. The walker does not learn meanwhile. CMA-ES proposes a generation of
candidates, each of which is a value for every searched number, and the walker tries each for a few episodes.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from exo.agents import Arrays
from exo.config import SearchConfig
from exo.config.changes import varied
from exo.config.settings import as_table
from exo.config.tables import places_of
from exo.device.controllers.controller import Parameter
from exo.device.controllers.parameters import ControllerParameters
from exo.device.controllers.policy import ControllerPolicy
from exo.device.device import Device
from exo.envs.env import WalkingEnv
from exo.errors import ExoError, reworded
from exo.evaluation.trained import Trained
from exo.parallel import side_by_side
from exo.setup.controllers import declared_parameters, parameter_values
from exo.setup.setup import SELECTION, TRAINING, Setup
from exo.studies.optimising.cma_es import CmaEs
from exo.training.envs import mean_rewards

SEARCH_STREAM = 2
"""The last number of the search's random streams. It keeps them apart from those of training, which end in 0 or 1."""
DEVICE_PREFIX = "device."
"""What goes before a key of the device's file, to make its name among the searched numbers."""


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
    device: Device
    """The device, with the best values of its searched keys."""
    device_values: dict[str, float]
    """Those values, by the dotted key of the device's file."""

    def __str__(self) -> str:
        search = f"{self.samples:,} samples of CMA-ES"
        if self.score <= self.first_score:
            return f"{search} found nothing better than the start, whose mean reward is {self.score:.4f}."
        values = "".join(f" {key} is {value:g}." for key, value in self.device_values.items())
        return f"{search} raised the mean reward from {self.first_score:.4f} to {self.score:.4f}.{values}"


def optimise(trained: Trained, settings: SearchConfig, announce: Callable[[str], object] | None = None) -> Optimum:
    """Search with the walker of the assisted condition, and return the answer, or the start if that is no worse.

    Args:
        trained: The walker, with the controller and the device whose present values the search starts from.
        settings: The budget, the size of a generation, and the keys of the device's file to search too.
        announce: What to call with a line of progress after each generation.
    """
    setup, config = trained.setup, trained.setup.config
    of_controller = declared_parameters(config, setup.device)
    of_device = _device_parameters(setup, settings.ranges)
    if not (of_controller or of_device) or "assisted" not in trained.conditions:
        needed = "must be worn and have parameters, as profile, spline and feedback do"
        raise ExoError(f"controller is {config.controller!r}, but {needed}. Or name the device's keys with --vary.")
    start = parameter_values(config, setup.device) | {name: parameter.default for name, parameter in of_device.items()}
    seconds = setup.reference.playable(settings.seconds)
    scorer = _Scorer(trained, list(of_controller), list(of_device), settings.seed, seconds)

    task = setup.task("assisted")
    generation_episodes = settings.population * settings.episodes
    generation_samples = generation_episodes * max(1, task.ticks(seconds) // task.periods["walker"])
    generations = settings.samples // generation_samples - 1  # the final check costs as much as one more
    if generations < 1:
        raise ExoError(
            f"samples is {settings.samples}, but must be at least {2 * generation_samples}, "
            "for a generation and a check."
        )

    search = CmaEs(of_controller | of_device, start, settings.population, (TRAINING, settings.seed, SEARCH_STREAM))
    with threadpool_limits(1, "blas"):
        for generation in range(generations):
            scores = scorer.score(search.ask(), TRAINING, settings.episodes, generation * settings.episodes)
            search.tell(scores)
            if announce:
                median, highest = np.median(scores), scores.max()
                announce(f"{generation + 1}/{generations}: median reward {median:.4f}, best {highest:.4f}")
        start_and_answer = {name: np.array([start[name], value]) for name, value in search.mean.items()}
        start_score, answer_score = scorer.score(start_and_answer, SELECTION, generation_episodes // 2, 0)

    best = search.mean if answer_score > start_score else start
    return Optimum(
        parameters=ControllerParameters(config.controller, {name: best[name] for name in of_controller}),
        samples=(generations + 1) * generation_samples,
        first_score=float(start_score),
        score=float(max(start_score, answer_score)),
        device=_with_device_values(setup, {name: best[name] for name in of_device}).device,
        device_values={name.removeprefix(DEVICE_PREFIX): best[name] for name in of_device},
    )


def score_candidates(env: WalkingEnv, candidates: Arrays, first_episode: int, seconds: float) -> np.ndarray:
    """Walk candidates side by side in one batch, and return the mean reward of each, of shape (candidates,).

    All walk the same episodes, so that their scores differ by their parameters alone. The reward is the exo agent's,
    or the walker's if the device has no motor.

    Args:
        env: The batch, with its policies. Its bodies are shared out equally among the candidates.
        candidates: The values of each of the controller's parameters, by name, of shape (candidates,). With no
            parameters, there is one candidate.
        first_episode: The number of the first episode, in the environment's random stream, that each one walks.
        seconds: The length of an episode.
    """
    policy = env.policies.get("exo")
    bodies_by_candidate = np.array_split(env.bodies.everyone, _count(candidates))
    env.tick[...] = 0
    for candidate, body_ids in enumerate(bodies_by_candidate):
        env.episodes.begun[...] = first_episode
        env.reset(body_ids)
        for name, values in candidates.items():
            assert isinstance(policy, ControllerPolicy)
            policy.values[name][body_ids] = values[candidate]
    rewards = mean_rewards(env, seconds, "exo" if policy else "walker")
    return np.array([rewards[body_ids].mean() for body_ids in bodies_by_candidate])


@dataclass(frozen=True)
class _Scorer:
    """Scores the candidates of one search, in as few batches as their devices allow."""

    trained: Trained
    controller_names: list[str]
    """The names of the searched numbers that are the controller's parameters."""
    device_names: list[str]
    """The names of those that are keys of the device's file."""
    seed: int
    seconds: float
    """The length of an episode."""

    def score(self, candidates: Arrays, purpose: int, episodes: int, first_episode: int) -> np.ndarray:
        """Return each candidate's mean reward, of shape (candidates,).

        Args:
            candidates: The values of each searched number, by name, of shape (candidates,).
            purpose: `TRAINING` or `SELECTION`, whose random streams share no episode.
            episodes: How many episodes each candidate walks.
            first_episode: The number of the first of them in the stream.
        """
        cores = self.trained.setup.config.cores
        stream = (purpose, self.seed, SEARCH_STREAM)
        score_batch = partial(self._score_batch, stream=stream, episodes=episodes, first_episode=first_episode)
        if not self.device_names:
            return score_batch(candidates, threads=cores)
        jobs = []  # a batch has one device, so each candidate needs a batch of its own
        for index in range(_count(candidates)):
            candidate = {name: values[index : index + 1] for name, values in candidates.items()}
            jobs.append(partial(score_batch, candidate, threads=1))
        first_score = jobs[0]()  # this loads the kernels, which the forked processes then inherit
        return np.concatenate([first_score, *side_by_side(jobs[1:], cores)])

    def _score_batch(
        self, candidates: Arrays, stream: tuple[int, ...], episodes: int, first_episode: int, threads: int
    ) -> np.ndarray:
        """Return the scores of candidates that all have the same device."""
        setup = _with_device_values(self.trained.setup, {name: candidates[name][0] for name in self.device_names})
        bodies = _count(candidates) * episodes
        env = replace(self.trained, setup=setup).make_env(
            "assisted", bodies, stream, self.seconds, measured=False, unseen=False, threads=threads
        )
        of_controller = {name: candidates[name] for name in self.controller_names}
        return score_candidates(env, of_controller, first_episode, self.seconds)


def _count(candidates: Arrays) -> int:
    """Return the number of candidates, which is 1 if they have no parameters."""
    return max((len(values) for values in candidates.values()), default=1)


def _device_parameters(setup: Setup, ranges: Mapping[str, tuple[float, float]]) -> dict[str, Parameter]:
    """Return a parameter for each searched key of the device's file. Both ends of its range must make a device."""
    parameters = {}
    for key, (low, high) in ranges.items():
        with reworded(ExoError, f"vary has {key}"):
            for end in (low, high):
                _with_device_values(setup, {DEVICE_PREFIX + key: end}).check_worn()
            parameters[DEVICE_PREFIX + key] = Parameter(_starting_value(setup.device, key, low, high), low, high)
    return parameters


def _starting_value(device: Device, key: str, low: float, high: float) -> float:
    """Return the number from `low` to `high` that is nearest to the device's own, or the middle if it has none."""
    container, index = places_of(as_table(device), key)[0]
    value = container[index] if isinstance(container, list) else container.get(index, (low + high) / 2)
    if isinstance(value, list) and index == "angle":  # a lock's two stops
        if value[0] != value[1]:
            raise ExoError(f"That would lock a joint that is free between two stops. Vary {key}.1 or {key}.2.")
        value = value[0]
    elif isinstance(value, list):  # such as a motor's two limits, both of which one number sets
        value = max(map(abs, value), default=high)
    return min(max(value, low), high)


def _with_device_values(setup: Setup, values: Mapping[str, float]) -> Setup:
    """Return the setup with these keys of its device's file changed. Each name starts with `DEVICE_PREFIX`."""
    return replace(setup, config=varied(setup.config, {name: float(value) for name, value in values.items()}))
