"""Reduce the skeleton of an OpenSim model, the subject, to the segments of its twin, which the walker simulates.

They are the pelvis, and each leg's thigh, shank and foot. There are also toes and a torso, if the model has them. Each
has the mass of all the model's bodies that it carries, and hinges join them. Positions are in metres forward, left and
up from the pelvis, with every joint at 0.
"""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import mujoco
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from exo.body.body import SIDES, Body
from exo.body.everyday import everyday_figures, lumbar_hinges, with_toe_joint
from exo.body.kinematics import UPRIGHT, foot_bodies, forward_kinematics
from exo.body.osim.attachments import GROUND
from exo.body.osim.subject import Subject
from exo.body.skeleton import Hinge, Segment, weld, write_skeleton

JOINT_ABOVE = {"thigh": "hip", "shank": "knee", "foot": "ankle"}
"""The joint that each segment of a leg hangs from."""
HINGE_SAMPLES = 9
"""The number of angles, across the range of gait, to which each hinge is fitted."""
FOOT_RADIUS_M = 0.05
"""A hinge is fitted to the movement of six points that are this far from the ankle."""
GUESS_WEIGHT = 0.01
"""How firmly a hinge is held to its first guess. Without this, it could slide anywhere along its axis."""
MIN_MASS_KG = 0.01
"""A segment must be heavier than this."""
MIN_GYRATION_M2 = 1e-6
"""A moment of inertia, divided by the mass, that is no more than this counts as none."""
GYRATION_M = 0.05
"""The radius of gyration that a segment is given about an axis where it has no inertia."""
MIN_HEEL_DROP_M = 0.01
"""The origin of a calcaneus is taken as the heel only if it is more than this below the ankle."""
HEEL_FROM_ANKLE = np.array([-0.06, 0, -0.052])
"""MyoLeg's heel relative to its ankle, in lengths from hip to ankle. It serves for a model with no calcaneus."""
HEEL_TO_TOES = 0.222
"""MyoLeg's distance from heel to toes, in lengths from hip to ankle. It serves for a model with no toes."""


def build_skeleton(subject: Subject, dampings: dict[str, float], notes: list[str]) -> tuple[str, list[Hinge]]:
    """Return the twin's skeleton as MuJoCo's XML, and its hinges in order.

    Args:
        subject: The OpenSim model.
        dampings: Nm s/rad by coordinate, for those joints that do not have the usual damping.
        notes: The list to which lines on bodies that were left out or mended are appended, for the user.
    """
    origins = {}
    hinges = {}
    for side in SIDES:
        for part, joint in JOINT_ABOVE.items():
            origins[f"{part}_{side}"], hinges[f"{part}_{side}"] = _fit_hinges(subject, joint, side)
    bodies = _bodies_by_segment(subject, notes)
    subject.pose({})
    toes = {side: [body for body in bodies[f"foot_{side}"][1:] if _is_toes(body)] for side in SIDES}
    has_toes = all(sum(body.getMass() for body in of_side) > MIN_MASS_KG for of_side in toes.values())

    def segment(name: str, origin: np.ndarray, carried: list[Any], hinges: list[Hinge]) -> Segment:
        damped = [replace(hinge, damping=dampings.get(hinge.name)) for hinge in hinges]
        return Segment(name, _parent_of(name), origin, *_mass_properties(subject, name, carried, notes), damped)

    segments = [segment("pelvis", np.zeros(3), bodies["pelvis"], [])]
    heels = {}
    foot_lengths = []
    for side in SIDES:
        for name in (f"{part}_{side}" for part in JOINT_ABOVE):
            carried = [body for body in bodies[name] if not (has_toes and body in toes[side])]
            segments.append(segment(name, origins[name], carried, hinges[name]))
        if has_toes:
            origin = subject.locate(toes[side][0]).origin
            segments.append(with_toe_joint(segment(f"toes_{side}", origin, toes[side], [])))
        foot = f"foot_{side}"
        heels[side], foot_length = _measure_foot(subject, bodies[foot], origins[f"thigh_{side}"], origins[foot])
        foot_lengths.append(foot_length)
    if subject.lumbar:
        origin = subject.locate(subject.joint(subject.moved_by["torso"]).getChildFrame()).origin
        segments.append(segment("torso", origin, bodies["torso"], lumbar_hinges(subject.lumbar)))

    figures = everyday_figures()
    sole = figures["sole"] if has_toes else {"foot": figures["sole"]["foot"] + figures["sole"]["toes"]}
    foot_length = float(np.mean(foot_lengths))
    skeleton = write_skeleton(segments, heels, foot_length, subject.planar, sole=sole, **figures["skeleton"])
    try:
        mujoco.MjModel.from_xml_string(skeleton)
    except ValueError as error:
        raise subject.refusal(f"its segments are not physical ({' '.join(str(error).split())})") from error
    return skeleton, [hinge for segment in segments for hinge in segment.hinges]


