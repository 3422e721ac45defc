"""Set a dynamometer's readings against those of healthy people of the same size, age and sex.

A dynamometer reads less than the same person gives in walking. So a reading is not the walker's greatest moment: its
share of the normal reading is the share of its strength that the walker keeps.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from exo.body.body import GROUPS, Body, sideless
from exo.body.names import by_muscle, normalised, on_each_side
from exo.body.scaling import height_of, mass_of
from exo.errors import ExoError, check_range

GRAVITY = 9.81
AGES = (21.5, 60, 70)
"""The middle of each of the age groups of `NORMAL_TORQUES`, in years. Anyone younger or older has the nearest one's."""
NORMAL_TORQUES = {
    "hip_extensors": {"male": (0.161, 0.171, 0.144), "female": (0.181, 0.140, 0.138)},
    "hip_flexors": {"male": (0.113, 0.107, 0.101), "female": (0.127, 0.091, 0.081)},
    "knee_extensors": {"male": (0.163, 0.156, 0.137), "female": (0.159, 0.128, 0.124)},
    "knee_flexors": {"male": (0.087, 0.081, 0.069), "female": (0.080, 0.060, 0.060)},
    "plantarflexors": {"male": (0.095, 0.114, 0.106), "female": (0.104, 0.093, 0.125)},
    "dorsiflexors": {"male": (0.033, 0.028, 0.029), "female": (0.027, 0.024, 0.022)},
}
"""Peak isometric torque as a share of weight times height, from Anderson, Madigan and Nussbaum (2007), second-hand."""
SEXES = ("male", "female")
MOST_OF_NORMAL = 3
"""A reading of more than this many times the normal one is likelier a force, or of a larger person."""


def normal_readings(body: Body, person: Mapping[str, Any]) -> dict[str, float]:
    """Return what a dynamometer would read in each of `GROUPS` of a healthy person, in Nm.

    The groups that have no published norm are taken to read as much of the model's own moment as the others do.

    Args:
        body: The body at the person's size.
        person: The `[patient]` table. With no `age` they are young, and with no `sex` they have the mean of both.
    """
    sexes = [person["sex"]] if "sex" in person else SEXES
    size_nm = mass_of(body) * GRAVITY * height_of(body)
    published = {
        group: size_nm * float(np.mean([np.interp(person.get("age", 0), AGES, by_sex[sex]) for sex in sexes]))
        for group, by_sex in NORMAL_TORQUES.items()
    }
    own = dict(zip(GROUPS, body.group_moments.sum(1), strict=True))
    share_read = sum(published.values()) / sum(own[f"{group}_r"] for group in published)
    return {group: published.get(sideless(group), share_read * own[group]) for group in GROUPS}


def norms_in_words(body: Body, person: Mapping[str, Any]) -> str:
    """Return whom `normal_readings` are those of, such as "a young man of 44 kg and 1.44 m"."""
    who = {"male": "man", "female": "woman"}.get(person.get("sex", ""), "adult")
    age = person.get("age", 0)
    who = f"a young {who} of" if age <= AGES[0] else f"a healthy {who} of {age:g} years,"
    child = ", since no norm for children was found" if 0 < age < 18 else ""
    return f"{who} {mass_of(body):.0f} kg and {height_of(body):.2f} m{child}"


def measured_shares(body: Body, readings: Mapping[str, Any], person: Mapping[str, Any]) -> np.ndarray:
    """Return each muscle's share of its f0, from a `[strength]` table of Nm. Raise an `ExoError` for any bad entry."""
    if not readings:
        return np.ones(len(body.muscles))
    for name, reading in normalised(readings).items():
        check_range(f"strength.{name}", reading, 0, 2000, "Nm")
    normal = normal_readings(body, person)
    shares = {}
    for group, reading in on_each_side(readings, GROUPS, "[strength]").items():
        if reading > MOST_OF_NORMAL * normal[group]:
            raise ExoError(
                f"strength.{group} is {reading:g} Nm, and a healthy person of {mass_of(body):.0f} kg and "
                f"{height_of(body):.2f} m gives {normal[group]:.0f}. If it is a force in N, multiply it by the lever "
                "in m. Otherwise check patient.mass_kg and patient.height_m."
            )
        shares[group] = round(reading / normal[group], 4) if reading else 0.0
    return np.array(by_muscle(body, shares, body.tested_groups, lambda share: -share, 1.0))
