"""Time whole trainings from the command line, and judge the walkers that come of them.

A training can always be made quicker by learning less, so a time means something only beside the walkers' quality.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from exo.benchmark.figure import Figure
from exo.benchmark.installation import Installation, Usage
from exo.recording.run import Run, load_run

MAIN_JOB = ("--model", "crippled_knee")
"""The flags of the main job, which is to train and judge a device for a walker with a weak knee."""
UPRIGHT_TOLERANCE = 0.03
"""How much lower a share of upright episodes may be, and count as the same. It is about the spread between seeds."""
REWARD_TOLERANCE = 0.01
"""The same for the mean reward."""
TRACKING_TOLERANCE_DEG = 0.3
"""How much higher the tracking error may be."""


class Quality(NamedTuple):
    """How well a walker walks on MuJoCo, in an evaluation's unseen episodes."""

    upright: float
    """The share of the episodes with no fall."""
    tracking_deg: float
    """The RMS error of its joint angles from the reference. It is infinite if none could be measured."""
    reward: float
    """Its mean reward, once it has settled."""

    @classmethod
    def of(cls, run: Run, condition: str) -> "Quality":
        """Return the quality of one of a run's conditions."""
        figures = run.summary["conditions"][condition]
        recording = run.recording(condition, ["reward.total"])
        reward = recording["reward.total"][recording.time >= recording.attrs["settling_s"]].mean()
        return cls(figures["upright"], figures["tracking_rmse_deg"] or float("inf"), reward)

    @classmethod
    def mean_of(cls, qualities: Sequence["Quality"]) -> "Quality":
        """Return the mean of each figure over several walkers."""
        return cls(*(mean(values) for values in zip(*qualities, strict=True)))

    def is_as_good_as(self, other: "Quality") -> bool:
        """Return whether no figure is worse than the other's by more than two seeds might differ."""
        return (
            other.upright - self.upright <= UPRIGHT_TOLERANCE
            and other.reward - self.reward <= REWARD_TOLERANCE
            and self.tracking_deg - other.tracking_deg <= TRACKING_TOLERANCE_DEG
        )

    def describe(self) -> str:
        """Return the share upright and the tracking error in a few words."""
        return f"{self.upright:.0%} upright, {self.tracking_deg:.2f}°"


class RigidJob(NamedTuple):
    """One run of the main job on the rigid body."""

    installation: Installation
    usage: Usage
    conditions: dict[str, Quality]
    """The quality of each condition that it trained, by name."""

    @classmethod
    def run(cls, installation: Installation, out: Path) -> "RigidJob":
        """Run the job into a new folder, and return what came of it."""
        usage = installation.run("train", *MAIN_JOB, *installation.imitation_flags, "--out", out)
        run = load_run(out)
        return cls(installation, usage, {name: Quality.of(run, name) for name in run.conditions[1:]})

    @property
    def quality(self) -> Quality:
        """The mean quality over its conditions."""
        return Quality.mean_of(list(self.conditions.values()))

    def quality_figures(self) -> Iterator[Figure]:
        """Yield a line of the results for each condition."""
        for name, quality in self.conditions.items():
            yield Figure(f"  {self.installation.name}, {name}: {quality.describe()}", quality.reward, "reward")


class ScratchTrainings:
    """Trainings of the rigid body's walker from random weights, with one installation on one number of cores."""

    def __init__(self, installation: Installation, cores: int) -> None:
        self._installation = installation
        self._cores = cores
        self._seconds: list[float] = []
        self._qualities: list[Quality] = []

    def train(self, seed: int, out: Path) -> Figure:
        """Train one more into a new folder, and return the time from typing the command until the walker is saved."""
        flags = ("--from-scratch", *self._installation.imitation_flags, "--seed", seed, "--threads", self._cores)
        usage = self._installation.run("train", *flags, "--out", out, cores=self._cores)
        run = Run(out)
        seconds = run.paths.best("healthy").stat().st_mtime - usage.began
        quality = Quality.of(run, "healthy")
        self._seconds.append(seconds)
        self._qualities.append(quality)
        name = f"a walker, seed {seed}, {self._installation.name}, {self._cores} core"
        return Figure(f"{name}: {quality.describe()}, reward {quality.reward:.3f}", seconds, "s")

    @property
    def seconds(self) -> float:
        """The mean time of the trainings so far."""
        return mean(self._seconds)

    @property
    def quality(self) -> Quality:
        """The mean quality of their walkers."""
        return Quality.mean_of(self._qualities)
