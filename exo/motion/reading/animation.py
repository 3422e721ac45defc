"""Turn the animated skeleton of a BVH file into a `Motion`.

A BVH file says neither which way is up nor how long its unit is, and its joints' own angles depend on whoever built the
rig, as such a skeleton is called. So the first two are worked out from the body, and the anatomical angles come from
where the joints are.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from exo.config.motion import LEG_ANGLES, LUMBAR_ANGLES, PELVIS_ANGLES, SIDES, Hints
from exo.motion.motion import Motion
from exo.motion.reading.bvh import Bvh
from exo.motion.reading.gaps import chosen_frames
from exo.motion.reading.rig import Leg, Rig, find_rig, toe_tip
from exo.motion.reading.segments import knee_axis, leg_frames, pelvis_frame, trunk_frame
from exo.motion.reading.space import METRIC_UNITS, ground_axes, nearest_axis
from exo.motion.rotation import heading_of, joint_angles, named_angles, turn_about_up

ADULT_LEG_M = 0.82
"""An adult's usual length from hip to knee to ankle."""
SHORTEST_LEG_M = 0.65
"""A unit of length is believed only if it makes the leg longer than this."""
LONGEST_LEG_M = 1.05
"""A unit of length is believed only if it makes the leg shorter than this."""
LENGTH_UNITS = METRIC_UNITS | {"inches": 0.0254, "decimetres": 0.1, "feet": 0.3048, "CMU's 1/0.45 inch": 0.0254 / 0.45}
"""The metres in each unit that BVH files are known to use."""
FLOOR_PERCENTILE = 10
"""The floor is taken to be at this percentile of the lower foot's height."""
CALIBRATION_JUMP_RAD = np.radians(10)
"""The first frame is a calibration pose only if a bone of the legs turns by more than this on leaving it."""
CALIBRATION_JUMP_RATIO = 4
"""That turn must also be this many times as large as any in the next three frames."""
MIN_UPRIGHTNESS = 0.3
"""The up axis is sure only if the pelvis's mean upward direction has more than this along it."""
STILL_M_S = 0.2
"""A foot whose ankle and toes are both slower than this is standing still."""
FLAT_HEIGHT_M = 0.02
"""A still foot is flat on the floor if its ankle is within this of its lowest."""
MIN_FLAT_S = 0.1
"""A foot must be flat for this long in all for its pitch to be measured then."""
MAX_REST_PITCH_RAD = np.radians(50)
"""A foot that points further down than this in the rest pose is not flat in that pose."""
USUAL_PITCH_RAD = np.radians(25)
"""How far below the horizontal the toes of a flat foot usually lie, as seen from the ankle."""


def motion_from_bvh(bvh: Bvh, hints: Hints) -> Motion:
    """Return the motion in a parsed BVH file, turned so that it starts facing forward above the origin."""
    notes: list[str] = []
    rate = hints.rate or 1 / bvh.frame_time
    notes.append(f"Time: {rate:.5g} frames a second.")
    time = np.arange(len(bvh.values)) / rate
    kept = chosen_frames(time, hints, bvh.place)
    rig = find_rig(bvh, hints, notes)
    if kept[0] == 0 and _starts_in_calibration_pose(bvh, rig):
        notes.append("Left out the first frame, a calibration pose that the motion jumps from.")
        kept = kept[1:]
    bvh = replace(bvh, values=bvh.values[kept], lines=[bvh.lines[frame] for frame in kept])
    time = time[kept]
    pelvis = pelvis_frame(bvh, rig)
    if all(knee_axis(bvh, leg, pelvis).bends_forwards for leg in rig.legs.values()):
        notes.append("Warning: those legs' knees would bend forwards, so right and left are swapped.")
        rig = rig._replace(legs={"r": rig.legs["l"], "l": rig.legs["r"]})
        pelvis = pelvis_frame(bvh, rig)

    to_upright = Rotation.from_matrix(ground_axes(_up_axis(pelvis, hints, notes)))
    to_world = turn_about_up(-heading_of((to_upright * pelvis)[0])) * to_upright
    leg_length = sum(sum(leg.lengths(bvh)) for leg in rig.legs.values()) / 2
    metres_per_unit = _metres_per_unit(leg_length, hints, notes)

    def path_of(joint: int) -> np.ndarray:
        """Return a joint's metres forward, left and up, of shape (frame, 3)."""
        return to_world.apply(bvh.pose(joint).position) * metres_per_unit

    angles = named_angles(PELVIS_ANGLES, to_world * pelvis)
    sole_heights = []
    for side, mirror in zip(SIDES, (1, -1), strict=True):
        leg = rig.legs[side]
        thigh, shank, foot = leg_frames(bvh, leg, pelvis)
        tip = toe_tip(bvh, leg.foot)
        ankle_path = path_of(leg.foot)
        if tip is None:
            notes.append(f"Warning: nothing shows which way foot_{side} points, so ankle_angle_{side} is 0.")
            toe_path = ankle_path
            flat_pitch = 0.0
        else:
            toe_path = path_of(tip)
            flat_pitch = _flat_pitch(bvh, leg, tip, ankle_path, toe_path, to_world * foot, rate)
        hip = joint_angles(pelvis.inv() * thigh) * [1, mirror, mirror]
        knee = -joint_angles(thigh.inv() * shank)[:, 0]
        ankle = joint_angles(shank.inv() * foot)[:, 0] + flat_pitch
        angles |= {f"{name}_{side}": values for name, values in zip(LEG_ANGLES, (*hip.T, knee, ankle), strict=True)}
        ankle_above_sole = np.sin(flat_pitch) * np.linalg.norm(toe_path - ankle_path, axis=1)
        sole_heights += [ankle_path[:, 2] - ankle_above_sole, toe_path[:, 2]]
    if rig.chest is not None:
        angles |= named_angles(LUMBAR_ANGLES, pelvis.inv() * trunk_frame(bvh, rig.pelvis, rig.chest, pelvis))
    position = (path_of(rig.legs["r"].thigh) + path_of(rig.legs["l"].thigh)) / 2
    position -= position[0] * [1, 1, 0]
    lower_sole = np.min(sole_heights, axis=0)
    clearance = lower_sole - np.percentile(lower_sole, FLOOR_PERCENTILE)
    leg_length_m = leg_length * metres_per_unit
    return Motion(time, angles, position, notes=tuple(notes), leg_length=leg_length_m, clearance=clearance)


