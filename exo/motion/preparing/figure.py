"""The articulated figure that a motion is retargeted to: a body's skeleton, with its pelvis at the origin."""

from functools import partial
from typing import NamedTuple

import mujoco
import numpy as np

from exo.body.body import SIDES, Body
from exo.body.kinematics import UPRIGHT, foot_bodies, forward_kinematics, sole_geoms
from exo.motion.motion import stack
from exo.motion.preparing.checks import note_changes

LIMIT_MARGIN_RAD = 0.04
SWING_CLEARANCE_M = 0.02


class Poses(NamedTuple):
    """The pelvis's quaternion, the joint angles, and the places that follow, relative to the pelvis. A row a frame."""

    orientation: np.ndarray
    angles: np.ndarray
    ankles: np.ndarray
    soles: np.ndarray
    """The lowest point of each sphere: frame, side, sphere, axis."""
    com: np.ndarray
    """The centre of mass."""
    rolled: np.ndarray
    """How far forward each sphere has rolled over the floor as its foot pitched: frame, side, sphere."""

    @property
    def heights(self) -> np.ndarray:
        """Of each foot's lowest point: frame, side."""
        return self.soles[..., 2].min(axis=2)


class Figure:
    def __init__(self, body: Body, swing_clearance: float = SWING_CLEARANCE_M, keeps_angles: bool = False) -> None:
        self.swing_clearance, self.keeps_angles = swing_clearance, keeps_angles
        self.model = mujoco.MjModel.from_xml_string(body.skeleton)
        self.names = body.coordinate_names
        self.limits = self.model.jnt_range[1:]
        self.planar = self.model.joint(0).name == "planar_root"
        self.spheres, self.feet = sole_geoms(self.model), foot_bodies(self.model)
        self.posed = partial(forward_kinematics, self.model)
        rest = next(self.posed(UPRIGHT, np.zeros((1, len(self.names)))))
        joints = [rest.body(f"{bone}_r").xpos for bone in ("thigh", "shank", "foot")]
        self.leg_length = float(np.linalg.norm(np.diff(joints, axis=0), axis=1).sum())
        self.hip_centre = np.mean([rest.body(f"thigh_{side}").xpos for side in SIDES], axis=0)

    def locate(self, orientation: np.ndarray, angles: np.ndarray) -> Poses:
        rows = [
            (data.xpos[self.feet], data.geom_xpos[self.spheres], data.subtree_com[1].copy(), data.xmat[self.feet])
            for data in self.posed(orientation, angles)
        ]
        ankles, soles, com, axes = map(np.array, zip(*rows, strict=True))
        radii, pitch = self.model.geom_size[self.spheres, 0], np.arctan2(-axes[..., 6], axes[..., 8])
        soles[..., 2] -= radii
        return Poses(orientation, angles, ankles, soles, com, np.unwrap(pitch, axis=0)[..., None] * radii)

    def within_limits(self, angles: dict[str, np.ndarray], notes: list[str]) -> np.ndarray:
        """This body's coordinates as columns, eased off their limits and otherwise left alone."""
        wanted = stack(angles, self.names)
        low, high = self.limits.T
        raised = low + LIMIT_MARGIN_RAD * np.logaddexp(0, (wanted - low) / LIMIT_MARGIN_RAD)
        eased = high - LIMIT_MARGIN_RAD * np.logaddexp(0, (high - raised) / LIMIT_MARGIN_RAD)
        eased = wanted.clip(low, high) if self.keeps_angles else eased
        note_changes("Limits", "the walker's joint limits", self.names, wanted, eased, notes)
        return eased
