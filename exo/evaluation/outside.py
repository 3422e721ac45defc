"""How a patient lies outside the clinic that the general walker and controller were trained on."""

from collections.abc import Iterable

import numpy as np

from exo.body.body import GROUPS, Body, Tissue
from exo.body.clinic import Clinic
from exo.body.exam import Findings, strength_left
from exo.body.family import Family, nearest_grade
from exo.body.names import in_words
from exo.body.scales import Spasticity, strength_of
from exo.body.scaling import height_of, mass_of
from exo.motion.stepping import USUAL_M_S
from exo.setup.setup import Setup

SLIGHT_NM, ROUNDING = 2.0, 1.005


def outside(setup: Setup, clinic: Clinic) -> list[str]:
    """Each way, in words. One who is no worse than the worst of some family, in any finding, lies inside."""
    model, height = setup.model, height_of(setup.model.body)
    sizes = {"height_m": ("a height of {} m", height), "bmi": ("a BMI of {}", mass_of(model.body) / height**2)}
    found = [
        f"{words.format(f'{value:.3g}')}, not {low:g} to {high:g}"
        for name, (words, value) in sizes.items()
        for low, high in [clinic.ranges[name]]
        if not low / ROUNDING <= value <= high * ROUNDING
    ]
    never = {
        "a prosthesis": model.findings.prosthesis,
        "an orthosis": model.wears,
        "a load": model.load,
        "slow muscles": (model.knobs["activation_time"] != 1).any(),
        "shortened fibres": model.knobs["shortening"].any(),
    }
    beyond = {
        (name, side): _beyond(setup, clinic, family, side) for name, family in clinic.families.items() for side in "lr"
    }
    (name, _), worse = min(beyond.items(), key=lambda own: len(own[1]))
    found += [words for words, has in never.items() if has]
    return found + [f"{', '.join(worse)} than in the nearest family, {in_words(name)}"] * bool(worse)


def _beyond(setup: Setup, clinic: Clinic, family: Family, side: str) -> list[str]:
    model, body, exam = setup.model, clinic.body, clinic.worst(family, side)
    worst, own = Findings.of(body, exam), model.findings
    weaker = _weaker(clinic, model.knobs["f0"], strength_left(body, exam["grade"], worst))
    spastic = [name for name, x in own.spasticity.items() if x.gain > worst.spasticity.get(name, Spasticity()).gain]
    angles = setup.reference.frames.angles
    tight, tightest = (_peaks(body, each.contractures(), angles) for each in (own, worst))
    faster = max(setup.config.task.speeds or [model.speed or USUAL_M_S]) > family.speeds[1] * clinic.ranges["pace"][1]
    return [
        *(f"weaker {in_words(name)}" for name in weaker),
        *["more spasticity"] * bool(spastic),
        *(f"a tighter {in_words(name)}" for name in np.array(body.coordinate_names)[tight > tightest + SLIGHT_NM]),
        *["a faster walk"] * faster,
    ]


def _weaker(clinic: Clinic, f0: np.ndarray, least: np.ndarray) -> list[str]:
    """The groups, or else the muscles, that neither the family nor the further weak groups account for."""
    left, members, found = f0 * ROUNDING < least, clinic.body.group_shares > 0, list[str]()
    mild = f0 * ROUNDING >= strength_of("", nearest_grade(clinic.ranges["further_grade"][0]))
    further = round(clinic.ranges["further_groups"][1])
    while (members & left).any():
        own = members[group := int((members & left).sum(1).argmax())] & left
        if further and mild[own].all():
            further -= 1
        else:
            found.append(GROUPS[group])
        left &= ~own
    return found + np.array(clinic.body.muscle_names)[left].tolist()


def _peaks(body: Body, tissues: Iterable[Tissue], angles: np.ndarray) -> np.ndarray:
    """The most that contractures would resist a healthy stride with, in Nm at each coordinate."""
    moments, column = np.zeros_like(angles), body.coordinate_names.index
    for own in tissues:
        angle = angles[:, column(own.coordinate)] + own.ratio * angles[:, column(own.coupled or own.coordinate)]
        moments[:, column(own.coordinate)] += abs(own.moment) * np.exp(own.rate * (angle - own.end))
    return moments.max(0)
