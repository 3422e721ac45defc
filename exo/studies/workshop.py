"""Carry out a set of jobs in a folder, from wherever they stopped: on this machine's cores, or with Ray."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from exo.config import MachineConfig
from exo.parallel import side_by_side
from exo.recording.lock import claimed
from exo.studies.folder import check_usable, mark
from exo.studies.jobs import Evaluation, Training, carry_out, evaluate, train
from exo.training.cluster import check_shared, map_unordered, ray_cluster
from exo.viz.labels import counted

Wave = list[Training | Evaluation]


def waves_of(evaluations: Iterable[Evaluation]) -> list[Wave]:
    """Each job once. A job needs only those of earlier waves."""
    evaluations = list(evaluations)
    walkers = [job.walker for job in evaluations if isinstance(job.walker, Training)]
    walkers += [job.start for job in walkers if isinstance(job.start, Training)]
    healthy = [job for job in walkers if job.condition == "healthy"]
    others = [job for job in walkers if job.condition != "healthy"]
    return [list({job.key: job for job in wave}.values()) for wave in (healthy, others, evaluations)]  # type: ignore[attr-defined]


def work_left(evaluations: Sequence[Evaluation], out: Path) -> str:
    *trainings, made = waves_of(evaluations)
    walkers = [job for wave in trainings for job in wave if isinstance(job, Training)]
    seeds, left = len({job.setup.config.seed for job in walkers}), [job for job in walkers if not job.done(out)]
    training = (
        f"{counted(len(walkers), 'walker')} over {counted(seeds, 'seed')}, "
        f"{sum(job.plan.samples for job in walkers):,} samples in all; "
        f"{len(left)} still to train, in up to {sum(job.plan.samples for job in left):,} samples."
    )
    evaluating = f"{counted(len(made), 'evaluation')}; {sum(not job.done(out) for job in made)} still to make."
    return f"{training if walkers else 'Nothing is trained: 0 samples.'}\n{evaluating}"


@contextmanager
def carried_out(
    purposes: Iterable[tuple[Evaluation, str]], out: Path, machine: MachineConfig, say: Callable[[str], None]
) -> Iterator[None]:
    """Within it they are all done, and the folder is ours. Of `machine`, only the cores, workers and Ray are read."""
    check_usable(out)
    purposes, words = list(purposes), dict[str, str]()
    for job, purpose in reversed(purposes):
        words |= {getattr(job.walker, "key", ""): f"trained {purpose}", job.key: f"evaluated {purpose}"}
    waves = [[job for job in wave if not job.done(out)] for wave in waves_of(job for job, _ in purposes)]
    with ray_cluster(machine.workers if any(waves) else 0, machine.ray_address), claimed(out):
        mark(out)
        if machine.workers and any(waves):
            check_shared(out)
        keys = (key for wave in filter(None, waves) for key in _wave(wave, out.absolute(), machine))
        for count, key in enumerate(keys, 1):
            say(f"{count}/{sum(map(len, waves))} {words.get(key, 'trained a healthy walker to start from')}")
        yield


def _wave(jobs: Wave, out: Path, machine: MachineConfig) -> Iterator[str]:
    """Each job's key, once it is done. Cores go to different jobs first, since those exchange nothing."""
    if machine.workers:
        yield from map_unordered(carry_out, [(job, out, machine.threads or 1) for job in jobs], machine.workers)
    elif trainings := [job for job in jobs if isinstance(job, Training)]:
        yield from train(trainings, out, machine.cores)
    else:
        evaluations = [job for job in jobs if isinstance(job, Evaluation)]
        here = [
            job for job in evaluations if job is jobs[0] or job.setup.runs_users_code
        ]  # the first loads the kernels
        yield from (evaluate(job, out, machine.cores) for job in here)
        others = [partial(evaluate, job, out, 1) for job in evaluations if all(job is not own for own in here)]
        for first in range(0, len(others), size := 4 * machine.cores):
            yield from side_by_side(others[first : first + size], machine.cores)
