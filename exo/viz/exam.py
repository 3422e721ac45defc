"""Describe a model's impairments in words, as `python -m exo.exam` prints them."""

from exo.body.model import IMPAIRMENTS, Model
from exo.body.strength import groups_in_words, lost_moments, sides_in_words, weak_sides
from exo.viz.impairment import describe_muscles


def exam_lines(model: Model) -> list[str]:
    """Return the lines that describe a model.

    They are its description, a note on what each finding of its clinical exam became in the simulation, and then the
    changes to its muscles and the strength that it has left.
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
    return [model.description or model.name, *model.notes, *fact_lines]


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
