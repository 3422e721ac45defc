"""A folder of studies. Its walkers are found by their settings, so it keeps the defaults that it was begun with."""

from pathlib import Path
from typing import Any, NamedTuple

from exo.files import read_json, write_json
from exo.recording.lock import new_folder

MARKER, FORMAT = "studies.json", 3


class Defaults(NamedTuple):
    settings: dict[str, Any]


TODAY = Defaults({})
EARLIER = {
    1: Defaults({"ppo.epochs": 3, "reward": "default", "budget.scratch": 1_500_000}),
    2: Defaults({"reward": "default"}),
}
"""By format. A change to a default needs a new one."""


def defaults_of(folder: Path) -> Defaults:
    marker = folder / MARKER
    return EARLIER.get(read_json(marker, FORMAT)["format"], TODAY) if marker.is_file() else TODAY


def check_usable(folder: Path) -> None:
    if not (folder / MARKER).is_file():
        new_folder(folder, "")


def mark(folder: Path) -> None:
    if not (folder / MARKER).is_file():
        write_json(folder / MARKER, {"format": FORMAT})
