"""Every setting, typed and frozen, with its default and its valid range. A run saves them as `config.toml`."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from exo.errors import ExoError, check_range
from exo.motion.hints import Hints
from exo.settings import Settings, number


@dataclass(frozen=True)
class WalkerConfig(Settings):
    """The walker and its simulation."""

    timestep: float = number(0.005, 0.0005, 0.005)
    """The physics step, in seconds."""
    engine: Literal["kernel", "mujoco"] = "kernel"
    """What steps the skeletons in training: our vectorised kernel, or MuJoCo. Evaluation always uses MuJoCo."""
    frequency: float = number(40.0, 10, 200)
    """How often the walker's policy acts, in Hz."""
    actions: Literal["offset", "absolute"] = "offset"
    """Whether an action is an offset to the reference pose, or the wanted pose itself."""
    stiffness: float = number(1.0, 0.1, 4)
    """Multiplies the gains that turn a wanted pose into wanted moments."""
    volume_weight: float = number(0.5, 0, 1)
    """Recruitment weighs a muscle's effort by its volume to this power."""
    delay: float = number(0.0, 0, 0.3)
    """How old the motion that the policy senses is, in seconds."""
    motor_noise: float = number(0.0, 0, 1)
    """Standard deviation of the wanted moments' noise, as a share of each moment, drawn anew with each action."""
    support: float = number(0.0, 0, 0.9)
    """Share of the walker's weight that a harness lifts."""
    early_support: float = number(0.0, 0, 0.9)
    """More support at the start of a stage, fading to none by its middle."""
    early_strength: float = number(1.0, 1, 10)
    """Multiplies every muscle's f0 at the start of a stage, fading to 1 by its middle."""
    contact_softness: float = number(1.0, 0.35, 3)
    """Multiplies the time constant of the feet's contact with the floor."""
    start_phase: Literal["random", "fixed", "adaptive"] = "random"
    """Where in the reference an episode starts: anywhere, at its beginning, or more often just before past failures."""
    episode_seconds: float = number(6.0, 0.1, 3600)
    """A training episode times out after this long."""
    max_error: float = number(0.0, 0, 180)
    """End a training episode when the RMS joint error passes this many degrees; 0 never does."""


@dataclass(frozen=True)
class ExoConfig(Settings):
    """The exoskeleton and its agent."""

    worn: Literal["auto", "yes", "no"] = "auto"
    """Whether there is a device; auto gives one to an impaired model. --exo and --no-exo are short for yes and no."""
    joints: tuple[Literal["hip", "knee", "ankle"], ...] = ("hip", "knee")
    """The joints that have motors."""
    side: Literal["both", "left", "right"] = "both"
    """The legs that have motors."""
    frequency: float = number(40.0, 1, 2000)
    """How often the agent commands, in Hz, up to the physics rate. It is rounded to whole physics steps."""
    max_torque: float = number(40.0, 0.1, 300)
    """Each motor's limit, in Nm."""
    max_speed: float = number(0.0, 0, 10000)
    """The speed, in degrees a second, at which a motor's driving torque has fallen to nothing; 0 is no limit."""
    lag: float = number(0.025, 0, 0.5)
    """Time constant of the torque behind its command, in seconds."""
    friction: float = number(0.0, 0, 20)
    """Dry friction in each motor, in Nm."""
    inertia: float = number(0.0, 0, 1)
    """Reflected inertia of each motor, in kg m²."""
    delay: float = number(0.025, 0, 0.5)
    """How old the sensors' readings are, in seconds."""
    sensor_noise: float = number(0.0, 0, 20)
    """Standard deviation of the noise on sensed angles, in degrees; on speeds it is ten times this a second."""
    frames: int = number(3, 1, 20)
    """How many sensor readings, 50 ms apart, the agent sees."""
    mass: float | None = number(None, 0, 50)
    """In kg. Unset, it is 1 kg and 1.25 kg a motor, more in proportion for motors above 40 Nm."""
    teacher: float = number(0.7, 0, 1)
    """Share of the walker's demanded moment that the agent is first taught to give; 0 turns the teacher off."""
    reward: Literal["shared", "tracking", "effort", "metabolic"] = "shared"
    """What the agent is rewarded for: the same as the walker, or one thing alone."""
    action_scale: float = number(40.0, 0.1, 300)
    """The torque, in Nm, of an action of 1. The agent's exploration noise is in this unit, whatever the limit."""

    def check(self) -> None:
        if not self.joints or len(set(self.joints)) < len(self.joints):
            raise ExoError(f"exo.joints is {list(self.joints)}, but must name some of hip, knee and ankle, once each.")


