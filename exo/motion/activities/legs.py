"""Inverse kinematics of a body that faces forward: the angles that put its hips and its feet where a plan says.

Each leg is first solved as two links in a plane. The true skeleton's axes are a little oblique, so the targets are then
moved by however much it misses them, and it is solved again. Arrays over the sides have the right first.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from exo.body.body import SIDES
from exo.body.kinematics import UPRIGHT
from exo.motion.preparing.figure import Figure, Poses
from exo.motion.preparing.footing import angular_velocity
from exo.motion.preparing.timeline import Timeline
from exo.motion.reference import COURSE_STEP_S, Frames
from exo.motion.rotation import from_pelvis_angles

TIMELINE = Timeline(COURSE_STEP_S, cyclic=False)
"""The frames of every course."""
PASSES = 4
"""How often the legs are solved."""
TOE_OUT_RAD = np.radians(3)
"""How far each hip turns outwards."""
STRAIGHTEST_RAD = np.radians(3)
"""A knee bends at least this much, even if its foot then falls short."""
MOST_DORSIFLEXION_RAD = np.radians(25)
"""A heel rises sooner than planned if its ankle would bend further than this."""
LEFTWARD = np.array([-1, 1])
"""For each side, the sign of the direction away from the midline."""


class Placement(NamedTuple):
    """Where the parts of a body are to be in each frame, in metres and radians."""

    hips: np.ndarray
    """(frame, 3): the point halfway between the hip joints."""
    pelvis_lean: np.ndarray
    """(frame,): how far the pelvis leans forward."""
    trunk_lean: np.ndarray
    """(frame,): how far the trunk does. With no lumbar joint, it leans as the pelvis does."""
    balls: np.ndarray
    """(frame, side, 3): the point on the sole under the ball of each foot."""
    pitch: np.ndarray
    """(frame, side): how far each foot points down."""
    planted: np.ndarray
    """(frame, side): whether each foot is on the ground."""


class Legs:
    """The measurements of a figure's legs, and the poses that they can take.

    Attributes:
        figure: The skeleton.
        half_width: The metres from the midline to a hip.
        thigh: The metres from hip to knee.
        shank: The metres from knee to ankle.
        ankle_from_ball: A flat foot's ankle less the point under its ball, forward and up.
        behind_ball: The metres from that point to the back of the heel.
        ahead_of_ball: The metres from it to the tip of the toes.
    """

    def __init__(self, figure: Figure) -> None:
        self.figure = figure
        model, straight = figure.model, np.zeros((1, len(figure.names)))
        self.half_width = float(model.body("thigh_l").pos[1])
        self.thigh, self.shank = (float(np.linalg.norm(model.body(name).pos)) for name in ("shank_r", "foot_r"))
        standing = figure.locate(np.array([UPRIGHT]), straight)
        ball = _balls(standing)[0, 0]
        self.ankle_from_ball = (standing.ankles[0, 0] - ball)[::2]
        data = next(figure.posed(UPRIGHT, straight))
        soles = [geom for geom in range(model.ngeom) if model.geom(geom).name.startswith("sole")]
        self.behind_ball = float(ball[0] - (data.geom_xpos[soles, 0] - model.geom_size[soles, 0]).min())
        self.ahead_of_ball = float((data.geom_xpos[soles, 0] + model.geom_size[soles, 0]).max() - ball[0])

    def ankles(self, balls: np.ndarray, pitch: np.ndarray) -> np.ndarray:
        """Return where the ankles are, (frame, side, 3), for the `balls` and `pitch` of a `Placement`."""
        forward, up = self.ankle_from_ball
        cos, sin = np.cos(pitch), np.sin(pitch)
        return balls + np.stack([forward * cos + up * sin, np.zeros_like(cos), up * cos - forward * sin], axis=-1)

    def length(self, knee: float | np.ndarray) -> np.ndarray:
        """Return the metres from hip to ankle, for a knee that is bent by so many radians."""
        return np.sqrt(self.thigh**2 + self.shank**2 + 2 * self.thigh * self.shank * np.cos(knee))

    def highest_hips(self, place: Placement, knee: float | np.ndarray) -> np.ndarray:
        """Return the height of the hips, (frame, side), at which each leg reaches its foot with this bend of knee."""
        to_ankles = self._to_ankles(place.hips * [1, 1, 0], place.balls, place.pitch)
        return to_ankles[..., 2] + np.sqrt(np.maximum(self.length(knee) ** 2 - (to_ankles[..., :2] ** 2).sum(-1), 0))

    def with_heels_raised(self, place: Placement) -> Placement:
        """Return a placement in which each heel is high enough for its ankle to stay within `MOST_DORSIFLEXION_RAD`."""
        ankles = [self.figure.names.index(f"ankle_angle_{side}") for side in SIDES]
        for _ in range(2 * PASSES):  # a higher heel bends the knee, which takes back some of the gain
            too_bent = np.maximum(self._angles(place)[:, ankles] - MOST_DORSIFLEXION_RAD, 0)
            place = place._replace(pitch=place.pitch + TIMELINE.smooth(too_bent, 1.5 * COURSE_STEP_S))
        return place

    def posed(self, place: Placement) -> tuple[np.ndarray, Poses]:
        """Return the pelvis's position in each frame, (frame, 3), and the poses that carry out a placement."""
        figure, lean = self.figure, place.pelvis_lean
        orientation = from_pelvis_angles(np.outer(-lean, [1, 0, 0]))
        forward, _, up = figure.hip_centre
        cos, sin = np.cos(lean), np.sin(lean)
        position = place.hips - np.column_stack([forward * cos + up * sin, 0 * lean, up * cos - forward * sin])
        radius = figure.model.geom_size[figure.spheres[:, 0], 0]
        aim = place
        for _ in range(PASSES):
            poses = figure.locate(orientation, self._angles(aim).clip(*figure.limits.T))
            balls = aim.balls + place.balls - (position[:, None] + _balls(poses))
            aim = aim._replace(balls=balls, pitch=aim.pitch + place.pitch - poses.rolled[..., 0] / radius)
        return position, poses

    def _to_ankles(self, hips: np.ndarray, balls: np.ndarray, pitch: np.ndarray) -> np.ndarray:
        return self.ankles(balls, pitch) - hips[:, None] - np.outer(LEFTWARD, [0, self.half_width, 0])

    def _angles(self, place: Placement) -> np.ndarray:
        """Return the angles, (frame, coordinate), of legs whose axes are all square to each other."""
        to_ankles = self._to_ankles(place.hips, place.balls, place.pitch)
        distance = np.linalg.norm(to_ankles, axis=-1)
        reached = np.minimum(distance, self.length(STRAIGHTEST_RAD))
        knee = np.arccos(np.clip((reached**2 - self.thigh**2 - self.shank**2) / (2 * self.thigh * self.shank), -1, 1))
        along_thigh = self.thigh + self.shank * np.cos(knee)
        thigh = np.arctan2(to_ankles[..., 0], -to_ankles[..., 2]) + np.arctan2(self.shank * np.sin(knee), along_thigh)
        near_ground = maximum_filter1d(place.planted, 5, axis=0)
        of_legs = {
            "hip_flexion": thigh + place.pelvis_lean[:, None],
            "hip_adduction": -LEFTWARD * np.arctan2(to_ankles[..., 1], np.maximum(along_thigh, self.thigh)),
            "hip_rotation": np.full(knee.shape, -TOE_OUT_RAD),
            "knee_angle": knee,
            "ankle_angle": knee - thigh - place.pitch,
            "mtp_angle": TIMELINE.smooth(np.maximum(place.pitch, 0) * near_ground, COURSE_STEP_S),
        }
        angles = {
            f"{name}_{side}": both[:, index] for name, both in of_legs.items() for index, side in enumerate(SIDES)
        }
        angles["lumbar_extension"] = place.pelvis_lean - place.trunk_lean
        columns = [angles.get(name, np.zeros(len(knee))) for name in self.figure.names]
        return np.column_stack(columns)


def frames_of(position: np.ndarray, poses: Poses, planted: np.ndarray) -> Frames:
    """Return the frames of a course in which the pelvis and the joints move so."""
    return Frames(
        position=position,
        orientation=poses.orientation,
        angles=poses.angles,
        velocity=TIMELINE.derivative(position),
        spin=angular_velocity(poses.orientation, COURSE_STEP_S),
        speeds=TIMELINE.derivative(poses.angles),
        feet=poses.ankles.reshape(-1, 6),
        contacts=planted.astype(float),
    )


def eased(share: np.ndarray) -> np.ndarray:
    """Return a curve that rises from 0 to 1 as `share` does, and starts and ends at rest."""
    return (1 - np.cos(np.pi * np.clip(share, 0, 1))) / 2


def _balls(poses: Poses) -> np.ndarray:
    """Return the point under the ball of each foot, from the pelvis: (frame, side, 3). The first sphere is the heel."""
    spheres = poses.soles[:, :, 1:]
    return np.concatenate([spheres[..., :2].mean(2), spheres[..., 2:].min(2)], axis=2)
