"""Load the optional `opensim` package without its side effects, and convert to its axes."""

import os
from functools import cache
from types import ModuleType

import numpy as np

from exo.errors import import_extra

TO_OPENSIM = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0.0]])
"""The matrix that takes a vector from our forward, left and up to OpenSim's forward, up and right."""


@cache
def load_opensim() -> ModuleType:
    """Return the `opensim` module, or raise an `ExoError` that says how to install it.

    A plain import would overwrite the library paths that child processes inherit, and log beside the user's files.
    """
    library_paths = {name: os.environ.get(name) for name in ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")}
    opensim = import_extra("opensim", "opensim")
    for name, value in library_paths.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    opensim.Logger.removeFileSink()
    opensim.Logger.setLevelString("off")
    return opensim