@dataclass(frozen=True)
class PPOConfig(Settings):
    """Proximal policy optimisation, for both agents."""

    lr: float = number(5e-4, 1e-7, 1)
    """The learning rate. The walker's starts here and is steered by the KL; the exo agent's decays from here."""
    optimiser: Literal["natural", "adam", "sgd"] = "natural"
    """An approximate natural gradient, Adam, or stochastic gradient descent."""
    momentum: float = number(0.8, 0, 0.999)
    """How much of the last step's gradient each step keeps. For Adam it is the first beta."""
    epochs: int = number(3, 1, 100)
    """Passes over each rollout."""
    bodies: int = number(256, 1, 65536)
    """Bodies simulated side by side."""
    horizon: int = number(16, 1, 4096)
    """The walker's steps in a rollout. It never ends an episode."""
    batch_size: int = number(1024, 8, 2**22)
    """Samples in one gradient step."""
    hidden: tuple[int, ...] = number((128, 128), 1, 4096)
    """Layer widths of each network that starts from random weights."""
    discount: float = number(0.5, 0.001, 0.99)
    """What a reward one second ahead counts for."""
    trace: float = number(0.03, 0, 1)
    """Lambda of generalised advantage estimation, over one second."""
    clip: float = number(0.3, 0.01, 1)
    """How far a probability ratio may leave 1 before its gradient stops."""
    target_kl: float = number(0.08, 0, 1)
    """The KL divergence of an update that the walker's learning rate is steered to; 0 turns steering off."""
    exploration: float = number(1.0, 0.05, 5)
    """Multiplies the exploration noise."""
    device: Literal["cpu", "cuda"] = "cpu"
    """Where the updates run. Simulation is always on the CPU."""

    def check(self) -> None:
        if not 1 <= len(self.hidden) <= 8:
            raise ExoError(f"ppo.hidden is {list(self.hidden)}, but must have from 1 to 8 layers.")
        if self.bodies * self.horizon > 2**22:
            raise ExoError(f"ppo.bodies × ppo.horizon is {self.bodies * self.horizon}, but must be at most {2**22}.")


@dataclass(frozen=True)
class EvaluationConfig(Settings):
    """The recorded episodes that a run is judged by."""

    episodes: int = number(32, 1, 100_000)
    """Episodes of each condition."""
    seconds: float = number(10.0, 0.1, 36_000)
    """The length of an episode."""
    seed: int = number(0, 0, 2**31)
    """Chooses the episodes. No value gives one that training or the choice of checkpoint saw."""
    rate: float = number(100.0, 1, 2000)
    """Rows a second in a recording, rounded to whole physics steps."""
    push: float = number(0.0, 0, 5000)
    """A shove of this many newtons on the pelvis for 0.2 s, from a random side, halfway through each episode."""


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
    """The length of each."""

    def check(self) -> None:
        if self.scheduler == "asha" and self.first == "given":
            raise ExoError("asha never changes a trial's settings, so first must be spread.")


LIVE_PORT = 8765


@dataclass(frozen=True)
class PlayConfig(Settings):
    """What to watch, and where."""

    condition: tuple[str, ...] = ()
    """A condition, or all; several go side by side. Unset, it is the most assisted one that exists."""
    seconds: float | None = number(None, 0.01, 36_000)
    """How long to watch the walker for. Unset, a video is 10 s, and the live page goes on until Ctrl-C."""
    skip: float = number(0.0, 0, 3600)
    """Seconds to walk unseen first."""
    seed: int = number(0, 0, 2**31)
    """It starts as the first episode of an evaluation with this seed does."""
    speed: float = number(1.0, 0.02, 4)
    """0.5 is slow motion at half speed."""
    view: float | None = number(None, -360, 360)
    """Where the camera stands, in degrees: 0 is ahead, 90 on the left. Unset, it is on the weaker side."""
    video: str = ""
    """An .mp4 or .gif to write."""
    overwrite: bool = False
    """Replace the video if it exists."""
    height: int = number(540, 120, 2160)
    """Of a walker's panel in the video, in pixels."""
    fps: int = number(25, 1, 50)
    """The video's frames a second."""
    live: bool = False
    """Serve a page on this machine, with graphs, strength sliders and a switch for the motors."""
    port: int = number(LIVE_PORT, 0, 65535)
    """The live page's. If it is busy, another is taken."""


