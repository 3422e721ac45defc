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


def knee_bends_going_forward(time: np.ndarray, angles: dict[str, np.ndarray], side: str) -> float:
    """The correlation of the knee's angle with the hip's speed: near 1 in gait, -1 backwards, and 0 in a squat."""
    hip, knee = angles.get(f"hip_flexion_{side}"), angles.get(f"knee_angle_{side}")
    if hip is None or knee is None or min(np.ptp(hip), np.ptp(knee)) < np.radians(15):
        return 0.0
    speed, bend = (values - values.mean() for values in (np.gradient(hip, time), knee))
    return float(speed @ bend / (np.linalg.norm(speed) * np.linalg.norm(bend) + 1e-9))


def legs_step_together(time: np.ndarray, angles: dict[str, np.ndarray]) -> bool:
    """Whether they move as in gait, but both at once."""
    hips = [angles[name] for name in ("hip_flexion_r", "hip_flexion_l") if np.ptp(angles.get(name, 0)) > 0.1]
    walking = max(knee_bends_going_forward(time, angles, side) for side in "rl") > 0.45
    return bool(walking and len(hips) == 2 and np.corrcoef(hips)[0, 1] > 0.5)
