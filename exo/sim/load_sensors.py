"""MuJoCo sensors that measure the forces of the ground, of the joints' limits and between segments, and their reading.

A sensor is named `KIND.SOMETHING`, such as `contact.r`, and all the sensors of one kind are read together.
"""

from collections import defaultdict
from collections.abc import Sequence

import mujoco
import numpy as np

from exo.body.body import SIDES, Body
from exo.body.kinematics import UPRIGHT
from exo.body.lines import SEGMENTS_BELOW
from exo.compiled import compiled

FORCE_TORQUE_AND_POSITION = 0b10110
"""The bits that make a contact sensor report a force, a torque, and the point at which they act."""
NET_FORCE = 3
"""The mode in which a contact sensor sums all its contacts into one, in the world's axes."""


def add_load_sensors(
    spec: mujoco.MjSpec, body: Body, segments: Sequence[str] = SEGMENTS_BELOW, axes: Sequence[float] = UPRIGHT
) -> None:
    """Add sensors of three kinds: `contact` for each foot, `reaction` for each joint of the legs, and `limit`.

    Args:
        spec: The model to add them to.
        body: Names the joints.
        segments: The names, without `_r` or `_l`, of the thigh, the shank, and the foot with all that it carries.
        axes: The quaternion of the frame in each of those whose axes are forward, left and up.
    """
    for side in SIDES:
        add_contact_sensor(spec, f"contact.{side}", f"{segments[-1]}_{side}")
        for segment in segments:
            site = spec.body(f"{segment}_{side}").add_site(name=f"reaction_{segment}_{side}", quat=axes)
            for kind in (mujoco.mjtSensor.mjSENS_FORCE, mujoco.mjtSensor.mjSENS_TORQUE):
                name = f"reaction.{site.name}_{kind.name}"
                spec.add_sensor(name=name, type=kind, objtype=mujoco.mjtObj.mjOBJ_SITE, objname=site.name)
    for name in body.coordinate_names:
        spec.add_sensor(
            name=f"limit.{name}",
            type=mujoco.mjtSensor.mjSENS_JOINTLIMITFRC,
            objtype=mujoco.mjtObj.mjOBJ_JOINT,
            objname=name,
        )


def add_contact_sensor(spec: mujoco.MjSpec, name: str, segment: str) -> None:
    """Add a sensor for the ground's net force on a segment and on all that hangs from it."""
    spec.add_sensor(
        name=name,
        type=mujoco.mjtSensor.mjSENS_CONTACT,
        intprm=[FORCE_TORQUE_AND_POSITION, NET_FORCE, 1],  # the last is how many contacts it reports
        objtype=mujoco.mjtObj.mjOBJ_BODY,
        objname="world",
        reftype=mujoco.mjtObj.mjOBJ_XBODY,
        refname=segment,
    )


class SensorReadings:
    """Reads a batch's MuJoCo sensors by their kind.

    Args:
        model: The model that has the sensors.
        sensordata: (body, column), the batch's array of readings, which MuJoCo updates in place.
    """

    def __init__(self, model: mujoco.MjModel, sensordata: np.ndarray) -> None:
        columns_by_kind: dict[str, list[int]] = defaultdict(list)
        for index in range(model.nsensor):
            sensor = model.sensor(index)
            kind = sensor.name.partition(".")[0]
            columns_by_kind[kind].extend(sensor.adr + np.arange(sensor.dim[0]))
        self._sensordata = sensordata
        self._columns = {kind: np.array(columns) for kind, columns in columns_by_kind.items()}

    def __getitem__(self, kind: str) -> np.ndarray:
        """Return a copy of the readings of all the sensors of a kind, side by side, with a row for each body."""
        return self._sensordata.take(self._columns[kind], 1)

    def ground_wrench(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the ground's force on each foot in N, and its moment about the origin in Nm, each (body, side, 3)."""
        return _about_the_origin(self["contact"].reshape(-1, len(SIDES), 3, 3))

    def contact_heights(self) -> np.ndarray:
        """Return the mean height of each foot's contacts, weighted by their forces: (body, side), in m."""
        return self["contact"].reshape(-1, len(SIDES), 9)[..., -1]

    def reactions(self) -> np.ndarray:
        """Return `exo.sim.physics.Physics.reactions`."""
        return self["reaction"].reshape(-1, len(SIDES), len(SEGMENTS_BELOW), 6)


def limit_torque(sizes: np.ndarray, mid_range: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Return the moments of the joints' limits with their signs: (body, joint), in Nm.

    Args:
        sizes: (body, joint), the readings of the `limit` sensors, which are never negative.
        mid_range: (joint,), the middle of each joint's range in rad, towards which either limit pushes.
        angles: (body, joint), in rad.
    """
    return sizes * np.sign(mid_range - angles)


@compiled
def _about_the_origin(contacts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each force, and its moment about the origin. `contacts` is (body, side, force or torque or point, 3)."""
    force = contacts[:, :, 0]
    moment = contacts[:, :, 1].copy()
    point = contacts[:, :, 2]
    for body, side, i in np.ndindex(moment.shape):  # add point × force, for which `np.cross` is slow
        j = (i + 1) % 3
        k = (i + 2) % 3
        crossed = point[body, side, j] * force[body, side, k] - point[body, side, k] * force[body, side, j]
        moment[body, side, i] += crossed
    return force, moment
