"""Selective motor control: whether a patient can use one muscle group without the others of its synergy.

A clinic scores each group 2 if it moves its joint alone, 1 if other joints move with it, and 0 if only the whole leg
moves. After a stroke or in cerebral palsy, the leg then extends as a whole or flexes as a whole (Brunnstrom 1970).
"""

from collections.abc import Mapping
from typing import Any

from exo.body.body import SIDES, Synergy, sideless
from exo.body.names import normalised, on_each_side
from exo.errors import check_range

PATTERNS = (
    ("hip_extensors", "hip_adductors", "knee_extensors", "plantarflexors"),
    ("hip_flexors", "hip_abductors", "knee_flexors", "dorsiflexors"),
)
"""The groups of the leg's extensor synergy, and those of its flexor synergy."""
NORMAL_SCORE = 2
GAIN_AT_0 = 0.1
"""At a score of 0, this share of a group's excitation spreads to its partners. It is ours, and fitted to nobody."""


def resolve_selective(table: Mapping[str, Any]) -> dict[str, float]:
    """Return each score of a `[selective]` table that is below normal, by a group with its side.

    `all` stands for every group that has no entry of its own.
    """
    for name, score in normalised(table).items():
        check_range(f"selective.{name}", score, 0, NORMAL_SCORE)
    groups = [f"{group}_{side}" for side in SIDES for pattern in PATTERNS for group in pattern]
    given = on_each_side(table, ["all_r", "all_l", *groups], "[selective]")
    scores = {group: given.get(group, given.get(f"all{group[-2:]}", NORMAL_SCORE)) for group in groups}
    return {group: score for group, score in scores.items() if score < NORMAL_SCORE}


def synergy_of(group: str, score: float) -> Synergy:
    """Return how using a group of this score excites the other groups of its pattern, in the same leg."""
    [pattern] = [pattern for pattern in PATTERNS if sideless(group) in pattern]
    partners = tuple(partner + group[-2:] for partner in pattern if partner != sideless(group))
    return Synergy(group, partners, GAIN_AT_0 * (1 - score / NORMAL_SCORE))
