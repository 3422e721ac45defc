"""Checkpoints: arrays in safetensors, described by JSON in the same file. Opening one executes nothing."""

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


class DamagedCheckpointError(ExoError):
    pass


@dataclass(frozen=True)
class Checkpoint:
    arrays: dict[str, np.ndarray]
    info: dict[str, Any]

    def without(self, prefix: str) -> "Checkpoint":
        return Checkpoint({name: x for name, x in self.arrays.items() if not name.startswith(f"{prefix}.")}, self.info)

    def to_bytes(self) -> bytes:
        arrays = {name: np.array(array, order="C") for name, array in self.arrays.items()}
        stored = {"format": FORMAT, "checksum": _checksum(arrays, self.info), "info": self.info}
        return safetensors.numpy.save(arrays, {"exo": json.dumps(stored)})

    def save(self, path: Path) -> None:
        write_file(path, self.to_bytes())

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        try:
            with safetensors.safe_open(path, "numpy") as file:
                stored = json.loads(file.metadata()["exo"])
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            version, checksum, info = stored["format"], stored.get("checksum"), stored.get("info")
        except (OSError, KeyError, TypeError, ValueError, safetensors.SafetensorError) as error:
            raise DamagedCheckpointError(f"The checkpoint {path} is missing or damaged: {error}") from error
        check_format(path, version, FORMAT)
        if checksum != _checksum(arrays, info):
            raise DamagedCheckpointError(f"The checkpoint {path} is damaged: its contents do not match its checksum.")
        return cls(arrays, info)


def _checksum(arrays: dict[str, np.ndarray], info: object) -> str:
    digest = hashlib.sha256(json.dumps(info, sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(f"{name}{arrays[name].dtype}{arrays[name].shape}".encode() + arrays[name].tobytes())
    return digest.hexdigest()
