"""What every command shares: flags, parsing into a typed dataclass, and errors as one message with exit status 2."""

import contextlib
import functools
import io
import re
import sys
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args, get_type_hints

import tyro

from exo.config import ExoConfig, TaskConfig
from exo.config.layers import defaults_to_show
from exo.config.settings import flattened
from exo.errors import ExoError
from exo.parallel import collect_seldom

Arguments = TypeVar("Arguments")
Unprefixed = Annotated[Arguments, tyro.conf.arg(name="")]
"""A group of settings whose flags do not begin with its name."""


@dataclass(frozen=True, kw_only=True)
class TrainedArguments:
    run: tyro.conf.Positional[str | None] = None
    """A trained run's folder."""
    model: str | None = None
    """In place of a run: a preset's name or a model file."""
    model_changes: tuple[str, ...] = ()
    """KEY=VALUE changes to any key of that model's file, such as load.foot=2 or wears=afo_l."""
    f0: tuple[str, ...] = ()
    """NAME=FRACTION of strength, on top of the model's own."""
    controller: str = ""
    """What commands the device in the assisted condition: learned, zero, profile, spline, feedback, FILE.py:NAME,
    an .onnx file, a .toml from exo.optimise, or the exo agent of another run or preset. Unset, it is the run's own."""
    controller_parameters: tuple[str, ...] = ()
    """NAME=NUMBER changes to the controller's parameters, or a .toml of them from exo.optimise."""
    walker_policy: str = ""
    """A walker that was trained elsewhere, on exo/Walker-v1, or on exo/Imitate-v0 with --recipe imitate: an .onnx
    file, or a function as FILE.py:NAME."""
    terms: tuple[str, ...] = ()
    """Your own terms, each as FILE.py:NAME. Those of a run must be named again."""
    recipe: str | None = None
    """A shipped recipe's name, or a .toml file. With --model, walk takes the everyday body's bundled policies and
    imitate the rigid one's. Unset, it is the run's own, or walk unless the model names another."""
    reward: str | None = None
    """Takes the shipped recipe that has this reward: natural is that of walk, and default that of imitate."""
    threads: int = 0
    """Cores to use; 0 is all of them, up to 8. Unset, it is the run's own."""
    task: TaskConfig = field(default_factory=lambda: defaults_to_show().task)
    exo: ExoConfig = field(default_factory=lambda: defaults_to_show().exo)


@dataclass(frozen=True)
class EpisodeArguments:
    run: tyro.conf.Positional[Path]
    """A folder that train or evaluate wrote."""
    condition: str | None = None
    """Unset, it is assisted, or else the run's last condition."""
    episode: int | None = None
    """Unset, it is the first that did not fall."""


def parse(schema: type[Arguments], name: str, argv: Sequence[str], default: Any = tyro.MISSING_NONPROP) -> Arguments:
    """Parse a command's arguments. The dataclass's docstring is its help, and holds its examples."""
    words = _lists_joined(_spelt_out(argv), set(_list_flags(schema)))
    try:
        with contextlib.redirect_stderr(complaint := io.StringIO()):
            return tyro.cli(schema, prog=f"exo {name}", args=words, default=default)
    except SystemExit as stop:
        cause: BaseException | None = stop
        while cause and not isinstance(cause, ExoError):  # a setting's own refusal reads as every other does
            cause = cause.__context__
        sys.stderr.write("" if cause else complaint.getvalue())
        raise cause or stop from None


def command(body: Callable[[list[str]], None]) -> Callable[..., None]:
    """Make `body(argv)` a command's `main`."""

    @functools.wraps(body)
    def main(argv: Sequence[str] | None = None) -> None:
        warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
        if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack ° or →
            sys.stdout.reconfigure(errors="replace")
        collect_seldom()
        try:
            body(list(sys.argv[1:] if argv is None else argv))
        except (ExoError, OSError, MemoryError, RuntimeError) as error:
            print(f"error: {_worded(error)}", file=sys.stderr)
            sys.exit(2)
        except KeyboardInterrupt as stop:
            print(str(stop) or "Stopped.", file=sys.stderr)
            sys.exit(130)

    return main


def _worded(error: Exception) -> str:
    """What the machine refuses is the user's to put right. A fault of ours is raised again."""
    if isinstance(error, MemoryError) or re.search(
        "MemoryError|(can't|cannot|not) allocate", str(error), re.IGNORECASE
    ):
        return "There is too little memory. Close other programs, or ask for fewer bodies, episodes or --threads."
    if isinstance(error, OSError):
        return f"{f'Cannot use {error.filename}: ' * bool(error.filename)}{error.strerror or error}."
    if isinstance(error, ExoError):
        return str(error)
    raise error


def given(argv: Sequence[str], settings: Any) -> dict[str, Any]:
    """The settings that the command line named, by dotted name."""
    flags = {re.sub(r"(^--|\.)no-", r"\1", _flag_of(word)) for word in _spelt_out(argv)}
    return {name: value for name, value in flattened(settings).items() if _flag_of(f"--{name}") in flags}


def _flag_of(word: str) -> str:
    return word.partition("=")[0].replace("_", "-")


def _list_flags(schema: Any, prefix: str = "--") -> Iterator[str]:
    """Yield each flag of a command that takes any number of values."""
    kinds, annotated = get_type_hints(schema), get_type_hints(schema, include_extras=True)
    for name in (spec.name for spec in fields(schema)):
        if is_dataclass(kinds[name]):
            unprefixed = get_args(annotated[name])[1:] == get_args(Unprefixed)[1:]
            yield from _list_flags(kinds[name], prefix if unprefixed else f"{prefix}{name}.")
        elif any(get_args(kind)[1:] == (...,) for kind in (kinds[name], *get_args(kinds[name]))):
            yield _flag_of(prefix + name)


def _lists_joined(words: Sequence[str], list_flags: Collection[str]) -> list[str]:
    """Return the words with all the values of a repeated list flag after its last mention.

    tyro keeps only the last mention. Its `UseAppendAction` adds them up, but then takes just one value after each.
    """
    groups: list[list[str]] = [[]]
    for word in words:
        if not word.startswith("--"):
            groups[-1].append(word)
        elif (flag := _flag_of(word)) in list_flags:
            earlier = [value for group in groups if group[:1] == [flag] for value in group[1:]]
            groups = [group for group in groups if group[:1] != [flag]]
            groups.append([flag, *earlier, *word.split("=", 1)[1:]])
        else:
            groups.append([word])
    return [word for group in groups for word in group]


def _spelt_out(argv: Sequence[str]) -> list[str]:
    """With `--exo` and `--no-exo` in full, and counts such as 3e6 as digits."""
    words: list[str] = []
    for word in argv:
        flag, _, value = word.rpartition("=")
        if "--samples" in (flag, *words[-1:]) and re.fullmatch(r"\d+(\.\d+)?[eE]\+?\d{1,2}", value):
            word = word.removesuffix(value) + str(round(float(value)))
        words += {"--exo": ["--exo.worn", "yes"], "--no-exo": ["--exo.worn", "no"]}.get(word, [word])
    return words
