"""What `gymnasium.make` and `make_vec` call. Keywords are settings of `Config`, such as `exo={"frequency": 100}`."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from exo.agents import Arrays
from exo.analysis.verdict import practice_in_words
from exo.config import Config
from exo.config.settings import changed
from exo.envs.env import WalkingEnv
from exo.envs.gymnasium import BatchEnv, SingleEnv
from exo.envs.task import Task
from exo.errors import ExoError, check_range, import_extra, unknown
from exo.evaluation.play.player import scene_of
from exo.evaluation.practice import THIS_DEVICE
from exo.evaluation.trained import Trained, open_trained
from exo.setup.setup import TRAINING, Setup
from exo.viz.scene.picture import Instant, weaker_side_view

if TYPE_CHECKING:
    from exo.envs.sb3 import SB3VecEnv

FRAME_PIXELS = 480


def make_walker_batch(num_envs: int = 1, render_mode: str | None = None, **settings: Any) -> BatchEnv:
    """The action moves the walker, which wears no device."""
    setup = Setup.resolve(changed(Config(reward="default"), settings))
    return _batch(setup, setup.task("unassisted"), num_envs, render_mode)


def make_assist_batch(num_envs: int = 1, render_mode: str | None = None, **settings: Any) -> BatchEnv:
    """The action is the device's torques. The walker is the bundled one for this patient, with the motors off."""
    setup = Setup.resolve(changed(Config(model="crippled_knee", reward="default"), settings))
    if not setup.device.motors:
        raise ExoError(f"The device {setup.config.exo.device} has no motor for an action to command.")
    agent = replace(setup.config.exo, action_scale=setup.device.max_torque)  # so that [-1, 1] spans the limit
    changes = {name: getattr(setup.config, name) for name in ("reward", "f0", "model_changes")} | {"controller": "zero"}
    trained = open_trained(None, setup.config.model, changes)
    policies = trained.policies["zero_torque"]
    _warn_if_unpractised(trained, setup)
    walker = replace(setup.config.walker, knows_exam=policies.settings.get("walker.knows_exam", False))
    batch = _batch(setup, replace(setup.task("assisted"), agent=agent, walker=walker), num_envs, render_mode)
    batch.simulation.policies["walker"] = policies.actor("walker", batch.simulation)
    return batch


def _warn_if_unpractised(trained: Trained, asked: Setup) -> None:
    """The walker practised with the motors off, so of a device it has met only the masses."""
    lacking = list(trained.unpractised.get("zero_torque", ()))
    if trained.setup.device.masses != asked.device.masses:
        lacking.append(THIS_DEVICE)
    if lacking:
        warnings.warn(practice_in_words(lacking), stacklevel=1)


def make_walker(**settings: Any) -> SingleEnv:
    return SingleEnv(make_walker_batch(1, **settings))


def make_assist(**settings: Any) -> SingleEnv:
    return SingleEnv(make_assist_batch(1, **settings))


for _make in (make_walker, make_assist):
    vars(_make)["metadata"] = {"render_modes": ["rgb_array"]}  # from it, Gymnasium offers rgb_array_list and human


def make_sb3_env(name: str, num_envs: int = 256, **settings: Any) -> "SB3VecEnv":
    """`exo/Walker-v1`, or another of ours, as one batched simulator for Stable-Baselines3."""
    if name not in (names := [each for each in gymnasium.registry if each.startswith("exo/")]):
        raise unknown("environment", name, names)
    return import_extra("exo.envs.sb3", "sb3").SB3VecEnv(gymnasium.make_vec(name, num_envs, **settings))


def _batch(setup: Setup, task: Task, count: int, render_mode: str | None) -> BatchEnv:
    check_range("num_envs", count, 1, 65536)
    if render_mode not in (None, "rgb_array"):
        raise unknown("render_mode", render_mode, ["rgb_array"])
    env = WalkingEnv(task, count, (TRAINING,), setup.config.cores)
    return BatchEnv(env, "exo" if task.device else "walker", _painter(setup, task) if render_mode else None)


def _painter(setup: Setup, task: Task) -> Callable[[Arrays], np.ndarray]:
    scene, view = scene_of(task), weaker_side_view(task.body, setup.model.knobs["f0"])
    return lambda pose: np.array(scene.draw(Instant(**pose), FRAME_PIXELS, FRAME_PIXELS, view))
