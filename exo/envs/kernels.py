"""One physics step of a batch of walkers, compiled: `actuate`, then the muscles and the skeleton, then `sense`.

Where the skeleton is our own kernel, `run_blocks` takes a block of walkers through all the steps of an action in one
call, while its arrays are in the processor's cache. Any other back end is called between `actuate_all` and `sense_all`.

Compiled code cannot take ordinary objects, so the parts of the environment hand it their arrays in the structs
below, and it changes them in place. `row` is a walker's index in the batch, and a tick is one physics step. Units are
SI and radians unless a field says otherwise.
"""

from dataclasses import dataclass

import numpy as np

from exo.compiled import compiled, inlined, optimise_for_size
from exo.device.kernels import DAMPING, TORQUE, FrameArrays, SensorArrays, drive, measure, measure_effort, settle
from exo.envs.expectation import ExpectationArrays, expect
from exo.motion.kernels import between, locate
from exo.sim.kernels import coupling, muscles, skeleton
from exo.sim.kernels.coupling import TwinArrays
from exo.sim.kernels.lanes import WIDTH, bodies_of
from exo.structs import Strided, Struct

FIRST_ANGLE = 7
"""The first joint's column in `qpos`. The pelvis's position and quaternion come before it."""
FIRST_SPEED = 6
"""The first joint's column in `qvel`. The pelvis's velocity and spin come before it."""
SOLE_HEIGHT = 3
"""The entry of a foot in `Loop.feet` that is its sole's height. The ankle's x, y and z come before it."""

STIFFNESS_ROW = 0
"""The row of `Servo.gains` that holds each joint's stiffness, in Nm/rad."""
DAMPING_ROW = 1
"""The row that holds its damping, in Nm s/rad."""
REACH_ROW = 2
"""The row that holds how far an action of 1 moves its target, in radians."""
FOLLOWS_ROW = 3
"""The row that is 1 if an action is an offset to the reference pose, and 0 if it is the target pose itself."""

MOMENT_SCALE = 0
"""The column of `Servo.sizes` that multiplies a walker's moments."""
TIME_SCALE = 1
"""The column that multiplies its times."""

FELT_CLOCK = 0
"""The column of a walker's senses that holds its time in the reference."""
FELT_ANKLES = 1
"""The first of the six columns that hold its ankles' places, relative to the pelvis."""
FELT_FOOT_HEIGHTS = 7
"""The first of the two columns that hold its soles' heights."""
FELT_QPOS = 9
"""The first column of its `qpos`. Then come `qvel` and, if they can be late, the torques and the pace error."""


@dataclass(frozen=True, eq=False)
class Track(Struct):
    """The reference motion, and where each walker is in it."""

    table: np.ndarray
    """(ground, gait, frame, column): every joint's angle, then every joint's speed, and any moments."""
    duration: float
    """The seconds that the motion, or one cycle of it, lasts."""
    cyclic: bool
    """Whether the motion repeats."""
    clock: np.ndarray
    """Each walker's time in the reference, in seconds."""
    rate: np.ndarray
    """The seconds by which its clock advances in one simulated second."""
    gait: np.ndarray
    """Its place along the table's second axis. A fraction blends two gaits."""
    slope_deg: np.ndarray
    """The uphill slope of its ground."""
    pace_error: np.ndarray
    """Its forward speed less the wanted one, smoothed, in m/s."""


@dataclass(frozen=True, eq=False)
class Servo(Struct):
    """The PD control that turns a walker's action into joint moments. Arrays are (walker, servo) unless they say."""

    joints: np.ndarray
    """(servo,): the joint that each servo drives. A passive joint has none."""
    gains: np.ndarray
    """(4, servo): the rows from `STIFFNESS_ROW` to `FOLLOWS_ROW`."""
    gain: np.ndarray
    """(walker,): what multiplies all of a walker's moments."""
    action: np.ndarray
    """The action that is being carried out."""
    noise: np.ndarray
    """The share by which each moment is wrong: it is multiplied by 1 plus this."""
    moments: np.ndarray
    """(walker, joint): the result, which is the moments that are asked of the muscles, in Nm."""
    tone: np.ndarray
    """What multiplies each servo's stiffness and damping."""
    sizes: np.ndarray
    """(walker, 2): the columns `MOMENT_SCALE` and `TIME_SCALE`, for a patient whose size is not the body's."""


