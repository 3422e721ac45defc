"""The exo agent's inputs as users meet them: by name, in degrees and Nm."""

import math
from typing import NamedTuple

import numpy as np

from exo.agents import AgentSpec
from exo.errors import unknown

DEGREE = math.pi / 180
KINDS = {
    "angle": ("deg", DEGREE, "encoder angle; flexion and dorsiflexion are positive"),
    "speed": ("deg/s", DEGREE, "encoder speed"),
    "up": ("1", 1.0, "the unit vector against gravity, in its segment's frame: x forward, y left"),
    "gyroscope": ("deg/s", DEGREE, "its segment's spin about its own forward (roll), left (pitch) or up (yaw) axis"),
    "contact": ("1", 1.0, "foot switch: 1 on the floor, and 0 off it"),
    "last_command": ("Nm", 1.0, "the previous command; 0 at the start"),
}


class Sensor(NamedTuple):
    name: str
    unit: str
    meaning: str
    frame: int
    """0 for the newest reading."""
    column: int
    scale: float
    """What the observation's column holds for each unit."""

    @property
    def reading(self) -> str:
        """The name of its newest frame."""
        return self.name.partition(".")[2] if self.frame else self.name


def sensors_of(spec: AgentSpec) -> list[Sensor]:
    sensors = []
    for column, name in enumerate(spec.inputs):
        *frame, kind, _ = name.split(".")
        if kind not in ("constant", "fitted"):
            known = kind.rpartition("_")[2] if frame else kind if kind == "last_command" else ""
            unit, size, meaning = KINDS.get(known, ("", 1.0, "an observation term of your own"))
            number = int(frame[0].removeprefix("frame")) if frame else 0
            scale = float(spec.scales[column]) * size
            sensors.append(Sensor(name.removeprefix("frame0."), unit, meaning, number, column, scale))
    return sensors


class Readings(dict[str, np.ndarray]):
    def __missing__(self, name: str) -> np.ndarray:
        raise unknown("sensor", name, self)