def ankle_error(subject: Subject, twin: Body, poses: np.ndarray) -> float:
    """Return the RMS metres between the twin's ankles and the subject's, over radians of shape (pose, coordinate).

    Most of it is the cost of replacing a knee that slides as it bends by a hinge.
    """
    ankle_frames = [subject.joint(f"ankle_angle_{side}").getChildFrame() for side in SIDES]
    model = mujoco.MjModel.from_xml_string(twin.skeleton)
    twin_poses = poses @ np.equal.outer(subject.names, twin.coordinate_names)  # its other angles are 0
    errors = []
    for pose, data in zip(poses, forward_kinematics(model, UPRIGHT, twin_poses), strict=True):
        subject.pose(pose)
        errors.append(data.xpos[foot_bodies(model)] - [subject.locate(frame).origin for frame in ankle_frames])
    return float(np.sqrt(np.square(errors).sum(2).mean()))


def _parent_of(segment: str) -> str | None:
    """Return the segment that a segment hangs from. The pelvis has none."""
    part, _, side = segment.partition("_")
    in_the_leg = {"shank": f"thigh_{side}", "foot": f"shank_{side}", "toes": f"foot_{side}"}
    return in_the_leg.get(part, None if part == "pelvis" else "pelvis")


def _is_toes(body: Any) -> bool:
    return body.getName().lower().startswith("toes")


def _fit_hinges(subject: Subject, joint: str, side: str) -> tuple[np.ndarray, list[Hinge]]:
    """Return a joint's centre, and a hinge for each of its coordinates.

    They are functional: those that best reproduce how the joint moves its own origin and the foot, through gait.
    """
    indices = [index for index in subject.leg_indices(side) if subject.names[index].startswith(joint)]
    names = [subject.names[index] for index in indices]
    angles = np.array([np.linspace(low, high, HINGE_SAMPLES) for low, high in subject.gait_ranges[indices]])
    subject.pose({})
    nominal_centre = subject.locate(subject.joint(names[0]).getChildFrame()).origin
    ankle = subject.locate(subject.joint(f"ankle_angle_{side}").getChildFrame()).origin
    points = np.vstack([nominal_centre, ankle + FOOT_RADIUS_M * np.vstack([np.eye(3), -np.eye(3)])])
    moved_points = []
    nominal_axes = []
    for name, coordinate_angles in zip(names, angles, strict=True):
        movements = [subject.movement(name, angle) for angle in coordinate_angles]
        moved_points += [movement.rotation.apply(points) + movement.shift for movement in movements]
        nominal_axes.append(_normalised(movements[-1].rotation.as_rotvec() - movements[0].rotation.as_rotvec()))
    targets = np.array(moved_points)
    first_guess = np.concatenate([nominal_centre, *nominal_axes])

    def residuals(guess: np.ndarray) -> np.ndarray:
        centre = guess[:3]
        axes = _normalised(guess[3:].reshape(-1, 3))
        rotations = Rotation.from_rotvec((angles[..., None] * axes[:, None]).reshape(-1, 3)).as_matrix()
        errors = (points - centre) @ rotations.transpose(0, 2, 1) + centre - targets
        return np.append(errors, GUESS_WEIGHT * (guess - first_guess))

    centre, *axes = least_squares(residuals, first_guess).x.reshape(-1, 3).round(7)
    hinges = [
        Hinge(subject.names[index], _normalised(axis), *subject.ranges[index])
        for index, axis in zip(indices, axes, strict=True)
    ]
    return centre, hinges


