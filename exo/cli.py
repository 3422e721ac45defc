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
from typing import Annotated, Any, Literal, TypeVar, get_args, get_type_hints

import tyro

from exo.config import ExoConfig, TaskConfig
from exo.config.layers import defaults_to_show
from exo.config.settings import flattened
from exo.errors import ExoError
from exo.parallel import collect_seldom

Arguments = TypeVar("Arguments")
Unprefixed = Annotated[Arguments, tyro.conf.arg(name="")]
"""A group of settings whose flags do not begin with its name."""
SHORT_FLAGS = {"--exo": ["--exo.worn", "yes"], "--no-exo": ["--exo.worn", "no"]}
COUNTS_OF_SAMPLES = r"--(curriculum\.)?samples|--budget\.\w+"
"""The flags whose whole number may be written as 3e6."""
OUT_OF_MEMORY = "MemoryError|(can't|cannot|not) allocate"
"""What libraries say, in errors of other kinds, when memory runs out."""


@dataclass(frozen=True, kw_only=True)
class TrainedArguments:
    """The flags of a command that walks trained policies."""

    run: tyro.conf.Positional[str | None] = None
    """A trained run's folder."""
    model: str | None = None
    """In place of a run: a preset's name or a model file."""
    model_changes: tuple[str, ...] = ()
    """KEY=VALUE changes to any key of that model's file, such as load.foot=2 or wears=afo_l."""
    f0: tuple[str, ...] = ()
    """NAME=FRACTION of strength, on top of the model's own."""
    controller: str = ""
    """What commands the device in the assisted condition: learned, zero, profile, spline, feedback, moment, emg,
    FILE.py:NAME, an .onnx file, a .toml from exo.optimise, or the exo agent of another run or preset. Unset, it is the
    run's own."""
    controller_parameters: tuple[str, ...] = ()
    """NAME=NUMBER changes to the controller's parameters, or a .toml of them from exo.optimise."""
    walker_policy: str = ""
    """A walker that was trained elsewhere, on exo/Walker-v1, or on exo/Imitate-v0 with --recipe imitate: an .onnx
    file, or a function as FILE.py:NAME."""
    terms: tuple[str, ...] = ()
    """Your own terms, each as FILE.py:NAME. Those of a run must be named again."""
    recipe: str | None = None
    """A shipped recipe's name, or a .toml file. With --model, it chooses the bundled policies. Unset, it is the
    run's own, or walk unless the model names another."""
    body: Literal["everyday", "former", "rigid"] | None = None
    """With --model, the body whose bundled policies walk. Unset, it is the everyday one if that has any for the
    model, or else the former one, or for a recipe that imitates the rigid one."""
    reward: str | None = None
    """Takes the shipped recipe that has this reward: natural is that of walk, and default that of imitate."""
    threads: int = 0
    """Cores to use; 0 is all of them, up to 8. Unset, it is the run's own."""
    task: TaskConfig = field(default_factory=lambda: defaults_to_show().task)
    exo: ExoConfig = field(default_factory=lambda: defaults_to_show().exo)


@dataclass(frozen=True)
class EpisodeArguments:
    """The flags of a command that reads one recorded episode."""

    run: tyro.conf.Positional[Path]
    """A folder that train or evaluate wrote."""
    condition: str | None = None
    """Unset, it is assisted, or else the run's last condition."""
    episode: int | None = None
    """Unset, it is the first that did not fall."""


def parse(schema: type[Arguments], name: str, argv: Sequence[str]) -> Arguments:
    """Return the arguments of the command `exo NAME` as a dataclass, whose docstring is the command's help.

    For a command outside the package, `name` is its module's whole name, such as `tools.bundle`.
    """
    program = f"python -m {name}" if "." in name else f"exo {name}"
    words = _lists_joined(_without_shorthand(argv), set(_list_flags(schema)))
    tyros_message = io.StringIO()
    try:
        with contextlib.redirect_stderr(tyros_message):
            return tyro.cli(schema, prog=program, args=words)
    except SystemExit as stop:
        cause: BaseException | None = stop
        while cause and not isinstance(cause, ExoError):
            cause = cause.__context__
        if cause:  # a setting's own refusal reads as every other does
            raise cause from None
        sys.stderr.write(tyros_message.getvalue())
        raise


def command(body: Callable[[list[str]], None]) -> Callable[..., None]:
    """Return a command's `main`, which calls `body(argv)` and turns an error into one message and an exit status."""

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
    """Return the message for an error that the user can put right. A fault of ours is raised again."""
    if isinstance(error, MemoryError) or re.search(OUT_OF_MEMORY, str(error), re.IGNORECASE):
        return "There is too little memory. Close other programs, or ask for fewer bodies, episodes or --threads."
    if isinstance(error, OSError):
        where = f"Cannot use {error.filename}: " if error.filename else ""
        return f"{where}{error.strerror or error}."
    if isinstance(error, ExoError):
        return str(error)
    raise error


def given(argv: Sequence[str], settings: Any) -> dict[str, Any]:
    """Return those of the parsed settings that the command line named, by dotted name."""
    flags = {re.sub(r"(^--|\.)no-", r"\1", _flag_of(word)) for word in _without_shorthand(argv)}
    return {name: value for name, value in flattened(settings).items() if _flag_of(f"--{name}") in flags}


def _flag_of(word: str) -> str:
    """Return a word of the command line without any =VALUE, and with dashes for underscores."""
    return word.partition("=")[0].replace("_", "-")


def _list_flags(schema: Any, prefix: str = "--") -> Iterator[str]:
    """Yield each flag of a command that takes any number of values."""
    kinds, annotated = get_type_hints(schema), get_type_hints(schema, include_extras=True)
    for name in [spec.name for spec in fields(schema)]:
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


def _without_shorthand(argv: Sequence[str]) -> list[str]:
    """Return the words with `--exo` and `--no-exo` in full, and a count of samples such as 3e6 in digits."""
    words: list[str] = []
    for word in argv:
        flag, _, value = word.rpartition("=")
        flag = flag or (words[-1] if words else "")
        if re.fullmatch(COUNTS_OF_SAMPLES, flag) and re.fullmatch(r"\d+(\.\d+)?[eE]\+?\d{1,2}", value):
            word = word.removesuffix(value) + str(round(float(value)))
        words += SHORT_FLAGS.get(word, [word])
    return words
