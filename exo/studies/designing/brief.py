"""A design brief: the person, the device to start from, what may vary in it, and the limits. See docs/design.md."""

import math
import re
from collections.abc import Mapping
from dataclasses import MISSING, dataclass
from pathlib import Path
from typing import Any

from exo.config.changes import as_changes
from exo.config.drive import Drive
from exo.config.settings import Settings, built, dotted, number
from exo.config.tables import is_device_file
from exo.device.parts import COORDINATES
from exo.errors import ExoError, check_range, reworded, unknown
from exo.files import check_format, read_toml
from exo.recording.config import LISTS_AS_TABLES

FORMAT = 1
KEYS = ("description", "model", "device", "vary", "limits", "settings", "actuator")
VARIABLE = {
    "motor": ("actuator", "side", "torque", "drive.gear_ratio", "drive.voltage"),
    "spring": ("stiffness", "rest", "resists", "engaged"),
    "damper": ("damping", "resists", "engaged"),
    "strap": ("stiffness", "damping"),
}
"""The keys of each kind of part that may vary. A mass may not, since it follows from the others."""
NO_MOTOR = "none"
"""The choice of `actuator` that leaves a joint without a motor."""


@dataclass(frozen=True, kw_only=True)
class Limits(Settings):
    """What a design must keep within."""

    mass_kg: float | None = number(None, 0.01, 50, unit="kg")
    """The most that all of it may weigh, with its battery. Unset, there is no limit."""
    heat_percent: float = number(100.0, 1, 1000, unit="per cent of the continuous rating")
    """The most mean heat in any motor."""
    battery_hours: float = number(1.0, 0.01, 1000, unit="hours")
    """How long its battery must last, at this walk."""

    @property
    def most_kg(self) -> float:
        """The limit on mass, which is infinite if there is none."""
        return self.mass_kg or math.inf


@dataclass(frozen=True, kw_only=True)
class Actuator(Settings):
    """An actuator of the user's own, in the catalogue's form."""

    mass: float = number(MISSING, 0.001, 50, unit="kg")
    friction: float = number(0.0, 0, 20, unit="Nm")
    drive: Drive


@dataclass(frozen=True)
class Variable:
    """One key of the device's file that may vary: among some `choices`, or else from `low` to `high`."""

    key: str
    choices: tuple[Any, ...] = ()
    low: float = 0.0
    high: float = 0.0

    @property
    def extremes(self) -> tuple[Any, ...]:
        """Every choice, or both ends of the range."""
        return self.choices or (self.low, self.high)


@dataclass(frozen=True)
class Brief:
    """A brief's file, once it has been checked."""

    settings: dict[str, Any]
    """The settings of training that it gives, by dotted name. The model and the device are among them."""
    variables: tuple[Variable, ...]
    limits: Limits
    actuators: dict[str, dict[str, Any]]
    """The tables of its own actuators, by name."""

    @classmethod
    def load(cls, path: Path) -> "Brief":
        """Read a brief. The files that it names are found from its own folder."""
        table = read_toml(path)
        check_format(path, table.pop("format", FORMAT), FORMAT)
        with reworded(ExoError, str(path)):
            for key, value in table.items():
                if key not in KEYS:
                    raise unknown("key of a brief:", key, KEYS)
                is_text = key in ("description", "model", "device")
                if not isinstance(value, str if is_text else dict):
                    raise ExoError(f"{key} is {value!r}, but must be {'text' if is_text else 'a table'}.")
            limits = built(Limits, table.get("limits", {}), "limits.")
            for name, actuator in table.get("actuator", {}).items():
                built(Actuator, actuator, f"actuator.{name}.").drive.check_physics()
            return cls(_settings(table, path.parent), _variables(table), limits, table.get("actuator", {}))


def parts_of(key: str) -> tuple[str, str]:
    """Return the kind of part that a key of `[vary]` names, and which part it is, or "" for all."""
    match = re.fullmatch(rf"(\w+)\.(?:({'|'.join(COORDINATES)}|\d+)\.)?(.+)", key)
    if not match or match[3] not in VARIABLE.get(match[1], ()):
        valid = "; ".join(f"{kind}.JOINT. with {', '.join(keys)}" for kind, keys in VARIABLE.items())
        raise ExoError(f"vary has {key}, which cannot vary. Valid: {valid}. JOINT is one of {', '.join(COORDINATES)}.")
    return match[1], match[2] or ""


def _settings(table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    if "model" not in table:
        raise ExoError('It names no model. Say who wears the device, such as model = "crippled_hip".')
    settings = as_changes(table.get("settings", {}), lambda name, _: name in LISTS_AS_TABLES)
    settings["model"] = table["model"]
    files = ["reference", "start", *(["model"] if Path(table["model"]).suffix else [])]
    if "device" in table:
        settings["exo.device"] = table["device"]
        files += ["exo.device"] if is_device_file(table["device"]) else []
    for name in files:
        if isinstance(settings.get(name), str):
            settings[name] = str(folder / Path(settings[name]).expanduser())
    return settings


def _variables(table: Mapping[str, Any]) -> tuple[Variable, ...]:
    entries = dotted(table.get("vary", {}), lambda _, value: not value or bool({"low", "high"} & value.keys()))
    if not entries:
        raise ExoError("Nothing varies. Add a [vary] table, such as motor.drive.gear_ratio = { low = 6, high = 30 }.")
    variables = []
    for key, value in entries.items():
        parts_of(key)
        if isinstance(value, list) and value and all(isinstance(choice, str | int | float) for choice in value):
            variables.append(Variable(key, tuple(dict.fromkeys(value))))
        elif isinstance(value, dict) and value.keys() == {"low", "high"}:
            for end, figure in value.items():
                check_range(f"vary.{key}.{end}", figure, -1e6, 1e6)
            if value["low"] >= value["high"]:
                raise ExoError(f"vary.{key} is from {value['low']:g} to {value['high']:g}, but low must be below high.")
            variables.append(Variable(key, low=float(value["low"]), high=float(value["high"])))
        else:
            raise ExoError(f"vary.{key} is {value!r}, but must be a list of choices, or {{ low = 6, high = 30 }}.")
    return tuple(variables)
