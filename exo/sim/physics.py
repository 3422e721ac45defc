"""What an environment needs of a physics back end."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import mujoco
import numpy as np

from exo.body.body import SIDES, Body
from exo.config import WalkerConfig
from exo.device.hardware import Hardware
from exo.sim.muscles import Muscles

GRAVITY = 9.81


@dataclass(frozen=True)
class Loads:
    """The forces of the last step, a row a body. Sides are right, then left; axes forward, left, up."""

    ground_force: np.ndarray
    centre_of_pressure: np.ndarray
    """On the floor under the ankle while the foot is in the air."""
    free_moment: np.ndarray
    """The ground's torque about the vertical through the centre of pressure."""
    passive_torque: np.ndarray
    ankles: np.ndarray
    acceleration: np.ndarray | float = 0.0
    """Of the coordinates, for the torque that the motors' reflected inertia takes."""


class Physics(Protocol):
    """A batch of bodies, seen through the coordinates of a `Body`. Arrays have a row a body."""

    qpos: np.ndarray
    """The pelvis's position and quaternion, then the coordinates."""
    qvel: np.ndarray
    """The pelvis's velocity in the world and its spin in its own frame, then the coordinates' speeds."""
    muscles: Muscles
    muscle_torque: np.ndarray
    """What the muscles delivered in the last step."""
    body_mass: float
    """Before any scaling, and without the device."""

    def configure(self, ids: np.ndarray, mass_scale: np.ndarray, slope: np.ndarray) -> None:
        """Scale the bodies' masses, and tilt gravity as an uphill slope in radians would."""

    def reset(self, ids: np.ndarray, qpos: np.ndarray, qvel: np.ndarray, grounded: np.ndarray) -> None:
        """Start afresh in this state. A grounded body is moved up or down until it just stands on the floor."""

    def step(self, wanted: np.ndarray, device_torque: np.ndarray, pelvis_force: np.ndarray) -> None:
        """Recruit muscles for the wanted moments, and advance a tick."""

    def ankles(self) -> np.ndarray:
        """(body, side, 3), in the world."""

    def clearances(self) -> np.ndarray:
        """(body, side): the height of each sole's lowest point."""

    def loads(self) -> Loads:
        """Only for a back end that was made with `measured`."""

    def arrays(self) -> dict[str, np.ndarray]:
        """All that a step depends on, as live arrays."""


Backend = Callable[[Body, int, WalkerConfig, Hardware, int, bool], Physics]
"""Called with the body, how many of it, the settings, the device, the threads, and whether loads are measured."""


class Sensors:
    """MuJoCo's sensors for a batch, by name."""

    def __init__(self, model: mujoco.MjModel, data: np.ndarray) -> None:
        self._data, sensors = data, [model.sensor(index) for index in range(model.nsensor)]
        self._columns: dict[str, list[int]] = {}
        for sensor in sensors:
            self._columns.setdefault(sensor.name.partition(".")[0], []).extend(sensor.adr + np.arange(sensor.dim[0]))

    def __getitem__(self, kind: str) -> np.ndarray:
        """All that are named KIND.SOMETHING, a row a body."""
        return self._data[:, self._columns[kind]]

    def ground_wrench(self) -> tuple[np.ndarray, np.ndarray]:
        """(body, side, 3): each foot's force, and its moment about the origin."""
        force, torque, point = self["contact"].reshape(-1, len(SIDES), 3, 3).transpose(2, 0, 1, 3)
        return force, np.cross(point, force) + torque
