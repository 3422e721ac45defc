"""Rewards. Every term is exp(-cost), so each lies in [0, 1], and so does any reward made of them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from exo.errors import ExoError, check_range, unknown

GOALS = {
    "pose": 6.0,
    "joint_speed": 0.03,
    "end_effectors": 20.0,
    "velocity": 5.0,
    "contacts": 1.0,
    "trajectory": 4.0,
}
"""Terms that are averaged by their weights, with how sharply each falls with its squared error."""
PENALTIES = (
    "trunk",
    "pace",
    "effort",
    "metabolic",
    "action_rate",
    "impact",
    "joint_limits",
    "device_torque",
    "device_rate",
)
"""Terms that multiply that average. A weight multiplies the cost."""


@dataclass(frozen=True)
class Reward:
    weights: Mapping[str, float]
    tolerance: float = 1.0
    """Multiplies the errors that the pose and end effectors forgive."""
    free_timing: bool = False
    """The reference's clock follows the walker."""

    def reweighted(self, changes: Mapping[str, float]) -> "Reward":
        for name, weight in changes.items():
            if name not in (*GOALS, *PENALTIES):
                raise unknown("reward term", name, [*GOALS, *PENALTIES])
            check_range(f"The weight of {name}", weight, 0, 1000)
        weights = {name: weight for name, weight in {**self.weights, **changes}.items() if weight}
        if not weights.keys() & GOALS.keys():
            raise ExoError(f"A reward needs a weight above 0 on one of {', '.join(GOALS)}.")
        return replace(self, weights=weights)

    def terms(self, costs: Mapping[str, np.ndarray], strictness: float = 1.0) -> dict[str, np.ndarray]:
        """Each weighted term, and `total`. `strictness` multiplies the penalties."""
        sharpness = GOALS | {name: GOALS[name] / self.tolerance**2 for name in ("pose", "end_effectors")}
        terms = {
            name: np.exp(-sharpness.get(name, weight * strictness) * costs[name])
            for name, weight in self.weights.items()
        }
        goals = {name: weight for name, weight in self.weights.items() if name in GOALS}
        total = sum(weight * terms[name] for name, weight in goals.items()) / sum(goals.values())
        for name in (name for name in terms if name not in goals):
            total = total * terms[name]
        return {"total": np.minimum(total, 1.0)} | terms


_SMOOTH = {"action_rate": 0.1, "device_torque": 0.03, "device_rate": 0.05}
_IMITATE = {
    "pose": 0.5,
    "joint_speed": 0.05,
    "end_effectors": 0.15,
    "velocity": 0.3,
    "trunk": 3.0,
    "effort": 8.0,
    "impact": 2.5,
}
REWARDS = {
    "default": Reward(_IMITATE | _SMOOTH | {"pace": 20.0}),  # or a weak walker saves effort by slowing down
    "relaxed": Reward(_IMITATE | _SMOOTH | {"trunk": 1.0, "effort": 15.0}, tolerance=3.0, free_timing=True),
    "ee_velocity": Reward({"end_effectors": 0.6, "velocity": 0.4}),
    "ee": Reward({"end_effectors": 1.0}),
    "ee_energy": Reward({"end_effectors": 1.0, "effort": 6.0}),
}
EXO_REWARDS = {
    "tracking": Reward({"pose": 1.0} | _SMOOTH).reweighted({"action_rate": 0}),
    "effort": Reward({"velocity": 1.0, "effort": 20.0} | _SMOOTH).reweighted({"action_rate": 0}),
    "metabolic": Reward({"velocity": 1.0, "metabolic": 1.0} | _SMOOTH).reweighted({"action_rate": 0}),
}
"""What the exo agent can be given in place of the walker's reward. Velocity keeps slowing down from paying."""
