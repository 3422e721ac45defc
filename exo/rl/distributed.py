"""The learners that share one training, as in DD-PPO (Wijmans et al. 2020). Each has its own bodies and gradients."""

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

PATIENCE = timedelta(minutes=10)
"""After this long without an answer, a learner counts as lost."""


@dataclass(frozen=True)
class Team:
    """Every learner must make the same calls in the same order. A team of one exchanges nothing."""

    rank: int = 0
    size: int = 1

    @classmethod
    def joined(cls, rank: int, size: int, place: Path | tuple[str, int], host: str) -> "Team":
        """Meet the others through a file, or at the address of `open_meeting`. This one listens at `host` alone."""
        if isinstance(place, Path) or "GLOO_SOCKET_IFNAME" not in os.environ:  # a cluster may name its own
            os.environ["GLOO_SOCKET_IFNAME"] = _interface(host)
        # Otherwise gloo's thread takes the core from the one whose lock it needs: an exchange is three times as long.
        with suppress(AttributeError, OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        with _exchanging():
            store = dist.FileStore(str(place)) if isinstance(place, Path) else dist.TCPStore(*place, timeout=PATIENCE)
            dist.init_process_group("gloo", store=store, rank=rank, world_size=size, timeout=PATIENCE)
        return cls(rank, size)

    def share_of(self, count: int) -> int:
        return count // self.size + (self.rank < count % self.size)

    def own_stream(self, seed: tuple[int, ...]) -> tuple[int, ...]:
        """The first learner draws what a lone one would."""
        return (*seed, self.rank) if self.rank else seed

    def owns(self, part: int) -> bool:
        return part % self.size == self.rank

    def add_up(self, tensor: torch.Tensor) -> None:
        """In place, and to the last bit the same for all.

        It is by recursive doubling, in log2(size) swaps. Gloo's own all-reduce is a ring, which takes 2 × size turns.
        """
        if self.size == 1:
            return
        own, paired = tensor.cpu(), 1 << (self.size.bit_length() - 1)
        other, twin = torch.empty_like(own), self.rank ^ paired  # those past a power of two work through a twin
        with _exchanging():
            if self.rank >= paired:
                dist.send(own, twin)
                dist.recv(own, twin)
            else:
                if twin < self.size:
                    dist.recv(other, twin)
                    own += other
                for partner in (self.rank ^ (1 << bit) for bit in range(paired.bit_length() - 1)):
                    for work in (dist.irecv(other, partner), dist.isend(own, partner)):
                        assert work
                        work.wait()
                    own += other
                if twin < self.size:
                    dist.send(own, twin)
        tensor.copy_(own)

    def table(self, row: Sequence[float]) -> np.ndarray:
        """Everyone's row."""
        rows = np.zeros((self.size, len(row)))
        rows[self.rank] = row
        self.add_up(torch.from_numpy(rows))
        return rows

    def merged(self, statistics: dict[str, float], bodies: int) -> dict[str, float]:
        """As if one learner had held all the bodies. Whole numbers are counts."""
        shares, *columns = self.table([bodies, *statistics.values()]).T
        merged: dict[str, float] = {}
        for (name, own), values in zip(statistics.items(), columns, strict=True):
            if name.endswith(("_min", "_max")):
                merged[name] = float(values.min() if name.endswith("_min") else values.max())
            else:
                merged[name] = int(values.sum()) if isinstance(own, int) else float(values @ (shares / shares.sum()))
        return merged


ALONE = Team()


def open_meeting(host: str) -> dist.TCPStore:
    """For learners that share no files. Left to itself, the store would listen on every interface."""
    with reworded(OSError, f"The learners cannot meet at {host}"):
        listener = socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    port = listener.getsockname()[1]
    return dist.TCPStore(host, port, is_master=True, wait_for_workers=False, master_listen_fd=listener.detach())


def _interface(host: str) -> str:
    for name, addresses in psutil.net_if_addrs().items():
        if any(each.address == host for each in addresses if each.family in (socket.AF_INET, socket.AF_INET6)):
            return name
    raise ExoError(f"The learners cannot meet: no network interface of this machine has the address {host}.")


@contextmanager
def _exchanging() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:  # gloo raises nothing more exact
        raise LostLearnerError(f"It could not be reached ({error}).") from error
