"""The settings of `exo.optimise`, `exo.design` and `exo.tune`."""

from dataclasses import dataclass
from typing import Literal

from exo.config.settings import Settings, number
from exo.errors import ExoError


@dataclass(frozen=True)
class SearchConfig(Settings):
    """CMA-ES over a controller's parameters."""

    samples: int = number(500_000, 1, 10**11)
    """The budget, in control steps of one body."""
    population: int = number(128, 4, 1024)
    """Candidates in a generation."""
    episodes: int = number(2, 1, 64)
    """Episodes that each candidate walks."""
    seconds: float = number(3.0, 0.1, 3600)
    """The length of an episode."""
    seed: int = number(0, 0, 2**31)
    """No value gives an episode that an evaluation sees."""


@dataclass(frozen=True)
class DesignConfig(Settings):
    """The size of the search for a device's design."""

    population: int = number(32, 2, 1024)
    """Designs in a generation."""
    generations: int = number(8, 1, 1000)
    """How many generations are walked."""
    episodes: int = number(12, 1, 256)
    """Episodes that each design walks in the search. Those on the front then walk four times as many fresh ones."""


@dataclass(frozen=True)
class TuneConfig(Settings):
    """A search for settings with Ray Tune."""

    scheduler: Literal["pb2", "pbt", "asha"] = "pb2"
    """With pb2 and pbt, weak trials copy strong ones and change their settings. asha stops weak trials."""
    trials: int = number(4, 2, 1024)
    """The size of the population. It may be larger than the cores."""
    rounds: int = number(8, 1, 1000)
    """How often in its training a trial is scored."""
    minutes: float = number(0.0, 0, 10**6)
    """Stop searching after this long, and keep the best so far; 0 is no limit."""
    first: Literal["spread", "given"] = "spread"
    """Whether all trials start from the given settings, or only the first, with the others spread over the space."""
    score_episodes: int = number(48, 1, 4096)
    """Episodes of the fixed evaluation that ranks the trials."""
    score_seconds: float = number(6.0, 0.1, 3600)
    """The length of each of those episodes, in seconds."""

    def check(self) -> None:
        if self.scheduler == "asha" and self.first == "given":
            raise ExoError("asha never changes a trial's settings, so first must be spread.")
