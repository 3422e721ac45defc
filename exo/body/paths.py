"""A muscle's path: the length of muscle and tendon together, as a sparse polynomial in the joint angles.

The method follows Menegaldo et al. (2004). A polynomial is far quicker to evaluate than via points and wrapping
surfaces are. A muscle's moment arm about a joint is how fast that length falls as the joint's angle rises, −dL/dq.
"""

import itertools
from dataclasses import dataclass

import numpy as np

LENGTH_TOLERANCE_M = 0.0004
"""A fit is good enough once its lengths' RMS error is below this, and its moment arms' below the next."""
ARM_TOLERANCE_M = 0.0013
"""The RMS error that a fit may leave in the moment arm about each coordinate."""
MAX_DEGREE = 8
"""The highest degree of a polynomial in up to `COORDINATES_AT_MAX_DEGREE` coordinates."""
COORDINATES_AT_MAX_DEGREE = 4
"""Each further coordinate lowers the degree by one, to keep down the number of terms to choose from."""
MAX_TERMS = 120
"""A fit stops at this many terms, even if it has not met the tolerances."""
SMALLEST_ARM_M = 0.0005
"""A muscle crosses a coordinate only if its moment arm there exceeds this in some pose."""
NUDGE_RAD = 1e-6
"""The step in an angle by which a moment arm is measured as a finite difference."""


@dataclass(frozen=True)
class MusclePath:
    """A length in metres, as the sum over terms of coefficient × Π xᵖ.

    Each x is one coordinate's angle, scaled so that it runs from -1 to 1 over that coordinate's range.
    """

    coordinates: list[str]
    """The names of the coordinates that the muscle crosses."""
    powers: list[list[int]]
    """For each term, the power p of each coordinate."""
    coefficients: list[float]
    """For each term, its coefficient in metres."""

    def lengths(self, ranges: np.ndarray, angles: np.ndarray) -> np.ndarray:
        """Return the length in each pose, in metres.

        Args:
            ranges: The lowest and the highest angle of each of `coordinates`, in radians: (coordinates, 2).
            angles: The poses, in radians: (..., coordinates).
        """
        low, high = ranges.T
        x = (2 * angles - low - high) / (high - low)
        return np.prod(x[..., None, :] ** np.array(self.powers), axis=-1) @ self.coefficients

    def arms(self, ranges: np.ndarray, angles: np.ndarray) -> np.ndarray:
        """Return the moment arm about each of `coordinates` in one pose, in metres. See `lengths` for the arguments."""
        half_range = np.ptp(ranges, axis=1) / 2
        x = (angles - ranges.mean(1)) / half_range
        powers = np.array(self.powers)
        derivatives = []
        for column, one_less in enumerate(np.eye(len(angles), dtype=int)):
            derivatives.append(powers[:, column] * np.prod(x ** np.maximum(powers - one_less, 0), axis=1))
        return -np.array(derivatives) @ self.coefficients / half_range


def random_poses(ranges: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return poses (count, coordinates) drawn uniformly from `ranges`, which has a row of low and high for each."""
    return rng.uniform(ranges[:, 0], ranges[:, 1], (count, len(ranges)))


def fit_path(
    names: list[str], ranges: np.ndarray, poses: np.ndarray, lengths: np.ndarray, arms: np.ndarray
) -> MusclePath:
    """Return the path that fits one muscle's lengths and moment arms together, with as few terms as will do.

    Args:
        names: The coordinates that it might cross.
        ranges: The lowest and the highest angle of each, in radians: (coordinates, 2).
        poses: The angles at which it was measured, in radians: (poses, coordinates).
        lengths: Its length in each pose, in metres.
        arms: Its moment arms, in metres: (poses, coordinates).
    """
    crossed = np.flatnonzero(np.abs(arms).max(0) > SMALLEST_ARM_M)
    half_range = np.ptp(ranges[crossed], axis=1) / 2
    x = (poses[:, crossed] - ranges[crossed].mean(1)) / half_range
    degree = MAX_DEGREE - max(0, len(crossed) - COORDINATES_AT_MAX_DEGREE)
    combinations = itertools.product(range(degree + 1), repeat=len(crossed))
    powers = np.array([term for term in combinations if sum(term) <= degree], int)
    x_to_each_power = x[:, :, None] ** np.arange(degree + 1)

    def monomials(exponents: np.ndarray) -> np.ndarray:
        """Return the value of each of these terms in each pose: (poses, terms)."""
        product = np.ones((len(x), len(exponents)))
        for column in range(len(crossed)):
            product *= x_to_each_power[:, column, exponents[:, column]]
        return product

    # There is a block of rows for the lengths, and one for each coordinate's arms. Each is in units of its tolerance,
    # so the fit is done when every block's RMS error is under 1.
    blocks = [monomials(powers) / LENGTH_TOLERANCE_M]
    for column, one_less in enumerate(np.eye(len(crossed), dtype=int)):
        lowered = monomials(np.maximum(powers - one_less, 0))
        blocks.append(-lowered * powers[:, column] / half_range[column] / ARM_TOLERANCE_M)
    targets = np.concatenate([lengths / LENGTH_TOLERANCE_M, arms[:, crossed].T.ravel() / ARM_TOLERANCE_M])
    chosen, coefficients = _choose_terms(np.vstack(blocks), targets, len(blocks))
    rounded = [float(f"{coefficient:.7g}") for coefficient in coefficients]
    return MusclePath([names[index] for index in crossed], powers[chosen].tolist(), rounded)


def _choose_terms(design: np.ndarray, targets: np.ndarray, block_count: int) -> tuple[list[int], np.ndarray]:
    """Return the columns of a least-squares design that are needed to fit the targets, and their coefficients.

    This is forward selection: it starts from the constant, and each round adds the term that most lowers the error.
    """
    gram = design.T @ design
    projections = design.T @ targets
    chosen = [0]
    while True:
        # One solve regresses the targets, and every candidate term too, on the terms chosen so far.
        solved = np.linalg.solve(gram[np.ix_(chosen, chosen)], np.column_stack([projections[chosen], gram[chosen]]))
        coefficients = solved[:, 0]
        errors = (design[:, chosen] @ coefficients - targets).reshape(block_count, -1)
        if (errors**2).mean(1).max() < 1 or len(chosen) == min(MAX_TERMS, len(gram)):
            return chosen, coefficients
        unexplained = np.diag(gram) - (gram[chosen] * solved[:, 1:]).sum(0)  # of each candidate's own squared norm
        improvement = (projections - coefficients @ gram[chosen]) ** 2 / np.maximum(unexplained, 1e-9 * np.diag(gram))
        improvement[chosen] = -1
        chosen.append(int(improvement.argmax()))
