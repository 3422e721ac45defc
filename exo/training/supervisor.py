"""See the stages of a training through: share out the cores, keep each update, and replace learners that die.

A stage is the training of one condition for one seed. It is done by one or more learners, each of which simulates a
share of the bodies. An update is one round of collecting samples and learning from them.

Cores go first to stages that can run at the same time, since those exchange nothing. Those left over become further
learners, and then further threads for each learner.
"""

import multiprocessing
import sys
import threading
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from exo.config import Config
from exo.errors import ExoError, LostLearnerError
from exo.recording.plan import Plan
from exo.recording.stage_log import StageLog
from exo.setup.policies import Policies
from exo.setup.setup import Setup
from exo.training.learners import Learners, Order, in_processes, in_this_process
from exo.training.progress import Progress
from exo.training.stalling import has_stalled, stalled_in_words

CHECKPOINT_S = 30.0
"""The time between a stage's checkpoints, in s."""
WORTH_A_PROCESS_SAMPLES = 100_000
"""For a stage with fewer samples than this, starting a process takes longer than it saves."""
LEAST_BODIES = 32
"""The fewest bodies for a learner that the user did not ask for. With fewer, it would spend its time in Python."""
MOST_STAGES_ON_FEWER_CORES = 3
"""Up to this many stages all start at once, even on two cores, and take turns. Otherwise the last would run alone."""
MOST_DEATHS = 3
"""A stage gives up when its learners have died this many times with no new checkpoint in between."""


class Job(NamedTuple):
    """One stage to train."""

    run: Path
    """The folder of its run, which is already laid out."""
    stage: str
    """The stage's name, such as `assisted`."""
    watched: bool = False
    """Whether its progress should bring frames of the walker, for the live page."""
    may_stall: bool = False
    """Whether it stops early, with a warning, if it is plainly not learning."""


class Placing(NamedTuple):
    """How a set of stages uses the machine or the cluster."""

    at_once: int = 1
    """How many stages run at the same time."""
    learners: int = 1
    """How many learners each stage has."""
    threads: int = 1
    """How many threads each learner has."""
    on_ray: bool = False
    """Whether the learners are on a Ray cluster, and not on this machine."""
    adjustable: bool = False
    """Whether the number of learners merely fits the cores, so that a resumed stage may keep the number that it had."""


