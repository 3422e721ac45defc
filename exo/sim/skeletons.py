"""Two engines that step a batch of the same skeleton: MuJoCo itself, which evaluates, and our kernel, which trains.

`MujocoSkeletons` and `KernelSkeletons` have the same methods and these same arrays, which they change in place. A
degree of freedom (dof) is one of the pelvis's six, or a joint.

- `qpos` (body, dof + 1) and `qvel` (body, dof) are the positions and velocities, as in MuJoCo.
- `applied` (body, dof) is for the caller to write: the forces of the next step, in N or Nm.
- `armature` (body, dof) is for the caller to write: the inertia that the next step adds to each dof, in kg m².
- `rigid_armature` (body, dof) is the part of that which is real inertia, and not a muscle's or a device's damping.
- `slabs` (body, slab, 3) is the ground under each body. `lay_ground` sets it.
- `feet` (body, side, 4) is the ankle's x, y and z and the sole's height, in m, at the start of the last step.

Throughout, `ids` is an array of the indices of some of the bodies, and the other arguments have a row for each of them.
What MuJoCo calls a body is a segment here.
"""

import mjbatch
import mujoco
import numpy as np

from exo.body.kinematics import foot_bodies, sole_geoms
from exo.body.lines import LOADED_JOINTS
from exo.compiled import compiled
from exo.motion.ground import LEVEL, Ground, distance_to
from exo.sim.ground import box_centres, foot_side, slab_geoms, spheres_on
from exo.sim.kernels import skeleton
from exo.sim.kernels.columns import FOOT_COLUMNS, SOLE_HEIGHT
from exo.sim.kernels.lanes import WIDTH, blocks_of, lane_zeros
from exo.sim.kernels.tree import DAMPING_SCALE, MASSES, STATURE, SkeletonArrays, pack_tree, segment_links
from exo.sim.load_sensors import SensorReadings

LENGTH_FIELDS = ("body_pos", "body_ipos", "geom_pos", "geom_size", "geom_rbound")
"""The fields of a MuJoCo model that hold nothing but lengths, and so grow with a body's stature."""
SOLIMP_WIDTH = 2
"""The entry of MuJoCo's `solimp` that holds the depth at which a contact is fully stiff, in m."""


class MujocoBatch:
    """`count` copies of any MuJoCo model, each with its own masses and gravity, stepped on `threads` threads."""

    def __init__(self, model: mujoco.MjModel, count: int, threads: int) -> None:
        self._model = model
        self.batch = mjbatch.Batch(model, count, threads)
        """Its `bind` gives a field of MuJoCo's data, and its `expand` one of the model, with a row for each body."""
        self.qpos = self.batch.bind("qpos")
        self.qvel = self.batch.bind("qvel")
        self.segment_positions = self.batch.bind("xpos")
        """(body, segment, 3): each segment's origin in the world, in m."""
        self.applied = self.batch.bind("qfrc_applied")
        self.passive = self.batch.bind("qfrc_passive")
        """(body, dof): the forces of the joints' springs and dampers in the last step, in N or Nm."""
        self.sensors = SensorReadings(model, self.batch.bind("sensordata"))
        self.stature = np.ones(count)
        """(body,): what multiplies each body's lengths."""
        self.rigid_armature = np.tile(model.dof_armature, (count, 1))

    def configure(self, ids: np.ndarray, mass_scale: np.ndarray, gravity: np.ndarray) -> None:
        """Set these bodies' masses and gravity.

        Args:
            ids: Which bodies.
            mass_scale: (len(ids), segment), what multiplies each segment's mass. The world is not among the segments.
            gravity: (len(ids), 3), in m/s².
        """
        model = self._model
        inertia_scale = mass_scale * self.stature[ids, None] ** 2
        self.batch.expand("body_mass")[ids, 1:] = model.body_mass[1:] * mass_scale
        self.batch.expand("body_inertia")[ids, 1:] = model.body_inertia[1:] * inertia_scale[..., None]
        self.batch.expand("gravity")[ids] = gravity
        # MuJoCo derives the softness of contacts from the inertia, which must not hold the last step's damping.
        self.batch.expand("dof_armature")[ids] = self.rigid_armature[ids]
        self.batch.set_const(ids)

    def place(self, ids: np.ndarray, qpos: np.ndarray, qvel: np.ndarray) -> None:
        """Put these bodies in this state, and forget their past."""
        self.batch.reset(ids)
        self.qpos[ids] = qpos
        self.qvel[ids] = qvel
        self.batch.forward(ids)


