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
    env = WalkingEnv(setup.task(name), count, seed, threads)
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
    """Training's tasks on its engine, with no noise in the actions. A clinic's patients are the validation set."""
    setup = setup.with_config(evaluation=EvaluationConfig(patients="validation"))
    unseen = bool(setup.model.clinic)
    return walking_env(setup, name, policies, count, stream, seconds, measured=False, unseen=unseen, varied=True)


def mean_rewards(env: WalkingEnv, seconds: float, agent: str = "walker") -> np.ndarray:
    """Each body's, with no learners. A body earns nothing after a fall."""
    alive, total, period = np.ones(env.count, bool), np.zeros(env.count), env.task.periods["walker"]
    for _ in range(steps := max(1, env.task.ticks(seconds) // period)):
        env.advance()
        while env.tick % period:
            env.advance()
        alive &= ~env.failed
        total += env.rewards[agent]["total"] * alive
    return total / steps
