"""A run's settings, which hold all the other groups."""

import re
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

from exo.config.device import ExoConfig
from exo.config.evaluation import EvaluationConfig
from exo.config.learning import (
    MOST_SAMPLES,
    BudgetConfig,
    CurriculumConfig,
    RewardShape,
    ScheduleConfig,
    SelectionConfig,
)
from exo.config.machine import check_ray_address, usual_cores
from exo.config.motion import Hints
from exo.config.ppo import PPOConfig
from exo.config.settings import Settings, from_recipe, number
from exo.config.tables import parse_changes
from exo.config.task import TaskConfig
from exo.config.walker import WalkerConfig
from exo.errors import ExoError, check_range
from exo.user_code import as_setting


@dataclass(frozen=True)
class Config(Settings):
    """What to train, and how. A default that is shown for a recipe's setting is that of the recipe walk."""

    model: str = "benjasim"
    """A preset's name, a .toml file like the presets', an .osim, or patient:SEED."""
    _: KW_ONLY
    recipe: str | None = None
    """A shipped recipe's name, or a .toml file like theirs. Unset, it is walk, unless the model or the motion names
    another."""
    model_changes: tuple[str, ...] = ()
    """KEY=VALUE changes to any key of the model's file, such as load.foot=2 or wears=afo_l."""
    f0: tuple[str, ...] = ()
    """NAME=FRACTION of strength, on top of the model's. NAME is all, a group or a muscle; _l or _r is one side."""
    patients: str = "all"
    """For a population such as easy: how many of its patients to train on, or all."""
    patient_order: Literal["random", "fixed"] = "random"
    """Whether each episode draws its patient, or the episodes go through them in turn."""
    like_myoleg: bool = False
    """Give benjaSIM MyoLeg's own soles and rigid tendons, so that its policies carry over to --simulator myosuite."""
    reference: str = ""
    """A motion file to imitate, in place of the default walk. With a patient's exam it is their own gait, and can also
    be the folder that holds a file for each leg."""
    out: str = ""
    """The run's folder. Unset, it is runs/MODEL, with a number added if that is taken."""
    seed: int = number(0, 0, 2**31)
    """The same seed, threads and learners repeat a run exactly."""
    seeds: int = number(1, 1, 100)
    """Train every condition this many times, from seed on. Intervals are over these trainings, and one gives none."""
    samples: int | None = number(None, 1, MOST_SAMPLES)
    """The budget of each condition, over all its stages. Unset, it is the sum of those stages' own budgets."""
    from_scratch: bool = from_recipe()
    """Start from random weights, not from the bundled walker."""
    start: str = ""
    """Start from the healthy walker of this run, or the walker in this .safetensors, not from the bundled one."""
    frozen_walker: bool = False
    """Train the exo agent alone."""
    controller: str = "learned"
    """What commands the device: learned, or for the walker to adapt to: zero, profile, spline, feedback, moment,
    emg, FILE.py:NAME, an .onnx file, a .toml from exo.optimise, or the frozen exo agent of a preset or a run."""
    controller_parameters: tuple[str, ...] = ()
    """NAME=NUMBER changes to the controller's parameters, or a .toml of them from exo.optimise."""
    body: Literal["everyday", "former", "rigid"] = from_recipe()
    """Which of benjaSIM's bodies walks, where the model leaves that open."""
    gait: Literal["any_speed", "recorded", "own", "activity"] = from_recipe()
    """What the walker follows. With no --reference, it is the built-in walk at any speed, or one recorded walk. With
    own, the reference is the patient's own gait, and the healthy control walks normally at their speed. With
    activity, it is a course over the stairs or from the chair of task.activity."""
    bundled_start: Literal["benjasim", "clinic"] = from_recipe()
    """With no --start, which bundled walker training starts from: the healthy one, or the clinic's general one."""
    reward: str = from_recipe()
    """The name of the recipe's reward. Given, it takes a shipped recipe that has it: natural, default, relaxed,
    ee_velocity, ee, ee_energy, own_gait or activity."""
    reward_weights: tuple[str, ...] = ()
    """TERM=WEIGHT changes to the reward."""
    terms: tuple[str, ...] = ()
    """Your own reward terms, observation terms and terminations, each as FILE.py:NAME."""
    threads: int = number(0, 0, 1024)
    """Cores to use; 0 is all of them, up to 8."""
    learners: int = number(0, 0, 4096)
    """Processes that share one training, each with its part of the bodies; 0 gives them the cores that are spare."""
    ray_address: str = ""
    """HOST:PORT of the Ray cluster that holds the learners, or auto. Unset, they are on this machine."""
    motion: Hints = field(default_factory=Hints)
    task: TaskConfig = field(default_factory=TaskConfig)
    walker: WalkerConfig = field(default_factory=WalkerConfig)
    exo: ExoConfig = field(default_factory=ExoConfig)
    ppo: PPOConfig = field(default_factory=PPOConfig)
    reward_shape: RewardShape = field(default_factory=RewardShape)
    schedule: ScheduleConfig = field(default_factory=ScheduleConfig)
    curriculum: CurriculumConfig = field(default_factory=CurriculumConfig)
    selection: SelectionConfig = field(default_factory=SelectionConfig)
    budget: BudgetConfig = field(default_factory=BudgetConfig)
    evaluation: EvaluationConfig = field(default_factory=EvaluationConfig)

    def __post_init__(self) -> None:
        # From Python, `patients` can be a number, and a controller or a term can be the object itself.
        if type(self.patients) is int:
            object.__setattr__(self, "patients", str(self.patients))
        terms = self.terms if isinstance(self.terms, list | tuple) else [self.terms]
        object.__setattr__(self, "terms", [as_setting(term) for term in terms])
        object.__setattr__(self, "controller", as_setting(self.controller))
        super().__post_init__()

    @property
    def cores(self) -> int:
        """The number of cores to use."""
        return self.threads or usual_cores()

    @property
    def weights(self) -> dict[str, float]:
        """The `reward_weights`, by the name of their term."""
        return parse_pairs("reward_weights", self.reward_weights)

    def check(self) -> None:
        parse_pairs("f0", self.f0)
        parse_pairs("reward_weights", self.reward_weights)
        parse_changes("model_changes", self.model_changes)
        check_range("seed + seeds - 1", self.seed + self.seeds - 1, 0, 2**31)
        check_ray_address(self.ray_address)
        if self.patients != "all" and not re.fullmatch("[1-9][0-9]{0,5}", self.patients):
            raise ExoError(f"patients is {self.patients!r}, but must be all, or a whole number from 1 to 999999.")
        if self.from_scratch and (self.start or self.frozen_walker):
            raise ExoError("from_scratch trains a new walker, so it goes with neither start nor frozen_walker.")
        if self.frozen_walker and (self.exo.worn == "no" or self.controller != "learned"):
            raise ExoError(
                "frozen_walker trains the exo agent alone, so it needs a device with the learned controller."
            )


def parse_pairs(setting: str, pairs: Iterable[str]) -> dict[str, float]:
    """Return the numbers of NAME=NUMBER entries, by name. `setting` is the one that holds them, for a message."""
    numbers: dict[str, float] = {}
    for pair in pairs:
        name, _, value = (part.strip() for part in pair.partition("="))
        if name in numbers:
            raise ExoError(f"{setting} names {name} twice.")
        try:
            numbers[name] = float(value)
        except ValueError:
            raise ExoError(f"{setting} has {pair!r}, but each must be NAME=NUMBER, with a decimal point.") from None
    return numbers
