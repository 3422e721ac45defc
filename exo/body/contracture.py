"""Turn the passive ranges of an exam into the tissue that limits them. See docs/patients.md.

A contracture is a joint that has lost some of its passive range. It has the usual joint's exponential curve of moment
against angle, moved by the range that it has lost. The body already has the usual curve, so only the difference is
added. Angles here are in degrees.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from exo.body.body import SIDES, Body, Tissue, sideless
from exo.body.names import normalised, on_each_side
from exo.body.norms import (
    DORSIFLEXION_KNEE_BENT,
    DORSIFLEXION_KNEE_STRAIGHT,
    HAMSTRINGS_KNEE_RATE,
    NORMS,
    POPLITEAL,
    TESTS,
    THOMAS,
    Norms,
)
from exo.config.motion import LEG_ANGLES
from exo.errors import ExoError, check_range

EXAMINER_NM = 15.0
"""The moment at which an examiner reads the end of a joint's range, on a body of benjaSIM's size."""
RATE_PER_DEG = 0.0843
"""How fast that moment rises exponentially with the angle. It is the calf's rate in Riener and Edrich (1999)."""
BENT_DEG = 90
"""How far the knee is bent in one test of dorsiflexion, and the hip in the test of the popliteal angle."""


def resolve_range(body: Body, table: Mapping[str, Any]) -> dict[str, Any]:
    """Return the checked entries of a `[range]` table, each under a name with a side.

    A name with no side stands for both, unless a side has its own entry. The popliteal angle is what the knee lacks of
    straight, whichever its sign.
    """
    joints = [name for name in LEG_ANGLES if f"{name}_r" in body.coordinate_names]
    names = [f"{name}_{side}" for name in (*joints, *TESTS) for side in SIDES]
    on_each_side(table, names, "[range]")  # checks the names before any reading
    return on_each_side({name: _checked(name, value) for name, value in normalised(table).items()}, names, "[range]")


def contractures(ranges: Mapping[str, Any], norms: Norms, moment_scale: float) -> list[Tissue]:
    """Return the tissue that resists beyond a usual joint's. A range within normal limits adds none.

    Args:
        ranges: As `resolve_range` returns them.
        norms: What counts as usual, and as still normal.
        moment_scale: Multiplies the moments, for a body of another size than benjaSIM's.
    """
    tissues = []
    for side in SIDES:
        readings = {sideless(name): value for name, value in ranges.items() if name.endswith(f"_{side}")}
        calf_tested = DORSIFLEXION_KNEE_STRAIGHT in readings or DORSIFLEXION_KNEE_BENT in readings
        for joint in LEG_ANGLES:
            if joint in readings:
                lower, upper = _joint_tissues(f"{joint}_{side}", readings[joint], norms[joint], moment_scale)
                if not (THOMAS in readings and joint == "hip_flexion"):  # there that test sets the lower end
                    tissues.append(lower)
                if not (calf_tested and joint == "ankle_angle"):  # there the calf's own tests set the upper end
                    tissues.append(upper)
        if calf_tested:
            tissues.append(_calf_tissue(side, readings, norms, moment_scale))
        if THOMAS in readings:
            tissues.append(_hip_flexors_tissue(side, readings[THOMAS], norms[THOMAS], moment_scale))
        if POPLITEAL in readings:
            tissues.append(_hamstrings_tissue(side, readings[POPLITEAL], norms[POPLITEAL], moment_scale))
    return [tissue for tissue in tissues if tissue.moment]


def _joint_tissues(coordinate: str, ends: list[float], norm: Mapping[str, Any], moment_scale: float) -> list[Tissue]:
    """Return the tissue at the lower end of a joint's range, and that at the upper end."""
    tissues = []
    for direction, end, usual, limit in zip((-1, 1), ends, norm["usual"], norm["limit"], strict=True):
        lost = direction * (usual - end)
        moment = EXAMINER_NM * moment_scale * _abnormal_share(lost, direction * (usual - limit))
        tissues.append(_tissue(coordinate, moment, direction * RATE_PER_DEG, end, lost))
    return tissues


