"""What an environment needs of a physics back end, which simulates a batch of bodies.

Arrays have a row for each body, and `ids` is an array of the indices of some of the bodies. A joint is one of a
`Body`'s coordinates. Sides are right, then left. The world's axes are forward, left and up, and the floor is at 0.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from exo.body.body import Body
from exo.config import WalkerConfig
from exo.device.hardware import Hardware
from exo.motion.ground import Ground
from exo.sim.kernels.coupling import TwinArrays
from exo.sim.muscles import Muscles

GRAVITY = 9.81
"""The acceleration of gravity, in m/s²."""
LEAST_LOAD_N = 1e-6
"""A foot that bears no more than this has no centre of pressure."""


@dataclass(frozen=True)
class Loads:
    """The forces that acted on each body in the last physics step."""

    ground_force: np.ndarray
    """(body, side, 3): the ground's force on each foot, in N."""
    ground_moment: np.ndarray
    """(body, side, 3): the ground's moment on each foot, about the world's origin, in Nm."""
    ground_height: np.ndarray
    """(body, side): the height of the floor or the tread that bears each foot, in m."""
    seat_force: np.ndarray
    """(body, 3): the force of any seat, in N."""
    ankles: np.ndarray
    """(body, side, 3): each ankle's position, in m."""
    passive_torque: np.ndarray
    """(body, joint): the moments of the joints' limits, damping and passive tissues, in Nm."""
    acceleration: np.ndarray
    """(body, joint): each joint's acceleration in rad/s², which gives the torque that a motor's inertia takes."""

    @property
    def centre_of_pressure(self) -> np.ndarray:
        """Return the x and y at which the force acts on each foot, at its `ground_height`: (body, side, 2), in m.

        While a foot is in the air, it is the point under the ankle.
        """
        vertical_force = self.ground_force[..., 2:]
        # A vertical force F at (x, y) has the moment (y F, -x F) about the horizontal axes.
        position_times_force = self.ground_moment[..., [1, 0]] * [-1, 1]
        position_times_force += self.ground_height[..., None] * self.ground_force[..., :2]
        on_floor = position_times_force / np.maximum(vertical_force, LEAST_LOAD_N)
        return np.where(vertical_force > LEAST_LOAD_N, on_floor, self.ankles[..., :2])

    @property
    def free_moment(self) -> np.ndarray:
        """Return the floor's moment about the vertical through each centre of pressure: (body, side), in Nm."""
        force = self.ground_force
        centre = self.centre_of_pressure
        return self.ground_moment[..., 2] - centre[..., 0] * force[..., 1] + centre[..., 1] * force[..., 0]


class Physics(Protocol):
    """A batch of muscle-driven bodies. Its arrays are changed in place, so a caller may hold on to them."""

    qpos: np.ndarray
    """(body, 7 + joint): the pelvis's position in m and its quaternion (w, x, y, z), then the angles in rad."""
    qvel: np.ndarray
    """(body, 6 + joint): the pelvis's velocity in the world's axes and its spin in its own, then the joints' speeds."""
    feet: np.ndarray
    """(body, side, 4): the ankle's x, y and z in the world, and the sole's distance from the ground, in m."""
    muscles: Muscles
    """The bodies' muscles, on which the caller sets any impairments."""
    muscle_torque: np.ndarray
    """(body, joint): the moments that the muscles delivered in the last step, in Nm."""
    tissue_torque: np.ndarray
    """(body, joint): those of the passive tissues that are no part of a muscle, in Nm."""
    device_damping: np.ndarray
    """(body, joint), for the caller to write: how many Nm the device's torque falls for each rad/s gained in a step."""
    body_mass: float
    """The mass of one body in kg, before any scaling and without the device."""
    packed: TwinArrays | None
    """The arrays by which compiled code can step it, or None if it cannot."""

    def configure(self, ids: np.ndarray, mass_scale: np.ndarray, slope: np.ndarray) -> None:
        """Set these bodies' masses, and the slope on which they walk.

        Args:
            ids: Which bodies.
            mass_scale: (len(ids),), what multiplies each body's own mass. The device's mass stays.
            slope: (len(ids),), in rad uphill. The floor stays level, and gravity is tilted instead.
        """

    def resize(self, ids: np.ndarray, stature: np.ndarray, build: np.ndarray) -> None:
        """Resize these bodies as `exo.body.scaling` would. Call `configure` next, which sets the masses themselves.

        Args:
            ids: Which bodies.
            stature: (len(ids),), what multiplies each body's lengths.
            build: (len(ids),), what multiplies its mass.
        """

    def lay_ground(self, ids: np.ndarray, slabs: np.ndarray) -> None:
        """Move the slabs under these bodies. `slabs` has a `Ground.slabs` for each, with as many as it had."""

    def reset(self, ids: np.ndarray, qpos: np.ndarray, qvel: np.ndarray, grounded: np.ndarray) -> None:
        """Start these bodies afresh, with relaxed muscles.

        Args:
            ids: Which bodies.
            qpos: Their positions, with a row for each of `ids`.
            qvel: Their velocities, with a row for each of `ids`.
            grounded: (len(ids),), whether to move each up or down until it just stands on the floor. The others are
                only lifted, and only if they would start in the floor.
        """

    def step(self, wanted: np.ndarray, device_torque: np.ndarray, pelvis_force: np.ndarray) -> None:
        """Recruit the muscles, and advance every body by one physics step.

        Args:
            wanted: (body, joint), the moments that the muscles are asked for, in Nm.
            device_torque: (body, joint), the device's torques, in Nm.
            pelvis_force: (body, 3), an outside force on the pelvis such as a push, in N and in the world's axes.
                Three more columns, if it has them, are a moment in Nm about the pelvis's own axes.
        """

    def loads(self) -> Loads:
        """Return the forces of the last step, which later steps leave alone. It must have been made `measured`."""

    def reactions(self) -> np.ndarray:
        """Return what the thighs, the shanks and the feet got from the segment above in the last step.

        It is (body, side, joint, 6): the force in N, and then the moment about the joint in Nm, each in the frame of
        the segment that gets it. The muscles' pull across the joint is a part of it.
        """

    def arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays that a checkpoint must hold, by their stored names. Writing to them restores the state."""


Backend = Callable[[Body, int, WalkerConfig, Hardware, int, bool, Ground], Physics]
"""Makes a `Physics` from the arguments `body`, `count`, `settings`, `hardware`, `threads`, `measured` and `ground`.

Those are the anatomy, how many bodies there are, the walker's settings, the mass and inertia of what is worn, how many
threads MuJoCo may use, whether `Physics.loads` will be called, and what the bodies are on.
"""


def gravity_on(slope: np.ndarray) -> np.ndarray:
    """Return gravity in the axes of floors that rise forwards by `slope`, (n,) in rad, as (n, 3) in m/s²."""
    return -GRAVITY * np.column_stack([np.sin(slope), np.zeros_like(slope), np.cos(slope)])


def drop_to_floor(clearance: np.ndarray, grounded: np.ndarray) -> np.ndarray:
    """Return how far `Physics.reset` lowers each body, in m.

    Args:
        clearance: (n,), how far each body is above the height at which it would stand, in m.
        grounded: (n,), whether it is to stand there. If not, it is only ever lifted.
    """
    return np.where(grounded, clearance, np.minimum(clearance, 0))
