"""The covariance matrix adaptation evolution strategy (CMA-ES; Hansen 2016), over named and bounded parameters.

It draws a generation of candidates from a normal distribution, is told their scores, and moves the distribution
towards the better ones. The `cma` package does that work.
"""

import warnings
from collections.abc import Mapping

import numpy as np

from exo.agents import Arrays
from exo.device.controllers.controller import Parameter

LEAST_DIMENSIONS = 2
"""The `cma` package needs this many, so a lone parameter is given a partner that does nothing."""
DECIMALS = 4
"""The answer is rounded to this many places, so that its file reads well."""


class CmaEs:
    """One search. Call `ask` and then `tell` for each generation, and read the answer from `mean`.

    Inside, each parameter is measured from its starting value in units of its `std`, so that all have one scale.
    """

    def __init__(
        self, parameters: Mapping[str, Parameter], start: Mapping[str, float], population: int, seed: tuple[int, ...]
    ) -> None:
        """Prepare the first generation's distribution.

        Args:
            parameters: The bounds and the first standard deviation of each parameter, by name.
            start: The value of each on which the first generation is centred.
            population: The number of candidates in a generation.
            seed: The random stream. NumPy's global random state is left alone.
        """
        with warnings.catch_warnings(action="ignore"):
            import cma

        self._names = list(parameters)
        self._start = np.array([start[name] for name in parameters])
        self._scales = np.array([parameter.std for parameter in parameters.values()])
        self._low = np.array([parameter.low for parameter in parameters.values()])
        self._high = np.array([parameter.high for parameter in parameters.values()])
        dimensions = max(LEAST_DIMENSIONS, len(parameters))
        bounds = [np.resize((end - self._start) / self._scales, dimensions).tolist() for end in (self._low, self._high)]
        rng = np.random.default_rng(seed)
        options = {
            "popsize": population,
            "bounds": bounds,
            # The default handler mirrors at a bound, which splits a search that starts near one in two.
            "BoundaryHandler": cma.BoundPenalty,
            "verbose": -9,  # it prints nothing, and writes no file
            "seed": np.nan,  # it does not seed NumPy's global state
            "randn": lambda *shape: rng.standard_normal(shape),
        }
        self._strategy = cma.CMAEvolutionStrategy(np.zeros(dimensions), 1.0, options)
        self._generation: list[np.ndarray] = []

    def ask(self) -> Arrays:
        """Draw a generation, and return each parameter's values in it, by name, of shape (candidates,)."""
        self._generation = self._strategy.ask()
        return dict(zip(self._names, self._unscaled(np.array(self._generation)).T, strict=True))

    def tell(self, scores: np.ndarray) -> None:
        """Learn from the scores of the last generation, of shape (candidates,). A higher score is better."""
        with warnings.catch_warnings(action="ignore"):
            self._strategy.tell(self._generation, (-scores).tolist())

    @property
    def mean(self) -> dict[str, float]:
        """The value of each parameter at the centre of the distribution, by name.

        Where scores are noisy this is a better answer than the best candidate, which was partly lucky.
        """
        values = self._unscaled(np.array(self._strategy.result.xfavorite))
        rounded = values.round(DECIMALS).clip(self._low, self._high)
        return dict(zip(self._names, rounded.tolist(), strict=True))

    def _unscaled(self, points: np.ndarray) -> np.ndarray:
        """Return points of shape (..., dimensions) in the parameters' own units, and within their bounds."""
        return np.clip(self._start + points[..., : len(self._names)] * self._scales, self._low, self._high)
