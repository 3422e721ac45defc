"""What an environment needs of a physics back end."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import mujoco
import numpy as np

from exo.body.body import SIDES, Body
from exo.compiled import compiled
from exo.config import WalkerConfig
from exo.device.hardware import Hardware
from exo.sim.muscles import Muscles

GRAVITY = 9.81
SENSOR, OBJECT = mujoco.mjtSensor, mujoco.mjtObj
FLOOR = {"objtype": OBJECT.mjOBJ_GEOM, "objname": "floor"}


@dataclass(frozen=True)
class Loads:
    """The forces of the last step, a row a body. Sides are right, then left; axes forward, left, up."""

    ground_force: np.ndarray
    ground_moment: np.ndarray
    """About the origin."""
    ankles: np.ndarray
    passive_torque: np.ndarray
    acceleration: np.ndarray
    """Of the coordinates, for the torque that the motors' reflected inertia takes."""

    @property
    def centre_of_pressure(self) -> np.ndarray:
        """On the floor under the ankle while the foot is in the air."""
        vertical, tipping = self.ground_force[..., 2:], self.ground_moment[..., [1, 0]] * [-1, 1]
        return np.where(vertical > 1e-6, tipping / np.maximum(vertical, 1e-6), self.ankles[..., :2])

    @property
    def free_moment(self) -> np.ndarray:
        """The ground's torque about the vertical through the centre of pressure."""
        force, centre = self.ground_force, self.centre_of_pressure
        return self.ground_moment[..., 2] - centre[..., 0] * force[..., 1] + centre[..., 1] * force[..., 0]


class Physics(Protocol):
    """A batch of bodies, seen through the coordinates of a `Body`. Arrays have a row a body."""

    qpos: np.ndarray
    """The pelvis's position and quaternion, then the coordinates."""
    qvel: np.ndarray
    """The pelvis's velocity in the world and its spin in its own frame, then the coordinates' speeds."""
    feet: np.ndarray
    """(body, side): the ankle's x, y and z in the world, and the height of the sole's lowest point."""
    muscles: Muscles
    muscle_torque: np.ndarray
    """What the muscles delivered in the last step."""
    device_damping: np.ndarray
    """For its caller to write: how much the device's torque falls for each rad/s that a joint gains in the step."""
    body_mass: float
    """Before any scaling, and without the device."""
    packed: tuple | None
    """If compiled code can step it: its muscles', coupling's and skeletons' arrays."""

    def configure(self, ids: np.ndarray, mass_scale: np.ndarray, slope: np.ndarray) -> None:
        """Scale the bodies' masses, and tilt gravity as an uphill slope in radians would."""

    def resize(self, ids: np.ndarray, stature: np.ndarray, build: np.ndarray) -> None:
        """As `exo.body.scaling` would, by these multiples of length and mass. `configure` follows, with the mass."""

    def reset(self, ids: np.ndarray, qpos: np.ndarray, qvel: np.ndarray, grounded: np.ndarray) -> None:
        """Start afresh in this state. A grounded body is moved up or down until it just stands on the floor."""

    def step(self, wanted: np.ndarray, device_torque: np.ndarray, pelvis_force: np.ndarray) -> None:
        """Recruit muscles for the wanted moments, and advance a tick."""

    def loads(self) -> Loads:
        """Only for a back end that was made with `measured`. Later steps leave them as they are."""

    def arrays(self) -> dict[str, np.ndarray]:
        """All that a step depends on, as live arrays."""


Backend = Callable[[Body, int, WalkerConfig, Hardware, int, bool], Physics]
"""Called with the body, how many of it, the settings, the device, the threads, and whether loads are measured."""


def gravity_on(slope: np.ndarray) -> np.ndarray:
    return -GRAVITY * np.column_stack([np.sin(slope), 0 * slope, np.cos(slope)])


def add_load_sensors(spec: mujoco.MjSpec, body: Body, foot: str) -> None:
    """Each foot's net `contact` with the floor, and each coordinate's `limit`."""
    net_force = [0b10110, 3, 1]  # force, torque and place, summed into one
    for side in SIDES:
        subtree = {"reftype": OBJECT.mjOBJ_XBODY, "refname": f"{foot}_{side}"}
        spec.add_sensor(name=f"contact.{side}", type=SENSOR.mjSENS_CONTACT, intprm=net_force, **FLOOR, **subtree)
    for name in body.coordinate_names:
        joint = {"objtype": OBJECT.mjOBJ_JOINT, "objname": name}
        spec.add_sensor(name=f"limit.{name}", type=SENSOR.mjSENS_JOINTLIMITFRC, **joint)


class Sensors:
    """MuJoCo's sensors for a batch, by name."""

    def __init__(self, model: mujoco.MjModel, data: np.ndarray) -> None:
        columns = dict[str, list[int]]()
        for sensor in map(model.sensor, range(model.nsensor)):
            columns.setdefault(sensor.name.partition(".")[0], []).extend(sensor.adr + np.arange(sensor.dim[0]))
        self._data, self._columns = data, {kind: np.array(own) for kind, own in columns.items()}

    def __getitem__(self, kind: str) -> np.ndarray:
        """All that are named KIND.SOMETHING, a row a body."""
        return self._data.take(self._columns[kind], 1)

    def ground_wrench(self) -> tuple[np.ndarray, np.ndarray]:
        """(body, side, 3): each foot's force, and its moment about the origin."""
        return _about_the_origin(self["contact"].reshape(-1, len(SIDES), 3, 3))


@compiled
def _about_the_origin(contacts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    force, moment, point = contacts[:, :, 0], contacts[:, :, 1].copy(), contacts[:, :, 2]
    for b, side, i in np.ndindex(moment.shape):
        j, k = (i + 1) % 3, (i + 2) % 3
        moment[b, side, i] += point[b, side, j] * force[b, side, k] - point[b, side, k] * force[b, side, j]
    return force, moment
