"""Confidence intervals for a proportion, such as of episodes that stay upright. They keep their width at 0 and 1."""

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
    """Wilson's (1927) score interval, from each training seed's episodes as booleans.

    Where the seeds disagree, their episodes count for as few as would be that uncertain by Student's interval over
    the seeds: the effective sample size of Korn and Graubard (1998), never more than the episodes themselves.
    """
    shares, count = np.array([np.mean(own) for own in seeds]), float(sum(map(len, seeds)))
    value, z = float(shares.mean()), ndtri((1 + CONFIDENCE) / 2)
    if margin := margin_of_error(shares):
        count = min(count, value * (1 - value) * (z / margin) ** 2)
    centre = (value * count + z**2 / 2) / (count + z**2)
    margin = z * np.sqrt(value * (1 - value) * count + z**2 / 4) / (count + z**2)
    return Share(value, float(np.clip(centre - margin, 0, value)), float(np.clip(centre + margin, value, 1)))


def share_difference(treated: Sequence[np.ndarray], control: Sequence[np.ndarray]) -> Share:
    """Newcombe's (1998) hybrid score interval for the first share less the second. It takes no credit for pairing.

    It is no narrower than Student's over the seeds. Wilson's never reaches 100% once a walker has fallen, so by it
    alone one bad training of the control would be a clear difference.
    """
    one, other = share_of(treated), share_of(control)
    by_seed = margin_of_error(
        np.array([np.mean(own) - np.mean(its) for own, its in zip(treated, control, strict=True)])
    )
    below = max(by_seed, np.hypot(one.value - one.low, other.high - other.value))
    above = max(by_seed, np.hypot(one.high - one.value, other.value - other.low))
    difference = one.value - other.value
    return Share(difference, float(max(difference - below, -1)), float(min(difference + above, 1)))


def to_whole_percent(share: float) -> float:
    """Rounded for showing. One fall in 200 must not read as 100% upright."""
    return float(np.clip(round(share, 2), 0.01 * (share > 0), 1 - 0.01 * (share < 1)))


def t_critical(count: int) -> float:
    """The two-sided critical value of Student's t, for the mean of this many values."""
    return stdtrit(count - 1, (1 + CONFIDENCE) / 2)


def margin_of_error(values: np.ndarray) -> float:
    """Half the width of Student's t interval for their mean, or 0 where they are all one value."""
    return t_critical(len(values)) * values.std(ddof=1) / np.sqrt(len(values)) if np.ptp(values) else 0.0
