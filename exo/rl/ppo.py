"""Proximal policy optimisation (PPO; Schulman et al. 2017) of one agent's Gaussian actor and its critic."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from exo.agents import AgentSpec, Arrays, nested, prefixed, under
from exo.compiled import compiled
from exo.config import PPOConfig, Schedule
from exo.rl.distributed import Team
from exo.rl.gae import gae
from exo.rl.networks import Mlp
from exo.rl.policy import Weights, output_size
from exo.rl.preconditioner import NaturalGradient
from exo.rl.rollout import Rollout

VALUE_WEIGHT = 10.0
LR_FACTOR_RANGE = (0.04, 4.0)
"""How far below and above `ppo.lr` the learning rate may adapt to the KL."""
MAX_GRADIENT_NORM, MAX_LOG_RATIO = 1.0, 3.0
FIGURES = ("kl", "clip_fraction", "teacher_error")
OPTIMISERS: dict[str, Callable[[list[torch.Tensor], float, float], NaturalGradient | torch.optim.Optimizer]] = {
    "natural": NaturalGradient,
    "adam": lambda tensors, lr, momentum: torch.optim.Adam(tensors, lr, betas=(momentum, 0.999), fused=True),
    "sgd": torch.optim.SGD,
}


class Batch(NamedTuple):
    views: torch.Tensor
    critic_observation: torch.Tensor
    old_mean: torch.Tensor
    action: torch.Tensor
    precision: torch.Tensor
    """One over the actions' variance."""
    teacher_action: torch.Tensor
    returns: torch.Tensor
    advantage: torch.Tensor
    resting: torch.Tensor


