"""Degrees or radians, and which way a knee bends: what a file says, checked against what legs can do."""

import numpy as np

from exo.config.motion import Hints
from exo.errors import ExoError
from exo.motion.motion import knee_bends_going_forward
from exo.motion.reading.gaps import Place

_LEGS = ("hip", "knee", "ankle")
MAX_JOINT_ANGLE = np.radians(200)
MAX_JOINT_SPEED = np.radians(3000)  # a footballer's kick reaches about two thirds of this


def in_radians(
    angles: dict[str, np.ndarray], labelled: dict[str, str], declared: set[str] | None, hints: Hints, notes: list[str]
) -> dict[str, np.ndarray]:
    """`labelled` is the unit in each column's label, if any. `declared` is what a .sto header says, if there is one."""
    if hints.units != "auto":
        notes.append(f"Units: {hints.units}, as you said.")
    converted = dict(angles)
    for label in sorted(set(labelled.values())):
        group = {name: values for name, values in angles.items() if labelled[name] == label}
        unit = _unit(group, angles, {label} if label else declared, notes) if hints.units == "auto" else hints.units
        if unit == "degrees":
            converted |= {name: np.radians(values) for name, values in group.items()}
    return converted


def _unit(group: dict[str, np.ndarray], angles: dict[str, np.ndarray], said: set[str] | None, notes: list[str]) -> str:
    has_knee = any(name.startswith("knee") for name in group)
    if said and len(said) == 1 and not has_knee:
        return min(said)  # only a knee moves enough to overrule a label
    legs = [values for name, values in (group if has_knee else angles).items() if name.startswith(_LEGS)]
    size = max(float(np.percentile(np.abs(values), 90)) for values in legs)
    unit = "degrees" if size > np.pi else "radians"
    if said == {"degrees"} and max(np.ptp(values) for values in legs) < 0.1:
        unit = "degrees"  # a pose held still could be either
    if said == {unit} or (said is None and unit == "degrees"):
        notes.append(f"Units: {unit}, {'as the file says' if said else 'by the size of the values'}.")
    else:
        claim = f"says {' and '.join(sorted(said))}" if said else "does not give the unit of its angles"
        notes.append(
            f"Warning: the file {claim}. The legs' angles reach {size:.3g}, so they are read as {unit}. "
            "Overrule it with --motion.units."
        )
    return unit


def with_flexion_positive(angles: dict[str, np.ndarray], hints: Hints, notes: list[str]) -> dict[str, np.ndarray]:
    """A knee bends much further than it straightens, which gives its sign away."""
    knees = {name: values for name, values in angles.items() if name.startswith("knee")}
    if hints.knee_flexion != "auto":
        words = dict.fromkeys(knees, str(hints.knee_flexion))
        notes.append(f"Knee flexion: {hints.knee_flexion} in the file, as you said.")
    else:
        bends = {name: float(np.degrees(np.percentile(values, [2, 98])).sum()) for name, values in knees.items()}
        clearest = max(bends.values(), key=abs)
        # A stiff knee says little, so it follows the other.
        bends = {name: bend if abs(bend) > 30 else clearest for name, bend in bends.items()}
        words = {name: "positive" if bend >= 0 else "negative" for name, bend in bends.items()}
        if all(values.min() < -1 < 1 < values.max() and np.abs(values).min() < 1 for values in knees.values()):
            raise ExoError(
                "The knees go far past straight both ways, so these seem to be speeds. Give the angles, or set "
                "--motion.knee-flexion if that is what they are."
            )
        if all(np.percentile(np.abs(np.degrees(values)), [50, 98]).sum() > 300 for values in knees.values()):
            raise ExoError(
                "The knee angles stay near 180°, so they seem to be the angle between thigh and shank. Give every "
                "joint's angle from standing straight, or set --motion.knee-flexion if the knees are so far bent."
            )
        if len(set(words.values())) > 1:
            notes.append(f"Warning: flexion is {' but '.join(f'{word} in {name}' for name, word in words.items())}.")
        elif abs(clearest) < 15:
            notes.append(
                f"Warning: the knees hardly bend, so that flexion is {min(words.values())} in the file is a guess. "
                "Overrule it with --motion.knee-flexion, and check that these are not speeds in rad/s."
            )
        else:
            notes.append(f"Knee flexion: {min(words.values())} in the file.")
    return angles | {name: -values for name, values in knees.items() if words[name] == "negative"}


def check_plausible(time: np.ndarray, angles: dict[str, np.ndarray], place: Place, notes: list[str]) -> None:
    """Refuse what no leg can do, and warn of what looks like a wrong sign, unit or cell."""
    jumps = []
    for name, values in angles.items():
        if not name.startswith(_LEGS):
            continue
        if (beyond := np.flatnonzero(np.abs(values) > MAX_JOINT_ANGLE)).size:
            raise ExoError(
                f"{place(beyond[0])}: {name} is {np.degrees(values[beyond[0]]):.4g}°, which no leg can do. Check the "
                "unit (--motion.units). If the number stands for a missing value, leave the cell empty."
            )
        change = np.abs(np.diff(values))
        if (fast := np.flatnonzero((change > np.radians(20)) & (change > MAX_JOINT_SPEED * np.diff(time)))).size:
            jumps.append(f"{name} jumps by {np.degrees(change[fast[0]]):.0f}° in one frame, at {place(fast[0] + 1)}")
    if jumps:
        notes.append(f"Warning: {jumps[0]}.")
    for side in "rl":
        hip, knee = angles.get(f"hip_flexion_{side}"), angles.get(f"knee_angle_{side}")
        if hip is None or knee is None or np.ptp(knee) < np.radians(30):
            continue
        for name in (f"hip_flexion_{side}", f"ankle_angle_{side}"):
            if name in angles and 0 < np.ptp(angles[name]) < np.radians(2):
                notes.append(f"Warning: {name} moves by under 2° while the knee swings. Is it alone in radians?")
        if knee_bends_going_forward(time, angles, side) < -0.55:
            notes.append(
                f"Warning: hip_flexion_{side} falls while the knee is bent, as in walking backwards. If the file has "
                f"extension positive, turn it over with --motion.joints hip_flexion_{side}=-NAME."
            )