@dataclass(frozen=True, eq=False)
class Pushes(Struct):
    """The push on the pelvis that is planned for each walker's episode."""

    first: np.ndarray
    """The episode's age, in ticks, at which the push starts."""
    last: np.ndarray
    """The age at which it has ended."""
    age: np.ndarray
    """The ticks since the episode began."""
    drawn: np.ndarray
    """(walker, 3): the push's force, in N."""


@dataclass(frozen=True, eq=False)
class Line(Struct):
    """The arrays of a `DelayLine`: a ring that holds the last few ticks of some signals."""

    past: np.ndarray
    """(slot, walker, signal)."""
    newest: np.ndarray
    """The slot that was written last before this call. The line's owner moves it on afterwards."""


@dataclass(frozen=True, eq=False)
class Loop(Struct):
    """All that surrounds the physics in a tick. Arrays have a row for each walker."""

    step: float
    """The length of a tick, in seconds."""
    qpos: Strided
    """The pelvis's position and quaternion, then the joints' angles."""
    qvel: Strided
    """The pelvis's velocity and spin, then the joints' speeds."""
    feet: np.ndarray
    """(walker, side, 4): each ankle's x, y and z in the world, then the sole's height."""
    muscle_torque: np.ndarray
    """What the muscles delivered at each joint in the last tick."""
    tissue_torque: np.ndarray
    """What the passive tissues did."""
    activation: Strided
    """(block, muscle, lane): each muscle's activation, in blocks of `WIDTH` walkers."""
    track: Track
    servo: Servo
    pushes: Pushes
    push: np.ndarray
    """(walker, 3): the push that acts now."""
    lift: np.ndarray
    """(walker, 3): the harness's force."""
    support: np.ndarray
    """(walker, 6): the force and then the moment of a crutch or a handrail."""
    pelvis_force: np.ndarray
    """(walker, 6): the sum of those three, for the physics to apply."""
    frames: FrameArrays
    """The moving parts of what is worn. A frame is the part of a device that spans one joint."""
    sensing: SensorArrays
    """What the device's sensors measure."""
    device_torque: np.ndarray
    """The torque that all the frames put on each joint."""
    device_damping: np.ndarray
    """How much that torque falls for each rad/s that the joint gains within the tick."""
    expectation: ExpectationArrays
    """What the wearer expects that torque to be."""
    demand: np.ndarray
    """(walker, motor): the sum over the ticks of the moment that each motor's joint needs, for the teacher."""
    senses: Line
    """The recent past of what the walker feels."""
    sensors: Line
    """The recent past of what the device's sensors read."""


@dataclass(frozen=True, eq=False)
class Scratch(Struct):
    """The scratch space of one thread that calls `run_blocks`."""

    muscles: np.ndarray
    skeletons: skeleton.Workspace


def scratch_for(twin: TwinArrays) -> Scratch:
    """Return new scratch space for stepping these bodies."""
    return Scratch(muscles.workspace(twin.muscles), skeleton.workspace(twin.skeletons.tree))


@compiled
def run_blocks(
    first: int, last: int, scratch: Scratch, ticks: int, loop: Loop, twin: TwinArrays, noise: np.ndarray, teaching: bool
) -> None:
    """Take some blocks of `WIDTH` walkers through several whole ticks.

    Args:
        first: The first block.
        last: The block after the last one.
        scratch: It is overwritten.
        ticks: How many ticks to take.
        loop: All that surrounds the physics.
        twin: The physics.
        noise: (tick, walker, sensor): what is added to the device's readings. It is empty if there is none.
        teaching: Whether to add up `loop.demand`.
    """
    optimise_for_size()
    loads = loop.servo.moments, loop.device_torque, loop.pelvis_force
    for block in range(first, last):
        start = block * WIDTH
        end = min((block + 1) * WIDTH, len(loop.qpos))
        for tick in range(ticks):
            actuate(loop, start, end, teaching)
            coupling.pull(twin.muscles, twin.coupling, block, loads, scratch.muscles)
            skeleton.step(twin.skeletons, block, scratch.skeletons)
            coupling.deliver(twin.muscles, twin.coupling, start, end)
            sense(loop, start, end, tick, ticks, noise)


