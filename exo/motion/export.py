"""Turn a motion into a plain table. Saved as CSV, the table reads back as the same motion."""

import numpy as np
import pandas as pd

from exo.config.motion import PELVIS_POSITION
from exo.motion.motion import Motion


def motion_table(motion: Motion) -> pd.DataFrame:
    """Return a table with a row for each frame: the time in seconds, and the angles in degrees.

    If the pelvis's position is known, it follows in metres along OpenSim's axes: forward, up and right.
    """
    columns = {"time": motion.time} | {name: np.degrees(values) for name, values in motion.angles.items()}
    if motion.position is not None:
        forward, left, up = motion.position.T
        right = 0 - left  # plain negation would write zeros as "-0"
        columns |= dict(zip(PELVIS_POSITION, (forward, up, right), strict=True))
    return pd.DataFrame(columns)
