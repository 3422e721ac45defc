"""Write the lines that tell the user how well a twin fits their OpenSim model, and what it leaves out.

The subject is the OpenSim model, and the twin is the simpler body that was built from it.
"""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import mujoco
import numpy as np

from exo.body.body import Body, Tissue
from exo.body.osim.muscles import LONGEST_ARM_M, sample_paths
from exo.body.osim.segments import ankle_error
from exo.body.osim.springs import MAX_DAMPING
from exo.body.osim.subject import Subject
from exo.body.paths import random_poses

CHECK_POSES = 60
"""The fit is checked in this many random poses within the range of gait, and as many over the whole range."""
GOOD_LENGTH_MM = 1.0
"""A muscle whose length has a larger RMS error in gait is pointed out."""
GOOD_ARM_MM = 2.0
"""A muscle whose moment arm has a larger RMS error in gait is pointed out."""
NUDGE_RAD = 1e-6
"""The step of the finite difference that gives the twin's moment arms."""


def describe_fit(subject: Subject, body: Body, muscles: list[Any]) -> list[str]:
    """Return lines on the twin's size, and on its errors in the muscles' paths and in the ankles' positions.

    Args:
        subject: The OpenSim model.
        body: Its twin.
        muscles: OpenSim's muscles, in the order of the twin's first ones. Any others are benjaSIM's.
    """
    rng = np.random.default_rng(2)  # a seed that the fit did not use, so that these poses are new
    gait_poses = random_poses(subject.gait_ranges, CHECK_POSES, rng)
    wide_poses = random_poses(subject.ranges, CHECK_POSES, rng)
    gait_errors = _path_errors(subject, body, muscles, gait_poses)
    wide_errors = _path_errors(subject, body, muscles, wide_poses)
    mass = mujoco.MjModel.from_xml_string(body.skeleton).body_mass.sum()
    lines = [
        f"The twin of {subject.model.getName()}: {'planar' if subject.planar else '3D'}, {mass:.1f} kg, "
        f"{len(body.coordinates)} joint angles, {len(body.muscles)} muscles."
    ]
    for poses_name, (length_errors, arm_errors) in (("gait", gait_errors), ("the whole range", wide_errors)):
        lines.append(
            f"Worst RMS error over {poses_name}: "
            f"length {length_errors.max():.2f} mm ({body.muscle_names[length_errors.argmax()]}), "
            f"moment arm {arm_errors.max():.2f} mm ({body.muscle_names[arm_errors.argmax()]})."
        )
    length_errors, arm_errors = gait_errors
    poor_fits = np.array(body.muscle_names[: len(muscles)])[
        (length_errors > GOOD_LENGTH_MM) | (arm_errors > GOOD_ARM_MM)
    ]
    lines += list_under(f"Over {GOOD_LENGTH_MM:g} mm or {GOOD_ARM_MM:g} mm in gait, so check their wrapping", poor_fits)
    lines += list_under("Added from benjaSIM, to move the trunk", body.muscle_names[len(muscles) :])
    ankle_mm = 1000 * ankle_error(subject, body, gait_poses)
    return [*lines, f"Its hinges place the ankles within {ankle_mm:.1f} mm RMS in gait."]


def describe_spring(spring: Tissue, damping: float) -> str:
    """Return a line on a joint that no muscle moves, given its spring and the model's damping in Nm s/rad."""
    line = (
        f"{spring.coordinate} is passive, as a prosthesis: it keeps its spring of {spring.stiffness:.0f} Nm/rad, "
        f"at rest at {np.degrees(spring.moment / spring.stiffness):z.0f}°, and {damping:.2g} Nm s/rad of damping"
    )
    if damping > MAX_DAMPING:
        line += f", which is cut to {MAX_DAMPING:g}"
    return f"{line}."


def describe_left_out(subject: Subject, body: Body, muscle_names: list[str], keeps_springs: bool) -> list[str]:
    """Return lines on the model's coordinates, muscles and other forces that the twin does not have.

    Args:
        subject: The OpenSim model.
        body: Its twin.
        muscle_names: The muscles that were left out.
        keeps_springs: Whether the twin keeps the spring of a passive joint, which is one of those other forces.
    """
    opensim = subject.opensim
    used = [coordinate.getName() for coordinate in (subject.coordinates | subject.lumbar).values()]
    used += body.coordinate_names  # for the toes
    held = []
    for coordinate in subject.model.getCoordinateSet():
        if coordinate.getName() in used or coordinate.isDependent(subject.state):
            continue
        hangs_from_ground = opensim.Ground.safeDownCast(coordinate.getJoint().getParentFrame().findBaseFrame())
        if not hangs_from_ground:
            held.append(coordinate.getName())
    other_forces = [force for force in subject.components(opensim.Force) if not opensim.Muscle.safeDownCast(force)]
    force_counts = Counter(force.getConcreteClassName() for force in other_forces)
    forces_heading = "Other forces left out"
    if keeps_springs:
        forces_heading += ", but for that spring"
    return [
        *list_under("Held at their default values", held),
        *list_under("Muscles left out, as they are off or do not move one leg", muscle_names),
        *list_under(forces_heading, [f"{count} {class_name}" for class_name, count in force_counts.items()]),
    ]


def list_under(heading: str, names: Iterable[str]) -> list[str]:
    """Return one line that lists the names after a heading, or no line if there are none."""
    text = ", ".join(names)
    return [f"{heading}: {text}."] if text else []


def _path_errors(subject: Subject, body: Body, muscles: list[Any], poses: np.ndarray) -> np.ndarray:
    """Return RMS errors in millimetres, of shape (2, muscle): of each length, and of each muscle's worst moment arm."""
    true_lengths, true_arms = sample_paths(subject, muscles, poses)
    coordinate_count = len(subject.names)
    errors = []
    for index, muscle in enumerate(body.muscles[: len(muscles)]):
        spanned = [subject.names.index(name) for name in muscle.path.coordinates]
        leg = subject.leg_indices(side=muscle.name[-1])
        nudges = np.vstack([np.zeros(coordinate_count), NUDGE_RAD * np.eye(coordinate_count)[leg]])
        nudged_poses = poses + nudges[:, None]  # (nudge, pose, coordinate), the first nudge being none
        lengths = muscle.path.lengths(subject.ranges[spanned], nudged_poses[..., spanned])
        length_errors = lengths[0] - true_lengths[:, index]
        arm_errors = (lengths[0] - lengths[1:]) / NUDGE_RAD - true_arms[:, :, index].T
        is_smooth = (np.abs(true_arms[:, :, index]) < LONGEST_ARM_M).all(1)
        mean_squares = [(length_errors**2).mean(), (arm_errors[:, is_smooth] ** 2).mean(1).max()]
        errors.append(1000 * np.sqrt(mean_squares))
    return np.array(errors).T
