"""Proximal policy optimisation (PPO; Schulman et al. 2017) of one agent's actor and critic.

The actor gives the mean of a Gaussian distribution of actions, whose standard deviation is set from outside and is not
learnt. The critic estimates the value of a state. "KL" is the Kullback-Leibler divergence between the actor as it was
when it collected the samples and as it is now, so it measures how far an update has moved the policy.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from exo.agents import AgentSpec, Arrays, nested, prefixed, under
from exo.config import PPOConfig, Schedule, TaughtSchedule
from exo.rl.actor import Actor
from exo.rl.batch import Batch, make_batch, samples_of
from exo.rl.distributed import Team
from exo.rl.gae import gae
from exo.rl.loss import FIGURES, Loss, find_gradient
from exo.rl.networks import Mlp
from exo.rl.policy import Weights
from exo.rl.precision import dtype_of
from exo.rl.preconditioner import NaturalGradient
from exo.rl.rollout import Rollout

VALUE_WEIGHT = 10.0
"""The weight of the critic's squared error in the loss."""
MAX_GRADIENT_NORM = 1.0
"""Each network's gradient is clipped to this norm."""
HIGH_KL = 1.6
"""Above this many times its target, the KL lowers the actor's learning rate."""
LOW_KL = 0.6
"""Below this many times its target, the KL raises the actor's learning rate."""
LR_DECREASE = 1 / 1.2
"""Multiplies the actor's learning rate after a minibatch whose KL is high."""
LR_INCREASE = 1.1
"""Multiplies the actor's learning rate after a minibatch whose KL is low."""
MIN_LR_FACTOR = 0.04
"""The KL cannot lower the learning rate below this many times `ppo.lr`."""
MAX_LR_FACTOR = 4.0
"""The KL cannot raise the learning rate above this many times `ppo.lr`."""
OPTIMISERS: dict[str, Callable[..., NaturalGradient | torch.optim.Optimizer]] = {
    "natural": NaturalGradient,
    "adam": lambda tensors, lr, momentum, _: torch.optim.Adam(tensors, lr, betas=(momentum, 0.999), fused=True),
    "sgd": lambda tensors, lr, momentum, _: torch.optim.SGD(tensors, lr, momentum),
}
"""For each choice of `ppo.optimiser`, what builds it from a layer's tensors, a learning rate, a momentum, and the kind
of number for any matrix products."""


class Advantages(NamedTuple):
    """A critic's judgement of one rollout. The arrays have an entry for each of this learner's valid steps."""

    normalised: np.ndarray
    """How much better than expected each action turned out, in the whole team's standard deviations."""
    returns: np.ndarray
    """The value that the critic should have given."""
    team_samples: int
    """The number of valid steps of all the learners together."""
    explained_variance: float
    """The share of the variance of the team's returns that the critic foresaw."""


