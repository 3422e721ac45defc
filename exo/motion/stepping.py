"""The cadence, in steps a minute, that people choose at each walking speed."""

import numpy as np

USUAL_M_S = 1.25
"""An adult's usual walking speed."""
USUAL_CADENCE = 109.0
"""Steps a minute at the usual speed, from Browning et al. (2007)."""
SLOWEST_M_S = 0.4
"""Below this speed the cadence stays the same, and only the steps shorten."""
ACCELERATION_M_S2 = 0.7
"""How quickly the wanted speed follows a change in the one that is asked for."""


def usual_cadence(speed: np.ndarray | float, size: np.ndarray | float = 1.0) -> np.ndarray:
    """Return the steps a minute that a person would take. The trend with speed is that of Fukuchi et al. (2018).

    Args:
        speed: The walking speed in m/s.
        size: The length of the person's leg, divided by that of the default walker, benjaSIM.
    """
    time_scale = size**0.5  # a leg swings as a pendulum does
    equivalent_speed = np.maximum(speed / time_scale, SLOWEST_M_S)
    return USUAL_CADENCE * np.sqrt(equivalent_speed / USUAL_M_S) / time_scale
