"""Turn the tables of a model file into a `Model`, and refuse any entry that is wrong. docs/model.md lists the keys.

The tables must be of today's format. `exo.setup.models.load_model` finds a model's file by name, and upgrades it.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from exo.body.ambiguity import STRENGTH_TABLES, check_fractions, check_unambiguous
from exo.body.body import Body, sideless
from exo.body.dynamometer import SEXES
from exo.body.exam import EXAM_TABLES, MEASURES, SUPPORTS, WEAKNESSES, Findings, combined_strength
from exo.body.grades import GradeScale
from exo.body.load import resolve_load
from exo.body.model import IMPAIRMENTS, SAVED_BODY, SORE_LOADS, Model, resolve_knobs
from exo.body.names import in_words, normalised
from exo.body.norms import GRADE
from exo.body.patients import TRAITS, by_key, traits_in
from exo.body.population import Draw, Population
from exo.body.presets import HEALTHY, RIGID, benjasim_body, presets
from exo.body.scaling import scaled
from exo.config import Config
from exo.config.layers import KEYS_OF_A_MODEL
from exo.config.recipes import settings_in
from exo.config.settings import changed, flattened
from exo.config.sides import with_short_side
from exo.config.tables import device_table, edited, is_device_file
from exo.errors import ExoError, check_range, reworded, unknown

MOST_PAIN = 20
"""The highest weight in a `[pain]` table."""
TEXT_KEYS = ("name", "description", "body", "weakness", "support", "device", "recipe")
"""The keys of a model file that hold text."""
TABLE_KEYS = (*IMPAIRMENTS, *EXAM_TABLES, "patient", "population", "load", "pain", "wears", "norms", "settings")
"""The keys of a model file that hold a table."""
SIDED_TABLES = (*IMPAIRMENTS, "grade", "strength", "spasticity", "selective", "range", "load", "pain")
"""The tables whose own keys can end in a side."""
ONE_PATIENT_TABLES = ("patient", "activation_time", "shortening", "pain", *EXAM_TABLES)
"""The tables that a file with a `[population]` cannot have."""


def read_model(tables: Mapping[str, Any], file: Path | None, kind: str, changes: Mapping[str, Any]) -> Model:
    """Return the model that a file's tables describe.

    Args:
        tables: What the file holds, without its `format`.
        file: The file's path, which messages name and its own relative paths start from. None if there is no file.
        kind: The `Body.kind` of the body that is named `benjasim`.
        changes: New values for keys of the file, by dotted name.

    Raises:
        ExoError: If an entry is unknown, out of its range or ambiguous.
    """
    source = str(file) if file else tables["body"]
    folder = file.parent if file else Path()
    tables = _with_changes(tables, changes, folder, source)
    _check_keys(tables, source)
    unscaled_body, twin_notes = _load_body(tables.get("body", HEALTHY), folder, kind)
    person = tables.get("patient", {})
    _check_person(person, source)
    body = scaled(unscaled_body, person.get("mass_kg"), person.get("height_m"))

    written_by_hand = tables.get("body") != SAVED_BODY
    if written_by_hand:
        check_fractions(tables.get("f0", {}))
    knobs = {name: resolve_knobs(body, name, tables.get(name, {})) for name in IMPAIRMENTS}
    with reworded(ExoError, source):
        load = resolve_load(tables.get("load", {}))
        pain = _read_pain(tables.get("pain", {}))
        findings = Findings.from_tables(body, tables)
        findings.contractures()  # checks the norms, and that the ranges agree
        scale = GradeScale(unscaled_body, findings.norms.get(GRADE))
        knobs["f0"] = combined_strength(body, scale, tables, knobs["f0"])
        if findings.prosthesis:
            knobs["f0"][findings.prosthesis.lost_muscles(body)] = 0
        if written_by_hand:
            check_unambiguous(unscaled_body, tables)
    population = _read_population(body, tables, source)
    weakness = tables.get("weakness", "atrophy")
    if weakness not in WEAKNESSES:
        raise unknown(f"weakness in {source}:", weakness, WEAKNESSES)
    support = tables.get("support", "")
    if support and support not in SUPPORTS:
        raise unknown(f"support in {source}:", support, SUPPORTS)

    device = tables.get("device", "")
    recipe = tables.get("recipe", "")
    return Model(
        name=tables.get("name", file.stem if file else body.name),
        body=body,
        knobs=knobs,
        description=tables.get("description", ""),
        twin_notes=twin_notes,
        traits=traits_in(person),
        population=population,
        load=load,
        weakness=weakness,
        wears=tables["wears"],
        support=support,
        pain=pain,
        findings=findings,
        usual_speed_m_s=person.get("speed_m_s"),
        device=_whole_path(device, folder) if is_device_file(device) else device,
        recipe=_whole_path(recipe, folder) if recipe.lower().endswith(".toml") else recipe,
        settings=_read_settings(tables.get("settings", {}), source),
        tables=tables,
    )


def one_patient(model: Model, seed: int) -> Model:
    """Return the patient that a seed draws from a population's model, as a model of their own.

    They keep the population's `[f0]`, load, orthosis and device. An examined patient leaves their drawn walk behind,
    and so walks on the level at their usual speed.
    """
    population = model.population
    assert population, f"{model.name} is one patient"
    draw = population.draw(seed)
    knobs = population.knobs(draw)
    if draw.examined:
        # The population's recipe and settings are left behind too: what trains a whole clinic does not suit one.
        patient = read_model(draw.examined.exam | {"body": HEALTHY}, None, kind=model.body.kind, changes={})
        traits = {name: draw.traits[name] for name in population.unusual_traits if name != "slope_deg"}
        description = patient.description
        if (knobs["f0"] < 1).any():
            description += f"; at most: {_shares_in_words(draw)}"
        knobs["f0"] = np.minimum(knobs["f0"], patient.knobs["f0"])
    else:
        patient = replace(Model.healthy(model.body), weakness=model.weakness)
        patient = replace(patient, recipe=model.recipe, settings=model.settings)
        traits = draw.traits
        description = _shares_in_words(draw).capitalize()
    if (model.knobs["f0"] != 1).any():
        description += f"; then the f0 of {model.name}"
    return replace(
        patient,
        name=model.name,
        knobs=knobs | {"f0": knobs["f0"] * model.knobs["f0"]},
        description=description,
        traits=traits,
        load=model.load,
        wears=model.wears,
        support=model.support,
        device=model.device,
    )


def is_someones_exam(model: Model, name: str) -> bool:
    """Return whether the model that was opened by this name is of one real person, in the everyday body.

    A walk that comes with it is then their own. A preset that gives no size is of nobody in particular.
    """
    has_size = not {"mass_kg", "height_m"}.isdisjoint(model.tables.get("patient", {}))
    has_size = has_size or bool(model.body.size.of)  # a run's own copy has it in its body
    has_exam = any(model.tables.get(table) for table in EXAM_TABLES) and name not in presets()
    return (has_size or has_exam) and not model.population and model.body.kind == "everyday"


def _read_pain(table: Mapping[str, Any]) -> dict[str, float]:
    """Return the weights of a `[pain]` table that are above 0. A key with no side is for both legs."""
    pain: dict[str, float] = {}
    for key, weight in sorted(table.items(), key=lambda entry: len(entry[0])):
        names = [name for name in SORE_LOADS if key in (name, sideless(name))]
        if not names:
            raise unknown("key of pain", key, SORE_LOADS)
        check_range(f"pain.{key}", weight, 0, MOST_PAIN)
        pain |= dict.fromkeys(names, float(weight))
    return {name: weight for name, weight in pain.items() if weight}


def _shares_in_words(draw: Draw) -> str:
    if not draw.weak_groups:
        return f"every muscle at {draw.body_f0:.0%}"
    weak = ", ".join(f"{in_words(group)} at {share:.0%}" for group, share in draw.weak_groups.items())
    return f"{weak}; other muscles at {draw.body_f0:.0%}"


def _with_changes(tables: Mapping[str, Any], changes: Mapping[str, Any], folder: Path, source: str) -> dict[str, Any]:
    """Return a file's tables with these dotted keys set, however either spells a side.

    An orthosis that `wears` names is replaced by the tables of its file, so that the changes can reach into those.
    """
    worn = changes.get("wears", tables.get("wears", {}))
    if isinstance(worn, str):
        worn = device_table(worn, folder) if worn else {}
    tables = {**tables, "wears": worn}
    changes = {_normalised_key(key): value for key, value in changes.items() if key != "wears"}
    if tables.get("description") and any(key.partition(".")[0] in STRENGTH_TABLES for key in changes):
        # The file's own description may give a strength that the patient no longer has.
        entries = ", ".join(f"{key} = {value}" for key, value in changes.items())
        tables["description"] = f"Changed from its file: {entries}"
    with reworded(ExoError, source):
        for name in SIDED_TABLES:
            if isinstance(tables.get(name), dict):
                tables[name] = normalised(tables[name])
        return edited(tables, changes)


def _normalised_key(dotted_key: str) -> str:
    """Return a dotted key with its side as the code spells it: `f0.Soleus_Left` gives `f0.soleus_l`."""
    table, *inner = dotted_key.split(".")
    if table in SIDED_TABLES and inner:
        inner[0] = with_short_side(inner[0])
    return ".".join([table, *inner])


def _check_keys(tables: Mapping[str, Any], source: str) -> None:
    for key, value in tables.items():
        if key not in (*TEXT_KEYS, *TABLE_KEYS):
            raise unknown(f"key in {source}:", key, (*TEXT_KEYS, *TABLE_KEYS))
        if key in TEXT_KEYS and not isinstance(value, str):
            raise ExoError(f"{key} in {source} is {value!r}, but must be text.")
        if key in TABLE_KEYS and not isinstance(value, dict):
            raise ExoError(f"{key} in {source} is {value!r}, but must be a table.")


def _check_person(person: Mapping[str, Any], source: str) -> None:
    """Check the keys and the values of a `[patient]` table."""
    limits = {key: (bounds.lowest, bounds.highest, "") for key, bounds in by_key(TRAITS).items()} | MEASURES
    limits["age"] = (1, 110, "years")
    for key, value in person.items():
        if key == "sex":
            if value not in SEXES:
                raise unknown(f"patient.sex in {source}:", value, SEXES)
        elif key in limits:
            check_range(f"patient.{key}", value, *limits[key])
        else:
            raise unknown(f"key of [patient] in {source}:", key, [*limits, "sex"])


def _load_body(name: str, folder: Path, kind: str) -> tuple[Body, tuple[str, ...]]:
    """Return the body that a file's `body` names, and any notes on how it was built from an OpenSim model."""
    if name in (HEALTHY, RIGID):
        return benjasim_body("rigid" if name == RIGID else kind), ()
    if (folder / name / "anatomy.json").is_file():
        return Body.load(folder / name), ()
    if Path(name).suffix.lower() == ".osim":
        from exo.body.osim.build import load_twin  # it loads MuJoCo

        return load_twin(folder / Path(name).expanduser())
    raise ExoError(f"{unknown('model', name, presets())} A model can also be a .toml or an .osim file.")


def _read_population(body: Body, tables: Mapping[str, Any], source: str) -> Population | None:
    if "population" not in tables:
        return None
    if any(tables.get(name) for name in ONE_PATIENT_TABLES):
        raise ExoError(f"{source} has a [population], which draws its own patients. Only [f0] can go with it.")
    if "family" in tables["population"]:
        if tables.get("weakness"):
            raise ExoError(f"{source} has families of patients, so give the weakness in each family's own table.")
        if not body.everyday or body.digest != benjasim_body(body.kind).digest:
            raise ExoError(
                f"{source} has families of patients, who have benjaSIM's everyday body and the natural reward."
            )
    with reworded(ExoError, source):
        return Population.from_table(body, tables["population"], tables.get("norms", {}))


def _read_settings(table: Mapping[str, Any], source: str) -> dict[str, Any]:
    """Return the entries of a `[settings]` table by dotted name, checked, and in the types that a `Config` holds."""
    with reworded(ExoError, f"The [settings] of {source}"):
        settings = settings_in(table, KEYS_OF_A_MODEL)
        checked = flattened(changed(Config(), settings))
    return {key: checked[key] for key in settings}


def _whole_path(name: str, folder: Path) -> str:
    return str((folder / Path(name).expanduser()).absolute())
