"""A run's settings, which hold all the other groups."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from exo.config.device import ExoConfig
from exo.config.evaluation import EvaluationConfig
from exo.config.motion import Hints
from exo.config.ppo import PPOConfig
from exo.config.settings import Settings, number
from exo.config.tables import parse_changes
from exo.config.task import TaskConfig
from exo.config.walker import WalkerConfig
from exo.errors import ExoError, check_range


@dataclass(frozen=True)
class Config(Settings):
    model: str = "benjasim"
    """A preset's name, a .toml file like the presets', an .osim, or patient:SEED."""
    model_changes: tuple[str, ...] = field(default=(), kw_only=True)
    """KEY=VALUE changes to any key of the model's file, such as load.foot=2 or wears=afo_l."""
    f0: tuple[str, ...] = ()
    """NAME=FRACTION of strength, on top of the model's. NAME is all, a group or a muscle; _l or _r is one side."""
    patients: str = "all"
    """For a population such as easy: how many of its patients to train on, or all."""
    patient_order: Literal["random", "fixed"] = "random"
    """Whether each episode draws its patient, or the episodes go through them in turn."""
    like_myoleg: bool = field(default=False, kw_only=True)
    """Give benjaSIM MyoLeg's own soles and rigid tendons, so that its policies carry over to --simulator myosuite."""
    reference: str = ""
    """A motion file to imitate, in place of the default walk."""
    out: str = ""
    """The run's folder. Unset, it is runs/MODEL, with a number added if that is taken."""
    seed: int = number(0, 0, 2**31)
    """The same seed, threads and learners repeat a run exactly."""
    seeds: int = number(1, 1, 100, kw_only=True)
    """Train every condition this many times, from seed on. Intervals are over these trainings, and one gives none."""
    samples: int | None = number(None, 1, 10**11)
    """The budget of each condition, over all its stages. Unset, it is the sum of the stages' own defaults."""
    from_scratch: bool = False
    """Start from random weights, not from the bundled walker."""
    start: str = ""
    """Start from the healthy walker of this run, or the walker in this .safetensors, not from the bundled one."""
    frozen_walker: bool = False
    """Train the exo agent alone."""
    controller: str = "learned"
    """What commands the device: learned, or for the walker to adapt to: zero, profile, spline, feedback,
    FILE.py:NAME, an .onnx file, a .toml from exo.optimise, or the exo agent of a preset or a run, held frozen."""
    controller_parameters: tuple[str, ...] = ()
    """NAME=NUMBER changes to the controller's parameters, or a .toml of them from exo.optimise."""
    reward: Literal["auto", "natural", "default", "relaxed", "ee_velocity", "ee", "ee_energy"] = "auto"
    """The walker's reward. natural walks the everyday body at any speed. The others imitate one motion, with the
    rigid body. auto is natural, but default for a motion or a body that is not the built-in everyday one.
    With auto or natural, a run, a crouch or a clip also gets the settings that it needs."""
    reward_weights: tuple[str, ...] = ()
    """TERM=WEIGHT changes to the reward."""
    terms: tuple[str, ...] = field(default=(), kw_only=True)
    """Your own reward terms, observation terms and terminations, each as FILE.py:NAME."""
    threads: int = number(0, 0, 1024)
    """Cores to use; 0 is all of them, up to 8."""
    learners: int = number(0, 0, 4096, kw_only=True)
    """Processes that share one training, each with its part of the bodies; 0 gives them the cores that are spare."""
    workers: int = number(0, 0, 4096)
    """For train, the same as learners. For tune, the trials that run at once."""
    ray_address: str = ""
    """HOST:PORT of the Ray cluster that holds the learners or workers, or auto. Unset, they are on this machine."""
    motion: Hints = field(default_factory=Hints)
    task: TaskConfig = field(default_factory=TaskConfig, kw_only=True)
    walker: WalkerConfig = field(default_factory=WalkerConfig)
    exo: ExoConfig = field(default_factory=ExoConfig)
    ppo: PPOConfig = field(default_factory=PPOConfig)
    evaluation: EvaluationConfig = field(default_factory=EvaluationConfig)

    @property
    def cores(self) -> int:
        return self.threads or usual_cores()

    def check(self) -> None:
        parse_pairs("f0", self.f0)
        parse_changes("model_changes", self.model_changes)
        check_range("seed + seeds - 1", self.seed + self.seeds - 1, 0, 2**31)
        if self.patients != "all" and not re.fullmatch("[1-9][0-9]{0,5}", self.patients):
            raise ExoError(f"patients is {self.patients!r}, but must be all, or a whole number from 1 to 999999.")
        parse_pairs("reward_weights", self.reward_weights)
        address = re.fullmatch(r"auto|[\w.:\[\]-]+:([0-9]{1,5})", self.ray_address)
        if self.ray_address and not ((self.learners or self.workers) and address and int(address[1] or 0) < 2**16):
            valid = "HOST:PORT or auto, with --learners N or --workers N"
            raise ExoError(f"ray_address is {self.ray_address!r}, but must be {valid}.")
        if self.learners and self.workers not in (0, self.learners):
            raise ExoError(f"learners is {self.learners} and workers is {self.workers}, but they are one. Give either.")
        frequency, rate = self.exo.frequency, 1 / self.walker.timestep
        if frequency > rate * 1.001:
            raise ExoError(f"exo.frequency is {frequency:g}, but must be from 1 to the physics rate, {rate:g} Hz.")
        if self.from_scratch and (self.start or self.frozen_walker):
            raise ExoError("from_scratch trains a new walker, so it goes with neither start nor frozen_walker.")
        if self.frozen_walker and (self.exo.worn == "no" or self.controller != "learned"):
            raise ExoError(
                "frozen_walker trains the exo agent alone, so it needs a device with the learned controller."
            )


def usual_cores() -> int:
    return min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 8)


def parse_pairs(setting: str, pairs: Iterable[str]) -> dict[str, float]:
    """NAME=NUMBER texts as a dict."""
    parsed: dict[str, float] = {}
    for pair in pairs:
        name, _, value = (part.strip() for part in pair.partition("="))
        if name in parsed:
            raise ExoError(f"{setting} names {name} twice.")
        try:
            parsed[name] = float(value)
        except ValueError:
            raise ExoError(f"{setting} has {pair!r}, but each must be NAME=NUMBER, with a decimal point.") from None
    return parsed
