"""Proximal policy optimisation (PPO; Schulman et al. 2017) of one agent's Gaussian actor and its critic."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn import functional

from exo.agents import AgentSpec, Arrays, nested, under
from exo.config import PPOConfig
from exo.rl.gae import gae
from exo.rl.networks import Mlp
from exo.rl.policy import Weights
from exo.rl.preconditioner import NaturalGradient
from exo.rl.rollout import Rollout

CRITIC_SPEEDUP, VALUE_WEIGHT = 2.0, 10.0
LR_FACTOR_RANGE = (0.04, 4.0)
"""How far below and above `ppo.lr` the learning rate may adapt to the KL."""
MAX_GRADIENT_NORM, MAX_LOG_RATIO = 1.0, 3.0
OPTIMISERS: dict[str, Callable[[list[dict[str, Any]], float, float], NaturalGradient | torch.optim.Optimizer]] = {
    "natural": NaturalGradient,
    "adam": lambda groups, lr, momentum: torch.optim.Adam(groups, lr, betas=(momentum, 0.999), fused=True),
    "sgd": torch.optim.SGD,
}


class Batch(NamedTuple):
    views: torch.Tensor
    critic_observation: torch.Tensor
    old_mean: torch.Tensor
    action: torch.Tensor
    std: torch.Tensor
    teacher_action: torch.Tensor
    returns: torch.Tensor
    advantage: torch.Tensor


class PPO:
    """A value is a discounted mean of rewards, so it lies in [0, 1] at any frequency and discount."""

    def __init__(self, spec: AgentSpec, settings: PPOConfig, weights: Weights, adaptive_lr: bool) -> None:
        self.spec, self.settings, self.adaptive_lr = spec, settings, adaptive_lr and settings.target_kl > 0
        self.actor, self.critic = (Mlp(under(part, weights), settings.device) for part in ("actor", "critic"))
        groups = [{"params": list(network.tensors.values())} for network in (self.actor, self.critic)]
        self.optimiser = OPTIMISERS[settings.optimiser](groups, settings.lr, settings.momentum)
        self.lr_factor, self._mix = 1.0, self._tensor(spec.mix)

    def update(self, rollout: Rollout, rng: np.random.Generator, lr_scale: float, teacher_weight: float) -> dict:
        """`lr_scale` multiplies the actor's learning rate and KL target."""
        batch, explained_variance = self._prepare(rollout)
        samples, log = len(batch.action), []
        for _ in range(self.settings.epochs if samples else 0):
            for ids in self._tensor(rng.permutation(samples)).chunk(max(1, round(samples / self.settings.batch_size))):
                minibatch = Batch(*(column.index_select(0, ids) for column in batch))
                log.append(self._descend(minibatch, lr_scale, teacher_weight))
        means = np.mean(log, 0).tolist() if log else [0.0] * 3
        figures = dict(zip(("kl", "clip_fraction", "teacher_error"), means, strict=True))
        return figures | {"explained_variance": explained_variance, "lr": self.optimiser.param_groups[0]["lr"]}

    def weights(self) -> Weights:
        return nested({"actor": self.actor.weights(), "critic": self.critic.weights()})

    def state_dict(self) -> Arrays:
        """Of the optimiser."""
        state = {"steering": np.array(self.lr_factor)}
        for index, slots in self.optimiser.state_dict()["state"].items():
            state |= {f"{index}.{name}": value.cpu().numpy() for name, value in slots.items() if value is not None}
        return state

    def load_state_dict(self, state: Arrays) -> None:
        """The moments come back. The learning rate and momentum stay those of `settings`."""
        self.lr_factor, stored = float(state["steering"]), self.optimiser.state_dict()
        for index in range(len(self.actor.tensors) + len(self.critic.tensors)):
            if slots := under(str(index), state):
                stored["state"][index] = {name: torch.tensor(value) for name, value in slots.items()}
        self.optimiser.load_state_dict(stored)

    @torch.no_grad()
    def _prepare(self, rollout: Rollout) -> tuple[Batch, float]:
        spec, valid, truncated = self.spec, rollout["valid"], rollout["truncated"]
        gamma, gae_lambda = self.settings.discount**spec.period, self.settings.trace**spec.period
        value, final_value = self._value(rollout["critic_observation"]), np.zeros(valid.shape)
        final_value[truncated] = self._value(rollout["final_critic_observation"][truncated])
        advantage = gae(rollout | {"reward": rollout["reward"] * (1 - gamma)}, value, final_value, gamma, gae_lambda)
        advantage, returns = advantage[valid], (advantage + value[:-1])[valid]
        std, explained = (advantage.std(), 1 - advantage.var() / (returns.var() + 1e-12)) if valid.any() else (1, 0)
        columns = [
            rollout["observation"][valid].take(spec.views, 1) * spec.signs,
            rollout["critic_observation"][:-1][valid],
            *(rollout[name][valid] for name in ("mean", "action", "std")),
            mean_ahead(rollout["teacher_action"], rollout["done"] | ~valid, spec.lead_steps)[valid],
            returns,
            (advantage - advantage.sum() / max(len(advantage), 1)) / (std + 1e-8),
        ]
        return Batch(*(self._tensor(np.ascontiguousarray(each, np.float32)) for each in columns)), float(explained)

    def _descend(self, batch: Batch, lr_scale: float, teacher_weight: float) -> tuple[float, float, float]:
        def log_prob(action: torch.Tensor, mean: torch.Tensor) -> torch.Tensor:
            """Less a constant, since the standard deviation is not learnt."""
            return -((action - mean).square().sum(1) / (2 * batch.std.square()))

        clip, advantage = self.settings.clip, batch.advantage
        mean = self.actor(batch.views.flatten(0, 1)).view(len(advantage), -1) @ self._mix
        log_ratio = log_prob(batch.action, mean) - log_prob(batch.action, batch.old_mean)
        ratio = log_ratio.clamp(max=MAX_LOG_RATIO).exp()
        surrogate = torch.min(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage).mean()
        teacher_loss = functional.mse_loss(mean, batch.teacher_action)  # kickstarting (Schmitt et al. 2018)
        value_loss = functional.mse_loss(self.critic(batch.critic_observation)[:, 0], batch.returns)
        kl = -log_prob(mean.detach(), batch.old_mean).mean().item()  # exact for equal standard deviations: no approx_kl
        self._set_rates(kl, lr_scale)
        self.optimiser.zero_grad()
        (teacher_weight * teacher_loss - surrogate + VALUE_WEIGHT * value_loss).backward()
        for group in self.optimiser.param_groups:
            torch.nn.utils.clip_grad_norm_(group["params"], MAX_GRADIENT_NORM, foreach=True)
        self.optimiser.step()
        return kl, ((ratio - 1).abs() > clip).float().mean().item(), teacher_loss.item()

    def _set_rates(self, kl: float, lr_scale: float) -> None:
        if self.adaptive_lr:
            share = kl / (self.settings.target_kl * lr_scale)
            change = 1 / 1.2 if share > 1.6 else 1.1 if share < 0.6 else 1
            self.lr_factor = float(np.clip(self.lr_factor * change, *LR_FACTOR_RANGE))
        for group, factor in zip(self.optimiser.param_groups, (self.lr_factor * lr_scale, CRITIC_SPEEDUP), strict=True):
            group["lr"] = self.settings.lr * factor

    def _value(self, observations: np.ndarray) -> np.ndarray:
        return self.critic(self._tensor(observations))[..., 0].cpu().numpy()

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.settings.device)


def mean_ahead(values: np.ndarray, done: np.ndarray, steps: int) -> np.ndarray:
    """The mean of each step's values and the next `steps` of the same episode."""
    total, count, same = values.copy(), np.ones(done.shape), np.ones(done.shape, bool)
    for ahead in range(1, min(steps, len(values) - 1) + 1):
        same = same[:-1] & ~done[ahead - 1 : -1]
        total[:-ahead] += values[ahead:] * same[..., None]
        count[:-ahead] += same
    return (total / count[..., None]).astype(np.float32)
