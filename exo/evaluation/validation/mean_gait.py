"""Set a walker against a person's mean curves over the gait cycle, leg by leg. It needs no ground forces."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from exo.analysis.measured import measured_curves, sagittal_errors, walker_curves
from exo.body.capacity import capacity_in_words
from exo.config.motion import Hints
from exo.errors import ExoError
from exo.evaluation.validation.trial_files import has_ground_forces
from exo.motion.patients_gait import curves_of_each_leg
from exo.motion.reading.mean_curves import TABLE_SUFFIXES, angle_tables_in, read_gait
from exo.recording.run import Run
from exo.setup.models import load_model


class MeanGait(NamedTuple):
    """A person's curves and a walker's, named as in `exo.analysis.measured`."""

    person: pd.DataFrame
    walker: pd.DataFrame
    walker_sd: pd.DataFrame
    notes: list[str]
    """Sentences on what was read, how far the walker is from it, and whether its muscles can make those moments."""


def holds_mean_curves(trial: Path) -> bool:
    """Return whether a trial is a table of mean curves or a folder with one and no ground forces."""
    if trial.is_file():
        return trial.suffix.lower() in TABLE_SUFFIXES
    tables = angle_tables_in(trial)
    return bool(tables) and not has_ground_forces(trial)


def compare_mean_gait(run: Run, condition: str, trial: Path | None) -> MeanGait:
    """Return the comparison with the curves at a path, or with None, with those that the run itself started from."""
    model = load_model(str(run.paths.model))
    notes: list[str] = []
    if trial is None:
        person = measured_curves(run.metadata(condition))
    else:
        motion, by_side = read_gait(trial, Hints())
        if not by_side:
            raise ExoError(f"{trial} is not over one gait cycle. For a trial over time, give its folder, with forces.")
        notes += [note for note in motion.notes if note.startswith("Warning") and "--motion" not in note]
        curves = curves_of_each_leg(trial, by_side, run.metadata(condition)["body_mass_kg"], Hints(), notes)
        person = measured_curves({"measured": curves})
    walker, walker_sd = walker_curves(run.recording(condition), person.columns)
    for kind, errors in sagittal_errors(walker, person).iterrows():
        unit, decimals = ("°", 1) if kind == "angle" else (" Nm/kg", 2)
        left, right, overall = (f"{errors[leg]:.{decimals}f}" for leg in ("left", "right", "overall"))
        notes.append(f"Sagittal {kind}s: {overall}{unit} RMS from the person's (left {left}, right {right}).")
    walked = model.unimpaired() if condition == "healthy" else model
    notes += capacity_in_words(walked, {name: person[name].to_numpy() for name in person})
    return MeanGait(person, walker, walker_sd, notes)
