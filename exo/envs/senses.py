"""The walker's sense of its own motion (proprioception), which reaches it after a delay.

`kernels.feel` records what each walker feels at every physics step, and this file reads it back from the past.
"""

import numpy as np

from exo.agents import Arrays
from exo.device.delay import DelayLine
from exo.envs.bodies import Bodies
from exo.envs.commands import MotionCommand
from exo.envs.kernels import FIRST_ANGLE
from exo.envs.state import Sensed


class Senses:
    """The late senses of a batch of walkers.

    The everyday body feels everything late. The rigid body feels its torques, its pace and its timing at once, however
    late the rest is.

    Attributes:
        delay: How late the senses are, in physics steps.
        line: The recent past of all that is felt late.
    """

    def __init__(self, bodies: Bodies, command: MotionCommand) -> None:
        task = bodies.task
        physics = bodies.physics
        self._bodies = bodies
        self._command = command
        self.delay = round((task.walker.delay or 0) / task.walker.timestep)

        # The order of these signals is the one in which `kernels.feel` writes them.
        widths = {
            "clock": 1,
            "ankles": 6,
            "foot_heights": 2,
            "qpos": physics.qpos.shape[1],
            "qvel": physics.qvel.shape[1],
        }
        torques_and_pace = {
            "muscle_torques": physics.muscle_torque,
            "device_torques": bodies.device_torque,
            "pace_error": command.pace_error[:, None],
        }
        self._felt_at_once: Arrays = {}
        if task.body.everyday:
            widths |= {name: signal.shape[1] for name, signal in torques_and_pace.items()}
        else:
            self._felt_at_once = torques_and_pace
        self.line = DelayLine(widths, len(bodies.everyone), self.delay)

    def pose(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the joint angles by which each walker judges its timing, and what its clock read when it had them."""
        if not self._bodies.task.body.everyday:
            return self._bodies.physics.qpos[:, FIRST_ANGLE:], self._command.clock
        felt = self.line.read(self._present_delay())
        return felt["qpos"][:, FIRST_ANGLE:], felt["clock"][:, 0]

    def read(self, delay_steps: int | None = None) -> Sensed:
        """Return what the walkers sense now, with their own delay or with a shorter one, in physics steps."""
        if delay_steps is None:
            delay_steps = self._present_delay()
        felt = self.line.read(delay_steps) | {name: signal.copy() for name, signal in self._felt_at_once.items()}
        felt_clock = felt.pop("clock")[:, 0]
        return Sensed(target=self._command.target(ahead=felt_clock - self._command.clock), **felt)

    def _present_delay(self) -> int:
        """Return the delay in physics steps, or 0 while the curriculum keeps the senses prompt."""
        return self.delay if self._bodies.curriculum.late else 0
