"""What a device can know: an encoder at each motor and an IMU on the pelvis, late and noisy."""

import numpy as np

from exo.agents import Arrays
from exo.device.delay import DelayLine

FRAME_GAP_S = 0.05
NOISE_DEG = {"angle": 1, "speed": 10, "up": 1, "gyroscope": 10}
"""Each sensor's, for each unit of `exo.sensor_noise`."""


class DeviceSensors:
    """Each body has a `delay` in seconds and a `noise` in degrees of its own."""

    def __init__(self, motors: int, count: int, frames: int, timestep: float, longest_delay: float) -> None:
        widths, self._timestep = {"angle": motors, "speed": motors, "up": 2, "gyroscope": 3}, timestep
        self.delay, self.noise = np.zeros((2, count))
        self._frames = [round(frame * FRAME_GAP_S / timestep) for frame in range(frames)]
        self._noise_scale = np.radians([NOISE_DEG[name] for name, width in widths.items() for _ in range(width)])
        self.line = DelayLine(widths, count, round(longest_delay / timestep) + self._frames[-1])

    def draw_noise(self, steps: int, rng: np.random.Generator) -> np.ndarray:
        """(step, body, sensor)."""
        draws = rng.standard_normal((steps, len(self.noise), len(self._noise_scale)))
        return draws * self.noise[:, None] * self._noise_scale

    def readings(self) -> list[Arrays]:
        """A frame at a time, newest first."""
        steps = np.rint(self.delay / self._timestep).astype(int)
        return [self.line.read(steps + frame) for frame in self._frames]
