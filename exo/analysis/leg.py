"""Sample a recording over one leg's gait cycles, between that leg's own events and along its own strides."""

from functools import cached_property

import numpy as np
import pandas as pd

from exo.analysis.cycles import PERCENT, side_cycles, stride_directions, values_along
from exo.analysis.heading import vectors_along


class LegCycles:
    """The gait cycles of one leg. Its times and curves are arrays with shape (cycles, points).

    Attributes:
        recording: The recording that the cycles are in.
        side: `l` or `r`.
        cycles: This leg's rows of `find_cycles`.
        episodes: The number of each cycle's episode.
        outward_sign: 1 for the left leg and -1 for the right. It turns leftward into away from the other leg.
    """

    def __init__(self, recording: pd.DataFrame, cycles: pd.DataFrame, side: str) -> None:
        self.recording = recording
        self.side = side
        self.cycles = side_cycles(cycles, side)
        self.episodes = self.cycles["episode"].to_numpy()
        self.outward_sign = 1 if side == "l" else -1

    def times(self, first_event: str, last_event: str, points: int = len(PERCENT)) -> np.ndarray:
        """Return evenly spaced times, in seconds, between two events of each cycle: `start`, `toe_off` or `end`."""
        return np.linspace(self.cycles[first_event].to_numpy(), self.cycles[last_event].to_numpy(), points, axis=1)

    def curves(self, times: np.ndarray, *columns: str) -> list[np.ndarray]:
        """Return each column's values at these times, as an array of the same shape.

        A vector is turned so that its x points the way that the stride goes. A column that was not recorded is NaN.
        """
        recorded = [column for column in columns if column in self.recording]
        curves = {column: np.full(times.shape, np.nan) for column in columns if column not in recorded}
        if recorded:
            values = values_along(self.recording, recorded, self.episodes[:, None], times, self._directions)
            for index, column in enumerate(recorded):
                curves[column] = values[..., index]
        return [curves[column] for column in columns]

    def outward(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the part of a vector on the floor that lies across each stride, away from the other leg."""
        return self.outward_sign * vectors_along(self._directions, np.stack([x, y], axis=-1))[..., 1]

    @cached_property
    def _directions(self) -> np.ndarray:
        return stride_directions(self.recording, self.cycles)[:, None]
