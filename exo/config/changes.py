"""Changes to settings as a study or a search space names them: `ppo.lr`, and also `f0.soleus_l`."""

from collections.abc import Callable, Mapping
from typing import Any

from exo.config.run import Config, parse_pairs
from exo.config.settings import changed, dotted

PAIRED = ("f0", "reward_weights", "controller_parameters")
"""Settings that hold NAME=NUMBER pairs, each of which can be changed alone."""


def as_changes(table: Mapping[str, Any], whole: Callable[[str, Mapping], bool] = lambda *_: False) -> dict[str, Any]:
    return {name.replace("-", "_"): value for name, value in dotted(table, whole).items()}


def varied(config: Config, changes: Mapping[str, Any]) -> Config:
    pairs = {name: value for name, value in changes.items() if "." in name and name.partition(".")[0] in PAIRED}
    config = changed(config, {name: value for name, value in changes.items() if name not in pairs})
    for name, value in pairs.items():
        setting, _, key = name.partition(".")
        merged = parse_pairs(setting, getattr(config, setting)) | parse_pairs(setting, [f"{key}={value}"])
        config = changed(config, {setting: merged})
    return config


def shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return " ".join(map(shown, value))
    return f"{value:g}" if isinstance(value, float) else str(value)
