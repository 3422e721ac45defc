"""Intervals for a share of episodes, such as those that stay upright. They keep their width at 0% and 100%."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

CONFIDENCE = 0.95


class Share(NamedTuple):
    value: float
    low: float
    high: float


def share_of(seeds: Sequence[np.ndarray]) -> Share:
    """Wilson's (1927) interval, from each training seed's episodes as booleans.

    Where the seeds disagree, their episodes count for as few as would be that uncertain by Student's interval over
    the seeds: the effective sample size of Korn and Graubard (1998), never more than the episodes themselves.
    """
    shares, count = np.array([np.mean(own) for own in seeds]), float(sum(map(len, seeds)))
    value, z = float(shares.mean()), ndtri((1 + CONFIDENCE) / 2)
    if np.ptp(shares):
        margin = stdtrit(len(shares) - 1, (1 + CONFIDENCE) / 2) * shares.std(ddof=1) / np.sqrt(len(shares))
        count = min(count, value * (1 - value) * (z / margin) ** 2)
    centre = (value * count + z**2 / 2) / (count + z**2)
    margin = z * np.sqrt(value * (1 - value) * count + z**2 / 4) / (count + z**2)
    return Share(value, float(np.clip(centre - margin, 0, value)), float(np.clip(centre + margin, value, 1)))


def share_difference(one: Share, other: Share) -> Share:
    """Newcombe's (1998) interval for the first less the second. It takes no credit for paired episodes."""
    difference = one.value - other.value
    below, above = (
        np.hypot(one.value - one.low, other.high - other.value),
        np.hypot(one.high - one.value, other.value - other.low),
    )
    return Share(difference, float(difference - below), float(difference + above))
