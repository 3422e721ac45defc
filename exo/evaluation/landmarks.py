"""Work out what a gait laboratory's markers would show, by forward kinematics of many poses at once.

The landmarks are the heights of the heels, toes and hips, the centre of mass, the headings of the feet and pelvis, and
the trunk's lean. A segment is one rigid part of the skeleton, which MuJoCo calls a body. Axes are forward, left and up.
"""

import mujoco
import numpy as np

from exo.body.body import LUMBAR_AXES, SIDES, Body
from exo.body.kinematics import foot_bodies, sole_geoms
from exo.device.hardware import Hardware
from exo.sim.physics import GRAVITY, gravity_on

PELVIS = 1
"""The index of the pelvis among MuJoCo's bodies. It follows the world, and is the root of the skeleton."""
FORWARD = 0
"""The index of the axis that points forward."""
LEFT = 1
"""The index of the axis that points to the left."""
UP = 2
"""The index of the axis that points up."""
QPOS_POSITION = slice(0, 3)
"""Where MuJoCo's `qpos` holds the pelvis's position."""
QPOS_ORIENTATION = slice(3, 7)
"""Where it holds the pelvis's orientation, as a quaternion with its scalar first."""
QPOS_JOINTS = slice(7, None)
"""Where it holds the angles of the joints, all of which are hinges."""


class Landmarks:
    """The forward kinematics of one skeleton, with the masses of what it wears.

    Arguments and results have the poses along their first axis. Inside, the poses are along the last, on which numpy
    is quickest: a position has shape (3, poses) and a rotation (3, 3, poses). So `vector @ rotation` turns a vector
    from a segment's axes into the floor's, for every pose.
    """

    def __init__(self, body: Body, hardware: Hardware) -> None:
        model = mujoco.MjModel.from_xml_string(body.skeleton)
        hardware.reshape(model)
        self._model = model
        segments = range(model.nbody)
        self._worn_masses = np.array([hardware.masses.get(model.body(segment).name, 0.0) for segment in segments])
        self._feet = foot_bodies(model)
        self._sole_spheres = sole_geoms(model)
        self._thighs = [model.body(f"thigh_{side}").id for side in SIDES]
        lumbar_segments = [model.joint(name).bodyid[0] for name in LUMBAR_AXES if name in body.coordinate_names]
        self._trunk = max(lumbar_segments, default=PELVIS)

        # The first joint is the pelvis's free joint, and the others are the hinges.
        self._hinges_of_segment = [np.flatnonzero(model.jnt_bodyid[1:] == segment) for segment in segments]
        # By Rodrigues' formula, a hinge's rotation is I + K sin(angle) + K² (1 - cos(angle)), where K is the matrix of
        # the cross product with its axis. This holds I, K and K² for each hinge, along the last axis.
        cross = np.cross(np.eye(3), model.jnt_axis[1:, None])
        identity = np.broadcast_to(np.eye(3), cross.shape)
        self._rodrigues_terms = np.stack([identity, cross, cross @ cross], axis=-1).astype(np.float32)

    def measure(
        self, qpos: np.ndarray, mass_scale: np.ndarray, slope: np.ndarray, stature: np.ndarray | float = 1.0
    ) -> dict[str, np.ndarray]:
        """Return the landmarks of some poses, in metres and radians, with the right side before the left.

        Args:
            qpos: MuJoCo's positions, with shape (poses, 7 + hinges).
            mass_scale: For each pose, the factor on the masses of the body's own segments.
            slope: For each pose, the ground's slope in radians. It tilts gravity, as it does in the physics.
            stature: For each pose, or for all, the factor on the skeleton's lengths.

        Returns:
            - `heel`, `toe`: the heights of the lowest points of the sole's spheres, which are what meets the floor.
              `hip`: the heights of the hip joints. Each has shape (poses, 2).
            - `com`: the centre of mass of the body and all that it wears, with shape (poses, 3).
            - `heading`: that of each foot and then of the pelvis, anticlockwise from forward, with shape (poses, 3).
            - `lean`: the trunk's lean against gravity, forward and to the right, with shape (poses, 2).
        """
        # Lengths are those of the unscaled skeleton until they are multiplied by the stature at the end.
        rotations = self._segment_rotations(qpos[:, QPOS_ORIENTATION], qpos[:, QPOS_JOINTS])
        origins = self._segment_origins(qpos[:, QPOS_POSITION].T / stature, rotations)
        sphere_heights = self._sole_sphere_heights(origins, rotations)
        return {
            "heel": (sphere_heights[:, 0] * stature).T,
            "toe": (sphere_heights[:, 1:].min(1) * stature).T,
            "hip": np.column_stack([origins[thigh][UP] * stature for thigh in self._thighs]),
            "com": (self._centre_of_mass(origins, rotations, mass_scale) * stature).T,
            "heading": np.column_stack([_heading(rotations[segment]) for segment in (*self._feet, PELVIS)]),
            "lean": _lean(rotations[self._trunk], slope),
        }

    def foot_headings(self, orientation: np.ndarray, angles: np.ndarray) -> np.ndarray:
        """Return the heading of the right and left foot, in radians anticlockwise from forward, with shape (poses, 2).

        Args:
            orientation: The pelvis's quaternions, scalar first, with shape (poses, 4).
            angles: The joints' angles in radians, with shape (poses, hinges).
        """
        rotations = self._segment_rotations(orientation, angles)
        return np.column_stack([_heading(rotations[foot]) for foot in self._feet])

    def _segment_rotations(self, orientation: np.ndarray, angles: np.ndarray) -> dict[int, np.ndarray]:
        """Return each segment's rotation. All segments are parallel at the zero pose, and hinge at their origins."""
        angles = np.ascontiguousarray(angles.T, np.float32)
        rodrigues_factors = np.stack([np.ones_like(angles), np.sin(angles), 1 - np.cos(angles)], axis=1)
        hinge_rotations = self._rodrigues_terms @ rodrigues_factors[:, None]
        rotations = {PELVIS: _rotation_of(orientation)}
        for segment in range(PELVIS + 1, self._model.nbody):
            rotation = rotations[self._model.body_parentid[segment]]
            for hinge in self._hinges_of_segment[segment]:
                rotation = np.einsum("ijn,jkn->ikn", rotation, hinge_rotations[hinge])
            rotations[segment] = rotation
        return rotations

    def _segment_origins(self, pelvis_position: np.ndarray, rotations: dict[int, np.ndarray]) -> dict[int, np.ndarray]:
        """Return the position of each segment's origin."""
        origins = {PELVIS: pelvis_position}
        for segment in range(PELVIS + 1, self._model.nbody):
            parent = self._model.body_parentid[segment]
            origins[segment] = origins[parent] + self._model.body_pos[segment] @ rotations[parent]
        return origins

    def _sole_sphere_heights(self, origins: dict[int, np.ndarray], rotations: dict[int, np.ndarray]) -> np.ndarray:
        """Return the height of the bottom of each sole's spheres, heel first, with shape (feet, spheres, poses)."""
        model = self._model
        heights = []
        for sphere in self._sole_spheres.ravel():
            segment = model.geom_bodyid[sphere]  # the foot, or its toes
            centre = origins[segment][UP] + model.geom_pos[sphere] @ rotations[segment][UP]
            heights.append(centre - model.geom_size[sphere, 0])
        return np.reshape(heights, (*self._sole_spheres.shape, -1))

    def _centre_of_mass(
        self, origins: dict[int, np.ndarray], rotations: dict[int, np.ndarray], mass_scale: np.ndarray
    ) -> np.ndarray:
        """Return the centre of mass. What a segment wears is taken to lie at that segment's own centre of mass."""
        masses = np.outer(self._model.body_mass, mass_scale) + self._worn_masses[:, None]
        first_moment = sum(
            masses[segment] * (origin + self._model.body_ipos[segment] @ rotations[segment])
            for segment, origin in origins.items()
        )
        return first_moment / masses.sum(0)


