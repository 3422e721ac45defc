"""The main job: train the healthy walker if need be, then the others at equal budgets, then evaluate them all."""

import signal
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from exo.config import Config
from exo.errors import ExoError
from exo.evaluation.room import check_evaluation
from exo.evaluation.run import write_results
from exo.evaluation.trained import open_trained
from exo.files import write_file
from exo.recording.history import History, read_history, write_training_csv
from exo.recording.layout import Layout
from exo.recording.lock import claimed, new_folder
from exo.recording.manifest import command_to_resume, list_inputs, outdate
from exo.recording.plan import Plan
from exo.recording.provenance import add_provenance, noting
from exo.recording.run import Run, load_run
from exo.setup.controllers import named_again
from exo.setup.policies import Policies
from exo.setup.setup import Setup
from exo.setup.trained_for import with_settings
from exo.training.cluster import ray_cluster
from exo.training.envs import training_env
from exo.training.inputs import Inputs
from exo.training.plan import make_plan, warn_of_misfit
from exo.training.progress import Watcher
from exo.training.stalling import has_stalled
from exo.training.supervisor import Job, train_stages

CSV_INTERVAL_S = 30.0
"""How often training.csv is written afresh while a run trains."""


def train_run(config: Config, watchers: Sequence[Watcher] = ()) -> Run:
    """Train and evaluate as `python -m exo.train` does, and return the finished run."""
    return train_from(partial(Inputs.resolve, config), watchers)


def train_from(read_inputs: Callable[[], Inputs], watchers: Sequence[Watcher] = ()) -> Run:
    """Train and evaluate in a new folder, and return the finished run.

    `read_inputs` is called here so that the run keeps any warnings that it gives.
    """
    with noting() as warned:
        inputs = read_inputs()
        start, config = inputs.start, inputs.setup.config
        plan = make_plan(inputs.setup)
        setup = inputs.setup.with_config(samples=plan.samples, threads=config.cores)
        check_trainable(setup, start)
        folder = new_folder(config.out, setup.model.name)
        check_evaluation(setup, folder, config.seeds)
        warn_of_misfit(start, setup, plan)
    with _cluster(config):
        with claimed(folder, new=True):
            if inputs.model_as_written is not None:
                write_file(Layout(folder).model_as_written, inputs.model_as_written)
            lay_out(folder, setup.with_notes(warned), plan, start)
        with claimed(folder):
            return train_laid_out(folder, setup, plan, watchers, may_stall=True)


def finished_run(config: Config, watchers: Sequence[Watcher] = ()) -> Run:
    """Return the finished run in `config.out`, after beginning or resuming it if need be."""
    paths = Layout(Path(config.out))
    if not paths.config.is_file():
        return train_run(config, watchers)
    if not paths.report.is_file():
        return resume_run(config.out, watchers=watchers, terms=config.terms, ray_address=config.ray_address)
    return load_run(config.out)


def resume_run(
    folder: str | Path,
    samples: int | None = None,
    watchers: Sequence[Watcher] = (),
    controller: Any = None,
    ray_address: str = "",
    seeds: int | None = None,
    terms: Any = None,
    learners: int | None = None,
    threads: int | None = None,
) -> Run:
    """Go on with a run from its last checkpoints, and return it finished. Whatever is None stays as the run has it.

    Args:
        folder: The run's.
        samples: A larger budget, to train further.
        watchers: Those that are told of its progress.
        controller: The run's own controller, if that is a user's code. In a new process it must be named again.
        ray_address: The Ray cluster that holds the learners.
        seeds: A larger number of trainings.
        terms: The run's own terms, which must be named again as the controller must.
        learners: The processes that share one training.
        threads: The cores to use.
    """
    run = load_run(folder)
    folder = run.folder
    with noting() as edits:
        stored, plan = Setup.load(folder), Plan.load(folder)
    for replicate in run.replicates:
        replicate.check_not_later()

    config = replace(named_again(stored.config, stored.device_file, controller, terms), ray_address=ray_address)
    if learners is not None:
        config = replace(config, learners=learners)
    if threads is not None:
        config = replace(config, threads=replace(config, threads=threads).cores)
    if seeds is not None:
        config = replace(config, seeds=seeds)
    if config.seeds < stored.config.seeds and config.seeds < run.judged_seeds:  # unfinished ones may be set aside
        raise ExoError(f"seeds is {seeds}, but this run already has {run.judged_seeds}. Give at least that.")
    sources = stored.sources
    if samples is not None:
        plan = plan.extended(replace(config, samples=samples).samples or 0)  # the setting checks it
        sources = sources.with_given(["samples"])
    setup = replace(stored, config=replace(config, samples=plan.samples), sources=sources)

    with _cluster(config), claimed(folder):
        outdate(folder)
        if samples is not None or replace(setup.config, ray_address="") != stored.config:
            _amend(folder, setup, plan)
        list_inputs(folder)
        add_provenance(folder, edits)
        if "healthy" not in plan.stages:
            with noting() as warned:
                warn_of_misfit(with_settings(Policies.load(run.paths.best("healthy")), setup, "healthy"), setup, plan)
            add_provenance(folder, warned)
        return train_laid_out(folder, setup, plan, watchers)


def lay_out(folder: Path, setup: Setup, plan: Plan, start: Policies | None) -> None:
    """Write all that a run needs before its first update. `start` is its first walker, or None for random weights."""
    plan.save(folder)
    if start:
        for path in _places_of_start(folder, setup, plan):
            start.to_checkpoint().save(path)
    setup.save(folder)  # last: a folder with config.toml can be resumed


