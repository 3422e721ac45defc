"""What sharing a training costs, measured between two learners, and what more of them might give."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace

import torch

from exo.benchmark.figure import Figure, calls_a_second
from exo.config import Config
from exo.setup.resolve import resolve
from exo.training.learners import Order, in_processes
from exo.training.plan import starting_walker
from exo.training.stage import Stage

CORES, EXCHANGES = (8, 64, 256), 300
LARGEST_USEFUL_BODIES, UPDATES_SAVED = 1024, 2
"""That batch reaches a walker in this many times fewer updates, and a larger gains little."""


def measure(seconds: float) -> Iterator[Figure]:
    setup = resolve(Config(recipe="imitate"))
    usual = setup.config.ppo

    def order(bodies: int) -> Order:
        ppo = replace(usual, bodies=bodies, batch_size=max(8, usual.batch_size * bodies // usual.bodies))
        return Order(setup.with_config(ppo=ppo), "healthy", starting_walker(setup), 1000, 1)

    with in_processes(order(usual.bodies), 2) as pair:
        exchange = pair.ask(_seconds_an_exchange)[0]
        shared = 1 / calls_a_second(lambda: pair.ask("update"), seconds)
    with in_processes(order(usual.bodies), 1) as one:
        alone, updates = 1 / calls_a_second(lambda: one.ask("update"), seconds), {}
        for cores in CORES:
            one.ask("begin", order(LARGEST_USEFUL_BODIES // cores), None)
            updates[cores] = 1 / calls_a_second(lambda: one.ask("update"), seconds / 2)
    yield Figure("one exchange of the gradients between two learners", 1000 * exchange, "ms")
    yield Figure("an update, with one learner", 1000 * alone, "ms")
    yield Figure("  two learners against one", alone / shared, "times as fast")
    exchanges = 2 * usual.epochs * usual.bodies * usual.horizon // usual.batch_size + 2
    for cores, own in updates.items():
        gain = alone * UPDATES_SAVED / (own + exchanges * exchange * math.log2(cores))
        name = f"  ESTIMATE for {cores} learners of {LARGEST_USEFUL_BODIES} bodies, on as quick a network"
        yield Figure(name, gain, "times as fast")


def _seconds_an_exchange(stage: Stage) -> float:
    team, size = stage.runner.team, sum(array.size for array in stage.runner.weights()["walker"].values())
    team.add_up(gradient := torch.zeros(size))
    began = time.perf_counter()
    for _ in range(EXCHANGES):
        team.add_up(gradient)
    return (time.perf_counter() - began) / EXCHANGES
