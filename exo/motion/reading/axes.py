"""Work out which anatomical plane and sign an angle has, where its label gives only an axis, as in `RKneeAngles X`.

The knee shows the way, since it bends far more in flexion than about any other axis. For two families of software the
convention is known: Plug-in Gait with its relatives, and Visual3D.
"""

import re

import numpy as np

from exo.motion.reading.labels import PLANES, Meaning, clinical_pelvis_sign, squash
from exo.motion.reading.table import Table

OVERRULING_RATIO = 4
"""A format's X is not flexion if the knee moves more than this many times as far about another axis."""

_AXIS_ORDERS = {"x": "xyz", "y": "yxz", "z": "zxy"}
"""The axes of flexion, adduction and rotation, by that of flexion. X is the gait labs' choice, and Z the ISB's."""
_CLINICAL_KNEE = re.compile("(l|r|left|right)kneeangles")
"""The knee's label in Plug-in Gait and in Qualisys's gait reports."""


def with_planes(table: Table, meanings: dict[int, Meaning], notes: list[str]) -> dict[int, Meaning]:
    """Return `meanings`, with each axis of the legs, and of a clinic's pelvis, replaced by a plane and a sign.

    Args:
        table: The table that the angles are in.
        meanings: What each column's label says, by the column's index.
        notes: The list to which the convention that was chosen is appended, for the user.
    """
    by_axis = {
        index: meaning
        for index, meaning in meanings.items()
        if meaning.joint != "position" and meaning.component in _AXIS_ORDERS
    }
    knee_columns: dict[str, list[np.ndarray]] = {axis: [] for axis in "xyz"}
    has_clinical_labels = False
    for index, meaning in by_axis.items():
        if meaning.joint != "knee":
            continue
        values = table.column(index)
        values = values[np.isfinite(values)]
        if values.size:
            knee_columns[meaning.component].append(values)
            if _CLINICAL_KNEE.search(squash(table.names[index])):
                has_clinical_labels = True
    if not any(knee_columns.values()):
        return meanings

    knee_ranges = {axis: max(map(np.ptp, columns), default=-1) for axis, columns in knee_columns.items()}
    x_may_be_flexion = OVERRULING_RATIO * knee_ranges["x"] >= max(knee_ranges.values())
    is_known_format = (has_clinical_labels or table.visual3d) and x_may_be_flexion
    flexion_axis = "x" if is_known_format else max(knee_ranges, key=lambda axis: knee_ranges[axis])
    # Visual3D's right-hand rule makes a bent knee negative. A lab that turns that over turns the left side's too.
    is_right_handed = is_known_format and table.visual3d and sum(values.mean() for values in knee_columns["x"]) < 0
    is_plug_in_gait = is_known_format and has_clinical_labels and not is_right_handed
    if is_plug_in_gait:
        notes.append("Axes: as in Plug-in Gait, X is flexion, Y adduction and Z internal rotation.")
    elif is_known_format:
        notes.append(_visual3d_warning(is_right_handed))
    else:
        order = ", ".join(_AXIS_ORDERS[flexion_axis].upper())
        notes.append(
            f"Warning: the knee moves most about {flexion_axis.upper()}, so {order} are taken as flexion, adduction "
            "and internal rotation, with the left side's signs like the right's. The pelvis's angles are left out. "
            "Correct it with --motion.joints."
        )

    resolved = dict(meanings)
    for index, meaning in by_axis.items():
        plane = PLANES[_AXIS_ORDERS[flexion_axis].index(meaning.component)]
        if meaning.joint == "pelvis" and is_plug_in_gait:
            resolved[index] = meaning._replace(component=plane, sign=clinical_pelvis_sign(meaning.side, plane))
        elif meaning.joint in ("hip", "knee", "ankle"):
            is_mirrored = is_right_handed and meaning.side == "l" and plane != "sagittal"
            resolved[index] = meaning._replace(component=plane, sign=-1 if is_mirrored else 1)
    return resolved


def _visual3d_warning(is_right_handed: bool) -> str:
    directions = "abduction and external" if is_right_handed else "adduction and internal"
    remedy = "as they are" if is_right_handed else "with a minus before each"
    return (
        f"Warning: as in Visual3D, X is flexion. By the knee's sign, the left hip's Y and Z are taken as {directions} "
        "rotation. For the other signs, name them with --motion.joints hip_adduction_l=NAME hip_rotation_l=NAME, "
        f"{remedy}. The pelvis's angles are left out."
    )
