"""Numba's `njit`, as every compiled function here takes it."""

import atexit
import hashlib
import os
import shutil
import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from platformdirs import user_cache_path

from exo.files import PACKAGE

SHARED = ("sim/kernels/*.py", "envs/kernels.py", "device/kernels.py", "motion/kernels.py", "body/quaternions.py")
"""The files whose compiled functions call one another's. Numba notices changes to a function's own file alone."""
_config: Any = numba.config
_SOURCES = b"".join(path.read_bytes() for pattern in SHARED for path in sorted(PACKAGE.glob(pattern)))


def _writable_cache(name: str) -> Path:
    """In a container or on a cluster, both the install and the home may be read-only."""
    for root in filter(None, (_config.CACHE_DIR, PACKAGE / "__pycache__", user_cache_path("exo") / "kernels")):
        with suppress(OSError):
            Path(root, name).mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=Path(root, name)).close()
            return Path(root, name)
    scratch = os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(prefix="exo-")  # so that its processes share it
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    warnings.warn("There is nowhere to keep the kernels, so each run compiles them. Set NUMBA_CACHE_DIR.", stacklevel=1)
    return Path(scratch, name)


CACHE = _writable_cache(hashlib.sha256(_SOURCES).hexdigest()[:12])


def compiled(function: Callable[..., Any], signature: tuple | None = None, **options: Any) -> Any:
    """For a function that Python calls. With no `signature`, it is compiled anew for each kind of arguments."""
    usual, _config.CACHE_DIR = _config.CACHE_DIR, str(CACHE)
    try:
        return numba.njit(signature, cache=True, nogil=True, error_model="numpy", **options)(function)
    finally:
        _config.CACHE_DIR = usual


def inlined(function: Callable[..., Any]) -> Any:
    """For a piece that only compiled code calls. It cannot make an array.

    It counts no references, which would take longer than its arithmetic. And with no copy of its own to be linked to,
    it rounds alike whether its caller was just compiled or came from the cache.
    """
    options: Any = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(forceinline=True, error_model="numpy", **options)(function)
