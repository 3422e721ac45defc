"""The recent past of some named signals."""

import numpy as np

from exo.agents import Arrays


class DelayLine:
    """It advances only in `push`, so reading it twice gives the same. Each signal has a row a body."""

    def __init__(self, like: Arrays, longest: int) -> None:
        ends = np.cumsum([values.shape[1] for values in like.values()]).tolist()
        self._columns = {name: slice(end - like[name].shape[1], end) for name, end in zip(like, ends, strict=True)}
        self._rows = np.arange(len(next(iter(like.values()))))
        self._past, self._newest = np.zeros((longest + 1, len(self._rows), ends[-1]), np.float32), np.zeros((), int)

    def push(self, signals: Arrays, noise: np.ndarray | float = 0.0) -> None:
        self._newest[...] = (self._newest + 1) % len(self._past)
        self._past[self._newest] = np.concatenate(list(signals.values()), axis=1) + noise

    def fill(self, ids: np.ndarray, signals: Arrays) -> None:
        """Forget these bodies' past, as if they had always read what they do now."""
        self._past[:, ids] = np.concatenate([values[ids] for values in signals.values()], axis=1)

    def read(self, steps: np.ndarray | int) -> Arrays:
        """What was pushed this many pushes ago: one figure, or one a body."""
        rows = self._past[(self._newest - steps) % len(self._past), self._rows]
        return {name: rows[:, columns] for name, columns in self._columns.items()}

    def arrays(self) -> Arrays:
        return {"past": self._past, "newest": self._newest}