def _calf_tissue(side: str, readings: Mapping[str, Any], norms: Norms, moment_scale: float) -> Tissue:
    """Return the tissue of the two tests of dorsiflexion. It slackens as the knee bends, as gastrocnemius does.

    If only one test was made, the other is taken to differ from it by as much as usual.
    """
    norm_straight = norms[DORSIFLEXION_KNEE_STRAIGHT]
    norm_bent = norms[DORSIFLEXION_KNEE_BENT]
    usual_gap = norm_bent["usual"] - norm_straight["usual"]
    if DORSIFLEXION_KNEE_STRAIGHT in readings:
        straight = readings[DORSIFLEXION_KNEE_STRAIGHT]
    else:
        straight = readings[DORSIFLEXION_KNEE_BENT] - usual_gap
    bent = readings.get(DORSIFLEXION_KNEE_BENT, straight + usual_gap)
    if bent < straight:
        raise ExoError(
            f"range.{DORSIFLEXION_KNEE_BENT}_{side} is {bent:g}°, but cannot be less than with the knee straight, "
            f"{straight:g}°."
        )
    if "ankle_angle" in readings and readings["ankle_angle"][1] < straight:
        raise ExoError(
            f"range.ankle_angle_{side} ends at {readings['ankle_angle'][1]:g}°, but the tests of dorsiflexion give "
            f"{straight:g}° with the knee straight. Make them agree."
        )
    lost_straight = norm_straight["usual"] - straight
    lost_bent = norm_bent["usual"] - bent
    share = max(
        _abnormal_share(lost_straight, norm_straight["usual"] - norm_straight["limit"]),
        _abnormal_share(lost_bent, norm_bent["usual"] - norm_bent["limit"]),
    )
    moment = EXAMINER_NM * moment_scale * share
    tissue = _tissue(f"ankle_angle_{side}", moment, RATE_PER_DEG, straight, max(lost_straight, lost_bent))
    return replace(tissue, coupled=f"knee_angle_{side}", ratio=(straight - bent) / BENT_DEG)


def _hip_flexors_tissue(side: str, thomas: float, norm: Mapping[str, Any], moment_scale: float) -> Tissue:
    """Return the tissue of a Thomas test. It tightens as the hip extends."""
    lost = thomas - norm["usual"]
    moment = EXAMINER_NM * moment_scale * _abnormal_share(lost, norm["limit"] - norm["usual"])
    return _tissue(f"hip_flexion_{side}", moment, -RATE_PER_DEG, thomas, lost)


def _hamstrings_tissue(side: str, popliteal: float, norm: Mapping[str, Any], moment_scale: float) -> Tissue:
    """Return the tissue of a popliteal angle. It tightens as the knee straightens and as the hip bends."""
    lost = popliteal - norm["usual"]
    moment = norm["moment"] * moment_scale * _abnormal_share(lost, norm["limit"] - norm["usual"])
    end_with_hip_straight = popliteal - BENT_DEG * norm["hip_ratio"]
    tissue = _tissue(f"knee_angle_{side}", moment, -HAMSTRINGS_KNEE_RATE, end_with_hip_straight, lost)
    return replace(tissue, coupled=f"hip_flexion_{side}", ratio=-norm["hip_ratio"])


def _tissue(coordinate: str, moment: float, rate_per_deg: float, end: float, lost: float) -> Tissue:
    """Return a curve that reaches `moment` at `end`, less the usual one, which does so `lost` degrees further on."""
    added = math.copysign(moment * math.expm1(-abs(rate_per_deg) * lost), -rate_per_deg)
    return Tissue(coordinate, added, rate=math.degrees(rate_per_deg), impairment=True, end=math.radians(end))


def _abnormal_share(lost: float, normal_loss: float) -> float:
    """Return how much of the tissue counts: none up to the normal limit, and all from half as far beyond it again.

    So one degree on a goniometer does not turn a healthy joint into a tight one.
    """
    if lost <= normal_loss:
        return 0.0
    if lost >= 1.5 * normal_loss:
        return 1.0
    return 2 * (lost / normal_loss - 1)


def _checked(name: str, value: Any) -> Any:
    """Return an entry of `[range]`: one angle for a test, or the two ends of a joint's range."""
    if sideless(name) == POPLITEAL:
        check_range(f"range.{name}", value, -90, 90, "degrees short of a straight knee")
        return abs(value)
    if sideless(name) == THOMAS:
        check_range(f"range.{name}", value, -40, 70, "degrees above the couch")
        return value
    if sideless(name) in TESTS:
        check_range(f"range.{name}", value, -50, 60, "degrees")
        return value
    ends = value if isinstance(value, list) else []
    for end in ends:
        check_range(f"range.{name}", end, -90, 170, "degrees")
    lowest, highest = NORMS[sideless(name)]["usual"]
    if len(ends) != 2 or ends[0] >= min(ends[1], highest) or ends[1] <= lowest:
        signs = "Flexion, adduction, internal rotation and dorsiflexion are positive."
        raise ExoError(f"range.{name} is {value!r}, but must be [lowest, highest], as in {[lowest, highest]}. {signs}")
    return ends
