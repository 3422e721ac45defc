"""The arrays that the muscle kernels read and write, and the meaning of each of their fields.

Bodies are cut into blocks of `lanes.WIDTH`, and a body's place in its block is its lane. Within a block, each muscle
and each joint has one row of lanes for each of its fields. Checkpoints store these arrays as they are, so the fields'
numbers are a stored format.

f0 is a muscle's maximum isometric force. A body of another height keeps the same paths, and has its longer levers in
its forces instead. So a force "in N" here is the true force times the body's stature, which is 1 unless it is resized.
"""

from dataclasses import dataclass

import numpy as np

from exo.sim.kernels.anatomy import Anatomy
from exo.structs import Struct

# A muscle's fields. Those before `ACTIVATION` are settings, which a reset keeps.
STRENGTH = 0
"""The muscle's f0 in this body, after any weakness, in N."""
SHORTENING = 1
"""How much a contracture has shortened the muscle, in m."""
RISE = 2
"""The share of the gap to a higher excitation that the activation closes in one step."""
DECAY = 3
"""The share of the gap to a lower excitation that the activation closes in one step."""
ACTIVATION = 4
"""How active the muscle is, from 0 to 1. It follows the excitation with a lag."""
EXCITATION = 5
"""The nerve's command, from 0 to 1."""
STRETCH = 6
"""How far the tendon is stretched, in m."""
STRETCH_RATE = 7
"""How fast the tendon lengthens, in m/s."""
FIBRE_LENGTH = 8
"""The fibre's length, in optimal lengths."""
FIBRE_SPEED = 9
"""How fast the fibre lengthens, in optimal lengths a second."""
FORCE_LENGTH = 10
"""The value of the active force-length curve, from 0 to 1."""
GAIN = 11
"""The active force that full activation would give at this length and speed, as a share of f0."""
PASSIVE = 12
"""The fibre's passive force, as a share of f0."""
GAIN_SLOPE = 13
"""How much `GAIN` rises for each m/s more of lengthening, in s/m."""
FORCE = 14
"""The force in the tendon, in N."""
FIELDS = 15
"""How many fields a muscle has."""

# A joint's fields.
SCALED_ANGLE = 0
"""The angle, clipped to the range over which the paths were fitted, and scaled to run from -1 to 1 over it."""
EXCESS_ANGLE = 1
"""How far the angle is past that range, in rad. It is negative below the range, and 0 inside."""
SPEED = 2
"""The joint's speed, in rad/s."""
WANTED = 3
"""The moment that the muscles are asked for, in Nm."""
DUAL = 4
"""Recruitment's Lagrange multiplier for that moment, in 1/Nm. It is the only joint field that outlasts a step."""
RESIDUAL = 5
"""The right-hand side of recruitment's Newton step, in Nm, which solving turns into the change of `DUAL`."""
TORQUE = 6
"""The moment that the muscles make, in Nm."""
DAMPING = 7
"""How much that moment falls for each rad/s more of the joint's speed, in Nm s/rad."""
JOINT_FIELDS = 8
"""How many fields a joint has."""

# A passive tissue's columns, as in `exo.body.body.Tissue.row`. Its moment is
# `moment × exp(rate × angle) − stiffness × angle`.
TISSUE_MOMENT = 0
"""The tissue's moment where its angle is 0, in Nm."""
TISSUE_RATE = 1
"""How fast the exponential part grows, in 1/rad."""
TISSUE_STIFFNESS = 2
"""The stiffness of the linear part, in Nm/rad."""
TISSUE_END = 3
"""The joint angle from which the tissue's angle counts, in rad."""
TISSUE_RATIO = 4
"""The share of a second joint's angle that adds to the tissue's, and of the tissue's moment that acts there."""
TISSUE_COLUMNS = 5
"""How many numbers describe a tissue."""

# A spastic reflex's fields.
REFLEX_THRESHOLD = 0
"""The lengthening speed of fibre and tendon together above which the reflex acts, in optimal lengths a second."""
REFLEX_GAIN = 1
"""How much force the reflex calls for, for each unit of speed above the threshold."""
REFLEX_FIELDS = 2
"""How many fields a reflex has."""


@dataclass(frozen=True, eq=False)
class MuscleArrays(Struct):
    """All that the muscle kernels read and write. Arrays with a lane axis are float32."""

    anatomy: Anatomy
    """What all the bodies share."""
    timestep: float
    """The length of a physics step, in s."""
    state: np.ndarray
    """(block, muscle, `FIELDS`, lane): each muscle's fields."""
    joints: np.ndarray
    """(block, joint, `JOINT_FIELDS`, lane): each joint's fields."""
    paths: np.ndarray
    """(block, polynomial, lane): each muscle's length with its tendon, then each slot's moment arm, in m."""
    torque: np.ndarray
    """(body, joint): a copy of `TORQUE` for code that does not work in blocks."""
    damping: np.ndarray
    """(body, joint): the same copy of `DAMPING`."""
    prices: np.ndarray
    """(4,): the coefficients of the `work` energy model, from `exo.sim.energy_prices.work_prices`."""
    mass_floor: np.ndarray
    """(block, lane): even a weak muscle has at least the mass of one with this multiple of its healthy f0."""
    smoothed_power: np.ndarray
    """(block, lane): the metabolic power of all of a body's muscles, smoothed over time, in W."""
    reflex_delay: np.ndarray
    """(reflex,): how many steps each reflex takes to arrive."""
    reflex_history: np.ndarray
    """(block, reflex, steps ago, lane): the forces that each reflex has called for, in N."""
    reflexes: np.ndarray
    """(block, reflex, `REFLEX_FIELDS`, lane): each reflex's fields, with the gain in N for each unit of speed."""
    synergies: np.ndarray
    """(synergy, 2, muscle): each muscle's share in a group's mean excitation, then the share of that which it gets."""
    tissues: np.ndarray
    """(body, tissue, `TISSUE_COLUMNS`): each passive tissue, as it acts in that body."""
