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
        delay: How late the senses are in a plain episode, in physics steps.
        line: The recent past of all that is felt late.
    """

    def __init__(self, bodies: Bodies, command: MotionCommand, delay_scale: np.ndarray) -> None:
        """Make empty senses. They keep `delay_scale`, which multiplies each walker's delay, and follow it."""
        task = bodies.task
        physics = bodies.physics
        self._bodies = bodies
        self._command = command
        self._delay_scale = delay_scale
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
        spread = task.walker.delay_spread if task.variety else 0
        self.line = DelayLine(widths, len(bodies.everyone), int(np.ceil(self.delay * (1 + spread))))

    def pose(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the joint angles by which each walker judges its timing, and what its clock read when it had them."""
        if not self._bodies.task.body.everyday:
            return self._bodies.physics.qpos[:, FIRST_ANGLE:], self._command.clock
        felt = self.line.read(self._present_delay(), "qpos")
        return felt["qpos"][:, FIRST_ANGLE:], felt["clock"][:, 0]

    def velocity(self) -> np.ndarray:
        """Return the velocity that each walker senses of its pelvis, in m/s."""
        return self.line.read(self._present_delay(), "qvel")["qvel"][:, :3]

    def read(self) -> Sensed:
        """Return what the walkers sense now."""
        at_once = {name: signal.copy() for name, signal in self._felt_at_once.items()}
        felt = self.line.read(self._present_delay()) | at_once
        felt_clock = felt.pop("clock")[:, 0]
        return Sensed(target=self._command.target(ahead=felt_clock - self._command.clock), **felt)

    def _present_delay(self) -> np.ndarray:
        """Return each walker's delay in physics steps, as its episode has it."""
        return np.rint(self._delay_scale * self.delay).astype(int)
