"""A ring buffer that keeps the recent past of some signals, so that they can be read with a delay."""

import numpy as np

from exo.agents import Arrays
from exo.compiled import compiled


class DelayLine:
    """The values of some named signals at each of the last physics steps, for a batch of bodies.

    This class only reads. Compiled code writes each step's values into the slots that follow the newest, through
    `arrays`, and its caller then calls `move_on`.
    """

    def __init__(self, widths: dict[str, int], count: int, longest: int) -> None:
        """Make a buffer that is filled with zeros.

        Args:
            widths: How many columns each signal has, by name, in the order in which they are written.
            count: The number of bodies.
            longest: The longest delay that will be read, in physics steps.
        """
        self._columns: dict[str, slice] = {}
        total_width = 0
        for name, width in widths.items():
            self._columns[name] = slice(total_width, total_width + width)
            total_width += width
        self._past = np.zeros((longest + 1, count, total_width), np.float32)
        self._newest = np.zeros((), int)  # an array, so that compiled code and checkpoints can share it

    def move_on(self, steps: int) -> None:
        """Record that this many more physics steps have been written."""
        self._newest[...] = (int(self._newest) + steps) % len(self._past)

    def read(self, steps: np.ndarray | int, last: str = "") -> Arrays:
        """Return each signal as it was some time ago. Reading changes nothing.

        Args:
            steps: The delay in physics steps, either one number for all bodies or an array of shape (body,).
            last: The name of the last signal that is needed, if those after it are not.

        Returns:
            A read-only array of shape (body, width) for each signal, by name.
        """
        slots = np.full(self._past.shape[1], (int(self._newest) - steps) % len(self._past))
        width = self._columns[last].stop if last else self._past.shape[2]
        rows = _by_column(self._past, slots, width).T  # numpy is far quicker on whole columns
        rows.setflags(write=False)
        return {name: rows[:, columns] for name, columns in self._columns.items() if columns.stop <= width}

    def arrays(self) -> Arrays:
        """Return the live arrays: `past`, of shape (slot, body, column), and `newest`, the last slot written."""
        return {"past": self._past, "newest": self._newest}


@compiled
def _by_column(past: np.ndarray, slots: np.ndarray, width: int) -> np.ndarray:
    """Return each body's first `width` values in its own slot of `past`, as float64 of shape (column, body)."""
    values = np.empty((width, past.shape[1]))
    for column in range(len(values)):
        for body in range(len(slots)):
            values[column, body] = past[np.uint64(slots[body]), body, column]
    return values
