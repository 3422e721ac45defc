"""The live page's sliders, which weaken or strengthen the groups of a walker's muscles while it walks.

A muscle's *f0* is its greatest isometric force, as a share of the healthy muscle's. A slider shows the same share for
a whole group. A slider that has been moved keeps its value for each new patient, until the sliders are reset.
"""

import numpy as np

from exo.body.body import GROUPS, Body


class Strengths:
    """A slider for each of a body's muscle groups, and the f0 of each muscle that follows from them.

    Attributes:
        groups: Each muscle's share of each group's healthy force, by group, of shape (muscle,).
        original: The patient's own f0, before any slider was moved, of shape (muscle,).
        moved: The value of each slider that has been moved, by group. The caller sets these.
    """

    def __init__(self, body: Body, f0: np.ndarray) -> None:
        self.groups = {group: shares for group, shares in zip(GROUPS, body.group_shares, strict=True) if shares.any()}
        self.original = f0.copy()
        self.moved: dict[str, float] = {}

    @property
    def sliders(self) -> dict[str, float]:
        """Return the strength that each group has, as a share of the healthy group's."""
        f0 = self.f0
        return {group: round(float(shares @ f0), 6) for group, shares in self.groups.items()}

    @property
    def f0(self) -> np.ndarray:
        """Return each muscle's f0 under the moved sliders. A muscle in several moved groups follows the lowest."""
        lowest = np.full_like(self.original, np.inf)
        for group, strength in self.moved.items():
            in_group = self.groups[group] > 0
            lowest = np.where(in_group, np.minimum(lowest, self._f0_for(group, strength)), lowest)
        return np.where(np.isfinite(lowest), lowest, self.original)

    def _f0_for(self, group: str, strength: float) -> np.ndarray:
        """Return the f0 that gives a group this strength. Only the entries of the group's own muscles are meant.

        Lowering a slider scales the muscles down together. Raising a weak group's slider heals each muscle by the same
        share of what it has lost, so that at 1 all are healthy. Above 1, they are scaled up together.
        """
        original_strength = self.groups[group] @ self.original
        if strength <= original_strength or original_strength >= 1:
            scale = strength / original_strength if original_strength else 0
            return self.original * scale
        healed_share = (min(strength, 1) - original_strength) / (1 - original_strength)
        healed = self.original + healed_share * (1 - self.original)
        return healed * max(strength, 1)
