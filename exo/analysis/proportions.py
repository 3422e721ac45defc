"""Confidence intervals for a proportion, such as the share of the episodes that stay upright.

Unlike the usual normal approximation, they keep their width when the share is 0 or 1.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

CONFIDENCE = 0.95
"""The confidence level of every interval that the project reports."""


class Share(NamedTuple):
    """A proportion, or a difference of two, as a fraction of 1, with its confidence interval from `low` to `high`."""

    value: float
    low: float
    high: float


def share_of(seeds: Sequence[np.ndarray]) -> Share:
    """Return the share of the episodes that are true, with Wilson's (1927) score interval.

    Where the seeds disagree, their episodes count for as few as would be that uncertain by Student's interval over
    the seeds. That is the effective sample size of Korn and Graubard (1998), never more than the episodes themselves.

    Args:
        seeds: For each training seed, an array with a boolean for each episode.
    """
    seed_shares = np.array([np.mean(episodes) for episodes in seeds])
    share = float(seed_shares.mean())
    z = ndtri((1 + CONFIDENCE) / 2)  # the normal distribution's two-sided critical value
    sample_size = float(sum(map(len, seeds)))
    margin_over_seeds = margin_of_error(seed_shares)
    if margin_over_seeds:
        sample_size = min(sample_size, share * (1 - share) * (z / margin_over_seeds) ** 2)
    centre = (share * sample_size + z**2 / 2) / (sample_size + z**2)
    margin = z * np.sqrt(share * (1 - share) * sample_size + z**2 / 4) / (sample_size + z**2)
    return Share(share, float(np.clip(centre - margin, 0, share)), float(np.clip(centre + margin, share, 1)))


def share_difference(treated: Sequence[np.ndarray], control: Sequence[np.ndarray]) -> Share:
    """Return the treated share less the control's, with Newcombe's (1998) hybrid score interval.

    The interval takes no credit for pairing, and is no narrower than Student's over the seeds. Wilson's never reaches
    100% once a walker has fallen, so by it alone one bad training of the control would be a clear difference.

    Args:
        treated: For each training seed, an array with a boolean for each episode.
        control: The same for the control, with as many seeds.
    """
    first = share_of(treated)
    second = share_of(control)
    seed_differences = [
        np.mean(treated_episodes) - np.mean(control_episodes)
        for treated_episodes, control_episodes in zip(treated, control, strict=True)
    ]
    margin_over_seeds = margin_of_error(np.array(seed_differences))
    margin_below = max(margin_over_seeds, np.hypot(first.value - first.low, second.high - second.value))
    margin_above = max(margin_over_seeds, np.hypot(first.high - first.value, second.value - second.low))
    difference = first.value - second.value
    return Share(difference, float(max(difference - margin_below, -1)), float(min(difference + margin_above, 1)))


def to_whole_percent(share: float) -> float:
    """Return a share rounded to 0.01 for showing, but never to 0 or 1: one fall in 200 must not read as 100%."""
    least = 0.01 if share > 0 else 0.0
    most = 0.99 if share < 1 else 1.0
    return float(np.clip(round(share, 2), least, most))


def t_critical(count: int) -> float:
    """Return the two-sided critical value of Student's t, for the mean of this many values."""
    return stdtrit(count - 1, (1 + CONFIDENCE) / 2)


def margin_of_error(values: np.ndarray) -> float:
    """Return half the width of Student's t interval for the mean of the values, or 0 if they are all the same."""
    if np.ptp(values) == 0:
        return 0.0
    return t_critical(len(values)) * values.std(ddof=1) / np.sqrt(len(values))
