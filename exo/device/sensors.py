"""The readings of a device's encoders, inertial measurement units (IMUs), foot switches and sensors of effort.

The compiled physics step writes each sensor's value into a delay line. A controller reads that line at a few ages,
each of which is a *history frame*: frame 0 holds the newest readings, and the later frames hold older ones.
"""

from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from exo.agents import Arrays
from exo.body.body import GROUP_ACTIONS, GROUPS, SIDES, Body, sideless
from exo.device.delay import DelayLine
from exo.device.device import Device
from exo.device.kernels import SensorArrays
from exo.errors import unknown

NO_SENSORS = SensorArrays(
    encoders=np.zeros((0, 2), int),
    chains=np.zeros((0, 0), int),
    axes=np.zeros((0, 3)),
    switches=np.zeros(0, int),
    moments=np.zeros(0, int),
    electrodes=np.zeros((0, 0)),
    fitted=np.zeros((0, 0)),
)
"""What the compiled code is given for bodies whose device has no motors, and so nothing to read sensors for."""


class Channel(NamedTuple):
    """A group of readings of one kind, such as all the encoders' angles, or one IMU's three angular velocities."""

    name: str
    """The first part of its readings' names, such as `angle` or `shank_gyroscope`."""
    labels: list[str]
    """The second part of each reading's name, such as `knee_angle_l` or `pitch_l`."""
    scale: float
    """What multiplies its readings, in radians and seconds, to make an observation of about 1 in size."""
    noise_deg: float
    """The standard deviation of its noise, in degrees or degrees a second, for each degree of `sensors.noise`."""
    side: str = ""
    """`_l` or `_r` for an IMU on a leg, and otherwise empty."""

    @property
    def key(self) -> str:
        """Return a name that tells this channel from the same one on the other leg."""
        return self.name + self.side


def channels(device: Device) -> list[Channel]:
    """Return a device's channels, in the order in which the compiled `measure` and `measure_effort` write them."""
    possible = [
        Channel("angle", device.encoders, scale=2, noise_deg=1),
        Channel("speed", device.encoders, scale=0.3, noise_deg=10),
    ]
    for segment in device.imus:
        possible += _imu_channels(segment)
    possible.append(Channel("contact", device.foot_switches, scale=1, noise_deg=0))
    possible.append(Channel("moment", device.moments, scale=0.02, noise_deg=0))
    possible.append(Channel("emg", device.electrodes, scale=5, noise_deg=0))
    return [channel for channel in possible if channel.labels]


def electrode_weights(body: Body, device: Device) -> np.ndarray:
    """Return the share of each of a device's electrodes that each muscle has, of shape (electrode, muscle).

    An electrode on a group reads what a recording's `group.` column holds.

    Raises:
        ExoError: If an electrode is on no muscle or group of the body.
    """
    names = [*GROUPS, *map(str.lower, body.muscle_names)]
    weights = dict(zip(names, np.vstack([body.group_shares, np.eye(len(body.muscles))]), strict=True))
    for name in device.electrodes:
        if name not in weights:
            raise unknown("muscle or group in sensors.emg:", sideless(name), dict.fromkeys(map(sideless, names)))
    return np.array([weights[name] for name in device.electrodes]).reshape(-1, len(body.muscles))


def electrodes_by_action(body: Body, device: Device) -> dict[tuple[str, int], list[str]]:
    """Return a device's electrodes by each coordinate that their muscles turn, and the sign of that turn."""
    groups_of = {muscle.name.lower(): muscle.groups for muscle in body.muscles}
    electrodes: dict[tuple[str, int], list[str]] = {}
    for name in device.electrodes:
        for group in groups_of.get(name, (name,)):
            joint, sign = GROUP_ACTIONS[sideless(group)]
            electrodes.setdefault((joint + group[-2:], sign), []).append(name)
    return electrodes


def _imu_channels(segment: str) -> list[Channel]:
    """Return the two channels of an IMU. The pelvis's readings have names like `up.x`, and a shank's `shank_up.x_l`."""
    prefix = "" if segment == "pelvis" else f"{sideless(segment)}_"
    side = segment.removeprefix(sideless(segment))
    if side:  # a leg swings much further and faster than the trunk
        up_scale = 2.0
        gyroscope_scale = 0.3
    else:
        up_scale = 5.0
        gyroscope_scale = 1.0
    up_labels = [axis + side for axis in ("x", "y")]
    gyroscope_labels = [axis + side for axis in ("roll", "pitch", "yaw")]
    return [
        Channel(f"{prefix}up", up_labels, up_scale, noise_deg=1, side=side),
        Channel(f"{prefix}gyroscope", gyroscope_labels, gyroscope_scale, noise_deg=10, side=side),
    ]


