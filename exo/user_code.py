"""Load a user's own reward terms, controllers and policies, but only those that the user has named.

A setting names such code as `FILE.py:NAME`, or as `python:NAME#TAG` if it is an object that was handed in from Python.
A run's folder stores these names, and a folder may come from a stranger. So a name that was merely read from a file is
never run. A name that the user gave, on the command line or in a call, is held as a `Code`, and only that is loaded.
"""

import re
import secrets
import shlex
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from exo.errors import ExoError, unknown
from exo.files import PACKAGE, read_text

NAMED: dict[str, "Code"] = {}
"""All the code that the user has named in this process, by its name."""


class Code(str):
    """The name of code that the user has allowed to run.

    It is a string, so that it can stand in any setting. Written to a file it becomes plain text, and so loses the
    permission. Pickled and sent to another of exo's processes, it keeps it.
    """

    value: Any
    """The object itself for `python:NAME#TAG`, and None for `FILE.py:NAME`."""

    def __new__(cls, name: str, value: Any = None) -> "Code":
        """Allow this code to run, and remember it in `NAMED`."""
        code = super().__new__(cls, name)
        code.value = value
        NAMED[name] = code
        return code

    def __reduce__(self) -> tuple:
        return Code, (str(self), self.value)

    def __deepcopy__(self, _: object) -> "Code":
        return self  # a copy of the settings must still hold the user's very object


def as_setting(value: Any) -> Any:
    """Return what a setting should hold for a value that may be code.

    A callable becomes a `Code` called `python:NAME#TAG`, whose random tag keeps another object of the same name from
    standing in for it. A string that the user has named before becomes that `Code`. Anything else is left as it is.
    """
    if callable(value):
        for code in NAMED.values():
            if code.value is value:
                return code
        name = getattr(value, "name", None) or getattr(value, "__name__", type(value).__name__)
        identifier = re.sub(r"\W", "", str(name))
        return Code(f"python:{identifier}#{secrets.token_hex(4)}", value)
    if type(value) is str:
        return NAMED.get(value, value)
    return value


def is_code(name: str) -> bool:
    """Return whether a setting's text names Python code: `python:...`, `FILE.py` or `FILE.py:NAME`."""
    return bool(re.search(r"^python:|\.py(:[^:]*)?$", name, re.IGNORECASE))


def short_name(name: str) -> str:
    """Return the NAME of `FILE.py:NAME` or `python:NAME#TAG`, which outlasts a moved file or a remade object."""
    return name.rpartition(":")[2].partition("#")[0]


def permit(name: str, setting: str) -> str:
    """Allow code that the user has named to run. Never call this on a name that was read from a file.

    Args:
        name: `FILE.py:NAME`, or a `Code`.
        setting: The setting that holds the name, for the message of an error.

    Returns:
        The name as a `Code`, with the file's absolute path.
    """
    path, _, member = name.rpartition(":")
    if isinstance(name, Code) or path == "python":
        check_named([name], setting)  # the name of an object is no use without the object
        return name
    if not path.lower().endswith(".py"):
        raise ExoError(f"{setting} has {name!r}, but must name the class or function too, as in FILE.py:NAME.")
    return Code(f"{Path(path).expanduser().absolute()}:{member}")


def check_named(names: Iterable[str], setting: str, source: object = "The settings file", more: str = "") -> None:
    """Refuse code that the user has not named, with a message that gives the flag that would name it.

    Args:
        names: Names of code.
        setting: The setting that holds them, which is also the flag.
        source: What the message says that the names came from.
        more: Any further flags to end the message with, after a leading space.
    """
    unnamed = [name for name in names if not isinstance(name, Code)]
    if unnamed:
        arguments = shlex.join(_as_argument(name) for name in unnamed)
        raise ExoError(
            f"{source} has {' and '.join(unnamed)} as {setting}, which is code, and exo runs no code that only a file "
            f"names. If you trust it, name it yourself: --{setting} {arguments}{more}"
        )


def naming_flags(settings: Mapping[str, Any]) -> list[str]:
    """Return the flags that name a run's own controller and terms again, as every command that opens the run needs.

    Args:
        settings: The tables of the run's `config.toml`.
    """
    flags = []
    controller = settings.get("controller", "")
    if is_code(controller):
        flags += ["--controller", _as_argument(controller)]
    terms = settings.get("terms")
    if terms:
        flags += ["--terms", *map(_as_argument, terms)]
    return flags


def load_code(name: str, setting: str) -> Any:
    """Return the class, function or object that a `Code` names, running its file if need be.

    Any other name is refused, with a message that says that it is in this `setting`.
    """
    check_named([name], setting)
    value = getattr(name, "value", None)
    if value is not None:
        return value
    path, _, member = name.rpartition(":")
    members = vars(_execute(path, read_text(Path(path))))
    if member not in members:
        callables = [key for key in members if callable(members[key])]
        raise unknown(f"name in {path}:", member, callables)
    return members[member]


@contextmanager
def blaming(what: str) -> Iterator[None]:
    """Turn any error in a block that calls the user's code into one `ExoError`, which gives their file and line.

    Args:
        what: The subject of the message, which goes on "failed in FILE, line N."
    """
    try:
        yield
    except Exception as error:
        reason = str(error) if isinstance(error, ExoError) else f"{type(error).__name__}: {error}"
        raise ExoError(f"{what} failed{_place_in_users_file(error)}. {reason}") from error


def _place_in_users_file(error: Exception) -> str:
    """Return " in FILE, line N" for the deepest call in the user's file, or nothing if the error never left exo.

    The user's file is the first in the traceback that is not exo's. Any later ones are libraries that it called.
    """
    frames = traceback.extract_tb(error.__traceback__)
    outside = [frame for frame in frames if not Path(frame.filename).is_relative_to(PACKAGE)]
    if not outside:
        return ""
    users_file = outside[0].filename
    lines = [frame.lineno for frame in outside if frame.filename == users_file]
    return f" in {users_file}, line {lines[-1]}"


def _as_argument(name: str) -> str:
    """Return a name as a command line gives it. An object from Python has no file, so the user must put it in one."""
    return f"FILE.py:{short_name(name)}" if name.startswith("python:") else name


@cache
def _execute(path: str, source: str) -> ModuleType:
    """Run a user's file as a module, once for each version of its text. Like a script, it can import its neighbours."""
    module = ModuleType(f"exo_user_code_{abs(hash((path, source)))}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    folder = str(Path(path).parent)
    if folder not in sys.path:
        sys.path.append(folder)
    with blaming(f"Loading {path}"):
        exec(compile(source, path, "exec"), vars(module))
    return module
