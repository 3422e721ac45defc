"""A physics step, compiled: `actuate`, then the muscles and the skeleton, then `sense`.

Where the skeleton is our kernel, `run_blocks` takes a block of bodies through all the steps of an action in one call,
while its arrays are in the processor's cache. Any other back end is called between `actuate_all` and `sense_all`.
"""

from typing import NamedTuple

import numpy as np

from exo.compiled import compiled, inlined
from exo.device.kernels import DAMPING, TORQUE, FrameArrays, SensorArrays, drive, measure, settle
from exo.motion.kernels import between, locate
from exo.sim.kernels import coupling, muscles, skeleton
from exo.sim.kernels.lanes import WIDTH, bodies_of, scratch_rows


class Track(NamedTuple):
    """The reference's joint angles, then its speeds, and where each body is in it."""

    table: np.ndarray
    duration: float
    cyclic: bool
    clock: np.ndarray
    rate: np.ndarray
    gait: np.ndarray
    pace_error: np.ndarray


class Servo(NamedTuple):
    gains: np.ndarray
    """Rows of stiffness, damping, reach, and whether the action offsets the reference."""
    action: np.ndarray
    noise: np.ndarray
    moments: np.ndarray
    tone: np.ndarray
    """The share of each joint's stiffness and damping that weakness has left."""
    sizes: np.ndarray
    """What multiplies each body's moments, and its times."""


class Pushes(NamedTuple):
    first: np.ndarray
    last: np.ndarray
    """The ages, in steps, between which a body is pushed."""
    age: np.ndarray
    drawn: np.ndarray


class Line(NamedTuple):
    """A `DelayLine`. Its owner moves `newest` on afterwards."""

    past: np.ndarray
    newest: np.ndarray


class Loop(NamedTuple):
    """All that surrounds the physics. Arrays have a row a body."""

    step: float
    qpos: np.ndarray
    qvel: np.ndarray
    feet: np.ndarray
    muscle_torque: np.ndarray
    slope: np.ndarray
    track: Track
    servo: Servo
    pushes: Pushes
    push: np.ndarray
    lift: np.ndarray
    pelvis_force: np.ndarray
    frames: FrameArrays
    sensing: SensorArrays
    device_torque: np.ndarray
    device_damping: np.ndarray
    demand: np.ndarray
    senses: Line
    sensors: Line


@compiled
def run_blocks(first: int, last: int, ticks: int, loop: Loop, twin: tuple, noise: np.ndarray, teaching: bool) -> None:
    fibres, joints, skeletons = twin
    scratch, work = scratch_rows(muscles.scratch_size(fibres)), skeleton.workspace(skeletons.tree)
    asked = loop.servo.moments, loop.device_torque, loop.pelvis_force
    for block in range(first, last):
        start, end = block * WIDTH, min((block + 1) * WIDTH, len(loop.qpos))
        for tick in range(ticks):
            actuate(loop, start, end, teaching)
            coupling.pull(fibres, joints, block, asked, scratch)
            skeleton.step(skeletons, block, work)
            coupling.deliver(fibres, joints, start, end)
            sense(loop, start, end, tick, ticks, noise)


@compiled
def actuate_all(loop: Loop, teaching: bool) -> None:
    actuate(loop, 0, len(loop.qpos), teaching)


@compiled
def sense_all(loop: Loop, tick: int, ticks: int, noise: np.ndarray) -> None:
    sense(loop, 0, len(loop.qpos), tick, ticks, noise)


@inlined
def actuate(loop: Loop, first: int, last: int, teaching: bool) -> None:
    """Find the moments that the servo wants, the device's torques and the force on the pelvis."""
    pushes, frames = loop.pushes, loop.frames
    for body in bodies_of(first, last):
        pushed = pushes.first[body] <= pushes.age[body] < pushes.last[body]
        for axis in range(3):
            loop.push[body, axis] = pushes.drawn[body, axis] if pushed else 0.0
            loop.pelvis_force[body, axis] = loop.push[body, axis] + loop.lift[body, axis]
        pd_moments(loop.servo, loop.track, loop.qpos, loop.qvel, body)
        drive(frames, loop.qpos, loop.qvel, loop.feet, body, loop.step)
        for joint in frames.joints:
            loop.device_torque[body, joint] = loop.device_damping[body, joint] = 0
        for f, joint in enumerate(frames.joints):
            loop.device_torque[body, joint] += frames.state[body, f, TORQUE]
            loop.device_damping[body, joint] += frames.state[body, f, DAMPING]
            if teaching and f < loop.demand.shape[1]:  # what the walker asks of its muscles, and what the motor gives
                loop.demand[body, f] += loop.servo.moments[body, joint] + frames.motors.torque[body, f]


