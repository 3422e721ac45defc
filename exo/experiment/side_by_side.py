"""Run stages at once, each in a process of its own. `python -m` on this module is such a process."""

import json
import os
import queue
import signal
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from exo.errors import ExoError
from exo.files import PACKAGE

MESSAGE = "exo "
"""Starts a line meant for the parent. A user's controller may print others."""


class Job(NamedTuple):
    run: Path
    stage: str
    seed: int
    watched: bool


def train_side_by_side(
    jobs: Sequence[Job], at_once: int, threads: int, stopping: Callable[[], bool], advice: str
) -> Iterator[dict[str, Any]]:
    """Yields the fields of each `Progress`. `advice` is what to tell the user if a process dies."""
    lines: queue.SimpleQueue[tuple[Job, str | None]] = queue.SimpleQueue()
    waiting, errors = list(jobs), list[str]()
    children: dict[Job, subprocess.Popen[str]] = {}

    def relay(job: Job, child: subprocess.Popen[str]) -> None:
        for line in child.stdout or ():
            lines.put((job, line))
        lines.put((job, None))

    def ask_to_stop() -> None:
        waiting.clear()
        for child in children.values():
            child.terminate()

    try:
        while True:
            if stopping() or errors:
                ask_to_stop()
            while waiting and len(children) < at_once:
                job = waiting.pop(0)
                children[job] = _start(job, threads)
                threading.Thread(target=relay, args=[job, children[job]], daemon=True).start()
            if not children:
                break
            job, line = lines.get()
            if line is None:
                if (status := _wait(children.pop(job))) and not stopping():
                    errors.append(f"The process that trained {job.stage} ended with status {status}. {advice}")
            elif not line.startswith(MESSAGE):
                print(line, end="")
            elif "error" in (message := json.loads(line.removeprefix(MESSAGE))):
                errors.append(message["error"])
            elif "warning" in message:
                warnings.warn(message["warning"], stacklevel=1)
            else:
                yield message
    finally:
        ask_to_stop()
        for child in children.values():
            _wait(child)
    if errors:
        raise ExoError(errors[0])


def _start(job: Job, threads: int) -> subprocess.Popen[str]:
    search_path = os.pathsep.join([str(PACKAGE.parent), *filter(None, [os.environ.get("PYTHONPATH")])])
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, str(job.run), job.stage, str(threads), str(int(job.watched))],
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=os.environ | {"PYTHONPATH": search_path},
    )  # fmt: skip


def _wait(child: subprocess.Popen[str]) -> int:
    with child:  # its input closes only afterwards, or it would take its parent for dead
        return child.wait()


def _serve(run: str, stage: str, threads: str, watched: str) -> None:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())

    def die_with_parent() -> None:
        os.read(0, 1)
        os._exit(1)  # without saving: the run's lock is gone, so the folder may be someone else's by now

    def tell(message: dict[str, Any]) -> None:
        print(MESSAGE + json.dumps(message), flush=True)

    warnings.showwarning = lambda message, *_, **__: tell({"warning": str(message)})  # the parent keeps the run's notes
    threading.Thread(target=die_with_parent, daemon=True).start()
    from exo.experiment.stage import train_stage

    try:
        for progress in train_stage(Path(run), stage, int(threads), watched == "1", stop.is_set):
            tell(vars(progress))
    except ExoError as error:
        tell({"error": str(error)})


if __name__ == "__main__":
    _serve(*sys.argv[1:])
