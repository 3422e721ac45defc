"""The moments that a body's muscles and passive tissue can make while it holds still.

This is the steady state of the muscle kernel, for a few poses at a time. Throughout, `angles` is (pose, coordinate) in
radians, and a moment is in Nm and positive if it raises its coordinate.
"""

from typing import NamedTuple

import numpy as np

from exo.body.body import Body, Muscle
from exo.body.paths import NUDGE_RAD

TENDON_PASSES = 30
"""How often a fibre's length is corrected for the stretch that its own force gives the tendon."""


class MuscleMoments(NamedTuple):
    """What each healthy muscle does about one coordinate. Both arrays are (pose, muscle)."""

    active: np.ndarray
    """What full activation adds."""
    passive: np.ndarray
    """What the relaxed muscle gives."""


def muscle_moments(body: Body, angles: np.ndarray, coordinate: str) -> MuscleMoments:
    """Return each healthy muscle's isometric moments about a coordinate."""
    nudged = angles + NUDGE_RAD * (np.array(body.coordinate_names) == coordinate)
    active, passive = np.zeros((2, len(angles), len(body.muscles)))
    for index, muscle in enumerate(body.muscles):
        if coordinate in muscle.path.coordinates:
            length = path_length(body, muscle, angles)
            full_moment = muscle.max_force * (length - path_length(body, muscle, nudged)) / NUDGE_RAD
            passive[:, index] = full_moment * _steady_force(muscle, length, activation=0)
            active[:, index] = full_moment * _steady_force(muscle, length, activation=1) - passive[:, index]
    return MuscleMoments(active, passive)


def tissue_moment(body: Body, angles: np.ndarray, coordinate: str) -> np.ndarray:
    """Return the moment of all the passive tissue that spans a coordinate, in each pose."""
    by_name = dict(zip(body.coordinate_names, angles.T, strict=True))
    total = np.zeros(len(angles))
    for tissue in body.tissues:
        if coordinate in (tissue.coordinate, tissue.coupled):
            angle = by_name[tissue.coordinate] + tissue.ratio * by_name.get(tissue.coupled, 0) - tissue.end
            moment = tissue.moment * np.exp(tissue.rate * angle) - tissue.stiffness * angle
            total += moment if coordinate == tissue.coordinate else tissue.ratio * moment
    return total


def path_length(body: Body, muscle: Muscle, angles: np.ndarray) -> np.ndarray:
    """Return the length of a muscle with its tendon in each pose, in metres."""
    crossed = [body.coordinate_names.index(name) for name in muscle.path.coordinates]
    return muscle.path.lengths(body.coordinate_ranges.T[crossed], angles[:, crossed])


def _steady_force(muscle: Muscle, length: np.ndarray, activation: float) -> np.ndarray:
    """Return the force at which the fibre and the tendon balance, as a share of f0."""
    force = np.zeros(len(length))
    passes, step = (TENDON_PASSES, 1 / 3) if muscle.tendon_stretch else (1, 1)  # a whole step would overshoot
    for _ in range(passes):
        fibre = (length - muscle.slack_length - force * muscle.tendon_stretch) / muscle.optimal_length
        towards_longest = (fibre - 1) / (muscle.longest - 1)
        off_peak = np.minimum(np.maximum((fibre - 1) / (muscle.shortest - 1), towards_longest), 1)
        force_length = np.where(off_peak < 0.5, 1 - 2 * off_peak**2, 2 * (1 - off_peak) ** 2)
        strain = 2 * np.maximum(towards_longest, 0)
        passive = muscle.passive_force * np.where(strain < 1, strain**2 / 2, strain - 0.5)
        force += step * (activation * force_length + passive - force)
    return force
