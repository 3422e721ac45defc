"""CMA-ES (Hansen 2016) over a controller's declared parameters."""

import warnings
from collections.abc import Mapping

import numpy as np

from exo.agents import Arrays
from exo.device.controllers.controller import Parameter


class CmaEs:
    """It works in each parameter's own steps, and leaves NumPy's global random state alone."""

    def __init__(
        self, declared: Mapping[str, Parameter], start: Mapping[str, float], population: int, seed: tuple[int, ...]
    ) -> None:
        with warnings.catch_warnings(action="ignore"):
            import cma

        self._names, rng = list(declared), np.random.default_rng(seed)
        self._start = np.array([start[name] for name in declared])
        self._steps = np.array([each.std for each in declared.values()])
        self._low, self._high = np.array([(each.low, each.high) for each in declared.values()]).T
        # The package needs two dimensions, so a lone parameter is given a partner that does nothing.
        size = max(2, len(declared))
        bounds = [np.resize((end - self._start) / self._steps, size).tolist() for end in (self._low, self._high)]
        options = {"popsize": population, "bounds": bounds, "verbose": -9, "seed": np.nan}
        # The default handler mirrors at a bound, which splits a search that starts near one in two.
        options |= {"BoundaryHandler": cma.BoundPenalty, "randn": lambda *shape: rng.standard_normal(shape)}
        self._strategy = cma.CMAEvolutionStrategy(np.zeros(size), 1.0, options)
        self._asked: list[np.ndarray] = []

    def ask(self) -> Arrays:
        """Each parameter's value in each of a generation's candidates."""
        self._asked = self._strategy.ask()
        return dict(zip(self._names, self._values(np.array(self._asked)).T, strict=True))

    def tell(self, scores: np.ndarray) -> None:
        """Higher is better."""
        with warnings.catch_warnings(action="ignore"):
            self._strategy.tell(self._asked, (-scores).tolist())

    @property
    def mean(self) -> dict[str, float]:
        """Where scores are noisy this is a better answer than the best candidate, which was partly lucky."""
        values = self._values(np.array(self._strategy.result.xfavorite)).round(4).clip(self._low, self._high)
        return dict(zip(self._names, values.tolist(), strict=True))

    def _values(self, points: np.ndarray) -> np.ndarray:
        return np.clip(self._start + points[..., : len(self._names)] * self._steps, self._low, self._high)
