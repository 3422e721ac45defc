"""Proximal policy optimisation (PPO; Schulman et al. 2017) of one agent's actor and critic.

The actor gives the mean of a Gaussian distribution of actions, whose standard deviation is set from outside and is not
learnt. The critic estimates the value of a state. "KL" is the Kullback-Leibler divergence between the actor as it was
when it collected the samples and as it is now, so it measures how far an update has moved the policy.
"""

from collections.abc import Callable

import numpy as np
import torch

from exo.agents import AgentSpec, Arrays, nested, prefixed, under
from exo.config import PPOConfig, Schedule
from exo.rl.batch import Batch, make_batch
from exo.rl.distributed import Team
from exo.rl.gae import gae
from exo.rl.networks import Mlp
from exo.rl.policy import Weights, output_size
from exo.rl.preconditioner import NaturalGradient
from exo.rl.rollout import Rollout

VALUE_WEIGHT = 10.0
"""The weight of the critic's squared error in the loss."""
MAX_GRADIENT_NORM = 1.0
"""Each network's gradient is clipped to this norm."""
MAX_LOG_RATIO = 3.0
"""A sample gives the actor no gradient once the logarithm of its probability has grown by more than this."""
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
FIGURES = ("kl", "clip_fraction", "teacher_error")
"""What each minibatch measures: the mean KL, the share of samples whose probability ratio is outside the clip range,
and the mean squared difference between the actor's action and its teacher's."""
OPTIMISERS: dict[str, Callable[[list[torch.Tensor], float, float], NaturalGradient | torch.optim.Optimizer]] = {
    "natural": NaturalGradient,
    "adam": lambda tensors, lr, momentum: torch.optim.Adam(tensors, lr, betas=(momentum, 0.999), fused=True),
    "sgd": torch.optim.SGD,
}
"""For each choice of `ppo.optimiser`, what builds it from a layer's tensors, a learning rate and a momentum."""


