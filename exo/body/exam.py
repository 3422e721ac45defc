"""What a clinic records of a patient, and what that does to a body. docs/patients.md describes each table.

An exam grades the strength of muscles, scores their spasticity, and measures the passive range of joints. It may also
note a prosthesis.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from exo.body.body import Body, Reflex, Tissue
from exo.body.contracture import contractures, resolve_range
from exo.body.names import by_muscle, specificity
from exo.body.norms import resolve_norms
from exo.body.prosthesis import Prosthesis
from exo.body.scales import Spasticity, spasticity_of, strength_of
from exo.config.settings import as_table, built
from exo.config.sides import side_named

WEAKNESSES = ("atrophy", "nerves")
"""The causes of weakness. A muscle that has atrophied has lost mass, and one that is weak from its nerves has not."""
EXAM_TABLES = ("grade", "spasticity", "range", "prosthesis")
"""The tables of a model file that hold an exam."""
MEASURES = {"mass_kg": (12, 200, "kg"), "height_m": (0.9, 2.2, "m"), "speed_m_s": (0.1, 2.2, "m/s")}
"""The keys of `[patient]` that a clinic measures, each with its lowest value, its highest and its unit."""


@dataclass(frozen=True)
class Findings:
    """The findings of an exam, other than weakness. It is true if any of them changes the body."""

    spasticity: Mapping[str, Spasticity] = field(default_factory=dict)
    """The reflex of each spastic muscle, by the muscle's name."""
    ranges: Mapping[str, Any] = field(default_factory=dict)
    """Each passive range that was measured, in degrees, by its name and side."""
    prosthesis: Prosthesis | None = None
    norms: Mapping[str, Any] = field(default_factory=dict)
    """The file's changes to `NORMS`, by which the ranges are judged."""

    @classmethod
    def from_tables(cls, body: Body, tables: Mapping[str, Any]) -> "Findings":
        """Return the findings in a model file's tables. Raise an `ExoError` for any bad entry."""
        by_name = {name: spasticity_of(name, score) for name, score in tables.get("spasticity", {}).items()}
        reflexes = by_muscle(body, by_name, body.tested_groups, lambda reflex: reflex.gain, Spasticity())
        spasticity = {name: reflex for name, reflex in zip(body.muscle_names, reflexes, strict=True) if reflex.gain}
        prosthesis = None
        if "prosthesis" in tables:
            table = dict(tables["prosthesis"])
            if "side" in table:
                table["side"] = side_named("prosthesis.side", table["side"])
            prosthesis = built(Prosthesis, table, "prosthesis.")
        return cls(spasticity, resolve_range(body, tables.get("range", {})), prosthesis, tables.get("norms", {}))

    def __bool__(self) -> bool:
        return bool(self.spasticity or self.contractures() or self.prosthesis)

    def contractures(self, moment_scale: float = 1.0) -> list[Tissue]:
        """Return the tissue for each range that is beyond normal limits, with its moment times `moment_scale`."""
        return contractures(self.ranges, resolve_norms(self.norms), moment_scale)

    def applied_to(self, body: Body) -> Body:
        """Return the body with these reflexes, these contractures and any prosthesis."""
        if not self:
            return body
        reflexes = tuple(Reflex(muscle, **vars(spasticity)) for muscle, spasticity in self.spasticity.items())
        body = replace(body, reflexes=reflexes, tissues=(*body.tissues, *self.contractures(body.size.moment)))
        return self.prosthesis.fitted_to(body) if self.prosthesis else body

    def tables(self) -> dict[str, Any]:
        """Return the tables that `from_tables` reads as these findings. They list each muscle's own reflex."""
        tables = {
            "spasticity": {muscle: as_table(spasticity) for muscle, spasticity in self.spasticity.items()},
            "range": self.ranges,
            "prosthesis": as_table(self.prosthesis),
        }
        if self.ranges:
            tables["norms"] = self.norms
        return tables


def strength_left(body: Body, grades: Mapping[str, Any], findings: Findings) -> np.ndarray:
    """Return each muscle's share of its f0, from a `[grade]` table. A muscle that a prosthesis replaces has none."""
    shares = {name: strength_of(name, grade) for name, grade in grades.items()}
    lost = findings.prosthesis.lost_muscles(body) if findings.prosthesis else False
    return np.where(lost, 0.0, by_muscle(body, shares, body.tested_groups, lambda share: -share, 1.0))


def combined_strength(body: Body, tables: Mapping[str, Any], f0: np.ndarray, findings: Findings) -> np.ndarray:
    """Return each muscle's share of its f0, from both the `[f0]` and the `[grade]` of a model file's tables.

    The table that names a muscle more specifically decides, and the lower share if they are equally specific. The
    argument `f0` is each muscle's share by the `[f0]` table alone.
    """
    graded = strength_left(body, tables.get("grade", {}), findings)
    rank_in_f0 = np.array(specificity(body, tables.get("f0", {}), body.acting_groups))
    rank_in_grade = np.array(specificity(body, tables.get("grade", {}), body.tested_groups))
    shares = np.select([rank_in_f0 > rank_in_grade, rank_in_grade > rank_in_f0], [f0, graded], np.minimum(f0, graded))
    return shares * strength_left(body, {}, findings)  # a prosthesis leaves no muscle, whatever names it
