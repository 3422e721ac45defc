"""The one error that users meet, and the checks that word it."""

import difflib
import importlib
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import requires
from pathlib import Path
from types import ModuleType


class ExoError(ValueError):
    """Something that the user can put right. Commands print it as one message and exit with status 2."""


class LaterFormatError(ExoError):
    """A later version wrote the file, so it must be left alone."""


class LostLearnerError(ExoError):
    """One of the processes that share a training has died, or no longer answers."""


def unknown(kind: str, name: object, valid: Iterable[str]) -> ExoError:
    """The error for a name that does not exist, offering the nearest ones, or all when they are few."""
    names = list(valid)
    nearest = difflib.get_close_matches(str(name).lower(), names, n=4, cutoff=0.6)
    if nearest:
        return ExoError(f"Unknown {kind} {name!r}. Nearest: {', '.join(nearest)}.")
    shown = ", ".join(names[:24]) + (f" and {len(names) - 24} more" if len(names) > 24 else "")
    return ExoError(f"Unknown {kind} {name!r}. Valid: {shown}.")


def check_range(name: str, value: object, low: float, high: float, unit: str = "") -> None:
    """Refuse anything but a number from `low` to `high`. NaN is in no range."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise ExoError(f"{name} is {value!r}, but must be a number from {low:g} to {f'{high:g} {unit}'.strip()}.")


@contextmanager
def reworded(kinds: type[Exception] | tuple[type[Exception], ...], before: str, after: str = "") -> Iterator[None]:
    """Such an error becomes an `ExoError`, with its reason between these words."""
    try:
        yield
    except kinds as error:
        raise ExoError(f"{before}: {getattr(error, 'strerror', None) or error}{after}") from error


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ExoError(f"This needs {module}, which did not load ({error}). Install it: {_pip_line(extra)}") from error


def _pip_line(extra: str) -> str:
    """It names the checkout, or else the extra's own packages. By this project's name, pip would ask the index."""
    checkout = Path(__file__).parents[1]
    if (checkout / "setup.cfg").is_file():
        return shlex.join(["pip", "install", "-e", f"{checkout}[{extra}]"])
    needs = (need.partition(";") for need in requires("benjasim") or ())
    return shlex.join(["pip", "install", *(package for package, _, marker in needs if f'"{extra}"' in marker)])
