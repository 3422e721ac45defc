"""Angles that are labelled X, Y and Z, as anatomical planes and signs."""

import re

import numpy as np

from exo.motion.reading.labels import PLANES, Meaning, clinical_pelvis, squash
from exo.motion.reading.table import Table

_AXIS_ORDERS = {"x": "xyz", "y": "yxz", "z": "zxy"}
"""Each plane's axis, by the axis that the knee bends about. X is the gait labs' choice and Z the ISB's."""
_CLINICAL = re.compile("(l|r|left|right)kneeangles")
"""The labels of Plug-in Gait and of Qualisys's gait reports."""
OVERRULING = 4
"""A format's X is not flexion if the knee moves this many times as far about another axis."""


def with_planes(table: Table, meanings: dict[int, Meaning], notes: list[str]) -> dict[int, Meaning]:
    by_axis = {at: own for at, own in meanings.items() if own.joint != "position" and len(own.component) == 1}
    knees = {
        at: values[np.isfinite(values)]
        for at in by_axis
        if by_axis[at].joint == "knee"
        for values in [table.column(at)]
    }
    if not (knees := {at: values for at, values in knees.items() if values.size}):
        return meanings
    moves = {
        axis: max((np.ptp(knees[at]) for at in knees if by_axis[at].component == axis), default=-1) for axis in "xyz"
    }
    clinical = any(_CLINICAL.search(squash(table.names[at])) for at in knees)
    known = (clinical or table.visual3d) and OVERRULING * moves["x"] >= max(moves.values())
    axis, clinical = "x" if known else max(moves, key=moves.__getitem__), known and clinical
    # Visual3D's right-hand rule makes a bent knee negative. A lab that turns that over turns the left side's too.
    right_handed = (
        known and table.visual3d and sum(knees[at].mean() for at in knees if by_axis[at].component == "x") < 0
    )
    if clinical and not right_handed:
        notes.append("Axes: as in Plug-in Gait, X is flexion, Y adduction and Z internal rotation.")
    elif known:
        signs = "abduction and external" if right_handed else "adduction and internal"
        notes.append(
            f"Warning: as in Visual3D, X is flexion. By the knee's sign, the left hip's Y and Z are taken as {signs} "
            "rotation. For the other signs, name them with --motion.joints hip_adduction_l=NAME hip_rotation_l=NAME, "
            f"{'as they are' if right_handed else 'with a minus before each'}. The pelvis's angles are left out."
        )
    else:
        order = ", ".join(_AXIS_ORDERS[axis].upper())
        notes.append(
            f"Warning: the knee moves most about {axis.upper()}, so {order} are taken as flexion, adduction and "
            "internal rotation, with the left side's signs like the right's. The pelvis's angles are left out. Correct "
            "it with --motion.joints."
        )
    resolved = dict(meanings)
    for at, own in by_axis.items():
        plane = PLANES[_AXIS_ORDERS[axis].index(own.component)]
        if own.joint == "pelvis" and clinical and not right_handed:
            resolved[at] = own._replace(component=plane, sign=clinical_pelvis(own.side, plane))
        elif own.joint in ("hip", "knee", "ankle"):
            mirrored = right_handed and own.side == "l" and plane != "sagittal"
            resolved[at] = own._replace(component=plane, sign=-1 if mirrored else 1)
    return resolved
