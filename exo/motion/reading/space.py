"""Turn a file's own lengths and axes into metres forward, left and up.

An axis of the file is named by a letter, with a minus for its opposite: `y` or `-z`.
"""

import numpy as np

from exo.config.motion import Hints

METRIC_UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001}
"""The metres in each metric unit of length."""
MAX_HEIGHT_IN_M = 5
"""A pelvis whose height is less than this number is measured in metres."""
MAX_HEIGHT_IN_CM = 250
"""Otherwise, one whose height is less than this is measured in centimetres, and any other in millimetres."""
MIN_TRAVEL_M = 0.5
"""A pelvis that travels less far than this does not show which way is forward."""
RANGE_FLOOR_SHARE = 0.05
"""When the vertical axis is guessed, this share of the largest value is added to each range, so that none is 0."""


def axis_vector(axis: str) -> np.ndarray:
    """Return the unit vector along an axis such as `y` or `-z`."""
    vector = np.eye(3)["xyz".index(axis[-1])]
    return -vector if axis.startswith("-") else vector


def nearest_axis(direction: np.ndarray) -> str:
    """Return the axis, such as `y` or `-z`, that is nearest to a vector."""
    index = int(np.argmax(np.abs(direction)))
    letter = "xyz"[index]
    return f"-{letter}" if direction[index] < 0 else letter


def ground_axes(up: str) -> np.ndarray:
    """Return the matrix that takes a file's vectors to forward, left and up. Forward is x, or y if x is vertical."""
    forward = axis_vector("y" if up.endswith("x") else "x")
    return np.array([forward, np.cross(axis_vector(up), forward), axis_vector(up)])


def pelvis_path(
    points: np.ndarray, unit: str, up: str, has_opensim_axes: bool, hints: Hints, notes: list[str]
) -> np.ndarray:
    """Return the pelvis's path in metres forward, left and up, of shape (frame, 3).

    Args:
        points: Its x, y and z as a table gives them, of shape (frame, 3).
        unit: The unit of length that the file states, or an empty string.
        up: The vertical axis that the file states, or an empty string.
        has_opensim_axes: Whether x is known to be forward, with y up. If not, the direction of travel is forward.
        hints: The user's choices, of which `up_axis` and `scale` overrule the file.
        notes: The list to which what was decided is appended, for the user.
    """
    if hints.up_axis != "auto":
        up = hints.up_axis
    elif not up:
        up = _guess_up_axis(points)
        notes.append(f"Warning: {up} is taken as up, since the pelvis stays high on it. Or set --motion.up-axis.")
    path = points @ ground_axes(up).T
    if hints.scale:
        scale = hints.scale
    elif unit in METRIC_UNITS:
        scale = METRIC_UNITS[unit]
    else:
        scale = METRIC_UNITS[_guess_unit(path[:, 2], notes)]
    path *= scale
    forward = "x"
    if not (has_opensim_axes and up == "y"):
        # A lab's angles are taken from whichever of its axes the person walks along.
        travel = (path[-1] - path[0]) * [1, 1, 0]
        if np.linalg.norm(travel) < MIN_TRAVEL_M:
            notes.append(
                f"Position: {up} is up, {scale:g} m a unit. The pelvis does not travel, so only height is used."
            )
            return path * [0, 0, 1]
        ahead = axis_vector(nearest_axis(travel))
        path = path @ np.array([ahead, np.cross([0, 0, 1], ahead), [0, 0, 1]]).T
        forward = nearest_axis(ahead @ ground_axes(up))
    notes.append(f"Position: {forward} is forward, {up} is up, {scale:g} m a unit.")
    return path


def _guess_up_axis(points: np.ndarray) -> str:
    """Return y or z: whichever stays further from zero, for how much it changes."""
    ranges = np.ptp(points, axis=0) + RANGE_FLOOR_SHARE * np.abs(points).max() + 1e-12
    steadiness = np.median(points, axis=0) / ranges
    return "y" if steadiness[1] > steadiness[2] else "z"


def _guess_unit(heights: np.ndarray, notes: list[str]) -> str:
    """Return the metric unit in which these are the heights of a person's pelvis."""
    height = abs(float(np.median(heights)))
    if height < MAX_HEIGHT_IN_M:
        return "m"
    unit = "cm" if height < MAX_HEIGHT_IN_CM else "mm"
    notes.append(f"Warning: the pelvis is {height:.0f} high, so lengths are in {unit}. Or set --motion.scale.")
    return unit
