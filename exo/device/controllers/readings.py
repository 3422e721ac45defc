"""The exo agent's inputs as users see them: by name, and in degrees and Nm.

The network sees an observation, which is a row of scaled numbers in radians. Written controllers, the safety guard and
the exports use this file to find each reading in that row. An observation holds a few *history frames* of the sensors:
frame 0 has the newest readings, and `frame1.NAME` and so on are older ones.
"""

import math
from typing import NamedTuple

import numpy as np

from exo.agents import AgentSpec
from exo.errors import unknown

DEGREE = math.pi / 180
"""One degree, in radians."""


class ReadingKind(NamedTuple):
    """What all the readings of one kind have in common."""

    unit: str
    """The unit that users see."""
    unit_in_si: float
    """The size of that unit, in SI units and radians."""
    meaning: str
    """The description that an export gives."""


KINDS = {
    "angle": ReadingKind("deg", DEGREE, "encoder angle; flexion and dorsiflexion are positive"),
    "speed": ReadingKind("deg/s", DEGREE, "encoder speed"),
    "up": ReadingKind("1", 1.0, "the unit vector against gravity, in its segment's frame: x forward, y left"),
    "gyroscope": ReadingKind(
        "deg/s", DEGREE, "its segment's spin about its own forward (roll), left (pitch) or up (yaw) axis"
    ),
    "contact": ReadingKind("1", 1.0, "foot switch: 1 on the floor, and 0 off it"),
    "moment": ReadingKind("Nm", 1.0, "the joint's net moment: that of muscles, passive tissue and devices together"),
    "emg": ReadingKind("1", 1.0, "the activation of a muscle or a group, from 0 to 1"),
    "last_command": ReadingKind("Nm", 1.0, "the previous command; 0 at the start"),
}
"""The kinds of reading that a device gives."""
USER_TERM = ReadingKind("", 1.0, "an observation term of your own")
"""The kind of any input that a user has added to the observation."""
NOT_READINGS = ("constant", "fitted", "design")
"""The observation terms that no sensor measures: a constant 1, and those that say which hardware a body has."""


class Sensor(NamedTuple):
    """One reading, in one history frame, and where the observation holds it."""

    name: str
    """Its name for users, such as `angle.knee_angle_l`, or `frame1.angle.knee_angle_l` for an older reading."""
    unit: str
    """The unit that users see, such as `deg`."""
    meaning: str
    """The description that an export gives."""
    frame: int
    """The number of its history frame, which is 0 for the newest."""
    column: int
    """Its column in the observation."""
    scale: float
    """What the observation holds for a reading of one `unit`."""

    @property
    def reading(self) -> str:
        """Return the name of the same reading in the newest frame."""
        return self.name.removeprefix(f"frame{self.frame}.")


def sensors_of(spec: AgentSpec) -> list[Sensor]:
    """Return a `Sensor` for each of the exo agent's inputs that is a reading, in the order of the observation."""
    sensors = []
    for column, name in enumerate(spec.inputs):
        *prefixes, term, _ = name.split(".")  # frameN.TERM.LABEL for a device's sensor, or else TERM.LABEL
        if term in NOT_READINGS:
            continue
        frame = 0
        kind = USER_TERM
        if prefixes:
            frame = int(prefixes[0].removeprefix("frame"))
            kind = KINDS.get(term.rpartition("_")[2], USER_TERM)  # the kind of shank_up is up
        elif term == "last_command":
            kind = KINDS[term]
        scale = float(spec.scales[column]) * kind.unit_in_si
        sensors.append(Sensor(name.removeprefix("frame0."), kind.unit, kind.meaning, frame, column, scale))
    return sensors


class Readings(dict[str, np.ndarray]):
    """Readings by name, each of shape (body,). Asking for an unknown name raises an `ExoError` that suggests others."""

    def __missing__(self, name: str) -> np.ndarray:
        raise unknown("sensor", name, self)
