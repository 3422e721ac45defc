"""What the exo agent is first taught: a share of the moment that the walker needs, and all that weakness has taken."""

import numpy as np

from exo.body.body import GROUP_ACTIONS, GROUPS
from exo.envs.bodies import Bodies

_GROUP_OF = {action: group for group, action in GROUP_ACTIONS.items()}


class Teacher:
    def __init__(self, bodies: Bodies) -> None:
        assert bodies.device
        self._bodies, self._device = bodies, bodies.device
        self._positive, self._negative = (
            [GROUPS.index(_GROUP_OF[name[:-2], sign] + name[-2:]) for name in bodies.device.coordinates]
            for sign in (1, -1)
        )
        self.demand = np.zeros_like(bodies.device.torque)
        """Summed over the ticks: what the walker asks of its muscles, and what the device already gives."""

    def action(self, ticks: int) -> np.ndarray:
        """The command that it would have liked over the last ticks, as an action."""
        strength, settings = np.minimum(self._bodies.strength, 1), self._bodies.task.agent
        left = np.where(self.demand > 0, strength[:, self._positive], strength[:, self._negative])
        wanted = self.demand / ticks * (1 - (1 - settings.teacher) * left)
        self.demand[:] = 0
        return np.clip(np.nan_to_num(wanted), self._device.low, self._device.high) / settings.action_scale
