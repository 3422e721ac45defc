"""Human-in-the-loop optimisation, simulated. Candidates that share a device walk side by side in one batch."""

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
"""Stages train on streams 0 and 1."""
OF_DEVICE = "device."


@dataclass(frozen=True)
class Optimum:
    parameters: ControllerParameters
    samples: int
    first_score: float
    score: float
    """The mean reward at the start and now, over episodes that the search did not see."""
    device: Device
    keys: dict[str, float]
    """Those of the device's that were searched."""

    def __str__(self) -> str:
        search = f"{self.samples:,} samples of CMA-ES"
        if self.score <= self.first_score:
            return f"{search} found nothing better than the start, whose mean reward is {self.score:.4f}."
        found = "".join(f" {key} is {value:g}." for key, value in self.keys.items())
        return f"{search} raised the mean reward from {self.first_score:.4f} to {self.score:.4f}.{found}"


def optimise(trained: Trained, settings: SearchConfig, announce: Callable[[str], object] = str) -> Optimum:
    """The assisted condition's walker stays as it is. The start is kept unless the search's answer beats it."""
    setup, config = trained.setup, trained.setup.config
    own, keys = declared_parameters(config, setup.device), _device_parameters(setup, settings.ranges)
    if not (own or keys) or "assisted" not in trained.conditions:
        needed = "must be worn and have parameters, as profile, spline and feedback do"
        raise ExoError(f"controller is {config.controller!r}, but {needed}. Or name the device's keys with --vary.")
    declared, start = own | keys, parameter_values(config, setup.device) | {name: keys[name].default for name in keys}
    seconds = setup.reference.playable(settings.seconds)

    def scores(use: int, candidates: Arrays, episodes: int, first: int) -> np.ndarray:
        def walk(rows: slice, threads: int) -> np.ndarray:
            some = {name: values[rows] for name, values in candidates.items()}
            wearing = replace(trained, setup=_wearing(setup, {name: some[name][0] for name in keys}))
            count, options = len(some[next(iter(some))]), {"measured": False, "unseen": False, "threads": threads}
            env = wearing.make_env(
                "assisted", count * episodes, (use, settings.seed, SEARCH_STREAM), seconds, **options
            )
            return score_candidates(env, {name: some[name] for name in own}, first, seconds)

        if not keys:
            return walk(slice(None), config.cores)
        alone = [partial(walk, slice(row, row + 1), 1) for row in range(len(candidates[next(iter(keys))]))]
        return np.concatenate([alone[0](), *side_by_side(alone[1:], config.cores)])  # the first loads the kernels

    task, count = setup.task("assisted"), settings.population * settings.episodes
    each = count * max(1, task.ticks(seconds) // task.periods["walker"])
    generations = settings.samples // each - 1
    if generations < 1:
        raise ExoError(f"samples is {settings.samples}, but must be at least {2 * each}, for a generation and a check.")
    search = CmaEs(declared, start, settings.population, (TRAINING, settings.seed, SEARCH_STREAM))
    with threadpool_limits(1, "blas"):
        for generation in range(generations):
            search.tell(got := scores(TRAINING, search.ask(), settings.episodes, generation * settings.episodes))
            announce(f"{generation + 1}/{generations}: median reward {np.median(got):.4f}, best {got.max():.4f}")
        finalists = {name: np.array([start[name], found]) for name, found in search.mean.items()}
        before, after = scores(SELECTION, finalists, count // 2, 0)
    best = search.mean if after > before else start
    parameters = ControllerParameters(config.controller, {name: best[name] for name in own})
    device = _wearing(setup, {name: best[name] for name in keys}).device
    found = {name.removeprefix(OF_DEVICE): best[name] for name in keys}
    return Optimum(parameters, (generations + 1) * each, float(before), float(max(before, after)), device, found)


def score_candidates(env: WalkingEnv, candidates: Arrays, first_episode: int, seconds: float) -> np.ndarray:
    """Each one's mean reward. All walk the same episodes, so that their scores differ by their parameters alone."""
    policy = env.policies.get("exo")
    teams = np.array_split(env.bodies.everyone, len(next(iter(candidates.values()), [0])))
    env.tick[...] = 0
    for number, ids in enumerate(teams):
        env.episodes.begun[...] = first_episode
        env.reset(ids)
        for name, values in candidates.items():
            assert isinstance(policy, ControllerPolicy)
            policy.values[name][ids] = values[number]
    rewards = mean_rewards(env, seconds, "exo" if policy else "walker")
    return np.array([rewards[ids].mean() for ids in teams])


def _device_parameters(setup: Setup, ranges: Mapping[str, tuple[float, float]]) -> dict[str, Parameter]:
    """Each starts from the file's figure. Both ends of its range must make a device."""
    parameters = {}
    for key, (low, high) in ranges.items():
        with reworded(ExoError, f"vary has {key}"):
            for end in (low, high):
                _wearing(setup, {OF_DEVICE + key: end}).check_worn()
            holder, slot = places_of(as_table(setup.device), key)[0]
            present = holder[slot] if isinstance(holder, list) else holder.get(slot, (low + high) / 2)
            present = max(map(abs, present), default=high) if isinstance(present, list) else present
            parameters[OF_DEVICE + key] = Parameter(min(max(present, low), high), low, high)
    return parameters


def _wearing(setup: Setup, keys: Mapping[str, float]) -> Setup:
    return replace(setup, config=varied(setup.config, {name: float(value) for name, value in keys.items()}))
