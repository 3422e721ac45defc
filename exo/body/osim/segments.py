"""A subject's skeleton as seven segments joined by hinges."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import mujoco
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from exo.body.body import SIDES
from exo.body.kinematics import UPRIGHT, foot_bodies, forward_kinematics
from exo.body.osim.attachments import GROUND
from exo.body.osim.subject import MOVED_BY, Subject
from exo.body.skeleton import Hinge, Segment, weld, write_skeleton

LIMB = {"thigh": "hip", "shank": "knee", "foot": "ankle"}
"""Each segment and the joint above it."""
FOOT_RADIUS_M = 0.05
GYRATION_M = 0.05
"""The radius of gyration that a segment with no inertia is given."""
HEEL_FROM_ANKLE, HEEL_TO_TOES = np.array([-0.06, 0, -0.052]), 0.222
"""MyoLeg's, in lengths from hip to ankle, for a model with no calcaneus or toes."""


def build_skeleton(subject: Subject, dampings: dict[str, float], notes: list[str]) -> str:
    """`dampings` are those of joints that do not have the usual."""
    hinges = {f"{part}_{side}": _fit_hinges(subject, joint, side) for side in SIDES for part, joint in LIMB.items()}
    members = _assign_bodies(subject, notes)
    subject.pose({})
    segments = [Segment("pelvis", None, np.zeros(3), *_merge(subject, "pelvis", members["pelvis"], notes))]
    for name, (origin, own) in hinges.items():
        parent = "pelvis" if name.startswith("thigh") else segments[-1].name
        own = [replace(hinge, damping=dampings.get(hinge.name)) for hinge in own]
        segments.append(Segment(name, parent, origin, *_merge(subject, name, members[name], notes), own))

    heels, lengths = {}, []
    for side in SIDES:
        ankle = hinges[f"foot_{side}"][0]
        leg = np.linalg.norm(hinges[f"thigh_{side}"][0] - ankle)
        bones = sorted(
            members[f"foot_{side}"], key=lambda body: -len(body.getName())
        )  # calcn_r wins over calcn_brace_r
        places = {body.getName().lower()[:4]: subject.locate(body)[0] for body in bones}
        named = "calc" in places and places["calc"][2] < ankle[2] - 0.01
        heels[side] = places["calc"] if named else ankle + leg * HEEL_FROM_ANKLE
        lengths.append(places["toes"][0] - heels[side][0] if "toes" in places else leg * HEEL_TO_TOES)
    skeleton = write_skeleton(segments, heels, float(np.mean(lengths)), subject.planar)
    try:
        mujoco.MjModel.from_xml_string(skeleton)
    except ValueError as error:
        raise subject.refuse(f"its segments are not physical ({' '.join(str(error).split())})") from error
    return skeleton


def ankle_error(subject: Subject, skeleton: str, poses: np.ndarray) -> float:
    """RMS metres between the twin's ankles and the subject's. Mostly it is what a hinge costs at a sliding knee."""
    frames = [subject.joint(f"ankle_angle_{side}").getChildFrame() for side in SIDES]
    model = mujoco.MjModel.from_xml_string(skeleton)
    errors = []
    for pose, data in zip(poses, forward_kinematics(model, UPRIGHT, poses), strict=True):
        subject.pose(pose)
        errors.append(data.xpos[foot_bodies(model)] - [subject.locate(frame)[0] for frame in frames])
    return float(np.sqrt(np.square(errors).sum(2).mean()))


def _fit_hinges(subject: Subject, joint: str, side: str) -> tuple[np.ndarray, list[Hinge]]:
    """The functional joint centre and axes: those that best carry its body and the foot through the range of gait."""
    own = [k for k, name in enumerate(subject.names) if name.startswith(joint) and name.endswith(side)]
    angles = np.array([np.linspace(low, high, 9) for low, high in subject.gait_ranges[own]])
    subject.pose({})
    ends = subject.names[own[0]], f"ankle_angle_{side}"
    nominal, ankle = (subject.locate(subject.joint(name).getChildFrame())[0] for name in ends)
    points = np.vstack([nominal, ankle + FOOT_RADIUS_M * np.vstack([np.eye(3), -np.eye(3)])])
    moves = [[subject.movement(subject.names[k], angle) for angle in row] for k, row in zip(own, angles, strict=True)]
    carried = np.array([rotation.apply(points) + shift for row in moves for shift, rotation in row])

    def residuals(guess: np.ndarray) -> np.ndarray:
        centre, axes = guess[:3], _unit(guess[3:].reshape(-1, 3))
        turns = Rotation.from_rotvec((angles[..., None] * axes[:, None]).reshape(-1, 3)).as_matrix()
        errors = (points - centre) @ turns.transpose(0, 2, 1) + centre - carried
        return np.append(errors, 0.01 * (guess - start))  # a hinge may slide along its axis, but need not

    start = np.concatenate([nominal, *(_unit(row[-1][1].as_rotvec() - row[0][1].as_rotvec()) for row in moves)])
    centre, *axes = least_squares(residuals, start).x.reshape(-1, 3).round(7)
    return centre, [Hinge(subject.names[k], _unit(axis), *subject.ranges[k]) for k, axis in zip(own, axes, strict=True)]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _assign_bodies(subject: Subject, notes: list[str]) -> dict[str, list[Any]]:
    """Each segment's bodies. The first is the one that its coordinate moves."""
    carrier, firsts = subject.carrier, [subject.pelvis.getName()]
    for name, coordinate in MOVED_BY.items():
        firsts.append(subject.child(coordinate).getName())
        above = {"thigh": "pelvis", "shank": f"thigh{name[-2:]}", "foot": f"shank{name[-2:]}"}[name[:-2]]
        if carrier[subject.joint(coordinate).getParentFrame().findBaseFrame().getName()] != above:
            raise subject.refuse(f"its body {firsts[-1]} does not hang from the {above}")
    members = defaultdict(list)
    for body in sorted(subject.model.getBodyList(), key=lambda body: body.getName() not in firsts):
        members[carrier[body.getName()]].append(body)
    if fixed := [f"{body.getName()} ({body.getMass():.3g} kg)" for body in members[GROUND]]:
        notes.append(f"Left out, as they are fixed to the ground or to nothing: {', '.join(fixed)}.")
    return members


def _merge(subject: Subject, name: str, bodies: list[Any], notes: list[str]) -> tuple[float, np.ndarray, np.ndarray]:
    masses, centres, inertias = np.array([body.getMass() for body in bodies]), [], []
    if not masses.sum() > 0.01:
        raise subject.refuse(f"its {name} has no mass")
    for body in bodies:
        origin, axes = subject.carried(body, bodies[0])
        xx, yy, zz, xy, xz, yz = (body.get_inertia().get(index) for index in range(6))
        centres.append(origin + axes @ body.getMassCenter().to_numpy())
        inertias.append(axes @ np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]) @ axes.T)
    mass, centre, inertia = weld(masses, np.array(centres), np.array(inertias))
    moments, axes = np.linalg.eigh(np.nan_to_num(inertia))
    mended = np.where(moments > 1e-6 * mass, moments, mass * GYRATION_M**2)
    mended = np.minimum(mended, 0.9999 * (mended.sum() - mended))  # none can exceed the sum of the other two
    if (mended == moments).all():
        return mass, centre, inertia
    before, after = (", ".join(f"{moment:z.4f}" for moment in own) for own in (moments, mended))
    parts = ", ".join(body.getName() for body in bodies)
    notes.append(f"Mended the impossible inertia of {name} ({parts}), from {before} to {after} kg m².")
    return mass, centre, axes * mended @ axes.T
