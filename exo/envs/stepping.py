"""Step a batch's physics together with all that surrounds it: the servos, motors, pushes, clocks and senses.

Each part of the environment keeps its own arrays. This file hands them to the compiled code of `kernels.py`, which
changes them in place.
"""

from functools import partial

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
from exo.sim.kernels import layout
from exo.sim.kernels.lanes import blocks_of
from exo.sim.kernels.threads import BlockThreads

NO_NOISE = np.zeros((0, 0, 0))
"""What the compiled code takes for sensors that have no noise."""


class Stepper:
    """Runs the physics steps of one environment's parts, on up to `threads` cores."""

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
        physics = bodies.physics
        count = len(bodies.everyone)
        # The compiled code takes the same fields with or without motors, so what is absent is an empty array.
        sensor_line = bodies.sensors.line if bodies.device else DelayLine({"none": 0}, count, 0)
        self._bodies = bodies
        if physics.packed:
            self._threads = BlockThreads(blocks_of(count), threads, partial(kernels.scratch_for, physics.packed))
        self._lines = (senses.line, sensor_line)
        self._loop = kernels.Loop(
            step=bodies.task.walker.timestep,
            qpos=physics.qpos,
            qvel=physics.qvel,
            feet=physics.feet,
            muscle_torque=physics.muscle_torque,
            tissue_torque=physics.tissue_torque,
            activation=physics.muscles.packed.state[:, :, layout.ACTIVATION],
            track=command.packed,
            servo=control.packed,
            pushes=episodes.pushes,
            push=bodies.push,
            lift=bodies.lift,
            support=bodies.support,
            pelvis_force=np.zeros((count, 6)),
            frames=bodies.mechanism.packed,
            sensing=bodies.sensors.packed if bodies.device else NO_SENSORS,
            device_torque=bodies.device_torque,
            device_damping=physics.device_damping,
            expectation=bodies.expectation.packed,
            demand=teacher.demand if teacher else np.zeros((count, 0)),
            senses=kernels.Line(**senses.line.arrays()),
            sensors=kernels.Line(**sensor_line.arrays()),
        )

    def run(self, ticks: int, rng: np.random.Generator, teaching: bool) -> None:
        """Take every walker through some physics steps, under the present actions.

        Args:
            ticks: How many steps to take.
            rng: Draws the noise of the device's sensors.
            teaching: Whether to add up what the exo agent's teacher needs.
        """
        loop = self._loop
        bodies = self._bodies
        physics = bodies.physics
        noise = NO_NOISE
        if bodies.device and bodies.sensors.noise.any():
            noise = bodies.sensors.draw_noise(ticks, rng)
        if physics.packed:  # the physics is compiled too
            self._threads.run(kernels.run_blocks, ticks, loop, physics.packed, noise, teaching)
        else:
            for tick in range(ticks):
                kernels.actuate_all(loop, teaching)
                physics.step(loop.servo.moments, loop.device_torque, loop.pelvis_force)
                kernels.sense_all(loop, tick, ticks, noise)
        for line in self._lines:
            line.move_on(ticks)

    def forget(self, ids: np.ndarray, sensors: bool = True) -> None:
        """Make these walkers sense as if they had always been as they are now, and if `sensors`, their devices too."""
        kernels.forget(self._loop, ids, sensors and self._bodies.device is not None)
