"""What passes between the muscles and the skeleton, before and after each step of the skeleton.

`pull` comes before: it runs the muscles, and loads the joints with their moments, the device's and the passive
tissues'. `deliver` comes after, and works out what moments the muscles really gave.

The two differ because a muscle's force falls steeply as it shortens faster. That damping would make an explicit step
unstable, so it is taken implicitly: a moment of `torque − damping × (the speed gained in the step)` moves a joint just
as `torque` would if the joint had `timestep × damping` more inertia. That inertia is added to the joint's armature,
which is MuJoCo's word for inertia on the mass matrix's diagonal. There the contact solver sees it too.
"""

from dataclasses import dataclass

import numpy as np

from exo.compiled import compiled, inlined, optimise_for_size
from exo.sim.kernels import layout
from exo.sim.kernels.columns import ROOT_DOFS, ROOT_QPOS
from exo.sim.kernels.energy import smooth_power
from exo.sim.kernels.lanes import WIDTH, bodies_of
from exo.sim.kernels.layout import MuscleArrays
from exo.sim.kernels.muscles import contract, measure
from exo.sim.kernels.recruitment import recruit
from exo.sim.kernels.tree import SkeletonArrays
from exo.structs import Strided, Struct

MAX_TISSUE_GROWTH = np.exp(4.0)
"""A tissue's exponential is capped at this many times its `moment`, or times 1 Nm if that is more. The cap is reached
only past the joint's stop, and keeps the step stable there."""


@dataclass(frozen=True, eq=False)
class Coupling(Struct):
    """The arrays through which muscles act on skeletons, whichever engine steps those.

    A degree of freedom (dof) is one of the pelvis's six, or a joint.
    """

    qpos: Strided
    """(body, 7 + joint): the skeletons' positions, as in MuJoCo."""
    qvel: Strided
    """(body, dof): their velocities."""
    applied: Strided
    """(body, dof): the forces for the skeletons' next step, in N on the pelvis and in Nm at the joints."""
    armature: Strided
    """(body, dof): the armature for that step, with the implicit damping in it, in kg m²."""
    rigid_armature: np.ndarray
    """(body, dof): the armature without that damping, in kg m²."""
    speed_change: np.ndarray
    """(body, joint): the speed gained in the last step, in rad/s. During a step, it is minus the starting speed."""
    delivered: np.ndarray
    """(body, joint): the moments that the muscles gave in the last step, in Nm."""
    tissue_torque: np.ndarray
    """(body, joint): the moments that the passive tissues gave in the last step, in Nm."""
    device_damping: np.ndarray
    """(body, joint): how much the device's torque falls for each rad/s that a joint gains, in Nm s/rad."""


@dataclass(frozen=True, eq=False)
class TwinArrays(Struct):
    """All that compiled code needs to step muscles and skeletons together."""

    muscles: MuscleArrays
    coupling: Coupling
    skeletons: SkeletonArrays


@inlined
def pull(muscles: MuscleArrays, coupling: Coupling, block: int, inputs: tuple, scratch: np.ndarray) -> None:
    """Advance a block's muscles by a step, and set the forces and armatures for its skeletons' step.

    Args:
        muscles: The muscles' arrays.
        coupling: The skeletons' arrays.
        block: Which block of `lanes.WIDTH` bodies to work on.
        inputs: Three arrays for the whole batch: the moments wanted of the muscles, (body, joint) in Nm; the device's
            torques, (body, joint) in Nm; and the outside force on the pelvis, (body, 3) in N in the world's axes.
            Three more columns, if it has them, are a moment in Nm about the pelvis's own axes.
        scratch: From `muscles.workspace`. It is overwritten.
    """
    wanted, device_torque, pelvis_force = inputs
    measure(muscles, block, coupling.qpos[:, ROOT_QPOS:], coupling.qvel[:, ROOT_DOFS:], scratch)
    recruit(muscles, block, wanted, scratch)
    contract(muscles, block)
    smooth_power(muscles, block)
    for body in bodies_of(block * WIDTH, min((block + 1) * WIDTH, len(wanted))):
        for axis in range(pelvis_force.shape[1]):
            coupling.applied[body, axis] = pelvis_force[body, axis]
        _find_tissue_moments(muscles, coupling, body)
        for joint in range(wanted.shape[1]):
            dof = ROOT_DOFS + joint
            driving_torque = muscles.torque[body, joint] + device_torque[body, joint]
            coupling.applied[body, dof] = driving_torque + coupling.tissue_torque[body, joint]
            damping = muscles.damping[body, joint] + coupling.device_damping[body, joint]
            coupling.armature[body, dof] = coupling.rigid_armature[body, dof] + muscles.timestep * damping
            coupling.speed_change[body, joint] = -coupling.qvel[body, dof]


@inlined
def _find_tissue_moments(muscles: MuscleArrays, coupling: Coupling, body: int) -> None:
    """Set one body's `tissue_torque` to the moments of its ligaments, contractures and prostheses."""
    tissues = muscles.tissues
    tissue_joints = muscles.anatomy.tissue_joints
    for joint in range(coupling.tissue_torque.shape[1]):
        coupling.tissue_torque[body, joint] = 0
    for tissue in range(len(tissue_joints)):
        joint = tissue_joints[tissue, 0]
        second_joint = tissue_joints[tissue, 1]
        ratio = tissues[body, tissue, layout.TISSUE_RATIO]
        combined = coupling.qpos[body, ROOT_QPOS + joint] + ratio * coupling.qpos[body, ROOT_QPOS + second_joint]
        angle = combined - tissues[body, tissue, layout.TISSUE_END]
        moment = tissues[body, tissue, layout.TISSUE_MOMENT]
        cap = MAX_TISSUE_GROWTH * max(abs(moment), 1.0)
        exponential_part = min(max(moment * np.exp(tissues[body, tissue, layout.TISSUE_RATE] * angle), -cap), cap)
        torque = exponential_part - tissues[body, tissue, layout.TISSUE_STIFFNESS] * angle
        coupling.tissue_torque[body, joint] += torque
        coupling.tissue_torque[body, second_joint] += ratio * torque


@inlined
def deliver(muscles: MuscleArrays, coupling: Coupling, first: int, last: int) -> None:
    """Set `speed_change` and `delivered` for the bodies in `range(first, last)`, whose skeletons have just stepped."""
    for body in bodies_of(first, last):
        for joint in range(coupling.delivered.shape[1]):
            change = coupling.speed_change[body, joint] + coupling.qvel[body, ROOT_DOFS + joint]
            coupling.speed_change[body, joint] = change
            coupling.delivered[body, joint] = muscles.torque[body, joint] - muscles.damping[body, joint] * change


@compiled
def pull_all(muscles: MuscleArrays, coupling: Coupling, inputs: tuple, scratch: np.ndarray) -> None:
    """Run `pull` for every block, from Python."""
    optimise_for_size()
    for block in range(len(muscles.state)):
        pull(muscles, coupling, block, inputs, scratch)


@compiled
def deliver_all(muscles: MuscleArrays, coupling: Coupling) -> None:
    """Run `deliver` for every body, from Python."""
    deliver(muscles, coupling, 0, len(coupling.qpos))
