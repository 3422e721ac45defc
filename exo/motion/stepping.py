"""How quickly people step at each speed."""

import numpy as np

USUAL_M_S, USUAL_CADENCE = 1.25, 109.0
"""Steps a minute, from Browning et al. (2007). The trend with speed is that of Fukuchi et al. (2018)."""
SLOWEST_M_S = 0.4
"""Below this, only the steps shorten."""


def usual_cadence(speed: np.ndarray | float, size: np.ndarray | float = 1.0) -> np.ndarray:
    """`size` is the leg's length over benjaSIM's."""
    return USUAL_CADENCE * np.sqrt(np.maximum(speed / size**0.5, SLOWEST_M_S) / USUAL_M_S) / size**0.5
