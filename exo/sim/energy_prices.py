"""A body's prices in the `work` energy model as the kernel takes them, and the two constants that give a muscle's mass.

In that model a muscle pays for being active, and for the work of its fibres. docs/model.md gives each coefficient's
published range. A muscle's mass is `f0 / SPECIFIC_TENSION_PA × optimal fibre length × DENSITY_KG_M3`, where f0 is its
maximum isometric force.
"""

import numpy as np

from exo.body.body import EnergyPrices

SPECIFIC_TENSION_PA = 0.6e6
"""A muscle's f0 for each m² of its cross-section. Rajagopal et al. (2016) derived their f0, and so MyoLeg's, by it."""
DENSITY_KG_M3 = 1059.7
"""The density of muscle."""


def work_prices(prices: EnergyPrices) -> np.ndarray:
    """Return the four coefficients as `exo.sim.kernels.energy` takes them.

    Returns:
        The heat that goes with the activation and the heat that goes with its square, both in W for each N m of
        f0 × optimal length; then the watts spent for each watt of positive work, and of negative work.
    """
    linear_heat = prices.slow_heat * DENSITY_KG_M3 / SPECIFIC_TENSION_PA
    quadratic_heat = (prices.full_heat - prices.slow_heat) * DENSITY_KG_M3 / SPECIFIC_TENSION_PA
    return np.array([linear_heat, quadratic_heat, 1 / prices.efficiency, prices.lengthening], np.float32)