@dataclass(frozen=True)
class Config(Settings):
    model: str = "benjasim"
    """A preset's name, a .toml file like the presets', an .osim, or patient:SEED."""
    f0: tuple[str, ...] = ()
    """NAME=FRACTION knobs on top of the model's own. NAME is all, a group or a muscle, with _l or _r for one side."""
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
    """The same seed and threads repeat a run exactly."""
    seeds: int = number(1, 1, 100, kw_only=True)
    """Train every arm this many times, from seed on. Intervals are over these trainings, and one gives none."""
    samples: int | None = number(None, 1, 10**11)
    """The budget of each arm, over all its stages. Unset, it is the sum of the stages' own defaults."""
    from_scratch: bool = False
    """Start from random weights, not from the bundled walker."""
    start: str = ""
    """Start from the healthy walker of this run, not from the bundled one."""
    frozen_walker: bool = False
    """Train the exo agent alone."""
    controller: str = "learned"
    """What commands the device: the learned agent, or for the walker to adapt to: zero, spline, feedback,
    FILE.py:CLASS, a .toml from exo.optimise, or the exo agent of a preset or a trained run, held frozen."""
    controller_parameters: tuple[str, ...] = ()
    """NAME=NUMBER changes to the controller's parameters, or a .toml of them from exo.optimise."""
    reward: Literal["default", "relaxed", "ee_velocity", "ee", "ee_energy"] = "default"
    """The walker's reward."""
    reward_weights: tuple[str, ...] = ()
    """TERM=WEIGHT changes to the reward."""
    threads: int = number(0, 0, 1024)
    """Cores to use; 0 is all of them, up to 8."""
    workers: int = number(0, 0, 4096)
    """Ray processes to spread the simulation over; 0 is none, and Ray is then not needed."""
    ray_address: str = ""
    """HOST:PORT of the Ray cluster that holds the workers, or auto. Unset, they are on this machine."""
    motion: Hints = field(default_factory=Hints)
    walker: WalkerConfig = field(default_factory=WalkerConfig)
    exo: ExoConfig = field(default_factory=ExoConfig)
    ppo: PPOConfig = field(default_factory=PPOConfig)
    evaluation: EvaluationConfig = field(default_factory=EvaluationConfig)

    @property
    def cores(self) -> int:
        available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return self.threads or min(available, 8)

    def check(self) -> None:
        parse_pairs("f0", self.f0)
        check_range("seed + seeds - 1", self.seed + self.seeds - 1, 0, 2**31)
        if self.patients != "all" and not re.fullmatch("[1-9][0-9]{0,5}", self.patients):
            raise ExoError(f"patients is {self.patients!r}, but must be all, or a whole number from 1 to 999999.")
        parse_pairs("reward_weights", self.reward_weights)
        address = re.fullmatch(r"auto|[\w.:\[\]-]+:([0-9]{1,5})", self.ray_address)
        if self.ray_address and not (self.workers and address and int(address[1] or 0) < 2**16):
            raise ExoError(f"ray_address is {self.ray_address!r}, but must be HOST:PORT or auto, with --workers N.")
        rate = 1 / self.walker.timestep
        if self.exo.frequency > rate * 1.001:
            raise ExoError(
                f"exo.frequency is {self.exo.frequency:g}, but must be from 1 to the physics rate, {rate:g} Hz."
            )
        if self.from_scratch and (self.start or self.frozen_walker):
            raise ExoError("from_scratch trains a new walker, so it goes with neither start nor frozen_walker.")
        if self.frozen_walker and (self.exo.worn == "no" or self.controller != "learned"):
            raise ExoError(
                "frozen_walker trains the exo agent alone, so it needs a device with the learned controller."
            )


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
