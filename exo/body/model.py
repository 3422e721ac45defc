"""A model is a body with all that a model file says of who walks in it: one patient, or a population of them.

`model_file.py` makes one from a file's tables. By then each name of a muscle group has become a number for each muscle.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from exo.body.ambiguity import check_fractions
from exo.body.body import SIDES, Body
from exo.body.bounds import Bounds, Ends
from exo.body.exam import Findings
from exo.body.exam_notes import exam_notes
from exo.body.lines import LOADED_JOINTS
from exo.body.names import by_muscle, in_words
from exo.body.norms import GRADE, TESTS, resolve_norms
from exo.body.patients import TRAITS, by_key
from exo.body.population import Population
from exo.errors import check_range
from exo.files import write_file

FORMAT = 3
"""The format of the model files that this version writes."""
SAVED_BODY = "."
"""The `body` of a model file that was saved with a run, in the same folder as that body's own files."""
IMPAIRMENTS = {
    "f0": Bounds(0, 10, 1.0),
    "activation_time": Bounds(0.1, 20, 1.0),
    "shortening": Bounds(0, 0.8, 0.0),
}
"""The tables of a model file that give a number for each muscle. `Patient` says what each number means."""
SORE_LOADS = tuple(f"{part}_load_{side}" for part in (*LOADED_JOINTS, "medial") for side in SIDES)
"""The keys of a model file's `[pain]`. Each is the name of the reward's term that charges for that load."""


