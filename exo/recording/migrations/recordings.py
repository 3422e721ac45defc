"""What stands in for the metadata and columns that the recordings of earlier releases lack."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

FIRST_RESTING_W_KG = 1.2
"""The resting metabolic power of the recordings that do not state theirs, in W per kg of body."""
PELVIS_STAND_INS = {
    "com.x": ("pelvis.x", 1),
    "com.y": ("pelvis.y", 1),
    "heading.pelvis": ("angle.pelvis_rotation", 1),
    "lean.forward": ("angle.pelvis_tilt", -1),
    "lean.right": ("angle.pelvis_list", 1),
}
"""For each landmark that the first recordings lack, the column of the pelvis that is most like it, and its sign."""


def recorded_resting_w_kg(metadata: Mapping[str, Any]) -> float:
    """Return the resting metabolic power of a recording's walker, in W per kg of body."""
    return metadata.get("resting_w_kg", FIRST_RESTING_W_KG)


def recorded_motors(metadata: Mapping[str, Any]) -> Mapping[str, Mapping[str, Any]]:
    """Return the description of each motor of a recording, by the coordinate that it drives.

    The first recordings describe no motors, since all had the same torque limit. Theirs have `limits` alone, in Nm.
    """
    if "motors" in metadata:
        return metadata["motors"]
    return {name: {"limits": (-metadata["max_torque"], metadata["max_torque"])} for name in metadata["exo_coordinates"]}


def with_pelvis_stand_ins(rows: pd.DataFrame) -> pd.DataFrame:
    """Return rows of a recording, with the pelvis in place of a centre of mass, heading or lean that they lack."""
    stand_ins = {
        landmark: sign * rows[column]
        for landmark, (column, sign) in PELVIS_STAND_INS.items()
        if landmark not in rows and column in rows
    }
    return rows.assign(**stand_ins)
