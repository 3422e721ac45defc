"""Run a compiled kernel on several threads, a range of blocks each."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np


class BlockThreads:
    def __init__(self, blocks: int, threads: int) -> None:
        self._own, *self._others = pairwise(np.linspace(0, blocks, min(threads, blocks) + 1).astype(int).tolist())
        self._pool = ThreadPoolExecutor(max(1, len(self._others)))

    def run(self, kernel: Callable[..., None], *arguments: object) -> None:
        """The kernel takes its first and last block before the arguments."""
        pending = [self._pool.submit(kernel, *share, *arguments) for share in self._others]
        kernel(*self._own, *arguments)
        for future in pending:
            future.result()
