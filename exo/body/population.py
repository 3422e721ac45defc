"""A population: the `[population]` table of a model file, from which a seed draws one patient, always the same one.

A patient is drawn in two parts, and a file may use either or both. See docs/populations.md.

1. If the file has families, the patient is examined: they get an exam from one family, a size, and a walk of their own.
2. Then come shares of strength for the whole body and for a few weak groups, and the traits.

The order of the draws fixes which patient a seed gives. The bundled policies and the published results rest on it, so
any new draw must come after all the others.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from exo.body.body import GROUPS, Body, Tissue
from exo.body.bounds import Bounds, Ends, read_ends
from exo.body.exam import MEASURES, Findings
from exo.body.family import Family, add_weak_group, nearest_grade, with_worst_winning
from exo.body.grades import GradeScale
from exo.body.names import deciding_names, in_words
from exo.body.norms import GRADE
from exo.body.patients import CONTRACTURE_COLUMNS, KEYS, REFLEX_COLUMNS, TRAITS, Patient, by_key
from exo.body.scales import Spasticity
from exo.body.scaling import height_of, mass_of
from exo.errors import ExoError, check_range, unknown

STRENGTH_RANGES = {
    "weak_groups": Bounds(0, 20, 0),
    "group_f0": Bounds(0, 1, 1.0),
    "body_f0": Bounds(0, 1, 1.0),
    "activation_time": Bounds(0.1, 20, 1.0),
}
"""The keys that weaken a patient by shares of strength, in the order in which they are drawn."""
EXAM_RANGES = {
    "height_m": Bounds(*MEASURES["height_m"][:2], 1.7),
    "bmi": Bounds(12, 45, 24),
    "further_groups": Bounds(0, 20, 0),
    "further_grade": Bounds(0, 5, 5),
    "pace": Bounds(0.1, 2, 1),
}
"""The keys that give a range for an examined patient's size, further weak groups and changes of pace."""
CHANCES = {"stops": 0, "changes_pace": 0, "slopes": 1}
"""The keys that give a chance in an examined patient's walk, each with its usual value.

They are the chance that a walk stands for one of its parts, that a part has a pace of its own, and that a walk is on a
slope.
"""
RANGES = STRENGTH_RANGES | EXAM_RANGES
"""Every key that is a range, but for the traits."""
NEED_A_FAMILY = (*EXAM_RANGES, *CHANCES, "worst_wins")
"""The keys that concern only an examined patient."""
WALK_PARTS = 3
"""An examined patient's walk has this many parts of equal length, each at one speed."""
NO_SPASTICITY = Spasticity()
"""A reflex that never acts."""


@dataclass(frozen=True)
class Examined:
    """The first part of a patient's draw: what follows from a family."""

    family: str
    """The family's name in the file."""
    exam: dict[str, Any]
    """The tables of a model file of this one patient."""
    walk_speeds_m_s: list[float]
    slope_deg: float


@dataclass(frozen=True)
class Draw:
    """All that a seed gives."""

    examined: Examined | None
    """None if the population has no families."""
    weak_groups: dict[str, float]
    """The share of f0 that each weak group keeps."""
    body_f0: float
    """The share of f0 that every other muscle keeps."""
    activation_time: float
    """How many times as long as usual every muscle takes to activate."""
    traits: dict[str, float]
    """A value for each of `TRAITS`."""


