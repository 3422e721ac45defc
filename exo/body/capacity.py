"""Find where a patient's muscles cannot make the moments that were measured in their walk."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from exo.body.body import GROUP_ACTIONS, GROUPS, sideless
from exo.body.model import Model
from exo.body.names import in_words
from exo.body.scaling import mass_of
from exo.body.statics import muscle_moments, path_length, tissue_moment

LEAST_SHORTFALL_NM_KG = 0.05
"""A smaller shortfall is within the error of inverse dynamics."""


class Shortfall(NamedTuple):
    """The point of the gait cycle at which one muscle group falls furthest short."""

    group: str
    percent: int
    needed_nm: float
    """What was measured there."""
    possible_nm: float
    """The most that the muscles and the passive tissue can give there."""


def shortfalls(model: Model, measured: Mapping[str, np.ndarray]) -> list[Shortfall]:
    """Return each group that cannot make its measured moment, at the angles that were measured with it.

    Every muscle that can help is fully active, with its eccentric force where it lengthens, and every other one is
    relaxed. So the true shortfall is no less.

    Args:
        model: The patient.
        measured: Their curves, as `Reference.measured` holds them.
    """
    body, found = model.affected_body, []
    for group in GROUPS:
        joint, direction = GROUP_ACTIONS[sideless(group)]
        coordinate = joint + group[-2:]
        if f"moment.{coordinate}" not in measured or coordinate not in body.coordinate_names:
            continue
        needed = direction * measured[f"moment.{coordinate}"] * mass_of(model.body)
        curves = [measured.get(f"angle.{name}", 0 * needed) for name in body.coordinate_names]
        angles = np.radians(curves).T.clip(*body.coordinate_ranges)
        muscles = muscle_moments(body, angles, coordinate)
        lengthens = np.array([np.gradient(path_length(body, muscle, angles)) > 0 for muscle in body.muscles]).T
        active = np.maximum(direction * muscles.active, 0) * np.where(lengthens, body.parameter("eccentric_force"), 1)
        of_tissue = direction * tissue_moment(body, angles, coordinate)
        possible = (active + direction * muscles.passive) @ model.knobs["f0"] + of_tissue
        lacking = np.where(needed > 0, needed - np.maximum(possible, 0), 0)
        worst = int(lacking.argmax())
        if lacking[worst] > LEAST_SHORTFALL_NM_KG * mass_of(model.body):
            found.append(Shortfall(group, worst, float(needed[worst]), max(float(possible[worst]), 0)))
    return found


def capacity_in_words(model: Model, measured: Mapping[str, np.ndarray]) -> list[str]:
    """Return a sentence on whether the muscles can make the measured moments, or none if there are no moments."""
    if not any(name.startswith("moment.") for name in measured):
        return []
    phrases = [
        f"the {in_words(group)} give {possible:.0f} of {needed:.0f} Nm at {percent}% of the cycle"
        for group, percent, needed, possible in shortfalls(model, measured)
    ]
    if not phrases:
        return ["Muscles: they can make every moment that was measured."]
    return [f"Warning: the muscles and tissue cannot make the measured moments. At most, {'; '.join(phrases)}."]
