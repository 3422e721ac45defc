"""Describe an impairment as a clinician would: which side is affected, and which groups of muscles.

A model lists its impairments muscle by muscle. A reader wants "the left knee extensors at 10% of normal", so this
module finds the muscle groups that cover the changed muscles.
"""

from collections.abc import Collection, Mapping

import numpy as np

from exo.analysis.steady import SIDES
from exo.body import strength
from exo.body.body import Body
from exo.body.exam import Findings
from exo.body.model import IMPAIRMENTS
from exo.body.presets import benjasim_body
from exo.errors import ExoError
from exo.recording.run import Run
from exo.viz.labels import muscle_title, split_side, title

OTHER_MUSCLE_IMPAIRMENTS = ("shortening", "activation_time", "spasticity")
"""The tables of a model file that change muscles in some other way than their strength."""
PHRASES = {
    "f0": "at {:g}% of normal",
    "shortening": "with fibres {:g}% short",
    "activation_time": "taking {:g} times as long as usual",
}
"""The words that follow a muscle's name for each kind of impairment. One with a % sign takes its value in per cent."""
VALUE_DECIMALS = 3
"""Muscles whose values agree to this many decimals are described together."""


def changed_muscles(run: Run, condition: str) -> dict[str, dict[str, float]]:
    """Return the impairments that the walker had in one condition of a run.

    Returns:
        For each of `f0`, `shortening`, `activation_time` and `spasticity`, the value of each muscle that is not
        healthy. For `range`, each passive range of motion that the model gives, in degrees. All are empty for a
        population, because its patients differ.
    """
    metadata = run.metadata(condition)
    model = run.model
    changes: dict[str, dict[str, float]] = {kind: {} for kind in ("f0", *OTHER_MUSCLE_IMPAIRMENTS, "range")}
    if metadata.get("patients"):
        return changes
    changes["f0"] = {muscle: share for muscle, share in metadata.get("f0", {}).items() if share != 1}
    if condition != "healthy":
        for kind in (*OTHER_MUSCLE_IMPAIRMENTS, "range"):
            changes[kind] = model.get(kind, {})
    return changes


def walked_body(run: Run, condition: str) -> tuple[Body, np.ndarray]:
    """Return the run's body, and each muscle's share of its healthy force in one condition, of shape (muscles,).

    Every share is 1 for a population. If the run was kept without its body, the default healthy body stands in.

    Raises:
        ExoError: If the recording has a changed muscle that the body lacks.
    """
    changed_f0 = changed_muscles(run, condition)["f0"]
    has_body = (run.paths.body / "anatomy.json").is_file()
    body = Body.load(run.paths.body) if has_body else benjasim_body()
    unknown_muscles = changed_f0.keys() - set(body.muscle_names)
    if unknown_muscles:
        raise ExoError(f"{run.paths.body} does not hold the body that was recorded, which has {min(unknown_muscles)}.")
    return body, np.array([changed_f0.get(muscle, 1.0) for muscle in body.muscle_names])


def weak_sides(run: Run, condition: str) -> dict[str, str]:
    """Return the sides to mark as impaired in one condition of a run.

    Returns:
        A word for each such side, `l` or `r`. It is "weak" or "weaker" for the side that has lost the most strength.
        If no strength is lost, it is "affected" for each side that has another impairment.
    """
    changes = changed_muscles(run, condition)
    if not any(changes.values()):
        return {}
    body, f0 = walked_body(run, condition)
    weakened = strength.weak_sides(body, f0)
    if weakened:
        return weakened
    affected_names = [muscle for kind in OTHER_MUSCLE_IMPAIRMENTS for muscle in changes[kind]]
    if changes["range"]:
        # A range within normal limits gives no contracture, and so affects neither side.
        findings = Findings.from_tables(body, run.model)
        affected_names += [tissue.coordinate for tissue in findings.contractures()]
    affected_sides = {split_side(name)[1] for name in affected_names}
    return {side: "affected" for side in SIDES if side in affected_sides}


