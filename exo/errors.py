"""The errors that a user can put right, and functions that word them alike wherever they arise."""

import difflib
import importlib
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import requires
from pathlib import Path
from types import ModuleType

MOST_NAMES_LISTED = 24
"""An error lists at most this many valid names, and counts the rest."""


class ExoError(ValueError):
    """Something that the user can put right. Commands print it as one message and exit with status 2."""


class LaterFormatError(ExoError):
    """A later version of exo wrote the file, so this one can neither read it nor safely write over it."""


class NotAWalkError(ExoError):
    """A motion that was to be a patient's own gait is no stride of forward walking."""


class LostLearnerError(ExoError):
    """One of the processes that share a training has died, or no longer answers."""


def unknown(kind: str, name: object, valid: Iterable[str]) -> ExoError:
    """Return the error for a name that does not exist. It offers the nearest valid names, or else lists them.

    Args:
        kind: What the name should have been of, such as "muscle".
        name: What the user gave.
        valid: The names that do exist.
    """
    names = list(valid)
    nearest = difflib.get_close_matches(str(name).lower(), names, n=4, cutoff=0.6)
    if nearest:
        return ExoError(f"Unknown {kind} {name!r}. Nearest: {', '.join(nearest)}.")
    listed = ", ".join(names[:MOST_NAMES_LISTED])
    if len(names) > MOST_NAMES_LISTED:
        listed += f" and {len(names) - MOST_NAMES_LISTED} more"
    return ExoError(f"Unknown {kind} {name!r}. Valid: {listed}.")


def check_range(name: str, value: object, low: float, high: float, unit: str = "") -> None:
    """Raise an `ExoError` unless `value` is a number from `low` to `high`. A boolean is not one, nor is NaN.

    The message calls the value `name`, and gives the range in `unit`.
    """
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        upper_limit = f"{high:g} {unit}".strip()
        raise ExoError(f"{name} is {value!r}, but must be a number from {low:g} to {upper_limit}.")


@contextmanager
def reworded(kinds: type[Exception] | tuple[type[Exception], ...], before: str, after: str = "") -> Iterator[None]:
    """Turn errors of these kinds in the block into an `ExoError` that reads "`before`: the error's reason`after`"."""
    try:
        yield
    except kinds as error:
        reason = getattr(error, "strerror", None) or error  # of an OSError, only the words, without number or path
        raise ExoError(f"{before}: {reason}{after}") from error


def import_extra(module: str, extra: str) -> ModuleType:
    """Import and return an optional dependency, or raise an `ExoError` with the pip command that installs it.

    Args:
        module: The name to import, such as "ray".
        extra: The extra of this package that brings it, such as "tune".
    """
    try:
        return importlib.import_module(module)
    except ImportError as error:
        command = _pip_command(extra)
        raise ExoError(f"This needs {module}, which did not load ({error}). Install it: {command}") from error


def _pip_command(extra: str) -> str:
    """Return the command that installs an extra: from the checkout if this is one, or else package by package.

    It never gives this project's own name, since pip would then look for that on the index.
    """
    checkout = Path(__file__).parents[1]
    if (checkout / "setup.cfg").is_file():
        return shlex.join(["pip", "install", "-e", f"{checkout}[{extra}]"])
    packages = []
    for requirement in requires("benjasim") or ():
        package, _, condition = requirement.partition(";")  # such as: onnx; extra == "onnx"
        if f'"{extra}"' in condition:
            packages.append(package)
    return shlex.join(["pip", "install", *packages])
