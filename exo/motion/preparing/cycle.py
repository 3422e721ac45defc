"""One smooth, time-normalised gait cycle that loops, with a pelvis steady enough for a rigid trunk.

Each leg keeps its own curve, smoothed to eight harmonics. The hips take over the pelvis's sway. The mean of hip
rotation is removed, since it mostly shows where the markers were placed.
"""

import numpy as np

from exo.body.body import other_side
from exo.config.motion import ANGLES, PELVIS_ANGLES
from exo.motion.motion import Motion, stack
from exo.motion.preparing.stride import Stride, sample
from exo.motion.preparing.timeline import smooth_cycle
from exo.motion.rotation import heading_of, joint_rotation, named_angles, turn_about_up

FRAMES = 240
ANGLE_HARMONICS = 8
UPRIGHT_RAD = np.radians([-8, 1])
"""Pelvic tilts, forward to back, that a rigid trunk may take even where the person's own trunk did not."""
OFF_COURSE_RAD = np.radians(15)

_FLIP_IN_A_MIRROR = ("pelvis_list", "pelvis_rotation", "lumbar_bending", "lumbar_rotation")


def closed_cycle(motion: Motion, stride: Stride, names: list[str], notes: list[str]) -> dict[str, np.ndarray]:
    """`FRAMES` rows of every coordinate in `names` and of the pelvis. What the file lacks is 0."""
    times = stride.start + stride.duration * np.linspace(0, 1, FRAMES // (1 + stride.half) + 1)
    cycle = dict.fromkeys((*ANGLES, *names), 0 * times)
    cycle |= {name: sample(motion.time, values, times) for name, values in _facing_forward(motion, stride).items()}
    if stride.half:
        cycle = _with_mirror_image(cycle)
    cycle = {name: _close(values) for name, values in cycle.items()}
    if borrowed := [name for name in names if name not in motion.angles and other_side(name) in motion.angles]:
        notes.append(f"Warning: took {', '.join(borrowed)} from the other leg, half a stride later.")
        cycle |= {name: np.roll(cycle[other_side(name)], FRAMES // 2) for name in borrowed}
    return cycle


def _facing_forward(motion: Motion, stride: Stride) -> dict[str, np.ndarray]:
    """Tilt and list are taken about the lab's axes, so they get mixed up in a walk along any other line."""
    pelvis = joint_rotation(stack(motion.angles, PELVIS_ANGLES))
    during = np.interp(stride.ends, motion.time, np.arange(len(motion.time)))
    heading = np.angle(np.exp(1j * heading_of(pelvis)[int(during[0]) : int(during[1]) + 1]).mean())
    if abs(heading) < OFF_COURSE_RAD:
        return motion.angles
    return motion.angles | named_angles(PELVIS_ANGLES, turn_about_up(-heading) * pelvis)


def _mirrored(half: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: (-1 if name in _FLIP_IN_A_MIRROR else 1) * half.get(other_side(name), half[name]) for name in half}


def _with_mirror_image(first: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    second = _mirrored(first)
    joined = {
        name: values + np.linspace(second[name][-1] - values[0], second[name][0] - values[-1], len(values)) / 2
        for name, values in first.items()
    }
    return {name: np.concatenate([joined[name][:-1], values]) for name, values in _mirrored(joined).items()}


def _close(values: np.ndarray) -> np.ndarray:
    """Spread the gap between a cycle's ends over it, and drop its repeated last frame."""
    level = values - (values[-1] - values[0]) * np.linspace(-0.5, 0.5, len(values))
    return smooth_cycle(level[:-1], ANGLE_HARMONICS)


def steady_pelvis(cycle: dict[str, np.ndarray], has_spine: bool, notes: list[str]) -> np.ndarray:
    """Hold the pelvis still, and return the rocking about its mean tilt that this removes.

    A person's spine undoes the pelvis's sway, and a rigid trunk cannot. The hips take it over, so that the thighs
    keep their paths.
    """
    tilt, trunk = cycle["pelvis_tilt"].mean(), (cycle["pelvis_tilt"] + cycle["lumbar_extension"]).mean()
    lean = tilt if has_spine else np.clip(tilt, min(trunk, UPRIGHT_RAD[0]), max(trunk, UPRIGHT_RAD[1]))
    if np.cos(lean) * np.cos(cycle["pelvis_list"].mean()) < 0.5:
        notes.append("Warning: the pelvis is more than 60° from upright throughout. Check --motion.up-axis.")
    if abs(lean - tilt) > np.radians(0.5):
        change = np.degrees(tilt - lean)
        notes.append(f"Trunk: held more upright than the pelvis, so hip flexion changes by {change:+.0f}°.")
    offsets = {side: np.degrees(cycle[f"hip_rotation_{side}"].mean()) for side in "rl"}
    if said := [f"hip_rotation_{side} by {-offset:+.0f}°" for side, offset in offsets.items() if abs(offset) >= 1]:
        notes.append(
            f"Hips: taking out their mean rotation, which is mostly marker placement, changed {', '.join(said)}."
        )
    if (sway := np.degrees(np.abs(cycle["pelvis_list"]).max())) >= 1:
        notes.append(f"Pelvis: held level, so each hip's adduction takes over its list, of up to {sway:.0f}°.")
    for side, sign in (("r", 1), ("l", -1)):
        cycle[f"hip_flexion_{side}"] += tilt - lean
        cycle[f"hip_adduction_{side}"] += sign * cycle["pelvis_list"]
        turned = cycle[f"hip_rotation_{side}"] + sign * cycle["pelvis_rotation"]
        cycle[f"hip_rotation_{side}"] = turned - turned.mean()
    cycle["lumbar_extension"] += cycle["pelvis_tilt"] - lean
    cycle["lumbar_bending"] += cycle["pelvis_list"]
    cycle["lumbar_rotation"] += cycle["pelvis_rotation"] - cycle["pelvis_rotation"].mean()
    rocking = cycle["pelvis_tilt"] - tilt
    cycle["pelvis_tilt"][:] = lean
    cycle["pelvis_list"][:] = cycle["pelvis_rotation"][:] = 0
    return rocking
