"""What `gymnasium.make` and `make_vec` call. Keywords are settings of `Config`, such as `exo={"frequency": 100}`."""

from dataclasses import replace
from typing import Any

from exo.config import Config
from exo.envs.gym import BatchEnv, SingleEnv
from exo.envs.world import World
from exo.experiment.setup import TRAINING, Setup
from exo.experiment.trained import open_trained
from exo.settings import changed


def make_walker_batch(num_envs: int = 1, render_mode: None = None, **settings: Any) -> BatchEnv:
    """The action moves the walker, which wears no device."""
    setup = _resolve(settings, render_mode)
    return BatchEnv(World(setup.task("unassisted"), num_envs, (TRAINING,), setup.config.cores), "walker")


def make_assist_batch(num_envs: int = 1, render_mode: None = None, **settings: Any) -> BatchEnv:
    """The action is the device's torques. The walker is the bundled one that has adapted to wearing it, motors off."""
    setup = _resolve({"model": "crippled_knee"} | settings, render_mode)
    device = replace(setup.config.exo, action_scale=setup.config.exo.max_torque)  # so that [-1, 1] spans the limit
    world = World(replace(setup.task("assisted"), device=device), num_envs, (TRAINING,), setup.config.cores)
    policies = open_trained(None, setup.config.model, {"controller": "zero"}).policies["zero_torque"]
    world.scripts["walker"] = policies.script("walker", world)
    return BatchEnv(world, "exo")


def make_walker(**settings: Any) -> SingleEnv:
    return SingleEnv(lambda count: make_walker_batch(count, **settings))


def make_assist(**settings: Any) -> SingleEnv:
    return SingleEnv(lambda count: make_assist_batch(count, **settings))


def _resolve(settings: dict[str, Any], render_mode: None) -> Setup:
    if render_mode is not None:
        raise TypeError("render_mode is not offered: python -m exo.play draws a walker.")
    return Setup.resolve(changed(Config(), settings))
