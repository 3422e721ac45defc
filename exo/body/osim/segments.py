"""A subject's skeleton as seven segments joined by hinges."""

from collections import defaultdict
from typing import Any

import mujoco
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from exo.body.body import SIDES
from exo.body.kinematics import UPRIGHT, foot_bodies, forward_kinematics
from exo.body.osim.subject import Subject
from exo.body.skeleton import Hinge, Segment, weld, write_skeleton

LIMB = {"thigh": "hip", "shank": "knee", "foot": "ankle"}
"""Each segment and the joint above it."""
FOOT_RADIUS_M = 0.05
HEEL_FROM_ANKLE, HEEL_TO_TOES = np.array([-0.06, 0, -0.052]), 0.222
"""MyoLeg's, in lengths from hip to ankle, for a model with no calcaneus or toes."""


def build_skeleton(subject: Subject) -> str:
    hinges = {f"{part}_{side}": _fit_hinges(subject, joint, side) for side in SIDES for part, joint in LIMB.items()}
    members = _assign_bodies(subject, {subject.child(own[0].name).getName(): name for name, (_, own) in hinges.items()})
    subject.pose({})
    segments = [Segment("pelvis", None, np.zeros(3), *_merge(subject, "pelvis", members["pelvis"]))]
    for name, (origin, own) in hinges.items():
        parent = "pelvis" if name.startswith("thigh") else segments[-1].name
        segments.append(Segment(name, parent, origin, *_merge(subject, name, members[name]), own))

    heels, lengths = {}, []
    for side in SIDES:
        ankle = hinges[f"foot_{side}"][0]
        leg = np.linalg.norm(hinges[f"thigh_{side}"][0] - ankle)
        places = {body.getName().lower()[:4]: subject.locate(body)[0] for body in members[f"foot_{side}"]}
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


def _assign_bodies(subject: Subject, firsts: dict[str, str]) -> dict[str, list[Any]]:
    """Each segment's bodies: its first, and those that hang from it short of the next segment."""
    parents = {
        joint.getChildFrame().findBaseFrame().getName(): joint.getParentFrame().findBaseFrame().getName()
        for joint in subject.model.getJointList()
    }

    def segment(body: str) -> str:
        for _ in parents:  # bounded, as joints may close a loop
            if body not in firsts:
                body = parents.get(body, body)
        return firsts.get(body, "pelvis")

    members = defaultdict(list)
    for body in subject.model.getBodyList():
        members[segment(body.getName())].append(body)
    for first, name in firsts.items():
        above = {"thigh": "pelvis", "shank": f"thigh{name[-2:]}", "foot": f"shank{name[-2:]}"}[name[:-2]]
        if segment(parents[first]) != above:
            raise subject.refuse(f"its body {first} does not hang from the {above}")
    return members


def _merge(subject: Subject, name: str, bodies: list[Any]) -> tuple[float, np.ndarray, np.ndarray]:
    masses, centres, inertias = np.array([body.getMass() for body in bodies]), [], []
    if not masses.sum() > 0.01:
        raise subject.refuse(f"its {name} has no mass")
    for body in bodies:
        origin, axes = subject.locate(body)
        xx, yy, zz, xy, xz, yz = (body.get_inertia().get(index) for index in range(6))
        centres.append(origin + axes @ body.getMassCenter().to_numpy())
        inertias.append(axes @ np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]) @ axes.T)
    return weld(masses, np.array(centres), np.array(inertias))