@compiled
def actuate_all(loop: Loop, teaching: bool) -> None:
    """Run `actuate` for every walker, before a back end that is not compiled takes its step."""
    optimise_for_size()
    actuate(loop, 0, len(loop.qpos), teaching)


@compiled
def sense_all(loop: Loop, tick: int, ticks: int, noise: np.ndarray) -> None:
    """Run `sense` for every walker, after a back end that is not compiled has taken its step."""
    optimise_for_size()
    sense(loop, 0, len(loop.qpos), tick, ticks, noise)


@compiled
def forget(loop: Loop, ids: np.ndarray, sensors: bool) -> None:
    """Fill these walkers' senses with what they feel now, and if `sensors`, their devices' readings likewise."""
    optimise_for_size()
    for row in ids:
        for past in loop.senses.past:
            feel(loop, row, past[row])
        if sensors:
            for slot in range(len(loop.sensors.past)):
                read_sensors(loop, row, loop.sensors.past[slot, row])


@inlined
def actuate(loop: Loop, first: int, last: int, teaching: bool) -> None:
    """Find the force on the pelvis, the servo's moments and the device's torques, from row `first` up to `last`."""
    pushes = loop.pushes
    frames = loop.frames
    for row in bodies_of(first, last):
        is_pushed = pushes.first[row] <= pushes.age[row] < pushes.last[row]
        for axis in range(3):
            loop.push[row, axis] = pushes.drawn[row, axis] if is_pushed else 0.0
            loop.pelvis_force[row, axis] = loop.push[row, axis] + loop.lift[row, axis] + loop.support[row, axis]
            loop.pelvis_force[row, 3 + axis] = loop.support[row, 3 + axis]

        drive(frames, loop.qpos, loop.qvel, loop.feet, row, loop.step)
        expect(loop.expectation, frames, loop.feet, row, pushes.age[row])
        pd_moments(loop.servo, loop.track, loop.qpos, loop.qvel, loop.expectation.torque, row)

        for joint in frames.joints:
            loop.device_torque[row, joint] = 0
            loop.device_damping[row, joint] = 0
        for frame, joint in enumerate(frames.joints):  # a device and an orthosis may both span a joint
            loop.device_torque[row, joint] += frames.state[row, frame, TORQUE]
            loop.device_damping[row, joint] += frames.state[row, frame, DAMPING]
            has_motor = frame < loop.demand.shape[1]  # those frames come first
            if teaching and has_motor:
                loop.demand[row, frame] += loop.servo.moments[row, joint] + frames.motors.torque[row, frame]


@inlined
def pd_moments(servo: Servo, track: Track, qpos: np.ndarray, qvel: np.ndarray, expected: np.ndarray, row: int) -> None:
    """Write the moments that one walker asks of its muscles into `servo.moments`.

    They are the servo's, less the `expected` torques of what it wears. A joint's tone scales its feedback. It leaves
    alone the voluntary moment, which is the one that the action gives when the joint is on its reference.
    """
    laps = track.clock[row] / track.duration
    place = locate(track.table, laps, track.cyclic, track.gait[row], track.slope_deg[row])
    joint_count = servo.moments.shape[1]
    scale = servo.sizes[row, MOMENT_SCALE] * servo.gain[row]
    for index, joint in enumerate(servo.joints):
        stiffness = servo.gains[STIFFNESS_ROW, index]
        damping = servo.gains[DAMPING_ROW, index]
        reach = servo.gains[REACH_ROW, index]
        follows = servo.gains[FOLLOWS_ROW, index]
        action = servo.action[row, index]
        tone = servo.tone[row, index]

        target_angle = follows * between(track.table, place, joint) + reach * action
        target_speed = follows * between(track.table, place, joint_count + joint) * track.rate[row]
        angle_error = target_angle - qpos[row, FIRST_ANGLE + joint]
        speed_error = (target_speed - qvel[row, FIRST_SPEED + joint]) * servo.sizes[row, TIME_SCALE]

        voluntary = stiffness * reach * action
        moment = tone * (stiffness * angle_error + damping * speed_error) + (1 - tone) * voluntary
        if track.table.shape[3] > 2 * joint_count:
            moment += between(track.table, place, 2 * joint_count + joint)
        servo.moments[row, joint] = (moment * scale - expected[row, joint]) * (1 + servo.noise[row, index])


