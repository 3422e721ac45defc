"""Describe a model's impairments in words, as `python -m exo.exam` prints them."""

import numpy as np

from exo.body.body import GROUP_ACTIONS, GROUPS
from exo.body.dynamometer import NORMAL_TORQUES, normal_readings, norms_in_words
from exo.body.model import IMPAIRMENTS, Model
from exo.body.names import in_words
from exo.body.strength import groups_in_words, lost_moments, sides_in_words, weak_sides
from exo.viz.impairment import describe_muscles


def exam_lines(model: Model) -> list[str]:
    """Return the lines that describe a model.

    They are its description, a note on what each finding of its clinical exam became in the simulation, and then the
    changes to its muscles and the strength that it has left, in Nm and as a share of normal.
    """
    facts = {
        "Shortening": _describe_impairment(model, "shortening"),
        "Activation": _describe_impairment(model, "activation_time"),
    }
    if model.wears:
        facts["Wears"] = f"{model.wears.get('description', 'an orthosis')}."
    if model.population:
        facts["Population"] = "each episode has its own patient. For one of them, give patient:POPULATION:SEED."
        facts["Strength, times each patient's own"] = _describe_impairment(model, "f0")
    else:
        facts |= _strength_facts(model)
    fact_lines = [f"{heading}: {words}" for heading, words in facts.items() if words]
    table = [] if model.population else _strength_table(model)
    return [model.description or model.name, *model.notes, *fact_lines, *table]


def _strength_table(model: Model) -> list[str]:
    """Return a table of what a dynamometer would read in each group, and what share of the normal reading that is."""
    body, person = model.body, model.tables.get("patient", {})
    normal = normal_readings(body, person)
    moments = dict(zip(GROUPS, body.tested_moments, strict=True))
    lines = ["", f"{'By dynamometer':22}{'left':>16}{'right':>16}{'normal':>11}"]
    for group in GROUP_ACTIONS:
        if moments[f"{group}_r"].any() and moments[f"{group}_l"].any():
            cells = ""
            for side in "lr":
                share = np.average(model.knobs["f0"], weights=moments[f"{group}_{side}"])
                cells += f"{share * normal[f'{group}_{side}']:7.1f} Nm {share:5.0%}"
            mark = "" if group in NORMAL_TORQUES else " *"
            lines.append(f"{in_words(group):22}{cells}{normal[f'{group}_r']:8.0f} Nm{mark}")
    return [
        *lines,
        f"Normal is for {norms_in_words(body, person)}. * Estimated from the model, for lack of a norm.",
    ]


def _strength_facts(model: Model) -> dict[str, str]:
    """Return sentences on one person's strength by muscle, by muscle group and by side, under their headings."""
    body = model.body
    f0 = model.knobs["f0"]
    facts = {"Strength": _describe_impairment(model, "f0") or "Normal.", "Whole groups": groups_in_words(body, f0)}
    sides = weak_sides(body, f0)
    if sides:
        lost = lost_moments(body, f0)
        moments = f"The left has lost {lost['l']:.0f} Nm of joint moment in all, and the right {lost['r']:.0f}."
        facts["Weak side"] = f"{sides_in_words(sides)} {moments}"
    return facts


def _describe_impairment(model: Model, kind: str) -> str:
    """Return a sentence on the muscles that have this kind of impairment, or "" if none has."""
    body = model.body
    _, _, healthy_value = IMPAIRMENTS[kind]
    values = zip(body.muscle_names, model.knobs[kind], strict=True)
    changed = {muscle: value for muscle, value in values if value != healthy_value}
    return describe_muscles(kind, changed, body.group_members, body.muscle_names)
