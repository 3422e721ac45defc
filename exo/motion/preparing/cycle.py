"""Turn one recorded stride into a smooth gait cycle that loops, with a pelvis steady enough for a rigid trunk.

A cycle here is a dictionary from each coordinate's name to its radians in `CYCLE_FRAMES` evenly spaced frames. Each leg
keeps its own curve, smoothed to eight harmonics. The hips take over the pelvis's sway. The mean of hip rotation is
removed, since it mostly shows where the markers were placed.
"""

import numpy as np

from exo.body.body import other_side
from exo.config.motion import ANGLES, NEGATED_BY_MIRRORING, PELVIS_ANGLES
from exo.motion.motion import Motion, stack_columns
from exo.motion.preparing.stride import Stride, resample
from exo.motion.preparing.timeline import smooth_cycle
from exo.motion.rotation import heading_of, joint_rotation, named_angles, turn_about_up

CYCLE_FRAMES = 240
"""The number of frames in a cycle."""
ANGLE_HARMONICS = 8
"""How many harmonics of the stride each angle keeps."""
MOST_FORWARD_TILT_RAD = np.radians(-8)
"""A rigid trunk may tilt this far forward, even where the person's own trunk did not."""
MOST_BACKWARD_TILT_RAD = np.radians(1)
"""A rigid trunk may tilt this far backward, even where the person's own trunk did not."""
OFF_COURSE_RAD = np.radians(15)
"""A walk whose heading is this far from the lab's forward axis is turned to face forward."""
REPORTED_LEAN_RAD = np.radians(0.5)
"""A larger change to the pelvis's mean tilt is reported."""
REPORTED_DEG = 1
"""A change to hip rotation or adduction is reported if it is at least this large."""


