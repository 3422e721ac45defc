"""Step a batch's physics with all that surrounds it: servo, motors, pushes, clocks and senses."""

import numpy as np

from exo.device.delay import DelayLine
from exo.device.sensors import NO_SENSORS
from exo.envs import kernels
from exo.envs.actions import PDControl
from exo.envs.bodies import Bodies
from exo.envs.commands import MotionCommand
from exo.envs.randomisation import Episodes
from exo.envs.senses import Senses
from exo.envs.teacher import Teacher
from exo.sim.kernels.lanes import blocks_of
from exo.sim.kernels.threads import BlockThreads

NO_NOISE = np.zeros((0, 0, 0))


class Stepper:
    """The parts keep their own arrays, and the compiled code works on those in place."""

    def __init__(
        self,
        bodies: Bodies,
        command: MotionCommand,
        control: PDControl,
        episodes: Episodes,
        senses: Senses,
        teacher: Teacher | None,
        threads: int,
    ) -> None:
        physics, count = bodies.physics, len(bodies.everyone)
        self._bodies, self._threads = bodies, BlockThreads(blocks_of(count), threads)
        self._lines = senses.line, bodies.sensors.line if bodies.device else DelayLine({"none": 0}, count, 0)
        self._loop = kernels.Loop(
            bodies.task.walker.timestep,
            physics.qpos,
            physics.qvel,
            physics.feet,
            physics.muscle_torque,
            bodies.patients.slope,
            command.packed,
            control.packed,
            episodes.pushes,
            bodies.push,
            bodies.lift,
            np.zeros((count, 3)),
            bodies.mechanism.packed,
            bodies.sensors.packed if bodies.device else NO_SENSORS,
            bodies.device_torque,
            physics.device_damping,
            teacher.demand if teacher else np.zeros((count, 0)),
            *(kernels.Line(**line.arrays()) for line in self._lines),
        )

    def run(self, ticks: int, rng: np.random.Generator, teaching: bool) -> None:
        loop, bodies, physics = self._loop, self._bodies, self._bodies.physics
        noise = bodies.sensors.draw_noise(ticks, rng) if bodies.device and bodies.sensors.noise.any() else NO_NOISE
        if physics.packed:
            self._threads.run(kernels.run_blocks, ticks, loop, physics.packed, noise, teaching)
        else:
            for tick in range(ticks):
                kernels.actuate_all(loop, teaching)
                physics.step(loop.servo.moments, loop.device_torque, loop.pelvis_force)
                kernels.sense_all(loop, tick, ticks, noise)
        for line in self._lines:
            line.move_on(ticks)

    def forget(self, ids: np.ndarray, sensors: bool = True) -> None:
        """These bodies, and their devices, sense as if they had always been as they are now."""
        kernels.forget(self._loop, ids, sensors and self._bodies.device is not None)
