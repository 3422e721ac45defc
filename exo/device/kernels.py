"""The compiled code for one physics step of what one body wears: motors, springs, locks, straps and sensors.

A *frame* is all that one device has at one joint. It turns with the joint, unless an elastic strap lies between the
two. With nothing worn there are no frames, and the arrays have no columns. Angles are in radians, and torques in Nm.

Each step calls `drive` before the skeleton moves, and `settle` after it. Damping is implicit: `drive` reports how the
torque depends on the joint's change of speed, the skeleton allows for that, and `settle` corrects the frames to match.

A lock is a very stiff spring that acts on the joint itself, and never through a strap. Its stiffness is implicit too.

A spring may have a clutch, which closes when the foot lands and opens when it lifts. Friction changes sign smoothly
over 0.3 rad/s, and over more where one physics step of it would reverse the joint: above about 1 Nm at the ankle, 6 at
the knee and 18 at the hip, or in proportion more with a shorter step.
"""

from dataclasses import dataclass

import numpy as np

from exo.body.quaternions import forward_of, up_of
from exo.compiled import inlined
from exo.structs import Struct

FIRST_JOINT_ANGLE = 7
"""Where the joints start in `qpos`, after the pelvis's position and quaternion."""
FIRST_JOINT_SPEED = 6
"""Where the joints start in `qvel`, after the pelvis's velocity and angular velocity."""
SOLE_HEIGHT = 3
"""The column of `feet` that holds the height of the sole's lowest point, in m. It is negative on the floor."""
READINGS_PER_IMU = 5
"""An IMU gives the x and y of the direction of up, and then its roll, pitch and yaw rates."""
LOCK_STIFFNESS = float(np.degrees(100))
"""How hard a lock resists, in Nm/rad. It gives by 1° under 100 Nm, which is about the greatest moment of walking."""

FRAME_FIELDS = 9
"""The number of fields in a frame's state, whose indices follow."""
(
    STRETCH,  # the strap's stretch: the frame's angle minus the joint's, in rad
    STRETCH_RATE,  # how fast the strap stretches, in rad/s
    TORQUE,  # the torque that reaches the limb
    MOTOR_TORQUE,  # the torque at the gear's output, before friction and the rotor's inertia take their share
    SPRING_TORQUE,  # the torque of the springs and dampers together
    SPEED,  # the frame's speed in the middle of the step, in rad/s
    JOINT_SPEED,  # the joint's speed as the step began, in rad/s
    DAMPING,  # how much TORQUE falls for each rad/s that the joint gains during the step
    COMPLIANCE,  # how much STRETCH_RATE falls for each rad/s that the joint gains during the step
) = range(FRAME_FIELDS)

MOTOR_COLUMNS = 6
"""The number of columns in `MotorArrays.table`, whose indices follow."""
(
    MOTOR_RESPONSE,  # the share of the gap to its command that the torque closes in one step
    MOTOR_STALL_TORQUE,  # the most driving torque that is available at rest
    MOTOR_NO_LOAD_SPEED,  # the speed at which no driving torque is left, in rad/s, or 0 for no limit
    MOTOR_FRICTION,  # the dry friction
    MOTOR_FRICTION_SPEED,  # the speed over which the friction changes sign, in rad/s
    MOTOR_DROOP,  # how far the available torque sags below a straight line, as in `Drive.droop`
) = range(MOTOR_COLUMNS)

SPRING_COLUMNS = 5
"""The number of columns in `SpringArrays.table`, whose indices follow."""
(
    SPRING_STIFFNESS,  # in Nm/rad
    SPRING_DAMPING,  # in Nm s/rad
    SPRING_REST,  # the angle at which it is slack, in rad
    SPRING_DIRECTION,  # the sign of the motion that it resists, or 0 for both
    SPRING_CLUTCHED,  # 1 if it acts only in stance, or else 0
) = range(SPRING_COLUMNS)

