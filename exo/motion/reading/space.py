"""A file's lengths and axes, turned into metres and forward, left, up."""

import numpy as np

from exo.config.motion import Hints

METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
MIN_TRAVEL_M = 0.5


def axis_vector(axis: str) -> np.ndarray:
    """The unit vector of an axis such as `y` or `-z`."""
    return np.eye(3)["xyz".index(axis[-1])] * (-1 if axis.startswith("-") else 1)


def nearest_axis(direction: np.ndarray) -> str:
    index = int(np.argmax(np.abs(direction)))
    return "-" * int(direction[index] < 0) + "xyz"[index]


def ground_axes(up: str) -> np.ndarray:
    """Rows that take a file's vectors to forward, left and up, before it is known where forward is."""
    forward = axis_vector("y" if up.endswith("x") else "x")
    return np.array([forward, np.cross(axis_vector(up), forward), axis_vector(up)])


def pelvis_path(points: np.ndarray, unit: str, up: str, opensim: bool, hints: Hints, notes: list[str]) -> np.ndarray:
    """The pelvis's x, y and z in a table, as forward, left and up. `unit` and `up` are the file's word, if any."""
    if hints.up_axis != "auto":
        up = hints.up_axis
    elif not up:
        # Height is the coordinate that stays well away from zero and changes least.
        steadiness = np.median(points, axis=0) / (np.ptp(points, axis=0) + 0.05 * np.abs(points).max() + 1e-12)
        up = "y" if steadiness[1] > steadiness[2] else "z"
        notes.append(f"Warning: {up} is taken as up, since the pelvis stays high on it. Or set --motion.up-axis.")
    path = points @ ground_axes(up).T
    height = abs(float(np.median(path[:, 2])))
    scale = hints.scale or METRES.get(unit, 0.0)
    if not scale:
        unit = "m" if height < 5 else "cm" if height < 250 else "mm"
        scale = METRES[unit]
        if unit != "m":
            notes.append(f"Warning: the pelvis is {height:.0f} high, so lengths are in {unit}. Or set --motion.scale.")
    path *= scale
    forward = "x"
    if not (opensim and up == "y"):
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
