"""Tell which group's test in an exam a muscle mainly serves.

A muscle can act in several groups, but it takes the grade and the spasticity of only this one.
"""

import re
from collections.abc import Mapping

NAME_PATTERNS = {
    "hip_internal_rotators": "gl(ut)?min1",
    "hip_external_rotators": "p[ie]ri|gem|quadfem|obt",
    "hip_flexors": "ilia|iliop|psoas|sar",
    "hip_extensors": "gl(ut)?max",
    "hip_abductors": "gl(ut)?(med|min)|tfl",
    "hip_adductors": "add|grac|pect",
    "knee_flexors": "bf[ls]h|bifem|semi|hamstr",
    "knee_extensors": "vas|rect?fem",
    "plantarflexors": "gas|(med|lat)gas",
}
"""How the names of each group's muscles begin in MyoLeg and in OpenSim's models, for those that act in several.

The first pattern that fits decides. Moment arms alone would not do: the hamstrings are tested at the knee, though their
arm is longer at the hip.
"""


def tested_group(muscle: str, moment_arms: Mapping[str, float]) -> tuple[str, ...]:
    """Return a tuple of the muscle's one group, with its side. It is empty for a muscle of the trunk.

    Args:
        muscle: The muscle's name, with its side.
        moment_arms: Its moment arm in each group that it acts in. If its name is not known, the longest decides.
    """
    if not moment_arms:
        return ()
    side = muscle[-2:]
    for group, pattern in NAME_PATTERNS.items():
        if re.match(pattern, muscle.lower().replace("_", "")):
            return (group + side,)
    return (max(moment_arms, key=lambda group: moment_arms[group]),)
