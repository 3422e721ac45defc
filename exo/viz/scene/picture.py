"""Draw one walker at one instant.

A picture shows the bones, the muscles and any device. A muscle reddens as it is activated, and is thinner if it is
weak. An arc at each motor shows its torque. Behind the walker stands a pale *ghost* in the pose of the reference, which
is the motion that the walker should follow.

`live/walker.js` draws the same picture in the browser, from the constants here. `rig` explains placements and anchors.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageColor

from exo.body.body import Body
from exo.body.strength import weak_sides
from exo.viz.labels import split_side
from exo.viz.scene import shapes
from exo.viz.scene.muscles import muscle_tubes
from exo.viz.scene.raster import paint
from exo.viz.scene.rig import NO_MUSCLE, Leg, Rig, Skeleton
from exo.viz.style import COLOURS

ACTIVATIONS = (0.0, 0.15, 0.5)
"""The activations at which a muscle has each of `ACTIVATION_COLOURS`. Walking seldom takes a muscle past the last."""
ACTIVATION_COLOURS = ((226, 196, 190), (240, 84, 56), (150, 0, 30))
"""The colours of a muscle from rest to hard work. They darken steadily, so that the scale reads in grey too."""
LARGEST_F0 = 2.0
"""A muscle with more than this multiple of its healthy force is drawn no thicker."""

TORQUE_COLOUR = ImageColor.getrgb(COLOURS["assisted"])
"""The colour of the arc that shows a motor's torque."""
ARC_RADIUS_M = 0.125
"""The radius of the circle that an arc lies on."""
ARC_THICKNESS_M = 0.0085
"""The radius of the tube that draws an arc."""
ARC_GAP_M = 0.03
"""How far outside its motor an arc is drawn."""
ARC_AT_LIMIT_RAD = 1.5 * np.pi
"""The angle that an arc sweeps when its torque is at the limit."""
LARGEST_ARC_SHARE = 1.25
"""An arc stops growing at this multiple of the limit, before it closes into a circle."""
SMALLEST_ARC_RAD = 0.08
"""An arc that sweeps no more than this is not drawn."""
ARC_POINTS = 24
"""The number of points along an arc, apart from its arrowhead."""
BARB_RAD = 0.3
"""How far back round the circle the barbs of an arrowhead reach."""
BARB_SHARE = 0.7
"""The barbs of a short arc reach back no further than this share of it."""
BARB_SPREAD = 0.65
"""How far a barb stands out from the arc, as a share of how far back it reaches."""
ARC_DIRECTIONS = {"hip": ((0, -1), (1, 0)), "knee": ((0, -1), (-1, 0)), "ankle": ((1, 0), (0, 1))}
"""For each joint, the direction along the segment beyond it, and the way that a positive torque moves that segment.
Each is (forward, up), as the body stands straight."""
PASSIVE_NM = 40.0
"""The torque that counts as the limit for a device that has no motor, such as a spring."""

FLOOR_COLOUR = (205, 210, 216)
"""The colour of the grid on the floor."""
FLOOR_RADIUS_M = 0.52
"""The radius of the disc round the walker within which the grid is drawn."""
FLOOR_LINE_RADIUS_M = 0.002
"""Half the width of a line of the grid."""
TILE_M = 0.25
"""The distance between two lines of the grid."""
OUTLINE_COLOUR = (140, 148, 158)
"""The colour of the edges of steps or of a seat."""
OUTLINE_RADIUS_M = 0.003
"""Half the width of those lines."""
OUTLINE_REACH_M = (0.65, 0.26)
"""How far ahead of the pelvis and behind it they are drawn, and how far to each side."""
SHADOW_COLOUR = (232, 234, 237)
"""The colour of the walker's shadow."""
SHADOW_WIDTH = 0.4
"""The width of the shadow's tubes, as a share of those of the silhouette that casts it."""
HAZE_AT_CENTRE = 0.1
"""How far a colour fades towards white at the distance of the pelvis. Fading with distance tells the legs apart."""
HAZE_PER_M = 3.0
"""How much more it fades for each metre further from the camera."""
MOST_HAZE = 0.25
"""The furthest that a colour fades towards white."""

