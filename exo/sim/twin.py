"""The physics back end on which every policy trains: a batch of skeletons that the muscle kernels move.

It is called the twin because it is the fast reduction of an anatomical model, such as MyoLeg or an OpenSim model. Its
joints are plain hinges, and its muscles' paths are polynomials that were fitted to that model's.
"""

import mujoco
import numpy as np

from exo.body.body import Body
from exo.body.skeleton import LOCKED_ARMATURE
from exo.config import WalkerConfig
from exo.device.device import on_each_body
from exo.device.hardware import Hardware
from exo.motion.ground import LEVEL, TOP, Ground
from exo.sim.ground import add_ground
from exo.sim.kernels.columns import ROOT_DOFS, ROOT_QPOS, SOLE_HEIGHT
from exo.sim.kernels.coupling import Coupling, TwinArrays, deliver_all, pull_all
from exo.sim.load_sensors import add_contact_sensor, add_load_sensors, limit_torque
from exo.sim.muscles import Muscles
from exo.sim.physics import Loads, drop_to_floor, gravity_on
from exo.sim.skeletons import SOLIMP_WIDTH, KernelSkeletons, MujocoSkeletons

RESTING_DEPTH_M = 0.01
"""How far a sole sinks into the floor under the body's weight, unless it is fully stiff before that."""
OUT_OF_PLANE_DOFS = [1, 3, 5]
"""The pelvis's sideways slide, roll and yaw. A planar skeleton locks them by giving them a huge inertia."""


