"""Plan a rise from a chair, with no help from the arms: sit, lean forward, stand up, and stay standing.

The phases are those of Schenkman et al. (1990). The angles are round figures of our own.
"""

import numpy as np
from scipy.interpolate import PchipInterpolator

from exo.body.body import Body
from exo.body.pads import sitting_pads
from exo.config.task import STANDING_AFTER_S
from exo.motion.activities.legs import LEFTWARD, TIMELINE, Legs, Placement, eased, frames_of
from exo.motion.activities.moments import planned_moments
from exo.motion.activities.stairs import SINKING_M, STANDING, STANDING_KNEE_RAD
from exo.motion.ground import Ground
from exo.motion.preparing.figure import Figure, Poses
from exo.motion.preparing.timeline import GRAVITY
from exo.motion.reference import COURSE_STEP_S, Course

SITTING_S = 0.6
"""How long the walker sits before it starts."""
USUAL_RISE_S = 1.8
"""The time from the first lean until it stands."""
SEAT_OFF = 0.42
"""The share of that time at which it leaves the seat."""
UNLOADING = 0.17
"""The share of that time over which its weight moves from the seat to its feet."""
SEATED_SHARE = 0.2
"""The share of its weight that its feet bear while it sits."""
FOOT_SPREAD = 1.4
"""How far each foot is from the midline, as a share of its hip's distance."""
SEAT_DEPTH = 0.45
"""How far the seat's front edge is ahead of the hips, in lengths of the thigh."""
LANDMARKS = np.array(
    [
        [0.0, 20, -4, 8, 1.0],
        [SEAT_OFF - 0.1, 20.5, 17, 38, 1.0],
        [SEAT_OFF, 23, 23, 45, 0.95],
        [0.55, 24, 28, 46, 0.77],
        [0.78, 13, 18, 25, 0.3],
        [1.0, 5, STANDING.pelvis_lean, STANDING.trunk_lean, 0.0],
    ]
)
"""Each row has a share of the rise; the lean of the shank, the pelvis and the trunk in degrees; and how much of its
turn the thigh still has to make."""


def chair_course(
    body: Body, legs: Legs, seat: float, rise_s: float = USUAL_RISE_S, landmarks: np.ndarray = LANDMARKS
) -> Course:
    """Return the course of a rise from a seat of this height in m, in this time. The feet are above the origin."""
    arrives_s = SITTING_S + rise_s
    time = np.arange(round((arrives_s + STANDING_AFTER_S) / COURSE_STEP_S) + 1) * COURSE_STEP_S
    progress = np.clip((time - SITTING_S) / rise_s, 0, 1)
    curves = TIMELINE.smooth(PchipInterpolator(landmarks[:, 0], landmarks[:, 1:])(progress), 2 * COURSE_STEP_S)
    shank, pelvis_lean, trunk_lean = np.radians(curves[:, :3].T)
    balls = np.tile(np.outer(LEFTWARD, [0, FOOT_SPREAD * legs.half_width, 0]) - [0, 0, SINKING_M], (len(time), 1, 1))
    flat, planted = np.zeros((len(time), 2)), np.ones((len(time), 2), bool)
    ankle = legs.ankles(balls, flat).mean(1)

    seated_thigh, standing_thigh = np.pi / 2, STANDING_KNEE_RAD - shank[-1]
    for _ in range(4):  # the thighs turn until the seat just bears the body
        thigh = standing_thigh + curves[:, 3] * (seated_thigh - standing_thigh)
        forward = legs.shank * np.sin(shank) - legs.thigh * np.sin(thigh)
        up = legs.shank * np.cos(shank) + legs.thigh * np.cos(thigh)
        hips = ankle + np.column_stack([forward, np.zeros(len(time)), up])
        position, poses = legs.posed(Placement(hips, pelvis_lean, trunk_lean, balls, flat, planted))
        seated_thigh += (position[0, 2] + lowest_sitting_point(legs.figure, poses)[0] + SINKING_M - seat) / legs.thigh

    com = position + poses.com
    on_the_feet = SEATED_SHARE + (1 - SEATED_SHARE) * eased((progress - SEAT_OFF) / UNLOADING + 1)
    acceleration = TIMELINE.smooth(TIMELINE.derivative(TIMELINE.derivative(com)), 2 * COURSE_STEP_S)
    balanced_at = com[:, 0] - com[:, 2] * acceleration[:, 0] / (GRAVITY + acceleration[:, 2])
    pressure = balls.copy()
    pressure[..., 0] = np.clip(balanced_at, ankle[:, 0], 0)[:, None]
    frames = frames_of(position, poses, planted)
    return Course(
        frames=frames,
        moments=planned_moments(body, legs.figure, frames, com, np.outer(on_the_feet, [0.5, 0.5]), pressure),
        ground=Ground.chair(hips[0, 0] + SEAT_DEPTH * legs.thigh, seat),
        steady_s=(SITTING_S, arrives_s),
        arrives_s=arrives_s,
        settings={"seat": seat},
    )


def lowest_sitting_point(figure: Figure, poses: Poses) -> np.ndarray:
    """Return the height of the lowest point that a seat would bear in each frame, in m from the pelvis."""
    pads, lowest = sitting_pads(figure.model), []
    for data in figure.posed(poses.orientation, poses.angles):
        segments = [data.body(pad.segment) for pad in pads]
        lowest.append(
            min(on.xpos[2] + on.xmat[6:] @ pad.centre - pad.radius for pad, on in zip(pads, segments, strict=True))
        )
    return np.array(lowest)
