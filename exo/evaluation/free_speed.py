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
from exo.analysis.episode_figures import SLOWEST_M_S
from exo.config.task import FASTEST_M_S
from exo.envs.demands import SPEEDS_M_S, free_speeds
from exo.evaluation.room import settling_s
from exo.evaluation.tally import tally
from exo.evaluation.trained import Trained
from exo.setup.setup import SELECTION

EPISODES = 16
"""The number of episodes at each speed."""
MEASURED_S = 8.0
"""How long each is measured for, once it has settled."""
FIRST_M_S = 0.3
APART_M_S = 0.1


def at_own_speed(trained: Trained, condition: str, threads: int) -> tuple[Trained, Search | None]:
    """Return the policies with a free speed replaced by this condition's cheapest, and the search that found it.

    If the speed is not free, they are returned as they are, with None.
    """
    setup = trained.setup
    if not setup.config.task.free:
        return trained, None
    size = setup.model.body.size
    fastest_m_s = min(FASTEST_M_S, max(SPEEDS_M_S[1] * size.time, free_speeds(size, setup.model.usual_speed_m_s)[1]))
    speeds = np.arange(FIRST_M_S, fastest_m_s + APART_M_S / 2, APART_M_S).round(2).tolist()
    search = cheapest(speeds, partial(_try_speeds, trained, condition, threads))
    chosen = search.chosen
    if not chosen.walks:
        warnings.warn(
            f"The {condition} walker keeps walking in {STAYS_UP:.0%} of its episodes at no speed from {speeds[0]:g} to "
            f"{speeds[-1]:g} m/s. It is asked for {chosen.speed_m_s:g} m/s, at which it stays up best: in "
            f"{chosen.upright:.0%} of them, and for {chosen.seconds_upright:.1f} s on average.",
            stacklevel=1,
        )
    task = replace(setup.config.task, speed=(chosen.speed_m_s,))
    return replace(trained, setup=setup.with_config(task=task)), search


def _try_speeds(trained: Trained, condition: str, threads: int, speeds: Sequence[float]) -> list[Tried]:
    """Walk the same episodes at each speed, all in one batch, and return how each speed went.

    The random stream, the patients and the engine are those that choose checkpoints, so no test episode is seen.
    """
    config, count = trained.setup.config, len(speeds) * EPISODES
    unmeasured_s = settling_s(trained.setup, max(speeds))
    stream, seconds = (SELECTION, config.seed), unmeasured_s + MEASURED_S
    env = trained.make_env(condition, count, stream, seconds, unseen=False, measured=False, threads=threads)
    env.episodes.demands.hold(np.repeat(speeds, EPISODES))
    bodies_by_speed = np.arange(count).reshape(len(speeds), EPISODES)
    env.repeat_episodes(list(bodies_by_speed))
    walked = tally(env, seconds, (unmeasured_s, seconds))

    results = []
    for speed, ids in zip(speeds, bodies_by_speed, strict=True):
        finished = ids[walked.upright[ids]]
        walked_m_s = float(walked.speed_m_s[finished].mean()) if len(finished) else 0.0
        staying_up = float(walked.upright[ids].mean()), float(walked.seconds_upright[ids].mean())
        if walked_m_s > SLOWEST_M_S:
            results.append(
                Tried(speed, *staying_up, walked_m_s, float(walked.gross_w_kg[finished].mean() / walked_m_s))
            )
        else:
            results.append(Tried(speed, *staying_up, None, None))
    return results
