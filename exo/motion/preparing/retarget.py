"""Retarget a motion: fit what a person did to one walker's body, so that the walker can imitate it.

If the motion holds a stride that can be looped, that stride becomes a repeating gait. Otherwise the whole motion
becomes a clip, which is played once.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from exo.body.body import Body, other_side, sideless
from exo.config.motion import PASSIVE_JOINTS, PELVIS_ANGLES, Hints
from exo.errors import ExoError
from exo.motion.motion import Motion, stack_columns
from exo.motion.preparing.checks import check_feet_above_floor, check_legs_alternate, check_speed, note_foot_fitting
from exo.motion.preparing.clip import clip_reference
from exo.motion.preparing.cycle import closed_cycle, steady_pelvis
from exo.motion.preparing.figure import SWING_CLEARANCE_M, Figure
from exo.motion.preparing.gait import gait_reference
from exo.motion.preparing.stride import GOOD_MISMATCH, Stride, find_stride
from exo.motion.reference import Reference
from exo.motion.rotation import from_pelvis_angles

SHORTEST_CYCLE_S = 0.2
"""The shortest cycle that is accepted."""
LONGEST_CYCLE_S = 10.0
"""The longest cycle that is accepted."""
MAX_SPEED_FACTOR = 2.5
"""A gait may be sped up or slowed down by at most this factor."""
SPEED_PASSES = 3
"""How many times a cycle's duration is corrected to reach a speed. A run's stance changes with its cadence."""
TRAVELLING_M_S = 0.2
"""A person whose pelvis is no faster than this is on the spot, as on a treadmill."""
LEVEL_M = 0.08
"""The pelvis may rise or sink this far over a stride without a warning that the ground was not level."""


def prepare_motion(
    motion: Motion,
    body: Body,
    hints: Hints = Hints(),  # noqa: B008
    notes: list[str] | None = None,
    swing_clearance: float = SWING_CLEARANCE_M,
) -> Reference:
    """Return the motion fitted to a body, as a looping gait or as a clip that is played once.

    Args:
        motion: The motion, from `read_motion`.
        body: The walker that will imitate it.
        hints: The user's choices. Those that matter here are `cycle`, `speed` and `angles`.
        notes: A list to which sentences on what was decided are appended. Those that start with `Warning:` could be
            wrong.
        swing_clearance: The metres above the floor at which a swinging foot is kept, where a gait's legs are adjusted.
    """
    if notes is None:
        notes = []
    figure = Figure(body, swing_clearance, keeps_angles=hints.angles == "keep")
    check_legs_alternate(motion, notes)
    stride = find_stride(motion, hints)
    _note_absent_angles(motion, figure, is_cycle=stride is not None, notes=notes)
    if stride is None:
        if hints.speed:
            raise ExoError("--motion.speed is for a looped motion, and this is played once. See --motion.cycle.")
        notes.append("Cycle: none, so the clip is played once.")
        reference = clip_reference(motion, figure, notes)
        summary = f"{reference.duration:.2f} s"
    else:
        reference = _cycle_reference(motion, figure, stride, hints, notes)
        summary = f"a stride of {reference.duration:.2f} s at {reference.speed:.2f} m/s"
    if figure.keeps_angles:
        frames = reference.frames
        poses = figure.locate(frames.orientation, frames.angles)
        check_feet_above_floor(frames.position[:, 2:] + poses.heights, notes)
    if reference.flight:
        summary += f", {reference.flight:.0%} of it in flight"
    notes.append(f"Walker: {summary}.")
    return reference


def recorded_speed(motion: Motion, stride: Stride) -> float | None:
    """Return the person's m/s over the floor during the stride, or None on a treadmill or if the file does not say."""
    if motion.position is None:
        return None
    times = np.minimum(stride.ends, motion.time[-1])
    travel = [np.diff(np.interp(times, motion.time, axis))[0] for axis in motion.position.T[:2]]
    speed = float(np.linalg.norm(travel) / (times[1] - times[0]))
    return speed if speed > TRAVELLING_M_S else None


