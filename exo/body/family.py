"""One family of a population's patients, such as those with a stroke: an exam in which each finding is a range.

An exam here is the tables `grade`, `spasticity` and `range` of a model file. See docs/patients.md.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from exo.body.body import Body, other_side, sideless
from exo.body.bounds import Ends, read_ends
from exo.body.exam import MEASURES, WEAKNESSES, Findings
from exo.body.names import deciding_names, normalised
from exo.body.norms import DORSIFLEXION_KNEE_STRAIGHT, POPLITEAL
from exo.body.scales import GRADES, grade_of, score_of, spasticity_of
from exo.errors import ExoError, unknown

LIMITS = {"grade": (0, 5), "spasticity": (0, 4), "range": (-50, 60)}
"""The tables of a family, each with the lowest and the highest value that it may hold. A range is in degrees."""
POPLITEAL_LIMITS_DEG = (0, 90)
"""The same for the popliteal angle."""
ASHWORTH_SCORES: dict[float, int | str] = {0: 0, 1: 1, 1.5: "1+", 2: 2, 3: 3, 4: 4}
"""How an exam writes each score of the modified Ashworth scale."""
RANGE_TESTS = [DORSIFLEXION_KNEE_STRAIGHT, POPLITEAL]
"""The passive ranges that a family may give. Dorsiflexion with the knee bent follows that with it straight."""
DEFAULT_SPEED_M_S = 1.25
"""The usual speed of the patients of a family that gives none."""


@dataclass(frozen=True)
class Family:
    """Patients who share a kind of impairment. It is written for the left side, and drawn on either."""

    findings: Mapping[str, Mapping[str, Ends]]
    """For each table of `LIMITS`, the ends of the draw of each of its entries."""
    usual_speed_m_s: Ends
    """The ends of the draw of a patient's usual walking speed."""
    weakness: str
    """The cause of their weakness: one of `WEAKNESSES`."""
    table: Mapping[str, Any]
    """The family's table as its file has it, but with its keys sorted, since their order means nothing."""

    @classmethod
    def from_table(cls, body: Body, name: str, table: Any) -> "Family":
        """Return the family of a file's table. Raise an `ExoError` that names it as `name` for any bad entry."""
        if not isinstance(table, dict) or not all(isinstance(table.get(kind, {}), dict) for kind in LIMITS):
            raise ExoError(f"{name} must be a table, and so must its {', '.join(LIMITS)}.")
        valid = [*LIMITS, "speed_m_s", "weakness"]
        if unknown_keys := table.keys() - valid:
            raise unknown(f"key of [{name}]:", min(unknown_keys), valid)
        tests = {sideless(key) for key in normalised(table.get("range", {}))}
        if unknown_tests := tests - set(RANGE_TESTS):
            raise unknown(f"key of {name}.range:", min(unknown_tests), RANGE_TESTS)
        weakness = table.get("weakness", "atrophy")
        if weakness not in WEAKNESSES:
            raise unknown(f"weakness of {name}:", weakness, WEAKNESSES)

        findings = {}
        for kind in LIMITS:
            entries = normalised(table.get(kind, {}))
            findings[kind] = {key: _read_finding(f"{name}.{kind}.{key}", kind, entries[key]) for key in entries}
        speeds = read_ends(f"{name}.speed_m_s", table.get("speed_m_s", DEFAULT_SPEED_M_S), *MEASURES["speed_m_s"][:2])
        family = cls(findings, speeds, weakness, dict(sorted(table.items())))
        worst = family.worst("l")
        Findings.from_tables(body, worst)  # these two check the names of the muscles
        deciding_names(body, worst["grade"], body.tested_groups)
        return family

    @property
    def sided(self) -> bool:
        """Whether any finding is on one side only."""
        return any(name != sideless(name) for entries in self.findings.values() for name in entries)

    def draw(self, side: str, rng: np.random.Generator) -> dict[str, Any]:
        """Return an exam on the side "l" or "r", in which each finding is drawn apart from the others."""
        findings = self._findings_on(side)
        return {
            "grade": {name: nearest_grade(rng.uniform(*ends)) for name, ends in findings["grade"].items()},
            "spasticity": {name: _nearest_score(rng.uniform(*ends)) for name, ends in findings["spasticity"].items()},
            "range": {name: round(rng.uniform(*ends)) for name, ends in findings["range"].items()},
        }

    def worst(self, side: str) -> dict[str, Any]:
        """Return the exam on the side "l" or "r" in which every finding is at its worst."""
        findings = self._findings_on(side)
        tightest = {}
        for name, (low, high) in findings["range"].items():
            # The popliteal angle is what the knee lacks of straight, so there a higher reading is the tighter.
            tightest[name] = high if sideless(name) == POPLITEAL else low
        return {
            "grade": {name: nearest_grade(low) for name, (low, _) in findings["grade"].items()},
            "spasticity": {name: _nearest_score(high) for name, (_, high) in findings["spasticity"].items()},
            "range": tightest,
        }

    def _findings_on(self, side: str) -> Mapping[str, Mapping[str, Ends]]:
        if side == "l":
            return self.findings
        mirrored = {}
        for kind, entries in self.findings.items():
            mirrored[kind] = {other_side(name): ends for name, ends in entries.items()}
        return mirrored


