"""A run's `provenance.json`: the software that made the run, and the notes and warnings that its user was given."""

import platform
import subprocess
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from exo import __version__
from exo.files import PACKAGE, read_json, write_json
from exo.recording.layout import Layout

FORMAT = 1
"""The version of the format that is written, and the newest that can be read."""


def read_provenance(folder: Path) -> dict[str, Any]:
    """Return the provenance of the run in this folder.

    Returns:
        Under `software`, a description of each installation that has worked on the run, and under `notes`, what its
        user was told. Both lists are empty if the file is not there.
    """
    provenance = {"format": FORMAT, "software": [], "notes": []}
    path = Layout(folder).provenance
    if path.is_file():
        provenance |= read_json(path, FORMAT)
    return provenance


def add_provenance(folder: Path, notes: Iterable[str] = ()) -> None:
    """Add this installation and these notes to a run's provenance, unless they are there already."""
    provenance = read_provenance(folder)
    if software() not in provenance["software"]:
        provenance["software"].append(software())
    provenance["notes"] = list(dict.fromkeys([*provenance["notes"], *notes]))
    write_json(Layout(folder).provenance, provenance)


@contextmanager
def noting() -> Iterator[list[str]]:
    """Yield a list that gathers the block's warnings as notes for `add_provenance`. They are still shown as they come.

    Warnings that are meant for programmers, such as those of deprecation, are not gathered.
    """
    notes: list[str] = []
    show = warnings.showwarning

    def note_and_show(message: Warning | str, category: type[Warning], *place: Any) -> None:
        if issubclass(category, UserWarning | RuntimeWarning):
            notes.append(f"Warning: {message}")
        show(message, category, *place)

    # This also makes Python forget which warnings it has shown, so a second run in one process gets them too.
    with warnings.catch_warnings():
        warnings.showwarning = note_and_show  # type: ignore[assignment]
        yield notes


@cache
def software() -> dict[str, Any]:
    """Return a description of this installation: exo's version and commit, Python, the platform and every package."""
    packages: dict[str, str] = {}
    for package in distributions():
        metadata = package.metadata  # it is read again each time that it is asked for
        if name := metadata["Name"]:
            packages.setdefault(name.lower(), metadata["Version"])  # of two copies, Python imports the first
    return {
        "exo": __version__,
        "commit": _commit(),
        "python": platform.python_version(),
        "platform": platform.platform(),
        "packages": dict(sorted(packages.items())),
    }


def _commit() -> str | None:
    """Return the git commit of this copy of exo, or None if it is not known.

    A checkout's ends in -dirty if it has changes. An installed package has the one that `setup.py` stamped on it.
    """
    if (PACKAGE.parent / ".git").exists():
        describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        try:
            return subprocess.run(describe, cwd=PACKAGE, capture_output=True, text=True, check=True).stdout.strip()
        except (OSError, subprocess.CalledProcessError):
            return None
    stamp = PACKAGE / "commit.txt"
    if not stamp.is_file():
        return None
    return stamp.read_text().strip() or None
