"""Two ways to step a batch of the same skeleton: MuJoCo itself, which evaluates, and our kernel, which trains.

Arrays have a row a body, and MuJoCo's layout. `feet` is (body, side): the ankle's x, y and z, and the sole's height, at
the start of the last step. `mass_scale` has a column a segment, and `place` forgets the past.
"""

import mjbatch
import mujoco
import numpy as np

from exo.body.kinematics import foot_bodies, sole_geoms
from exo.sim.kernels import skeleton
from exo.sim.kernels.lanes import WIDTH
from exo.sim.kernels.threads import BlockThreads
from exo.sim.kernels.tree import pack_tree
from exo.sim.physics import Sensors


class MujocoBatch:
    """Any model, on MuJoCo itself. `places` holds where each segment is."""

    def __init__(self, model: mujoco.MjModel, count: int, threads: int) -> None:
        self._model, self.batch = model, mjbatch.Batch(model, count, threads)
        self.qpos, self.qvel, self.places = map(self.batch.bind, ("qpos", "qvel", "xpos"))
        self.applied, self.passive, sensed = map(self.batch.bind, ("qfrc_applied", "qfrc_passive", "sensordata"))
        self.sensors = Sensors(model, sensed)

    def configure(self, ids: np.ndarray, mass_scale: np.ndarray, gravity: np.ndarray) -> None:
        model, batch = self._model, self.batch
        batch.expand("body_mass")[ids, 1:] = model.body_mass[1:] * mass_scale
        batch.expand("body_inertia")[ids, 1:] = model.body_inertia[1:] * mass_scale[..., None]
        batch.expand("gravity")[ids], batch.expand("dof_armature")[ids] = gravity, model.dof_armature
        batch.set_const(ids)

    def place(self, ids: np.ndarray, qpos: np.ndarray, qvel: np.ndarray) -> None:
        self.batch.reset(ids)
        self.qpos[ids], self.qvel[ids] = qpos, qvel
        self.batch.forward(ids)


class MujocoSkeletons(MujocoBatch):
    def __init__(self, model: mujoco.MjModel, count: int, threads: int) -> None:
        super().__init__(model, count, threads)
        self.armature, self.feet = self.batch.expand("dof_armature"), np.zeros((count, 2, 4))
        self._geoms, self._feet, self._soles = self.batch.bind("geom_xpos"), foot_bodies(model), sole_geoms(model)

    def place(self, ids: np.ndarray, qpos: np.ndarray, qvel: np.ndarray) -> None:
        self.armature[ids] = self._model.dof_armature
        super().place(ids, qpos, qvel)
        self._find_feet(ids)

    def step(self) -> None:
        self.batch.step()
        self._find_feet(slice(None))

    def arrays(self) -> dict[str, np.ndarray]:
        return {"state": self.batch.bind("state"), "feet": self.feet}

    def _find_feet(self, ids: np.ndarray | slice) -> None:
        self.feet[ids, :, :3] = self.places[ids][:, self._feet]
        self.feet[ids, :, 3] = (self._geoms[ids][:, self._soles, 2] - self._model.geom_size[self._soles, 0]).min(2)


class KernelSkeletons:
    def __init__(self, model: mujoco.MjModel, count: int, threads: int) -> None:
        self._model, self._tree = model, pack_tree(model, foot_bodies(model), sole_geoms(model))
        self.qpos, self.qvel = np.tile(model.qpos0, (count, 1)), np.zeros((count, model.nv))
        self.applied, self.armature = np.zeros((count, model.nv)), np.tile(model.dof_armature, (count, 1))
        self.feet = np.zeros((count, 2, 4))
        blocks = -(-count // WIDTH)
        self._constants = np.ones((blocks, skeleton.MASSES + model.nv, WIDTH), np.float32)
        self._forces = np.zeros((blocks, len(self._tree.row_yield), WIDTH), np.float32)
        self._threads = BlockThreads(blocks, threads)

    def configure(self, ids: np.ndarray, mass_scale: np.ndarray, gravity: np.ndarray) -> None:
        model, masses = self._model, np.zeros((len(ids), self._model.nv))
        masses[:, (model.body_dofadr + model.body_dofnum - 1)[1:]] = model.body_mass[1:] * mass_scale
        yielding = model.body_mass.sum() / masses.sum(1)
        self._constants[ids // WIDTH, :, ids % WIDTH] = np.column_stack([gravity, yielding, masses])

    def place(self, ids: np.ndarray, qpos: np.ndarray, qvel: np.ndarray) -> None:
        self._forces[ids // WIDTH, :, ids % WIDTH] = 0
        self.qpos[ids], self.qvel[ids] = qpos, qvel
        feet = self.feet[ids]
        state = self.qpos[ids], self.qvel[ids], self.applied[ids], self.armature[ids], feet
        skeleton.step_blocks(0, -(-len(ids) // WIDTH), self._tree, (self._constants, self._forces), state, 0.0)
        self.feet[ids] = feet

    def step(self) -> None:
        blocks, bodies = (self._constants, self._forces), (self.qpos, self.qvel, self.applied, self.armature, self.feet)
        self._threads.run(skeleton.step_blocks, self._tree, blocks, bodies, self._model.opt.timestep)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"qpos": self.qpos, "qvel": self.qvel, "forces": self._forces, "feet": self.feet}
