"""Open a model by the name that a user gives for it, in whichever format its file was written."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from exo.body.model import FORMAT, Model
from exo.body.model_file import one_patient, read_model
from exo.body.presets import GENERAL, preset_files
from exo.errors import ExoError, reworded
from exo.files import check_format, read_toml
from exo.recording.migrations.model import upgraded_changes, upgraded_model

PATIENT_NAME = re.compile(r"patient:(?:(?P<population>.+):)?(?P<seed>[0-9]{1,19})")
"""The name of one patient of a population."""


def load_model(name: str, kind: str = "everyday", changes: Mapping[str, Any] | None = None) -> Model:
    """Return the model of this name.

    Args:
        name: A preset, a .toml or an .osim file, or one patient of a population, as in `patient:hard:7`.
        kind: The `Body.kind` of the body that is named `benjasim`.
        changes: New values for keys of the model's file, by dotted name.

    Raises:
        ExoError: If there is no such model, or its file is wrong.
    """
    if name.startswith("patient:"):
        return _load_patient(name, kind, changes)
    changes = upgraded_changes(changes or {})
    if name not in preset_files() and Path(name).suffix.lower() != ".toml":
        return read_model({"body": name}, None, kind, changes)

    path = preset_files().get(name) or Path(name).expanduser()
    tables = read_toml(path)
    check_format(path, tables.get("format", FORMAT), FORMAT)
    with reworded(ExoError, str(path)):
        tables = upgraded_model(tables)
    tables.pop("format", None)
    if not tables:
        raise ExoError(f"{path} is empty. A model file needs a table such as [f0] with knee_extensors_l = 0.1.")
    return read_model(tables, path, kind, changes)


def _load_patient(name: str, kind: str, changes: Mapping[str, Any] | None) -> Model:
    parts = PATIENT_NAME.fullmatch(name)
    if parts:
        model = load_model(parts["population"] or GENERAL, kind, changes)
        if model.population:
            return replace(one_patient(model, int(parts["seed"])), name=name)
    forms = "patient:SEED or patient:POPULATION:SEED, as in patient:hard:7"
    raise ExoError(f"The model is {name!r}, but a patient is {forms}.")