def describe_muscles(
    kind: str, values: Mapping[str, float], groups: Mapping[str, Collection[str]], muscles: Collection[str]
) -> str:
    """Return a sentence such as "Left knee extensors at 10% of normal.", or "" if no muscle is changed.

    Args:
        kind: The kind of impairment: `f0`, `shortening` or `activation_time`.
        values: The value of each muscle that is not healthy.
        groups: The names of the muscles in each muscle group.
        muscles: The names of all the body's muscles.
    """
    phrase = PHRASES[kind]
    scale = 100 if "%" in phrase else 1
    _, _, healthy_value = IMPAIRMENTS[kind]
    names_by_value = in_groups(values, healthy_value, groups, muscles)
    sentence = "; ".join(f"{names} {phrase.format(scale * value)}" for value, names in names_by_value.items())
    if not sentence:
        return ""
    return f"{sentence[0].upper()}{sentence[1:]}."


def in_groups(
    values: Mapping[str, float], healthy_value: float, groups: Mapping[str, Collection[str]], muscles: Collection[str]
) -> dict[float, str]:
    """Name the muscles that share each value, using as few muscle groups as possible.

    A group is named only if each of its muscles has that value or has already been named for a more severe one. In the
    second case it is "the rest of" the group. Muscles that no group covers are named one by one.

    Args:
        values: The value of each muscle that is not healthy.
        healthy_value: The value of a healthy muscle. A value further from it is more severe.
        groups: The names of the muscles in each muscle group.
        muscles: The names of all the body's muscles.

    Returns:
        The words for the muscles of each value, such as "left soleus, right hip flexors", with the most severe first.
    """
    muscle_sets = _nameable_sets(groups, muscles)
    rounded = {muscle: round(value, VALUE_DECIMALS) for muscle, value in values.items()}
    names_by_value = {}
    already_named: set[str] = set()
    for value in sorted(set(rounded.values()), key=lambda value: -abs(value - healthy_value)):
        unnamed = {muscle for muscle in rounded if rounded[muscle] == value}
        allowed = already_named | unnamed
        names = []
        while True:
            candidates = [name for name, members in muscle_sets.items() if members <= allowed and members & unnamed]
            if not candidates:
                break
            largest = max(candidates, key=lambda name: len(muscle_sets[name] & unnamed))
            names.append(_the_rest_of(largest) if muscle_sets[largest] & already_named else largest)
            unnamed -= muscle_sets[largest]
        names += sorted(_single_muscle_words(muscle) for muscle in unnamed)
        names_by_value[value] = ", ".join(names)
        already_named = allowed
    return names_by_value


def _nameable_sets(groups: Mapping[str, Collection[str]], muscles: Collection[str]) -> dict[str, set[str]]:
    """Return each set of muscles that has a name, by that name. The broadest come first, so that they win a tie."""
    muscle_sets = {"every muscle": set(muscles)}
    for side, side_name in SIDES.items():
        muscle_sets[f"the {side_name} leg"] = {muscle for muscle in muscles if muscle.endswith(f"_{side}")}
    for group, members in groups.items():
        sideless, side = split_side(group)
        if side == "l":
            muscle_sets[f"both {title(sideless).lower()}"] = {*members, *groups.get(f"{sideless}_r", ())}
    for group, members in groups.items():
        muscle_sets[title(group).lower()] = set(members)
    return muscle_sets


def _the_rest_of(set_name: str) -> str:
    """Return the words for a set of muscles of which some have been named already."""
    if set_name == "every muscle":
        return "every other muscle"
    if set_name.startswith(("the ", "both ")):
        return f"the rest of {set_name}"
    return f"the rest of the {set_name}"


def _single_muscle_words(name: str) -> str:
    """Return a muscle's side and anatomical name, followed by the model's name for it if that is an abbreviation."""
    sideless, side = split_side(name)
    anatomical_name = muscle_title(sideless).lower()
    words = f"{SIDES.get(side, '')} {anatomical_name}".strip()
    if not name.lower().startswith(anatomical_name):
        words += f" ({name})"
    return words
