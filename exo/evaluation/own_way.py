"""Choose the course on which a condition is judged: the first way of taking the stairs that it can manage.

With `task.pattern free`, training draws all three ways. Each condition then tries them in a person's order, step over
step first, on the seeds that choose checkpoints. It keeps to the first that it completes in 90% of 32 episodes, or else
to the one on which it gets furthest.
"""

from dataclasses import replace

import numpy as np

from exo.analysis.cheapest import STAYS_UP
from exo.evaluation.trained import Trained
from exo.motion.reference import Course, Reference
from exo.setup.setup import SELECTION

EPISODES = 32
"""The number of episodes on each course."""


def on_own_course(trained: Trained, condition: str, threads: int) -> Trained:
    """Return the policies with a reference that has one course, this condition's own. A walk stays as it is."""
    reference = trained.setup.reference
    if len(reference.courses) < 2:
        return trained
    candidates = [_on(trained, course) for course in reference.courses[: reference.own_courses]]
    if len(candidates) == 1:
        return candidates[0]
    outcomes = []
    for candidate in candidates:
        outcomes.append(_try(candidate, condition, threads))
        if outcomes[-1][0] >= STAYS_UP:
            return candidate
    return candidates[outcomes.index(max(outcomes))]


def _on(trained: Trained, course: Course) -> Trained:
    return replace(trained, setup=replace(trained.setup, reference=Reference.of_courses([course])))


def _try(trained: Trained, condition: str, threads: int) -> tuple[float, float]:
    """Return the share of the episodes that complete a course, and the mean share of it that they get through."""
    seconds, stream = trained.setup.judged_s, (SELECTION, trained.setup.config.seed)
    env = trained.make_env(condition, EPISODES, stream, seconds, unseen=False, measured=False, threads=threads)
    steps = env.task.ticks(seconds) // env.task.periods["walker"]
    upright, steps_upright = np.ones(EPISODES, bool), 0
    for _ in range(steps):
        env.advance_walker()
        upright &= ~env.failed
        steps_upright += int(upright.sum())
        if not upright.any():
            break
    return float(upright.mean()), steps_upright / (steps * EPISODES)