@inlined
def pd_moments(servo: Servo, track: Track, qpos: np.ndarray, qvel: np.ndarray, body: int) -> None:
    at = locate(track.table, track.clock[body] / track.duration, track.cyclic, track.gait[body])
    count, gains = servo.action.shape[1], servo.gains
    for j in range(count):
        angle, speed = between(track.table, at, j), between(track.table, at, count + j)
        gap = gains[3, j] * angle + gains[2, j] * servo.action[body, j] - qpos[body, 7 + j]
        lag = (gains[3, j] * speed * track.rate[body] - qvel[body, 6 + j]) * servo.sizes[body, 1]
        willed, tone = gains[0, j] * gains[2, j] * servo.action[body, j], servo.tone[body, j]
        moment = tone * (gains[0, j] * gap + gains[1, j] * lag) + (1 - tone) * willed
        servo.moments[body, j] = moment * servo.sizes[body, 0] * (1 + servo.noise[body, j])


@inlined
def sense(loop: Loop, first: int, last: int, tick: int, ticks: int, noise: np.ndarray) -> None:
    """Move the clocks on, and note what the walker and the device sense. `noise` is (tick, body, sensor), or empty."""
    senses, sensors = _slot(loop.senses, tick), _slot(loop.sensors, tick)
    for body in bodies_of(first, last):
        loop.pushes.age[body] += 1
        loop.track.clock[body] += loop.track.rate[body] * loop.step
        settle(loop.frames, loop.qvel, loop.device_torque, body, loop.step)
        if ticks - tick <= len(loop.senses.past):  # or it would be overwritten unread
            feel(loop, body, loop.senses.past[senses, body])
        if loop.sensors.past.shape[2]:
            row = loop.sensors.past[sensors, body]
            read_sensors(loop, body, row)
            for column in range(len(row) if len(noise) else 0):
                row[column] += noise[tick, body, column] * loop.sensing.fitted[body, column]


@inlined
def read_sensors(loop: Loop, body: int, row: np.ndarray) -> None:
    pose = loop.qpos[body], loop.qvel[body], loop.feet[body]
    measure(loop.sensing, loop.frames.state[body], pose, loop.slope[body], row)
    for column in range(loop.sensing.fitted.shape[1]):
        row[column] *= loop.sensing.fitted[body, column]


@inlined
def feel(loop: Loop, body: int, row: np.ndarray) -> None:
    """A body's proprioception, in the order of `Senses`."""
    track, qpos, qvel, feet = loop.track, loop.qpos, loop.qvel, loop.feet
    laps = track.clock[body] / track.duration
    row[0] = track.duration * (laps % 1 if track.cyclic else min(max(laps, 0.0), 1.0))  # small, for float32
    for side in range(2):
        for axis in range(3):
            row[1 + 3 * side + axis] = feet[body, side, axis] - qpos[body, axis]
        row[7 + side] = feet[body, side, 3]
    for k in range(qpos.shape[1]):
        row[9 + k] = qpos[body, k]
    for k in range(qvel.shape[1]):
        row[9 + qpos.shape[1] + k] = qvel[body, k]
    first = 9 + qpos.shape[1] + qvel.shape[1]
    joints = (len(row) - first) // 2
    for j in range(joints):
        row[first + j], row[first + joints + j] = loop.muscle_torque[body, j], loop.device_torque[body, j]
    if joints:
        row[-1] = track.pace_error[body]


@compiled
def forget(loop: Loop, ids: np.ndarray, sensors: bool) -> None:
    """Fill these bodies' delay lines, as if they had always sensed what they do now."""
    for body in ids:
        for past in loop.senses.past:
            feel(loop, body, past[body])
        for slot in range(len(loop.sensors.past) if sensors else 0):
            read_sensors(loop, body, loop.sensors.past[slot, body])


@inlined
def _slot(line: Line, tick: int) -> int:
    return (line.newest[()] + 1 + tick) % len(line.past)
