"""The muscles of a batch of bodies."""

import numpy as np

from exo.body.body import Body
from exo.sim.kernels import layout
from exo.sim.kernels import muscles as kernel
from exo.sim.kernels.layout import LANES
from exo.sim.kernels.threads import BlockThreads

RISE_S, DECAY_S = 0.01, 0.04
Values = np.ndarray | float


class Muscles:
    """`drive` is `measure`, `recruit` and `contract` in one pass. Arrays have a row a body."""

    def __init__(self, body: Body, count: int, timestep: float, volume_weight: float = 0.0, threads: int = 1) -> None:
        self.body, self.count, self.timestep = body, count, timestep
        parameters = [body.parameter(name) for name in ("max_force", "optimal_length", "max_speed")]
        self.max_force, self.optimal_length, self.max_speed = np.array(parameters, np.float32)
        weights = (self.max_force * self.optimal_length) ** volume_weight
        self.anatomy = layout.pack_anatomy(body, weights / weights.mean())
        blocks, joints = -(-count // LANES), len(body.coordinates)
        self._muscles = np.zeros((blocks, len(body.muscles), layout.FIELDS * LANES), np.float32)
        self._joints = np.zeros((blocks, joints, layout.JOINT_FIELDS * LANES), np.float32)
        self._paths = np.zeros((blocks, len(self.anatomy.row_start) - 1, LANES), np.float32)
        self._angles, self._speeds, self._wanted = np.zeros((3, count, joints))
        self.torque = np.zeros((count, joints))
        """The moments that the muscles make at the measured speeds, Nm."""
        self.damping = np.zeros((count, joints))
        """How much each moment falls for each rad/s more of its joint's speed."""
        self._threads = BlockThreads(blocks, threads)
        self.configure(np.arange(count), f0=1.0, activation_time=1.0, shortening=0.0)

    def configure(self, ids: np.ndarray, f0: Values, activation_time: Values, shortening: Values) -> None:
        """Set a model's impairments on these bodies."""
        self.write(layout.STRENGTH, ids, f0 * self.max_force)
        self.write(layout.SHORTENING, ids, shortening * self.optimal_length)
        self.write(layout.RISE, ids, -np.expm1(-self.timestep / (RISE_S * activation_time)))
        self.write(layout.DECAY, ids, -np.expm1(-self.timestep / (DECAY_S * activation_time)))

    def reset(self, ids: np.ndarray) -> None:
        for field in range(layout.ACTIVATION, layout.FIELDS * LANES, LANES):
            self.write(field, ids, 0.0)
        self._joints[ids // LANES, :, layout.DUAL + ids % LANES] = 0
        self.torque[ids] = self.damping[ids] = 0

    def read(self, field: int) -> np.ndarray:
        """One field of `layout`, with a column a muscle."""
        return self._by_body(self._muscles[:, :, field : field + LANES])

    def write(self, field: int, ids: np.ndarray, values: Values) -> None:
        self._muscles[ids // LANES, :, field + ids % LANES] = values

    def effort(self) -> np.ndarray:
        """Mean squared activation."""
        activation = self._muscles[:, :, layout.ACTIVATION : layout.ACTIVATION + LANES]
        return np.einsum("kmb,kmb->kb", activation, activation).ravel()[: self.count] / activation.shape[1]

    def paths(self) -> tuple[np.ndarray, np.ndarray]:
        """Lengths (body, muscle) and moment arms (body, joint, muscle) as last measured."""
        rows, muscles = self._by_body(self._paths), len(self.body.muscles)
        arms = np.zeros((self.count, len(self.body.coordinates), muscles))
        owners = np.repeat(range(muscles), np.diff(self.anatomy.slot_start))
        arms[:, self.anatomy.slot_joint, owners] = rows[:, muscles:]
        return rows[:, :muscles], arms

    def measure(self, angles: np.ndarray, speeds: np.ndarray) -> None:
        """Find what each muscle could do in this state of the joints."""
        self._angles[:], self._speeds[:] = angles, speeds
        self._run(kernel.MEASURE)

    def recruit(self, wanted: np.ndarray) -> None:
        """Static optimisation: move the excitations towards those that make the wanted moments with least effort."""
        self._wanted[:] = wanted
        self._run(kernel.RECRUIT)

    def contract(self) -> None:
        """Advance a step under the present excitations."""
        self._run(kernel.CONTRACT)

    def drive(self, angles: np.ndarray, speeds: np.ndarray, wanted: np.ndarray) -> None:
        self._angles[:], self._speeds[:], self._wanted[:] = angles, speeds, wanted
        self._run(kernel.MEASURE | kernel.RECRUIT | kernel.CONTRACT)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"muscles": self._muscles, "joints": self._joints, "torque": self.torque}

    def _by_body(self, blocks: np.ndarray) -> np.ndarray:
        return blocks.transpose(0, 2, 1).copy().reshape(-1, blocks.shape[1])[: self.count]

    def _run(self, stages: int) -> None:
        blocks = self._muscles, self._joints, self._paths
        rows = self._angles, self._speeds, self._wanted, self.torque, self.damping
        self._threads.run(kernel.run_blocks, stages, self.anatomy, blocks, rows, self.timestep)
