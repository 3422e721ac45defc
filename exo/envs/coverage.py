"""The range of each of the exo agent's readings in training. Outside it, the guard does not trust the agent."""

import numpy as np

from exo.agents import AgentSpec, Arrays
from exo.device.controllers.readings import sensors_of
from exo.envs.observations import LIMIT
from exo.envs.task import Task

UPRIGHT_S = 1.0
"""A reading counts once its walker has stayed up for this long after it. A fall meets almost any."""
MARGIN = 0.1
"""Of a range, added at either end."""
REFERENCE_MARGIN_DEG = 30.0
NOTHING = -2 * LIMIT


class Coverage:
    """Each array holds the greatest of the observation, and then of its negative."""

    def __init__(self, count: int, spec: AgentSpec) -> None:
        self._sensors = [own for own in sensors_of(spec) if not own.frame and not own.name.startswith("last_command.")]
        self._columns, self._every = [own.column for own in self._sensors], max(1, round(UPRIGHT_S / spec.period))
        self._waiting = np.full((2, count, 2 * len(self._sensors)), NOTHING, np.float32)
        self._met, self._noted = np.full(2 * len(self._sensors), NOTHING, np.float32), np.zeros((), int)

    def note(self, observation: np.ndarray) -> None:
        (recent, older), seen = self._waiting, observation[:, self._columns]
        np.maximum(recent, np.hstack([seen, -seen]), out=recent)
        self._noted += 1
        if not self._noted % self._every:
            np.maximum(self._met, older.max(0), out=self._met)
            older[:], recent[:] = recent, NOTHING

    def end(self, done: np.ndarray, completed: np.ndarray) -> None:
        """All of a clip that was `completed` counts. What would have followed any other end is not known."""
        np.maximum(self._met, self._waiting[:, completed].max((0, 1), initial=NOTHING), out=self._met)
        self._waiting[:, done] = NOTHING

    def met(self) -> dict[str, list[float]]:
        """By reading, in its own unit. It is empty until something counts."""
        high, low = self._met.astype(float).reshape(2, -1) * [[1], [-1]]
        ends = np.array([low, high]) + (MARGIN * (high - low) + 1e-3) * [[-1], [1]]
        found = zip(self._sensors, ends.T, strict=True)
        return {sensor.name: (own / sensor.scale).round(4).tolist() for sensor, own in found if own[0] < own[1]}

    def arrays(self) -> Arrays:
        return {"waiting": self._waiting, "met": self._met, "noted": self._noted}


def assumed(task: Task, spec: AgentSpec) -> dict[str, list[float]]:
    """For an agent that was stored with no ranges: angles near the reference's, and all that it can tell apart."""
    sensors = [sensor for sensor in sensors_of(spec) if not sensor.name.startswith("last_command.")]
    ranges = {sensor.reading: [-1.001 * LIMIT / sensor.scale, 1.001 * LIMIT / sensor.scale] for sensor in sensors}
    angles = np.degrees(np.vstack([frames.angles for frames in (task.reference.frames, *task.reference.gaits)]))
    for name, own in zip(task.body.coordinate_names, angles.T, strict=True):
        ranges[f"angle.{name}"] = [own.min() - REFERENCE_MARGIN_DEG, own.max() + REFERENCE_MARGIN_DEG]
    return ranges
