"""A model is a body and its impairment. Here names and files become numbers for each muscle."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from exo.body import exam
from exo.body.ambiguity import check_fractions, check_unambiguous
from exo.body.body import Body
from exo.body.clinic import Clinic
from exo.body.distribution import Distribution
from exo.body.exam import WEAKNESSES, Findings
from exo.body.load import resolve_load
from exo.body.migrations import for_a_digest, upgraded
from exo.body.names import by_muscle, in_words, respelt
from exo.body.patients import TRAITS
from exo.body.scaling import scaled
from exo.config import Config
from exo.config.layers import KEYS_OF_A_MODEL
from exo.config.recipes import settings_in
from exo.config.settings import changed, flattened
from exo.config.sides import with_short_side
from exo.config.tables import device_table, edited, is_device_file
from exo.errors import ExoError, check_range, reworded, unknown
from exo.files import asset_folder, check_format, read_toml, write_file

FORMAT = 3
SAVED = "."
"""The `body` of a model that was saved with a run, beside that body's own files."""
HEALTHY, RIGID = "benjasim", "benjasim_rigid"
"""benjaSIM's everyday body, and the one that imitates: it has no lumbar joint, passive tissue or nerves."""
EVERYDAY = "everyday"
"""The folder of the everyday body, and of a preset's policies for it."""
GENERAL, CLINIC = "easy", "clinic"
"""The populations that the general walkers and devices were trained on: of the rigid body, and of the everyday one."""
IMPAIRMENTS = {"f0": (0, 10, 1.0), "activation_time": (0.1, 20, 1.0), "shortening": (0, 0.8, 0.0)}
"""Each table of a model file: its lowest, highest and healthy value."""
_KEYS: dict[str, type] = dict.fromkeys(["name", "description", "body", "weakness", "device", "recipe"], str)
_KEYS |= dict.fromkeys([*IMPAIRMENTS, *exam.TABLES, "patient", "distribution", "clinic", "load", "wears"], dict)
_KEYS |= {"norms": dict, "settings": dict}
_SIDED = (*IMPAIRMENTS, "grade", "spasticity", "range", "load")
"""The tables whose keys can have a side."""


