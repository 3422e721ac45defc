"""A journal of the files that a command has written in a new folder.

If the command is killed before the folder is ready, the journal stays behind. The next command can then tell the
files that it may delete from any that the user has added or edited since. A file is known by its path, its size and
the time at which it was last changed.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_open_journals: list[Path] = []
"""The absolute path of each journal that this process is keeping."""


@contextmanager
def journalled(journal: Path) -> Iterator[None]:
    """Keep a journal, in this file, of what the block writes under the same folder through `exo.files`.

    The journal is deleted if the block ends without an error.
    """
    journal.touch()
    journal = journal.absolute()
    _open_journals.append(journal)
    try:
        yield
    finally:
        _open_journals.remove(journal)
    journal.unlink()


def note(scratch: Path, path: Path) -> None:
    """Note that the finished file `scratch` is about to be renamed to `path`, if that is in a journal's folder."""
    path = path.absolute()
    for journal in _open_journals:
        if path.is_relative_to(journal.parent):
            with journal.open("a", encoding="utf-8") as file:
                file.write(_entry(path.relative_to(journal.parent), scratch) + "\n")


def is_noted(journal: Path, path: Path) -> bool:
    """Return whether a file in the journal's folder is just as the command that kept the journal left it."""
    entries = journal.read_text("utf-8", "replace").splitlines()
    return _entry(path.relative_to(journal.parent), path) in entries


def _entry(relative_path: Path, file: Path) -> str:
    """Return the journal's line for `file`, which lies or is about to lie at `relative_path` in the folder."""
    status = file.lstat()
    return f"{status.st_size} {status.st_mtime_ns} {relative_path.as_posix()}"
