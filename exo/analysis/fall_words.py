"""Put a condition's falls into words: which way the walker went down, when, why, and which muscles were strained."""

from collections.abc import Mapping
from typing import Any

from exo.analysis.steady import SIDES

COMMON_SHARE = 1 / 3
"""The share of the falls in which a muscle group or a cause must play a part for it to count as common."""
MOST_NAMED = 3
"""The most causes, or muscle groups, that a sentence names. The rest are only counted."""
CAUSE_WORDS = {
    "tripped": "the {side} foot caught the floor in swing",
    "buckled": "the {side} {joint} gave way under load",
    "lost_balance": "it lost its balance with no trip or buckle",
}
"""The words for each cause that `diagnose_falls` gives."""
DIRECTION_WORDS = {"forward": "forward", "backward": "backward", "left": "to the left", "right": "to the right"}
"""The words for each direction that `diagnose_falls` gives."""


def explain_falls(figures: Mapping[str, Any], causes: Mapping[tuple[str, str, str], int], always_fell: bool) -> str:
    """Return two sentences: how the walker fell, and which muscle groups were at their limit.

    Args:
        figures: The counts of `fall_summary.fall_figures`.
        causes: The number of falls for each (cause, side, joint), commonest first.
        always_fell: Whether every episode ended in a fall.
    """
    falls = figures["diagnosed"]
    if always_fell:
        opening = "It fell in every episode"
    elif falls == 1:
        opening = "It fell"
    else:
        opening = f"In {falls} falls it went down"

    direction = _direction_in_words(figures["directions"], falls)
    roughly = "about " if falls > 1 else ""
    when = f"after {roughly}{figures['median_time_s']:.1f} s"

    if not figures["pushed"]:
        push = ""
    elif figures["pushed"] < falls:
        push = f"after a push, in {figures['pushed']}, "
    else:
        push = "after a push, "

    groups = common_groups(figures)
    muscles = f"At their limit just before: {_groups_in_words(groups)}." if groups else "No muscle group stood out."
    return f"{opening}, {direction}, {when}: {push}{_causes_in_words(causes, falls)}. {muscles}"


def common_groups(figures: Mapping[str, Any]) -> list[str]:
    """Return the muscle groups that were commonly at their limit, from the counts of `fall_summary.fall_figures`."""
    return [group for group, count in figures["at_limit"].items() if count >= COMMON_SHARE * figures["diagnosed"]]


def alternatives(phrases: list[str]) -> str:
    """Return one or more phrases joined as alternatives: `a, b, or c`."""
    return _joined(phrases, ", or ")


def _direction_in_words(counts: Mapping[str, int], falls: int) -> str:
    """Name the commonest direction, which comes first in `counts`, if over half of the falls went that way."""
    direction, count = next(iter(counts.items()))
    if count == falls:
        return DIRECTION_WORDS[direction]
    if 2 * count > falls:
        return f"mostly {DIRECTION_WORDS[direction]}"
    return "in no one direction"


def _causes_in_words(causes: Mapping[tuple[str, str, str], int], falls: int) -> str:
    """Name the commonest causes, each with its count unless it explains every fall."""
    phrases = []
    for (cause, side, joint), count in list(causes.items())[:MOST_NAMED]:
        phrase = CAUSE_WORDS[cause].format(side=side, joint=joint)
        if count < falls:
            phrase += f" ({count})"
        phrases.append(phrase)
    other_falls = sum(list(causes.values())[MOST_NAMED:])
    if other_falls:
        phrases.append(f"a trip, buckle or topple of another kind ({other_falls})")
    return alternatives(phrases)


def _groups_in_words(groups: list[str]) -> str:
    """Name muscle groups: `dorsiflexors_l` is `the left dorsiflexors`. A group on both sides is named once."""
    sides_by_name: dict[str, list[str]] = {}
    for group in groups:
        name, _, side = group.rpartition("_")
        sides_by_name.setdefault(name.replace("_", " "), []).append(SIDES[side])
    phrases = [
        f"both legs' {name}" if len(sides) > 1 else f"the {sides[0]} {name}" for name, sides in sides_by_name.items()
    ]
    if len(phrases) > MOST_NAMED:
        phrases = [*phrases[:MOST_NAMED], f"{len(phrases) - MOST_NAMED} more"]
    return _joined(phrases, " and ")


def _joined(phrases: list[str], last_separator: str) -> str:
    if len(phrases) == 1:
        return phrases[0]
    return ", ".join(phrases[:-1]) + last_separator + phrases[-1]
