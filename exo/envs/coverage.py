"""The range that each of the exo agent's readings had in training. Outside it, the guard does not trust the agent."""

import numpy as np

from exo.agents import AgentSpec, Arrays
from exo.device.controllers.readings import Sensor, sensors_of
from exo.envs.observations import LIMIT
from exo.envs.task import Task

UPRIGHT_S = 1.0
"""A reading counts once its walker has stayed up for at least this long after it. A fall gives almost any reading."""
MARGIN = 0.1
"""The share of a range's width that is added at either end."""
LEAST_MARGIN = 1e-3
"""What is added beside that, in the observation's scaled units, so that a reading that never changed has a range."""
REFERENCE_MARGIN_DEG = 30.0
"""How far beyond the reference's angles an agent is trusted, if its ranges are not known."""
NOTHING = -2 * LIMIT
"""Lies below any observation, and so stands for the greatest of none."""


class Coverage:
    """The lowest and the highest of each sensor's readings, among walkers that stayed up.

    The arrays hold the greatest value of each reading, and then the greatest of its negative, so that one maximum
    finds both ends. A reading first waits in its walker's row, where a fall can still discard it.
    """

    def __init__(self, count: int, spec: AgentSpec) -> None:
        """Start with no readings, for `count` walkers whose exo agent has this `spec`."""
        self._sensors = [sensor for sensor in _measuring_sensors(spec) if sensor.frame == 0]
        self._columns = [sensor.column for sensor in self._sensors]
        self._notes_an_interval = max(1, round(UPRIGHT_S / spec.period))
        self._waiting = np.full((2, count, 2 * len(self._sensors)), NOTHING, np.float32)
        """Each walker's extremes in the present interval of `UPRIGHT_S`, and in the one before it."""
        self._counted = np.full(2 * len(self._sensors), NOTHING, np.float32)
        self._notes = np.zeros((), int)

    def note(self, observation: np.ndarray) -> None:
        """Take in the exo agent's observation, of shape (walker, input). Call this once for each of its actions."""
        recent, older = self._waiting
        readings = observation[:, self._columns]
        np.maximum(recent, np.hstack([readings, -readings]), out=recent)
        self._notes += 1
        if self._notes % self._notes_an_interval == 0:
            np.maximum(self._counted, older.max(0), out=self._counted)
            older[:] = recent
            recent[:] = NOTHING

    def end(self, done: np.ndarray, completed: np.ndarray) -> None:
        """Discard the waiting readings of the walkers that are `done`, since it is not known what would have followed.

        Those of a walker that has `completed` its clip count. Both arguments have a boolean for each walker.
        """
        np.maximum(self._counted, self._waiting[:, completed].max((0, 1), initial=NOTHING), out=self._counted)
        self._waiting[:, done] = NOTHING

    def met(self) -> dict[str, list[float]]:
        """Return each reading's lowest and highest by name, with margins, in its own unit. It is empty at first."""
        highs, negated_lows = self._counted.astype(float).reshape(2, -1)
        lows = -negated_lows
        margins = MARGIN * (highs - lows) + LEAST_MARGIN
        ranges = {}
        for sensor, low, high in zip(self._sensors, lows - margins, highs + margins, strict=True):
            if low < high:
                ranges[sensor.name] = (np.array([low, high]) / sensor.scale).round(4).tolist()
        return ranges

    def arrays(self) -> Arrays:
        """Return the live arrays that a checkpoint stores, under their stored names."""
        return {"waiting": self._waiting, "met": self._counted, "noted": self._notes}


def assumed(task: Task, spec: AgentSpec) -> dict[str, list[float]]:
    """Return the ranges to trust for an agent that has none of its own, in the form of `Coverage.met`.

    They are the angles near the reference's, and for any other reading, all that its observation can hold unclipped.
    """
    widest = 1.001 * LIMIT  # so that rounding cannot put a clipped reading outside
    ranges = {sensor.reading: [-widest / sensor.scale, widest / sensor.scale] for sensor in _measuring_sensors(spec)}
    motions = (task.reference.frames, *task.reference.versions)
    all_angles = np.degrees(np.vstack([frames.angles for frames in motions]))
    for name, angles in zip(task.body.coordinate_names, all_angles.T, strict=True):
        ranges[f"angle.{name}"] = [angles.min() - REFERENCE_MARGIN_DEG, angles.max() + REFERENCE_MARGIN_DEG]
    return ranges


def _measuring_sensors(spec: AgentSpec) -> list[Sensor]:
    """Return the agent's readings, apart from its own last commands."""
    return [sensor for sensor in sensors_of(spec) if not sensor.name.startswith("last_command.")]
