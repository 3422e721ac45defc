"""The model files of earlier versions, as this version reads them: a user's own, and those saved with a run.

Earlier versions had two tables for a population, `[distribution]` and `[clinic]`. Both become `[population]`.

A model that was saved in format 1 or 2 lists each muscle's strength and reflex, but keeps a `[range]` and a `[clinic]`
as they were written. Those formats knew no normal limits, had other figures for the hamstrings, and let the worst of a
family's findings win. Their grades left every muscle the same share.
So such a file is given entries that say so, and opens as the body that its run was trained on.
"""

from collections.abc import Mapping
from typing import Any

from exo.errors import ExoError

POPULATION_TABLES = ("distribution", "clinic", "population")
"""Every name that a population's table has had."""
NORMS_OF_FORMAT_2: dict[str, Any] = {
    "hip_flexion": {"limit": [-20, 120]},
    "hip_adduction": {"limit": [-45, 30]},
    "hip_rotation": {"limit": [-45, 45]},
    "knee_angle": {"limit": [0, 135]},
    "ankle_angle": {"limit": [-50, 20]},
    "dorsiflexion_knee_straight": {"limit": 15},
    "dorsiflexion_knee_bent": {"limit": 25},
    "popliteal_angle": {"usual": 10, "limit": 10, "moment": 15, "hip_ratio": 1.35},
    "grade": [0, 0.05, 0.1, 0.3, 0.5, 1],
}
"""The `[norms]` that give a passive range and a grade the meaning that they had in formats 1 and 2."""


def upgraded_model(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Return the tables of a model file in today's words, with what they once implied stated outright."""
    tables = dict(stored)
    saved_in_format_1_or_2 = tables.get("body") == "." and tables.get("format") in (1, 2)
    if saved_in_format_1_or_2 and ("range" in tables or "clinic" in tables):
        tables.setdefault("norms", NORMS_OF_FORMAT_2)
    if isinstance(tables.get("clinic"), dict):
        implied: dict[str, Any] = {"slopes": 0}  # a clinic's `slope` did nothing unless `slopes` was given too
        if saved_in_format_1_or_2:
            implied["worst_wins"] = True
        tables["clinic"] = implied | tables["clinic"]

    names = [name for name in POPULATION_TABLES if name in tables]
    if len(names) > 1:
        raise ExoError(f"It has both [{names[0]}] and [{names[1]}]. Put all their keys in one [population].")
    if names:
        tables["population"] = tables.pop(names[0])
    return tables


def upgraded_changes(changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return changes to a model file, by dotted name, in today's words: `clinic.stops` becomes `population.stops`."""
    upgraded = {}
    for key, value in changes.items():
        table, dot, rest = key.partition(".")
        upgraded[f"population{dot}{rest}" if table in POPULATION_TABLES else key] = value
    return upgraded