class PPO:
    """One agent's actor and critic, and the optimisers that train them.

    A value here is a discounted mean of the rewards to come, not their sum. So with rewards from 0 to 1, it lies from
    0 to 1 at any discount and any rate of acting.

    Several processes, called learners, may train together as a `Team`, each with a `PPO` and samples of its own. They
    add up their gradients. Each layer is then stepped by just one of them, which hands the new weights to the others,
    so that the optimiser's work is not repeated (as in ZeRO; Rajbhandari et al. 2020).

    Attributes:
        actor: What gives the mean action.
        critic: The network that gives the value, or None for an agent that is judged by another's.
        lr_factor: What the KL has so far multiplied the actor's learning rate by.
    """

    def __init__(self, spec: AgentSpec, settings: PPOConfig, weights: Weights, schedule: Schedule, team: Team) -> None:
        """Build the networks from a copy of `weights`, which holds the actor's, and the critic's if there is one."""
        self.spec = spec
        self.settings = settings
        self.lr_factor = 1.0
        self._schedule = schedule
        self._team = team
        self._dtype = dtype_of(settings)

        # The weights lie in one vector, and the gradients and figures in another, so each takes a team one exchange.
        parts = {name: part for name in ("actor", "critic") if (part := under(name, weights))}
        sizes = [sum(array.size for array in part.values()) for part in parts.values()]
        self._flat_weights = torch.zeros(sum(sizes), device=settings.device)
        self._gradients_and_figures = torch.zeros(sum(sizes) + len(FIGURES), device=settings.device)
        *gradients, self._figures = self._gradients_and_figures.split([*sizes, len(FIGURES)])
        self._networks = {
            name: Mlp(parts[name], flat, gradient)
            for name, flat, gradient in zip(parts, self._flat_weights.split(sizes), gradients, strict=True)
        }
        self.actor = Actor(spec, self._networks["actor"], self._dtype)
        self.critic = self._networks.get("critic")

        # Layers are numbered through the actor and on through the critic. Each has an optimiser of its own.
        self._layers = [(name, layer) for name, network in self._networks.items() for layer in network.layers]
        momentum = settings.momentum ** (1 / schedule.momentum_span)
        self._optimisers = {}
        for number, (name, (weight, bias)) in enumerate(self._layers):
            last_weight, _ = self._networks[name].layers[-1]
            dtype = torch.float32 if weight is last_weight else self._dtype
            if team.owns(number):
                self._optimisers[number] = OPTIMISERS[settings.optimiser]([bias, weight], settings.lr, momentum, dtype)

    def judge(self, rollout: Rollout) -> Advantages:
        """Return what the critic makes of this learner's experience since the last update."""
        advantage, returns = self._advantage_and_returns(rollout)

        # Means and variances are over the whole team's samples. Each has two elements: advantage, then returns.
        both = np.array([advantage, returns], float)
        totals = self._team.table([len(returns), *both.sum(1), *np.square(both).sum(1)]).sum(0)
        team_samples = int(totals[0])
        means, mean_squares = totals[1:].reshape(2, 2) / max(team_samples, 1)
        advantage_variance, returns_variance = np.maximum(mean_squares - means**2, 0)

        normalised = (both[0] - means[0]) / (np.sqrt(advantage_variance) + 1e-8)
        explained_variance = float(1 - advantage_variance / (returns_variance + 1e-12)) if team_samples else 0.0
        return Advantages(normalised, returns, team_samples, explained_variance)

    def update(
        self, rollout: Rollout, advantages: Advantages, rng: np.random.Generator, lr_scale: float, teacher_weight: float
    ) -> dict[str, float]:
        """Learn from one rollout, in `ppo.epochs` passes of shuffled minibatches.

        Args:
            rollout: This learner's experience since the last update.
            advantages: What `judge` made of it, or of the same steps of the agent whose critic this one shares.
            rng: Shuffles the samples.
            lr_scale: Multiplies the actor's learning rate and the KL's target.
            teacher_weight: The weight in the loss of the squared difference from the teacher's action.

        Returns:
            Figures for the log: the mean of each of `FIGURES`, the critic's `explained_variance`, and the actor's `lr`.
        """
        settings = self.settings
        minibatch_figures = []
        if advantages.team_samples:
            minibatch_count = max(1, round(advantages.team_samples / settings.batch_size))
            sample_weight = minibatch_count / advantages.team_samples
            rest_weight = self._schedule.rest_weight if isinstance(self._schedule, TaughtSchedule) else 0
            loss = Loss(*map(float, (sample_weight, settings.clip, teacher_weight, rest_weight)))
            batch = make_batch(rollout, advantages.normalised, self.spec.lead_steps)
            views = self.actor.views(samples_of(rollout["observation"], rollout["valid"]))
            if self.critic:
                critic_observations = samples_of(rollout["critic_observation"][:-1], rollout["valid"])
                critic_inputs = self._tensor(critic_observations).to(self._dtype)
            for _ in range(settings.epochs):
                for rows in np.array_split(rng.permutation(len(views)), minibatch_count):
                    rows.sort()  # memory is quicker to read in order
                    if self.critic:
                        self.find_critic_gradient(critic_inputs, advantages.returns, rows, sample_weight)
                    self.find_actor_gradient(views, batch, rows, loss)
                    minibatch_figures.append(self.descend(lr_scale))
        means = np.mean(minibatch_figures, 0) if minibatch_figures else np.zeros(len(FIGURES))
        log = dict(zip(FIGURES, means.tolist(), strict=True))
        log["explained_variance"] = advantages.explained_variance
        log["lr"] = settings.lr * self.lr_factor * lr_scale
        return log

    def find_critic_gradient(
        self, inputs: torch.Tensor, returns: np.ndarray, rows: np.ndarray, sample_weight: float
    ) -> None:
        """Set the critic's gradient to that of its squared error in these rows, each of which has this weight."""
        assert self.critic
        error = self.critic(inputs.index_select(0, self._tensor(rows))) - returns[rows, None]
        self.critic.backward(error * (2 * sample_weight * VALUE_WEIGHT))

    def find_actor_gradient(self, views: torch.Tensor, batch: Batch, rows: np.ndarray, loss: Loss) -> None:
        """Set the actor's gradient to that of its loss in these rows of the batch, and measure the `FIGURES` there."""
        mean = self.actor.mean(views.index_select(0, self._tensor(rows)))
        gradient = np.empty_like(mean)
        self._figures.copy_(torch.tensor(find_gradient(loss, batch, rows, mean, gradient)))
        self.actor.backward(gradient)

    def descend(self, lr_scale: float) -> list[float]:
        """Add up the team's gradients, and take one step down them. A network whose gradient is not finite stays.

        Args:
            lr_scale: Multiplies the actor's learning rate and the KL's target.

        Returns:
            The value of each of `FIGURES` over the whole team's minibatch. The actor's rate has adapted to its KL.
        """
        self._team.add_up(self._gradients_and_figures)
        figures = self._figures.tolist()
        if self._schedule.adaptive_lr and self.settings.target_kl:
            target_kl = self.settings.target_kl * self._schedule.kl_scale * lr_scale
            self._adapt_lr(figures[FIGURES.index("kl")] / target_kl)
        lr_multiples = {"actor": self.lr_factor * lr_scale, "critic": self._schedule.critic_speedup}
        is_finite = {name: network.clip_gradient(MAX_GRADIENT_NORM) for name, network in self._networks.items()}
        for number, (name, tensors) in enumerate(self._layers):
            if number not in self._optimisers:
                # Another learner steps this layer. With zeros here, the team's sum is that learner's new weights.
                for tensor in tensors:
                    tensor.zero_()
            elif is_finite[name]:
                optimiser = self._optimisers[number]
                optimiser.param_groups[0]["lr"] = self.settings.lr * lr_multiples[name]
                optimiser.step()
        self._team.add_up(self._flat_weights)
        return figures

    def weights(self) -> Weights:
        """Return a copy of the actor's weights, and the critic's if there is one."""
        return nested({name: network.weights() for name, network in self._networks.items()})

    def state_dict(self) -> Arrays:
        """Return `lr_factor` and the state of this learner's optimisers, for a checkpoint. It has no weights."""
        state = {"steering": np.array(self.lr_factor)}
        for layer, optimiser in self._optimisers.items():
            for index, tensors in optimiser.state_dict()["state"].items():
                arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items() if tensor is not None}
                state |= prefixed(self._checkpoint_prefixes(layer)[index], arrays)
        return state

    def load_state_dict(self, state: Arrays) -> None:
        """Go on from what `state_dict` returned. The learning rate and the momentum stay those of `settings`."""
        self.lr_factor = float(state["steering"])
        for layer, optimiser in self._optimisers.items():
            optimiser_state = optimiser.state_dict()
            for index, prefix in enumerate(self._checkpoint_prefixes(layer)):
                arrays = under(prefix, state)
                if arrays:
                    optimiser_state["state"][index] = {name: torch.tensor(array) for name, array in arrays.items()}
            optimiser.load_state_dict(optimiser_state)

    def _adapt_lr(self, kl_over_target: float) -> None:
        if kl_over_target > HIGH_KL:
            self.lr_factor *= LR_DECREASE
        elif kl_over_target < LOW_KL:
            self.lr_factor *= LR_INCREASE
        self.lr_factor = min(max(self.lr_factor, MIN_LR_FACTOR), MAX_LR_FACTOR)

    def _checkpoint_prefixes(self, layer: int) -> list[str]:
        """Return the names of a layer's optimiser states. Ours has one, and torch's have one for each tensor."""
        if self.settings.optimiser == "natural":
            return [str(layer)]
        return [str(2 * layer), str(2 * layer + 1)]

    def _advantage_and_returns(self, rollout: Rollout) -> tuple[np.ndarray, np.ndarray]:
        """Return each valid step's advantage, and the value that the critic should have given it."""
        valid = rollout["valid"]
        truncated = rollout["truncated"]
        # The settings are for one second, and GAE wants them for one step.
        gamma = self.settings.discount**self.spec.period
        gae_lambda = self.settings.trace**self.spec.period
        value = self._value(rollout["critic_observation"])
        final_value = np.zeros(valid.shape)
        final_value[truncated] = self._value(rollout["final_critic_observation"])
        reward = rollout["reward"] * (1 - gamma)  # so that a value is a mean of rewards
        advantage = gae(rollout | {"reward": reward}, value, final_value, gamma, gae_lambda)
        returns = advantage + value[:-1]
        return advantage[valid], returns[valid]

    def _value(self, observations: np.ndarray) -> np.ndarray:
        """Map observations of shape (..., inputs) to the critic's values, in chunks that fit the CPU's cache.

        It works in float32 throughout, since an advantage is a small difference between two values.
        """
        assert self.critic
        chunks = self._tensor(observations).flatten(0, -2).split(self.settings.batch_size)
        return np.concatenate([self.critic(chunk) for chunk in chunks]).reshape(observations.shape[:-1])

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.settings.device)
