"""A batch of patients with the device that they wear."""

import numpy as np
from scipy.spatial.transform import Rotation

from exo.agents import Arrays, nested, prefixed
from exo.body.patients import Patient
from exo.device.hardware import fit_hardware
from exo.device.mechanism import Mechanism
from exo.device.sensors import DeviceSensors
from exo.envs.curriculum import Curriculum
from exo.envs.findings import FINDINGS, felt_findings
from exo.envs.task import Task
from exo.sim.physics import GRAVITY, Backend


class Bodies:
    def __init__(self, task: Task, count: int, backend: Backend, threads: int, measured: bool) -> None:
        body, timestep = task.body, task.walker.timestep
        self.task, self.everyone, worn = task, np.arange(count), (task.device, task.orthosis)
        self.hardware = fit_hardware(body, filter(None, worn), task.load)
        self.physics = backend(body, count, task.walker, self.hardware, threads, measured)
        self.mechanism = Mechanism(body, count, worn, timestep)
        self.device = self.mechanism.motors if task.motorised else None
        """The motors, if there are any. Only then are there `sensors`."""
        if device := task.motorised:
            longest = device.sensors.delay + task.population.longest_extra_delay
            self.sensors = DeviceSensors(body, count, device, task.agent.frame_ages, timestep, longest)
        self.device_command = self.device.command if self.device else np.zeros((count, 1))
        self.device_torque = np.zeros((count, len(body.coordinates)))
        self.patients, self.curriculum = Patient.stack([task.population.draw((0,), 0)] * count), Curriculum()
        self.strength = np.ones((count, len(body.group_shares)))
        """What each muscle group has left."""
        self.slowing, self.tone = np.ones(count), np.ones((count, len(body.coordinates)))
        self.findings = np.zeros((count, len(FINDINGS)))
        self.push, self.lift = np.zeros((2, count, 3))
        self._configure(self.everyone)

    def admit(self, ids: np.ndarray, patients: Patient) -> None:
        present = self.patients.arrays()
        if any((present[name][ids] != values).any() for name, values in patients.arrays().items()):
            for name, values in patients.arrays().items():
                present[name][ids] = values
            self._configure(ids)

    def reset(self, ids: np.ndarray, qpos: np.ndarray, qvel: np.ndarray, grounded: np.ndarray) -> None:
        self.device_torque[ids] = self.push[ids] = 0
        if self.task.reference.gaits:
            qpos = self._upright_on_slope(qpos, np.radians(self.patients.slope[ids]))
        self.physics.reset(ids, self._within_range(ids, qpos), qvel, grounded)
        self.mechanism.reset(ids)

    def fit_motors(self, ids: np.ndarray, fitted: np.ndarray) -> None:
        """Leave out those that are not `fitted`, with the sensors that would go with them. Their mass stays."""
        self.mechanism.packed.fitted[ids, : fitted.shape[1]] = fitted
        self.sensors.follow_motors(ids, fitted)

    def masses(self) -> np.ndarray:
        """In kg, without what they wear."""
        return self.physics.body_mass * self.patients.mass

    def follow(self, curriculum: Curriculum) -> None:
        self.curriculum = curriculum
        self.physics.muscles.ease(curriculum.findings)
        self._set_strength(self.everyone)

    def set_f0(self, f0: np.ndarray) -> None:
        """Change every body's strength in mid-stride. It lasts until each one's next reset."""
        self.patients.f0[:] = f0
        self._set_strength(self.everyone)

    def set_slope(self, degrees: np.ndarray) -> None:
        """As `set_f0`."""
        self.patients.slope[:] = degrees
        self._configure(self.everyone)

    def arrays(self) -> Arrays:
        device = self.mechanism.arrays() | (prefixed("sensors", self.sensors.line.arrays()) if self.device else {})
        parts = {"patients": self.patients.arrays(), "physics": self.physics.arrays(), "device": device}
        return {"shove": self.push, "device_torque": self.device_torque} | nested(parts)

    def _upright_on_slope(self, qpos: np.ndarray, slope: np.ndarray) -> np.ndarray:
        """A level pose, leant over its feet."""
        lean = Rotation.from_rotvec(np.outer(slope, [0, 1, 0])) * Rotation.from_quat(qpos[:, 3:7], scalar_first=True)
        ankles = [name.startswith("ankle_angle") for name in self.task.body.coordinate_names]
        return np.hstack([qpos[:, :3], lean.as_quat(scalar_first=True), qpos[:, 7:] + np.outer(slope, ankles)])

    def _within_range(self, ids: np.ndarray, qpos: np.ndarray) -> np.ndarray:
        """No episode starts with a contracture stretched past its end."""
        qpos, muscles = qpos.copy(), self.physics.muscles
        for t in (t for t, tissue in enumerate(self.task.body.tissues) if tissue.impairment):
            (j, k), (_, rate, _, end, ratio) = 7 + muscles.anatomy.tissue_joints[t], muscles.tissues[ids, t].T
            past = qpos[:, j] + ratio * qpos[:, k] - end
            qpos[:, j] -= past * (past * rate > 0)
        return qpos

    def _configure(self, ids: np.ndarray) -> None:
        muscles = self.physics.muscles
        if self.task.population.examined:
            self.physics.resize(ids, self.patients.stature[ids], self.patients.build[ids])
        muscles.fit(ids, self.patients)
        if self.task.walker.knows_exam:
            self.findings[ids] = felt_findings(self.task.body, muscles.tissues[ids], muscles.reflexes[ids])
        self.physics.configure(ids, self.patients.mass[ids], np.radians(self.patients.slope[ids]))
        self._set_strength(ids)
        self.slowing[ids] = self.patients.activation_time[ids].mean(1)
        if device := self.task.motorised:
            self.sensors.delay[ids] = device.sensors.delay + self.patients.extra_delay[ids]
            self.sensors.noise[ids] = device.sensors.noise + self.patients.extra_noise[ids]

    def _set_strength(self, ids: np.ndarray) -> None:
        patients, severity = self.patients, self.curriculum.severity
        f0 = (patients.f0[ids] + (1 - severity) * np.maximum(1 - patients.f0[ids], 0)) * self.curriculum.strength
        slowing = 1 - severity + severity * patients.activation_time[ids]
        self.physics.muscles.configure(ids, f0, slowing, severity * patients.shortening[ids])
        self.strength[ids] = 1 - np.einsum("bm,gm->bg", 1 - f0, self.task.body.group_shares)
        if self.task.body.nerves:
            left = 1 - np.einsum("bm,jm->bj", 1 - f0, self.task.body.coordinate_shares)
            self.tone[ids] = np.minimum(left, 1) * self.curriculum.tone
        support = min(self.task.walker.support + self.curriculum.support, 0.9)
        self.lift[ids, 2] = support * GRAVITY * self.physics.body_mass * patients.mass[ids]
