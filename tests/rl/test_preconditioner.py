"""The natural gradient, on least squares whose answer is known."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from exo.rl.networks import Mlp
from exo.rl.ppo import OPTIMISERS
from exo.rl.preconditioner import NaturalGradient


def fitted(name, steps, stop_at=None):
    """The error of a line fitted to inputs that are nearly alike, and one that is always 0."""
    rng = np.random.default_rng(0)
    inputs = (rng.normal(size=(4000, 1)) + 0.1 * rng.normal(size=(4000, 8))) * [1, 1, 1, 1, 1, 1, 1, 0]
    inputs, truth = torch.tensor(inputs).float(), torch.tensor([[1.0, -1, 1, -1, 1, -1, 1, 0]])
    network = Mlp({"0.weight": np.zeros((1, 8), "f"), "0.bias": np.zeros(1, "f")}, "cpu")
    groups = [{"params": list(network.tensors.values())}]
    optimiser = OPTIMISERS[name](groups, 0.01, 0.8)
    for step in range(steps):
        if step == stop_at:
            stored, optimiser = optimiser.state_dict(), NaturalGradient(groups, 0.01, 0.8)
            optimiser.load_state_dict(stored)
        batch, noise = inputs[rng.integers(4000, size=256)], torch.tensor(rng.normal(0, 0.3, (256, 1))).float()
        functional.mse_loss(network(batch), batch @ truth.T + noise).backward()
        optimiser.step()
        optimiser.zero_grad()
    return (network.tensors["0.weight"] - truth).detach().numpy()[0]


def test_it_finds_what_correlated_inputs_hide_from_adam():
    assert np.abs(fitted("natural", 150)).max() < 0.25 < 0.5 < np.abs(fitted("adam", 150)).max()


def test_the_weight_of_a_silent_input_stays_put():
    assert fitted("natural", 60)[-1] == pytest.approx(0, abs=1e-5)


def test_it_goes_on_from_its_state():
    np.testing.assert_array_equal(fitted("natural", 40, stop_at=15), fitted("natural", 40))


def test_the_quick_elu_has_the_slopes_of_torchs_own():
    rng = np.random.default_rng(0)
    shapes = {"0.weight": (5, 3), "0.bias": (5,), "1.weight": (2, 5), "1.bias": (2,)}
    network = Mlp({name: rng.normal(size=shape) for name, shape in shapes.items()}, "cpu")
    inputs, own = torch.tensor(rng.normal(0, 2, (50, 3))), network.tensors
    hidden = functional.elu(inputs @ own["0.weight"].T + own["0.bias"])
    ours, theirs = (
        torch.autograd.grad(outputs.square().sum(), list(own.values()))
        for outputs in (network(inputs), hidden @ own["1.weight"].T + own["1.bias"])
    )
    torch.testing.assert_close(ours, theirs)


def test_a_gradient_that_is_not_a_number_changes_nothing():
    network = Mlp({"0.weight": np.ones((2, 3), "f"), "0.bias": np.ones(2, "f")}, "cpu")
    network(torch.full((1, 3), np.nan)).sum().backward()
    NaturalGradient([{"params": list(network.tensors.values())}], 0.01, 0.8).step()
    assert all((tensor == 1).all() for tensor in network.tensors.values())