@inlined
def sense(loop: Loop, first: int, last: int, tick: int, ticks: int, noise: np.ndarray) -> None:
    """Move the clocks on, and record what the walkers and their devices sense, from row `first` up to `last`.

    `tick` counts from 0 within this call's `ticks`. `noise` is as in `run_blocks`.
    """
    senses_slot = _slot(loop.senses, tick)
    sensors_slot = _slot(loop.sensors, tick)
    will_be_read = ticks - tick <= len(loop.senses.past)  # or a later tick of this call overwrites it
    has_sensors = loop.sensors.past.shape[2] > 0
    for row in bodies_of(first, last):
        loop.pushes.age[row] += 1
        loop.track.clock[row] += loop.track.rate[row] * loop.step
        settle(loop.frames, loop.qvel, loop.device_torque, row, loop.step)
        if will_be_read:
            feel(loop, row, loop.senses.past[senses_slot, row])
        if has_sensors:
            readings = loop.sensors.past[sensors_slot, row]
            read_sensors(loop, row, readings)
            if len(noise):
                for sensor in range(len(readings)):
                    readings[sensor] += noise[tick, row, sensor] * loop.sensing.fitted[row, sensor]


@inlined
def read_sensors(loop: Loop, row: int, readings: np.ndarray) -> None:
    """Write the true value of each sensor of one walker's device into `readings`. One that is not fitted reads 0."""
    pose = loop.qpos[row], loop.qvel[row], loop.feet[row]
    measure(loop.sensing, loop.frames.state[row], pose, loop.track.slope_deg[row], readings)
    torques = loop.muscle_torque[row], loop.tissue_torque[row], loop.device_torque[row]
    measure_effort(loop.sensing, torques, loop.activation[row // WIDTH, :, row % WIDTH], readings)
    for sensor in range(loop.sensing.fitted.shape[1]):
        readings[sensor] *= loop.sensing.fitted[row, sensor]


@inlined
def feel(loop: Loop, row: int, felt: np.ndarray) -> None:
    """Write one walker's proprioception into `felt`, whose columns run from `FELT_CLOCK` on."""
    track = loop.track
    qpos = loop.qpos
    qvel = loop.qvel

    # The time is kept within one lap, since a float32 would lose the digits of a long one.
    laps = track.clock[row] / track.duration
    phase = laps % 1 if track.cyclic else min(max(laps, 0.0), 1.0)
    felt[FELT_CLOCK] = track.duration * phase

    for side in range(2):
        for axis in range(3):
            felt[FELT_ANKLES + 3 * side + axis] = loop.feet[row, side, axis] - qpos[row, axis]
        felt[FELT_FOOT_HEIGHTS + side] = loop.feet[row, side, SOLE_HEIGHT]

    for column in range(qpos.shape[1]):
        felt[FELT_QPOS + column] = qpos[row, column]
    first_qvel = FELT_QPOS + qpos.shape[1]
    for column in range(qvel.shape[1]):
        felt[first_qvel + column] = qvel[row, column]

    first_torque = first_qvel + qvel.shape[1]
    joints = (len(felt) - first_torque) // 2  # 0 if torques and pace are never late, and so have no columns
    for joint in range(joints):
        expected = loop.expectation.torque[row, joint]  # it is felt as the walker's own, and the rest as the device's
        felt[first_torque + joint] = loop.muscle_torque[row, joint] + expected
        felt[first_torque + joints + joint] = loop.device_torque[row, joint] - expected
    if joints:
        felt[-1] = track.pace_error[row]


@inlined
def _slot(line: Line, tick: int) -> int:
    """Return the slot of the ring that this tick of the call writes."""
    return (line.newest[()] + 1 + tick) % len(line.past)
