"""What a gait laboratory's markers would show, for a recording: forward kinematics of many poses at once."""

import mujoco
import numpy as np

from exo.body.body import LUMBAR_AXES, SIDES, Body
from exo.body.kinematics import foot_bodies, sole_geoms
from exo.device.hardware import Hardware
from exo.sim.physics import GRAVITY, gravity_on

PELVIS = 1
FORWARD, LEFT, UP = range(3)


class Landmarks:
    """Arrays have the poses along their last axis, on which numpy is quickest. Results have a row a pose."""

    def __init__(self, body: Body, hardware: Hardware) -> None:
        model = self._model = mujoco.MjModel.from_xml_string(body.skeleton)
        hardware.reshape(model)
        self._worn = np.array([hardware.masses.get(model.body(index).name, 0.0) for index in range(model.nbody)])
        self._feet, self._soles = foot_bodies(model), sole_geoms(model)
        self._hips = [model.body(f"thigh_{side}").id for side in SIDES]
        lumbar = [model.joint(name).bodyid[0] for name in LUMBAR_AXES if name in body.coordinate_names]
        self._trunk = max(lumbar, default=PELVIS)
        self._hinges = [np.flatnonzero(model.jnt_bodyid[1:] == index) for index in range(model.nbody)]
        # Rodrigues: a hinge's rotation is these three matrices times 1, its angle's sine and 1 less its cosine.
        cross = np.cross(np.eye(3), model.jnt_axis[1:, None])
        self._rodrigues = np.stack([0 * cross + np.eye(3), cross, cross @ cross], axis=-1).astype(np.float32)

    def measure(
        self, qpos: np.ndarray, mass_scale: np.ndarray, slope: np.ndarray, stature: np.ndarray | float = 1.0
    ) -> dict[str, np.ndarray]:
        """In metres and radians, with sides right and then left. `slope` tilts gravity, as it does in the physics.

        `heel` and `toe` are the heights of the lowest points of the sole's spheres, which are what meets the floor.
        `heading` is each foot's and then the pelvis's. `lean` is the trunk's, forward and to the right.
        """
        model, turns = self._model, self._turns(qpos[:, 3:7], qpos[:, 7:])
        places = {PELVIS: qpos[:, :3].T / stature}
        for index in range(PELVIS + 1, model.nbody):
            parent = model.body_parentid[index]
            places[index] = places[parent] + model.body_pos[index] @ turns[parent]
        masses = np.outer(model.body_mass, mass_scale) + self._worn[:, None]
        moment = sum(masses[index] * (place + model.body_ipos[index] @ turns[index]) for index, place in places.items())
        soles = np.array(
            [
                places[foot][UP] + model.geom_pos[spheres] @ turns[foot][UP] - model.geom_size[spheres, :1]
                for foot, spheres in zip(self._feet, self._soles, strict=True)
            ]
        )
        up = np.einsum("ni,ijn->jn", -gravity_on(slope) / GRAVITY, turns[self._trunk])
        lean = np.arctan2(-up[FORWARD], up[UP]), np.arctan2(up[LEFT], np.hypot(up[FORWARD], up[UP]))
        return {
            "heel": (soles[:, 0] * stature).T,
            "toe": (soles[:, 1:].min(1) * stature).T,
            "hip": np.column_stack([places[hip][UP] * stature for hip in self._hips]),
            "com": (moment / masses.sum(0) * stature).T,
            "heading": np.column_stack([_heading(turns[index]) for index in (*self._feet, PELVIS)]),
            "lean": np.column_stack(lean),
        }

    def foot_headings(self, orientation: np.ndarray, angles: np.ndarray) -> np.ndarray:
        turns = self._turns(orientation, angles)
        return np.column_stack([_heading(turns[foot]) for foot in self._feet])

    def _turns(self, orientation: np.ndarray, angles: np.ndarray) -> dict[int, np.ndarray]:
        """Each segment's rotation. All are parallel at the zero pose, and hinge at their origins."""
        w, x, y, z = orientation.T.astype(np.float32)
        half = [
            [0.5 - y * y - z * z, x * y - w * z, x * z + w * y],
            [x * y + w * z, 0.5 - x * x - z * z, y * z - w * x],
            [x * z - w * y, y * z + w * x, 0.5 - x * x - y * y],
        ]
        angles = np.ascontiguousarray(angles.T, np.float32)
        hinged = self._rodrigues @ np.stack([np.ones_like(angles), np.sin(angles), 1 - np.cos(angles)], axis=1)[:, None]
        turns = {PELVIS: 2 * np.array(half)}
        for index in range(PELVIS + 1, self._model.nbody):
            turns[index] = turns[self._model.body_parentid[index]]
            for hinge in self._hinges[index]:
                turns[index] = np.einsum("ijn,jkn->ikn", turns[index], hinged[hinge])
        return turns


def _heading(turn: np.ndarray) -> np.ndarray:
    """Anticlockwise from forward. It is read from the left axis, which stays level while a foot points at the floor."""
    return np.arctan2(-turn[FORWARD, LEFT], turn[LEFT, LEFT])
