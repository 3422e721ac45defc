"""The articulated figure that a motion is fitted to: a body's skeleton, which can be posed but has no muscles.

Its pelvis is always at the origin, so every position here is relative to the pelvis, in metres forward, left and up.
Each foot touches the floor through a few spheres. Arrays over the sides have the right first.
"""

from collections.abc import Iterator
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from exo.body.body import SIDES, Body
from exo.body.kinematics import UPRIGHT, foot_bodies, forward_kinematics, sole_geoms
from exo.motion.motion import stack_columns
from exo.motion.preparing.checks import note_changes

LIMIT_MARGIN_RAD = 0.04
"""The width of the soft edge by which an angle is eased away from its joint's limit."""
SWING_CLEARANCE_M = 0.02
"""The default for how far above the floor a swinging foot is kept."""


class Poses(NamedTuple):
    """The figure's pose in each frame, and the positions that follow from it."""

    orientation: np.ndarray
    """The pelvis's quaternion, of shape (frame, 4)."""
    angles: np.ndarray
    """The joint angles in radians, of shape (frame, coordinate)."""
    ankles: np.ndarray
    """The ankles' positions, of shape (frame, side, 3)."""
    soles: np.ndarray
    """The lowest point of each of the feet's spheres, of shape (frame, side, sphere, 3)."""
    com: np.ndarray
    """The whole body's centre of mass, of shape (frame, 3)."""
    rolled: np.ndarray
    """The metres that each sphere has rolled forward as its foot pitched, of shape (frame, side, sphere)."""

    @property
    def heights(self) -> np.ndarray:
        """Return the height of each foot's lowest point, of shape (frame, side). It is negative below the pelvis."""
        return self.soles[..., 2].min(axis=2)


class Figure:
    """A body's skeleton, with the two choices that say how a motion is fitted to it.

    Attributes:
        swing_clearance: The metres above the floor at which a swinging foot is kept.
        keeps_angles: Whether the recorded angles are kept, even where a foot then drags or hovers.
        model: The skeleton in MuJoCo.
        names: The names of its coordinates, in the order of every array of angles.
        limits: The lowest and highest radians of each, of shape (coordinate, 2).
        planar: Whether it moves in the sagittal plane only.
        spheres: MuJoCo's ids of the feet's spheres, of shape (side, sphere), heel first. Those of toes that can bend
            are left out, since they give way to the floor, unless it is made `with_toes`.
        feet: MuJoCo's ids of the two feet.
        leg_length: The metres from hip to knee to ankle.
        hip_centre: The point halfway between the hips, when upright.
    """

    def __init__(
        self,
        body: Body,
        swing_clearance: float = SWING_CLEARANCE_M,
        keeps_angles: bool = False,
        with_toes: bool = False,
    ) -> None:
        self.swing_clearance = swing_clearance
        self.keeps_angles = keeps_angles
        self.model = mujoco.MjModel.from_xml_string(body.skeleton)
        self.names = body.coordinate_names
        self.limits = self.model.jnt_range[1:]  # the first joint is the pelvis's free one
        self.planar = self.model.joint(0).name == "planar_root"
        self.feet = foot_bodies(self.model)
        spheres = sole_geoms(self.model)
        self.spheres = spheres if with_toes else spheres[:, self.model.geom_bodyid[spheres[0]] == self.feet[0]]
        standing = next(self.posed(UPRIGHT, np.zeros((1, len(self.names)))))
        leg_joints = [standing.body(f"{bone}_r").xpos for bone in ("thigh", "shank", "foot")]
        self.leg_length = float(np.linalg.norm(np.diff(leg_joints, axis=0), axis=1).sum())
        self.hip_centre = np.mean([standing.body(f"thigh_{side}").xpos for side in SIDES], axis=0)

    def posed(self, orientation: ArrayLike, angles: np.ndarray) -> Iterator[mujoco.MjData]:
        """Yield one MuJoCo data object, posed in each frame in turn. One orientation may serve for all frames."""
        return forward_kinematics(self.model, orientation, angles)

    def locate(self, orientation: np.ndarray, angles: np.ndarray) -> Poses:
        """Return where the feet and the centre of mass are, for quaternions (frame, 4) and radians (frame, angle)."""
        rows = [
            (data.xpos[self.feet], data.geom_xpos[self.spheres], data.subtree_com[1].copy(), data.xmat[self.feet])
            for data in self.posed(orientation, angles)
        ]
        ankles, soles, com, foot_matrices = map(np.array, zip(*rows, strict=True))
        radii = self.model.geom_size[self.spheres, 0]
        soles[..., 2] -= radii
        # Entries 6 and 8 of a flattened matrix are the upward parts of the foot's forward and up axes.
        pitch = np.arctan2(-foot_matrices[..., 6], foot_matrices[..., 8])
        rolled = np.unwrap(pitch, axis=0)[..., None] * radii
        return Poses(orientation, angles, ankles, soles, com, rolled)

    def within_limits(self, angles: dict[str, np.ndarray], notes: list[str]) -> np.ndarray:
        """Return this body's coordinates within their limits, in radians, of shape (frame, coordinate).

        An angle is eased away from a limit, or merely clipped if `keeps_angles`. Any change is appended to `notes`.
        """
        recorded = stack_columns(angles, self.names)
        low, high = self.limits.T
        if self.keeps_angles:
            limited = recorded.clip(low, high)
        else:
            # logaddexp(0, x) is the softplus, a smooth max(0, x).
            above_low = low + LIMIT_MARGIN_RAD * np.logaddexp(0, (recorded - low) / LIMIT_MARGIN_RAD)
            limited = high - LIMIT_MARGIN_RAD * np.logaddexp(0, (high - above_low) / LIMIT_MARGIN_RAD)
        note_changes("Limits", "the walker's joint limits", self.names, recorded, limited, notes)
        return limited
