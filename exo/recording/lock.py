"""Choose a folder to write a run in, and keep other processes out of it.

Nothing of the user's is ever overwritten, so a new run needs a free folder. A folder is free if it is missing or empty,
or if it holds only what a command left that was stopped before it had made the folder ready. `exo.journal` tells which
files those are.
"""

import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from exo.errors import ExoError
from exo.files import SCRATCH_PREFIX
from exo.journal import is_noted, journalled
from exo.recording.layout import Layout
from exo.recording.manifest import command_to_resume


def new_folder(out: str | Path, model: str) -> Path:
    """Return a free folder for a new run, without making it.

    Args:
        out: The folder that the user asked for, which is refused unless it is free. It may be an empty string.
        model: With no `out`, the folder is runs/MODEL, or the first of runs/MODEL-2, runs/MODEL-3... that is free.
    """
    if out:
        folder = Path(out).expanduser()
        _check_free(folder)
        return folder
    name = re.sub(r"[^\w-]+", "_", model)
    folder = Path("runs", name)
    numbers = itertools.count(2)
    while folder.exists() and not _is_abandoned(folder):
        folder = Path("runs", f"{name}-{next(numbers)}")
    return folder


@contextmanager
def claimed(folder: Path, new: bool = False) -> Iterator[None]:
    """Make a folder if need be, and hold its lock for the block. The system frees the lock if this process dies.

    Args:
        folder: The folder. It is refused if another process holds its lock.
        new: Whether the block fills it from nothing. It must then be free, and is emptied first. It stays free to the
            next command until the block has ended without an error.
    """
    paths = Layout(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(paths.lock, timeout=0).acquire()
    except filelock.Timeout:
        raise ExoError(f"Another process is writing {folder}. Wait for it, or choose another folder.") from None
    except OSError as error:
        raise ExoError(f"Cannot write in {folder}: {error.strerror}.") from error
    with lock:
        if not new:
            yield
            return
        _check_free(folder)
        if paths.journal.is_file():
            _clear(paths)
        with journalled(paths.journal):
            yield


def _check_free(folder: Path) -> None:
    """Refuse a folder that is not free, and say what the user can do about it."""
    paths = Layout(folder)
    if paths.checkpoints.is_dir() and paths.config.is_file():
        resume = command_to_resume(folder)
        raise ExoError(f"{folder} already holds a run. Choose another --out, or go on with it: {resume}")
    if paths.search.is_file():
        resume = command_to_resume(folder, command="exo.tune")
        raise ExoError(f"{folder} already holds a search. Choose another --out, or go on with it: {resume}")
    if not folder.exists():
        return
    users_file = next((path for path in folder.rglob("*") if not _is_left_over(paths, path)), None)
    if users_file and paths.journal.is_file():
        raise ExoError(
            f"{folder} was left unfinished, but {users_file} is not as exo wrote it, and nothing is overwritten. "
            "Move that to start again, or choose another --out."
        )
    if users_file or not folder.is_dir():
        raise ExoError(f"{folder} is not an empty folder, and nothing is overwritten. Choose another --out.")


def _is_left_over(paths: Layout, path: Path) -> bool:
    """Return whether a file or a folder inside a run's folder is only what a command that was stopped there left."""
    if path.is_symlink():
        return False
    if path in (paths.lock, paths.journal):
        return True
    if path.is_file() and path.name.startswith(SCRATCH_PREFIX):
        return True
    return paths.journal.is_file() and (path.is_dir() or is_noted(paths.journal, path))


def _clear(paths: Layout) -> None:
    """Delete what was left over, each folder after its files. The journal stays, in case this is stopped too."""
    for path in sorted(paths.folder.rglob("*"), reverse=True):
        if path.is_dir():
            path.rmdir()
        elif path not in (paths.lock, paths.journal):
            path.unlink()


def _is_abandoned(folder: Path) -> bool:
    """Return whether a folder is free, and no process is at work in it."""
    try:
        _check_free(folder)
        with claimed(folder):
            return True
    except (ExoError, FileNotFoundError):  # a file may vanish as it is looked at, if a process there renames it
        return False