STRAP_COLUMNS = 3
"""The number of columns in `FrameArrays.straps`, whose indices follow."""
(
    STRAP_STIFFNESS,  # in Nm/rad, or 0 for a frame with no strap
    STRAP_DAMPING,  # in Nm s/rad
    STRAP_INERTIA,  # the reflected inertia of the motor behind it, in kg m²
) = range(STRAP_COLUMNS)


@dataclass(frozen=True, eq=False)
class MotorArrays(Struct):
    """The constants and the state of a device's motors. A motor has the same index as its frame."""

    table: np.ndarray
    """The constants of each motor, of shape (body, motor, MOTOR_COLUMNS)."""
    command: np.ndarray
    """The commanded torque, of shape (body, motor)."""
    lagged: np.ndarray
    """The command after the motor's first-order lag, of shape (body, motor)."""
    torque: np.ndarray
    """The torque that is left after the limit at speed and the friction, of shape (body, motor)."""


@dataclass(frozen=True, eq=False)
class SpringArrays(Struct):
    """The constants and the state of all springs and dampers. A damper is a spring with no stiffness."""

    frames: np.ndarray
    """The index of the frame that each spring is on, of shape (spring,)."""
    table: np.ndarray
    """The constants of each spring, of shape (body, spring, SPRING_COLUMNS)."""
    anchor: np.ndarray
    """The angle at which a clutched spring is slack, or infinity while its clutch is open, of shape (body, spring)."""


@dataclass(frozen=True, eq=False)
class LockArrays(Struct):
    """The locks of all frames. A frame with no lock has stops at infinity."""

    stops: np.ndarray
    """The least and the greatest angle that each frame's joint can reach, of shape (frame, 2)."""
    torque: np.ndarray
    """The lock's part of each frame's `TORQUE` as the step begins, of shape (body, frame)."""


@dataclass(frozen=True, eq=False)
class FrameArrays(Struct):
    """The constants and the state of all the frames that a batch of bodies wears."""

    joints: np.ndarray
    """The index of each frame's joint among the body's coordinates, of shape (frame,)."""
    legs: np.ndarray
    """Each frame's leg, 0 for the right and 1 for the left, of shape (frame,)."""
    straps: np.ndarray
    """The constants of each frame's strap, of shape (body, frame, STRAP_COLUMNS)."""
    fitted: np.ndarray
    """1 where a body has the frame, and 0 where it is left out, of shape (body, frame)."""
    state: np.ndarray
    """The state of each frame, of shape (body, frame, FRAME_FIELDS)."""
    motors: MotorArrays
    springs: SpringArrays
    locks: LockArrays


@dataclass(frozen=True, eq=False)
class SensorArrays(Struct):
    """Where a device's encoders, inertial measurement units (IMUs), foot switches and other sensors are."""

    encoders: np.ndarray
    """The index of each encoder's joint, and that of its frame or -1 if it has none, of shape (encoder, 2)."""
    chains: np.ndarray
    """The joints that lead from the pelvis to each IMU's segment, padded with -1, of shape (IMU, link)."""
    axes: np.ndarray
    """The unit axis of each of the body's joints, of shape (joint, 3)."""
    switches: np.ndarray
    """Each foot switch's leg, 0 for the right and 1 for the left, of shape (switch,)."""
    moments: np.ndarray
    """The index of each joint whose moment is sensed, of shape (moment,)."""
    electrodes: np.ndarray
    """The share of each electrode's reading that comes from each muscle, of shape (electrode, muscle)."""
    fitted: np.ndarray
    """1 where a body has the reading's sensor, and 0 where it is left out, of shape (body, reading)."""