@dataclass(frozen=True)
class Model:
    """A body with its impairments, and with what it carries and wears."""

    name: str
    body: Body
    """The body at the patient's size, and still intact. The one that walks is `affected_body`."""
    knobs: dict[str, np.ndarray] = field(repr=False)
    """For each of `IMPAIRMENTS`, a value for each muscle."""
    description: str = ""
    twin_notes: tuple[str, ...] = ()
    """If the body was built from an OpenSim model: how well it fits that model, and what it leaves out."""
    traits: Mapping[str, float] = field(default_factory=dict)
    """Those of `TRAITS` that are given for the patient. The others have their usual values."""
    population: Population | None = None
    """The patients that the episodes draw from, or None if the model is one patient."""
    load: Mapping[str, float] = field(default_factory=dict)
    """The kilograms that each segment carries, in every condition."""
    weakness: str = "atrophy"
    """The cause of weakness. With "atrophy" a muscle's mass falls with its f0, and with "nerves" it is kept."""
    wears: Mapping[str, Any] = field(default_factory=dict)
    """The tables of a device's file, for an orthosis that is worn in every condition but `healthy`."""
    support: str = ""
    """The key of `SUPPORTS` that the patient holds in every condition but `healthy`, if any."""
    pain: Mapping[str, float] = field(default_factory=dict)
    """The weight that each of `SORE_LOADS` has in the patient's reward, in every condition but `healthy`."""
    findings: Findings = field(default_factory=Findings)
    """The patient's spasticity, selective control, passive ranges and prosthesis."""
    usual_speed_m_s: float | None = None
    """The speed at which the patient usually walks, if it is given. It is the default of `task.speed`."""
    device: str = ""
    """The device that its file names, if any. It is the default of `exo.device`."""
    recipe: str = ""
    """The recipe that its file names, if any."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The `[settings]` of its file, by dotted name. They go on top of the recipe's."""
    tables: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """The tables of its file as they were written, after any changes."""

    @classmethod
    def healthy(cls, body: Body) -> "Model":
        """Return the model of a body with no impairment."""
        return cls(body.name, body, {kind: resolve_knobs(body, kind, {}) for kind in IMPAIRMENTS})

    @property
    def draws_exams(self) -> bool:
        """Whether it is a population whose patients each have an exam, a size and a walk of their own."""
        return self.population is not None and self.population.examined

    @cached_property
    def affected_body(self) -> Body:
        """The body that walks: with the patient's reflexes, contractures and prosthesis."""
        if self.population and self.population.examined:
            return self.population.affected_body
        return self.findings.applied_to(self.body)

    @property
    def notes(self) -> tuple[str, ...]:
        """The `twin_notes`, and then a line for what each part of an exam became in this body."""
        return (*self.twin_notes, *exam_notes(self.body, self.tables, self.findings, self.knobs["f0"]))

    @property
    def impaired(self) -> bool:
        """Whether it has an impairment or a trait, or is a population. More strength than usual is no impairment."""
        return self.has_impairment or bool(self.traits or self.population)

    @property
    def has_impairment(self) -> bool:
        """Whether any muscle is weak, slow or short, or there are findings or pain. Another mass or a load is none."""
        affected = (self.knobs["f0"] < 1) | (self.knobs["activation_time"] > 1) | (self.knobs["shortening"] > 0)
        return bool(affected.any() or self.findings or self.pain)

    @property
    def digest(self) -> str:
        """A short hash of all that is simulated. Its name, description, device, recipe and settings do not count."""
        tables = self._tables_beside_the_muscles()
        tables.pop("norms", None)
        if effects := self._effects_of_norms():
            tables["norms"] = effects
        muscles = b"".join(self.knobs[kind].tobytes() for kind in IMPAIRMENTS)
        return hashlib.sha256(f"{self.body.digest}{tables}".encode() + muscles).hexdigest()[:16]

    def trait_range(self, name: str) -> Ends:
        """Return the lowest and the highest value that one of `TRAITS` has among this model's patients."""
        if self.population:
            return self.population.trait_ranges[name]
        value = self.traits.get(name, TRAITS[name].usual)
        return value, value

    def weakened(self, f0: Mapping[str, float]) -> "Model":
        """Return the model with its f0 multiplied by these shares, by muscle or group. Its description names them."""
        check_fractions(f0)
        product = self.knobs["f0"] * resolve_knobs(self.body, "f0", f0)
        lowest, highest, _ = IMPAIRMENTS["f0"]
        check_range("The model's f0 times the f0 that is added", float(product.max()), lowest, highest)
        description = self.description
        if f0:
            of_that = " of that" if (self.knobs["f0"] != 1).any() or self.population else ""
            description = ", ".join(f"{in_words(name)} at {100 * share:g}%{of_that}" for name, share in f0.items())
            if self.description or self.impaired:
                description = f"{self.description or self.name}; then {description}"
            description = description[:1].upper() + description[1:]
        return replace(self, knobs=self.knobs | {"f0": product}, description=description)

    def unimpaired(self) -> "Model":
        """Return the same person at the same task, with no impairment and nothing worn. A load is part of the task."""
        return replace(
            Model.healthy(self.body),
            population=self.population.unimpaired() if self.population else None,
            usual_speed_m_s=self.usual_speed_m_s,
            traits=self.traits,
            load=self.load,
        )

    def save(self, folder: Path) -> None:
        """Write the body's files into a folder, and beside them a `model.toml` that lists every changed muscle."""
        self.body.save(folder)
        tables = {"format": FORMAT, "name": self.name, "description": self.description, "body": SAVED_BODY}
        if "settings" in self.tables:
            tables["settings"] = self.tables["settings"]
        if self.recipe:
            tables["recipe"] = self.recipe
        for kind, values in self.knobs.items():
            muscles = zip(self.body.muscle_names, values, strict=True)
            tables[kind] = {name: float(value) for name, value in muscles if value != IMPAIRMENTS[kind].usual}
        write_file(folder / "model.toml", tomli_w.dumps(tables | self._tables_beside_the_muscles()))

    def _tables_beside_the_muscles(self) -> dict[str, Any]:
        """Return the entries of a model file for all that is simulated, but for the body and the `IMPAIRMENTS`."""
        person = by_key(self.traits)
        if self.usual_speed_m_s:
            person["speed_m_s"] = self.usual_speed_m_s
        tables: dict[str, Any] = {}
        if self.weakness != "atrophy":
            tables["weakness"] = self.weakness
        if self.support:
            tables["support"] = self.support
        tables |= {"patient": person, "load": dict(self.load), "pain": dict(sorted(self.pain.items()))}
        # JSON sorts the keys at every depth and makes each tuple a list, so that a saved model keeps its digest.
        tables |= json.loads(json.dumps({"wears": self.wears} | self.findings.tables(), sort_keys=True))
        tables = {name: table for name, table in tables.items() if table}
        if self.population:
            tables["population"] = self.population.table()
            if self.population.norms:
                tables["norms"] = dict(self.population.norms)
        return tables

    def _effects_of_norms(self) -> list[Any]:
        """Return what the `[norms]` change in the simulation, so that norms which change nothing leave the digest."""
        if self.population and self.population.examined:
            norms = resolve_norms(self.population.norms)
            return [*(norms[test] for test in TESTS), self.population.norms.get(GRADE)]
        contractures = self.findings.contractures()
        if contractures == replace(self.findings, norms={}).contractures():
            return []
        # They are rounded since the last digits of an exponential can differ between machines.
        return ["contractures", *((tissue.coordinate, np.round(tissue.row, 6).tolist()) for tissue in contractures)]


def resolve_knobs(body: Body, kind: str, table: Mapping[str, float]) -> np.ndarray:
    """Return a value for each muscle, from a table of one of `IMPAIRMENTS` that names muscles or groups.

    A muscle takes the value of its most specific name, or the most severe if it is in several named groups.
    """
    lowest, highest, usual = IMPAIRMENTS[kind]
    for name, value in table.items():
        check_range(f"{kind} of {name}", value, lowest, highest)
    worse = -1 if kind == "f0" else 1  # less strength is worse, and more of either of the others
    return np.array(by_muscle(body, table, body.acting_groups, lambda value: worse * value, usual), float)
