"""The strength that a body has left, by muscle group and by side. Everything that prints it asks here.

Throughout, the argument `f0` is each muscle's share of its healthy force.
"""

import numpy as np

from exo.body.body import GROUPS, SIDES, Body
from exo.body.names import in_words

SIDE_NAMES = {"l": "Left", "r": "Right"}
"""The word with which a sentence begins for each side."""
EQUAL_WITHIN = 0.01
"""Two legs whose losses differ by less than this share are equally weak: a body need not be quite symmetric."""


def lost_moments(body: Body, f0: np.ndarray) -> dict[str, float]:
    """Return the joint moment that the leg "l" and the leg "r" have lost, in Nm, summed over their muscle groups.

    A muscle that is stronger than usual makes up for no other.
    """
    lost_by_group = body.group_moments @ np.maximum(1 - f0, 0)
    lost = {}
    for side in sorted(SIDES):
        on_this_side = [group.endswith(f"_{side}") for group in GROUPS]
        lost[side] = float(lost_by_group[on_this_side].sum())
    return lost


def weak_sides(body: Body, f0: np.ndarray) -> dict[str, str]:
    """Return the side that has lost the most joint moment, or both if they are equal, or none.

    Each has its word: "weaker" if the other side has lost some too, though less, and otherwise "weak".
    """
    lost = lost_moments(body, f0)
    most = max(lost.values())
    worst = [side for side, moment in lost.items() if moment > (1 - EQUAL_WITHIN) * most]
    both_have_lost = all(lost.values())
    return dict.fromkeys(worst, "weaker" if len(worst) == 1 and both_have_lost else "weak")


def sides_in_words(sides: dict[str, str]) -> str:
    """Return a sentence for the answer of `weak_sides`, such as "Left." or "Right is the weaker."."""
    if len(sides) != 1:
        return "Both." if sides else "Neither."
    [(side, word)] = sides.items()
    return f"{SIDE_NAMES[side]} is the weaker." if word == "weaker" else f"{SIDE_NAMES[side]}."


def groups_in_words(body: Body, f0: np.ndarray) -> str:
    """Return a sentence with the share of its healthy force that each changed group has, or "" if none is changed.

    Every muscle that acts in a group counts, so gastrocnemius is among the knee's flexors.
    """
    shares = dict(zip(GROUPS, 1 - body.group_shares @ (1 - f0), strict=True))
    left_first = sorted(GROUPS, key=lambda group: group[-1])
    changed = [group for group in left_first if round(shares[group], 2) != 1]
    words = ", ".join(f"{in_words(group)} {shares[group]:z.0%}" for group in changed)
    return f"{words.capitalize()}." if words else ""
