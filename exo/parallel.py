"""Do a few seconds' worth of jobs at once, in copies of this process. A fresh one would take as long to start."""

import atexit
import gc
import multiprocessing
import os
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from multiprocessing.connection import Connection, wait
from typing import Any

from exo.errors import ExoError, LostLearnerError


def collect_seldom() -> None:
    """For a process that is ours. Looking for garbage as often as Python does slows imports and figures."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # the last look, at exit, would only delay it


def at_once(jobs: int, cores: int) -> int:
    """Only Linux can safely copy a process, and a daemon may have no children."""
    return max(1, min(jobs, cores)) if sys.platform == "linux" and not multiprocessing.current_process().daemon else 1


def side_by_side(jobs: Sequence[Callable[[], Any]], cores: int) -> list[Any]:
    """Each job's result. Give the longest first. What a job changes in memory may be lost with its copy."""
    if (copies := at_once(len(jobs), cores)) == 1:
        return [job() for job in jobs]
    context, waiting, results = multiprocessing.get_context("fork"), list(range(len(jobs)))[::-1], dict[int, Any]()
    with ExitStack() as stack:
        lifeline, held = map(stack.enter_context, context.Pipe(duplex=False))
        busy: dict[Any, int] = {}
        for _ in range(copies):
            ours, theirs = map(stack.enter_context, context.Pipe())
            (process := context.Process(target=_serve, args=(jobs, theirs, lifeline, held))).start()
            stack.callback(process.join)
            stack.callback(process.kill)
            theirs.close()
            ours.send(busy.setdefault(ours, waiting.pop()))
        while busy:
            pipe: Any = wait(list(busy))[0]
            results[busy.pop(pipe)] = _answer(pipe)
            if waiting:
                pipe.send(busy.setdefault(pipe, waiting.pop()))
    return [results[number] for number in range(len(jobs))]


def _answer(pipe: Connection) -> Any:
    try:
        result, said = pipe.recv()
    except (EOFError, OSError):
        raise ExoError("One of exo's processes was killed, perhaps for lack of memory. Use fewer cores.") from None
    return received(result, said)


def received(result: Any, said: Sequence[Any]) -> Any:
    """Another process's answer: its warnings are given here, and its `sendable` error is raised."""
    for warning in said:
        warnings.warn(warning, stacklevel=1)
    if isinstance(result, Exception):
        raise result
    return result


def _serve(jobs: Sequence[Callable[[], Any]], original: Connection, lifeline: Connection, held: Connection) -> None:
    held.close()
    end_with(lifeline)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    while True:
        with warnings.catch_warnings(record=True) as said:
            try:
                result = jobs[original.recv()]()
            except Exception as error:
                result = sendable(error)
        original.send((result, [each.message for each in said]))


def end_with(lifeline: Connection) -> None:
    """End this process as soon as the one that holds the line's other end does, however that happens."""

    def watch() -> None:
        wait([lifeline])
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def sendable(error: Exception) -> Exception:
    """For another process to raise: the user's to put right as it is, and a fault of ours with its traceback."""
    if isinstance(error, ExoError):
        return (LostLearnerError if isinstance(error, LostLearnerError) else ExoError)(str(error))
    if isinstance(error, OSError) and error.errno:
        return OSError(error.errno, error.strerror, error.filename)
    return RuntimeError("In another process:\n" + "".join(traceback.format_exception(error)))
