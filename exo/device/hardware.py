"""What devices and loads add to a skeleton: mass, where it sits, and reflected inertia."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import mujoco
import numpy as np

from exo.body.body import SIDES, Body, sideless
from exo.body.kinematics import sole_geoms
from exo.body.skeleton import weld
from exo.device.device import Device
from exo.errors import ExoError

TRUNK_HEIGHTS = {"pelvis": (0.0, 0.4), "torso": (0.4, 1.5)}
"""Above the hips, in thigh lengths: from them to the waist, and from there to the shoulders."""


@dataclass(frozen=True)
class Hardware:
    masses: dict[str, float]
    """Kilograms on each of the skeleton's segments. Without a lumbar joint, the torso is part of the pelvis."""
    inertia: np.ndarray
    """Reflected inertia at each coordinate, kg m². A motor behind a strap has its own motion, and is not here."""
    points: tuple[tuple[str, float, float], ...] = ()
    """Those of the masses that have a place: each one's segment, kilograms, and share of the way along."""

    def reshape(self, model: mujoco.MjModel) -> None:
        """Move the segments' centres of mass and radii of gyration. Scaling each to its whole mass comes after."""
        names = [model.body(index).name for index in range(model.nbody)]
        placed = [(_carrier(name, names), kilograms, _point(model, name, at)) for name, kilograms, at in self.points]
        for name in dict.fromkeys(name for name, *_ in placed):
            own, axes = model.body(name), np.empty(9)
            kilograms, points = zip(*(rest for carrier, *rest in placed if carrier == name), strict=True)
            spread = own.mass[0] + self.masses[name] - sum(kilograms)
            mujoco.mju_quat2Mat(axes, own.iquat)
            inertia = axes.reshape(3, 3) * own.inertia @ axes.reshape(3, 3).T * spread / own.mass[0]
            inertias = np.array([inertia, *np.zeros((len(points), 3, 3))])
            mass, own.ipos, inertia = weld(np.array([spread, *kilograms]), np.array([own.ipos, *points]), inertias)
            moments, turn = np.linalg.eigh(inertia)
            mujoco.mju_mat2Quat(own.iquat, (turn * np.linalg.det(turn)).ravel())
            own.inertia, own.sameframe = moments * own.mass[0] / mass, mujoco.mjtSameFrame.mjSAMEFRAME_NONE


def fit_hardware(body: Body, devices: Iterable[Device] = (), load: Mapping[str, float] | None = None) -> Hardware:
    masses, inertia, points = Counter[str](), np.zeros(len(body.coordinates)), []
    segments = ["torso"] * ('name="torso"' in body.skeleton)
    for device in (devices := list(devices)):
        check_fits(body, device)
        points += [(name, kg, device.places[name]) for name, kg in device.masses.items() if name in device.places]
        for name in device.motors.keys() - dict(device.fitted(device.strap)).keys():
            inertia[body.coordinate_names.index(name)] += device.motors[name].reflected_inertia
    for carried in (*(device.masses for device in devices), load or {}):
        for name, kilograms in carried.items():
            masses[_carrier(name, segments)] += kilograms  # type: ignore[assignment]
    return Hardware(dict(masses), inertia, tuple(points))


def check_fits(body: Body, device: Device) -> None:
    needed = dict.fromkeys(device.coordinates + device.encoders)
    if missing := [name for name in needed if name not in body.coordinate_names]:
        raise ExoError(f"The device needs {', '.join(missing)}, and {body.name} has only {body.coordinate_names}.")


def _carrier(segment: str, segments: list[str]) -> str:
    return "pelvis" if segment == "torso" and segment not in segments else segment


def _point(model: mujoco.MjModel, segment: str, share: float) -> np.ndarray:
    """In the frame of the segment that carries it. At the zero pose all frames are parallel."""
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    names, side = [model.body(index).name for index in range(model.nbody)], segment[-2:]
    carrier = data.body(_carrier(segment, names))
    if segment in TRUNK_HEIGHTS:  # straight up through its centre of mass
        hip, knee = data.body("thigh_r").xpos[2], data.body("shank_r").xpos[2]
        first, last = (np.r_[carrier.xipos[:2], hip + (hip - knee) * height] for height in TRUNK_HEIGHTS[segment])
    elif sideless(segment) == "foot":
        heel, *toes = data.geom_xpos[sole_geoms(model)[SIDES.index(side[1])]]
        first, last = heel, np.mean(toes, 0)
    else:
        first, last = carrier.xpos, data.body({"thigh": "shank", "shank": "foot"}[sideless(segment)] + side).xpos
    return first + share * (last - first) - carrier.xpos
