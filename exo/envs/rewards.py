"""How the costs of weighted terms make one reward, and how a recipe's weights choose among the built-in terms."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from exo.agents import Arrays
from exo.config import RewardShape
from exo.envs.reward_terms import REWARD_TERMS
from exo.envs.state import State
from exo.envs.terms import RewardTerm
from exo.errors import ExoError, check_range, unknown

MAX_WEIGHT = 1000
"""The highest weight that a term may be given."""
MAX_COST = 1e6
"""A higher cost, or one that is not a number, counts as this, so that a diverged walker's reward stays finite."""
HOLDING_GOALS = ("pose", "sagittal", "joint_speed", "end_effectors")
"""The goals that hold the walker to the reference's angles."""


class _Table(NamedTuple):
    """The terms of a reward that have a weight, and arrays with an entry for each of them."""

    terms: list[RewardTerm]
    rates: np.ndarray
    """What multiplies the cost: a goal's sharpness, or a penalty's weight."""
    goal_shares: np.ndarray
    """A goal's share of the mean of the goals, or 0 for a penalty."""
    is_penalty: np.ndarray
    """1.0 for a penalty, or 0.0 for a goal."""


@dataclass(frozen=True)
class Reward:
    """A weighted mean of goals, multiplied by penalties.

    Each goal and each penalty is exp(-rate × cost). So the reward lies between 0 and 1, and falling never pays.
    """

    terms: tuple[RewardTerm, ...]
    """All the terms that can be given a weight. Those of weight 0 are not computed."""
    free_timing: bool = False
    """Whether the reference's clock follows the walker, who can then limp."""
    floor: float = 0.0
    """The share that is paid for being upright. Without it, a walker that is charged for energy coasts and falls."""
    tail: float = 0.0
    """Above 0, the penalties together fall off as a power of their summed cost, and not as its exponential."""

    @property
    def weights(self) -> dict[str, float]:
        """The weight of each term that has one, by name."""
        return {term.name: term.weight for term in self.terms if term.weight}

    def reweighted(self, changes: Mapping[str, float]) -> "Reward":
        """Return the reward with these weights, by name, in place of its own.

        The terms that had a weight keep their order, and those that gain one follow in the order given.
        """
        terms = {term.name: term for term in self.terms}
        weights = {**self.weights, **changes}
        for name, weight in weights.items():
            if name not in terms:
                raise unknown("reward term", name, terms)
            check_range(f"The weight of {name}", weight, 0, MAX_WEIGHT)
        goals = [name for name, term in terms.items() if term.sharpness]
        if not any(weights.get(name) for name in goals):
            raise ExoError(f"A reward needs a weight above 0 on one of {', '.join(goals)}.")
        return replace(self, terms=_weighted(terms, weights))

    def __call__(self, state: State, strictness: float = 1.0, hold: float = 1.0) -> Arrays:
        """Return each walker's reward as `total`, and the value of each term that has a weight, all from 0 to 1.

        `strictness` multiplies the weights of the penalties, and `hold` the sharpness of the `HOLDING_GOALS`.
        """
        terms, rates, goal_shares, is_penalty = self._table
        costs = np.fmin(np.array([term(state) for term in terms], float), MAX_COST)
        holds = [hold if term.name in HOLDING_GOALS else 1 for term in terms]
        exponents = costs * (-rates * np.where(is_penalty, strictness, holds))[:, None]
        values = np.exp(exponents)
        mean_of_goals = goal_shares @ values
        penalty = -is_penalty @ exponents
        product_of_penalties = (1 + self.tail * penalty) ** (-1 / self.tail) if self.tail else np.exp(-penalty)
        total = self.floor + (1 - self.floor) * mean_of_goals * product_of_penalties
        by_term = {term.name: row for term, row in zip(terms, values, strict=True)}
        return {"total": np.minimum(total, 1.0)} | by_term  # rounding can take the shares' sum past 1

    @cached_property
    def _table(self) -> _Table:
        terms = [term for term in self.terms if term.weight]
        goal_weights = np.array([term.weight if term.sharpness else 0 for term in terms], float)
        return _Table(
            terms=terms,
            rates=np.array([term.sharpness or term.weight for term in terms]),
            goal_shares=goal_weights / goal_weights.sum(),
            is_penalty=(goal_weights == 0).astype(float),
        )


def reward_of(weights: Mapping[str, float], shape: RewardShape) -> Reward:
    """Return the reward of the built-in terms that has these weights, by name. Any other name is passed over."""
    terms = {term.name: term for term in REWARD_TERMS}
    tolerances = {"pose": shape.tolerance, "end_effectors": shape.tolerance, "velocity": shape.speed_tolerance}
    for name, tolerance in tolerances.items():
        sharpness = terms[name].sharpness
        assert sharpness
        terms[name] = replace(terms[name], sharpness=sharpness / tolerance**2)  # the cost is a squared error
    built_in_weights = {name: weight for name, weight in weights.items() if name in terms}
    return Reward(_weighted(terms, built_in_weights), shape.free_timing, shape.floor, shape.tail)


def _weighted(terms: Mapping[str, RewardTerm], weights: Mapping[str, float]) -> tuple[RewardTerm, ...]:
    """Return the terms with these weights, in the order of the weights, and then all the others with a weight of 0."""
    named = [replace(terms[name], weight=weight) for name, weight in weights.items()]
    others = [replace(term, weight=0) for name, term in terms.items() if name not in weights]
    return (*named, *others)


_DEVICE_WEIGHTS = {"device_torque": 0.03, "device_rate": 0.05}
_PLAIN_SHAPE = RewardShape(tolerance=1, speed_tolerance=1, free_timing=False, tail=0, floor=0)
EXO_REWARDS = {
    "tracking": reward_of({"pose": 1.0} | _DEVICE_WEIGHTS, _PLAIN_SHAPE),
    "effort": reward_of({"velocity": 1.0, "effort": 20.0} | _DEVICE_WEIGHTS, _PLAIN_SHAPE),
    "metabolic": reward_of({"velocity": 1.0, "metabolic": 1.0} | _DEVICE_WEIGHTS, _PLAIN_SHAPE),
}
"""What `exo.reward` can give the exo agent in place of the walker's reward. With `velocity`, slowing does not pay."""
