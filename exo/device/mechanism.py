"""The moving parts of what a batch of bodies wears, laid out as the arrays that the compiled physics step works on.

A *frame* is all that one device has at one joint: a motor, springs, dampers and a lock, and perhaps a strap to the
limb. This file converts those parts from a device file's degrees to radians, and owns their state. The
arithmetic is in `exo.device.kernels`.

The bodies of a batch may wear *variants* of the device in turn. A variant has the device's springs and dampers with
figures of its own, and some or all of its motors. A motor that it lacks gives nothing, and has no friction or inertia.
"""

import math
from collections.abc import Sequence

import numpy as np

from exo.agents import Arrays
from exo.body.body import SIDES, Body
from exo.device import kernels
from exo.device.device import Device, on_each_body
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
        low: Each motor's least torque, in Nm, of shape (body, motor).
        high: Each motor's greatest torque.
        request: What the controller asked for.
        command: The request, clipped to the motor's limits.
        torque: What the motor gives, after its lag, its limit at speed and its friction.
        packed: The motors as the compiled code takes them. It shares these arrays.
    """

    def __init__(
        self, body: Body, count: int, device: Device | None, variants: Sequence[Device], timestep: float
    ) -> None:
        """Make the motors of `count` bodies, for a physics step of `timestep` s. With no device, there are none."""
        motors = device.motors if device else {}
        self.coordinates = list(motors)
        self.joints = np.array([body.coordinate_names.index(name) for name in motors], int)
        self.lag = device.lag if device else 0.0
        shape = (count, len(motors))
        self.low, self.high = np.zeros((2, *shape))
        table = np.zeros((*shape, kernels.MOTOR_COLUMNS))
        for index, variant in enumerate(variants):
            wearers = slice(index, None, len(variants))
            straps = dict(variant.fitted(variant.strap))
            for name, motor in variant.motors.items():
                column = self.coordinates.index(name)
                self.low[wearers, column], self.high[wearers, column] = motor.limits
                table[wearers, column] = _motor_row(motor, straps.get(name), timestep)

        self.request = np.zeros(shape)
        self.command = np.zeros(shape)
        self.torque = np.zeros(shape)
        self._lagged = np.zeros(shape)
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

    def __init__(
        self, body: Body, count: int, worn: Sequence[Device | None], timestep: float, variants: Sequence[Device] = ()
    ) -> None:
        """Lay out the frames, at rest and with every clutch open.

        Args:
            body: The body that wears them.
            count: The number of bodies in the batch.
            worn: The device and then any orthosis, with None for one that is not worn. Only the first has motors.
            timestep: The length of a physics step, in s.
            variants: What the bodies wear in turn in place of the device, if they do not all wear it.
        """
        device, orthosis = worn
        variants = variants or ([device] if device else [])
        self.motors = Motors(body, count, device, variants, timestep)
        self.coordinates: list[str] = []
        stops = []
        spring_frames = []
        straps = [np.zeros((count, 0, kernels.STRAP_COLUMNS))]
        springs = [np.zeros((count, 0, kernels.SPRING_COLUMNS))]
        for frames_of, versions in ((device, variants), (orthosis, [orthosis] if orthosis else [])):
            if not frames_of:
                continue
            names, locks = frames_of.coordinates, dict(frames_of.fitted(frames_of.lock))
            stops += [locks[name].angle if name in locks else (-np.inf, np.inf) for name in names]
            spring_frames += [len(self.coordinates) + names.index(name) for name, _ in _springs_of(frames_of)]
            self.coordinates += names
            straps.append(on_each_body([_strap_rows(version, names) for version in versions], count))
            springs.append(on_each_body([_spring_rows(version) for version in versions], count))

        frame_count = len(self.coordinates)
        self.state = np.zeros((count, frame_count, kernels.FRAME_FIELDS))
        self._anchor = np.full((count, len(spring_frames)), np.inf)
        joints = np.array([body.coordinate_names.index(name) for name in self.coordinates], int)
        self._stops = np.radians(stops).reshape(-1, 2)
        self._joint_ranges = body.coordinate_ranges[:, joints].T
        self.packed = kernels.FrameArrays(
            joints=joints,
            legs=np.array([SIDES.index(name[-1]) for name in self.coordinates], int),
            straps=np.concatenate(straps, 1),
            fitted=np.ones((count, frame_count)),
            state=self.state,
            motors=self.motors.packed,
            springs=kernels.SpringArrays(
                frames=np.array(spring_frames, int),
                table=np.concatenate(springs, 1),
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

    def eased(self, ids: np.ndarray, angles: np.ndarray, most_nm: float) -> np.ndarray:
        """Return these bodies' angles within the locks, and where no unclutched spring gives over so much."""
        angles, springs = angles.copy(), self.packed.springs
        for joint, row in zip(self.packed.joints[springs.frames], springs.table[ids].transpose(1, 2, 0), strict=True):
            stretch = angles[:, joint] - row[kernels.SPRING_REST]
            with np.errstate(divide="ignore"):  # a damper, or a slack spring, can stretch without end
                most_stretch = most_nm / row[kernels.SPRING_STIFFNESS]
            is_resisted = (stretch * row[kernels.SPRING_DIRECTION] >= 0) & (row[kernels.SPRING_CLUTCHED] == 0)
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


def _strap_rows(device: Device, coordinates: Sequence[str]) -> np.ndarray:
    """Return one body's part of `FrameArrays.straps` at these coordinates. A frame with no strap has a row of 0."""
    rows = np.zeros((len(coordinates), kernels.STRAP_COLUMNS))
    for name, strap in device.fitted(device.strap):
        row = rows[coordinates.index(name)]
        row[kernels.STRAP_STIFFNESS] = strap.stiffness * DEGREES_PER_RADIAN
        row[kernels.STRAP_DAMPING] = strap.damping * DEGREES_PER_RADIAN
        if name in device.motors:
            row[kernels.STRAP_INERTIA] = device.motors[name].reflected_inertia
    return rows


def _springs_of(device: Device) -> list[tuple[str, Spring | Damper]]:
    """Return a device's springs and dampers with their coordinates, in the order of `SpringArrays`."""
    parts: list[Spring | Damper] = [*device.spring, *device.damper]
    return device.fitted(parts)


def _spring_rows(device: Device) -> np.ndarray:
    """Return one body's part of `SpringArrays.table`."""
    parts = [part for _, part in _springs_of(device)]
    rows = np.zeros((len(parts), kernels.SPRING_COLUMNS))
    for row, part in zip(rows, parts, strict=True):
        if isinstance(part, Spring):
            row[kernels.SPRING_STIFFNESS] = part.stiffness * DEGREES_PER_RADIAN
            row[kernels.SPRING_REST] = part.rest / DEGREES_PER_RADIAN
        else:
            row[kernels.SPRING_DAMPING] = part.damping * DEGREES_PER_RADIAN
        row[kernels.SPRING_DIRECTION] = DIRECTIONS[part.resists]
        row[kernels.SPRING_CLUTCHED] = part.engaged == "stance"
    return rows
