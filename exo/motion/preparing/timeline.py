"""Derivatives and low-pass filters over evenly spaced frames, which either loop or have two ends.

Every array here has its frames along the first axis.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.ndimage import find_objects, gaussian_filter1d, label
from scipy.sparse.linalg import spsolve

GRAVITY = 9.81
"""The acceleration of free fall, in m/s²."""
_FLIGHT_WEIGHT = 1e5
"""How many times more firmly a derivative is held in the air than on the ground."""
_GAUSSIAN_REACH = 4
"""The number of standard deviations at which SciPy cuts off its Gaussian filter."""


class Timeline(NamedTuple):
    """The spacing of a motion's frames, and whether they loop."""

    step: float
    """The seconds from one frame to the next."""
    cyclic: bool
    """Whether the frame after the last is the first."""

    def derivative(self, values: np.ndarray) -> np.ndarray:
        """Return the rate of change per second in each frame, by central differences."""
        if self.cyclic:
            return (np.roll(values, -1, 0) - np.roll(values, 1, 0)) / (2 * self.step)
        return np.gradient(values, self.step, axis=0)

    def smooth(self, values: np.ndarray, seconds: float) -> np.ndarray:
        """Return `values` through a Gaussian filter whose standard deviation is `seconds`."""
        sigma = seconds / self.step
        if self.cyclic:
            return gaussian_filter1d(values, sigma, axis=0, mode="wrap")
        # Padding by odd reflection lets the two ends keep their place and their speed.
        padding = int(_GAUSSIAN_REACH * sigma) + 1
        widths = [(padding, padding)] + [(0, 0)] * (values.ndim - 1)
        padded = np.pad(values, widths, "reflect", reflect_type="odd")
        return gaussian_filter1d(padded, sigma, axis=0)[padding:-padding]

    def smooth_with_flight(
        self, values: np.ndarray, grounded: np.ndarray, order: int, in_air: float, cutoff_hz: float
    ) -> np.ndarray:
        """Return a smooth curve that follows `values` on the ground, and has a set derivative in the air.

        This is a weighted Whittaker smoother (Eilers 2003).

        Args:
            values: What to follow, of shape (frame,). Those in the air are ignored, but must be finite.
            grounded: Whether each frame has a foot on the floor.
            order: Which derivative is set in the air: 1 or 2.
            in_air: That derivative's value, such as -9.81 for the second derivative of a height.
            cutoff_hz: The highest frequency that is followed on the ground.
        """
        count = len(values)
        first_difference = sparse.eye(count, k=1) + sparse.eye(count, k=1 - count) - sparse.eye(count)
        difference = first_difference if order == 1 else -first_difference.T @ first_difference
        weights = np.where(grounded, 1, _FLIGHT_WEIGHT) * (2 * np.pi * cutoff_hz * self.step) ** (-2 * order)
        if not self.cyclic:  # ignore the differences that wrap round from the last frame to the first
            weights[-1] = 0
            if order == 2:
                weights[0] = 0
        wanted_difference = np.where(grounded, 0, in_air * self.step**order)
        data_weights = grounded.astype(float)
        system = sparse.diags(data_weights) + difference.T @ sparse.diags(weights) @ difference
        return spsolve(system.tocsc(), data_weights * values + difference.T @ (weights * wanted_difference))


def smooth_cycle(values: np.ndarray, harmonics: int) -> np.ndarray:
    """Return one period of a signal with only its mean and its first few `harmonics` left."""
    return np.fft.irfft(np.fft.rfft(values, axis=0)[: harmonics + 1], len(values), axis=0)


def true_spans(mask: np.ndarray) -> list[slice]:
    """Return a slice for each unbroken stretch of True in a one-dimensional array."""
    labels, _ = label(mask)
    return [span for (span,) in find_objects(labels)]
