"""MuJoCo sensors that measure the forces of the floor and of the joints' limits, and the reading of them.

A sensor is named `KIND.SOMETHING`, such as `contact.r`, and all the sensors of one kind are read together.
"""

from collections import defaultdict

import mujoco
import numpy as np

from exo.body.body import SIDES, Body
from exo.compiled import compiled

FLOOR = {"objtype": mujoco.mjtObj.mjOBJ_GEOM, "objname": "floor"}
"""The arguments of `MjSpec.add_sensor` that make the floor the sensor's object."""
FORCE_TORQUE_AND_POSITION = 0b10110
"""The bits that make a contact sensor report a force, a torque, and the point at which they act."""
NET_FORCE = 3
"""The mode in which a contact sensor sums all its contacts into one, in the world's axes."""


def add_load_sensors(spec: mujoco.MjSpec, body: Body, foot: str) -> None:
    """Add a `contact` sensor for the floor's net force on each foot, and a `limit` sensor for each joint's limit.

    Args:
        spec: The model to add them to.
        body: Names the joints.
        foot: The name, without `_r` or `_l`, of the segment that makes up a foot with all that it carries.
    """
    for side in SIDES:
        spec.add_sensor(
            name=f"contact.{side}",
            type=mujoco.mjtSensor.mjSENS_CONTACT,
            intprm=[FORCE_TORQUE_AND_POSITION, NET_FORCE, 1],  # the last is how many contacts it reports
            reftype=mujoco.mjtObj.mjOBJ_XBODY,
            refname=f"{foot}_{side}",
            **FLOOR,
        )
    for name in body.coordinate_names:
        spec.add_sensor(
            name=f"limit.{name}",
            type=mujoco.mjtSensor.mjSENS_JOINTLIMITFRC,
            objtype=mujoco.mjtObj.mjOBJ_JOINT,
            objname=name,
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
        """Return the floor's force on each foot in N, and its moment about the origin in Nm, each (body, side, 3)."""
        return _about_the_origin(self["contact"].reshape(-1, len(SIDES), 3, 3))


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
