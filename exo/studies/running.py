"""Carry out a study's jobs from wherever they stopped, on this machine's cores or with Ray, and write its results."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from exo.config import MachineConfig
from exo.parallel import side_by_side
from exo.recording.lock import claimed
from exo.studies.design import Design
from exo.studies.folder import StudyFolder
from exo.studies.jobs import Evaluation, Job, Training, train_side_by_side
from exo.studies.results import write_results
from exo.training.cluster import check_shared, map_unordered, ray_cluster
from exo.viz.labels import counted

EVALUATIONS_A_CORE = 4
"""How many evaluations each core makes before those that are done are announced."""
Writer = Callable[[Design, StudyFolder], str]
"""Writes a finished study's results in its folder, and returns what to print of them."""


def run_study(
    design: Design, folder: StudyFolder, machine: MachineConfig, plan_only: bool = False, write: Writer = write_results
) -> None:
    """Print a study's plan, do the jobs that its folder lacks, and write and print its results.

    Args:
        design: The study's jobs.
        folder: Where they and the results are kept.
        machine: The cores and the Ray workers to use.
        plan_only: Whether to stop after the plan, and write nothing.
        write: What writes the results, while the folder is still ours.
    """
    print(f"{design.describe()}\n{work_left(design, folder)}", flush=True)
    if plan_only:
        return
    waves = [[job for job in wave if not job.is_done(folder)] for wave in waves_of(design)]
    workers = machine.workers if any(waves) else 0
    activities = _activities(design)
    try:
        with ray_cluster(workers, machine.ray_address), claimed(folder.path):
            folder.mark()
            if workers:
                check_shared(folder.path)
            keys = (key for wave in waves if wave for key in _carry_out_wave(wave, folder, machine))
            for count, key in enumerate(keys, 1):
                activity = activities.get(key, "trained a walker to start from")
                print(f"{count}/{sum(map(len, waves))} {activity}", flush=True)
            print(f"\n{write(design, folder)}")
    except KeyboardInterrupt:
        raise KeyboardInterrupt("Stopped. The same command goes on from the last checkpoints.") from None


def waves_of(design: Design) -> list[Sequence[Job]]:
    """Return each of a study's jobs once, in waves. A job needs only those of earlier waves."""
    walkers = sorted(design.walkers, key=lambda job: job.setup.config.seed)
    tunings = {job.tuning.key: job.tuning for job in walkers if job.tuning}
    evaluations: dict[str, Evaluation] = {}
    for job in design.cells.values():
        if job.key not in evaluations or job.keeps_recording:
            evaluations[job.key] = job
    depths = sorted({len(job.earlier) for job in walkers})
    trainings = [[job for job in walkers if len(job.earlier) == depth] for depth in depths]
    return [list(tunings.values()), *trainings, list(evaluations.values())]


def work_left(design: Design, folder: StudyFolder) -> str:
    """Return lines that say how many jobs and samples a study takes, and how many of them the folder lacks."""
    tunings, *_, evaluations = waves_of(design)
    walkers = design.walkers
    lines = []
    if tunings:
        untuned = sum(not job.is_done(folder) for job in tunings)
        lines.append(f"{counted(len(tunings), 'controller')}; {untuned} still to tune.")
    if walkers:
        seeds = len({job.setup.config.seed for job in walkers})
        untrained = [job for job in walkers if not job.is_done(folder)]
        lines.append(
            f"{counted(len(walkers), 'walker')} over {counted(seeds, 'seed')}, "
            f"{sum(job.plan.samples for job in walkers):,} samples in all; "
            f"{len(untrained)} still to train, in up to {sum(job.plan.samples for job in untrained):,} samples."
        )
    else:
        lines.append("Nothing is trained: 0 samples.")
    unmade = sum(not job.is_done(folder) for job in evaluations)
    return "\n".join([*lines, f"{counted(len(evaluations), 'evaluation')}; {unmade} still to make."])


def _activities(design: Design) -> dict[str, str]:
    """Return what to print once a job is done, by its key. A shared job is named after the first case that needs it."""
    activities: dict[str, str] = {}
    for cell, job in design.cells.items():
        case = f"{cell.part}, {cell.case}" if cell.part else cell.case
        purpose = f"{cell.condition} of {case}, seed {job.setup.config.seed}"
        activities.setdefault(job.key, f"evaluated {purpose}")
        if isinstance(job.walker, Training):
            activities.setdefault(job.walker.key, f"trained {purpose}")
            if job.walker.tuning:
                activities.setdefault(job.walker.tuning.key, f"tuned the controller for {purpose}")
    return activities


def _carry_out_wave(jobs: Sequence[Job], folder: StudyFolder, machine: MachineConfig) -> Iterator[str]:
    """Yield each job's key once it is done. Cores go to different jobs first, since those exchange nothing."""
    trainings = [job for job in jobs if isinstance(job, Training)]
    if machine.workers:
        arguments = [(job, folder, machine.threads or 1) for job in jobs]
        yield from map_unordered(type(jobs[0]).carry_out, arguments, machine.workers)
    elif trainings:
        yield from train_side_by_side(trainings, folder, machine.cores)
    else:
        in_copies = []
        for job in jobs:
            # The first loads the kernels for all copies of this process.
            if job is jobs[0] or job.setup.runs_users_code or not isinstance(job, Evaluation):
                yield job.carry_out(folder, machine.cores)
            else:
                in_copies.append(partial(job.carry_out, folder, 1))
        batch = EVALUATIONS_A_CORE * machine.cores
        for first in range(0, len(in_copies), batch):
            yield from side_by_side(in_copies[first : first + batch], machine.cores)
