"""The rule that the exo agent copies early in training, before the reward alone guides it.

At each motor, the rule gives all of the joint's moment that weakness has taken from the muscles, and the share
`exo.teacher` of the rest. If the agent is charged for its drives, the rule also keeps to what they can keep up.
"""

import numpy as np

from exo.body.body import GROUP_ACTIONS, GROUPS, sideless
from exo.envs.bodies import Bodies

BURST = 1.4
"""How many times its sustained torque the rule asks of a drive, at the most."""
STRONGEST_NM = 1e4
"""What stands for that torque in an ideal motor."""
_GROUP_BY_ACTION = {action: group for group, action in GROUP_ACTIONS.items()}


class Teacher:
    """Works out what the exo agent should have commanded, from the moments that the walkers needed.

    Attributes:
        demand: (walker, motor): what the walker asked of its muscles plus what the motor already gave, in Nm. The
            compiled code sums it over the physics steps.
    """

    def __init__(self, bodies: Bodies) -> None:
        assert bodies.device
        self._bodies = bodies
        self._motors = bodies.device
        self._positive_groups = [_group_that_moves(name, 1) for name in self._motors.coordinates]
        self._negative_groups = [_group_that_moves(name, -1) for name in self._motors.coordinates]
        self.demand = np.zeros_like(self._motors.torque)

    def action(self, ticks: int) -> np.ndarray:
        """Return the action (walker, motor) that suited the last `ticks` physics steps, and begin a new sum."""
        settings = self._bodies.task.agent
        by_group = np.minimum(self._bodies.strength, 1)
        strength = np.where(self.demand > 0, by_group[:, self._positive_groups], by_group[:, self._negative_groups])
        left_to_muscles = (1 - settings.teacher) * strength
        torques = self.demand / ticks * (1 - left_to_muscles)
        self.demand[:] = 0
        drives = self._bodies.drives
        if drives and self._bodies.task.charges_drives:
            most = np.minimum(BURST * drives.sustained_nm, STRONGEST_NM)
            torques = most * np.tanh(torques / most)
        torques = np.where(np.isnan(torques), 0, torques).clip(self._motors.low, self._motors.high)
        return torques / self._bodies.nm_an_action


def _group_that_moves(coordinate: str, sign: int) -> int:
    """Return the index in `GROUPS` of the muscles that move a leg's coordinate in the direction of this sign."""
    joint = sideless(coordinate)
    side_suffix = coordinate.removeprefix(joint)
    return GROUPS.index(_GROUP_BY_ACTION[joint, sign] + side_suffix)
