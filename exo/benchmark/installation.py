"""Run one of exo's commands in a new process, as a user does, and measure its time and its memory."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

from exo.errors import ExoError
from exo.files import PACKAGE

SAMPLING_INTERVAL_S = 1
"""How often a command's memory is read."""
QUOTED_CHARACTERS = 500
"""How much of the end of a failed command's standard error is shown."""


class Memory(NamedTuple):
    """The memory that a command's processes hold together at one moment."""

    time_s: float
    """The time since the command began."""
    resident_gb: float
    """The sum of their resident sizes. A page counts once for each of them that uses it, whoever else does."""
    proportional_gb: float
    """The same, with each shared page split among all the processes that use it, where the system can tell."""


@dataclass(frozen=True)
class Usage:
    """The time and the memory that one command took."""

    began: float
    """When it began, in seconds since 1970, as the times of files are."""
    seconds: float
    """How long it ran."""
    memory: list[Memory]
    """Its memory, about once a second."""

    @property
    def peak_gb(self) -> float:
        """The most memory that it held, with no page counted twice."""
        return max((moment.proportional_gb for moment in self.memory), default=0.0)


@dataclass(frozen=True)
class Installation:
    """A copy of exo whose commands can be run. By default it is the one that is running."""

    name: str = "this version"
    """What the results call it."""
    folder: Path = PACKAGE.parent
    """The folder that holds its package `exo`. Its commands run there."""
    kernel_cache: Path | None = None
    """The folder in which its commands keep their compiled kernels, if not the usual one."""

    def run(self, command: str, *arguments: object, stop_after_s: float | None = None) -> Usage:
        """Run a command to its end, with its output thrown away, and return what it took.

        Args:
            command: Its name, such as `train`.
            arguments: The words after that. Any path among them must be absolute.
            stop_after_s: If given, the command is asked to stop after this long, which then counts as no failure.
        """
        words = [sys.executable, "-m", f"exo.{command}", *map(str, arguments)]
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # or a new checkout would never be warm
        if self.kernel_cache:
            environment["NUMBA_CACHE_DIR"] = str(self.kernel_cache)
        memory = []
        was_stopped = False
        with tempfile.TemporaryFile("w+") as errors:
            began = time.time()
            process = psutil.Popen(words, cwd=self.folder, env=environment, stdout=subprocess.DEVNULL, stderr=errors)
            while _outlasts(process, SAMPLING_INTERVAL_S):
                memory.append(_memory_of(process, time.time() - began))
                if stop_after_s and time.time() - began > stop_after_s:
                    process.send_signal(signal.SIGTERM)
                    was_stopped = True
                    break
            status = process.wait()
            if status and not was_stopped:
                errors.seek(0)
                raise ExoError(f"exo.{command} of {self.name} failed: {errors.read().strip()[-QUOTED_CHARACTERS:]}")
        return Usage(began, time.time() - began, memory)


def _outlasts(process: psutil.Process, seconds: float) -> bool:
    """Wait for a process to end, for at most so long, and return whether it is still running."""
    _, still_running = psutil.wait_procs([process], timeout=seconds)
    return bool(still_running)


def _memory_of(process: psutil.Process, time_s: float) -> Memory:
    """Return the memory of a process and all its descendants. Any of them may end while it is being read."""
    resident_bytes = 0
    proportional_bytes = 0
    with contextlib.suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                sizes = member.memory_full_info()
                resident_bytes += sizes.rss
                proportional_bytes += getattr(sizes, "pss", sizes.rss)
    return Memory(time_s, resident_bytes / 1e9, proportional_bytes / 1e9)


@contextlib.contextmanager
def held_to_cores(cores: int) -> Iterator[None]:
    """Within this context, hold this process, and so any that it starts, to this many cores.

    Only some systems can do that, among them Linux.
    """
    if not hasattr(os, "sched_getaffinity"):
        yield
        return
    all_cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(all_cores)[:cores])
    try:
        yield
    finally:
        os.sched_setaffinity(0, all_cores)