TOP_M = 1.76
"""The height above the floor of the top of a picture, for an adult."""
BOTTOM_M = -0.15
"""The height above the floor of the bottom of a picture, for an adult."""
HIP_HEIGHT_M = 0.87
"""The height of an adult's hips when standing."""
HEADROOM_M = 0.08
"""How far the pelvis may rise above its standing height before the camera follows it up."""
ELEVATION_DEG = 11.0
"""How far the camera looks down from the horizontal."""
OBLIQUE_DEG = 70.0
"""How far round from straight ahead the camera usually stands."""
SUPERSAMPLING = 2
"""A picture is painted this many times too large and then shrunk, which smooths its edges."""


@dataclass(frozen=True)
class Instant:
    """The state of one walker at one moment, with all that a picture of it needs."""

    qpos: np.ndarray
    """The pose as MuJoCo holds it: the pelvis's position in metres, its quaternion, and the joint angles in radians."""
    reference: np.ndarray
    """The pose that the walker should have, in the same form."""
    activation: np.ndarray
    """Each muscle's activation from 0 to 1, of shape (muscles,)."""
    f0: np.ndarray
    """Each muscle's maximum force as a share of its healthy one, of shape (muscles,)."""
    exo_torque: np.ndarray
    """The device's torque about each of the body's coordinates in Nm, of shape (coordinates,)."""
    slope: np.ndarray | float = 0.0
    """The slope of the ground in radians, with uphill positive."""
    outline: ArrayLike = ()
    """The `Ground.outline` of any steps or seat, which are then drawn in place of the floor and the shadow."""