@inlined
def drive(frames: FrameArrays, qpos: np.ndarray, qvel: np.ndarray, feet: np.ndarray, body: int, step: float) -> None:
    """Find the torque of each of one body's frames at the present speeds, and write it into `frames.state`.

    Args:
        frames: What the batch wears.
        qpos: The batch's positions, of shape (body, 7 + joint).
        qvel: The batch's velocities, of shape (body, 6 + joint).
        feet: Each ankle's position and then its sole's height, in m, of shape (body, leg, 4).
        body: The index of the body.
        step: The length of a physics step, in s.
    """
    state = frames.state
    for frame, joint in enumerate(frames.joints):
        if not frames.fitted[body, frame]:
            continue
        joint_speed = qvel[body, FIRST_JOINT_SPEED + joint]
        angle = qpos[body, FIRST_JOINT_ANGLE + joint] + state[body, frame, STRETCH]
        speed = joint_speed + state[body, frame, STRETCH_RATE]
        in_stance = feet[body, frames.legs[frame], SOLE_HEIGHT] < 0

        torque, stiffness, damping = _sum_springs(frames.springs, body, frame, angle, speed, in_stance)
        state[body, frame, SPRING_TORQUE] = torque - damping * speed
        state[body, frame, SPEED] = speed

        if frame < frames.motors.table.shape[1]:
            state[body, frame, MOTOR_TORQUE] = _step_motor(frames.motors, body, frame, speed)
            torque += frames.motors.torque[body, frame]
        torque -= damping * joint_speed

        strap_stiffness = frames.straps[body, frame, STRAP_STIFFNESS]
        if strap_stiffness:
            # Backward Euler finds the rate of stretch, so that any strap is stable. Over one step, the rotor's
            # inertia and each stiffness resist that rate as a damper would.
            rotor_damping = frames.straps[body, frame, STRAP_INERTIA] / step
            strap_damping = strap_stiffness * step + frames.straps[body, frame, STRAP_DAMPING]
            total_damping = rotor_damping + damping + stiffness * step + strap_damping
            elastic_torque = strap_stiffness * state[body, frame, STRETCH]
            stretch_rate = (torque + rotor_damping * state[body, frame, STRETCH_RATE] - elastic_torque) / total_damping
            compliance = (rotor_damping + damping) / total_damping
            state[body, frame, STRETCH_RATE] = stretch_rate
            state[body, frame, COMPLIANCE] = compliance
            # The limb feels only what passes through the strap.
            torque = elastic_torque + strap_damping * stretch_rate
            damping = strap_damping * compliance

        # A lock acts on the angle at which the step would end, and so is stable however stiff it is.
        coming_angle = qpos[body, FIRST_JOINT_ANGLE + joint] + joint_speed * step
        past_stop = coming_angle - min(max(coming_angle, frames.locks.stops[frame, 0]), frames.locks.stops[frame, 1])
        frames.locks.torque[body, frame] = -LOCK_STIFFNESS * past_stop
        if past_stop:
            torque += frames.locks.torque[body, frame]
            damping += LOCK_STIFFNESS * step

        state[body, frame, TORQUE] = torque
        state[body, frame, DAMPING] = damping
        state[body, frame, JOINT_SPEED] = joint_speed


@inlined
def settle(frames: FrameArrays, qvel: np.ndarray, torques: np.ndarray, body: int, step: float) -> None:
    """Correct one body's frames for the speeds that the physics step ended with, and stretch their straps.

    Args:
        frames: What the batch wears.
        qvel: The batch's velocities after the step, of shape (body, 6 + joint).
        torques: The devices' total torque on each joint, of shape (body, joint). It is corrected in place too.
        body: The index of the body.
        step: The length of a physics step, in s.
    """
    state = frames.state
    for frame, joint in enumerate(frames.joints):
        joint_speed = qvel[body, FIRST_JOINT_SPEED + joint]
        speed_gain = joint_speed - state[body, frame, JOINT_SPEED]
        torque_loss = state[body, frame, DAMPING] * speed_gain
        torques[body, joint] -= torque_loss
        state[body, frame, TORQUE] -= torque_loss
        state[body, frame, STRETCH_RATE] -= state[body, frame, COMPLIANCE] * speed_gain
        state[body, frame, STRETCH] += state[body, frame, STRETCH_RATE] * step
        state[body, frame, SPEED] = (state[body, frame, SPEED] + joint_speed + state[body, frame, STRETCH_RATE]) / 2


