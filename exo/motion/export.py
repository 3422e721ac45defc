"""A motion as a plain table, which reads back as the same motion."""

import numpy as np
import pandas as pd

from exo.config.motion import PELVIS_POSITION
from exo.motion.motion import Motion


def motion_table(motion: Motion) -> pd.DataFrame:
    """Time, the angles in degrees and, if it is known, the pelvis in metres along OpenSim's forward, up and right."""
    columns = {"time": motion.time} | {name: np.degrees(values) for name, values in motion.angles.items()}
    if motion.position is not None:
        forward, left, up = motion.position.T
        columns |= dict(zip(PELVIS_POSITION, (forward, up, 0 - left), strict=True))
    return pd.DataFrame(columns)