class Scene:
    """The tubes of one body and its device, which are made once and can then be drawn in any pose.

    Attributes:
        skeleton: The body's skeleton.
        walker: The rig of the bones, the muscles and the device.
        ghost: The rig of the silhouette, which shows the reference pose and casts the shadow.
        motors: The names of the coordinates that the device acts on.
        motor_indices: The index of each of those among the body's coordinates.
        max_torque: The torque in Nm at which an arc sweeps `ARC_AT_LIMIT_RAD`. It is 0 if there is no device.
        dials: The circle that each motor's arc lies on, of shape (motors, 3, segments * 4). The three rows are the
            weights that give its centre, the radius at which an arc starts, and the radius a quarter turn further on.
    """

    def __init__(self, body: Body, motors: Sequence[str] = (), max_torque: float = 0.0) -> None:
        """Make the tubes for a body that wears a device at the coordinates `motors`, with this limit in Nm."""
        skeleton = Skeleton(body)
        tubes = chain(shapes.bones(skeleton), muscle_tubes(body, skeleton), shapes.device(skeleton, motors))
        self.skeleton = skeleton
        self.walker = Rig.from_tubes(tubes, skeleton.scale)
        self.ghost = Rig.from_tubes(shapes.silhouette(skeleton), skeleton.scale)
        self.motors = list(motors)
        self.motor_indices = [body.coordinate_names.index(name) for name in motors]
        self.max_torque = max_torque or (PASSIVE_NM if motors else 0.0)
        self.dials = np.array([self._dial(name) for name in motors])
        self._standing_pelvis_height = skeleton.scale * HIP_HEIGHT_M - skeleton.hips[2]

    def draw(self, instant: Instant, width: int, height: int, view: float) -> Image.Image:
        """Return an RGB picture of the walker at this instant.

        Args:
            instant: The state to show.
            width: The picture's width in pixels.
            height: The picture's height in pixels, which sets the walker's size.
            view: Where the camera stands, in degrees from straight ahead of the walker towards its left.
        """
        placement, reference_placement = self.place(instant.qpos, instant.reference)
        scale = self.skeleton.scale
        axes = _camera_axes(view, float(instant.slope))
        canvas = _Canvas(SUPERSAMPLING * width, SUPERSAMPLING * height, axes, scale, self.camera_lift(placement))
        # Flat shapes cover whatever is already there, so they are painted from the back to the front.
        line_ends = outline_lines(instant.outline, instant.qpos[:2], scale)
        if len(line_ends):
            canvas.add(line_ends, OUTLINE_RADIUS_M * scale, OUTLINE_COLOUR, np.arange(len(line_ends)) % 2 == 0)
        else:
            on_floor = self.ghost.points(placement) * [1, 1, 0]
            canvas.add(on_floor, SHADOW_WIDTH * self.ghost.radii, SHADOW_COLOUR, self.ghost.joined)
            line_ends = _floor_lines(instant.qpos[:2], FLOOR_RADIUS_M * scale)
            canvas.add(line_ends, FLOOR_LINE_RADIUS_M * scale, FLOOR_COLOUR, np.arange(len(line_ends)) % 2 == 0)
        canvas.add(self.ghost.points(reference_placement), self.ghost.radii, self.ghost.colours, self.ghost.joined)
        radii, colours = self._radii_and_colours(instant)
        canvas.add(self.walker.points(placement), radii, colours, self.walker.joined, solid=True)
        for dial, torque in zip(self.dials, instant.exo_torque[self.motor_indices], strict=True):
            centre, start, quarter_turn = dial @ placement.reshape(-1, 3)
            unit_arc, joined = arc(torque / self.max_torque)
            points = centre + unit_arc @ [start, quarter_turn]
            canvas.add(points, ARC_THICKNESS_M * scale, TORQUE_COLOUR, joined, solid=True)
        return Image.fromarray(canvas.image).reduce(SUPERSAMPLING)

    def place(self, *poses: np.ndarray) -> np.ndarray:
        """Return the placement of each `qpos`, as an array of (poses, segments, 4, 3).

        The camera follows the walker, so each pose is moved along the floor until its pelvis is over the origin.
        """
        return self.skeleton.place([np.concatenate([[0, 0], qpos[2:]]) for qpos in poses])

    def camera_lift(self, placement: np.ndarray) -> float:
        """Return how far the camera rises, in metres, to keep a walker that jumps in view."""
        pelvis_height = placement[0, 3, 2]
        return max(0.0, pelvis_height - self._standing_pelvis_height - HEADROOM_M)

    def _radii_and_colours(self, instant: Instant) -> tuple[np.ndarray, np.ndarray]:
        """Return the radius and the colour at each of the walker's anchors. A muscle's cross-section follows its f0."""
        rig = self.walker
        muscle_thickness = np.sqrt(np.minimum(instant.f0, LARGEST_F0))
        thickness = np.where(rig.muscles == NO_MUSCLE, 1, muscle_thickness[rig.muscles])
        tints = activation_colours(instant.activation)[rig.muscles]  # A bone has no flesh, and so takes no tint.
        return rig.radii * thickness, rig.colours + rig.flesh[:, None] * (tints - rig.colours)

    def _dial(self, motor: str) -> np.ndarray:
        """Return the three rows of `dials` for the motor at one coordinate."""
        coordinate, side = split_side(motor)
        joint = shapes.JOINTS[coordinate]
        near_joint = Leg(self.skeleton, side).near(joint)
        out = shapes.MOTOR_OUT_M[joint] + ARC_GAP_M
        centre = near_joint(0, out, 0)
        start, quarter_turn = (
            near_joint(ARC_RADIUS_M * forward, out, ARC_RADIUS_M * up) - centre for forward, up in ARC_DIRECTIONS[joint]
        )
        if coordinate == "hip_adduction":  # A positive torque moves the leg inwards, and not forwards.
            quarter_turn = near_joint(0, out - ARC_RADIUS_M, 0) - centre
        return np.reshape([centre, start, quarter_turn], (3, -1))


class _Canvas:
    """A white image, with a camera that projects tubes onto it without perspective."""

    def __init__(self, width: int, height: int, axes: np.ndarray, scale: float, lift: float) -> None:
        """Set the camera up with the `axes` of `_camera_axes`, for a body of this `scale`, raised by `lift` metres."""
        self.image = np.full((height, width, 3), 255, np.uint8)
        self._depths = np.full((height, width), -np.inf, np.float32)
        self._axes = axes
        self._scale = scale
        self._lift = np.array([0, 0, lift])
        self._pixels_per_m = height / (TOP_M - BOTTOM_M) / scale
        self._origin_pixel = np.array([width / 2, TOP_M * scale * self._pixels_per_m, 0])

    def add(
        self, points: np.ndarray, radii: ArrayLike, colours: ArrayLike, joined: np.ndarray, solid: bool = False
    ) -> None:
        """Paint tubes through `points`, which are in metres and of shape (points, 3). `paint` explains the rest."""
        rows = np.empty((len(points), 7))
        rows[:, :3] = (points - self._lift) @ self._axes * self._pixels_per_m + self._origin_pixel
        rows[:, 3] = np.multiply(radii, self._pixels_per_m)
        rows[:, 4:] = colours
        if solid:
            nearness = points @ self._axes[:, 2]
            haze = np.clip(HAZE_AT_CENTRE - HAZE_PER_M * nearness / self._scale, 0, MOST_HAZE)
            rows[:, 4:] += haze[:, None] * (255 - rows[:, 4:])
        paint(self.image, self._depths, rows, joined, solid)


