"""Make the reference of a run that starts from a patient's own measured gait.

It holds their walk as the walker follows it, their curves as they were measured, and a normal walk at the same speed
for the healthy control.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from exo.body.body import SIDES, Body, sideless
from exo.body.capacity import capacity_in_words
from exo.body.model import Model
from exo.body.scaling import mass_of
from exo.config.motion import Hints
from exo.motion.preparing.own_gait import fit_own_gait
from exo.motion.prior import normal_walk
from exo.motion.reading.mean_curves import PERCENT, Curves, read_gait
from exo.motion.reading.mean_moments import read_moments
from exo.motion.reference import Reference


def patients_gait(path: Path, patient: Model, hints: Hints) -> tuple[Reference, list[str]]:
    """Return the reference for a file or a folder of a patient's gait, and notes on how it was read and fitted.

    Raises:
        NotAWalkError: If it is another kind of motion.
    """
    body, usual_m_s = patient.body, patient.usual_speed_m_s
    motion, by_side = read_gait(path, hints)
    notes = list(motion.notes)
    speed_m_s = hints.speed or (None if hints.stride_time or not motion.one_cycle else usual_m_s)
    reference = fit_own_gait(motion, body, hints, speed_m_s, notes)
    if by_side:
        measured = curves_of_each_leg(path, by_side, mass_of(body), hints, notes)
    else:
        measured = _curves_of_trial(reference, body, list(motion.angles))
    notes += capacity_in_words(patient, measured)
    return replace(reference, control=normal_walk(body, reference.speed), measured=measured), notes


def curves_of_each_leg(
    path: Path, by_side: dict[str, Curves], mass_kg: float, hints: Hints, notes: list[str]
) -> Curves:
    """Return `Reference.measured` for the angles that `read_gait` found at a path, with any moments beside them."""
    curves = {}
    for side, angles in by_side.items():
        for name, radians in angles.items():
            if name == sideless(name) or name.endswith(f"_{side}"):
                curves[f"angle.{sideless(name)}_{side}"] = np.degrees(radians)
    moments = read_moments(path, by_side, mass_kg, hints, notes)
    return curves | {f"moment.{name}": curve for name, curve in moments.items()}


def _curves_of_trial(reference: Reference, body: Body, measured_names: list[str]) -> Curves:
    """Return the legs' angles in the stride that was taken from a trial, each from its own foot's landing."""
    contacts = reference.frames.contacts[:-1]
    curves = {}
    for column, side in enumerate(SIDES):
        landing = np.argmax(contacts[:, column] - np.roll(contacts[:, column], 1)) / len(contacts)
        angles = np.degrees(reference.angles_at((landing + PERCENT / 100) * reference.duration))
        for name, degrees in zip(body.coordinate_names, angles.T, strict=True):
            if name in measured_names and name.endswith(f"_{side}") and "adduction" not in name:
                curves[f"angle.{name}"] = degrees
    return curves
