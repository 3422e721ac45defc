"""Numba's `njit`, as every compiled function here takes it."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from exo.files import PACKAGE

_config: Any = numba.config
_SOURCES = b"".join(path.read_bytes() for path in sorted((PACKAGE / "sim" / "kernels").glob("*.py")))
CACHE = Path(_config.CACHE_DIR or PACKAGE / "__pycache__", hashlib.sha256(_SOURCES).hexdigest()[:12])
"""Numba notices changes to a function's own file alone, and the kernels share theirs, so they all name the cache."""


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    usual, _config.CACHE_DIR = _config.CACHE_DIR, str(CACHE)
    try:
        return numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)
    finally:
        _config.CACHE_DIR = usual
