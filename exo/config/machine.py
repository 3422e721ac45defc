"""The cores and machines that a study or a search may use. None of this changes a result."""

import os
import re
from dataclasses import dataclass

from exo.config.settings import Settings, number
from exo.errors import ExoError

MOST_USUAL_CORES = 8


@dataclass(frozen=True)
class MachineConfig(Settings):
    """Where many trainings run."""

    section = "."

    threads: int = number(0, 0, 1024)
    """Cores to use; 0 is all of them up to 8, or one a training with --workers."""
    workers: int = number(0, 0, 4096)
    """Run this many trainings at once, with Ray."""
    ray_address: str = ""
    """HOST:PORT of a Ray cluster, or auto. Every node must see --out at the same path."""

    @property
    def cores(self) -> int:
        """The number of cores to use."""
        return self.threads or usual_cores()

    def check(self) -> None:
        check_ray_address(self.ray_address)
        if self.ray_address and not self.workers:
            raise ExoError(f"ray_address is {self.ray_address!r}, but it goes with --workers N.")


def usual_cores() -> int:
    """Return the number of cores that this process may run on, up to `MOST_USUAL_CORES`."""
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(available, MOST_USUAL_CORES)


def check_ray_address(address: str) -> None:
    """Raise an `ExoError` unless the address is empty, "auto" or HOST:PORT."""
    host_and_port = re.fullmatch(r"[\w.:\[\]-]+:([0-9]{1,5})", address)
    if address not in ("", "auto") and not (host_and_port and int(host_and_port[1]) < 2**16):
        raise ExoError(f"ray_address is {address!r}, but must be HOST:PORT or auto.")
