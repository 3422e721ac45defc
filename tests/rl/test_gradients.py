"""The written-out gradients against autograd, on the loss as the papers give it."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from tiny import steady_schedule, whole
from torch.nn import functional

from exo.agents import AgentSpec, under
from exo.rl import elu, ppo
from exo.rl.distributed import ALONE
from exo.rl.policy import MlpPolicy, fresh_weights

NAMES, SIGNS = ("a_r", "a_l", "y"), np.array([[1, 1, 1], [1, 1, -1]], "f")
MIX = np.array([[1, 0, 0], [0, 0, 0.5], [0, 1, 0], [0, 0, -0.5]], "f")
SPEC = AgentSpec(NAMES, np.ones(3), NAMES, np.array([[0, 1, 2], [1, 0, 2]]), SIGNS, MIX, NAMES, (), 0.1)
SETTINGS, SAMPLES = whole({"ppo.hidden": (9, 20, 5)}).ppo, 300
STEADY = steady_schedule(adaptive_lr=False)


@pytest.fixture
def weights():
    rng = np.random.default_rng(0)
    shapes = fresh_weights(SPEC, SETTINGS.hidden, rng)
    return {name: rng.normal(0, 0.5, array.shape).astype("f") for name, array in shapes.items()}


def network(tensors, signal):
    for layer in range(len(tensors) // 2):
        signal = functional.elu(signal) if layer else signal
        signal = functional.linear(signal, tensors[f"{layer}.weight"], tensors[f"{layer}.bias"])
    return signal


def made_up_batch(weights):
    """With ratios on both sides of the clip, and past the cap."""
    rng = np.random.default_rng(1)
    seen, noise, drift, teacher = rng.normal(size=(4, SAMPLES, 3)).astype("f")
    old = MlpPolicy(SPEC, under("actor", weights)).act(seen) + 0.1 * drift * rng.uniform(0, 3, (SAMPLES, 1))
    columns = seen[:, SPEC.views] * SIGNS, seen, old, old - 0.3 * noise, np.full(SAMPLES, 25), teacher
    return ppo.Batch(
        *(torch.tensor(x).float() for x in (*columns, *rng.normal(size=(2, SAMPLES)), rng.random(SAMPLES) < 0.3))
    )


@pytest.mark.slow
@pytest.mark.parametrize("teacher_weight", [0.0, 3.0])
@pytest.mark.parametrize("as_on_a_gpu", [False, True])
def test_the_gradients_and_figures_are_autograds(weights, teacher_weight, as_on_a_gpu, monkeypatch):
    batch, own = made_up_batch(weights), {name: torch.tensor(x, requires_grad=True) for name, x in weights.items()}
    mean = network(under("actor", own), batch.views).flatten(1) @ torch.tensor(MIX)
    new, old = (torch.distributions.Normal(centre, 0.2) for centre in (mean, batch.old_mean))
    log_ratio = (new.log_prob(batch.action) - old.log_prob(batch.action)).sum(1)
    ratio, clip = log_ratio.clamp(max=ppo.MAX_LOG_RATIO).exp(), SETTINGS.clip
    surrogate = torch.min(ratio * batch.advantage, ratio.clamp(1 - clip, 1 + clip) * batch.advantage).mean()
    teacher = functional.mse_loss(mean, batch.teacher_action)
    value = functional.mse_loss(network(under("critic", own), batch.critic_observation)[:, 0], batch.returns)
    rest = 2 * teacher_weight * (mean.square().mean(1) * batch.resting).mean()
    (teacher_weight * teacher + rest - surrogate + ppo.VALUE_WEIGHT * value).backward()
    assert (log_ratio > ppo.MAX_LOG_RATIO).any() and (ratio < 1 - clip).any() and ((ratio - 1).abs() < clip).any()

    learner = ppo.PPO(SPEC, SETTINGS, weights, replace(STEADY, rest_weight=2 * teacher_weight), ALONE)
    with monkeypatch.context() as patch:
        patch.setattr(torch.Tensor, "is_cpu", not as_on_a_gpu)
        figures = learner.find_gradients(batch, 1 / SAMPLES, teacher_weight)
    for name, tensor in own.items():
        part, _, key = name.partition(".")
        torch.testing.assert_close(getattr(learner, part).tensors[key].grad, tensor.grad, atol=2e-4, rtol=1e-3)
    kl = torch.distributions.kl_divergence(old, new).sum(1).mean()
    expected = kl, ((ratio - 1).abs() > clip).float().mean(), teacher
    assert figures == pytest.approx([each.item() for each in expected], rel=1e-4)


def test_acting_runs_the_same_network(weights):
    batch, actor = made_up_batch(weights), under("actor", weights)
    expected = network({name: torch.tensor(x) for name, x in actor.items()}, batch.views).flatten(1).numpy() @ MIX
    np.testing.assert_allclose(MlpPolicy(SPEC, actor).act(batch.critic_observation.numpy()), expected, atol=1e-5)


def test_the_compiled_elu_is_the_true_one_everywhere():
    x = np.r_[np.linspace(-30, 5, 10_000), -1e30, -np.inf, 1e30, -1e-20, np.nan].astype("f")[None]
    elu.activate(found := x.copy(), np.zeros(x.size, "f"))
    np.testing.assert_allclose(found, np.where(x < 0, np.expm1(np.minimum(x, 0)), x), atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("optimiser", ppo.OPTIMISERS)
def test_a_gradient_that_is_not_a_number_changes_nothing_and_the_moments_come_back(weights, optimiser):
    settings, batch = replace(SETTINGS, optimiser=optimiser), made_up_batch(weights)

    def step(learner, batch):
        learner.descend(learner.find_gradients(batch, 1 / SAMPLES, 0.0)[0], 1.0)
        return learner.weights()

    first = ppo.PPO(SPEC, settings, weights, STEADY, ALONE)
    spoilt = batch._replace(returns=batch.returns * np.nan, advantage=batch.advantage * np.nan)
    np.testing.assert_equal(step(first, spoilt), weights)
    second, fresh = (ppo.PPO(SPEC, settings, moved, STEADY, ALONE) for moved in [step(first, batch)] * 2)
    second.load_state_dict(first.state_dict())
    np.testing.assert_equal(expected := step(first, batch), step(second, batch))
    assert all((x != expected[name]).any() for name, x in step(fresh, batch).items())
