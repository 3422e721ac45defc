"""The walker's proprioception, which may be late."""

from dataclasses import dataclass

import numpy as np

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
        self._command, self.delay, (count, coordinates) = command, delay_steps, physics.qpos.shape
        widths = {"clock": 1, "ankles": 6, "foot_heights": 2, "qpos": coordinates, "qvel": coordinates - 1}
        self.line = DelayLine(widths, count, delay_steps)

    def read(self) -> Sensed:
        felt = self.line.read(self.delay)
        return Sensed(target=self._command.target(felt.pop("clock")[:, 0] - self._command.clock), **felt)
