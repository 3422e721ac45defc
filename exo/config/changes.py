"""Changes to settings as a study or a search space names them: `ppo.lr`, and also `f0.soleus_l`."""

from collections.abc import Mapping
from typing import Any

from exo.config.run import Config, parse_pairs
from exo.config.settings import changed

PAIRED = ("f0", "reward_weights", "controller_parameters")
"""Settings that hold NAME=NUMBER pairs, each of which can be changed alone."""


def dotted(table: Mapping[str, Any], leaf: str = "", whole: tuple[str, ...] = ()) -> dict[str, Any]:
    """Nested tables by dotted names. A table that has the key `leaf`, or is named in `whole`, stays whole."""
    flat: dict[str, Any] = {}
    for name, value in table.items():
        if isinstance(value, Mapping) and leaf not in value and name not in whole:
            flat |= {f"{name}.{key}": item for key, item in dotted(value, leaf).items()}
        else:
            flat[name] = value
    return {name.replace("-", "_"): value for name, value in flat.items()}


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
