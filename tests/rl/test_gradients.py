"""The written-out gradients against autograd, on the loss as the papers give it."""

from dataclasses import asdict, replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from tiny import steady_schedule, whole
from torch.nn import functional

from exo.agents import AgentSpec, under
from exo.rl import elu, ppo
from exo.rl.batch import Batch
from exo.rl.distributed import ALONE
from exo.rl.loss import MAX_LOG_RATIO, Loss
from exo.rl.policy import MlpPolicy, fresh_weights
from exo.rl.precision import as_array, product

NAMES, SIGNS = ("a_r", "a_l", "y"), np.array([[1, 1, 1], [1, 1, -1]], "f")
MIX = np.array([[1, 0, 0], [0, 0, 0.5], [0, 1, 0], [0, 0, -0.5]], "f")
SPEC = AgentSpec(NAMES, np.ones(3), NAMES, np.array([[0, 1, 2], [1, 0, 2]]), SIGNS, MIX, NAMES, (), 0.1)
SETTINGS, SAMPLES = whole({"ppo.hidden": (9, 20, 33, 5), "ppo.precision": "float32"}).ppo, 300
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


def made_up_samples(weights):
    """What was seen, the returns, and a batch with ratios on both sides of the clip, and past the cap."""
    rng = np.random.default_rng(1)
    seen, noise, drift, teacher = rng.normal(size=(4, SAMPLES, 3)).astype("f")
    old = MlpPolicy(SPEC, under("actor", weights)).act(seen) + 0.1 * drift * rng.uniform(0, 3, (SAMPLES, 1))
    returns, advantage = rng.normal(size=(2, SAMPLES)).astype("f")
    columns = old, old - 0.3 * noise, np.full(SAMPLES, 25), teacher, advantage, rng.random(SAMPLES) < 0.3
    return seen, returns, Batch(*(column.astype("f") for column in columns))


def find_gradients(learner, seen, returns, batch, teacher_weight=0.0):
    rows, views = np.random.default_rng(2).permutation(SAMPLES), learner.actor.views(seen)
    learner.find_critic_gradient(torch.tensor(seen).to(views.dtype), returns, rows, 1 / SAMPLES)
    loss = Loss(1 / SAMPLES, SETTINGS.clip, teacher_weight, 2 * teacher_weight)
    learner.find_actor_gradient(views, batch, rows, loss)
    networks = {"actor": learner.actor.network, "critic": learner.critic}
    return {f"{part}.{name}": x.grad.clone() for part in networks for name, x in networks[part].tensors.items()}


@pytest.mark.slow
@pytest.mark.parametrize("teacher_weight", [0.0, 3.0])
@pytest.mark.parametrize("as_on_a_gpu", [False, True])
def test_the_gradients_and_figures_are_autograds(weights, teacher_weight, as_on_a_gpu, monkeypatch):
    seen, returns, arrays = made_up_samples(weights)
    batch = SimpleNamespace(**{name: torch.tensor(array) for name, array in asdict(arrays).items()})
    own = {name: torch.tensor(x, requires_grad=True) for name, x in weights.items()}
    mean = network(under("actor", own), torch.tensor(seen[:, SPEC.views] * SIGNS)).flatten(1) @ torch.tensor(MIX)
    new, old = (torch.distributions.Normal(centre, 0.2) for centre in (mean, batch.old_mean))
    log_ratio = (new.log_prob(batch.action) - old.log_prob(batch.action)).sum(1)
    ratio, clip = log_ratio.clamp(max=MAX_LOG_RATIO).exp(), SETTINGS.clip
    surrogate = torch.min(ratio * batch.advantage, ratio.clamp(1 - clip, 1 + clip) * batch.advantage).mean()
    teacher = functional.mse_loss(mean, batch.teacher_action)
    value = functional.mse_loss(network(under("critic", own), torch.tensor(seen))[:, 0], torch.tensor(returns))
    rest = 2 * teacher_weight * (mean.square().mean(1) * batch.resting).mean()
    (teacher_weight * teacher + rest - surrogate + ppo.VALUE_WEIGHT * value).backward()
    assert (log_ratio > MAX_LOG_RATIO).any() and (ratio < 1 - clip).any() and ((ratio - 1).abs() < clip).any()

    learner = ppo.PPO(SPEC, SETTINGS, weights, STEADY, ALONE)
    with monkeypatch.context() as patch:
        patch.setattr(torch.Tensor, "is_cpu", not as_on_a_gpu)
        found = find_gradients(learner, seen, returns, arrays, teacher_weight)
    torch.testing.assert_close(found, {name: own[name].grad for name in found}, atol=1e-3, rtol=1e-3)
    kl = torch.distributions.kl_divergence(old, new).sum(1).mean()
    expected = kl, ((ratio - 1).abs() > clip).float().mean(), teacher
    assert learner.descend(1.0) == pytest.approx([each.item() for each in expected], rel=1e-4)


