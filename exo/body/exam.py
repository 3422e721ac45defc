"""What a clinic records of a patient, what that does to a body, and the same in words."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from exo.body.body import Body, Reflex, Tissue, sideless
from exo.body.contracture import contractures, resolve_range
from exo.body.names import by_muscle, in_words
from exo.body.prosthesis import Prosthesis
from exo.body.scales import Spasticity, spasticity_of, strength_of
from exo.body.scaling import height_of, mass_of
from exo.config.settings import as_table, built

WEAKNESSES = ("atrophy", "nerves")
TABLES = ("grade", "spasticity", "range", "prosthesis")
MEASURES = {"mass_kg": (12, 200, "kg"), "height_m": (0.9, 2.2, "m"), "speed_m_s": (0.1, 2.2, "m/s")}
"""The keys of [patient] that are a clinic's: each one's lowest, highest and unit."""


@dataclass(frozen=True)
class Findings:
    """Those of an exam that are not weakness."""

    spasticity: Mapping[str, Spasticity] = field(default_factory=dict)
    """By muscle."""
    ranges: Mapping[str, Any] = field(default_factory=dict)
    prosthesis: Prosthesis | None = None

    @classmethod
    def of(cls, body: Body, tables: Mapping[str, Any]) -> "Findings":
        scores = {name: spasticity_of(name, score) for name, score in tables.get("spasticity", {}).items()}
        each = by_muscle(body, scores, lambda own: own.gain, Spasticity())
        spasticity = {name: own for name, own in zip(body.muscle_names, each, strict=True) if own.gain}
        prosthesis = built(Prosthesis, tables["prosthesis"], "prosthesis.") if "prosthesis" in tables else None
        return cls(spasticity, resolve_range(body, tables.get("range", {})), prosthesis)

    def __bool__(self) -> bool:
        return bool(self.spasticity or contractures(self.ranges, 1) or self.prosthesis)

    def applied_to(self, body: Body) -> Body:
        if not self:
            return body
        reflexes = tuple(Reflex(name, **vars(own)) for name, own in self.spasticity.items())
        body = replace(body, reflexes=reflexes, tissues=(*body.tissues, *contractures(self.ranges, body.size.moment)))
        return self.prosthesis.fitted_to(body) if self.prosthesis else body

    def tables(self) -> dict[str, Any]:
        """As `of` reads them, with each reflex spelt out."""
        spasticity = {name: as_table(own) for name, own in self.spasticity.items()}
        return {"spasticity": spasticity, "range": self.ranges, "prosthesis": as_table(self.prosthesis)}


def strength_left(body: Body, grades: Mapping[str, Any], findings: Findings) -> np.ndarray:
    """Each muscle's share of its f0."""
    shares = {name: strength_of(name, grade) for name, grade in grades.items()}
    lost = findings.prosthesis.lost_muscles(body) if findings.prosthesis else False
    return np.where(lost, 0.0, by_muscle(body, shares, lambda share: -share, 1.0))


def account(body: Body, tables: Mapping[str, Any], findings: Findings, f0: np.ndarray) -> list[str]:
    """A line for each part of the exam, with what it became. `body` is at the patient's size."""
    lines, size, person = [], body.size, tables.get("patient", {})
    if person.keys() & {"mass_kg", "height_m"}:
        times = f"lengths ×{size.length:.2f}, masses and forces ×{size.mass:.2f}, cadence ×{1 / size.time:.2f}"
        lines.append(f"Size: {mass_of(body):.1f} kg and {height_of(body):.2f} m, so {times}.")
    if "speed_m_s" in person:
        lines.append(f"Usual speed: {person['speed_m_s']:g} m/s, unless task.speed is given.")
    if grades := tables.get("grade"):
        each = (f"{in_words(name)} {grade} → {strength_of(name, grade):.0%}" for name, grade in grades.items())
        lines.append(f"Strength: {', '.join(each)}.")
    for name, score in tables.get("spasticity", {}).items():
        if (own := spasticity_of(name, score)).gain:
            reflex = f"{own.gain:.0%} of f0 for each fibre length a second of stretch above {own.threshold:g}"
            scored = "" if isinstance(score, dict) else f" {score}"
            lines.append(f"Spasticity: {in_words(name)}{scored} → {reflex}, {1000 * own.delay:g} ms later.")
    if limp := [name for name in findings.spasticity if not f0[body.muscle_names.index(name)]]:
        lines.append(f"Spasticity: none in {', '.join(limp)}, which have no strength left.")
    limits = contractures(findings.ranges, size.moment)
    lines += map(_limit_in_words, limits)
    if findings.ranges and not limits:
        lines.append("Range: normal, so no tissue is added.")
    if own_leg := findings.prosthesis:
        lost, spring = own_leg.lost_muscles(body).sum(), f"a spring of {own_leg.stiffness:g} Nm a degree"
        lines.append(f"Prosthesis, {own_leg.side}: {spring} for {lost} muscles, and {own_leg.mass:.0%} of the mass.")
    return lines


def _limit_in_words(tissue: Tissue) -> str:
    def end(other: float) -> str:
        return f"{np.degrees(tissue.end) - tissue.ratio * other:z.0f}°"

    where = {
        "": end(0),
        "knee_angle": f"{end(0)} with the knee straight and {end(90)} with it bent",
        "hip_flexion": f"{end(90)} with the hip at 90°",
    }[sideless(tissue.coupled)]
    doubles = f"twice that {np.degrees(np.log(2) / abs(tissue.rate)):.0f}° {'above' if tissue.rate > 0 else 'below'}"
    return f"Range: {in_words(tissue.coordinate)} meets {abs(tissue.moment):.1f} Nm more at {where}, and {doubles}."
