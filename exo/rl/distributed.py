"""Ray actors that answer as one `Collector`. Each holds its own, with a share of the bodies."""

import warnings
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import ray
from ray.exceptions import ObjectLostError, RayActorError, RayTaskError
from threadpoolctl import threadpool_limits

from exo.agents import Arrays, Environment, nested, under
from exo.errors import ExoError
from exo.rl.rollout import Collector, Request, Samples

Maker = Callable[[tuple[int, ...], int], Environment]
"""Builds an environment from a seed and a number of bodies. It is sent to each worker."""
MOST_DEATHS = 3
"""Of one worker, in one rollout."""


class Worker:
    def __init__(self, make: Maker, seed: tuple[int, ...], count: int, index: int) -> None:
        self._make, self._seed, self._count = deepcopy(make), seed, count  # Ray's arrays are read-only
        self._own = (index,) if index else ()  # the first draws what a lone collector would
        self._collector: Collector | None = None
        threadpool_limits(1)

    def collect(self, request: Request, state: Arrays) -> tuple[Samples, Arrays]:
        """`state`, if there is any, is restored first."""
        # Built here, since Ray reports an error in a constructor as a death.
        self._collector = self._collector or Collector(self._make(self._seed + self._own, self._count))
        if state:
            self._collector.load_state_dict(state)
        return self._collector.collect(replace(request, seed=request.seed + self._own)), self._collector.state_dict()

    def ask(self, question: Callable[[Any], Any]) -> Any:
        return self._collector and question(self._collector.env)


class Workers:
    """Each rollout comes with its worker's state, so a replacement goes on exactly as the dead one would have."""

    def __init__(self, make: Maker, seed: tuple[int, ...], bodies: int, count: int) -> None:
        self._make, self._seed = make, seed
        self.shares = [len(share) for share in np.array_split(range(bodies), count)]
        self.actors = [self._hire(index, cores=1) for index in range(count)]
        self._states: list[Arrays] = [{} for _ in range(count)]
        self._restored = False

    def collect(self, request: Request) -> Samples:
        shared = ray.put(request)
        pending = [
            actor.collect.remote(shared, state if self._restored else {})
            for actor, state in zip(self.actors, self._states, strict=True)
        ]
        self._restored = False
        return merged([self._await(index, call, shared) for index, call in enumerate(pending)], self.shares)

    def ask(self, question: Callable[[Any], Any]) -> Any:
        """What a function makes of the first worker's environment. None if it has none just now."""
        try:
            return fetch(self.actors[0].ask.remote(question))
        except RayActorError:
            return None

    def state_dict(self) -> Arrays:
        return nested({str(index): state for index, state in enumerate(self._states)})

    def load_state_dict(self, state: Arrays) -> None:
        self._states, self._restored = [under(str(index), state) for index in range(len(self.actors))], True

    def close(self) -> None:
        for actor in self.actors:
            ray.kill(actor)

    def _hire(self, index: int, cores: int) -> Any:
        actor: Any = ray.remote(num_cpus=cores, scheduling_strategy="SPREAD")(Worker)
        return actor.remote(self._make, self._seed, self.shares[index], index)

    def _await(self, index: int, call: Any, request: Any) -> Samples:
        for _ in range(MOST_DEATHS):
            try:
                samples, self._states[index] = fetch(call)
                return samples
            except (RayActorError, ObjectLostError):
                warnings.warn(f"Worker {index} died, and is being replaced.", stacklevel=1)
                ray.kill(self.actors[index])
                self.actors[index] = self._hire(index, cores=0)  # its node may be gone, and no other core free
                call = self.actors[index].collect.remote(request, self._states[index])
        raise ExoError(f"Worker {index} died {MOST_DEATHS} times in a row. Is exo installed on every node?")


def fetch(call: Any) -> Any:
    """A remote call's result. An `ExoError` in it comes back as it was raised."""
    try:
        return ray.get(call)
    except RayTaskError as error:
        raise (error.cause if isinstance(error.cause, ExoError) else error) from None


def merged(batches: Sequence[Samples], shares: Sequence[int]) -> Samples:
    """As if one collector had held all the bodies."""
    rollouts = {
        agent: {name: np.concatenate([each.rollouts[agent][name] for each in batches], axis=1) for name in rollout}
        for agent, rollout in batches[0].rollouts.items()
    }
    statistics = {}
    for name, first in batches[0].statistics.items():
        values = [each.statistics[name] for each in batches]
        if name.endswith(("_min", "_max")):
            statistics[name] = min(values) if name.endswith("_min") else max(values)
        else:
            statistics[name] = sum(values) if isinstance(first, int) else float(np.average(values, weights=shares))
    return Samples(rollouts, statistics)