def _normalised(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _measure_foot(subject: Subject, bodies: list[Any], hip: np.ndarray, ankle: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the heel's position and its distance from the toes, by the foot's `bodies` or else by the leg's length."""
    leg_length = np.linalg.norm(hip - ankle)
    # A body is known by its first four letters. The shortest name comes last and wins: calcn_r over calcn_brace_r.
    longest_name_first = sorted(bodies, key=lambda body: -len(body.getName()))
    origins = {body.getName().lower()[:4]: subject.locate(body).origin for body in longest_name_first}
    if "calc" in origins and origins["calc"][2] < ankle[2] - MIN_HEEL_DROP_M:
        heel = origins["calc"]
    else:
        heel = ankle + leg_length * HEEL_FROM_ANKLE
    if "toes" in origins:
        return heel, origins["toes"][0] - heel[0]
    return heel, float(leg_length * HEEL_TO_TOES)


def _bodies_by_segment(subject: Subject, notes: list[str]) -> dict[str, list[Any]]:
    """Return the OpenSim bodies that each segment carries. The first is its main one, which its coordinate moves."""
    main_bodies = [subject.pelvis.getName()]
    for segment, coordinate in subject.moved_by.items():
        main_body = subject.child(coordinate).getName()
        body_above = subject.joint(coordinate).getParentFrame().findBaseFrame().getName()
        if subject.carriers[body_above] != _parent_of(segment):
            raise subject.refusal(f"its body {main_body} does not hang from the {_parent_of(segment)}")
        main_bodies.append(main_body)
    bodies: dict[str, list[Any]] = defaultdict(list)
    for body in subject.model.getBodyList():
        carried = bodies[subject.carriers[body.getName()]]
        if body.getName() in main_bodies:
            carried.insert(0, body)
        else:
            carried.append(body)
    if bodies[GROUND]:
        left_out = ", ".join(f"{body.getName()} ({body.getMass():.3g} kg)" for body in bodies[GROUND])
        notes.append(f"Left out, as they are fixed to the ground or to nothing: {left_out}.")
    return bodies


def _mass_properties(
    subject: Subject, segment: str, bodies: list[Any], notes: list[str]
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the mass, the centre of mass and the 3 × 3 inertia of bodies that are welded to the first of them.

    An inertia that no solid could have is mended, with a note.
    """
    masses = np.array([body.getMass() for body in bodies])
    if not masses.sum() > MIN_MASS_KG:
        raise subject.refusal(f"its {segment} has no mass")
    centres = []
    inertias = []
    for body in bodies:
        origin, axes = subject.locate_carried(body, carrier=bodies[0])
        xx, yy, zz, xy, xz, yz = (body.get_inertia().get(index) for index in range(6))
        centres.append(origin + axes @ body.getMassCenter().to_numpy())
        inertias.append(axes @ np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]) @ axes.T)
    mass, centre, inertia = weld(masses, np.array(centres), np.array(inertias))

    moments, principal_axes = np.linalg.eigh(np.nan_to_num(inertia))
    mended = np.where(moments > MIN_GYRATION_M2 * mass, moments, mass * GYRATION_M**2)
    mended = np.minimum(mended, 0.9999 * (mended.sum() - mended))  # each must be less than the sum of the other two
    if (mended == moments).all():
        return mass, centre, inertia
    inertia = principal_axes * mended @ principal_axes.T
    if np.allclose(mended, moments, rtol=1e-3, atol=0):  # a flat solid is at the limit, and not worth a note
        return mass, centre, inertia
    before = ", ".join(f"{moment:z.4f}" for moment in moments)
    after = ", ".join(f"{moment:z.4f}" for moment in mended)
    body_names = ", ".join(body.getName() for body in bodies)
    notes.append(f"Mended the impossible inertia of {segment} ({body_names}), from {before} to {after} kg m².")
    return mass, centre, inertia