class PPO:
    """One agent's actor and critic, and the optimisers that train them.

    A value here is a discounted mean of the rewards to come, not their sum. So with rewards from 0 to 1, it lies from
    0 to 1 at any discount and any rate of acting.

    Several processes, called learners, may train together as a `Team`, each with a `PPO` and samples of its own. They
    add up their gradients. Each layer is then stepped by just one of them, which hands the new weights to the others,
    so that the optimiser's work is not repeated (as in ZeRO; Rajbhandari et al. 2020).

    Attributes:
        actor: The network that gives the mean action.
        critic: The network that gives the value.
        lr_factor: What the KL has so far multiplied the actor's learning rate by.
    """

    def __init__(self, spec: AgentSpec, settings: PPOConfig, weights: Weights, schedule: Schedule, team: Team) -> None:
        """Build the networks from a copy of `weights`, which holds both the actor's and the critic's."""
        self.spec = spec
        self.settings = settings
        self.lr_factor = 1.0
        self._schedule = schedule
        self._team = team
        self._mix = self._tensor(spec.mix)

        # The weights lie in one vector, and the gradients and figures in another, so each takes a team one exchange.
        actor_weights = under("actor", weights)
        critic_weights = under("critic", weights)
        sizes = [_count_values(actor_weights), _count_values(critic_weights)]
        self._flat_weights = torch.zeros(sum(sizes), device=settings.device)
        self._gradients_and_figures = torch.zeros(sum(sizes) + len(FIGURES), device=settings.device)
        flat_actor, flat_critic = self._flat_weights.split(sizes)
        actor_gradient, critic_gradient, self._figures = self._gradients_and_figures.split([*sizes, len(FIGURES)])
        self.actor = Mlp(actor_weights, flat_actor, actor_gradient)
        self.critic = Mlp(critic_weights, flat_critic, critic_gradient)

        # Layers are numbered through the actor and on through the critic. Each has an optimiser of its own.
        self._layers = [(network, layer) for network in (self.actor, self.critic) for layer in network.layers]
        momentum = settings.momentum ** (1 / schedule.momentum_span)
        self._optimisers = {}
        for number, (_, (weight, bias)) in enumerate(self._layers):
            if team.owns(number):
                self._optimisers[number] = OPTIMISERS[settings.optimiser]([bias, weight], settings.lr, momentum)

    def update(self, rollout: Rollout, rng: np.random.Generator, lr_scale: float, teacher_weight: float) -> dict:
        """Learn from one rollout, in `ppo.epochs` passes of shuffled minibatches.

        Args:
            rollout: This learner's experience since the last update.
            rng: Shuffles the samples.
            lr_scale: Multiplies the actor's learning rate and the KL's target.
            teacher_weight: The weight in the loss of the squared difference from the teacher's action.

        Returns:
            Figures for the log: the mean of each of `FIGURES`, the critic's `explained_variance`, and the actor's `lr`.
        """
        batch, team_samples, explained_variance = self._prepare(rollout)
        minibatch_figures = []
        if team_samples:
            minibatch_count = max(1, round(team_samples / self.settings.batch_size))
            sample_weight = minibatch_count / team_samples
            for _ in range(self.settings.epochs):
                shuffled = self._tensor(rng.permutation(len(batch.action)))
                for rows in shuffled.tensor_split(minibatch_count):
                    minibatch = Batch(*(column.index_select(0, rows) for column in batch))
                    figures = self.find_gradients(minibatch, sample_weight, teacher_weight)
                    self.descend(figures[FIGURES.index("kl")], lr_scale)
                    minibatch_figures.append(figures)
        means = np.mean(minibatch_figures, 0) if minibatch_figures else np.zeros(len(FIGURES))
        log = dict(zip(FIGURES, means.tolist(), strict=True))
        log["explained_variance"] = explained_variance
        log["lr"] = self.settings.lr * self.lr_factor * lr_scale
        return log

    def find_gradients(self, batch: Batch, sample_weight: float, teacher_weight: float) -> list[float]:
        """Set both networks' gradients to those of the loss, summed over the team.

        The loss of a sample has four terms: minus PPO's clipped surrogate objective; the critic's squared error; the
        squared difference from the teacher's action (kickstarting; Schmitt et al. 2018); and the squared action where
        the agent should rest.

        Args:
            batch: This learner's part of one minibatch.
            sample_weight: One over the number of samples in the whole team's minibatch.
            teacher_weight: The weight of the teacher's term.

        Returns:
            The value of each of `FIGURES`, over the whole team's minibatch.
        """
        value_error = self.critic(batch.critic_observation) - batch.returns[:, None]
        self.critic.backward(value_error * (2 * sample_weight * VALUE_WEIGHT))

        mean = self.actor(batch.views.flatten(0, 1)).view(-1, len(self._mix)) @ self._mix
        action_size = mean.shape[1]
        action_offset = batch.action - mean
        mean_shift = mean - batch.old_mean
        teacher_error = mean - batch.teacher_action
        # Both of these are exact, since the old and the new Gaussian have the same standard deviation.
        kl = mean_shift.square().sum(1) * batch.precision / 2
        log_ratio = (action_offset * mean_shift).sum(1) * batch.precision + kl
        ratio = log_ratio.clamp(max=MAX_LOG_RATIO).exp()
        clip = self.settings.clip
        unclipped = ((ratio - 1) * batch.advantage.sign() <= clip) & (log_ratio <= MAX_LOG_RATIO)

        # The loss's gradient with respect to the mean action, term by term.
        surrogate_factor = -sample_weight * batch.advantage * ratio * batch.precision * unclipped
        gradient = action_offset * surrogate_factor[:, None]
        gradient.add_(teacher_error, alpha=2 * sample_weight * teacher_weight / action_size)
        rest_weight = self._schedule.rest_weight
        if rest_weight:
            gradient.addcmul_(mean, batch.resting[:, None], value=2 * sample_weight * rest_weight / action_size)
        self.actor.backward((gradient @ self._mix.T).view(-1, output_size(self.spec)))

        figure_sums = [kl.sum(), ((ratio - 1).abs() > clip).sum(), teacher_error.square().sum() / action_size]
        torch.mul(torch.stack(figure_sums), sample_weight, out=self._figures)
        self._team.add_up(self._gradients_and_figures)
        return self._figures.tolist()

    def descend(self, kl: float, lr_scale: float) -> None:
        """Take one step down the gradients that `find_gradients` left. A network whose gradient is not finite stays.

        Args:
            kl: The minibatch's mean KL, to which the actor's learning rate adapts first.
            lr_scale: Multiplies the actor's learning rate and the KL's target.
        """
        if self._schedule.adaptive_lr and self.settings.target_kl:
            self._adapt_lr(kl / (self.settings.target_kl * self._schedule.kl_scale * lr_scale))
        lr_multiples = {self.actor: self.lr_factor * lr_scale, self.critic: self._schedule.critic_speedup}
        is_finite = {network: network.clip_gradient(MAX_GRADIENT_NORM) for network in (self.actor, self.critic)}
        for number, (network, tensors) in enumerate(self._layers):
            if number not in self._optimisers:
                # Another learner steps this layer. With zeros here, the team's sum is that learner's new weights.
                for tensor in tensors:
                    tensor.zero_()
            elif is_finite[network]:
                optimiser = self._optimisers[number]
                optimiser.param_groups[0]["lr"] = self.settings.lr * lr_multiples[network]
                optimiser.step()
        self._team.add_up(self._flat_weights)

    def weights(self) -> Weights:
        """Return a copy of the actor's and the critic's weights."""
        return nested({"actor": self.actor.weights(), "critic": self.critic.weights()})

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

    def _prepare(self, rollout: Rollout) -> tuple[Batch, int, float]:
        """Return this learner's batch, the team's count of samples, and the critic's explained variance."""
        advantage, returns = self._advantage_and_returns(rollout)

        # Means and variances are over the whole team's samples. Each has two elements: advantage, then returns.
        both = np.array([advantage, returns], float)
        totals = self._team.table([len(returns), *both.sum(1), *np.square(both).sum(1)]).sum(0)
        team_samples = int(totals[0])
        means, mean_squares = totals[1:].reshape(2, 2) / max(team_samples, 1)
        advantage_variance, returns_variance = np.maximum(mean_squares - means**2, 0)

        normalised_advantage = (both[0] - means[0]) / (np.sqrt(advantage_variance) + 1e-8)
        batch = make_batch(rollout, self.spec, returns, normalised_advantage, self.settings.device)
        explained_variance = float(1 - advantage_variance / (returns_variance + 1e-12)) if team_samples else 0.0
        return batch, team_samples, explained_variance

    def _advantage_and_returns(self, rollout: Rollout) -> tuple[np.ndarray, np.ndarray]:
        """Return each valid step's advantage, and the value that the critic should have given it."""
        valid = rollout["valid"]
        truncated = rollout["truncated"]
        # The settings are for one second, and GAE wants them for one step.
        gamma = self.settings.discount**self.spec.period
        gae_lambda = self.settings.trace**self.spec.period
        value = self._value(rollout["critic_observation"])
        final_value = np.zeros(valid.shape)
        final_value[truncated] = self._value(rollout["final_critic_observation"][truncated])
        reward = rollout["reward"] * (1 - gamma)  # so that a value is a mean of rewards
        advantage = gae(rollout | {"reward": reward}, value, final_value, gamma, gae_lambda)
        returns = advantage + value[:-1]
        return advantage[valid], returns[valid]

    def _value(self, observations: np.ndarray) -> np.ndarray:
        """Map observations of shape (..., inputs) to the critic's values, in chunks that fit the CPU's cache."""
        chunks = self._tensor(observations).flatten(0, -2).split(self.settings.batch_size)
        values = torch.cat([self.critic(chunk) for chunk in chunks])
        return values.cpu().numpy().reshape(observations.shape[:-1])

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.settings.device)


def _count_values(weights: Weights) -> int:
    return sum(array.size for array in weights.values())
