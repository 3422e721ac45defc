"""A body's skeleton, posed frame by frame with its pelvis at the origin."""

from collections.abc import Iterator
from typing import NamedTuple

import mujoco
import numpy as np

from exo.body.body import SIDES, Body
from exo.body.kinematics import foot_bodies, sole_geoms

LIMIT_MARGIN_RAD = 0.04
NOTABLE_RAD = np.radians(10)
SWING_CLEARANCE_M = 0.02


class Points(NamedTuple):
    """Places relative to the pelvis, a row a frame."""

    ankles: np.ndarray
    soles: np.ndarray
    """The lowest point of each sphere: frame, side, sphere, axis."""
    centre: np.ndarray
    """Of mass."""
    rolled: np.ndarray
    """How far forward each sphere has rolled over the floor as its foot pitched: frame, side, sphere."""


class Figure:
    def __init__(self, body: Body, swing_clearance: float = SWING_CLEARANCE_M) -> None:
        self.swing_clearance = swing_clearance
        self.model = mujoco.MjModel.from_xml_string(body.skeleton)
        self.names = body.coordinate_names
        self.limits = self.model.jnt_range[1:]
        self.planar = self.model.joint(0).name == "planar_root"
        self.spheres, self.feet = sole_geoms(self.model), foot_bodies(self.model)
        rest = next(self.posed(np.array([[1.0, 0, 0, 0]]), np.zeros((1, len(self.names)))))
        joints = [rest.body(f"{bone}_r").xpos for bone in ("thigh", "shank", "foot")]
        self.leg_length = float(np.linalg.norm(np.diff(joints, axis=0), axis=1).sum())
        self.hip_centre = np.mean([rest.body(f"thigh_{side}").xpos for side in SIDES], axis=0)

    def posed(self, orientation: np.ndarray, angles: np.ndarray) -> Iterator[mujoco.MjData]:
        data = mujoco.MjData(self.model)
        for pose in np.hstack([np.zeros((len(angles), 3)), orientation, angles]):
            data.qpos[:] = pose
            mujoco.mj_kinematics(self.model, data)
            mujoco.mj_comPos(self.model, data)
            yield data

    def locate(self, orientation: np.ndarray, angles: np.ndarray) -> Points:
        rows = [
            (data.xpos[self.feet], data.geom_xpos[self.spheres], data.subtree_com[1].copy(), data.xmat[self.feet])
            for data in self.posed(orientation, angles)
        ]
        ankles, soles, centre, axes = map(np.array, zip(*rows, strict=True))
        radii, pitch = self.model.geom_size[self.spheres, 0], np.arctan2(-axes[..., 6], axes[..., 8])
        soles[..., 2] -= radii
        return Points(ankles, soles, centre, np.unwrap(pitch, axis=0)[..., None] * radii)

    def within_limits(self, angles: dict[str, np.ndarray], notes: list[str]) -> np.ndarray:
        """This body's coordinates as columns, eased off their limits and otherwise left alone."""
        wanted = np.column_stack([angles[name] for name in self.names])
        low, high = self.limits.T
        raised = low + LIMIT_MARGIN_RAD * np.logaddexp(0, (wanted - low) / LIMIT_MARGIN_RAD)
        eased = high - LIMIT_MARGIN_RAD * np.logaddexp(0, (high - raised) / LIMIT_MARGIN_RAD)
        cuts = dict(zip(self.names, np.abs(eased - wanted).max(axis=0), strict=True))
        if deep := [f"{name} by {np.degrees(cut):.0f}°" for name, cut in cuts.items() if cut > NOTABLE_RAD]:
            notes.append(f"Warning: the walker's joint limits cut {', '.join(deep)}.")
        return eased
