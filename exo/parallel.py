"""Do a few seconds' worth of jobs at once, in copies of this process. A fresh one would take as long to start."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from exo.errors import ExoError

_jobs: Sequence[Callable[[], Any]] = ()
"""Set only in a copy."""


def collect_seldom() -> None:
    """For a process that is ours. Looking for garbage as often as Python does adds a fifth to imports and figures."""
    gc.set_threshold(100_000)


def at_once(jobs: int, cores: int) -> int:
    """Only Linux can safely copy a process, and a daemon may have no children."""
    return max(1, min(jobs, cores)) if sys.platform == "linux" and not multiprocessing.current_process().daemon else 1


def side_by_side(jobs: Sequence[Callable[[], Any]], cores: int) -> list[Any]:
    """Each job's result. Give the longest first. What a job changes in memory may be lost with its copy."""
    if (copies := at_once(len(jobs), cores)) == 1:
        return [job() for job in jobs]
    context = multiprocessing.get_context("fork")
    lifeline, held = context.Pipe(duplex=False)
    with lifeline, ProcessPoolExecutor(copies, context, _begin, (jobs, lifeline, held)) as pool, held:
        try:
            futures = [pool.submit(_do, number) for number in range(len(jobs))]
            for future in as_completed(futures):  # so that a failure does not wait for the others
                future.result()
            answers = [future.result() for future in futures]
        except BrokenProcessPool:
            raise ExoError("A process of ours was killed, perhaps for lack of memory. Try --threads 1.") from None
        pool.shutdown()
    for _, said in answers:
        for warning in said:
            warnings.warn(warning, stacklevel=1)
    return [result for result, _ in answers]


def _begin(jobs: Sequence[Callable[[], Any]], lifeline: Any, held: Any) -> None:
    """A copy ends as soon as the original lets go of the line, by an error, a Ctrl-C or its own death."""

    def end_with_the_line() -> None:
        lifeline.poll(None)
        os._exit(1)

    global _jobs
    _jobs = jobs
    held.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=end_with_the_line, daemon=True).start()


def _do(number: int) -> tuple[Any, list[Any]]:
    with warnings.catch_warnings(record=True) as said:
        return _jobs[number](), [each.message for each in said]
