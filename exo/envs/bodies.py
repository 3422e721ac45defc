"""The simulated copies of a task's body, one for each walker of a batch, with the device that they wear.

Every copy has the same anatomy. Each episode gives it a patient, who sets its strength, size, findings and slope.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from exo.agents import Arrays, nested, prefixed
from exo.body.patients import Patient
from exo.device import kernels
from exo.device.drive_loads import DriveLoads
from exo.device.hardware import fit_hardware
from exo.device.mechanism import Mechanism
from exo.device.sensors import DeviceSensors
from exo.envs.curriculum import Curriculum
from exo.envs.expectation import Expectation
from exo.envs.findings import FINDINGS, felt_findings
from exo.envs.kernels import FIRST_ANGLE
from exo.envs.task import Task
from exo.sim.joint_loads import LoadModel
from exo.sim.physics import GRAVITY, Backend

MAX_SUPPORT = 0.9
"""The greatest share of a walker's weight that the harness lifts."""

USUAL_SUSTAINED_NM = 10.0
"""Among variants, an action is `exo.action_scale` Nm in a motor that can keep up this torque."""
MOST_ACTION_GAIN = 2.5
"""It is no more than this many times that in a stronger one."""

MOST_SPRING_AT_START_NM = 40.0
"""No worn spring gives more than this as an episode starts, for a body of the usual size. A gait that was measured
without a brace could otherwise start with it bent far past what the wearer can do."""


