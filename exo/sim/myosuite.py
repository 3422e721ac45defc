"""The check on the twin: MyoSuite's full MyoLeg, with its wrapping tendons, its own muscles, knees and feet.

It is `myolegs` of myo-sim 0.2.3, less its pedestal. No policy commands its subtalar and toe joints, so recruitment also
asks the muscles to hold the first at 0°, with 250 Nm/rad, and to lift the toes by 23°, with 10 Nm/rad. A foot in the
air gets 7% of that, or it would shake. The work counts as effort. Metabolic power is estimated from the twin's paths.
"""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from exo.body.body import SIDES, Body, sideless
from exo.body.myoleg import TO_FORWARD_LEFT_UP
from exo.config import WalkerConfig
from exo.device.hardware import Hardware
from exo.errors import ExoError
from exo.sim.kernels import layout
from exo.sim.muscles import Muscles
from exo.sim.myoleg_model import FOOT_JOINTS, Linkage, compile_myoleg, recruiting_body
from exo.sim.physics import Loads, gravity_on
from exo.sim.skeletons import MujocoBatch

SEGMENTS = {"pelvis": "pelvis", "thigh": "femur", "shank": "tibia", "foot": "calcn"}
"""Which of MyoLeg's bodies carries what a device adds to each segment."""
FOOT_SERVOS = {"subtalar_angle": (250, 3, 0), "mtp_angle": (10, 0, -0.4)}
"""Stiffness in Nm/rad, damping in Nm s/rad and the angle to hold. Toes are lifted, as the twin has none to trip on."""
UNLOADED_GAIN, LOADED_N = 0.07, 300.0
"""The share of those gains that a foot in the air keeps: muscles are too slow to hold it any more stiffly."""
TURN = Rotation.from_matrix(TO_FORWARD_LEFT_UP)


