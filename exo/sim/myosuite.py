"""A physics back end that runs MyoSuite's full MyoLeg, with its wrapping tendons and its own muscles, knees and feet.

Policies train on the twin, which is our fast reduction of MyoLeg. Running them here checks that they do not depend on
that reduction. The model is `myolegs` of myo-sim 0.2.3, less its pedestal.

No policy commands its subtalar and toe joints, so recruitment also asks the muscles to hold the first at 0°, with
250 Nm/rad, and to lift the toes by 23°, with 10 Nm/rad. A foot in the air gets 7% of that, or it would shake. The work
counts as effort. Metabolic power is estimated from the twin's paths.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from exo.body.body import SIDES, Body, sideless
from exo.body.myoleg import TO_FORWARD_LEFT_UP
from exo.config import WalkerConfig
from exo.device.hardware import Hardware
from exo.errors import ExoError
from exo.motion.ground import LEVEL, Ground
from exo.sim.kernels import layout
from exo.sim.kernels.columns import FOOT_COLUMNS, ROOT_DOFS, ROOT_QPOS, SOLE_HEIGHT
from exo.sim.load_sensors import limit_torque
from exo.sim.muscles import Muscles
from exo.sim.myoleg_model import FOOT_JOINTS, Linkage, compile_myoleg, recruiting_body
from exo.sim.physics import Loads, drop_to_floor, gravity_on
from exo.sim.skeletons import MujocoBatch


class FootServo(NamedTuple):
    """The spring and damper whose moment the muscles are asked to make, to steady one joint of a foot."""

    stiffness: float
    """In Nm/rad."""
    damping: float
    """In Nm s/rad."""
    angle: float
    """The angle to hold, in rad."""


FOOT_SERVOS = {
    "subtalar_angle": FootServo(stiffness=250, damping=3, angle=0),
    "mtp_angle": FootServo(stiffness=10, damping=0, angle=-0.4),
}
"""The servo of each joint of a foot. The toes are held lifted, because the twin has none to trip on."""
LOADED_N = 300.0
"""The vertical force from which a foot's servos act in full. Below it, they weaken in proportion."""
UNLOADED_GAIN = 0.07
"""The share of its servos that a foot in the air keeps. Muscles are too slow to hold it any more stiffly."""
SEGMENTS = {"pelvis": "pelvis", "thigh": "femur", "shank": "tibia", "foot": "calcn"}
"""For each of the twin's segments, the one of MyoLeg's that carries what a device adds to it."""
PELVIS_ROTATION = Rotation.from_matrix(TO_FORWARD_LEFT_UP)
"""Turns a vector in the axes of MyoLeg's pelvis into those of the twin's, which are forward, left and up."""
MUSCLE_FORCE_PARAMETER = 2
"""The entry of a MuJoCo muscle's `gainprm` and `biasprm` that holds its maximum isometric force."""


