"""Tell on which side of its limb a muscle lies. A hinge's moment arm cannot tell, but the muscle's name often does."""

import re

LATERAL = re.compile("lat|^per|^bf|^bifem|^tfl|^e[dx].*d")
"""Matches the muscles named lateral, the peroneals, biceps femoris, tensor fasciae latae and extensor digitorum."""
MEDIAL = re.compile("med|^semi|^grac|^sar|tib_?post|^f[dl]")
"""Matches those named medial, the inner hamstrings, gracilis, sartorius, tibialis posterior and the long flexors."""


def outward(muscle: str) -> int:
    """Return 1 for a lateral muscle, -1 for a medial one, and 0 if its name says neither or both."""
    lateral = LATERAL.search(muscle.lower()) is not None
    medial = MEDIAL.search(muscle.lower()) is not None
    if lateral == medial:
        return 0
    return 1 if lateral else -1
