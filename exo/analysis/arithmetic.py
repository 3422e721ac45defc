"""Small calculations that many of the gait figures share."""

from typing import Any

import numpy as np

CONSTANT_RANGE = 1e-6
"""A signal that varies by no more than this, in its own unit, counts as constant."""


def rms(values: Any, axis: int = 0) -> Any:
    """Return the root mean square along one axis of an array or a pandas table. A table's NaNs are left out."""
    return np.sqrt((values**2).mean(axis=axis))


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Return Pearson's r between two signals of the same length, or NaN if either is constant."""
    if min(np.ptp(first), np.ptp(second)) > CONSTANT_RANGE:
        return float(np.corrcoef(first, second)[0, 1])
    return np.nan


def finite_or_none(value: float) -> float | None:
    """Return a number as JSON can store it, with None in place of NaN or infinity."""
    return value if np.isfinite(value) else None
