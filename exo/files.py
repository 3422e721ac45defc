"""Read text files however people have saved them, and write files whole or not at all.

What can go wrong with a file is raised as an `ExoError` that names it.
"""

import json
import os
import textwrap
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomli_w
from charset_normalizer import from_bytes

from exo import journal
from exo.errors import ExoError, LaterFormatError, reworded

PACKAGE = Path(__file__).parent
"""The folder of the `exo` package."""
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
"""The encodings that a text file may have."""
SCRATCH_PREFIX = ".partial."
"""How the name of a file begins until it is complete."""
MB = 2**20
"""The bytes in a megabyte."""
COMMENT_WIDTH = 118
"""The most characters in a line of a TOML file's opening comment, after its `# `."""


def asset_folder(name: str) -> Path:
    """Return the bundled folder `models` or `data`. It is inside an installed package, and beside a checkout's."""
    installed = PACKAGE / name
    return installed if installed.is_dir() else PACKAGE.parent / name


def read_text(path: Path, limit_bytes: int = 256 * MB) -> str:
    """Return a text file's contents with `\\n` line ends, whichever of `ENCODINGS` it has. A larger file is refused."""
    with reworded(OSError, f"Cannot read {path}", "."):
        if path.stat().st_size > limit_bytes:
            raise ExoError(f"{path} is larger than the limit of {limit_bytes / MB:g} MB.")
        raw = path.read_bytes()
    # These thresholds turn off the guess at the language, which takes the "Â°" of misread UTF-8 for better English.
    decoded = from_bytes(raw, cp_isolation=ENCODINGS, threshold=1, language_threshold=2).best()
    if decoded is None:
        raise ExoError(f"{path} is binary or damaged: it is not text.")
    return str(decoded).replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path) -> dict[str, Any]:
    """Return the tables of a TOML file of up to 1 MB."""
    with reworded((tomllib.TOMLDecodeError, RecursionError), f"{path} is not valid TOML", "."):
        return tomllib.loads(read_text(path, limit_bytes=MB))


def read_json(path: Path, newest_format: int) -> dict[str, Any]:
    """Return a JSON object that exo stored. It is refused if its `format` is missing, or above `newest_format`."""
    with reworded((json.JSONDecodeError, RecursionError), f"{path} is damaged", "."):
        stored = json.loads(read_text(path))
    version = stored.get("format") if isinstance(stored, dict) else None
    check_format(path, version, newest_format)
    return stored


def check_format(path: Path, version: object, newest: int) -> None:
    """Refuse a file unless the format `version` that it gives is a whole number, and at most `newest`."""
    if not isinstance(version, int):
        raise ExoError(f"{path} has no format version: it is damaged, or exo did not write it.")
    if version > newest:
        raise LaterFormatError(
            f"{path} has format {version}, and this exo reads up to {newest}. Upgrade exo to open it."
        )


def check_free(paths: Iterable[Path], overwrite: bool) -> None:
    """Refuse to write output files that the user has named, if something is already there.

    A folder is always refused. An empty file, such as mktemp leaves, never is. Any other file needs `overwrite`.
    """
    for path in paths:
        refusal = f"{path} exists, and nothing is overwritten. Choose another name"
        if path.is_dir():
            raise ExoError(f"{refusal}.")
        if path.exists() and path.stat().st_size > 0 and not overwrite:
            raise ExoError(f"{refusal}, or add --overwrite.")


@contextmanager
def all_or_none(paths: Iterable[Path]) -> Iterator[None]:
    """If the block fails, remove those of these files that it made, so that the same command can be given again."""
    new_paths = [path for path in paths if not path.exists()]
    try:
        yield
    except BaseException:
        for path in new_paths:
            if path.is_file():
                path.unlink()
        raise


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path for the block to write, which takes the place of `path` once it is complete and on disk.

    So a crash or a full disk leaves either the old file or the new one. Missing folders are made. The scratch path has
    the same suffix as `path`, for libraries that choose a format by it.
    """
    scratch = path.with_name(SCRATCH_PREFIX + path.name)
    with reworded(OSError, f"Cannot write {path}", ". What was saved before is intact."):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            journal.note(scratch, path)
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)


def write_file(path: Path, content: str | bytes) -> None:
    """Write bytes, or text as UTF-8, whole or not at all."""
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def write_toml(path: Path, tables: Mapping[str, Any], remark: str = "") -> None:
    """Write a TOML file, whole or not at all. A `remark` becomes a comment at its top."""
    comment = "".join(f"# {line}\n" for line in textwrap.wrap(remark, COMMENT_WIDTH))
    write_file(path, comment + tomli_w.dumps(tables))


def write_json(path: Path, content: dict[str, Any]) -> None:
    """Write a JSON file, whole or not at all. NaN and infinity, which JSON lacks, raise a `ValueError`."""
    write_file(path, json.dumps(content, indent=1, allow_nan=False) + "\n")
