"""Run a compiled kernel on several threads, each of which takes its own range of a batch's blocks of bodies."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np


class BlockThreads:
    """Shares `blocks` blocks evenly among at most `threads` threads, of which the caller's is one.

    The threads really run side by side, because compiled kernels release Python's global interpreter lock. Each
    has its own scratch space, which `make_scratch` returns.
    """

    def __init__(self, blocks: int, threads: int, make_scratch: Callable[[], object]) -> None:
        boundaries = np.linspace(0, blocks, min(threads, blocks) + 1).astype(int).tolist()
        self._callers_share, *self._pool_shares = [
            (start, stop, make_scratch()) for start, stop in pairwise(boundaries)
        ]
        self._pool = ThreadPoolExecutor(max(1, len(self._pool_shares)))

    def run(self, kernel: Callable[..., None], *arguments: object) -> None:
        """Call `kernel(start, stop, scratch, *arguments)` for each thread's blocks, and wait until all have ended."""
        pending = [self._pool.submit(kernel, *share, *arguments) for share in self._pool_shares]
        kernel(*self._callers_share, *arguments)
        for future in pending:
            future.result()
