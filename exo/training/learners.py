"""Where a stage's learners run: in this process, or in processes of their own on this machine."""

import pickle
import signal
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import psutil
from loky.backend import get_context
from loky.backend.reduction import dumps
from threadpoolctl import threadpool_limits

from exo.errors import ExoError, LostLearnerError
from exo.parallel import collect_seldom, end_with, received, sendable

if TYPE_CHECKING:  # a new process must be quick to reach `_serve`
    from exo.setup.policies import Policies
    from exo.setup.setup import Setup

LOOPBACK = "127.0.0.1"
Method = str | Callable[..., Any]
"""By name, so that asking needs no torch, or a function of the stage."""


class Order(NamedTuple):
    """What each learner builds its `Stage` from. It needs no file of the run."""

    setup: "Setup"
    name: str
    start: "Policies | None"
    scheduled: int
    threads: int


class Learners(Protocol):
    def ask(self, method: Method, *arguments: Any) -> list[Any]:
        """Call a method of each learner's `Stage`. If a learner is lost, it raises `LostLearnerError`."""


class Learner:
    """One of a team, wherever it runs."""

    def __init__(self, rank: int = 0, size: int = 1, host: str = LOOPBACK) -> None:
        self._rank, self._size, self._host = rank, size, host

    def begin(self, order: Order, place: Path | tuple[str, int] | None) -> None:
        """The team meets at this `place`: a file, or where the first learner is `listening`."""
        import torch  # it is loaded only by a process that learns

        from exo.rl.distributed import ALONE, Team
        from exo.training.stage import Stage

        torch.set_num_threads(order.threads)
        team = Team.joined(self._rank, self._size, place, self._host) if place and self._size > 1 else ALONE
        self.stage = Stage(*order, team)
        self.limits = threadpool_limits(1, "blas")

    def listening(self) -> tuple[str, int]:
        from exo.rl.distributed import open_meeting

        self._meeting = open_meeting(self._host)
        return self._host, self._meeting.port

    def ask(self, method: Method, *arguments: Any) -> list[Any]:
        if callable(method):
            return [method(self.stage, *arguments)]
        return [getattr(self if hasattr(self, method) else self.stage, method)(*arguments)]

    def answer(self, request: bytes) -> tuple[Any, list[str]]:
        """In a process of its own: the result or the error, and the warnings."""
        said: list[str] = []
        warnings.showwarning = lambda message, *_, **__: said.append(str(message))
        try:
            method, arguments = pickle.loads(request)
            [result] = self.ask(method, *arguments)
        except Exception as error:
            result = sendable(error)
        return result, said


def request(method: Method, arguments: Sequence[Any]) -> bytes:
    try:
        return bytes(dumps((method, arguments)))
    except (pickle.PicklingError, TypeError) as error:
        raise ExoError(f"Your code cannot be sent to a process ({error}). Put it in a file, or use 1 thread.") from None


@contextmanager
def in_this_process(order: Order) -> Iterator[Learners]:
    (learner := Learner()).begin(order, None)
    with learner.limits:  # the caller gets its own back
        yield learner


@contextmanager
def in_processes(order: Order, size: int) -> Iterator[Learners]:
    with ExitStack() as stack:
        learners = _Processes([stack.enter_context(_process(order.name, rank, size)) for rank in range(size)])
        with tempfile.TemporaryDirectory(prefix="exo-") as folder:
            learners.ask("begin", order, Path(folder, "meeting"))
        yield learners


class _Processes(NamedTuple):
    pipes: list[Any]

    def ask(self, method: Method, *arguments: Any) -> list[Any]:
        message, results = request(method, arguments), dict[Any, Any]()
        try:
            for pipe in self.pipes:
                pipe.send_bytes(message)
            while waiting := [pipe for pipe in self.pipes if pipe not in results]:
                for pipe in list[Any](wait(waiting)):  # as they come: after one's failure the rest may never answer
                    results[pipe] = received(*pipe.recv())
        except (EOFError, OSError):
            raise LostLearnerError("Its process ended, perhaps for lack of memory.") from None
        return [results[pipe] for pipe in self.pipes]


_STARTING = threading.Lock()


@contextmanager
def _process(name: str, rank: int, size: int) -> Iterator[Any]:
    context = get_context("loky")  # unlike spawn, it does not run the user's script again
    (ours, theirs), (lifeline, held) = context.Pipe(), context.Pipe(duplex=False)
    process = context.Process(target=_serve, args=(rank, size, theirs, lifeline), name=name)
    with ours, held:
        with _STARTING, theirs, lifeline:
            process.start()
        try:
            yield ours
        finally:
            with suppress(psutil.Error):  # it has nothing to save
                psutil.Process(process.pid).kill()
            process.join()


def _serve(rank: int, size: int, parent: Connection, lifeline: Connection) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # the parent hears them too, and needs us in order to save
        signal.signal(number, signal.SIG_IGN)
    end_with(lifeline)
    collect_seldom()
    learner = Learner(rank, size)
    with suppress(EOFError, ConnectionError):
        while True:
            parent.send(learner.answer(parent.recv_bytes()))
