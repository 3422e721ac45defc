"""Runs and environments small enough for tests. A tiny run has the default recipe, and so the everyday body."""

from dataclasses import asdict

import exo
from exo.config import TaughtSchedule
from exo.config.layers import layered
from exo.config.recipes import load_recipe
from exo.config.settings import changed
from exo.config.tables import device_table
from exo.device.shorthand import with_flags
from exo.envs.env import WalkingEnv
from exo.evaluation.trained import open_trained
from exo.setup.resolve import resolve

TINY = {
    "model": "crippled_knee",
    "samples": 384,
    "threads": 1,
    "ppo.bodies": 16,
    "ppo.horizon": 8,
    "ppo.batch_size": 64,
    "walker.episode_seconds": 0.5,
    "evaluation.episodes": 2,
    "evaluation.seconds": 0.5,
}
RIGID = {"reward": "default", "body": "rigid"}
"""The settings under which the rigid body imitates one walk."""


def tiny(changes=None):
    return changed(exo.Config(), TINY | (changes or {}))


def whole(changes=None, recipe="walk"):
    """A recipe's settings under these changes, for a test that needs no model."""
    return layered(load_recipe(recipe), {}, changed(exo.Config(), changes or {}))


def steady_schedule(**changes):
    """A schedule that never changes, with no teacher."""
    steady = {
        "std": (0.2, 0.2),
        "lr_scale": (1, 1),
        "adaptive_lr": True,
        "teacher_weight": 0,
        "teaching": (0, 0.7),
        "rest_weight": 0,
    }
    return TaughtSchedule(**asdict(whole().schedule.healthy) | steady | changes)


def flags(changes=None):
    settings = TINY | (changes or {})
    return [word for name, value in settings.items() for word in (f"--{name.replace('_', '-')}", str(value))]


def worn(flags=None, **settings):
    """The device that these settings describe."""
    flags = flags or exo.ExoConfig(**settings)
    return with_flags(device_table(flags.device_name), flags)


def world(changes=None, condition="healthy", count=4, **options):
    """An environment as training has it, with no policies: the test acts. With `RIGID`, it imitates."""
    config = changed(exo.Config(), changes or {})
    return WalkingEnv(resolve(config).task(condition), count, (0, 0), **options)


def walking(changes=None, model="benjasim", condition="healthy", count=4, **options):
    """An environment as an evaluation has it, with the bundled policies acting. With `RIGID`, they imitate."""
    return open_trained(None, model, changes).make_env(condition, count, (2, 0), **options)
