"""Lets several processes train the same networks together, as in DD-PPO (Wijmans et al. 2020).

Each process is called a learner. It simulates its own share of the bodies and finds gradients from their samples.
The learners, together a team, add those gradients up, so that all hold the same weights. They talk over sockets through
gloo, the CPU backend of `torch.distributed`.
"""

import os
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import numpy as np
import psutil
import torch
import torch.distributed as dist

from exo.errors import ExoError, LostLearnerError, reworded

TIMEOUT = timedelta(minutes=10)
"""After this long without an answer, a learner counts as lost."""


@dataclass(frozen=True)
class Team:
    """One learner's place in its team, and its means of exchanging numbers with the others.

    Every learner must call `add_up`, `table` and `merged` in the same order, since each call waits for all of them.
    They raise `LostLearnerError` if one cannot be reached. A team of one exchanges nothing.
    """

    rank: int = 0
    """This learner's number, from 0."""
    size: int = 1
    """How many learners there are."""

    @classmethod
    def joined(cls, rank: int, size: int, place: Path | tuple[str, int], host: str) -> "Team":
        """Wait for all the other learners, connect to them, and return this one's place in the team.

        Args:
            rank: This learner's number, from 0.
            size: How many learners there are.
            place: Where they find each other: a file that all can reach, or the (host, port) of `open_meeting`.
            host: The one IP address at which this learner listens.
        """
        on_one_machine = isinstance(place, Path)
        if on_one_machine or "GLOO_SOCKET_IFNAME" not in os.environ:  # a cluster may name its own interface
            os.environ["GLOO_SOCKET_IFNAME"] = _interface_name(host)
        # Under the usual scheduling, gloo's thread takes the core from the thread whose lock it needs, and an exchange
        # lasts three times as long.
        with suppress(AttributeError, OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        with _failures_as_lost_learner():
            store = dist.FileStore(str(place)) if isinstance(place, Path) else dist.TCPStore(*place, timeout=TIMEOUT)
            dist.init_process_group("gloo", store=store, rank=rank, world_size=size, timeout=TIMEOUT)
        return cls(rank, size)

    def share_of(self, count: int) -> int:
        """Return how many of `count` things are this learner's. The first learners take one each of any remainder."""
        share, remainder = divmod(count, self.size)
        return share + 1 if self.rank < remainder else share

    def own_stream(self, seed: tuple[int, ...]) -> tuple[int, ...]:
        """Return a seed for this learner alone. The first keeps `seed`, and so draws what a lone learner would."""
        return (*seed, self.rank) if self.rank else seed

    def owns(self, part: int) -> bool:
        """Return whether a numbered part of the work is this learner's. Parts are dealt to the learners in turn."""
        return part % self.size == self.rank

    def add_up(self, tensor: torch.Tensor) -> None:
        """Replace a tensor by the sum of every learner's. All get the same sum, to the last bit."""
        if self.size == 1:
            return
        total = tensor.cpu()
        # `dist.all_reduce` passes the sum round a ring, in 2 × size turns where this takes log2(size). With 2 to 8
        # learners it needs 1.4 times the CPU time for a gradient, and 2 to 3 times for a row of figures.
        with _failures_as_lost_learner():
            self._add_up_by_doubling(total)
        tensor.copy_(total)

    def table(self, row: Sequence[float]) -> np.ndarray:
        """Give this learner's row of numbers, and return every learner's, in an array of shape (learners, len(row))."""
        rows = np.zeros((self.size, len(row)))
        rows[self.rank] = row
        self.add_up(torch.from_numpy(rows))
        return rows

    def merged(self, statistics: dict[str, float], bodies: int) -> dict[str, float]:
        """Return the figures that one learner would have had, had it held all the bodies.

        Args:
            statistics: This learner's figures. One whose name ends in `_min` or `_max` is an extreme, an `int` is a
                count, and any other is a mean over the bodies.
            bodies: How many bodies this learner has, which weights its means.
        """
        body_counts, *columns = self.table([bodies, *statistics.values()]).T
        merged: dict[str, float] = {}
        for name, values in zip(statistics, columns, strict=True):
            if name.endswith("_min"):
                merged[name] = float(values.min())
            elif name.endswith("_max"):
                merged[name] = float(values.max())
            elif isinstance(statistics[name], int):
                merged[name] = int(values.sum())
            else:
                merged[name] = float(values @ (body_counts / body_counts.sum()))
        return merged

    def _add_up_by_doubling(self, total: torch.Tensor) -> None:
        """Sum in place by recursive doubling: pairs swap and add their tensors, then pairs of pairs, and so on.

        That needs a power of two of learners. Each learner beyond the largest such number hands its tensor to a
        stand-in among them, and gets the sum back.
        """
        rounds = self.size.bit_length() - 1
        swapping = 2**rounds
        if self.rank >= swapping:
            stand_in = self.rank - swapping
            dist.send(total, stand_in)
            dist.recv(total, stand_in)
            return

        received = torch.empty_like(total)
        extra_learner = self.rank + swapping
        if extra_learner < self.size:
            dist.recv(received, extra_learner)
            total += received
        for bit in range(rounds):
            partner = self.rank ^ (1 << bit)  # the learner whose rank differs in this bit alone
            for transfer in (dist.irecv(received, partner), dist.isend(total, partner)):
                assert transfer is not None
                transfer.wait()
            total += received
        if extra_learner < self.size:
            dist.send(total, extra_learner)


ALONE = Team()
"""The team of a learner that trains by itself."""


def open_meeting(host: str) -> dist.TCPStore:
    """Start the server through which learners that share no files find each other.

    It listens on a free port, its `port`, for as long as the caller keeps it. The socket is opened here because torch
    would listen on every interface, and not at `host` alone.
    """
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with reworded(OSError, f"The learners cannot meet at {host}"):
        listener = socket.create_server((host, 0), family=family)
    port = listener.getsockname()[1]
    return dist.TCPStore(host, port, is_master=True, wait_for_workers=False, master_listen_fd=listener.detach())


def _interface_name(host: str) -> str:
    """Return the name of the network interface that has this IP address, such as `lo`."""
    for name, addresses in psutil.net_if_addrs().items():
        for address in addresses:
            if address.family in (socket.AF_INET, socket.AF_INET6) and address.address == host:
                return name
    raise ExoError(f"The learners cannot meet: no network interface of this machine has the address {host}.")


@contextmanager
def _failures_as_lost_learner() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:  # gloo raises nothing more exact
        raise LostLearnerError(f"It could not be reached ({error}).") from error
