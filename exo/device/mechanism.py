"""The moving parts of what a batch of bodies wears, laid out as the arrays that the compiled physics step works on.

A *frame* is all that one device has at one joint: a motor, springs, dampers and a lock, and perhaps a strap to the
limb. This file converts those parts from a device file's degrees to radians, and owns their state. The
arithmetic is in `exo.device.kernels`.
"""

import math
from collections.abc import Sequence

import numpy as np

from exo.agents import Arrays
from exo.body.body import SIDES, Body
from exo.device import kernels
from exo.device.device import Device
from exo.device.parts import Damper, Motor, Spring, Strap

FRICTION_SPEED = 0.3
"""The least speed over which dry friction changes sign, in rad/s."""
LEAST_INERTIA = {"hip": 0.3, "hip_adduction": 0.3, "knee": 0.1, "ankle": 0.014}
"""Roughly the inertia that a motor at each joint turns when the joints around it are free, in kg m²."""
DIRECTIONS = {"positive": 1, "negative": -1, "both": 0}
"""The sign of the motion that a spring or damper resists, for each value of its `resists`."""
DEGREES_PER_RADIAN = 180 / math.pi


class Motors:
    """The commands and torques of a device's motors, for a batch of bodies.

    Attributes:
        coordinates: The name of the coordinate that each motor drives, such as `knee_angle_l`.
        joints: The index of each of those among the body's coordinates.
        lag: The time constant of the slowest motor, in s.
        low: Each motor's least torque, in Nm.
        high: Each motor's greatest torque, in Nm.
        request: What the controller asked for, in Nm, of shape (body, motor).
        command: The request, clipped to the motor's limits.
        torque: What the motor gives, after its lag, its limit at speed and its friction.
        packed: The motors as the compiled code takes them. It shares these arrays.
    """

    def __init__(self, body: Body, count: int, device: Device | None, timestep: float) -> None:
        """Make the motors of `count` bodies, for a physics step of `timestep` s. With no device, there are none."""
        motors = device.motors if device else {}
        straps = dict(device.fitted(device.strap)) if device else {}
        self.coordinates = list(motors)
        self.joints = np.array([body.coordinate_names.index(name) for name in motors], int)
        self.lag = device.lag if device else 0.0
        self.low, self.high = np.array([motor.limits for motor in motors.values()]).reshape(-1, 2).T

        shape = (count, len(motors))
        self.request = np.zeros(shape)
        self.command = np.zeros(shape)
        self.torque = np.zeros(shape)
        self._lagged = np.zeros(shape)
        rows = [_motor_row(motor, straps.get(name), timestep) for name, motor in motors.items()]
        table = np.array(rows, float).reshape(-1, kernels.MOTOR_COLUMNS)
        self.packed = kernels.MotorArrays(table, self.command, self._lagged, self.torque)

    def arrays(self) -> Arrays:
        """Return the live arrays of the motors' state, under the names that a checkpoint stores."""
        return {"request": self.request, "command": self.command, "torque": self.torque, "motor": self._lagged}


