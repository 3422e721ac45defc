"""Say how a patient lies outside the population that the general walker and controller were trained on.

A patient lies inside if their size is within its ranges, they have nothing that it never draws, and in every finding
they are no worse than the worst patient of some one family.
"""

from collections.abc import Iterable

import numpy as np

from exo.body.body import GROUPS, Body, Tissue
from exo.body.exam import Findings
from exo.body.family import Family, nearest_grade
from exo.body.model import Model
from exo.body.names import in_words
from exo.body.population import Population
from exo.body.scales import Spasticity
from exo.body.scaling import height_of, mass_of
from exo.motion.stepping import USUAL_M_S
from exo.setup.setup import Setup

SLIGHT_NM = 2.0
"""A contracture counts as tighter than a family's only if it resists a stride with this much more."""
ROUNDING = 1.005
"""A figure may lie beyond a range by this factor, since the population's own patients are rounded."""


def outside(setup: Setup, population: Population) -> list[str]:
    """Return a phrase for each way in which the setup's one patient lies outside a population that has families."""
    reasons = [*_unusual_sizes(setup.model.body, population), *_never_drawn(setup.model)]
    comparisons = []
    for name, family in population.families.items():
        for side in "lr":
            comparisons.append((name, _worse_than(setup, population, family, side)))
    nearest_family, worse = min(comparisons, key=lambda comparison: len(comparison[1]))
    if worse:
        reasons.append(f"{', '.join(worse)} than in the nearest family, {in_words(nearest_family)}")
    return reasons


def _unusual_sizes(body: Body, population: Population) -> list[str]:
    height_m = height_of(body)
    bmi = mass_of(body) / height_m**2
    sizes = (("height_m", height_m, f"a height of {height_m:.3g} m"), ("bmi", bmi, f"a BMI of {bmi:.3g}"))
    reasons = []
    for key, value, words in sizes:
        low, high = population.ranges[key]
        if not low / ROUNDING <= value <= high * ROUNDING:
            reasons.append(f"{words}, not {low:g} to {high:g}")
    return reasons


def _never_drawn(model: Model) -> list[str]:
    """Return what the patient has that no family draws."""
    features = {
        "a prosthesis": model.findings.prosthesis,
        "an orthosis": model.wears,
        "a crutch or a handrail": model.support,
        "poor selective control": model.findings.selective,
        "a load": model.load,
        "pain": model.pain,
        "slow muscles": (model.knobs["activation_time"] != 1).any(),
        "shortened fibres": model.knobs["shortening"].any(),
    }
    return [words for words, present in features.items() if present]


def _worse_than(setup: Setup, population: Population, family: Family, side: str) -> list[str]:
    """Return a phrase for each finding in which the patient is worse than a family's worst, drawn on this side."""
    model, body = setup.model, population.body
    worst_exam = population.worst_exam(family, side)
    worst = Findings.from_tables(body, worst_exam)

    weaker = _weaker_groups(population, model.knobs["f0"], population.grade_scale.of_muscles(worst_exam["grade"]))
    reasons = [f"weaker {in_words(name)}" for name in weaker]

    reflexes = model.findings.spasticity
    if any(reflexes[muscle].gain > worst.spasticity.get(muscle, Spasticity()).gain for muscle in reflexes):
        reasons.append("more spasticity")

    stride = setup.reference.frames.angles
    resistance = _peak_resistance(body, model.findings.contractures(), stride)
    worst_resistance = _peak_resistance(body, worst.contractures(), stride)
    for coordinate in np.array(body.coordinate_names)[resistance > worst_resistance + SLIGHT_NM]:
        reasons.append(f"a tighter {in_words(coordinate)}")

    speeds_m_s = setup.config.task.speeds or [model.usual_speed_m_s or USUAL_M_S]
    if max(speeds_m_s) > family.usual_speed_m_s[1] * population.ranges["pace"][1]:
        reasons.append("a faster walk")
    return reasons


def _weaker_groups(population: Population, f0: np.ndarray, family_f0: np.ndarray) -> list[str]:
    """Return the weak groups, or else muscles, that neither a family nor the further weak groups account for.

    `f0` is each muscle's share of its force in the patient, and `family_f0` that in the family's worst.
    """
    members = population.body.group_shares > 0
    unexplained = f0 * ROUNDING < family_f0
    lowest_further_f0 = population.grade_scale.of_muscles({"all": nearest_grade(population.ranges["further_grade"][0])})
    mildly_weak = f0 * ROUNDING >= lowest_further_f0
    further_groups_left = round(population.ranges["further_groups"][1])
    groups = []
    while (members & unexplained).any():
        group = int((members & unexplained).sum(1).argmax())  # the one that explains the most muscles
        muscles = members[group] & unexplained
        if further_groups_left and mildly_weak[muscles].all():
            further_groups_left -= 1
        else:
            groups.append(GROUPS[group])
        unexplained &= ~muscles
    return groups + np.array(population.body.muscle_names)[unexplained].tolist()


def _peak_resistance(body: Body, contractures: Iterable[Tissue], angles: np.ndarray) -> np.ndarray:
    """Return the most that contractures would resist a stride with, in Nm at each coordinate.

    `angles` are the stride's, in radians, with the shape (frames, coordinates).
    """
    moments = np.zeros_like(angles)
    for tissue in contractures:
        column = body.coordinate_names.index(tissue.coordinate)
        angle = angles[:, column]
        if tissue.coupled:
            angle = angle + tissue.ratio * angles[:, body.coordinate_names.index(tissue.coupled)]
        moments[:, column] += abs(tissue.moment) * np.exp(tissue.rate * (angle - tissue.end))
    return moments.max(0)
