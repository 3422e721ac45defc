"""What a device can know: an encoder at each motor and an IMU on the pelvis, late and noisy."""

from collections.abc import Callable

import numpy as np

from exo.agents import Arrays
from exo.body.quaternions import up_in_body
from exo.device.delay import DelayLine

FRAME_GAP_S = 0.05
NOISE_DEG = {"angle": 1, "speed": 10, "up": 1, "gyroscope": 10}
"""Each sensor's, for each unit of `exo.sensor_noise`."""


def measure(qpos: np.ndarray, qvel: np.ndarray, joints: np.ndarray) -> Arrays:
    """The true value of each sensor, in radians and seconds."""
    encoders = {"angle": qpos[:, 7:][:, joints], "speed": qvel[:, 6:][:, joints]}
    return encoders | {"up": up_in_body(qpos[:, 3:7])[:, :2], "gyroscope": qvel[:, 3:6]}


class DeviceSensors:
    """Each body has a `delay` in seconds and a `noise` in degrees of its own."""

    def __init__(self, truth: Callable[[], Arrays], frames: int, timestep: float, longest_delay: float) -> None:
        self._truth, self._timestep, now = truth, timestep, truth()
        self.delay, self.noise = np.zeros((2, len(now["angle"])))
        self._frames = [round(frame * FRAME_GAP_S / timestep) for frame in range(frames)]
        self._noise_scale = np.radians([NOISE_DEG[name] for name, values in now.items() for _ in values.T])
        self.line = DelayLine(now, round(longest_delay / timestep) + self._frames[-1])

    def reset(self, ids: np.ndarray) -> None:
        self.line.fill(ids, self._truth())

    def sense(self, rng: np.random.Generator) -> None:
        draws = rng.standard_normal((len(self.noise), len(self._noise_scale))) if self.noise.any() else 0.0
        self.line.push(self._truth(), draws * self.noise[:, None] * self._noise_scale)

    def readings(self) -> list[Arrays]:
        """A frame at a time, newest first."""
        steps = np.rint(self.delay / self._timestep).astype(int)
        return [self.line.read(steps + frame) for frame in self._frames]