class MujocoSkeletons(MujocoBatch):
    """`count` copies of a walker's skeleton, stepped by MuJoCo on `threads` threads."""

    def __init__(self, model: mujoco.MjModel, count: int, threads: int, ground: Ground = LEVEL) -> None:
        super().__init__(model, count, threads)
        self.slabs = np.tile(ground.slabs, (count, 1, 1))
        self._slabs_underfoot = len(ground.underfoot)
        self._boxes = np.array(slab_geoms(model)[1:], int)
        self.armature = self.batch.expand("dof_armature")
        self.feet = np.zeros((count, 2, FOOT_COLUMNS))
        self._all_ids = np.arange(count)
        self._geom_positions = self.batch.bind("geom_xpos")
        self._foot_segments = np.array(foot_bodies(model))
        spheres = sorted({sphere for slab in slab_geoms(model) for sphere in spheres_on(model, slab)})
        self._soles = np.array([[geom for geom in spheres if foot_side(model, geom) == side] for side in range(2)])
        self._sole_radii = model.geom_size[self._soles, 0]

    def resize(self, ids: np.ndarray, stature: np.ndarray, damping_scale: np.ndarray) -> None:
        """Set what multiplies these bodies' lengths, and their joints' damping. Call `configure` next."""
        model = self._model
        self.stature[ids] = stature
        for name in LENGTH_FIELDS:
            self.batch.expand(name)[ids] = np.multiply.outer(stature, getattr(model, name))
        self.batch.expand("pair_solimp")[ids, :, SOLIMP_WIDTH] = np.outer(stature, model.pair_solimp[:, SOLIMP_WIDTH])
        self.batch.expand("dof_damping")[ids] = np.outer(damping_scale, model.dof_damping)
        self.lay_ground(ids, self.slabs[ids])

    def lay_ground(self, ids: np.ndarray, slabs: np.ndarray) -> None:
        """Move the slabs under these bodies. They keep their size, whatever the bodies'."""
        self.slabs[ids] = slabs
        if len(self._boxes):
            rows = np.ix_(ids, self._boxes)
            self.batch.expand("geom_pos")[rows] = box_centres(slabs)
            self.batch.expand("geom_size")[rows] = self._model.geom_size[self._boxes]
            self.batch.expand("geom_rbound")[rows] = self._model.geom_rbound[self._boxes]

    def place(self, ids: np.ndarray, qpos: np.ndarray, qvel: np.ndarray) -> None:
        """Put these bodies in this state, forget their past, and find their `feet`."""
        self.armature[ids] = self.rigid_armature[ids]
        super().place(ids, qpos, qvel)
        self._update_feet(ids)

    def step(self) -> None:
        """Advance every body by one physics step."""
        self.batch.step()
        self._update_feet(self._all_ids)

    def reactions(self) -> np.ndarray:
        """Return `Physics.reactions`. The model must have the sensors of `add_load_sensors`."""
        return self.sensors.reactions()

    def arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays that a checkpoint must hold, by their stored names. Writing to them restores the state."""
        return {"state": self.batch.bind("state"), "feet": self.feet}

    def _update_feet(self, ids: np.ndarray) -> None:
        positions = self.segment_positions, self._geom_positions
        parts = self._foot_segments, self._soles, self._sole_radii, self._slabs_underfoot
        _find_feet(ids, positions, parts, self.stature, self.slabs, self.feet)


@compiled
def _find_feet(
    ids: np.ndarray, positions: tuple, parts: tuple, stature: np.ndarray, slabs: np.ndarray, feet: np.ndarray
) -> None:
    """Fill these bodies' rows of `feet` from where MuJoCo has put their segments and geoms."""
    segment_positions, geom_positions = positions
    foot_segments, soles, sole_radii, underfoot = parts
    for body in ids:
        for side in range(2):
            for axis in range(3):
                feet[body, side, axis] = segment_positions[body, foot_segments[side], axis]
            lowest = np.inf
            for sphere, geom in enumerate(soles[side]):
                forward, up = geom_positions[body, geom, 0], geom_positions[body, geom, 2]
                distance = distance_to(slabs[body, :underfoot], forward, up)
                lowest = min(lowest, distance - sole_radii[side, sphere] * stature[body])
            feet[body, side, SOLE_HEIGHT] = lowest


