"""Measure what it costs to share one training between two learners, and estimate what many more would gain.

A learner is a process that simulates a share of the bodies and works out their gradient. The learners of a training
add up their gradients before every step, and that exchange is what sharing costs.
"""

import math
import time
from collections.abc import Iterator
from dataclasses import replace

import torch

from exo.benchmark.figure import Figure, seconds_a_call
from exo.benchmark.main_job import MainJob
from exo.benchmark.throughput import setup_of
from exo.setup.setup import Setup
from exo.training.learners import Learners, Order, in_processes
from exo.training.plan import starting_walker
from exo.training.stage import Stage

TEAM_SIZES = (8, 64, 256)
"""The numbers of learners for which the gain is estimated."""
TIMED_EXCHANGES = 300
"""How many exchanges their mean time is taken over."""
LARGEST_USEFUL_BODIES = 1024
"""The number of bodies, over all learners, beyond which a larger batch gains little."""
FEWER_UPDATES = 2
"""With that many bodies, a walker is learnt in this many times fewer updates than with the usual number."""
SMALLEST_BATCH = 8
"""The least that `ppo.batch_size` may be."""


def measure(job: MainJob, seconds: float) -> Iterator[Figure]:
    """Yield the measured times and the estimates. Each kind of update is timed for at most this long."""
    setup = setup_of(job, "benjasim")
    ppo = setup.config.ppo
    with in_processes(_order(setup, ppo.bodies), 2) as pair:
        exchange_s = pair.ask(_time_an_exchange)[0]
        shared_update_s = _time_an_update(pair, seconds)
    update_s_by_team_size = {}
    with in_processes(_order(setup, ppo.bodies), 1) as learner:
        lone_update_s = _time_an_update(learner, seconds)
        for team_size in TEAM_SIZES:  # one learner does the share that it would have in such a team
            learner.ask("begin", _order(setup, LARGEST_USEFUL_BODIES // team_size), None)
            update_s_by_team_size[team_size] = _time_an_update(learner, seconds / 2)

    yield Figure("one exchange of the gradients between two learners", 1000 * exchange_s, "ms")
    yield Figure("an update, with one learner", 1000 * lone_update_s, "ms")
    yield Figure("  two learners against one", lone_update_s / shared_update_s, "times as fast")
    exchanges = 2 * ppo.epochs * ppo.update_samples // ppo.batch_size + 2  # two a gradient step, and two an update
    for team_size, update_s in update_s_by_team_size.items():
        exchanging_s = exchanges * exchange_s * math.log2(team_size)  # a sum over a team is a tree of sums over pairs
        speedup = lone_update_s * FEWER_UPDATES / (update_s + exchanging_s)
        name = f"  ESTIMATE for {team_size} learners of {LARGEST_USEFUL_BODIES} bodies, on as quick a network"
        yield Figure(name, speedup, "times as fast")


def _order(setup: Setup, bodies: int) -> Order:
    """Return what trains the healthy walker with this many bodies, in as many gradient steps an update as usual."""
    usual = setup.config.ppo
    batch_size = max(SMALLEST_BATCH, usual.batch_size * bodies // usual.bodies)
    resized = setup.with_config(ppo=replace(usual, bodies=bodies, batch_size=batch_size))
    return Order(resized, "healthy", starting_walker(setup), scheduled=1000, threads=1)


def _time_an_update(learners: Learners, seconds: float) -> float:
    return seconds_a_call(lambda: learners.ask("update"), seconds)


def _time_an_exchange(stage: Stage) -> float:
    """Return the mean time in seconds to add up a gradient of the walker's size. Every learner calls this at once."""
    team = stage.runner.team
    gradient = torch.zeros(sum(array.size for array in stage.runner.weights()["walker"].values()))
    team.add_up(gradient)  # so that the learners start together
    began = time.perf_counter()
    for _ in range(TIMED_EXCHANGES):
        team.add_up(gradient)
    return (time.perf_counter() - began) / TIMED_EXCHANGES
