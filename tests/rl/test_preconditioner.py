"""The natural gradient, on least squares whose answer is known."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from exo.rl.ppo import OPTIMISERS
from exo.rl.preconditioner import NaturalGradient

each_precision = pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)


def fitted(name, steps, dtype, stop_at=None):
    """The error of a line fitted to inputs that are nearly alike, and one that is always 0."""
    rng = np.random.default_rng(0)
    inputs = (rng.normal(size=(4000, 1)) + 0.1 * rng.normal(size=(4000, 8))) * [1, 1, 1, 1, 1, 1, 1, 0]
    inputs, truth = torch.tensor(inputs).float(), torch.tensor([[1.0, -1, 1, -1, 1, -1, 1, 0]])
    bias, weight = tensors = [torch.zeros(1, requires_grad=True), torch.zeros(1, 8, requires_grad=True)]
    optimiser = OPTIMISERS[name](tensors, 0.01, 0.8, dtype)
    for step in range(steps):
        if step == stop_at:
            stored, optimiser = optimiser.state_dict(), NaturalGradient(tensors, 0.01, 0.8, dtype)
            optimiser.load_state_dict(stored)
        batch, noise = inputs[rng.integers(4000, size=256)], torch.tensor(rng.normal(0, 0.3, (256, 1))).float()
        loss = functional.mse_loss(batch @ weight.T + bias, batch @ truth.T + noise)
        bias.grad, weight.grad = torch.autograd.grad(loss, tensors)
        with torch.no_grad():
            optimiser.step()
    return (weight - truth).detach().numpy()[0]


@each_precision
def test_it_finds_what_correlated_inputs_hide_from_adam(dtype):
    assert np.abs(fitted("natural", 150, dtype)).max() < 0.25 < 0.5 < np.abs(fitted("adam", 150, dtype)).max()


@each_precision
def test_the_weight_of_a_silent_input_stays_put(dtype):
    assert fitted("natural", 60, dtype)[-1] == pytest.approx(0, abs=1e-5)


@each_precision
def test_it_goes_on_from_its_state(dtype):
    np.testing.assert_array_equal(fitted("natural", 40, dtype, stop_at=15), fitted("natural", 40, dtype))
