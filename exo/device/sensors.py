"""What a device can know: its encoders, IMUs and foot switches, late and noisy."""

from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from exo.agents import Arrays
from exo.body.body import SIDES, Body, sideless
from exo.device.delay import DelayLine
from exo.device.device import Device
from exo.device.kernels import SensorArrays

NO_SENSORS = SensorArrays(
    np.zeros((0, 2), int), np.zeros((0, 0), int), np.zeros((0, 3)), np.zeros(0, int), np.zeros((0, 0))
)


class Channel(NamedTuple):
    """Some readings of one kind."""

    name: str
    labels: list[str]
    scale: float
    """Brings them to about 1, from radians and seconds."""
    noise_deg: float
    """For each unit of the device's."""
    side: str = ""

    @property
    def key(self) -> str:
        return self.name + self.side


def channels(device: Device) -> list[Channel]:
    """The pelvis's IMU is `up` and `gyroscope`. Another's has its segment before those, and its side after a label."""
    found = [Channel("angle", device.encoders, 2, 1), Channel("speed", device.encoders, 0.3, 10)]
    for segment in device.imus:
        stem, side = f"{sideless(segment)}_".removeprefix("pelvis_"), segment.removeprefix(sideless(segment))
        up, spin = (2, 0.3) if side else (5, 1)  # a leg swings far
        found.append(Channel(f"{stem}up", [axis + side for axis in "xy"], up, 1, side))
        found.append(Channel(f"{stem}gyroscope", [axis + side for axis in ("roll", "pitch", "yaw")], spin, 10, side))
    found.append(Channel("contact", device.foot_switches, 1, 0))
    return [channel for channel in found if channel.labels]


class DeviceSensors:
    """Each body has a `delay` in seconds and a `noise` in degrees of its own."""

    def __init__(
        self, body: Body, count: int, device: Device, ages: list[float], timestep: float, longest: float
    ) -> None:
        """`ages` are the frames'. `longest` is the greatest delay that a body may have."""
        own, self._timestep = channels(device), timestep
        self.delay, self.noise = np.zeros((2, count))
        self._frames = [round(age / timestep) for age in ages]
        self._noise_scale = np.radians([channel.noise_deg for channel in own for _ in channel.labels])
        widths = {channel.key: len(channel.labels) for channel in own}
        self.line = DelayLine(widths or {"none": 0}, count, round(longest / timestep) + self._frames[-1])
        self.packed = _pack(body, device, np.ones((count, len(self._noise_scale))))
        labels = [label for channel in own for label in channel.labels]
        needs = [[_goes_with(label, motor, device) for label in labels] for motor in device.motors]
        self._needs = np.array(needs, float)

    def follow_motors(self, ids: np.ndarray, fitted: np.ndarray) -> None:
        """A sensor reads 0 if none of the motors that it comes with is fitted."""
        self.packed.fitted[ids] = fitted @ self._needs > 0

    def draw_noise(self, steps: int, rng: np.random.Generator) -> np.ndarray:
        """(step, body, sensor)."""
        draws = rng.standard_normal((steps, len(self.noise), len(self._noise_scale)))
        return draws * self.noise[:, None] * self._noise_scale

    def readings(self) -> list[Arrays]:
        """A frame at a time, newest first."""
        steps = np.rint(self.delay / self._timestep).astype(int)
        return [self.line.read(steps + frame) for frame in self._frames]


def _goes_with(label: str, motor: str, device: Device) -> bool:
    """An encoder is its motor's, unless the file lists its own. Any other sensor on a leg is of that leg's motors."""
    if label in device.motors and device.sensors.encoders is None:
        return label == motor
    return label[-2:] == motor[-2:] or not any(own[-2:] == label[-2:] for own in device.motors)


def _pack(body: Body, device: Device, fitted: np.ndarray) -> SensorArrays:
    names, frames, root = body.coordinate_names, device.coordinates, ElementTree.fromstring(body.skeleton)
    encoders = [(names.index(name), frames.index(name) if name in frames else -1) for name in device.encoders]
    hinges = {joint.get("name"): joint.get("axis", "0 0 1") for joint in root.iter("joint")}
    axes = np.array([hinges[name].split() for name in names], np.float64)
    chains = np.full((len(device.imus), len(names)), -1)
    for chain, segment in zip(chains, device.imus, strict=True):  # a rigid body's torso is its pelvis, with no joints
        carriers = [own for own in root.iter("body") if any(inner.get("name") == segment for inner in own.iter("body"))]
        joints = [names.index(str(joint.get("name"))) for own in carriers for joint in own.findall("joint")]
        chain[: len(joints)] = joints
    switches = np.array([SIDES.index(name[-1]) for name in device.foot_switches], int)
    chains = np.ascontiguousarray(chains[:, (chains >= 0).any(0)])
    return SensorArrays(
        np.array(encoders, int).reshape(-1, 2), chains, axes / np.linalg.norm(axes, axis=1)[:, None], switches, fitted
    )