def placing(config: Config, cores: int, jobs: int, samples: int) -> Placing:
    """Decide how many stages run at once, and how many learners and threads each gets.

    Args:
        config: The run's settings. If `learners` is not 0, every stage gets that many.
        cores: The cores that may be used.
        jobs: The number of stages.
        samples: The samples in one stage.
    """
    if config.learners and config.ray_address and _ray_is_connected():
        return Placing(learners=config.learners, on_ray=True)
    if multiprocessing.current_process().daemon:
        if config.learners > 1:
            raise ExoError(
                f"learners is {config.learners}, but a daemon process, such as one of a Pool, can start no others."
            )
        return Placing(threads=cores if samples >= WORTH_A_PROCESS_SAMPLES else 1)
    least_learners = max(1, config.learners)
    if samples < WORTH_A_PROCESS_SAMPLES:
        return Placing(learners=least_learners)

    stages_that_fit = max(1, cores // least_learners)
    at_once = min(jobs, stages_that_fit)
    if stages_that_fit > 1 and jobs <= MOST_STAGES_ON_FEWER_CORES:
        at_once = jobs
    cores_per_stage = max(1, cores // at_once)

    # The user's own objects may keep what they see, or be impossible to pickle. So a lone stage stays beside them.
    has_python_objects = any(name.startswith("python:") for name in (config.controller, *config.terms))
    stays_in_this_process = at_once == 1 and has_python_objects
    if config.learners or stays_in_this_process or config.ppo.device != "cpu":
        learners = least_learners
    else:
        learners = max(1, min(cores_per_stage, config.ppo.bodies // LEAST_BODIES))
    threads = max(1, cores_per_stage // learners)
    return Placing(at_once, learners, threads, adjustable=not (config.learners or stays_in_this_process))


def learners_for(order: Order, places: Placing, replacing: bool = False) -> AbstractContextManager[Learners]:
    """Return the context that starts a stage's learners where `places` puts them, and ends them afterwards.

    `replacing` says that they take over from a team that lost a learner.
    """
    if places.on_ray:
        from exo.training.ray_learners import on_ray

        return on_ray(order, places.learners, replacing)
    if places.at_once == 1 and places.learners == 1:
        return in_this_process(order)
    return in_processes(order, places.learners)


def train_stages(
    jobs: Sequence[Job], config: Config, cores: int, stopping: Callable[[], bool] = lambda: False, advice: str = ""
) -> Iterator[Progress]:
    """Train stages from their last checkpoints to the end of their budgets, and yield each update as it is done.

    A stage that is resumed with another number of learners begins new episodes. Otherwise it goes on exactly.

    Args:
        jobs: Stages of about the same length, which need nothing of each other.
        config: The settings that decide where they run.
        cores: The cores that they may use between them.
        stopping: Is called after each update. Once it returns True, each stage saves a checkpoint and ends.
        advice: What to tell the user to do if the learners keep dying.
    """
    plan = Plan.load(jobs[0].run)
    samples = plan.stages[jobs[0].stage].scheduled * plan.update_samples
    places = placing(config, cores, len(jobs), samples)
    if places.at_once == 1:
        for job in jobs:
            yield from _train_stage(job, places, stopping, advice)
        return

    turns = _Turns(max(1, cores // places.learners))
    messages = SimpleQueue[Progress | Future]()  # each update of each stage, and then that stage's finished future
    caller_has_left = threading.Event()

    def supervise(job: Job) -> None:
        try:
            for progress in _train_stage(job, places, lambda: caller_has_left.is_set() or stopping(), advice):
                messages.put(progress)
                turns.wait(job, progress.row["samples"])
        finally:
            turns.leave(job)

    with ThreadPoolExecutor(places.at_once) as threads:  # a thread does little but wait for its stage's learners
        try:
            for job in jobs:
                threads.submit(supervise, job).add_done_callback(messages.put)
            unfinished = len(jobs)
            while unfinished:
                message = messages.get()
                if isinstance(message, Progress):
                    yield message
                else:
                    message.result()  # raises the stage's error, if it had one
                    unfinished -= 1
        finally:
            caller_has_left.set()


class _Turns:
    """Lets only so many stages make an update at once, and gives the next turn to the one that is furthest behind.

    So stages that outnumber the cores keep them all busy, and none ends alone beside an idle core.
    """

    def __init__(self, at_once: int) -> None:
        self._at_once = at_once
        self._updating: set[Job] = set()
        self._samples_of_waiting: dict[Job, float] = {}
        self._changed = threading.Condition()

    def wait(self, job: Job, samples_done: float) -> None:
        """End a stage's turn, if it has one, and block until its next."""
        waiting = self._samples_of_waiting

        def is_its_turn() -> bool:
            return len(self._updating) < self._at_once and samples_done == min(waiting.values())

        with self._changed:
            waiting[job] = samples_done
            self.leave(job)
            self._changed.wait_for(is_its_turn)
            del waiting[job]
            self._updating.add(job)
            self._changed.notify_all()  # there may be room for the next in line too

    def leave(self, job: Job) -> None:
        """End a stage's turn, if it has one."""
        with self._changed:
            self._updating.discard(job)
            self._changed.notify_all()


def _train_stage(job: Job, places: Placing, stopping: Callable[[], bool], advice: str) -> Iterator[Progress]:
    """Train one stage. Whenever a learner dies, a new team goes on from the last checkpoint."""
    setup = Setup.load(job.run)
    plan = Plan.load(job.run)
    budget = plan.stages[job.stage]
    log = StageLog(job.run, job.stage)
    from_random_weights = job.stage == "healthy" and setup.config.from_scratch
    if log.saved and places.adjustable:  # with as many learners as it had, it goes on exactly
        places = places._replace(learners=log.saved.info["learners"])

    deaths = Counter[int]()  # by the number of updates in the checkpoint that they followed
    updates_before = log.updates

    def is_last(updates_made: int) -> bool:
        stalls = job.may_stall and has_stalled(setup, log.history, updates_made, budget.scheduled)
        return stalls or updates_made + 1 >= budget.updates

    def is_over() -> bool:
        return log.updates >= budget.updates or (log.updates > updates_before and is_last(log.updates - 1))

    while not is_over() and not stopping():
        start = None if from_random_weights else Policies.load(plan.start_of(job.run, job.stage))
        order = Order(setup, job.stage, start, budget.scheduled, places.threads, plan.control_practises)
        try:
            with learners_for(order, places, replacing=bool(deaths)) as learners:
                yield from _run_updates(learners, job, log, is_last, setup.config.seed, stopping)
        except LostLearnerError as reason:
            log.rewind()
            deaths[log.updates] += 1
            if deaths[log.updates] == MOST_DEATHS:
                raise ExoError(f"A learner of {job.stage} died {MOST_DEATHS} times. {reason} {advice}") from None
            if not stopping():
                warnings.warn(f"A learner of {job.stage} died. It goes on from its last checkpoint.", stacklevel=1)
    if is_over() and log.updates < budget.updates:
        warnings.warn(stalled_in_words(setup, job.stage, log.updates * plan.update_samples, job.run), stacklevel=1)


def _run_updates(
    learners: Learners, job: Job, log: StageLog, is_last: Callable[[int], bool], seed: int, stopping: Callable[[], bool]
) -> Iterator[Progress]:
    """Have new learners go on from the last checkpoint until the stage is done or stopped, saving as they go.

    `is_last` says whether the update that follows so many is the stage's last.
    """
    if log.saved:
        learners.ask("restore", log.saved)
    saved_at = time.monotonic()
    ending = False
    while not ending:
        last = is_last(log.updates)
        row, frames = learners.ask("step", last, job.watched)[0]  # the first learner speaks for the team
        if log.add(row):
            yield Progress(job.stage, row, frames, seed, job.run)
        ending = last or stopping()
        if ending or time.monotonic() - saved_at > CHECKPOINT_S:
            log.save(learners.ask("to_checkpoint"))
            saved_at = time.monotonic()


def _ray_is_connected() -> bool:
    """Return whether this process has joined a Ray cluster, without importing Ray to find out."""
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()