@dataclass(frozen=True)
class Population:
    """The patients that a model file's `[population]` describes."""

    body: Body
    """The healthy body that all of them start from."""
    ranges: Mapping[str, Ends]
    """The ends of the draw for each of `RANGES`."""
    trait_ranges: Mapping[str, Ends]
    """The ends of the draw for each of `TRAITS`."""
    chances: Mapping[str, float]
    """A value for each of `CHANCES`."""
    families: Mapping[str, Family]
    """By name. Each is as likely as any other."""
    worst_wins: bool = False
    """Whether a finding reaches every muscle that acts in its group, where the worst one counts."""
    norms: Mapping[str, Any] = field(default_factory=dict)
    """The file's `[norms]`, by which each patient's grades and passive ranges are judged."""
    has_findings: bool = True
    """False for the healthy control, whose exams are drawn and then emptied."""

    @classmethod
    def from_table(cls, body: Body, table: Mapping[str, Any], norms: Mapping[str, Any]) -> "Population":
        """Return the population of a file's `[population]` and `[norms]`. Raise an `ExoError` for any bad entry."""
        valid = [*STRENGTH_RANGES, *by_key(TRAITS), "family", *NEED_A_FAMILY]
        for key in table:
            if key not in valid:
                raise unknown("key of [population]:", key, valid)

        def ends(key: str, bounds: Bounds) -> Ends:
            return read_ends(f"population.{key}", table.get(key, bounds.usual), bounds.lowest, bounds.highest)

        ranges = {key: ends(key, bounds) for key, bounds in RANGES.items()}
        trait_ranges = {name: ends(KEYS[name], bounds) for name, bounds in TRAITS.items()}
        chances = {key: table.get(key, usual) for key, usual in CHANCES.items()}
        for key, chance in chances.items():
            check_range(f"population.{key}", chance, 0, 1)
        worst_wins = table.get("worst_wins", False)
        if not isinstance(worst_wins, bool):
            raise ExoError(f"population.worst_wins is {worst_wins!r}, but must be true or false.")
        families = _read_families(body, table)
        population = cls(body, ranges, trait_ranges, chances, families, worst_wins, norms if families else {})
        if families:
            for bmi, height_m in zip(ranges["bmi"], ranges["height_m"], strict=True):
                check_range("A patient's mass", bmi * height_m**2, *MEASURES["mass_kg"])
            check_range("The fastest walk", population.fastest_m_s, 0, *MEASURES["speed_m_s"][1:])
        return population

    def table(self) -> dict[str, Any]:
        """Return a `[population]` table that gives these patients. It leaves out each key that is as usual."""
        table: dict[str, Any] = {key: list(ends) for key, ends in self.ranges.items() if ends != RANGES[key].usual_ends}
        table |= {KEYS[name]: list(self.trait_ranges[name]) for name in self.unusual_traits}
        table |= {key: chance for key, chance in self.chances.items() if chance != CHANCES[key]}
        if self.worst_wins:
            table["worst_wins"] = True
        if self.families:
            table["family"] = {name: family.table for name, family in self.families.items()}
        return table

    def unimpaired(self) -> "Population":
        """Return the population in which each seed gives the same person on the same walk, with nothing wrong."""
        usual = {key: bounds.usual_ends for key, bounds in STRENGTH_RANGES.items()}
        return replace(self, ranges={**self.ranges, **usual}, has_findings=False)

    @property
    def examined(self) -> bool:
        """Whether each patient has an exam, a size and a walk of their own."""
        return bool(self.families)

    @property
    def unusual_traits(self) -> list[str]:
        """The names of the traits that are not always at their usual value."""
        return [name for name, ends in self.trait_ranges.items() if ends != TRAITS[name].usual_ends]

    @property
    def fastest_m_s(self) -> float:
        """The highest speed in any examined patient's walk."""
        fastest_usual = max(family.usual_speed_m_s[1] for family in self.families.values())
        return fastest_usual * max(1, self.ranges["pace"][1])

    @property
    def grade_scale(self) -> GradeScale:
        """What the grades of its exams mean."""
        return GradeScale(self.body, self.norms.get(GRADE))

    @cached_property
    def affected_body(self) -> Body:
        """The body with an idle place for every reflex and contracture that a patient can have.

        All the patients of a batch must share one body. Each `Patient` fills in these places with their own figures.
        """
        reflexes: dict[str, Spasticity] = {}
        tissues: dict[tuple[str, str, bool], Tissue] = {}
        for family in self.families.values():
            for side in "lr":
                worst = Findings.from_tables(self.body, self.worst_exam(family, side))
                reflexes |= dict.fromkeys(worst.spasticity, NO_SPASTICITY)
                tissues |= {_place_of(tissue): replace(tissue, moment=0.0) for tissue in worst.contractures()}
        body = Findings(reflexes).applied_to(self.body)
        return replace(body, tissues=(*body.tissues, *tissues.values()))

    def worst_exam(self, family: Family, side: str) -> dict[str, Any]:
        """Return the exam of a family's most affected patient on the side "l" or "r", with no further weak groups."""
        return self._standing_alone(family.worst(side))

    def draw(self, seed: int) -> Draw:
        """Return all that this seed gives."""
        rng = np.random.default_rng(seed)
        examined = self._draw_examined(rng) if self.families else None
        # The first two of these go unused, but the later draws of every seed depend on their being made.
        strength = {key: rng.uniform(*self.ranges[key]) for key in STRENGTH_RANGES}
        traits = {name: rng.uniform(*self.trait_ranges[name]) for name in TRAITS}
        if examined:
            traits["slope_deg"] = examined.slope_deg
        groups_with_muscles = np.flatnonzero(self._members.any(1))
        count = self._draw_count("weak_groups", rng)
        weak_groups = {}
        for group in rng.permutation(groups_with_muscles)[:count]:
            weak_groups[GROUPS[group]] = min(rng.uniform(*self.ranges["group_f0"]), strength["body_f0"])
        return Draw(examined, weak_groups, strength["body_f0"], strength["activation_time"], traits)

    def knobs(self, draw: Draw) -> dict[str, np.ndarray]:
        """Return each muscle's `f0`, `activation_time` and `shortening` from a draw's shares, apart from any exam."""
        f0 = np.full(len(self.body.muscles), draw.body_f0)
        for group, share in draw.weak_groups.items():
            np.minimum(f0, share, out=f0, where=self._members[GROUPS.index(group)])
        return {"f0": f0, "activation_time": np.full_like(f0, draw.activation_time), "shortening": np.zeros_like(f0)}

    def patient(self, seed: int) -> Patient:
        """Return this seed's patient, as the simulation holds one."""
        draw = self.draw(seed)
        knobs = self.knobs(draw)
        if not draw.examined:
            return Patient.with_knobs(knobs, **draw.traits)

        exam, body = draw.examined.exam, self.affected_body
        findings = Findings.from_tables(self.body, exam)
        knobs["f0"] = np.minimum(knobs["f0"], self.grade_scale.of_muscles(exam["grade"]))
        rows = {_place_of(tissue): tissue.row for tissue in findings.contractures()}
        places = body.tissues[len(self.body.tissues) :]
        contractures = [rows.get(_place_of(place), np.zeros(CONTRACTURE_COLUMNS)) for place in places]
        reflexes = [findings.spasticity.get(place.muscle, NO_SPASTICITY) for place in body.reflexes]
        force_scale = exam["patient"]["mass_kg"] / self._body_mass_kg
        return Patient.with_knobs(
            knobs,
            **draw.traits | {"mass_scale": draw.traits["mass_scale"] * force_scale},
            force_scale=force_scale,
            length_scale=exam["patient"]["height_m"] / self._body_height_m,
            keeps_muscle_mass=exam["weakness"] == "nerves",
            contractures=np.array(contractures).reshape(-1, CONTRACTURE_COLUMNS),
            reflexes=np.reshape([(reflex.threshold, reflex.gain) for reflex in reflexes], (-1, REFLEX_COLUMNS)),
            walk_speeds_m_s=draw.examined.walk_speeds_m_s,
        )

    def describe(self, seed: int) -> dict[str, Any]:
        """Return this seed's patient as recordings and `patients.csv` list them.

        The record is flat, but for `weak`, which gives the share of f0 that each weak group or muscle keeps.
        """
        draw = self.draw(seed)
        figures = {"body_f0": draw.body_f0, "activation_time": draw.activation_time} | by_key(draw.traits)
        if not draw.examined:
            return {"seed": seed, "weak": draw.weak_groups} | figures

        exam = draw.examined.exam
        shares = {name: self._mean_share(name, grade) for name, grade in exam["grade"].items()}
        for group, share in draw.weak_groups.items():
            shares[group] = min(share, shares.get(group, 1))
        record = {
            "seed": seed,
            "family": draw.examined.family,
            "weak": {name: share for name, share in shares.items() if share < 1},
            "spasticity": ", ".join(f"{name} {score}" for name, score in exam["spasticity"].items()),
            "range": ", ".join(f"{name} {degrees}" for name, degrees in exam["range"].items()),
            **exam["patient"],
            "walk_m_s": " ".join(f"{speed:g}" for speed in draw.examined.walk_speeds_m_s),
            "slope": draw.examined.slope_deg,
        }
        unusual = self.table()
        return record | {key: value for key, value in figures.items() if key in unusual}

    def covers(self, f0: np.ndarray) -> bool:
        """Return whether the shares of strength could give a patient who is as weak as this `f0`, a share a muscle.

        They could if few enough weak groups, none too weak, explain every muscle that is weaker than `body_f0`.
        """
        lowest_body_f0 = self.ranges["body_f0"][0]
        unexplained = f0 < lowest_body_f0
        strongest_of_group = np.where(self._members, f0, 0).max(1)
        candidates = self._members[strongest_of_group < lowest_body_f0]
        if len(candidates):
            for _ in range(round(self.ranges["weak_groups"][1])):
                explains_most = (candidates & unexplained).sum(1).argmax()
                unexplained &= ~candidates[explains_most]
        return not unexplained.any() and bool(f0.min() >= self.ranges["group_f0"][0] - 1e-9)

    @cached_property
    def _members(self) -> np.ndarray:
        """Whether each muscle acts in each of `GROUPS`. The shape is (groups, muscles)."""
        return self.body.group_shares > 0

    @cached_property
    def _body_mass_kg(self) -> float:
        return mass_of(self.body)

    @cached_property
    def _body_height_m(self) -> float:
        return height_of(self.body)

    def _mean_share(self, name: str, grade: str) -> float:
        """Return the mean share of f0 that a grade leaves to the muscles of this name."""
        is_named = [bool(names) for names in deciding_names(self.body, [name], self.body.tested_groups)]
        return round(float(self.grade_scale.of_muscles({name: grade})[is_named].mean()), 4)

    def _draw_count(self, key: str, rng: np.random.Generator) -> int:
        """Draw a whole number from the range of this key, with both ends included."""
        fewest, most = map(round, self.ranges[key])
        return int(rng.integers(fewest, most, endpoint=True))

    def _draw_examined(self, rng: np.random.Generator) -> Examined:
        """Draw a family, a side, a size, an exam and a walk. Each figure is rounded as a clinic would record it."""
        name = list(self.families)[rng.integers(len(self.families))]
        family = self.families[name]
        side = "lr"[rng.integers(2)]
        height_m = round(rng.uniform(*self.ranges["height_m"]), 2)
        mass_kg = round(rng.uniform(*self.ranges["bmi"]) * height_m**2, 1)
        usual_speed_m_s = round(rng.uniform(*family.usual_speed_m_s), 2)

        exam = family.draw(side, rng)
        count = self._draw_count("further_groups", rng)
        for group in rng.permutation(GROUPS)[:count]:
            add_weak_group(exam["grade"], str(group), nearest_grade(rng.uniform(*self.ranges["further_grade"])))
        if not self.has_findings:
            exam = {table: {} for table in exam}

        changes_pace = rng.random(WALK_PARTS) < self.chances["changes_pace"]
        paces = np.where(changes_pace, rng.uniform(*self.ranges["pace"], WALK_PARTS), 1)
        if rng.random() < self.chances["stops"]:
            paces[rng.integers(WALK_PARTS)] = 0
        slope_deg = 0.0
        if rng.random() < self.chances["slopes"]:
            slope_deg = round(rng.uniform(*self.trait_ranges["slope_deg"]), 1)

        description = in_words(name).capitalize()
        if family.sided:
            description += ", on the left" if side == "l" else ", on the right"
        exam = self._standing_alone(exam) | {
            "description": description,
            "weakness": family.weakness,
            "patient": {"mass_kg": mass_kg, "height_m": height_m, "speed_m_s": usual_speed_m_s},
        }
        return Examined(name, exam, (usual_speed_m_s * paces).round(2).tolist(), slope_deg)

    def _standing_alone(self, exam: dict[str, Any]) -> dict[str, Any]:
        """Return a family's findings as tables that give the same body in a file of one patient."""
        if self.worst_wins:
            exam = with_worst_winning(self.body, exam)
        if self.norms:
            exam = exam | {"norms": self.norms}
        return exam


def _read_families(body: Body, table: Mapping[str, Any]) -> dict[str, Family]:
    """Return the families of a `[population]` table by name, and refuse a key that needs one if there are none."""
    tables = table.get("family")
    if tables and isinstance(tables, dict):
        return {name: Family.from_table(body, f"population.family.{name}", tables[name]) for name in tables}
    for key in ("family", *NEED_A_FAMILY):
        if key in table:
            raise ExoError(
                f"population.{key} needs a family of patients, such as [population.family.stroke]. One with no keys "
                "has no findings."
            )
    return {}


def _place_of(tissue: Tissue) -> tuple[str, str, bool]:
    """Return what tells one contracture from another: the coordinates that it spans, and which end it limits."""
    return tissue.coordinate, tissue.coupled, tissue.rate > 0
