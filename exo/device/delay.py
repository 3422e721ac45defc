"""The recent past of some named signals."""

from itertools import accumulate

import numpy as np

from exo.agents import Arrays


class DelayLine:
    """A ring of (step, body, column), which compiled code writes. Reading it twice gives the same."""

    def __init__(self, widths: dict[str, int], count: int, longest: int) -> None:
        ends = list(accumulate(widths.values()))
        self._columns = {name: slice(end - widths[name], end) for name, end in zip(widths, ends, strict=True)}
        self._rows = np.arange(count)
        self._past, self._newest = np.zeros((longest + 1, count, ends[-1]), np.float32), np.zeros((), int)

    def move_on(self, steps: int) -> None:
        """This many steps have been written."""
        self._newest[...] = (int(self._newest) + steps) % len(self._past)

    def read(self, steps: np.ndarray | int) -> Arrays:
        """What was written this many steps ago: one figure, or one a body."""
        rows = self._past[(int(self._newest) - steps) % len(self._past), self._rows]
        rows = np.asfortranarray(rows, float)  # numpy is several times quicker on whole columns
        rows.setflags(write=False)
        return {name: rows[:, columns] for name, columns in self._columns.items()}

    def arrays(self) -> Arrays:
        return {"past": self._past, "newest": self._newest}
