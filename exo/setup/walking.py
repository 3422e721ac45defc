"""A condition as it is judged: both agents act without noise, and only a fall ends an episode."""

from typing import Any

from exo.envs.env import WalkingEnv
from exo.setup.controllers import fixed_controller
from exo.setup.external import ExternalPolicy
from exo.setup.policies import Policies
from exo.setup.setup import Setup


def walking_env(
    setup: Setup, condition: str, policies: Policies, count: int, stream: tuple, seconds: float, **options: Any
) -> WalkingEnv:
    """`options` are `unseen`, `varied` as in training, an external `walker_policy`, and the env's."""
    task = setup.task(condition, options.pop("unseen", True)).for_evaluation(seconds, options.pop("varied", False))
    external = options.pop("walker_policy", "")
    env = WalkingEnv(task, count, stream, measured=options.pop("measured", True), **options)
    env.policies["walker"] = ExternalPolicy(external, "walker", env) if external else policies.actor("walker", env)
    env.endless = True
    if task.motorised:
        env.policies["exo"] = fixed_controller(setup.config, condition, env) or policies.actor("exo", env)
    return env
