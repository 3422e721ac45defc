"""Run work in other processes on this machine, with loky's process pool.

`ProcessPool` adds what every such process of exo needs: it never outlives its parent, it leaves Ctrl-C to its parent,
and its errors and warnings reach the user as if they had arisen in the parent. `side_by_side` uses one for short jobs,
and a training uses one for each of its learners.
"""

import atexit
import gc
import math
import multiprocessing
import os
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, as_completed
from contextlib import contextmanager, nullcontext
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

from exo.errors import ExoError, LostLearnerError

ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000
"""How many new objects set off a search for garbage. Python's own 700 slows imports and the drawing of figures."""

_starting = threading.Lock()
"""Held while fresh workers start, or one that another thread starts at that moment could inherit their pipes."""
_inherited_jobs: Sequence[Callable[[], Any]] = ()
"""In a process that `side_by_side` has forked, the jobs. They are inherited, so they need not be picklable."""


class Outcome(NamedTuple):
    """What came of a call in another process, in a form that can be sent back."""

    result: Any
    """What the call returned, or None if it failed."""
    error: Exception | None
    """What to raise in its place, if it failed."""
    warned: list[tuple[str, type[Warning]]]
    """The text and the category of each warning that it gave."""

    @classmethod
    def of(cls, function: Callable[..., Any], *arguments: Any) -> "Outcome":
        """Call a function, and return its result or its error together with its warnings, which are not shown.

        It takes over the showing of warnings for good, so it is only for a process that works for another.
        """
        warned = []

        def keep(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
            # The receiver may be unable to import a library's own category.
            builtin_category = next(kind for kind in category.__mro__ if kind.__module__ == "builtins")
            warned.append((str(message), builtin_category))

        warnings.showwarning = keep
        try:
            return cls(function(*arguments), None, warned)
        except Exception as error:
            return cls(None, _sendable(error), warned)

    def unwrap(self) -> Any:
        """Give the call's warnings in this process, and then return its result or raise its error."""
        for text, category in self.warned:
            warnings.warn(text, category, stacklevel=1)
        if self.error is not None:
            raise self.error
        return self.result


class ProcessPool:
    """A fixed set of worker processes, for use in a `with` block. Leaving the block kills them, even in mid-call.

    A worker keeps its global variables from one call to the next. One that dies is not replaced: from then on `submit`
    and `gather` raise `concurrent.futures.BrokenExecutor`.
    """

    def __init__(self, size: int, fork: bool = False, prepare: Callable[[], None] | None = None) -> None:
        """Start the workers.

        Args:
            size: How many to start.
            fork: Whether they are copies of this process, which are ready at once. Otherwise each is a fresh
                interpreter, which must import what it needs but does not run the user's script again.
            prepare: What each calls first. If they are forked, it need not be picklable.
        """
        import loky.backend  # only here, since every command imports this module before it can print its help

        context: Any = multiprocessing.get_context("fork") if fork else loky.backend.get_context("loky")
        with nullcontext() if fork else _starting:  # a copy would inherit the lock, held for ever
            # Nothing is sent on this pipe. The workers see it close when this process ends, however that happens.
            lifeline, self._lifeline_end = context.Pipe(duplex=False)
            inherited_end = self._lifeline_end if fork else None
            with lifeline:
                self._executor = loky.ProcessPoolExecutor(
                    size, context=context, initializer=_set_up_worker, initargs=(lifeline, inherited_end, prepare)
                )
                self._executor.submit(os.getpid)  # loky starts its processes at the first call
            # While this process holds the pipe of results open too, loky would wait for ever for the rest of a result
            # whose sender was killed.
            self._executor._result_queue._writer.close()

    def __enter__(self) -> "ProcessPool":
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with self._lifeline_end:
            if error_type is not None:  # loky may be stuck in reading a result, which it leaves once its workers end
                self._lifeline_end.close()
            self._executor.shutdown(kill_workers=True)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Outcome]:
        """Have the next free worker call a function, and return the pending call, for `gather`."""
        return self._executor.submit(Outcome.of, function, *arguments)


