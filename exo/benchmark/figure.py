"""One measured figure, and how to time a rate."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None
    as_good: bool = True
    """False where the time was gained by learning less."""

    def __str__(self) -> str:
        digits = 0 if self.value >= 100 else 1 if self.value >= 10 else 2 if self.value >= 1 else 3
        line = f"{self.name:<72} {self.value:>9,.{digits}f} {self.unit:<14}"
        if not self.as_good:
            return f"{line} MISSED: the walkers are worse"
        if self.at_least is not None:
            return f"{line} target >= {self.at_least:g}: {'met' if self.value >= self.at_least else 'MISSED'}"
        if self.at_most is not None:
            return f"{line} target <= {self.at_most:.3g}: {'met' if self.value <= self.at_most else 'MISSED'}"
        return line.rstrip()


def calls_a_second(work: Callable[[], object], seconds: float) -> float:
    """After one call to warm up."""
    work()
    calls, began = 0, time.perf_counter()
    while not calls or time.perf_counter() - began < seconds:
        work()
        calls += 1
    return calls / (time.perf_counter() - began)
