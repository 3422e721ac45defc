"""Train stages at once, each in a process of its own."""

import pickle
import signal
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, NamedTuple

from loky.backend import get_context

from exo.errors import ExoError


class Job(NamedTuple):
    run: Path
    stage: str
    seed: int
    watched: bool
    code: tuple[str, ...] = ()
    """The user's `Code`, which a process may run once it has been sent it."""


def train_in_processes(
    jobs: Sequence[Job], at_once: int, threads: int, stopping: Callable[[], bool], advice: str
) -> Iterator[Any]:
    """Yields each `Progress`. `advice` is what to tell the user if a process dies."""
    waiting, errors, children = list(jobs), list[str](), dict[Any, Any]()

    def receive(stop: bool) -> Iterator[Any]:
        for pipe in children if stop else ():
            with suppress(OSError):
                pipe.send("stop")
        for pipe in list[Any](wait(list(children), timeout=0.5)):
            try:
                message = pipe.recv()
            except (EOFError, OSError):
                (child := children.pop(pipe)).join()
                if child.exitcode and not stopping():
                    errors.append(f"The process that trained {child.name} ended with status {child.exitcode}. {advice}")
                continue
            if isinstance(message, ExoError):
                errors.append(str(message))
            elif isinstance(message, UserWarning):
                warnings.warn(message, stacklevel=1)
            else:
                yield message

    try:
        while waiting or children:
            if stop := bool(stopping() or errors):
                waiting.clear()
            while waiting and len(children) < at_once:
                children |= _start(waiting.pop(0), threads)
            yield from receive(stop)
    finally:
        while children:
            list(receive(stop=True))
    if errors:
        raise ExoError(errors[0])


def _start(job: Job, threads: int) -> dict[Any, Any]:
    context = get_context("loky")  # unlike spawn, it does not run the user's script again, and can send closures
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(job, threads, theirs), name=job.stage)
    try:
        with theirs:
            process.start()
    except (pickle.PicklingError, TypeError) as error:
        raise ExoError(f"Your code cannot be sent to a process ({error}). Put it in a file, or use 1 thread.") from None
    return {ours: process}


def _serve(job: Job, threads: int, parent: Connection) -> None:
    stop: list[Any] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.append(True))

    def stopping() -> bool:
        stop.extend([parent.recv()] if parent.poll() else [])
        return bool(stop)

    warnings.showwarning = lambda message, *_, **__: parent.send(UserWarning(str(message)))  # it keeps the run's notes
    # A dead parent ends it unsaved: the run's lock is gone, so the folder may be someone else's by now.
    with suppress(EOFError, ConnectionError):
        try:
            if not stopping():
                from exo.experiment.training.stage import train_stage

                for progress in train_stage(job.run, job.stage, threads, job.watched, stopping):
                    parent.send(progress)
        except ExoError as error:
            parent.send(ExoError(str(error)))
