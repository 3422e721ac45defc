"""Read the mass that a person carries, segment by segment. It is spread as the segment's own mass is."""

from collections.abc import Mapping

from exo.body.body import SIDES
from exo.body.names import normalised
from exo.errors import check_range, unknown

TRUNK = ("torso", "pelvis")
"""The segments that have no side."""
LIMBS = ("thigh", "shank", "foot")
"""The segments of which there is one on each side."""
HEAVIEST_KG = 60
"""The most that one segment can carry."""


def resolve_load(table: Mapping[str, float]) -> dict[str, float]:
    """Return the kilograms on each segment that carries any, from a model file's `[load]`."""
    load = by_segment(normalised(table), "load", HEAVIEST_KG, "kg")
    return {segment: kilograms for segment, kilograms in load.items() if kilograms}


def by_segment(table: Mapping[str, float], kind: str, most: float, unit: str) -> dict[str, float]:
    """Return a table's checked values by segment, in alphabetical order, with a side on each limb.

    Args:
        table: Values by segment. A limb with no side means that much on each, unless a side has its own entry.
        kind: The table's name, for messages.
        most: The highest value that is allowed. The lowest is 0.
        unit: The values' unit, for messages.
    """
    # The limbs with no side come first, so that those with one overwrite them.
    stands_for = {limb: [f"{limb}_{side}" for side in SIDES] for limb in LIMBS}
    sided_limbs = [segment for both in stands_for.values() for segment in both]
    stands_for |= {segment: [segment] for segment in (*TRUNK, *sided_limbs)}
    for name, value in table.items():
        if name not in stands_for:
            raise unknown(f"segment of [{kind}]:", name, stands_for)
        check_range(f"{kind}.{name}", value, 0, most, unit)
    values: dict[str, float] = {}
    for name, segments in stands_for.items():
        if name in table:
            values |= dict.fromkeys(segments, float(table[name]))
    return dict(sorted(values.items()))
