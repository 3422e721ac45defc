"""The mass and inertia that devices and carried loads add to a skeleton.

A mass is spread as its segment's own mass is, unless the device's file gives it a place. It is then a point mass, which
moves the segment's centre of mass. A motor also adds its *reflected inertia* to its joint: the inertia of its rotor, as
the joint feels it through the gear.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from exo.body.body import SIDES, Body, sideless
from exo.body.kinematics import sole_geoms
from exo.body.skeleton import weld
from exo.device.device import Device
from exo.device.sensors import electrode_weights
from exo.errors import ExoError

TRUNK_HEIGHTS = {"pelvis": (0.0, 0.4), "torso": (0.4, 1.5)}
"""How far above the hips each segment of the trunk starts and ends, in thigh lengths. They meet at the waist."""
SEGMENT_BELOW = {"thigh": "shank", "shank": "foot"}
"""The segment at whose origin each long segment of a leg ends."""


@dataclass(frozen=True)
class Hardware:
    """All that a body wears and carries, as the physics needs it."""

    masses: dict[str, float]
    """The kilograms added to each of the skeleton's segments. Without a lumbar joint, the pelvis has the torso's."""
    inertia: np.ndarray
    """The reflected inertia at each coordinate, in kg m². A motor behind a strap moves on its own, and is left out."""
    points: tuple[tuple[str, float, float], ...] = ()
    """The part of `masses` that is point masses: the segment, the kilograms, and the place from 0 to 1 along it."""
    variants: tuple["Hardware", ...] = ()
    """Those whose masses and inertia the bodies of a batch have in turn, if they differ. All have this one's shape."""

    def reshape(self, model: mujoco.MjModel) -> None:
        """Move the centre of mass and the radii of gyration of each segment that has point masses, in place.

        No segment's mass changes. The caller then scales each segment's mass and inertia up to include `masses`.
        """
        has_torso = any(model.body(index).name == "torso" for index in range(model.nbody))
        point_masses = defaultdict(list)
        positions = defaultdict(list)
        for segment, kilograms, place in self.points:
            carrier = _carrier(segment, has_torso)
            point_masses[carrier].append(kilograms)
            positions[carrier].append(_position(model, segment, carrier, place))
        for carrier, kilograms_of_points in point_masses.items():
            _weld_points(model.body(carrier), self.masses[carrier], kilograms_of_points, positions[carrier])


def fit_hardware(body: Body, devices: Iterable[Device] = (), load: Mapping[str, float] | None = None) -> Hardware:
    """Return what some devices and a load add to a body.

    Args:
        body: The body that wears them.
        devices: All that it wears, such as an exoskeleton and an orthosis.
        load: The kilograms that it also carries, by segment.

    Raises:
        ExoError: If a device needs a coordinate that the body lacks.
    """
    has_torso = 'name="torso"' in body.skeleton
    masses: dict[str, float] = defaultdict(float)
    inertia = np.zeros(len(body.coordinates))
    points = []
    for device in devices:
        check_fits(body, device)
        for segment, kilograms in device.masses.items():
            masses[_carrier(segment, has_torso)] += kilograms
            if segment in device.places:
                points.append((segment, kilograms, device.places[segment]))
        straps = dict(device.fitted(device.strap))
        for coordinate, motor in device.motors.items():
            if coordinate not in straps:
                inertia[body.coordinate_names.index(coordinate)] += motor.reflected_inertia
    for segment, kilograms in (load or {}).items():
        masses[_carrier(segment, has_torso)] += kilograms
    return Hardware(dict(masses), inertia, tuple(points))


def check_fits(body: Body, device: Device) -> None:
    """Raise an `ExoError` if the device acts on or measures a coordinate that the body lacks, or cannot reach."""
    needed = dict.fromkeys(device.coordinates + device.encoders + device.moments)
    missing = [name for name in needed if name not in body.coordinate_names]
    if missing:
        raise ExoError(f"The device needs {', '.join(missing)}, and {body.name} has only {body.coordinate_names}.")
    for name, lock in device.fitted(device.lock):
        low, high = np.degrees(body.coordinate_ranges[:, body.coordinate_names.index(name)])
        if lock.angle[0] > high or lock.angle[1] < low:
            raise ExoError(f"The device locks {name} outside that joint's range, which is {low:.0f}° to {high:.0f}°.")
    electrode_weights(body, device)


def _carrier(segment: str, has_torso: bool) -> str:
    """Return the skeleton's segment that carries a mass. Without a lumbar joint, the torso is part of the pelvis."""
    if segment == "torso" and not has_torso:
        return "pelvis"
    return segment


def _position(model: mujoco.MjModel, segment: str, carrier: str, place: float) -> np.ndarray:
    """Return the point at `place`, from 0 to 1 along a segment, in metres from its carrier's origin and in its axes."""
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)  # at the zero pose, where every segment's axes are parallel to the world's
    origin = data.body(carrier).xpos
    if segment in TRUNK_HEIGHTS:  # straight up, through its centre of mass
        x, y, _ = data.body(carrier).xipos
        hip_height = data.body("thigh_r").xpos[2]
        thigh_length = hip_height - data.body("shank_r").xpos[2]
        bottom, top = TRUNK_HEIGHTS[segment]
        start = np.array([x, y, hip_height + thigh_length * bottom])
        end = np.array([x, y, hip_height + thigh_length * top])
    elif sideless(segment) == "foot":  # from the heel to the middle of the toes
        start, *toes = data.geom_xpos[sole_geoms(model)[SIDES.index(segment[-1])]]
        end = np.mean(toes, 0)
    else:  # from the joint above to the joint below
        start = origin
        end = data.body(f"{SEGMENT_BELOW[sideless(segment)]}_{segment[-1]}").xpos
    return start + place * (end - start) - origin


def _weld_points(segment: Any, added_mass: float, point_masses: list[float], positions: list[np.ndarray]) -> None:
    """Give a MuJoCo body the centre of mass and the radii of gyration that it has with some point masses on it.

    Args:
        segment: The body, as `MjModel.body` gives it. It is changed in place, but keeps its own mass.
        added_mass: All the kilograms that it carries. Those not in `point_masses` are spread as its own mass is.
        point_masses: The kilograms of each point mass.
        positions: The position of each point mass in the body's axes, in m.
    """
    bare_mass = segment.mass[0]
    distributed_mass = bare_mass + added_mass - sum(point_masses)
    axes = np.empty((3, 3))
    mujoco.mju_quat2Mat(axes.ravel(), segment.iquat)
    inertias = np.zeros((1 + len(point_masses), 3, 3))  # a point has no inertia about itself
    inertias[0] = (axes * segment.inertia) @ axes.T * distributed_mass / bare_mass

    masses = np.array([distributed_mass, *point_masses])
    total_mass, centre, inertia = weld(masses, np.array([segment.ipos, *positions]), inertias)
    principal_moments, principal_axes = np.linalg.eigh(inertia)
    right_handed_axes = principal_axes * np.linalg.det(principal_axes)
    mujoco.mju_mat2Quat(segment.iquat, right_handed_axes.ravel())
    segment.ipos = centre
    segment.inertia = principal_moments * bare_mass / total_mass
    segment.sameframe = mujoco.mjtSameFrame.mjSAMEFRAME_NONE  # or MuJoCo may skip the new centre and axes
