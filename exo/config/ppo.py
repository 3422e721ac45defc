"""The learner's settings."""

from dataclasses import dataclass
from typing import Literal

from exo.config.settings import Settings, number, usual
from exo.errors import ExoError


@dataclass(frozen=True)
class PPOConfig(Settings):
    """Proximal policy optimisation (PPO), for both agents. A clinic has larger batches and shorter steps."""

    lr: float = number(5e-4, 1e-7, 1)
    """The learning rate. The walker's starts here and adapts to the KL; the exo agent's decays from here."""
    optimiser: Literal["natural", "adam", "sgd"] = "natural"
    """An approximate natural gradient, Adam, or stochastic gradient descent."""
    momentum: float = number(0.8, 0, 0.999)
    """How much of the last step's gradient each step keeps. For Adam it is the first beta."""
    epochs: int = number(2, 1, 100)
    """Passes over each rollout."""
    bodies: int = number(usual(256), 1, 65536)
    """Parallel environments: bodies simulated side by side."""
    horizon: int = number(16, 1, 4096)
    """The walker's steps in a rollout. It never ends an episode."""
    batch_size: int = number(usual(1024), 8, 2**22)
    """The minibatch: samples in one gradient step."""
    hidden: tuple[int, ...] = number((128, 128), 1, 4096)
    """Layer widths of each network that starts from random weights."""
    discount: float = number(usual(0.5), 0.001, 0.99)
    """Gamma over one second: what a reward that far ahead counts for."""
    trace: float = number(0.03, 0, 1)
    """The trace decay, lambda, of generalised advantage estimation (GAE), over one second."""
    clip: float = number(0.3, 0.01, 1)
    """How far a probability ratio may leave 1 before its gradient stops."""
    target_kl: float = number(usual(0.08), 0, 1)
    """The KL divergence of an update that the walker's learning rate adapts to; 0 turns that off."""
    exploration: float = number(usual(1.0), 0.05, 5)
    """Multiplies the standard deviation of the actions."""
    device: Literal["cpu", "cuda"] = "cpu"
    """Where the updates run. Simulation is always on the CPU."""

    def check(self) -> None:
        if not 1 <= len(self.hidden) <= 8:
            raise ExoError(f"ppo.hidden is {list(self.hidden)}, but must have from 1 to 8 layers.")
        if self.bodies * self.horizon > 2**22:
            raise ExoError(f"ppo.bodies × ppo.horizon is {self.bodies * self.horizon}, but must be at most {2**22}.")
