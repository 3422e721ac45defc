"""Run the main job as a user does, and read its speed, its memory and its walkers' quality from outside.

The main job trains and judges a device for a walker with a weak knee. All that is measured here comes from a command's
processes and from the files of its run, so any version of exo is measured in the same way.
"""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean
from typing import Literal, NamedTuple

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from exo.benchmark.installation import Installation, Usage
from exo.recording.plan import Plan
from exo.recording.run import Run, load_run

MODEL = "crippled_knee"
"""The main job's model. It has the everyday body, and trains with the default recipe."""
BRIEF_SAMPLES = 110_000
"""The budget of a training that is only there to compile. It is just enough for the stages to get processes."""


@dataclass(frozen=True)
class MainJob:
    """The main job, as one version of exo is to run it."""

    installation: Installation
    cores: int
    samples: int = 0
    """The budget of each stage; 0 is the recipe's."""
    precision: Literal["auto", "bfloat16", "float32"] = "auto"
    """The setting `ppo.precision`."""

    @property
    def uses_bfloat16(self) -> bool:
        """Whether this version would train in bfloat16 here, which decides the targets."""
        from exo.rl.precision import has_fast_bfloat16

        return has_fast_bfloat16() if self.precision == "auto" else self.precision == "bfloat16"

    @property
    def flags(self) -> list[object]:
        """The flags of `exo.train`, apart from the model. None is given for a default, which a version may lack."""
        flags: list[object] = ["--threads", self.cores]
        if self.samples:
            flags += ["--samples", self.samples]
        if self.precision != "auto":
            flags += ["--ppo.precision", self.precision]
        return flags

    def train(self, out: Path, seed: int = 0, stop_after_s: float | None = None) -> "Training":
        """Train, evaluate and write the report, in a new folder. `stop_after_s` cuts that short."""
        flags = ("--model", MODEL, *self.flags, "--seed", seed, "--out", out)
        usage = self.installation.run("train", *flags, stop_after_s=stop_after_s)
        return Training(load_run(out), usage)

    def evaluation_seconds(self, out: Path) -> float:
        """Return the time to evaluate the model's bundled policies into a new folder, with the report."""
        return self.installation.run("evaluate", "--model", MODEL, "--out", out).seconds

    def run_briefly(self) -> float:
        """Run the job with a small budget, which compiles all the kernels that it needs, and return the seconds."""
        brief = replace(self, samples=min(self.samples or BRIEF_SAMPLES, BRIEF_SAMPLES))
        with tempfile.TemporaryDirectory() as folder:
            return brief.train(Path(folder, "run")).usage.seconds

    def compiling_seconds(self) -> float:
        """Return how much longer a brief job takes with an empty cache of kernels than with the one that it leaves."""
        with tempfile.TemporaryDirectory() as cache:
            just_installed = replace(self, installation=replace(self.installation, kernel_cache=Path(cache)))
            cold_s = just_installed.run_briefly()
            warm_s = just_installed.run_briefly()
        return cold_s - warm_s


class Training(NamedTuple):
    """A finished run, and what its command took."""

    run: Run
    usage: Usage

    @property
    def stages(self) -> list[str]:
        """The names of the conditions that it trained."""
        return list(Plan.load(self.run.folder).stages)

    def samples_a_second(self) -> float:
        """Return the rate of all the stages together, from the end of the first update to the end of the last.

        That takes in the scoring and saving of checkpoints, and leaves out start-up and the report. Each stage's
        TensorBoard log says when its updates ended, but not when its first began, so that one is not counted.
        """
        samples = 0
        times: list[float] = []
        for stage in self.stages:
            log = EventAccumulator(str(self.run.paths.tensorboard(stage)), size_guidance={"scalars": 0})  # keep all
            updates = log.Reload().Scalars("reward_mean")
            samples += updates[-1].step - updates[0].step
            times += [update.wall_time for update in updates]
        return samples / (max(times) - min(times))

    def simulated_seconds_a_second(self) -> float:
        """Return the same rate in seconds of walking. A sample is one step of one body's walker."""
        return self.samples_a_second() / self.run.settings["walker"]["frequency"]


class Quality(NamedTuple):
    """How well a walker walks on MuJoCo, in an evaluation's unseen episodes.

    A training can always be made quicker by learning less, so a rate means something only beside this.
    """

    reward: float
    """Its mean reward, once it has settled."""
    upright: float
    """The share of the episodes with no fall."""
    net_power_w_kg: float
    """Its net metabolic power. It is NaN if it fell too soon for that to be measured."""

    @classmethod
    def of(cls, run: Run, condition: str) -> "Quality":
        """Return the quality of one of a run's conditions."""
        figures = run.summary["conditions"][condition]
        recording = run.recording(condition, ["reward.total"])
        reward = recording["reward.total"][recording.time >= recording.attrs["settling_s"]].mean()
        return cls(float(reward), figures["upright"], figures["net_metabolic_w_kg"] or float("nan"))

    @classmethod
    def mean_of(cls, qualities: Sequence["Quality"]) -> "Quality":
        """Return the mean of each figure over several walkers."""
        return cls(*(mean(values) for values in zip(*qualities, strict=True)))

    def describe(self) -> str:
        """Return the share upright and the net power in a few words."""
        return f"{self.upright:.0%} upright, {self.net_power_w_kg:.2f} W/kg"
