"""The environment that a stage trains in, and the score that its checkpoints are chosen by."""

import numpy as np

from exo.config import EvaluationConfig
from exo.envs.env import WalkingEnv
from exo.setup.controllers import fixed_controller
from exo.setup.policies import Policies
from exo.setup.setup import Setup
from exo.setup.walking import walking_env


def training_env(
    setup: Setup, name: str, start: Policies | None, seed: tuple[int, ...], count: int, threads: int
) -> WalkingEnv:
    """Return the environment in which a condition trains. An agent that does not learn already acts in it.

    Args:
        setup: The run's settings, model and device.
        name: The condition.
        start: The walker that the stage starts from, or None for random weights.
        seed: The random stream that draws the episodes.
        count: The number of bodies.
        threads: The cores that the physics may use.
    """
    env = WalkingEnv(setup.task(name), count, seed, threads)
    if start and env.task.from_standing:
        env.episodes.shorten(setup.config.curriculum.short_episodes)
    env.episodes.stagger()
    env.from_scratch = start is None
    if controller := fixed_controller(setup.config, name, env):
        env.policies["exo"] = controller
    elif env.task.motorised:
        env.guard_learner()
    if setup.config.frozen_walker and start:
        env.policies["walker"] = start.actor("walker", env)
    return env


def scoring_env(setup: Setup, name: str, policies: Policies, count: int, stream: tuple, seconds: float) -> WalkingEnv:
    """Return an environment with training's tasks and engine, in which the policies act with no noise.

    A clinic's patients are those of its validation set. The arguments are those of `walking_env`.
    """
    setup = setup.with_config(evaluation=EvaluationConfig(patients="validation"))
    unseen = setup.model.draws_exams
    return walking_env(setup, name, policies, count, stream, seconds, measured=False, unseen=unseen, varied=True)


def mean_rewards(env: WalkingEnv, seconds: float, agent: str = "walker") -> np.ndarray:
    """Walk for this long, and return an agent's mean reward in each body. A body earns nothing after a fall."""
    period = env.task.periods["walker"]
    steps = max(1, env.task.ticks(seconds) // period)
    upright, total = np.ones(env.count, bool), np.zeros(env.count)
    for _ in range(steps):
        env.advance_walker()
        upright &= ~env.failed
        total += env.rewards[agent]["total"] * upright
    return total / steps
