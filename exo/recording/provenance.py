"""What a run was made with, and what its user was told on the way: `provenance.json`."""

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


def read_provenance(folder: Path) -> dict[str, Any]:
    """`software` has an entry for each installation that worked on the run. Both lists are empty if none was kept."""
    path = Layout(folder).provenance
    return {"format": FORMAT, "software": [], "notes": []} | (read_json(path, FORMAT) if path.is_file() else {})


def add_provenance(folder: Path, notes: Iterable[str] = ()) -> None:
    """Add this installation and these notes, unless they are there already."""
    stored = read_provenance(folder)
    stored["software"] += [software()] * (software() not in stored["software"])
    write_json(Layout(folder).provenance, stored | {"notes": list(dict.fromkeys([*stored["notes"], *notes]))})


@contextmanager
def noting() -> Iterator[list[str]]:
    """Yield a list that gathers the block's warnings, which are still shown as they come."""
    noted, show = list[str](), warnings.showwarning

    def note(message: Warning | str, category: type[Warning], *place: Any) -> None:
        if issubclass(category, UserWarning | RuntimeWarning):
            noted.append(f"Warning: {message}")
        show(message, category, *place)

    with warnings.catch_warnings():  # it also forgets which were shown before, so that each run hears its own
        warnings.showwarning = note  # type: ignore[assignment]
        yield noted


@cache
def software() -> dict[str, Any]:
    packages = {each.name.lower(): each.version for each in reversed(list(distributions())) if each.name}
    return {
        "exo": __version__,
        "commit": _commit(),
        "python": platform.python_version(),
        "platform": platform.platform(),
        "packages": dict(sorted(packages.items())),
    }


def _commit() -> str | None:
    """Of a checkout, ending in -dirty if it has changes; or the one that `setup.py` stamped on the package."""
    if (PACKAGE.parent / ".git").exists():
        describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        try:
            return subprocess.run(describe, cwd=PACKAGE, capture_output=True, text=True, check=True).stdout.strip()
        except (OSError, subprocess.CalledProcessError):
            return None
    stamp = PACKAGE / "commit.txt"
    return stamp.read_text().strip() or None if stamp.is_file() else None