@inlined
def _step_motor(motors: MotorArrays, body: int, motor: int, speed: float) -> float:
    """Move a motor's torque one step towards its command, and return that torque before friction."""
    table = motors.table
    gap = motors.command[body, motor] - motors.lagged[body, motor]
    motors.lagged[body, motor] += gap * table[body, motor, MOTOR_RESPONSE]
    torque = motors.lagged[body, motor]

    no_load_speed = table[body, motor, MOTOR_NO_LOAD_SPEED]
    if no_load_speed:
        speed_share = min(max(np.sign(torque) * speed / no_load_speed, 0.0), 1.0)  # 0 while it brakes
        sag = 1 + table[body, motor, MOTOR_DROOP] * speed_share
        limit = table[body, motor, MOTOR_STALL_TORQUE] * (1 - speed_share) / sag
        torque = min(max(torque, -limit), limit)

    friction = table[body, motor, MOTOR_FRICTION]
    if friction:
        motors.torque[body, motor] = torque - friction * np.tanh(speed / table[body, motor, MOTOR_FRICTION_SPEED])
    else:
        motors.torque[body, motor] = torque
    return torque


@inlined
def _sum_springs(springs: SpringArrays, body: int, frame: int, angle: float, speed: float, in_stance: bool) -> tuple:
    """Return the elastic torque of a frame's springs, and the total stiffness and damping that act at this instant."""
    torque = 0.0
    stiffness = 0.0
    damping = 0.0
    for spring in range(len(springs.frames)):
        if springs.frames[spring] != frame:
            continue
        rest = springs.table[body, spring, SPRING_REST]
        direction = springs.table[body, spring, SPRING_DIRECTION]
        if springs.table[body, spring, SPRING_CLUTCHED]:
            if not in_stance:
                springs.anchor[body, spring] = np.inf
                continue
            rest = _clutched_rest(springs.anchor[body, spring], angle, rest, direction)
            springs.anchor[body, spring] = rest
        if direction * (angle - rest) >= 0:
            torque -= springs.table[body, spring, SPRING_STIFFNESS] * (angle - rest)
            stiffness += springs.table[body, spring, SPRING_STIFFNESS]
        if direction * speed >= 0:
            damping += springs.table[body, spring, SPRING_DAMPING]
    return torque, stiffness, damping


@inlined
def _clutched_rest(anchor: float, angle: float, rest: float, direction: float) -> float:
    """Return the angle at which a spring is slack while its clutch is closed. `anchor` is that of the step before.

    The clutch closes on a slack spring, so it makes no energy. A two-way spring stays slack at the angle where it
    closed. A one-way spring then takes up slack like a ratchet, as far as its own `rest`.
    """
    if not np.isfinite(anchor):  # the clutch has just closed
        anchor = angle
    if not direction:
        return anchor
    return direction * max(direction * rest, min(direction * anchor, direction * angle))