@pytest.mark.slow
def test_bfloat16_gives_nearly_the_gradients_of_float32():
    weights = fresh_weights(SPEC, SETTINGS.hidden, np.random.default_rng(0))
    learners = [ppo.PPO(SPEC, replace(SETTINGS, precision=p), weights, STEADY, ALONE) for p in ("float32", "bfloat16")]
    exact, rounded = (find_gradients(learner, *made_up_samples(weights), 3.0) for learner in learners)
    errors = [float((rounded[name] - exact[name]).norm() / exact[name].norm()) for name in exact]
    assert 1e-4 < max(errors) < 0.03
    assert all(x.dtype == np.float32 for x in learners[1].weights().values())


def test_acting_runs_the_same_network(weights):
    (seen, _, _), actor = made_up_samples(weights), under("actor", weights)
    views = torch.tensor(seen[:, SPEC.views] * SIGNS)
    expected = network({name: torch.tensor(x) for name, x in actor.items()}, views).flatten(1).numpy() @ MIX
    np.testing.assert_allclose(MlpPolicy(SPEC, actor).act(seen), expected, atol=1e-4)
    np.testing.assert_allclose(ppo.PPO(SPEC, SETTINGS, weights, STEADY, ALONE).actor.act(seen), expected, atol=1e-4)


@pytest.mark.parametrize("shape", [(40, 30, 20), (3, 30, 20), (0, 30, 20), (40, 0, 20)], ids=str)
@pytest.mark.parametrize("onednn", {False, torch.backends.mkldnn.is_available()})
def test_a_product_is_numpys_however_its_factors_lie_in_memory(shape, onednn, monkeypatch):
    monkeypatch.setattr("exo.rl.precision.ONEDNN_IS_QUICKER", onednn)
    rows, inner, columns = shape
    rng = np.random.default_rng(0)
    left, right = rng.normal(size=(rows, inner)).astype("f"), rng.normal(size=(inner, columns)).astype("f")
    for left_order, right_order in ("CC", "CF", "FC", "FF"):
        factors = torch.from_numpy(left.copy(left_order)), torch.from_numpy(right.copy(right_order))
        np.testing.assert_allclose(product(*factors), left @ right, atol=1e-4)


def test_the_elu_of_bfloat16_is_torchs_to_the_last_bit_or_the_next():
    x = torch.cat([torch.linspace(-30, 300, 10_000), torch.tensor([-torch.inf, torch.inf, torch.nan])]).bfloat16()[None]
    found = x.clone()
    elu.activate(as_array(found), np.full(x.shape[1], 0.3, "f"))
    exact = functional.elu(x.float() + 0.3)
    torch.testing.assert_close(found.float(), exact, rtol=2**-8, atol=1e-6, equal_nan=True)
    assert (found == exact.bfloat16()).float().mean() > 0.99


def test_the_compiled_elu_is_the_true_one_everywhere():
    x = np.r_[np.linspace(-30, 5, 10_000), -1e30, -np.inf, 1e30, -1e-20, np.nan].astype("f")[None]
    elu.activate(found := x.copy(), np.zeros(x.size, "f"))
    np.testing.assert_allclose(found, np.where(x < 0, np.expm1(np.minimum(x, 0)), x), atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("optimiser", ppo.OPTIMISERS)
def test_a_gradient_that_is_not_a_number_changes_nothing_and_the_moments_come_back(weights, optimiser):
    settings, batch = replace(SETTINGS, optimiser=optimiser, precision="bfloat16"), made_up_samples(weights)

    def step(learner, samples):
        find_gradients(learner, *samples)
        learner.descend(1.0)
        return learner.weights()

    first = ppo.PPO(SPEC, settings, weights, STEADY, ALONE)
    seen, returns, arrays = batch
    spoilt = seen, returns * np.nan, replace(arrays, advantage=arrays.advantage * np.nan)
    np.testing.assert_equal(step(first, spoilt), weights)
    second, fresh = (ppo.PPO(SPEC, settings, moved, STEADY, ALONE) for moved in [step(first, batch)] * 2)
    second.load_state_dict(first.state_dict())
    np.testing.assert_equal(expected := step(first, batch), step(second, batch))
    assert all((x != expected[name]).any() for name, x in step(fresh, batch).items())