class Bodies:
    """The physics of a batch, set up for its present patients.

    Arrays have a row for each walker, and are only ever changed in place, since other parts hold them too. `ids` is
    always an array of rows.

    Attributes:
        everyone: The `ids` of all the walkers.
        physics: The muscles and the skeletons.
        hardware: The masses and inertias that what is worn or carried adds to the skeleton.
        mechanism: The moving parts of the device and the orthosis.
        device: The device's motors, or None if there are none.
        drives: How hard those motors are working, or None if none has a real drive.
        sensors: The device's sensors. Only a device with motors has this attribute.
        nm_an_action: The torque of the exo agent's action of 1. Among variants it is (walker, motor), in proportion to
            what each motor can keep up, so that one action and one noise suit them all.
        device_command: (walker, motor): the commanded torques, in Nm. With no motors, it is one column of zeros.
        device_torque: (walker, coordinate): the torque of all that is worn, in Nm.
        expectation: What the wearers expect that torque to be.
        patients: The patient of each walker's episode.
        curriculum: How much easier than those patients' own the task is made for now.
        strength: (walker, muscle group): the share of its strength that each group has left.
        lent: (walker, muscle): the share of its healthy f0 that the curriculum lends each muscle.
        slowing: How many times longer than healthy ones the muscles take to activate, on average.
        tone: (walker, driven coordinate): what multiplies the servo's stiffness and damping.
        findings: (walker, finding): what the walker knows of its spasticity and contractures.
        push: (walker, 3): the push on the pelvis, in N.
        lift: (walker, 3): the harness's force on the pelvis, in N.
        support: (walker, 6): the force and the moment of a crutch or a handrail on it, in N and Nm.
    """

    def __init__(self, task: Task, count: int, backend: Backend, threads: int, measured: bool) -> None:
        """Make `count` copies. The last three arguments are those of `WalkingEnv`."""
        body = task.body
        timestep = task.walker.timestep
        worn = (task.device, task.orthosis)
        self.task = task
        self.everyone = np.arange(count)
        self.hardware = fit_hardware(body, filter(None, worn), task.load)
        if task.variants:
            of_variants = (fit_hardware(body, filter(None, (each, task.orthosis)), task.load) for each in task.variants)
            self.hardware = replace(self.hardware, variants=tuple(of_variants))
        self.physics = backend(body, count, task.walker, self.hardware, threads, measured, task.reference.ground)

        self.mechanism = Mechanism(body, count, worn, timestep, task.variants)
        self.device = self.mechanism.motors if task.motorised else None
        self.drives: DriveLoads | None = None
        if device := task.motorised:
            longest_delay = device.sensors.delay + task.population.longest_extra_delay + task.spare_delay_s
            self.sensors = DeviceSensors(body, count, device, task.agent.frame_ages, timestep, longest_delay)
            if device.has_drive:
                self.drives = DriveLoads(list(device.motors), task.variants or [device], count)
        self.nm_an_action: np.ndarray | float = task.agent.action_scale
        if self.drives and task.variants:
            self.nm_an_action *= np.minimum(self.drives.sustained_nm / USUAL_SUSTAINED_NM, MOST_ACTION_GAIN)
        self.device_command = self.device.command if self.device else np.zeros((count, 1))
        self.device_torque = np.zeros((count, len(body.coordinates)))
        expected_frames = len(self.mechanism.coordinates) if task.walker.expects_device else 0
        self.expectation = Expectation(count, len(body.coordinates), expected_frames, timestep)

        any_patient = task.population.draw((0,), 0)  # gives the arrays their shapes, until the first episodes begin
        self.patients = Patient.stack([any_patient] * count)
        self.curriculum = Curriculum()
        self.strength = np.ones((count, len(body.group_shares)))
        self.slowing = np.ones(count)
        self.lent = np.zeros((count, len(body.muscles)))
        self.tone = np.ones((count, len(body.driven)))
        self.findings = np.zeros((count, len(FINDINGS)))
        self.push = np.zeros((count, 3))
        self.lift = np.zeros((count, 3))
        self.support = np.zeros((count, 6))
        self._configure(self.everyone)

    @cached_property
    def load_model(self) -> LoadModel:
        """What finds the loads on their joints."""
        return LoadModel(self.task.body)

    def admit(self, ids: np.ndarray, patients: Patient) -> None:
        """Make these walkers these patients, who have a row for each of `ids`."""
        present = self.patients.arrays()
        admitted = patients.arrays()
        if all((present[name][ids] == values).all() for name, values in admitted.items()):
            return  # most tasks have one patient, and setting up the physics again is slow
        for name, values in admitted.items():
            present[name][ids] = values
        self._configure(ids)

    def reset(self, ids: np.ndarray, qpos: np.ndarray, qvel: np.ndarray, grounded: np.ndarray) -> None:
        """Start these walkers afresh from the reference's pose, which is adapted to each one's slope and joints.

        Args:
            ids: The walkers. The other arrays have a row for each of them.
            qpos: The pelvis's position and quaternion, then the joints' angles.
            qvel: The pelvis's velocity and spin, then the joints' speeds.
            grounded: Whether to move each up or down until it just stands on the floor.
        """
        self.device_torque[ids] = 0
        self.push[ids] = 0
        if self.task.reference.gaits and not self.task.reference.hills:
            qpos = self._upright_on_slope(qpos, np.radians(self.patients.slope_deg[ids]))
        self.physics.reset(ids, self._within_range(ids, qpos), qvel, grounded)
        self.mechanism.reset(ids)
        self.expectation.reset(ids)
        if self.drives:
            self.drives.reset(ids)

    def update_drives(self, seconds: float) -> None:
        """Bring the loads of any real drives up to date, so many seconds after the last time."""
        if self.drives:
            motors = self.mechanism.state[:, : self.device_command.shape[1]]
            self.drives.update(motors[..., kernels.MOTOR_TORQUE], motors[..., kernels.SPEED], seconds)

    def fit_motors(self, ids: np.ndarray, fitted: np.ndarray) -> None:
        """Switch off the motors that are 0 in `fitted` (id, motor), and the sensors that go with them. Mass stays."""
        if not self.task.variants:  # a variant's springs stay, and its own figures leave out the motors that it lacks
            self.mechanism.packed.fitted[ids, : fitted.shape[1]] = fitted
        self.sensors.follow_motors(ids, fitted)

    def masses(self) -> np.ndarray:
        """Return each walker's mass in kg, without what it wears or carries."""
        return self.physics.body_mass * self.patients.mass_scale

    def follow(self, curriculum: Curriculum) -> None:
        """Make every walker's impairments as much easier as this curriculum says, from now on."""
        self.curriculum = curriculum
        self.expectation.packed.foresight[...] = curriculum.foresight
        self.mechanism.close_locks(curriculum.locks)
        self.physics.muscles.ease(curriculum.findings)
        self._set_strength(self.everyone)

    def set_f0(self, f0: np.ndarray) -> None:
        """Give every walker this share of each muscle's force, in mid-stride. It lasts until its next episode."""
        self.patients.f0[:] = f0
        self._set_strength(self.everyone)

    def set_slope(self, degrees: np.ndarray) -> None:
        """Put every walker on this uphill slope, in mid-stride. It lasts until its next episode."""
        self.patients.slope_deg[:] = degrees
        self._configure(self.everyone)

    def arrays(self) -> Arrays:
        """Return the live arrays that a checkpoint stores, under their stored names."""
        device = self.mechanism.arrays()
        if self.device:
            device = device | prefixed("sensors", self.sensors.line.arrays())
        parts = {"patients": self.patients.arrays(), "physics": self.physics.arrays(), "device": device}
        parts["expectation"] = self.expectation.arrays()
        if self.drives and self.task.charges_drives:
            parts["drives"] = self.drives.arrays()
        return {"shove": self.push, "device_torque": self.device_torque} | nested(parts)

    def _upright_on_slope(self, qpos: np.ndarray, slope: np.ndarray) -> np.ndarray:
        """Return level poses leant forward at the ankles by the slope, in radians.

        The simulated floor stays level and gravity tilts, so that is what standing upright on a slope looks like.
        """
        # This is the quaternion (cos, 0, sin, 0) of the lean, times the pelvis's own.
        cos, sin = np.cos(slope / 2), np.sin(slope / 2)
        w, x, y, z = qpos[:, 3:FIRST_ANGLE].T
        orientation = np.array([cos * w - sin * y, cos * x + sin * z, cos * y + sin * w, cos * z - sin * x]).T
        orientation /= np.linalg.norm(orientation, axis=1, keepdims=True)  # it was interpolated between two frames
        is_ankle = [name.startswith("ankle_angle") for name in self.task.body.coordinate_names]
        angles = qpos[:, FIRST_ANGLE:] + np.outer(slope, is_ankle)
        return np.hstack([qpos[:, :3], orientation, angles])

    def _within_range(self, ids: np.ndarray, qpos: np.ndarray) -> np.ndarray:
        """Return the poses with each joint moved back, so that no spring kicks and nothing is past a stop."""
        qpos = qpos.copy()
        most_nm = MOST_SPRING_AT_START_NM * self.task.body.size.moment
        qpos[:, FIRST_ANGLE:] = self.mechanism.eased(ids, qpos[:, FIRST_ANGLE:], most_nm)
        muscles = self.physics.muscles
        for index, tissue in enumerate(self.task.body.tissues):
            if not tissue.impairment:
                continue
            joint, coupled_joint = FIRST_ANGLE + muscles.anatomy.tissue_joints[index]
            _, rate, _, end, ratio = muscles.tissues[ids, index].T
            past_end = qpos[:, joint] + ratio * qpos[:, coupled_joint] - end
            is_stretched = past_end * rate > 0  # the rate's sign says which way the tissue tightens
            qpos[:, joint] -= past_end * is_stretched
        return qpos

    def _configure(self, ids: np.ndarray) -> None:
        """Set up the physics and the sensors of these walkers for their patients."""
        patients = self.patients
        muscles = self.physics.muscles
        if self.task.sizes_vary:
            self.physics.resize(ids, patients.length_scale[ids], patients.force_scale[ids])
        muscles.fit(ids, patients)
        if self.task.walker.knows_exam:
            self.findings[ids] = felt_findings(self.task.body, muscles.tissues[ids], muscles.reflexes[ids])
        self.physics.configure(ids, patients.mass_scale[ids], np.radians(patients.slope_deg[ids]))
        self._set_strength(ids)
        self.slowing[ids] = patients.activation_time[ids].mean(1)
        if device := self.task.motorised:
            self.sensors.delay[ids] = device.sensors.delay + patients.extra_delay_s[ids]
            self.sensors.noise[ids] = device.sensors.noise + patients.extra_noise_deg[ids]

    def _set_strength(self, ids: np.ndarray) -> None:
        """Set these walkers' muscles, tone and harness from their patients, as eased by the curriculum."""
        body = self.task.body
        patients = self.patients
        curriculum = self.curriculum
        severity = 1 - curriculum.reserve

        self.lent[ids] = curriculum.reserve * np.maximum(1 - patients.f0[ids], 0)
        f0 = (patients.f0[ids] + self.lent[ids]) * curriculum.strength
        activation_time = 1 - severity + severity * patients.activation_time[ids]
        self.physics.muscles.configure(ids, f0, activation_time, severity * patients.shortening[ids])

        self.strength[ids] = 1 - np.einsum("bm,gm->bg", 1 - f0, body.group_shares)
        self.tone[ids] = curriculum.tone
        if body.servo_weakens:
            self.tone[ids] *= np.minimum(1 - np.einsum("bm,jm->bj", 1 - f0, body.coordinate_shares[body.driven]), 1)

        support = min(self.task.walker.support + curriculum.support, MAX_SUPPORT)
        self.lift[ids, 2] = support * GRAVITY * self.physics.body_mass * patients.mass_scale[ids]