def gather(calls: Iterable[Future[Outcome]]) -> list[Any]:
    """Wait for calls that were submitted to pools, and return their results in the same order.

    The first error to arrive is raised at once, since the other calls may be slow, or waiting for the one that failed.
    """
    calls = list(calls)
    results = {call: call.result().unwrap() for call in as_completed(calls)}
    return [results[call] for call in calls]


def at_once(jobs: int, cores: int) -> int:
    """Return how many of so many jobs `side_by_side` would run at the same time on so many cores."""
    processes = min(jobs, cores)
    return processes if processes > 1 and _can_fork() else 1


def side_by_side(
    jobs: Sequence[Callable[[], Any]], cores: int, meanwhile: Callable[[], Any] | None = None
) -> list[Any]:
    """Do jobs of a few seconds each at the same time, and return their results in order.

    They run in forked copies of this process, since a fresh one would take as long to start as a job does. So what a
    job changes in memory may be lost. With one core, or where a process cannot fork, they take turns in this process.

    Args:
        jobs: Functions of no arguments, whose results can be pickled. They start in order, so put the longest first.
        cores: The most processes to use.
        meanwhile: What this process can prepare while it waits for them, such as a slow import. If it does the
            jobs itself, this is not called.
    """
    processes = at_once(len(jobs), cores)
    if processes == 1:
        return [job() for job in jobs]

    def inherit_jobs() -> None:
        global _inherited_jobs
        _inherited_jobs = jobs
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # unlike a learner, it has nothing for its parent to save

    try:
        with ProcessPool(processes, fork=True, prepare=inherit_jobs) as pool:
            calls = [pool.submit(_do_inherited_job, number) for number in range(len(jobs))]
            if meanwhile:
                meanwhile()
            return gather(calls)
    except BrokenExecutor:
        raise ExoError("One of exo's processes was killed, perhaps for lack of memory. Use fewer cores.") from None


def collect_seldom() -> None:
    """Make Python look for garbage less often. Call it only in a process that is exo's own, and not a user's."""
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # the last look, at exit, would only delay it


@contextmanager
def importing() -> Iterator[None]:
    """Spare a block of imports, and all that exists by its end, from every search for garbage.

    What an import makes is needed to the end anyway. Use it only in a process that is exo's own, and not a user's.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _can_fork() -> bool:
    """Only Linux can safely fork. A daemon process may have no children, and loky lets none of its workers fork."""
    from loky import process_executor

    in_a_worker = process_executor._CURRENT_DEPTH > 0
    return sys.platform == "linux" and not multiprocessing.current_process().daemon and not in_a_worker


def _do_inherited_job(number: int) -> Any:
    return _inherited_jobs[number]()


def _set_up_worker(lifeline: Connection, inherited_end: Connection | None, prepare: Callable[[], None] | None) -> None:
    """Make a new worker behave as `ProcessPool` promises."""
    from loky import process_executor

    # A terminal or a job scheduler signals the parent too, which may still need its workers in order to save.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if inherited_end is not None:
        inherited_end.close()
    threading.Thread(target=_exit_when_closed, args=(lifeline,), daemon=True).start()
    # loky would take a worker that grows by 300 MB to be leaking, and replace it by one that has lost its state.
    process_executor._MAX_MEMORY_LEAK_SIZE = math.inf
    # Otherwise loky turns on faulthandler, which fails where standard error is not a real file, as in a notebook.
    os.environ.setdefault("PYTHONFAULTHANDLER", "")
    gc.freeze()  # or loky's first search for garbage would go through all that a forked worker has inherited
    collect_seldom()
    if prepare is not None:
        prepare()


def _exit_when_closed(lifeline: Connection) -> None:
    wait([lifeline])
    os._exit(1)


def _sendable(error: Exception) -> Exception:
    """Return an error that survives pickling. One that is the user's to put right keeps its kind and its message.

    Any other is a fault in exo, and becomes a `RuntimeError` that holds its traceback.
    """
    if isinstance(error, LostLearnerError):
        return LostLearnerError(str(error))
    if isinstance(error, ExoError):
        return ExoError(str(error))
    if isinstance(error, OSError) and error.errno:
        return OSError(error.errno, error.strerror, error.filename)
    return RuntimeError("In another process:\n" + "".join(traceback.format_exception(error)))
