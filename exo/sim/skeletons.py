"""Two ways to step a batch of the same skeleton: MuJoCo itself, which evaluates, and our kernel, which trains.

Arrays have a row a body, and MuJoCo's layout. `feet` is (body, side): the ankle's x, y and z, and the sole's height, at
the start of the last step. `mass_scale` has a column a segment, and `place` forgets the past. `resize` multiplies
the lengths and the joints' damping, and is followed by `configure`.
"""

import mjbatch
import mujoco
import numpy as np

from exo.body.kinematics import foot_bodies, sole_geoms
from exo.compiled import compiled
from exo.sim.kernels import skeleton
from exo.sim.kernels.lanes import WIDTH, blocks_of, lane_zeros
from exo.sim.kernels.tree import SkeletonArrays, pack_tree
from exo.sim.physics import Sensors

LENGTHS = ("body_pos", "body_ipos", "geom_pos", "geom_size", "geom_rbound")


class MujocoBatch:
    """Any model, on MuJoCo itself. `places` holds where each segment is."""

    def __init__(self, model: mujoco.MjModel, count: int, threads: int) -> None:
        self._model, self.batch = model, mjbatch.Batch(model, count, threads)
        self.qpos, self.qvel, self.places = map(self.batch.bind, ("qpos", "qvel", "xpos"))
        self.applied, self.passive, sensed = map(self.batch.bind, ("qfrc_applied", "qfrc_passive", "sensordata"))
        self.sensors = Sensors(model, sensed)
        self.stature, self.rigid_armature = np.ones(count), np.tile(model.dof_armature, (count, 1))

    def configure(self, ids: np.ndarray, mass_scale: np.ndarray, gravity: np.ndarray) -> None:
        model, batch = self._model, self.batch
        batch.expand("body_mass")[ids, 1:] = model.body_mass[1:] * mass_scale
        inertia_scale = mass_scale * self.stature[ids, None] ** 2
        batch.expand("body_inertia")[ids, 1:] = model.body_inertia[1:] * inertia_scale[..., None]
        batch.expand("gravity")[ids], batch.expand("dof_armature")[ids] = gravity, self.rigid_armature[ids]
        batch.set_const(ids)

    def place(self, ids: np.ndarray, qpos: np.ndarray, qvel: np.ndarray) -> None:
        self.batch.reset(ids)
        self.qpos[ids], self.qvel[ids] = qpos, qvel
        self.batch.forward(ids)


class MujocoSkeletons(MujocoBatch):
    def __init__(self, model: mujoco.MjModel, count: int, threads: int) -> None:
        super().__init__(model, count, threads)
        self.armature, self.feet = self.batch.expand("dof_armature"), np.zeros((count, 2, 4))
        soles, self._everyone = sole_geoms(model), np.arange(count)
        parts = np.array(foot_bodies(model)), soles, model.geom_size[soles, 0], self.stature
        self._finding = (self.places, self.batch.bind("geom_xpos")), parts, self.feet

    def resize(self, ids: np.ndarray, stature: np.ndarray, damping: np.ndarray) -> None:
        model, expand, self.stature[ids] = self._model, self.batch.expand, stature
        for name in LENGTHS:
            expand(name)[ids] = np.multiply.outer(stature, getattr(model, name))
        expand("pair_solimp")[ids, :, 2] = np.outer(stature, model.pair_solimp[:, 2])
        expand("dof_damping")[ids] = np.outer(damping, model.dof_damping)

    def place(self, ids: np.ndarray, qpos: np.ndarray, qvel: np.ndarray) -> None:
        self.armature[ids] = self.rigid_armature[ids]
        super().place(ids, qpos, qvel)
        _find_feet(ids, *self._finding)

    def step(self) -> None:
        self.batch.step()
        _find_feet(self._everyone, *self._finding)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"state": self.batch.bind("state"), "feet": self.feet}


@compiled
def _find_feet(ids: np.ndarray, places: tuple, parts: tuple, feet: np.ndarray) -> None:
    (segments, geoms), (ankles, soles, radii, stature) = places, parts
    for body in ids:
        for side in range(2):
            for axis in range(3):
                feet[body, side, axis] = segments[body, ankles[side], axis]
            feet[body, side, 3] = np.inf
            for k, sole in enumerate(soles[side]):
                feet[body, side, 3] = min(feet[body, side, 3], geoms[body, sole, 2] - radii[side, k] * stature[body])


class KernelSkeletons:
    def __init__(self, model: mujoco.MjModel, count: int) -> None:
        self._model, tree = model, pack_tree(model, foot_bodies(model), sole_geoms(model))
        self.qpos, self.qvel = np.tile(model.qpos0, (count, 1)), np.zeros((count, model.nv))
        self.applied, self.armature = np.zeros((count, model.nv)), np.tile(model.dof_armature, (count, 1))
        self.feet, self._sizes, self.rigid_armature = np.zeros((count, 2, 4)), np.ones((count, 2)), self.armature.copy()
        self._constants = lane_zeros(blocks_of(count), skeleton.MASSES + model.nv)
        self._constants[:], self._forces = 1, lane_zeros(blocks_of(count), len(tree.row_yield))
        rows = self.qpos, self.qvel, self.applied, self.armature, self.feet, self._sizes
        self.packed = SkeletonArrays(tree, model.opt.timestep, self._constants, self._forces, *rows)

    def configure(self, ids: np.ndarray, mass_scale: np.ndarray, gravity: np.ndarray) -> None:
        model, masses = self._model, np.zeros((len(ids), self._model.nv))
        masses[:, (model.body_dofadr + model.body_dofnum - 1)[1:]] = model.body_mass[1:] * mass_scale
        gravity, yielding = gravity / self._sizes[ids, :1], model.body_mass.sum() / masses.sum(1)
        self._constants[ids // WIDTH, :, ids % WIDTH] = np.column_stack([gravity, yielding, masses])

    def resize(self, ids: np.ndarray, stature: np.ndarray, damping: np.ndarray) -> None:
        self._sizes[ids] = np.column_stack([stature, damping])

    def place(self, ids: np.ndarray, qpos: np.ndarray, qvel: np.ndarray) -> None:
        self._forces[ids // WIDTH, :, ids % WIDTH] = 0
        self.qpos[ids], self.qvel[ids] = qpos, qvel
        skeleton.find_feet(self.packed, ids)

    def step(self) -> None:
        skeleton.step_blocks(self.packed)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"qpos": self.qpos, "qvel": self.qvel, "forces": self._forces, "feet": self.feet}
