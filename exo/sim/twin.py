"""The twin, which is the fast reduction of an anatomical model: a batch of skeletons moved by the muscle kernel."""

import mujoco
import numpy as np

from exo.body.body import Body
from exo.body.skeleton import LOCKED_ARMATURE
from exo.config import WalkerConfig
from exo.device.hardware import Hardware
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
        self.muscles = Muscles(body, count, settings.timestep, settings.volume_weight, threads)
        self.muscle_torque, self._speed_change = np.zeros((2, count, len(body.coordinates)))
        self._own_armature = model.dof_armature[6:].copy()
        model.dof_armature[6:] += hardware.inertia
        added = [hardware.masses.get(model.body(index).name, 0.0) for index in range(1, model.nbody)]
        self._added_share = added / model.body_mass[1:]
        engine = MujocoSkeletons if measured or settings.engine == "mujoco" else KernelSkeletons
        self._skeletons = engine(model, count, threads)
        self.qpos, self.qvel = self._skeletons.qpos, self._skeletons.qvel

    def configure(self, ids: np.ndarray, mass_scale: np.ndarray, slope: np.ndarray) -> None:
        self._skeletons.configure(ids, mass_scale[:, None] + self._added_share, gravity_on(slope))

    def reset(self, ids: np.ndarray, qpos: np.ndarray, qvel: np.ndarray, grounded: np.ndarray) -> None:
        self.muscles.reset(ids)
        self.muscle_torque[ids] = self._skeletons.applied[ids] = 0
        self._skeletons.place(ids, qpos, qvel * (self.model.dof_armature < LOCKED_ARMATURE))
        above = self.clearances()[ids].min(1) + min(RESTING_DEPTH_M, self.model.pair_solimp[0, 2])
        drop = np.where(grounded, above, np.minimum(above, 0))
        self.qpos[ids, 2] -= drop
        self._skeletons.feet[ids, :, 2:] -= drop[:, None, None]

    def step(self, wanted: np.ndarray, device_torque: np.ndarray, pelvis_force: np.ndarray) -> None:
        skeletons, muscles, speeds = self._skeletons, self.muscles, self.qvel[:, 6:].copy()
        muscles.drive(self.qpos[:, 7:], speeds, wanted)
        skeletons.applied[:, :3] = pelvis_force
        skeletons.applied[:, 6:] = muscles.torque + device_torque
        # Force-velocity damping, taken implicitly, is added inertia. As armature, the contact solver sees it too.
        skeletons.armature[:, 6:] = self.model.dof_armature[6:] + muscles.timestep * muscles.damping
        skeletons.step()
        np.subtract(self.qvel[:, 6:], speeds, out=self._speed_change)
        np.subtract(muscles.torque, muscles.damping * self._speed_change, out=self.muscle_torque)

    def ankles(self) -> np.ndarray:
        return self._skeletons.feet[..., :3].copy()

    def clearances(self) -> np.ndarray:
        return self._skeletons.feet[..., 3]

    def loads(self) -> Loads:
        assert isinstance(self._skeletons, MujocoSkeletons)
        sensors = self._skeletons.sensors
        away_from_limit = np.sign(self.model.jnt_range[1:].mean(1) - self.qpos[:, 7:])
        passive = sensors["limit"] * away_from_limit + self._skeletons.passive[:, 6:]
        acceleration = self._speed_change / self.muscles.timestep
        passive -= self._own_armature * acceleration
        return Loads(*sensors.ground_wrench(), self.ankles(), passive, acceleration)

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
