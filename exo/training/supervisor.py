"""See stages through: share the cores out, have each one's updates kept, and replace learners that die.

Cores go first to the stages and seeds that can run at once, and those left over become learners, of 32 bodies or more.
A stage under 100,000 samples gets one, and so does a lone stage whose terms or controller are Python objects. A stage
that is resumed with another number of learners begins new episodes.
"""

import math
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
from exo.recording.layout import Layout
from exo.recording.migrations.checkpoints import upgraded
from exo.recording.plan import Plan
from exo.recording.stage_log import StageLog
from exo.setup.policies import Policies
from exo.setup.setup import Setup
from exo.training.learners import Learners, Order, in_processes, in_this_process
from exo.training.progress import Progress

CHECKPOINT_S = 30.0
WORTH_A_PROCESS_SAMPLES = 100_000
"""Below this, starting a process for a stage takes longer than it saves."""
LEAST_BODIES = 32
"""For a learner that the user did not ask for. With fewer, it would spend its time in Python."""
LEAD_UPDATES = 4
MOST_DEATHS = 3
"""With no checkpoint between them."""


class Job(NamedTuple):
    run: Path
    stage: str
    watched: bool = False


class Placing(NamedTuple):
    at_once: int = 1
    learners: int = 1
    threads: int = 1
    """Stages at once, learners for each stage, and threads for each learner."""
    on_ray: bool = False
    chosen: bool = False
    """Whether the number of learners was ours to choose."""


def placing(config: Config, cores: int, jobs: int, samples: int) -> Placing:
    """For this many stages of so many samples. Cores go first to stages, which exchange nothing, then to learners."""
    asked, connected = config.learners, "ray" in sys.modules and sys.modules["ray"].is_initialized()
    if asked and connected and config.ray_address:
        return Placing(learners=asked, on_ray=True)
    if multiprocessing.current_process().daemon:
        if asked > 1:
            raise ExoError(f"learners is {asked}, but a daemon process, such as one of a Pool, can start no others.")
        return Placing(threads=cores if samples >= WORTH_A_PROCESS_SAMPLES else 1)
    if samples < WORTH_A_PROCESS_SAMPLES:
        return Placing(learners=asked or 1)
    room = max(1, cores // (asked or 1))
    at_once = jobs if room > 1 and jobs <= max(room, 3) else min(jobs, room)  # no lone condition is left for last
    share = max(1, cores // at_once)
    # A lone stage stays with the user's own objects, which may keep what they see, or be impossible to send.
    stays = at_once == 1 and any(name.startswith("python:") for name in (config.controller, *config.terms))
    spare = 1 if stays or config.ppo.device != "cpu" else max(1, min(share, config.ppo.bodies // LEAST_BODIES))
    learners = asked or spare
    return Placing(at_once, learners, max(1, share // learners), chosen=not (asked or stays))


def train_stages(
    jobs: Sequence[Job], config: Config, cores: int, stopping: Callable[[], bool] = lambda: False, advice: str = ""
) -> Iterator[Progress]:
    """Go on with stages that need nothing of each other, until they are done or `stopping` says so.

    `advice` is what to tell the user if the learners keep dying.
    """
    plan = Plan.load(jobs[0].run)
    places = placing(config, cores, len(jobs), plan.stages[jobs[0].stage].scheduled * plan.update_samples)
    if places.at_once == 1:
        for job in jobs:
            yield from _train(job, places, stopping, advice)
        return
    crowded = places.at_once * places.learners > cores
    news, over, moved = SimpleQueue[Progress | Future](), threading.Event(), threading.Condition()
    done, lead = dict[Job, float](), LEAD_UPDATES * plan.update_samples if crowded else math.inf

    def follow(job: Job) -> None:
        """Stages that outnumber the cores keep abreast, or the slowest would end alone beside an idle core."""
        try:
            for progress in _train(job, places, lambda: over.is_set() or stopping(), advice):
                news.put(progress)
                with moved:
                    done[job] = progress.row["samples"]
                    moved.notify_all()
                    moved.wait_for(lambda: done[job] - min(done.values()) <= lead)
        finally:
            with moved:
                done.pop(job, None)
                moved.notify_all()

    with ThreadPoolExecutor(places.at_once) as threads:  # each only waits for its learners
        try:
            for job in jobs:
                threads.submit(follow, job).add_done_callback(news.put)
            for _ in jobs:
                while isinstance(latest := news.get(), Progress):
                    yield latest
                latest.result()
        finally:
            over.set()


def _train(job: Job, places: Placing, stopping: Callable[[], bool], advice: str) -> Iterator[Progress]:
    setup, budget, log = Setup.load(job.run), Plan.load(job.run).stages[job.stage], StageLog(job.run, job.stage)
    fresh, deaths = job.stage == "healthy" and setup.config.from_scratch, Counter[int]()
    if log.saved and places.chosen:  # with the team that it had, it goes on exactly
        places = places._replace(learners=upgraded(log.saved).info["learners"])
    while log.rewind() < budget.updates and not stopping():
        start = None if fresh else Policies.load(Layout(job.run).start(job.stage))
        try:
            order = Order(setup, job.stage, start, budget.scheduled, places.threads)
            with learners_for(order, places, replacing=bool(deaths)) as learners:
                if log.saved:
                    learners.ask("restore", log.saved)
                saved_at, over = time.monotonic(), False
                while not over:
                    row, frames = learners.ask("step", log.updates + 1 == budget.updates, job.watched)[0]
                    if kept := log.add(row):
                        yield Progress(job.stage, kept, frames, setup.config.seed, job.run)
                    over = log.updates == budget.updates or stopping()
                    if over or time.monotonic() - saved_at > CHECKPOINT_S:
                        log.save(learners.ask("to_checkpoint"))
                        saved_at = time.monotonic()
        except LostLearnerError as reason:
            deaths[since := log.rewind()] += 1
            if deaths[since] == MOST_DEATHS:
                raise ExoError(f"A learner of {job.stage} died {MOST_DEATHS} times. {reason} {advice}") from None
            if not stopping():
                warnings.warn(f"A learner of {job.stage} died. It goes on from its last checkpoint.", stacklevel=1)


def learners_for(order: Order, places: Placing, replacing: bool = False) -> AbstractContextManager[Learners]:
    if places.on_ray:
        from exo.training.ray_learners import on_ray

        return on_ray(order, places.learners, replacing)
    return in_this_process(order) if places.at_once == places.learners == 1 else in_processes(order, places.learners)
