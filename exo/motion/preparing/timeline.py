"""Evenly spaced frames that either loop or end, and their derivatives and low-pass filters."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.ndimage import find_objects, gaussian_filter1d, label
from scipy.sparse.linalg import spsolve

GRAVITY = 9.81
_FLIGHT_STIFFNESS = 1e5


class Timeline(NamedTuple):
    step: float
    cyclic: bool
    """The frame after the last is the first."""

    def rate(self, values: np.ndarray) -> np.ndarray:
        if self.cyclic:
            return (np.roll(values, -1, 0) - np.roll(values, 1, 0)) / (2 * self.step)
        return np.gradient(values, self.step, axis=0)

    def smooth(self, values: np.ndarray, seconds: float) -> np.ndarray:
        """A Gaussian filter. A clip is padded by odd reflection, so that its ends keep their place and speed."""
        sigma = seconds / self.step
        if self.cyclic:
            return gaussian_filter1d(values, sigma, axis=0, mode="wrap")
        reach = int(4 * sigma) + 1
        longer = np.pad(values, [(reach, reach)] + [(0, 0)] * (values.ndim - 1), "reflect", reflect_type="odd")
        return gaussian_filter1d(longer, sigma, axis=0)[reach:-reach]

    def ballistic(self, wanted: np.ndarray, grounded: np.ndarray, order: int, in_air: float, hz: float) -> np.ndarray:
        """Follow `wanted` on the ground, up to `hz`. In the air, hold the derivative of this order at `in_air`.

        This is a weighted Whittaker smoother (Eilers 2003).
        """
        count = len(wanted)
        forward = sparse.eye(count, k=1) + sparse.eye(count, k=1 - count) - sparse.eye(count)
        difference = forward if order == 1 else -forward.T @ forward
        weights = np.where(grounded, 1, _FLIGHT_STIFFNESS) * (2 * np.pi * hz * self.step) ** (-2 * order)
        if not self.cyclic:
            weights[[-1, 0][:order]] = 0
        target = np.where(grounded, 0, in_air * self.step**order)
        system = sparse.diags(grounded * 1.0) + difference.T @ sparse.diags(weights) @ difference
        return spsolve(system.tocsc(), grounded * wanted + difference.T @ (weights * target))


def smooth_cycle(values: np.ndarray, harmonics: int) -> np.ndarray:
    """The truncated Fourier series."""
    return np.fft.irfft(np.fft.rfft(values, axis=0)[: harmonics + 1], len(values), axis=0)


def spans(mask: np.ndarray) -> list[slice]:
    """Each unbroken run of True."""
    return [run for (run,) in find_objects(label(mask)[0])]