def check_trainable(setup: Setup, start: Policies | None) -> None:
    """Raise an `ExoError` for whatever would fail in a stage, before the run's folder is made."""
    env = training_env(setup, setup.conditions[-1], start, (0,), 1, 1)
    env.advance()  # compiles the kernels here, once, and not in each stage's process
    if start:
        start.walker_for(env.spec("walker"))
    if start and setup.config.start and len(setup.conditions) > 1:
        start.actor("walker", env)  # as it stands, it is the healthy control
    if setup.config.ppo.device == "cuda":
        import torch

        if not torch.cuda.is_available():
            raise ExoError("ppo.device is 'cuda', but torch finds no CUDA device here. Use cpu.")


def _places_of_start(folder: Path, setup: Setup, plan: Plan) -> list[Path]:
    """Return where a run keeps its first walker: for its healthy stage, or else as each untrained condition."""
    if plan.trains_control:
        return [Layout(folder).start]
    return [Layout(folder).best(name) for name in setup.conditions if name not in plan.stages]


def _amend(folder: Path, setup: Setup, plan: Plan) -> None:
    plan.save(folder)
    setup.save_config(folder)


def _cluster(config: Config) -> AbstractContextManager[None]:
    """Return a context within which the learners' Ray cluster is joined, if the settings name one."""
    if config.learners > config.ppo.bodies:
        raise ExoError(f"learners is {config.learners}, but each needs a body, and ppo.bodies is {config.ppo.bodies}.")
    if config.ray_address and not config.learners:
        raise ExoError(f"ray_address is {config.ray_address!r}, but it goes with --learners N.")
    return ray_cluster(config.learners if config.ray_address else 0, config.ray_address)


def _folders_by_seed(folder: Path, setup: Setup, plan: Plan, claims: ExitStack) -> dict[int, Path]:
    """Return each training seed's folder. The later ones are claimed, and begun or brought into line with the first."""
    folders = Layout(folder).seeds(setup.config.seed, setup.config.seeds)
    for seed, seed_folder in list(folders.items())[1:]:
        claims.enter_context(claimed(seed_folder))
        if Layout(seed_folder).config.is_file():
            outdate(seed_folder)
            _amend(seed_folder, setup.replicate(seed), plan)
        else:
            start = None if setup.config.from_scratch else Policies.load(_places_of_start(folder, setup, plan)[0])
            lay_out(seed_folder, setup.replicate(seed), plan, start)
    return folders


def train_laid_out(
    folder: Path, setup: Setup, plan: Plan, watchers: Sequence[Watcher], may_stall: bool = False, evaluates: bool = True
) -> Run:
    """Train what is left of a run that is laid out, and evaluate it. Ctrl-C saves it, and says how to go on.

    With `may_stall`, a compared stage that is plainly not learning stops early. Unless it `evaluates`, the run has only
    its checkpoints and its logs.
    """
    advice = f"Go on with: {command_to_resume(folder)}"
    stopped = KeyboardInterrupt(f"Stopped, and saved. {advice}")
    asked_to_stop, training = threading.Event(), True

    def on_signal(*_: object) -> None:
        if asked_to_stop.is_set() or not training:
            raise stopped
        asked_to_stop.set()  # the stages end their updates, and save

    def announce(activity: str) -> None:
        for watcher in watchers:
            watcher.announce(activity)

    with ExitStack() as stack:
        folders = _folders_by_seed(folder, setup, plan, stack)
        warned = stack.enter_context(noting())
        histories = {
            seed: {stage: read_history(seed_folder, stage) for stage in plan.stages}
            for seed, seed_folder in folders.items()
        }

        def write_logs() -> None:
            for seed, seed_folder in folders.items():
                write_training_csv(seed_folder, histories[seed])
            add_provenance(folder, warned)

        for watcher in watchers:
            stack.callback(watcher.end)
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                earlier_handler = signal.signal(number, on_signal)
                stack.callback(signal.signal, number, earlier_handler)
        for (seed, seed_folder), watcher in product(folders.items(), watchers):
            watcher.begin(seed_folder, setup if seed_folder == folder else setup.replicate(seed), plan, histories[seed])

        logs_written_at = time.monotonic()
        for jobs in _waves(list(folders.values()), plan, any(watcher.wants_frames for watcher in watchers), may_stall):
            for progress in train_stages(jobs, setup.config, setup.config.cores, asked_to_stop.is_set, advice):
                histories[progress.seed][progress.stage].append(progress.row)
                for watcher in watchers:
                    watcher.update(progress)
                if time.monotonic() - logs_written_at > CSV_INTERVAL_S:
                    write_logs()
                    logs_written_at = time.monotonic()
        write_logs()
        training = False
        if asked_to_stop.is_set() or not all(_is_trained(setup, plan, by_stage) for by_stage in histories.values()):
            raise stopped
        if not evaluates:
            return Run(folder)

        trained = open_trained(folder)
        add_provenance(folder, warned)
        run = write_results(trained, folder, announce=announce)
        for watcher in watchers:
            watcher.finish(run)
        return run


def _waves(folders: list[Path], plan: Plan, watched: bool, may_stall: bool) -> list[list[Job]]:
    """Return the stages of all seeds in the order that they train: any that come first, and then the compared ones.

    If the run is `watched`, its first seed's stages are filmed.
    """
    return [
        [
            Job(folder, stage, watched and folder == folders[0], may_stall and stage in plan.compared)
            for folder, stage in product(folders, stages)
        ]
        for stages in plan.waves
    ]


def _is_trained(setup: Setup, plan: Plan, histories: Mapping[str, History]) -> bool:
    """Return whether each stage of one seed has had all its updates, or was stopped since it was not learning."""
    return all(
        histories[stage]
        and (
            histories[stage][-1]["samples"] >= budget.updates * plan.update_samples
            or has_stalled(setup, histories[stage], len(histories[stage]) - 1, budget.scheduled)
        )
        for stage, budget in plan.stages.items()
    )