class PPO:
    """A value is a discounted mean of rewards, so it lies in [0, 1] at any frequency and discount.

    In a team, the gradients are added up. Each layer is then stepped by one learner, which hands the new
    weights out, so that the optimiser's work is not repeated (as in ZeRO; Rajbhandari et al. 2020).
    """

    def __init__(self, spec: AgentSpec, settings: PPOConfig, weights: Weights, schedule: Schedule, team: Team) -> None:
        self.spec, self.settings, self._schedule = spec, settings, schedule
        momentum = settings.momentum ** (1 / schedule.momentum_span)
        parts = [under(part, weights) for part in ("actor", "critic")]
        sizes = [sum(array.size for array in part.values()) for part in parts]
        self._weights = torch.zeros(sum(sizes), device=settings.device)
        self._sums = torch.zeros(sum(sizes) + len(FIGURES), device=settings.device)
        *gradients, self._figures = self._sums.split([*sizes, len(FIGURES)])
        self.actor, self.critic = map(Mlp, parts, self._weights.split(sizes), gradients)
        self._layers = [(network, layer) for network in (self.actor, self.critic) for layer in network.layers]
        self._optimisers = {
            number: OPTIMISERS[settings.optimiser]([bias, weight], settings.lr, momentum)
            for number, (_, (weight, bias)) in enumerate(self._layers)
            if team.owns(number)
        }
        self.lr_factor, self._mix, self._team = 1.0, self._tensor(spec.mix), team

    def update(self, rollout: Rollout, rng: np.random.Generator, lr_scale: float, teacher_weight: float) -> dict:
        """`lr_scale` multiplies the actor's learning rate and KL target."""
        batch, samples, explained_variance = self._prepare(rollout)
        steps, log = max(1, round(samples / self.settings.batch_size)), []
        for _ in range(self.settings.epochs if samples else 0):
            for ids in self._tensor(rng.permutation(len(batch.action))).tensor_split(steps):
                minibatch = Batch(*(column.index_select(0, ids) for column in batch))
                log.append(self.find_gradients(minibatch, steps / samples, teacher_weight))
                self.descend(log[-1][0], lr_scale)
        figures = dict(zip(FIGURES, np.mean(log or [[0.0] * len(FIGURES)], 0).tolist(), strict=True))
        return figures | {"explained_variance": explained_variance, "lr": self.settings.lr * self.lr_factor * lr_scale}

    def find_gradients(self, batch: Batch, weight: float, teacher_weight: float) -> list[float]:
        """Of the loss: the errors from the teacher and from rest, less the clipped surrogate, plus the values' error.

        `weight` is a sample's. The teacher's term is kickstarting (Schmitt et al. 2018). It gives the team's `FIGURES`.
        """
        value_error = self.critic(batch.critic_observation) - batch.returns[:, None]
        self.critic.backward(value_error * (2 * weight * VALUE_WEIGHT))
        clip, advantage, precision = self.settings.clip, batch.advantage, batch.precision
        mean = self.actor(batch.views.flatten(0, 1)).view(-1, len(self._mix)) @ self._mix
        offset, moved, error = batch.action - mean, mean - batch.old_mean, mean - batch.teacher_action
        kl = moved.square().sum(1) * precision / 2  # exact for equal standard deviations: no approx_kl
        log_ratio = (offset * moved).sum(1) * precision + kl
        ratio = log_ratio.clamp(max=MAX_LOG_RATIO).exp()
        unclipped = ((ratio - 1) * advantage.sign() <= clip) & (log_ratio <= MAX_LOG_RATIO)
        slope = offset * (-weight * advantage * ratio * precision * unclipped)[:, None]
        slope.add_(error, alpha=2 * weight * teacher_weight / mean.shape[1])
        if rest_weight := self._schedule.rest_weight:
            slope.addcmul_(mean, batch.resting[:, None], value=2 * weight * rest_weight / mean.shape[1])
        self.actor.backward((slope @ self._mix.T).view(-1, output_size(self.spec)))
        figures = kl.sum(), ((ratio - 1).abs() > clip).sum(), error.square().sum() / mean.shape[1]
        torch.mul(torch.stack(figures), weight, out=self._figures)
        self._team.add_up(self._sums)
        return self._figures.tolist()

    def descend(self, kl: float, lr_scale: float) -> None:
        if self._schedule.adaptive_lr and self.settings.target_kl:
            share = kl / (self.settings.target_kl * self._schedule.kl_scale * lr_scale)
            change = 1 / 1.2 if share > 1.6 else 1.1 if share < 0.6 else 1
            self.lr_factor = min(max(self.lr_factor * change, LR_FACTOR_RANGE[0]), LR_FACTOR_RANGE[1])
        rates = {self.actor: self.lr_factor * lr_scale, self.critic: self._schedule.critic_speedup}
        sound = {network: network.clip_gradient(MAX_GRADIENT_NORM) for network in rates}
        for number, (network, tensors) in enumerate(self._layers):
            if not (optimiser := self._optimisers.get(number)):
                for tensor in tensors:
                    tensor.zero_()  # so that the team's sum is the owner's
            elif sound[network]:
                optimiser.param_groups[0]["lr"] = self.settings.lr * rates[network]
                optimiser.step()
        self._team.add_up(self._weights)

    def weights(self) -> Weights:
        return nested({"actor": self.actor.weights(), "critic": self.critic.weights()})

    def state_dict(self) -> Arrays:
        """Of the optimisers that this learner has."""
        state = {"steering": np.array(self.lr_factor)}
        for layer, optimiser in self._optimisers.items():
            for index, slots in optimiser.state_dict()["state"].items():
                own = {name: value.cpu().numpy() for name, value in slots.items() if value is not None}
                state |= prefixed(self._stored_as(layer)[index], own)
        return state

    def load_state_dict(self, state: Arrays) -> None:
        """The moments come back. The learning rate and momentum stay those of `settings`."""
        self.lr_factor = float(state["steering"])
        for layer, optimiser in self._optimisers.items():
            stored = optimiser.state_dict()
            for index, prefix in enumerate(self._stored_as(layer)):
                if slots := under(prefix, state):
                    stored["state"][index] = {name: torch.tensor(value) for name, value in slots.items()}
            optimiser.load_state_dict(stored)

    def _stored_as(self, layer: int) -> list[str]:
        """A checkpoint numbers the natural gradient's moments by layer, and torch's by tensor."""
        return [str(layer)] if self.settings.optimiser == "natural" else [str(2 * layer), str(2 * layer + 1)]

    def _prepare(self, rollout: Rollout) -> tuple[Batch, int, float]:
        """This learner's samples, how many the team has, and the share of their returns' variance that is explained."""
        spec, valid, truncated = self.spec, rollout["valid"], rollout["truncated"]
        gamma, gae_lambda = self.settings.discount**spec.period, self.settings.trace**spec.period
        value, final_value = self._value(rollout["critic_observation"]), np.zeros(valid.shape)
        final_value[truncated] = self._value(rollout["final_critic_observation"][truncated])
        advantage = gae(rollout | {"reward": rollout["reward"] * (1 - gamma)}, value, final_value, gamma, gae_lambda)
        advantage, returns = both = np.array([advantage[valid], (advantage + value[:-1])[valid]], float)
        samples, *sums = self._team.table([len(returns), *both.sum(1), *np.square(both).sum(1)]).sum(0)
        means, squares = np.reshape(sums, (2, 2)) / max(samples, 1)
        variances = np.maximum(squares - means**2, 0)
        columns = [
            _views(rollout["observation"], valid, spec.views, spec.signs),
            rollout["critic_observation"][:-1][valid],
            *(rollout[name][valid] for name in ("mean", "action")),
            rollout["std"][valid] ** -2,
            mean_ahead(rollout["teacher_action"], rollout["done"] | ~valid, spec.lead_steps)[valid],
            returns,
            (advantage - means[0]) / (np.sqrt(variances[0]) + 1e-8),
            rollout["resting"][valid],
        ]
        batch = Batch(*(self._tensor(np.ascontiguousarray(each, np.float32)) for each in columns))
        return batch, int(samples), float(1 - variances[0] / (variances[1] + 1e-12)) if samples else 0.0

    def _value(self, observations: np.ndarray) -> np.ndarray:
        rows = self._tensor(observations).flatten(0, -2).split(self.settings.batch_size)  # each fits the cache
        return torch.cat(list(map(self.critic, rows))).cpu().numpy().reshape(observations.shape[:-1])

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.settings.device)


@compiled
def _views(observations: np.ndarray, valid: np.ndarray, views: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """(sample, view, input) of the valid steps. Numpy's `take` is slower."""
    seen = np.empty((valid.sum(), len(views), views.shape[1]), np.float32)
    for sample, (step, body) in enumerate(np.argwhere(valid)):
        for view in range(len(views)):
            for column in range(views.shape[1]):
                seen[sample, view, column] = observations[step, body, views[view, column]] * signs[view, column]
    return seen


def mean_ahead(values: np.ndarray, done: np.ndarray, steps: int) -> np.ndarray:
    """The mean of each step's values and the next `steps` of the same episode."""
    total, count, same = values.copy(), np.ones(done.shape), np.ones(done.shape, bool)
    for ahead in range(1, min(steps, len(values) - 1) + 1):
        same = same[:-1] & ~done[ahead - 1 : -1]
        total[:-ahead] += values[ahead:] * same[..., None]
        count[:-ahead] += same
    return (total / count[..., None]).astype(np.float32)