def nearest_grade(value: float) -> str:
    """Return the grade of a manual muscle test that is nearest to a number, such as "3+" for 3.3."""
    return list(GRADES)[round(3 * value)]  # there are three to each whole grade


def add_weak_group(grades: dict[str, str], group: str, grade: str) -> None:
    """Add a group to an exam's grades, unless they have it already, or have it as weak under a wider name."""
    wider_names = (sideless(group), f"all{group[-2:]}", "all")
    wider_grades = [grades[name] for name in wider_names if name in grades]
    if all(grade_of(group, grade) < grade_of(group, wider) for wider in wider_grades):
        grades.setdefault(group, grade)


def with_worst_winning(body: Body, exam: Mapping[str, Any]) -> dict[str, Any]:
    """Return an exam in which each muscle has the worst grade and spasticity of any group that it acts in.

    In an exam a muscle follows only the group that tests it. So this adds an entry for each muscle that a worse finding
    reaches. A muscle that the exam names itself keeps its own finding.
    """
    grades = _with_worst_entries(body, exam["grade"], lambda grade: -grade_of("", grade))
    scores = _with_worst_entries(body, exam["spasticity"], lambda score: spasticity_of("", score).gain)
    return {**exam, "grade": grades, "spasticity": scores}


def _with_worst_entries(body: Body, table: Mapping[str, Any], severity: Callable[[Any], float]) -> dict[str, Any]:
    """Do the work of `with_worst_winning` for one table. `severity` gives a higher number for a worse finding."""
    if not table:
        return {}
    severities = {name: severity(finding) for name, finding in table.items()}
    added = {}
    for muscle, followed in zip(body.muscles, deciding_names(body, table, body.tested_groups), strict=True):
        sided_names = (f"all{muscle.name[-2:]}", *muscle.groups)
        reaching = [name for sided in sided_names for name in (sided[:-2], sided) if name in table]
        if reaching and set(followed) <= set(reaching):
            worst = max(reaching, key=lambda name: severities[name])
            if not followed or severities[worst] > severities[followed[0]]:
                added[muscle.name] = table[worst]
    return {**table, **added}


def _read_finding(key: str, kind: str, value: Any) -> Ends:
    """Return the ends of a finding's draw. A grade or a score may be written as in an exam, such as "3+"."""
    if kind == "range":
        limits = POPLITEAL_LIMITS_DEG if POPLITEAL in key else LIMITS[kind]
        return read_ends(key, value, *limits)
    as_number = grade_of if kind == "grade" else score_of
    ends = value if isinstance(value, list) else [value, value]
    return read_ends(key, [as_number(key, end) if isinstance(end, str) else end for end in ends], *LIMITS[kind])


def _nearest_score(value: float) -> int | str:
    return ASHWORTH_SCORES[min(ASHWORTH_SCORES, key=lambda score: abs(score - value))]
