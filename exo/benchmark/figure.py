"""A figure, which is one line of a benchmark's results, and the timing of work that can be repeated."""

import time
from collections.abc import Callable
from dataclasses import dataclass

SIMULATION_RATE = "simulated s/s"
"""The unit of a simulator's speed: the seconds that all its bodies together walk for in one second of real time."""


@dataclass(frozen=True)
class Figure:
    """One measurement. As a string it is a line of a table, which says whether any target was met."""

    name: str
    value: float
    unit: str
    at_least: float | None = None
    """The target, if a higher value is better."""
    at_most: float | None = None
    """The target, if a lower value is better."""

    def __str__(self) -> str:
        line = f"{self.name:<72} {self.value:>9,.{_decimals(self.value)}f} {self.unit:<14}"
        if self.at_least is not None:
            return f"{line} target >= {self.at_least:.4g}: {'met' if self.value >= self.at_least else 'MISSED'}"
        if self.at_most is not None:
            return f"{line} target <= {self.at_most:.3g}: {'met' if self.value <= self.at_most else 'MISSED'}"
        return line.rstrip()


def calls_a_second(work: Callable[[], object], seconds: float) -> float:
    """Call a function again and again for about this long, and return how many times a second it ran.

    A first call warms it up, and is not timed. At least one more is, however short the time.
    """
    work()
    calls = 0
    began = time.perf_counter()
    while not calls or time.perf_counter() - began < seconds:
        work()
        calls += 1
    return calls / (time.perf_counter() - began)


def seconds_a_call(work: Callable[[], object], seconds: float) -> float:
    """Return the mean time of one call of a function, measured as `calls_a_second` does."""
    return 1 / calls_a_second(work, seconds)


def _decimals(value: float) -> int:
    """Return the decimal places that show about three significant digits."""
    if value >= 100:
        return 0
    if value >= 10:
        return 1
    return 2 if value >= 1 else 3
