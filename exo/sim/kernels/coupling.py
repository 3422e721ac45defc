"""What passes between the twin's muscles and its skeleton, before and after the skeleton's step."""

from typing import NamedTuple

import numpy as np

from exo.compiled import compiled, inlined
from exo.sim.kernels.energy import spend
from exo.sim.kernels.lanes import WIDTH, bodies_of, scratch_rows
from exo.sim.kernels.layout import MuscleArrays
from exo.sim.kernels.muscles import contract, measure, recruit, scratch_size

TAUTEST = 4.0
"""A tissue's greatest exponent. It is reached only past the joint's stop, and keeps the step stable there."""


class Coupling(NamedTuple):
    """A skeleton's arrays, whichever engine steps it, with a row a body."""

    qpos: np.ndarray
    qvel: np.ndarray
    applied: np.ndarray
    armature: np.ndarray
    rigid_armature: np.ndarray
    """Of each degree of freedom, without the muscles."""
    speed_change: np.ndarray
    delivered: np.ndarray
    tissue_torque: np.ndarray
    device_damping: np.ndarray


@inlined
def pull(muscles: MuscleArrays, joints: Coupling, block: int, asked: tuple, scratch: np.ndarray) -> None:
    """Recruit a block's muscles and load its skeletons. `asked` is as in `Physics.step`."""
    wanted, device_torque, pelvis_force = asked
    measure(muscles, block, joints.qpos[:, 7:], joints.qvel[:, 6:], scratch)
    recruit(muscles, block, wanted, scratch)
    contract(muscles, block)
    spend(muscles, block)
    for body in bodies_of(block * WIDTH, min((block + 1) * WIDTH, len(wanted))):
        for axis in range(3):
            joints.applied[body, axis] = pelvis_force[body, axis]
        for j in range(wanted.shape[1]):
            joints.applied[body, 6 + j] = muscles.torque[body, j] + device_torque[body, j]
            # Force-velocity damping, taken implicitly, is added inertia. As armature, the contact solver sees it too.
            damping = muscles.damping[body, j] + joints.device_damping[body, j]
            joints.armature[body, 6 + j] = joints.rigid_armature[body, 6 + j] + muscles.step * damping
            joints.speed_change[body, j] = -joints.qvel[body, 6 + j]
        _stretch_tissues(muscles, joints, body)


@inlined
def _stretch_tissues(muscles: MuscleArrays, joints: Coupling, body: int) -> None:
    table, spans, torque = muscles.tissues, muscles.anatomy.tissue_joints, joints.tissue_torque
    for t in range(len(spans)):
        j, k, ratio = spans[t, 0], spans[t, 1], table[body, t, 4]
        angle = joints.qpos[body, 7 + j] + ratio * joints.qpos[body, 7 + k] - table[body, t, 3]
        taut = np.exp(min(table[body, t, 1] * angle, TAUTEST))
        torque[body, t] = table[body, t, 0] * taut - table[body, t, 2] * angle
        joints.applied[body, 6 + j] += torque[body, t]
        joints.applied[body, 6 + k] += ratio * torque[body, t]


@inlined
def deliver(muscles: MuscleArrays, joints: Coupling, first: int, last: int) -> None:
    """What these bodies' muscles made at the speeds that the step ended with."""
    for body in bodies_of(first, last):
        for j in range(joints.delivered.shape[1]):
            change = joints.speed_change[body, j] + joints.qvel[body, 6 + j]
            joints.speed_change[body, j] = change
            joints.delivered[body, j] = muscles.torque[body, j] - muscles.damping[body, j] * change


@compiled
def pull_all(muscles: MuscleArrays, joints: Coupling, asked: tuple) -> None:
    scratch = scratch_rows(scratch_size(muscles))
    for block in range(len(muscles.state)):
        pull(muscles, joints, block, asked, scratch)


@compiled
def deliver_all(muscles: MuscleArrays, joints: Coupling) -> None:
    deliver(muscles, joints, 0, len(joints.qpos))