class KernelSkeletons:
    """`count` copies of a walker's skeleton, stepped by the compiled kernel of `exo.sim.kernels.skeleton`.

    Raises:
        ExoError: If the skeleton has physics that the kernel lacks.
    """

    def __init__(self, model: mujoco.MjModel, count: int, ground: Ground = LEVEL) -> None:
        self._model = model
        self.slabs = np.tile(ground.slabs, (count, 1, 1))
        tree = pack_tree(model, foot_bodies(model), sole_geoms(model))
        self.qpos = np.tile(model.qpos0, (count, 1))
        self.qvel = np.zeros((count, model.nv))
        self.applied = np.zeros((count, model.nv))
        self.armature = np.tile(model.dof_armature, (count, 1))
        self.rigid_armature = self.armature.copy()
        self.feet = np.zeros((count, 2, FOOT_COLUMNS))
        constants = lane_zeros(blocks_of(count), MASSES + model.nv)
        constants[:] = 1  # the last block's spare lanes are never configured, and must not divide by a mass of 0
        self.packed = SkeletonArrays(
            tree=tree,
            timestep=model.opt.timestep,
            constants=constants,
            constraint_forces=lane_zeros(blocks_of(count), len(tree.inverse_inertia)),
            qpos=self.qpos,
            qvel=self.qvel,
            applied=self.applied,
            armature=self.armature,
            feet=self.feet,
            sizes=np.ones((count, 2)),
            slabs=self.slabs.reshape(count, -1),
            reactions=lane_zeros(blocks_of(count), 2 * len(LOADED_JOINTS) * 6),
            finds_reactions=np.zeros((), bool),
        )
        """All the arrays on which the kernel works, in place."""
        self._scratch = skeleton.workspace(tree)

    def configure(self, ids: np.ndarray, mass_scale: np.ndarray, gravity: np.ndarray) -> None:
        """Set these bodies' masses and gravity, with the same arguments as `MujocoBatch.configure`."""
        model = self._model
        link_masses = np.zeros((len(ids), model.nv))
        link_masses[:, segment_links(model)[1:]] = model.body_mass[1:] * mass_scale
        gravity_per_stature = gravity / self.packed.sizes[ids, STATURE, None]
        lightness = model.body_mass.sum() / link_masses.sum(1)
        block, lane = np.divmod(ids, WIDTH)
        self.packed.constants[block, :, lane] = np.column_stack([gravity_per_stature, lightness, link_masses])

    def resize(self, ids: np.ndarray, stature: np.ndarray, damping_scale: np.ndarray) -> None:
        """Set what multiplies these bodies' lengths, and their joints' damping. Call `configure` next."""
        self.packed.sizes[ids, STATURE] = stature
        self.packed.sizes[ids, DAMPING_SCALE] = damping_scale

    def lay_ground(self, ids: np.ndarray, slabs: np.ndarray) -> None:
        """Move the slabs under these bodies."""
        self.slabs[ids] = slabs

    def place(self, ids: np.ndarray, qpos: np.ndarray, qvel: np.ndarray) -> None:
        """Put these bodies in this state, forget their past, and find their `feet`."""
        block, lane = np.divmod(ids, WIDTH)
        self.packed.constraint_forces[block, :, lane] = 0
        self.packed.reactions[block, :, lane] = 0
        self.qpos[ids] = qpos
        self.qvel[ids] = qvel
        skeleton.find_feet(self.packed, ids, self._scratch)

    def step(self) -> None:
        """Advance every body by one physics step."""
        skeleton.step_blocks(self.packed, self._scratch)

    def reactions(self) -> np.ndarray:
        """Return `Physics.reactions`. No step finds them until they have been asked for once."""
        self.packed.finds_reactions[...] = True
        return self.packed.reactions.transpose(0, 2, 1).reshape(-1, 2, len(LOADED_JOINTS), 6)[: len(self.qpos)]

    def arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays that a checkpoint must hold, by their stored names. Writing to them restores the state."""
        return {"qpos": self.qpos, "qvel": self.qvel, "forces": self.packed.constraint_forces, "feet": self.feet}
