"""A controller's parameters as a small TOML file, which `exo.optimise` writes and `--controller` reads."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from exo.config.settings import dotted
from exo.errors import ExoError
from exo.files import check_format, read_toml, write_toml

FORMAT = 1


@dataclass(frozen=True)
class ControllerParameters:
    controller: str
    parameters: Mapping[str, float]

    @property
    def pairs(self) -> tuple[str, ...]:
        """As `Config.controller_parameters` holds them."""
        return tuple(f"{name}={value!r}" for name, value in self.parameters.items())

    def save(self, path: Path, remark: str) -> None:
        tables = {"format": FORMAT, "controller": self.controller, "parameters": dict(self.parameters)}
        write_toml(path, tables, remark)

    @classmethod
    def load(cls, path: Path) -> "ControllerParameters":
        stored = read_toml(path)
        check_format(path, stored.pop("format", FORMAT), FORMAT)
        controller, table = stored.pop("controller", None), stored.pop("parameters", {})
        if stored or not isinstance(controller, str) or not isinstance(table, dict):
            raise ExoError(f'{path} must hold controller = "NAME" and a [parameters] table, and nothing else.')
        parameters = dotted(table)  # unquoted, knee_angle_l.gain is a table in a table
        for name, value in parameters.items():
            if isinstance(value, bool) or not isinstance(value, int | float):
                raise ExoError(f"{path}: {name} is {value!r}, but must be a number.")
        return cls(controller, parameters)
