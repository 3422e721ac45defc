"""Turn the grades of the manual muscle test into shares of strength, for one body."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from exo.body.body import Body
from exo.body.names import deciding_names, normalised
from exo.body.scales import grade_of

TRUNK_GRADED_AS = "hip_extensors"
"""The trunk's muscles have no test here, so a grade for `all` gives them the share of this group."""
UNTESTED = (0, 0.02, 0.08, 0.2, 0.5, 1)
"""The shares of a group that has no muscle to test in this body. They are about those of the hip's groups."""
_SHARES_BY_BODY: dict[str, dict[str, tuple[float, ...]]] = {}


@dataclass(frozen=True)
class GradeScale:
    """What each grade leaves of each muscle of a body."""

    body: Body
    """The body before any scaling, which changes its limbs' weight as much as its strength."""
    fixed: Sequence[float] | None = None
    """A share for each whole grade from 0 to 5, if a file's `norms.grade` gives them. They hold for every muscle."""

    def share(self, group: str, grade: Any) -> float:
        """Return the share of f0 that a grade stands for in one of `GROUPS`. Between whole grades it is linear."""
        shares = self.fixed or self._by_group().get(group, UNTESTED)
        return round(float(np.interp(grade_of(f"grade.{group}", grade), range(len(shares)), shares)), 4)

    def of_muscles(self, grades: Mapping[str, Any]) -> np.ndarray:
        """Return each muscle's share of its f0, from a `[grade]` table."""
        body = self.body
        numbers = {name: grade_of(f"grade.{name}", grade) for name, grade in normalised(grades).items()}
        shares = np.ones(len(body.muscles))
        by_group_and_name: dict[tuple[str, str], float] = {}
        for index, names in enumerate(deciding_names(body, grades, body.tested_groups)):
            if names:
                [group] = body.tested_groups[index] or [TRUNK_GRADED_AS + body.muscle_names[index][-2:]]
                if (group, names[0]) not in by_group_and_name:
                    by_group_and_name[group, names[0]] = self.share(group, numbers[names[0]])
                shares[index] = by_group_and_name[group, names[0]]
        return shares

    def _by_group(self) -> dict[str, tuple[float, ...]]:
        if self.body.digest not in _SHARES_BY_BODY:
            from exo.body.muscle_tests import shares_by_grade  # it loads MuJoCo

            _SHARES_BY_BODY[self.body.digest] = shares_by_grade(self.body)
        return _SHARES_BY_BODY[self.body.digest]
