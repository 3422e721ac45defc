"""A below-knee prosthesis: a lighter shank and foot, with a spring in place of the muscles that crossed the ankle."""

from dataclasses import dataclass, replace
from typing import Literal
from xml.etree import ElementTree

import numpy as np

from exo.body.body import Body, Tissue
from exo.body.scaling import multiply_attributes
from exo.body.skeleton import ARMATURE
from exo.config.settings import Settings, number

ANKLE_DAMPING = 1.0
"""Enough damping to stop the foot ringing in swing, in Nm s/rad. A body smaller than benjaSIM's has less."""


@dataclass(frozen=True, kw_only=True)
class Prosthesis(Settings):
    """The `[prosthesis]` table of a model file."""

    side: Literal["left", "right", "both"]
    stiffness: float = number(6.0, 0.5, 15, unit="Nm a degree")
    """The stiffness of the ankle's spring. A foot on a stiffer one would move too fast for a physics step."""
    mass: float = number(0.65, 0.3, 1.5)
    """The mass of the stump, socket and foot, as a share of the intact shank's and foot's."""

    @property
    def sides(self) -> str:
        """The letter of each side that has one: "r", "l" or "rl"."""
        return "rl" if self.side == "both" else self.side[0]

    def lost_muscles(self, body: Body) -> np.ndarray:
        """Return, for each muscle, whether it is lost since it crossed an ankle that is replaced."""
        ankles = {f"ankle_angle_{side}" for side in self.sides}
        return np.array([not ankles.isdisjoint(muscle.path.coordinates) for muscle in body.muscles])

    def fitted_to(self, body: Body) -> Body:
        """Return the body with the prosthesis's mass, spring and damping. It keeps its `lost_muscles`."""
        root = ElementTree.fromstring(body.skeleton)
        damping = ANKLE_DAMPING * min(body.size.moment, 1)
        for side in self.sides:
            for inertial in root.iterfind(f".//body[@name='shank_{side}']//inertial"):
                multiply_attributes(inertial, mass=self.mass, fullinertia=self.mass)
            for ankle in root.iterfind(f".//joint[@name='ankle_angle_{side}']"):
                ankle.attrib |= {"armature": f"{ARMATURE:g}", "damping": f"{damping:g}"}
        stiffness_nm_rad = float(np.degrees(self.stiffness))
        springs = [
            Tissue(f"ankle_angle_{side}", moment=0.0, rate=0.0, stiffness=stiffness_nm_rad, impairment=True)
            for side in self.sides
        ]
        skeleton = ElementTree.tostring(root, encoding="unicode") + "\n"
        replaced = {spring.coordinate for spring in springs}
        kept = [tissue for tissue in body.tissues if tissue.impairment or tissue.coordinate not in replaced]
        return replace(body, skeleton=skeleton, tissues=(*kept, *springs))
