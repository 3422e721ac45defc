"""Choosing a folder to write in, and keeping other processes out of it."""

import itertools
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from exo.errors import ExoError
from exo.recording.layout import Layout


def new_folder(out: str | Path, model: str) -> Path:
    """`out`, if it is free. Unset, it is runs/MODEL, with a number added if that is taken."""
    if out:
        _check_free(folder := Path(out).expanduser())
        return folder
    name = re.sub(r"[^\w-]+", "_", model)
    names = (Path("runs") / (f"{name}-{number}" if number > 1 else name) for number in itertools.count(1))
    return next(path for path in names if not path.exists())


@contextmanager
def claimed(folder: Path, new: bool = False) -> Iterator[None]:
    """The system frees the lock when its process dies, however that happens."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        held = filelock.FileLock(Layout(folder).lock, timeout=0).acquire()
    except filelock.Timeout:
        raise ExoError(f"Another process is writing {folder}. Wait for it, or choose another folder.") from None
    except OSError as error:
        raise ExoError(f"Cannot write in {folder}: {error.strerror}.") from error
    with held:
        if new:
            _check_free(folder)
        yield


def _check_free(folder: Path) -> None:
    if (paths := Layout(folder)).checkpoints.is_dir() and paths.config.is_file():
        resume = shlex.join(["python", "-m", "exo.train", "--resume", str(folder)])
        raise ExoError(f"{folder} already holds a run. Choose another --out, or go on with it: {resume}")
    if folder.exists() and (not folder.is_dir() or any(path != paths.lock for path in folder.iterdir())):
        raise ExoError(f"{folder} is not an empty folder, and nothing is overwritten. Choose another --out.")
