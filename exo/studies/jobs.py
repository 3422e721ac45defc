"""The three kinds of job that a study is made of: tuning a controller, training a walker, and evaluating one.

Each has a `key` that follows from all that decides it, and is done once its last file is in the study's folder. A
training that was stopped goes on from its checkpoints.
"""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
from threadpoolctl import threadpool_limits

from exo.analysis.comparison import METRICS
from exo.analysis.episode_figures import episode_figures
from exo.config import SearchConfig
from exo.device.controllers.parameters import ControllerParameters
from exo.errors import ExoError
from exo.evaluation.run import record
from exo.evaluation.trained import Trained
from exo.files import write_file
from exo.recording.episodes import read_metadata
from exo.recording.layout import Layout
from exo.recording.plan import Budget, Plan
from exo.setup.policies import Policies
from exo.setup.setup import Setup
from exo.sim.metabolism import resting_w_kg
from exo.studies.folder import StudyFolder
from exo.studies.keys import job_key, training_key
from exo.studies.optimising.optimise import optimise
from exo.studies.optimising.teacher_fit import taught
from exo.training import supervisor
from exo.training.run import lay_out
from exo.training.supervisor import train_stages

PRACTICE_SHARE = 0.4
"""The share of a tuning's samples in which the walker gets used to the taught controller, before the search."""


@dataclass(frozen=True)
class Tuning:
    """Find a written controller's parameters, with the same head start as the learned agent has.

    They are fitted to that agent's teacher. A walker practises with them, and CMA-ES then searches with that walker.
    """

    setup: Setup
    samples: int
    """The budget of all three steps."""
    start: Policies

    @cached_property
    def key(self) -> str:
        """The job's name."""
        ignored = ("evaluation", "controller_parameters")
        return job_key(self.setup, "assisted", "tuning", self.samples, self.start.digest, ignored=ignored)

    def is_done(self, folder: StudyFolder) -> bool:
        """Return whether the tuned parameters are in the folder."""
        return folder.of_tuning(self.key).is_file()

    def carry_out(self, folder: StudyFolder, threads: int) -> str:
        """Tune the parameters, and return the job's key."""
        fitted, spent = taught(self.setup, self.start)
        setup = self.setup.with_config(controller_parameters=fitted.pairs, threads=threads)
        practice = Training.practising(setup, "assisted", int(PRACTICE_SHARE * self.samples), self.start)
        practice.carry_out(folder, threads)
        spent += practice.plan.samples
        search = SearchConfig(samples=self.samples - spent, seed=setup.config.seed)
        optimum = optimise(Trained(setup, {"assisted": practice.policies(folder)}), search)
        origin = f"Tuned on {setup.model.name} by exo.study, in {spent + optimum.samples:,} samples."
        optimum.parameters.save(folder.of_tuning(self.key), f"{origin} After teaching and practice, {optimum}")
        return self.key


@dataclass(frozen=True)
class Training:
    """Train one condition's walker for one seed, with its exo agent if it has one."""

    setup: Setup
    stage: str
    """The name of a condition, or of a stage that comes before the conditions."""
    plan: Plan
    """It has that stage alone."""
    start: "Training | Policies | None"
    """The walker to start from, or None for random weights."""
    tuning: Tuning | None = None
    """The job whose parameters the controller takes, if any."""

    @classmethod
    def practising(
        cls, setup: Setup, condition: str, samples: int, start: Policies, tuning: Tuning | None = None
    ) -> "Training":
        """Return the training in which a walker practises one condition, for the whole updates that fit `samples`."""
        update_samples = setup.config.ppo.update_samples
        updates = samples // update_samples
        if not updates:
            raise ExoError(
                f"samples is {samples}, but must be at least {update_samples}: "
                "an update takes ppo.bodies × ppo.horizon."
            )
        return cls(setup, condition, Plan({condition: Budget(updates, updates)}, update_samples), start, tuning)

    @cached_property
    def key(self) -> str:
        """The job's name."""
        origin = _origin(self.tuning or self.start)
        if self.plan.control_practises:  # no other healthy stage follows this schedule
            origin += f" {self.setup.config.schedule.walker}"
        return training_key(self.setup, self.stage, self.plan.samples, origin)

    @property
    def earlier(self) -> list["Training"]:
        """The trainings that its walker has been through before this one, in order."""
        return [*self.start.earlier, self.start] if isinstance(self.start, Training) else []

    def is_done(self, folder: StudyFolder) -> bool:
        """Return whether the walker has had its whole budget."""
        return (folder.of_walker(self.key) / "done").exists()

    def carry_out(self, folder: StudyFolder, threads: int) -> str:
        """Train the walker, or go on with it, and return the job's key."""
        [key] = train_side_by_side([self], folder, threads)
        return key

    def policies(self, folder: StudyFolder) -> Policies:
        """Return the best policies of the finished training."""
        return Policies.load(Layout(folder.of_walker(self.key)).best(self.stage))

    def tuned_setup(self, folder: StudyFolder) -> Setup:
        """Return the setup with the parameters that its finished tuning found, if it has one."""
        if not self.tuning:
            return self.setup
        parameters = ControllerParameters.load(folder.of_tuning(self.tuning.key))
        return self.setup.with_config(controller_parameters=parameters.pairs)


