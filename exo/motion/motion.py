"""A motion as it was read from a file, before it is fitted to any body.

Whatever the file's own conventions, a `Motion` has the same names, signs and units. A coordinate is one angle of one
joint, such as `knee_angle_r`.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

MIN_GAIT_RANGE_RAD = np.radians(15)
"""A hip or knee that moves through less than this is not taken to be stepping."""
MIN_HIP_RANGE_RAD = 0.1
"""Two hips are compared only if each moves through more than this."""
GAIT_CORRELATION = 0.45
"""A leg whose `knee_hip_correlation` is above this moves as in gait."""
IN_PHASE_CORRELATION = 0.5
"""Two hips whose angles correlate by more than this move together."""


@dataclass(frozen=True)
class Motion:
    """Joint angles over time, under OpenSim's names. Knee flexion, hip flexion and dorsiflexion are positive."""

    time: np.ndarray
    """The time of each frame in seconds, increasing."""
    angles: dict[str, np.ndarray]
    """Radians in each frame, for each coordinate that the file has. The pelvis's orientation is `pelvis_tilt`,
    `pelvis_list` and `pelvis_rotation`, in OpenSim's order and signs."""
    position: np.ndarray | None = None
    """The pelvis's position in metres forward, left and up, of shape (frame, 3). None if the file does not say."""
    one_cycle: bool = False
    """Whether the file spans exactly one gait cycle, as a table over 0 to 100% does."""
    notes: tuple[str, ...] = ()
    """Sentences on what the reader decided, for the user to check. Those that start with `Warning:` could be wrong."""
    leg_length: float = 0.0
    """Metres from hip to knee to ankle of whoever moved, or 0 if the file does not say."""
    clearance: np.ndarray | None = None
    """Metres from the floor to the lower foot in each frame. None unless the file holds a skeleton."""
    landings: tuple[float, float] | None = None
    """For mean curves, the share of the cycle at which the right foot lands, and the left."""


def stack_columns(coordinates: dict[str, np.ndarray], names: Iterable[str]) -> np.ndarray:
    """Return the named coordinates as an array of shape (frame, name), with zeros for any that is absent."""
    zeros = np.zeros_like(next(iter(coordinates.values())), float)
    return np.column_stack([coordinates.get(name, zeros) for name in names])


def knee_hip_correlation(time: np.ndarray, angles: dict[str, np.ndarray], side: str) -> float:
    """Return the correlation of the knee's angle with the hip's angular velocity, for the side "r" or "l".

    In gait the knee bends as the hip swings forward, so this is near 1. It is near -1 in walking backwards, and near 0
    in a squat. It is exactly 0 if either joint is absent or hardly moves.
    """
    hip = angles.get(f"hip_flexion_{side}")
    knee = angles.get(f"knee_angle_{side}")
    if hip is None or knee is None or min(np.ptp(hip), np.ptp(knee)) < MIN_GAIT_RANGE_RAD:
        return 0.0
    hip_speed = np.gradient(hip, time)
    hip_speed = hip_speed - hip_speed.mean()
    knee = knee - knee.mean()
    return float(hip_speed @ knee / (np.linalg.norm(hip_speed) * np.linalg.norm(knee) + 1e-9))


def legs_step_together(time: np.ndarray, angles: dict[str, np.ndarray]) -> bool:
    """Return whether the legs move as in gait, but both at once instead of in turn."""
    hips = [angles[name] for name in ("hip_flexion_r", "hip_flexion_l") if name in angles]
    both_move = len(hips) == 2 and all(np.ptp(hip) > MIN_HIP_RANGE_RAD for hip in hips)
    is_gait = max(knee_hip_correlation(time, angles, side) for side in "rl") > GAIT_CORRELATION
    return bool(is_gait and both_move and np.corrcoef(hips)[0, 1] > IN_PHASE_CORRELATION)
