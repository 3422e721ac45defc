"""From an animated rig to a motion: which way is up, how long a unit is, and the anatomical joint angles."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from exo.config.motion import LEG_ANGLES, LUMBAR_ANGLES, PELVIS_ANGLES, SIDES, Hints
from exo.motion.motion import Motion
from exo.motion.reading.bvh import Bvh
from exo.motion.reading.gaps import chosen_frames
from exo.motion.reading.rig import Leg, Rig, find_rig, toe_tip
from exo.motion.reading.segments import knee_axis, leg_frames, pelvis_frame, trunk_frame
from exo.motion.reading.space import METRES, ground_axes, nearest_axis
from exo.motion.rotation import heading_of, joint_angles, named_angles, turn_about_up

ADULT_LEG_M = 0.82
UNITS = METRES | {"inches": 0.0254, "decimetres": 0.1, "feet": 0.3048, "CMU's 1/0.45 inch": 0.0254 / 0.45}
STILL_M_S = 0.2


def motion_from_bvh(bvh: Bvh, hints: Hints) -> Motion:
    notes: list[str] = []
    rate = hints.rate or 1 / bvh.frame_time
    notes.append(f"Time: {rate:.5g} frames a second.")
    time = np.arange(len(bvh.values)) / rate
    kept = chosen_frames(time, hints, bvh.place)
    rig = find_rig(bvh, hints, notes)
    if kept[0] == 0 and _starts_in_rest_pose(bvh, rig):
        notes.append("Left out the first frame, a calibration pose that the motion jumps from.")
        kept = kept[1:]
    bvh, time = replace(bvh, values=bvh.values[kept], lines=[bvh.lines[i] for i in kept]), time[kept]
    pelvis = pelvis_frame(bvh, rig)
    if all(knee_axis(bvh, leg, pelvis)[1] for leg in rig.legs.values()):
        notes.append("Warning: those legs' knees would bend forwards, so right and left are swapped.")
        rig = rig._replace(legs={"r": rig.legs["l"], "l": rig.legs["r"]})
        pelvis = pelvis_frame(bvh, rig)

    ground = Rotation.from_matrix(ground_axes(_up_axis(pelvis, hints, notes)))
    world = turn_about_up(-heading_of((ground * pelvis)[0])) * ground
    leg_length = sum(sum(leg.lengths(bvh)) for leg in rig.legs.values()) / 2
    scale = _scale(leg_length, hints, notes)

    def path(joint: int) -> np.ndarray:
        return world.apply(bvh.pose(joint)[0]) * scale

    angles = named_angles(PELVIS_ANGLES, world * pelvis)
    soles = []
    for side, sign in zip(SIDES, (1, -1), strict=True):
        leg = rig.legs[side]
        thigh, shank, foot = leg_frames(bvh, leg, pelvis)
        tip = toe_tip(bvh, leg.foot)
        if tip is None:
            notes.append(f"Warning: nothing shows which way foot_{side} points, so ankle_angle_{side} is 0.")
        points = np.stack([path(leg.foot), path(leg.foot if tip is None else tip)])
        pitch = 0.0 if tip is None else _flat_pitch(bvh, leg, tip, points, world * foot, rate)
        hip = joint_angles(pelvis.inv() * thigh) * [1, sign, sign]
        knee, ankle = -joint_angles(thigh.inv() * shank)[:, 0], joint_angles(shank.inv() * foot)[:, 0] + pitch
        angles |= {f"{name}_{side}": values for name, values in zip(LEG_ANGLES, (*hip.T, knee, ankle), strict=True)}
        ankle_height = np.sin(pitch) * np.linalg.norm(points[1] - points[0], axis=1)
        soles += [points[0, :, 2] - ankle_height, points[1, :, 2]]
    if rig.chest is not None:
        angles |= named_angles(LUMBAR_ANGLES, pelvis.inv() * trunk_frame(bvh, rig.pelvis, rig.chest, pelvis))
    position = (path(rig.legs["r"].thigh) + path(rig.legs["l"].thigh)) / 2
    position -= position[0] * [1, 1, 0]
    lowest = np.min(soles, axis=0)
    clearance = lowest - np.percentile(lowest, 10)
    return Motion(time, angles, position, notes=tuple(notes), leg_length=leg_length * scale, clearance=clearance)


def _starts_in_rest_pose(bvh: Bvh, rig: Rig) -> bool:
    bones = [bvh.pose(joint)[1][:5] for leg in rig.legs.values() for joint in leg]
    steps = np.max([(bone[:-1].inv() * bone[1:]).magnitude() for bone in bones], axis=0)
    return bool(steps[0] > np.radians(10) and steps[0] > 4 * steps[1:].max())


def _up_axis(pelvis: Rotation, hints: Hints, notes: list[str]) -> str:
    if hints.up_axis != "auto":
        notes.append(f"Up: {hints.up_axis}, as you said.")
        return hints.up_axis
    usual = pelvis.apply([0, 0, 1]).mean(axis=0)
    up, (_, second, first) = nearest_axis(usual), np.sort(np.abs(usual))
    if first > max(0.3, 2 * second) and not up.startswith("-"):
        notes.append(f"Up: {up}, as the pelvis mostly is.")
    else:
        notes.append(f"Warning: the pelvis is seldom upright, so that {up} is up is a guess. Or set --motion.up-axis.")
    return up


def _scale(leg_length: float, hints: Hints, notes: list[str]) -> float:
    """BVH states no unit, but a leg is about as long as any other."""
    unit = min(UNITS, key=lambda name: abs(np.log(UNITS[name] * leg_length / ADULT_LEG_M)))
    known = 0.65 < UNITS[unit] * leg_length < 1.05
    scale = hints.scale or (UNITS[unit] if known else ADULT_LEG_M / leg_length)
    said = f"{scale:.4g} m a unit{f' ({unit})' * (known and not hints.scale)}, for a leg of {scale * leg_length:.2f} m"
    sure = hints.scale or (known and unit in METRES)
    notes.append(f"Scale: {said}." if sure else f"Warning: the scale is a guess: {said}. Or set --motion.scale.")
    return scale


def _flat_pitch(bvh: Bvh, leg: Leg, tip: int, points: np.ndarray, foot: Rotation, rate: float) -> float:
    """How far down the toes point from the ankle when the sole is flat: as the foot stands, or else as it rests."""
    still = np.linalg.norm(np.gradient(points, axis=1), axis=2).max(axis=0) * rate < STILL_M_S
    flat = still & (points[0, :, 2] < points[0, :, 2].min() + 0.02)
    if flat.sum() >= 0.1 * rate:
        return float(np.median(np.arcsin(np.clip(-foot.apply([1, 0, 0])[flat, 2], -1, 1))))
    toes, down = bvh.rest[tip] - bvh.rest[leg.foot], bvh.rest[leg.foot] - bvh.rest[leg.thigh]
    pitch = np.arcsin(np.clip(toes @ down / max(np.linalg.norm(toes) * np.linalg.norm(down), 1e-12), -1, 1))
    return float(pitch if abs(pitch) < np.radians(50) else np.radians(25))
