"""The settings of the learning algorithm."""

from dataclasses import dataclass
from typing import Literal

from exo.config.settings import Settings, from_recipe
from exo.errors import ExoError

MOST_LAYERS = 8
MOST_ROLLOUT_SAMPLES = 2**22


@dataclass(frozen=True, kw_only=True)
class PPOConfig(Settings):
    """Proximal policy optimisation (PPO), for both agents."""

    lr: float = from_recipe(1e-7, 1)
    """The learning rate. The walker's starts here and adapts to the KL; the exo agent's decays from here."""
    optimiser: Literal["natural", "adam", "sgd"] = from_recipe()
    """An approximate natural gradient, Adam, or stochastic gradient descent."""
    momentum: float = from_recipe(0, 0.999)
    """How much of the last step's gradient each step keeps. For Adam it is the first beta."""
    epochs: int = from_recipe(1, 100)
    """Passes over each rollout."""
    bodies: int = from_recipe(1, 65536)
    """Parallel environments: bodies simulated side by side."""
    horizon: int = from_recipe(1, 4096)
    """The walker's steps in a rollout. It never ends an episode."""
    batch_size: int = from_recipe(8, MOST_ROLLOUT_SAMPLES)
    """The minibatch: samples in one gradient step."""
    hidden: tuple[int, ...] = from_recipe(1, 4096)
    """Layer widths of each network that starts from random weights."""
    discount: float = from_recipe(0.001, 0.99)
    """Gamma over one second: what a reward that far ahead counts for."""
    trace: float = from_recipe(0, 1)
    """The trace decay, lambda, of generalised advantage estimation (GAE), over one second."""
    clip: float = from_recipe(0.01, 1)
    """How far a probability ratio may leave 1 before its gradient stops."""
    target_kl: float = from_recipe(0, 1)
    """The KL divergence of an update that the walker's learning rate adapts to; 0 turns that off."""
    exploration: float = from_recipe(0.05, 5)
    """Multiplies the standard deviation of the actions."""
    device: Literal["cpu", "cuda"] = "cpu"
    """Where the networks run while they learn. Simulation is always on the CPU."""
    precision: Literal["auto", "bfloat16", "float32"] = "auto"
    """The numbers that hidden layers multiply while they learn. auto is bfloat16 on a processor that has it, which is
    quicker, and otherwise float32. Weights, last layers and values are always float32, as is every evaluation."""

    @property
    def update_samples(self) -> int:
        """The samples that one update collects."""
        return self.bodies * self.horizon

    def check(self) -> None:
        if self.hidden is not None and not 1 <= len(self.hidden) <= MOST_LAYERS:
            raise ExoError(f"ppo.hidden is {list(self.hidden)}, but must have from 1 to {MOST_LAYERS} layers.")
        if self.bodies and self.horizon and self.update_samples > MOST_ROLLOUT_SAMPLES:
            raise ExoError(
                f"ppo.bodies × ppo.horizon is {self.update_samples}, but must be at most {MOST_ROLLOUT_SAMPLES}."
            )
