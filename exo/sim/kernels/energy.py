"""The `work` energy model: a muscle pays for being active, and for the work of its fibres at a true efficiency."""

import numpy as np

from exo.compiled import compiled, inlined
from exo.sim.kernels import layout as at
from exo.sim.kernels.lanes import Lanes, get, put
from exo.sim.kernels.layout import FIELDS, MuscleArrays

SMOOTHING_S = 0.3
"""Without it, a reward of exp(-power) pays for spending in bursts."""


@inlined
def muscle_power(muscles: MuscleArrays, state: np.ndarray, kept: Lanes, m: int) -> Lanes:
    """Watts, of one muscle of a block."""
    own, optimal, prices = m * FIELDS, muscles.anatomy.parameters[m, 0], muscles.prices
    strength, activation = get(state, own + at.STRENGTH), get(state, own + at.ACTIVATION)
    heat = max(strength, kept * muscles.anatomy.parameters[m, 8]) * activation * (activation * prices[1] + prices[0])
    absorbed = strength * activation * get(state, own + at.GAIN) * get(state, own + at.FIBRE_SPEED)
    return (heat + max(0 - absorbed, 0) * prices[2] + max(absorbed, 0) * prices[3]) * optimal


@inlined
def spend(muscles: MuscleArrays, block: int) -> None:
    """Move each body's smoothed power on by a step."""
    state, smoothed = muscles.state[block], get(muscles.spent, block)
    total = smoothed * 0
    for m in range(len(state)):
        total += muscle_power(muscles, state, get(muscles.kept, block), m)
    put(muscles.spent, block, smoothed + (total - smoothed) * np.float32(muscles.step / SMOOTHING_S))


@compiled
def muscle_powers(muscles: MuscleArrays, states: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """(block, muscle, lane), for any number of blocks of `muscles.state` and `muscles.kept`."""
    powers = np.empty((len(states), states.shape[1], states.shape[3]), np.float32)
    for block in range(len(states)):
        for m in range(states.shape[1]):
            put(powers[block], m, muscle_power(muscles, states[block], get(kept, block), m))
    return powers
