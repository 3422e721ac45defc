"""Refuse the entries of a model file that are valid but could mean two things, and say what to write for each."""

from collections.abc import Mapping
from itertools import combinations, product
from typing import Any

from exo.body.body import Body, sideless
from exo.body.names import normalised
from exo.body.norms import NORMS
from exo.body.range_words import MOTIONS
from exo.body.scaling import height_of
from exo.errors import ExoError

STRENGTH_TABLES = ("f0", "grade", "strength")
"""The tables of a model file that can each give a muscle's strength."""
MOST_F0 = 4
"""The highest share of f0 that one entry may give. The backflip needs 2, so more is likelier a per cent or a grade."""
PLAUSIBLE_BMI = (15, 45)
"""Outside this body mass index, a mass that comes with no height is likelier that of a shorter or a taller person."""
TWO_POSITIVE_ANGLES = ("ankle_angle", "hip_adduction", "hip_rotation")
"""The joints whose range a clinic records as two positive angles."""
FAR_FROM_NEUTRAL_DEG = 10
"""A range of such a joint that starts at this angle or above has probably lost a minus sign."""


def check_unambiguous(body: Body, tables: Mapping[str, Any]) -> None:
    """Raise an `ExoError` if a model file's tables could mean two things.

    Args:
        body: The file's body, before it is scaled to the patient's size.
        tables: The file's tables, whose values must each be valid.
    """
    _check_strength_is_given_once(tables)
    _check_size(body, tables.get("patient", {}))
    for name, ends in normalised(tables.get("range", {})).items():
        if sideless(name) in TWO_POSITIVE_ANGLES:
            _check_signs(name, *ends)


def check_fractions(f0: Mapping[str, float]) -> None:
    """Raise an `ExoError` if a share of f0, by muscle or group, looks like a per cent."""
    for name, share in f0.items():
        if isinstance(share, int | float) and MOST_F0 < share <= 100:
            raise ExoError(
                f"f0 of {name} is {share:g}, which would be {share:g} times the healthy strength. It is a fraction: "
                f"for {share:g}%, give {share / 100:g}. One entry can be at most {MOST_F0}, and a muscle test's grade "
                "goes in [grade]."
            )


def _check_strength_is_given_once(tables: Mapping[str, Any]) -> None:
    for first, second in combinations(STRENGTH_TABLES, 2):
        for one, other in product(normalised(tables.get(first, {})), normalised(tables.get(second, {}))):
            if one in (other, sideless(other)) or other == sideless(one):
                raise ExoError(
                    f"{first}.{one} and {second}.{other} both give the strength of the same muscles. Keep one of them."
                )


def _check_size(body: Body, person: Mapping[str, float]) -> None:
    if "mass_kg" not in person or "height_m" in person:
        return
    mass_kg = person["mass_kg"]
    height_m = height_of(body)
    bmi = mass_kg / height_m**2
    if not PLAUSIBLE_BMI[0] <= bmi <= PLAUSIBLE_BMI[1]:
        raise ExoError(
            f"patient.mass_kg is {mass_kg:g} with no height, so the patient would be {height_m:.2f} m tall, with a BMI "
            f"of {bmi:.0f}. Give patient.height_m too."
        )


def _check_signs(name: str, low: float, high: float) -> None:
    """Refuse a range in degrees that looks like a clinic's two positive angles, or like its ends swapped."""
    joint = sideless(name)
    negative, positive = MOTIONS[joint]
    usual = NORMS[joint]["usual"]
    # Only in rotation do patients often have more of the positive motion than is usual, and less of the negative.
    swapped = joint != "hip_rotation" and high > max(usual[1], -low)
    if low >= FAR_FROM_NEUTRAL_DEG or swapped:
        how_much = f"only {-low:g}° of" if low < 0 else "no"
        raise ExoError(
            f"range.{name} is {[low, high]}, which would mean up to {high:g}° of {positive} and "
            f"{how_much} {negative}. Give [lowest, highest] with {negative} negative: "
            f"{high:g}° of {negative} and {abs(low):g}° of {positive} are {[-high, abs(low)]}, and the usual range is "
            f"{usual}. More than the usual changes nothing."
        )
