"""A motion as it was read from a file, in our names, signs and units, before it is fitted to any body."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Motion:
    """Coordinates carry OpenSim's names. Knee flexion, hip flexion and dorsiflexion are positive."""

    time: np.ndarray
    """Seconds, increasing."""
    angles: dict[str, np.ndarray]
    """Radians for each coordinate that the file has, such as `knee_angle_r`. The pelvis is `pelvis_tilt`,
    `pelvis_list` and `pelvis_rotation`, in OpenSim's order and signs."""
    position: np.ndarray | None = None
    """The pelvis in metres, a row a frame: forward, left, up. None if the file does not say."""
    one_cycle: bool = False
    """The file spans exactly one gait cycle, as a table over 0 to 100% does."""
    notes: tuple[str, ...] = ()
    """What the reader decided, for the user to check. Those that start with `Warning:` could be wrong."""
    leg_length: float = 0.0
    """Metres from hip to knee to ankle of whoever moved, or 0 if the file does not say."""
    clearance: np.ndarray | None = None
    """Metres from the floor to the lower foot in each frame, if the file holds a skeleton."""


def stack(coordinates: dict[str, np.ndarray], names: Iterable[str]) -> np.ndarray:
    """A column for each name, which is 0 if there is no such coordinate."""
    zeros = np.zeros_like(next(iter(coordinates.values())), float)
    return np.column_stack([coordinates.get(name, zeros) for name in names])