@dataclass(frozen=True)
class Model:
    name: str
    body: Body
    """At the patient's size, and intact: see `affected_body`."""
    knobs: dict[str, np.ndarray] = field(repr=False)
    """For each of `IMPAIRMENTS`, a value a muscle."""
    description: str = ""
    twin_notes: tuple[str, ...] = ()
    """For a twin of an OpenSim model: how well it fits, and what it leaves out."""
    traits: Mapping[str, float] = field(default_factory=dict)
    """The patient's `TRAITS` that are not the usual."""
    distribution: Distribution | Clinic | None = None
    """For a population, in which each episode has its own patient."""
    load: Mapping[str, float] = field(default_factory=dict)
    """Kilograms that each segment carries, in every condition."""
    weakness: str = "atrophy"
    """Atrophy lowers a muscle's mass with its f0. Weakness from the nerves keeps it."""
    wears: Mapping[str, Any] = field(default_factory=dict)
    """The tables of a device's file, for an orthosis that is worn in every condition but `healthy`."""
    findings: Findings = field(default_factory=Findings)
    speed: float | None = None
    device: str = ""
    """The defaults of task.speed and exo.device."""
    recipe: str = ""
    """The recipe that its file names, if any."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The `[settings]` of its file, by dotted name. They go on top of the recipe's."""
    sheet: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """The tables of its file as they were given, for `notes`."""

    @classmethod
    def healthy(cls, body: Body) -> "Model":
        return cls(body.name, body, {kind: resolve_knobs(body, kind, {}) for kind in IMPAIRMENTS})

    @cached_property
    def affected_body(self) -> Body:
        """The one that walks: with the patient's reflexes, contractures and prosthesis."""
        return self.clinic.affected_body if self.clinic else self.findings.applied_to(self.body)

    @property
    def notes(self) -> tuple[str, ...]:
        """The `twin_notes`, and what each part of an exam became in this body."""
        return (*self.twin_notes, *exam.account(self.body, self.sheet, self.findings, self.knobs["f0"]))

    @property
    def clinic(self) -> Clinic | None:
        return self.distribution if isinstance(self.distribution, Clinic) else None

    @property
    def impaired(self) -> bool:
        """More strength than usual is no impairment."""
        weak = (self.knobs["f0"] < 1) | (self.knobs["activation_time"] > 1) | (self.knobs["shortening"] > 0)
        return bool(weak.any() or self.traits or self.distribution or self.findings)

    @property
    def digest(self) -> str:
        impairments, people = b"".join(self.knobs[kind].tobytes() for kind in IMPAIRMENTS), for_a_digest(self._people())
        return hashlib.sha256(f"{self.body.digest}{people}".encode() + impairments).hexdigest()[:16]

    def weakened(self, f0: Mapping[str, float]) -> "Model":
        """With these shares of f0 multiplied onto its own, and added to its description."""
        check_fractions(f0)
        knobs = self.knobs | {"f0": self.knobs["f0"] * resolve_knobs(self.body, "f0", f0)}
        check_range("The model's f0 times the f0 that is added", float(knobs["f0"].max()), *IMPAIRMENTS["f0"][:2])
        of_that = " of that" if (self.knobs["f0"] != 1).any() or self.distribution else ""
        added = ", ".join(f"{in_words(name)} at {100 * share:g}%{of_that}" for name, share in f0.items())
        if added and (self.description or self.impaired):
            added = f"{self.description or self.name}; then {added}"
        return replace(self, knobs=knobs, description=added[:1].upper() + added[1:] or self.description)

    def unimpaired(self) -> "Model":
        """Return the same person at the same task, with no impairment and nothing worn. A load is part of the task."""
        distribution = self.distribution and self.distribution.unimpaired()
        healthy = Model.healthy(self.body)
        return replace(healthy, distribution=distribution, speed=self.speed, traits=self.traits, load=self.load)

    def of_the_clinic(self, seed: int) -> "Model":
        """One of its patients."""
        assert self.clinic
        return self._with_what_all_share(_from_table(self.clinic.exam(seed) | {"body": HEALTHY}, Path(), False, {}))

    def of_the_distribution(self, seed: int) -> "Model":
        """One of its patients."""
        assert isinstance(self.distribution, Distribution)
        drawn = self.distribution.describe(seed)
        weak = ", ".join(f"{in_words(group)} at {left:.0%}" for group, left in drawn["weak"].items())
        description = f"{weak}; other muscles at {drawn['body_f0']:.0%}".capitalize()
        own = Model(self.name, self.body, self.distribution.knobs(drawn), description, weakness=self.weakness)
        return self._with_what_all_share(replace(own, traits={trait: drawn[trait] for trait in TRAITS}))

    def _with_what_all_share(self, patient: "Model") -> "Model":
        """Return a patient who was drawn from this population with its f0, its load and what it wears."""
        knobs, description = patient.knobs | {"f0": patient.knobs["f0"] * self.knobs["f0"]}, patient.description
        if (self.knobs["f0"] != 1).any():
            description += f"; then the f0 of {self.name}"
        shared: dict[str, Any] = {"name": self.name, "load": self.load, "wears": self.wears, "device": self.device}
        if not self.clinic:  # what trains a whole clinic does not suit one patient
            shared |= {"recipe": self.recipe, "settings": self.settings}
        return replace(patient, knobs=knobs, description=description, **shared)

    def save(self, folder: Path) -> None:
        """Write the body, and a model file with every changed muscle spelt out."""
        self.body.save(folder)
        names = self.body.muscle_names
        tables = {
            kind: {name: float(x) for name, x in zip(names, values, strict=True) if x != IMPAIRMENTS[kind][2]}
            for kind, values in self.knobs.items()
        }
        head = {"format": FORMAT, "name": self.name, "description": self.description, "body": SAVED}
        if "settings" in self.sheet:
            head["settings"] = self.sheet["settings"]
        if self.recipe:
            head["recipe"] = self.recipe
        write_file(folder / "model.toml", tomli_w.dumps(head | tables | self._people()))

    def _people(self) -> dict[str, dict | str]:
        """What differs from the usual."""
        person = {**self.traits, **({"speed_m_s": self.speed} if self.speed else {})}
        tables = {"patient": person} | (self.distribution.tables() if self.distribution else {})
        cause = {"weakness": self.weakness} if self.weakness != "atrophy" else {}
        tables["load"] = self.load
        tables |= json.loads(json.dumps({"wears": self.wears} | self.findings.tables(), sort_keys=True))  # for a digest
        return cause | {name: dict(table) for name, table in tables.items() if table}


