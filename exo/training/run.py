"""The main job: train the healthy walker if need be, then the others at equal budgets, then evaluate them all."""

import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from exo.config import Config
from exo.config.settings import changed
from exo.errors import ExoError
from exo.evaluation.room import check_evaluation
from exo.evaluation.run import write_results
from exo.evaluation.trained import open_trained
from exo.files import write_file
from exo.recording.history import read_history, write_training_csv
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
from exo.training.supervisor import Job, train_stages

CSV_INTERVAL_S = 30.0


def train_run(config: Config, watchers: Sequence[Watcher] = ()) -> Run:
    """Train and evaluate as `python -m exo.train` does, and return the finished run."""
    return train_from(partial(Inputs.resolve, config), watchers)


def train_from(read: Callable[[], Inputs], watchers: Sequence[Watcher] = ()) -> Run:
    """Train and evaluate in a new folder. `read` is called here so that the run keeps the warnings that it gives."""
    with noting() as warned:
        inputs = read()
        setup, start, config = inputs.setup, inputs.start, inputs.setup.config
        plan = make_plan(setup)
        setup = setup.with_config(samples=plan.samples, threads=config.cores)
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
            return _finish(folder, setup, plan, watchers)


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
    """Go on from the last checkpoints. A larger `samples` trains further, and a larger `seeds` adds trainings.

    In a new process, a `controller` or `terms` of one's own must be named again.
    """
    run = load_run(folder)
    folder = run.folder
    with noting() as edited:
        stored, plan = Setup.load(folder), Plan.load(folder)
    for each in run.replicates:
        each.check_not_later()
    config = named_again(stored.config, stored.device_file, controller, terms)
    if learners is not None:
        config = replace(config, learners=learners)
    config = changed(config, {"seeds": config.seeds if seeds is None else seeds, "ray_address": ray_address})
    if threads is not None:
        config = replace(config, threads=replace(config, threads=threads).cores)
    if config.seeds < stored.config.seeds and config.seeds < run.judged_seeds:  # unfinished ones may be set aside
        raise ExoError(f"seeds is {seeds}, but this run already has {run.judged_seeds}. Give at least that.")
    if samples is not None:
        plan = plan.extended(replace(config, samples=samples).samples or 0)
    sources = stored.sources if samples is None else stored.sources.with_given(["samples"])
    setup = replace(stored, config=replace(config, samples=plan.samples), sources=sources)
    with _cluster(config), claimed(folder):
        outdate(folder)
        if samples is not None or replace(setup.config, ray_address="") != stored.config:
            _amend(folder, setup, plan)
        list_inputs(folder)
        add_provenance(folder, edited)
        if "healthy" not in plan.stages:
            with noting() as warned:
                warn_of_misfit(with_settings(Policies.load(run.paths.best("healthy")), setup, "healthy"), setup, plan)
            add_provenance(folder, warned)
        return _finish(folder, setup, plan, watchers)


def lay_out(folder: Path, setup: Setup, plan: Plan, start: Policies | None) -> None:
    """Write all that a run needs before its first update."""
    plan.save(folder)
    for path in _starts(folder, setup, plan) if start else ():
        start.to_checkpoint().save(path)  # type: ignore[union-attr]
    setup.save(folder)  # last: a folder with config.toml can be resumed


def _starts(folder: Path, setup: Setup, plan: Plan) -> list[Path]:
    """Where a run keeps the walker that it started from: for its healthy stage, or as each untrained condition."""
    if "healthy" in plan.stages:
        return [Layout(folder).start("healthy")]
    return [Layout(folder).best(name) for name in setup.conditions if name not in plan.stages]


def _amend(folder: Path, setup: Setup, plan: Plan) -> None:
    plan.save(folder)
    setup.save_config(folder)


def _replicates(folder: Path, setup: Setup, plan: Plan, claims: ExitStack) -> dict[int, Path]:
    """Each seed's folder. The later ones are claimed, and begun or brought into line with the first."""
    folders = Layout(folder).seeds(setup.config.seed, setup.config.seeds)
    for seed, own in list(folders.items())[1:]:
        claims.enter_context(claimed(own))
        if Layout(own).config.is_file():
            outdate(own)
            _amend(own, setup.replicate(seed), plan)
        else:
            start = None if setup.config.from_scratch else Policies.load(_starts(folder, setup, plan)[0])
            lay_out(own, setup.replicate(seed), plan, start)
    return folders


def _cluster(config: Config) -> AbstractContextManager[None]:
    if config.learners > config.ppo.bodies:
        raise ExoError(f"learners is {config.learners}, but each needs a body, and ppo.bodies is {config.ppo.bodies}.")
    if config.ray_address and not config.learners:
        raise ExoError(f"ray_address is {config.ray_address!r}, but it goes with --learners N.")
    return ray_cluster(config.learners if config.ray_address else 0, config.ray_address)


def check_trainable(setup: Setup, start: Policies | None) -> None:
    """Whatever would fail in a stage is refused before the folder is made."""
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


def _finish(folder: Path, setup: Setup, plan: Plan, watchers: Sequence[Watcher]) -> Run:
    advice = f"Go on with: {command_to_resume(folder)}"
    stop, training = threading.Event(), True

    def on_signal(*_: object) -> None:
        if stop.is_set() or not training:
            raise KeyboardInterrupt(f"Stopped, and saved. {advice}")
        stop.set()

    def announce(activity: str) -> None:
        for watcher in watchers:
            watcher.announce(activity)

    with ExitStack() as stack:
        folders, warned = _replicates(folder, setup, plan, stack), stack.enter_context(noting())
        histories = {seed: {stage: read_history(own, stage) for stage in plan.stages} for seed, own in folders.items()}

        def unfinished(seed: int, stage: str) -> bool:
            rows = histories[seed][stage]
            return not rows or rows[-1]["samples"] < plan.stages[stage].updates * plan.update_samples

        def write_logs() -> float:
            for seed, own in folders.items():
                write_training_csv(own, histories[seed])
            add_provenance(folder, warned)
            return time.monotonic()

        for watcher in watchers:
            stack.callback(watcher.end)
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                earlier = signal.signal(number, on_signal)
                stack.callback(signal.signal, number, earlier)
        for seed, own in folders.items():
            for watcher in watchers:
                watcher.begin(own, setup if own == folder else setup.replicate(seed), plan, histories[seed])
        written, watched = time.monotonic(), any(watcher.wants_frames for watcher in watchers)
        for stages in filter(None, (["healthy"] * ("healthy" in plan.stages), plan.compared)):
            jobs = [Job(own, name, watched and own == folder) for own, name in product(folders.values(), stages)]
            for progress in train_stages(jobs, setup.config, setup.config.cores, stop.is_set, advice):
                histories[progress.seed][progress.stage].append(progress.row)
                for watcher in watchers:
                    watcher.update(progress)
                if time.monotonic() - written > CSV_INTERVAL_S:
                    written = write_logs()
        write_logs()
        training = False
        if stop.is_set() or any(unfinished(seed, stage) for seed in folders for stage in plan.stages):
            raise KeyboardInterrupt(f"Stopped, and saved. {advice}")
        trained = open_trained(folder)
        add_provenance(folder, warned)
        run = write_results(trained, folder, announce=announce)
        for watcher in watchers:
            watcher.finish(run)
        return run
