"""Start the learners of a stage, in this process or in processes of their own, and call their methods.

A stage is the training of one condition of a run, such as `assisted`. A learner holds a `Stage` object, which
simulates a share of the bodies and learns from them. Whoever supervises the stage treats its learners alike wherever
they run: it `ask`s them all to do the same thing, and gets a list of their answers.
"""

import pickle
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from loky.backend.reduction import dumps
from threadpoolctl import threadpool_limits

from exo.errors import ExoError, LostLearnerError
from exo.parallel import ProcessPool, gather

if TYPE_CHECKING:  # a new process imports this module before it can ignore Ctrl-C, so that must be quick
    from exo.setup.policies import Policies
    from exo.setup.setup import Setup

LOOPBACK = "127.0.0.1"
"""The address at which learners on one machine listen. No other machine can reach it."""
Method = str | Callable[..., Any]
"""What a learner is asked to call: a function that takes its `Stage` first, or the name of a method of the `Learner`
or of its `Stage`. A name spares the asking process from importing torch."""


class Order(NamedTuple):
    """All that a learner needs to build its `Stage`, so that it reads no file of the run."""

    setup: "Setup"
    """The run's settings, model, motion and device."""
    name: str
    """The stage's name, which is that of the condition that it trains."""
    start: "Policies | None"
    """The policies to start from, or None for random weights."""
    scheduled: int
    """The number of updates over which the noise, the learning rate and the curricula run their course."""
    threads: int
    """The threads that each learner may use."""
    control_practises: bool = False
    """Whether the run's `healthy` stage is among the compared ones."""


class Learners(Protocol):
    """All the learners of one stage."""

    def ask(self, method: Method, *arguments: Any) -> list[Any]:
        """Have every learner call a method with these arguments, and return their results in order of rank.

        Raises:
            LostLearnerError: If one of them has died. The others are then of no further use.
        """


class Learner:
    """One learner, as seen from inside the process where it runs. By itself it also serves as `Learners`.

    Attributes:
        stage: Its part of the training, once it has begun.
        blas_limit: Holds numpy's linear algebra to one thread. Leaving it as a context restores the earlier limit.
    """

    def __init__(self, rank: int = 0, size: int = 1, host: str = LOOPBACK) -> None:
        """Take the learner's number from 0, the size of its team, and the IP address at which it listens to them."""
        self._rank = rank
        self._size = size
        self._host = host

    def begin(self, order: Order, place: Path | tuple[str, int] | None) -> None:
        """Join the rest of the team, and build the stage.

        Args:
            order: What to build the stage from.
            place: Where the team meets: a file, or the address from the first learner's `host_meeting`. A lone
                learner needs none.
        """
        import torch  # it is loaded only by a process that learns

        from exo.rl.distributed import ALONE, Team
        from exo.training.stage import Stage

        torch.set_num_threads(order.threads)
        team = Team.joined(self._rank, self._size, place, self._host) if place and self._size > 1 else ALONE
        self.stage = Stage(*order, team)
        self.blas_limit = threadpool_limits(1, "blas")

    def host_meeting(self) -> tuple[str, int]:
        """Start the server through which learners on several machines meet, and return its host and port."""
        from exo.rl.distributed import open_meeting

        self._meeting = open_meeting(self._host)
        return self._host, self._meeting.port

    def ask(self, method: Method, *arguments: Any) -> list[Any]:
        """Call a method with these arguments, and return a list of its one result."""
        if callable(method):
            return [method(self.stage, *arguments)]
        owner = self if hasattr(self, method) else self.stage
        return [getattr(owner, method)(*arguments)]

    def answer(self, request: bytes) -> Any:
        """Make the call that another process has packed with `pack_request`, and return its result."""
        method, arguments = pickle.loads(request)
        [result] = self.ask(method, *arguments)
        return result


def pack_request(method: Method, arguments: Sequence[Any]) -> bytes:
    """Pickle a call for `Learner.answer`. It may hold lambdas, and functions from the user's script or notebook."""
    try:
        return bytes(dumps((method, arguments)))
    except (pickle.PicklingError, TypeError) as error:
        raise ExoError(f"Your code cannot be sent to a process ({error}). Put it in a file, or use 1 thread.") from None


@contextmanager
def in_this_process(order: Order) -> Iterator[Learners]:
    """Yield a lone learner that runs in the calling thread."""
    learner = Learner()
    learner.begin(order, None)
    with learner.blas_limit:
        yield learner


@contextmanager
def in_processes(order: Order, size: int) -> Iterator[Learners]:
    """Yield a team of `size` learners, each in a new process on this machine. They are killed when the block ends."""
    with ExitStack() as stack:
        # A pool gives a call to whichever worker is free, so each learner has a pool of one.
        pools = [stack.enter_context(ProcessPool(1, prepare=partial(_become, rank, size))) for rank in range(size)]
        learners = _LearnersInProcesses(pools)
        with tempfile.TemporaryDirectory(prefix="exo-") as folder:
            learners.ask("begin", order, Path(folder, "meeting"))
        yield learners


class _LearnersInProcesses(NamedTuple):
    pools: list[ProcessPool]

    def ask(self, method: Method, *arguments: Any) -> list[Any]:
        request = pack_request(method, arguments)
        try:
            return gather(pool.submit(_answer, request) for pool in self.pools)
        except BrokenExecutor:
            raise LostLearnerError("Its process ended, perhaps for lack of memory.") from None


_learner_of_this_process: Learner
"""It is set only in a process that `in_processes` has started."""


def _become(rank: int, size: int) -> None:
    global _learner_of_this_process
    _learner_of_this_process = Learner(rank, size)


def _answer(request: bytes) -> Any:
    return _learner_of_this_process.answer(request)
