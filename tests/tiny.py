"""Runs and environments small enough for tests. They imitate, on the rigid body, unless `reward` is changed."""

import exo
from exo.config.settings import changed
from exo.config.tables import device_table
from exo.device.device import Device
from exo.envs.env import WalkingEnv
from exo.evaluation.trained import open_trained
from exo.setup.setup import Setup

TINY = {
    "model": "crippled_knee",
    "reward": "default",
    "samples": 384,
    "threads": 1,
    "ppo.bodies": 16,
    "ppo.horizon": 8,
    "ppo.batch_size": 64,
    "walker.episode_seconds": 0.5,
    "evaluation.episodes": 2,
    "evaluation.seconds": 0.5,
}


def tiny(changes=None):
    return changed(exo.Config(), TINY | (changes or {}))


def flags(changes=None):
    return [
        word for name, value in (TINY | (changes or {})).items() for word in (f"--{name.replace('_', '-')}", str(value))
    ]


def worn(flags=None, **settings):
    """The device that these settings describe."""
    flags = flags or exo.ExoConfig(**settings)
    return Device.of(device_table(flags.device), flags)


def world(changes=None, condition="healthy", count=4, **options):
    """With no policies: the test acts."""
    config = changed(exo.Config(reward="default"), changes or {})
    return WalkingEnv(Setup.resolve(config).task(condition), count, (0, 0), **options)


def walking(changes=None, model="benjasim", condition="healthy", count=4, **options):
    """With the bundled policies acting."""
    return open_trained(None, model, {"reward": "default"} | (changes or {})).make_env(
        condition, count, (2, 0), **options
    )