def preset_files() -> dict[str, Path]:
    """A preset's bundled policies are in the folder of the same name."""
    folder = asset_folder("models")
    return {path.stem: path for kind in ("crippled", "patients") for path in sorted(folder.glob(f"{kind}/*.toml"))}


def presets() -> list[str]:
    return [HEALTHY, *preset_files()]


def load_model(name: str, rigid: bool = False, changes: Mapping[str, Any] | None = None) -> Model:
    """A preset by name, a model file, or one patient of a population. `rigid` says which body benjasim is.

    `changes` are to the keys of its file, by dotted name.
    """
    if name.startswith("patient:"):
        return _one_patient(name, rigid, changes)
    if name not in preset_files() and Path(name).suffix.lower() != ".toml":
        return _from_table({"body": name}, Path(), rigid, changes or {})
    stored = read_toml(path := preset_files().get(name) or Path(name).expanduser())
    check_format(path, version := stored.pop("format", FORMAT), FORMAT)
    if not stored:
        raise ExoError(f"{path} is empty. A model file needs a table such as [f0] with knee_extensors_l = 0.1.")
    if stored.get("body") == SAVED:
        stored = upgraded(stored, version)
    return _from_table(stored, path, rigid, changes or {})


def resolve_knobs(body: Body, knob: str, settings: Mapping[str, float]) -> np.ndarray:
    """Return a value for each muscle: that of its most specific name, or the most severe of its named groups."""
    low, high, normal = IMPAIRMENTS[knob]
    for name, value in settings.items():
        check_range(f"{knob} of {name}", value, low, high)
    worse = -1 if knob == "f0" else 1
    return np.array(by_muscle(body, settings, body.acting_groups, lambda value: worse * value, normal), float)


def _one_patient(name: str, rigid: bool, changes: Mapping[str, Any] | None) -> Model:
    form = re.fullmatch(r"patient:(?:(.+):)?([0-9]{1,19})", name)
    population = load_model(form[1] or GENERAL, rigid, changes) if form else None
    if not form or not population or not population.distribution:
        forms = "patient:SEED or patient:POPULATION:SEED, as in patient:hard:7"
        raise ExoError(f"The model is {name!r}, but a patient is {forms}.")
    draw = population.of_the_clinic if population.clinic else population.of_the_distribution
    return replace(draw(int(form[2])), name=name)


def _population(body: Body, stored: Mapping[str, Any], path: str) -> Distribution | Clinic | None:
    for kind, other in (("distribution", "clinic"), ("clinic", "weakness")):
        if kind in stored and any(map(stored.get, (other, "patient", "activation_time", "shortening", *exam.TABLES))):
            raise ExoError(f"{path} has a [{kind}], which draws its own patients. Only [f0] can go with it.")
    if "clinic" not in stored:
        return Distribution.from_table(body, stored["distribution"]) if "distribution" in stored else None
    if body.digest != _load_body(HEALTHY, Path(), rigid=False)[0].digest:
        raise ExoError(f"{path} has a [clinic], whose patients have benjaSIM's everyday body and the natural reward.")
    with reworded(ExoError, path):
        return Clinic.from_table(body, stored["clinic"], stored.get("norms", {}))


