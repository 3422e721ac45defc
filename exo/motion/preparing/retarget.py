"""Motion retargeting: fit a motion to a body, as a looped gait or a one-off clip."""

from collections.abc import Callable
from functools import partial

import numpy as np

from exo.body.body import Body, other_side
from exo.config.motion import PELVIS_ANGLES, Hints
from exo.errors import ExoError
from exo.motion.motion import Motion, stack
from exo.motion.preparing.checks import check_legs, check_speed, note_dragging, note_refit
from exo.motion.preparing.clip import clip_reference
from exo.motion.preparing.cycle import closed_cycle, steady_pelvis
from exo.motion.preparing.figure import SWING_CLEARANCE_M, Figure
from exo.motion.preparing.gait import gait_reference
from exo.motion.preparing.stride import CLOSE, Stride, find_stride
from exo.motion.reference import Reference
from exo.motion.rotation import from_pelvis_angles

CYCLE_S = (0.2, 10.0)
MOST_SPEEDUP = 2.5
TRAVELLING_M_S = 0.2
LEVEL_M = 0.08


def prepare_motion(
    motion: Motion,
    body: Body,
    hints: Hints = Hints(),  # noqa: B008
    notes: list[str] | None = None,
    swing_clearance: float = SWING_CLEARANCE_M,
) -> Reference:
    """What was decided is added to `notes`, in the manner of `Motion.notes`."""
    notes = [] if notes is None else notes
    figure = Figure(body, swing_clearance, hints.angles == "keep")
    check_legs(motion, notes)
    stride = find_stride(motion, hints)
    known = {*motion.angles, *map(other_side, motion.angles if stride else ())}
    if absent := [name for name in figure.names if name not in known]:
        doubt = "Warning" if any(name.startswith("ankle") for name in absent) else "Absent"
        notes.append(f"{doubt}: the file has no {', '.join(absent)}, so 0 is taken.")
    if stride is None:
        if hints.speed:
            raise ExoError("--motion.speed is for a looped motion, and this is played once. See --motion.cycle.")
        notes.append("Cycle: none, so the clip is played once.")
        reference = clip_reference(motion, figure, notes)
        pace = f"{reference.duration:.2f} s"
    else:
        reference = _loop(motion, figure, stride, hints, notes)
        pace = f"a stride of {reference.duration:.2f} s at {reference.speed:.2f} m/s"
    if figure.keeps_angles:
        frames = reference.frames
        note_dragging(frames.position[:, 2:] + figure.locate(frames.orientation, frames.angles).heights, notes)
    notes.append(f"Walker: {pace}{f', {reference.flight:.0%} of it in flight' * bool(reference.flight)}.")
    return reference


def recorded_speed(motion: Motion, stride: Stride) -> float | None:
    """How fast the person's own pelvis crossed the floor, or None on a treadmill or where the file does not say."""
    if motion.position is None:
        return None
    times = np.minimum(stride.ends, motion.time[-1])
    travel = [np.diff(np.interp(times, motion.time, axis))[0] for axis in motion.position.T[:2]]
    speed = float(np.linalg.norm(travel) / (times[1] - times[0]))
    return speed if speed > TRAVELLING_M_S else None


def _loop(motion: Motion, figure: Figure, stride: Stride, hints: Hints, notes: list[str]) -> Reference:
    duration = stride.duration * (1 + stride.half)
    if not CYCLE_S[0] <= duration <= CYCLE_S[1]:
        raise ExoError(
            f"The cycle would last {duration:.3g} s, but must last from {CYCLE_S[0]:g} to {CYCLE_S[1]:g} s. Choose "
            "one with --motion.start and --motion.end."
        )
    speed = recorded_speed(motion, stride)
    notes.append(
        f"Cycle: {'half a stride, mirrored,' if stride.half else 'a stride'} from {stride.start:.2f} to "
        f"{stride.ends[1]:.2f} s, {f'at {speed:.2f} m/s' if speed else 'on the spot'} in the file."
    )
    if motion.position is not None:
        climb = np.diff(np.interp(stride.ends, motion.time, motion.position[:, 2]))
        if abs(climb[0]) > LEVEL_M:
            notes.append(f"Warning: the pelvis's height changes by {climb[0]:+.2f} m in it, but the floor is level.")
    if stride.mismatch > CLOSE:
        notes.append("Warning: its ends do not quite meet, so the difference is spread over the cycle.")
    cycle = closed_cycle(motion, stride, figure.names, notes)
    if figure.keeps_angles:
        tilting = 0 * cycle["pelvis_tilt"]
        cycle["pelvis_rotation"] -= cycle["pelvis_rotation"].mean()
        cycle |= dict.fromkeys(PELVIS_ANGLES[1:] * figure.planar, tilting)
    else:
        tilting = steady_pelvis(cycle, "lumbar_extension" in figure.names, notes)
    rocking = np.outer(tilting, [name.startswith("hip_flexion") for name in figure.names])
    orientation = from_pelvis_angles(stack(cycle, PELVIS_ANGLES))
    angles = figure.within_limits(cycle, notes)
    gait = partial(gait_reference, figure, orientation, angles, rocking)
    reference = _at_speed(gait, duration, hints.speed) if hints.speed else gait(duration)
    note_refit(motion, figure.names, angles, reference.frames.angles[:-1], notes)
    check_speed(motion, None if hints.speed else speed, reference.speed, notes)
    return reference


def _at_speed(gait: Callable[[float], Reference], duration: float, speed: float) -> Reference:
    """The cadence changes and the step length does not, so that there is still no foot skate."""
    reference = gait(duration)
    natural = abs(reference.speed)
    if not natural / MOST_SPEEDUP <= speed <= natural * MOST_SPEEDUP:
        raise ExoError(
            f"motion.speed is {speed:g}, but these steps carry the walker at {natural:.2f} m/s, so it must be "
            f"from {natural / MOST_SPEEDUP:.2f} to {natural * MOST_SPEEDUP:.2f}."
        )
    for _ in range(3):  # a run's stance changes with its cadence
        reference = gait(reference.duration * abs(reference.speed) / speed)
    return reference
