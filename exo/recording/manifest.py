"""Tell whether a run's files are as it wrote them, and say how to make them again if they are not.

`manifest.json` holds the checksums of the run's `inputs` (its settings and its model), and of each of its `results`
(recordings, tables and summary) once that is whole. It also says whether the results are `outdated`, because training
has gone on since. A run with no manifest opens unchecked.
"""

import hashlib
import shlex
import tomllib
import warnings
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Any

from exo.config.settings import dotted
from exo.errors import ExoError
from exo.files import MB, read_json, read_text, read_toml, write_file, write_json
from exo.recording.layout import Layout
from exo.user_code import naming_flags

FORMAT = 1
"""The version of the format that is written, and the newest that can be read."""
MOST_CHANGES_LISTED = 8
"""The warning about an edited file names at most this many of the settings that changed."""


def command_to_resume(folder: str | Path, *flags: str, command: str = "exo.train") -> str:
    """Return the command, ready for a shell, that goes on with the run or the search in this folder.

    If that has a controller or terms of the user's own, the command names them again, as it must.

    Args:
        folder: The folder of the run or the search.
        flags: Further words for the command, such as "--samples" and "2000000".
        command: The module to run: "exo.train" for a run, or "exo.tune" for a search.
    """
    paths = Layout(Path(folder).expanduser())
    if paths.search.is_file():
        paths = Layout(paths.search_start)
    try:
        code_flags = naming_flags(read_toml(paths.config))
    except (ExoError, TypeError, AttributeError):  # the command may be wanted for the very message about this damage
        code_flags = []
    return shlex.join(["python", "-m", command, "--resume", str(folder), *flags, *code_flags])


def how_to_remake(folder: Path) -> str:
    """Return a sentence that tells the user how to make a run's results again."""
    root = Layout(folder).root
    if Layout(root).plan.is_file():
        return f"Its checkpoints give the results, with: {command_to_resume(root)}"
    if Layout(root).journal.is_file():
        return "To start it again, give the same command."
    return "An evaluation cannot be resumed: run exo.evaluate again, with a new --out."


def list_inputs(folder: Path) -> None:
    """Put the checksums of a run's settings and model, as they now are, in its manifest.

    The TOML files, which people edit, are copied too. A copy shows what was changed later, and can be put back.
    """
    paths = Layout(folder)
    inputs = [paths.config, *sorted(paths.body.glob("[!.]*"))]
    for path in inputs:
        if path.suffix == ".toml":
            write_file(paths.original(path), path.read_bytes())
    _update_manifest(folder, inputs=_checksums(folder, inputs))


def list_results(folder: Path, files: Iterable[Path], outdated: bool = False) -> None:
    """Put the checksums of a run's finished results in its manifest. Any other result then counts as unfinished.

    Args:
        folder: The run's folder.
        files: All the results that are whole. Any that do not exist are passed over.
        outdated: Whether training has gone on since they were made.
    """
    _update_manifest(folder, results=_checksums(folder, files), outdated=outdated)


def outdate(folder: Path) -> None:
    """Mark a run's results as outdated, before it trains further. They stay as they are until it is evaluated again."""
    if Layout(folder).manifest.is_file():
        _update_manifest(folder, outdated=True)
    else:
        list_results(folder, Layout(folder).results(), outdated=True)


def is_outdated(folder: Path) -> bool:
    """Return whether a run has trained further since its results were made."""
    return bool(_read_manifest(folder).get("outdated"))


def check_result(folder: Path, path: Path) -> None:
    """Refuse one of a run's results if it is unfinished, missing, or not as the run wrote it."""
    checksums = _read_manifest(folder).get("results")
    if checksums is None:
        return
    expected = checksums.get(_relative_name(folder, path))
    if expected is None:
        raise ExoError(f"{folder} is not finished: it was stopped before it wrote {path.name}. {how_to_remake(folder)}")
    if _checksum(path) != expected:
        fault = "is damaged, or was changed after the run wrote it" if path.is_file() else "is missing"
        raise ExoError(f"{path} {fault}. {how_to_remake(folder)}")


def check_results(folder: Path) -> None:
    """Refuse a run if its results are outdated, or if any that its manifest lists is not as the run wrote it."""
    if is_outdated(folder):
        raise ExoError(f"{folder} is not finished: its training has gone on since its results. {how_to_remake(folder)}")
    for name in _read_manifest(folder).get("results", ()):
        check_result(folder, folder / name)


def check_inputs(folder: Path) -> None:
    """Warn of each of a run's inputs that has been edited, and refuse one that is missing or cut short."""
    for name, expected in _read_manifest(folder).get("inputs", {}).items():
        path = folder / name
        if _checksum(path) == expected:
            continue
        original = Layout(folder).original(path)
        has_original = _checksum(original) == expected
        advice = "Restore it from a backup."
        if has_original:
            advice = f"To put it back: {shlex.join(['cp', str(original), str(path)])}"
        if not path.is_file():
            raise ExoError(f"{path} is missing. {advice}")
        changes = _describe_changes(path, original, advice) if has_original else ""
        warnings.warn(f"{path} was changed after the run wrote it{changes}. {advice}", stacklevel=1)


def _describe_changes(path: Path, original: Path, advice: str) -> str:
    """Return the end of a sentence that says how a TOML file differs from its original. One cut short is refused."""
    text = read_text(path)
    before = dotted(read_toml(original))
    try:
        after = dotted(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise ExoError(f"{path} is damaged or cut short: {error}. {advice}") from error
    changed_keys = [key for key in before | after if before.get(key) != after.get(key)]
    if not changed_keys:
        return ", in no setting"
    if read_text(original).startswith(text):
        raise ExoError(f"{path} is cut short. If that was on purpose, end it with a comment. {advice}")
    changes = [f"{key} from {before.get(key, 'unset')} to {after.get(key, 'unset')}" for key in changed_keys]
    if len(changes) > MOST_CHANGES_LISTED:
        changes = [*changes[:MOST_CHANGES_LISTED], "and more"]
    return f": {', '.join(changes)}"


def _read_manifest(folder: Path) -> dict[str, Any]:
    path = Layout(folder).manifest
    if not path.is_file():
        return {}
    try:
        return read_json(path, FORMAT)
    except ExoError as error:
        raise type(error)(f"{error} Without that file, the run opens unchecked.") from error


def _update_manifest(folder: Path, **entries: Any) -> None:
    write_json(Layout(folder).manifest, {"format": FORMAT} | _read_manifest(folder) | entries)


def _checksums(folder: Path, files: Iterable[Path]) -> dict[str, str]:
    paths = [path for path in files if path.is_file()]
    with ThreadPoolExecutor() as threads:  # hashlib lets other threads run while it works
        checksums = threads.map(_checksum, paths)
    return {_relative_name(folder, path): checksum for path, checksum in zip(paths, checksums, strict=True)}


def _relative_name(folder: Path, path: Path) -> str:
    return path.relative_to(folder).as_posix()


def _checksum(path: Path) -> str:
    """Return a file's SHA-256, or an empty string if it is missing. A large one is read again only if it changes."""
    if not path.is_file():
        return ""
    status = path.stat()
    if status.st_size <= MB:  # it could be rewritten within one tick of the clock, and costs nothing to read again
        return _sha256(path)
    return _remembered_sha256(path, (status.st_ino, status.st_ctime_ns, status.st_mtime_ns))


@lru_cache(256)
def _remembered_sha256(path: Path, file_version: tuple[int, ...]) -> str:
    """`file_version` serves only as part of the cache's key."""
    return _sha256(path)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
