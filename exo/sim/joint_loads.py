"""The forces with which the bones press on each other at the hips, the knees and the ankles.

A joint's contact force is the reaction between its segments, less the pull of the muscles that cross it. Passive
tissue and a device's motors are pure moments here, and add no force. The knee's medial force is what balances the
moments about the lateral condyle in the frontal plane (Winby et al. 2009).
"""

from typing import NamedTuple

import numpy as np

from exo.body.body import SIDES, Body
from exo.body.lines import FITTED_DEG, LOADED_JOINTS, POWERS, Line, monomials
from exo.body.presets import lines_of
from exo.body.scaling import leg_lengths

CONDYLES_APART = 0.11
"""The distance between the knee's two points of contact, in lengths of the thigh. For benjaSIM it is 44 mm."""
KNEE = LOADED_JOINTS.index("knee")
INWARD = np.array([1, -1])
"""For each side, the sign of a moment about the forward axis that turns the shank towards the midline."""


class JointLoads(NamedTuple):
    """The loads on the legs' joints, with a row for each body or instant."""

    contact: np.ndarray
    """(row, side, joint, 3): the force on the bone below each of `LOADED_JOINTS`, in N and in that segment's frame."""
    medial: np.ndarray
    """(row, side): the force along the shank that the knee's medial side bears, in N."""
    adduction_moment: np.ndarray
    """(row, side): the external moment that would bow the knee outwards, in Nm."""

    @property
    def resultant(self) -> np.ndarray:
        """(row, side, joint): the size of each contact force, in N."""
        return np.linalg.norm(self.contact, axis=-1)


class LoadModel:
    """Finds the `JointLoads` of one anatomy.

    Attributes:
        has_lines: Whether its muscles' lines of action are known. If not, it must not be called.
    """

    def __init__(self, body: Body) -> None:
        lines = lines_of(body)
        self.has_lines = bool(lines)
        self._thigh_m, _ = leg_lengths(body)
        self._legs = [self._tables(body, [line for line in lines if line.muscle[-1] == side], side) for side in SIDES]

    def __call__(
        self, angles: np.ndarray, forces: np.ndarray, reactions: np.ndarray, stature: np.ndarray
    ) -> JointLoads:
        """Return the loads in some rows.

        Args:
            angles: (row, coordinate), in radians.
            forces: (row, muscle), in N.
            reactions: (row, side, joint, 6), as `Physics.reactions` gives them.
            stature: (row,), what multiplies the body's lengths.
        """
        pulls = np.empty((len(angles), len(SIDES), len(LOADED_JOINTS), 4))
        for side, (to_leg_angles, muscles, coefficients) in enumerate(self._legs):
            by_term = (forces[:, muscles].astype(np.float32) @ coefficients).reshape(len(angles), len(POWERS), -1)
            terms = monomials((angles @ to_leg_angles).astype(np.float32))
            pulls[:, side] = (terms[:, None] @ by_term).reshape(len(angles), -1, 4)
        contact = reactions[..., :3] - pulls[..., :3]
        thigh_m = self._thigh_m * stature[:, None]
        adduction_moment = -INWARD * reactions[:, :, KNEE, 3]
        on_the_condyles = adduction_moment + INWARD * pulls[:, :, KNEE, 3] * thigh_m
        medial = -contact[:, :, KNEE, 2] / 2 + on_the_condyles / (CONDYLES_APART * thigh_m)
        return JointLoads(contact, np.maximum(medial, 0), adduction_moment)

    @staticmethod
    def _tables(body: Body, lines: list[Line], side: str) -> tuple[np.ndarray, list[int], np.ndarray]:
        """Return one leg's matrix that picks its angles, its muscles, and their polynomials side by side."""
        to_leg_angles = np.equal.outer(body.coordinate_names, [f"{name}_{side}" for name in FITTED_DEG]).astype(float)
        names = list(dict.fromkeys(line.muscle for line in lines))
        coefficients = np.zeros((len(names), len(POWERS), len(LOADED_JOINTS), 4), np.float32)
        for line in lines:
            coefficients[names.index(line.muscle), line.terms, LOADED_JOINTS.index(line.joint)] = line.coefficients
        width = len(POWERS) * len(LOADED_JOINTS) * 4
        return to_leg_angles, list(map(body.muscle_names.index, names)), coefficients.reshape(len(names), width)
