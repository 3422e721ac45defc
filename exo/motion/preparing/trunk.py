"""Fit a person's pelvis and spine to a body whose trunk may be rigid, or confined to the sagittal plane.

Where the body has no spine, its pelvis leans as the person's trunk did, which keeps their balance. Its hips make up the
difference, so that the thighs point as the person's did.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from exo.config.motion import ANGLES, LEG_ANGLES, LUMBAR_ANGLES, PELVIS_ANGLES, SIDES
from exo.motion.motion import Motion, stack_columns
from exo.motion.preparing.figure import LIMIT_MARGIN_RAD, Figure
from exo.motion.rotation import heading_of, joint_angles, joint_rotation, turn_about_up

HIP_RESERVE_RAD = 3 * LIMIT_MARGIN_RAD
"""A rigid trunk starts to give way when the hips are this near to their limit of flexion."""


def fit_trunk(figure: Figure, motion: Motion) -> tuple[np.ndarray, dict[str, np.ndarray], np.ndarray]:
    """Return the motion as this body would make it, turned so that it starts facing forward.

    Returns:
        The pelvis's quaternions (frame, 4); each coordinate's radians, by name; and the pelvis's path in metres
        (frame, 3), scaled to the body's legs if the person's are known. The path is 0 if the file has none.
    """
    angles = dict.fromkeys((*ANGLES, *figure.names), 0 * motion.time) | motion.angles
    person_pelvis = joint_rotation(np.unwrap(stack_columns(angles, PELVIS_ANGLES), axis=0))
    lean = _extra_lean(figure, angles)
    for side, mirror in zip(SIDES, (1, -1), strict=True):
        hip_names = [f"{name}_{side}" for name in LEG_ANGLES[:3]]
        signs = [1, mirror, mirror]  # the left hip adducts and rotates the other way round
        hip = lean.inv() * joint_rotation(stack_columns(angles, hip_names) * signs)
        angles |= dict(zip(hip_names, (joint_angles(hip) * signs).T, strict=True))

    pelvis = person_pelvis * lean
    if figure.planar:  # it faces forward in every frame, and can only tilt
        turns = turn_about_up(-heading_of(pelvis))
        pelvis = joint_rotation(joint_angles(turns * pelvis) * [1, 0, 0])
        first_turn = turns[0]
    else:
        first_turn = turn_about_up(-heading_of(pelvis[0]))
        pelvis = first_turn * pelvis
    path = np.zeros((len(motion.time), 3))
    if motion.position is not None:
        path = first_turn.apply(motion.position)
    if motion.leg_length:  # an animated skeleton, whose position is that of its hips
        path = path * figure.leg_length / motion.leg_length - pelvis.apply(figure.hip_centre)
    return _continuous_quaternions(pelvis), angles, path


def _extra_lean(figure: Figure, angles: dict[str, np.ndarray]) -> Rotation:
    """Return the rotation from the person's pelvis to the body's, which stands in for a spine that the body lacks."""
    lumbar = stack_columns(angles, LUMBAR_ANGLES)
    for column, name in enumerate(LUMBAR_ANGLES):
        pelvis_takes_over = name not in figure.names and name != "lumbar_rotation" and not figure.keeps_angles
        if not pelvis_takes_over:
            lumbar[:, column] *= 0
    lean = joint_rotation(lumbar)
    if "lumbar_extension" not in figure.names and not figure.keeps_angles:
        # In a tuck the hips run out of range. The trunk gives way, so that the feet still come down under the body.
        needed_flexion = (angles["hip_flexion_r"] + angles["hip_flexion_l"]) / 2 - angles["lumbar_extension"]
        max_flexion = figure.limits[figure.names.index("hip_flexion_r"), 1] - HIP_RESERVE_RAD
        lean = joint_rotation(np.outer(np.maximum(needed_flexion - max_flexion, 0), [1, 0, 0])) * lean
    return lean


def _continuous_quaternions(rotations: Rotation) -> np.ndarray:
    """Return quaternions that start with a positive w and never jump to their negatives, which turn alike."""
    quaternions = rotations.as_quat(scalar_first=True)
    flips = np.where((quaternions[1:] * quaternions[:-1]).sum(axis=1) < 0, -1, 1)
    signs = np.cumprod([np.copysign(1, quaternions[0, 0]), *flips])
    return quaternions * signs[:, None]