class DeviceSensors:
    """The sensors of a device that a batch of bodies wears.

    Attributes:
        delay: How late each body's readings are, in s, of shape (body,). The caller sets it.
        noise: Each body's level of noise, in degrees, of shape (body,). The caller sets it.
        line: The recent readings, which the compiled code writes.
        packed: Where the sensors are, as the compiled code takes it.
    """

    def __init__(
        self, body: Body, count: int, device: Device, ages: list[float], timestep: float, longest: float
    ) -> None:
        """Make the sensors, at first with no delay and no noise.

        Args:
            body: The body that wears the device.
            count: The number of bodies in the batch.
            device: The device, which says what sensors there are.
            ages: How much older than the newest readings each history frame is, in s, in rising order.
            timestep: The length of a physics step, in s.
            longest: The longest `delay` that any body will be given, in s.
        """
        self.delay = np.zeros(count)
        self.noise = np.zeros(count)
        self._timestep = timestep
        self._age_steps = [round(age / timestep) for age in ages]

        widths = {}
        labels = []
        noise_degrees = []
        for channel in channels(device):
            widths[channel.key] = len(channel.labels)
            labels += channel.labels
            noise_degrees += [channel.noise_deg] * len(channel.labels)
        self._noise_scale = np.radians(noise_degrees)
        self.line = DelayLine(widths or {"none": 0}, count, round(longest / timestep) + self._age_steps[-1])
        self.packed = _pack(body, device, fitted=np.ones((count, len(labels))))

        self._comes_with = np.zeros((len(device.motors), len(labels)))  # 1 where a motor brings a reading's sensor
        for row, motor in enumerate(device.motors):
            self._comes_with[row] = [_comes_with_motor(label, motor, device) for label in labels]

    def follow_motors(self, ids: np.ndarray, fitted: np.ndarray) -> None:
        """Make a sensor read 0 in the bodies that have none of the motors that it comes with.

        Args:
            ids: The indices of the bodies.
            fitted: 1 where one of those bodies has a motor and 0 where it does not, of shape (len(ids), motor).
        """
        self.packed.fitted[ids] = fitted @ self._comes_with > 0

    def draw_noise(self, steps: int, rng: np.random.Generator) -> np.ndarray:
        """Return the noise for so many physics steps, in radians and seconds, of shape (step, body, reading)."""
        draws = rng.standard_normal((steps, len(self.noise), len(self._noise_scale)))
        return draws * self.noise[:, None] * self._noise_scale

    def readings(self) -> list[Arrays]:
        """Return the delayed readings of each history frame, newest first.

        A frame holds an array of shape (body, label) for each channel's key, in radians and seconds.
        """
        delay_steps = np.rint(self.delay / self._timestep).astype(int)
        return [self.line.read(delay_steps + age) for age in self._age_steps]


def _comes_with_motor(label: str, motor: str, device: Device) -> bool:
    """Return whether a body that has this motor also has the sensor of the reading with this label.

    An encoder is built into its motor, unless the file lists its encoders. Any other sensor on a leg with motors comes
    with each motor of that leg. The rest, such as an IMU on the trunk, come with every motor.
    """
    if label in device.motors and device.sensors.encoders is None:
        return label == motor
    side = label[-2:]
    if any(name.endswith(side) for name in device.motors):
        return motor.endswith(side)
    return True


def _pack(body: Body, device: Device, fitted: np.ndarray) -> SensorArrays:
    """Return where the device's sensors are on this body, as indices for the compiled code."""
    coordinates = body.coordinate_names
    skeleton = ElementTree.fromstring(body.skeleton)

    encoders = []
    for name in device.encoders:
        frame = device.coordinates.index(name) if name in device.coordinates else -1
        encoders.append((coordinates.index(name), frame))

    paths = [_joints_to(segment, skeleton) for segment in device.imus]
    chains = np.full((len(paths), max(map(len, paths), default=0)), -1)
    for chain, path in zip(chains, paths, strict=True):
        chain[: len(path)] = [coordinates.index(name) for name in path]

    axis_texts = {joint.get("name"): joint.get("axis", "0 0 1") for joint in skeleton.iter("joint")}
    axes = np.array([axis_texts[name].split() for name in coordinates], np.float64)
    return SensorArrays(
        encoders=np.array(encoders, int).reshape(-1, 2),
        chains=chains,
        axes=axes / np.linalg.norm(axes, axis=1)[:, None],
        switches=np.array([SIDES.index(name[-1]) for name in device.foot_switches], int),
        moments=np.array([coordinates.index(name) for name in device.moments], int),
        electrodes=electrode_weights(body, device),
        fitted=fitted,
    )


def _joints_to(segment: str, skeleton: ElementTree.Element) -> list[str]:
    """Return the names of the joints from the pelvis to a segment of an MJCF skeleton, in that order.

    A skeleton with no lumbar joint has no torso of its own. The list for it is empty, so its IMU reads the pelvis.
    """
    joints = []
    for ancestor in skeleton.iter("body"):
        if any(descendant.get("name") == segment for descendant in ancestor.iter("body")):
            joints += [str(joint.get("name")) for joint in ancestor.findall("joint")]
    return joints
