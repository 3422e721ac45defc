"""Say in words what each part of a patient's exam became in the body, so that a clinician can check it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from exo.body.body import Body, Tissue, sideless
from exo.body.dynamometer import normal_readings, norms_in_words
from exo.body.exam import SUPPORTS, Findings
from exo.body.names import deciding_names, in_words, normalised
from exo.body.norms import resolve_norms
from exo.body.range_words import range_in_words
from exo.body.scales import spasticity_of
from exo.body.scaling import height_of, mass_of
from exo.body.selective import synergy_of


def exam_notes(body: Body, tables: Mapping[str, Any], findings: Findings, f0: np.ndarray) -> list[str]:
    """Return a line for each part of an exam, with what it became.

    Args:
        body: The intact body, at the patient's size.
        tables: Those of the patient's model file.
        findings: What was read from those tables.
        f0: Each muscle's share of its healthy force, from all causes.
    """
    return [
        *_person_notes(body, tables.get("patient", {})),
        *_grade_notes(body, normalised(tables.get("grade", {})), f0),
        *_dynamometer_notes(body, tables),
        *_spasticity_notes(body, normalised(tables.get("spasticity", {})), findings, f0),
        *_selective_notes(findings),
        *_range_notes(body, findings),
        *_prosthesis_notes(body, findings),
        *_support_notes(tables.get("support", "")),
    ]


def _person_notes(body: Body, person: Mapping[str, float]) -> list[str]:
    notes = []
    if "mass_kg" in person or "height_m" in person:
        size = body.size
        scales = f"lengths ×{size.length:.2f}, masses and forces ×{size.mass:.2f}, cadence ×{1 / size.time:.2f}"
        notes.append(f"Size: {mass_of(body):.1f} kg and {height_of(body):.2f} m, so {scales}.")
    if "speed_m_s" in person:
        notes.append(f"Usual speed: {person['speed_m_s']:g} m/s, unless task.speed is given.")
    return notes


def _grade_notes(body: Body, grades: Mapping[str, Any], f0: np.ndarray) -> list[str]:
    if not grades:
        return []
    entries = []
    for name, followers in _followers(body, grades).items():
        entries.append(f"{_subject(body, name, followers)} {grades[name]} → {_span_of_shares(f0[followers])}")
    return [f"Grades: {', '.join(entries)}."]


def _dynamometer_notes(body: Body, tables: Mapping[str, Any]) -> list[str]:
    readings = normalised(tables.get("strength", {}))
    if not readings:
        return []
    person = tables.get("patient", {})
    normal = normal_readings(body, person)
    normal |= {sideless(group): nm for group, nm in normal.items()}
    entries = [f"{in_words(name)} {nm:g} of {normal[name]:.0f} Nm" for name, nm in readings.items()]
    return [f"Dynamometer: {', '.join(entries)}. The normal figures are for {norms_in_words(body, person)}."]


def _support_notes(support: str) -> list[str]:
    return [f"Support: {SUPPORTS[support]}, in every condition but healthy."] if support else []


def _selective_notes(findings: Findings) -> list[str]:
    notes = []
    for group, score in findings.selective.items():
        synergy = synergy_of(group, score)
        partners = ", ".join(in_words(sideless(partner)) for partner in synergy.partners)
        notes.append(f"Selective control: {in_words(group)} {score:g} → {synergy.gain:.1%} of it excites {partners}.")
    return notes


def _spasticity_notes(body: Body, scores: Mapping[str, Any], findings: Findings, f0: np.ndarray) -> list[str]:
    notes = []
    for name, followers in _followers(body, scores).items():
        reflex = spasticity_of(name, scores[name])
        if reflex.gain and followers.any():
            subject = _subject(body, name, followers)
            if not isinstance(scores[name], dict):  # a table gives the reflex's own figures, and has no score
                subject += f" {scores[name]}"
            effect = f"{reflex.gain:.0%} of f0 for each fibre length a second of stretch above {reflex.threshold:g}"
            notes.append(f"Spasticity: {subject} → {effect}, {1000 * reflex.delay:g} ms later.")
    paralysed = [muscle for muscle in findings.spasticity if f0[body.muscle_names.index(muscle)] == 0]
    if paralysed:
        notes.append(f"Spasticity: none in {', '.join(paralysed)}, which have no strength left.")
    return notes


def _range_notes(body: Body, findings: Findings) -> list[str]:
    contractures = findings.contractures(body.size.moment)
    norms = resolve_norms(findings.norms)
    readings = [range_in_words(name, reading, norms) for name, reading in findings.ranges.items()]
    if readings and not contractures:
        return [*readings, "Range: within normal limits, so no tissue is added."]
    return [*readings, *map(_contracture_in_words, contractures)]


def _prosthesis_notes(body: Body, findings: Findings) -> list[str]:
    prosthesis = findings.prosthesis
    if not prosthesis:
        return []
    spring = f"a spring of {prosthesis.stiffness:g} Nm a degree for {prosthesis.lost_muscles(body).sum()} muscles"
    return [f"Prosthesis, {prosthesis.side}: {spring}, and {prosthesis.mass:.0%} of the mass."]


def _followers(body: Body, table: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Return, for each name in a table of the exam, whether each muscle takes its value from that name."""
    deciding = deciding_names(body, table, body.tested_groups)
    return {name: np.array([name in of_muscle for of_muscle in deciding]) for name in table}


def _subject(body: Body, name: str, followers: np.ndarray) -> str:
    """Return a name in words, which say so if some of its muscles follow a more specific name."""
    followers_if_alone = _followers(body, {name: None})[name]
    if (followers == followers_if_alone).all():
        return in_words(name)
    return f"{in_words(name)} not named otherwise"


def _span_of_shares(shares: np.ndarray) -> str:
    """Return the lowest and the highest share in words, such as "10% to 30%"."""
    if not len(shares):
        return "no muscle"
    lowest, highest = (
        f"{100 * share:.2g}%" if share < 0.1 else f"{share:.0%}" for share in (shares.min(), shares.max())
    )
    return lowest if lowest == highest else f"{lowest} to {highest}"


def _contracture_in_words(tissue: Tissue) -> str:
    def end_with(coupled_deg: float) -> str:
        return f"{np.degrees(tissue.end) - tissue.ratio * coupled_deg:z.0f}°"

    if sideless(tissue.coupled) == "knee_angle":
        where = f"{end_with(0)} with the knee straight and {end_with(90)} with it bent"
    elif sideless(tissue.coupled) == "hip_flexion":
        where = f"{end_with(90)} with the hip at 90°"
    else:
        where = end_with(0)
    doubling_deg = np.degrees(np.log(2) / abs(tissue.rate))
    doubles = f"twice that {doubling_deg:.0f}° {'above' if tissue.rate > 0 else 'below'}"
    return f"Range: {in_words(tissue.coordinate)} meets {abs(tissue.moment):.1f} Nm more at {where}, and {doubles}."