def _rotation_of(quaternions: np.ndarray) -> np.ndarray:
    """Return the rotation matrices, with shape (3, 3, poses), of unit quaternions with shape (poses, 4)."""
    w, x, y, z = quaternions.T.astype(np.float32)
    half_matrix = [
        [0.5 - y * y - z * z, x * y - w * z, x * z + w * y],
        [x * y + w * z, 0.5 - x * x - z * z, y * z - w * x],
        [x * z - w * y, y * z + w * x, 0.5 - x * x - y * y],
    ]
    return 2 * np.array(half_matrix)


def _heading(rotation: np.ndarray) -> np.ndarray:
    """Return a segment's heading in each pose, in radians anticlockwise from forward.

    It is read from the segment's left axis, which stays level while a foot points at the floor.
    """
    return np.arctan2(-rotation[FORWARD, LEFT], rotation[LEFT, LEFT])


def _lean(rotation: np.ndarray, slope: np.ndarray) -> np.ndarray:
    """Return a segment's lean against gravity, forward and to the right, in radians with shape (poses, 2)."""
    up_in_segment = np.einsum("ni,ijn->jn", -gravity_on(slope) / GRAVITY, rotation)
    forward = np.arctan2(-up_in_segment[FORWARD], up_in_segment[UP])
    rightward = np.arctan2(up_in_segment[LEFT], np.hypot(up_in_segment[FORWARD], up_in_segment[UP]))
    return np.column_stack([forward, rightward])