@inlined
def measure(sensors: SensorArrays, frames: np.ndarray, pose: tuple, slope: float, row: np.ndarray) -> None:
    """Write the true value of each of one body's sensors of motion, with no delay or noise.

    Args:
        sensors: Where the device's sensors are.
        frames: The state of this body's frames, of shape (frame, FRAME_FIELDS).
        pose: This body's rows of `qpos`, `qvel` and `feet`, as `drive` describes them.
        slope: The floor's uphill slope, in degrees.
        row: Receives the encoders' angles, then their speeds, then each IMU's readings, and then the foot switches.
    """
    qpos, qvel, feet = pose
    encoder_count = len(sensors.encoders)
    for encoder in range(encoder_count):
        joint = sensors.encoders[encoder, 0]
        frame = sensors.encoders[encoder, 1]
        stretch = 0.0
        stretch_rate = 0.0
        if frame >= 0:  # an encoder on a frame turns with it, and not with the limb
            stretch = frames[frame, STRETCH]
            stretch_rate = frames[frame, STRETCH_RATE]
        row[encoder] = qpos[FIRST_JOINT_ANGLE + joint] + stretch
        row[encoder_count + encoder] = qvel[FIRST_JOINT_SPEED + joint] + stretch_rate

    column = 2 * encoder_count
    pelvis_up = _against_gravity(qpos, slope)
    for imu in range(len(sensors.chains)):
        # Start in the pelvis's axes, and pass through each joint on the way to the IMU's segment.
        up = pelvis_up
        angular_velocity = (qvel[3], qvel[4], qvel[5])
        for link in range(sensors.chains.shape[1]):
            joint = sensors.chains[imu, link]
            if joint >= 0:
                axis = (sensors.axes[joint, 0], sensors.axes[joint, 1], sensors.axes[joint, 2])
                angle = qpos[FIRST_JOINT_ANGLE + joint]
                up = _through_hinge(up, axis, angle, 0.0)
                angular_velocity = _through_hinge(angular_velocity, axis, angle, qvel[FIRST_JOINT_SPEED + joint])
        row[column] = up[0]
        row[column + 1] = up[1]
        row[column + 2] = angular_velocity[0]
        row[column + 3] = angular_velocity[1]
        row[column + 4] = angular_velocity[2]
        column += READINGS_PER_IMU

    for switch, leg in enumerate(sensors.switches):
        row[column + switch] = feet[leg, SOLE_HEIGHT] < 0


@inlined
def measure_effort(sensors: SensorArrays, torques: tuple, activations: np.ndarray, row: np.ndarray) -> None:
    """Write the true value of each of one body's sensors of moments and of muscles' activity.

    Args:
        sensors: Where the device's sensors are.
        torques: The moments of this body's muscles, of its passive tissues and of what it wears, each by joint.
        activations: The activation of each of its muscles.
        row: Its last columns receive the moments, and then the electrodes' readings.
    """
    of_muscles, of_tissues, of_devices = torques
    first_electrode = len(row) - len(sensors.electrodes)
    first_moment = first_electrode - len(sensors.moments)
    for moment, joint in enumerate(sensors.moments):
        row[first_moment + moment] = of_muscles[joint] + of_tissues[joint] + of_devices[joint]
    for electrode in range(len(sensors.electrodes)):
        activity = 0.0
        for muscle in range(sensors.electrodes.shape[1]):
            activity += sensors.electrodes[electrode, muscle] * activations[muscle]
        row[first_electrode + electrode] = activity


@inlined
def _against_gravity(qpos: np.ndarray, slope: float) -> tuple:
    """Return the unit vector against gravity, in the pelvis's axes.

    The world's axes are the floor's, so on a slope of so many degrees this is not the world's own up.
    """
    floor_normal = up_of(qpos[3], qpos[4], qpos[5], qpos[6])
    floor_forward = forward_of(qpos[3], qpos[4], qpos[5], qpos[6])
    sine = 0.0
    cosine = 1.0
    if slope:
        sine = np.sin(np.radians(slope))
        cosine = np.cos(np.radians(slope))
    return (
        cosine * floor_normal[0] + sine * floor_forward[0],
        cosine * floor_normal[1] + sine * floor_forward[1],
        cosine * floor_normal[2] + sine * floor_forward[2],
    )


@inlined
def _through_hinge(vector: tuple, axis: tuple, angle: float, added: float) -> tuple:
    """Return a vector in the axes of the segment beyond a hinge, plus `added` times the hinge's unit axis.

    This is Rodrigues's rotation formula. For an angular velocity, `added` is the hinge's own speed.
    """
    x, y, z = vector
    axis_x, axis_y, axis_z = axis
    sine = np.sin(angle)
    cosine = np.cos(angle)
    along_axis = (axis_x * x + axis_y * y + axis_z * z) * (1 - cosine) + added
    return (
        x * cosine - (axis_y * z - axis_z * y) * sine + axis_x * along_axis,
        y * cosine - (axis_z * x - axis_x * z) * sine + axis_y * along_axis,
        z * cosine - (axis_x * y - axis_y * x) * sine + axis_z * along_axis,
    )