class MyoSuite:
    """Only excitations cross from the twin: it recruits, and MuJoCo's muscles make the forces.

    No policy commands the subtalar and toe joints. They are free, and muscles are recruited to steady them.
    """

    packed: tuple | None = None

    def __init__(
        self, body: Body, count: int, settings: WalkerConfig, hardware: Hardware, threads: int, measured: bool
    ) -> None:
        if hardware.points:
            raise ExoError("MyoLeg spreads a device's mass over each segment. Evaluate one with no [place] on it.")
        model = self.model = compile_myoleg(body)
        self._linkage, self.body_mass = Linkage(model, body.coordinate_names), float(model.body_mass.sum())
        self._substeps = math.ceil(settings.timestep / model.opt.timestep)
        model.opt.timestep = settings.timestep / self._substeps
        model.dof_armature[self._linkage.dofs] += hardware.inertia
        self._added_mass = np.zeros(model.nbody)
        for segment, mass in hardware.masses.items():
            part, *side = segment.partition("_")
            self._added_mass[model.body("".join([SEGMENTS[part], *side])).id] = mass
        recruiting = recruiting_body(body, model)
        self.muscles = Muscles(recruiting, count, settings.timestep, settings.volume_weight)
        self._with_feet = Linkage(model, recruiting.coordinate_names)
        self._foot_gains = np.array([FOOT_SERVOS[sideless(name)] for name in FOOT_JOINTS]).T

        joints = len(body.coordinates)
        self.qpos, self.qvel = np.zeros((count, 7 + joints)), np.zeros((count, 6 + joints))
        self.muscle_torque, self._passive_torque, self._acceleration = np.zeros((3, count, joints))
        self.device_damping = np.zeros((count, joints))
        self._wrench, self.feet = np.zeros((2, count, 2, 3)), np.zeros((count, 2, 4))
        self._full = MujocoBatch(model, count, threads)
        self._excitation, self._activation = map(self._full.batch.bind, ("ctrl", "act"))
        self._force, self._moments = map(self._full.batch.bind, ("actuator_force", "qfrc_actuator"))
        self._ankles = [model.body(f"talus_{side}").id for side in SIDES]

    def configure(self, ids: np.ndarray, mass_scale: np.ndarray, slope: np.ndarray) -> None:
        added_share = self._added_mass / np.maximum(self.model.body_mass, 1e-9)
        self._full.configure(ids, mass_scale[:, None] + added_share[1:], gravity_on(slope))

    def resize(self, ids: np.ndarray, stature: np.ndarray, build: np.ndarray) -> None:
        raise ExoError("MyoLeg has one size, and these patients have their own.")

    def reset(self, ids: np.ndarray, qpos: np.ndarray, qvel: np.ndarray, grounded: np.ndarray) -> None:
        self.muscles.reset(ids)
        self.muscle_torque[ids] = self._wrench[:, ids] = self._full.applied[ids] = self._excitation[ids] = 0
        full_qpos, full_qvel = self._linkage.expand(qpos[:, 7:], qvel[:, 6:])
        full_qpos[:, self._with_feet.places[-len(FOOT_JOINTS) :]] = self._foot_gains[2]
        full_qpos[:, :3], full_qvel[:, :3] = qpos[:, :3], qvel[:, :3]
        full_qpos[:, 3:7] = (Rotation.from_quat(qpos[:, 3:7], scalar_first=True) * TURN).as_quat(scalar_first=True)
        full_qvel[:, 3:6] = qvel[:, 3:6] @ TO_FORWARD_LEFT_UP
        self._full.place(ids, full_qpos, full_qvel)
        above = self._clearances()[ids].min(1)
        self._full.qpos[ids, 2] -= np.where(grounded, above, np.minimum(above, 0))
        self._full.batch.forward(ids)
        self._read_state()

    def step(self, wanted: np.ndarray, device_torque: np.ndarray, pelvis_force: np.ndarray) -> None:
        muscles, full, linkage, angles = self.muscles, self._full, self._linkage, self.qpos[:, 7:]
        self._recruit(wanted)
        self._copy_impairments()
        self._excitation[:] = muscles.read(layout.EXCITATION)
        full.applied[:, :3], full.applied[:, linkage.dofs] = pelvis_force, device_torque
        implicit = self.model.dof_armature[linkage.dofs] + muscles.timestep * self.device_damping
        full.batch.expand("dof_armature")[:, linkage.dofs] = implicit
        forces = []
        for _ in range(self._substeps):
            full.batch.step()
            now = self._moments, full.passive, full.sensors["limit"], full.sensors.ground_wrench()
            forces.append([np.array(values) for values in now])
        active, passive, limits, self._wrench[:] = (np.mean(values, 0) for values in zip(*forces, strict=True))
        self.muscle_torque[:] = linkage.moments(angles, active)
        away_from_limit = np.sign(muscles.anatomy.centre[: angles.shape[1]] - angles)
        self._passive_torque = linkage.moments(angles, passive) + limits * away_from_limit
        muscles.write(layout.ACTIVATION, np.arange(muscles.count), self._activation.clip(0, 1))
        muscles.write(layout.FORCE, np.arange(muscles.count), -self._force)
        speeds = self.qvel[:, 6:].copy()
        self._read_state()
        self._acceleration = (self.qvel[:, 6:] - speeds) / muscles.timestep

    def loads(self) -> Loads:
        force, moment = self._wrench.copy()
        return Loads(force, moment, self.feet[..., :3].copy(), self._passive_torque, self._acceleration)

    def arrays(self) -> dict[str, np.ndarray]:
        raise NotImplementedError("MyoLeg only evaluates, so it is never checkpointed")

    def _recruit(self, wanted: np.ndarray) -> None:
        angles, speeds = self._full.qpos[:, self._with_feet.places], self._full.qvel[:, self._with_feet.dofs]
        (stiffness, damping, held), feet = self._foot_gains, slice(wanted.shape[1], None)
        gain = np.clip(self._wrench[0, ..., 2] / LOADED_N, UNLOADED_GAIN, 1).repeat(len(FOOT_SERVOS), 1)
        steadying = gain * (stiffness * (held - angles[:, feet]) - damping * speeds[:, feet])
        self.muscles.measure(angles, speeds)
        self.muscles.recruit(np.hstack([wanted, steadying]))

    def _copy_impairments(self) -> None:
        """An environment sets them on `muscles`, at any time."""
        muscles, expand = self.muscles, self._full.batch.expand
        expand("actuator_gainprm")[..., 2] = expand("actuator_biasprm")[..., 2] = muscles.read(layout.STRENGTH)
        expand("actuator_lengthrange")[:] = self.model.actuator_lengthrange - muscles.read(layout.SHORTENING)[..., None]
        for column, field in enumerate((layout.RISE, layout.DECAY)):
            expand("actuator_dynprm")[..., column] = -muscles.timestep / np.log1p(-muscles.read(field))

    def _clearances(self) -> np.ndarray:
        return self._full.sensors["height"].reshape(len(self.qpos), 2, -1).min(2)

    def _read_state(self) -> None:
        self.feet[..., :3], self.feet[..., 3] = self._full.places[:, self._ankles], self._clearances()
        qpos, qvel = self._full.qpos, self._full.qvel
        orientation = (Rotation.from_quat(qpos[:, 3:7], scalar_first=True) * TURN.inv()).as_quat(scalar_first=True)
        self.qpos[:] = np.hstack([qpos[:, :3], orientation, qpos[:, self._linkage.places]])
        self.qvel[:] = np.hstack([qvel[:, :3], qvel[:, 3:6] @ TO_FORWARD_LEFT_UP.T, qvel[:, self._linkage.dofs]])
