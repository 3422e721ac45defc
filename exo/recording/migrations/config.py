"""A stored `config.toml`."""

from pathlib import Path

from exo.config import Config
from exo.config.settings import changed, from_toml
from exo.files import read_toml


def read_config(path: Path) -> Config:
    """A run's `config.toml`."""
    config = from_toml(Config(), path)
    if "action_scale" not in read_toml(path).get("exo", {}):  # it was then the torque limit
        config = changed(config, {"exo.action_scale": config.exo.max_torque})
    return config
