"""Compare a fitted motion with the file that it came from, and tell the user what changed and the likely cause.

Each function appends sentences to `notes`, the list that the user is shown. A sentence that starts with `Warning:`
points to something that could be wrong.
"""

import numpy as np

from exo.motion.motion import Motion, legs_step_together

REPORTED_DEG = 1.0
"""A change to an angle is reported if it is at least this large."""
REPORTED_PEAK_DEG = 2
"""A change to an angle's peak is reported too if it is at least this large."""
WARNING_DEG = 4.0
"""A change to an angle that is larger than this is a warning."""
WARNING_SPEED_SHARE = 0.25
"""The walker's speed may differ from the person's by this share without a warning."""
WARNING_DEPTH_M = 0.01
"""A foot may go this far through the floor without a warning."""


def note_changes(
    heading: str,
    cause: str,
    names: list[str],
    before: np.ndarray,
    after: np.ndarray,
    notes: list[str],
    advice: str = "",
    warns: bool = True,
) -> None:
    """Note which angles a step of the fitting changed, the largest change first.

    Args:
        heading: The note's first word, unless a change is large enough to make it a warning.
        cause: What changed the angles, as the subject of a sentence.
        names: The coordinates' names.
        before: The angles before the step, in radians, of shape (frame, coordinate).
        after: The angles after it.
        notes: The list to append to.
        advice: What the user can do about it, which is added to a warning only.
        warns: Whether a large change is a warning.
    """
    largest_changes = np.degrees(np.abs(after - before).max(axis=0))
    reported_count = (largest_changes >= REPORTED_DEG).sum()
    changes = []
    for index in np.argsort(-largest_changes)[:reported_count]:
        old, new = np.degrees([before[:, index], after[:, index]])
        change = f"{names[index]} by up to {max(new - old, key=abs):+.0f}°"
        if abs(new.max() - old.max()) >= REPORTED_PEAK_DEG:
            change += f" (its peak from {old.max():z.0f}° to {new.max():z.0f}°)"
        changes.append(change)
    if not changes:
        return
    sentence = f"{cause} changed {', '.join(changes)}."
    if warns and largest_changes.max() > WARNING_DEG:
        notes.append(f"Warning: {sentence} {advice}".strip())
    else:
        notes.append(f"{heading}: {sentence}")


def note_foot_fitting(
    motion: Motion, names: list[str], before: np.ndarray, after: np.ndarray, notes: list[str]
) -> None:
    """Note how putting the feet on the floor changed the angles, which are radians of shape (frame, coordinate)."""
    advice = f"{_likely_cause(motion)} To leave the angles alone, give --motion.angles keep."
    note_changes("Feet", "standing on a level floor", names, before, after, notes, advice)


def check_feet_above_floor(heights: np.ndarray, notes: list[str]) -> None:
    """Warn of a foot that goes through the floor. `heights` are the soles' above it in metres: (frame, side)."""
    for side, depth in zip(("right", "left"), -heights.min(axis=0), strict=True):
        if depth > WARNING_DEPTH_M:
            notes.append(
                f"Warning: the {side} foot goes {100 * depth:.0f} cm through the floor, so the walker must differ."
            )


def check_legs_alternate(motion: Motion, notes: list[str]) -> None:
    """Warn if both legs step at once."""
    if legs_step_together(motion.time, motion.angles):
        notes.append(
            "Warning: the legs move together. Most likely each runs over its own gait cycle, or one is given twice. A "
            "table of one cycle, with a column of per cent, has its left leg moved by half a stride."
        )


def check_speed(motion: Motion, person_speed: float, walker_speed: float, notes: list[str]) -> None:
    """Warn if the walker's speed is far from that of the person who was recorded. Both are in m/s."""
    if abs(abs(walker_speed) / person_speed - 1) > WARNING_SPEED_SHARE:
        notes.append(
            f"Warning: the walker goes at {walker_speed:.2f} m/s, and the person at {person_speed:.2f}. "
            f"{_likely_cause(motion)} Check the unit of length (--motion.scale), or set the speed with --motion.speed."
        )


def _likely_cause(motion: Motion) -> str:
    """Return a sentence on why this motion might not suit the walker."""
    if "pelvis_tilt" not in motion.angles:
        return (
            "The file has no pelvic tilt, so 0 is taken, and a clinic's hip angles are from a pelvis that leans some "
            "12° forward: add a column pelvis_tilt, negative forward."
        )
    if not any(name.startswith("ankle") for name in motion.angles):
        return "The file has no ankles."
    return "The person's legs, feet or pelvis are unlike the walker's, or an angle has an offset or the wrong sign."
