"""What a clinic records of a patient, and what that does to a body. docs/patients.md describes each table.

An exam grades or measures the strength of muscles, scores their spasticity and selective control, and measures the
passive range of joints. It may also note a prosthesis.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from exo.body.body import Body, Reflex, Tissue
from exo.body.contracture import contractures, resolve_range
from exo.body.dynamometer import measured_shares
from exo.body.grades import GradeScale
from exo.body.names import by_muscle, specificity
from exo.body.norms import resolve_norms
from exo.body.prosthesis import Prosthesis
from exo.body.scales import Spasticity, spasticity_of
from exo.body.selective import resolve_selective, synergy_of
from exo.config.settings import as_table, built
from exo.config.sides import side_named

WEAKNESSES = ("atrophy", "nerves")
"""The causes of weakness. A muscle that has atrophied has lost mass, and one that is weak from its nerves has not."""
EXAM_TABLES = ("grade", "strength", "spasticity", "selective", "range", "prosthesis")
"""The tables of a model file that hold an exam."""
SUPPORTS = {"crutch_r": "a crutch in the right hand", "crutch_l": "a crutch in the left hand", "handrail": "a handrail"}
"""What a patient may hold while walking, each with its words."""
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
    selective: Mapping[str, float] = field(default_factory=dict)
    """Each score of selective control that is below normal, by muscle group."""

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
        ranges = resolve_range(body, tables.get("range", {}))
        return cls(
            spasticity, ranges, prosthesis, tables.get("norms", {}), resolve_selective(tables.get("selective", {}))
        )

    def __bool__(self) -> bool:
        return bool(self.spasticity or self.selective or self.contractures() or self.prosthesis)

    def contractures(self, moment_scale: float = 1.0) -> list[Tissue]:
        """Return the tissue for each range that is beyond normal limits, with its moment times `moment_scale`."""
        return contractures(self.ranges, resolve_norms(self.norms), moment_scale)

    def applied_to(self, body: Body) -> Body:
        """Return the body with these reflexes, synergies and contractures, and any prosthesis."""
        if not self:
            return body
        reflexes = tuple(Reflex(muscle, **vars(spasticity)) for muscle, spasticity in self.spasticity.items())
        synergies = tuple(synergy_of(group, score) for group, score in self.selective.items())
        tissues = (*body.tissues, *self.contractures(body.size.moment))
        body = replace(body, reflexes=reflexes, synergies=synergies, tissues=tissues)
        return self.prosthesis.fitted_to(body) if self.prosthesis else body

    def tables(self) -> dict[str, Any]:
        """Return the tables that `from_tables` reads as these findings. They list each muscle's own reflex."""
        tables = {
            "spasticity": {muscle: as_table(spasticity) for muscle, spasticity in self.spasticity.items()},
            "selective": self.selective,
            "range": self.ranges,
            "prosthesis": as_table(self.prosthesis),
        }
        if self.ranges:
            tables["norms"] = self.norms
        return tables


def combined_strength(body: Body, scale: GradeScale, tables: Mapping[str, Any], f0: np.ndarray) -> np.ndarray:
    """Return each muscle's share of its f0, from the `[f0]`, the `[grade]` and the `[strength]` of a model file.

    The table that names a muscle most specifically decides, and the lowest share among equally specific ones.

    Args:
        body: The body at the patient's size.
        scale: What the grades mean in it.
        tables: Those of the model file.
        f0: Each muscle's share by the `[f0]` table alone.
    """
    grades, readings = tables.get("grade", {}), tables.get("strength", {})
    shares = np.array([f0, scale.of_muscles(grades), measured_shares(body, readings, tables.get("patient", {}))])
    ranks = np.array(
        [
            specificity(body, tables.get("f0", {}), body.acting_groups),
            specificity(body, grades, body.tested_groups),
            specificity(body, readings, body.tested_groups),
        ]
    )
    return np.where(ranks == ranks.max(0), shares, np.inf).min(0)
