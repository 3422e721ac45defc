"""Settle whether a table's angles are degrees or radians, and which sign a bent knee has.

Files often leave these unsaid, or say them wrongly, so what a file says is checked against what legs can do. Angles
here are dictionaries from a coordinate's name to its value in each frame. Each function appends what it decided to
`notes`, for the user, and obeys the user's `hints` where there are any.
"""

import numpy as np

from exo.config.motion import Hints
from exo.errors import ExoError
from exo.motion.motion import knee_hip_correlation
from exo.motion.reading.gaps import PlaceOfFrame

STILL_RANGE = 0.1
"""Legs whose angles vary by less than this, in the file's unit, are held still, and so do not show that unit."""
CLEAR_BEND_DEG = 30
"""A knee shows its own sign if its two extremes add up to more than this. A stiffer one follows the other knee."""
MIN_BEND_DEG = 15
"""If neither knee's extremes add up to this much, the sign is a guess."""
INCLUDED_ANGLE_DEG = 300
"""A knee whose median and peak add up to more than this is being measured between thigh and shank."""
PAST_STRAIGHT_RAD = 1
"""No knee goes this far from straight in both directions."""
MAX_JOINT_ANGLE_RAD = np.radians(200)
"""No joint of the leg reaches this angle."""
MAX_JOINT_SPEED_RAD_S = np.radians(3000)
"""No joint of the leg turns this fast. A footballer's kick reaches about two thirds of it."""
MIN_JUMP_RAD = np.radians(20)
"""A smaller change in one frame is not reported as a jump, however fast."""
SWINGING_KNEE_RAD = np.radians(30)
"""A knee with at least this range is swinging, so the rest of its leg should move too."""
MIN_RANGE_RAD = np.radians(2)
"""Beside a swinging knee, a hip or an ankle with less range than this may be in another unit."""
BACKWARDS_CORRELATION = -0.55
"""A leg walks backwards if its knee's angle and its hip's speed correlate by less than this."""

_LEG_JOINTS = ("hip", "knee", "ankle")


def in_radians(
    angles: dict[str, np.ndarray],
    label_units: dict[str, str],
    header_units: set[str] | None,
    hints: Hints,
    notes: list[str],
) -> dict[str, np.ndarray]:
    """Return the angles in radians.

    Args:
        angles: The angles in the file's own unit.
        label_units: The unit in each one's label: "degrees", "radians" or an empty string.
        header_units: The units that the file's header names, or None if its format has no place for them.
        hints: The user's choices, of which `units` overrules the file.
        notes: The list to which the decision is appended.
    """
    if hints.units != "auto":
        notes.append(f"Units: {hints.units}, as you said.")
    converted = dict(angles)
    for label_unit in sorted(set(label_units.values())):
        group = {name: values for name, values in angles.items() if label_units[name] == label_unit}
        unit: str = hints.units
        if unit == "auto":
            stated_units = {label_unit} if label_unit else header_units
            unit = _decide_unit(group, angles, stated_units, notes)
        if unit == "degrees":
            converted |= {name: np.radians(values) for name, values in group.items()}
    return converted


def with_flexion_positive(angles: dict[str, np.ndarray], hints: Hints, notes: list[str]) -> dict[str, np.ndarray]:
    """Return the angles, which are radians, with each knee negated if the file has its flexion negative."""
    knees = {name: values for name, values in angles.items() if name.startswith("knee")}
    if hints.knee_flexion == "auto":
        _check_knees_are_flexion(knees)
        flexion_signs = _flexion_signs(knees, notes)
    else:
        flexion_signs = dict.fromkeys(knees, str(hints.knee_flexion))
        notes.append(f"Knee flexion: {hints.knee_flexion} in the file, as you said.")
    return angles | {name: -values for name, values in knees.items() if flexion_signs[name] == "negative"}


def check_plausible(time: np.ndarray, angles: dict[str, np.ndarray], place: PlaceOfFrame, notes: list[str]) -> None:
    """Refuse radians that no leg can reach, and warn of what looks like a wrong sign, unit or cell."""
    jumps = []
    for name, values in angles.items():
        if not name.startswith(_LEG_JOINTS):
            continue
        impossible = np.flatnonzero(np.abs(values) > MAX_JOINT_ANGLE_RAD)
        if impossible.size:
            frame = impossible[0]
            raise ExoError(
                f"{place(frame)}: {name} is {np.degrees(values[frame]):.4g}°, which no leg can do. Check the "
                "unit (--motion.units). If the number stands for a missing value, leave the cell empty."
            )
        changes = np.abs(np.diff(values))
        too_fast = np.flatnonzero((changes > MIN_JUMP_RAD) & (changes > MAX_JOINT_SPEED_RAD_S * np.diff(time)))
        if too_fast.size:
            frame = too_fast[0]
            jumps.append(f"{name} jumps by {np.degrees(changes[frame]):.0f}° in one frame, at {place(frame + 1)}")
    if jumps:
        notes.append(f"Warning: {jumps[0]}.")
    for side in "rl":
        _check_swinging_leg(time, angles, side, notes)


