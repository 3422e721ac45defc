"""The settings that a run, a crouch or a clip needs. With a walk's, the walker falls, or never flies."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from exo.body.body import Body
from exo.config import Config, parse_pairs
from exo.config.settings import changed, not_given
from exo.motion.reference import Reference

LEAST_FLIGHT, CROUCH_DEG = 0.05, 20.0
"""A motion flies for this share of its time. In a crouch, a knee is never straighter than this."""
SOFTER, STIFFEST, SLOWER = 1.6, 4.0, 2
"""A body with nerves has a softer servo, and must learn its delay too: it takes more stiffness and more samples."""


@dataclass(frozen=True)
class Kind:
    name: str
    samples: int
    """From random weights, as the bundled walker's habits keep it from learning these."""
    stiffness: float
    weights: Mapping[str, float]
    settings: Mapping[str, Any] = field(default_factory=dict)


_UNHURRIED = {"impact": 0.0, "effort": 1.0, "pace": 0.0, "trunk": 1.0}
_BALLISTIC = {"effort": 0.0, "trunk": 0.0, "velocity": 0.05, "pose": 0.3, "trajectory": 0.6, "action_rate": 0.02}
RUN = Kind("a run", 2_000_000, 2.0, _UNHURRIED | {"pace": 3.0, "flight": 1.0})
CROUCH = Kind("a crouch", 2_000_000, 2.5, {"effort": 2.0})
CLIP = Kind("a clip", 4_000_000, 1.5, _UNHURRIED)
LEAP = Kind("a clip with a flight", 9_000_000, 3.0, _UNHURRIED | _BALLISTIC, {"walker.start_phase": "adaptive"})


def kind_of(reference: Reference, body: Body) -> Kind | None:
    """None for an upright walk."""
    if reference.flight > LEAST_FLIGHT:
        return RUN if reference.cyclic else LEAP
    if not reference.cyclic:
        return CLIP
    knees = reference.frames.angles[:, [name.startswith("knee_angle") for name in body.coordinate_names]]
    return CROUCH if np.degrees(knees.min(0).max()) > CROUCH_DEG else None


def scratch_budget(reference: Reference, body: Body) -> int | None:
    kind = kind_of(reference, body)
    return kind.samples * (SLOWER if body.everyday else 1) if kind else None


def fitted(config: Config, reference: Reference, body: Body) -> tuple[Config, list[str]]:
    """With what the motion needs and the user did not give, and a note that names it."""
    if not (kind := kind_of(reference, body)):
        return config, []
    stiffness, weights = min(kind.stiffness * (SOFTER if body.everyday else 1), STIFFEST), dict(kind.weights)
    if config.reward == "natural":  # its energy is priced for a walk
        weights = {name.replace("trunk", "posture"): weight for name, weight in weights.items()} | {"energy": 0.0}
    given = parse_pairs("reward_weights", config.reward_weights)
    pairs = [f"{name}={weight:g}" for name, weight in weights.items() if name not in given]
    left = not_given(config, {"walker.stiffness": stiffness, **kind.settings})
    anew = not (config.from_scratch or config.start or config.frozen_walker)
    flags = ["--from-scratch"] * anew + [f"--{name.replace('_', '-')} {value}" for name, value in left.items()]
    flags += ["--reward-weights", *pairs] * bool(pairs)
    left |= {"from_scratch": config.from_scratch or anew, "reward_weights": (*config.reward_weights, *pairs)}
    return changed(config, left), [f"Settings: this is {kind.name}, so it trains with {' '.join(flags)}."] * bool(flags)
