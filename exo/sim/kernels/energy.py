"""The kernel of the `work` energy model, in which a muscle pays for being active and for the work of its fibres.

A muscle's metabolic power is the sum of three parts, whose prices `exo.sim.energy_prices` gives:

- heat, in proportion to its mass, and to a quadratic in its activation;
- the power that its fibres deliver while they shorten, over an efficiency;
- a small share of the power that they absorb while they lengthen.

`lanes` explains blocks and rows, and `layout` gives each field's unit.
"""

import numpy as np

from exo.compiled import compiled, inlined
from exo.sim.kernels import layout
from exo.sim.kernels.anatomy import MAX_FORCE, OPTIMAL_LENGTH
from exo.sim.kernels.lanes import Lanes, get, put, zero_like
from exo.sim.kernels.layout import FIELDS, MuscleArrays

SMOOTHING_S = 0.3
"""The time constant with which a body's power is smoothed. Unsmoothed, a reward of exp(-power) favours bursts."""

# The entries of `MuscleArrays.prices`. A muscle's mass is in proportion to its f0 × its optimal length, in N m.
LINEAR_HEAT = 0
"""The heat that is in proportion to the activation, in W for each N m."""
QUADRATIC_HEAT = 1
"""The heat that is in proportion to the activation's square, in W for each N m."""
POSITIVE_WORK = 2
"""The watts spent for each watt that the fibres deliver."""
NEGATIVE_WORK = 3
"""The watts spent for each watt that the fibres absorb."""


@inlined
def muscle_power(muscles: MuscleArrays, state: np.ndarray, mass_floor: Lanes, muscle: int) -> Lanes:
    """Return one muscle's metabolic power in each body of a block, in W.

    Args:
        muscles: Gives the anatomy and the prices.
        state: (muscle, field, lane), one block of `muscles.state` or of a copy of it.
        mass_floor: That block's `muscles.mass_floor`.
        muscle: The muscle's index.
    """
    muscle_row = muscle * FIELDS
    optimal_length = muscles.anatomy.parameters[muscle, OPTIMAL_LENGTH]
    prices = muscles.prices
    strength = get(state, muscle_row + layout.STRENGTH)
    activation = get(state, muscle_row + layout.ACTIVATION)
    f0_by_mass = max(strength, mass_floor * muscles.anatomy.parameters[muscle, MAX_FORCE])
    # `heat` and `absorbed` are in W for each m of optimal length.
    heat = f0_by_mass * activation * (activation * prices[QUADRATIC_HEAT] + prices[LINEAR_HEAT])
    active_force = strength * activation * get(state, muscle_row + layout.GAIN)
    absorbed = active_force * get(state, muscle_row + layout.FIBRE_SPEED)
    total = heat + max(0 - absorbed, 0) * prices[POSITIVE_WORK] + max(absorbed, 0) * prices[NEGATIVE_WORK]
    return total * optimal_length


@inlined
def smooth_power(muscles: MuscleArrays, block: int) -> None:
    """Move a block's `smoothed_power` one step towards the power that all its muscles spend at present."""
    state = muscles.state[block]
    smoothed = get(muscles.smoothed_power, block)
    total = zero_like(smoothed)
    for muscle in range(len(state)):
        total += muscle_power(muscles, state, get(muscles.mass_floor, block), muscle)
    put(muscles.smoothed_power, block, smoothed + (total - smoothed) * np.float32(muscles.timestep / SMOOTHING_S))


@compiled
def muscle_powers(muscles: MuscleArrays, states: np.ndarray, mass_floors: np.ndarray) -> np.ndarray:
    """Return every muscle's metabolic power in W, with the shape (block, muscle, lane).

    Args:
        muscles: Gives the anatomy and the prices.
        states: (block, muscle, field, lane): `muscles.state`, or copies of it laid end to end.
        mass_floors: (block, lane): `muscles.mass_floor` for the same blocks.
    """
    powers = np.empty((len(states), states.shape[1], states.shape[3]), np.float32)
    for block in range(len(states)):
        for muscle in range(states.shape[1]):
            put(powers[block], muscle, muscle_power(muscles, states[block], get(mass_floors, block), muscle))
    return powers
