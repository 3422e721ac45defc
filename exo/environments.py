"""What `gymnasium.make` and `make_vec` call. Keywords are settings of `Config`, such as `exo={"frequency": 100}`.

`exo/Walker-v1` and `exo/Assist-v1` have the default recipe. `exo/Imitate-v0` and `exo/ImitateAssist-v0` are the same
with the recipe `imitate` and the rigid body.
"""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn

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
from exo.evaluation.trained import Trained, open_trained
from exo.setup.practice import THIS_DEVICE
from exo.setup.resolve import resolve
from exo.setup.setup import TRAINING, Setup
from exo.viz.scene.picture import Instant, weaker_side_view

if TYPE_CHECKING:
    from exo.envs.sb3 import SB3VecEnv

FRAME_PIXELS = 480
MOST_ENVS = 65536


def make_walker_batch(num_envs: int = 1, render_mode: str | None = None, **settings: Any) -> BatchEnv:
    """Return a batch of bodies in which the action moves the walker, who wears no device."""
    setup = _resolve(settings)
    return _batch(setup, setup.task("unassisted"), num_envs, render_mode)


def make_assist_batch(num_envs: int = 1, render_mode: str | None = None, **settings: Any) -> BatchEnv:
    """Return a batch of bodies in which the action is the device's torques.

    The walker does not learn. It is the bundled one for this patient, as it was trained with the motors off.
    """
    setup = _resolve({"model": "crippled_knee"} | settings)
    config = setup.config
    if not setup.device.motors:
        raise ExoError(f"The device {config.exo.device} has no motor for an action to command.")
    if setup.device.control.power:
        raise ExoError("control.power scales a written controller, and an action here is the torque itself. Unset it.")
    of_patient = {"recipe": config.recipe, "f0": config.f0, "model_changes": config.model_changes}
    of_patient["task.activity"] = config.task.activity
    trained = open_trained(None, config.model, of_patient | {"body": settings.get("body"), "controller": "zero"})
    of_walker = trained.setup.config
    if of_walker.body != config.body:  # the walker knows no other
        setup = _resolve({"model": "crippled_knee"} | settings | {"recipe": of_walker.recipe, "body": of_walker.body})
        config = setup.config
    _warn_if_unpractised(trained, setup)
    policies = trained.policies["zero_torque"]
    task = replace(
        setup.task("assisted"),
        agent=replace(config.exo, action_scale=setup.device.max_torque),  # so that [-1, 1] spans the limit
        walker=replace(config.walker, knows_exam=policies.settings.get("walker.knows_exam", False)),
    )
    batch = _batch(setup, task, num_envs, render_mode)
    batch.simulation.policies["walker"] = policies.actor("walker", batch.simulation)
    return batch


def make_walker(**settings: Any) -> SingleEnv:
    """Return `make_walker_batch`'s task for one body."""
    return SingleEnv(make_walker_batch(1, **settings))


def make_assist(**settings: Any) -> SingleEnv:
    """Return `make_assist_batch`'s task for one body."""
    return SingleEnv(make_assist_batch(1, **settings))


for _make in (make_walker, make_assist):
    vars(_make)["metadata"] = {"render_modes": ["rgb_array"]}  # from it, Gymnasium offers rgb_array_list and human


def refuse_renamed(new_name: str, **_: Any) -> NoReturn:
    """Raise an `ExoError` that gives an environment's present name."""
    raise ExoError(f"This environment is now named {new_name}.")


def make_sb3_env(name: str, num_envs: int = 256, **settings: Any) -> "SB3VecEnv":
    """Return `exo/Walker-v1`, or another of ours, as one batched simulator for Stable-Baselines3."""
    ours = [registered for registered in gymnasium.registry if registered.startswith("exo/")]
    if name not in ours:
        raise unknown("environment", name, ours)
    return import_extra("exo.envs.sb3", "sb3").SB3VecEnv(gymnasium.make_vec(name, num_envs, **settings))


def _resolve(settings: dict[str, Any]) -> Setup:
    if settings.get("reward") and settings.get("recipe") == "imitate":  # that is only the imitating tasks' own default
        settings = settings | {"recipe": None}
    return resolve(changed(Config(), settings))


def _warn_if_unpractised(trained: Trained, asked: Setup) -> None:
    """Warn of what is new to the walker. It practised with the motors off, so it knows only a device's masses."""
    lacking = list(trained.unpractised.get("zero_torque", ()))
    if trained.setup.device.masses != asked.device.masses:
        lacking.append(THIS_DEVICE)
    if lacking:
        warnings.warn(practice_in_words(lacking), stacklevel=1)


def _batch(setup: Setup, task: Task, count: int, render_mode: str | None) -> BatchEnv:
    check_range("num_envs", count, 1, MOST_ENVS)
    if render_mode not in (None, "rgb_array"):
        raise unknown("render_mode", render_mode, ["rgb_array"])
    env = WalkingEnv(task, count, (TRAINING,), setup.config.cores)
    return BatchEnv(env, "exo" if task.device else "walker", _painter(setup, task) if render_mode else None)


def _painter(setup: Setup, task: Task) -> Callable[[Arrays], np.ndarray]:
    """Return a function that draws one pose as an image, from the patient's weaker side."""
    scene, view = scene_of(task), weaker_side_view(task.body, setup.model.knobs["f0"])
    return lambda pose: np.array(scene.draw(Instant(**pose), FRAME_PIXELS, FRAME_PIXELS, view))
