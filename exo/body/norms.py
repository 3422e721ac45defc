"""The passive ranges of healthy joints, in degrees, by which an exam's are judged. docs/patients.md has the sources."""

import math
from collections.abc import Mapping
from typing import Any

from exo.config.motion import LEG_ANGLES
from exo.errors import ExoError, check_range, unknown

Norms = Mapping[str, Mapping[str, Any]]
"""Figures like those of `NORMS`, for each key of `[range]`."""

DORSIFLEXION_KNEE_STRAIGHT = "dorsiflexion_knee_straight"
"""The test of how far the ankle can be dorsiflexed while gastrocnemius is stretched at the knee."""
DORSIFLEXION_KNEE_BENT = "dorsiflexion_knee_bent"
"""The same test with the knee bent to 90°, where gastrocnemius is slack."""
POPLITEAL = "popliteal_angle"
"""The test of the hamstrings: how far short of straight the knee stops, with the hip bent to 90°."""
THOMAS = "thomas_test"
"""The test of the hip's flexors: how far the thigh stays above the couch. It is negative if the thigh drops below."""
TESTS = (DORSIFLEXION_KNEE_STRAIGHT, DORSIFLEXION_KNEE_BENT, POPLITEAL, THOMAS)
"""The keys of `[range]` that hold one angle."""

HAMSTRINGS_CONSTANT = 1.8
"""In Riener and Edrich (1999), the hamstrings' moment at the knee is exp(1.8 − 0.0352 knee + 0.0217 hip) Nm."""
HAMSTRINGS_KNEE_RATE = 0.0352
"""How fast that moment falls as the knee bends, per degree."""
HAMSTRINGS_HIP_RATE = 0.0217
"""How fast it rises as the hip bends, per degree."""
USUAL_POPLITEAL_DEG = 26
"""The popliteal angle of a healthy child, from Katz et al. (1992)."""

NORMS: Norms = {
    "hip_flexion": {"usual": [-20, 120], "limit": [0, 90]},
    "hip_adduction": {"usual": [-45, 30], "limit": [-25, 15]},
    "hip_rotation": {"usual": [-45, 45], "limit": [-20, 10]},
    "knee_angle": {"usual": [0, 135], "limit": [5, 110]},
    "ankle_angle": {"usual": [-50, 20], "limit": [-20, 10]},
    DORSIFLEXION_KNEE_STRAIGHT: {"usual": 15, "limit": 10},
    DORSIFLEXION_KNEE_BENT: {"usual": 25, "limit": 20},
    THOMAS: {"usual": -10, "limit": 0},
    POPLITEAL: {
        "usual": USUAL_POPLITEAL_DEG,
        "limit": 50,
        "moment": round(
            math.exp(HAMSTRINGS_CONSTANT - HAMSTRINGS_KNEE_RATE * USUAL_POPLITEAL_DEG + HAMSTRINGS_HIP_RATE * 90), 2
        ),
        "hip_ratio": round(HAMSTRINGS_HIP_RATE / HAMSTRINGS_KNEE_RATE, 4),
    },
}
"""For each key of `[range]`, the `usual` reading, and the `limit`, which is the tightest that is still normal.

The popliteal angle also has the `moment` in Nm at which it is read, and `hip_ratio`, which is the hamstrings' moment
arm at the hip over that at the knee.
"""
GRADE = "grade"
"""The key of `[norms]` that lists a share of strength for each whole grade, in place of the grades' definitions."""
_BOUNDS = {"usual": (-90, 170), "limit": (-90, 170), "moment": (1, 50), "hip_ratio": (0, 3)}
"""The lowest and the highest value that a file may give for each figure."""


def resolve_norms(table: Mapping[str, Any]) -> Norms:
    """Return `NORMS` with the changes of a model file's `[norms]`. Raise an `ExoError` for any bad entry."""
    for name, changes in table.items():
        if name == GRADE:
            _check_grade_shares(changes)
            continue
        if name not in NORMS:
            raise unknown("key of [norms]:", name, [*NORMS, GRADE])
        if not isinstance(changes, dict):
            raise ExoError(f"norms.{name} is {changes!r}, but must be a table of {', '.join(NORMS[name])}.")
        for key, value in changes.items():
            _check_figure(name, key, value)
        _check_limit(name, {**NORMS[name], **changes})
    return {name: {**NORMS[name], **table.get(name, {})} for name in NORMS}


def _check_grade_shares(shares: Any) -> None:
    if isinstance(shares, list) and len(shares) == 6:
        for share in shares:
            check_range(f"Each of norms.{GRADE}", share, 0, 1)
        if shares == sorted(shares):
            return
    raise ExoError(f"norms.{GRADE} is {shares!r}, but must be six rising shares, as in [0, 0.05, 0.1, 0.3, 0.5, 1].")


def _check_figure(name: str, key: str, value: Any) -> None:
    if key not in NORMS[name]:
        raise unknown(f"key of norms.{name}:", key, NORMS[name])
    if name in LEG_ANGLES and not (isinstance(value, list) and len(value) == 2):
        raise ExoError(f"norms.{name}.{key} is {value!r}, but must be [lowest, highest], as in {NORMS[name][key]}.")
    numbers = value if name in LEG_ANGLES else [value]
    for number in numbers:
        check_range(f"norms.{name}.{key}", number, *_BOUNDS[key])


def _check_limit(name: str, norm: Mapping[str, Any]) -> None:
    """Refuse a normal limit that allows more motion than the usual reading does."""
    usual, limit = norm["usual"], norm["limit"]
    if name in LEG_ANGLES:
        within_usual = usual[0] <= limit[0] < limit[1] <= usual[1]
    elif name in (POPLITEAL, THOMAS):
        within_usual = limit >= usual
    else:
        within_usual = limit <= usual
    if not within_usual:
        raise ExoError(f"norms.{name}.limit is {limit}, but must allow no more motion than the usual, {usual}.")