def closed_cycle(motion: Motion, stride: Stride, names: list[str], notes: list[str]) -> dict[str, np.ndarray]:
    """Return the stride as a smooth cycle whose end leads into its start.

    Args:
        motion: The recording.
        stride: The part of it to use. Half a stride is completed by its mirror image.
        names: The body's coordinates. One that the file lacks is copied from the other leg, or else is 0.
        notes: The list to which warnings for the user are appended.

    Returns:
        Radians for each of `names`, and for every angle of the pelvis, the legs and the lumbar joint.
    """
    frame_count = CYCLE_FRAMES // 2 if stride.half else CYCLE_FRAMES
    times = stride.start + stride.duration * np.linspace(0, 1, frame_count + 1)
    cycle = dict.fromkeys((*ANGLES, *names), 0 * times)
    cycle |= {name: resample(motion.time, values, times) for name, values in _facing_forward(motion, stride).items()}
    if stride.half:
        cycle = _with_mirror_image(cycle)
    cycle = {name: _close_loop(values) for name, values in cycle.items()}
    borrowed = [name for name in names if name not in motion.angles and other_side(name) in motion.angles]
    if borrowed:
        notes.append(f"Warning: took {', '.join(borrowed)} from the other leg, half a stride later.")
        cycle |= {name: np.roll(cycle[other_side(name)], CYCLE_FRAMES // 2) for name in borrowed}
    return cycle


def _facing_forward(motion: Motion, stride: Stride) -> dict[str, np.ndarray]:
    """Return the motion's angles, with the pelvis turned so that it faces forward on average during the stride.

    Tilt and list are taken about the lab's axes, so they get mixed up in a walk along any other line.
    """
    pelvis = joint_rotation(stack_columns(motion.angles, PELVIS_ANGLES))
    first, last = np.interp(stride.ends, motion.time, np.arange(len(motion.time)))
    headings = heading_of(pelvis)[int(first) : int(last) + 1]
    mean_heading = np.angle(np.exp(1j * headings).mean())  # the circular mean
    if abs(mean_heading) < OFF_COURSE_RAD:
        return motion.angles
    return motion.angles | named_angles(PELVIS_ANGLES, turn_about_up(-mean_heading) * pelvis)


def _mirrored(angles: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return the same movement with left and right exchanged."""
    mirrored = {}
    for name in angles:
        values = angles.get(other_side(name), angles[name])
        mirrored[name] = -values if name in NEGATED_BY_MIRRORING else values
    return mirrored


def _with_mirror_image(first_half: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return a whole stride, made of half of one and its mirror image. The two meet halfway across any gap."""
    second_half = _mirrored(first_half)
    adjusted = {}
    for name, values in first_half.items():
        gap_at_start = second_half[name][-1] - values[0]
        gap_at_end = second_half[name][0] - values[-1]
        adjusted[name] = values + np.linspace(gap_at_start, gap_at_end, len(values)) / 2
    return {name: np.concatenate([adjusted[name][:-1], values]) for name, values in _mirrored(adjusted).items()}


def _close_loop(values: np.ndarray) -> np.ndarray:
    """Spread the gap between a cycle's ends over it, drop its repeated last frame, and smooth it."""
    detrended = values - (values[-1] - values[0]) * np.linspace(-0.5, 0.5, len(values))
    return smooth_cycle(detrended[:-1], ANGLE_HARMONICS)


def steady_pelvis(cycle: dict[str, np.ndarray], has_spine: bool, notes: list[str]) -> np.ndarray:
    """Change `cycle` in place so that the pelvis keeps one orientation throughout.

    A person's spine undoes the pelvis's sway, and a rigid trunk cannot. The hips take it over, so that the thighs
    keep their paths.

    Args:
        cycle: The angles from `closed_cycle`.
        has_spine: Whether the body has a lumbar joint. If not, its pelvis is also held about as upright as a trunk.
        notes: The list to which the changes are appended, for the user.

    Returns:
        The pelvis's rocking about its mean tilt, in radians for each frame. It is removed, but not given to the hips.
    """
    mean_tilt = cycle["pelvis_tilt"].mean()
    if has_spine:
        held_tilt = mean_tilt
    else:
        trunk_tilt = (cycle["pelvis_tilt"] + cycle["lumbar_extension"]).mean()
        held_tilt = np.clip(mean_tilt, min(trunk_tilt, MOST_FORWARD_TILT_RAD), max(trunk_tilt, MOST_BACKWARD_TILT_RAD))
    _note_steadying(cycle, mean_tilt, held_tilt, notes)
    for side, sign in (("r", 1), ("l", -1)):
        cycle[f"hip_flexion_{side}"] += mean_tilt - held_tilt
        cycle[f"hip_adduction_{side}"] += sign * cycle["pelvis_list"]
        thigh_rotation = cycle[f"hip_rotation_{side}"] + sign * cycle["pelvis_rotation"]
        cycle[f"hip_rotation_{side}"] = thigh_rotation - thigh_rotation.mean()
    cycle["lumbar_extension"] += cycle["pelvis_tilt"] - held_tilt
    cycle["lumbar_bending"] += cycle["pelvis_list"]
    cycle["lumbar_rotation"] += cycle["pelvis_rotation"] - cycle["pelvis_rotation"].mean()
    rocking = cycle["pelvis_tilt"] - mean_tilt
    cycle["pelvis_tilt"][:] = held_tilt
    cycle["pelvis_list"][:] = 0
    cycle["pelvis_rotation"][:] = 0
    return rocking


def _note_steadying(cycle: dict[str, np.ndarray], mean_tilt: float, held_tilt: float, notes: list[str]) -> None:
    """Tell the user how holding the pelvis at `held_tilt` will change the hips' angles."""
    cosine_from_upright = np.cos(held_tilt) * np.cos(cycle["pelvis_list"].mean())
    if cosine_from_upright < 0.5:
        notes.append("Warning: the pelvis is more than 60° from upright throughout. Check --motion.up-axis.")
    if abs(held_tilt - mean_tilt) > REPORTED_LEAN_RAD:
        change = np.degrees(mean_tilt - held_tilt)
        notes.append(f"Trunk: held more upright than the pelvis, so hip flexion changes by {change:+.0f}°.")
    changes = []
    for side in "rl":
        offset = np.degrees(cycle[f"hip_rotation_{side}"].mean())
        if abs(offset) >= REPORTED_DEG:
            changes.append(f"hip_rotation_{side} by {-offset:+.0f}°")
    if changes:
        notes.append(
            f"Hips: taking out their mean rotation, which is mostly marker placement, changed {', '.join(changes)}."
        )
    largest_list = np.degrees(np.abs(cycle["pelvis_list"]).max())
    if largest_list >= REPORTED_DEG:
        notes.append(f"Pelvis: held level, so each hip's adduction takes over its list, of up to {largest_list:.0f}°.")
