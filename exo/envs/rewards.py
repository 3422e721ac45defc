"""The costs that rewards are made of, and how they make one. The goals are those of DeepMimic (Peng et al. 2018)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from exo.agents import Arrays
from exo.body.body import LUMBAR_AXES
from exo.body.quaternions import rotation_between
from exo.envs.observations import touching
from exo.envs.state import State
from exo.envs.terms import RewardTerm
from exo.errors import ExoError, check_range, unknown

AHEAD_S, TURN_RADIUS_M, FLIGHT_CLEARANCE_M = 0.2, 0.4, 0.02
LIMIT_MARGIN_RAD, PELVIS_SHARE = 0.05, 0.3
ENERGY_UNIT_W_KG = (4.5, 3.5, 50.0)
"""Standing, for the speed squared, and for the speed times the slope."""
METABOLIC_UNIT_W_KG, TORQUE_UNIT_NM = 10.0, 40.0


@dataclass(frozen=True)
class Reward:
    """A weighted mean of goals, times penalties. Each is exp(-cost), so all lie in [0, 1], and falling never pays."""

    terms: tuple[RewardTerm, ...]
    """Those of weight 0 are not computed."""
    free_timing: bool = False
    """The reference's clock follows the walker."""
    floor: float = 0.0
    """The share that is paid for being upright. Without it, a walker that is charged for energy coasts and falls."""

    @property
    def weights(self) -> dict[str, float]:
        return {term.name: term.weight for term in self.terms if term.weight}

    def reweighted(self, changes: Mapping[str, float]) -> "Reward":
        """Terms keep their order, and those that had no weight follow in the order given."""
        terms = {term.name: term for term in self.terms}
        for name, weight in (weights := {**self.weights, **changes}).items():
            if name not in terms:
                raise unknown("reward term", name, terms)
            check_range(f"The weight of {name}", weight, 0, 1000)
        goals = [name for name, term in terms.items() if term.sharpness]
        if not any(map(weights.get, goals)):
            raise ExoError(f"A reward needs a weight above 0 on one of {', '.join(goals)}.")
        return replace(self, terms=tuple(replace(terms[n], weight=weights.get(n, 0)) for n in {**weights, **terms}))

    def __call__(self, state: State, strictness: float = 1.0) -> Arrays:
        """`total`, and each term. `strictness` multiplies the penalties."""
        terms, rates, shares, penalties = self._table
        costs = np.fmin(np.array([term(state) for term in terms], float), 1e6)
        exponents = costs * (-rates * np.where(penalties, strictness, 1))[:, None]
        values = np.exp(exponents)
        total = self.floor + (1 - self.floor) * (shares @ values) * np.exp(penalties @ exponents)
        return {"total": np.minimum(total, 1.0)} | {term.name: row for term, row in zip(terms, values, strict=True)}

    @cached_property
    def _table(self) -> tuple[list[RewardTerm], np.ndarray, np.ndarray, np.ndarray]:
        """The terms that count, what multiplies each one's cost, each goal's share, and 1 for each penalty."""
        terms = [term for term in self.terms if term.weight]
        goals = np.array([term.weight * bool(term.sharpness) for term in terms], float)
        rates = np.array([term.sharpness or term.weight for term in terms])
        return terms, rates, goals / goals.sum(), 1.0 * (goals == 0)


def pose(state: State) -> np.ndarray:
    return _squares(state.joint_angles - state.target.angles)


def joint_speed(state: State) -> np.ndarray:
    return _squares(state.joint_speeds - state.target.speeds)


def end_effectors(state: State) -> np.ndarray:
    return _squares(state.ankles - state.target.feet)


def velocity(state: State) -> np.ndarray:
    reference, error = state.task.reference, state.velocity - state.target.velocity
    if reference.cyclic:  # speed that is read from a rigid pelvis's feet swings about twice as far as a person's
        error[:, 0] += (state.target.velocity[:, 0] - state.wanted_speed) / 2
    return error**2 @ [1, 0.5, 0 if reference.cyclic else 0.5]


def contacts(state: State) -> np.ndarray:
    return _squares(touching(state.foot_heights) - state.target.contacts)


def flight(state: State) -> np.ndarray:
    """While the reference is in the air, how near the floor the feet are. A loaded sole sinks, and costs more."""
    in_air = state.target.contacts.max(1) < 0.5
    return in_air * np.clip(1 - state.foot_heights / FLIGHT_CLEARANCE_M, 0, 2).sum(1)


def trajectory(state: State) -> np.ndarray:
    """Where the errors in height and turn are heading. A flight is decided by the speeds at take-off."""
    target = state.target
    height = state.position[:, 2] - target.position[:, 2] + AHEAD_S * (state.velocity[:, 2] - target.velocity[:, 2])
    turn = rotation_between(target.orientation, state.orientation) + AHEAD_S * (state.angular_velocity - target.spin)
    return height**2 + _squares(TURN_RADIUS_M * turn)


def trunk(state: State) -> np.ndarray:
    return _squares(rotation_between(state.target.orientation, state.orientation))


def posture(state: State) -> np.ndarray:
    """The trunk against gravity and the way ahead, and less strictly, the pelvis."""
    pelvis = rotation_between(state.target.orientation, state.orientation) - np.outer(state.slope, [0, 1, 0])
    axes = np.array([LUMBAR_AXES.get(name, (0, 0, 0)) for name in state.coordinates])
    return _squares(pelvis + (state.joint_angles - state.target.angles) @ axes) + PELVIS_SHARE * _squares(pelvis)


def stance(state: State) -> np.ndarray:
    """While standing, the error in the feet's distance apart. On a soft floor they slowly slide if pressed outwards."""
    apart = [np.hypot(*(feet[:, 3:5] - feet[:, :2]).T) for feet in (state.ankles, state.target.feet)]
    return np.abs(apart[0] - apart[1]) * (state.wanted_speed == 0)


def energy(state: State) -> np.ndarray:
    """In units that grow with the speed and the climb, so that no task's episodes earn too little to learn from."""
    (standing, walking, climbing), speed = ENERGY_UNIT_W_KG, state.wanted_speed
    return state.spent / state.mass / (standing + speed * (walking * speed + climbing * np.maximum(state.slope, 0)))


def metabolic(state: State) -> np.ndarray:
    return state.metabolic_power / state.mass / METABOLIC_UNIT_W_KG


def action_rate(state: State) -> np.ndarray:
    return _squares(state.action - state.previous.action) / state.action.shape[1]


def joint_limits(state: State) -> np.ndarray:
    low, high = np.array([(coordinate.low, coordinate.high) for coordinate in state.task.body.coordinates]).T
    room = np.minimum(state.joint_angles - low, high - state.joint_angles)
    return _squares(np.maximum(1 - room / LIMIT_MARGIN_RAD, 0))


def device_torque(state: State) -> np.ndarray:
    return _squares(state.device_command) / (state.device_command.shape[1] * TORQUE_UNIT_NM**2)


def device_rate(state: State) -> np.ndarray:
    return _squares(state.device_command - state.previous.command) / (state.device_command.shape[1] * TORQUE_UNIT_NM**2)


def _squares(values: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", values, values)
