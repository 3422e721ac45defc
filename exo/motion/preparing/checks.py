"""Set a prepared motion beside the file's, whatever read it, and say what changed and the likely cause."""

import numpy as np

from exo.motion.motion import Motion, legs_step_together

REPORTED_DEG, NOTABLE_DEG = 1.0, 4.0
NOTABLE_SPEED_SHARE = 0.25
NOTABLE_DEPTH_M = 0.01


def note_changes(
    heading: str,
    cause: str,
    names: list[str],
    before: np.ndarray,
    after: np.ndarray,
    notes: list[str],
    advice: str = "",
) -> None:
    """The angles are in radians, a column for each name. `advice` goes with a warning."""
    said, most = [], np.degrees(np.abs(after - before).max(axis=0))
    for index in np.argsort(-most)[: (most >= REPORTED_DEG).sum()]:
        old, new = np.degrees([before[:, index], after[:, index]])
        peak = f" (its peak from {old.max():z.0f}° to {new.max():z.0f}°)" * int(abs(new.max() - old.max()) >= 2)
        said.append(f"{names[index]} by up to {max(new - old, key=abs):+.0f}°{peak}")
    if said:
        notable = bool(most.max() > NOTABLE_DEG)
        notes.append(
            f"{'Warning' if notable else heading}: {cause} changed {', '.join(said)}. {advice * notable}".strip()
        )


def note_refit(motion: Motion, names: list[str], before: np.ndarray, after: np.ndarray, notes: list[str]) -> None:
    advice = f"{_likely_cause(motion)} To leave the angles alone, give --motion.angles keep."
    note_changes("Feet", "standing on a level floor", names, before, after, notes, advice)


def note_dragging(heights: np.ndarray, notes: list[str]) -> None:
    """`heights` are each foot's above the floor: frame, side."""
    for side, depth in zip(("right", "left"), -heights.min(axis=0), strict=True):
        if depth > NOTABLE_DEPTH_M:
            notes.append(
                f"Warning: the {side} foot goes {100 * depth:.0f} cm through the floor, so the walker must differ."
            )


def check_legs(motion: Motion, notes: list[str]) -> None:
    if legs_step_together(motion.time, motion.angles):
        notes.append(
            "Warning: the legs move together. Most likely each runs over its own gait cycle, or one is given twice. A "
            "table of one cycle, with a column of per cent, has its left leg moved by half a stride."
        )


def check_speed(motion: Motion, recorded: float | None, speed: float, notes: list[str]) -> None:
    if recorded and abs(abs(speed) / recorded - 1) > NOTABLE_SPEED_SHARE:
        notes.append(
            f"Warning: the walker goes at {speed:.2f} m/s, and the person at {recorded:.2f}. {_likely_cause(motion)} "
            "Check the unit of length (--motion.scale), or set the speed with --motion.speed."
        )


def _likely_cause(motion: Motion) -> str:
    if "pelvis_tilt" not in motion.angles:
        return (
            "The file has no pelvic tilt, so 0 is taken, and a clinic's hip angles are from a pelvis that leans some "
            "12° forward: add a column pelvis_tilt, negative forward."
        )
    if not any(name.startswith("ankle") for name in motion.angles):
        return "The file has no ankles."
    return "The person's legs, feet or pelvis are unlike the walker's, or an angle has an offset or the wrong sign."
