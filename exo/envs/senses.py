"""The walker's proprioception, which may be late."""

from dataclasses import dataclass

import numpy as np

from exo.agents import Arrays
from exo.device.delay import DelayLine
from exo.envs.commands import MotionCommand
from exo.motion.reference import Frames
from exo.sim.physics import Physics


class Kinematics:
    """The parts of `qpos` and `qvel`, by name."""

    position = property(lambda self: self.qpos[:, :3])
    orientation = property(lambda self: self.qpos[:, 3:7])
    velocity = property(lambda self: self.qvel[:, :3])
    angular_velocity = property(lambda self: self.qvel[:, 3:6])
    """Of the pelvis: a quaternion (w, x, y, z), and angular velocity in its own frame."""
    joint_angles = property(lambda self: self.qpos[:, 7:])
    joint_speeds = property(lambda self: self.qvel[:, 6:])


@dataclass(frozen=True)
class Sensed(Kinematics):
    """As in `State`, with the reference of that moment."""

    ankles: np.ndarray
    foot_heights: np.ndarray
    qpos: np.ndarray
    qvel: np.ndarray
    target: Frames


class Senses:
    def __init__(self, physics: Physics, command: MotionCommand, delay_steps: int) -> None:
        self._physics, self._command, self._delay = physics, command, delay_steps
        self.line = DelayLine(self._truth(), delay_steps)

    def reset(self, ids: np.ndarray) -> None:
        self.line.fill(ids, self._truth())

    def step(self) -> None:
        if self._delay:
            self.line.push(self._truth())

    def read(self) -> Sensed:
        felt = self.line.read(self._delay) if self._delay else self._truth()
        return Sensed(target=self._command.target(felt.pop("clock")[:, 0] - self._command.clock), **felt)

    def _truth(self) -> Arrays:
        physics, reference, qpos, qvel = self._physics, self._command.reference, self._physics.qpos, self._physics.qvel
        clock = reference.phase(self._command.clock) * reference.duration  # small, so that float32 holds it well
        ankles = (physics.ankles() - qpos[:, None, :3]).reshape(len(qpos), -1)
        feet = {"ankles": ankles, "foot_heights": physics.clearances()}
        return {"clock": clock[:, None], **feet, "qpos": qpos, "qvel": qvel}
