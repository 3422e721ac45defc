"""Run a compiled kernel on several threads, a range of blocks each."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np


class BlockThreads:
    def __init__(self, blocks: int, threads: int) -> None:
        self._own, *self._others = pairwise(np.linspace(0, blocks, min(threads, blocks) + 1).astype(int).tolist())
        self._pool = ThreadPoolExecutor(max(1, len(self._others)))

    def run(self, work: Callable[[int, int], None]) -> None:
        pending = [self._pool.submit(work, *share) for share in self._others]
        work(*self._own)
        for future in pending:
            future.result()