def activation_colours(activation: np.ndarray) -> np.ndarray:
    """Return the RGB colour of a muscle at each of these activations, as an array of (activations, 3)."""
    channels = np.transpose(ACTIVATION_COLOURS)
    return np.column_stack([np.interp(activation, ACTIVATIONS, channel) for channel in channels])


def arc(share: float) -> tuple[np.ndarray, np.ndarray]:
    """Return an arrow that runs round the unit circle from (1, 0), to show a torque.

    Args:
        share: The torque as a share of its limit. The arrow runs anticlockwise if this is positive.

    Returns:
        The points of the arc and then of its arrowhead, of shape (points, 2), and whether each is joined to the next.
    """
    sweep = ARC_AT_LIMIT_RAD * float(np.clip(share, -LARGEST_ARC_SHARE, LARGEST_ARC_SHARE))
    barb = min(BARB_RAD, abs(sweep) * BARB_SHARE)
    barb_angle = sweep - np.sign(sweep) * barb
    angles = np.r_[np.linspace(0, sweep, ARC_POINTS), barb_angle, sweep, barb_angle]
    radii = np.r_[np.ones(ARC_POINTS), 1 + BARB_SPREAD * barb, 1, 1 - BARB_SPREAD * barb]
    joined = np.full(len(angles), abs(sweep) > SMALLEST_ARC_RAD)
    joined[ARC_POINTS - 1] = False  # The arrowhead is a separate stroke.
    return radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]), joined


def weaker_side_view(body: Body, f0: np.ndarray) -> float:
    """Return the `view` for `Scene.draw` that shows the weaker leg, or the right leg if neither is weaker.

    Args:
        body: The body to draw.
        f0: Each muscle's maximum force as a share of its healthy one, of shape (muscles,).
    """
    return OBLIQUE_DEG if list(weak_sides(body, f0)) == ["l"] else -OBLIQUE_DEG


def _camera_axes(view: float, slope: float) -> np.ndarray:
    """Return the matrix whose columns point to the picture's right, to its bottom and towards the viewer.

    Poses are given in the frame of the floor, but the camera stays level, so its axes are turned by the floor's `slope`
    in radians. `view` is in degrees, as in `Scene.draw`.
    """
    azimuth, elevation = np.radians([view, ELEVATION_DEG])
    towards = np.array([np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)])
    right = np.array([-np.sin(azimuth), np.cos(azimuth), 0])
    down = np.cross(right, towards)
    level_to_floor = np.array([[np.cos(slope), 0, np.sin(slope)], [0, 1, 0], [-np.sin(slope), 0, np.cos(slope)]])
    return level_to_floor @ np.column_stack([right, down, towards])


def outline_lines(outline: ArrayLike, position: np.ndarray, scale: float) -> np.ndarray:
    """Return both ends of each edge of the steps or the seat near a walker at this (x, y), from there: (ends, 3)."""
    along, aside = np.multiply(OUTLINE_REACH_M, scale)
    corners = np.reshape(outline, (-1, 2)) - [position[0], 0]
    ends = []
    for (start, start_height), (end, end_height) in pairwise(corners):
        if abs(start) < along:
            ends += [(start, -aside, start_height), (start, aside, start_height)]
        if start < along and end > -along:
            for side in (-aside, aside):
                ends += [(max(start, -along), side, start_height), (min(end, along), side, end_height)]
    return np.reshape(ends, (-1, 3))


def _floor_lines(position: np.ndarray, radius: float) -> np.ndarray:
    """Return both ends of each line of the floor's grid within `radius` of the walker, as an array of (ends, 3).

    The ends are relative to the walker, whose `position` (x, y) decides where the lines fall as the floor slides past.
    """
    ends = []
    for axis in (0, 1):
        first_line = (radius - position[axis]) % TILE_M - radius
        for offset in np.arange(first_line, radius, TILE_M):
            half_length = np.sqrt(max(0.0, radius**2 - offset**2))
            for along in (-half_length, half_length):
                ends.append((offset, along, 0) if axis == 0 else (along, offset, 0))
    return np.array(ends)