@dataclass(frozen=True)
class Evaluation:
    """Walk one condition's episodes with one walker, and keep a table of their figures."""

    setup: Setup
    condition: str
    walker: Training | Policies
    unseen: bool = True
    """Whether a population's patients are those that no training met."""
    keeps_recording: bool = False
    """Whether the recording stays. It is tens of megabytes."""
    unpractised: tuple[str, ...] = ()
    """How the walker's practice differs from what it is asked to do here."""

    @cached_property
    def key(self) -> str:
        """The job's name."""
        resting = resting_w_kg(self.setup.model.body, self.setup.config.walker.energy)
        return job_key(self.setup, self.condition, METRICS, self.unseen, _origin(self.walker), resting)

    @property
    def samples(self) -> int:
        """The budget of the training that the study gives this condition's walker. It is 0 if there is none."""
        return self.walker.plan.samples if isinstance(self.walker, Training) else 0

    def is_done(self, folder: StudyFolder) -> bool:
        """Return whether the table of episodes is in the folder, with the recording if that is to be kept."""
        path = folder.of_evaluation(self.key)
        lacks_recording = self.keeps_recording and not Layout(path).recording(self.condition).is_file()
        return (path / "episodes.csv").is_file() and not lacks_recording

    def carry_out(self, folder: StudyFolder, threads: int) -> str:
        """Walk the episodes, and return the job's key."""
        path = folder.of_evaluation(self.key)
        recording = Layout(path).recording(self.condition)
        setup, policies = self.setup, self.walker
        if isinstance(policies, Training):
            setup = policies.tuned_setup(folder) if policies.tuning else setup
            policies = policies.policies(folder)
        trained = Trained(setup.with_config(threads=threads), {self.condition: policies})
        with threadpool_limits(1):
            record(trained, self.condition, recording, unseen=self.unseen)
        metadata = read_metadata(recording)
        episodes = episode_figures(recording).assign(mass_kg=metadata["episode_mass_kg"] or metadata["body_mass_kg"])
        write_file(path / "episodes.csv", episodes.to_csv())
        if not self.keeps_recording:
            shutil.rmtree(recording.parent)
        return self.key

    def episodes(self, folder: StudyFolder) -> pd.DataFrame:
        """Return the finished evaluation's figures, with a row an episode."""
        return pd.read_csv(folder.of_evaluation(self.key) / "episodes.csv", index_col="episode")


Job = Tuning | Training | Evaluation


def train_side_by_side(jobs: Sequence[Training], folder: StudyFolder, cores: int) -> Iterator[str]:
    """Carry out trainings on this machine, those of one budget together, and yield each key as its training ends."""
    for budget in sorted({job.plan.samples for job in jobs}, reverse=True):
        by_run = {folder.of_walker(job.key): job for job in jobs if job.plan.samples == budget}
        for run, job in by_run.items():
            if not Layout(run).config.is_file():
                start = job.start.policies(folder) if isinstance(job.start, Training) else job.start
                lay_out(run, job.tuned_setup(folder).with_config(threads=cores), job.plan, start)
        stages = [supervisor.Job(run, job.stage) for run, job in by_run.items()]
        # One job's settings decide where they all run, and a user's own code has the most to say in that.
        deciding = next((job for job in by_run.values() if job.setup.runs_users_code), jobs[0])
        unannounced = dict(by_run)
        for progress in train_stages(stages, deciding.setup.config, cores):
            if progress.row["samples"] == budget and progress.run in unannounced:
                yield unannounced.pop(progress.run).key
        for run in by_run:
            write_file(run / "done", "")
        yield from (job.key for job in unannounced.values())


def _origin(source: Tuning | Training | Policies | None) -> str:
    """Return what stands for a walker's source in a key. A tuning's key holds the walker that it starts from."""
    if isinstance(source, Policies):
        return source.digest
    return source.key if source else ""
