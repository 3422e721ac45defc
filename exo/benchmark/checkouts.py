"""Run a whole command as a user does, from this installation or from an earlier one, and measure it."""

import contextlib
import io
import os
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from exo.errors import ExoError
from exo.files import PACKAGE

RELEASE = "468cf56"
BRIEFLY = ("--evaluation.episodes", "2", "--evaluation.seconds", "0.1")


@dataclass(frozen=True)
class Usage:
    began: float
    """By the clock that dates files."""
    seconds: float
    peak: float
    """Gigabytes of all its processes. Shared pages count once, where the system can tell."""
    resident: list[tuple[float, float]]
    """Seconds in, and the sum of their resident gigabytes, which no other program that shares a library can move."""


@dataclass(frozen=True)
class Checkout:
    name: str = "this version"
    folder: Path = PACKAGE.parent

    def run(self, command: str, *arguments: object, cores: int = 0, stop_after: float | None = None) -> Usage:
        """`cores` holds it to that many, where the system can. Paths must be absolute."""
        words, sizes = (
            [sys.executable, "-m", f"exo.{command}", *map(str, arguments)],
            list[tuple[float, float, float]](),
        )
        with tempfile.TemporaryFile("w+") as errors, _on_cores(cores):
            began, stopped = time.time(), False
            process = psutil.Popen(words, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=errors)
            while psutil.wait_procs([process], timeout=1)[1]:  # those still alive
                sizes.append((time.time() - began, *_gigabytes(process)))
                if stop_after and time.time() - began > stop_after:
                    process.send_signal(signal.SIGTERM)
                    stopped = bool(psutil.wait_procs([process]))
            if process.wait() and not stopped:
                errors.seek(0)
                raise ExoError(f"exo.{command} of {self.name} failed: {errors.read().strip()[-500:]}")
        peak = max((shared for *_, shared in sizes), default=0.0)
        return Usage(began, time.time() - began, peak, [(at, resident) for at, resident, _ in sizes])

    def warm_up(self) -> None:
        """So that no figure holds the compiling of the kernels."""
        with tempfile.TemporaryDirectory() as folder:
            self.run("train", "--model", "crippled_knee", "--samples", 4096, *BRIEFLY, "--out", Path(folder, "run"))


def checkout_of(against: str, scratch: Path) -> Checkout:
    """A folder, or a commit of this repository."""
    if ((folder := Path(against).expanduser().absolute()) / "exo" / "train.py").is_file():
        return Checkout(folder.name, folder)
    try:
        command = ["git", "archive", "--end-of-options", against]
        archive = subprocess.run(command, cwd=PACKAGE.parent, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        valid = "a folder that holds a checkout of exo, or a commit of the repository that this exo is installed from"
        raise ExoError(f"against is {against!r}, but must be {valid}.") from None
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder := scratch / "checkout", filter="data")
    return Checkout(against, folder)


def _gigabytes(process: psutil.Process) -> tuple[float, float]:
    """Resident, and with each shared page split among those who use it."""
    resident = shared = 0
    with contextlib.suppress(psutil.Error):
        for each in (process, *process.children(recursive=True)):
            with contextlib.suppress(psutil.Error):  # it has just ended
                usage = each.memory_full_info()
                resident, shared = resident + usage.rss, shared + getattr(usage, "pss", usage.rss)
    return resident / 1e9, shared / 1e9


@contextlib.contextmanager
def _on_cores(cores: int) -> Iterator[None]:
    if not (cores and hasattr(os, "sched_getaffinity")):
        yield
        return
    os.sched_setaffinity(0, sorted(usual := os.sched_getaffinity(0))[:cores])
    try:
        yield
    finally:
        os.sched_setaffinity(0, usual)
