"""How a stage of training runs its course: its schedules, its curricula, its choice of checkpoint and its budget.

A stage is the training of one condition. A time in it is a share of its samples, from 0 to 1.
"""

from dataclasses import dataclass, field

from exo.config.settings import Settings, from_recipe
from exo.errors import ExoError

MOST_SAMPLES = 10**11


@dataclass(frozen=True, kw_only=True)
class RewardShape(Settings):
    """The walker's reward, apart from its weights."""

    section = "reward_shape"

    tolerance: float = from_recipe(0.1, 100)
    """Multiplies the errors that the pose and end_effectors goals forgive."""
    speed_tolerance: float = from_recipe(0.1, 100)
    """Multiplies the errors that the velocity goal forgives."""
    free_timing: bool = from_recipe()
    """Whether the reference's clock follows the walker."""
    tail: float = from_recipe(0, 2)
    """The penalties' summed cost multiplies the reward by (1 + tail × cost) to the power of -1 / tail. At 0 that is
    exp(-cost), which leaves a walker that is far from its task no slope to learn from."""
    floor: float = from_recipe(0, 0.99)
    """The share of the reward that is paid just for being upright."""


@dataclass(frozen=True, kw_only=True)
class Schedule(Settings):
    """How one agent learns over a stage. Between its first and its last value, a pair changes geometrically."""

    std: tuple[float, float] = from_recipe(1e-4, 10)
    """The first and last standard deviation of the noise on the actions."""
    lr_scale: tuple[float, float] = from_recipe(1e-4, 100)
    """The first and last multiplier of the actor's learning rate and of its KL target."""
    adaptive_lr: bool = from_recipe()
    """Whether the learning rate adapts, to keep each update's KL divergence near its target."""
    kl_scale: float = from_recipe(0.01, 100)
    """Multiplies ppo.target_kl."""
    critic_speedup: float = from_recipe(0, 100)
    """The critic's learning rate, as a multiple of ppo.lr."""
    momentum_span: float = from_recipe(0.1, 100)
    """The momentum lasts this many times as long as ppo.momentum says."""


@dataclass(frozen=True, kw_only=True)
class TaughtSchedule(Schedule):
    """How the exo agent learns over a stage. It is also shown what to do."""

    teacher_weight: float = from_recipe(0, 10**4)
    """The first weight in the loss of copying its teacher; 0 has none."""
    teaching: tuple[float, float] = from_recipe(0, 1)
    """The shares of the stage at which that copying starts, and at which it has faded away."""
    rest_weight: float = from_recipe(0, 10**4)
    """The weight in the loss of the exo agent's squared action while its wearer stands. It never fades."""

    def check(self) -> None:
        if self.teaching and self.teaching[0] >= self.teaching[1]:
            raise ExoError(f"schedule.teaching is {list(self.teaching)}, but must end after it starts.")


@dataclass(frozen=True, kw_only=True)
class ScheduleConfig(Settings):
    """The schedule of each agent."""

    walker: Schedule = field(default_factory=Schedule)
    """The walker's, in every compared condition."""
    exo: TaughtSchedule = field(default_factory=TaughtSchedule)
    """The exo agent's."""
    healthy: Schedule = field(default_factory=Schedule)
    """The walker's in a healthy stage that starts from a trained walker."""
    scratch: Schedule = field(default_factory=Schedule)
    """The walker's in a healthy stage that starts from random weights."""


@dataclass(frozen=True, kw_only=True)
class CurriculumConfig(Settings):
    """What is made easier at the start of a stage. None of it is left in an evaluation."""

    reserve: float = from_recipe(0, 1)
    """The share of what weakness takes from each muscle that is lent back at the start. The reward can charge for
    it."""
    reserve_until: float = from_recipe(0.001, 0.9)
    """The share of the stage by which that reserve has gone."""
    reserve_easing: float = from_recipe(0.1, 10)
    """The reserve goes as this power of the time that it has left."""
    foresight: tuple[float, float] = from_recipe(0, 0.9)
    """Up to the first share of the stage, a wearer who expects a device's torque knows it at once. By the second, it
    has only its memory and its late senses."""
    findings_until: float = from_recipe(0.001, 0.5)
    """The share of the stage over which spasticity, contractures and a prosthesis come on."""
    help_until: float = from_recipe(0.001, 0.5)
    """The share of the stage over which walker.early-support and walker.early-strength fade away."""
    hold: tuple[float, float, float] = from_recipe(0, 100)
    """The first multiplier of how sharply the reward holds the walker to the reference's angles, and the shares of the
    stage between which it goes to 1."""
    short_episodes: float = from_recipe(0, 1)
    """The share of the bodies whose episodes are cut to their first third, so that a trained walker who starts from
    standing has more practice at setting off."""
    samples: int = from_recipe(0, MOST_SAMPLES)
    """In a longer stage from a trained walker, curricula and teachers keep the pace of one this long; 0 is no limit."""
    skip_if_adapted: bool = from_recipe()
    """Whether a first walker that has trained on a clinic's patients meets them at their worst from the start."""
    scratch_stiffness: tuple[float, float, float] = from_recipe(0, 10)
    """From random weights: the first multiplier of the servo's gains, and the shares between which it goes to 1."""
    scratch_freedom: tuple[float, float, float] = from_recipe(0, 1)
    """The same of the ranges that varied episodes draw from, and of the share of starts from standing."""
    scratch_penalties: tuple[float, float, float] = from_recipe(0, 1)
    """The same of the reward's penalties."""
    scratch_timing: tuple[float, float, float] = from_recipe(0, 1)
    """The same of how far the walker may set its own timing."""
    scratch_variety: float = from_recipe(0, 1)
    """From random weights, this takes the place of task.variety if it is greater, unless that is 0."""

    def check(self) -> None:
        if self.foresight and self.foresight[0] >= self.foresight[1]:
            raise ExoError(f"curriculum.foresight is {list(self.foresight)}, but must be two rising shares.")
        for name in ("hold", "scratch_stiffness", "scratch_freedom", "scratch_penalties", "scratch_timing"):
            ramp = getattr(self, name)
            if ramp and not ramp[1] < ramp[2] <= 1:
                raise ExoError(f"curriculum.{name} is {list(ramp)}, but its last two must be rising shares, up to 1.")


@dataclass(frozen=True, kw_only=True)
class SelectionConfig(Settings):
    """The episodes without noise by which a stage's best checkpoint is chosen."""

    episodes: int = from_recipe(1, 65536)
    """How many there are, up to ppo.bodies."""
    seconds: float = from_recipe(0.1, 3600)
    """The length of each, up to walker.episode-seconds."""


@dataclass(frozen=True, kw_only=True)
class BudgetConfig(Settings):
    """The samples of each stage. --samples sets their sum, and is shared out in these proportions."""

    condition: int = from_recipe(1, MOST_SAMPLES)
    """For each compared condition of one patient."""
    population: int = from_recipe(1, MOST_SAMPLES)
    """For each compared condition of a population."""
    healthy: int = from_recipe(1, MOST_SAMPLES)
    """For a healthy stage that starts from a trained walker."""
    scratch: int = from_recipe(1, MOST_SAMPLES)
    """For a healthy stage that starts from random weights."""