def _starts_in_calibration_pose(bvh: Bvh, rig: Rig) -> bool:
    """Return whether the legs jump between the first frame and the second, as they do from a T-pose."""
    opening = replace(bvh, values=bvh.values[:5], lines=bvh.lines[:5])
    bones = [opening.pose(joint).orientation for leg in rig.legs.values() for joint in leg]
    turns = np.max([(bone[:-1].inv() * bone[1:]).magnitude() for bone in bones], axis=0)
    return bool(turns[0] > CALIBRATION_JUMP_RAD and turns[0] > CALIBRATION_JUMP_RATIO * turns[1:].max())


def _up_axis(pelvis: Rotation, hints: Hints, notes: list[str]) -> str:
    """Return the file's upward axis, such as "y": the user's choice, or else the way that the pelvis mostly points."""
    if hints.up_axis != "auto":
        notes.append(f"Up: {hints.up_axis}, as you said.")
        return hints.up_axis
    mean_up = pelvis.apply([0, 0, 1]).mean(axis=0)
    up = nearest_axis(mean_up)
    _, second_largest, largest = np.sort(np.abs(mean_up))
    if largest > max(MIN_UPRIGHTNESS, 2 * second_largest) and not up.startswith("-"):
        notes.append(f"Up: {up}, as the pelvis mostly is.")
    else:
        notes.append(f"Warning: the pelvis is seldom upright, so that {up} is up is a guess. Or set --motion.up-axis.")
    return up


def _metres_per_unit(leg_length: float, hints: Hints, notes: list[str]) -> float:
    """Return the file's unit of length: the user's choice, or else the one that makes `leg_length` an adult's."""
    unit = min(LENGTH_UNITS, key=lambda name: abs(np.log(LENGTH_UNITS[name] * leg_length / ADULT_LEG_M)))
    unit_name = ""
    if hints.scale:
        scale = hints.scale
        is_sure = True
    elif SHORTEST_LEG_M < LENGTH_UNITS[unit] * leg_length < LONGEST_LEG_M:
        scale = LENGTH_UNITS[unit]
        unit_name = f" ({unit})"
        is_sure = unit in METRIC_UNITS
    else:
        scale = ADULT_LEG_M / leg_length
        is_sure = False
    description = f"{scale:.4g} m a unit{unit_name}, for a leg of {scale * leg_length:.2f} m"
    if is_sure:
        notes.append(f"Scale: {description}.")
    else:
        notes.append(f"Warning: the scale is a guess: {description}. Or set --motion.scale.")
    return scale


def _flat_pitch(
    bvh: Bvh, leg: Leg, tip: int, ankle_path: np.ndarray, toe_path: np.ndarray, foot: Rotation, rate: float
) -> float:
    """Return the radians by which the line from ankle to toes points down when the sole is flat.

    It is measured while the foot stands on the floor, or else in the rest pose.
    """
    metres_per_frame = np.linalg.norm(np.gradient(np.stack([ankle_path, toe_path]), axis=1), axis=2).max(axis=0)
    is_still = metres_per_frame * rate < STILL_M_S
    is_flat = is_still & (ankle_path[:, 2] < ankle_path[:, 2].min() + FLAT_HEIGHT_M)
    if is_flat.sum() >= MIN_FLAT_S * rate:
        downward = -foot.apply([1, 0, 0])[is_flat, 2]
        return float(np.median(np.arcsin(np.clip(downward, -1, 1))))
    to_toes = bvh.rest[tip] - bvh.rest[leg.foot]
    down_the_leg = bvh.rest[leg.foot] - bvh.rest[leg.thigh]
    sine = to_toes @ down_the_leg / max(np.linalg.norm(to_toes) * np.linalg.norm(down_the_leg), 1e-12)
    pitch = np.arcsin(np.clip(sine, -1, 1))
    return float(pitch if abs(pitch) < MAX_REST_PITCH_RAD else USUAL_PITCH_RAD)
