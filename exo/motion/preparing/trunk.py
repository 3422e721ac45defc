"""Retarget a person's pelvis and spine to a body whose trunk may be rigid, or confined to a plane."""

import numpy as np

from exo.config.motion import ANGLES, LEG_ANGLES, LUMBAR_ANGLES, PELVIS_ANGLES, SIDES
from exo.motion.motion import Motion, stack
from exo.motion.preparing.figure import LIMIT_MARGIN_RAD, Figure
from exo.motion.rotation import heading_of, joint_angles, joint_rotation, turn_about_up


def fit_trunk(figure: Figure, motion: Motion) -> tuple[np.ndarray, dict[str, np.ndarray], np.ndarray]:
    """The pelvis's quaternions, the joints' angles, and the pelvis's path on the walker's scale. It starts facing
    forward, and its path is 0 where the file has none.

    Where the body has no spine, its pelvis leans as the person's trunk did, which keeps their balance, and its hips
    make up the difference.
    """
    angles = dict.fromkeys((*ANGLES, *figure.names), 0 * motion.time) | motion.angles
    pelvis = joint_rotation(np.unwrap(stack(angles, PELVIS_ANGLES), axis=0))
    missing = [name not in figure.names and name != "lumbar_rotation" for name in LUMBAR_ANGLES]
    bend = joint_rotation(stack(angles, LUMBAR_ANGLES) * missing * (not figure.keeps_angles))
    if "lumbar_extension" not in figure.names and not figure.keeps_angles:
        # In a tuck the hips run out of range. The trunk gives way, so that the feet still come down under the body.
        folding = (angles["hip_flexion_r"] + angles["hip_flexion_l"]) / 2 - angles["lumbar_extension"]
        most = figure.limits[figure.names.index("hip_flexion_r"), 1] - 3 * LIMIT_MARGIN_RAD
        bend = joint_rotation(np.outer(np.maximum(folding - most, 0), [1, 0, 0])) * bend
    for side, sign in zip(SIDES, (1, -1), strict=True):
        names, signs = [f"{name}_{side}" for name in LEG_ANGLES[:3]], [1, sign, sign]
        hip = bend.inv() * joint_rotation(stack(angles, names) * signs)
        angles |= dict(zip(names, (joint_angles(hip) * signs).T, strict=True))
    root = pelvis * bend
    turn = turn_about_up(-heading_of(root if figure.planar else root[0]))
    root = turn * root
    if figure.planar:
        root = joint_rotation(joint_angles(root) * [1, 0, 0])
    path = np.zeros((len(motion.time), 3))
    if motion.position is not None:
        path = (turn[0] if figure.planar else turn).apply(motion.position)
    if motion.leg_length:  # a rig, whose position is that of its hips
        path = path * figure.leg_length / motion.leg_length - root.apply(figure.hip_centre)
    quaternions = root.as_quat(scalar_first=True)
    flips = np.where((quaternions[1:] * quaternions[:-1]).sum(axis=1) < 0, -1, 1)
    return quaternions * np.cumprod([np.copysign(1, quaternions[0, 0]), *flips])[:, None], angles, path
