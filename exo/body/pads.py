"""The spheres by which a body meets more than a level floor: under the arches of its feet, and where it sits.

They follow from the skeleton, so that any body has them. Their sizes are round figures of our own.
"""

from typing import NamedTuple

import mujoco
import numpy as np

from exo.body.body import SIDES
from exo.body.kinematics import sole_geoms

ARCH_PLACES = (1 / 3, 2 / 3)
"""How far each sphere of the arch lies from the heel towards the ball of the foot."""
ARCH_LIFT = 0.02
"""How far they are above the sole, as a share of the distance from heel to ball. They touch nothing but an edge."""
BUTTOCK = (-0.05, 0.0, -0.075)
"""The centre of a buttock's sphere from its hip, in lengths of the thigh."""
UNDER_THIGH = (0.0, 0.0, -0.25)
"""The same for the sphere of a thigh."""
SITTING_RADIUS = 0.15
"""The radius of both, in lengths of the thigh. With it the hips are 9 cm above a seat."""


class Pad(NamedTuple):
    """A sphere on a segment."""

    name: str
    segment: str
    centre: np.ndarray
    """In the segment's frame, in m."""
    radius: float


def arch_pads(model: mujoco.MjModel) -> list[Pad]:
    """Return the spheres that keep the edge of a step from passing between the heel and the ball of each foot."""
    pads = []
    for side, soles in zip(SIDES, sole_geoms(model), strict=True):
        heel, *ball = (geom for geom in soles if model.geom_bodyid[geom] == model.geom_bodyid[soles[0]])
        under_heel = model.geom_pos[heel] - [0, 0, model.geom_size[heel, 0]]
        radius = float(model.geom_size[ball, 0].mean())
        to_ball = model.geom_pos[ball].mean(0) - [0, 0, radius] - under_heel
        for index, place in enumerate(ARCH_PLACES):
            centre = under_heel + place * to_ball + [0, 0, radius + ARCH_LIFT * to_ball[0]]
            pads.append(Pad(f"arch{index}_{side}", f"foot_{side}", centre, radius))
    return pads


def sitting_pads(model: mujoco.MjModel) -> list[Pad]:
    """Return the spheres on the pelvis and the thighs that a seat bears."""
    pads = []
    for side in SIDES:
        thigh_m = float(np.linalg.norm(model.body(f"shank_{side}").pos))
        hip, radius = model.body(f"thigh_{side}").pos, SITTING_RADIUS * thigh_m
        pads.append(Pad(f"buttock_{side}", "pelvis", hip + np.multiply(BUTTOCK, thigh_m), radius))
        pads.append(Pad(f"under_thigh_{side}", f"thigh_{side}", np.multiply(UNDER_THIGH, thigh_m), radius))
    return pads