class Mechanism:
    """All the frames that a batch of bodies wears: first the device's, and then those of an orthosis worn with it.

    Attributes:
        motors: The device's motors, which are on the first frames.
        coordinates: The name of each frame's coordinate. One appears twice if the device and the orthosis share it.
        state: The state of each frame, of shape (body, frame, field). `exo.device.kernels` names the fields.
        packed: The frames as the compiled code takes them. It shares these arrays.
    """

    def __init__(self, body: Body, count: int, worn: Sequence[Device | None], timestep: float) -> None:
        """Lay out the frames, at rest and with every clutch open.

        Args:
            body: The body that wears them.
            count: The number of bodies in the batch.
            worn: The device and then any orthosis, with None for one that is not worn. Only the first has motors.
            timestep: The length of a physics step, in s.
        """
        self.motors = Motors(body, count, worn[0], timestep)
        self.coordinates: list[str] = []
        strap_rows = []
        stops = []
        spring_rows = []
        spring_frames = []
        for device in filter(None, worn):
            first_frame = len(self.coordinates)
            self.coordinates += device.coordinates
            straps = dict(device.fitted(device.strap))
            locks = dict(device.fitted(device.lock))
            for name in device.coordinates:
                stops.append(locks[name].angle if name in locks else (-np.inf, np.inf))
                strap_rows.append(_strap_row(straps.get(name), device.motors.get(name)))
            passive_parts: list[Spring | Damper] = [*device.spring, *device.damper]
            for name, part in device.fitted(passive_parts):
                spring_rows.append(_spring_row(part))
                spring_frames.append(first_frame + device.coordinates.index(name))

        frame_count = len(self.coordinates)
        self.state = np.zeros((count, frame_count, kernels.FRAME_FIELDS))
        self._anchor = np.full((count, len(spring_rows)), np.inf)
        joints = np.array([body.coordinate_names.index(name) for name in self.coordinates], int)
        self._stops = np.radians(stops).reshape(-1, 2)
        self._joint_ranges = body.coordinate_ranges[:, joints].T
        self.packed = kernels.FrameArrays(
            joints=joints,
            legs=np.array([SIDES.index(name[-1]) for name in self.coordinates], int),
            straps=np.array(strap_rows, float).reshape(-1, kernels.STRAP_COLUMNS),
            fitted=np.ones((count, frame_count)),
            state=self.state,
            motors=self.motors.packed,
            springs=kernels.SpringArrays(
                frames=np.array(spring_frames, int),
                table=np.array(spring_rows, float).reshape(-1, kernels.SPRING_COLUMNS),
                anchor=self._anchor,
            ),
            locks=kernels.LockArrays(stops=self._stops.copy(), torque=np.zeros((count, frame_count))),
        )

    def close_locks(self, share: float) -> None:
        """Put each lock's stops this share of the way, from 0 to 1, from the ends of its joint's range to their own."""
        low, high = self._joint_ranges.T
        room = np.column_stack([low - self._stops[:, 0].clip(low), high - self._stops[:, 1].clip(max=high)])
        self.packed.locks.stops[:] = self._stops + (1 - share) * room

    def reset(self, ids: np.ndarray) -> None:
        """Start a new episode for the bodies with these indices: no torque, no stretch, and every clutch open."""
        for array in (self.state, self.packed.locks.torque, *self.motors.arrays().values()):
            array[ids] = 0
        self._anchor[ids] = np.inf

    def eased(self, angles: np.ndarray, most_nm: float) -> np.ndarray:
        """Return angles (body, coordinate) within the locks, at which no unclutched spring gives over so much."""
        angles, springs = angles.copy(), self.packed.springs
        for joint, row in zip(self.packed.joints[springs.frames], springs.table, strict=True):
            if row[kernels.SPRING_STIFFNESS] and not row[kernels.SPRING_CLUTCHED]:
                stretch = angles[:, joint] - row[kernels.SPRING_REST]
                most_stretch = most_nm / row[kernels.SPRING_STIFFNESS]
                is_resisted = stretch * row[kernels.SPRING_DIRECTION] >= 0
                angles[:, joint] -= is_resisted * (stretch - stretch.clip(-most_stretch, most_stretch))
        for joint, (low, high) in zip(self.packed.joints, self.packed.locks.stops, strict=True):
            angles[:, joint] = angles[:, joint].clip(low, high)
        return angles

    def arrays(self) -> Arrays:
        """Return the live arrays of all the state, under the names that a checkpoint stores."""
        arrays: Arrays = {}
        if self.motors.coordinates:
            arrays |= self.motors.arrays()
        if self.coordinates:
            arrays |= {"frames": self.state, "anchor": self._anchor}
        return arrays


def _motor_row(motor: Motor, strap: Strap | None, timestep: float) -> np.ndarray:
    """Return a motor's row of `MotorArrays.table`."""
    row = np.zeros(kernels.MOTOR_COLUMNS)
    row[kernels.MOTOR_RESPONSE] = -math.expm1(-timestep / motor.lag) if motor.lag else 1.0
    row[kernels.MOTOR_STALL_TORQUE] = motor.stall_torque
    row[kernels.MOTOR_NO_LOAD_SPEED] = math.radians(motor.no_load_speed)
    row[kernels.MOTOR_FRICTION] = motor.friction
    row[kernels.MOTOR_FRICTION_SPEED] = _friction_speed(motor, strap, timestep)
    if motor.drive:
        row[kernels.MOTOR_DROOP] = motor.drive.droop
    return row


def _friction_speed(motor: Motor, strap: Strap | None, timestep: float) -> float:
    """Return the speed over which a motor's friction changes sign, in rad/s.

    It is no less than the speed that the friction takes away in one step. Otherwise the motor would chatter.
    """
    limb_inertia = LEAST_INERTIA[motor.joint]
    if strap:  # within one step, a soft strap hides most of the limb from the motor
        through_strap = (strap.stiffness * timestep + strap.damping) * DEGREES_PER_RADIAN * timestep
        limb_inertia = min(limb_inertia, through_strap)
    return max(FRICTION_SPEED, motor.friction * timestep / (limb_inertia + motor.reflected_inertia))


def _strap_row(strap: Strap | None, motor: Motor | None) -> np.ndarray:
    """Return a frame's row of `FrameArrays.straps`, which is all 0 if it has no strap."""
    row = np.zeros(kernels.STRAP_COLUMNS)
    if strap:
        row[kernels.STRAP_STIFFNESS] = strap.stiffness * DEGREES_PER_RADIAN
        row[kernels.STRAP_DAMPING] = strap.damping * DEGREES_PER_RADIAN
        if motor:
            row[kernels.STRAP_INERTIA] = motor.reflected_inertia
    return row


def _spring_row(part: Spring | Damper) -> np.ndarray:
    """Return a spring's or a damper's row of `SpringArrays.table`."""
    row = np.zeros(kernels.SPRING_COLUMNS)
    if isinstance(part, Spring):
        row[kernels.SPRING_STIFFNESS] = part.stiffness * DEGREES_PER_RADIAN
        row[kernels.SPRING_REST] = part.rest / DEGREES_PER_RADIAN
    else:
        row[kernels.SPRING_DAMPING] = part.damping * DEGREES_PER_RADIAN
    row[kernels.SPRING_DIRECTION] = DIRECTIONS[part.resists]
    if part.engaged == "stance":
        row[kernels.SPRING_CLUTCHED] = 1
    return row
