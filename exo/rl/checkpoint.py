"""The file format of checkpoints and trained policies.

A checkpoint is a safetensors file of named arrays, with a JSON description and a checksum in its header. Unlike a
pickle, it cannot run code when it is opened.
"""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from exo.errors import ExoError
from exo.files import check_format, write_file

FORMAT = 2
"""The version of the format that is written, and the newest that can be read."""


class DamagedCheckpointError(ExoError):
    """A checkpoint's file is missing or unreadable, or does not match its checksum."""


@dataclass(frozen=True)
class Checkpoint:
    """Named arrays and their description, which are saved together in one file."""

    arrays: dict[str, np.ndarray]
    """Weights and any other state, by dotted name, such as `walker.actor.0.weight`."""
    info: dict[str, Any]
    """The description. It may hold anything that JSON can."""

    def without(self, prefix: str) -> "Checkpoint":
        """Return a checkpoint that lacks the arrays whose names begin with `prefix` and a dot."""
        kept = {name: array for name, array in self.arrays.items() if not name.startswith(f"{prefix}.")}
        return Checkpoint(kept, self.info)

    def to_bytes(self) -> bytes:
        """Return the contents of the checkpoint's file."""
        arrays = {name: np.asarray(array, order="C") for name, array in self.arrays.items()}
        header = {"format": FORMAT, "checksum": _checksum(arrays, self.info), "info": self.info}
        return safetensors.numpy.save(arrays, {"exo": json.dumps(header)})

    def save(self, path: Path) -> None:
        """Write the checkpoint's file, whole or not at all."""
        write_file(path, self.to_bytes())

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        """Read a checkpoint's file.

        Raises:
            DamagedCheckpointError: If the file cannot be read, or does not match its checksum.
            LaterFormatError: If a later version of exo wrote it.
        """
        try:
            with safetensors.safe_open(path, "numpy") as file:
                header = json.loads(file.metadata()["exo"])
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            version = header["format"]
        except (OSError, KeyError, TypeError, ValueError, safetensors.SafetensorError) as error:
            raise DamagedCheckpointError(f"The checkpoint {path} is missing or damaged: {error}") from error
        check_format(path, version, FORMAT)
        info = header.get("info")
        if header.get("checksum") != _checksum(arrays, info):
            raise DamagedCheckpointError(f"The checkpoint {path} is damaged: its contents do not match its checksum.")
        return cls(arrays, info)


def _checksum(arrays: dict[str, np.ndarray], info: object) -> str:
    """Return the SHA-256 of the description, and of each array's name, type, shape and values."""
    digest = hashlib.sha256(json.dumps(info, sort_keys=True).encode())
    for name in sorted(arrays):
        array = arrays[name]
        digest.update(f"{name}{array.dtype}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()
