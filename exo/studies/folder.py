"""The folder in which studies keep their jobs. Each job has a folder of its own there, named by its key."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from exo.errors import ExoError
from exo.files import read_json, write_json
from exo.recording.layout import Layout
from exo.recording.lock import new_folder
from exo.recording.migrations.studies import upgraded_marker
from exo.setup.policies import Policies
from exo.setup.setup import Setup
from exo.studies.keys import code_files, training_key

MARKER = "studies.json"
FORMAT = 7
"""The version of the folder. Any change to how a walker's key is made needs a new one."""


@dataclass(frozen=True)
class StudyFolder:
    """A folder of studies, which need not exist yet."""

    path: Path
    defaults: Mapping[str, Any]
    """The settings whose defaults were others when the folder was begun. Its studies keep them."""
    stored_walkers: Mapping[str, str]
    """For each walker that an earlier version stored under another name: that name, by the walker's key."""

    @classmethod
    def open(cls, path: Path) -> "StudyFolder":
        """Return the folder at this path, and write nothing. One that holds anything but studies is refused."""
        path = path.expanduser()
        if not (path / MARKER).is_file():
            return cls(new_folder(path, "").absolute(), {}, {})
        marker = read_json(path / MARKER, FORMAT)
        if marker["format"] < FORMAT:
            marker = upgraded_marker(marker, path / "walkers", _key_of_stored, lambda file: Policies.load(file).digest)
        if not all(isinstance(marker.get(key), dict) for key in ("defaults", "stored_walkers")):
            raise ExoError(f"{path / MARKER} is damaged: it lacks defaults or stored_walkers.")
        return cls(path.absolute(), marker["defaults"], marker["stored_walkers"])

    def mark(self) -> None:
        """Write the file that makes it a folder of studies."""
        marker = {"format": FORMAT, "defaults": self.defaults, "stored_walkers": self.stored_walkers}
        write_json(self.path / MARKER, marker)

    def of_walker(self, key: str) -> Path:
        """Return the folder of a training. It is an ordinary run, of one stage."""
        return self.path / "walkers" / Path(self.stored_walkers.get(key, key)).name

    def of_evaluation(self, key: str) -> Path:
        """Return the folder of an evaluation."""
        return self.path / "evaluations" / key

    def of_tuning(self, key: str) -> Path:
        """Return the file of a controller's tuned parameters."""
        return self.path / "controllers" / f"{key}.toml"


def _key_of_stored(run: Path, condition: str, samples: int, origin: str) -> str:
    """Return the key of the walker in a run's folder, as `training_key` does for the same arguments."""
    setup = Setup.load(run)
    for file in code_files(setup.config):  # a run keeps no copy of these
        if not file.is_file() or file.stat().st_mtime > Layout(run).config.stat().st_mtime:
            raise ExoError(f"It was trained with {file}, which has since been changed or moved.")
    return training_key(setup, condition, samples, origin)