class MyoSuite:
    """A batch of full MyoLegs, seen through the joints of their twin.

    The twin's muscles only choose the excitations. MuJoCo's muscles then make the forces. `exo.sim.physics.Physics`
    describes the arrays and the methods' arguments.

    Args:
        body: The twin of MyoLeg whose joints and muscles the caller sees.
        count: How many bodies there are.
        settings: The walker's settings, which give the timestep and the weights of recruitment.
        hardware: The mass and inertia of what is worn or carried.
        threads: How many threads MuJoCo may use.
        measured: Ignored, since the loads are always measured.
        ground: It must be the floor alone.

    Raises:
        ExoError: If `body` is no twin of MyoLeg, or if the hardware has a mass at a particular place on a segment.
    """

    packed: tuple | None = None
    """Always None, since no compiled code can step MyoLeg."""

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
        if len(ground.slabs) > 1:
            raise ExoError("MyoLeg walks on a level floor only. Evaluate stairs or a chair with --simulator twin.")
        if hardware.points:
            raise ExoError("MyoLeg spreads a device's mass over each segment. Evaluate one with no [place] on it.")
        model = compile_myoleg(body)
        self.model = model
        """MyoLeg in MuJoCo. It has the hardware's inertia, but gets its mass only in `configure`."""
        self.body_mass = float(model.body_mass.sum())
        self._linkage = Linkage(model, body.coordinate_names)
        # MyoLeg needs a shorter step than the twin, so each physics step is cut into equal substeps.
        self._substeps = math.ceil(settings.timestep / model.opt.timestep)
        model.opt.timestep = settings.timestep / self._substeps
        model.dof_armature[self._linkage.dofs] += hardware.inertia
        self._added_mass = np.zeros(model.nbody)
        for segment, mass in hardware.masses.items():
            part, underscore, side = segment.partition("_")
            self._added_mass[model.body(SEGMENTS[part] + underscore + side).id] = mass

        body_with_feet = recruiting_body(body, model)
        self.muscles = Muscles(body_with_feet, count, settings.timestep, settings.volume_weight)
        self._linkage_with_feet = Linkage(model, body_with_feet.coordinate_names)
        servos = [FOOT_SERVOS[sideless(name)] for name in FOOT_JOINTS]
        self._foot_stiffness, self._foot_damping, self._foot_angles = np.array(servos).T

        joint_count = len(body.coordinates)
        self.qpos = np.zeros((count, ROOT_QPOS + joint_count))
        self.qvel = np.zeros((count, ROOT_DOFS + joint_count))
        self.feet = np.zeros((count, 2, FOOT_COLUMNS))
        self.muscle_torque = np.zeros((count, joint_count))
        self.tissue_torque = np.zeros((count, joint_count))  # MyoLeg has none
        self.device_damping = np.zeros((count, joint_count))
        self._passive_torque = np.zeros((count, joint_count))
        self._acceleration = np.zeros((count, joint_count))
        self._ground_force = np.zeros((count, 2, 3))
        self._ground_moment = np.zeros((count, 2, 3))

        self._myolegs = MujocoBatch(model, count, threads)
        self._excitation = self._myolegs.batch.bind("ctrl")
        self._activation = self._myolegs.batch.bind("act")
        self._actuator_force = self._myolegs.batch.bind("actuator_force")
        self._muscle_dof_forces = self._myolegs.batch.bind("qfrc_actuator")
        self._ankle_segments = [model.body(f"talus_{side}").id for side in SIDES]

    def configure(self, ids: np.ndarray, mass_scale: np.ndarray, slope: np.ndarray) -> None:
        """Scale these bodies' own masses, add the hardware's, and tilt gravity as an uphill slope in rad would."""
        added_share = self._added_mass / np.maximum(self.model.body_mass, 1e-9)  # some segments have no mass
        self._myolegs.configure(ids, mass_scale[:, None] + added_share[1:], gravity_on(slope))

    def lay_ground(self, ids: np.ndarray, slabs: np.ndarray) -> None:
        """Do nothing, since the floor is the only slab, and never moves."""

    def resize(self, ids: np.ndarray, stature: np.ndarray, build: np.ndarray) -> None:
        """Raise an `ExoError`, since MyoLeg cannot be resized."""
        raise ExoError("MyoLeg has one size, and these patients have their own.")

    def reset(self, ids: np.ndarray, qpos: np.ndarray, qvel: np.ndarray, grounded: np.ndarray) -> None:
        """Start these bodies afresh in this state. A grounded one is moved up or down until it touches the floor."""
        myolegs = self._myolegs
        self.muscles.reset(ids)
        for array in (self.muscle_torque, self._ground_force, self._ground_moment, myolegs.applied, self._excitation):
            array[ids] = 0

        full_qpos, full_qvel = self._linkage.expand(qpos[:, ROOT_QPOS:], qvel[:, ROOT_DOFS:])
        foot_columns = self._linkage_with_feet.qpos_columns[-len(FOOT_JOINTS) :]
        full_qpos[:, foot_columns] = self._foot_angles
        orientation = Rotation.from_quat(qpos[:, 3:7], scalar_first=True) * PELVIS_ROTATION
        full_qpos[:, :3] = qpos[:, :3]
        full_qpos[:, 3:7] = orientation.as_quat(scalar_first=True)
        full_qvel[:, :3] = qvel[:, :3]
        full_qvel[:, 3:6] = qvel[:, 3:6] @ TO_FORWARD_LEFT_UP
        myolegs.place(ids, full_qpos, full_qvel)

        myolegs.qpos[ids, 2] -= drop_to_floor(self._sole_heights()[ids].min(1), grounded)
        myolegs.batch.forward(ids)
        self._read_state()

    def step(self, wanted: np.ndarray, device_torque: np.ndarray, pelvis_force: np.ndarray) -> None:
        """Recruit the muscles for the wanted moments, and advance every body by one physics step."""
        muscles = self.muscles
        myolegs = self._myolegs
        dofs = self._linkage.dofs
        self._recruit(wanted)
        self._copy_impairments()
        self._excitation[:] = muscles.read(layout.EXCITATION)
        myolegs.applied[:, : pelvis_force.shape[1]] = pelvis_force
        myolegs.applied[:, dofs] = device_torque
        # Damping that is taken implicitly acts as added inertia, as `exo.sim.kernels.coupling` explains.
        armature = self.model.dof_armature[dofs] + muscles.timestep * self.device_damping
        myolegs.batch.expand("dof_armature")[:, dofs] = armature

        self._run_substeps()

        # Whatever reads the muscles, such as the energy models, must see what MuJoCo's did.
        all_ids = np.arange(muscles.count)
        muscles.write(layout.ACTIVATION, all_ids, self._activation.clip(0, 1))
        muscles.write(layout.FORCE, all_ids, -self._actuator_force)  # in MuJoCo, a pull is negative
        speeds_before = self.qvel[:, ROOT_DOFS:].copy()
        self._read_state()
        self._acceleration = (self.qvel[:, ROOT_DOFS:] - speeds_before) / muscles.timestep

    def loads(self) -> Loads:
        """Return the forces of the last step, averaged over its substeps."""
        return Loads(
            ground_force=self._ground_force.copy(),
            ground_moment=self._ground_moment.copy(),
            ground_height=np.zeros(self.feet.shape[:2]),
            seat_force=np.zeros((len(self.feet), 3)),
            ankles=self.feet[..., :3].copy(),
            passive_torque=self._passive_torque,
            acceleration=self._acceleration,
        )

    def reactions(self) -> np.ndarray:
        """Return what passed through the joints of the legs in the last substep."""
        return self._myolegs.sensors.reactions()

    def arrays(self) -> dict[str, np.ndarray]:
        """Raise `NotImplementedError`, since this back end never trains."""
        raise NotImplementedError("MyoLeg only evaluates, so it is never checkpointed")

    def _recruit(self, wanted: np.ndarray) -> None:
        """Choose excitations for the wanted moments, and for those that steady the joints of the feet."""
        angles = self._myolegs.qpos[:, self._linkage_with_feet.qpos_columns]
        speeds = self._myolegs.qvel[:, self._linkage_with_feet.dofs]
        foot_joints = slice(wanted.shape[1], None)
        gain_by_side = np.clip(self._ground_force[..., 2] / LOADED_N, UNLOADED_GAIN, 1)
        gain = gain_by_side.repeat(len(FOOT_SERVOS), axis=1)
        spring = self._foot_stiffness * (self._foot_angles - angles[:, foot_joints])
        steadying = gain * (spring - self._foot_damping * speeds[:, foot_joints])
        self.muscles.measure(angles, speeds)
        self.muscles.recruit(np.hstack([wanted, steadying]))

    def _copy_impairments(self) -> None:
        """Give MuJoCo's muscles the impairments of `muscles`, which an environment may change at any time."""
        muscles = self.muscles
        expand = self._myolegs.batch.expand
        strength = muscles.read(layout.STRENGTH)
        expand("actuator_gainprm")[..., MUSCLE_FORCE_PARAMETER] = strength
        expand("actuator_biasprm")[..., MUSCLE_FORCE_PARAMETER] = strength
        expand("actuator_lengthrange")[:] = self.model.actuator_lengthrange - muscles.read(layout.SHORTENING)[..., None]
        for column, field in enumerate((layout.RISE, layout.DECAY)):
            time_constant = -muscles.timestep / np.log1p(-muscles.read(field))
            expand("actuator_dynprm")[..., column] = time_constant

    def _run_substeps(self) -> None:
        """Advance MyoLeg by a physics step, and keep the mean of each force over the substeps."""
        myolegs = self._myolegs
        substeps = []
        for _ in range(self._substeps):
            myolegs.batch.step()
            ground_force, ground_moment = myolegs.sensors.ground_wrench()
            forces = self._muscle_dof_forces, myolegs.passive, myolegs.sensors["limit"], ground_force, ground_moment
            substeps.append([force.copy() for force in forces])
        means = [np.mean(values, axis=0) for values in zip(*substeps, strict=True)]
        muscle_forces, passive_forces, limit_sizes, ground_force, ground_moment = means

        self._ground_force[:] = ground_force
        self._ground_moment[:] = ground_moment
        angles = self.qpos[:, ROOT_QPOS:]  # still those from before the step
        self.muscle_torque[:] = self._linkage.moments(angles, muscle_forces)
        mid_range = self.muscles.anatomy.range_centre[: angles.shape[1]]
        of_limits = limit_torque(limit_sizes, mid_range, angles)
        self._passive_torque = self._linkage.moments(angles, passive_forces) + of_limits

    def _sole_heights(self) -> np.ndarray:
        """Return the height of each foot's lowest point: (body, side), in m."""
        return self._myolegs.sensors["height"].reshape(len(self.qpos), 2, -1).min(2)

    def _read_state(self) -> None:
        """Set `feet`, `qpos` and `qvel` from MyoLeg's state."""
        self.feet[..., :3] = self._myolegs.segment_positions[:, self._ankle_segments]
        self.feet[..., SOLE_HEIGHT] = self._sole_heights()
        qpos = self._myolegs.qpos
        qvel = self._myolegs.qvel
        orientation = Rotation.from_quat(qpos[:, 3:7], scalar_first=True) * PELVIS_ROTATION.inv()
        quaternion = orientation.as_quat(scalar_first=True)
        spin = qvel[:, 3:6] @ TO_FORWARD_LEFT_UP.T
        self.qpos[:] = np.hstack([qpos[:, :3], quaternion, qpos[:, self._linkage.qpos_columns]])
        self.qvel[:] = np.hstack([qvel[:, :3], spin, qvel[:, self._linkage.dofs]])