def _decide_unit(
    group: dict[str, np.ndarray], all_angles: dict[str, np.ndarray], stated_units: set[str] | None, notes: list[str]
) -> str:
    """Return "degrees" or "radians" for a group of columns whose labels state the same unit, or none."""
    has_knee = any(name.startswith("knee") for name in group)
    if stated_units and len(stated_units) == 1 and not has_knee:
        return next(iter(stated_units))  # only a knee moves enough to overrule a label
    evidence = group if has_knee else all_angles
    leg_angles = [values for name, values in evidence.items() if name.startswith(_LEG_JOINTS)]
    size = max(float(np.percentile(np.abs(values), 90)) for values in leg_angles)
    unit = "degrees" if size > np.pi else "radians"
    if stated_units == {"degrees"} and max(np.ptp(values) for values in leg_angles) < STILL_RANGE:
        unit = "degrees"
    if stated_units == {unit}:
        notes.append(f"Units: {unit}, as the file says.")
    elif stated_units is None and unit == "degrees":
        notes.append(f"Units: {unit}, by the size of the values.")
    else:
        claim = f"says {' and '.join(sorted(stated_units))}" if stated_units else "does not give the unit of its angles"
        notes.append(
            f"Warning: the file {claim}. The legs' angles reach {size:.3g}, so they are read as {unit}. "
            "Overrule it with --motion.units."
        )
    return unit


def _check_knees_are_flexion(knees: dict[str, np.ndarray]) -> None:
    """Refuse columns that seem to hold the knees' speeds, or the angles between thigh and shank."""

    def swings_through_straight(values: np.ndarray) -> bool:
        goes_both_ways = values.min() < -PAST_STRAIGHT_RAD and values.max() > PAST_STRAIGHT_RAD
        return goes_both_ways and np.abs(values).min() < PAST_STRAIGHT_RAD  # not merely wrapping round at 180°

    if all(swings_through_straight(values) for values in knees.values()):
        raise ExoError(
            "The knees go far past straight both ways, so these seem to be speeds. Give the angles, or set "
            "--motion.knee-flexion if that is what they are."
        )
    if all(np.percentile(np.abs(np.degrees(values)), [50, 98]).sum() > INCLUDED_ANGLE_DEG for values in knees.values()):
        raise ExoError(
            "The knee angles stay near 180°, so they seem to be the angle between thigh and shank. Give every "
            "joint's angle from standing straight, or set --motion.knee-flexion if the knees are so far bent."
        )


def _flexion_signs(knees: dict[str, np.ndarray], notes: list[str]) -> dict[str, str]:
    """Return "positive" or "negative" for each knee. It bends much further than it straightens, which shows that."""
    bends_deg = {name: float(np.degrees(np.percentile(values, [2, 98])).sum()) for name, values in knees.items()}
    clearest_bend = max(bends_deg.values(), key=abs)
    signs = {}
    for name, bend in bends_deg.items():
        deciding_bend = bend if abs(bend) > CLEAR_BEND_DEG else clearest_bend
        signs[name] = "positive" if deciding_bend >= 0 else "negative"
    first_sign = next(iter(signs.values()))
    if len(set(signs.values())) > 1:
        disagreement = " but ".join(f"{sign} in {name}" for name, sign in signs.items())
        notes.append(f"Warning: flexion is {disagreement}.")
    elif abs(clearest_bend) < MIN_BEND_DEG:
        notes.append(
            f"Warning: the knees hardly bend, so that flexion is {first_sign} in the file is a guess. "
            "Overrule it with --motion.knee-flexion, and check that these are not speeds in rad/s."
        )
    else:
        notes.append(f"Knee flexion: {first_sign} in the file.")
    return signs


def _check_swinging_leg(time: np.ndarray, angles: dict[str, np.ndarray], side: str, notes: list[str]) -> None:
    """Warn if the knee swings while its hip or ankle hardly moves, or while its hip moves the wrong way."""
    knee = angles.get(f"knee_angle_{side}")
    if f"hip_flexion_{side}" not in angles or knee is None or np.ptp(knee) < SWINGING_KNEE_RAD:
        return
    for name in (f"hip_flexion_{side}", f"ankle_angle_{side}"):
        if name in angles and 0 < np.ptp(angles[name]) < MIN_RANGE_RAD:
            notes.append(f"Warning: {name} moves by under 2° while the knee swings. Is it alone in radians?")
    if knee_hip_correlation(time, angles, side) < BACKWARDS_CORRELATION:
        notes.append(
            f"Warning: hip_flexion_{side} falls while the knee is bent, as in walking backwards. If the file has "
            f"extension positive, turn it over with --motion.joints hip_flexion_{side}=-NAME."
        )
