"""A hidden layer's bias and ELU (Clevert et al. 2016), and their gradient, each in one compiled pass over its rows."""

from functools import partial

import numpy as np
from numpy import float32 as f32

from exo.compiled import compiled

DOUBLINGS = 4
"""exp(x) - 1 is a short series in x / 16, doubled. It is within 1e-6 of the true value."""


@partial(compiled, fastmath={"contract", "nsz"})
def activate(signal: np.ndarray, bias: np.ndarray) -> None:
    """In place."""
    for row in range(len(signal)):
        for column in range(len(bias)):
            x = signal[row, column] + bias[column]
            y = max(min(x, f32(0)) * f32(2.0**-DOUBLINGS), f32(-1))
            y += y * y * (f32(1 / 2) + y * (f32(1 / 6) + y * (f32(1 / 24) + y * f32(1 / 120))))
            for _ in range(DOUBLINGS):
                y *= y + f32(2)
            signal[row, column] = y if x < 0 else x


@compiled
def pass_back(gradient: np.ndarray, activated: np.ndarray, bias_gradient: np.ndarray) -> None:
    """Turn the gradient after the ELU into that before it, in place, and sum it for the bias."""
    bias_gradient[:] = 0
    for row in range(len(gradient)):
        for column in range(len(bias_gradient)):
            slope = gradient[row, column] * (min(activated[row, column], f32(0)) + f32(1))
            gradient[row, column] = slope
            bias_gradient[column] += slope