def _load_body(name: str, beside: Path, rigid: bool) -> tuple[Body, tuple[str, ...]]:
    if name in (HEALTHY, RIGID):
        return Body.load(asset_folder("models") / HEALTHY / ("" if rigid or name == RIGID else EVERYDAY)), ()
    if (beside / name / "anatomy.json").is_file():
        return Body.load(beside / name), ()
    if Path(name).suffix.lower() == ".osim":
        from exo.body.osim.build import load_twin  # it loads MuJoCo

        return load_twin(beside / Path(name).expanduser())
    raise ExoError(f"{unknown('model', name, presets())} A model can also be a .toml or an .osim file.")


def _from_table(stored: dict[str, Any], file: Path, rigid: bool, changes: Mapping[str, Any]) -> Model:
    """A body with no file of its own has an empty path."""
    path = file if file.name else stored["body"]
    if isinstance(worn := changes.get("wears", stored.get("wears", {})), str):  # read first, so that it can be changed
        worn = device_table(worn, file.parent) if worn else {}
    with reworded(ExoError, str(path)):
        stored = _changed(stored | {"wears": worn}, {key: value for key, value in changes.items() if key != "wears"})
    for key, value in stored.items():
        if key not in _KEYS:
            raise unknown(f"key in {path}:", key, _KEYS)
        if not isinstance(value, _KEYS[key]):
            raise ExoError(f"{key} in {path} is {value!r}, but must be {'text' if _KEYS[key] is str else 'a table'}.")
    body, notes = _load_body(stored.get("body", HEALTHY), file.parent, rigid)
    limits = {name: ends[:2] for name, ends in TRAITS.items()} | exam.MEASURES
    for key, value in (person := stored.get("patient", {})).items():
        if key not in limits:
            raise unknown(f"key of [patient] in {path}:", key, limits)
        check_range(f"patient.{key}", value, *limits[key])
    traits = {key: value for key, value in person.items() if key in TRAITS}
    unscaled, body = body, scaled(body, person.get("mass_kg"), person.get("height_m"))
    if stored.get("body") != SAVED:
        check_fractions(stored.get("f0", {}))
    knobs = {kind: resolve_knobs(body, kind, stored.get(kind, {})) for kind in IMPAIRMENTS}
    with reworded(ExoError, str(path)):
        load, findings = resolve_load(stored.get("load", {})), Findings.of(body, stored)
        knobs["f0"] = exam.strength_by_both(body, stored, knobs["f0"], findings)
        findings.contractures()  # checks the norms, and that the ranges agree
        if stored.get("body") != SAVED:
            check_unambiguous(unscaled, stored)
    distribution = _population(body, stored, str(path))
    if (weakness := stored.get("weakness", "atrophy")) not in WEAKNESSES:
        raise unknown(f"weakness in {path}:", weakness, WEAKNESSES)
    name, description = stored.get("name", file.stem or body.name), stored.get("description", "")
    if is_device_file(device := stored.get("device", "")):
        device = str((file.parent / Path(device).expanduser()).absolute())
    if (recipe := stored.get("recipe", "")).lower().endswith(".toml"):
        recipe = str((file.parent / Path(recipe).expanduser()).absolute())
    with reworded(ExoError, f"The [settings] of {path}"):
        settings = settings_in(stored.get("settings", {}), KEYS_OF_A_MODEL)
        checked = flattened(changed(Config(), settings))
    model = Model(name, body, knobs, description, notes, traits, distribution, load, weakness, stored["wears"])
    model = replace(model, recipe=recipe, settings={key: checked[key] for key in settings})
    return replace(model, findings=findings, speed=person.get("speed_m_s"), device=device, sheet=stored)


def _changed(stored: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return a file's tables with these dotted keys set, however either spells a side."""
    tables = {name: respelt(own) if name in _SIDED and isinstance(own, dict) else own for name, own in stored.items()}
    spelt = {}
    for key, value in changes.items():
        table, *inner = key.split(".")
        if table in _SIDED and inner:
            inner[0] = with_short_side(inner[0])
        spelt[".".join([table, *inner])] = value
    if tables.get("description") and any(key.partition(".")[0] == "f0" for key in spelt):
        # Its own may give a strength that it no longer has.
        entries = ", ".join(f"{key} = {value}" for key, value in spelt.items())
        tables["description"] = f"Changed from its file: {entries}"
    return edited(tables, spelt)
