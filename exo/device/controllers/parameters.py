"""The small TOML file that holds a controller's parameters. `exo.optimise` writes it, and `--controller` reads it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from exo.config.settings import dotted
from exo.errors import ExoError
from exo.files import check_format, read_toml, write_toml

FORMAT = 1
"""The version of the file's layout."""


@dataclass(frozen=True)
class ControllerParameters:
    """A controller's name, with values for its parameters."""

    controller: str
    """The controller, as `--controller` names it, such as `spline` or `mine.py:StanceSpring`."""
    parameters: Mapping[str, float]
    """The value of each parameter, by name."""

    @property
    def pairs(self) -> tuple[str, ...]:
        """Return the parameters as `NAME=VALUE` strings, which is how `--controller-parameters` takes them."""
        return tuple(f"{name}={value!r}" for name, value in self.parameters.items())

    def save(self, path: Path, remark: str) -> None:
        """Write the file, with `remark` as a comment at its top."""
        tables = {"format": FORMAT, "controller": self.controller, "parameters": dict(self.parameters)}
        write_toml(path, tables, remark)

    @classmethod
    def load(cls, path: Path) -> "ControllerParameters":
        """Read a file, and raise an `ExoError` if it holds anything but a controller's name and numbers."""
        tables = read_toml(path)
        check_format(path, tables.get("format", FORMAT), FORMAT)
        controller = tables.get("controller")
        table = tables.get("parameters", {})
        unknown_keys = tables.keys() - {"format", "controller", "parameters"}
        if unknown_keys or not isinstance(controller, str) or not isinstance(table, dict):
            raise ExoError(f'{path} must hold controller = "NAME" and a [parameters] table, and nothing else.')
        parameters = dotted(table)  # TOML reads an unquoted knee_angle_l.gain as a table within the table
        for name, value in parameters.items():
            if isinstance(value, bool) or not isinstance(value, int | float):
                raise ExoError(f"{path}: {name} is {value!r}, but must be a number.")
        return cls(controller, parameters)
