"""`task.speed free`: a condition tries many speeds at once, and is then judged at its cheapest.

Training draws speeds from half to twice the patient's usual one, and up to 1.3 times a healthy person's. Each condition
then tries every 0.1 m/s from 0.3 up, on the seeds that choose checkpoints, and takes the cheapest at which 90% of 16
episodes stay up.
"""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from exo.analysis.cheapest import STAYS_UP, Search, Tried, cheapest
from exo.analysis.summary import SLOWEST_M_S
from exo.config.task import FASTEST_M_S
from exo.envs.demands import SPEEDS_M_S, free_speeds
from exo.evaluation.room import SETTLING_S
from exo.evaluation.trained import Trained
from exo.setup.setup import SELECTION
from exo.sim.metabolism import metabolic_power

EPISODES, MEASURED_S = 16, 8.0
"""At each speed."""
FIRST_M_S, APART_M_S = 0.3, 0.1


def at_own_speed(trained: Trained, condition: str, threads: int) -> tuple[Trained, Search | None]:
    """With a free speed replaced by this condition's cheapest, and how that was found. Any other stays as it is."""
    setup = trained.setup
    if not setup.config.task.free:
        return trained, None
    size = setup.model.body.size
    fastest = min(FASTEST_M_S, max(SPEEDS_M_S[1] * size.time, free_speeds(size, setup.model.speed)[1]))
    speeds = np.arange(FIRST_M_S, fastest + APART_M_S / 2, APART_M_S).round(2).tolist()
    search = cheapest(speeds, partial(_walk, trained, condition, threads))
    if not (chosen := search.chosen).walks:
        warnings.warn(
            f"The {condition} walker keeps walking in {STAYS_UP:.0%} of its episodes at no speed from {speeds[0]:g} to "
            f"{speeds[-1]:g} m/s. It is asked for {chosen.speed_m_s:g} m/s, at which it stays up best: in "
            f"{chosen.upright:.0%} of them, and for {chosen.seconds_upright:.1f} s on average.",
            stacklevel=1,
        )
    task = replace(setup.config.task, speed=(chosen.speed_m_s,))
    return replace(trained, setup=setup.with_config(task=task)), search


def _walk(trained: Trained, condition: str, threads: int, speeds: Sequence[float]) -> list[Tried]:
    """On the stream, the patients and the engine that choose checkpoints, so that nothing of the evaluation is seen."""
    config, seconds, count = trained.setup.config, SETTLING_S + MEASURED_S, len(speeds) * EPISODES
    options = {"unseen": False, "measured": False, "threads": threads}
    env = trained.make_env(condition, count, (SELECTION, config.seed), seconds, **options)
    env.episodes.demands.hold(np.repeat(speeds, EPISODES))
    groups = np.arange(count).reshape(len(speeds), EPISODES)
    for ids in groups:  # the same episodes at every speed
        env.episodes.begun[...] = 0
        env.reset(ids)
    physics, mass, period = env.bodies.physics, env.bodies.masses(), env.task.period("walker")
    upright, (lasted, joules, start) = np.ones(count, bool), np.zeros((3, count))
    settling, measured = (round(each / period) for each in (SETTLING_S, MEASURED_S))
    for step in range(settling + measured):
        if step == settling:
            start = physics.qpos[:, 0].copy()
        env.advance()
        while env.tick % env.task.periods["walker"]:
            env.advance()
        upright &= ~env.failed
        lasted += period * upright
        if not upright.any():
            break
        if step >= settling:
            joules += period * metabolic_power(physics.muscles, mass, config.walker.energy) / mass
    metres = physics.qpos[:, 0] - start

    def tried(speed: float, ids: np.ndarray) -> Tried:
        shares, ended = (float(upright[ids].mean()), float(lasted[ids].mean())), ids[upright[ids]]
        if not len(ended) or (walked := float(metres[ended].mean() / (measured * period))) <= SLOWEST_M_S:
            return Tried(speed, *shares, None, None)
        return Tried(speed, *shares, walked, float(joules[ended].sum() / metres[ended].sum()))

    return list(map(tried, speeds, groups))
