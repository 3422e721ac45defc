"""The safety guard that stands between a controller and the motors. The exports to C and ONNX do the same sums.

Every controller's torque fades to 0 while its wearer is still. A learned agent has three more bounds:

- Its torque may change only so fast.
- It may not push a joint into the end of its range.
- Its torque fades to 0 while any reading is outside its *trusted range*. That is the range that training saw in walkers
  that stayed up, widened by a tenth at either end. An agent that was stored with no ranges is trusted within 30° of its
  reference motion's angles.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from exo.agents import AgentSpec
from exo.body.body import Body
from exo.device.controllers.readings import sensors_of
from exo.device.device import Device
from exo.device.stillness import Stillness

UNBOUNDED = 1e30
"""A bound that no real value reaches. A float32 can hold it, and infinity and NaN both fail a test against it."""


@dataclass(frozen=True)
class Guard:
    """The bounds on one device's torques.

    Readings have the shape (body, sensor), with a column for each of `sensors_of`, in that sensor's own unit. Torques
    are in Nm, and have the shape (body, motor).
    """

    trusted: np.ndarray
    """The least and the greatest trusted value of each reading, of shape (2, sensor)."""
    limits: np.ndarray
    """The least and the greatest torque of each motor, in Nm, of shape (2, motor)."""
    joint_ranges: np.ndarray
    """The least and the greatest angle of each motor's joint, in degrees, of shape (2, motor)."""
    encoders: np.ndarray
    """For each motor, the column of the readings that holds its joint's angle."""
    last_commands: np.ndarray
    """For each motor, the column of the readings that holds its last command."""
    margin: float
    """Over this many degrees before an end of a joint's range, the limit on torque towards that end falls to 0."""
    max_step: float
    """The most that a learned agent's torque may change from one command to the next, in Nm."""
    fade_step: float
    """How much a torque that is fading to 0 changes from one command to the next, in Nm."""
    columns: np.ndarray
    """For each sensor, its column in the agent's observation."""
    scales: np.ndarray
    """For each sensor, what its reading is multiplied by in the agent's observation."""
    stillness: Stillness
    """The detector that tells when the wearer is still."""

    @classmethod
    def of(cls, device: Device, body: Body, spec: AgentSpec, trusted_ranges: Mapping[str, Sequence[float]]) -> "Guard":
        """Return the guard of a device.

        Args:
            device: The device, whose `[control]` table sets the guard.
            body: The body that wears it, which gives the joints' ranges.
            spec: The inputs and outputs of the agent that commands the motors.
            trusted_ranges: The least and the greatest trusted value, by reading. Any other is trusted if it is finite.
        """
        sensors = sensors_of(spec)
        names = [sensor.name for sensor in sensors]
        trusted = [trusted_ranges.get(sensor.reading, (-UNBOUNDED, UNBOUNDED)) for sensor in sensors]

        coordinates = {coordinate.name: coordinate for coordinate in body.coordinates}
        encoders = []
        joint_ranges = []
        for motor in spec.outputs:
            if f"angle.{motor}" in names:
                encoders.append(names.index(f"angle.{motor}"))
                joint_ranges.append(np.degrees([coordinates[motor].low, coordinates[motor].high]))
            else:  # with no encoder the range has no ends, so any column will do for the angle
                encoders.append(0)
                joint_ranges.append(np.array([-UNBOUNDED, UNBOUNDED]))

        max_step = device.control.torque_rate * spec.period
        return cls(
            trusted=np.array(trusted).T,
            limits=np.array([motor.limits for motor in device.motors.values()], float).T,
            joint_ranges=np.array(joint_ranges).T,
            encoders=np.array(encoders),
            last_commands=np.array([names.index(f"last_command.{motor}") for motor in spec.outputs]),
            margin=device.control.range_margin,
            max_step=max_step,
            fade_step=min(max_step, device.max_torque * spec.period / device.control.fade),
            columns=np.array([sensor.column for sensor in sensors]),
            scales=np.array([sensor.scale for sensor in sensors]),
            stillness=Stillness.of(device, spec),
        )

    def for_a_written_controller(self) -> "Guard":
        """Return the guard without the bounds that only a learned agent has, on its rate and near a joint's ends."""
        no_ends = np.full_like(self.joint_ranges, UNBOUNDED) * [[-1], [1]]
        return replace(self, joint_ranges=no_ends, max_step=UNBOUNDED)

    def readings(self, observation: np.ndarray, last_command: np.ndarray) -> np.ndarray:
        """Return the readings that an observation holds, in their own units.

        Args:
            observation: What the agent sees, of shape (body, input).
            last_command: The motors' exact last commands, which replace the observation's rounded copies.
        """
        readings = observation[:, self.columns] / self.scales
        readings[:, self.last_commands] = last_command
        return readings

    def trusts(self, readings: np.ndarray) -> np.ndarray:
        """Return whether all of each body's readings are within their trusted ranges, of shape (body, 1)."""
        least_trusted, greatest_trusted = self.trusted
        return ((readings >= least_trusted) & (readings <= greatest_trusted)).all(1, keepdims=True)

    def __call__(self, readings: np.ndarray, torques: np.ndarray) -> np.ndarray:
        """Return a learned agent's torques within its bounds: the rate, the joints' ranges and the trusted readings."""
        is_trusted = self.trusts(readings)
        angles = readings[:, self.encoders]
        low = self.limits[0] * ((angles - self.joint_ranges[0]) / self.margin).clip(0, 1)
        high = self.limits[1] * ((self.joint_ranges[1] - angles) / self.margin).clip(0, 1)

        target = np.where(is_trusted, torques.clip(low, high), 0)
        step = np.where(is_trusted, self.max_step, self.fade_step)
        last_command = self._last_command(readings)
        return target.clip(last_command - step, last_command + step)

    def unless_still(self, readings: np.ndarray, torques: np.ndarray, memory: np.ndarray) -> np.ndarray:
        """Return the torques for a wearer who is moving, and for one who is still the last command, faded by one step.

        This applies to every controller. Call it exactly once for each command.

        Args:
            readings: The present readings.
            torques: What the controller asks for.
            memory: The state of `stillness`, of shape (body, stillness.memory_size). It is updated in place.
        """
        is_still = self.stillness.update(readings, memory)
        if not is_still.any():
            return torques
        last_command = self._last_command(readings)
        faded = last_command - last_command.clip(-self.fade_step, self.fade_step)
        return np.where(is_still, faded, torques)

    def _last_command(self, readings: np.ndarray) -> np.ndarray:
        """Return the last commands, within the motors' limits. One that is not finite counts as 0."""
        last_command = readings[:, self.last_commands]
        return np.where(np.abs(last_command) <= UNBOUNDED, last_command, 0).clip(*self.limits)
