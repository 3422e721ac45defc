"""A condition as it is judged: both agents act without noise, and only a fall or a failed course ends it."""

from dataclasses import replace
from typing import Any

from exo.envs.env import WalkingEnv
from exo.setup.controllers import fixed_controller
from exo.setup.external import ExternalPolicy
from exo.setup.policies import Policies
from exo.setup.setup import Setup


def walking_env(
    setup: Setup,
    condition: str,
    policies: Policies,
    count: int,
    stream: tuple,
    seconds: float,
    *,
    unseen: bool = True,
    varied: bool = False,
    measured: bool = True,
    walker_policy: str = "",
    spare_delay_s: float = 0.0,
    **options: Any,
) -> WalkingEnv:
    """Return an environment in which trained policies walk a condition by themselves.

    Args:
        setup: The run's settings, model and device.
        condition: The one to walk.
        policies: Its walker, and its exo agent unless the settings name another controller.
        count: The number of bodies.
        stream: The random stream that draws the episodes.
        seconds: How long an episode is planned for, which times its push and its changes of speed.
        unseen: Whether a population's patients are ones that no training can have met.
        varied: Whether some episodes draw their own task, as in training.
        measured: Whether MuJoCo steps the bodies and measures their forces, as a recording needs.
        walker_policy: The name of a walker that was trained elsewhere, to walk in place of ours.
        spare_delay_s: How much later the caller may make the device's sensors.
        options: Further arguments of `WalkingEnv`.
    """
    task = replace(setup.task(condition, unseen).for_evaluation(seconds, varied), spare_delay_s=spare_delay_s)
    env = WalkingEnv(task, count, stream, measured=measured, **options)
    env.endless = True
    if walker_policy:
        env.policies["walker"] = ExternalPolicy(walker_policy, "walker", env)
    else:
        env.policies["walker"] = policies.actor("walker", env)
    if task.motorised:
        env.policies["exo"] = fixed_controller(setup.config, condition, env) or policies.actor("exo", env)
    return env