class Twin:
    """A batch of twins of one body. `exo.sim.physics.Physics` describes its arrays and its methods' arguments.

    Args:
        body: The anatomy.
        count: How many bodies there are.
        settings: The walker's settings, which give the timestep, the contacts' softness and the skeletons' engine.
        hardware: The mass and inertia of what is worn or carried.
        threads: How many threads MuJoCo may use.
        measured: Whether `loads` will be called. If so, MuJoCo steps the skeletons, whichever engine `settings` names.
        ground: What every body is on, until `lay_ground` moves its slabs.
    """

    def __init__(
        self,
        body: Body,
        count: int,
        settings: WalkerConfig,
        hardware: Hardware,
        threads: int,
        measured: bool,
        ground: Ground = LEVEL,
    ) -> None:
        model = _compile_skeleton(body, settings, measured, ground)
        self.model = model
        """The skeleton in MuJoCo. It has the hardware's inertia and shape, but gets its mass only in `configure`."""
        self.body_mass = float(model.body_mass.sum())
        self.muscles = Muscles(body, count, settings.timestep, settings.volume_weight)
        self.muscle_torque = np.zeros((count, len(body.coordinates)))
        self.tissue_torque = np.zeros((count, len(body.coordinates)))
        self.device_damping = np.zeros((count, len(body.coordinates)))
        self._mid_range = model.jnt_range[1:].mean(1)
        self._stature = np.ones(count)
        self._has_seat = ground.has_seat

        self._own_armature = model.dof_armature[ROOT_DOFS:].copy()
        model.dof_armature[ROOT_DOFS:] += hardware.inertia
        hardware.reshape(model)
        variants = hardware.variants or (hardware,)
        segments = [model.body(segment).name for segment in range(1, model.nbody)]
        added_mass = [[variant.masses.get(segment, 0.0) for segment in segments] for variant in variants]
        self._added_mass_share = on_each_body(added_mass, count) / model.body_mass[1:]
        self._device_armature = on_each_body([variant.inertia for variant in variants], count)

        skeletons: MujocoSkeletons | KernelSkeletons
        if measured or settings.engine == "mujoco":
            skeletons = MujocoSkeletons(model, count, threads, ground)
        else:
            skeletons = KernelSkeletons(model, count, ground)
        skeletons.rigid_armature[:, ROOT_DOFS:] = self._own_armature + self._device_armature
        self._skeletons = skeletons
        self.qpos = skeletons.qpos
        self.qvel = skeletons.qvel
        self.feet = skeletons.feet
        self._coupling = Coupling(
            qpos=skeletons.qpos,
            qvel=skeletons.qvel,
            applied=skeletons.applied,
            armature=skeletons.armature,
            rigid_armature=skeletons.rigid_armature,
            speed_change=np.zeros((count, len(body.coordinates))),
            delivered=self.muscle_torque,
            tissue_torque=self.tissue_torque,
            device_damping=self.device_damping,
        )
        self.packed: TwinArrays | None = None
        if isinstance(skeletons, KernelSkeletons):
            self.packed = TwinArrays(self.muscles.packed, self._coupling, skeletons.packed)

    def configure(self, ids: np.ndarray, mass_scale: np.ndarray, slope: np.ndarray) -> None:
        """Scale these bodies' own masses, add the hardware's, and tilt gravity as an uphill slope in rad would."""
        self._skeletons.configure(ids, mass_scale[:, None] + self._added_mass_share[ids], gravity_on(slope))

    def resize(self, ids: np.ndarray, stature: np.ndarray, build: np.ndarray) -> None:
        """Resize these bodies by these multiples of length and of mass. Call `configure` next."""
        self._stature[ids] = stature
        # An inertia goes as mass × length². Damping is an inertia over a time, and times go as the root of length.
        body_armature = np.outer(build * stature**2, self._own_armature)
        self._skeletons.rigid_armature[ids, ROOT_DOFS:] = body_armature + self._device_armature[ids]
        self._skeletons.resize(ids, stature, damping_scale=build * stature**1.5)

    def lay_ground(self, ids: np.ndarray, slabs: np.ndarray) -> None:
        """Move the slabs under these bodies."""
        self._skeletons.lay_ground(ids, slabs)

    def reset(self, ids: np.ndarray, qpos: np.ndarray, qvel: np.ndarray, grounded: np.ndarray) -> None:
        """Start these bodies afresh in this state. A grounded one is moved up or down until the floor bears it."""
        self.muscles.reset(ids)
        self.muscle_torque[ids] = 0
        self.tissue_torque[ids] = 0
        self._skeletons.applied[ids] = 0
        is_free = self.model.dof_armature < LOCKED_ARMATURE  # a locked degree of freedom would never lose its speed
        self._skeletons.place(ids, qpos, qvel * is_free)
        fully_stiff_depth = self.model.pair_solimp[0, SOLIMP_WIDTH] * self._stature[ids]
        clearance = self.feet[ids, :, SOLE_HEIGHT].min(1) + np.minimum(RESTING_DEPTH_M, fully_stiff_depth)
        drop = drop_to_floor(clearance, grounded)
        self.qpos[ids, 2] -= drop
        self.feet[ids, :, 2:] -= drop[:, None, None]  # the ankle's height, and the sole's

    def step(self, wanted: np.ndarray, device_torque: np.ndarray, pelvis_force: np.ndarray) -> None:
        """Recruit the muscles for the wanted moments, and advance every body by one physics step."""
        pull_all(self.muscles.packed, self._coupling, (wanted, device_torque, pelvis_force), self.muscles.scratch)
        self._skeletons.step()
        deliver_all(self.muscles.packed, self._coupling)

    def loads(self) -> Loads:
        """Return the forces of the last step. The twin must have been made `measured`."""
        skeletons = self._skeletons
        assert isinstance(skeletons, MujocoSkeletons)
        acceleration = self._coupling.speed_change / self.muscles.timestep
        of_limits = limit_torque(skeletons.sensors["limit"], self._mid_range, self.qpos[:, ROOT_QPOS:])
        passive_torque = of_limits + skeletons.passive[:, ROOT_DOFS:] + self.tissue_torque
        # The body's own armature is no segment's inertia, so the moment that it takes counts as passive.
        body_armature = skeletons.rigid_armature[:, ROOT_DOFS:] - self._device_armature
        passive_torque -= body_armature * acceleration

        ground_force, ground_moment = skeletons.sensors.ground_wrench()
        tops = skeletons.slabs[..., TOP]
        nearest_top = np.abs(skeletons.sensors.contact_heights()[..., None] - tops[:, None]).argmin(-1)
        seat_force = np.zeros((len(tops), 3))
        if self._has_seat:
            seat_force = skeletons.sensors["whole_body"][:, :3] - ground_force.sum(1)
        ground_height, ankles = np.take_along_axis(tops, nearest_top, 1), self.feet[..., :3].copy()
        return Loads(ground_force, ground_moment, ground_height, seat_force, ankles, passive_torque, acceleration)

    def reactions(self) -> np.ndarray:
        """Return what passed through the joints of the legs in the last step."""
        return self._skeletons.reactions()

    def arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays that a checkpoint must hold, by their stored names. Writing to them restores the state."""
        return {"delivered": self.muscle_torque} | self._skeletons.arrays() | self.muscles.arrays()


def _compile_skeleton(body: Body, settings: WalkerConfig, measured: bool, ground: Ground) -> mujoco.MjModel:
    """Return a body's skeleton and its ground as a MuJoCo model, with the walker's settings and any sensors."""
    spec = mujoco.MjSpec.from_string(body.skeleton)
    add_ground(spec, ground)
    if measured or settings.engine == "mujoco":
        add_load_sensors(spec, body)
    if measured and ground.has_seat:
        add_contact_sensor(spec, "whole_body", "pelvis")
    model = spec.compile()
    model.opt.timestep = settings.timestep
    model.pair_solref[:, 0] *= settings.contact_softness  # the contacts' time constant
    if model.joint(0).name == "planar_root":
        model.dof_armature[OUT_OF_PLANE_DOFS] = LOCKED_ARMATURE
    return model
