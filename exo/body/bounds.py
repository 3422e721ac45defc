"""The values that a number of a model file may take, and the ranges from which a population draws its own."""

from typing import Any, NamedTuple

from exo.errors import ExoError, check_range

Ends = tuple[float, float]
"""The lowest and the highest value of a uniform draw."""


class Bounds(NamedTuple):
    """The lowest and the highest value that a file may give, and the value that holds if it gives none."""

    lowest: float
    highest: float
    usual: float

    @property
    def usual_ends(self) -> Ends:
        """The ends of a draw that always gives the usual value."""
        return self.usual, self.usual


def read_ends(key: str, value: Any, lowest: float, highest: float) -> Ends:
    """Return the ends of a uniform draw, from a file's `[lowest, highest]` or from one number that stands for both.

    Raises:
        ExoError: If an end is not from `lowest` to `highest`, or the ends are out of order. The message names `key`.
    """
    ends = value if isinstance(value, list) else [value, value]
    for end in ends:
        check_range(key, end, lowest, highest)
    if len(ends) != 2 or ends[0] > ends[1]:
        raise ExoError(f"{key} is {ends}, but must be a number or [lowest, highest].")
    return ends[0], ends[1]
