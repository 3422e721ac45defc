"""Find the speed at which a walker spends least energy per metre, among the speeds at which it stays upright."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

STAYS_UP = 0.9
"""The least share of a speed's episodes that must end upright for the walker to count as walking at that speed."""
NEIGHBOURS = 2
"""The most speeds on each side of the cheapest one that the parabola is fitted through."""


class Tried(NamedTuple):
    """The result of walking several episodes at one speed."""

    speed_m_s: float
    """The speed that the walker was asked for."""
    upright: float
    """The share of the episodes that ended without a fall."""
    seconds_upright: float
    """How long an episode lasted, on average."""
    walked_m_s: float | None
    """The speed reached in the episodes that ended upright. It is None if none of them went anywhere."""
    cost_j_kg_m: float | None
    """The gross cost of transport of those episodes. It is None if none of them went anywhere."""

    @property
    def walks(self) -> bool:
        """Return whether the walker stayed upright often enough at this speed, and went somewhere."""
        return self.upright >= STAYS_UP and self.cost_j_kg_m is not None


class Search(NamedTuple):
    """The outcome of a search for the cheapest speed."""

    chosen: Tried
    """The result at the speed that was chosen."""
    tried: list[Tried]
    """The results at every speed that was tried."""

    def as_metadata(self) -> dict[str, Any]:
        """Return the search as a recording's metadata stores it, with the results from slowest to fastest."""
        tried = [result._asdict() for result in sorted(self.tried, key=lambda result: result.speed_m_s)]
        return {"speed_m_s": self.chosen.speed_m_s, "stays_up": self.chosen.walks, "tried": tried}


def cheapest(speeds: Sequence[float], walk: Callable[[Sequence[float]], list[Tried]]) -> Search:
    """Search for the speed with the lowest cost of transport.

    The cost is nearly flat around its minimum, where chance alone would pick among the speeds. So a parabola through
    the nearest results gives the speed, to 0.01 m/s, and that is tried too. If the walker stays up at no speed, the
    one at which it falls least is chosen.

    Args:
        speeds: The speeds to try first, in m/s.
        walk: A function that tries several speeds at once, and returns their results in the same order.
    """
    tried = walk(sorted(speeds))
    if not any(result.walks for result in tried):
        steadiest = max(tried, key=lambda result: (result.upright, result.seconds_upright))
        return Search(steadiest, tried)

    costs = np.array([result.cost_j_kg_m if result.walks else np.inf for result in tried])
    best = int(costs.argmin())
    fitted_speed = _parabola_minimum(tried, best)
    for result in tried:
        if result.speed_m_s == fitted_speed:
            return Search(result, tried)

    [fitted] = walk([fitted_speed])
    chosen = fitted if fitted.walks else tried[best]
    return Search(chosen, [*tried, fitted])


def _parabola_minimum(tried: list[Tried], best: int) -> float:
    """Return the speed, in m/s, at the bottom of a parabola through the costs around `tried[best]`.

    It lies no further away than the next speed, and never at or past one at which the walker falls.
    """
    first = last = best
    while first > max(0, best - NEIGHBOURS) and tried[first - 1].walks:
        first -= 1
    while last < min(len(tried) - 1, best + NEIGHBOURS) and tried[last + 1].walks:
        last += 1
    if not first < best < last:
        return tried[best].speed_m_s

    speeds, costs = np.array([(result.speed_m_s, result.cost_j_kg_m) for result in tried[first : last + 1]]).T
    curvature, slope, _ = np.polyfit(speeds, costs, 2)
    if curvature <= 0:
        return tried[best].speed_m_s
    vertex = -slope / (2 * curvature)
    return round(float(np.clip(vertex, tried[best - 1].speed_m_s, tried[best + 1].speed_m_s)), 2)