def _note_absent_angles(motion: Motion, figure: Figure, is_cycle: bool, notes: list[str]) -> None:
    available = set(motion.angles)
    if is_cycle:  # one leg's cycle can stand in for the other's
        available |= {other_side(name) for name in motion.angles}
    absent = [name for name in figure.names if name not in available and sideless(name) not in PASSIVE_JOINTS]
    if absent:
        heading = "Warning" if any(name.startswith("ankle") for name in absent) else "Absent"
        notes.append(f"{heading}: the file has no {', '.join(absent)}, so 0 is taken.")


def _cycle_reference(motion: Motion, figure: Figure, stride: Stride, hints: Hints, notes: list[str]) -> Reference:
    """Return the stride as a gait that loops."""
    duration = 2 * stride.duration if stride.half else stride.duration
    if not SHORTEST_CYCLE_S <= duration <= LONGEST_CYCLE_S:
        raise ExoError(
            f"The cycle would last {duration:.3g} s, but must last from {SHORTEST_CYCLE_S:g} to {LONGEST_CYCLE_S:g} s. "
            "Choose one with --motion.start and --motion.end."
        )
    person_speed = recorded_speed(motion, stride)
    _note_stride(motion, stride, person_speed, notes)
    cycle = closed_cycle(motion, stride, figure.names, notes)
    if figure.keeps_angles:
        zeros = 0 * cycle["pelvis_tilt"]
        pelvis_rocking = zeros
        cycle["pelvis_rotation"] -= cycle["pelvis_rotation"].mean()
        if figure.planar:
            cycle |= {"pelvis_list": zeros, "pelvis_rotation": zeros}
    else:
        pelvis_rocking = steady_pelvis(cycle, has_spine="lumbar_extension" in figure.names, notes=notes)
    is_hip_flexion = [name.startswith("hip_flexion") for name in figure.names]
    rocking = np.outer(pelvis_rocking, is_hip_flexion)
    orientation = from_pelvis_angles(stack_columns(cycle, PELVIS_ANGLES))
    angles = figure.within_limits(cycle, notes)

    gait_lasting = partial(gait_reference, figure, orientation, angles, rocking)
    reference = gait_lasting(duration)
    if hints.speed:
        reference = _at_speed(reference, gait_lasting, hints.speed)
    note_foot_fitting(motion, figure.names, angles, reference.frames.angles[:-1], notes)
    if person_speed and not hints.speed:
        check_speed(motion, person_speed, reference.speed, notes)
    return reference


def _note_stride(motion: Motion, stride: Stride, person_speed: float | None, notes: list[str]) -> None:
    """Tell the user which part of the file is looped, and warn if it will not loop well."""
    part = "half a stride, mirrored," if stride.half else "a stride"
    pace = f"at {person_speed:.2f} m/s" if person_speed else "on the spot"
    start, end = stride.ends
    notes.append(f"Cycle: {part} from {start:.2f} to {end:.2f} s, {pace} in the file.")
    if motion.position is not None:
        start_height, end_height = np.interp(stride.ends, motion.time, motion.position[:, 2])
        climb = end_height - start_height
        if abs(climb) > LEVEL_M:
            notes.append(
                f"Warning: the pelvis's height changes by {climb:+.2f} m in it, but the floor is level. For stairs, "
                "train with --task.activity."
            )
    if stride.mismatch > GOOD_MISMATCH:
        notes.append("Warning: its ends do not quite meet, so the difference is spread over the cycle.")


def _at_speed(reference: Reference, gait_lasting: Callable[[float], Reference], speed: float) -> Reference:
    """Return the gait retimed to `speed` m/s. `gait_lasting` makes the same gait with any duration in seconds.

    The cadence changes and the step length does not, so that the feet still do not slide.
    """
    natural_speed = abs(reference.speed)
    slowest = natural_speed / MAX_SPEED_FACTOR
    fastest = natural_speed * MAX_SPEED_FACTOR
    if not slowest <= speed <= fastest:
        raise ExoError(
            f"motion.speed is {speed:g}, but these steps carry the walker at {natural_speed:.2f} m/s, so it must be "
            f"from {slowest:.2f} to {fastest:.2f}."
        )
    for _ in range(SPEED_PASSES):
        reference = gait_lasting(reference.duration * abs(reference.speed) / speed)
    return reference
