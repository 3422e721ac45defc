"""The activation of the networks' hidden layers, and its gradient, as compiled loops.

The activation is the exponential linear unit (ELU; Clevert et al. 2016): x where x is positive, and exp(x) - 1
elsewhere. Each function here also deals with the layer's bias, so that it needs only one pass over the array.
The arrays of samples are float32, or bfloat16 as `exo.rl.bfloat16` describes. Biases are always float32.
"""

from functools import partial

import numpy as np
from numpy import float32 as f32

from exo.compiled import compiled
from exo.rl.bfloat16 import narrowed, widened

DOUBLINGS = 4
"""exp(x) - 1 is found from a Taylor series at x / 2**DOUBLINGS, by doubling the argument this many times. The result is
within 1e-6 of the true value."""


@partial(compiled, fastmath={"contract", "nsz"})
def activate(signal: np.ndarray, bias: np.ndarray) -> None:
    """Add a layer's bias to its weighted inputs and apply the ELU, in place.

    Args:
        signal: The weighted inputs, of shape (samples, units).
        bias: The bias, of shape (units,).
    """
    for row in range(len(signal)):
        for column in range(len(bias)):
            x = widened(signal[row, column]) + bias[column]
            # Scale x down to between -1 and 0, where five terms of the series of exp(y) - 1 are enough.
            y = max(min(x, f32(0)) * f32(2.0**-DOUBLINGS), f32(-1))
            y += y * y * (f32(1 / 2) + y * (f32(1 / 6) + y * (f32(1 / 24) + y * f32(1 / 120))))
            for _ in range(DOUBLINGS):
                y *= y + f32(2)  # if y is exp(a) - 1, this makes it exp(2a) - 1
            signal[row, column] = narrowed(y if x < 0 else x, signal)


@compiled
def pass_back(gradient: np.ndarray, activated: np.ndarray, bias_gradient: np.ndarray) -> None:
    """Backpropagate through `activate`, in place.

    Args:
        gradient: The loss's gradient with respect to the ELU's outputs, of shape (samples, units). It becomes the
            gradient with respect to the ELU's inputs.
        activated: The ELU's outputs, of the same shape.
        bias_gradient: Receives the gradient with respect to the bias, of shape (units,).
    """
    bias_gradient.fill(0)
    for row in range(len(gradient)):
        for column in range(len(bias_gradient)):
            # The ELU's derivative is its output plus 1 where that output is negative, and 1 elsewhere.
            derivative = min(widened(activated[row, column]), f32(0)) + f32(1)
            input_gradient = widened(gradient[row, column]) * derivative
            gradient[row, column] = narrowed(input_gradient, gradient)
            bias_gradient[column] += input_gradient
