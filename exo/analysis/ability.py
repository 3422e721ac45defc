"""Say whether a person can take the stairs or rise from the chair at all, which is what such a verdict leads with."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from exo.analysis.cheapest import STAYS_UP
from exo.analysis.proportions import to_whole_percent

DOING = {"stairs_up": "climb the stairs", "stairs_down": "go down the stairs", "sit_to_stand": "rise from the chair"}
"""What a person can or cannot do, in each activity."""
PATTERN_WORDS = {
    "alternating": "step over step",
    "right_first": "one step at a time, right leg first",
    "left_first": "one step at a time, left leg first",
}
"""The words for each way of taking a flight."""
SOMETIMES = 0.1
"""Someone who completes less than this share of the episodes cannot do it. From `STAYS_UP` on, they can."""


def activity_figures(metadata: Mapping[str, Sequence[Mapping[str, Any]]]) -> dict[str, Any]:
    """Return the summary's `activity`, from the metadata of each condition's recording in each training seed.

    It has the activity's `name`, the settings of its course, and on stairs each condition's `patterns` by seed.
    """
    first = next(iter(metadata.values()))[0]
    figures = {"name": first["activity"], **first["course"]}
    if figures.pop("pattern", None):
        figures["patterns"] = {name: [seed["course"]["pattern"] for seed in seeds] for name, seeds in metadata.items()}
    return figures


def ability_in_words(summary: Mapping[str, Any], practised: bool) -> str:
    """Return the sentence on who can do a summary's activity, and how. It is empty for a walk.

    Only walkers that have `practised` their condition, all for as long, show what a person can or cannot do.
    """
    if "activity" not in summary:
        return ""
    conditions, doing = summary["conditions"], DOING[summary["activity"]["name"]]
    if not practised:
        shares = [f"{name} {to_whole_percent(figures['upright']):.0%}" for name, figures in conditions.items()]
        return f"This cannot tell who can {doing}, for want of practice. Tries completed: {'; '.join(shares)}."
    if "assisted" not in conditions:
        last = list(conditions)[-1]
        return f"{'The healthy walker' if last == 'healthy' else 'This person'} {_ability(summary, last, doing)}."
    without, with_it = _ability(summary, "unassisted", doing), _ability(summary, "assisted", "")
    return f"With no device this person {without}, and with it {with_it}."


def course_in_words(activity: Mapping[str, Any]) -> str:
    """Return what was asked, as in "rising from a seat of 45 cm", from a summary's `activity`."""
    if "seat" in activity:
        return f"rising from a seat of {100 * activity['seat']:.3g} cm"
    way = "up" if activity["name"] == "stairs_up" else "down"
    steps = f"{100 * activity['riser']:.3g} × {100 * activity['tread']:.3g} cm"
    return f"going {way} steps of {steps} at {activity['cadence']:.0f} a minute"


def _ability(summary: Mapping[str, Any], condition: str, doing: str) -> str:
    """Return a phrase such as "can climb the stairs, step over step (97% of tries completed)"."""
    share = summary["conditions"][condition]["upright"]
    verb = "can" if share >= STAYS_UP else "can only sometimes" if share >= SOMETIMES else "cannot"
    phrase = f"{verb} {doing}".strip()
    patterns = Counter(summary["activity"].get("patterns", {}).get(condition, ()))
    if patterns and share >= SOMETIMES:
        phrase += ", " + " or ".join(PATTERN_WORDS[pattern] for pattern, _ in patterns.most_common())
    return f"{phrase} ({to_whole_percent(share):.0%} of tries completed)"
