"""The twin, which is the fast reduction of an anatomical model: a batch of skeletons moved by the muscle kernel."""

import mujoco
import numpy as np

from exo.body.body import Body
from exo.body.skeleton import LOCKED_ARMATURE
from exo.config import WalkerConfig
from exo.device.hardware import Hardware
from exo.sim.kernels.coupling import Coupling, deliver_all, pull_all
from exo.sim.muscles import Muscles
from exo.sim.physics import Loads, add_load_sensors, gravity_on
from exo.sim.skeletons import KernelSkeletons, MujocoSkeletons

RESTING_DEPTH_M = 0.01
"""How far a sole sinks under the body's weight, unless it is fully stiff before that."""
OUT_OF_PLANE = [1, 3, 5]


class Twin:
    """Whatever is measured runs on MuJoCo itself, whichever engine trained it."""

    def __init__(
        self, body: Body, count: int, settings: WalkerConfig, hardware: Hardware, threads: int, measured: bool
    ) -> None:
        model = self.model = _compile(body, settings, measured)
        self.body_mass = float(model.body_mass.sum())
        self.muscles = Muscles(body, count, settings.timestep, settings.volume_weight)
        self.muscle_torque, self._speed_change, self.device_damping = np.zeros((3, count, len(body.coordinates)))
        self._own_armature, self._mid_range = model.dof_armature[6:].copy(), model.jnt_range[1:].mean(1)
        self._worn_armature, self._stature = hardware.inertia, np.ones(count)
        model.dof_armature[6:] += hardware.inertia
        hardware.reshape(model)
        added = [hardware.masses.get(model.body(index).name, 0.0) for index in range(1, model.nbody)]
        self._added_share = added / model.body_mass[1:]
        on_mujoco = measured or settings.engine == "mujoco"
        own = self._skeletons = MujocoSkeletons(model, count, threads) if on_mujoco else KernelSkeletons(model, count)
        self.qpos, self.qvel, self.feet = own.qpos, own.qvel, own.feet
        results = self._speed_change, self.muscle_torque, np.zeros((count, len(body.tissues))), self.device_damping
        self._coupling = Coupling(own.qpos, own.qvel, own.applied, own.armature, own.rigid_armature, *results)
        self.packed: tuple | None = None
        if isinstance(own, KernelSkeletons):
            self.packed = self.muscles.packed, self._coupling, own.packed

    def configure(self, ids: np.ndarray, mass_scale: np.ndarray, slope: np.ndarray) -> None:
        self._skeletons.configure(ids, mass_scale[:, None] + self._added_share, gravity_on(slope))

    def resize(self, ids: np.ndarray, stature: np.ndarray, build: np.ndarray) -> None:
        self._stature[ids], own = stature, np.outer(build * stature**2, self._own_armature)
        self._skeletons.rigid_armature[ids, 6:] = own + self._worn_armature
        self._skeletons.resize(ids, stature, build * stature**1.5)

    def reset(self, ids: np.ndarray, qpos: np.ndarray, qvel: np.ndarray, grounded: np.ndarray) -> None:
        self.muscles.reset(ids)
        self.muscle_torque[ids] = self._skeletons.applied[ids] = 0
        self._skeletons.place(ids, qpos, qvel * (self.model.dof_armature < LOCKED_ARMATURE))
        above = self.feet[ids, :, 3].min(1) + np.minimum(
            RESTING_DEPTH_M, self.model.pair_solimp[0, 2] * self._stature[ids]
        )
        drop = np.where(grounded, above, np.minimum(above, 0))
        self.qpos[ids, 2] -= drop
        self.feet[ids, :, 2:] -= drop[:, None, None]

    def step(self, wanted: np.ndarray, device_torque: np.ndarray, pelvis_force: np.ndarray) -> None:
        pull_all(self.muscles.packed, self._coupling, (wanted, device_torque, pelvis_force))
        self._skeletons.step()
        deliver_all(self.muscles.packed, self._coupling)

    def loads(self) -> Loads:
        assert isinstance(self._skeletons, MujocoSkeletons)
        sensors = self._skeletons.sensors
        away_from_limit = np.sign(self._mid_range - self.qpos[:, 7:])
        passive = sensors["limit"] * away_from_limit + self._skeletons.passive[:, 6:]
        acceleration = self._speed_change / self.muscles.timestep
        passive -= (self._skeletons.rigid_armature[:, 6:] - self._worn_armature) * acceleration
        anatomy, torque = self.muscles.anatomy, self._coupling.tissue_torque
        np.add.at(passive.T, anatomy.tissue_joints[:, 0], torque.T)
        np.add.at(passive.T, anatomy.tissue_joints[:, 1], (torque * self.muscles.tissues[..., 4]).T)
        return Loads(*sensors.ground_wrench(), self.feet[..., :3].copy(), passive, acceleration)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"delivered": self.muscle_torque} | self._skeletons.arrays() | self.muscles.arrays()


def _compile(body: Body, settings: WalkerConfig, measured: bool) -> mujoco.MjModel:
    spec = mujoco.MjSpec.from_string(body.skeleton)
    if measured:
        add_load_sensors(spec, body, "foot")
    model = spec.compile()
    model.opt.timestep = settings.timestep
    model.pair_solref[:, 0] *= settings.contact_softness
    if model.joint(0).name == "planar_root":
        model.dof_armature[OUT_OF_PLANE] = LOCKED_ARMATURE
    return model
